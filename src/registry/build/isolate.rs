//! Parallel work inside a builder.

use std::cell::RefCell;
use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
// Not from `sync`: no model can run rayon.
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, panic, thread};

use crossbeam_utils::sync::WaitGroup;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::context::BuildContext;
use super::threads::{self, Job};

/// How many pools in one nest may have their full size at once.
const FULL_POOLS: usize = 3;

thread_local! {
    /// Set on the workers of an isolated pool, for the calls that are nested in it.
    static ENCLOSING: RefCell<Option<Nest>> = const { RefCell::new(None) };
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
/// Each call has threads to itself, which then wait a fifth of a second for another call. It always
/// has one. For pools of *n*, an outermost call and all those nested in it share 3(*n* − 1) further
/// workers, and a call that finds none left runs with its one. So a nest that is *d* calls deep uses
/// at most *d*(3*n* − 2) threads at once, however wide.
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
        let nest = self.nest();
        let loan = nest.lend();
        let threads = 1 + loan.workers;
        let workers = WaitGroup::new();
        let start = |worker| nest.start(worker, workers.clone());
        let pool = ThreadPoolBuilder::new().num_threads(threads).spawn_handler(start).build();
        let outcome = pool.map(|pool| run_without_stealing(&pool, work));
        workers.wait();
        match outcome {
            Ok(outcome) => Ok(outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))),
            Err(error) => {
                let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
                let message = format!("cannot start {threads} threads to isolate: {error}");
                Err(io::Error::new(cause.map_or(io::ErrorKind::Other, io::Error::kind), message))
            }
        }
    }

    fn nest(&self) -> Nest {
        // The thread-local is gone if this is called from another one's destructor.
        let enclosing = ENCLOSING.try_with(|enclosing| enclosing.borrow().clone()).ok().flatten();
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

/// Like `pool.install(work)`, but a caller that is another pool's worker steals no job meanwhile.
fn run_without_stealing<R: Send>(
    pool: &ThreadPool,
    work: impl FnOnce() -> R + Send,
) -> thread::Result<R> {
    let mut outcome = None;
    pool.in_place_scope(|scope| {
        let job = WaitGroup::new();
        let (running, outcome) = (job.clone(), &mut outcome);
        scope.spawn(move |_| {
            *outcome = Some(panic::catch_unwind(AssertUnwindSafe(work)));
            // Every worker runs this, and this one does so after the job has ended. Dropping `running`
            // here would let the caller reach the scope's own wait too soon, and that steals.
            rayon::spawn_broadcast(move |_| {
                let _held = &running;
            });
        });
        job.wait();
    });
    outcome.expect("a scope runs its jobs")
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
    /// Runs a worker in the current context.
    fn start(&self, worker: ThreadBuilder, running: WaitGroup) -> io::Result<()> {
        let (nest, context) = (self.clone(), BuildContext::current());
        let work = Box::new(move || {
            ENCLOSING.set(Some(nest));
            context.run(|| worker.run());
            ENCLOSING.set(None);
        });
        threads::start(Job { work, running }, self.stack_size)
    }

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
