//! Instructions for one operation, beside a peer's. Unlike times, they do not depend on the load.
//!
//! `cargo bench -p peers --bench instructions`
//!
//! It needs valgrind, and runs itself under callgrind once for each figure.

#[path = "support/callgrind.rs"]
mod callgrind;
#[path = "support/isolated.rs"]
mod isolated;
#[path = "support/keys.rs"]
mod keys;
#[path = "support/live.rs"]
mod live;
#[expect(dead_code, unused_imports, unused_macros, reason = "it needs only some of the peers")]
#[path = "support/tables.rs"]
mod tables;

use std::borrow::Borrow;
use std::env;
use std::hint::black_box;
use std::path::{Path, PathBuf};

use callgrind::counted;
use keys::Key;
use live::{DashArcs, Live, MokaArcs, QuickArcs};
use tables::{DashCells, Immutable, Onceload, Table};

const NAMES: usize = 600;
/// Each round has a new table, and so a new seed for its hasher.
const ROUNDS: usize = 20;

/// Does `NAMES * ROUNDS` operations inside `counted`.
type Work = fn();

/// What is measured, onceload's side, and the side that it is compared with.
const ROWS: [(&str, Work, Work); 11] = [
    (
        "Cold insert, str, beside dashmap + Arc<OnceCell>",
        inserts::<str, Onceload<str>>,
        inserts::<str, DashCells<str>>,
    ),
    ("The same, without dropping the table", fills::<Onceload<str>>, fills::<DashCells<str>>),
    ("Cold insert, Path", inserts::<Path, Onceload<Path>>, inserts::<Path, DashCells<Path>>),
    (
        "Cold insert, str, each second build nested",
        nests::<str, Onceload<str>>,
        nests::<str, DashCells<str>>,
    ),
    (
        "Cold insert, PathBuf, each second build nested",
        nests::<PathBuf, Onceload<PathBuf>>,
        nests::<PathBuf, DashCells<PathBuf>>,
    ),
    ("Warm hit, beside an immutable HashMap", hits::<Onceload<str>>, hits::<Immutable<str>>),
    ("Live hit, beside a dashmap of Arcs", hits::<Live<str>>, hits::<DashArcs<str>>),
    ("Live hit, beside moka", hits::<Live<str>>, hits::<MokaArcs<str>>),
    ("Live build, beside quick_cache", fills::<Live<str>>, fills::<QuickArcs<str>>),
    ("Invalidation among 100,000 keys, beside 1,000", forgets::<100_000>, forgets::<1000>),
    ("Cold insert, u64", inserts::<u64, Onceload<u64>>, inserts::<u64, DashCells<u64>>),
];

/// Counts making a table, filling it and dropping it.
fn inserts<K: ?Sized + Key, T: Table<K>>() {
    let names = K::samples(NAMES);
    (0..ROUNDS).for_each(|_| counted(&mut || drop(black_box(T::filled(&names)))));
}

fn fills<T: Table<str>>() {
    let names = str::samples(NAMES);
    for _ in 0..ROUNDS {
        let mut table = None;
        counted(&mut || _ = black_box(table.insert(T::filled(&names))));
    }
}

/// Like `inserts`, but the builder of each second name builds the next.
fn nests<K: ?Sized + Key, T: Table<K>>() {
    let names = K::samples(NAMES);
    let mut fill = || {
        let table = T::new();
        for pair in names.chunks(2) {
            let inner = || table.get_or_init(pair[1].borrow(), || 1);
            black_box(table.get_or_init(pair[0].borrow(), inner));
        }
    };
    (0..ROUNDS).for_each(|_| counted(&mut fill));
}

fn hits<T: Table<str>>() {
    let names = str::samples(NAMES);
    for _ in 0..ROUNDS {
        let table = T::filled(&names);
        counted(&mut || {
            for name in &names {
                black_box(black_box(&table).get_or_init(name, || unreachable!()));
            }
        });
    }
}

/// Invalidates keys that nothing uses. Each is built again before the next is invalidated.
fn forgets<const KEYS: usize>() {
    let names = str::samples(KEYS);
    let registry = Live::<str>::filled(&names);
    for name in names.iter().cycle().take(NAMES * ROUNDS) {
        counted(&mut || registry.invalidate(name));
        registry.insert(name, || 1);
    }
}

/// Runs this program on one piece of work under callgrind, and returns the count for an operation.
fn instructions(work: usize) -> f64 {
    callgrind::instructions(&[&work.to_string()]) / (NAMES * ROUNDS) as f64
}

fn main() {
    if isolated::run_if_asked() {
        return;
    }
    if let Some(work) = env::args().nth(1).and_then(|text| text.parse::<usize>().ok()) {
        let (_, ours, theirs) = ROWS[work / 2];
        return [ours, theirs][work % 2]();
    }
    println!("{:<50}{:>10}{:>10}{:>8}", "Instructions", "onceload", "other", "ratio");
    for (row, (label, ..)) in ROWS.iter().enumerate() {
        let (ours, theirs) = (instructions(2 * row), instructions(2 * row + 1));
        println!("{label:<50}{ours:>10.0}{theirs:>10.0}{:>8.2}", ours / theirs);
    }
    isolated::report();
}
