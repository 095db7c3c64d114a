//! Files that Puppet cannot read, cannot parse or would not load, and the uses that each breaks.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::modules;
use super::prelude::*;
use crate::puppet::check::filter::Mode;
use crate::puppet::check::uses::{self, Uses};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::FileType;
use crate::puppet::graph::Target;
use crate::puppet::layout::{ENVIRONMENT, module_lacked_by_task};
use crate::puppet::load::CodeFile;
use crate::puppet::name::is_reachable;
use crate::puppet::outline::Outline;
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Position;

const SYNTAX: Code = Code("syntax");
const REFUSED: Code = Code("refused");
const UNREADABLE: Code = Code("unreadable");
/// What a baseline calls a use of a name whose file is broken. No finding has this code.
const BROKEN_USE: Code = Code("broken-use");

/// Reports each distinct error once, and says whether any is grave. It fails if a baseline is being
/// recorded and a read has failed.
pub(super) fn check<'a>(
    check: &'a Check<'a, '_>,
    mode: Mode,
    out: &mut Findings<'a>,
) -> Result<bool> {
    let is_broken = |file: &Judged<'_, '_>, _: Symbol<'_>, kind, target: &Target<'_>| {
        matches!((target, kind), (Target::Broken(_), ReferenceKind::Code(_)))
            && file.max_severity == Severity::Error
    };
    let of_modules = modules::find(check);
    let mut errors = errors_of_files(check, out);
    let mut broken = BTreeMap::new();
    for used in uses::find(check, is_broken) {
        let Target::Broken(error) = used.target else { continue };
        // A baseline counts the uses of symbols, and knows any other use by the broken file.
        let severity = match used.reference.symbol {
            None if used.doubt(check).is_some() => Severity::Warning,
            None => Severity::Error,
            Some(_)
                if !error.is_failed_read() && used.is_excused(Severity::Error, BROKEN_USE, out) =>
            {
                continue;
            }
            Some(_) => {
                let (_, uses) =
                    broken.entry(error.key()).or_insert_with(|| (error, Uses::starting_at(&used)));
                uses.add(&used);
                continue;
            }
        };
        errors.push((severity, Error::clone(error)));
    }
    errors.extend(broken.values().map(|(error, _)| (Severity::Error, Error::clone(error))));
    errors.extend(check.site.take_failures().into_iter().map(|it| (Severity::Error, it)));
    errors.sort_by(|(a, first), (b, second)| first.key().cmp(&second.key()).then(b.cmp(a)));
    errors.dedup_by(|(_, later), (_, kept)| later.key() == kept.key());
    // Each lookup from a module with broken metadata has failed for it, which is said once.
    let metadata: HashSet<_> = of_modules.iter().map(|it| it.diagnostic.path()).collect();
    errors.retain(|(_, it)| !(it.is_fault() && it.path().is_some_and(|it| metadata.contains(it))));

    for (severity, error) in &errors {
        if mode == Mode::Record && error.is_failed_read() {
            return Err(error.clone());
        }
        report(check, *severity, error, broken.get(&error.key()).map(|(_, uses)| uses), out);
    }
    let mut severities =
        errors.iter().map(|it| it.0).chain(of_modules.iter().map(|it| it.diagnostic.severity));
    Ok(severities.any(|it| it == Severity::Error))
}

/// It reports at once the templates that are broken but may never be rendered.
fn errors_of_files(check: &Check<'_, '_>, out: &mut Findings<'_>) -> Vec<(Severity, Error)> {
    let Check { resolver, selection, site, .. } = *check;
    let mut errors: Vec<_> =
        selection.files.par_iter().flat_map_iter(|file| of_file(resolver, file)).collect();
    // Nothing compiles with a broken main manifest, whatever the check is limited to.
    let of_main = resolver.code.main_manifest().map_or_else(Some, |main| main.fault.clone());
    let mut grave = Vec::from_iter(of_main.into_iter().chain(selection.unlisted.clone()));
    for file in &check.files {
        match resolver.code.load(file.node.file) {
            Err(error) if error.is_failed_read() => grave.push(error),
            Err(_) if !file.node.file.is_epp() => {}
            Err(error) if file.max_severity == Severity::Error => grave.push(error),
            Err(error) => {
                let place =
                    Place { position: error.position(), ..Place::whole(&file.node.file.path) };
                out.add(
                    Finding::warning(SYNTAX, place, message_of(&error)).note(MAY_NOT_BE_RENDERED),
                );
            }
            Ok(_) => {}
        }
    }
    // A lookup finds a generated type by its path, and a declaration then loads it.
    for (_, target) in check.files.iter().flat_map(|it| it.node.edges()) {
        if let Target::Resolved(file) = target
            && file.area == Area::Generated
        {
            grave.extend(resolver.code.load(file).err());
        }
    }
    let puppetfile = site.layout.files.root().join("Puppetfile");
    if site.uninstalled.is_utf16 && selection.covers(&puppetfile) {
        let message = "r10k cannot read this file, as it is UTF-16; save it as UTF-8".to_owned();
        grave.push(Error::Syntax { path: puppetfile, line: 1, column: 1, message });
    }
    for layer in &site.hiera.layers {
        let is_covered =
            |it: &&Error| it.path().is_some_and(|it| selection.covers_data(layer.name(), it));
        grave.extend(layer.unreadable.iter().filter(is_covered).cloned());
    }
    errors.extend(grave.into_iter().map(|error| (Severity::Error, error)));
    errors
}

