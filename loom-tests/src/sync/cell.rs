//! A stand-in for once_cell, which the model checkers cannot see into.

use std::sync::OnceLock;

use super::{AtomicBool, Ordering};

/// A value behind a flag that is stored with `Release` and loaded with `Acquire`, as in once_cell.
///
/// The registry never lets two threads initialise one cell, so this panics where once_cell blocks.
pub struct OnceCell<T> {
    ready: AtomicBool,
    value: OnceLock<T>,
}

impl<T> OnceCell<T> {
    pub fn new() -> Self {
        Self { ready: AtomicBool::new(false), value: OnceLock::new() }
    }

    pub fn get(&self) -> Option<&T> {
        if self.ready.load(Ordering::Acquire) { self.value.get() } else { None }
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        if let Some(value) = self.get() {
            return value;
        }
        assert!(self.value.set(make()).is_ok(), "two threads initialised one cell");
        self.ready.store(true, Ordering::Release);
        self.value.get().unwrap()
    }
}

impl<T> Default for OnceCell<T> {
    fn default() -> Self {
        Self::new()
    }
}
