//! One lookup's wait for another's build. Threads and tasks differ only in how they sleep.

#[cfg(feature = "async")]
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

#[cfg(feature = "async")]
use super::alarm::Alarm;
use super::build::{Build, BuildContext, Edge, Place, Ring};
use super::latch::Rival;
use super::sync::{Condvar, Mutex};

/// How a lookup sleeps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sleep {
    Block,
    #[cfg(feature = "async")]
    Suspend,
}

/// Why a wait ended before its build did.
pub(crate) enum Refusal {
    Cycle(Ring),
    TimedOut(Arc<Build>),
}

/// One lookup's wait limit, which covers all the attempts that it waits for.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    limit: Duration,
    /// `None` if the limit is beyond the clock's range, or the platform has no clock.
    deadline: Option<Instant>,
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
pub(super) struct Waiter<'a> {
    rival: &'a Rival,
    patience: Patience,
    in_latch: Option<Place>,
    /// The wait's edge, and the context that it starts at.
    edge: Option<(Edge, BuildContext)>,
}

impl<'a> Waiter<'a> {
    /// Returns when the build's claim has been released, or the wait must be given up.
    pub(super) async fn wait(
        rival: &'a Rival,
        patience: Patience,
        sleep: Sleep,
    ) -> Result<(), Refusal> {
        let waiter = Self { rival, patience, in_latch: None, edge: None };
        match sleep {
            Sleep::Block => waiter.block(),
            #[cfg(feature = "async")]
            Sleep::Suspend => waiter.suspend().await,
        }
    }

    /// While this is pending, the caller polls again when `waker` is woken, and at the deadline.
    fn poll(&mut self, waker: &Waker) -> Poll<Result<(), Refusal>> {
        let Rival { build, latch } = self.rival;
        self.leave_latch();
        self.in_latch = latch.watch(waker);
        if self.in_latch.is_none() {
            return Poll::Ready(Ok(()));
        }
        match &self.edge {
            Some((edge, from)) if from.is_current() => {
                if let Some(ring) = edge.refusal() {
                    return Poll::Ready(Err(Refusal::Cycle(ring)));
                }
            }
            _ => {
                let edge = Edge::to_running(build, Some(latch)).map_err(Refusal::Cycle)?;
                self.edge = Some((edge, BuildContext::current()));
            }
        }
        if self.patience.has_run_out() {
            return Poll::Ready(Err(Refusal::TimedOut(Arc::clone(build))));
        }
        Poll::Pending
    }

    fn block(mut self) -> Result<(), Refusal> {
        let sleeper = Arc::new(Sleeper::default());
        let waker = Waker::from(Arc::clone(&sleeper));
        loop {
            match self.poll(&waker) {
                Poll::Ready(waited) => return waited,
                Poll::Pending => sleeper.sleep(self.patience.deadline),
            }
        }
    }

    #[cfg(feature = "async")]
    async fn suspend(mut self) -> Result<(), Refusal> {
        let mut _alarm = None;
        poll_fn(|task| {
            let waited = self.poll(task.waker());
            let deadline = self.patience.deadline.filter(|_| waited.is_pending());
            _alarm = deadline.map(|deadline| Alarm::set(deadline, task.waker()));
            waited
        })
        .await
    }

    fn leave_latch(&mut self) {
        if let Some(place) = self.in_latch.take() {
            self.rival.latch.forget(place);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.leave_latch();
    }
}

/// A blocked thread's waker.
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
        *woken = false;
    }
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        *self.woken.lock() = true;
        self.on_wake.notify_one();
    }
}
