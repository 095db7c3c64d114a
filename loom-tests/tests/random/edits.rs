//! Random edits and evictions in a graph with cycles and failures, under readers that are threads,
//! tasks and cancelled tasks.

#[expect(dead_code, reason = "the events are for the exact model, which needs no schedules")]
#[path = "../../../tests/registry/live/project.rs"]
mod project;

use std::sync::Arc;

use loom_tests::shuttled as api;
use loom_tests::shuttled::executor::{block_on, cancel_after, join_all};
use loom_tests::shuttled::{consistent, consistent_async};
use project::{History, Project, Rules};
use shuttle::thread;

use crate::sample;

/// shuttle cannot switch threads while one is unwinding.
const RULES: Rules = Rules { modules: 6, has_cycles: true, has_panics: false };
const READERS: usize = 3;
/// Edits or reads, for each thread.
const STEPS: usize = 4;

fn read(project: &Arc<Project>, history: &History, random: &mut fastrand::Rng) {
    let modules = [(); 2].map(|()| random.usize(..RULES.modules));
    let blocking = || modules.map(|module| project.load(module)).to_vec();
    let joined = async {
        let load =
            async |place: usize| (place, Arc::clone(project).load_async(modules[place]).await);
        let mut values = join_all([load(0), load(1)]).await;
        values.sort();
        values.into_iter().map(|(_, value)| value).collect()
    };
    match random.u8(..5) {
        0 => history.check(&modules, true, || consistent(blocking)),
        1 => history.check(&modules, true, || block_on(consistent_async(joined))),
        2 => history.check(&modules, false, || Some(blocking())),
        3 => history.check(&modules, false, || Some(block_on(joined))),
        _ => history.check(&modules, false, || block_on(cancel_after(random.usize(1..4), joined))),
    };
}

fn run_once(mut random: fastrand::Rng) {
    let history = Arc::new(History::new(RULES, &mut random));
    let project = Project::new(&history.disk.lock().unwrap().clone(), |_| ());
    let start = |id| {
        let (project, history, mut random) =
            (Arc::clone(&project), Arc::clone(&history), random.fork());
        thread::spawn(move || {
            for _ in 0..STEPS {
                // Each reads first, so that the edits fall among the readers' builds.
                read(&project, &history, &mut random);
                match id {
                    0 => history.edit(&project, &mut random),
                    1 => history.disturb(&project, &mut random),
                    _ => {}
                }
            }
        })
    };
    let threads: Vec<_> = (0..2 + READERS).map(start).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    let all = Vec::from_iter(0..RULES.modules);
    assert!(history.check(&all, false, || Some(all.iter().map(|it| project.load(*it)).collect())));
    project.assert_no_leak();
}

#[test]
fn every_consistent_read_equals_a_fresh_load_of_a_state_that_there_was() {
    sample(run_once);
}
