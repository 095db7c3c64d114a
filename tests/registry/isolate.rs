//! Builders that use rayon.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{panic, thread};

use onceload::{Error, Isolate, Registry, isolate};
use rayon::prelude::*;

use crate::support::threads::{cycle, planned_panic, pool, watchdog, with_waiter};

/// Jobs that pause, so that their threads run out of work and go stealing.
fn parallel_sum() -> u64 {
    (1..=16u64).into_par_iter().inspect(|_| thread::sleep(Duration::from_micros(20))).sum()
}

/// Siblings ask for one name, in each shape of pool where a plain once-cell hangs.
fn against_siblings(build: fn(&Registry<u64>) -> u64) {
    watchdog(move || {
        for (threads, from_outside) in [(1, true), (2, true), (4, true), (4, false), (8, false)] {
            let pool = pool(threads);
            for _ in 0..10 {
                let (registry, builds) = (Registry::new(), AtomicUsize::new(0));
                let ask = || {
                    let counted = || {
                        builds.fetch_add(1, Relaxed);
                        build(&registry)
                    };
                    assert_eq!(registry.get_or_init("shared", counted), Ok(&136));
                };
                if from_outside {
                    pool.in_place_scope(|scope| (0..32).for_each(|_| scope.spawn(|_| ask())));
                } else {
                    pool.install(|| (0..32).into_par_iter().for_each(|_| ask()));
                }
                assert_eq!(builds.into_inner(), 1);
            }
        }
    });
}

#[test]
fn a_parallel_builder_runs_once_among_its_siblings() {
    against_siblings(|_| isolate(parallel_sum));
}

#[test]
fn parallel_builders_nest_among_their_siblings() {
    against_siblings(|registry| {
        let inner = |job: usize| {
            *registry.get_or_init(&(job % 2).to_string(), || isolate(parallel_sum)).unwrap()
        };
        isolate(|| (0..8).into_par_iter().map(inner).sum::<u64>()) / 8
    });
}

/// On a pool of one, a builder that lets rayon run another job must run its queued sibling.
#[test]
fn a_sibling_is_stolen_without_isolate_and_not_with_it() {
    fn sibling_after(work: fn()) -> Result<u8, Error> {
        let (registry, (report, result)) = (Registry::new(), mpsc::channel());
        pool(1).scope(|scope| {
            let build = || {
                scope.spawn(|_| report.send(registry.get_or_init("a", || 2).copied()).unwrap());
                work();
                1
            };
            assert_eq!(registry.get_or_init("a", build), Ok(&1));
        });
        result.recv().unwrap()
    }
    watchdog(|| {
        let stolen = sibling_after(|| _ = rayon::yield_now());
        assert!(stolen.as_ref().is_err_and(|it| it.to_string().contains("`onceload::isolate`")));
        assert_eq!(cycle(stolen), ["a"]);
        assert_eq!(sibling_after(|| _ = isolate(|| (rayon::yield_now(), parallel_sum()))), Ok(1));
        // The caller is most apt to steal just as the work ends.
        (0..300).for_each(|_| assert_eq!(sibling_after(|| isolate(|| ())), Ok(1)));
    });
}

#[test]
fn every_thread_of_the_pool_sees_a_real_cycle() {
    watchdog(|| {
        let registry = Registry::new();
        let ask = || rayon::broadcast(|_| cycle(registry.get_or_init("outer", Vec::new)));
        let inner = || registry.get_or_init("inner", || isolate(|| isolate(ask))).unwrap().clone();
        let cycles = pool(3).install(|| registry.get_or_init("outer", || isolate(inner)));
        assert_eq!(cycles.unwrap(), &[["outer", "inner"]; 3]);
    });
}

#[test]
fn a_cycle_between_two_isolated_builders_reaches_both() {
    watchdog(|| {
        fn load(registry: &Registry<()>, id: usize, meet: &(dyn Fn() + Sync)) -> Result<(), Error> {
            let build = || {
                meet();
                isolate(|| (0..3).into_par_iter().try_for_each(|_| load(registry, 1 - id, &|| ())))
            };
            registry.get_or_try_init(["a", "b"][id], build).copied()
        }
        let pool = pool(2);
        for _ in 0..20 {
            let (registry, both_building) = (Registry::new(), Barrier::new(2));
            let meet = || _ = both_building.wait();
            for mut names in pool.broadcast(|worker| cycle(load(&registry, worker.index(), &meet)))
            {
                names.sort();
                assert_eq!(names, ["a", "b"]);
            }
        }
    });
}

#[test]
fn several_threads_of_one_builder_may_wait_for_another() {
    watchdog(|| {
        let registry = Registry::new();
        let ask_thrice = || rayon::broadcast(|_| registry.get_or_init("a", || 2).copied());
        let results = with_waiter(
            |pause| registry.get_or_init("a", || (pause(), 1).1),
            || isolate(ask_thrice).into_iter().try_fold(0, |most, value| Ok(most.max(value?))),
        );
        assert_eq!(results, (Ok(&1), Ok(1)));
    });
}

