//! Which builds wait for which. Plain data: `current` owns the lock, and keeps the graph acyclic.

use std::collections::BTreeSet;
use std::collections::btree_map::{BTreeMap, Entry, Range};

use super::name::Name;

/// Identifies a build.
pub(super) type Node = u64;

/// Ordered, so that a node's edges are a range, and so that memory is returned as they go.
type Edges = BTreeMap<(Node, Node), Edge>;

struct Edge {
    /// The name of the build that is waited for.
    name: Name,
    /// Under `isolate`, several threads of one build may wait for the same other.
    count: usize,
}

pub(super) struct Graph {
    forward: Edges,
    backward: Edges,
}

impl Graph {
    pub(super) const fn new() -> Self {
        Self { forward: Edges::new(), backward: Edges::new() }
    }

    /// Records that `from` waits for `to`, which is building `name`.
    pub(super) fn add(&mut self, from: Node, to: Node, name: &Name) {
        for (edges, key) in self.both_ways(from, to) {
            edges.entry(key).or_insert_with(|| Edge { name: name.clone(), count: 0 }).count += 1;
        }
    }

    /// Undoes one `add`.
    pub(super) fn remove(&mut self, from: Node, to: Node) {
        for (edges, key) in self.both_ways(from, to) {
            if let Entry::Occupied(mut edge) = edges.entry(key) {
                edge.get_mut().count -= 1;
                if edge.get().count == 0 {
                    edge.remove();
                }
            }
        }
    }

    /// If `from` is or waits for `to`, the names after `from` on the way there.
    pub(super) fn path(&self, from: Node, to: Node) -> Option<Vec<&Name>> {
        self.search(from, to, || ())
    }

    /// Searches from both ends in step, since either can prove that there is no path. From one end
    /// alone, a chain of waits that grew at that end would be walked again for every link.
    fn search(&self, from: Node, to: Node, mut on_step: impl FnMut()) -> Option<Vec<&Name>> {
        let mut forward = Walk::new(&self.forward, from);
        let mut backward = Walk::new(&self.backward, to);
        while forward.position()? != to {
            on_step();
            forward.step();
            if backward.position()? != from {
                backward.step();
            }
        }
        Some(forward.trail.iter().filter_map(|visit| visit.name).collect())
    }

    fn both_ways(&mut self, from: Node, to: Node) -> [(&mut Edges, (Node, Node)); 2] {
        [(&mut self.forward, (from, to)), (&mut self.backward, (to, from))]
    }
}

/// A depth-first search that advances one edge at a time.
struct Walk<'a> {
    edges: &'a Edges,
    trail: Vec<Visit<'a>>,
    seen: BTreeSet<Node>,
}

struct Visit<'a> {
    node: Node,
    /// `None` at the start.
    name: Option<&'a Name>,
    untried: Range<'a, (Node, Node), Edge>,
}

impl<'a> Walk<'a> {
    fn new(edges: &'a Edges, start: Node) -> Self {
        let mut walk = Self { edges, trail: Vec::new(), seen: BTreeSet::new() };
        walk.visit(start, None);
        walk
    }

    /// `None` once everything within reach has been seen.
    fn position(&self) -> Option<Node> {
        self.trail.last().map(|visit| visit.node)
    }

    fn step(&mut self) {
        match self.trail.last_mut().and_then(|visit| visit.untried.next()) {
            Some((&(_, next), edge)) => self.visit(next, Some(&edge.name)),
            None => drop(self.trail.pop()),
        }
    }

    fn visit(&mut self, node: Node, name: Option<&'a Name>) {
        if self.seen.insert(node) {
            let untried = self.edges.range((node, Node::MIN)..=(node, Node::MAX));
            self.trail.push(Visit { node, name, untried });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(graph: &mut Graph, from: Node, to: Node) {
        graph.add(from, to, &Name::new(&to.to_string()));
    }

    fn path(graph: &Graph, from: Node, to: Node) -> Option<Vec<Node>> {
        Some(graph.path(from, to)?.iter().map(|name| name.as_str().parse().unwrap()).collect())
    }

    /// Checks and adds each wait as `current` does, and counts the steps of all the checks.
    fn steps_to_add(waits: impl IntoIterator<Item = (Node, Node)>) -> u64 {
        let (mut graph, mut steps) = (Graph::new(), 0);
        for (from, to) in waits {
            assert!(graph.search(to, from, || steps += 1).is_none());
            add(&mut graph, from, to);
        }
        steps
    }

    #[test]
    fn a_chain_is_cheap_to_grow_in_any_order() {
        const LINKS: Node = 1 << 12;
        let link = |node| (node, node + 1);
        assert!(steps_to_add((0..LINKS).map(link)) <= 2 * LINKS);
        assert!(steps_to_add((0..LINKS).rev().map(link)) <= 2 * LINKS);
        // The worst order always joins two chains of equal length.
        let mut halves: Vec<_> = (1..LINKS).collect();
        halves.sort_by_key(|node| node.trailing_zeros());
        assert!(
            steps_to_add(halves.into_iter().map(link)) <= 2 * LINKS * Node::from(LINKS.ilog2())
        );
    }

    #[test]
    fn a_wait_lasts_until_its_last_thread_leaves() {
        let mut graph = Graph::new();
        (0..2).for_each(|_| add(&mut graph, 1, 2));
        graph.remove(1, 2);
        assert_eq!(path(&graph, 1, 2), Some(vec![2]));
        graph.remove(1, 2);
        assert!(graph.forward.is_empty() && graph.backward.is_empty());
    }

    #[test]
    fn paths_are_real_and_none_is_missed() {
        const NODES: usize = 12;
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut graph, mut reaches) = (Graph::new(), [[false; NODES]; NODES]);
            for from in 0..NODES {
                reaches[from][from] = true;
                for to in (0..from).filter(|_| random.u8(..4) == 0) {
                    add(&mut graph, from as Node, to as Node);
                    reaches[from] = std::array::from_fn(|n| reaches[from][n] || reaches[to][n]);
                }
            }
            for (from, to) in (0..NODES * NODES).map(|pair| (pair / NODES, pair % NODES)) {
                let (connected, from, to) = (reaches[from][to], from as Node, to as Node);
                let end = path(&graph, from, to).map(|path| {
                    path.into_iter().fold(from, |here, next| {
                        assert!(graph.forward.contains_key(&(here, next)));
                        next
                    })
                });
                assert_eq!(end, connected.then_some(to), "seed {seed}");
            }
        }
    }
}
