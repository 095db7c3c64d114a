//! Async builders, on tokio, on the executor of `futures`, and polled by hand.

use std::future::pending;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use futures::channel::oneshot;
use futures::executor::{LocalPool, block_on};
use futures::future::join_all;
use futures::task::LocalSpawnExt;
use futures::{FutureExt, join};
use onceload::{BuildContext, Error, KeyedRegistry, Registry};
use tokio::task::yield_now;

use crate::support::threads::{cycle, planned_panic, watchdog, with_waiter};

fn on_tokio<F: Future>(test: impl FnOnce() -> F + Send + 'static) {
    watchdog(|| {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(4).build();
        runtime.unwrap().block_on(test());
    });
}

/// Polls `future` once, and expects it to be pending.
#[track_caller]
fn started<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(future.as_mut().now_or_never().is_none());
    future
}

#[test]
fn tasks_share_one_build_of_each_name() {
    static SUMS: KeyedRegistry<u64, u64> = KeyedRegistry::new();
    static BUILDS: AtomicUsize = AtomicUsize::new(0);
    fn fibonacci(n: u64) -> futures::future::BoxFuture<'static, u64> {
        let build = move || async move {
            BUILDS.fetch_add(1, Relaxed);
            yield_now().await;
            let spawn = |n| tokio::spawn(BuildContext::current().wrap(fibonacci(n)));
            if n < 2 {
                n
            } else {
                join_all([spawn(n - 1), spawn(n - 2)]).await.into_iter().map(Result::unwrap).sum()
            }
        };
        Box::pin(async move { *SUMS.get_or_init_async(&n, build).await.unwrap() })
    }
    on_tokio(|| async {
        let values = join_all((0..=80).rev().map(|n| tokio::spawn(fibonacci(n)))).await;
        assert_eq!(
            (values[0].as_ref().unwrap(), BUILDS.load(Relaxed)),
            (&23_416_728_348_467_685, 81)
        );
    });
}

#[test]
fn a_task_waits_for_a_thread_and_a_thread_for_a_task() {
    watchdog(|| {
        let registry = Registry::new();
        let results = with_waiter(
            |pause| registry.get_or_init("a", || (pause(), 1).1),
            || block_on(registry.get_or_init_async("a", || async { 2 })),
        );
        assert_eq!(results, (Ok(&1), Ok(&1)));
        let results = with_waiter(
            |pause| block_on(registry.get_or_init_async("b", || async { (pause(), 1).1 })),
            || registry.get_or_init("b", || 2),
        );
        assert_eq!(results, (Ok(&1), Ok(&1)));
    });
}

#[test]
fn a_builder_that_fails_panics_or_is_cancelled_hands_over_to_a_waiter() {
    watchdog(|| {
        for end in ["fail", "panic", "cancel"] {
            let (registry, (go, gate)) = (Registry::new(), oneshot::channel());
            let builder = started(registry.get_or_try_init_async("a", || async {
                gate.await.unwrap();
                if end == "fail" { Err(io::Error::other("own")) } else { planned_panic() }
            }));
            let waiter = registry.get_or_init_async("a", || async { 2 });
            let stop = async {
                go.send(()).unwrap();
                match end {
                    "fail" => assert_eq!(builder.await.unwrap_err().to_string(), "own"),
                    "panic" => {
                        assert!(panic::AssertUnwindSafe(builder).catch_unwind().await.is_err())
                    }
                    _ => drop(builder),
                }
            };
            assert_eq!(block_on(async { join!(waiter, stop) }).0, Ok(&2));
        }
    });
}

#[test]
fn joined_lookups_of_one_name_are_no_cycle_and_a_joined_cycle_is() {
    watchdog(|| {
        let registry = Registry::new();
        let leaf = || registry.get_or_init_async("leaf", yield_now);
        let back = || async { registry.get_or_init_async("root", pending).await.copied() };
        let root = || async {
            let (first, second, third) =
                join!(leaf(), leaf(), registry.get_or_try_init_async("branch", back));
            assert_eq!((first, second), (Ok(&()), Ok(&())));
            assert_eq!(cycle(third), ["root", "branch"]);
        };
        block_on(registry.get_or_init_async("root", root)).unwrap();
    });
}

