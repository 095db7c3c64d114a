//! The uses of a suspect that edits have reached, and how far they have been found unchanged.

use smallvec::SmallVec;

use super::clock::Revision;
use super::edges::{Id, Use};
use super::slot::{MANY_DOUBTS, Slot};

pub(super) struct Doubts {
    /// In the order that they were made.
    uses: SmallVec<[Use; 4]>,
    next: usize,
    stale_since: Revision,
    pub has_difference: bool,
}

impl Doubts {
    /// Those of a suspect that has no claim.
    #[inline(always)]
    pub(super) fn of<C: ?Sized>(slot: &Slot<C>) -> Self {
        let doubts_all = slot.doubts >= MANY_DOUBTS;
        let is_doubted = |it: &Use| it.is(Use::DOUBTED) || (doubts_all && !it.is(Use::INHERITED));
        let mut uses = SmallVec::new();
        uses.extend(slot.uses.iter().copied().filter(is_doubted));
        Self { uses, next: 0, stale_since: slot.stale_since, has_difference: false }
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
            match changed_at(used.id()) {
                None => return Some(*used),
                Some(changed_at) if changed_at < self.stale_since => self.next += 1,
                Some(_) => {
                    self.has_difference = true;
                    break;
                }
            }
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
