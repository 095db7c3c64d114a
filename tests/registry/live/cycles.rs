//! Cycles that edits make and break, and values that hold one.

use std::sync::Barrier;
use std::thread;

use onceload::{BuildContext, Error, Registry, waits};

use super::*;
use crate::support::threads::{cycle, watchdog};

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
fn a_value_that_holds_a_cycle_through_a_keyed_build_is_not_kept() {
    let (live, fixed) = (Live::new(), Registry::new());
    let in_b = || cycle(fixed.get_or_init("a", || ()));
    fixed.get_or_init("a", || (live.get("file"), build(&live, "b", in_b)).1).unwrap_err();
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
fn a_cycle_through_an_untracked_lookup_is_seen_and_depends_on_the_whole_ring() {
    let (files, modules) = (Live::<()>::new(), Live::new());
    let in_b =
        || (files.get("b's file"), build(&modules, "c", || cycle(modules.get_or_init("a", || ()))));
    build(&modules, "a", || BuildContext::current().untracked().run(|| fail(&modules, "b", in_b)));
    files.invalidate("b's file");
    assert_eq!(kept(&modules), ["a"]);
}

/// The old `a` imports `b`. After the edit `b` imports `a`, and `a` nothing. Each in turn is the last
/// to wait.
#[test]
fn a_cycle_with_an_overtaken_build_on_it_is_that_builds_error() {
    watchdog(|| {
        for is_old_one_last in [false, true] {
            let modules = Live::<&str>::new().with_label("reversed");
            let edited = Barrier::new(2);
            let until_one_waits = || {
                while !waits().iter().any(|it| it.awaited().label() == Some("reversed")) {
                    thread::yield_now();
                }
            };
            let old_a = || {
                modules.get("a's file");
                from_outside(|| modules.invalidate("a's file"));
                edited.wait();
                edited.wait();
                if is_old_one_last {
                    until_one_waits();
                }
                modules.get_or_init("b", || "old b").map(|_| "old a")
            };
            let new_b = || {
                edited.wait();
                if !is_old_one_last {
                    until_one_waits();
                }
                modules.get_or_init("a", || "new a").map(|_| "new b")
            };
            thread::scope(|scope| {
                let old = scope.spawn(|| modules.get_or_try_init("a", old_a));
                edited.wait();
                assert_eq!(modules.get_or_try_init("b", new_b).as_deref(), Ok(&"new b"));
                assert_eq!(cycle(old.join().unwrap()), ["b", "a"]);
            });
            assert_eq!(kept(&modules), ["a", "b"]);
        }
    });
}

#[test]
fn a_cycle_that_an_edit_makes_is_seen_through_suspects() {
    for first in ["a", "b", "c"] {
        let sheet = Sheet::new(&[("a", "b"), ("b", "c"), ("c", "1")]);
        sheet.load("a");
        sheet.write("c", "a");
        assert_eq!(cycle(sheet.cell(first)).len(), 3);
        sheet.write("c", "2");
        assert_eq!(sheet.load("a").0, 2);
    }
}

/// `b` holds the cycle. `a` comes out equal, as it ignores `b`.
#[test]
fn a_value_that_holds_a_cycle_is_not_spared_when_the_ring_comes_out_equal() {
    fn a(sheet: &Arc<Sheet>) -> Result<Arc<u32>, Error> {
        sheet.cells.get_or_derive("a", sheet, |sheet, _| {
            Ok(sheet.words("a")?.iter().inspect(|_| _ = b(sheet)).map(|_| 0).sum())
        })
    }
    fn b(sheet: &Arc<Sheet>) -> u32 {
        let has_cycle = |sheet: &Arc<Sheet>, _: &str| Ok::<_, Error>(a(sheet).is_err().into());
        *sheet.cells.get_or_derive("b", sheet, has_cycle).unwrap()
    }
    let sheet = Sheet::new(&[("a", "b")]);
    a(&sheet).unwrap();
    assert_eq!(b(&sheet), 1);
    sheet.write("a", "");
    a(&sheet).unwrap();
    assert_eq!(b(&sheet), 0);
}

/// `Top` only peeks at `low`, so `low` may come to ask for `Top` with no cycle.
#[test]
fn confirming_a_key_that_was_only_peeked_at_makes_no_cycle() {
    let sheet = Sheet::new(&[("low", "1"), ("Top", "7")]);
    let top =
        || *sheet.cells.get_or_init("Top", || sheet.cells.get("low").map_or(7, |_| 8)).unwrap();
    let low = |sheet: &Arc<Sheet>, name: &str| Ok::<_, Error>(sheet.sum(name).unwrap_or(666));
    sheet.cells.get_or_derive("low", &sheet, low).unwrap();
    assert_eq!(top(), 8);
    sheet.write("low", "Top");
    assert_eq!((top(), sheet.cell("low")), (7, Ok(7)));
}
