//! The registry's speed beside its peers. Ends with a table of medians and ratios.
//!
//! `cargo bench -p peers --bench times [-- FILTER]`

#[path = "support/keys.rs"]
mod keys;
#[path = "support/live.rs"]
mod live;
#[path = "support/tables.rs"]
mod tables;
#[path = "support/tasks.rs"]
mod tasks;

use std::borrow::Borrow;
use std::cell::LazyCell;
use std::hint::black_box;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use keys::Key;
use live::{DashArcs, Live, MokaArcs, QuickArcs};
use tables::{Immutable, Onceload, Table, for_each_concurrent};

const SAMPLES: usize = 15;

trait Work<K: ?Sized + Key> {
    fn label(&self) -> String;
    /// How many operations one iteration is.
    fn operations(&self) -> usize;
    /// Returns a function that times some number of iterations.
    fn timer<T: Table<K>>(&self) -> impl Fn(u64) -> Duration;
}

struct Row {
    work: String,
    table: &'static str,
    nanoseconds: f64,
    /// To the registry's time.
    ratio: f64,
}

struct Report {
    criterion: Criterion,
    rows: Vec<Row>,
}

impl Report {
    /// Times the registry again straight after each of a peer's samples. A machine's speed drifts
    /// from one benchmark to the next, and only a ratio of neighbours cancels that.
    fn compare(
        &mut self,
        (work, operations): (String, usize),
        (table, theirs): (&'static str, &dyn Fn(u64) -> Duration),
        ours: &dyn Fn(u64) -> Duration,
    ) {
        let (mut times, mut ratios) = (Vec::new(), Vec::new());
        let mut group = self.criterion.benchmark_group(&work);
        group.sampling_mode(SamplingMode::Flat).bench_function(table, |bencher| {
            bencher.iter_custom(|iterations| {
                let elapsed = theirs(iterations);
                times.push(elapsed.as_nanos() as f64 / iterations as f64 / operations as f64);
                ratios.push(elapsed.div_duration_f64(ours(iterations)));
                elapsed
            });
        });
        group.finish();
        if let (Some(nanoseconds), Some(ratio)) = (median(&mut times), median(&mut ratios)) {
            self.rows.push(Row { work, table, nanoseconds, ratio });
        }
    }
}

fn measure<K: ?Sized + Key, T: Table<K>>(report: &mut Report, work: &impl Work<K>)
where
    Onceload<K>: Sync,
{
    compare::<K, T, Onceload<K>>(report, work.label(), work);
}

fn compare<K: ?Sized + Key, Theirs: Table<K>, Ours: Table<K>>(
    report: &mut Report,
    label: String,
    work: &impl Work<K>,
) {
    let theirs = LazyCell::new(|| work.timer::<Theirs>());
    let ours = LazyCell::new(|| work.timer::<Ours>());
    report.compare((label, work.operations()), (Theirs::NAME, &|n| theirs(n)), &|n| ours(n));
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

/// For each thread, `count` keys in an order that is too long for a branch predictor to learn.
fn random_orders<K: ?Sized + Key>(keys: &[K::Owned], count: usize, threads: usize) -> Vec<Vec<&K>> {
    let order = |id| {
        let mut random = fastrand::Rng::with_seed(id as u64);
        (0..count).map(|_| keys[random.usize(..keys.len())].borrow()).collect()
    };
    (0..threads).map(order).collect()
}

/// One thread's `get_or_init` of a built name, or `get` of an absent one.
struct Lookups<K: ?Sized + Key, const HIT: bool> {
    /// The first half is built.
    names: Vec<K::Owned>,
    threads: usize,
}

impl<K: ?Sized + Key, const HIT: bool> Work<K> for Lookups<K, HIT> {
    fn label(&self) -> String {
        let what = if HIT { "hit" } else { "miss" };
        format!("{what}/{}/names={}/threads={}", K::KIND, self.names.len() / 2, self.threads)
    }

    fn operations(&self) -> usize {
        (self.names.len() / 2).max(1 << 15)
    }

    fn timer<T: Table<K>>(&self) -> impl Fn(u64) -> Duration {
        let (built, absent) = self.names.split_at(self.names.len() / 2);
        let (table, asked) = (T::filled(built), if HIT { built } else { absent });
        let orders = random_orders::<K>(asked, self.operations(), self.threads);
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

/// Making a table and filling it, but not dropping it.
struct Fill {
    what: &'static str,
    names: Vec<String>,
    threads: usize,
    /// Whether every thread asks for every name, so that they wait for each other's builds.
    is_race: bool,
    build: fn() -> u64,
}

impl Work<str> for Fill {
    fn label(&self) -> String {
        format!("{}/names={}/threads={}", self.what, self.names.len(), self.threads)
    }

    fn operations(&self) -> usize {
        self.names.len()
    }

    fn timer<T: Table<str>>(&self) -> impl Fn(u64) -> Duration {
        let once = |_| {
            let start = Instant::now();
            let table = T::new();
            start.elapsed()
                + in_parallel(self.threads, |id| {
                    let first = if self.is_race { 0 } else { id };
                    let step = if self.is_race { 1 } else { self.threads };
                    for name in self.names.iter().skip(first).step_by(step) {
                        black_box(table.get_or_init(name, self.build));
                    }
                })
        };
        move |iterations| (0..iterations).map(once).sum()
    }
}

impl Fill {
    fn inserts(count: usize, threads: usize) -> Self {
        Self { what: "insert", names: str::samples(count), threads, is_race: false, build: || 1 }
    }
}

fn spin<const MICROSECONDS: u64>() -> u64 {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(MICROSECONDS) {}
    1
}

/// Getting rid of the names of a full table.
struct Removal {
    names: Vec<String>,
    /// Whether the table is dropped, or only cleared.
    is_drop: bool,
}

impl Work<str> for Removal {
    fn label(&self) -> String {
        format!("{}/names={}", if self.is_drop { "drop" } else { "clear" }, self.names.len())
    }

    fn operations(&self) -> usize {
        self.names.len()
    }

    fn timer<T: Table<str>>(&self) -> impl Fn(u64) -> Duration {
        let once = |_| {
            let mut table = T::filled(&self.names);
            let start = Instant::now();
            if self.is_drop {
                drop(table);
            } else {
                table.forget_all();
            }
            start.elapsed()
        };
        move |iterations| (0..iterations).map(once).sum()
    }
}

/// Making and dropping an empty table.
struct Empty;

impl Work<str> for Empty {
    fn label(&self) -> String {
        "empty".to_owned()
    }

    fn operations(&self) -> usize {
        1
    }

    fn timer<T: Table<str>>(&self) -> impl Fn(u64) -> Duration {
        |iterations| in_parallel(1, |_| (0..iterations).for_each(|_| drop(black_box(T::new()))))
    }
}

fn hits<K: ?Sized + Key>(report: &mut Report, count: usize)
where
    Onceload<K>: Sync,
{
    for threads in [1, 2] {
        let hits = &Lookups::<K, true> { names: K::samples(2 * count), threads };
        measure::<K, Immutable<K>>(report, hits);
        for_each_concurrent!(measure::<K>(report, hits));
    }
}

/// The ratios are to the live registry's time.
fn measure_live(report: &mut Report, work: &impl Work<str>) {
    let label = || format!("live-{}", work.label());
    compare::<str, Live<str>, Live<str>>(report, label(), work);
    compare::<str, DashArcs<str>, Live<str>>(report, label(), work);
    compare::<str, QuickArcs<str>, Live<str>>(report, label(), work);
    compare::<str, MokaArcs<str>, Live<str>>(report, label(), work);
}

/// Hits that a builder makes, each of another key, which it records as its uses. No peer here does
/// that, so they are set beside the hits outside a builder.
fn hits_in_a_builder(report: &mut Report) {
    let names = str::samples(600);
    let (parts, wholes) = (Live::<str>::filled(&names), Live::<u64>::new());
    let look = |names: &[String]| names.iter().filter_map(|name| Table::get(&parts, name)).sum();
    let outside =
        |iterations| in_parallel(1, |_| (0..iterations).for_each(|_| _ = black_box(look(&names))));
    for uses in [6, 600] {
        let once = |_| {
            let start = Instant::now();
            for (key, names) in (0..).zip(names.chunks(uses)) {
                Table::get_or_init(&wholes, &key, || look(names));
            }
            let elapsed = start.elapsed();
            wholes.clear();
            elapsed
        };
        let inside = |iterations| (0..iterations).map(once).sum();
        let work = || (format!("live-hit-in-builder/uses={uses}"), names.len());
        report.compare(work(), ("onceload, live", &inside), &inside);
        report.compare(work(), ("the same outside a builder", &outside), &inside);
    }
}

fn main() {
    let criterion = Criterion::default()
        .sample_size(SAMPLES)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(40))
        .measurement_time(Duration::from_millis(200))
        .configure_from_args();
    let report = &mut Report { criterion, rows: Vec::new() };
    for count in [1, 600, 100_000] {
        hits::<str>(report, count);
    }
    hits::<Path>(report, 600);
    hits::<u64>(report, 600);
    for threads in [1, 2] {
        measure_live(report, &Lookups::<str, true> { names: str::samples(2 * 600), threads });
    }
    hits_in_a_builder(report);
    tasks::hits(report);
    let misses = &Lookups::<str, false> { names: str::samples(2 * 600), threads: 1 };
    measure::<str, Immutable<str>>(report, misses);
    for_each_concurrent!(measure::<str>(report, misses));
    for (count, threads) in [(1, 1), (600, 1), (600, 2), (100_000, 1), (100_000, 2)] {
        for_each_concurrent!(measure::<str>(report, &Fill::inserts(count, threads)));
    }
    for threads in [1, 2] {
        measure_live(report, &Fill::inserts(600, threads));
    }
    tasks::builds(report);
    let builds = &Fill { what: "build-50us", build: spin::<50>, ..Fill::inserts(600, 2) };
    for_each_concurrent!(measure::<str>(report, builds));
    let race = &Fill { what: "race-5us", is_race: true, build: spin::<5>, ..Fill::inserts(600, 2) };
    for_each_concurrent!(measure::<str>(report, race));
    measure_live(report, race);
    let drops = &Removal { names: str::samples(600), is_drop: true };
    for_each_concurrent!(measure::<str>(report, drops));
    measure_live(report, drops);
    measure_live(report, &Removal { names: str::samples(600), is_drop: false });
    for_each_concurrent!(measure::<str>(report, &Empty));

    for rows in report.rows.chunk_by(|a, b| a.work == b.work) {
        println!("\n{:<40} {:>10} {:>12}", rows[0].work, "ns", "/ onceload");
        for Row { table, nanoseconds, ratio, .. } in rows {
            println!("  {table:<38} {nanoseconds:>10.1} {ratio:>12.2}");
        }
    }
}
