//! What a live build, or a consistent read, has used and learnt while it runs.
//!
//! 1. A use is recorded and linked under one hold of the used slot's lock, before the value is taken.
//!    So an edit either comes first and is seen, or comes later and reaches the user.
//! 2. Every flag is `Relaxed`. An edit sets them under the lock of the build's slot, and so does a
//!    cycle. Anything else that sets one works for the builder, which waits for it.
//! 3. An outermost build keeps a *memo* of what those nested in it have built, once that can no
//!    longer be kept in the registry. That is what bounds the work of a lookup under fast edits.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::build::{BuildContext, BuildName, Label};
use super::cleanup::Cleanup;
use super::clock::{Revision, next_serial};
use super::directory::{self, Tables};
use super::edges::{Id, Use, Uses};
use super::lookup::Outcome;
use super::recording::Recording;
use super::slot::{Slot, State};
use super::sync::{AtomicU32, AtomicU64, Mutex, Ordering::Relaxed};
use super::taint::Taint;

pub(crate) struct Tracker {
    pub(super) id: Id,
    /// The build whose memo it shares, unless it is outermost itself.
    outermost: Option<Arc<Tracker>>,
    /// For an outermost one, the tracker of an untracked context that it was started in.
    enclosing: Option<Arc<Tracker>>,
    /// A consistent read is no build, so each lookup that it makes may be outermost.
    is_build: bool,
    stale_at: AtomicU64,
    flags: AtomicU32,
    notes: Mutex<Notes>,
}

#[derive(Clone, Copy)]
pub(super) enum Flag {
    /// An edit has reached its slot, and so all the users of that.
    Overtaken = 1,
    Discarded = 2,
    /// One of its lookups has got `Cycle`.
    MetCycle = 4,
    /// Some build's `Cycle` depends on what this one has used.
    OnCycle = 8,
    /// It is confirming a use that its builder would not wait for.
    Guessing = 16,
    /// Set under the lock of the notes.
    Ended = 32,
}

#[derive(Default)]
struct Notes {
    recording: Recording,
    /// Each of its slots is pinned.
    #[expect(clippy::box_collection, reason = "few builds have one")]
    memo: Option<Box<HashMap<Id, Memory, FixedState>>>,
}

struct Memory {
    outcome: Outcome,
    made_at: Revision,
    serial: u64,
}

impl Tracker {
    #[inline]
    pub(super) fn new(id: Id, caller: &BuildContext, is_build: bool, earlier: Uses) -> Self {
        let outermost = caller.user().and_then(Self::memo_keeper).cloned();
        Self {
            id,
            enclosing: if outermost.is_none() { caller.tracker.clone() } else { None },
            outermost,
            is_build,
            stale_at: AtomicU64::new(Revision::NEVER.0),
            flags: AtomicU32::new(0),
            notes: Mutex::new(Notes { recording: Recording::new(earlier), memo: None }),
        }
    }

    pub(crate) fn name(&self) -> BuildName {
        let table = directory::get(self.id.registry());
        table.map_or_else(|| BuildName::new(&Label::NONE, None, false), |table| table.name(self.id))
    }

    #[inline]
    pub(super) fn has(&self, flag: Flag) -> bool {
        self.flags.load(Relaxed) & flag as u32 != 0
    }

    /// Returns whether the flag was set before.
    pub(super) fn set(&self, flag: Flag, is_on: bool) -> bool {
        let before = if is_on {
            self.flags.fetch_or(flag as u32, Relaxed)
        } else {
            self.flags.fetch_and(!(flag as u32), Relaxed)
        };
        before & flag as u32 != 0
    }

    #[inline]
    pub(crate) fn taint(&self) -> Taint {
        let stale_at = Revision(self.stale_at.load(Relaxed));
        Taint { stale_at, is_discarded: self.has(Flag::Discarded) }
    }

    pub(super) fn add(&self, taint: Taint) {
        if taint.is_stale() {
            self.stale_at.fetch_min(taint.stale_at.0, Relaxed);
        }
        if taint.is_discarded {
            self.discard();
        }
    }

