//! Random edits and evictions, under readers that are threads, tasks and cancelled tasks.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use futures::executor::block_on;
use futures::future::join_all;
use onceload::{consistent, consistent_async};

use super::project::{History, Project, Rules};
use super::*;
use crate::support::number;
use crate::support::threads::{on_threads, watchdog};

const RULES: Rules = Rules { modules: 12, has_cycles: true, has_panics: true };

/// Lets other threads in. On a busy machine, yielding would wait for other processes too.
fn pause() {
    thread::sleep(Duration::from_micros(20));
}

/// Returns whether the read has been checked.
fn read(project: &Arc<Project>, history: &History, random: &mut fastrand::Rng) -> bool {
    let modules = [(); 3].map(|()| random.usize(..RULES.modules));
    let blocking = || modules.map(|module| project.load(module)).to_vec();
    let joined = || join_all(modules.map(|module| Arc::clone(project).load_async(module)));
    match random.u8(..5) {
        0 => history.check(&modules, true, || consistent(blocking)),
        1 => history.check(&modules, true, || block_on(consistent_async(joined()))),
        2 => history.check(&modules, false, || Some(blocking())),
        3 => history.check(&modules, false, || Some(block_on(joined()))),
        _ => {
            let mut cancelled = Box::pin(consistent_async(joined()));
            (0..random.u8(1..5)).any(|_| cancelled.as_mut().now_or_never().is_some());
            false
        }
    }
}

/// `ONCELOAD_ROUNDS` sets the number of seeds.
#[test]
fn every_consistent_read_equals_a_fresh_load_of_a_state_that_there_was() {
    for seed in 0..number("ONCELOAD_ROUNDS", 10) {
        println!("seed {seed}");
        watchdog(move || {
            let random = &mut fastrand::Rng::with_seed(seed);
            let history = History::new(RULES, random);
            let sometimes_pause = |_| _ = (fastrand::u8(..8) == 0).then(pause);
            let project = Project::new(&history.disk.lock().unwrap(), sometimes_pause);
            let (is_over, checked) = (AtomicBool::new(false), AtomicUsize::new(0));
            let reader = |id| {
                let random = &mut fastrand::Rng::with_seed(100 * seed + id as u64);
                while !is_over.load(Relaxed) {
                    checked.fetch_add(read(&project, &history, random).into(), Relaxed);
                    pause();
                }
            };
            thread::scope(|scope| {
                let readers = scope.spawn(|| on_threads(3, reader));
                let mut edits = 0;
                while (edits < 200 || checked.load(Relaxed) < 100) && !readers.is_finished() {
                    history.edit(&project, random);
                    if random.bool() {
                        history.disturb(&project, random);
                    }
                    (0..random.u8(..4)).for_each(|_| pause());
                    edits += 1;
                }
                is_over.store(true, Relaxed);
            });
            let all = Vec::from_iter(0..RULES.modules);
            assert!(
                history
                    .check(&all, false, || Some(all.iter().map(|it| project.load(*it)).collect()))
            );
            project.assert_no_leak();
        });
    }
}
