//! What a change of one slot leaves to be done once no lock is held.
//!
//! Dropping a [`Cleanup`] does it, in loops, since the chains of slots and of values may be very long.

use std::cmp::Reverse;
use std::collections::HashSet;

use foldhash::fast::FixedState;

use super::directory::{self, Tables};
use super::edges::{Id, Uses};
use super::lookup::Erased;

/// It owns no memory until there is something to do.
#[derive(Default)]
pub(super) struct Cleanup(Option<Box<Chores>>);

#[derive(Default)]
struct Chores {
    /// Uses that have been taken from a slot, which the used slots still list.
    unlinks: Vec<(Id, Uses)>,
    /// Remnants that may have lost the last user with a value.
    remnants: Vec<Id>,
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
    #[inline]
    pub(super) fn discard(&mut self, serial: u64, garbage: Option<Erased>) {
        if let Some(garbage) = garbage {
            self.chores().garbage.push((serial, garbage));
        }
    }

    pub(super) fn check_remnant(&mut self, id: Id) {
        self.chores().remnants.push(id);
    }

    pub(super) fn check_closed(&mut self, id: Id) {
        self.chores().closed.push(id);
    }

    /// Takes `user` out of the users of each of `uses` now.
    pub(super) fn unlink_now(&mut self, user: Id, uses: &Uses, tables: &mut Tables<'_>) {
        for used in uses {
            tables.change(used.id(), self, |slot, _| slot.users.remove(user));
        }
    }

    /// Does all but the dropping, and runs no code of the user's.
    pub(super) fn tidy(&mut self, tables: &mut Tables<'_>) {
        let mut held = HashSet::default();
        while let Some(chores) = &mut self.0 {
            if let Some((user, uses)) = chores.unlinks.pop() {
                self.unlink_now(user, &uses, tables);
            } else if let Some(remnant) = chores.remnants.pop() {
                self.free_ring(remnant, &mut held, tables);
            } else if let Some(id) = chores.closed.pop() {
                if tables.of(id).is_some_and(|table| table.is_empty()) {
                    directory::remove(id.registry());
                }
            } else {
                return;
            }
        }
    }

    /// Builds that failed on a cycle use each other, so counting their users would never free them.
    fn free_ring(
        &mut self,
        start: Id,
        held: &mut HashSet<Id, FixedState>,
        tables: &mut Tables<'_>,
    ) {
        for (id, serial) in abandoned_remnants(start, held, tables) {
            tables.change(id, self, |slot, cleanup| {
                // A slot that has been built again since the search may have a user that needs it.
                if slot.is_remnant() && slot.serial == serial {
                    slot.drop_uses(id, cleanup);
                }
            });
        }
    }

    #[inline]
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

/// If `start` and all its users, direct or not, are remnants, lists them with their serial numbers.
/// Otherwise it adds to `held` those that it has found to lead to some other slot.
fn abandoned_remnants(
    start: Id,
    held: &mut HashSet<Id, FixedState>,
    tables: &mut Tables<'_>,
) -> Vec<(Id, u64)> {
    /// A slot's first user nearly always settles it, so the others are listed only if it does not.
    enum Visit {
        First(Id),
        Others(Id),
    }
    let mut remnants = Vec::new();
    let mut seen = HashSet::with_hasher(FixedState::default());
    let mut to_visit = vec![Visit::First(start)];
    while let Some(visit) = to_visit.pop() {
        let (Visit::First(id) | Visit::Others(id)) = visit;
        if matches!(visit, Visit::First(_)) && !seen.insert(id) {
            continue;
        }
        let mut is_remnant = false;
        if let Some(table) = tables.of(id).filter(|_| !held.contains(&id)) {
            table.look(id, &mut |slot| {
                is_remnant = slot.is_remnant();
                match visit {
                    _ if !is_remnant => {}
                    Visit::First(_) => {
                        remnants.push((id, slot.serial));
                        to_visit.push(Visit::Others(id));
                        to_visit.extend(slot.users.first().map(Visit::First));
                    }
                    Visit::Others(_) => slot.users.for_each(|it| to_visit.push(Visit::First(it))),
                }
            });
        }
        if !is_remnant {
            for visit in to_visit {
                if let Visit::Others(id) = visit {
                    held.insert(id);
                }
            }
            return Vec::new();
        }
    }
    remnants
}
