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
    let own = Arc::get_mut(&mut build).expect("nothing else holds a spare");
    own.kind = kind();
    own.edges.get_mut().start(outer);
    own.ended.store(false, Relaxed);
    build
}

/// Keeps a build that has been released, or a new one if something else still holds that.
#[inline]
pub(super) fn keep(mut build: Arc<Build>) {
    let is_clean =
        |own: &mut Build| !own.is_awaited.load(Relaxed) && own.edges.get_mut().is_empty();
    if let Some(own) = Arc::get_mut(&mut build)
        && is_clean(own)
    {
        own.kind = Kind::Spare;
    } else {
        build = allocate();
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
