//! Names that an uninstalled module could supply, and that are almost surely mistakes all the same.

use super::Severity;
use super::diagnostic::Description;
use super::problem::{Identity, Place, Problem};
use super::uses::NameUse;
use crate::puppet::explain::{self, Cause};
use crate::puppet::layout::Layout;
use crate::puppet::name::Name;
use crate::puppet::outline::Symbol;

pub(super) const CODE: &str = "unlikely";

pub(super) struct Unlikely<'e> {
    used: NameUse<'e>,
    /// `None` for a capitalised word that stands where a string would.
    removal: Option<Cause>,
}

impl<'e> Unlikely<'e> {
    pub(super) fn of(
        layout: &Layout,
        others: &explain::OtherDirectories,
        used: NameUse<'e>,
    ) -> Option<Self> {
        let Symbol { kind, name } = used.symbol;
        let is_word =
            used.bare_word && !name.contains([':', '_']) && !layout.uninstalled().ok()?.lists(name);
        let removal = others.removed_from_stdlib(layout, kind, Name::new(name));
        (!used.is_guarded && (is_word || removal.is_some())).then_some(Self { used, removal })
    }
}

impl Problem for Unlikely<'_> {
    fn severity(&self) -> Severity {
        Severity::Warning
    }

    fn place(&self) -> Place<'_> {
        self.used.place()
    }

    fn identity(&self) -> Option<Identity> {
        None
    }

    fn describe(&self, written: Option<&str>) -> Description {
        let cause =
            self.removal.clone().or_else(|| explain::bare_word(&[], &self.used.spelling(written)));
        let message = format!(
            "unknown {}, which no uninstalled module is likely to supply",
            self.used.subject(written)
        );
        Description { causes: Vec::from_iter(cause), ..self.used.description(CODE, message) }
    }
}
