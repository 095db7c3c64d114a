//! Which references would fail, and which files Puppet would refuse.
//!
//! Each of the [`rules`] is a function of one model of the [`Site`], and reports
//! [findings](finding::Finding) to one sink.

mod baseline;
mod diagnostic;
mod filter;
mod finding;
mod findings;
mod options;
mod quote;
mod reach;
mod rules;
mod selection;
mod uses;

use std::path::Path;

use foldhash::HashSet;
use parking_lot::Mutex;

pub use baseline::Baseline;
pub use diagnostic::{Diagnostic, Report, Severity};
pub use options::CheckOptions;
pub(super) use selection::classes_matching;

use self::filter::{Filter, Mode};
use self::findings::Findings;
use self::options::NamePatterns;
use self::selection::{Judged, Selection};
use super::error::{Error, Result};
use super::explain::OtherDirectories;
use super::hiera::{self, DataFile, Entry, Fit, Layer, Role};
use super::name::Kind;
use super::resolve::Resolver;
use super::site::Site;

/// What a rule is given.
struct Check<'a, 'e> {
    site: &'a Site<'e>,
    resolver: &'e Resolver,
    others: &'e OtherDirectories,
    options: &'a CheckOptions,
    selection: &'a Selection<'e>,
    ignored: &'a NamePatterns,
    /// The code and the EPP templates that are checked, each in the order of their paths.
    files: Vec<Judged<'a, 'e>>,
    /// The data files that are checked.
    data: Vec<(&'e Layer, &'e DataFile)>,
}

impl<'e> Check<'_, 'e> {
    /// The items of some roles in the checked data that some node reads.
    fn entries(&self, roles: &[Role]) -> impl Iterator<Item = Entry<'e>> {
        let read = self.data.iter().filter(|(_, file)| file.fit > Fit::Unlikely);
        read.flat_map(|(layer, file)| file.entries(layer, roles))
    }

    /// Each `hiera.yaml` that is checked, with its layer.
    fn configs(&self) -> impl Iterator<Item = (&'e Layer, &'e Path, &'e hiera::Outline)> {
        self.site.hiera.layers.iter().filter_map(|layer| {
            let (path, outline) = layer.config.as_ref()?;
            self.selection.covers_data(layer.name(), path).then_some((layer, &**path, outline))
        })
    }

    /// Whether a missing name is not judged, since an uninstalled module could supply it.
    fn is_unjudged(&self, kind: Kind, name: &str) -> bool {
        self.options.allow_uninstalled && self.site.could_install(kind, name)
    }

    /// How many files of code are checked, or if none is, how many templates and files of Hiera.
    fn file_count(&self) -> usize {
        match self.files.iter().filter(|it| !it.node.file.is_epp()).count() {
            0 => self.selection.templates.len() + self.data.len() + self.configs().count(),
            count => count,
        }
    }

    /// A path as messages show it.
    fn shown<'p>(&self, path: &'p Path) -> std::path::Display<'p> {
        self.resolver.code.relative(path).display()
    }
}

pub(super) fn check(
    resolver: &Resolver,
    others: &OtherDirectories,
    options: &CheckOptions,
) -> Result<Report> {
    run(resolver, others, options, Mode::Excuse).map(|(report, _)| report)
}

/// Makes a baseline of all that a check finds.
pub(super) fn record(
    resolver: &Resolver,
    others: &OtherDirectories,
    options: &CheckOptions,
) -> Result<Baseline> {
    let (report, baseline) = run(resolver, others, options, Mode::Record)?;
    match report.unlisted() {
        0 => Ok(baseline),
        count => Err(Error::TooManyProblems { count }),
    }
}

/// The report, and what is left of the baseline.
fn run(
    resolver: &Resolver,
    others: &OtherDirectories,
    options: &CheckOptions,
    mode: Mode,
) -> Result<(Report, Baseline)> {
    filter::validate(options)?;
    let ignored = NamePatterns::new(&options.ignore)?;
    let (selection, site) =
        rayon::join(|| Selection::new(resolver, options), || Site::new(resolver));
    let selection = &selection?;
    let site = &site?;
    let baseline =
        if mode == Mode::Excuse { options.baseline.clone() } else { Baseline::default() };
    let files = resolver.code.files();
    let filter = Filter { options, selection, files, mode, baseline: Mutex::new(baseline) };
    let check = Check {
        site,
        resolver,
        others,
        options,
        selection,
        ignored: &ignored,
        files: selection.judged(site),
        data: selection.data(site.hiera),
    };

    let mut findings = rules::run(&check, &filter)?;
    // The names of code that such a directory explains are one finding already.
    let mut said = HashSet::default();
    findings.listed.retain(|it| it.off_modulepath.clone().is_none_or(|it| said.insert(it)));
    let code = check.files.iter().filter(|it| !it.node.file.is_epp());
    let Findings { listed, counts, .. } = findings;
    let report = Report {
        diagnostics: quote::diagnostics(files, site.hiera, listed, selection.chains()),
        counts,
        files: check.file_count(),
        references: code.map(|it| it.node.edge_count()).sum(),
    };
    Ok((report, std::mem::take(&mut filter.baseline.lock())))
}
