//! The writers' lock, which refuses its own holder instead of hanging.

use std::cell::Cell;
use std::ptr;

use super::Error;
use crate::sync::{AtomicUsize, Mutex, MutexGuard, Ordering, per_thread};

const NOBODY: usize = 0;

per_thread! {
    static MARK: Cell<u8> = const { Cell::new(0) };
}

/// An address that no other live thread has. Unlike a `ThreadId`, it tells a model's threads apart.
fn this_thread() -> usize {
    MARK.with(|mark| ptr::from_ref(mark).addr())
}

pub(super) struct Turns {
    lock: Mutex<()>,
    /// `Relaxed` is enough: a thread looks only for its own mark, which only it stores and clears.
    holder: AtomicUsize,
}

/// The right to change the table.
pub(super) struct Turn<'a> {
    holder: &'a AtomicUsize,
    _guard: MutexGuard<'a, ()>,
}

impl Turns {
    pub(super) fn new() -> Self {
        Self { lock: Mutex::new(()), holder: AtomicUsize::new(NOBODY) }
    }

    pub(super) fn take(&self) -> Result<Turn<'_>, Error> {
        if self.holder.load(Ordering::Relaxed) == this_thread() {
            return Err(Error::Reentrant);
        }
        let guard = self.lock.lock();
        self.holder.store(this_thread(), Ordering::Relaxed);
        Ok(Turn { holder: &self.holder, _guard: guard })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.holder.store(NOBODY, Ordering::Relaxed);
    }
}
