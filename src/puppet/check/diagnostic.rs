//! What a check finds, as data.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::finding::Code;
use super::findings::Counts;
use crate::puppet::explain::{Cause, Step};
use crate::puppet::name::Kind;
use crate::puppet::syntax::Position;

/// How much a [`Diagnostic`] matters. They sort with the gravest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It does not resolve here, and is unlikely to fail in practice.
    Note,
    /// It may work, though perhaps not as was meant.
    Warning,
    /// A compile that gets there fails, or it is a warning that is [denied](super::CheckOptions::deny).
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One finding of a check. Its text quotes users' code as it is. Of Hiera's values it shows only a
/// name or a path that was not found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub(super) severity: Severity,
    pub(super) code: Code,
    pub(super) message: String,
    pub(super) path: PathBuf,
    pub(super) position: Option<Position>,
    pub(super) length: u32,
    pub(super) source_line: Option<String>,
    pub(super) reference: Option<(Kind, String)>,
    pub(super) uses: usize,
    pub(super) causes: Vec<Cause>,
    pub(super) steps: Arc<[Step]>,
    pub(super) notes: Vec<String>,
    /// Shared by the diagnostics of one file.
    pub(super) chain: Arc<[String]>,
}

impl Diagnostic {
    /// How much it matters.
    #[must_use]
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// A stable word for its type, such as `unresolved`. `docs/checks.md` lists them.
    #[must_use]
    pub fn code(&self) -> &'static str {
        self.code.0
    }

    /// What is wrong, in one line.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file or directory, as an absolute path.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line, from 1. `None` if it is about a whole file or directory.
    #[must_use]
    pub fn line(&self) -> Option<u32> {
        self.position.map(|position| position.line)
    }

    /// The column in characters, from 1.
    #[must_use]
    pub fn column(&self) -> Option<u32> {
        self.position.map(|position| position.column)
    }

    /// How many characters to underline.
    #[must_use]
    pub fn length(&self) -> u32 {
        self.length
    }

    /// The text of the line, unless it is very long or can no longer be read. Hiera's files may hold
    /// secrets, so no line of one is given.
    #[must_use]
    pub fn source_line(&self) -> Option<&str> {
        self.source_line.as_deref()
    }

    /// The kind and lower-case name that is referred to there.
    #[must_use]
    pub fn reference(&self) -> Option<(Kind, &str)> {
        self.reference.as_ref().map(|(kind, name)| (*kind, name.as_str()))
    }

    /// How many uses of names it stands for. All uses of a missing module share one diagnostic.
    #[must_use]
    pub fn uses(&self) -> usize {
        self.uses
    }

    /// Why the name is not found, the likeliest first.
    #[must_use]
    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }

    /// The loaders that were asked for the name, and the first few paths that each tried.
    #[must_use]
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Whatever else is worth knowing, a sentence each.
    #[must_use]
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// With [`reachable_from`](super::CheckOptions::reachable_from), the names on a shortest way
    /// from a starting class to the file. The middle of a very long one is a single `...`.
    #[must_use]
    pub fn chain(&self) -> &[String] {
        &self.chain
    }
}

/// The result of [`Environment::check`](crate::puppet::Environment::check).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) counts: Counts,
    pub(super) files: usize,
    pub(super) references: usize,
}

impl Report {
    /// Sorted by file and position. There are at most 50,000 of each severity, and the rest are
    /// [`unlisted`](Self::unlisted).
    #[must_use]
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// How many problems have `severity`, listed or not. A check passes if it has no
    /// [`Severity::Error`].
    #[must_use]
    pub fn count(&self, severity: Severity) -> usize {
        let listed = self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity);
        listed.count() + self.counts.unlisted[severity as usize]
    }

    /// How many problems were only counted, as there were too many to list.
    #[must_use]
    pub fn unlisted(&self) -> usize {
        self.counts.unlisted.iter().sum()
    }

    /// How many uses there are of missing names that an uninstalled module could supply. They are
    /// among the problems, unless the check [allows](super::CheckOptions::allow_uninstalled) them.
    #[must_use]
    pub fn uninstalled_uses(&self) -> usize {
        self.counts.uninstalled_uses
    }

    /// How many problems the [baseline](super::CheckOptions::baseline) kept out of the report.
    #[must_use]
    pub fn in_baseline(&self) -> usize {
        self.counts.known
    }

    /// How many manifests, functions and types were checked. For a check of none of those, how many
    /// templates and files of Hiera.
    #[must_use]
    pub fn files(&self) -> usize {
        self.files
    }

    /// How many references were resolved, once for each file and name.
    #[must_use]
    pub fn references(&self) -> usize {
        self.references
    }

    /// How many names are known only at run time, as in `include $name`, and so were not judged.
    #[must_use]
    pub fn dynamic_names(&self) -> usize {
        self.counts.dynamic_names
    }

    /// The same of the paths of templates, files and sources, as in `template("web/${os}.erb")`.
    #[must_use]
    pub fn dynamic_paths(&self) -> usize {
        self.counts.dynamic_paths
    }
}
