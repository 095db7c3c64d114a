//! The live registry's four promises.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Weak};
use std::time::Duration;
use std::{io, panic, thread};

use onceload::{BuildContext, Error, LiveRegistry, Registry};

use crate::support::threads::{cycle, on_threads, planned_panic, watchdog, with_waiter};

type Live<V = ()> = LiveRegistry<str, V>;

/// Builds `key` by running `inside`, and panics if it has a value already.
#[track_caller]
fn build<R>(registry: &Live, key: &str, inside: impl FnOnce() -> R) {
    let mut has_run = false;
    registry.get_or_init(key, || has_run = (inside(), true).1).unwrap();
    assert!(has_run, "{key} had a value");
}

/// Starts a build of `key` that runs `inside` and then fails.
fn fail<R>(registry: &Live, key: &str, inside: impl FnOnce() -> R) {
    registry.get_or_try_init(key, || Err((inside(), io::Error::other("planned")).1)).unwrap_err();
}

fn kept<V: Send + Sync + 'static>(registry: &Live<V>) -> Vec<String> {
    let keys: Vec<_> = registry.keys().collect();
    assert_eq!((registry.len(), registry.is_empty()), (keys.len(), keys.is_empty()));
    keys
}

/// The keys that the registry remembers, whether or not they have a value.
fn remembered(registry: &Live) -> Vec<String> {
    let mut keys = Vec::new();
    registry.invalidate_if(|key| (keys.push(key.to_owned()), false).1);
    keys.sort();
    keys
}

#[test]
fn a_hit_a_build_a_miss_and_a_failure_are_all_uses() {
    let lookups: [fn(&Live); 7] = [
        |files| _ = files.get("old").unwrap(),
        |files| _ = files.get_or_init("old", || unreachable!()).unwrap(),
        |files| build(files, "new", || ()),
        |files| assert_eq!(files.get("new"), None),
        |files| assert!(!files.contains_key("new")),
        |files| fail(files, "new", || ()),
        |files| _ = panic::catch_unwind(|| files.get_or_init("new", || planned_panic())),
    ];
    for (row, look_up) in lookups.into_iter().enumerate() {
        let (used, unused) = if row < 2 { ("old", "new") } else { ("new", "old") };
        let (files, pages) = (Live::new(), Live::new());
        build(&files, "old", || ());
        build(&pages, "other", || ());
        build(&pages, "site", || build(&pages, "page", || look_up(&files)));
        files.invalidate(unused);
        assert_eq!(kept(&pages), ["other", "page", "site"], "row {row}");
        files.invalidate(used);
        assert_eq!(kept(&pages), ["other"], "row {row}");
    }
}

