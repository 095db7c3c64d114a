//! Which references would fail, and which files Puppet would refuse.
//!
//! Each sort of problem is a type of its own, found from the reference graph. They are gathered in
//! one list, and those that it has room for are put into words at the end.

mod ambiguous;
mod baseline;
mod codes;
mod compile;
mod data;
mod diagnostic;
mod extra_definitions;
mod faults;
mod missing;
mod modules;
mod names;
mod options;
mod problem;
mod quote;
mod reach;
mod selection;
mod unlikely;
mod upgrade;
mod uses;
mod variables;
mod waivers;

use foldhash::HashSet;
use rayon::prelude::*;

pub use baseline::Baseline;
pub use diagnostic::{Diagnostic, Report, Severity};
pub use options::CheckOptions;
pub(super) use selection::classes_matching;

use self::compile::{Templates, WholeSite};
use self::faults::Faults;
use self::modules::{ModuleProblem, Skipped};
use self::options::NamePatterns;
use self::problem::{Problem, Problems};
use self::selection::Selection;
use self::waivers::{Mode, Waivers};
use super::error::{Error, Result};
use super::explain::OtherDirectories;
use super::layout::area::Area;
use super::resolve::Resolver;

/// How many unusable modules [`Error::NothingToCheck`] names.
const MOST_REASONS: usize = 3;

pub(super) fn check(
    resolver: &Resolver,
    others: &OtherDirectories,
    options: &CheckOptions,
) -> Result<Report> {
    run(resolver, others, options, &mut Waivers::new(&resolver.code.layout, options, Mode::Excuse)?)
}

/// Makes a baseline of all that a check finds.
pub(super) fn record(
    resolver: &Resolver,
    others: &OtherDirectories,
    options: &CheckOptions,
) -> Result<Baseline> {
    let mut waivers = Waivers::new(&resolver.code.layout, options, Mode::Record)?;
    match run(resolver, others, options, &mut waivers)?.unlisted() {
        0 => Ok(waivers.baseline),
        count => Err(Error::TooManyProblems { count }),
    }
}

fn run(
    resolver: &Resolver,
    others: &OtherDirectories,
    options: &CheckOptions,
    waivers: &mut Waivers<'_>,
) -> Result<Report> {
    let code = &resolver.code;
    let ignored = NamePatterns::new(&options.ignore)?;
    let selection = Selection::new(resolver, options)?;
    let mut nodes = selection.nodes();
    nodes.retain(|node| Area::CODE.contains(&node.file.area));

    let mut errors: Vec<_> =
        selection.files.par_iter().flat_map_iter(|file| faults::of_file(resolver, file)).collect();
    let unread = nodes
        .iter()
        .filter_map(|node| node.outline.as_ref().err().filter(|it| it.is_failed_read()));
    // Nothing compiles with a broken main manifest, whatever the check is limited to.
    let of_main = code.main_manifest().map_or_else(Some, |main| main.fault.clone());
    let graver = unread.map(|it| Error::clone(it)).chain(selection.unlisted.clone()).chain(of_main);
    errors.extend(graver.map(|error| (Severity::Error, error)));

    let templates = Templates::new(resolver, &selection, &nodes);
    let site = WholeSite::new(resolver);
    // This also reads the data by which parameters are judged.
    let (of_data, data_files) = data::check(&site, others, &selection, &ignored, &mut errors);
    let of_templates = templates.faults(resolver, &mut errors);
    let surely_run = nodes.iter().map(|node| (*node, Severity::Error));
    let judged: Vec<_> = surely_run.chain(templates.with_max_severity()).collect();
    let of_compile = compile::check(&site, &selection, &judged, options, &ignored);
    errors.extend(of_compile.failed_reads.into_iter().map(|error| (Severity::Error, error)));

    let of_variables =
        variables::check(&site, (&judged, &selection), (options, &ignored), waivers, &mut errors);

    let mut of_modules = Vec::new();
    for directory in code.layout.directories() {
        match ModuleProblem::of(&code.layout, directory) {
            Err(error) if !error.is_lasting() => errors.push((Severity::Error, error)),
            found => of_modules.extend(found.ok().flatten().filter(|problem| {
                problem.breaks_environment()
                    || selection.covers_module(directory.name, &problem.path)
            })),
        }
    }

    let mut faults = Faults::new(code);
    for (severity, error) in &errors {
        faults.add(*severity, error);
    }
    let of_names = names::check(&site, others, &judged, &ignored, &mut faults, waivers);
    for error in site.failed_reads() {
        faults.add(Severity::Error, error);
    }

    let reasons =
        of_modules.iter().take(MOST_REASONS).map(|it| it.describe(None).message).collect();
    let mut problems = Problems::default();
    // Each lookup from a module with broken metadata has failed for it, which is said once.
    let metadata: HashSet<_> = of_modules.iter().map(|problem| &*problem.path).collect();
    let is_said =
        |error: &Error| error.is_fault() && error.path().is_some_and(|it| metadata.contains(it));
    for mut fault in faults.into_faults().filter(|fault| !is_said(&fault.error)) {
        if waivers.is_recording() && fault.error.is_failed_read() {
            return Err(fault.error);
        }
        fault.is_excluded = fault.error.path().is_some_and(|path| selection.excludes(path));
        problems.add(fault);
    }
    of_modules.into_iter().for_each(|problem| problems.add(problem));
    if options.paths.is_empty() && !selection.is_by_reach {
        Skipped::find(&code.layout, &selection)?.into_iter().for_each(|it| problems.add(it));
    }
    let parsed = [&selection.files[..], &selection.templates].concat();
    let problems = problems
        .join(of_names)
        .join(upgrade::check(&code.layout, &parsed, &judged, &ignored))
        .join(of_variables);
    let mut problems = problems.join(of_data).join(of_templates).join(of_compile.problems);

    let files = if nodes.is_empty() { data_files + selection.templates.len() } else { nodes.len() };
    // A module's checkout is no wrong path, though it may hold only Ruby or tasks.
    let is_checkout = code.layout.checkout.is_some() && options.paths.is_empty();
    if files == 0 && !is_checkout && !problems.has_errors() {
        let root = code.files().root();
        let path = options.paths.first().map_or(root.to_owned(), |first| root.join(first));
        return Err(Error::NothingToCheck { path, reasons });
    }
    // Every problem must have been added by now, or nothing could waive it.
    waivers.apply(&mut problems, &selection);
    // The names of code that such a directory explains are one problem already.
    let mut said = HashSet::default();
    problems.retain(|it| {
        it.directory_off_modulepath().is_none_or(|directory| said.insert(directory.to_owned()))
    });
    if problems.unlisted.total() == 0 {
        problems = problems.join(waivers.fixed(&selection, &ignored));
    }
    Ok(Report {
        diagnostics: quote::diagnostics(code.files(), &problems.listed, selection.chains()),
        unlisted: problems.unlisted,
        files,
        uninstalled_uses: waivers.uninstalled_uses,
        known: waivers.known,
        references: nodes.iter().map(|node| node.edge_count()).sum(),
        dynamic_names: of_compile.dynamic.names,
        dynamic_paths: of_compile.dynamic.paths,
    })
}