#[test]
fn a_cycle_through_a_spawned_task_a_thread_and_two_registries_is_seen() {
    static NAMES: Registry<()> = Registry::new();
    static NUMBERS: KeyedRegistry<u8, ()> = KeyedRegistry::new();
    on_tokio(|| async {
        let in_thread = || async {
            let context = BuildContext::current();
            let ask = move || context.run(|| NAMES.define("a", ()).copied());
            tokio::task::spawn_blocking(ask).await.unwrap()
        };
        let in_task = || async {
            let ask = NUMBERS.get_or_try_init_async(&7, in_thread);
            tokio::spawn(BuildContext::current().wrap(ask)).await.unwrap().copied()
        };
        assert_eq!(cycle(NAMES.get_or_try_init_async("a", in_task).await), ["a", "7"]);
    });
}

#[test]
fn an_executor_in_a_builder_needs_no_context_for_its_other_tasks() {
    fn unrelated_task_under(executor: fn() -> BuildContext) -> Result<(), Error> {
        let (registry, mut pool) = (Arc::new(Registry::new()), LocalPool::new());
        let shared = Arc::clone(&registry);
        let ask = async move { shared.get_or_init_async("a", pending).await.copied() };
        let unrelated = pool.spawner().spawn_local_with_handle(ask).unwrap();
        let build = || {
            let own = BuildContext::current().wrap(async {
                yield_now().await;
                assert_eq!(cycle(registry.get_or_init_async("a", pending).await), ["a"]);
            });
            executor().run(|| pool.run_until(own));
        };
        registry.get_or_init("a", build).unwrap();
        pool.run_until(unrelated)
    }
    watchdog(|| {
        assert_eq!(cycle(unrelated_task_under(BuildContext::current)), ["a"]);
        assert_eq!(unrelated_task_under(BuildContext::none), Ok(()));
    });
}

#[test]
fn a_task_that_outlives_its_build_meets_no_false_cycle() {
    watchdog(|| {
        let (registry, (go, gate)) = (Registry::new(), oneshot::channel());
        let mut context = BuildContext::none();
        let build = || (context = BuildContext::current(), gate.map(Result::unwrap)).1;
        let builder = started(registry.get_or_init_async("a", build));
        let ask_for_a = || async { registry.get_or_init_async("a", pending).await.copied() };
        let slow = started(registry.get_or_try_init_async("slow", ask_for_a));
        go.send(()).unwrap();
        block_on(builder).unwrap();
        let orphan = started(context.wrap(registry.get_or_init_async("slow", pending)));
        assert_eq!(block_on(async { join!(orphan, slow) }), (Ok(&()), Ok(&())));
    });
}

#[test]
fn a_cancelled_builders_destructors_still_work_for_its_build() {
    struct AskOnDrop<'a>(&'a Registry<()>);
    impl Drop for AskOnDrop<'_> {
        fn drop(&mut self) {
            assert_eq!(cycle(self.0.define("a", ())), ["a"]);
        }
    }
    watchdog(|| {
        let registry = Registry::new();
        drop(started(registry.get_or_init_async("a", || async {
            let _ask = AskOnDrop(&registry);
            pending().await
        })));
        assert_eq!(registry.define("a", ()), Ok(&()));
    });
}

/// The lookup of "a" is building it when "b", which "a" waits for, takes it over.
#[test]
fn a_builder_that_is_moved_onto_a_cycle_frees_its_name_before_its_error_is_converted() {
    static HASTY: Registry<()> = Registry::with_wait_limit(Duration::ZERO);
    struct Converted(Vec<String>);
    impl From<Error> for Converted {
        fn from(error: Error) -> Self {
            assert_eq!(HASTY.define("a", ()), Ok(&()));
            Self(cycle::<()>(Err(error)))
        }
    }
    let patient = Registry::new();
    let ask_for_b = || async { patient.get_or_try_init_async("b", pending).await.copied() };
    let build_b = || {
        let lookup = HASTY.get_or_try_init_async("a", ask_for_b);
        let outcome = BuildContext::none().run(|| started(lookup)).now_or_never();
        assert!(matches!(outcome, Some(Err(Converted(names))) if names == ["a", "b"]));
    };
    patient.get_or_init("b", build_b).unwrap();
}

#[test]
fn the_wait_limit_holds_with_no_runtime_and_the_build_goes_on() {
    watchdog(|| {
        let distant = Registry::<()>::with_wait_limit(Duration::from_secs(3600));
        let _far_off = [(); 2].map(|()| started(distant.get_or_init_async("a", pending)));
        for wanted in [0, 1, 20].map(Duration::from_millis) {
            let (registry, (go, gate)) = (Registry::with_wait_limit(wanted), oneshot::channel());
            let builder = started(registry.get_or_init_async("a", || gate));
            let error = block_on(registry.get_or_init_async("a", pending)).unwrap_err();
            assert!(matches!(error, Error::TimedOut { limit, .. } if limit == wanted));
            go.send(1).unwrap();
            assert_eq!(block_on(builder), Ok(&Ok(1)));
        }
    });
}

