//! Readers that take no lock, while a name is published.

use super::*;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// With `before` names built, one thread publishes the next while another runs `read`.
///
/// `read` tells whether it saw the new name, and both answers must occur. The writer starts first
/// because loom remembers only the last access to an atomic, and the writer's own load of the
/// length would hide an earlier reader's.
fn while_publishing(before: usize, read: fn(&Registry<Builds>, usize) -> bool) {
    let answers = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let tally = Arc::clone(&answers);
    exhaustively(move || {
        let registry = registry();
        let shared = Arc::clone(&registry);
        let publish = move |name| {
            let build = || {
                let value = Builds::default();
                value.record();
                value
            };
            shared.get_or_init(name, build).unwrap();
        };
        NAMES.into_iter().take(before).for_each(&publish);
        let reader = spawn(move || read(&registry, before));
        publish(NAMES[before]);
        tally[usize::from(reader.join().unwrap())].fetch_add(1, Ordering::Relaxed);
    });
    assert!(answers.iter().all(|count| count.load(Ordering::Relaxed) > 0), "{answers:?}");
}

fn found_then_counted(registry: &Registry<Builds>, before: usize) -> bool {
    let Some(value) = registry.get(NAMES[before]) else { return false };
    assert_eq!((value.count(), registry.len()), (1, before + 1));
    true
}

fn counted_then_found(registry: &Registry<Builds>, before: usize) -> bool {
    let counted = registry.len() > before;
    if counted {
        assert_eq!(registry.get(NAMES[before]).map(Builds::count), Some(1));
    }
    counted
}

fn earlier_names_stay(registry: &Registry<Builds>, before: usize) -> bool {
    assert_eq!(registry.get(NAMES[0]).map(Builds::count), Some(1));
    let listed: Vec<_> = registry.iter().map(|(name, _)| name).collect();
    assert!(listed == NAMES[..before] || listed == NAMES[..=before], "{listed:?}");
    listed.len() > before
}

// The first, second and fourth names each start a level. The third joins one that is being read.

#[test]
fn a_name_that_is_found_is_whole_and_counted() {
    (0..4).for_each(|before| while_publishing(before, found_then_counted));
}

#[test]
fn a_name_that_is_counted_is_found() {
    (0..4).for_each(|before| while_publishing(before, counted_then_found));
}

#[test]
fn growth_never_hides_an_earlier_name() {
    (1..4).for_each(|before| while_publishing(before, earlier_names_stay));
}

/// The builder of "a" publishes "b" and then joins the reader, which deadlocks if `get` waits.
#[test]
fn get_does_not_wait_for_a_build() {
    exhaustively(|| {
        let registry = registry();
        let shared = Arc::clone(&registry);
        let reader = spawn(move || shared.get("a").is_some());
        let build = || {
            registry.define("b", true).unwrap();
            reader.join().unwrap()
        };
        assert_eq!(registry.get_or_init("a", build), Ok(&false));
    });
}

/// Two publishers race: for the first two levels, within one level, and across the start of one.
#[test]
fn racing_publishers_are_all_found_and_keep_one_order() {
    for before in [0, 1, 2] {
        bounded(2, move || {
            let registry = registry();
            NAMES[..before].iter().for_each(|name| _ = registry.define(name, ()));
            let list = |registry: &Registry<()>| -> Vec<_> {
                let found =
                    registry.iter().inspect(|(name, _)| registry.get(name).copied().unwrap());
                found.map(|(name, _)| name.to_owned()).collect()
            };
            let shared = Arc::clone(&registry);
            let other = spawn(move || shared.define(NAMES[before], ()).is_ok());
            registry.define(NAMES[before + 1], ()).unwrap();
            let early = list(&registry);
            assert!(early.iter().any(|name| name == NAMES[before + 1]) && other.join().unwrap());
            let all = list(&registry);
            assert!(all.len() == before + 2 && all.starts_with(&early), "{early:?} then {all:?}");
        });
    }
}