    pub(crate) fn discard(&self) {
        self.set(Flag::Discarded, true);
    }

    /// Tells whether it may be asking for a key that a fresh build would not wait for.
    pub(crate) fn may_be_misled(&self) -> bool {
        self.taint().is_stale() || self.has(Flag::Guessing)
    }

    /// Makes `slot`, which the caller has locked, one of its uses.
    #[inline]
    pub(super) fn record<C: ?Sized>(&self, slot: &mut Slot<C>, used: Use) {
        let mut notes = self.notes.lock();
        if !self.has(Flag::Ended) && used.id() != self.id && notes.recording.record(used) {
            slot.users.add(self.id);
        }
    }

    pub(super) fn with_recording<R>(&self, work: impl FnOnce(&mut Recording) -> R) -> R {
        work(&mut self.notes.lock().recording)
    }

    pub(super) fn find_use(&self, id: Id) -> Option<Use> {
        self.with_recording(|recording| recording.place_of(id).map(|place| recording.uses[place]))
    }

    /// Stops recording. It also tells whether there is a memo to [clear](Self::clear_memo).
    #[inline]
    pub(super) fn end(&self) -> (Recording, bool) {
        let mut notes = self.notes.lock();
        self.set(Flag::Ended, true);
        (mem::take(&mut notes.recording), notes.memo.is_some())
    }
}

/// The memo.
impl Tracker {
    /// The build whose memo serves this one's lookups.
    #[inline]
    pub(super) fn memo_keeper(self: &Arc<Self>) -> Option<&Arc<Self>> {
        let own = self.is_build.then_some(self);
        [self.outermost.as_ref(), own].into_iter().flatten().find(|it| !it.has(Flag::Ended))
    }

    /// Has the outermost build remember how this one ended, if either will not be kept.
    #[inline]
    pub(super) fn remember(&self, slot: &mut Slot, outcome: &Outcome, cleanup: &mut Cleanup) {
        let Some(outermost) = &self.outermost else { return };
        if outcome.taint.and(outermost.taint()).is_clean() {
            return;
        }
        let mut notes = outermost.notes.lock();
        if outermost.has(Flag::Ended) {
            return;
        }
        let memory =
            Memory { outcome: outcome.clone(), made_at: Revision::now(), serial: next_serial() };
        match notes.memo.get_or_insert_default().insert(self.id, memory) {
            Some(earlier) => cleanup.discard(earlier.serial, earlier.outcome.value),
            None => slot.pins += 1,
        }
    }

    /// What the memo has for `slot`, which the caller has locked.
    pub(super) fn recall(self: &Arc<Self>, slot: &Slot, id: Id) -> Option<Outcome> {
        let notes = self.memo_keeper()?.notes.lock();
        let Memory { outcome, made_at, .. } = notes.memo.as_ref()?.get(&id)?;
        let edit = made_at.next_edit();
        let is_stale = slot.state != State::Fresh || slot.changed_at >= edit;
        let taint = if is_stale { Taint::stale(edit) } else { Taint::DISCARDED };
        Some(Outcome { taint: taint.and(outcome.taint), ..outcome.clone() })
    }

    pub(super) fn clear_memo(&self, cleanup: &mut Cleanup) {
        let Some(memo) = self.notes.lock().memo.take() else { return };
        let mut tables = Tables::default();
        for (id, memory) in *memo {
            cleanup.discard(memory.serial, memory.outcome.value);
            tables.change(id, cleanup, |slot, _| slot.pins -= 1);
        }
    }

    /// Clears the memo of every lookup that this one is part of, so that they see an edit of its own.
    pub(super) fn clear_enclosing_memos(self: &Arc<Self>, cleanup: &mut Cleanup) {
        let mut next = Some(self);
        while let Some(tracker) = next {
            tracker.clear_memo(cleanup);
            next = tracker.outermost.as_ref().or(tracker.enclosing.as_ref());
        }
    }
}
