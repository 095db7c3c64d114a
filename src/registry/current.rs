//! Which build this thread is working for.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::slot::Slot;
use super::sync::per_thread;

per_thread! {
    // With no destructor this outlives every other thread-local, whose destructors may run
    // builders. Nothing leaks, because it is `None` again before the thread ends.
    static CURRENT: ManuallyDrop<RefCell<Option<Arc<Slot>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// The innermost build that cannot finish until this thread's present call does.
pub(crate) fn get() -> Option<Arc<Slot>> {
    CURRENT.with(|current| current.borrow().clone())
}

/// The caller must put back what was there, and do so before `build` finishes.
pub(crate) fn set(build: Option<Arc<Slot>>) {
    CURRENT.with(|current| current.replace(build));
}
