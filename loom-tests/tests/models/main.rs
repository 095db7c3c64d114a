//! loom models of the registry's real source.
//!
//! `LOOM_MAX_PREEMPTIONS` replaces the bound of every bounded model, and `--nocapture` prints how
//! many schedules each one ran.

mod builds;
mod contexts;
mod cycles;
mod incremental;
mod keys;
mod live;
mod puppet;
mod readers;
mod sharing;
mod tasks;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use loom::thread::{self, JoinHandle};
use loom_tests::executor::{block_on, cancel_after, join_all, pause, poll_once};
use loom_tests::{BuildContext, Error, Registry, explore, spawn, waits};

/// Runs `model` under every schedule.
fn exhaustively(model: impl Fn() + Send + Sync + 'static) {
    explore(None, model);
}

/// Runs `model` under every schedule that interrupts a runnable thread at most `preemptions` times.
fn bounded(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    explore(loom::model::Builder::new().preemption_bound.or(Some(preemptions)), model);
}

/// Runs `work` on `N` threads, each with its own number, and returns what they return.
fn on_threads<const N: usize, R: Send + 'static>(
    work: impl Fn(usize) -> R + Send + Sync + 'static,
) -> [R; N] {
    let work = Arc::new(work);
    let mut others: [_; N] = std::array::from_fn(|id| {
        let work = Arc::clone(&work);
        (id > 0).then(|| spawn(move || work(id)))
    });
    std::array::from_fn(|id| others[id].take().map_or_else(|| work(id), |t| t.join().unwrap()))
}

/// Starts a thread whose lookups count as the calling builder's.
fn spawn_in_context<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    let context = BuildContext::current();
    spawn(move || context.run(work))
}

fn registry<V>() -> Arc<Registry<V>> {
    registry_with_limit(Duration::MAX)
}

/// An empty registry whose tables are made, as `ConstCell` requires under loom.
fn registry_with_limit<V>(limit: Duration) -> Arc<Registry<V>> {
    let registry = Registry::with_wait_limit(limit);
    assert!(registry.get_or_try_init("", || Err(Failure::Builder)).is_err());
    Arc::new(registry)
}

/// Collects how a model's schedules ended, to show that it reached the race that it is about.
#[derive(Clone, Default)]
struct Outcomes(Arc<Mutex<BTreeSet<&'static str>>>);

impl Outcomes {
    fn note(&self, outcome: &'static str) {
        self.0.lock().unwrap().insert(outcome);
    }

    #[track_caller]
    fn are<const N: usize>(&self, expected: [&str; N]) {
        assert_eq!(*self.0.lock().unwrap(), BTreeSet::from(expected));
    }
}

#[derive(Debug, PartialEq)]
enum Failure {
    Builder,
    Registry(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Registry(error)
    }
}

/// Counts builds in unsynchronised memory, so loom fails the model if two builds overlap, or if a
/// thread reads the count without being ordered after the last one. loom cannot see the mutex.
#[derive(Clone, Default)]
struct Builds(Arc<Mutex<loom::cell::Cell<usize>>>);

impl Builds {
    /// Returns this build's number, from 1.
    fn record(&self) -> usize {
        let number = self.count() + 1;
        self.0.lock().unwrap().set(number);
        number
    }

    fn count(&self) -> usize {
        self.0.lock().unwrap().get()
    }
}

#[test]
#[should_panic = "no race"]
fn a_model_with_no_race_fails() {
    exhaustively(|| ());
}
