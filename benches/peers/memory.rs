//! Heap bytes a name, beyond its text and value, beside the registry's peers.
//!
//! `cargo bench -p peers --bench memory`

#[path = "support/keys.rs"]
mod keys;
#[path = "support/live.rs"]
mod live;
#[path = "incremental/onceload_side.rs"]
mod onceload_side;
#[expect(dead_code, reason = "it needs only the yardstick")]
#[path = "incremental/project.rs"]
mod project;
#[path = "incremental/salsa_side.rs"]
mod salsa_side;
#[path = "support/tables.rs"]
mod tables;

use std::alloc::System;
use std::borrow::Borrow;

use keys::Key;
use project::{Compiler, Project, Shape, YARDSTICK};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tables::{Immutable, Table, for_each_concurrent};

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

/// The bytes that an incremental compiler holds for each module of the yardstick.
fn held_by_compiler<C: Compiler<str>>() -> f64 {
    let project = Project::leak(Shape::Divisors, YARDSTICK);
    let region = Region::new(HEAP);
    let _compiler = C::loaded(project);
    let change = region.change();
    (change.bytes_allocated - change.bytes_deallocated) as f64 / f64::from(YARDSTICK)
}

fn main() {
    println!("Bytes when empty, then bytes (and heap blocks) a name at {COUNTS:?} names");
    row::<str, Immutable<str>>();
    row::<str, live::Live<str>>();
    for_each_concurrent!(row::<str>());

    let ours = held_by_compiler::<onceload_side::Onceload<str>>();
    let theirs = held_by_compiler::<<str as salsa_side::SalsaKey>::Salsa>();
    println!(
        "\nBytes a module of the yardstick: {ours:.0}, {:.2} times salsa's {theirs:.0}",
        ours / theirs
    );
}