#[test]
fn what_a_forgotten_value_used_stays_and_only_its_latest_build_counts() {
    let registry = Live::new();
    build(&registry, "page", || build(&registry, "old", || ()));
    registry.invalidate("page");
    build(&registry, "page", || build(&registry, "new", || ()));
    registry.invalidate("old");
    assert_eq!(format!("{registry:?}"), r#"{"new": (), "page": ()}"#);
}

#[test]
fn a_miss_is_reached_through_the_value_that_its_key_gets_later() {
    let registry = Live::new();
    build(&registry, "page", || registry.get("part"));
    build(&registry, "part", || registry.get("file"));
    registry.invalidate("file");
    assert_eq!(kept(&registry), [""; 0]);
}

#[test]
fn a_value_that_holds_a_failure_is_forgotten_with_its_cause() {
    // A failed build that used few keys is recorded differently from one that used many.
    for files in [1, 100] {
        let (live, fixed) = (Live::new(), Registry::<()>::new());
        let read = || (0..files).for_each(|file| drop(live.get(&file.to_string())));
        build(&live, "nested", || fail(&live, "a", || fail(&live, "b", read)));
        build(&live, "keyed", || {
            fixed.get_or_try_init("c", || Err((read(), io::Error::other("")).1))
        });
        build(&live, "panicked", || {
            panic::catch_unwind(|| {
                live.get_or_init("d", || {
                    read();
                    planned_panic()
                })
            })
        });
        build(&live, "b", || ());
        live.invalidate("0");
        assert_eq!(kept(&live), ["b"]);
    }
}

#[test]
fn a_value_that_holds_a_cycle_is_forgotten_when_the_ring_is_broken_anywhere() {
    for edited in ["a", "b", "c", "a's file", "b's file", "c's file"] {
        let (files, modules) = (Live::new(), Live::new());
        let in_c = || (files.get("c's file"), cycle(modules.get_or_init("a", || ())));
        let in_b = || (files.get("b's file"), build(&modules, "c", in_c));
        fail(&modules, "a", || (files.get("a's file"), fail(&modules, "b", in_b)));
        assert_eq!(kept(&modules), ["c"]);
        if edited.len() == 1 { &modules } else { &files }.invalidate(edited);
        assert_eq!((remembered(&modules), remembered(&files)), (vec![], vec![]), "{edited}");
    }
}

#[test]
fn a_value_that_holds_a_cycle_uses_what_a_keyed_build_on_it_had_used() {
    let (live, fixed) = (Live::new(), Registry::new());
    let in_b = || cycle(fixed.get_or_init("a", || ()));
    fixed.get_or_init("a", || (live.get("file"), build(&live, "b", in_b)).1).unwrap();
    assert_eq!(kept(&live), ["b"]);
    live.invalidate("file");
    assert_eq!(remembered(&live), [""; 0]);
}

#[test]
fn a_cycle_through_both_kinds_of_registry_is_seen() {
    let (live, fixed) = (Live::new().with_label("live"), Registry::new().with_label("fixed"));
    let inner = || fixed.get_or_try_init("b", || live.get_or_init("a", || ()).map(drop)).copied();
    let error = live.get_or_try_init("a", inner).unwrap_err();
    assert!(error.to_string().ends_with(r#""a" in live -> "b" in fixed -> "a" in live"#));
}

#[test]
fn a_lookup_is_a_use_of_the_build_whose_context_it_is_in() {
    let (registry, fixed) = (Live::new(), Registry::new());
    let read = || registry.get("file");
    build(&registry, "helped", || {
        let context = BuildContext::current();
        on_threads(1, |_| context.run(read))
    });
    #[cfg(feature = "rayon")]
    build(&registry, "isolated", || onceload::isolate(|| rayon::join(|| (), read)));
    build(&registry, "apart", || (BuildContext::none().run(read), on_threads(1, |_| read())));
    let mut expired = BuildContext::none();
    build(&registry, "ended", || expired = BuildContext::current());
    expired.run(read);
    fixed.get_or_init("never forgotten", read).unwrap();
    build(&registry, "keyed hit", || fixed.get("never forgotten"));
    registry.invalidate("file");
    assert_eq!(kept(&registry), ["apart", "ended", "keyed hit"]);
}

#[test]
fn uses_pass_through_a_registry_that_has_been_dropped() {
    let registry = Live::new();
    build(&registry, "page", || build(&Live::new(), "scratch", || registry.get("file")));
    assert_eq!(kept(&registry), ["page"]);
    registry.invalidate("file");
    assert_eq!(kept(&registry), [""; 0]);
}

#[test]
fn an_invalidated_build_runs_to_its_end_and_a_later_lookup_waits_and_builds_again() {
    let invalidations: [fn(&Live<u8>); 4] = [
        |registry| registry.invalidate("page"),
        |registry| registry.invalidate("file"),
        |registry| registry.invalidate_if(|key| key == "page"),
        Live::clear,
    ];
    watchdog(move || {
        for invalidate in invalidations {
            let registry = Live::new();
            let (first, later) = with_waiter(
                |start_waiter| {
                    registry.get_or_init("page", || {
                        registry.get("file");
                        on_threads(1, |_| invalidate(&registry));
                        start_waiter();
                        1
                    })
                },
                || registry.get_or_init("page", || 2),
            );
            assert_eq!((*first.unwrap(), *later.unwrap()), (1, 2));
            assert_eq!(registry.get("page").as_deref(), Some(&2));
        }
    });
}

#[test]
fn a_build_that_gets_a_value_which_was_not_kept_is_not_kept_either() {
    let registry = Live::new();
    let part = || (registry.get("file"), registry.invalidate("file"));
    build(&registry, "site", || build(&registry, "page", || build(&registry, "part", part)));
    assert_eq!(remembered(&registry), [""; 0]);
}

#[test]
fn a_key_that_is_invalidated_before_a_build_uses_it_does_no_harm() {
    let registry = Live::new();
    build(&registry, "page", || (registry.invalidate("file"), registry.get("file")));
    assert_eq!(kept(&registry), ["page"]);
}

#[test]
fn the_label_and_the_wait_limit_outlast_a_clear() {
    static REGISTRY: Live = Live::with_wait_limit(Duration::ZERO).with_label("app");
    watchdog(|| {
        build(&REGISTRY, "a", || {
            REGISTRY.clear();
            let error = BuildContext::none().run(|| REGISTRY.get_or_init("a", || ())).unwrap_err();
            assert!(matches!(error, Error::TimedOut { build, .. } if build.label() == Some("app")));
        });
    });
}

#[test]
fn an_absent_key_is_remembered_only_while_something_kept_has_used_it() {
    let registry = Live::new();
    registry.get("asked outside any build");
    fail(&registry, "hen", || fail(&registry, "egg", || registry.get_or_init("hen", || ())));
    assert_eq!(remembered(&registry), [""; 0]);
    build(&registry, "a", || registry.get("absent"));
    build(&registry, "b", || (registry.get("absent"), registry.get("a")));
    registry.invalidate("b");
    assert_eq!(remembered(&registry), ["a", "absent"]);
    registry.invalidate("a");
    assert_eq!(remembered(&registry), [""; 0]);
}

#[test]
fn values_that_used_each_other_are_freed_with_their_last_arc() {
    for is_dropped in [false, true] {
        let (registry, mut context) = (Live::new(), BuildContext::none());
        build(&registry, "a", || {
            context = BuildContext::current();
            build(&registry, "b", || cycle(registry.get_or_init("a", || ())));
        });
        let (held, other) = (registry.get("a").unwrap(), registry.get("b").unwrap());
        let other: Weak<()> = Arc::downgrade(&{ other });
        if is_dropped {
            drop(registry)
        } else {
            registry.invalidate("b")
        }
        assert_eq!((Arc::strong_count(&held), other.strong_count()), (1, 0));
    }
}

#[test]
fn a_predicate_and_a_values_drop_may_use_the_registry() {
    struct Busy(bool);
    impl Drop for Busy {
        fn drop(&mut self) {
            if self.0 {
                use_the_registry();
            }
        }
    }
    static REGISTRY: Live<Busy> = Live::new();
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    fn use_the_registry() {
        CALLS.fetch_add(1, Relaxed);
        REGISTRY.get_or_init("a", || Busy(false)).unwrap();
        REGISTRY.invalidate("a");
    }
    watchdog(|| {
        REGISTRY.get_or_init("a", || Busy(true)).unwrap();
        REGISTRY.invalidate("a");
        REGISTRY.get_or_init("a", || (REGISTRY.invalidate("a"), Busy(true)).1).unwrap();
        REGISTRY.get_or_init("b", || Busy(true)).unwrap();
        REGISTRY.invalidate_if(|_| (use_the_registry(), true).1);
        assert_eq!((CALLS.load(Relaxed), REGISTRY.len()), (4, 0));
    });
}

#[test]
fn a_panic_in_the_predicate_still_invalidates_what_it_chose() {
    let (files, pages) = (Live::new(), Live::new());
    for key in ["a", "b", "c"] {
        build(&pages, key, || build(&files, key, || ()));
    }
    let mut chosen = None;
    let choose_one = |key: &str| match chosen {
        None => chosen.replace(key.to_owned()).is_none(),
        Some(_) => planned_panic(),
    };
    panic::catch_unwind(panic::AssertUnwindSafe(|| files.invalidate_if(choose_one))).unwrap_err();
    assert!(kept(&pages).len() == 2 && !kept(&pages).contains(&chosen.unwrap()));
    assert_eq!(kept(&files), kept(&pages));
}

#[test]
fn a_panic_in_a_values_drop_leaves_the_invalidation_whole() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            planned_panic();
        }
    }
    watchdog(|| {
        let (bombs, pages) = (Live::new(), Live::new());
        build(&pages, "page", || bombs.get_or_init("bomb", || Bomb).map(drop));
        panic::catch_unwind(|| bombs.invalidate("bomb")).unwrap_err();
        assert!(pages.is_empty() && bombs.is_empty());
        pages.clear();
    });
}

