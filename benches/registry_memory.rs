//! Heap bytes a name, beyond its text and value, beside the registry's peers.
//!
//! `cargo bench --no-default-features --bench registry_memory`

#[path = "registry_support/live.rs"]
mod live;
#[expect(dead_code, reason = "it needs no kind of key but `str`")]
#[path = "registry_support/peers.rs"]
mod peers;

use std::alloc::System;
use std::borrow::Borrow;

use peers::{Immutable, Key, Table, for_each_concurrent};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// At 131,072 the registry has just doubled, which is its worst case.
const COUNTS: [usize; 3] = [600, 100_000, 131_072];

/// The bytes and blocks that a table of `names` holds.
fn held<K: ?Sized + Key, T: Table<K>>(names: &[K::Owned]) -> (f64, f64) {
    let region = Region::new(HEAP);
    let _table = T::filled(names);
    let change = region.change();
    (
        change.bytes_allocated as f64 - change.bytes_deallocated as f64,
        change.allocations as f64 - change.deallocations as f64,
    )
}

fn row<K: ?Sized + Key, T: Table<K>>() {
    let mut row = format!("{:<26}{:>8}", T::NAME, held::<K, T>(&[]).0);
    for count in COUNTS {
        let names = K::samples(count);
        let payload: usize =
            names.iter().map(|name| size_of_val::<K>(name.borrow()) + size_of::<u64>()).sum();
        let (bytes, blocks) = held::<K, T>(&names);
        let (bytes, blocks) = ((bytes - payload as f64) / count as f64, blocks / count as f64);
        row += &format!("{bytes:>10.0} ({blocks:.1})");
    }
    println!("{row}");
}

fn main() {
    println!("Bytes when empty, then bytes (and heap blocks) a name at {COUNTS:?} names");
    row::<str, Immutable<str>>();
    row::<str, live::Live<str>>();
    for_each_concurrent!(row::<str>());
}
