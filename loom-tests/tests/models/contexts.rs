//! Contexts that are carried to tasks, that expire, and that change between polls.

use std::pin::pin;
use std::task::Poll;

use super::*;

#[test]
fn a_cycle_through_a_wrapped_task_is_reported() {
    bounded(2, || {
        let registry = registry::<()>();
        let results: [_; 2] = on_threads(move |id| {
            let (own, other) = [("a", "b"), ("b", "a")][id];
            let shared = Arc::clone(&registry);
            let ask = async move {
                pause().await;
                shared.get_or_try_init(other, || shared.define(own, ()).copied()).copied()
            };
            let build = || async {
                let task = BuildContext::current().wrap(ask);
                match id {
                    0 => spawn(move || block_on(task)).join().unwrap(),
                    _ => task.await,
                }
            };
            block_on(registry.get_or_try_init_async(own, build)).copied()
        });
        assert!(matches!(results, [Err(Error::Cycle { .. }), Err(Error::Cycle { .. })]));
    });
}

/// `slow` waits for `a` and is never polled again, so its edge stays. A thread that has `a`'s
/// context, and has seen how `a` ended, then asks for `slow`.
fn outlive_a_build(succeeds: bool) {
    let outcomes = Outcomes::default();
    let seen = outcomes.clone();
    exhaustively(move || {
        let (patient, hasty) = (registry(), registry_with_limit(Duration::ZERO));
        let ask_for_a = || async { patient.get_or_init_async("a", pause).await.copied() };
        let mut slow = pin!(hasty.get_or_try_init_async("slow", ask_for_a));
        let (patient_too, hasty_too) = (Arc::clone(&patient), Arc::clone(&hasty));
        let outlive = move || {
            let is_over = if succeeds {
                patient_too.get("a").is_some()
            } else {
                BuildContext::none().run(|| patient_too.define("a", ())).is_ok()
            };
            (is_over, hasty_too.define("slow", ()).copied())
        };
        let mut orphan = None;
        _ = patient.get_or_try_init("a", || {
            assert!(BuildContext::none().run(|| poll_once(slow.as_mut())).is_pending());
            orphan = Some(spawn_in_context(outlive));
            if succeeds { Ok(()) } else { Err(Failure::Builder) }
        });
        match orphan.unwrap().join().unwrap() {
            (true, Err(Error::TimedOut { .. })) => seen.note("expired"),
            (false, Err(Error::Cycle { .. } | Error::TimedOut { .. })) => {}
            other => panic!("{other:?}"),
        }
    });
    outcomes.are(["expired"]);
}

#[test]
fn a_context_has_expired_once_its_value_is_seen() {
    outlive_a_build(true);
}

#[test]
fn a_context_has_expired_once_its_build_has_failed() {
    outlive_a_build(false);
}

/// A lookup of `b` starts outside any build, as `b`'s builder or as its waiter. Then `a`'s builder
/// takes it over, while `b`'s asks for `a`.
#[test]
fn a_lookup_that_changes_hands_takes_its_edge_along() {
    bounded(2, || {
        let registry = registry::<()>();
        let ask_for_a = || async {
            pause().await;
            registry.get_or_init_async("a", pause).await.copied()
        };
        let mut b = pin!(registry.get_or_try_init_async("b", ask_for_a));
        let mut waiter = Box::pin(registry.get_or_init_async("b", pause));
        assert!(poll_once(b.as_mut()).is_pending() && poll_once(waiter.as_mut()).is_pending());
        let shared = Arc::clone(&registry);
        let onlooker = spawn(move || shared.get_or_init("b", || ()).is_ok());
        let build_a = || {
            assert!(BuildContext::none().run(|| poll_once(b.as_mut())).is_pending());
            assert!(matches!(poll_once(waiter.as_mut()), Poll::Ready(Err(Error::Cycle { .. }))));
            assert!(matches!(poll_once(b.as_mut()), Poll::Ready(Err(Error::Cycle { .. }))));
        };
        registry.get_or_init("a", build_a).unwrap();
        assert!(onlooker.join().unwrap());
    });
}
