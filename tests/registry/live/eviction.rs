//! Eviction changes no answer.

use super::*;
use crate::support::threads::{cycle, watchdog};

#[test]
fn an_evicted_value_is_freed_and_its_users_stay_until_an_edit_reaches_them() {
    let sheet = Sheet::new(&[("A", "b"), ("b", "1")]);
    sheet.load("A");
    let words = Arc::downgrade(&sheet.words("b").unwrap());
    sheet.words.evict_if(|_, _| true);
    sheet.cells.evict_if(|name, sum| (name, *sum) == ("b", 1));
    assert_eq!((words.strong_count(), kept(&sheet.cells)), (0, vec!["A".to_owned()]));
    sheet.write("b", "2");
    assert_eq!(sheet.load("A").0, 2);
}

#[test]
fn a_value_that_is_built_again_has_the_users_that_the_evicted_one_had() {
    let sheet = Sheet::new(&[("A", "b c"), ("b", "1"), ("c", "2")]);
    sheet.load("A");
    sheet.cells.evict_if(|name, _| name == "b");
    sheet.write("c", "2 # comment");
    assert_eq!(sheet.load("b"), (1, "sum b".into()));
    assert_eq!(sheet.load("A"), (3, "parse c".into()));
    sheet.write("b", "1 # comment");
    assert_eq!(sheet.load("A"), (3, "parse b".into()));
    sheet.write("b", "5");
    assert_eq!(sheet.load("A").0, 7);
}

#[test]
fn a_suspect_is_confirmed_through_an_evicted_value_and_may_be_evicted_itself() {
    let sheet = Sheet::new(&[("A", "b"), ("b", "1")]);
    sheet.load("A");
    sheet.write("b", "1 # comment");
    sheet.cells.evict_if(|name, _| name == "b");
    assert_eq!(sheet.load("A"), (1, "parse b".into()));
    sheet.write("b", "1");
    sheet.cells.evict_if(|_, _| true);
    assert_eq!(remembered(&sheet.cells), [""; 0]);
}

#[test]
fn evict_unused_frees_what_no_lookup_has_returned_since_its_previous_call() {
    let sheet = Sheet::new(&[("a", "b"), ("b", "1"), ("c", "2"), ("d", "c")]);
    sheet.load("a");
    sheet.load("c");
    sheet.cells.evict_unused();
    assert_eq!(kept(&sheet.cells), ["b", "a", "c"]);
    sheet.cells.get("a");
    sheet.load("d");
    sheet.cells.evict_unused();
    assert_eq!(kept(&sheet.cells), ["a", "c", "d"]);
    sheet.cells.evict_unused();
    assert_eq!(remembered(&sheet.cells), [""; 0]);
}

#[test]
fn evicted_values_that_used_each_other_are_forgotten_whole() {
    let registry = Live::new();
    let in_b = || (registry.get("absent"), cycle(registry.get_or_init("a", || ())));
    build(&registry, "page", || build(&registry, "a", || build(&registry, "b", in_b)));
    registry.evict_if(|key, ()| key != "page");
    assert_eq!(remembered(&registry), ["a", "absent", "b", "page"]);
    registry.evict_if(|_, ()| true);
    assert_eq!(remembered(&registry), [""; 0]);
}

#[test]
fn a_predicate_may_use_the_registry_and_a_value_that_it_replaces_is_not_evicted() {
    watchdog(|| {
        let registry = Live::new();
        registry.get_or_init("a", || 1).unwrap();
        registry.evict_if(|key, _| {
            (registry.invalidate(key), registry.get_or_init(key, || 2)).1.is_ok()
        });
        assert_eq!(registry.get("a").as_deref(), Some(&2));
    });
}

#[test]
fn a_long_chain_is_evicted_without_recursion_and_still_carries_an_edit() {
    struct Link(#[expect(dead_code, reason = "it is only held")] Option<Arc<Link>>);
    watchdog(|| {
        let (links, pages) = (LiveRegistry::<u32, Link>::new(), Live::new());
        for link in 1..=100_000 {
            links.get_or_init(&link, || Link(links.get(&(link - 1)))).unwrap();
        }
        build(&pages, "page", || links.get(&100_000));
        links.evict_if(|_, _| true);
        assert_eq!((links.len(), pages.len()), (0, 1));
        links.invalidate(&0);
        assert!(pages.is_empty());
    });
}
