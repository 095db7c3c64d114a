//! The keys of a hash that are no attributes of the resources that it is given to.

use super::attributes::UNKNOWN_ATTRIBUTE;
use super::parameters::UNKNOWN_PARAMETER;
use super::prelude::*;
use crate::puppet::facts::ALWAYS_TAKEN;
use crate::puppet::name::is_module_name;
use crate::puppet::outline::{Origin, Splat, Value, builtins};
use crate::puppet::site::Resolution;

pub(super) const RULE: Rule = Rule { codes: &[UNKNOWN_PARAMETER, UNKNOWN_ATTRIBUTE], run };

/// How many types the values of one key are compared with, which keeps the work linear.
const MAX_TYPES: usize = 8;

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    for file in &check.files {
        for splat in file.source.outline.splats() {
            if let Origin::Literal(hash) = &splat.hash {
                check_hash(check, &splat, hash, file.place(splat.location), out);
            }
        }
    }
    if check.data.is_empty() {
        return;
    }
    let mut by_key = HashMap::<_, Vec<Splat<'_>>>::default();
    let reached =
        check.site.files(&Area::CODE).iter().filter(|it| check.selection.reaches(it.file));
    for splat in reached.flat_map(|it| it.outline.splats()) {
        let Origin::Key(key) = &splat.hash else { continue };
        let others = by_key.entry(key.clone()).or_default();
        if others.len() < MAX_TYPES && others.iter().all(|it| it.name != splat.name) {
            others.push(splat);
        }
    }
    for entry in check.entries(&[Role::Value]).filter(Entry::is_served) {
        for splat in by_key.get(entry.key).into_iter().flatten() {
            check_hash(check, splat, &entry.item.value(), Place::in_data(entry), out);
        }
    }
}

fn check_hash(
    check: &Check<'_, '_>,
    &Splat { kind, name, depth, .. }: &Splat<'_>,
    hash: &Value<'_>,
    place: Place<'_>,
    out: &mut Findings<'_>,
) {
    let site = check.site;
    let (code, subject, known): (_, _, Vec<_>) = match site.definition(kind, name) {
        _ if check.ignored.matches(name) => return,
        Some(it) => (UNKNOWN_PARAMETER, "parameter", it.names().chain(ALWAYS_TAKEN).collect()),
        None => match (site.resolve(kind, name), builtins::attributes(name)) {
            (Resolution::Builtin, Some(names)) => {
                (UNKNOWN_ATTRIBUTE, "attribute", names.iter().copied().collect())
            }
            _ => return,
        },
    };
    let mut pairs = Vec::from_iter(hash.pairs());
    for _ in 0..depth {
        pairs = pairs.into_iter().flat_map(|(_, inner)| inner.pairs()).collect();
    }
    let mut said: HashSet<_> = known.iter().copied().collect();
    let given = pairs.into_iter().filter(|(_, value)| *value != Value::Undef);
    // A key that is no word may be a knockout, or a secret that lacks its colon.
    let words = given.filter_map(|(key, _)| key.exact()).filter(|it| is_module_name(it.as_bytes()));
    for key in words.filter(|it| said.insert(it) && !site.may_ruby_add(it)) {
        let message = format!("the {} '{name}' has no {subject} '{key}'", kind.noun());
        out.add(
            Finding::warning(code, place, message)
                .subject(format!("{subject} {name} {key}"))
                .notes(did_you_mean(key, known.iter().copied()))
                .note("the compile fails if a resource is given this hash"),
        );
    }
}
