//! Keys that nothing reads, though they look like a parameter or like a key that is read, and
//! lookups with no default whose keys no data has.

use std::borrow::Cow;

use super::near_keys::near_keys;
use super::prelude::*;
use crate::puppet::explain::Spelling;
use crate::puppet::hiera::{LOOKUP_OPTIONS, root_of};
use crate::puppet::name::split_key;
use crate::puppet::site::Resolution;

pub(super) const RULE: Rule = Rule { codes: &[MISSING_KEY, UNREAD_KEY], run };
const MISSING_KEY: Code = Code("missing-key");
const UNREAD_KEY: Code = Code("unread-key");

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    check_lookups(check, out);
    // Keys belong to no code, so nothing can be said to reach them.
    if !check.selection.is_by_reach {
        check_keys(check, out);
    }
}

fn check_lookups(check: &Check<'_, '_>, out: &mut Findings<'_>) {
    let site = check.site;
    // Code that looks keys up where there is no hierarchy at all has its data elsewhere.
    let mut layers = site.hiera.layers.iter();
    if site.may_hide_data() || layers.all(|it| it.module.is_some() || it.levels.is_empty()) {
        return;
    }
    let mut missing = Vec::new();
    for file in check.files.iter().filter(|it| !it.source.file.is_epp()) {
        for (key, location) in &file.node.needed_keys {
            let key = root_of(key);
            let needs_module = || key.contains("::") && site.could_install(Kind::Class, key);
            if !site.may_have_key(key) && !needs_module() && !check.ignored.matches(key) {
                missing.push((key, file.place(*location)));
            }
        }
    }
    let near = near_keys(missing.iter().map(|(key, _)| *key), site.all_keys());
    for (key, place) in missing {
        let message = format!("no data has the key '{key}', and this lookup has no default");
        let hint = near.get(key).map(|it| format!("did you mean '{it}'?"));
        out.add(
            Finding::warning(MISSING_KEY, place, message).subject(format!("key {key}")).notes(hint),
        );
    }
}

/// `None` if some code could not be read, and so may read any key.
fn check_keys<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) -> Option<()> {
    let site = check.site;
    let mut suspects = Vec::new();
    let mut entries = check.entries(&[Role::Key, Role::Anchor]).peekable();
    while let Some(entry @ Entry { key, layer, .. }) = entries.next() {
        if entries.next_if(|next| next.item.role == Role::Anchor).is_some() || key == LOOKUP_OPTIONS
        {
            continue;
        }
        if !entry.is_served() {
            let why =
                format!("a module's data serves only keys that start with '{}::'", layer.name());
            out.add(unread(check, entry).note(why));
        } else if site.parameter(key).is_none()
            && !check.ignored.matches(split_key(key).map_or(key, |it| it.0))
        {
            suspects.push(entry);
        }
    }
    if suspects.is_empty() {
        return Some(());
    }
    let interpolated = site.hiera.entries(&[Role::Lookup, Role::Alias]).map(|it| it.item.text);
    let interpolated: HashSet<_> = interpolated.collect();
    let mut keys: HashSet<_> =
        suspects.iter().map(|it| it.key).filter(|it| !interpolated.contains(it)).collect();
    let in_code = site.lookups(&Area::CODE)?;
    in_code.remove_from(&mut keys);

    let mut sorted = Vec::from_iter(keys.iter().copied());
    sorted.sort_unstable();
    let looked_up = in_code.exact.iter().map(|it| &**it).chain(interpolated);
    let parameters = site.files(&Area::CODE).iter().flat_map(|it| it.outline.keys_of_parameters());
    let parameters = parameters.filter(|(key, _)| !in_code.exact.contains(&**key));
    let near = near_keys(
        sorted.into_iter(),
        looked_up.map(Cow::from).chain(parameters.map(|it| it.0.into())),
    );
    suspects.retain(|it| keys.contains(it.key));
    let findings: Vec<_> = suspects
        .iter()
        .filter_map(|it| Some((it.key, explain(check, *it, near.get(it.key).cloned())?)))
        .collect();
    // Templates and Ruby are read only if something is left to report.
    if !findings.is_empty() {
        site.lookups(&[Area::Templates, Area::Library, Area::Plans])?.remove_from(&mut keys);
    }
    findings.into_iter().filter(|(key, _)| keys.contains(key)).for_each(|(_, it)| out.add(it));
    Some(())
}

/// The finding for a key that no Puppet code reads, unless nothing suggests a mistake. `near` is a
/// key much like it that is read.
fn explain<'a, 'e>(
    check: &'a Check<'a, 'e>,
    entry: Entry<'e>,
    near: Option<String>,
) -> Option<Finding<'a>> {
    let site = check.site;
    let hint = near.map(|it| format!("did you mean '{it}'?"));
    let (class, name) = split_key(entry.key).unwrap_or_default();
    let has_module =
        || matches!(site.ok(check.resolver.module(Name::new(class).head())), Some(Some(_)));
    if let Some(definition) = site.definition(Kind::Class, class) {
        let why =
            format!("the class '{class}' has no parameter '{name}', and no lookup names the key");
        return Some(unread(check, entry).note(why).hint(move || {
            let closest = Spelling::new(name).closest(definition.names());
            closest.map(|it| format!("did you mean '{class}::{it}'?")).or(hint)
        }));
    }
    let why = match site.resolve(Kind::Class, class) {
        Resolution::Missing if has_module() => {
            format!("there is no class '{class}', and no lookup names the key")
        }
        _ if hint.is_some() => "no lookup names the key".to_owned(),
        _ => return None,
    };
    Some(unread(check, entry).note(why).notes(hint))
}

fn unread<'a>(check: &Check<'_, '_>, entry: Entry<'_>) -> Finding<'a> {
    let key = entry.key;
    Finding::warning(UNREAD_KEY, Place::in_data(entry), format!("nothing reads the key '{key}'"))
        .subject(format!("key {key}"))
        // Any module may look up a key that has no prefix.
        .needs_module(check.site.could_install(Kind::Function, key))
}
