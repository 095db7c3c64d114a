//! Templates, files and sources that are not there.

use super::{FileCheck, MAY_NOT_BE_RENDERED, near_path};
use crate::puppet::check::Severity;
use crate::puppet::check::diagnostic::Description;
use crate::puppet::check::problem::{Identity, Place, Problem, listed};
use crate::puppet::graph::references::area_of;
use crate::puppet::layout::Uninstalled;
use crate::puppet::name::Kind;
use crate::puppet::outline::Guard;
use crate::puppet::outline::{Need, Reference, ReferenceKind};
use crate::puppet::resolve::{AssetTarget, Resolver};

impl<'e> FileCheck<'_, 'e> {
    /// Checks paths of which Puppet takes the first that exists.
    pub(super) fn check_paths(&mut self, paths: &[&Reference<'e>]) {
        let Some(first) = paths.first() else { return };
        if !paths.iter().all(|path| self.is_absent(path)) {
            return;
        }
        let severity =
            paths.iter().map(|path| self.severity_of(path)).min().unwrap_or(self.max_severity);
        let note = match paths.iter().all(|path| path.need == Need::Certain) {
            _ if severity == Severity::Error => None,
            _ if self.max_severity < Severity::Error => Some(MAY_NOT_BE_RENDERED),
            true => Some(
                "the agent fails unless defaults, an override or a collector change this resource",
            ),
            false if first.kind == ReferenceKind::Source => {
                Some("the agent fails if it comes to fetch this")
            }
            false => None,
        };
        let problem = MissingPath {
            resolver: self.rules.resolver,
            kind: first.kind,
            names: paths.iter().map(|path| path.name.to_string()).collect(),
            place: self.source.place(first.location),
            severity,
            note,
            has_hint: self.take_hint(),
        };
        self.report(problem);
    }

    /// Whether nothing is at a path, and the code does not allow for that.
    fn is_absent(&mut self, path: &Reference<'e>) -> bool {
        let Some((area, name)) = area_of(path.kind).zip(path.name.exact()) else { return false };
        let is_absent = match self.unless_failed(self.rules.resolver.asset(area, name)) {
            Some(AssetTarget::Missing) => true,
            Some(AssetTarget::NoModule) => {
                path.guard == Guard::None
                    && !self.is_bundled(Kind::Class, module_of(path.name.prefix()))
            }
            Some(AssetTarget::Elsewhere) => {
                self.note_unjudged(path);
                false
            }
            Some(AssetTarget::Directory(_)) => path.kind != ReferenceKind::Source,
            _ => false,
        };
        is_absent && path.guard != Guard::Name && !self.is_ignored(path.name.prefix())
    }
}

pub(super) fn module_of(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

struct MissingPath<'e> {
    resolver: &'e Resolver,
    kind: ReferenceKind,
    /// The path, and then its fallbacks.
    names: Vec<String>,
    place: Place<'e>,
    severity: Severity,
    note: Option<&'static str>,
    has_hint: bool,
}

impl MissingPath<'_> {
    fn code(&self) -> &'static str {
        match self.kind {
            ReferenceKind::Template | ReferenceKind::Epp => "missing-template",
            _ => "missing-file",
        }
    }

    fn spelt(&self, name: &str) -> String {
        let scheme = if self.kind == ReferenceKind::Source { "puppet:///modules/" } else { "" };
        format!("'{scheme}{name}'")
    }
}

impl Problem for MissingPath<'_> {
    fn severity(&self) -> Severity {
        self.severity
    }

    fn place(&self) -> Place<'_> {
        self.place
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity {
            code: self.code(),
            subject: format!("{} {}", self.kind.noun(), self.names[0]),
        })
    }

    fn may_be_mended_by(&self, uninstalled: &Uninstalled) -> bool {
        self.names.iter().any(|name| {
            let path = near_path::expected(self.resolver, self.kind, name);
            uninstalled.has(module_of(name)) || path.is_some_and(|path| uninstalled.may_fill(&path))
        })
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let (first, fallbacks) = (&self.names[0], &self.names[1..]);
        let mut message = format!("missing {} {}", self.kind.noun(), self.spelt(first));
        if !fallbacks.is_empty() {
            let fallbacks = listed(fallbacks.iter().map(|name| self.spelt(name)));
            message += &format!(", and none of its fallbacks exists: {fallbacks}");
        }
        let mut notes =
            near_path::cause(self.resolver, self.kind, first).into_iter().collect::<Vec<_>>();
        if self.has_hint {
            let mut names = self.names.iter().take(4);
            notes.extend(names.find_map(|name| near_path::hint(self.resolver, self.kind, name)));
        }
        notes.extend(self.note.map(str::to_owned));
        Description { uses: 1, notes, ..Description::new(self.code(), message) }
    }
}
