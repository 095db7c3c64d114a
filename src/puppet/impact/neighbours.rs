//! Breadth-first search over a list of edges.

use super::name_graph::Id;

/// Where the edges from each vertex lead.
pub(super) struct Neighbours {
    /// For each vertex, where its neighbours begin in `targets`. The last entry is their end.
    starts: Vec<usize>,
    targets: Vec<Id>,
}

impl Neighbours {
    pub(super) fn new(
        count: usize,
        edges: impl DoubleEndedIterator<Item = (Id, Id)> + Clone,
    ) -> Self {
        let mut starts = vec![0; count + 1];
        edges.clone().for_each(|(from, _)| starts[from] += 1);
        (0..count).for_each(|id| starts[id + 1] += starts[id]);
        let mut targets = vec![0; starts[count]];
        for (from, to) in edges.rev() {
            starts[from] -= 1;
            targets[starts[from]] = to;
        }
        Self { starts, targets }
    }

    pub(super) fn of(&self, id: Id) -> &[Id] {
        &self.targets[self.starts[id]..self.starts[id + 1]]
    }

    /// For each vertex that `starts` lead to, the one before it on a shortest way, which for a
    /// start is itself. It takes only the edges that `follows` allows.
    pub(super) fn search(
        &self,
        starts: impl IntoIterator<Item = Id>,
        follows: impl Fn(Id, Id) -> bool,
    ) -> Vec<Option<Id>> {
        let mut before = vec![None; self.starts.len() - 1];
        let mut queue = Vec::from_iter(starts);
        queue.iter().for_each(|&start| before[start] = Some(start));
        let mut next = 0;
        while let Some(&from) = queue.get(next) {
            for &to in self.of(from) {
                if before[to].is_none() && follows(from, to) {
                    before[to] = Some(from);
                    queue.push(to);
                }
            }
            next += 1;
        }
        before
    }
}
