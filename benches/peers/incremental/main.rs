//! An incremental compiler on live registries, beside the same one on salsa.
//!
//! `cargo bench -p peers --bench incremental [-- PART]`
//!
//! | Part | Measures |
//! |---|---|
//! | `instructions` | Each step on the yardstick, with valgrind |
//! | `times` | Each step on the yardstick |
//! | `racing` | Readers under edits, and an edit under a slow builder |
//! | `shapes` | Each step's time with other shapes, keys and sizes |
//!
//! The benchmark `memory` has the heap, since a counting allocator would disturb these.

#[path = "../support/callgrind.rs"]
mod callgrind;
#[path = "../support/keys.rs"]
mod keys;
mod onceload_side;
mod project;
mod racing;
mod salsa_side;
mod steps;

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use keys::Key;
use onceload_side::Onceload;
use project::{Compiler, Project, Shape, YARDSTICK};
use salsa_side::SalsaKey;
use steps::{STEPS, Work, session};

type Salsa<K> = <K as SalsaKey>::Salsa;

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn print_header(unit: &str) {
    println!("\n{unit:<50}{:>12}{:>12}{:>8}", "onceload", "salsa", "ratio");
}

fn print_row(label: &str, ours: f64, theirs: f64, ratio: f64) {
    println!("{label:<50}{ours:>12.0}{theirs:>12.0}{ratio:>8.3}");
}

fn instructions() {
    print_header("Instructions a module");
    for (step, label) in STEPS.iter().enumerate() {
        let count =
            |side| callgrind::instructions(&[side, &step.to_string()]) / f64::from(YARDSTICK);
        let (ours, theirs) = (count("count-onceload"), count("count-salsa"));
        print_row(label, ours, theirs, ours / theirs);
    }
}

/// Runs under callgrind.
fn count<C: Compiler<str>>(wanted: usize) {
    session::<str, C>(Project::leak(Shape::Divisors, YARDSTICK), |step, run| {
        if step == wanted {
            callgrind::counted(run);
            std::process::exit(0);
        }
        run();
    });
}

/// The nanoseconds a module of each step, and the work that the steps did.
fn time<K: ?Sized + Key, C: Compiler<K>>(project: &'static Project<K>) -> (Vec<f64>, Vec<Work>) {
    let mut times = Vec::new();
    let work = session::<K, C>(project, |_, run| {
        let start = Instant::now();
        run();
        times.push(start.elapsed().as_nanos() as f64 / f64::from(project.modules));
    });
    (times, work)
}

/// For each step, the medians of our time, of salsa's, and of their ratio within a round.
fn compare<K: ?Sized + SalsaKey>(shape: Shape, modules: u32, rounds: usize) -> Vec<[f64; 3]> {
    let project = Project::<K>::leak(shape, modules);
    let round = |_| {
        let ((ours, our_work), (theirs, their_work)) =
            (time::<K, Onceload<K>>(project), time::<K, Salsa<K>>(project));
        assert_eq!(our_work, their_work, "the sides must get the same results with as many builds");
        (ours, theirs)
    };
    let rounds: Vec<_> = (0..rounds).map(round).collect();
    let medians = |step: usize| {
        let of = |pick: fn(f64, f64) -> f64| {
            median(rounds.iter().map(|(ours, theirs)| pick(ours[step], theirs[step])).collect())
        };
        [of(|ours, _| ours), of(|_, theirs| theirs), of(|ours, theirs| ours / theirs)]
    };
    (0..STEPS.len()).map(medians).collect()
}

fn times() {
    print_header("Nanoseconds a module");
    for (label, [ours, theirs, ratio]) in
        STEPS.iter().zip(compare::<str>(Shape::Divisors, YARDSTICK, 15))
    {
        print_row(label, ours, theirs, ratio);
    }
}

fn shapes() {
    fn row<K: ?Sized + SalsaKey>(shape: Shape, modules: u32) {
        let rounds = if modules > YARDSTICK { 1 } else { 15 };
        let ratios = compare::<K>(shape, modules, rounds);
        let ratios: String = ratios.iter().map(|[.., ratio]| format!("{ratio:>7.2}")).collect();
        println!("{:<10}{:<6}{:>9}{ratios}", format!("{shape:?}"), K::KIND, 3 * modules);
    }
    println!("\nTimes salsa's time, for each step. A module has three keys.");
    for modules in [334, 333_334] {
        for shape in [Shape::Divisors, Shape::Chain, Shape::Star, Shape::Random] {
            row::<str>(shape, modules);
        }
        row::<Path>(Shape::Divisors, modules);
        row::<u64>(Shape::Divisors, modules);
        row::<(u32, u32)>(Shape::Divisors, modules);
    }
}

fn racing() {
    print_header("With an editor");
    let project = Project::leak(Shape::Divisors, YARDSTICK);
    for pause in [10_000, 1000, 100].map(Duration::from_micros) {
        let ours = racing::finished_lookups::<Onceload<str>>(project, pause);
        let theirs = racing::finished_lookups::<Salsa<str>>(project, pause);
        print_row(
            &format!("Lookups a second, {pause:?} between edits"),
            ours,
            theirs,
            ours / theirs,
        );
    }
    let waits = |wait: fn(_) -> Duration| {
        median((0..5).map(|_| wait(project).as_secs_f64() * 1e6).collect())
    };
    let ours = waits(racing::wait_of_an_edit::<Onceload<str>>);
    let theirs = waits(racing::wait_of_an_edit::<Salsa<str>>);
    let label = format!("Microseconds of an edit, under a builder of {:?}", racing::SLOW_BUILDER);
    print_row(&label, ours, theirs, ours / theirs);
}

fn run() {
    let arguments: Vec<_> = env::args().skip(1).filter(|it| it != "--bench").collect();
    let parts: [(&str, fn()); 4] =
        [("instructions", instructions), ("times", times), ("racing", racing), ("shapes", shapes)];
    match &arguments[..] {
        [side, step] if side == "count-onceload" => count::<Onceload<str>>(step.parse().unwrap()),
        [side, step] if side == "count-salsa" => count::<Salsa<str>>(step.parse().unwrap()),
        [] => parts.iter().for_each(|(_, part)| part()),
        [name, ..] => parts.iter().find(|part| part.0 == name).expect("no such part").1(),
    }
}

fn main() {
    // salsa recurses through a chain to confirm it.
    thread::Builder::new().stack_size(1 << 30).spawn(run).unwrap().join().unwrap();
}
