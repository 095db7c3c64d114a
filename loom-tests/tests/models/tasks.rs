//! Async builders: sharing with threads, cancellation at each await point, and the wait limit.

use std::pin::pin;
use std::task::Poll;

use super::*;

/// A lookup whose builder has two await points.
async fn look_up(registry: &Registry<usize>, builds: &Builds) -> usize {
    let build = || async {
        builds.record();
        pause().await;
        pause().await;
        builds.count()
    };
    *registry.get_or_init_async("a", build).await.unwrap()
}

#[test]
fn two_tasks_share_one_build() {
    bounded(3, || {
        let (registry, builds) = (registry(), Builds::default());
        assert_eq!(on_threads(move |_| block_on(look_up(&registry, &builds))), [1, 1]);
    });
}

#[test]
fn a_task_and_a_thread_share_one_build() {
    bounded(3, || {
        let (registry, builds) = (registry(), Builds::default());
        let values = on_threads(move |id| match id {
            0 => block_on(look_up(&registry, &builds)),
            _ => *registry.get_or_init("a", || builds.record()).unwrap(),
        });
        assert_eq!(values, [1, 1]);
    });
}

/// Each lookup is polled first with a waker that does nothing.
#[test]
fn a_waiter_is_woken_through_its_latest_waker() {
    bounded(2, || {
        let (registry, builds) = (registry(), Builds::default());
        let values = on_threads(move |_| {
            let mut lookup = pin!(look_up(&registry, &builds));
            match poll_once(lookup.as_mut()) {
                Poll::Ready(value) => value,
                Poll::Pending => block_on(lookup),
            }
        });
        assert_eq!(values, [1, 1]);
    });
}

/// The first lookup is dropped as a waiter, or at either await point of its builder.
#[test]
fn a_lookup_that_is_cancelled_at_any_await_point_holds_nobody_up() {
    for (polls, rival_blocks) in [(1, false), (1, true), (2, false), (2, true)] {
        let outcomes = Outcomes::default();
        let seen = outcomes.clone();
        bounded(3, move || {
            let (registry, builds) = (registry(), Builds::default());
            let [cancelled, rival] = on_threads(move |id| match id {
                0 => block_on(cancel_after(polls, look_up(&registry, &builds))),
                _ if rival_blocks => registry.get_or_init("a", || builds.record()).ok().copied(),
                _ => Some(block_on(look_up(&registry, &builds))),
            });
            seen.note(match (cancelled, rival) {
                (None, Some(2)) => "taken over",
                (None | Some(1), Some(1)) => "the rival built",
                other => panic!("{other:?}"),
            });
            assert_eq!(waits(), []);
        });
        outcomes.are(["taken over", "the rival built"]);
    }
}

/// The first waiter is woken to take over, and is dropped without being polled again.
#[test]
fn a_waiter_that_is_cancelled_takes_no_wake_up_with_it() {
    exhaustively(|| {
        let (registry, builds) = (registry(), Builds::default());
        let [mut builder, mut waiter] = [(); 2].map(|()| Box::pin(look_up(&registry, &builds)));
        assert!(
            poll_once(builder.as_mut()).is_pending() && poll_once(waiter.as_mut()).is_pending()
        );
        let (shared, count) = (Arc::clone(&registry), builds.clone());
        let last = spawn(move || *shared.get_or_init("a", || count.record()).unwrap());
        drop(builder);
        drop(waiter);
        assert_eq!(last.join().unwrap(), 2);
    });
}

/// `a` asks for `b` and stops asking, and only then does `b` ask for `a`.
#[test]
fn a_wait_that_was_cancelled_closes_no_cycle() {
    bounded(2, || {
        let registry = registry();
        let ask = |name| registry.get_or_init_async(name, || async { 0 });
        let mut b = pin!(registry.get_or_try_init_async("b", || async {
            pause().await;
            ask("a").await.copied()
        }));
        let mut a = pin!(registry.get_or_init_async("a", || async {
            assert_eq!(cancel_after(1, ask("b")).await, None);
            pause().await;
            1
        }));
        assert!(poll_once(b.as_mut()).is_pending() && poll_once(a.as_mut()).is_pending());
        let shared = Arc::clone(&registry);
        let other = spawn(move || shared.get_or_init("a", || 2).copied());
        assert_eq!(poll_once(b.as_mut()), Poll::Pending);
        assert_eq!((block_on(a), block_on(b), other.join().unwrap()), (Ok(&1), Ok(&1), Ok(1)));
    });
}

#[test]
fn a_task_that_gives_up_leaves_the_build_going() {
    let outcomes = Outcomes::default();
    let seen = outcomes.clone();
    bounded(2, move || {
        let registry = registry_with_limit(Duration::ZERO);
        let shared = Arc::clone(&registry);
        let results = on_threads(move |_| block_on(shared.get_or_init_async("a", pause)).copied());
        seen.note(match results {
            [Ok(()), Ok(())] => "no wait",
            [Ok(()), Err(Error::TimedOut { .. })] | [Err(Error::TimedOut { .. }), Ok(())] => {
                "gave up"
            }
            other => panic!("{other:?}"),
        });
        assert_eq!((registry.get("a"), waits()), (Some(&()), vec![]));
    });
    outcomes.are(["no wait", "gave up"]);
}
