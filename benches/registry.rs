//! The registry's speed beside its peers. Ends with a table of medians and ratios.
//!
//! `cargo bench --no-default-features --bench registry [-- FILTER]`

#[path = "registry_support/peers.rs"]
mod peers;

use std::cell::LazyCell;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use peers::{Immutable, Onceload, Table, for_each_concurrent, names};

const SAMPLES: usize = 15;

struct Run {
    criterion: Criterion,
    /// Work, table, and median nanoseconds.
    medians: Vec<(String, &'static str, f64)>,
}

impl Run {
    /// `time(n)` times `n` iterations, each of which is `operations` operations.
    fn measure<T: Table>(
        &mut self,
        work: &str,
        operations: usize,
        mut time: impl FnMut(u64) -> Duration,
    ) {
        let mut samples = Vec::new();
        let mut group = self.criterion.benchmark_group(work);
        group.sampling_mode(SamplingMode::Flat).bench_function(T::NAME, |bencher| {
            bencher.iter_custom(|iterations| {
                let elapsed = time(iterations);
                samples.push(elapsed.as_nanos() as f64 / iterations as f64 / operations as f64);
                elapsed
            });
        });
        group.finish();
        if let Some(warm_up) = samples.len().checked_sub(SAMPLES) {
            let samples = &mut samples[warm_up..];
            samples.sort_by(f64::total_cmp);
            self.medians.push((work.to_owned(), T::NAME, samples[SAMPLES / 2]));
        }
    }

    fn print_summary(&self) {
        for rows in self.medians.chunk_by(|a, b| a.0 == b.0) {
            println!("\n{:<40} {:>10} {:>12}", rows[0].0, "ns", "/ onceload");
            let ours = rows.iter().find(|row| row.1 == Onceload::NAME).map(|row| row.2);
            for (_, table, median) in rows {
                let ratio = ours.map(|ours| format!("{:.2}", median / ours)).unwrap_or_default();
                println!("  {table:<38} {median:>10.1} {ratio:>12}");
            }
        }
    }
}

/// Times the slowest of `threads` threads, which start together.
fn in_parallel(threads: usize, work: impl Fn(usize) + Sync) -> Duration {
    let arrived = AtomicUsize::new(0);
    let timed = &|id| {
        // A blocking barrier would start one thread well after the other.
        arrived.fetch_add(1, Ordering::Relaxed);
        while arrived.load(Ordering::Relaxed) < threads {
            thread::yield_now();
        }
        let start = Instant::now();
        work(id);
        start.elapsed()
    };
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|id| scope.spawn(move || timed(id))).collect();
        let own = timed(0);
        others.into_iter().map(|other| other.join().unwrap()).fold(own, Duration::max)
    })
}

/// Times one thread's lookup. The order is random, and too long for a branch predictor to learn.
fn look_up<T: Table>(
    run: &mut Run,
    work: &str,
    (built, asked): (&[String], &[String]),
    threads: usize,
    look: impl Fn(&T, &str) -> Option<u64> + Sync,
) {
    let length = asked.len().max(1 << 15);
    let order = |id| {
        let mut random = fastrand::Rng::with_seed(id as u64);
        (0..length).map(|_| &*asked[random.usize(..asked.len())]).collect::<Vec<_>>()
    };
    let fixture = LazyCell::new(|| (T::filled(built), (0..threads).map(order).collect::<Vec<_>>()));
    run.measure::<T>(work, length, |iterations| {
        let (table, orders) = &*fixture;
        in_parallel(threads, |id| {
            for _ in 0..iterations {
                for name in &orders[id] {
                    black_box(look(black_box(table), name));
                }
            }
        })
    });
}

fn hit<T: Table>(run: &mut Run, count: usize, threads: usize) {
    let names = names(count);
    let work = format!("hit/names={count}/threads={threads}");
    look_up::<T>(run, &work, (&names, &names), threads, |table, name| {
        Some(table.get_or_init(name, || unreachable!("{name} is built")))
    });
}

fn miss<T: Table>(run: &mut Run, count: usize) {
    let names = names(2 * count);
    look_up(run, &format!("miss/names={count}/threads=1"), names.split_at(count), 1, T::get);
}

/// Times making a table and filling it, the names shared out among the threads, but not its drop.
fn fill<T: Table>(run: &mut Run, what: &str, count: usize, threads: usize, build: fn() -> u64) {
    let names = names(count);
    run.measure::<T>(&format!("{what}/names={count}/threads={threads}"), count, |iterations| {
        let once = |_| {
            let start = Instant::now();
            let table = T::new();
            start.elapsed()
                + in_parallel(threads, |id| {
                    for name in names.iter().skip(id).step_by(threads) {
                        black_box(table.get_or_init(name, build));
                    }
                })
        };
        (0..iterations).map(once).sum()
    });
}

fn spin_50_us() -> u64 {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(50) {}
    1
}

fn empty<T: Table>(run: &mut Run) {
    run.measure::<T>("empty", 1, |iterations| {
        in_parallel(1, |_| (0..iterations).for_each(|_| drop(black_box(T::new()))))
    });
}

fn main() {
    let criterion = Criterion::default()
        .sample_size(SAMPLES)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    let run = &mut Run { criterion, medians: Vec::new() };
    for count in [1, 600, 100_000] {
        for threads in [1, 2] {
            hit::<Immutable>(run, count, threads);
            for_each_concurrent!(hit(run, count, threads));
        }
    }
    miss::<Immutable>(run, 600);
    for_each_concurrent!(miss(run, 600));
    for (count, threads) in [(1, 1), (600, 1), (600, 2), (100_000, 1), (100_000, 2)] {
        for_each_concurrent!(fill(run, "insert", count, threads, || 1));
    }
    for_each_concurrent!(fill(run, "build-50us", 600, 2, spin_50_us));
    for_each_concurrent!(empty(run));
    run.print_summary();
}
