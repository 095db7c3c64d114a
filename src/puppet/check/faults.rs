//! Files that Puppet cannot read, cannot parse or would not load, and the uses that each breaks.

use std::collections::BTreeMap;

use super::Severity;
use super::diagnostic::Description;
use super::problem::{Identity, Place, Problem};
use super::uses::{NameUse, Uses};
use crate::puppet::error::{Error, ErrorKey};
use crate::puppet::fs::FileType;
use crate::puppet::layout::area::Area;
use crate::puppet::layout::{ENVIRONMENT, Uninstalled, module_lacked_by_task};
use crate::puppet::load::{Code, CodeFile};
use crate::puppet::name::{Kind, is_reachable};
use crate::puppet::outline::Outline;
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Position;

/// What loading `file` by its own name meets. It is an error only if a compile could meet it too.
pub(super) fn of_file(resolver: &Resolver, file: &CodeFile) -> Vec<(Severity, Error)> {
    let own_fault = resolver.code.load(file).err();
    let kind = match file.area {
        Area::Manifests => Kind::Class,
        Area::Functions => Kind::Function,
        Area::Types => Kind::Type,
        Area::Plans => Kind::Plan,
        Area::Tasks => Kind::Task,
        _ => return Vec::from_iter(own_fault.map(|fault| (Severity::Error, fault))),
    };
    // A function or type whose definition was taken out matters only to those who still use it.
    if file.loaded().and_then(|it| it.outline()).is_some_and(is_blank) && kind != Kind::Class {
        return Vec::from_iter(own_fault.map(|fault| (Severity::Warning, fault)));
    }
    let name = file.own_name();
    // The environment's own folders are never asked for a module's names.
    let is_asked =
        file.module.is_some() || name.split_once("::").is_none_or(|(head, _)| head == ENVIRONMENT);
    let look_up = || resolver.resolve(resolver.private_loader(None)?, kind, name);
    let failure = if is_asked && is_reachable(name) { look_up().err() } else { None };
    if matches!(kind, Kind::Plan | Kind::Task) {
        return Vec::from_iter(failure.map(|error| (Severity::Warning, error)));
    }
    let own_fault = own_fault.map(|fault| {
        let is_met = failure.is_some()
            || !matches!(fault, Error::Refused { .. }) && file.file_type == FileType::File;
        (if is_met { Severity::Error } else { Severity::Warning }, fault)
    });
    own_fault.into_iter().chain(failure.map(|error| (Severity::Error, error))).collect()
}

fn is_blank(outline: &Outline) -> bool {
    outline.definitions().len() == 0 && outline.first_statement.is_none()
}

/// Each distinct error once, with the gravest severity that it was met with.
pub(super) struct Faults<'a, 'e> {
    code: &'e Code,
    by_error: BTreeMap<ErrorKey<'a>, Fault<'e>>,
}

impl<'a, 'e> Faults<'a, 'e> {
    pub(super) fn new(code: &'e Code) -> Self {
        Self { code, by_error: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, severity: Severity, error: &'a Error) -> &mut Fault<'e> {
        let new = || Fault {
            code: self.code,
            severity,
            error: error.clone(),
            broken: None,
            is_excluded: false,
        };
        let fault = self.by_error.entry(error.key()).or_insert_with(new);
        fault.severity = fault.severity.max(severity);
        fault
    }

    /// Notes that the lookup for `used` fails with `error`.
    pub(super) fn add_use(&mut self, error: &'a Error, used: NameUse<'e>) {
        match &mut self.add(Severity::Error, error).broken {
            Some(uses) => uses.add(used),
            none => *none = Some(Uses::new(used)),
        }
    }

    pub(super) fn into_faults(self) -> impl Iterator<Item = Fault<'e>> {
        self.by_error.into_values()
    }
}

pub(super) struct Fault<'e> {
    code: &'e Code,
    severity: Severity,
    pub error: Error,
    /// The uses whose lookups fail with it.
    broken: Option<Uses<'e>>,
    /// Its own file is not to be reported on, so it is shown at the first use that it breaks.
    pub is_excluded: bool,
}

impl Fault<'_> {
    fn code(&self) -> &'static str {
        match self.error {
            Error::Syntax { .. } => "syntax",
            Error::Refused { .. } => "refused",
            _ => "unreadable",
        }
    }
}

impl Problem for Fault<'_> {
    fn severity(&self) -> Severity {
        self.severity
    }

    fn place(&self) -> Place<'_> {
        if let Some(uses) = self.broken.filter(|_| self.is_excluded) {
            return uses.first.place();
        }
        let path = self.error.path().unwrap_or(self.code.files().root());
        Place { position: self.error.position(), ..Place::whole(path) }
    }

    fn identity(&self) -> Option<Identity> {
        (!self.error.is_failed_read() && !self.is_excluded).then(|| Identity::of_file(self.code()))
    }

    fn may_be_mended_by(&self, uninstalled: &Uninstalled) -> bool {
        module_lacked_by_task(&self.error).is_some_and(|module| uninstalled.has(module))
    }

    fn has_new_uses(&self) -> bool {
        self.broken.is_some()
    }

    fn describe(&self, written: Option<&str>) -> Description {
        let code = self.code();
        let message = match &self.error {
            Error::Syntax { message, .. } | Error::Refused { message, .. } => message.clone(),
            other => other.detail(),
        };
        let Some(uses) = &self.broken else {
            let note = (self.severity == Severity::Warning)
                .then(|| "no catalog is compiled from this file".to_owned());
            return Description { notes: Vec::from_iter(note), ..Description::new(code, message) };
        };
        if let Some(path) = self.error.path().filter(|_| self.is_excluded) {
            let (subject, extent) = (uses.first.subject(written), uses.extent());
            let note = format!("{}: {}", self.code.relative(path).display(), self.error.detail());
            let message = format!("the {subject} cannot be loaded ({extent})");
            return Description { notes: vec![note], ..uses.description(code, message) };
        }
        let Position { line, column } = uses.first.location.position;
        let (extent, subject) = (uses.extent(), uses.first.subject(None));
        let file = self.code.relative(&uses.first.file.path).display();
        let note =
            format!("this breaks {extent}, first of the {subject} at {file}:{line}:{column}");
        Description { notes: vec![note], ..uses.description(code, message) }
    }
}
