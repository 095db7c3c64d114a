//! A depth-first search of the wait graph, which advances one edge at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Build;
use super::roster::Place;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Needs,
    NeededBy,
}

/// It enters only builds that are running, and each of them once.
pub(super) struct Walk {
    direction: Direction,
    /// Each build with edges still to try, and the last edge that was tried.
    trail: Vec<(Arc<Build>, Place)>,
    /// By address. Each build is kept, so that no other can take its address.
    seen: BTreeMap<*const Build, Arc<Build>>,
}

impl Walk {
    pub(super) fn new<'a>(
        direction: Direction,
        starts: impl IntoIterator<Item = &'a Arc<Build>>,
    ) -> Self {
        let mut walk = Self { direction, trail: Vec::new(), seen: BTreeMap::new() };
        for start in starts.into_iter().filter(|start| start.is_running()) {
            walk.enter(start);
        }
        walk
    }

    /// `None` once everything within reach has been seen.
    pub(super) fn here(&self) -> Option<&Arc<Build>> {
        self.trail.last().map(|(build, _)| build)
    }

    /// Tries one edge, or else goes back. Returns the running build that the edge leads to.
    pub(super) fn step(&mut self) -> Option<Arc<Build>> {
        let (build, tried) = self.trail.last_mut()?;
        let next = {
            let edges = build.edges.lock();
            let others = match self.direction {
                Direction::Needs => &edges.needs,
                Direction::NeededBy => &edges.needed_by,
            };
            others.after(*tried).map(|(place, next)| (place, Arc::clone(next)))
        };
        let Some((place, next)) = next else {
            self.trail.pop();
            return None;
        };
        *tried = place;
        next.is_running().then_some(next).inspect(|next| self.enter(next))
    }

    /// For a walk with one start, the builds from there to here.
    pub(super) fn into_trail(self) -> Vec<Arc<Build>> {
        self.trail.into_iter().map(|(build, _)| build).collect()
    }

    fn enter(&mut self, build: &Arc<Build>) {
        if self.seen.insert(Arc::as_ptr(build), Arc::clone(build)).is_none() {
            self.trail.push((Arc::clone(build), Place::START));
        }
    }
}

/// Gives each edge within reach, as the build that the walk was at and the one that it found.
impl Iterator for Walk {
    type Item = (Arc<Build>, Arc<Build>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let here = Arc::clone(self.here()?);
            if let Some(next) = self.step() {
                return Some((here, next));
            }
        }
    }
}
