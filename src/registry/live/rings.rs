//! Frees remnants that only keep each other.
//!
//! Builds that fail on a cycle use each other, so counting their users would never free them.

use std::collections::HashSet;

use foldhash::fast::FixedState;

use super::cleanup::Cleanup;
use super::directory::Tables;
use super::edges::Id;

/// It remembers what it has found, so that many searches in one chain take linear time in all.
#[derive(Default)]
pub(super) struct RingSearch {
    /// Remnants whose users lead to a slot that is none.
    needed: HashSet<Id, FixedState>,
    to_visit: Vec<Visit>,
    /// The remnants of this search, each with its serial number.
    found: Vec<(Id, u64)>,
    /// The ids in `found`.
    seen: HashSet<Id, FixedState>,
}

/// A slot's first user nearly always settles it, so the others are listed only if it does not.
#[derive(Clone, Copy)]
enum Visit {
    FirstUser(Id),
    OtherUsers(Id),
}

impl RingSearch {
    /// Takes the uses from `start` and from all its users, direct or not, if they are all remnants.
    pub(super) fn free_from(&mut self, start: Id, tables: &mut Tables<'_>, cleanup: &mut Cleanup) {
        let is_abandoned = self.search(start, tables);
        for (id, serial) in self.found.drain(..) {
            self.seen.remove(&id);
            if is_abandoned {
                tables.change(id, cleanup, |slot, cleanup| {
                    // If it has been built again since the search, a user may need it after all.
                    if slot.is_remnant() && slot.serial == serial {
                        slot.drop_uses(id, cleanup);
                    }
                });
            }
        }
    }

    fn search(&mut self, start: Id, tables: &mut Tables<'_>) -> bool {
        self.to_visit.push(Visit::FirstUser(start));
        while let Some(visit) = self.to_visit.pop() {
            if !self.visit(visit, tables) {
                for visit in self.to_visit.drain(..) {
                    if let Visit::OtherUsers(id) = visit {
                        self.needed.insert(id);
                    }
                }
                return false;
            }
        }
        true
    }

    /// Returns whether the slot may be one of those that nothing needs.
    fn visit(&mut self, visit: Visit, tables: &mut Tables<'_>) -> bool {
        let id = match visit {
            Visit::FirstUser(id) if self.needed.contains(&id) => return false,
            Visit::FirstUser(id) if self.seen.contains(&id) => return true,
            Visit::FirstUser(id) | Visit::OtherUsers(id) => id,
        };
        let Some(table) = tables.of(id) else { return false };
        let mut is_remnant = false;
        table.look(id, &mut |slot| {
            is_remnant = slot.is_remnant();
            match visit {
                _ if !is_remnant => {}
                Visit::FirstUser(_) => {
                    self.found.push((id, slot.serial));
                    self.seen.insert(id);
                    self.to_visit.push(Visit::OtherUsers(id));
                    self.to_visit.extend(slot.users.iter().next().map(Visit::FirstUser));
                }
                Visit::OtherUsers(_) => {
                    self.to_visit.extend(slot.users.iter().map(Visit::FirstUser))
                }
            }
        });
        is_remnant
    }
}
