//! The values in Hiera's data that fail when their keys are looked up, or that are not of the types
//! of their classes' parameters.

use super::class_lists::{IS_SYMBOL, Inclusion, included};
use super::hiera_files::HIERA;
use super::parameters::{Use, WRONG_TYPE};
use super::prelude::*;
use crate::puppet::graph::reachable;
use crate::puppet::hiera::{Fit, LOOKUP_OPTIONS};
use crate::puppet::outline::{Reads, Value};
use crate::puppet::site::Hidden;

pub(super) const RULE: Rule = Rule { codes: &[HIERA, WRONG_TYPE], run };

const MAY_BE_HIDDEN: &str = "a higher level has the key too, and may hide this";

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    check_lookups(check, out);
    out.in_parallel(&check.data, |(layer, file), out| {
        if file.fit > Fit::Unlikely {
            file.entries(layer, &[Role::Value])
                .filter_map(|it| wrong_type(check, it))
                .for_each(|it| out.add(it));
        }
    });
}

fn wrong_type<'a, 'e>(check: &'a Check<'a, 'e>, entry: Entry<'e>) -> Option<Finding<'a>> {
    let site = check.site;
    let (class, parameter) =
        site.parameter(entry.key).filter(|it| it.1.is_typed && entry.is_served())?;
    let value = entry.item.value();
    let why = parameter.refusal(&value, site, |it| it.concealed())?;
    let is_hidden = site.hides(entry) != Hidden::Never;
    // A null at a low level is a common way to make each node give its own value.
    if is_hidden && value == Value::Undef
        || !check.selection.reaches(class.source.file)
        || check.ignored.matches(class.name)
        || site.may_have_options(entry.key, class.source.module())
    {
        return None;
    }
    let is_read = |for_all: bool| for_all || entry.file.fit == Fit::EveryNode;
    let doubt = if is_hidden {
        Some(MAY_BE_HIDDEN)
    } else if site.declarations().may_declare_with(class.name, parameter.name) {
        Some("a declaration of the class may give another value")
    } else if site.may_lack_data(class.name) || site.may_hide_data() {
        Some("data that is out of sight may hide or convert this")
    } else if site.always_runs_first(class.name).is_some_and(is_read) {
        None
    } else {
        Some("the compile fails if a node that reads this includes the class")
    };
    let used =
        Use { check, definition: class, place: Place::in_data(entry), severity: Severity::Error };
    Some(used.wrong_type(parameter.name, &why, doubt))
}

fn check_lookups(check: &Check<'_, '_>, out: &mut Findings<'_>) {
    use Role::{Alias, Lookup, LookupFailure, OptionFailure, Symbol};
    let site = check.site;
    let class_lists = Lazy::new(|| included(check, Inclusion::Possible));
    // Each has the key whose lookup fails, and why.
    let mut failures = Vec::new();
    let mut lookups = Vec::new();
    let mut option = "";
    let entries =
        check.entries(&[Role::Option, OptionFailure, LookupFailure, Symbol, Lookup, Alias]);
    for entry @ Entry { key, item, .. } in
        entries.filter(|it| it.key == LOOKUP_OPTIONS || it.is_served())
    {
        match item.role {
            Role::Option => option = item.text,
            OptionFailure => failures.push((entry, option, item.text.to_owned())),
            LookupFailure => failures.push((entry, key, item.text.to_owned())),
            // One in a class list is reported as a class.
            Symbol if !class_lists.has(key) => failures.push((entry, key, IS_SYMBOL.to_owned())),
            Lookup | Alias if is_sure_to_lead_on(site, entry) => lookups.push(entry),
            _ => {}
        }
    }
    for entry @ Entry { key, item, .. } in in_cycles(&lookups) {
        let through =
            if key == item.text { String::new() } else { format!(", through '{}'", item.text) };
        failures.push((entry, key, format!("it looks itself up{through}")));
    }
    if failures.is_empty() {
        return;
    }

    // Puppet looks up no parameter that a declaration gives.
    let is_left_to_hiera = |key: &str| {
        let is_given = |class, name| site.declarations().may_declare_with(class, name);
        site.parameter(key).is_some_and(|(class, parameter)| !is_given(class.name, parameter.name))
    };
    lookups.retain(|entry| site.hides(*entry) != Hidden::Always);
    let by_key = by_key(&lookups);
    let named_by = |key| by_key.get(key).into_iter().flatten().map(|it| it.item.text);
    let read = by_key
        .keys()
        .copied()
        .filter(|key| is_left_to_hiera(key) || site.reads(key) >= Reads::Value);
    let interpolated = reachable(read.flat_map(named_by), named_by);
    for (entry, key, why) in failures {
        let is_option = entry.item.role == OptionFailure;
        let hidden = if is_option { site.hides_options(key, entry) } else { site.hides(entry) };
        // A call of `lookup` may give a `merge` of its own.
        let least = if is_option { Reads::ValueAndOptions } else { Reads::Value };
        let is_read =
            || interpolated.contains(key) || is_left_to_hiera(key) || site.reads(key) >= least;
        let (what, doubt) = match key {
            LOOKUP_OPTIONS => ("every lookup".to_owned(), None),
            _ if hidden == Hidden::Always => (format!("a lookup of '{key}'"), Some(MAY_BE_HIDDEN)),
            _ => (
                format!("a lookup of '{key}'"),
                (!is_read()).then_some("no class or lookup is sure to read this"),
            ),
        };
        let finding = Finding::error(HIERA, Place::in_data(entry), format!("{what} fails: {why}"));
        out.add(finding.subject(format!("key {key}")).doubt(doubt));
    }
}

/// Whether the lookup in a value gets to one known file. Where several have its key, it may end in any.
fn is_sure_to_lead_on(site: &Site<'_>, Entry { key, item, file, .. }: Entry<'_>) -> bool {
    let only = site.key(item.text).filter(|it| it.files == 1).map(|it| it.first.file);
    key == item.text || only.is_some_and(|it| it.fit == Fit::EveryNode || it.path == file.path)
}

fn by_key<'e>(lookups: &[Entry<'e>]) -> HashMap<&'e str, Vec<Entry<'e>>> {
    let mut by_key = HashMap::<_, Vec<_>>::default();
    lookups.iter().rev().for_each(|entry| by_key.entry(entry.key).or_default().push(*entry));
    by_key
}

/// One lookup of each cycle that `lookups` make, where each leads from its key to the key it names.
fn in_cycles<'e>(lookups: &[Entry<'e>]) -> Vec<Entry<'e>> {
    let mut unvisited = by_key(lookups);
    let mut found = Vec::new();
    let mut on_path = HashSet::default();
    for start in lookups {
        let mut path = vec![start.key];
        while let Some(&key) = path.last() {
            on_path.insert(key);
            match unvisited.get_mut(key).and_then(Vec::pop) {
                Some(entry) if on_path.contains(entry.item.text) => found.push(entry),
                Some(entry) => path.push(entry.item.text),
                None => drop(path.pop().map(|key| on_path.remove(key))),
            }
        }
    }
    found
}
