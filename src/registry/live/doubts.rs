//! The uses of a suspect that edits have reached, and how far they have been found unchanged.

use super::clock::Revision;
use super::edges::{Id, Use, Uses};
use super::slot::{MANY_DOUBTS, Slot};

pub(super) struct Doubts {
    /// All the suspect's uses.
    uses: Uses,
    doubts_all: bool,
    next: usize,
    stale_since: Revision,
    pub has_difference: bool,
}

impl Doubts {
    /// Those of a suspect that has no claim.
    #[inline(always)]
    pub(super) fn of<C: ?Sized>(slot: &Slot<C>) -> Self {
        Self {
            uses: Uses::from_slice(&slot.uses),
            doubts_all: slot.doubts >= MANY_DOUBTS,
            next: 0,
            stale_since: slot.stale_since,
            has_difference: false,
        }
    }

    /// Passes the uses that are fresh and unchanged, and returns the first that is not fresh. It
    /// returns `None` at the end, and once one has changed.
    #[inline(always)]
    pub(super) fn next_open(
        &mut self,
        mut changed_at: impl FnMut(Id) -> Option<Revision>,
    ) -> Option<Use> {
        if self.has_difference {
            return None;
        }
        for used in &self.uses[self.next..] {
            if used.is(Use::DOUBTED) || (self.doubts_all && !used.is(Use::INHERITED)) {
                let Some(changed_at) = changed_at(used.id()) else { return Some(*used) };
                if changed_at >= self.stale_since {
                    self.has_difference = true;
                    break;
                }
            }
            self.next += 1;
        }
        None
    }

    /// The use that is open, or the one that has changed.
    #[inline]
    pub(super) fn current(&self) -> Option<Use> {
        self.uses.get(self.next).copied()
    }

    /// Takes the moment at which the current use last changed, or `None` if that cannot be known.
    #[inline]
    pub(super) fn answer(&mut self, changed_at: Option<Revision>) {
        if changed_at.is_some_and(|changed_at| changed_at < self.stale_since) {
            self.next += 1;
        } else {
            self.has_difference = true;
        }
    }
}