#[test]
fn it_borrows_returns_and_nests_outside_any_builder() {
    watchdog(|| {
        let mut words = ["b", "a"];
        let first = isolate(|| {
            isolate(|| words.par_sort());
            &words[0]
        });
        assert_eq!(*first, "a");
    });
}

#[test]
fn its_pool_is_as_large_as_the_callers() {
    watchdog(|| {
        assert_eq!(isolate(rayon::current_num_threads), rayon::current_num_threads());
        assert_eq!(pool(5).install(|| isolate(|| isolate(rayon::current_num_threads))), 5);
    });
}

#[test]
fn it_waits_for_the_jobs_that_it_spawned() {
    watchdog(|| {
        let (report, result) = mpsc::channel();
        isolate(|| rayon::spawn(move || report.send(parallel_sum()).unwrap()));
        assert_eq!(result.try_recv(), Ok(136));
    });
}

#[test]
fn it_works_in_a_thread_local_destructor() {
    static SUMS: Registry<u64> = Registry::new();
    struct Last;
    impl Drop for Last {
        fn drop(&mut self) {
            SUMS.get_or_init("last", || isolate(parallel_sum)).unwrap();
        }
    }
    thread_local!(static LAST: Last = const { Last });
    watchdog(|| {
        thread::spawn(|| LAST.with(|_| isolate(parallel_sum))).join().unwrap();
        assert_eq!(SUMS.get("last"), Some(&136));
    });
}

#[test]
fn a_panic_comes_through_and_frees_the_name() {
    watchdog(|| {
        let registry = Registry::new();
        let build = || isolate(|| rayon::join(|| 1, || planned_panic()).0);
        let panic = panic::catch_unwind(|| registry.get_or_init("a", build)).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"planned"));
        assert_eq!(registry.get_or_init("a", || 2), Ok(&2));
    });
}

#[test]
fn its_settings_hold_for_nested_calls_too() {
    /// Uses `megabytes` of stack.
    fn recurse(megabytes: usize) -> usize {
        let frame = std::hint::black_box([1u8; 1 << 20]);
        if megabytes == 0 { 0 } else { recurse(megabytes - 1) + usize::from(frame[megabytes]) }
    }
    watchdog(|| {
        let look = || (recurse(12), rayon::current_num_threads());
        let roomy = Isolate::new().stack_size(64 << 20).threads(3);
        assert_eq!(roomy.run(|| [look(), isolate(look)]).unwrap(), [(12, 3); 2]);
        assert_eq!(roomy.run(|| Isolate::new().threads(2).run(look)).unwrap().unwrap(), (12, 2));
        assert_eq!(pool(5).install(|| roomy.threads(0).run(look)).unwrap(), (12, 5));
    });
}

#[test]
fn threads_that_cannot_start_are_an_error() {
    watchdog(|| {
        for bytes in [usize::MAX / 2, usize::MAX] {
            let error = Isolate::new().stack_size(bytes).threads(2).run(|| panic!()).unwrap_err();
            assert!(
                error.to_string().starts_with("cannot start 2 threads to isolate: "),
                "{error}"
            );
        }
    });
}

#[test]
fn a_nest_shares_a_budget_of_workers_and_gets_them_back() {
    fn sizes(depth: usize) -> Vec<usize> {
        let inner = || if depth > 1 { sizes(depth - 1) } else { Vec::new() };
        isolate(|| [vec![rayon::current_num_threads()], inner()].concat())
    }
    watchdog(|| {
        let twice = Isolate::new().threads(4).run(|| [sizes(4), sizes(4)]);
        assert_eq!(twice.unwrap(), [[4, 4, 1, 1]; 2]);
    });
}

#[test]
fn a_tree_that_isolates_at_every_level_stays_within_the_budget() {
    const DEPTH: usize = 5;
    #[derive(Default)]
    struct Tree {
        leaves: onceload::KeyedRegistry<(usize, usize), usize>,
        threads: AtomicUsize,
        most_threads: AtomicUsize,
    }
    fn leaves(tree: &Tree, depth: usize, place: usize) -> usize {
        let children = || {
            let own = rayon::current_num_threads();
            tree.most_threads.fetch_max(tree.threads.fetch_add(own, Relaxed) + own, Relaxed);
            let sum = (0..4).into_par_iter().map(|n| leaves(tree, depth + 1, 4 * place + n)).sum();
            tree.threads.fetch_sub(own, Relaxed);
            sum
        };
        let build = || if depth == DEPTH { (thread::yield_now(), 1).1 } else { isolate(children) };
        *tree.leaves.get_or_init(&(depth, place), build).unwrap()
    }
    watchdog(|| {
        let tree = Tree::default();
        assert_eq!(pool(4).install(|| leaves(&tree, 0, 0)), 1024);
        let most = tree.most_threads.into_inner();
        println!("at most {most} threads");
        assert!(most <= DEPTH * (3 * 4 - 2), "{most} threads");
    });
}
