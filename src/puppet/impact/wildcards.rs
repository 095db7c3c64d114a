//! The names that are known only at run time, and that have added rows to an answer.

use std::path::Path;

use foldhash::HashSet;

use super::name_graph::{Id, NameGraph};
use super::routes::Routes;
use crate::puppet::graph::usage::{ANY, NameKind};
use crate::puppet::outline::Pattern;

/// A line whose name is partly or wholly known only at run time, as in `include $name`, and without
/// which an [`Impact`](super::Impact) might be smaller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wildcard<'env> {
    path: &'env Path,
    line: u32,
    pattern: String,
    is_of_classes: bool,
    nodes: usize,
    classes: usize,
}

impl<'env> Wildcard<'env> {
    /// The file, as an absolute path.
    #[must_use]
    pub fn path(&self) -> &'env Path {
        self.path
    }

    /// The line, from 1. It is 1 for a file that cannot be parsed.
    #[must_use]
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The name, with `*` for what is not known.
    #[must_use]
    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    /// Whether it stands for classes, and not for keys, files or other names.
    #[must_use]
    pub fn is_of_classes(&self) -> bool {
        self.is_of_classes
    }

    /// How many affected nodes have a chain that passes through it.
    #[must_use]
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// The same of the affected classes.
    #[must_use]
    pub fn classes(&self) -> usize {
        self.classes
    }
}

/// The wildcards on the routes from `rows`. A route has one only if there is no way without.
pub(super) fn on_routes<'e>(
    graph: &'e NameGraph,
    next: &Routes,
    rows: impl Iterator<Item = Id>,
) -> Vec<Wildcard<'e>> {
    let after = |id: Id| next[id].filter(|it| *it != id);
    // For each vertex, how many nodes and how many classes have a route through it.
    let mut counts = vec![[0; 2]; next.len()];
    rows.for_each(|id| counts[id][usize::from(graph.vertices[id].kind != NameKind::Node)] = 1);
    // The routes form a forest, which is summed from its leaves.
    let mut waiting = vec![0; next.len()];
    (0..next.len()).filter_map(after).for_each(|id| waiting[id] += 1);
    let mut ready: Vec<_> = (0..next.len()).filter(|id| waiting[*id] == 0).collect();
    while let Some(from) = ready.pop() {
        let Some(to) = after(from) else { continue };
        counts[to] = [0, 1].map(|sort| counts[to][sort] + counts[from][sort]);
        waiting[to] -= 1;
        ready.extend((waiting[to] == 0).then_some(to));
    }
    // Of several lines that give one edge, the first is blamed.
    let mut blamed = HashSet::default();
    let taken = graph.pattern_uses.iter();
    let taken = taken.filter(|it| after(it.from) == Some(it.to) && blamed.insert(it.from));
    let found = taken.filter(|it| counts[it.from] != [0, 0]).filter_map(|it| {
        let used = &graph.vertices[it.to];
        // A class list is a wildcard only where its value is out of sight.
        let is_open_list = || after(it.to).is_some_and(|id| &*graph.vertices[id].name == ANY);
        let name = if used.is_pattern { &used.name } else { is_open_list().then_some(ANY)? };
        let [nodes, classes] = counts[it.from];
        Some(Wildcard {
            path: &graph.files[it.file].path,
            line: it.line,
            pattern: Pattern::new(name).to_string(),
            is_of_classes: used.kind == NameKind::Class,
            nodes,
            classes,
        })
    });
    found.collect()
}

/// Makes one of those that are on one line, and puts first those that add the most.
pub(super) fn rank(all: &mut Vec<Wildcard<'_>>) {
    all.sort_by(|a, b| (a.path, a.line, &a.pattern).cmp(&(b.path, b.line, &b.pattern)));
    all.dedup_by(|later, kept| {
        let is_same = (later.path, later.line) == (kept.path, kept.line);
        if is_same {
            kept.nodes += later.nodes;
            kept.classes += later.classes;
        }
        is_same
    });
    all.sort_by_key(|it| std::cmp::Reverse((it.nodes, it.classes)));
}
