//! The primitives that `registry` and `deploy` are written against.
//!
//! `loom-tests` compiles those modules beside twins of this one, backed by loom and shuttle.
//! A primitive that is named anywhere else is invisible to the models.

use std::hash::BuildHasher;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
pub(crate) use std::thread_local as per_thread;

pub(crate) use dashmap::{DashMap, Entry};
/// A cell that the models do not watch: it is made in a `const fn`, which loom's cannot be, or a
/// lock already orders its writer before its readers.
pub(crate) use once_cell::sync::OnceCell as ConstCell;
pub(crate) use once_cell::sync::OnceCell;
pub(crate) use parking_lot::{Condvar, Mutex};
#[cfg(feature = "deploy")]
pub(crate) use {
    parking_lot::{MutexGuard, RwLock},
    std::sync::Arc,
};

/// Looks, for some microseconds, for what another thread is about to write.
pub(crate) fn spin<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    for _ in 0..1000 {
        match look() {
            None => std::hint::spin_loop(),
            found => return found,
        }
    }
    None
}

/// Runs `look` on the value of `key`, under its shard's read lock.
///
/// Unlike dashmap's `get` it is inlined, which a live hit needs to keep up with dashmap itself.
#[inline(always)]
pub(crate) fn read_value<V, S: BuildHasher + Clone, R>(
    map: &DashMap<u32, V, S>,
    key: u32,
    look: impl FnOnce(&V) -> Option<R>,
) -> Option<R> {
    let hash = map.hasher().hash_one(key);
    let shard = map.shards()[map.determine_shard(hash as usize)].read();
    look(shard.get(hash, |entry| entry.0 == key)?.1.get())
}

/// Removes the value of `key` if `is_done` says so, and shrinks a shard that is left mostly empty.
///
/// dashmap's own methods shrink only the whole map, which locks every shard.
#[inline]
pub(crate) fn remove_and_shrink<V, S: BuildHasher + Clone>(
    map: &DashMap<u32, V, S>,
    key: u32,
    is_done: impl FnOnce(&mut V) -> bool,
) {
    let hash = map.hasher().hash_one(key);
    let rehash = |entry: &(u32, _)| map.hasher().hash_one(entry.0);
    let mut shard = map.shards()[map.determine_shard(hash as usize)].write();
    let Some(mut entry) = shard.remove_entry(hash, |entry| entry.0 == key) else { return };
    if !is_done(entry.1.get_mut()) {
        shard.insert(hash, entry, rehash);
    } else if shard.buckets() > 8 * (shard.len() + 1) {
        let room = 2 * (shard.len() + 1);
        shard.shrink_to(room, rehash);
    }
}

/// Seeded at random, so that names cannot be chosen in advance to collide.
pub(crate) type NameHasher = foldhash::fast::RandomState;

/// Declares a static, which a model must make afresh for each schedule.
macro_rules! per_process {
    (static $name:ident: $type:ty = $value:expr;) => {
        static $name: $type = $value;
    };
}
pub(crate) use per_process;
