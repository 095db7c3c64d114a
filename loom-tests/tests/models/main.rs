//! loom models of the registry's real source.
//!
//! `LOOM_MAX_PREEMPTIONS` replaces the bound of every bounded model, and `--nocapture` prints how
//! many schedules each one ran.

mod builds;
mod cycles;
mod puppet;
mod readers;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use loom::thread;
use loom_tests::{Error, Registry, explore};

/// Runs `model` under every schedule.
fn exhaustively(model: impl Fn() + Send + Sync + 'static) {
    explore(None, model);
}

/// Runs `model` under every schedule that interrupts a runnable thread at most `preemptions` times.
fn bounded(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    explore(loom::model::Builder::new().preemption_bound.or(Some(preemptions)), model);
}

/// Runs `work` on `N` threads, each with its own number, and returns what they return.
fn on_threads<const N: usize, R: 'static>(work: impl Fn(usize) -> R + 'static) -> [R; N] {
    let work = Arc::new(work);
    let mut others: [_; N] = std::array::from_fn(|id| {
        let work = Arc::clone(&work);
        (id > 0).then(|| thread::spawn(move || work(id)))
    });
    std::array::from_fn(|id| others[id].take().map_or_else(|| work(id), |t| t.join().unwrap()))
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
/// thread reads the count without being ordered after the last one.
#[derive(Clone, Default)]
struct Builds(std::rc::Rc<loom::cell::Cell<usize>>);

impl Builds {
    /// Returns this build's number, from 1.
    fn record(&self) -> usize {
        self.0.set(self.0.get() + 1);
        self.0.get()
    }

    fn count(&self) -> usize {
        self.0.get()
    }
}
