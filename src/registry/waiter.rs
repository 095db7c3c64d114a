//! One lookup's wait for another's build. Threads and tasks differ only in how they sleep.

use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

use super::build::Build;
use super::error::Error;
use super::graph::Edge;
use super::roster::Place;
use super::sync::{Condvar, Mutex};
use super::waits::waits_of;

/// The most waits that a `TimedOut` lists, so that giving up costs little in a graph of any size.
const LISTED: usize = 16;

/// One lookup's wait limit, which covers all the attempts that it waits for.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    limit: Duration,
    /// `None` if the limit is beyond the clock's range, or the platform has no clock.
    pub deadline: Option<Instant>,
}

impl Patience {
    pub(super) fn starting_now(limit: Duration) -> Self {
        // Reading the clock panics where there is none.
        let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
        let now = (has_clock && limit != Duration::MAX).then(Instant::now);
        Self { limit, deadline: now.and_then(|now| now.checked_add(limit)) }
    }

    fn has_run_out(self) -> bool {
        self.limit.is_zero() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// Dropping it leaves nothing in the latch or the graph.
pub(super) struct Waiter {
    build: Arc<Build>,
    pub patience: Patience,
    in_latch: Option<Place>,
    edge: Option<Edge>,
}

impl Waiter {
    pub(super) fn new(build: Arc<Build>, patience: Patience) -> Self {
        Self { build, patience, in_latch: None, edge: None }
    }

    /// Is ready when the build's claim has been released, or the wait must be given up. Until then
    /// the caller polls again when `waker` is woken, and at the deadline.
    pub(super) fn poll(&mut self, waker: &Waker) -> Poll<Result<(), Error>> {
        self.leave_latch();
        self.in_latch = self.build.latch.watch(waker);
        if self.in_latch.is_none() {
            return Poll::Ready(Ok(()));
        }
        if !self.edge.as_ref().is_some_and(Edge::is_current) {
            self.edge = Some(Edge::to_running(&self.build)?);
        }
        if self.patience.has_run_out() {
            self.edge = None;
            let waits = waits_of([&self.build]).take(LISTED).collect();
            return Poll::Ready(Err(Error::timed_out(
                self.build.name.show(),
                self.patience.limit,
                waits,
            )));
        }
        Poll::Pending
    }

    /// Waits by blocking the thread.
    pub(super) fn block(mut self) -> Result<(), Error> {
        let sleeper = Arc::new(Sleeper::default());
        let waker = Waker::from(Arc::clone(&sleeper));
        loop {
            match self.poll(&waker) {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => sleeper.sleep(self.patience.deadline),
            }
        }
    }

    fn leave_latch(&mut self) {
        if let Some(place) = self.in_latch.take() {
            self.build.latch.forget(place);
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.leave_latch();
    }
}

/// A blocked thread's waker. Only the latch wakes it, so once is enough.
#[derive(Default)]
struct Sleeper {
    woken: Mutex<bool>,
    on_wake: Condvar,
}

impl Sleeper {
    /// May return early.
    fn sleep(&self, deadline: Option<Instant>) {
        let mut woken = self.woken.lock();
        match deadline {
            _ if *woken => {}
            None => self.on_wake.wait(&mut woken),
            Some(deadline) => _ = self.on_wake.wait_until(&mut woken, deadline),
        }
    }
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        *self.woken.lock() = true;
        self.on_wake.notify_one();
    }
}
