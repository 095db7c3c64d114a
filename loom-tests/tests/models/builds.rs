//! One build at a time, one success, and failures that go to their own caller.

use std::panic::{self, AssertUnwindSafe};

use super::*;

fn race_for_one_name<const N: usize>() {
    let (registry, builds) = (registry(), Builds::default());
    let values: [_; N] = on_threads(move |_| {
        let value = registry.get_or_init("a", || builds.record()).unwrap();
        assert_eq!((*value, builds.count(), registry.len()), (1, 1, 1));
        std::ptr::from_ref(value).addr()
    });
    assert_eq!(values, [values[0]; N]);
}

#[test]
fn two_threads_on_one_name_share_one_build() {
    bounded(4, race_for_one_name::<2>);
}

#[test]
fn three_threads_on_one_name_share_one_build() {
    bounded(1, race_for_one_name::<3>);
}

#[test]
fn different_names_in_one_shard_are_both_kept() {
    bounded(3, || {
        let registry = registry();
        let shared = Arc::clone(&registry);
        let values = on_threads(move |id| shared.get_or_init(["a", "b"][id], || id).copied());
        assert_eq!(values, [Ok(0), Ok(1)]);
        assert_eq!((registry.get("a"), registry.get("b"), registry.len()), (Some(&0), Some(&1), 2));
    });
}

/// Each builder waits for the other to start, which deadlocks if either holds a lock.
#[test]
fn builds_of_different_names_overlap() {
    bounded(3, || {
        let registry = registry();
        let started = [loom::sync::Notify::new(), loom::sync::Notify::new()];
        let values = on_threads(move |id| {
            let meet = || {
                started[id].notify();
                started[1 - id].wait();
                id
            };
            registry.get_or_init(["a", "b"][id], meet).copied()
        });
        assert_eq!(values, [Ok(0), Ok(1)]);
    });
}

#[test]
fn a_failed_build_passes_to_one_of_its_waiters() {
    bounded(2, || {
        let (registry, builds) = (registry(), Builds::default());
        let mut results: [_; 3] = on_threads(move |_| {
            let mut own = None;
            let result = registry.get_or_try_init("a", || match *own.insert(builds.record()) {
                1 => Err(Failure::Builder),
                later => Ok(later),
            });
            (own, result.copied())
        });
        results.sort_by_key(|(own, _)| *own);
        assert_eq!(results, [(None, Ok(2)), (Some(1), Err(Failure::Builder)), (Some(2), Ok(2))]);
    });
}

#[test]
fn a_panicking_build_passes_to_one_of_its_waiters() {
    bounded(2, || {
        let (registry, builds) = (registry(), Builds::default());
        let mut results: [_; 3] = on_threads(move |_| {
            let build = || match builds.record() {
                1 => panic::resume_unwind(Box::new("planned")),
                later => later,
            };
            panic::catch_unwind(AssertUnwindSafe(|| *registry.get_or_init("a", build).unwrap()))
                .map_err(|panic| *panic.downcast::<&str>().unwrap())
        });
        results.sort();
        assert_eq!(results, [Ok(2), Ok(2), Err("planned")]);
    });
}

#[test]
fn cleaning_up_a_failure_never_removes_a_new_claim() {
    bounded(3, || {
        let (registry, builds) = (registry(), Builds::default());
        let values = on_threads(move |id| {
            if id == 0 {
                let fail = || {
                    builds.record();
                    Err(Failure::Builder)
                };
                let result = registry.get_or_try_init("a", fail);
                assert!(matches!(result, Ok(_) | Err(Failure::Builder)), "{result:?}");
            }
            let value = *registry.get_or_init("a", || builds.record()).unwrap();
            assert_eq!(value, builds.count());
            value
        });
        assert!(values == [1, 1] || values == [2, 2], "{values:?}");
    });
}

#[test]
fn define_against_a_build_has_one_winner() {
    exhaustively(|| {
        let registry = registry();
        let results = on_threads(move |id| match id {
            0 => registry.define("a", "defined").copied(),
            _ => registry.get_or_init("a", || "built").copied(),
        });
        match results {
            [Ok("defined"), Ok("defined")] | [Err(Error::Redefined { .. }), Ok("built")] => {}
            _ => panic!("{results:?}"),
        }
    });
}

#[test]
fn define_against_a_failing_build_wins() {
    exhaustively(|| {
        let registry = registry();
        let results = on_threads(move |id| match id {
            0 => registry.define("a", 1).copied().map_err(Failure::from),
            _ => registry.get_or_try_init("a", || Err(Failure::Builder)).copied(),
        });
        assert!(matches!(results, [Ok(1), Ok(1) | Err(Failure::Builder)]), "{results:?}");
    });
}

#[test]
fn a_waiter_that_gives_up_leaves_the_build_going() {
    bounded(3, || {
        let (registry, builds) = (registry_with_limit(Duration::ZERO), Builds::default());
        let shared = Arc::clone(&registry);
        let results: [_; 2] =
            on_threads(move |_| shared.get_or_init("a", || builds.record()).copied());
        assert!(results.contains(&Ok(1)), "{results:?}");
        assert!(results.iter().all(|r| matches!(r, Ok(1) | Err(Error::TimedOut { .. }))));
        assert_eq!(registry.get("a"), Some(&1));
    });
}
