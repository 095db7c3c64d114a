//! The entries of Hiera's class lists that are no classes, or whose classes lack values.

use std::path::PathBuf;

use super::hiera_files::HIERA;
use super::parameters::{MISSING_PARAMETER, WRONG_TYPE, check_included};
use super::prelude::*;
use super::unresolved::{UNRESOLVED, explain};
use crate::puppet::graph::class_lists::ClassLists;
use crate::puppet::hiera::root_of;
use crate::puppet::name::normalize;
use crate::puppet::outline::HOLE;
use crate::puppet::site::{Hidden, Resolution};

pub(super) const RULE: Rule =
    Rule { codes: &[UNRESOLVED, HIERA, MISSING_PARAMETER, WRONG_TYPE], run };

/// What the usual `knockout_prefix` is made of.
const KNOCKOUT: [char; 2] = ['-', '!'];

pub(super) const IS_SYMBOL: &str =
    "Ruby reads a value that starts with a colon as a symbol; quote it";

/// How surely code includes all the classes of a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Inclusion {
    Possible,
    Certain,
    /// It also does so before a node classifier declares any class.
    First,
}

/// The keys whose values the reached code includes, at least that surely.
pub(super) fn included<'a>(check: &Check<'a, '_>, least: Inclusion) -> ClassLists<'a> {
    let lookups = check.site.lookups(&Area::CODE).into_iter().flat_map(|it| &it.class_lists);
    let keys = lookups.filter_map(|(source, lookup)| {
        let inclusion =
            if lookup.need < Need::Certain || lookup.fallback || lookup.guard == Guard::Name {
                Inclusion::Possible
            } else if check.site.runs_first(*source, lookup.location.position) {
                Inclusion::First
            } else {
                Inclusion::Certain
            };
        let key = lookup.name.exact().filter(|key| root_of(key) == *key)?;
        (inclusion >= least && check.selection.reaches(source.file)).then_some(key)
    });
    // A condition or a declaration may keep a parameter's value in data from being included.
    if least > Inclusion::Possible {
        return ClassLists::new(check.site.hiera, keys);
    }
    let lookups = check.site.lookups(&Area::CODE);
    let parameters = lookups.into_iter().flat_map(|it| &it.included_parameters);
    let parameters = parameters.filter(|(source, _)| check.selection.reaches(source.file));
    ClassLists::new(check.site.hiera, keys.chain(parameters.map(|(_, key)| &**key)))
}

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    let site = check.site;
    let is_member = |it: &Entry<'_>| {
        it.is_served() && !it.item.text.contains(HOLE) && !it.item.text.starts_with(KNOCKOUT)
    };
    let members = || check.entries(&[Role::Member, Role::Symbol, Role::NoName]);
    if !members().any(|it| is_member(&it)) {
        return;
    }
    let [lists, certain, first] =
        [Inclusion::Possible, Inclusion::Certain, Inclusion::First].map(|it| included(check, it));
    if lists.is_empty() {
        return;
    }
    let knockouts = site.hiera.entries(&[Role::Member]);
    let knockouts = knockouts.filter(|it| it.item.text.starts_with(KNOCKOUT) && lists.has(it.key));
    let knocked_out: HashSet<_> =
        knockouts.map(|it| normalize(it.item.text.trim_start_matches(KNOCKOUT))).collect();

    for entry in members().filter(|it| lists.has(it.key) && is_member(it)) {
        let Entry { key, item, .. } = entry;
        let name = normalize(item.text);
        if check.ignored.matches(&name) || site.is_of_enterprise(&name) {
            continue;
        }
        let doubt = if site.hides(entry) == Hidden::Always {
            Some("a higher level hides this list, unless the lookup merges them")
        // A prefix alone knocks out all that lower levels have.
        } else if knocked_out.contains(&name) || knocked_out.contains("") {
            Some("some level may knock it out")
        } else {
            (!certain.has(key)).then_some("the code may never include this list, or all of it")
        };
        let place = Place::in_data(entry);
        if item.role == Role::NoName {
            // Code that puts a condition before the `include` may well expect a hash.
            if certain.has(key) || item.text.starts_with("a string") {
                out.add(no_name(entry).doubt(doubt));
            }
        } else if item.role == Role::Symbol {
            let severity = if doubt.is_some() { Severity::Warning } else { Severity::Error };
            let message = format!("this entry of '{key}' is no class: {IS_SYMBOL}");
            out.add(Finding::new(severity, HIERA, place, message).subject(format!("class {name}")));
        } else if let Some(class) = site.definition(Kind::Class, &name) {
            check_included(check, class, place, doubt.is_none() && first.has(key), out);
        } else if matches!(site.resolve(Kind::Class, &name), Resolution::Missing)
            && site.manifest_defining(Kind::Class, &name).is_none()
        {
            out.add(unknown_class(check, entry, name.into_owned(), doubt));
        }
    }
}

fn no_name(entry: Entry<'_>) -> Finding<'static> {
    let Entry { key, item, .. } = entry;
    let hint = match item.text {
        "a hash" => Some("a colon after a name makes it the key of a hash"),
        "a string with a space" => {
            Some("each name needs a line that starts with a dash, or in brackets a comma")
        }
        _ => None,
    };
    let message = format!(
        "the key '{key}' is included as classes, and this entry is {}, which is no class's name",
        item.text
    );
    Finding::error(HIERA, Place::in_data(entry), message).subject(format!("key {key}")).notes(hint)
}

fn unknown_class<'a>(
    check: &'a Check<'a, '_>,
    entry: Entry<'_>,
    name: String,
    doubt: Option<&str>,
) -> Finding<'a> {
    let kind = Kind::Class;
    let mut finding =
        Finding::error(UNRESOLVED, Place::in_data(entry), format!("unknown class '{name}'"))
            .subject(format!("class {name}"))
            .reference(kind, &name, 1)
            .needs_module(check.site.could_install(kind, &name))
            .note(format!("the value of the key '{}' is included as classes", entry.key))
            .doubt(doubt);
    if doubt.is_none() {
        finding.off_modulepath = off_modulepath(check.site, Name::new(&name).head());
    }
    finding.later(move |diagnostic, effort| {
        if let Some(explanation) = explain(check, (Symbol { kind, name: &name }, None), effort) {
            diagnostic.causes = explanation.causes().to_vec();
            diagnostic.steps = explanation.steps;
        }
    })
}

/// The directory that has a missing module, or is to have it, and is not on the modulepath.
fn off_modulepath(site: &Site<'_>, module: &str) -> Option<PathBuf> {
    let layout = site.layout;
    let beside =
        || layout.unseen_modules().ok()?.get(module.as_bytes()).filter(|it| it.entry.is_none());
    let place = site.uninstalled.off_modulepath(module).or_else(|| Some(&beside()?.path))?;
    let is_missing = matches!(layout.module(module), Ok(None));
    is_missing.then_some(layout.files.relative(place).parent()?.to_owned())
}
