//! The index's table beside an in-memory `HashMap`, as the least time of interleaved rounds.

#[allow(dead_code, unused_imports, reason = "the table is private, so its source is included")]
#[path = "../src/puppet/fs/hash_file/mod.rs"]
mod hash_file;

use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

use hash_file::Store;

const KEYS: usize = 10_000;
const ROUNDS: usize = 100;

type Lookup<'a> = &'a dyn Fn(&[u8]) -> Option<u8>;

fn key(n: usize, extension: &str) -> Vec<u8> {
    format!("modules/module{}/manifests/class{n}.{extension}", n / 20).into_bytes()
}

fn store_table(store: &Store, name: &str, keys: &[Vec<u8>], value: &[u8]) -> hash_file::Table {
    let rows: Vec<_> = keys.iter().map(|key| (key.clone(), value.to_vec())).collect();
    store.lock(name).unwrap().write(&hash_file::build(1, &rows).unwrap()).unwrap();
    store.open(name).unwrap().unwrap()
}

/// The least nanoseconds that each job took for one of `keys`.
fn least<const N: usize>(keys: &[Vec<u8>], jobs: [Lookup<'_>; N]) -> [f64; N] {
    let mut least = [f64::INFINITY; N];
    for _ in 0..ROUNDS {
        for (job, least) in jobs.iter().zip(&mut least) {
            let start = Instant::now();
            for key in keys {
                black_box(job(black_box(key)));
            }
            *least = least.min(start.elapsed().as_nanos() as f64 / keys.len() as f64);
        }
    }
    least
}

fn main() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::new(directory.path().join("cache"));
    let keys: Vec<_> = (0..KEYS).map(|n| key(n, "pp")).collect();
    let absent: Vec<_> = (0..KEYS).map(|n| key(n, "rb")).collect();
    let mut shuffled = keys.clone();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);

    println!("| Lookup among {KEYS} keys | Table, ns | `HashMap`, ns | Ratio |\n|---|---|---|---|");
    let cases = [("Hit", 32), ("Hit", 128), ("Hit", 256), ("Hit", 1024), ("Miss", 128)];
    for (kind, size) in cases {
        let value = vec![1; size];
        let table = store_table(&store, "lookups", &keys, &value);
        let map: HashMap<_, _> = keys.iter().map(|key| (key.clone(), value.clone())).collect();
        let [ours, theirs] = least(
            if kind == "Hit" { &shuffled } else { &absent },
            [&|key| table.get(key).unwrap().map(|v| v[0]), &|key| map.get(key).map(|v| v[0])],
        );
        println!("| {kind}, {size}-byte values | {ours:.0} | {theirs:.0} | {:.2} |", ours / theirs);
    }

    let many: Vec<_> = (0..10 * KEYS).map(|n| key(n, "pp")).collect();
    store_table(&store, "small", &keys, &[1; 128]);
    store_table(&store, "large", &many, &[1; 128]);
    let open = |name, key: &[u8]| store.open(name).unwrap()?.get(key).unwrap().map(|v| v[0]);
    let [small, large] =
        least(&shuffled[..100], [&|key| open("small", key), &|key| open("large", key)]);
    println!(
        "\nOpen, one hit and close: {:.1} µs at {KEYS} keys, {:.2} times that at ten times as many",
        small / 1e3,
        large / small
    );
}