/// Each value holds the one before it, as a module may hold its imports.
#[test]
fn a_long_chain_is_forgotten_and_dropped_without_recursion() {
    struct Link(#[expect(dead_code, reason = "it is only held")] Option<Arc<Link>>);
    const LINKS: u32 = 200_000;
    watchdog(|| {
        for is_dropped in [false, true] {
            let registry = LiveRegistry::<u32, Link>::new();
            for link in 1..=LINKS {
                registry.get_or_init(&link, || Link(registry.get(&(link - 1)))).unwrap();
            }
            if !is_dropped {
                registry.invalidate(&0);
                assert!(registry.is_empty());
            }
        }
    });
}

#[test]
fn a_key_is_built_once_between_invalidations_however_many_threads_ask() {
    watchdog(|| {
        let (registry, builds, turn) = (Live::new(), AtomicUsize::new(0), Barrier::new(8));
        on_threads(8, |_| {
            for round in 0..200 {
                let build = || (thread::yield_now(), builds.fetch_add(1, Relaxed)).1;
                assert_eq!(*registry.get_or_init("a", build).unwrap(), round);
                if turn.wait().is_leader() {
                    registry.invalidate("a");
                }
                turn.wait();
            }
        });
    });
}

#[cfg(feature = "async")]
mod tasks {
    use std::future::pending;

    use futures::FutureExt;
    use futures::channel::oneshot;

    use super::*;

    /// The keys and values borrow for `'static`, which is where proving `Send` can go wrong.
    #[test]
    fn a_spawned_task_uses_keys_for_the_build_whose_context_it_has() {
        static REGISTRY: LiveRegistry<(u8, &str), &str> = LiveRegistry::new();
        let part =
            || REGISTRY.get_or_try_init_shared_async(&(1, "part"), || async { Ok::<_, &str>("") });
        let page = REGISTRY.get_or_try_init_async(&(0, "page"), move || async move {
            tokio::spawn(BuildContext::current().wrap(part())).await.unwrap().unwrap();
            Ok::<_, Error>("")
        });
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(runtime.spawn(page)).unwrap().unwrap();
        assert_eq!(REGISTRY.len(), 2);
        REGISTRY.invalidate(&(1, "part"));
        assert!(REGISTRY.is_empty());
    }

    #[test]
    fn a_lookup_that_changes_hands_is_a_use_of_the_build_that_finishes_it() {
        let (registry, (finish, finished)) = (Live::new(), oneshot::channel());
        let slow = || async { (registry.get("file"), finished.await.unwrap()).1 };
        let mut builder = Box::pin(registry.get_or_init_async("part", slow));
        let mut waiter = Box::pin(registry.get_or_init_async("part", pending));
        assert!(builder.as_mut().now_or_never().is_none());
        assert!(waiter.as_mut().now_or_never().is_none());
        finish.send(()).unwrap();
        build(&registry, "a", || builder.now_or_never().unwrap());
        build(&registry, "b", || waiter.now_or_never().unwrap());
        registry.invalidate("file");
        assert_eq!(remembered(&registry), [""; 0]);
    }

    #[test]
    fn a_cancelled_lookup_is_a_use_and_leaves_nothing_else() {
        let registry = Live::new();
        let cancel =
            || assert!(registry.get_or_init_async("part", pending).now_or_never().is_none());
        cancel();
        assert_eq!(remembered(&registry), [""; 0]);
        build(&registry, "page", cancel);
        registry.invalidate("part");
        assert_eq!(remembered(&registry), [""; 0]);
    }
}
