//! `pin` beside a locked `HashMap`, and how `apply` and `snapshot` grow with the table.
//!
//! Each figure is the median of rounds that take turns with those of the figure beside it.

use std::collections::HashMap;
use std::hint::black_box;
use std::path::Path;
use std::sync::{Arc, Barrier, RwLock};
use std::time::Instant;
use std::{io, thread};

use onceload::deploy::{Command, Deployments, Release};

const SIZES: [usize; 2] = [10, 10_000];
const ROUNDS: usize = 21;

/// Something to time, given an environment's name.
type Job<'a> = &'a (dyn Fn(&str) + Sync);

struct Fixture {
    table: Deployments<u64>,
    /// The table's names, shuffled.
    names: Vec<String>,
}

impl Fixture {
    /// Each environment has a directory of its own under `root`.
    fn new(root: &Path, size: usize) -> Self {
        let mut names: Vec<_> = (0..size).map(|n| format!("feature_branch_{n}")).collect();
        let table = Deployments::new(|release: &Release| io::Result::Ok(release.index()));
        for (index, name) in (1..).zip(&names) {
            std::fs::create_dir_all(root.join(name)).unwrap();
            table.apply(index, Command::deploy(name, root.join(name), "3f2a")).unwrap();
        }
        fastrand::Rng::with_seed(1).shuffle(&mut names);
        Self { table, names }
    }

    /// The nanoseconds that a call of `job` takes on the slowest of `threads` that run it at once.
    fn time(&self, threads: usize, calls: usize, job: Job<'_>) -> f64 {
        let start = Barrier::new(threads);
        let run = |thread: usize| {
            let names = self.names.iter().cycle().skip(thread * self.names.len() / threads);
            start.wait();
            let began = Instant::now();
            names.take(calls).for_each(|name| job(black_box(name)));
            began.elapsed()
        };
        let slowest = thread::scope(|scope| {
            let runs: Vec<_> = (0..threads).map(|n| scope.spawn(move || run(n))).collect();
            runs.into_iter().map(|run| run.join().unwrap()).max().unwrap()
        });
        slowest.as_nanos() as f64 / calls as f64
    }
}

/// Prints the medians of the two times that `round` returns, and their ratio.
fn row(label: &str, round: impl Fn() -> [f64; 2]) {
    let mut rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    let [base, other] = [0, 1].map(|side| {
        rounds.sort_by(|a, b| a[side].total_cmp(&b[side]));
        rounds[ROUNDS / 2][side]
    });
    println!("| {label} | {base:.0} | {other:.0} | {:.2} |", other / base);
}

fn main() {
    let root = tempfile::tempdir().unwrap();
    let fixtures = SIZES.map(|size| Fixture::new(root.path(), size));

    println!("| Environments | Threads | `RwLock<HashMap>`, ns | `pin`, ns | Ratio |");
    println!("|---|---|---|---|---|");
    for fixture in &fixtures {
        let entries = fixture.names.iter().map(|name| (name.clone(), Arc::new(0_u64)));
        let map = RwLock::new(entries.collect::<HashMap<_, _>>());
        let peer = |name: &str| {
            let value = map.read().unwrap().get(name).cloned();
            black_box(value);
        };
        let pin = |name: &str| drop(black_box(fixture.table.pin(name)));
        for threads in [1, 2] {
            row(&format!("{} | {threads}", fixture.names.len()), || {
                [&peer as Job<'_>, &pin].map(|job| fixture.time(threads, 500_000, job))
            });
        }
    }

    let [small, large] = SIZES;
    println!("\n| Work | {small} environments, ns | {large}, ns | Ratio |\n|---|---|---|---|");
    let grow = |label, job: &(dyn Fn(&Deployments<u64>, &str) + Sync)| {
        row(label, || {
            fixtures.each_ref().map(|it| it.time(1, 2_000, &|name| job(&it.table, name)))
        });
    };
    grow("`apply`, one deploy", &|table, name| {
        let command = Command::deploy(name, root.path().join(name), "91cc");
        black_box(table.apply(table.index() + 1, command).unwrap());
    });
    grow("`snapshot`", &|table, _| drop(black_box(table.snapshot())));
}
