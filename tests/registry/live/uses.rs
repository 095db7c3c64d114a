//! What counts as a use, and what an invalidation forgets and frees.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Weak};
use std::time::Duration;
use std::{io, panic, thread};

use onceload::{BuildContext, Error, LiveRegistry, Registry};

use super::{Live, build, fail, from_outside, kept, remembered};
use crate::support::threads::{cycle, on_threads, planned_panic, watchdog, with_waiter};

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
    fixed.get_or_init("never forgotten", || BuildContext::current().untracked().run(read)).unwrap();
    build(&registry, "untracked", || BuildContext::current().untracked().run(read));
    build(&registry, "keyed hit", || fixed.get("never forgotten"));
    registry.invalidate("file");
    assert_eq!(kept(&registry), ["apart", "ended", "untracked", "keyed hit"]);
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

#[test]
fn a_keyed_build_that_has_used_a_live_key_gives_an_error_in_place_of_its_value() {
    let (live, fixed) = (Live::new(), Registry::new().with_label("fixed"));
    let lookups: [fn(&Live); 4] = [
        |live| _ = live.get("absent"),
        |live| _ = live.get_or_init("present", || ()),
        |live| _ = onceload::consistent(|| live.get("present")),
        |live| _ = Registry::new().get_or_init("nested", || live.contains_key("present")),
    ];
    for look_up in lookups {
        let error = fixed.get_or_init("a", || look_up(&live)).unwrap_err();
        assert!(matches!(&error, Error::BuiltFromLive { name, .. } if name == "a"));
        assert!(error.to_string().starts_with(r#"cannot keep "a" in fixed for good, as it was"#));
        assert_eq!(io::Error::from(error).kind(), io::ErrorKind::InvalidInput);
    }
    assert!(fixed.is_empty());
    assert_eq!(fixed.get_or_init("a", || _ = (live.len(), live.invalidate("b"))), Ok(&()));
    assert_eq!(remembered(&live), ["present"]);
}

#[test]
fn a_value_that_met_a_timeout_is_not_kept_and_nor_is_one_built_from_it() {
    let (live, fixed) =
        (Live::with_wait_limit(Duration::ZERO), Registry::with_wait_limit(Duration::ZERO));
    let time_outs: [&dyn Fn() -> Error; 2] =
        [&|| live.get_or_init("slow", || ()).unwrap_err(), &|| {
            fixed.get_or_init("slow", || ()).unwrap_err()
        }];
    let pages = || {
        for time_out in time_outs {
            let page = || assert!(matches!(time_out(), Error::TimedOut { .. }));
            build(&live, "site", || build(&live, "page", page));
            assert_eq!(remembered(&live), ["slow"]);
        }
    };
    let untracked = |work: &dyn Fn()| BuildContext::current().untracked().run(work);
    fixed
        .get_or_init("slow", || untracked(&|| build(&live, "slow", || from_outside(pages))))
        .unwrap();
}

#[test]
fn a_discarded_value_reaches_its_caller_and_its_waiters_and_nothing_keeps_it() {
    watchdog(|| {
        let (parts, pages) = (Live::<u8>::new(), Live::<u8>::new());
        let page = |name, part: &dyn Fn() -> u8| {
            pages.get_or_try_init(name, || parts.get_or_init("part", part).map(|part| *part))
        };
        let (first, waited) = with_waiter(
            |pause| page("first", &|| (pause(), BuildContext::current().discard(), 1).2),
            || page("second", &|| 2),
        );
        assert_eq!((*first.unwrap(), *waited.unwrap()), (1, 1));
        assert_eq!((remembered(&parts), remembered(&pages)), (vec![], vec![]));
    });
}

#[test]
fn a_builder_can_tell_that_it_has_been_overtaken() {
    let (registry, mut expired) = (Live::new(), BuildContext::none());
    let is_stale = || BuildContext::current().is_stale();
    build(&registry, "page", || {
        expired = BuildContext::current();
        registry.get("file");
        registry.invalidate("other file");
        assert!(!is_stale());
        registry.invalidate("file");
        assert!(is_stale());
        build(&registry, "part", || assert!(!is_stale()));
    });
    assert!(!is_stale() && !expired.is_stale());
    assert_eq!(kept(&registry), ["part"]);
}

#[test]
fn listing_the_keys_as_a_long_chain_is_forgotten_does_not_recurse() {
    struct Link(#[expect(dead_code, reason = "it is only held")] Option<Arc<Link>>);
    watchdog(|| {
        let registry = LiveRegistry::<u32, Link>::new();
        for link in 1..=100_000 {
            registry.get_or_init(&link, || Link(registry.get(&(link - 1)))).unwrap();
        }
        let (keys, values) = (registry.keys(), registry.iter());
        registry.invalidate(&0);
        assert_eq!(values.take(10).count(), 10);
        assert!(keys.eq(1..=100_000));
    });
}

#[test]
fn a_registry_that_has_been_used_may_get_another_label() {
    let registry = Live::new().with_label("old");
    build(&registry, "a", || ());
    let registry = registry.with_label("new");
    let context = || format!("{:?}", BuildContext::current());
    build(&registry, "b", || assert_eq!(context(), r#"BuildContext(Some("b" in new))"#));
}
