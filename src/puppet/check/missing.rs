//! Uses of names that nothing has: one problem for each, or one for all that share a cause.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::Severity;
use super::diagnostic::Description;
use super::problem::{Identity, MOST_LISTED, Place, Problem, Problems, listed};
use super::uses::{NameUse, Uses};
use super::waivers::Waivers;
use crate::puppet::explain::{self, Cause, Effort, Explanation, OtherDirectories, Question};
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{ReferenceKind, Symbol};
use crate::puppet::resolve::Resolver;

/// A thorough explanation compares a name with many others. So that a check stays linear, only the
/// first misses get one: always a few, and more while their comparisons are within a budget.
const ALWAYS_THOROUGH: usize = 50;
const MOST_THOROUGH: usize = 2000;
const MOST_COMPARISONS: usize = 1_000_000;

/// A missing name, and the module that asks for it.
type Miss<'e> = (Kind, &'e str, Option<&'e str>);

fn miss<'e>(file: &'e CodeFile, reference: Symbol<'e>) -> Miss<'e> {
    (reference.kind, reference.name, file.module.as_deref())
}

/// What several uses may have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SharedCause<'e> {
    /// Puppet has no module of this name.
    Module(&'e str),
    /// The modules of one directory, by its number among such, are not on the modulepath.
    Directory(usize),
    /// A usual installation has this name from outside the environment.
    Bundled(&'e str),
}

fn severity_and_code(
    cause: Option<SharedCause<'_>>,
    used: NameUse<'_>,
) -> (Severity, &'static str) {
    match cause {
        Some(SharedCause::Module(_) | SharedCause::Directory(_)) => {
            (Severity::Error, "missing-module")
        }
        Some(SharedCause::Bundled(_)) => (Severity::Note, "bundled"),
        None if used.is_guarded => (Severity::Note, "guarded"),
        None => (used.severity, own_code(used)),
    }
}

/// The code of a use that shares its cause with no other.
fn own_code(used: NameUse<'_>) -> &'static str {
    if used.kind == ReferenceKind::Variable { "unknown-variable" } else { "unresolved" }
}

pub(super) struct Misses<'a, 'e> {
    resolver: &'e Resolver,
    others: &'a OtherDirectories,
    /// Those of the first misses. A later one is explained at each use, and then forgotten.
    explanations: HashMap<Miss<'e>, Arc<Explanation>>,
    /// Why each module that some miss belongs to is absent.
    absent_modules: HashMap<&'e str, Cause>,
    /// The numbers of the directories that hold modules and are not on the modulepath.
    directories: HashMap<PathBuf, usize>,
    groups: BTreeMap<SharedCause<'e>, Group<'e>>,
    singles: Problems<'e>,
}

impl<'a, 'e> Misses<'a, 'e> {
    /// Explains the `missing` references in parallel, ready for their uses to be added.
    pub(super) fn new(
        resolver: &'e Resolver,
        others: &'a OtherDirectories,
        missing: impl Iterator<Item = (&'e CodeFile, Symbol<'e>)>,
    ) -> Self {
        let misses: BTreeSet<_> =
            missing.take(MOST_LISTED).map(|(file, it)| miss(file, it)).collect();
        let mut comparisons = 0;
        let plan = |(number, miss): (usize, Miss<'e>)| {
            let question = question(resolver, miss)?;
            let may_be_thorough = number < MOST_THOROUGH && comparisons < MOST_COMPARISONS;
            comparisons += if may_be_thorough { question.cost(others) } else { 0 };
            let is_thorough = may_be_thorough || number < ALWAYS_THOROUGH;
            Some((miss, question, if is_thorough { Effort::Thorough } else { Effort::Quick }))
        };
        let plans: Vec<_> = misses.into_iter().enumerate().filter_map(plan).collect();
        let explain =
            |(miss, question, effort)| (miss, Arc::new(explain::explain(question, others, effort)));
        let explained: Vec<(Miss<'e>, _)> = plans.into_par_iter().map(explain).collect();
        let absent_modules = explained.iter().filter_map(|((_, name, _), explanation)| {
            let cause = explanation.causes().first()?;
            Some((absent_module(cause, name)?, cause.clone()))
        });
        Self {
            resolver,
            others,
            absent_modules: absent_modules.collect(),
            explanations: explained.into_iter().collect(),
            directories: HashMap::default(),
            groups: BTreeMap::new(),
            singles: Problems::default(),
        }
    }

    pub(super) fn add(&mut self, used: NameUse<'e>, waivers: &mut Waivers<'_>) {
        let miss = miss(used.file, used.symbol);
        let explain = || {
            Some(Arc::new(explain::explain(
                question(self.resolver, miss)?,
                self.others,
                Effort::Quick,
            )))
        };
        let Some(explanation) = self.explanations.get(&miss).cloned().or_else(explain) else {
            return self.singles.add_unlisted(Severity::Error);
        };
        let meant = full_name(self.resolver, used, &explanation);
        let cause = if meant.is_none() { self.shared_cause(used, &explanation) } else { None };
        let (severity, code) = severity_and_code(cause, used);
        // A baseline may hold a use of a missing module by itself, and not as one of its group.
        let is_grouped = matches!(cause, Some(SharedCause::Module(_)));
        if waivers.waives_use(used, severity, code)
            || is_grouped
                && !waivers.is_disabled(own_code(used))
                && waivers.waives_use(used, severity, own_code(used))
        {
            return;
        }
        let Some(cause) = cause else {
            return self.singles.add(Unresolved { used, explanation, meant });
        };
        let name = used.symbol.name;
        if let Some(group) = self.groups.get_mut(&cause) {
            group.uses.add(used);
            group.names.insert(name);
            if group.causes.is_empty() {
                group.causes = used.causes(&explanation);
            }
        } else if self.groups.len() < MOST_LISTED {
            let (uses, names, causes) =
                (Uses::new(used), BTreeSet::from([name]), used.causes(&explanation));
            self.groups.insert(cause, Group { cause, uses, names, causes, first: explanation });
        } else {
            self.singles.add_unlisted(severity);
        }
    }

    fn shared_cause(
        &mut self,
        used: NameUse<'e>,
        explanation: &Explanation,
    ) -> Option<SharedCause<'e>> {
        let Symbol { kind, name } = used.symbol;
        let is_telling = |it: &&Cause| {
            !matches!(it, Cause::AbsentDependency { .. } | Cause::DependencyVersion { .. })
        };
        match explanation.causes().iter().find(is_telling) {
            Some(Cause::Bundled { .. }) => Some(SharedCause::Bundled(name)),
            _ if used.is_guarded || used.severity < Severity::Error => None,
            Some(cause) if !used.bare_word && off_modulepath(cause).is_some() => {
                let (directory, next) = (off_modulepath(cause)?.to_owned(), self.directories.len());
                Some(SharedCause::Directory(*self.directories.entry(directory).or_insert(next)))
            }
            Some(cause) => absent_module(cause, name).map(SharedCause::Module),
            // A resource type is often named for its module.
            None if kind != Kind::Function && !used.bare_word => {
                self.absent_modules.contains_key(name).then_some(SharedCause::Module(name))
            }
            None => None,
        }
    }

    pub(super) fn into_problems(self) -> Problems<'e> {
        let mut problems = Problems::default();
        for mut group in self.groups.into_values() {
            // The use that showed the module to be absent may be guarded, and so in no group.
            if let (SharedCause::Module(module), true) = (group.cause, group.causes.is_empty()) {
                group.causes.extend(self.absent_modules.get(module).cloned());
            }
            problems.add(group);
        }
        problems.join(self.singles)
    }
}

fn question<'e>(
    resolver: &'e Resolver,
    (kind, name, module): Miss<'e>,
) -> Option<Question<'e, 'e>> {
    Some(Question {
        resolver,
        loader: resolver.private_loader(module).ok()?,
        kind,
        name: Name::new(name),
    })
}

