//! Builds that have ended, which a thread keeps for its next ones.
//!
//! Making and freeing a build would otherwise be a fifth of the cost of a cold lookup.

use std::cell::Cell;
use std::sync::Arc;

use super::graph::Edges;
use super::sync::{AtomicBool, Mutex, Ordering::Relaxed, per_thread};
use super::{Build, Kind};

per_thread! {
    /// Most builds are nested no deeper than this.
    static SPARES: [Cell<Option<Arc<Build>>>; 2] = const { [Cell::new(None), Cell::new(None)] };
}

/// Makes a build that is nested in `outer`. It takes a function, so that the kind is made in place.
#[inline(always)]
pub(super) fn build(kind: impl FnOnce() -> Kind, outer: Option<&Arc<Build>>) -> Arc<Build> {
    let spare = SPARES.try_with(|[first, second]| first.take().or_else(|| second.take()));
    let mut build = spare.ok().flatten().unwrap_or_else(allocate);
    loop {
        // Something else may still hold it, such as a slow waiter or an expired context.
        if let Some(own) = Arc::get_mut(&mut build)
            && !own.is_awaited.load(Relaxed)
            && own.edges.get_mut().is_empty()
        {
            own.kind = kind();
            own.edges.get_mut().start(outer);
            own.ended.store(false, Relaxed);
            return build;
        }
        build = allocate();
    }
}

/// Keeps a build that has been released.
#[inline]
pub(super) fn keep(mut build: Arc<Build>) {
    // A tracker may be large, and holds the builds around it.
    if build.tracker().is_some() {
        match Arc::get_mut(&mut build) {
            Some(own) => own.kind = Kind::Spare,
            None => build = allocate(),
        }
    }
    _ = SPARES.try_with(|[first, second]| {
        second.set(first.replace(Some(build)).or_else(|| second.take()))
    });
}

#[inline(never)]
fn allocate() -> Arc<Build> {
    Arc::new(Build {
        kind: Kind::Spare,
        edges: Mutex::new(Edges::new()),
        latch: Mutex::new(None),
        is_awaited: AtomicBool::new(false),
        ended: AtomicBool::new(false),
    })
}
