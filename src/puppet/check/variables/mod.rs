//! Variables that nothing sets, that are set twice, or that are legacy facts.
//!
//! Each file's outline has only the uses that the file cannot vouch for. Those that no class sets
//! are *suspects*, and only if there are any is the whole site searched for what else may set them.

mod classes;
mod data;
mod problems;
mod setters;

use foldhash::HashSet;
use once_cell::unsync::Lazy;
use rayon::prelude::*;

use self::classes::Classes;
use self::problems::Judge;
use self::setters::Setters;
use super::compile::WholeSite;
use super::options::NamePatterns;
use super::problem::{Place, Problems};
use super::selection::Selection;
use super::waivers::Waivers;
use super::{CheckOptions, Severity};
use crate::puppet::error::Error;
use crate::puppet::facts::LegacyFact;
use crate::puppet::graph::Node;
use crate::puppet::load::CodeFile;
use crate::puppet::outline::{Access, Need, Outline, Scope, VariableUse};

/// A use of a variable that may be a mistake.
struct Suspect<'e> {
    place: Place<'e>,
    used: VariableUse<'e>,
    /// `None` in a file of Hiera.
    code: Option<(&'e CodeFile, Scope<'e>)>,
    /// The highest severity to report for it.
    max_severity: Severity,
}

/// Judges `files`, the ERB templates of the selection and its data. Failed reads go to `errors`.
pub(super) fn check<'e>(
    site: &WholeSite<'e>,
    (files, selection): (&[(&'e Node<'e>, Severity)], &Selection<'e>),
    (options, ignored): (&CheckOptions, &NamePatterns),
    waivers: &mut Waivers<'_>,
    errors: &mut Vec<(Severity, Error)>,
) -> Problems<'e> {
    let classes = Classes::new(site.resolver);
    let of_code =
        files.par_iter().filter_map(|(node, most)| Some((node.file, node.code()?, *most)));
    let erb: Vec<_> = selection
        .erb_templates
        .par_iter()
        .map(|it| (*it, site.resolver.code.outline(it)))
        .collect();
    let mut failed: Vec<_> =
        erb.iter().filter_map(|it| it.1.clone().err()).filter(Error::is_failed_read).collect();
    let of_erb = erb
        .par_iter()
        .filter_map(|(file, it)| Some((*file, (*it.as_ref().ok()?)?, Severity::Warning)));
    let mut suspects: Vec<_> =
        of_code.chain(of_erb).flat_map_iter(|it| suspects_in(&classes, it)).collect();
    suspects.extend(data::suspects(site, &classes, selection));
    suspects.retain(|it| {
        let name = it.used.name;
        let is_ignored =
            ignored.matches(name) || name.rsplit_once("::").is_some_and(|it| ignored.matches(it.0));
        !(is_ignored
            || !it.used.access.is_mistake()
                && options.legacy_facts
                && LegacyFact::named(name).is_some())
    });
    let mut problems = Problems::default();
    if !suspects.is_empty() {
        let setters = &Setters::read(&classes, &mut failed);
        let in_any_scope = &Lazy::new(|| setters.in_any_scope());
        let is_set = |Suspect { used, code, .. }: &Suspect<'_>| match (used.access, code) {
            (access, _) if access.is_mistake() => false,
            (access, _) if setters.sets(used.name, access) => true,
            (Access::Qualified, _)
                if used
                    .name
                    .rsplit_once("::")
                    .is_some_and(|it| setters.sets(it.1, Access::Fact)) =>
            {
                true
            }
            (Access::OfCaller, Some((file, _))) => setters.may_give(file, used.name),
            (Access::OfCaller, None) => in_any_scope.contains(used.name),
            _ => false,
        };
        suspects.retain(|it| !is_set(it));
        problems = Judge::new(site, &classes, setters).problems(suspects, waivers);
    }
    errors.extend(failed.into_iter().map(|error| (Severity::Error, error)));
    problems
}

fn suspects_in<'e>(
    classes: &Classes<'e>,
    (file, outline, max_severity): (&'e CodeFile, &'e Outline, Severity),
) -> Vec<Suspect<'e>> {
    let (mut suspects, mut tested) = (Vec::new(), HashSet::default());
    for scope in outline.scopes() {
        let own = Lazy::new(|| scope.sets().collect::<HashSet<_>>());
        for used in scope.uses() {
            let name = used.name;
            let is_legacy = || LegacyFact::named(name).is_some();
            let is_inherited = || scope.parent.is_some_and(|it| classes.may_set(it, name));
            let is_optional = used.need <= Need::Possible;
            let is_suspect = match (used.access, name.rsplit_once("::")) {
                (Access::Passes | Access::Sets | Access::MaySet, _) => false,
                (access, _) if access.is_mistake() => !is_optional,
                (_, Some((class, variable))) => !is_optional && !classes.may_set(class, variable),
                (Access::Fact, _) => is_legacy(),
                (Access::Qualified, _) => !is_optional || is_legacy(),
                (Access::Local, _) if !is_optional => !is_inherited(),
                _ => is_legacy() && !own.contains(name) && !is_inherited(),
            };
            if is_suspect {
                let place = Place::at(&file.path, used.location);
                suspects.push(Suspect { place, used, code: Some((file, scope)), max_severity });
            } else if is_optional && used.access != Access::Fact {
                tested.insert(used.name);
            }
        }
    }
    // Code that tests for a variable knows that it may be missing.
    suspects.retain(|Suspect { used, .. }| {
        used.access.is_mistake()
            || !tested.contains(used.name)
            || LegacyFact::named(used.name).is_some()
    });
    suspects.sort_by_key(|it| it.place.position);
    suspects
}
