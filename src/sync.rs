//! The primitives that `registry` and `deploy` are written against.
//!
//! `loom-tests` compiles those modules beside twins of this one, backed by loom and shuttle.
//! A primitive that is named anywhere else is invisible to the models.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
pub(crate) use std::thread_local as per_thread;

use dashmap::{DashMap, SharedValue};
use foldhash::fast::FixedState;

use crate::registry::widen;
/// A cell that the models do not watch: it is made in a `const fn`, which loom's cannot be, or a
/// lock already orders its writer before its readers.
pub(crate) use once_cell::sync::OnceCell as ConstCell;
pub(crate) use once_cell::sync::OnceCell;
pub(crate) use parking_lot::{Condvar, Mutex, RwLock, RwLockWriteGuard};
#[cfg(feature = "deploy")]
pub(crate) use {parking_lot::MutexGuard, std::sync::Arc};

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

/// dashmap's shards, keyed by hash alone. Several items may have one hash, so that the caller can
/// compare their keys outside the lock. Every closure runs under the lock of the hash's shard.
pub(crate) struct ShardedMap<T>(DashMap<u32, T, FixedState>);

impl<T> ShardedMap<T> {
    pub(crate) fn new(shards: usize) -> Self {
        Self(DashMap::with_hasher_and_shard_amount(FixedState::default(), shards))
    }

    /// Adds `item`, unless `objection` makes something of another item that has `hash`.
    #[inline(always)]
    pub(crate) fn insert_unless<R>(
        &self,
        hash: u32,
        item: T,
        objection: impl Fn(&T) -> Option<R>,
    ) -> Result<(), (T, R)> {
        let mut shard = self.0.shards()[self.0.determine_shard(widen(hash) as usize)].write();
        let mut raised = None;
        if !shard.is_empty() {
            shard.get(widen(hash), |(its_hash, other)| {
                raised = if *its_hash == hash { objection(other.get()) } else { None };
                raised.is_some()
            });
        }
        if let Some(raised) = raised {
            return Err((item, raised));
        }
        shard.insert(widen(hash), (hash, SharedValue::new(item)), |(hash, _)| widen(*hash));
        Ok(())
    }

    /// The first thing that `pick` takes from an item that may have `hash`.
    pub(crate) fn find_map<R>(&self, hash: u32, pick: impl Fn(&T) -> Option<R>) -> Option<R> {
        let shard = self.0.shards()[self.0.determine_shard(widen(hash) as usize)].read();
        pick(shard.get(widen(hash), |(_, item)| pick(item.get()).is_some())?.1.get())
    }

    /// Removes an item that has `hash`, and shrinks a shard that is left mostly empty.
    #[inline(always)]
    pub(crate) fn remove(&self, hash: u32, is: impl Fn(&T) -> bool) -> Option<T> {
        let mut shard = self.0.shards()[self.0.determine_shard(widen(hash) as usize)].write();
        let (_, item) = shard.remove_entry(widen(hash), |(_, item)| is(item.get()))?;
        if shard.buckets() > 8 * (shard.len() + 1) {
            let room = 2 * (shard.len() + 1);
            shard.shrink_to(room, |(hash, _)| widen(*hash));
        }
        Some(item.into_inner())
    }
}

/// How many shards a live registry has: a power of two, up to 64. More keep threads apart, and fewer
/// keep the keys that came together near each other, so it follows the machine as dashmap does.
pub(crate) fn live_shards() -> usize {
    static SHARDS: OnceCell<usize> = OnceCell::new();
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    *SHARDS.get_or_init(|| (4 * cores()).next_power_of_two().min(64))
}

/// Seeded differently in each process, which makes it hard to choose names in advance that collide.
/// On `wasm32-unknown-unknown` there is nothing random to take a seed from, so there it is fixed.
pub(crate) type NameHasher = foldhash::fast::RandomState;

/// Declares a static, which a model must make afresh for each schedule.
macro_rules! per_process {
    (static $name:ident: $type:ty = $value:expr;) => {
        static $name: $type = $value;
    };
}
pub(crate) use per_process;
