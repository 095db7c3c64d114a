//! Where lookups, blocking or async, wait for one build to end, and learn how it ended.
//!
//! 1. A waker is added under the hold of the lock that finds the latch shut, so none is missed.
//! 2. A waker is the user's code, so it is cloned, woken and dropped outside the lock.
//! 3. The build lets go of its latch as it opens it, so the outcome is freed with the last waiter.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::task::Waker;

use super::build::{Build, Place, Roster};
use super::live::{Revision, Taint};
use super::sync::{ConstCell, Mutex};

/// A value or an error, on its way through code that does not know its type.
pub(crate) type Erased = Arc<dyn Any + Send + Sync>;

/// A build that holds the claim which a lookup wanted.
pub(crate) struct Rival {
    pub build: Arc<Build>,
    pub latch: Arc<Latch>,
}

/// How a build ended. A `KeyedRegistry`'s leaves only an error here, as its waiters find the value.
#[derive(Clone, Default)]
pub(crate) struct Outcome {
    pub value: Option<Erased>,
    /// An error that the builder shares with its waiters.
    pub error: Option<Erased>,
    /// When the key's value last changed, if the build has found that out.
    pub changed_at: Option<Revision>,
    /// What keeps the build, and whatever takes its value or error, from being kept.
    pub taint: Taint,
}

pub(crate) struct Latch {
    /// Of those who wait, or `None` once it is open.
    wakers: Mutex<Option<Roster<Waker>>>,
    outcome: ConstCell<Outcome>,
}

impl Default for Latch {
    fn default() -> Self {
        Self { wakers: Mutex::new(Some(Roster::new())), outcome: ConstCell::new() }
    }
}

impl Latch {
    /// Has `waker` woken when the latch opens. Returns `None` if it is open already.
    pub(super) fn watch(&self, waker: &Waker) -> Option<Place> {
        let waker = waker.clone();
        let mut wakers = self.wakers.lock();
        Some(wakers.as_mut()?.add(waker))
    }

    /// Undoes one `watch`.
    pub(super) fn forget(&self, place: Place) {
        let waker = self.wakers.lock().as_mut().and_then(|wakers| wakers.remove(place));
        drop(waker);
    }

    /// `Some` for a waiter that has seen the latch open.
    pub(super) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    /// Wakes every waiter, since any one of them might be cancelled before it took the key over.
    #[cold]
    pub(crate) fn open(&self, outcome: Outcome) {
        _ = self.outcome.set(outcome);
        let wakers = self.wakers.lock().take();
        wakers.iter().flat_map(Roster::iter).for_each(wake);
    }

    /// Wakes every waiter while the latch stays shut, because one of their waits has been refused.
    pub(crate) fn rouse(&self) {
        let wakers = self.wakers.lock().as_mut().map(Roster::take_all);
        wakers.iter().flat_map(Roster::iter).for_each(wake);
    }
}

/// A waker's panic has been reported by the panic hook, and must not keep other tasks asleep.
pub(super) fn wake(waker: &Waker) {
    _ = panic::catch_unwind(AssertUnwindSafe(|| waker.wake_by_ref()));
}
