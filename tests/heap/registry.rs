//! What the registry allocates, and that it gives it all back.

use std::hint::black_box;
use std::time::Duration;
use std::{io, panic};

use onceload::{LiveRegistry, Registry};
use stats_alloc::{Region, Stats};

use crate::support::stress::Stress;
use crate::support::threads::{planned_panic, pool, watchdog_with_stack};
use crate::{HEAP, alone};

#[test]
fn the_heap_holds_only_built_names() {
    let _alone = alone();
    watchdog_with_stack(64 << 20, || {
        an_empty_registry_and_a_warm_lookup_allocate_nothing();
        a_million_failed_names_keep_nothing();
        a_deep_nest_that_fails_keeps_nothing();
        a_name_costs_at_most_200_bytes_whatever_its_value();
        contention_leaks_nothing();
        reloading_for_ever_keeps_nothing();
        a_live_hit_allocates_nothing();
        a_live_registry_gives_back_what_it_forgets();
        a_live_key_loses_its_short_lived_users();
        a_live_build_that_repeats_its_lookups_keeps_each_once();
        builders_that_note_a_cycle_keep_linear_memory();
        retrying_a_failing_key_with_many_uses_keeps_nothing();
        consistent_reads_in_a_builder_keep_nothing();
        eviction_frees_values_and_building_them_again_keeps_nothing();
        a_builders_own_registries_do_not_pile_up_under_a_lasting_user();
        #[cfg(feature = "async")]
        tasks::allocate_nothing_when_warm_and_keep_nothing_when_cancelled();
    });
}

fn measure(work: impl FnOnce()) -> Stats {
    let region = Region::new(HEAP);
    work();
    region.change()
}

fn kept(change: Stats) -> isize {
    change.bytes_allocated as isize - change.bytes_deallocated as isize
}

fn an_empty_registry_and_a_warm_lookup_allocate_nothing() {
    let (warm, long) = (Registry::new(), "n".repeat(100));
    warm.define("a", 1).and(warm.define(&long, 2)).unwrap();
    let look = || {
        let empty = black_box(Registry::<u8>::new());
        assert_eq!((empty.get("a"), empty.len(), empty.iter().count()), (None, 0, 0));
        assert_eq!((warm.get("a"), warm.get("b"), warm.iter().count()), (Some(&1), None, 2));
        assert_eq!(warm.get_or_init(&long, || 0), Ok(&2));
    };
    // The harness's own thread may still be allocating during the first tries.
    assert_eq!((0..1000).map(|_| measure(look).allocations).min(), Some(0));
}

fn a_million_failed_names_keep_nothing() {
    // On a busy machine the harness's own thread may still be allocating during the first try.
    let is_small = |_| kept_by_a_million_failed_names() < 8192;
    assert!((0..2).any(is_small));
}

fn kept_by_a_million_failed_names() -> isize {
    let registry = Registry::<()>::new();
    let change = measure(|| {
        for name in (0..1_000_000).map(|name| name.to_string()) {
            if name.ends_with("000") {
                panic::catch_unwind(|| registry.get_or_init(&name, || planned_panic()))
                    .unwrap_err();
            } else {
                let fail = || Err(io::Error::from(io::ErrorKind::NotFound));
                registry.get_or_try_init(&name, fail).unwrap_err();
            }
        }
    });
    assert!(registry.is_empty());
    kept(change)
}

fn a_deep_nest_that_fails_keeps_nothing() {
    fn descend(registries: &[Registry<()>; 2], level: usize) -> io::Result<()> {
        let build = || match level {
            10_000 => Err(io::ErrorKind::NotFound.into()),
            _ => descend(registries, level + 1),
        };
        registries[usize::from(level > 5000)].get_or_try_init(&level.to_string(), build).copied()
    }
    let registries = [Registry::new(), Registry::new()];
    let change = measure(|| drop(descend(&registries, 0).unwrap_err()));
    assert!(kept(change) < 32_768, "{change:?}");
}

