//! What is said of an unknown parameter, and of missing ones.

use super::MOST_NAMED;
use super::signatures::Subject;
use crate::puppet::check::Severity;
use crate::puppet::check::diagnostic::Description;
use crate::puppet::check::problem::{Identity, Place, Problem};
use crate::puppet::layout::Uninstalled;
use crate::puppet::name::Kind;
use crate::puppet::resolve::Resolver;

impl Subject<'_> {
    pub(super) fn noun(self) -> &'static str {
        if self.kind == Kind::Class { "class" } else { "defined type" }
    }

    fn may_be_hidden_by(self, uninstalled: &Uninstalled) -> bool {
        self.file.module.as_deref().is_some_and(|module| uninstalled.has(module))
    }

    fn description(
        self,
        resolver: &Resolver,
        code: &'static str,
        message: &str,
        mut notes: Vec<String>,
    ) -> Description {
        notes.push(self.whereabouts(resolver));
        let message = format!("the {} '{}' {message}", self.noun(), self.name);
        let reference = Some((self.kind, self.name.to_owned()));
        Description { reference, uses: 1, notes, ..Description::new(code, message) }
    }
}

pub(super) struct UnknownParameter<'e> {
    pub resolver: &'e Resolver,
    pub subject: Subject<'e>,
    pub name: &'e str,
    pub near_miss: Option<&'e str>,
    pub severity: Severity,
    pub place: Place<'e>,
}

impl UnknownParameter<'_> {
    const CODE: &'static str = "unknown-parameter";
}

impl Problem for UnknownParameter<'_> {
    fn severity(&self) -> Severity {
        self.severity
    }

    fn place(&self) -> Place<'_> {
        self.place
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity {
            code: Self::CODE,
            subject: format!("parameter {} {}", self.subject.name, self.name),
        })
    }

    fn may_be_mended_by(&self, uninstalled: &Uninstalled) -> bool {
        self.subject.may_be_hidden_by(uninstalled)
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let mut notes =
            Vec::from_iter(self.near_miss.map(|name| format!("did you mean '{name}'?")));
        if self.severity < Severity::Error {
            notes.push(
                "the compile fails if this statement comes to apply to a resource".to_owned(),
            );
        }
        self.subject.description(
            self.resolver,
            Self::CODE,
            &format!("has no parameter '{}'", self.name),
            notes,
        )
    }
}

pub(super) struct MissingParameters<'e> {
    pub resolver: &'e Resolver,
    pub subject: Subject<'e>,
    /// One more than are named, if there are more.
    pub names: Vec<&'e str>,
    /// It is a class that is included, and not declared with attributes.
    pub is_included: bool,
    pub severity: Severity,
    pub place: Place<'e>,
}

impl MissingParameters<'_> {
    const CODE: &'static str = "missing-parameter";

    fn may_be_in_global_layer(&self) -> bool {
        self.subject.kind == Kind::Class
            && self.resolver.hiera_seen().is_some_and(|it| it.may_lack_global())
    }
}

impl Problem for MissingParameters<'_> {
    fn severity(&self) -> Severity {
        if self.may_be_in_global_layer() { Severity::Warning } else { self.severity }
    }

    fn place(&self) -> Place<'_> {
        self.place
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity {
            code: Self::CODE,
            subject: format!("parameter {} {}", self.subject.name, self.names.join(" ")),
        })
    }

    fn may_be_mended_by(&self, uninstalled: &Uninstalled) -> bool {
        self.subject.may_be_hidden_by(uninstalled)
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let named: Vec<_> =
            self.names.iter().take(MOST_NAMED).map(|name| format!("'{name}'")).collect();
        let more = if self.names.len() > MOST_NAMED { " and more" } else { "" };
        let message = format!("needs a value for {}{more}", named.join(", "));
        let key = format!("{}::{}", self.subject.name, self.names[0]);
        let note = match self.subject.kind {
            Kind::Class if self.is_included => {
                format!(
                    "no Hiera data of the environment has '{key}', and nothing declares the class with parameters"
                )
            }
            Kind::Class => format!("no Hiera data of the environment has '{key}'"),
            _ => {
                "no resource defaults, override or collector in the environment gives it".to_owned()
            }
        };
        let is_global_unknown = self.subject.kind == Kind::Class
            && self.resolver.code.layout.server.hiera_config.is_none();
        let remedy =
            "if the server's global layer has it, name that hiera.yaml with --hiera-config";
        let notes =
            [note].into_iter().chain(is_global_unknown.then(|| remedy.to_owned())).collect();
        self.subject.description(self.resolver, Self::CODE, &message, notes)
    }
}
