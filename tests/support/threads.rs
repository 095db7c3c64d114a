//! Forcing schedules, and failing instead of hanging.

use std::sync::Barrier;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use onceload::{BuildContext, BuildName, Error, Registry, Wait, waits};

const STACK: usize = 2 << 20;

/// Runs `test`, and fails if it hangs.
pub fn watchdog(test: impl FnOnce() + Send + 'static) {
    watchdog_with_stack(STACK, test);
}

pub fn watchdog_with_stack(bytes: usize, test: impl FnOnce() + Send + 'static) {
    watch(Duration::from_secs(120), bytes, test);
}

pub fn watchdog_with_limit(limit: Duration, test: impl FnOnce() + Send + 'static) {
    watch(limit, STACK, test);
}

fn watch(limit: Duration, bytes: usize, test: impl FnOnce() + Send + 'static) {
    let (running, ended) = mpsc::channel::<()>();
    let body = move || {
        let _running = running;
        test();
    };
    let runner = thread::Builder::new().stack_size(bytes).spawn(body).unwrap();
    assert_ne!(ended.recv_timeout(limit), Err(RecvTimeoutError::Timeout), "it hangs");
    runner.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
}

/// Runs `first`, which must call its argument from inside a builder. That call starts `second` on
/// another thread, and returns once `second` is waiting for the builder.
///
/// It can tell because `second` runs inside a build with a label of its own, which `waits` then lists.
pub fn with_waiter<A, B: Send>(
    first: impl FnOnce(&dyn Fn()) -> A,
    second: impl Fn() -> Result<B, Error> + Sync,
) -> (A, Result<B, Error>) {
    let label = format!("probe of {:?}", thread::current().id());
    let probe = Registry::new().with_owned_label(label.as_str());
    let (report, result) = mpsc::channel();
    // The probe keeps nothing of what `second` finds in a live registry.
    let build = || report.send(BuildContext::current().untracked().run(&second)).unwrap();
    let is_the_probes = |wait: &Wait| wait.waiter().and_then(BuildName::label) == Some(&label);
    let first = thread::scope(|scope| {
        first(&|| {
            let waiter = scope.spawn(|| probe.get_or_init("probe", build).unwrap());
            while !waits().iter().any(is_the_probes) {
                assert!(!waiter.is_finished(), "the second lookup did not wait");
                thread::yield_now();
            }
        })
    });
    (first, result.try_recv().expect("the first lookup never started the second"))
}

/// Runs `work` on `count` threads, each with its own number, and returns what they return.
pub fn on_threads<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|id| scope.spawn(move || work(id))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Like [`on_threads`], but no thread starts its work until all are ready.
pub fn together<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let barrier = Barrier::new(count);
    on_threads(count, |id| {
        barrier.wait();
        work(id)
    })
}

/// Panics without printing a message.
pub fn planned_panic() -> ! {
    panic::resume_unwind(Box::new("planned"))
}

#[track_caller]
pub fn cycle<T: std::fmt::Debug>(result: Result<T, Error>) -> Vec<String> {
    match result {
        Err(Error::Cycle { names, .. }) => names,
        other => panic!("expected a cycle, got {other:?}"),
    }
}

pub fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}
