//! Which builds wait for which, across all the registries of the process.
//!
//! 1. A lookup that missed owns an [`Edge`], from the build that it works for to the build that it
//!    runs or waits for. The edge is stored in both builds, and goes when the lookup ends.
//! 2. A new build waits for nothing, so the edge into it closes no cycle, and is added without
//!    `WAITS`. That is how builds of different names share no lock.
//! 3. Any other edge is checked and added under one hold of `WAITS`. So the last edge of a cycle
//!    sees all the others, and is refused.
//! 4. While a search holds `WAITS`, edges may go and builds may end, but by rule 2 no new way to an
//!    old build can appear. So a path that it finds was whole when it began.
//! 5. A build that has ended is on no path, whatever edges a slow waiter or a stale context has.
//! 6. The order of locks is `WAITS`, then one lock of one build.

use std::sync::Arc;

use super::build::Build;
use super::context::BuildContext;
use super::error::Error;
use super::roster::{Place, Roster};
use super::sync::{Mutex, per_process};
use super::walk::{Direction, Walk};

per_process! {
    static WAITS: Mutex<Roster<Ends>> = Mutex::new(Roster::new());
}

/// The context of a lookup, and the build that it needs.
#[derive(Clone)]
pub(super) struct Ends {
    pub from: BuildContext,
    pub to: Arc<Build>,
}

/// The builds at the other ends of one build's edges.
pub(super) struct Edges {
    pub needs: Roster<Arc<Build>>,
    pub needed_by: Roster<Arc<Build>>,
}

impl Edges {
    pub(super) fn new() -> Self {
        Self { needs: Roster::new(), needed_by: Roster::new() }
    }
}

/// Records that a lookup needs a build, until it is dropped.
pub(super) struct Edge {
    ends: Ends,
    /// In `from`'s needs, and in `to`'s needed-by. `None` for a lookup outside any build.
    in_builds: Option<(Place, Place)>,
    /// `None` for the edge into a new build.
    in_waits: Option<Place>,
}

impl Edge {
    /// Adds the edge from a lookup to its own build, whose builder has not started.
    #[inline]
    pub(super) fn to_new(from: BuildContext, to: Arc<Build>) -> Self {
        Self::add(Ends { from, to })
    }

    /// Adds the edge from the current context to a build under way, unless it would close a cycle.
    pub(super) fn to_running(to: &Arc<Build>) -> Result<Self, Error> {
        let ends = Ends { from: BuildContext::current(), to: Arc::clone(to) };
        let mut waits = WAITS.lock();
        if let Some(from) = &ends.from.0
            && let Some(ring) = path(to, from, || ())
        {
            drop(waits);
            // The error depends on all that led these builds to ask for each other.
            ring.iter().for_each(|build| from.uses.include(&build.uses));
            return Err(Error::cycle(ring.iter().map(|build| build.name.show()).collect()));
        }
        let mut edge = Self::add(ends.clone());
        edge.in_waits = Some(waits.add(ends));
        Ok(edge)
    }

    #[inline(always)]
    fn add(ends: Ends) -> Self {
        let in_builds = ends.from.0.as_ref().map(|from| link(from, &ends.to));
        Self { ends, in_builds, in_waits: None }
    }

    /// The context of the lookup.
    pub(super) fn caller(&self) -> &BuildContext {
        &self.ends.from
    }

    pub(super) fn build(&self) -> &Arc<Build> {
        &self.ends.to
    }

    /// Tells whether the edge starts at the current context. A future may be polled in another
    /// context each time.
    pub(super) fn is_current(&self) -> bool {
        self.ends.from.is_current()
    }
}

impl Drop for Edge {
    #[inline(always)]
    fn drop(&mut self) {
        if let (Some(from), Some(places)) = (&self.ends.from.0, self.in_builds) {
            unlink(from, &self.ends.to, places);
        }
        if let Some(place) = self.in_waits {
            leave_waits(place);
        }
    }
}

fn link(from: &Arc<Build>, to: &Arc<Build>) -> (Place, Place) {
    let forward = from.edges.lock().needs.add(Arc::clone(to));
    (forward, to.edges.lock().needed_by.add(Arc::clone(from)))
}

fn unlink(from: &Build, to: &Build, (forward, backward): (Place, Place)) {
    from.edges.lock().needs.remove(forward);
    to.edges.lock().needed_by.remove(backward);
}