fn a_name_costs_at_most_200_bytes_whatever_its_value() {
    const NAMES: usize = 100_000;
    const VALUE: usize = 256;
    for width in [6, 100] {
        let registry = Registry::new();
        let define =
            |name| assert!(registry.define(&format!("{name:width$}"), [0u8; VALUE]).is_ok());
        let held = kept(measure(|| (0..NAMES).for_each(define)));
        assert!(held as usize <= NAMES * (width + VALUE + 200), "{held} bytes");
        assert!(held + kept(measure(|| drop(registry))) < 1024);
    }
}

fn contention_leaks_nothing() {
    let pool = pool(16);
    let batch = |batch: u64| {
        kept(measure(|| {
            for (round, wait_limit) in (0..).zip([Duration::MAX, Duration::from_micros(50)]) {
                for cycles in [true, false] {
                    Stress { wait_limit, cycles }.round(&pool, 2 * batch + round);
                }
            }
        }))
    };
    // rayon and parking_lot keep a little on first use, whereas a leak would grow with most batches.
    let growth: Vec<_> = (0..30).map(batch).collect();
    assert!(growth.iter().filter(|bytes| **bytes > 0).count() <= 10, "{growth:?}");
}

fn reloading_for_ever_keeps_nothing() {
    let mut registry: Registry<()> = (0..100).map(|name| (name.to_string(), ())).collect();
    let change = measure(|| {
        for _ in 0..20_000 {
            assert_eq!((registry.remove("7"), registry.define("7", ())), (Some(()), Ok(&())));
        }
    });
    assert!(kept(change) < 32_768, "{change:?}");
}

fn a_live_hit_allocates_nothing() {
    let (text, pairs) = (LiveRegistry::<str, ()>::new(), LiveRegistry::<(u8, u8), ()>::new());
    let look = || drop((text.get_or_init("a", || ()), pairs.get_or_init(&(1, 2), || ())));
    assert_eq!((0..1000).map(|_| measure(look).allocations).min(), Some(0));
}

fn a_live_registry_gives_back_what_it_forgets() {
    let registry = LiveRegistry::<u32, ()>::new();
    let change = measure(|| {
        for key in 1..=30_000 {
            let look = || drop((registry.get(&(key - 1)), registry.get(&(u32::MAX - key))));
            registry.get_or_init(&key, look).unwrap();
        }
        registry.invalidate(&0);
    });
    assert!(registry.is_empty() && kept(change) < 65_536, "{change:?}");
}

/// Half of the users are invalidated, and half fail on a cycle.
fn a_live_key_loses_its_short_lived_users() {
    let registry = LiveRegistry::<u32, ()>::new();
    let change = measure(|| {
        for key in (2..40_000).step_by(2) {
            let ask = |key| registry.get_or_init(&key, || ()).map(drop);
            let ring = || registry.get_or_try_init(&(key + 1), || ask(0).and(ask(key))).map(drop);
            registry.get_or_try_init(&key, ring).unwrap_err();
            registry.get_or_try_init(&key, || ask(0)).unwrap();
            registry.invalidate(&key);
        }
    });
    assert!(registry.len() == 1 && kept(change) < 65_536, "{change:?}");
}

fn a_live_build_that_repeats_its_lookups_keeps_each_once() {
    let registry = LiveRegistry::<str, ()>::new();
    let fail = || Err((registry.get("absent"), io::Error::from(io::ErrorKind::NotFound)).1);
    let look =
        |_| drop((registry.get_or_init("hit", || ()), registry.get_or_try_init("bad", fail)));
    let change = measure(|| drop(registry.get_or_init("a", || (0..20_000).for_each(look))));
    assert!(registry.len() == 2 && kept(change) < 32_768, "{change:?}");
}

/// Each module imports the next, and then the first, which closes a long cycle.
fn builders_that_note_a_cycle_keep_linear_memory() {
    const MODULES: u32 = 1000;
    fn load(registry: &LiveRegistry<u32, bool>, module: u32) -> bool {
        let build = || (module == MODULES || load(registry, module + 1)) && !load(registry, 1);
        registry.get_or_init(&module, build).is_ok_and(|met_cycles| *met_cycles)
    }
    let registry = LiveRegistry::new();
    let change = measure(|| assert!(load(&registry, 1)));
    assert!(
        registry.len() == MODULES as usize && kept(change) < 400 * MODULES as isize,
        "{change:?}"
    );
}

