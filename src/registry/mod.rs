//! Exactly-once values by name.
//!
//! A name is absent, being built (it is in `slots`), or built. `keyed` keeps built names in `front`,
//! and `live` keeps them in `records`. For both, `lookup` takes a name from one state to the next,
//! and `graph` knows which builds wait for which. `uses` knows what each live value was built from.
//!
//! 1. Only the holder of a name's claim runs a builder for it, or publishes it.
//! 2. A value is published before its claim is released, and whoever gets a claim looks for the
//!    value again before building. So no build starts while a value is kept.
//! 3. No code of the user's runs under a lock: no builder, no waker, and no method of a key, a
//!    value or an error.
//! 4. Only `graph` and `uses` hold two locks at once, and neither takes a lock of the other's.

#[cfg(feature = "async")]
mod alarm;
mod build;
mod cells;
mod context;
mod error;
mod front;
#[cfg(feature = "async")]
mod future;
mod graph;
mod index;
#[cfg(feature = "rayon")]
mod isolate;
mod iter;
mod key;
mod keyed;
mod latch;
mod live;
mod lookup;
mod naming;
mod records;
mod reload;
mod roster;
mod shards;
mod sharing;
mod slots;
mod text;
mod uses;
mod waiter;
mod waits;
mod walk;

pub use self::context::BuildContext;
pub use self::error::{Error, Failure};
#[cfg(feature = "rayon")]
pub use self::isolate::{Isolate, isolate};
pub use self::iter::Iter;
pub use self::key::Key;
pub use self::keyed::{KeyedRegistry, Registry};
pub use self::live::LiveRegistry;
pub use self::naming::BuildName;
pub use self::waits::{Wait, waits};
// Not `crate::sync`: the models include this module once beside each twin of `sync`.
use super::sync;
