//! One attempt to build one key, as other lookups and other registries see it.

mod context;
mod graph;
#[cfg(feature = "rayon")]
mod isolate;
mod name;
mod roster;
mod running;
mod spares;
#[cfg(feature = "rayon")]
mod threads;
mod waits;
mod walk;

use std::ptr;
use std::sync::Arc;

pub use self::context::BuildContext;
#[cfg(feature = "async")]
pub(super) use self::context::Within;
use self::graph::Edges;
pub(super) use self::graph::{Edge, Ring};
#[cfg(feature = "rayon")]
pub use self::isolate::{Isolate, isolate};
pub use self::name::BuildName;
pub(super) use self::name::{Label, unless_naming};
pub(super) use self::roster::{Place, Roster};
pub(super) use self::running::Running;
pub(super) use self::waits::waits_behind;
pub use self::waits::{Wait, waits};
use super::keyed::KeyedBuild;
use super::live::Tracker;
use super::lookup::{Latch, Rival};
use super::sync::{AtomicBool, Mutex, Ordering::Relaxed};
use super::{key, sync};

/// Each attempt has its own, so a waiter that is slow to wake is never taken for a waiter on the
/// next attempt. Once it is released it owns nothing of the user's, so it may be dropped under a lock.
pub(crate) struct Build {
    pub kind: Kind,
    edges: Mutex<Edges>,
    /// Made by the first waiter. Few builds have one.
    latch: Mutex<Option<Arc<Latch>>>,
    /// Whether there is a latch. `Relaxed`: it is set under the lock of the shard that has the claim,
    /// and read after the claim has been removed under that lock.
    is_awaited: AtomicBool,
    /// `Relaxed`: it guards no data, and a thread that has seen any effect of the build's end also
    /// sees this, which is stored before them all.
    ended: AtomicBool,
}

/// What the build's own registry keeps in it.
pub(crate) enum Kind {
    Keyed(KeyedBuild),
    Live(Tracker),
    /// It is waiting to be used again.
    Spare,
}

impl Build {
    /// Lets a lookup wait for the build. The caller holds the lock of the shard that has the claim.
    pub(super) fn rival(self: &Arc<Self>) -> Rival {
        self.is_awaited.store(true, Relaxed);
        let latch = Arc::clone(self.latch.lock().get_or_insert_with(Arc::default));
        Rival { build: Arc::clone(self), latch }
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        !self.ended.load(Relaxed)
    }

    #[inline]
    pub(super) fn keyed(&self) -> Option<&KeyedBuild> {
        match &self.kind {
            Kind::Keyed(keyed) => Some(keyed),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn tracker(&self) -> Option<&Tracker> {
        match &self.kind {
            Kind::Live(tracker) => Some(tracker),
            _ => None,
        }
    }

    /// This may run a live key's `Debug`, so the caller holds no lock.
    pub(super) fn name(&self) -> BuildName {
        match &self.kind {
            Kind::Keyed(keyed) => keyed.name(),
            Kind::Live(tracker) => tracker.name(),
            Kind::Spare => unreachable!("nothing else holds a spare"),
        }
    }

    /// The builds that this one runs or waits for.
    pub(super) fn needs(&self) -> Vec<Arc<Self>> {
        self.edges.lock().needs.iter().cloned().collect()
    }

    /// The builds that run or wait for this one.
    pub(super) fn needed_by(&self) -> Vec<Arc<Self>> {
        self.edges.lock().needed_by.iter().cloned().collect()
    }
}

/// A build equals only itself.
impl PartialEq for Build {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}
