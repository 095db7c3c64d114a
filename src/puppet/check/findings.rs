//! The one sink for findings. It drops those that are disabled, excluded or excused, and then lists
//! a bounded number of the rest.

use std::fmt::Display;
use std::path::Path;

use rayon::prelude::*;

use super::filter::Filter;
use super::finding::{Code, Finding};
use super::{Diagnostic, Severity};

/// How many findings of one severity are listed. A diagnostic takes over a kilobyte, and one file
/// can have millions.
pub(super) const MAX_LISTED: usize = 50_000;

/// What a check counts beside the findings that it lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    /// The findings for which the list had no room, by severity.
    pub unlisted: [usize; 3],
    /// The findings that the baseline has excused.
    pub known: usize,
    /// The uses of names that an uninstalled module could supply, whether or not that is allowed.
    pub uninstalled_uses: usize,
    pub dynamic_names: usize,
    pub dynamic_paths: usize,
}

pub(super) struct Findings<'a> {
    filter: &'a Filter<'a>,
    pub listed: Vec<Finding<'a>>,
    by_severity: [usize; 3],
    pub counts: Counts,
}

impl<'a> Findings<'a> {
    pub(super) fn new(filter: &'a Filter<'a>) -> Self {
        Self { filter, listed: Vec::new(), by_severity: [0; 3], counts: Counts::default() }
    }

    /// An empty sink with the same filter.
    pub(super) fn beside(&self) -> Self {
        Self::new(self.filter)
    }

    pub(super) fn add(&mut self, finding: Finding<'a>) {
        let Diagnostic { severity, code, path, .. } = &finding.diagnostic;
        let is_dropped = self.filter.is_disabled(*code)
            || self.filter.selection.excludes(path)
            || self.waits_for_module(finding.needs_module)
            || finding.subject.as_ref().is_some_and(|it| self.excuses(*severity, *code, path, it));
        if !is_dropped {
            self.list(*severity, *code, || finding);
        }
    }

    /// Whether one use of something is not to be reported, as its code is disabled or the baseline
    /// holds it. Uses are matched before they are grouped, so that a new one is shown in its own file.
    pub(super) fn excuses(
        &mut self,
        severity: Severity,
        code: Code,
        path: &Path,
        subject: impl Display,
    ) -> bool {
        if self.filter.is_disabled(code) {
            return true;
        }
        let is_known = self.filter.is_known(severity, code, path, subject);
        self.counts.known += usize::from(is_known);
        is_known
    }

    /// Counts a use that an uninstalled module could supply, and says whether it is left unjudged.
    pub(super) fn waits_for_module(&mut self, needs_module: bool) -> bool {
        self.counts.uninstalled_uses += usize::from(needs_module);
        needs_module && self.filter.options.allow_uninstalled
    }

    /// Lists a finding that nothing excuses. If there is no room, it is only counted and never made.
    pub(super) fn list(
        &mut self,
        severity: Severity,
        code: Code,
        finding: impl FnOnce() -> Finding<'a>,
    ) {
        let is_denied = severity == Severity::Warning && self.filter.is_denied(code);
        let severity = if is_denied { Severity::Error } else { severity };
        if self.by_severity[severity as usize] < MAX_LISTED {
            let note = || format!("this is a warning of `{}`, which is denied", code.0);
            let mut finding = finding().notes(is_denied.then(note));
            finding.diagnostic.severity = severity;
            self.by_severity[severity as usize] += 1;
            self.listed.push(finding);
        } else {
            self.counts.unlisted[severity as usize] += 1;
        }
    }

    /// Runs `rule` on each of `items` in parallel, and adds what it finds in their order.
    pub(super) fn in_parallel<'i, T: Sync>(
        &mut self,
        items: &'i [T],
        rule: impl Fn(&'i T, &mut Self) + Sync,
    ) {
        let filter = self.filter;
        let empty = || Self::new(filter);
        let runs = items.par_iter().fold(empty, |mut out, item| {
            rule(item, &mut out);
            out
        });
        let found = runs.reduce(empty, |mut first, later| {
            first.append(later);
            first
        });
        self.append(found);
    }

    /// Adds what `later` has found, after its own.
    pub(super) fn append(&mut self, later: Self) {
        let Counts { unlisted, known, uninstalled_uses, dynamic_names, dynamic_paths } =
            later.counts;
        self.counts.unlisted.iter_mut().zip(unlisted).for_each(|(sum, more)| *sum += more);
        self.counts.known += known;
        self.counts.uninstalled_uses += uninstalled_uses;
        self.counts.dynamic_names += dynamic_names;
        self.counts.dynamic_paths += dynamic_paths;
        for finding in later.listed {
            self.list(finding.diagnostic.severity, finding.diagnostic.code, || finding);
        }
    }
}
