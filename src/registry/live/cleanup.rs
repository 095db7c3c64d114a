//! What a change of one slot leaves to be done once no lock is held.
//!
//! Dropping a [`Cleanup`] does it, in loops, since the chains of slots and of values may be very long.

use std::cmp::Reverse;
use std::mem::ManuallyDrop;

use super::directory::Tables;
use super::edges::{Id, Uses};
use super::lookup::Erased;
use super::prune::prune;
use super::rings::RingSearch;

/// It owns no memory until there is something to do, and until then dropping it costs one test.
#[derive(Default)]
pub(super) struct Cleanup(ManuallyDrop<Option<Box<Chores>>>);

#[derive(Default)]
struct Chores {
    /// Uses that have been taken from a slot, which the used slots still list.
    unlinks: Vec<(Id, Uses)>,
    /// Remnants that may have lost the last user with a value, each with one of its users.
    remnants: Vec<(Id, Id)>,
    /// Slots that have kept the uses of an earlier attempt.
    heirs: Vec<Id>,
    /// Slots of dropped registries that may have been their last.
    closed: Vec<Id>,
    /// Values and keys, each with its serial number.
    garbage: Vec<(u64, Erased)>,
}

impl Cleanup {
    #[inline]
    pub(super) fn unlink(&mut self, user: Id, uses: Uses) {
        if !uses.is_empty() {
            self.chores().unlinks.push((user, uses));
        }
    }

    /// Drops a value or a key, whose `Drop` is the user's code.
    #[inline(always)]
    pub(super) fn discard(&mut self, serial: u64, garbage: Option<Erased>) {
        if let Some(garbage) = garbage {
            self.chores().garbage.push((serial, garbage));
        }
    }

    pub(super) fn check_remnant(&mut self, id: Id, user: Id) {
        self.chores().remnants.push((id, user));
    }

    pub(super) fn check_heir(&mut self, id: Id) {
        self.chores().heirs.push(id);
    }

    pub(super) fn check_closed(&mut self, id: Id) {
        self.chores().closed.push(id);
    }

    /// Does all but the dropping, and runs no code of the user's.
    #[inline]
    pub(super) fn tidy(&mut self, tables: &mut Tables<'_>) {
        if self.0.is_some() {
            self.do_chores(tables);
        }
    }

    fn do_chores(&mut self, tables: &mut Tables<'_>) {
        let mut search = None;
        while let Some(chores) = &mut *self.0 {
            if let Some((user, uses)) = chores.unlinks.pop() {
                for used in &uses {
                    tables.change(used.id(), self, |slot, _| slot.users.remove(user));
                }
            } else if let Some((remnant, user)) = chores.remnants.pop() {
                // Most often that user has a value, and so there is no ring to search for.
                let mut may_be_on_ring = false;
                if let Some(table) = tables.of(user) {
                    table.look(user, &mut |user| may_be_on_ring = user.is_remnant());
                }
                if may_be_on_ring {
                    search.get_or_insert_with(RingSearch::default).free_from(remnant, tables, self);
                }
            } else if let Some(id) = chores.heirs.pop() {
                prune(id, tables, self);
            } else if let Some(id) = chores.closed.pop() {
                tables.of(id).inspect(|table| table.retire_if_empty());
            } else {
                return;
            }
        }
    }

    #[inline(never)]
    fn chores(&mut self) -> &mut Chores {
        self.0.get_or_insert_default()
    }

    #[inline(never)]
    fn finish(&mut self) {
        self.tidy(&mut Tables::default());
        if let Some(mut chores) = self.0.take() {
            // A value may hold older ones. Dropping the newest first keeps a chain from recursing.
            chores.garbage.sort_unstable_by_key(|(serial, _)| Reverse(*serial));
        }
    }
}

impl Drop for Cleanup {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.finish();
        }
    }
}
