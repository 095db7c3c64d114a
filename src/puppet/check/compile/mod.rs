//! What a compile needs beyond the references of its manifests: templates and files, parameters,
//! and the classes and functions that are named in other ways.
//!
//! An error here is certain: the statement fails if it runs. Code anywhere in the site may amend a
//! statement, with defaults or an override. So each file is first judged as if nothing did, and
//! only if that finds something is the whole site read, and the file judged again.

mod amendments;
mod class_data;
mod dynamic;
mod named;
mod near_path;
mod parameters;
mod paths;
mod scopes;
mod templates;

use foldhash::HashSet;
use rayon::prelude::*;

pub(super) use dynamic::DynamicCounts;
pub(super) use templates::{Templates, is_epp};

use self::amendments::Amendments;
use self::parameters::Signatures;
use super::options::NamePatterns;
use super::problem::{Place, Problem, Problems};
use super::{CheckOptions, Severity};
use crate::puppet::builtins;
use crate::puppet::error::{Error, Result};
use crate::puppet::explain::OtherDirectories;
use crate::puppet::graph::inventory;
use crate::puppet::graph::{Node, mentions};
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, Name};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::{Mention, MentionKind, Need, Outline, Pattern, Position};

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

    fn mentions(self, resolver: &'e Resolver) -> impl Iterator<Item = Mention<'e>> {
        mentions::of(resolver, self.file, self.outline)
    }

    fn module(self) -> Option<&'e str> {
        self.file.module.as_deref()
    }

    fn place(self, position: Position, length: u32) -> Place<'e> {
        Place { path: &self.file.path, position: Some(position), length }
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

/// What all files are judged by.
struct Rules<'a, 'e> {
    resolver: &'e Resolver,
    others: &'e OtherDirectories,
    ignored: &'a NamePatterns,
    /// `None` until the whole site has been read.
    amendments: Option<&'a Amendments<'e>>,
    lists_dynamic: bool,
    signatures: Signatures<'e>,
}

/// Judges one file.
struct FileCheck<'a, 'e> {
    rules: &'a Rules<'a, 'e>,
    source: Source<'e>,
    /// The gravest that its problems can be. In a template that nothing surely renders, it is a
    /// warning.
    gravest: Severity,
    hints_left: usize,
    has_problems: bool,
    /// The names that its mentions have been found to lead to. A class has many variables.
    resolved: HashSet<(MentionKind<'e>, Pattern<'e>)>,
    found: Found<'e>,
}

/// Judges `nodes`, which are in the order of their paths, and `templates`.
pub(super) fn check<'e>(
    resolver: &'e Resolver,
    others: &'e OtherDirectories,
    (nodes, templates): (&[&Node<'e>], &Templates<'e>),
    options: &CheckOptions,
    ignored: &NamePatterns,
) -> Found<'e> {
    let surely_run = nodes.iter().map(|node| (*node, Severity::Error));
    let files: Vec<_> = surely_run.chain(templates.with_gravest()).collect();
    let rules = |amendments, lists_dynamic| Rules {
        resolver,
        others,
        ignored,
        amendments,
        lists_dynamic,
        signatures: Signatures::default(),
    };

    let first = rules(None, options.dynamic);
    let judged = files.par_iter().filter_map(|&(node, gravest)| {
        let mut check = FileCheck::new(&first, Source::of(node)?, gravest, 0);
        check.run(node);
        Some((check.has_problems.then_some((node, gravest)), check.found))
    });
    let (troubled, found): (Vec<_>, Vec<_>) = judged.unzip();
    let troubled: Vec<_> = troubled.into_iter().flatten().collect();
    let mut found = found.into_iter().fold(Found::default(), Found::join);
    if troubled.is_empty() {
        return found;
    }

    let (site, failed_reads) = whole_site(resolver);
    let mut amendments = Amendments::new(resolver, &site);
    if !failed_reads.is_empty() {
        amendments.allow_anything();
    }
    found.failed_reads.extend(failed_reads);
    let second = rules(Some(&amendments), false);
    let share = (MOST_HINTS / troubled.len()).max(2);
    let judged = troubled.par_iter().enumerate().filter_map(|(number, &(node, gravest))| {
        let hints = if number < MOST_HINTS { share } else { 0 };
        let mut check = FileCheck::new(&second, Source::of(node)?, gravest, hints);
        check.run(node);
        Some(Found { dynamic: DynamicCounts::default(), ..check.found })
    });
    found.join(judged.reduce(Found::default, Found::join))
}

impl<'a, 'e> FileCheck<'a, 'e> {
    fn new(rules: &'a Rules<'a, 'e>, source: Source<'e>, gravest: Severity, hints: usize) -> Self {
        Self {
            rules,
            source,
            gravest,
            hints_left: hints,
            has_problems: false,
            resolved: HashSet::default(),
            found: Found::default(),
        }
    }

    fn run(&mut self, node: &Node<'e>) {
        // The paths of which one is enough, as far as they have been met.
        let mut choices: [Vec<Mention<'e>>; 2] = Default::default();
        for mention in self.source.mentions(self.rules.resolver) {
            if mention.need == Need::Optional {
                continue;
            }
            self.note_if_dynamic(&mention);
            match paths::chooses(mention.kind) {
                Some(index) => {
                    if !mention.fallback {
                        self.check_paths(std::mem::take(&mut choices[index]));
                    }
                    choices[index].push(mention);
                }
                None if mention.kind.is_path() => self.check_paths(vec![mention]),
                None => self.check_name(mention),
            }
        }
        choices.into_iter().for_each(|choice| self.check_paths(choice));
        self.check_parameters(node);
        if self.gravest < Severity::Error {
            self.check_references(node);
        }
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

    /// How grave it is that nothing has the name of a mention.
    fn severity_of(&self, mention: &Mention<'_>) -> Severity {
        let is_amended =
            mention.setting.as_ref().zip(self.rules.amendments).is_some_and(
                |(setting, amendments)| amendments.may_change(self.source.file, setting),
            );
        if mention.need == Need::Certain && !is_amended { self.gravest } else { Severity::Warning }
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
