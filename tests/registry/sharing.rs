//! Errors that go to a build's waiters.

use std::num::ParseIntError;
use std::panic;
use std::sync::Arc;

use onceload::{Error, Failure, LiveRegistry, Registry};

use crate::support::threads::{planned_panic, watchdog, with_waiter};

/// Separates the registry's error from the builder's, as `with_waiter` needs.
fn split<T, E>(result: Result<T, Failure<E>>) -> Result<Result<T, Arc<E>>, Error> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Build(error)) => Ok(Err(error)),
        Err(Failure::Lookup(error)) => Err(error),
    }
}

#[test]
fn a_waiter_gets_the_very_error_and_the_next_lookup_builds_again() {
    watchdog(|| {
        let registry = Registry::<u8>::new();
        let (first, waited) = with_waiter(
            |pause| registry.get_or_try_init_shared("a", || (pause(), "x".parse()).1),
            || split(registry.get_or_try_init_shared("a", || "2".parse())),
        );
        let errors: [Arc<ParseIntError>; 2] =
            [split(first), waited].map(|it| it.unwrap().unwrap_err());
        assert!(Arc::ptr_eq(&errors[0], &errors[1]) && Arc::strong_count(&errors[0]) == 2);
        assert_eq!(registry.get_or_try_init_shared("a", || "3".parse()), Ok(&3));
    });
}

#[test]
fn a_panic_or_an_error_that_the_waiter_cannot_take_hands_over_to_it() {
    type First = fn(&Registry<u8>, &dyn Fn());
    type Second = fn(&Registry<u8>) -> Result<u8, Error>;
    let shares: Second = |it| Ok(*split(it.get_or_try_init_shared("a", || "2".parse()))?.unwrap());
    let pairs: [(First, Second); 4] = [
        (|it, pause| _ = it.get_or_try_init_shared("a", || Err((pause(), "text").1)), shares),
        (
            |it, pause| _ = it.get_or_try_init("a", || Err((pause(), std::io::Error::other("")).1)),
            shares,
        ),
        (
            |it, pause| {
                let build = || -> Result<u8, ParseIntError> {
                    pause();
                    planned_panic()
                };
                panic::catch_unwind(panic::AssertUnwindSafe(|| {
                    it.get_or_try_init_shared("a", build)
                }))
                .unwrap_err();
            },
            shares,
        ),
        (
            |it, pause| _ = it.get_or_try_init_shared("a", || (pause(), "x".parse()).1),
            |it| it.get_or_init("a", || 2).copied(),
        ),
    ];
    watchdog(move || {
        for (first, second) in pairs {
            let registry = Registry::new();
            assert_eq!(with_waiter(|pause| first(&registry, pause), || second(&registry)).1, Ok(2));
        }
    });
}

#[test]
fn a_failure_displays_as_the_error_that_it_holds() {
    let registry = Registry::<u8>::new();
    let parse = || registry.get_or_try_init_shared("a", || "".parse()).copied();
    let boxed: Box<dyn std::error::Error + Send + Sync> = parse().unwrap_err().into();
    assert_eq!(boxed.to_string(), "cannot parse integer from empty string");
    let inside = || (assert!(matches!(parse(), Err(Failure::Lookup(Error::Cycle { .. })))), 1).1;
    assert_eq!(registry.get_or_init("a", inside), Ok(&1));
}

#[test]
fn a_waiter_uses_what_the_failed_build_used_and_refuses_a_stale_error() {
    watchdog(|| {
        for is_edited_meanwhile in [false, true] {
            let (files, pages) = (LiveRegistry::<str, u8>::new(), LiveRegistry::<str, _>::new());
            let fail = |pause: &dyn Fn()| {
                files.get("source");
                if is_edited_meanwhile {
                    files.invalidate("source");
                }
                pause();
                "x".parse()
            };
            let wait = || split(files.get_or_try_init_shared("part", || "2".parse()));
            let (_, page) = with_waiter(
                |pause| files.get_or_try_init_shared("part", || fail(pause)),
                || pages.get_or_try_init("page", wait),
            );
            assert_eq!(page.unwrap().is_ok(), is_edited_meanwhile);
            files.invalidate("source");
            assert_eq!(pages.is_empty(), !is_edited_meanwhile);
        }
    });
}

#[cfg(feature = "async")]
#[test]
fn fifty_tasks_make_one_fetch_that_fails_unless_it_is_cancelled() {
    use std::cell::Cell;

    use futures::FutureExt;
    use futures::executor::block_on;
    use futures::future::join_all;

    for is_cancelled in [false, true] {
        let (registry, fetches) = (Registry::<()>::new(), Cell::new(0));
        let fetch = || async {
            fetches.set(fetches.get() + 1);
            tokio::task::yield_now().await;
            Err(fetches.get())
        };
        let start = |_| Box::pin(registry.get_or_try_init_shared_async("a", fetch));
        let mut tasks: Vec<_> = (0..50).map(start).collect();
        assert!(tasks.iter_mut().all(|task| task.now_or_never().is_none()));
        if is_cancelled {
            drop(tasks.remove(0));
        }
        let expected = Err(Failure::Build(Arc::new(1 + u8::from(is_cancelled))));
        assert!(block_on(join_all(tasks)).iter().all(|result| *result == expected));
    }
}
