//! The twin of the library's `sync` module, backed by shuttle.

#[path = "../sync/cell.rs"]
mod cell;
#[path = "../sync/locks.rs"]
mod locks;
#[path = "../sync/map.rs"]
mod map;

use shuttle::sync as model;
pub use shuttle::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
pub(crate) use shuttle::thread_local as per_thread;

pub use self::cell::OnceCell;
pub use self::locks::{Condvar, Mutex, MutexGuard, RwLock, WaitTimeoutResult};
pub use self::map::ShardedMap;
pub use crate::sync::{ConstCell, NameHasher, live_shards, spin};
pub use shuttle::sync::RwLockWriteGuard;

macro_rules! per_process {
    (static $name:ident: $type:ty = $value:expr;) => {
        shuttle::lazy_static!(static ref $name: $type = $value;);
    };
}
pub(crate) use per_process;