fn retrying_a_failing_key_with_many_uses_keeps_nothing() {
    let registry = LiveRegistry::<u32, ()>::new();
    let fail =
        || Err(((2..200).for_each(|key| _ = registry.get(&key)), io::Error::other("planned")).1);
    let retry = || drop(registry.get_or_try_init(&1, fail).unwrap_err());
    registry.get_or_init(&0, retry).unwrap();
    let change = measure(|| (0..500).for_each(|_| retry()));
    assert!(registry.len() == 1 && kept(change) < 8192, "{change:?}");
}

fn consistent_reads_in_a_builder_keep_nothing() {
    let registry = LiveRegistry::<str, ()>::new();
    let read = |_| assert_eq!(onceload::consistent(|| registry.get("absent")), Some(None));
    read(0);
    let change = measure(|| drop(registry.get_or_init("a", || (0..10_000).for_each(read))));
    assert!(registry.len() == 1 && kept(change) < 32_768, "{change:?}");
}

fn eviction_frees_values_and_building_them_again_keeps_nothing() {
    let (trees, sizes) = (LiveRegistry::<u32, Vec<u8>>::new(), LiveRegistry::<u32, usize>::new());
    let size = |key| trees.get_or_init(&key, || vec![0; 10_000]).unwrap().len();
    let change = measure(|| {
        for key in (0..100).cycle().take(2000) {
            assert_eq!(*sizes.get_or_init(&key, || size(key)).unwrap(), size(key));
            trees.evict_if(|_, _| true);
        }
    });
    assert!(sizes.len() == 100 && kept(change) < 100 * 1000, "{change:?}");
}

/// Each attempt at the part reads the file through a new registry, and the page is never edited.
fn a_builders_own_registries_do_not_pile_up_under_a_lasting_user() {
    for fails in [false, true] {
        let (files, values) = (LiveRegistry::<str, u32>::new(), LiveRegistry::<str, u32>::new());
        let build = || {
            let scratch = LiveRegistry::<str, u32>::new();
            let inner = || scratch.get_or_init("inner", || *files.get("file").unwrap());
            let number = *scratch.get_or_init("outer", || *inner().unwrap())?;
            if fails { Err(std::io::Error::other("no")) } else { Ok(number) }
        };
        let part = || values.get_or_try_init("part", build).map_or(0, |number| *number);
        files.set("file", 1);
        values.get_or_init("page", part).unwrap();
        let change = measure(|| {
            for _ in 0..1000 {
                values.evict_if(|key, _| key == "part");
                part();
            }
        });
        assert!(values.contains_key("page") && kept(change) < 100_000, "{change:?}");
        files.set("file", 2);
        assert!(!values.contains_key("page"));
    }
}

#[cfg(feature = "async")]
mod tasks {
    use std::future::pending;

    use futures::FutureExt;

    use super::*;

    pub fn allocate_nothing_when_warm_and_keep_nothing_when_cancelled() {
        let registry = Registry::with_wait_limit(Duration::from_secs(3600));
        registry.define("warm", ()).unwrap();
        let hit = || assert!(registry.get_or_init_async("warm", pending).now_or_never().is_some());
        assert_eq!((0..1000).map(|_| measure(hit).allocations).min(), Some(0));

        let start = |name: String| {
            let registry = &registry;
            let mut task =
                Box::pin(async move { registry.get_or_init_async(&name, pending).await });
            assert!(task.as_mut().now_or_never().is_none());
            task
        };
        let _builder = start("held".to_owned());
        for names in [|_| "held".to_owned(), |name: u32| name.to_string()] {
            let change = measure(|| drop((0..10_000).map(names).map(start).collect::<Vec<_>>()));
            assert!(kept(change) < 65_536, "{change:?}");
        }
    }
}
