//! The reference graph: files, and where each of their references leads. `refs`, `link` and `check`
//! are all views of it.
//!
//! It is built on rayon. No job here runs inside a build, so a worker that steals one cannot come
//! to wait for itself.

pub(crate) mod class_lists;
pub(crate) mod inventory;
mod link;
pub(crate) mod matcher;
mod node;
mod refs;
pub(crate) mod usage;

use std::hash::Hash;
use std::iter;

use foldhash::HashSet;
use rayon::prelude::*;

pub use link::Link;
pub(crate) use node::{Node, Target};
pub use refs::{FileRefs, Refs, Resolved};

use super::load::CodeFile;
use super::resolve::Resolver;

/// `starts`, and all that `next` leads to from them.
pub(crate) fn reachable<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> HashSet<T> {
    let mut reached = HashSet::default();
    let mut pending = Vec::from_iter(starts);
    while let Some(item) = pending.pop() {
        if reached.insert(item) {
            pending.extend(next(item));
        }
    }
    reached
}

/// How a file was first reached.
#[derive(Clone, Copy)]
struct Arrival<'e> {
    /// The name that led to it.
    name: &'e str,
    /// The number of the node that has that reference. `None` for a start.
    from: Option<usize>,
    /// The number of the start that the way begins at.
    start: usize,
}

pub(crate) struct Graph<'e> {
    resolver: &'e Resolver,
    /// In the order in which they were added, which is the same in every run.
    nodes: Vec<Node<'e>>,
    /// The number of each file's node, at the number of its id.
    numbers: Vec<Option<u32>>,
    /// Whether its nodes have their [indirect](Node::indirect) references.
    has_indirect: bool,
    /// For each node that was added by [`reach`](Self::reach).
    arrivals: Vec<Arrival<'e>>,
}

impl<'e> Graph<'e> {
    pub(crate) fn new(resolver: &'e Resolver) -> Self {
        Self {
            resolver,
            nodes: Vec::new(),
            numbers: Vec::new(),
            has_indirect: false,
            arrivals: Vec::new(),
        }
    }

    /// A graph whose nodes also have their [indirect](Node::indirect) references.
    pub(crate) fn with_indirect(resolver: &'e Resolver) -> Self {
        Self { has_indirect: true, ..Self::new(resolver) }
    }

    /// Fills an empty graph with every file that the named `starts` lead to, each by a shortest way.
    /// A file that `admits` refuses is not entered. `further` gives what a file leads to beyond its
    /// symbols.
    pub(crate) fn reach(
        mut self,
        starts: impl IntoIterator<Item = (&'e str, &'e CodeFile)>,
        admits: impl Fn(&CodeFile) -> bool,
        mut further: impl FnMut(&Node<'e>) -> Vec<&'e CodeFile>,
    ) -> Self {
        let mut level = Vec::new();
        for (name, file) in starts {
            if self.claim(file, &mut level) {
                self.arrivals.push(Arrival { name, from: None, start: self.arrivals.len() });
            }
        }
        while !level.is_empty() {
            let first = self.nodes.len();
            let nodes = self.resolve(std::mem::take(&mut level));
            for (from, node) in (first..).zip(&nodes) {
                let resolved = node.edges().filter_map(|(symbol, target)| match *target {
                    Target::Resolved(file) => Some((symbol.name, file)),
                    _ => None,
                });
                for (name, file) in
                    resolved.chain(further(node).into_iter().map(|it| (it.own_name(), it)))
                {
                    if self.number_of(file).is_none() && admits(file) {
                        self.set_number(file, self.arrivals.len());
                        level.push(file);
                        let start = self.arrivals[from].start;
                        self.arrivals.push(Arrival { name, from: Some(from), start });
                    }
                }
            }
            self.nodes.extend(nodes);
        }
        self
    }

    /// Adds those of `files` that it lacks, and not what they lead to.
    pub(crate) fn add(&mut self, files: impl IntoIterator<Item = &'e CodeFile>) {
        let mut new = Vec::new();
        for file in files {
            self.claim(file, &mut new);
        }
        let nodes = self.resolve(new);
        self.nodes.extend(nodes);
    }

    /// Gives `file` the next number and puts it in `pending`, unless it has a number.
    fn claim(&mut self, file: &'e CodeFile, pending: &mut Vec<&'e CodeFile>) -> bool {
        let is_new = self.number_of(file).is_none();
        if is_new {
            self.set_number(file, self.nodes.len() + pending.len());
            pending.push(file);
        }
        is_new
    }

    fn set_number(&mut self, file: &CodeFile, number: usize) {
        let id = file.id.number();
        self.numbers.resize(self.numbers.len().max(id + 1), None);
        // There are no more nodes than ids, which are `u32`s.
        self.numbers[id] = Some(number as u32);
    }

    fn resolve(&self, files: Vec<&'e CodeFile>) -> Vec<Node<'e>> {
        files
            .into_par_iter()
            .map(|file| Node::new(self.resolver, file, self.has_indirect))
            .collect()
    }

    pub(crate) fn nodes(&self) -> &[Node<'e>] {
        &self.nodes
    }

    pub(crate) fn into_nodes(self) -> Vec<Node<'e>> {
        self.nodes
    }

    pub(crate) fn node_of(&self, file: &CodeFile) -> Option<&Node<'e>> {
        self.nodes.get(self.number_of(file)?)
    }

    /// The place of `file` among [`nodes`](Self::nodes).
    pub(crate) fn number_of(&self, file: &CodeFile) -> Option<usize> {
        self.numbers.get(file.id.number()).copied()?.map(|number| number as usize)
    }

    /// The names from a start to the node of this number, or none if it was not reached. Of a way
    /// longer than `most`, all between the start and its end is one `...`.
    pub(crate) fn way_to(&self, number: usize, most: usize) -> Vec<&'e str> {
        let mut back =
            iter::successors(self.arrivals.get(number), |it| self.arrivals.get(it.from?));
        let mut names: Vec<_> = back.by_ref().take(most).map(|arrival| arrival.name).collect();
        if let Some(Arrival { from, start, .. }) = back.next() {
            names.extend(from.map(|_| "..."));
            names.push(self.arrivals[*start].name);
        }
        names.reverse();
        names
    }
}
