//! What a compile needs beyond the code that its manifests name: templates, files and values.
//!
//! An error here is certain: the statement fails if it runs. Code anywhere in the site may amend a
//! statement, with defaults or an override. So each file is first judged as if nothing did, and
//! only if that finds something is the whole site read, and the file judged again.

mod amendments;
mod attributes;
mod blocks;
mod calls;
mod class_data;
mod data_values;
mod defaults;
mod duplicates;
mod dynamic;
mod near_path;
mod parameters;
mod paths;
mod scopes;
mod templates;
mod types;

use once_cell::unsync::OnceCell;
use rayon::prelude::*;

pub(super) use class_data::ClassData;
pub(super) use defaults::Defaults;
pub(super) use dynamic::DynamicCounts;
pub(super) use parameters::listed::{ListedClass, check_listed};
pub(super) use templates::{MAY_NOT_BE_RENDERED, Templates, is_epp};

use self::amendments::Amendments;
use self::parameters::Signatures;
use self::types::Types;
use super::options::NamePatterns;
use super::problem::{Place, Problem, Problems};
use super::selection::Selection;
use super::{CheckOptions, Severity};
use crate::puppet::builtins;
use crate::puppet::error::{Error, Result};
use crate::puppet::graph::Node;
use crate::puppet::graph::inventory;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{Need, Outline, Reference};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Location;

/// A hint may compare a name with many others. So that a check stays linear, about this many
/// problems get one, shared among the files that have any.
const MOST_HINTS: usize = 1000;

/// What the files were found to have.
#[derive(Default)]
pub(super) struct Found<'e> {
    pub problems: Problems<'e>,
    pub dynamic: DynamicCounts,
    /// The reads that failed, and left something unjudged.
    pub failed_reads: Vec<Error>,
}

impl Found<'_> {
    fn join(mut self, later: Self) -> Self {
        self.failed_reads.extend(later.failed_reads);
        Self {
            problems: self.problems.join(later.problems),
            dynamic: self.dynamic + later.dynamic,
            failed_reads: self.failed_reads,
        }
    }
}

/// A file of Puppet code that could be parsed.
#[derive(Clone, Copy)]
struct Source<'e> {
    file: &'e CodeFile,
    outline: &'e Outline,
}

impl<'e> Source<'e> {
    fn of(node: &Node<'e>) -> Option<Self> {
        Some(Self { file: node.file, outline: node.code()? })
    }

    fn module(self) -> Option<&'e str> {
        self.file.module.as_deref()
    }

    fn place(self, location: Location) -> Place<'e> {
        Place::at(&self.file.path, location)
    }
}

/// All the Puppet code that a compile could run, and the reads that failed on the way to it.
fn whole_site(resolver: &Resolver) -> (Vec<Source<'_>>, Vec<Error>) {
    let areas = [Area::Main, Area::Manifests, Area::Functions, Area::Templates];
    let mut files = inventory::files(resolver, &areas);
    files.found.retain(|file| file.area != Area::Templates || is_epp(file));
    inventory::preload(resolver, &files.found);
    let mut sources = Vec::new();
    for file in files.found {
        match resolver.code.outline(file) {
            Ok(outline) => sources.extend(outline.map(|outline| Source { file, outline })),
            Err(error) => files.errors.push(error),
        }
    }
    files.errors.retain(Error::is_failed_read);
    (sources, files.errors)
}

/// What the rest of the site may do to a statement. It is read when it is first asked for.
pub(super) struct WholeSite<'e> {
    pub resolver: &'e Resolver,
    types: Types<'e>,
    read: OnceCell<(Amendments<'e>, Vec<Error>)>,
}

impl<'e> WholeSite<'e> {
    pub(super) fn new(resolver: &'e Resolver) -> Self {
        Self { resolver, types: Types::new(resolver), read: OnceCell::new() }
    }

    pub(super) fn amendments(&self) -> &Amendments<'e> {
        let read = || {
            let (site, failed_reads) = whole_site(self.resolver);
            let mut amendments = Amendments::new(self.resolver, &site);
            if !failed_reads.is_empty() {
                amendments.allow_anything();
            }
            (amendments, failed_reads)
        };
        &self.read.get_or_init(read).0
    }

    pub(super) fn failed_reads(&self) -> &[Error] {
        self.read.get().map_or(&[], |(_, failed_reads)| failed_reads)
    }
}

/// What all files are judged by.
struct Rules<'a, 'e> {
    resolver: &'e Resolver,
    ignored: &'a NamePatterns,
    /// `None` until the whole site has been read.
    amendments: Option<&'a Amendments<'e>>,
    lists_dynamic: bool,
    signatures: Signatures<'e>,
    types: &'a Types<'e>,
}

/// Judges one file.
struct FileCheck<'a, 'e> {
    rules: &'a Rules<'a, 'e>,
    source: Source<'e>,
    /// The highest severity to report for this file. In a template that nothing surely renders, it
    /// is a warning.
    max_severity: Severity,
    hints_left: usize,
    has_problems: bool,
    found: Found<'e>,
}

