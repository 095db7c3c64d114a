//! The rules. Each file declares its codes, and has a function that reports them.

mod ambiguous;
mod arguments;
mod attributes;
mod class_lists;
mod duplicates;
mod faults;
mod fixed;
mod hiera_files;
mod hiera_keys;
mod hiera_values;
mod modules;
mod near_keys;
mod near_paths;
mod parameters;
mod paths;
mod relationships;
mod splats;
mod unresolved;
mod upgrade;
mod variables;

/// What nearly every rule needs.
mod prelude {
    pub(super) use foldhash::{HashMap, HashSet};
    pub(super) use once_cell::unsync::Lazy;

    pub(super) use super::Rule;
    pub(super) use crate::puppet::check::finding::{
        Code, Finding, Place, counted, did_you_mean, listed, spelt_resource,
    };
    pub(super) use crate::puppet::check::findings::Findings;
    pub(super) use crate::puppet::check::selection::{Judged, MAY_NOT_BE_RENDERED};
    pub(super) use crate::puppet::check::{Check, Diagnostic, Severity};
    pub(super) use crate::puppet::hiera::{Entry, Role};
    pub(super) use crate::puppet::layout::area::Area;
    pub(super) use crate::puppet::load::Source;
    pub(super) use crate::puppet::name::{Kind, Name};
    pub(super) use crate::puppet::outline::{Guard, Need, Reference, ReferenceKind, Symbol};
    pub(super) use crate::puppet::site::{Definition, Site};
}

use self::prelude::*;
use super::filter::Filter;
use crate::puppet::error::{Error, Result};

/// How many unusable modules [`Error::NothingToCheck`] names.
const MAX_REASONS: usize = 3;

/// A function of the site, and every code that it may report.
struct Rule {
    codes: &'static [Code],
    run: for<'a, 'e> fn(&'a Check<'a, 'e>, &mut Findings<'a>),
}

/// Findings at one place are listed in this order.
const RULES: &[Rule] = &[
    modules::RULE,
    unresolved::RULE,
    ambiguous::RULE,
    upgrade::RULE,
    variables::RULE,
    hiera_files::RULE,
    class_lists::RULE,
    hiera_values::RULE,
    hiera_keys::RULE,
    paths::RULE,
    attributes::RULE,
    parameters::RULE,
    splats::RULE,
    arguments::RULE,
    duplicates::RULE,
    relationships::RULE,
];

/// Runs the rules that have a code which is not disabled.
pub(super) fn run<'a>(check: &'a Check<'a, '_>, filter: &'a Filter<'a>) -> Result<Findings<'a>> {
    let mut found = Findings::new(filter);
    found.in_parallel(RULES, |rule, out| {
        // The summary counts what is dynamic, even if none of it is listed.
        if rule.codes.iter().any(|code| !filter.is_disabled(*code) || *code == paths::DYNAMIC) {
            (rule.run)(check, out);
        }
    });
    // This comes after the others, since it reports the reads that failed for them.
    let mut all = Findings::new(filter);
    let has_fault = faults::check(check, filter.mode, &mut all)?;
    all.append(found);

    // A module's checkout is no wrong path, though it may hold only Ruby or tasks.
    let is_checkout = check.site.layout.checkout.is_some() && check.options.paths.is_empty();
    if check.file_count() == 0 && !is_checkout && !has_fault {
        let root = filter.files.root();
        let path = check.options.paths.first().map_or(root.to_owned(), |first| root.join(first));
        let unusable = modules::find(check).into_iter().take(MAX_REASONS);
        let reasons = unusable.map(|it| it.diagnostic.message).collect();
        return Err(Error::NothingToCheck { path, reasons });
    }
    if all.counts.unlisted == [0; 3] {
        fixed::check(check, filter, &mut all);
    }
    Ok(all)
}
