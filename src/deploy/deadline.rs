//! Waiting with a limit that may be too long for the clock.

use std::time::{Duration, Instant};

use crate::sync::{Condvar, MutexGuard};

pub(super) enum Deadline {
    At(Instant),
    Never,
    Passed,
}

impl Deadline {
    pub(super) fn after(limit: Duration) -> Self {
        Instant::now().checked_add(limit).map_or(Self::Never, Self::At)
    }

    /// Waits once, or returns `false` if time had run out. The wait that runs out returns `true`, so
    /// that its caller looks at the state once more before giving up.
    pub(super) fn wait<T>(&mut self, changed: &Condvar, guard: &mut MutexGuard<'_, T>) -> bool {
        match *self {
            Self::Passed => return false,
            Self::Never => changed.wait(guard),
            Self::At(end) => {
                if changed.wait_until(guard, end).timed_out() || Instant::now() >= end {
                    *self = Self::Passed;
                }
            }
        }
        true
    }
}
