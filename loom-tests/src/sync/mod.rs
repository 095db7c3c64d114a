//! The twin of the library's `sync` module, backed by loom.

mod cell;
mod locks;
mod map;

/// loom cannot see this cell, so a model makes a registry's tables before it starts a thread.
pub use std::sync::OnceLock as ConstCell;

use loom::sync as model;
pub use loom::sync::Arc;
pub use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};

pub use self::cell::OnceCell;
pub use self::locks::{Condvar, Mutex, MutexGuard, RwLock, WaitTimeoutResult};
pub use self::map::ShardedMap;
pub use loom::sync::RwLockWriteGuard;

/// Two, so that an edit and a lookup may be in different shards, and often are in the same.
pub fn live_shards() -> usize {
    2
}

/// Spinning would only multiply the schedules.
pub fn spin<T>(_: impl Fn() -> Option<T>) -> Option<T> {
    None
}

/// Fixed, because loom replays each schedule's prefix and must meet the same steps.
pub type NameHasher = foldhash::fast::FixedState;

macro_rules! per_thread {
    ($(#[$doc:meta])* static $name:ident: $type:ty = const $value:block;) => {
        loom::thread_local!($(#[$doc])* static $name: $type = $value);
    };
}
pub(crate) use per_thread;

macro_rules! per_process {
    (static $name:ident: $type:ty = $value:expr;) => {
        loom::lazy_static!(static ref $name: $type = $value;);
    };
}
pub(crate) use per_process;
