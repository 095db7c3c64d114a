//! What a check is limited to.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::Baseline;
use crate::puppet::error::{Error, Result};
use crate::puppet::formats::glob::{Glob, Prefilter};
use crate::puppet::name::normalize;

/// Limits on what [`Environment::check`](crate::puppet::Environment::check) reports. By default
/// there are none.
///
/// A pattern is a name in which `*` stands for any text and `?` for one character. One that ends
/// in `::*` also matches the name before that.
///
/// ```
/// use onceload::puppet::{CheckOptions, Environment, Severity};
///
/// let options = CheckOptions::new().path("site").reachable_from("role::*").ignore("passwords::*");
/// let report = Environment::open("examples/site")?.check(&options)?;
/// assert_eq!(report.count(Severity::Error), 0);
/// # Ok::<(), onceload::puppet::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct CheckOptions {
    pub(super) paths: Vec<PathBuf>,
    pub(super) reachable_from: Vec<String>,
    pub(super) ignore: Vec<String>,
    pub(super) exclude: Vec<PathBuf>,
    pub(super) allow_uninstalled: bool,
    pub(super) baseline: Baseline,
    pub(super) dynamic: bool,
    pub(super) legacy_facts: bool,
    pub(super) disabled: Vec<String>,
    pub(super) denied: Vec<String>,
}

impl CheckOptions {
    /// No limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks only the files at or below the paths given. A relative one starts at the environment.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().to_owned());
        self
    }

    /// Checks only the files that the classes matching the patterns given reach, and the main
    /// manifest, which every compile runs. What that includes is not thereby reached.
    pub fn reachable_from(mut self, pattern: impl Into<String>) -> Self {
        self.reachable_from.push(pattern.into());
        self
    }

    /// Says nothing of references to names that match `pattern`.
    pub fn ignore(mut self, pattern: impl Into<String>) -> Self {
        self.ignore.push(pattern.into());
        self
    }

    /// Reports nothing on the files at or below `path`, which need not exist. A relative one starts
    /// at the environment. If such a file breaks a use elsewhere, that use is still reported.
    pub fn exclude(mut self, path: impl AsRef<Path>) -> Self {
        self.exclude.push(path.as_ref().to_owned());
        self
    }

    /// Whether to leave unjudged the names that an uninstalled module of the `Puppetfile` could
    /// supply. [`Report::uninstalled_uses`](super::Report::uninstalled_uses) counts them.
    pub fn allow_uninstalled(mut self, allow: bool) -> Self {
        self.allow_uninstalled = allow;
        self
    }

    /// Whether to add a note for each name and path that is known only at run time, and so is not
    /// judged.
    pub fn dynamic(mut self, list: bool) -> Self {
        self.dynamic = list;
        self
    }

    /// Whether the site's agents still send legacy facts, so that using one is no problem.
    pub fn legacy_facts(mut self, are_sent: bool) -> Self {
        self.legacy_facts = are_sent;
        self
    }

    /// Reports nothing that has this [`code`](super::Diagnostic::code). The check fails with
    /// [`Error::UnknownCode`] if there is no such code.
    pub fn disable(mut self, code: impl Into<String>) -> Self {
        self.disabled.push(code.into());
        self
    }

    /// Reports as errors the warnings that have this [`code`](super::Diagnostic::code), or all of them
    /// for `warnings`. A baseline still holds them as warnings. The check fails with
    /// [`Error::UnknownCode`] if there is no such code.
    pub fn deny(mut self, code: impl Into<String>) -> Self {
        self.denied.push(code.into());
        self
    }

    /// Reports only what `baseline` does not hold, and notes what it holds that is fixed.
    pub fn baseline(mut self, baseline: Baseline) -> Self {
        self.baseline = baseline;
        self
    }
}

/// Patterns of names. Matching a name takes about the same time however many there are.
pub(super) struct NamePatterns {
    globs: Vec<Glob>,
    prefilter: Prefilter,
}

impl NamePatterns {
    pub(super) fn new(patterns: &[String]) -> Result<Self> {
        let texts: Vec<_> = patterns.iter().map(|given| normalize(given)).collect();
        let compile = |(text, given): (&Cow<'_, str>, &String)| {
            let with_parent = text.strip_suffix("::*").map(|parent| format!("{parent}{{,::*}}"));
            Glob::new(with_parent.as_deref().unwrap_or(text)).ok_or_else(|| Error::Pattern {
                pattern: given.clone(),
                message: "a bracket is not closed, or it has too many braces".to_owned(),
            })
        };
        let globs = texts.iter().zip(patterns).map(compile).collect::<Result<_>>()?;
        Ok(Self { globs, prefilter: Prefilter::new(&texts) })
    }

    /// The numbers of the patterns that match.
    pub(super) fn matching<'a>(&'a self, name: &'a str) -> impl Iterator<Item = usize> {
        self.prefilter.candidates(name).filter(move |it| self.globs[*it].matches_loosely(name))
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        self.matching(name).next().is_some()
    }
}
