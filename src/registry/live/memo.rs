//! What bounds the work of a lookup while edits come faster than it can finish.
//!
//! 1. Once an outermost build cannot be kept, it remembers what those nested in it build, and gives
//!    them that again in place of a new build. Nothing that takes such a value is kept.
//! 2. It also remembers a nested value that cannot be kept, as that is on its way up to it.
//! 3. A memo pins its slots, so only a lookup of a pinned slot has to look in it.
//! 4. The lookup must see an edit of its own. So what was stale by then is not given out again.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::build::{Build, BuildContext};
use super::cleanup::Cleanup;
use super::clock::{Revision, next_serial};
use super::directory::Tables;
use super::edges::Id;
use super::lookup::Outcome;
use super::slot::{Slot, State};
use super::taint::Taint;
use super::tracker::Tracker;

#[derive(Default)]
pub(super) struct Memo {
    memories: HashMap<Id, Memory, FixedState>,
    /// The moment of rule 4.
    expires: Option<Revision>,
}

struct Memory {
    outcome: Outcome,
    made_at: Revision,
    /// The slot's own, at that time.
    changed_at: Revision,
    serial: u64,
}

/// Whose memo a tracker shares.
pub(super) enum Scope {
    /// That of this outermost build.
    Nested(Arc<Build>),
    /// Its own. If it was started by an untracked lookup, this is the build that made it.
    Outermost(Option<Arc<Build>>),
    /// None. It is a consistent read, and each lookup that it makes is outermost.
    Read(Option<Arc<Build>>),
}

impl Scope {
    #[inline(always)]
    pub(super) fn new(caller: &BuildContext, is_read: bool) -> Self {
        match keeper(caller) {
            Some(outermost) => Self::Nested(Arc::clone(outermost)),
            None if is_read => Self::Read(caller.innermost_live().cloned()),
            None => Self::Outermost(caller.innermost_live().cloned()),
        }
    }
}

/// The build whose memo serves the lookups of `caller`.
#[inline(always)]
fn keeper(caller: &BuildContext) -> Option<&Arc<Build>> {
    let build = caller.innermost_live().filter(|_| caller.role.records_uses)?;
    match &build.tracker()?.scope {
        Scope::Nested(outermost) if outermost.is_running() => Some(outermost),
        Scope::Read(_) => None,
        _ => build.is_running().then_some(build),
    }
}

/// Applies rules 1 and 2 to a build that has succeeded. The caller has locked its slot.
#[inline]
pub(super) fn remember(own: &Tracker, slot: &mut Slot, outcome: &Outcome, cleanup: &mut Cleanup) {
    if let Scope::Nested(outermost) = &own.scope
        && let Some(outermost) = outermost.tracker()
        && !(outcome.taint.is_clean() && outermost.taint().is_clean())
    {
        add(outermost, own.id, slot, outcome, cleanup);
    }
}

#[cold]
fn add(outermost: &Tracker, id: Id, slot: &mut Slot, outcome: &Outcome, cleanup: &mut Cleanup) {
    let mut notes = outermost.notes.lock();
    if notes.has_ended {
        return;
    }
    let memory = Memory {
        outcome: outcome.clone(),
        made_at: Revision::now(),
        changed_at: slot.changed_at,
        serial: next_serial(),
    };
    match notes.memo.get_or_insert_default().memories.insert(id, memory) {
        Some(earlier) => cleanup.discard(earlier.serial, earlier.outcome.value),
        None => slot.pins += 1,
    }
}

/// What the memo of `caller` has for a slot, which the caller has locked.
#[cold]
pub(super) fn recall(caller: &BuildContext, slot: &Slot, id: Id) -> Option<Outcome> {
    let notes = keeper(caller)?.tracker()?.notes.lock();
    let memo = notes.memo.as_ref()?;
    let memory = memo.memories.get(&id)?;
    let is_stale =
        slot.state != State::Fresh || slot.changed_at != memory.changed_at || slot.serial == 0;
    let stale = Taint::stale(memory.made_at.next_edit());
    let taint = memory.outcome.taint.and(if is_stale { stale } else { Taint::DISCARDED });
    let has_expired = memo.expires.is_some_and(|moment| taint.stale_at <= moment);
    (!has_expired).then(|| Outcome { taint, ..memory.outcome.clone() })
}

/// Applies rule 4 to every lookup that `context` is part of.
#[inline]
pub(super) fn expire(context: &BuildContext, moment: Revision) {
    let mut next = context.innermost_live();
    while let Some(tracker) = next.and_then(|build| build.tracker()) {
        let mut notes = tracker.notes.lock();
        if !notes.has_ended {
            let memo = notes.memo.get_or_insert_default();
            memo.expires = memo.expires.max(Some(moment));
        }
        next = match &tracker.scope {
            Scope::Nested(outermost) => Some(outermost),
            Scope::Outermost(outer) | Scope::Read(outer) => outer.as_ref(),
        };
    }
}

impl Memo {
    /// The caller holds no lock.
    #[cold]
    pub(super) fn free(self, cleanup: &mut Cleanup) {
        let mut tables = Tables::default();
        for (id, memory) in self.memories {
            cleanup.discard(memory.serial, memory.outcome.value);
            tables.change(id, cleanup, |slot, _| slot.pins -= 1);
        }
    }
}
