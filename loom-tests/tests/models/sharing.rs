//! Errors that go to a build's waiters.

use loom_tests::Failure::Build;

use super::*;

/// Every builder fails with its own number, so two equal errors are one shared error.
#[test]
fn a_waiter_gets_the_error_of_the_build_that_it_waited_for() {
    let outcomes = Outcomes::default();
    let seen = outcomes.clone();
    bounded(2, move || {
        let (registry, builds) = (registry::<()>(), Builds::default());
        let fail = move || match registry.get_or_try_init_shared("a", || Err(builds.record())) {
            Err(Build(number)) => *number,
            other => panic!("{other:?}"),
        };
        let shared = fail.clone();
        let [one, other] = on_threads(move |_| shared());
        seen.note(if one == other { "shared" } else { "one after the other" });
        assert_eq!(fail(), one.max(other) + 1, "an error outlived its build");
    });
    outcomes.are(["shared", "one after the other"]);
}

/// The waiter has begun to wait before the builder fails, so it may not build.
#[test]
fn an_error_is_there_by_the_time_that_its_waiter_wakes() {
    bounded(3, || {
        let registry = registry::<()>();
        let start = |number| {
            let registry = Arc::clone(&registry);
            let fail = move || async move { Err((pause().await, number).1) };
            let mut lookup =
                Box::pin(
                    async move { registry.get_or_try_init_shared_async("a", fail).await.copied() },
                );
            assert!(poll_once(lookup.as_mut()).is_pending());
            lookup
        };
        let (builder, waiter) = (start(1), start(2));
        let waiter = spawn(|| block_on(waiter));
        assert_eq!(
            [block_on(builder), waiter.join().unwrap()],
            [(); 2].map(|()| Err(Build(1.into())))
        );
    });
}
