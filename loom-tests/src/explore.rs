//! Runs loom, and refuses a model that has nothing to race.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use loom::thread::{Builder, JoinHandle};

/// Runs `model` under every schedule that has at most `bound` preemptions, and prints their number.
///
/// # Panics
///
/// If the model does, or has a single schedule, which loom passes without a word.
pub fn explore(bound: Option<usize>, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = bound;
    let schedules = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&schedules);
    let model = Arc::new(model);
    builder.check(move || {
        count.fetch_add(1, Relaxed);
        let model = Arc::clone(&model);
        spawn(move || model()).join().unwrap();
    });
    println!("{schedules:?} schedules, bound {bound:?}");
    assert!(schedules.load(Relaxed) > 1, "loom found no race in the model");
}

/// Starts a model's thread. loom's usual stack is too small for code that is not optimised.
pub fn spawn<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    Builder::new().stack_size(1 << 15).spawn(work).unwrap()
}
