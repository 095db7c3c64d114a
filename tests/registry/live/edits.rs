//! Set values, whole edits and consistent reads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use onceload::{Edit, consistent};

use super::*;
use crate::support::threads::{on_threads, watchdog, with_waiter};

#[test]
fn a_set_value_forgets_what_was_built_from_the_old_one_or_from_its_absence() {
    let (files, pages) = (Live::new(), Live::new());
    let page = || *pages.get_or_init("page", || files.get("file").map(|it| *it)).unwrap();
    assert_eq!(page(), None);
    for version in [1, 2] {
        files.set("file", version);
        assert_eq!(page(), Some(version));
    }
    files.invalidate("file");
    assert_eq!(page(), None);
}

#[test]
fn a_set_value_stays_until_its_own_key_is_edited() {
    let registry = Live::new();
    for key in ["replaced", "equal"] {
        registry.get_or_init(key, || registry.get("file").map_or(1, |_| 0)).unwrap();
    }
    registry.set("replaced", 2);
    assert!(!registry.set_if_changed("equal", 1));
    registry.invalidate("file");
    registry.evict_if(|_, _| true);
    registry.evict_unused();
    registry.evict_unused();
    assert_eq!(format!("{registry:?}"), r#"{"equal": 1, "replaced": 2}"#);
    assert_eq!(remembered(&registry), ["equal", "replaced"]);
}

#[test]
fn a_set_value_wins_over_a_build_under_way() {
    watchdog(|| {
        let registry = Live::new();
        let set = || {
            (registry.set("a", 2), assert_eq!(registry.get_or_init("a", || 3).as_deref(), Ok(&2)))
        };
        let (built, waited) = with_waiter(
            |pause| registry.get_or_init("a", || (pause(), on_threads(1, |_| set()), 1).2),
            || registry.get_or_init("a", || 4),
        );
        assert_eq!(
            [built, waited, registry.get_or_init("a", || 5)].map(|it| *it.unwrap()),
            [1, 2, 2]
        );
    });
}

#[test]
fn setting_an_equal_value_is_no_edit() {
    let sheet = Sheet::new(&[("a", "1")]);
    sheet.load("a");
    let read = consistent(|| (sheet.cell("a"), sheet.files.set_if_changed("a", "1".into())));
    assert_eq!((read, sheet.load("a")), (Some((Ok(1), false)), (1, String::new())));
    assert!(
        sheet.files.set_if_changed("a", "2".into()) && sheet.files.set_if_changed("b", "".into())
    );
    assert_eq!(sheet.load("a").0, 2);
}

#[test]
fn an_edit_does_nothing_until_it_is_applied_and_its_last_change_of_a_key_wins() {
    let (files, numbers) = (Live::new(), LiveRegistry::<(u8, u8), u8>::new());
    files.set("kept", 0);
    let edit = || {
        let mut edit = Edit::new();
        edit.set(&files, &String::from("twice"), 1);
        edit.invalidate(&files, "kept");
        edit.set(&files, "gone", 2);
        edit.set(&numbers, &(1, 2), 3);
        edit.set(&files, "twice", 4);
        edit.invalidate(&files, "gone");
        assert_eq!(remembered(&files), ["kept"]);
        edit
    };
    drop(edit());
    edit().apply();
    assert_eq!(format!("{files:?} {numbers:?}"), r#"{"twice": 4} {(1, 2): 3}"#);
    assert_eq!(remembered(&files), ["twice"]);
}

#[test]
fn a_consistent_read_fails_only_if_an_edit_reaches_what_it_has_looked_up() {
    type Change = fn(&Sheet);
    let edits: [(Change, bool); 7] = [
        (|sheet| sheet.write("unread", "1"), true),
        (|sheet| sheet.write("later", "1"), true),
        (|sheet| sheet.cells.evict_if(|_, _| true), true),
        (|sheet| sheet.write("b", "2"), false),
        (|sheet| sheet.write("absent", "2"), false),
        (|sheet| sheet.cells.invalidate("a"), false),
        (|sheet| (sheet.cells.evict_if(|_, _| true), sheet.write("b", "2")).1, false),
    ];
    for (row, (edit, is_whole)) in edits.into_iter().enumerate() {
        let sheet = Sheet::new(&[("a", "b"), ("b", "1")]);
        let read = consistent(|| {
            let context = BuildContext::current();
            on_threads(1, |_| context.run(|| (sheet.cell("a"), sheet.files.get("absent"))));
            from_outside(|| edit(&sheet));
            assert_eq!(context.is_stale(), !is_whole);
            sheet.cell("later")
        });
        assert_eq!(read.is_some(), is_whole, "row {row}");
        assert!(!remembered(&sheet.files).contains(&"absent".to_owned()) || row == 4);
    }
}

#[test]
fn a_discarded_value_is_no_edit_but_an_edit_of_what_it_used_is() {
    for is_edited in [false, true] {
        let registry = Live::new();
        let read = consistent(|| {
            build(&registry, "a", || (registry.get("file"), BuildContext::current().discard()));
            from_outside(|| registry.invalidate(if is_edited { "file" } else { "other" }));
        });
        assert_eq!((read.is_none(), remembered(&registry)), (is_edited, vec![]));
    }
}

#[test]
fn the_lookups_of_a_consistent_read_are_uses_of_the_build_around_it() {
    let registry = Live::new();
    build(&registry, "page", || consistent(|| consistent(|| registry.get("file"))).unwrap());
    assert_eq!(kept(&registry), ["page"]);
    registry.invalidate("file");
    assert_eq!(remembered(&registry), [""; 0]);
}

/// Each edit moves a unit from one file to the other, so their sum never changes.
#[test]
fn no_kept_value_and_no_consistent_read_sees_half_of_an_edit() {
    watchdog(|| {
        let sheet = Sheet::new(&[("Total", "a b"), ("a", "0"), ("b", "3000")]);
        let is_over = AtomicBool::new(false);
        let read = |_| {
            while !is_over.load(Relaxed) {
                let sum = consistent(|| sheet.cell("b").unwrap() + sheet.cell("a").unwrap());
                sheet.cell("Total").unwrap();
                assert_eq!(
                    (sum.unwrap_or(3000), sheet.cells.get("Total").map_or(3000, |it| *it)),
                    (3000, 3000)
                );
                sheet.runs();
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| on_threads(2, read));
            for moved in 1..=3000 {
                let mut edit = Edit::new();
                edit.set(&sheet.files, "a", moved.to_string());
                edit.set(&sheet.files, "b", (3000 - moved).to_string());
                edit.apply();
                sheet.cell("Total").unwrap();
            }
            is_over.store(true, Relaxed);
        });
    });
}

#[test]
fn a_consistent_read_of_a_key_that_is_being_forgotten_sees_no_half_either() {
    watchdog(|| {
        let (registry, is_over) = (Live::<u8>::new(), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..2000 {
                    let mut edit = Edit::new();
                    ["a", "b"].iter().for_each(|key| edit.set(&registry, key, 1));
                    edit.apply();
                    registry.clear();
                }
                is_over.store(true, Relaxed);
            });
            while !is_over.load(Relaxed) {
                assert_ne!(consistent(|| registry.get("a") == registry.get("b")), Some(false));
            }
        });
    });
}
