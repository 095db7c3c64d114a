//! The uses of a suspect that edits have reached, and how far they have been found unchanged.

use smallvec::SmallVec;

use super::clock::Revision;
use super::directory::Tables;
use super::edges::Use;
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
        let mut uses = SmallVec::new();
        let doubts_all = slot.doubts >= MANY_DOUBTS;
        for used in &slot.uses {
            if used.is(Use::DOUBTED) || (doubts_all && !used.is(Use::INHERITED)) {
                uses.push(*used);
            }
        }
        Self { uses, next: 0, stale_since: slot.stale_since, has_difference: false }
    }

    /// Passes the uses that are fresh and unchanged, and returns the first that is not fresh. It
    /// returns `None` at the end, and once one has changed.
    #[inline]
    pub(super) fn next_open(&mut self, tables: &mut Tables<'_>) -> Option<Use> {
        while !self.has_difference {
            let used = self.current()?;
            match tables.of(used.id()).and_then(|table| table.changed_at(used.id())) {
                Some(changed_at) => self.answer(Some(changed_at)),
                None => return Some(used),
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
