//! Waits and cycles on one thread. `.ci/wasm` runs this on `wasm32-unknown-unknown`, which has no
//! clock, no threads and no test harness.

use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use onceload::{Error, LiveRegistry, Registry};

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn a_cycle_is_an_error(limit: Duration) {
    let registry = Registry::with_wait_limit(limit);
    let answer = registry.get_or_try_init("a", || registry.get_or_init("a", || ()).copied());
    assert!(matches!(answer, Err(Error::Cycle { .. })));
}

fn a_task_waits_for_another(limit: Duration) {
    let (registry, mut polls) =
        (Registry::with_wait_limit(limit), [Poll::Pending, Poll::Ready(1)].into_iter());
    let mut builder =
        pin!(registry.get_or_init_async("a", || poll_fn(move |_| polls.next().unwrap())));
    let mut waiter = pin!(registry.get_or_init_async("a", pending));
    assert!(poll(builder.as_mut()).is_pending());
    if limit.is_zero() {
        assert!(matches!(poll(waiter), Poll::Ready(Err(Error::TimedOut { .. }))));
    } else {
        assert!(poll(waiter.as_mut()).is_pending());
        assert_eq!([poll(builder), poll(waiter)], [const { Poll::Ready(Ok(&1)) }; 2]);
    }
}

fn an_invalidation_spreads() {
    let registry = LiveRegistry::<str, bool>::new();
    registry.get_or_init("page", || registry.contains_key("file")).unwrap();
    registry.invalidate("file");
    assert!(registry.is_empty());
}

fn main() {
    for limit in [Duration::MAX, Duration::from_secs(3600), Duration::ZERO] {
        a_cycle_is_an_error(limit);
        a_task_waits_for_another(limit);
    }
    an_invalidation_spreads();
}
