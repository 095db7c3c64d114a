//! Classes, resource types and functions that are named by a mention, or in a template that may
//! never be rendered.

use std::sync::Arc;

use super::FileCheck;
use crate::puppet::check::Severity;
use crate::puppet::check::diagnostic::Description;
use crate::puppet::check::extra_definitions;
use crate::puppet::check::problem::{Identity, Place, Problem};
use crate::puppet::explain::{self, Effort, OtherDirectories, Question};
use crate::puppet::graph::mentions::{self, MentionTarget};
use crate::puppet::graph::{Node, Target};
use crate::puppet::layout::{PuppetVersion, Uninstalled};
use crate::puppet::name::{Kind, Name};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::{Mention, MentionKind, Need, Reference};

/// What is said of a problem in a template that no `epp` call names literally.
pub(super) const MAY_NOT_BE_RENDERED: &str =
    "no call of `epp` names this template literally, so it may never be rendered";

impl<'e> FileCheck<'_, 'e> {
    pub(super) fn check_name(&mut self, mention: Mention<'e>) {
        let (Some(kind), Some(name)) = (mentions::kind_of(mention.kind), mention.name.exact())
        else {
            return;
        };
        let (resolver, key) = (self.rules.resolver, (mention.kind, mention.name.clone()));
        if mention.guarded || self.resolved.contains(&key) {
            return;
        }
        let target = self.unless_failed(mentions::target(resolver, self.source.file, &mention));
        if !matches!(target, Some(MentionTarget::Code(Target::Missing))) {
            self.resolved.insert(key);
            return;
        }
        // A test of a module's presence guards all of its names, but not a misspelt one.
        if mention.module_guarded && !matches!(resolver.module(Name::new(name).head()), Ok(Some(_)))
        {
            return;
        }
        let is_strict = resolver.code.layout.puppet != PuppetVersion::V7;
        let severity = match mention.kind {
            MentionKind::Variable if !is_strict => Severity::Warning,
            _ => self.severity_of(&mention),
        };
        let note = match mention.kind {
            _ if self.gravest < Severity::Error => Some(MAY_NOT_BE_RENDERED),
            MentionKind::Variable if !is_strict => {
                Some("Puppet 7 takes the variable for `undef`, and Puppet 8 fails")
            }
            MentionKind::Deferred => Some(
                "the catalog compiles, and the agent fails unless it has the function from elsewhere",
            ),
            MentionKind::ClassReference if mention.need < Need::Certain => Some(
                "the compile fails if this relationship comes to hold for a resource in the catalog",
            ),
            MentionKind::ClassReference if severity < Severity::Error => {
                Some("the compile fails unless an override or a collector replaces this attribute")
            }
            _ => None,
        };
        let place = self.source.place(mention.position, mention.length);
        self.report_unknown((kind, name), Some(mention.kind), (severity, place), note);
    }

    /// Checks the references of a template that may never be rendered.
    pub(super) fn check_references(&mut self, node: &Node<'e>) {
        for used in self.source.outline.occurrences().filter(|used| !used.guarded) {
            if let Some((reference, Target::Missing)) = node.edge(used.reference) {
                let place = self.source.place(used.position, used.length);
                let name = (reference.kind, reference.name);
                self.report_unknown(name, None, (self.gravest, place), Some(MAY_NOT_BE_RENDERED));
            }
        }
    }

    fn report_unknown(
        &mut self,
        (kind, name): (Kind, &str),
        way: Option<MentionKind<'e>>,
        (severity, place): (Severity, Place<'e>),
        note: Option<&'static str>,
    ) {
        if self.is_ignored(name)
            || self.is_bundled(kind, name)
            || extra_definitions::manifest_defining(self.rules.resolver, Reference { kind, name })
                .is_some()
        {
            return;
        }
        let effort = if self.take_hint() { Effort::Thorough } else { Effort::Quick };
        let (resolver, others, from) =
            (self.rules.resolver, self.rules.others, self.source.module());
        let name = name.to_owned();
        self.report(Unknown {
            resolver,
            others,
            from,
            effort,
            kind,
            name,
            way,
            severity,
            place,
            note,
        });
    }
}

/// A name that nothing has.
struct Unknown<'e> {
    resolver: &'e Resolver,
    others: &'e OtherDirectories,
    /// The module whose code has the name.
    from: Option<&'e str>,
    effort: Effort,
    kind: Kind,
    name: String,
    /// `None` for a reference.
    way: Option<MentionKind<'e>>,
    severity: Severity,
    place: Place<'e>,
    note: Option<&'static str>,
}

impl Unknown<'_> {
    fn code(&self) -> &'static str {
        match self.way {
            Some(MentionKind::Variable) => "unknown-variable",
            _ => "unresolved",
        }
    }
}

impl Problem for Unknown<'_> {
    fn severity(&self) -> Severity {
        self.severity
    }

    fn place(&self) -> Place<'_> {
        self.place
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity { code: self.code(), subject: format!("{} {}", self.kind, self.name) })
    }

    fn may_be_mended_by(&self, uninstalled: &Uninstalled) -> bool {
        uninstalled.could_supply(self.kind, Name::new(&self.name))
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let Self { resolver, kind, .. } = *self;
        let subject = format!("{} '{}'", kind.noun(), kind.spell(&self.name));
        let message = match self.way {
            Some(MentionKind::Variable) => format!("this variable is of the unknown {subject}"),
            Some(MentionKind::ClassReference) => {
                format!("this relationship is to the unknown {subject}")
            }
            Some(MentionKind::Deferred) => format!("this defers the unknown {subject}"),
            _ => format!("unknown {subject}"),
        };
        let explanation = resolver.private_loader(self.from).ok().map(|loader| {
            let question = Question { resolver, loader, kind, name: Name::new(&self.name) };
            explain::explain(question, self.others, self.effort)
        });
        Description {
            reference: Some((kind, self.name.clone())),
            uses: 1,
            causes: explanation.as_ref().map(|it| it.causes().to_vec()).unwrap_or_default(),
            steps: explanation.map(|it| Arc::clone(&it.steps)).unwrap_or_default(),
            notes: Vec::from_iter(self.note.map(str::to_owned)),
            ..Description::new(self.code(), message)
        }
    }
}
