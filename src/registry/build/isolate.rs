//! Parallel work inside a builder.

use std::cell::OnceCell;
use std::sync::Arc;
// Not from `sync`: no model can run rayon.
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, panic, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use super::context::BuildContext;

/// How many pools in one nest may have their full size at once.
const FULL_POOLS: usize = 3;

thread_local! {
    /// Set on the workers of an isolated pool, for the calls that are nested in it.
    static ENCLOSING: OnceCell<Nest> = const { OnceCell::new() };
}

/// Runs a builder's rayon work where no outside job can be stolen.
///
/// A rayon worker that waits inside `par_iter` or `join` runs other jobs meanwhile. If it is in the
/// middle of a build and picks up a job that asks for the same name, the two wait for each other.
/// `isolate` runs `work` on a fresh pool, as large as the current one, and blocks the caller without
/// letting it steal. Lookups made on that pool count as the enclosing builder's, so a real cycle
/// through them still returns [`Error::Cycle`](super::super::Error::Cycle).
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
/// It is [`Isolate::new().run(work)`](Isolate), whose page says what it costs.
///
/// # Panics
///
/// Passes on a panic in `work`, and panics if the system cannot start the threads.
pub fn isolate<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    Isolate::new().run(work).unwrap_or_else(|error| panic!("{error}"))
}

/// [`isolate`], with a chosen stack size and number of threads, and an error if they cannot start.
///
/// ```
/// use onceload::Isolate;
///
/// let threads = Isolate::new().stack_size(64 << 20).threads(2).run(rayon::current_num_threads)?;
/// assert_eq!(threads, 2);
/// # Ok::<_, std::io::Error>(())
/// ```
///
/// It may be called outside any builder. A builder that runs on the pool and uses rayon needs an
/// `isolate` of its own, which inherits the settings that it does not give.
///
/// # Threads
///
/// Each call starts threads, so keep it for work that outweighs their cost. It always has two: one
/// worker, and one that waits in the caller's place. For pools of *n*, an outermost call and all
/// those nested in it share 3(*n* − 1) further workers, and a call that finds none left runs with
/// its one. So a nest that is *d* calls deep has at most 2*d*(3*n* − 2) threads, however wide.
#[derive(Clone, Copy, Debug, Default)]
pub struct Isolate {
    stack_size: Option<usize>,
    threads: Option<usize>,
}

impl Isolate {
    /// A pool as large as the current one, with Rust's default stack size.
    #[must_use]
    pub const fn new() -> Self {
        Self { stack_size: None, threads: None }
    }

    /// Sets each worker's stack size. rayon does not tell what the caller's pool has, so give it
    /// here if your builders recurse deeply.
    #[must_use]
    pub const fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Sets the number of workers, of which a nested call may get fewer. Zero is the default.
    #[must_use]
    pub const fn threads(mut self, count: usize) -> Self {
        self.threads = if count == 0 { None } else { Some(count) };
        self
    }

    /// Runs `work` on a fresh pool, and returns when it and every job spawned there have ended.
    ///
    /// # Errors
    ///
    /// If the system cannot start the threads. `work` has then not run.
    ///
    /// # Panics
    ///
    /// Passes on a panic in `work`.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> io::Result<R> {
        let (nest, context) = (self.nest(), BuildContext::current());
        let loan = nest.lend();
        let threads = 1 + loan.workers;
        let serve = |worker: ThreadBuilder| {
            ENCLOSING.with(|enclosing| _ = enclosing.set(nest.clone()));
            context.run(|| worker.run());
        };
        let run = || {
            let pool = ThreadPoolBuilder::new().num_threads(threads);
            let pool = nest.stack_size.into_iter().fold(pool, ThreadPoolBuilder::stack_size);
            pool.build_scoped(serve, |pool| pool.install(work)).map_err(io::Error::other)
        };
        // A worker that called `install` itself would go on stealing from its own pool meanwhile.
        let outcome = thread::scope(|scope| {
            let stand_in = thread::Builder::new().spawn_scoped(scope, run)?;
            stand_in.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        });
        outcome.map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot start {threads} threads to isolate: {error}"),
            )
        })
    }

    fn nest(&self) -> Nest {
        // The thread-local is gone if this is called from another one's destructor.
        let enclosing = ENCLOSING.try_with(|enclosing| enclosing.get().cloned()).ok().flatten();
        let threads = self.threads.or(enclosing.as_ref().map(|nest| nest.threads));
        Nest {
            threads: threads
                .unwrap_or_else(rayon::current_num_threads)
                .min(rayon::max_num_threads()),
            stack_size: self.stack_size.or(enclosing.as_ref().and_then(|nest| nest.stack_size)),
            lent: enclosing.map(|nest| nest.lent).unwrap_or_default(),
        }
    }
}

/// What a call passes on to those nested in it.
#[derive(Clone)]
struct Nest {
    threads: usize,
    stack_size: Option<usize>,
    /// The workers that the nest's pools have beyond one each. `Relaxed`, as it guards no data.
    lent: Arc<AtomicUsize>,
}

impl Nest {
    fn lend(&self) -> Loan<'_> {
        let wanted = self.threads - 1;
        let mut workers = 0;
        _ = self.lent.fetch_update(Relaxed, Relaxed, |lent| {
            workers = wanted.min((FULL_POOLS * wanted).saturating_sub(lent));
            Some(lent + workers)
        });
        Loan { lent: &self.lent, workers }
    }
}

/// Workers from a nest's budget, which go back when it is dropped.
struct Loan<'a> {
    lent: &'a AtomicUsize,
    workers: usize,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.lent.fetch_sub(self.workers, Relaxed);
    }
}
