//! An equal value spares its users.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;
use crate::support::threads::{planned_panic, watchdog, with_waiter};

#[test]
fn an_edit_builds_again_only_as_far_as_values_differ() {
    let sheet = Sheet::new(&[("a", "b c"), ("b", "d"), ("c", "d 1"), ("d", "2 3")]);
    let first = sheet.cells.get_or_derive("a", &sheet, Sheet::sum).unwrap();
    sheet.write("d", "2 3 # comment");
    assert_eq!(sheet.load("a"), (11, "parse d".into()));
    sheet.write("d", "3 2");
    assert_eq!(sheet.load("a"), (11, "parse d, sum d".into()));
    assert!(Arc::ptr_eq(&first, &sheet.cells.get("a").unwrap()));
    sheet.write("c", "d 2");
    assert_eq!(sheet.load("a"), (12, "parse c, sum c, sum a".into()));
}

#[test]
fn a_suspect_is_kept_and_not_served() {
    let sheet = Sheet::new(&[("A", "b"), ("b", "1"), ("c", "2")]);
    sheet.load("A");
    sheet.load("c");
    sheet.write("b", "1 # comment");
    assert_eq!((sheet.cells.get("A"), sheet.cells.get("b")), (None, None));
    assert_eq!(Vec::from_iter(sheet.cells.iter()), [("c".to_owned(), Arc::new(2))]);
    assert_eq!(
        (kept(&sheet.cells), format!("{:?}", sheet.cells)),
        (vec!["c".into()], r#"{"c": 2}"#.into())
    );
    assert_eq!(sheet.load("A"), (1, "parse b".into()));
    assert_eq!(kept(&sheet.cells), ["b", "A", "c"]);
}

#[test]
fn an_ordinary_value_can_be_confirmed_but_never_comes_out_equal() {
    let sheet = Sheet::new(&[("a", "B"), ("B", "c"), ("c", "2 3"), ("top", "a")]);
    sheet.load("top");
    sheet.write("c", "3 2");
    assert_eq!(sheet.load("top"), (5, "parse c, sum c".into()));
    sheet.write("B", "c 0");
    assert_eq!(sheet.load("top"), (5, "parse B, sum a, sum B".into()));
}

#[test]
fn confirming_stops_at_the_first_difference_so_an_import_that_is_gone_is_not_built() {
    let sheet = Sheet::new(&[("a", "b c"), ("b", "1"), ("c", "2")]);
    sheet.load("a");
    sheet.write("c", "3");
    sheet.write("a", "b");
    assert_eq!(sheet.load("a"), (1, "parse a, sum a".into()));
    sheet.write("c", "4");
    assert_eq!(kept(&sheet.cells), ["b", "a"]);
}

#[test]
fn many_doubts_are_all_confirmed_in_their_order() {
    let names: Vec<_> = (0..50).map(|n| format!("n{n}")).collect();
    let sheet = Sheet::new(&[("a", &names.join(" "))]);
    sheet.load("a");
    names.iter().rev().for_each(|name| sheet.write(name, "# comment"));
    let parses: Vec<_> = names.iter().map(|name| format!("parse {name}")).collect();
    assert_eq!(sheet.load("a"), (0, parses.join(", ")));
}

#[test]
fn invalidating_a_derived_key_forgets_its_value_and_its_ordinary_users() {
    let sheet = Sheet::new(&[("A", "1")]);
    sheet.load("A");
    let words = Arc::downgrade(&sheet.words("A").unwrap());
    sheet.words.invalidate("A");
    assert_eq!((words.strong_count(), sheet.load("A")), (0, (1, "sum A, parse A".into())));
}

#[test]
fn the_state_is_held_weakly_and_a_value_whose_state_has_gone_counts_as_different() {
    let (registry, state) = (Arc::new(Live::<u8>::new()), Arc::new(Sheet::new(&[("f", "")])));
    let sheet = Arc::clone(&*state);
    let read =
        |sheet: &Arc<Arc<Sheet>>, _: &str| Ok::<_, Error>(sheet.files.get("f").map_or(0, |_| 1));
    registry
        .get_or_try_init("page", || Ok::<_, Error>(*registry.get_or_derive("part", &state, read)?))
        .unwrap();
    assert_eq!(Arc::strong_count(&state), 1);
    drop(state);
    sheet.write("f", "");
    assert_eq!(*registry.get_or_init("page", || 2).unwrap(), 2);
}

#[test]
fn each_value_keeps_its_own_builder_and_state() {
    let registry = Arc::new(LiveRegistry::<u8, u8>::new());
    let states: Vec<_> = (0..10).map(|n| Arc::new((Arc::clone(&registry), n))).collect();
    let part = |n: u8| {
        let read = |state: &Arc<(Arc<LiveRegistry<u8, u8>>, u8)>, _: &u8| {
            Ok::<_, Error>((state.0.get(&200), state.1).1)
        };
        *registry.get_or_derive(&n, &states[usize::from(n)], read).unwrap()
    };
    registry.get_or_init(&100, || (0..10).map(part).sum()).unwrap();
    registry.set(&200, 0);
    assert_eq!(*registry.get_or_init(&100, || unreachable!()).unwrap(), 45);
}

#[test]
fn a_failure_or_a_panic_in_a_kept_builder_is_met_by_its_user() {
    fn part(sheet: &Arc<Sheet>) -> io::Result<Arc<u32>> {
        sheet.cells.get_or_derive("part", sheet, |sheet, _| {
            match sheet.files.get("f").unwrap().as_str() {
                "fail" => Err(io::Error::other("planned")),
                "panic" => planned_panic(),
                _ => Ok(1),
            }
        })
    }
    let sheet = Sheet::new(&[]);
    let catch = || panic::catch_unwind(AssertUnwindSafe(|| part(&sheet).map_or(2, |one| *one)));
    for (text, expected) in [("", 1), ("fail", 2), ("", 1), ("panic", 3), ("", 1)] {
        sheet.write("f", text);
        assert_eq!(*sheet.cells.get_or_init("page", || catch().unwrap_or(3)).unwrap(), expected);
    }
}

#[test]
fn a_value_that_holds_a_failure_is_spared_while_its_cause_comes_out_equal() {
    let sheet = Sheet::new(&[("f", "bad")]);
    let part = || {
        sheet
            .cells
            .get_or_try_init("part", || sheet.words("f")?[0].parse().map_err(io::Error::other))
    };
    let page = |otherwise| {
        *sheet.cells.get_or_init("page", || part().map_or(otherwise, |it| *it)).unwrap()
    };
    assert_eq!(page(1), 1);
    sheet.write("f", "bad # comment");
    assert_eq!(page(2), 1);
    sheet.write("f", "7");
    assert_eq!(page(3), 7);
}

#[test]
fn an_edit_that_comes_while_a_suspect_is_confirmed_leaves_it_suspect() {
    let sheet = Sheet::new(&[("b", "1"), ("trigger", "")]);
    let top = || {
        let edits = |sheet: &Arc<Sheet>, _: &str| {
            if !sheet.files.get("trigger").unwrap().is_empty() {
                from_outside(|| sheet.write("b", "2"));
            }
            Ok::<_, Error>(0)
        };
        let sum =
            || Ok::<_, Error>(sheet.cell("b")? + *sheet.cells.get_or_derive("c", &sheet, edits)?);
        *sheet.cells.get_or_try_init("top", sum).unwrap()
    };
    assert_eq!(top(), 1);
    sheet.write("trigger", "now");
    assert_eq!((top(), sheet.cells.get("top")), (1, None));
    assert_eq!(top(), 2);
}

#[test]
fn a_lookup_waits_for_another_that_is_building_what_it_must_confirm() {
    watchdog(|| {
        let sheet = Sheet::new(&[("A", "b"), ("b", "2 3")]);
        sheet.load("A");
        sheet.write("b", "3 2");
        let slow_words = |pause: &dyn Fn()| (pause(), vec!["4".to_owned()]).1;
        let (_, waited) = with_waiter(
            |pause| sheet.words.get_or_init("b", || slow_words(pause)),
            || sheet.cell("A"),
        );
        assert_eq!(waited, Ok(4));
    });
}

struct Chain {
    file: LiveRegistry<(), Option<u32>>,
    links: LiveRegistry<u32, Link>,
    runs: AtomicUsize,
}

/// It holds the link below, as a module may hold its imports.
struct Link(u32, #[expect(dead_code, reason = "it is only held")] Option<Arc<Link>>);

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Chain {
    fn loaded(links: u32) -> Arc<Self> {
        let chain = Arc::new(Self {
            file: LiveRegistry::new(),
            links: LiveRegistry::new(),
            runs: 0.into(),
        });
        chain.file.set(&(), Some(1));
        (0..=links).for_each(|link| _ = chain.link(link).unwrap());
        chain
    }

    fn link(self: &Arc<Self>, link: u32) -> io::Result<Arc<Link>> {
        self.links.get_or_derive(&link, self, |this, link| {
            this.runs.fetch_add(1, Relaxed);
            match link.checked_sub(1) {
                Some(below) => this.link(below).map(|below| Link(below.0, Some(below))),
                None => {
                    Ok(Link(this.file.get(&()).unwrap().ok_or(io::ErrorKind::InvalidData)?, None))
                }
            }
        })
    }

    /// Edits the file, and gives the value at the top and how many builders that took.
    fn edit(self: &Arc<Self>, file: Option<u32>, top: u32) -> (Option<u32>, usize) {
        self.runs.store(0, Relaxed);
        self.file.set(&(), file);
        (self.link(top).ok().map(|link| link.0), self.runs.load(Relaxed))
    }
}

#[test]
fn a_long_chain_is_confirmed_and_built_again_without_recursion() {
    watchdog(|| {
        let chain = Chain::loaded(100_000);
        assert_eq!(chain.edit(Some(1), 100_000), (Some(1), 1));
        assert_eq!(chain.edit(Some(2), 100_000), (Some(2), 100_001));
    });
}

#[test]
fn a_chain_that_fails_at_the_bottom_takes_linear_work() {
    crate::support::threads::watchdog_with_stack(64 << 20, || {
        let (value, runs) = Chain::loaded(2000).edit(None, 2000);
        assert!(value.is_none() && runs < 2200, "{runs} builders ran");
    });
}

#[test]
fn a_value_that_holds_a_failure_is_not_spared_because_a_later_success_comes_out_equal() {
    let sheet = Sheet::new(&[("flaky", "1")]);
    let flaky = || {
        sheet.cells.get_or_derive("flaky", &sheet, |sheet, name| {
            let is_first_run = sheet.runs.lock().unwrap().is_empty();
            let sum = sheet.sum(name)?;
            if is_first_run { Err(io::Error::other("planned")) } else { Ok(sum) }
        })
    };
    let user = || *sheet.cells.get_or_init("User", || flaky().map_or(666, |sum| *sum)).unwrap();
    assert_eq!((user(), *flaky().unwrap()), (666, 1));
    sheet.write("flaky", "0 1");
    assert_eq!(user(), 1);
}
