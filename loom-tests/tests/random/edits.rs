//! Random edits of a graph with cycles and failures, by two editors, under readers that are
//! threads, tasks and cancelled tasks.

use std::sync::{Arc, Mutex};

use loom_tests::shuttled::LiveRegistry;
use loom_tests::shuttled::executor::{block_on, cancel_after, pause};
use shuttle::thread;

use crate::sample;

const MODULES: usize = 6;
const EDITORS: usize = 2;
const READERS: usize = 3;
/// Edits or loads, for each thread.
const STEPS: usize = 4;

#[derive(Clone)]
struct Source {
    /// `None` for a syntax error.
    text: Option<u32>,
    imports: Vec<usize>,
}

impl Source {
    /// Most imports are of later modules, so that cycles come and go.
    fn random(module: usize, random: &mut fastrand::Rng) -> Self {
        let text = (random.u8(..8) > 0).then(|| random.u32(..));
        let odds = |import| if import > module { 3 } else { 8 };
        Self { text, imports: (0..MODULES).filter(|it| random.u8(..odds(*it)) == 0).collect() }
    }

    /// A digest of the module and all that it imports, or `None` if any of them fails.
    fn compile(&self, mut load: impl FnMut(usize) -> Option<u32>) -> Option<u32> {
        self.imports.iter().try_fold(self.text?, |sum, it| Some(sum.rotate_left(7) ^ load(*it)?))
    }
}

struct Project {
    /// shuttle cannot see this lock, and never switches threads while it is held.
    disk: Mutex<Vec<Source>>,
    sources: LiveRegistry<usize, Source>,
    modules: LiveRegistry<usize, Option<u32>>,
}

impl Project {
    fn compile(&self, module: usize) -> Option<u32> {
        let read = || self.disk.lock().unwrap()[module].clone();
        self.sources.get_or_init(&module, read).unwrap().compile(|import| self.load(import))
    }

    /// Even modules keep a failure as their value, and odd ones share it.
    fn load(&self, module: usize) -> Option<u32> {
        let compile = || self.compile(module);
        *match module % 2 {
            0 => self.modules.get_or_init(&module, compile).ok()?,
            _ => self
                .modules
                .get_or_try_init_shared(&module, || compile().map(Some).ok_or(()))
                .ok()?,
        }
    }

    fn read(&self, random: &mut fastrand::Rng) {
        let module = random.usize(..MODULES);
        if random.bool() {
            self.load(module);
        } else {
            let build = || async { (self.compile(module), pause().await).0 };
            block_on(cancel_after(
                random.usize(1..4),
                self.modules.get_or_init_async(&module, build),
            ));
        }
    }

    fn edit(&self, random: &mut fastrand::Rng) {
        let module = random.usize(..MODULES);
        self.disk.lock().unwrap()[module] = Source::random(module, random);
        if random.bool() {
            self.sources.invalidate(&module);
        } else {
            self.sources.invalidate_if(|key| *key == module);
        }
    }

    /// What a fresh load gives, worked out without a registry.
    fn fresh(&self) -> Vec<Option<u32>> {
        let disk = self.disk.lock().unwrap();
        (0..MODULES).fold(vec![None; MODULES], |known, _| {
            disk.iter().map(|source| source.compile(|import| known[import])).collect()
        })
    }
}

fn run_once(mut random: fastrand::Rng) {
    let disk = Mutex::new((0..MODULES).map(|module| Source::random(module, &mut random)).collect());
    let (sources, modules) = Default::default();
    let project = Arc::new(Project { disk, sources, modules });
    let start = |id| {
        let (project, mut random) = (Arc::clone(&project), random.fork());
        let step = if id < EDITORS { Project::edit } else { Project::read };
        // An editor loads first, so that its edits fall among the readers' builds.
        thread::spawn(move || {
            for _ in 0..STEPS {
                project.read(&mut random);
                step(&project, &mut random);
            }
        })
    };
    let threads: Vec<_> = (0..EDITORS + READERS).map(start).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!(
        (0..MODULES).map(|module| project.load(module)).collect::<Vec<_>>(),
        project.fresh()
    );
    project.sources.clear();
    project.modules.invalidate_if(|key| panic!("{key} is still remembered"));
}

#[test]
fn a_graph_that_is_edited_under_readers_ends_equal_to_a_fresh_load() {
    sample(run_once);
}
