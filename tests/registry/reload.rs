//! Forgetting names, through `&mut`.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use onceload::{Error, KeyedRegistry, Registry};

use crate::support::threads::{on_threads, planned_panic, watchdog};

#[test]
fn it_agrees_with_a_list_under_random_builds_and_removals() {
    watchdog(|| {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut registry, mut model) = (KeyedRegistry::<u8, u32>::new(), Vec::new());
        for step in 0..10_000 {
            let key = random.u8(..100);
            let place = model.iter().position(|(other, _)| *other == key);
            assert_eq!(
                registry.get(&key),
                place.map(|place| &model[place]).map(|(_, value)| value)
            );
            match random.u16(..500) {
                0 => (registry.clear(), model.clear()).0,
                1..5 => {
                    let keep = |key: &u8, value: &mut u32| (*value += 1, !key.is_multiple_of(3)).1;
                    registry.retain(keep);
                    model.retain_mut(|(key, value)| keep(key, value));
                }
                5..10 => registry = registry.into_iter().collect(),
                10..250 => assert_eq!(registry.remove(&key), place.map(|it| model.remove(it).1)),
                _ => model.extend(registry.define(&key, step).map(|_| (key, step))),
            }
            assert_eq!((registry.len(), registry.is_empty()), (model.len(), model.is_empty()));
            assert!(registry.iter().eq(model.iter().map(|(key, value)| (key, value))));
        }
    });
}

/// Enough that quadratic work would trip the watchdog.
#[test]
fn many_names_may_be_removed_one_by_one_and_rebuilt_by_many_threads() {
    const NAMES: usize = 100_000;
    watchdog(|| {
        let mut registry: KeyedRegistry<usize, bool> = (0..NAMES).map(|key| (key, false)).collect();
        (0..NAMES)
            .filter(|key| key % 3 > 0)
            .for_each(|key| assert!(!registry.remove(&key).unwrap()));
        on_threads(4, |_| {
            (0..NAMES).for_each(|key| {
                assert_eq!(registry.get_or_init(&key, || true), Ok(&(key % 3 > 0)))
            });
        });
        assert_eq!((registry.len(), registry.iter().count()), (NAMES, NAMES));
    });
}

#[test]
fn each_value_is_dropped_when_it_is_forgotten() {
    let alive = Rc::new(());
    let mut registry: Registry<_> =
        ["a", "b", "c", "d"].map(|it| (it, alive.clone())).into_iter().collect();
    let mut counts = Vec::new();
    registry.remove("a");
    counts.push(Rc::strong_count(&alive) - 1);
    registry.retain(|name, _| name != "c");
    counts.push(Rc::strong_count(&alive) - 1);
    registry.clear();
    counts.push(Rc::strong_count(&alive) - 1);
    assert_eq!(counts, [3, 2, 0]);
}

#[test]
fn a_panic_in_retain_loses_only_what_was_refused() {
    let mut registry: KeyedRegistry<u8, ()> = (0..6).map(|key| (key, ())).collect();
    let keep = |key: &u8, _: &mut ()| if *key == 3 { planned_panic() } else { *key == 1 };
    panic::catch_unwind(AssertUnwindSafe(|| registry.retain(keep))).unwrap_err();
    registry.define(&0, ()).unwrap();
    assert_eq!(format!("{registry:?}"), "{1: (), 3: (), 4: (), 5: (), 0: ()}");
}

#[test]
fn collecting_keeps_the_last_of_equal_keys_and_gives_owned_keys_back() {
    let pairs = [("a", 1), ("b", 2), ("a", 3)].map(|(path, value)| (PathBuf::from(path), value));
    let registry: KeyedRegistry<Path, u8> = pairs.clone().into_iter().collect();
    assert_eq!((&registry).into_iter().count(), 2);
    assert_eq!(registry.into_iter().collect::<Vec<_>>(), pairs[1..]);
}

#[test]
fn a_clone_is_apart_from_its_original_and_may_be_extended() {
    // Large values are stored differently from small ones.
    fn check<const SIZE: usize>() {
        let original = Registry::new().with_label("app");
        original.define("b", [1; SIZE]).and(original.define("a", [2; SIZE])).unwrap();
        let mut copy = original.clone();
        assert!(copy.iter().eq(&original));
        copy.extend([("b", [3; SIZE]), ("c", [4; SIZE])]);
        assert!(copy.keys().eq(["a", "b", "c"]) && original.keys().eq(["b", "a"]));
        assert!(copy.contains_key("c") && !original.contains_key("c"));
        assert!(copy.define("a", [0; SIZE]).unwrap_err().to_string().contains("in app"));
        copy.retain(|_, value| (value[0] += 1, value[0] > 3).1);
        assert!(copy.into_iter().map(|(_, value)| value[0]).eq([4, 5]));
    }
    check::<1>();
    check::<100>();
}

#[test]
fn clearing_keeps_the_label_and_the_limit() {
    watchdog(|| {
        let mut registry = Registry::with_wait_limit(Duration::ZERO).with_label("app");
        assert_eq!(registry.remove("a"), None);
        registry.define("a", Vec::new()).unwrap();
        registry.clear();
        let ask = |_| registry.get_or_init("a", Vec::new).is_err_and(is_labelled_timeout);
        assert_eq!(registry.get_or_init("a", || on_threads(1, ask)), Ok(&vec![true]));
    });
}

fn is_labelled_timeout(error: Error) -> bool {
    matches!(error, Error::TimedOut { build, .. } if build.label() == Some("app"))
}
