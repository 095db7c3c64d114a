//! What it costs a tiny build to hand its work to other threads, counted over all of them.

use std::hint::black_box;
use std::{env, thread};

use onceload::{BuildContext, KeyedRegistry, isolate};
use rayon::prelude::*;

use crate::callgrind::all_instructions;

const BUILDS: u32 = 200;

/// Looks up four built keys, in the builder's context.
type Builder = fn(&(dyn Fn(u32) -> u32 + Sync)) -> u32;

const BUILDERS: [(&str, Builder); 4] = [
    ("no build", |_| 0),
    ("isolate", |look| isolate(|| (0..4).into_par_iter().map(look).sum())),
    ("BuildContext::run in the global pool's jobs", |look| {
        let context = BuildContext::current();
        (0..4).into_par_iter().map(|key| context.run(|| look(key))).sum()
    }),
    ("BuildContext::run on a new thread", |look| {
        let context = BuildContext::current();
        let work = || context.run(|| (0..4).map(look).sum());
        thread::scope(|scope| scope.spawn(work).join().unwrap())
    }),
];

/// Runs the builder that the program's argument names, if it names one.
pub fn run_if_asked() -> bool {
    let name = env::args().nth(1).unwrap_or_default();
    let Some(place) = BUILDERS.iter().position(|builder| builder.0 == name) else { return false };
    rayon::ThreadPoolBuilder::new().num_threads(2).build_global().unwrap();
    let registry: KeyedRegistry<u32, u32> = (0..4).map(|key| (key, key)).collect();
    let look = |key| *registry.get(&key).unwrap();
    let builds = if place == 0 { 0 } else { BUILDS };
    for key in 4..4 + builds {
        black_box(registry.get_or_init(&key, || BUILDERS[place].1(&look)).unwrap());
    }
    true
}

pub fn report() {
    let [none, ours, others @ ..] = BUILDERS.map(|(name, _)| (name, all_instructions(&[name])));
    let a_build = |all: f64| (all - none.1) / f64::from(BUILDS);
    println!("\nA tiny build in isolate, on two workers, beside");
    for (name, theirs) in others {
        let (ours, theirs) = (a_build(ours.1), a_build(theirs));
        println!("{name:<50}{ours:>10.0}{theirs:>10.0}{:>8.2}", ours / theirs);
    }
}