fn leave_waits(place: Place) {
    WAITS.lock().remove(place);
}

/// Shows `look` the lookups that wait for builds under way, and lets no more begin meanwhile.
pub(super) fn with_waits<R>(look: impl FnOnce(Vec<&Ends>) -> R) -> R {
    look(WAITS.lock().iter().collect())
}

/// If `from` is or waits for `to`, the builds from the one to the other.
///
/// It searches from both ends in step, since either can prove that there is no path. From one end
/// alone, a chain of waits that grew at that end would be walked again for every link.
fn path(from: &Arc<Build>, to: &Arc<Build>, mut on_step: impl FnMut()) -> Option<Vec<Arc<Build>>> {
    let mut forward = Walk::new(Direction::Needs, [from]);
    let mut backward = Walk::new(Direction::NeededBy, [to]);
    while !Arc::ptr_eq(forward.here()?, to) {
        on_step();
        forward.step();
        if !Arc::ptr_eq(backward.here()?, from) {
            backward.step();
        }
    }
    Some(forward.into_trail())
}

#[cfg(test)]
mod tests {
    use super::super::naming::{Label, Name};
    use super::super::slots::Slots;
    use super::*;

    /// Each has its place as its hash.
    fn builds(count: usize) -> Vec<Arc<Build>> {
        let (label, slots) = (Label { fixed: None, owned: None }, Slots::new());
        let name = || Name::new(&label, &slots, &(), &BuildContext::none());
        (0..count as u32).map(|hash| Arc::new(Build::new(hash, name(), None))).collect()
    }

    fn edge(from: &Arc<Build>, to: &Arc<Build>) -> Edge {
        Edge::add(Ends { from: BuildContext(Some(Arc::clone(from))), to: Arc::clone(to) })
    }

    #[test]
    fn a_chain_is_cheap_to_grow_in_any_order() {
        const LINKS: usize = 1 << 12;
        let steps_to_link = |order: Vec<usize>| {
            let (builds, mut edges, mut steps) = (builds(LINKS + 1), Vec::new(), 0);
            for link in order {
                assert!(path(&builds[link + 1], &builds[link], || steps += 1).is_none());
                edges.push(edge(&builds[link], &builds[link + 1]));
            }
            steps
        };
        assert!(steps_to_link((0..LINKS).collect()) <= 2 * LINKS);
        assert!(steps_to_link((0..LINKS).rev().collect()) <= 2 * LINKS);
        // The worst order always joins two chains of equal length.
        let mut halves: Vec<_> = (1..LINKS).collect();
        halves.sort_by_key(|link| link.trailing_zeros());
        assert!(steps_to_link(halves) <= 2 * LINKS * LINKS.ilog2() as usize);
    }

    #[test]
    fn a_wait_lasts_until_its_last_lookup_leaves() {
        let builds = builds(2);
        let mut edges = vec![edge(&builds[0], &builds[1]), edge(&builds[0], &builds[1])];
        while !edges.is_empty() {
            assert!(path(&builds[0], &builds[1], || ()).is_some());
            edges.remove(0);
        }
        assert!(builds.iter().all(|build| Arc::strong_count(build) == 1));
    }

    #[test]
    fn paths_are_real_and_avoid_ended_builds_and_none_is_missed() {
        const BUILDS: usize = 12;
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (builds, mut edges) = (builds(BUILDS), Vec::new());
            let mut reaches = [[false; BUILDS]; BUILDS];
            for from in 0..BUILDS {
                reaches[from][from] = true;
                for to in (0..from).filter(|_| random.u8(..4) == 0) {
                    edges.push((from, to, edge(&builds[from], &builds[to])));
                    reaches[from] = std::array::from_fn(|n| reaches[from][n] || reaches[to][n]);
                }
                if random.u8(..8) == 0 {
                    builds[from].end();
                    reaches[from] = [false; BUILDS];
                }
            }
            for (from, to) in (0..BUILDS * BUILDS).map(|pair| (pair / BUILDS, pair % BUILDS)) {
                let end = path(&builds[from], &builds[to], || ()).map(|path| {
                    path[1..].iter().map(|build| build.hash as usize).fold(from, |here, next| {
                        assert!(edges.iter().any(|edge| (edge.0, edge.1) == (here, next)));
                        next
                    })
                });
                assert_eq!(end, reaches[from][to].then_some(to), "seed {seed}");
            }
        }
    }
}
