//! What a live build, or a consistent read, has used and learnt while it runs.
//!
//! 1. A use is recorded and linked under one hold of the used slot's lock, before the value is taken.
//!    So an edit either comes first and is seen, or comes later and reaches the user.
//! 2. Every flag is `Relaxed`. An edit sets them under the lock of the build's slot, and so does a
//!    cycle. Anything else that sets one works for the builder, which waits for it.

use std::sync::Arc;

use super::build::{Build, BuildContext, BuildName};
use super::clock::Revision;
use super::directory;
use super::edges::{Id, Use, Uses};
use super::memo::{Memo, Scope};
use super::recording::Recording;
use super::slot::Slot;
use super::sync::{AtomicU32, AtomicU64, Mutex, Ordering::Relaxed};
use super::taint::Taint;

pub(crate) struct Tracker {
    pub(super) id: Id,
    pub(super) scope: Scope,
    /// For a consistent read, the build or the read around it, which makes each use too.
    pub(super) enclosing: Option<Arc<Build>>,
    stale_at: AtomicU64,
    flags: AtomicU32,
    pub(super) notes: Mutex<Notes>,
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
    /// It has looked at a key, and found no value.
    Missed = 32,
}

pub(super) struct Notes {
    pub recording: Recording,
    pub memo: Option<Box<Memo>>,
    pub has_ended: bool,
}

impl Tracker {
    #[inline(always)]
    pub(super) fn new(id: Id, scope: Scope, enclosing: Option<Arc<Build>>, earlier: Uses) -> Self {
        let recording = Recording::new(earlier);
        Self {
            id,
            scope,
            enclosing,
            stale_at: AtomicU64::new(Revision::NEVER.0),
            flags: AtomicU32::new(0),
            notes: Mutex::new(Notes { recording, memo: None, has_ended: false }),
        }
    }

    pub(crate) fn name(&self) -> BuildName {
        directory::name(self.id)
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
    #[inline(always)]
    pub(super) fn record<C: ?Sized>(&self, slot: &mut Slot<C>, used: Use) {
        let mut notes = self.notes.lock();
        if !notes.has_ended && used.id() != self.id && notes.recording.record(used) {
            slot.users.add(self.id);
        }
        drop(notes);
        if let Some(enclosing) = &self.enclosing {
            record_for(enclosing, slot, used);
        }
    }

    /// How it has used a slot, if an edit of that slot matters to it.
    pub(super) fn find_use(&self, id: Id) -> Option<Use> {
        let recording = &mut self.notes.lock().recording;
        let used = recording.place_of(id).map(|place| recording.uses[place])?;
        if used.is(Use::DORMANT) { None } else { Some(used) }
    }
}

#[inline(never)]
fn record_for<C: ?Sized>(build: &Build, slot: &mut Slot<C>, used: Use) {
    build.tracker().inspect(|tracker| tracker.record(slot, used));
}

/// Makes `slot`, which the caller has locked, a use of whatever `caller` works for.
#[inline(always)]
pub(super) fn record_use<C: ?Sized>(caller: &BuildContext, slot: &mut Slot<C>, used: Use) {
    caller.note_live_use();
    if let Some(user) = caller.user() {
        user.record(slot, used);
    }
}