/// Judges `files`, each of which comes with the highest severity to report for it.
pub(super) fn check<'e>(
    site: &WholeSite<'e>,
    selection: &Selection<'e>,
    files: &[(&'e Node<'e>, Severity)],
    options: &CheckOptions,
    ignored: &NamePatterns,
) -> Found<'e> {
    let (resolver, types) = (site.resolver, &site.types);
    let rules = |amendments, lists_dynamic| Rules {
        resolver,
        ignored,
        amendments,
        lists_dynamic,
        signatures: Signatures::default(),
        types,
    };

    let first = rules(None, options.dynamic);
    let judged = files.par_iter().filter_map(|&(node, max_severity)| {
        let mut check = FileCheck::new(&first, Source::of(node)?, max_severity, 0);
        check.run(node);
        Some((check.has_problems.then_some((node, max_severity)), check.found))
    });
    let (troubled, found): (Vec<_>, Vec<_>) = judged.unzip();
    let troubled: Vec<_> = troubled.into_iter().flatten().collect();
    let mut found = found.into_iter().fold(Found::default(), Found::join);
    let sources: Vec<_> = files.iter().filter_map(|(node, _)| Source::of(node)).collect();
    found.problems = found.problems.join(duplicates::check(resolver, &sources));
    found.problems = found.problems.join(data_values::check(&first, site, selection));
    if troubled.is_empty() {
        return found;
    }

    let second = rules(Some(site.amendments()), false);
    let share = (MOST_HINTS / troubled.len()).max(2);
    let judged = troubled.par_iter().enumerate().filter_map(|(number, &(node, max_severity))| {
        let hints = if number < MOST_HINTS { share } else { 0 };
        let mut check = FileCheck::new(&second, Source::of(node)?, max_severity, hints);
        check.run(node);
        Some(Found { dynamic: DynamicCounts::default(), ..check.found })
    });
    found.join(judged.reduce(Found::default, Found::join))
}

impl<'a, 'e> FileCheck<'a, 'e> {
    fn new(
        rules: &'a Rules<'a, 'e>,
        source: Source<'e>,
        max_severity: Severity,
        hints: usize,
    ) -> Self {
        Self {
            rules,
            source,
            max_severity,
            hints_left: hints,
            has_problems: false,
            found: Found::default(),
        }
    }

    fn run(&mut self, node: &'e Node<'e>) {
        let mut needed: Vec<_> =
            node.indirect.iter().map(|it| &it.0).filter(|it| it.need > Need::Optional).collect();
        // The names that one expression chooses among are counted once.
        needed.dedup_by(|next, it| it.need == Need::Possible && it.location == next.location);
        needed.into_iter().for_each(|reference| self.note_if_dynamic(reference));
        // A name and its fallbacks, of which one is enough.
        for choice in node.indirect.chunk_by(|_, (next, _)| next.fallback) {
            let choice: Vec<_> = choice.iter().map(|(reference, _)| reference).collect();
            if choice.iter().all(|it| it.kind.is_path() && it.need >= Need::Likely) {
                self.check_paths(&choice);
            }
        }
        self.check_parameters(node);
        self.check_calls(node);
        self.check_repeats();
    }

    /// The value of `result`. A fault of the code is left for others to report.
    fn unless_failed<T>(&mut self, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| {
                self.found.failed_reads.extend(error.is_failed_read().then_some(error))
            })
            .ok()
    }

    /// Whether `--ignore` covers a name, or the module of a path.
    fn is_ignored(&self, name: &str) -> bool {
        self.rules.ignored.matches(paths::module_of(name))
    }

    /// Whether a usual installation has a missing name from outside the environment.
    fn is_bundled(&self, kind: Kind, name: &str) -> bool {
        let module = || self.rules.resolver.module(Name::new(name).head());
        builtins::bundled_in(kind, name).is_some()
            || builtins::is_of_enterprise(kind, Name::new(name)) && matches!(module(), Ok(None))
    }

    /// How grave it is that nothing has the name of a reference.
    fn severity_of(&self, reference: &Reference<'_>) -> Severity {
        let is_amended =
            reference.setting.as_ref().zip(self.rules.amendments).is_some_and(
                |(setting, amendments)| amendments.may_change(self.source.file, setting),
            );
        if reference.need == Need::Certain && !is_amended {
            self.max_severity
        } else {
            Severity::Warning
        }
    }

    /// Whether the next problem may have a hint that is costly to find.
    fn take_hint(&mut self) -> bool {
        let has_one = self.hints_left > 0;
        self.hints_left -= usize::from(has_one);
        has_one
    }

    /// Keeps a problem, once it is known what may amend it.
    fn report(&mut self, problem: impl Problem + 'e) {
        self.has_problems = true;
        if self.rules.amendments.is_some() {
            self.found.problems.add(problem);
        }
    }
}
