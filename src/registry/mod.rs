//! Exactly-once values by key.
//!
//! | Folder | Job |
//! |---|---|
//! | `keyed` | `KeyedRegistry`, which keeps each value for good and lends it |
//! | `live` | `LiveRegistry`, which knows what each value was built from, and can be edited |
//! | `lookup` | What a lookup in either does after a miss: it builds, or waits for a build |
//! | `build` | The builds under way, and which of them wait for which |
//!
//! 1. Only the holder of a key's claim runs a builder for it, or publishes what that has built.
//! 2. A value is published before its claim is released, and whoever gets a claim has looked for the
//!    value under it. So no build starts while a value is served.
//! 3. No code of the user's runs under a lock: no builder, no waker, no listener, and no method of a
//!    key, a value or an error.
//! 4. Locks are taken in this order: the turn of an edit, then one shard or the list of all waits,
//!    and last one lock of a build, a tracker or a latch.

mod build;
mod error;
mod key;
mod keyed;
mod live;
mod lookup;
mod text;
mod trace;

pub use self::build::{BuildContext, BuildName, Wait, waits};
#[cfg(feature = "rayon")]
pub use self::build::{Isolate, isolate};
pub use self::error::{Error, Failure};
pub use self::key::Key;
pub(crate) use self::key::widen;
pub use self::keyed::{Iter, KeyedRegistry, Registry};
#[cfg(feature = "async")]
pub use self::live::consistent_async;
pub use self::live::{Edit, LiveRegistry, consistent};
// Not `crate::sync`: the models include this module once beside each twin of `sync`.
use super::sync;
