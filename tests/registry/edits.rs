//! Random edits of a graph that has cycles and failures, under running readers.

use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{io, thread};

use onceload::LiveRegistry;

use crate::support::number;
use crate::support::threads::{on_threads, watchdog};

const MODULES: usize = 16;
const EDITS: usize = 100;
const READERS: usize = 3;

/// Lets other threads in. On a busy machine, yielding would wait for other processes too.
fn pause() {
    thread::sleep(Duration::from_micros(20));
}

#[derive(Clone)]
struct Source {
    /// `None` for a syntax error.
    text: Option<u64>,
    imports: Vec<usize>,
}

impl Source {
    /// Most imports are of later modules, so that cycles come and go.
    fn random(module: usize, random: &mut fastrand::Rng) -> Self {
        let text = (random.u8(..12) > 0).then(|| random.u64(..));
        let odds = |import| if import > module { 6 } else { 25 };
        Self { text, imports: (0..MODULES).filter(|it| random.u8(..odds(*it)) == 0).collect() }
    }

    /// A digest of the module and all that it imports, or `None` if any of them fails.
    fn compile(&self, mut load: impl FnMut(usize) -> Option<u64>) -> Option<u64> {
        self.imports.iter().try_fold(self.text?, |sum, it| Some(sum.rotate_left(7) ^ load(*it)?))
    }
}

struct Project {
    disk: RwLock<Vec<Source>>,
    sources: LiveRegistry<usize, Source>,
    modules: LiveRegistry<usize, Option<u64>>,
}

impl Project {
    /// A third of the modules keep a failure as their value, a third forget it, and a third share it.
    fn load(&self, module: usize) -> Option<u64> {
        let compile = || {
            let read = || self.disk.read().unwrap()[module].clone();
            let source = self.sources.get_or_init(&module, read).unwrap();
            pause();
            source.compile(|import| self.load(import))
        };
        let try_compile = || compile().map(Some).ok_or(io::Error::other("it does not compile"));
        *match module % 3 {
            0 => self.modules.get_or_init(&module, compile).ok()?,
            1 => self.modules.get_or_try_init(&module, try_compile).ok()?,
            _ => self.modules.get_or_try_init_shared(&module, try_compile).ok()?,
        }
    }

    /// What a fresh load gives, worked out without a registry.
    fn fresh(&self) -> Vec<Option<u64>> {
        let disk = self.disk.read().unwrap();
        (0..MODULES).fold(vec![None; MODULES], |known, _| {
            disk.iter().map(|source| source.compile(|import| known[import])).collect()
        })
    }

    fn edit(&self, random: &mut fastrand::Rng) {
        let module = random.usize(..MODULES);
        self.disk.write().unwrap()[module] = Source::random(module, random);
        match random.u8(..10) {
            0 => self.sources.invalidate_if(|key| key % 4 == module % 4),
            _ => self.sources.invalidate(&module),
        }
    }
}

/// `ONCELOAD_ROUNDS` sets the number of seeds.
#[test]
fn whatever_is_kept_after_an_edit_equals_a_fresh_load() {
    for seed in 0..number("ONCELOAD_ROUNDS", 10) {
        watchdog(move || edit_under_readers(seed));
    }
}

fn edit_under_readers(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let disk = RwLock::new((0..MODULES).map(|it| Source::random(it, &mut random)).collect());
    let project = Project { disk, sources: LiveRegistry::new(), modules: LiveRegistry::new() };
    let is_over = AtomicBool::new(false);
    let read = |reader| {
        let mut random = fastrand::Rng::with_seed(seed + reader as u64);
        while !is_over.load(Relaxed) {
            project.load(random.usize(..MODULES));
            pause();
        }
    };
    let is_right_after_an_edit = |_: &usize| {
        project.edit(&mut random);
        project.fresh().into_iter().enumerate().all(|(module, fresh)| {
            let is_kept_right = project.modules.get(&module).is_none_or(|kept| *kept == fresh);
            // A build from before the edit may still close a cycle, which fails but is not kept.
            is_kept_right && project.load(module).is_none_or(|loaded| Some(loaded) == fresh)
        })
    };
    let right_edits = thread::scope(|scope| {
        scope.spawn(|| on_threads(READERS, read));
        let right_edits = (0..EDITS).take_while(is_right_after_an_edit).count();
        is_over.store(true, Relaxed);
        right_edits
    });
    assert_eq!(right_edits, EDITS, "seed {seed}");
    assert_eq!((0..MODULES).map(|it| project.load(it)).collect::<Vec<_>>(), project.fresh());

    project.sources.clear();
    project.modules.invalidate_if(|key| panic!("seed {seed}: {key} is still remembered"));
}
