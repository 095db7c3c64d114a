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

trait Work {
    fn label(&self) -> String;
    /// How many operations one iteration is.
    fn operations(&self) -> usize;
    /// Returns a function that times some number of iterations.
    fn timer<T: Table>(&self) -> impl Fn(u64) -> Duration;
}

struct Row {
    work: String,
    table: &'static str,
    nanoseconds: f64,
    /// To the registry's time.
    ratio: f64,
}

/// Times the registry again straight after each of `T`'s samples. A machine's speed drifts from one
/// benchmark to the next, and only a ratio of neighbours cancels that.
fn measure<T: Table>(criterion: &mut Criterion, rows: &mut Vec<Row>, work: &impl Work) {
    let theirs = LazyCell::new(|| work.timer::<T>());
    let ours = LazyCell::new(|| work.timer::<Onceload>());
    let (mut times, mut ratios) = (Vec::new(), Vec::new());
    let mut group = criterion.benchmark_group(work.label());
    group.sampling_mode(SamplingMode::Flat).bench_function(T::NAME, |bencher| {
        bencher.iter_custom(|iterations| {
            let elapsed = theirs(iterations);
            times.push(elapsed.as_nanos() as f64 / iterations as f64 / work.operations() as f64);
            ratios.push(elapsed.div_duration_f64(ours(iterations)));
            elapsed
        });
    });
    group.finish();
    if let (Some(nanoseconds), Some(ratio)) = (median(&mut times), median(&mut ratios)) {
        rows.push(Row { work: work.label(), table: T::NAME, nanoseconds, ratio });
    }
}

/// Leaves out the warm-up. `None` for a benchmark that was filtered out.
fn median(all: &mut [f64]) -> Option<f64> {
    let samples = all.last_chunk_mut::<SAMPLES>()?;
    samples.sort_by(f64::total_cmp);
    Some(samples[SAMPLES / 2])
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

/// One thread's `get_or_init` of a built name, or `get` of an absent one. The order is random, and
/// too long for a branch predictor to learn.
struct Lookups<const HIT: bool> {
    /// The first half is built.
    names: Vec<String>,
    threads: usize,
}

impl<const HIT: bool> Work for Lookups<HIT> {
    fn label(&self) -> String {
        let what = if HIT { "hit" } else { "miss" };
        format!("{what}/names={}/threads={}", self.names.len() / 2, self.threads)
    }

    fn operations(&self) -> usize {
        (self.names.len() / 2).max(1 << 15)
    }

    fn timer<T: Table>(&self) -> impl Fn(u64) -> Duration {
        let (built, absent) = self.names.split_at(self.names.len() / 2);
        let (table, asked) = (T::filled(built), if HIT { built } else { absent });
        let order = |id| {
            let mut random = fastrand::Rng::with_seed(id as u64);
            (0..self.operations()).map(|_| &*asked[random.usize(..asked.len())]).collect()
        };
        let orders: Vec<Vec<&str>> = (0..self.threads).map(order).collect();
        move |iterations| {
            in_parallel(self.threads, |id| {
                for _ in 0..iterations {
                    for name in &orders[id] {
                        let table = black_box(&table);
                        if HIT {
                            black_box(table.get_or_init(name, || unreachable!()));
                        } else {
                            black_box(table.get(name));
                        }
                    }
                }
            })
        }
    }
}

/// Making a table and filling it, with the names shared out among the threads, but not dropping it.
struct Fill {
    what: &'static str,
    names: Vec<String>,
    threads: usize,
    build: fn() -> u64,
}

impl Work for Fill {
    fn label(&self) -> String {
        format!("{}/names={}/threads={}", self.what, self.names.len(), self.threads)
    }

    fn operations(&self) -> usize {
        self.names.len()
    }

    fn timer<T: Table>(&self) -> impl Fn(u64) -> Duration {
        let once = |_| {
            let start = Instant::now();
            let table = T::new();
            start.elapsed()
                + in_parallel(self.threads, |id| {
                    for name in self.names.iter().skip(id).step_by(self.threads) {
                        black_box(table.get_or_init(name, self.build));
                    }
                })
        };
        move |iterations| (0..iterations).map(once).sum()
    }
}

fn spin_50_us() -> u64 {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(50) {}
    1
}

/// Making and dropping an empty table.
struct Empty;

impl Work for Empty {
    fn label(&self) -> String {
        "empty".to_owned()
    }

    fn operations(&self) -> usize {
        1
    }

    fn timer<T: Table>(&self) -> impl Fn(u64) -> Duration {
        |iterations| in_parallel(1, |_| (0..iterations).for_each(|_| drop(black_box(T::new()))))
    }
}

fn main() {
    let criterion = &mut Criterion::default()
        .sample_size(SAMPLES)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(40))
        .measurement_time(Duration::from_millis(200))
        .configure_from_args();
    let rows = &mut Vec::new();
    for count in [1, 600, 100_000] {
        for threads in [1, 2] {
            let hits = &Lookups::<true> { names: names(2 * count), threads };
            measure::<Immutable>(criterion, rows, hits);
            for_each_concurrent!(measure(criterion, rows, hits));
        }
    }
    let misses = &Lookups::<false> { names: names(2 * 600), threads: 1 };
    measure::<Immutable>(criterion, rows, misses);
    for_each_concurrent!(measure(criterion, rows, misses));
    for (count, threads) in [(1, 1), (600, 1), (600, 2), (100_000, 1), (100_000, 2)] {
        let inserts = &Fill { what: "insert", names: names(count), threads, build: || 1 };
        for_each_concurrent!(measure(criterion, rows, inserts));
    }
    let builds = &Fill { what: "build-50us", names: names(600), threads: 2, build: spin_50_us };
    for_each_concurrent!(measure(criterion, rows, builds));
    for_each_concurrent!(measure(criterion, rows, &Empty));

    for rows in rows.chunk_by(|a, b| a.work == b.work) {
        println!("\n{:<40} {:>10} {:>12}", rows[0].work, "ns", "/ onceload");
        for Row { table, nanoseconds, ratio, .. } in rows {
            println!("  {table:<38} {nanoseconds:>10.1} {ratio:>12.2}");
        }
    }
}
