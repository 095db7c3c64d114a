//! Drops a slot's needless uses of registries that have been dropped.
//!
//! A builder may make a registry for its own work. Each attempt at its key then uses new slots, and
//! a slot keeps the uses of earlier attempts for as long as a user may hold what they gave. Nobody can
//! edit a dropped registry, so a use of it matters only for the keys that it leads on to.

use std::collections::HashSet;

use foldhash::fast::FixedState;

use super::cleanup::Cleanup;
use super::clock::between_edits;
use super::directory::Tables;
use super::edges::{Id, Use, Uses};
use super::slot::State;

/// A slot on the way of an edit, and whether one of its users there holds a cycle. That one is never
/// spared, so a way without it is no substitute.
type Visit = (Id, bool);

/// Keeps such a use only if it leads to a key that none of the uses before it does.
#[cold]
pub(super) fn prune(id: Id, tables: &mut Tables<'_>, cleanup: &mut Cleanup) {
    let (uses, _) = uses_of(id, tables).unwrap_or_default();
    if !uses.iter().any(|used| is_closed(used.id(), tables)) {
        return;
    }
    // An edit that is under way may have taken a slot's uses, and not yet have reached its users.
    between_edits(|| {
        let mut seen = HashSet::default();
        let mut needless = HashSet::<Id, FixedState>::default();
        let (uses, _) = uses_of(id, tables).unwrap_or_default();
        for used in uses {
            if !leads_further(used.id(), &mut seen, tables) && is_closed(used.id(), tables) {
                needless.insert(used.id());
            }
        }
        tables.change(id, cleanup, |slot, cleanup| {
            let is_needless = |used: &Use| needless.contains(&used.id());
            let (gone, staying) = slot.uses.iter().copied().partition(is_needless);
            slot.uses = staying;
            cleanup.unlink(id, gone);
        });
    });
}

/// Whether an edit could reach `start` from a slot that has not been seen.
fn leads_further(
    start: Id,
    seen: &mut HashSet<Visit, FixedState>,
    tables: &mut Tables<'_>,
) -> bool {
    let mut pending = vec![(start, false)];
    let mut has_new_key = false;
    while let Some((id, is_behind_cycle)) = pending.pop() {
        if !seen.insert((id, is_behind_cycle)) {
            continue;
        }
        if is_closed(id, tables)
            && let Some((uses, holds_cycle)) = uses_of(id, tables)
        {
            pending.extend(uses.iter().map(|used| (used.id(), is_behind_cycle || holds_cycle)));
        } else {
            has_new_key = true;
        }
    }
    has_new_key
}

/// The uses of a slot that is fresh and has no claim, and whether it holds a cycle.
fn uses_of(id: Id, tables: &mut Tables<'_>) -> Option<(Uses, bool)> {
    let mut found = None;
    tables.of(id)?.look(id, &mut |slot| {
        if slot.state == State::Fresh && slot.claim.is_none() {
            found = Some((slot.uses.clone(), slot.holds_cycle));
        }
    });
    found
}

fn is_closed(id: Id, tables: &mut Tables<'_>) -> bool {
    tables.of(id).is_some_and(|table| table.is_closed())
}
