//! The order of edits, across all the live registries of the process.

// Not from `sync`: the counter orders nothing, and watching it would only multiply the schedules.
use std::sync::atomic::AtomicU64 as Counter;

use super::sync::{AtomicU64, Mutex, Ordering::Relaxed, per_process};

per_process! {
    static TURN: Mutex<()> = Mutex::new(());
}
per_process! {
    // `Relaxed`: whoever must see an edit's number has seen one of its effects under a shard's lock,
    // or has been told that it has returned.
    static CLOCK: AtomicU64 = AtomicU64::new(2);
}

/// A moment. The clock moves on as each edit begins and as it ends, so an edit has an odd number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Revision(pub(super) u64);

impl Revision {
    /// Comes before every lookup.
    pub(super) const FIRST: Self = Self(0);
    pub(super) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn now() -> Self {
        Self(CLOCK.load(Relaxed))
    }

    #[inline]
    pub(super) fn is_during_edit(self) -> bool {
        self.0 % 2 == 1
    }

    /// The first edit that had not ended at this moment.
    pub(super) fn next_edit(self) -> Self {
        Self(self.0 | 1)
    }
}

/// Runs `edit` with its number, while no other edit runs. It must run no code of the user's.
pub(super) fn take_turn(edit: impl FnOnce(Revision)) {
    let _turn = TURN.lock();
    let before = CLOCK.load(Relaxed);
    CLOCK.store(before + 1, Relaxed);
    edit(Revision(before + 1));
    CLOCK.store(before + 2, Relaxed);
}

/// Runs `work` while no edit does. It must run no code of the user's.
pub(super) fn between_edits(work: impl FnOnce()) {
    let _turn = TURN.lock();
    work();
}

/// Returns once the edit that is under way has ended.
#[cold]
pub(super) fn wait_for_edit() {
    between_edits(|| ());
}

/// Returns a greater number than any that it has returned before.
#[inline]
pub(super) fn next_serial() -> u64 {
    static LAST: Counter = Counter::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}
