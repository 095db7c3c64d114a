//! The uses of names that a problem is about.

use super::Severity;
use super::diagnostic::Description;
use super::problem::{Place, counted};
use crate::puppet::explain::{Cause, Explanation};
use crate::puppet::load::{CodeFile, FileId};
use crate::puppet::name::Kind;
use crate::puppet::outline::{ReferenceKind, Symbol};
use crate::puppet::syntax::Location;

/// One use of a name.
#[derive(Clone, Copy)]
pub(super) struct NameUse<'e> {
    pub file: &'e CodeFile,
    pub symbol: Symbol<'e>,
    pub kind: ReferenceKind,
    pub location: Location,
    /// It runs only if the name exists.
    pub is_guarded: bool,
    pub bare_word: bool,
    /// How grave it is if nothing has the name.
    pub severity: Severity,
    /// Why that is less than an error.
    pub doubt: Option<&'static str>,
}

impl<'e> NameUse<'e> {
    pub(super) fn place(self) -> Place<'e> {
        Place::at(&self.file.path, self.location)
    }

    /// The name as its author wrote it. An outline keeps `RedHat` in lower case.
    pub(super) fn spelling(self, written: Option<&str>) -> String {
        let Symbol { kind, name } = self.symbol;
        let written = written.map(|text| text.trim_start_matches("::"));
        let written = written.filter(|text| kind == Kind::Type && text.eq_ignore_ascii_case(name));
        written.map_or_else(|| kind.spell(name), str::to_owned)
    }

    /// Such as `class 'web'`.
    pub(super) fn subject(self, written: Option<&str>) -> String {
        format!("{} '{}'", self.symbol.kind.noun(), self.spelling(written))
    }

    /// The causes that fit this use. `profile::ntp` does not mean itself by `include ntp`.
    pub(super) fn causes(self, explanation: &Explanation) -> Vec<Cause> {
        let is_itself =
            |it: &&Cause| matches!(it, Cause::NearMiss { name } if name == self.file.own_name());
        explanation.causes().iter().filter(|it| !is_itself(it)).cloned().collect()
    }

    pub(super) fn description(self, code: &'static str, message: String) -> Description {
        let reference = Some((self.symbol.kind, self.symbol.name.to_owned()));
        Description { reference, uses: 1, ..Description::new(code, message) }
    }
}

/// Uses that share a cause, and so one diagnostic. They are added file by file.
#[derive(Clone, Copy)]
pub(super) struct Uses<'e> {
    pub first: NameUse<'e>,
    count: usize,
    files: usize,
    last_file: FileId,
}

impl<'e> Uses<'e> {
    pub(super) fn new(first: NameUse<'e>) -> Self {
        Self { first, count: 1, files: 1, last_file: first.file.id }
    }

    pub(super) fn add(&mut self, used: NameUse<'e>) {
        self.count += 1;
        self.files += usize::from(self.last_file != used.file.id);
        self.last_file = used.file.id;
    }

    /// Such as `3 uses in 2 files`.
    pub(super) fn extent(&self) -> String {
        format!("{} in {}", counted(self.count, "use"), counted(self.files, "file"))
    }

    pub(super) fn description(&self, code: &'static str, message: String) -> Description {
        Description { uses: self.count, ..self.first.description(code, message) }
    }
}