#[test]
fn a_waker_that_panics_silences_no_other_alarm() {
    struct Faulty;
    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            planned_panic();
        }
    }
    watchdog(|| {
        let registry = Registry::<()>::with_wait_limit(Duration::from_millis(20));
        let ask = || registry.get_or_init_async("a", pending);
        let (_builder, mut faulty) = (started(ask()), pin!(ask()));
        _ = faulty.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::new(Faulty))));
        assert!(matches!(block_on(ask()), Err(Error::TimedOut { .. })));
    });
}

/// Starts a waiter on `registry`'s build of "a", and returns it once its limit has passed.
fn overdue(registry: &Registry<u8>, limit: Duration) -> impl Future<Output = Result<&u8, Error>> {
    // On a busy machine the limit may pass within the first poll.
    let waiter = std::iter::repeat_with(|| Box::pin(registry.get_or_init_async("a", pending)))
        .find_map(|mut waiter| waiter.as_mut().now_or_never().is_none().then_some(waiter));
    let since = Instant::now();
    while since.elapsed() < limit {
        thread::yield_now();
    }
    waiter.unwrap()
}

#[test]
fn one_limit_covers_all_the_attempts_that_a_lookup_waits_for() {
    let limit = Duration::from_millis(50);
    let registry = Registry::with_wait_limit(limit);
    let first = started(registry.get_or_init_async("a", pending));
    let waiter = overdue(&registry, limit);
    drop(first);
    let _second = started(registry.get_or_init_async("a", pending));
    assert!(matches!(waiter.now_or_never(), Some(Err(Error::TimedOut { .. }))));
}

#[test]
fn a_waiter_that_is_polled_late_still_gets_the_value() {
    let (limit, (go, gate)) = (Duration::from_millis(5), oneshot::channel());
    let registry = Registry::with_wait_limit(limit);
    let builder = started(registry.get_or_init_async("a", || gate.map(Result::unwrap)));
    let waiter = overdue(&registry, limit);
    go.send(1).unwrap();
    assert_eq!((builder.now_or_never(), waiter.now_or_never()), (Some(Ok(&1)), Some(Ok(&1))));
}

#[test]
fn the_future_is_send_whatever_the_error_and_needs_nothing_to_be() {
    struct Local(#[expect(dead_code, reason = "it makes the type local")] std::rc::Rc<Error>);
    impl From<Error> for Local {
        fn from(error: Error) -> Self {
            Self(error.into())
        }
    }
    fn is_send(_: impl Send) {}
    let paths = KeyedRegistry::<std::path::Path, u8>::new();
    is_send(paths.get_or_try_init_async("a".as_ref(), || async { Ok::<_, Local>(1) }));

    let (local, key) = (KeyedRegistry::new(), std::rc::Rc::new(1));
    assert_eq!(block_on(local.get_or_init_async(&key, || async { key.clone() })), Ok(&key));
}

/// Enough that quadratic work would trip the watchdog.
#[test]
fn one_build_may_have_many_waiters_and_many_nested_builds() {
    const MANY: usize = 30_000;
    watchdog(|| {
        let registry = KeyedRegistry::new();
        let shared = || async { *registry.get_or_init_async(&0, pending).await.unwrap() };
        let keys: Vec<_> = (1..=MANY).collect();
        let root = || async {
            let values =
                join_all(keys.iter().map(|key| registry.get_or_init_async(key, shared))).await;
            values.into_iter().map(Result::unwrap).sum()
        };
        let (go, gate) = oneshot::channel();
        let held = started(registry.get_or_init_async(&0, || gate.map(Result::unwrap)));
        let mut root = pin!(registry.get_or_init_async(&usize::MAX, root));
        assert!(root.as_mut().now_or_never().is_none());
        go.send(1).unwrap();
        assert_eq!(block_on(async { join!(held, root) }), (Ok(&1), Ok(&MANY)));
    });
}

#[test]
fn a_lookup_is_send_even_if_its_error_is_not() {
    fn finish<F: Future + Send>(lookup: F) -> F::Output {
        block_on(lookup)
    }
    let registry = Registry::<()>::new();
    let fail = || async { Err(Box::<dyn std::error::Error>::from("planned")) };
    assert!(finish(registry.get_or_try_init_async("a", fail)).is_err());
}
