//! The required parameters of the classes in Hiera's class lists.

use super::MOST_NAMED;
use super::problems::MissingParameters;
use super::signatures::Signatures;
use crate::puppet::check::Severity;
use crate::puppet::check::compile::{Rules, WholeSite};
use crate::puppet::check::options::NamePatterns;
use crate::puppet::check::problem::{Place, Problems};
use crate::puppet::load::CodeFile;
use crate::puppet::name::Kind;

/// An entry of a class list, and the file that has its class.
pub(in crate::puppet::check) struct ListedClass<'e> {
    pub name: String,
    pub file: &'e CodeFile,
    pub place: Place<'e>,
    /// It is surely included, and before a node classifier could declare it with parameters.
    pub runs_first: bool,
}

pub(in crate::puppet::check) fn check_listed<'e>(
    site: &WholeSite<'e>,
    mut classes: Vec<ListedClass<'e>>,
    ignored: &NamePatterns,
) -> Problems<'e> {
    let (resolver, mut problems) = (site.resolver, Problems::default());
    let rules = |amendments| Rules {
        resolver,
        ignored,
        amendments,
        lists_dynamic: false,
        signatures: Signatures::default(),
        types: &site.types,
    };
    // The whole site is read only if some class lacks a value.
    let first = rules(None);
    classes.retain(|it| {
        first
            .signatures
            .get(&first, it.file, Kind::Class, &it.name)
            .is_some_and(|it| it.lacks_values())
    });
    let amendments = (!classes.is_empty()).then(|| site.amendments());
    classes.retain(|class| amendments.is_some_and(|it| !it.may_declare(&class.name)));
    let (second, is_whole) =
        (rules(amendments), resolver.code.layout.uninstalled().is_ok_and(|it| !it.any()));
    for ListedClass { name, file, place, runs_first } in classes {
        let parameters = second.signatures.get(&second, file, Kind::Class, &name);
        let Some(parameters) = parameters else { continue };
        let (subject, names) =
            (parameters.subject, parameters.needed.iter().take(MOST_NAMED + 1).copied().collect());
        let severity = if runs_first && is_whole { Severity::Error } else { Severity::Warning };
        for default in &parameters.bad_defaults {
            problems.add(subject.bad_default(resolver, default, severity, place));
        }
        if parameters.needed.is_empty() {
            continue;
        }
        problems.add(MissingParameters {
            resolver,
            subject,
            names,
            is_included: true,
            severity,
            place,
        });
    }
    problems
}