/// What loading `file` by its own name meets. It is an error only if a compile could meet it too.
fn of_file(resolver: &Resolver, file: &CodeFile) -> Vec<(Severity, Error)> {
    let own_fault = resolver.code.load(file).err();
    let kind = match file.area {
        Area::Manifests => Kind::Class,
        Area::Functions => Kind::Function,
        Area::Types => Kind::Type,
        Area::Plans => Kind::Plan,
        Area::Tasks => Kind::Task,
        _ => return Vec::from_iter(own_fault.map(|fault| (Severity::Error, fault))),
    };
    // A function or type whose definition was taken out matters only to those who still use it.
    if file.loaded().and_then(|it| it.outline()).is_some_and(is_blank) && kind != Kind::Class {
        return Vec::from_iter(own_fault.map(|fault| (Severity::Warning, fault)));
    }
    let name = file.own_name();
    // The environment's own folders are never asked for a module's names.
    let is_asked =
        file.module.is_some() || name.split_once("::").is_none_or(|(head, _)| head == ENVIRONMENT);
    let look_up = || resolver.resolve(resolver.private_loader(None)?, kind, name);
    let failure = if is_asked && is_reachable(name) { look_up().err() } else { None };
    if matches!(kind, Kind::Plan | Kind::Task) {
        return Vec::from_iter(failure.map(|error| (Severity::Warning, error)));
    }
    let own_fault = own_fault.map(|fault| {
        let is_met = failure.is_some()
            || !matches!(fault, Error::Refused { .. }) && file.file_type == FileType::File;
        (if is_met { Severity::Error } else { Severity::Warning }, fault)
    });
    own_fault.into_iter().chain(failure.map(|error| (Severity::Error, error))).collect()
}

fn is_blank(outline: &Outline) -> bool {
    outline.definitions().len() == 0 && outline.first_statement.is_none()
}

fn message_of(error: &Error) -> String {
    match error {
        Error::Syntax { message, .. } | Error::Refused { message, .. } => message.clone(),
        other => other.detail(),
    }
}

/// `broken` are the uses whose lookups fail with `error`, and that the baseline does not hold.
fn report(
    check: &Check<'_, '_>,
    severity: Severity,
    error: &Error,
    broken: Option<&Uses<'_, '_>>,
    out: &mut Findings<'_>,
) {
    let code = match error {
        Error::Syntax { .. } => SYNTAX,
        Error::Refused { .. } => REFUSED,
        _ => UNREADABLE,
    };
    let path = error.path().unwrap_or(check.site.layout.files.root());
    let place = Place { position: error.position(), ..Place::whole(path) };
    let finding = Finding::new(severity, code, place, message_of(error));
    let finding = match broken {
        // Its own file is not to be reported on, so it is shown at the first use that it breaks.
        Some(uses) if check.selection.excludes(path) => uses
            .finding(severity, code, format!("the {} cannot be loaded", uses.first.noun()))
            .note(format!("{}: {}", check.shown(path), error.detail())),
        Some(uses) => {
            // The new uses are shown even if the baseline holds the fault itself.
            if !error.is_failed_read() {
                out.excuses(severity, code, path, "");
            }
            let Symbol { kind, name } = uses.first.symbol;
            let Position { line, column } = uses.first.reference.location.position;
            let at = format!("{}:{line}:{column}", check.shown(uses.first.place().path));
            let first = format!("{} '{}'", kind.noun(), kind.spell(name));
            let note = format!("this breaks {}, first of the {first} at {at}", uses.extent());
            finding.without_subject().reference(kind, name, uses.count).note(note)
        }
        None if error.is_failed_read() => finding.without_subject(),
        None if severity == Severity::Warning => {
            finding.note("no catalog is compiled from this file")
        }
        None => finding,
    };
    let lacks_module =
        module_lacked_by_task(error).is_some_and(|it| check.site.uninstalled.has(it));
    out.add(finding.needs_module(lacks_module));
}