/// The module of `name`, if `cause` says that Puppet has none of that name.
fn absent_module<'a>(cause: &Cause, name: &'a str) -> Option<&'a str> {
    let head = Name::new(name).head();
    let is_its_module = match cause {
        Cause::MissingModule { .. } | Cause::NestedModule { .. } => true,
        Cause::MisnamedDirectory { module, .. } => module == head,
        Cause::DroppedModule { path, .. } | Cause::OffModulepath { path } => path.ends_with(head),
        _ => false,
    };
    is_its_module.then_some(head)
}

/// The directory that `cause` would have on the modulepath.
fn off_modulepath(cause: &Cause) -> Option<&Path> {
    match cause {
        Cause::OffModulepath { path } => path.parent(),
        Cause::ModuledirOffModulepath { path } => Some(path),
        _ => None,
    }
}

/// The class or defined type that was likely meant, if the name is relative to the class that uses
/// it, as Puppet 3 allowed. A role or a profile is often named for the module that it includes, so
/// its names are never taken for relative.
fn full_name(resolver: &Resolver, used: NameUse<'_>, explanation: &Explanation) -> Option<String> {
    let Cause::MissingModule { in_puppetfile: false, .. } = explanation.causes().first()? else {
        return None;
    };
    let (Symbol { kind, name }, own) = (used.symbol, used.file.own_name());
    let module = used
        .file
        .module
        .as_deref()
        .filter(|it| !it.starts_with("role") && !it.starts_with("profile"))?;
    let loader = resolver.private_loader(Some(module)).ok()?;
    let scopes = Name::new(own).lineage().map(Name::as_str).chain([module]);
    let mut names = scopes.map(|scope| format!("{scope}::{name}"));
    names.find(|it| it != own && matches!(resolver.resolve(loader, kind, it), Ok(Some(_))))
}

