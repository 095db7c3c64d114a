//! What every problem has, and the list that they are gathered in.

use std::path::Path;

use super::Severity;
use super::diagnostic::Description;
use crate::puppet::layout::Uninstalled;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::Symbol;
use crate::puppet::syntax::{Location, Position};

/// How many problems of one severity are listed. A diagnostic takes over a kilobyte, and one file
/// can have millions.
pub(super) const MOST_LISTED: usize = 50_000;
const MOST_NAMES_SHOWN: usize = 8;

/// Where a problem is shown.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub path: &'a Path,
    /// `None` for a whole file or directory.
    pub position: Option<Position>,
    /// How many characters to underline.
    pub length: u32,
}

impl<'a> Place<'a> {
    pub(super) fn whole(path: &'a Path) -> Self {
        Self { path, position: None, length: 1 }
    }

    pub(super) fn at(path: &'a Path, Location { position, length }: Location) -> Self {
        Self { path, position: Some(position), length }
    }
}

/// How a baseline knows a problem again, within its file. It is stored, so it must outlast edits to
/// the file and changes to the wording of messages.
pub(super) struct Identity {
    pub code: &'static str,
    /// Such as `class web`. Empty if a file can have only one problem with that code.
    pub subject: String,
}

impl Identity {
    pub(super) fn of_file(code: &'static str) -> Self {
        Self { code, subject: String::new() }
    }

    pub(super) fn of_name(code: &'static str, Symbol { kind, name }: Symbol<'_>) -> Self {
        Self { code, subject: format!("{kind} {name}") }
    }
}

/// Something that a check reports. It stays data until it is known to be listed, and is then put
/// into words once.
pub(super) trait Problem: Send + Sync {
    fn severity(&self) -> Severity;

    fn place(&self) -> Place<'_>;

    /// `None` if no baseline may hold it, or if its uses have been matched one by one.
    fn identity(&self) -> Option<Identity>;

    /// Whether it may be gone once those modules have been installed.
    fn may_be_mended_by(&self, _: &Uninstalled) -> bool {
        false
    }

    /// Whether it breaks uses that the baseline does not hold, and so is shown even if it is known.
    fn has_new_uses(&self) -> bool {
        false
    }

    /// The directory of modules whose absence from the modulepath is its cause. Of the problems
    /// that share one, only the first is reported.
    fn directory_off_modulepath(&self) -> Option<&Path> {
        None
    }

    /// `written` is the text that is underlined at its place, if that could be read.
    fn describe(&self, written: Option<&str>) -> Description;
}

/// A problem that is put into words as soon as it is found.
pub(super) struct SimpleProblem<'e> {
    pub severity: Severity,
    pub place: Place<'e>,
    pub identity: Identity,
    pub message: String,
    pub notes: Vec<String>,
    /// Installing the module that has this name may mend it.
    pub awaits: Option<(Kind, &'e str)>,
}

impl<'e> SimpleProblem<'e> {
    pub(super) fn new(
        severity: Severity,
        place: Place<'e>,
        identity: Identity,
        message: String,
    ) -> Self {
        Self { severity, place, identity, message, notes: Vec::new(), awaits: None }
    }
}

impl Problem for SimpleProblem<'_> {
    fn severity(&self) -> Severity {
        self.severity
    }

    fn place(&self) -> Place<'_> {
        self.place
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity { code: self.identity.code, subject: self.identity.subject.clone() })
    }

    fn may_be_mended_by(&self, uninstalled: &Uninstalled) -> bool {
        self.awaits.is_some_and(|(kind, name)| uninstalled.could_supply(kind, Name::new(name)))
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let description = Description::new(self.identity.code, self.message.clone());
        Description { notes: self.notes.clone(), ..description }
    }
}

/// A number for each severity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    notes: usize,
    warnings: usize,
    errors: usize,
}

impl Counts {
    fn of_mut(&mut self, severity: Severity) -> &mut usize {
        match severity {
            Severity::Note => &mut self.notes,
            Severity::Warning => &mut self.warnings,
            Severity::Error => &mut self.errors,
        }
    }

    pub(super) fn of(mut self, severity: Severity) -> usize {
        *self.of_mut(severity)
    }

    pub(super) fn total(self) -> usize {
        self.notes + self.warnings + self.errors
    }
}

/// The first [`MOST_LISTED`] problems of each severity, and a count of the rest.
#[derive(Default)]
pub(super) struct Problems<'e> {
    pub listed: Vec<Box<dyn Problem + 'e>>,
    counts: Counts,
    pub unlisted: Counts,
}

impl<'e> Problems<'e> {
    pub(super) fn add(&mut self, problem: impl Problem + 'e) {
        if self.has_room_for(problem.severity()) {
            self.listed.push(Box::new(problem));
        }
    }

    /// Counts a problem that is not worth even its memory.
    pub(super) fn add_unlisted(&mut self, severity: Severity) {
        *self.unlisted.of_mut(severity) += 1;
    }

    /// Adds the problems of `later` after its own.
    pub(super) fn join(mut self, later: Self) -> Self {
        for severity in [Severity::Note, Severity::Warning, Severity::Error] {
            *self.unlisted.of_mut(severity) += later.unlisted.of(severity);
        }
        for problem in later.listed {
            if self.has_room_for(problem.severity()) {
                self.listed.push(problem);
            }
        }
        self
    }

    /// Drops the listed problems that `keep` refuses. The unlisted ones stay counted.
    pub(super) fn retain(&mut self, mut keep: impl FnMut(&dyn Problem) -> bool) {
        self.listed.retain(|problem| {
            let is_kept = keep(&**problem);
            *self.counts.of_mut(problem.severity()) -= usize::from(!is_kept);
            is_kept
        });
    }

    pub(super) fn has_errors(&self) -> bool {
        self.counts.errors > 0
    }

    /// Counts one more problem, as listed or as unlisted, and says which.
    fn has_room_for(&mut self, severity: Severity) -> bool {
        let has_room = self.counts.of(severity) < MOST_LISTED;
        *if has_room { &mut self.counts } else { &mut self.unlisted }.of_mut(severity) += 1;
        has_room
    }
}

/// `1 use`, `2 uses`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many more there are.
pub(super) fn listed<S: AsRef<str>>(names: impl ExactSizeIterator<Item = S>) -> String {
    let more = names.len().saturating_sub(MOST_NAMES_SHOWN);
    let shown: Vec<_> = names.take(MOST_NAMES_SHOWN).map(|name| name.as_ref().to_owned()).collect();
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}
