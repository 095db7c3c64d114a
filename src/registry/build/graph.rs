//! Which builds wait for which, across all the registries of the process.
//!
//! 1. A lookup that missed has an edge, from the build that it works for to the build that it runs
//!    or waits for. The edge is stored in both builds, and goes when the lookup ends.
//! 2. A new build waits for nothing, so the edge into it closes no cycle, and is added without
//!    `WAITS`. That is how builds of different keys share no lock.
//! 3. Any other edge is checked and added under one hold of `WAITS`. So the last edge of a cycle
//!    sees all the others, and one of them is refused.
//! 4. While a search holds `WAITS`, edges may go and builds may end, but by rule 2 no new way to an
//!    old build can appear. So a path that it finds was whole when it began.
//! 5. A build that has ended is on no path, whatever edges a slow waiter or a stale context has.
//! 6. A build that follows old imports may close a cycle that no longer exists. The wait that is
//!    refused is then the one that works for that build, whichever wait came last.

use std::sync::Arc;

use super::context::BuildContext;
use super::roster::{Place, Roster};
use super::sync::{Mutex, per_process};
use super::walk::{Direction, Walk};
use super::{Build, Latch};

per_process! {
    static WAITS: Mutex<Roster<Waiting>> = Mutex::new(Roster::new());
}

/// The builds on a cycle, from the one that a lookup asked for to the one that it works for.
pub(crate) type Ring = Vec<Arc<Build>>;

/// The builds at the other ends of one build's edges.
pub(super) struct Edges {
    pub needs: Roster<Arc<Build>>,
    pub needed_by: Roster<Arc<Build>>,
}

impl Edges {
    pub(super) fn new() -> Self {
        Self { needs: Roster::new(), needed_by: Roster::new() }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.needs.is_empty() && self.needed_by.is_empty()
    }

    /// For a new build that is nested in `outer`. [`nest`] adds the other end of that edge.
    #[inline]
    pub(super) fn start(&mut self, outer: Option<&Arc<Build>>) {
        if let Some(outer) = outer {
            self.needed_by = Roster::of(Arc::clone(outer));
        }
    }
}

pub(super) fn nest(outer: &Build, inner: &Arc<Build>) -> Place {
    outer.edges.lock().needs.add(Arc::clone(inner))
}

pub(super) fn unnest(inner: &Build, place: Place) {
    let outer = inner.edges.lock().needed_by.remove(Place::FIRST);
    if let Some(outer) = outer {
        outer.edges.lock().needs.remove(place);
    }
}

/// A lookup that needs a build which was under way already.
struct Waiting {
    from: BuildContext,
    to: Arc<Build>,
    /// In the needs of `from`, and in the needed-by of `to`. `None` outside any build.
    places: Option<(Place, Place)>,
    /// Where the lookup sleeps, unless it is itself running `to`.
    latch: Option<Arc<Latch>>,
    /// Set when the wait has been refused by rule 6.
    refusal: Option<Ring>,
}

impl Waiting {
    fn unlink(&mut self) {
        if let (Some(from), Some((forward, backward))) = (&self.from.build, self.places.take()) {
            from.edges.lock().needs.remove(forward);
            self.to.edges.lock().needed_by.remove(backward);
        }
    }
}

/// Records that a lookup needs a build, until it is dropped.
pub(crate) struct Edge(Place);

impl Edge {
    /// Adds the edge from the current context to a build under way, unless it would close a cycle.
    pub(crate) fn to_running(to: &Arc<Build>, latch: Option<&Arc<Latch>>) -> Result<Self, Ring> {
        let from = BuildContext::current();
        let mut refused = Vec::new();
        let mut waits = WAITS.lock();
        let edge = loop {
            let Some(ring) = from.build.as_ref().and_then(|from| path(to, from, || ())) else {
                break Ok(Self::add(&mut waits, from, to, latch));
            };
            match refuse_outdated_wait(&mut waits, &ring) {
                Some(latch) => refused.push(latch),
                None => break Err(ring),
            }
        };
        drop(waits);
        refused.iter().for_each(|latch| latch.rouse());
        edge
    }

    /// The cycle for which the wait has been refused since it began, if any.
    pub(crate) fn refusal(&self) -> Option<Ring> {
        WAITS.lock().get_mut(self.0)?.refusal.take()
    }

    fn add(
        waits: &mut Roster<Waiting>,
        from: BuildContext,
        to: &Arc<Build>,
        latch: Option<&Arc<Latch>>,
    ) -> Self {
        let places = from.build.as_ref().map(|from| {
            let forward = nest(from, to);
            (forward, to.edges.lock().needed_by.add(Arc::clone(from)))
        });
        let to = Arc::clone(to);
        Self(waits.add(Waiting { from, to, places, latch: latch.cloned(), refusal: None }))
    }
}

impl Drop for Edge {
    fn drop(&mut self) {
        let waiting = WAITS.lock().remove(self.0);
        if let Some(mut waiting) = waiting {
            waiting.unlink();
        }
    }
}

/// Applies rule 6 to a cycle that a new wait would close. It returns the latch of the wait that it
/// has refused, or `None` if the new wait is the one to refuse.
fn refuse_outdated_wait(waits: &mut Roster<Waiting>, ring: &Ring) -> Option<Arc<Latch>> {
    let is_outdated = |build: &Arc<Build>| build.tracker().is_some_and(|it| it.may_be_misled());
    let outdated = ring.iter().rposition(is_outdated)?;
    (outdated + 1..ring.len()).find_map(|next| {
        let waiting = waits.iter_mut().find(|it| {
            let is_on_ring = it.from.build.as_ref() == Some(&ring[next - 1]) && it.to == ring[next];
            is_on_ring && it.places.is_some() && it.latch.is_some()
        })?;
        waiting.unlink();
        waiting.refusal = Some([&ring[next..], &ring[..next]].concat());
        waiting.latch.clone()
    })
}

/// Shows `look` the context of each lookup that waits for a running build, with that build. No
/// other wait begins meanwhile.
pub(super) fn with_waits<R>(look: impl FnOnce(Vec<(&BuildContext, &Arc<Build>)>) -> R) -> R {
    let waits = WAITS.lock();
    look(waits.iter().filter(|it| it.to.is_running()).map(|it| (&it.from, &it.to)).collect())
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
    use super::super::{KeyedBuild, Kind, Label, Relaxed, Running};
    use super::*;

    fn builds(count: usize) -> Vec<Arc<Build>> {
        let kind = || Kind::Keyed(KeyedBuild::new(&Label::NONE, 0, 0, None, false));
        (0..count).map(|_| Running::new(kind, &BuildContext::none()).build().clone()).collect()
    }

    fn edge(from: &Arc<Build>, to: &Arc<Build>) -> Edge {
        let from = BuildContext { build: Some(Arc::clone(from)), ..BuildContext::none() };
        Edge::add(&mut WAITS.lock(), from, to, None)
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
                    builds[from].ended.store(true, Relaxed);
                    reaches[from] = [false; BUILDS];
                }
            }
            for (from, to) in (0..BUILDS * BUILDS).map(|pair| (pair / BUILDS, pair % BUILDS)) {
                let end = path(&builds[from], &builds[to], || ()).map(|path| {
                    let place = |build| builds.iter().position(|other| other == build).unwrap();
                    path[1..].iter().map(place).fold(from, |here, next| {
                        assert!(edges.iter().any(|edge| (edge.0, edge.1) == (here, next)));
                        next
                    })
                });
                assert_eq!(end, reaches[from][to].then_some(to), "seed {seed}");
            }
        }
    }
}