/// One use of a name that nothing has.
struct Unresolved<'e> {
    used: NameUse<'e>,
    explanation: Arc<Explanation>,
    /// The [full name](full_name), if the name is relative.
    meant: Option<String>,
}

impl Problem for Unresolved<'_> {
    fn severity(&self) -> Severity {
        severity_and_code(None, self.used).0
    }

    fn place(&self) -> Place<'_> {
        self.used.place()
    }

    fn identity(&self) -> Option<Identity> {
        None
    }

    fn describe(&self, written: Option<&str>) -> Description {
        let (used, mut known) = (self.used, self.used.causes(&self.explanation));
        if let Some(name) = &self.meant {
            known = vec![Cause::NearMiss { name: used.symbol.kind.spell(name) }];
        }
        let bare_word =
            explain::bare_word(&known, &used.spelling(written)).filter(|_| used.bare_word);
        let guarded = used.is_guarded.then_some(Cause::Guarded);
        let (_, code) = severity_and_code(None, used);
        let subject = used.subject(written);
        let message = match used.kind {
            ReferenceKind::Variable => format!("this variable is of the unknown {subject}"),
            ReferenceKind::ClassReference => {
                format!("this relationship is to the unknown {subject}")
            }
            ReferenceKind::Deferred => format!("this defers the unknown {subject}"),
            _ => format!("unknown {subject}"),
        };
        Description {
            notes: Vec::from_iter(used.doubt.filter(|_| !used.is_guarded).map(str::to_owned)),
            causes: bare_word.into_iter().chain(known).chain(guarded).collect(),
            steps: Arc::clone(&self.explanation.steps),
            ..used.description(code, message)
        }
    }
}

/// All the uses that have one cause.
struct Group<'e> {
    cause: SharedCause<'e>,
    uses: Uses<'e>,
    names: BTreeSet<&'e str>,
    /// Those of the first use that has any.
    causes: Vec<Cause>,
    first: Arc<Explanation>,
}

impl Problem for Group<'_> {
    fn severity(&self) -> Severity {
        severity_and_code(Some(self.cause), self.uses.first).0
    }

    fn place(&self) -> Place<'_> {
        self.uses.first.place()
    }

    fn identity(&self) -> Option<Identity> {
        None
    }

    fn directory_off_modulepath(&self) -> Option<&Path> {
        self.causes
            .iter()
            .find_map(off_modulepath)
            .filter(|_| matches!(self.cause, SharedCause::Directory(_)))
    }

    fn describe(&self, written: Option<&str>) -> Description {
        let (subject, extent) = (self.uses.first.subject(written), self.uses.extent());
        let (_, code) = severity_and_code(Some(self.cause), self.uses.first);
        let message = match self.cause {
            SharedCause::Module(module) => {
                format!("unknown {subject}: the module '{module}' is missing ({extent})")
            }
            SharedCause::Directory(_) => {
                let directory = self.directory_off_modulepath().filter(|it| *it != Path::new(""));
                let directory = directory.unwrap_or(Path::new(".")).display();
                format!(
                    "unknown {subject}: the modules in {directory} are not on the modulepath ({extent})"
                )
            }
            SharedCause::Bundled(_) => {
                format!("the {subject} is not in this environment ({extent})")
            }
        };
        let names = (self.names.len() > 1)
            .then(|| format!("the names used are {}", listed(self.names.iter())));
        Description {
            causes: self.causes.clone(),
            steps: Arc::clone(&self.first.steps),
            notes: Vec::from_iter(names),
            ..self.uses.description(code, message)
        }
    }
}
