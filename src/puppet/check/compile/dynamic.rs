//! The names and paths that only a compile can follow, and so are not judged.

use std::ops::Add;

use super::FileCheck;
use crate::puppet::check::Severity;
use crate::puppet::check::diagnostic::Description;
use crate::puppet::check::problem::{Identity, Place, Problem};
use crate::puppet::outline::{Need, Pattern, Reference, ReferenceKind};

#[derive(Clone, Copy, Default)]
pub(in crate::puppet::check) struct DynamicCounts {
    pub names: usize,
    pub paths: usize,
}

impl Add for DynamicCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { names: self.names + other.names, paths: self.paths + other.paths }
    }
}

impl<'e> FileCheck<'_, 'e> {
    /// Counts a reference that cannot be judged, as its name is not known.
    pub(super) fn note_if_dynamic(&mut self, reference: &Reference<'e>) {
        let is_dynamic = match reference.kind {
            // The data may be out of sight, or give its names by interpolation.
            ReferenceKind::ClassListKey => !reference.fallback,
            _ => reference.need == Need::Possible || reference.name.exact().is_none(),
        };
        if is_dynamic {
            self.note_unjudged(reference);
        }
    }

    pub(super) fn note_unjudged(&mut self, reference: &Reference<'e>) {
        let counts = &mut self.found.dynamic;
        *if reference.kind.is_path() { &mut counts.paths } else { &mut counts.names } += 1;
        if self.rules.lists_dynamic {
            let place = self.source.place(reference.location);
            self.found.problems.add(Dynamic {
                place,
                kind: reference.kind,
                name: reference.name.clone(),
                is_choice: reference.need == Need::Possible,
            });
        }
    }
}

struct Dynamic<'e> {
    place: Place<'e>,
    kind: ReferenceKind,
    name: Pattern<'e>,
    is_choice: bool,
}

impl Problem for Dynamic<'_> {
    fn severity(&self) -> Severity {
        Severity::Note
    }

    fn place(&self) -> Place<'_> {
        self.place
    }

    fn identity(&self) -> Option<Identity> {
        None
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let (noun, name) = (self.kind.noun(), &self.name);
        let message = match self.kind {
            ReferenceKind::ClassListKey => format!(
                "the classes come from the Hiera key '{name}'; only those in the environment's data are judged"
            ),
            _ if self.is_choice && name.exact().is_some() => {
                format!(
                    "the {noun} '{name}' is one of a choice that is made at run time, and is not judged"
                )
            }
            _ if name.exact().is_some() => {
                format!("the {noun} '{name}' may lie outside the modules, and is not judged")
            }
            _ if name.is_unknown() => {
                format!("the {noun} is known only at run time, and is not judged")
            }
            _ => format!("the {noun} '{name}' is completed only at run time, and is not judged"),
        };
        Description::new("dynamic", message)
    }
}
