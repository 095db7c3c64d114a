//! Where lookups wait for one build to end.

use std::time::Instant;

use super::sync::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct Latch {
    ended: Mutex<bool>,
    on_end: Condvar,
}

impl Latch {
    /// Blocks until the build ends or `deadline` passes, and tells whether it ended.
    pub(super) fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut ended = self.ended.lock();
        while !*ended {
            match deadline {
                None => self.on_end.wait(&mut ended),
                Some(deadline) => {
                    if self.on_end.wait_until(&mut ended, deadline).timed_out() {
                        break;
                    }
                }
            }
        }
        *ended
    }

    pub(super) fn open(&self) {
        *self.ended.lock() = true;
        self.on_end.notify_all();
    }
}
