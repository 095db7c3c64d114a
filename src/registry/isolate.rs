//! Parallel work inside a builder.

use std::{panic, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use super::current::Shared;

/// Runs a builder's rayon work where no outside job can be stolen.
///
/// A rayon worker that waits inside `par_iter` or `join` runs other jobs meanwhile. If it is in the
/// middle of a build and picks up a job that asks for the same name, the two wait for each other.
/// `isolate` runs `work` on a fresh pool, as large as the current one, and blocks the caller without
/// letting it steal. Lookups made on that pool count as the enclosing builder's, so a real cycle
/// through them still returns [`Error::Cycle`](super::Error::Cycle).
///
/// ```
/// use onceload::{Registry, isolate};
/// use rayon::prelude::*;
///
/// let numbers: Vec<u64> = (1..=1000).collect();
/// let sums = Registry::new();
/// (0..64).into_par_iter().for_each(|_| {
///     let sum = sums.get_or_init("all", || isolate(|| numbers.par_iter().sum::<u64>()));
///     assert_eq!(sum, Ok(&500_500));
/// });
/// ```
///
/// It returns when `work` and every job spawned on the pool have ended. It may be nested, and
/// called outside any builder. A builder that runs on the pool and uses rayon needs an `isolate` of
/// its own. Each call starts threads, with Rust's default stack size, so keep it for work that
/// outweighs their cost.
///
/// # Panics
///
/// Passes on a panic in `work`, and panics if the system cannot start the threads.
pub fn isolate<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let build = Shared::current();
    let threads = rayon::current_num_threads();
    let serve = |worker: ThreadBuilder| build.work_for(|| worker.run());
    let run = || {
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_scoped(serve, |pool| pool.install(work))
            .unwrap_or_else(|error| panic!("cannot start {threads} threads to isolate: {error}"))
    };
    // A worker that called `install` itself would go on stealing from its own pool meanwhile.
    thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| panic::resume_unwind(panic))
}
