//! The classes and nodes that changed paths can alter.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;

use super::changes::{Cause, ChangeFinder, Changes};
use super::file_edges::Ownership;
use super::name_graph::{self, Id, NameGraph, Vertex};
use super::node_data::ChangedNodes;
use super::routes::{self, Routes};
use super::{Category, Part, Questions, causes};
use crate::puppet::error::Result;
use crate::puppet::graph::usage::{NameKind, RubyFiles};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Pattern;

/// How many steps of a chain are followed.
const LONGEST_CHAIN: usize = 30;

/// A class or node that a change can alter, from
/// [`Environment::affected`](crate::puppet::Environment::affected).
#[derive(Clone)]
pub struct Affected<'env> {
    part: Part,
    cause: Cause,
    /// `None` for a class that nothing defines or uses.
    id: Option<Id>,
    chains: Arc<Chains<'env>>,
}

/// What the [chains](Affected::chain) of one answer are made from.
struct Chains<'env> {
    graph: &'env NameGraph,
    /// The changed paths, as rows show them.
    paths: Arc<[String]>,
    next: Routes,
}

impl Affected<'_> {
    /// The class or node.
    #[must_use]
    pub fn part(&self) -> &Part {
        &self.part
    }

    /// A way from it to a changed path, such as `node web1`, `class ssh` and
    /// `modules/ssh/templates/config.erb`. The rest of a very long one is a single `...`.
    #[must_use]
    pub fn chain(&self) -> Vec<String> {
        let Chains { graph, paths, next } = &*self.chains;
        let after = |id: &Id| next[*id].filter(|it| it != id);
        let mut way = std::iter::successors(self.id.as_ref().and_then(after), after);
        let mut chain = vec![format!("{} {}", self.part.category, self.part.name)];
        for id in way.by_ref().take(LONGEST_CHAIN) {
            let Vertex { kind, name, is_pattern, .. } = &graph.vertices[id];
            // The path says as much as the name that it stands for.
            let is_said = after(&id).is_none()
                && !is_pattern
                && matches!(kind, NameKind::Template | NameKind::File);
            match Category::of(*kind) {
                Some(category) if !is_said => {
                    chain.push(format!("{category} {}", Pattern::new(name)))
                }
                None if *kind == NameKind::Main => chain.push("main manifest".to_owned()),
                _ => {}
            }
        }
        chain.extend(way.next().map(|_| "...".to_owned()));
        chain.push(paths[self.cause].clone());
        chain
    }
}

impl fmt::Debug for Affected<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Affected").field(&self.part).finish()
    }
}

impl Questions {
    pub(crate) fn affected(
        &self,
        resolver: &Resolver,
        paths: &[PathBuf],
    ) -> Result<Vec<Affected<'_>>> {
        let (layout, files) = (&resolver.code.layout, resolver.code.files());
        // The Ruby of resource types is slow to read, and only these paths can alter it or hide it.
        let needs_all_ruby = |path: &PathBuf| {
            path.extension().is_none_or(|it| it == "rb" || it == "json")
                || path.iter().any(|segment| segment == "types")
        };
        let ruby = if paths.iter().any(needs_all_ruby) {
            RubyFiles::All
        } else {
            RubyFiles::ExceptResourceTypes
        };
        let graph = self.graph(resolver, ruby)?;
        let mut finder = ChangeFinder::new(layout, name_graph::hiera(resolver)?);
        for (cause, path) in paths.iter().enumerate() {
            graph.links.spellings(files, path).iter().try_for_each(|it| finder.add(it, cause))?;
        }
        let mut changes = finder.changes;
        let shown = |path: &PathBuf| files.relative(path).display().to_string();
        let paths: Arc<[_]> = paths.iter().map(shown).collect();

        let defined = graph.vertices.iter().filter(|it| is_definition(it)).map(|it| &*it.name);
        let defined: HashSet<_> = defined.collect();
        changes.classes.retain(|name, _| !defined.contains(&**name));
        // A manifest whose class is not there now may have held a defined type.
        let any_resource = &mut changes.names[NameKind::Resource as usize].any;
        *any_resource = any_resource.or(changes.classes.values().next().copied());

        let (chains, mut found) = dependents(graph, causes::of_vertices(graph, &changes), &paths);
        // A classifier may give a node the class that a manifest no longer has.
        for (name, &cause) in &changes.classes {
            let part = Part { category: Category::Class, name: name.clone(), path: None };
            found.push(Affected { part, cause, id: None, chains: Arc::clone(&chains) });
        }
        found.extend(by_node_data(graph, &changes, &paths));
        found.sort_by(|a, b| a.part.order().cmp(&b.part.order()));
        found.dedup_by(|a, b| a.part.order() == b.part.order());
        Ok(found)
    }
}

fn is_definition(vertex: &Vertex) -> bool {
    matches!(vertex.kind, NameKind::Class | NameKind::Resource)
        && vertex.has_ownership(Ownership::Defines)
}

/// The classes and nodes that depend on the vertices that have a cause.
fn dependents<'e>(
    graph: &'e NameGraph,
    mut causes: Vec<Option<Cause>>,
    paths: &Arc<[String]>,
) -> (Arc<Chains<'e>>, Vec<Affected<'e>>) {
    let next = routes::to_changes(graph, &causes);
    let chains = Arc::new(Chains { graph, paths: Arc::clone(paths), next });
    let mut found = Vec::new();
    for (id, vertex) in
        graph.vertices.iter().enumerate().filter(|(id, _)| chains.next[*id].is_some())
    {
        if vertex.kind == NameKind::Node || vertex.kind == NameKind::Class && is_definition(vertex)
        {
            // Each step is given the cause at its end, so that none is walked twice.
            let way = std::iter::successors(Some(id), |it| {
                chains.next[*it].filter(|_| causes[*it].is_none())
            });
            let way: Vec<_> = way.collect();
            let cause = way.last().and_then(|last| causes[*last]);
            way.into_iter().for_each(|step| causes[step] = cause);
            found.extend(graph.part(id).zip(cause).map(|(part, cause)| Affected {
                part,
                cause,
                id: Some(id),
                chains: Arc::clone(&chains),
            }));
        }
    }
    (chains, found)
}

/// What the changed data of single nodes affects. If each has a definition of its own, the classes
/// are those that it reaches, and those that read a key which the file has now.
fn by_node_data<'e>(
    graph: &'e NameGraph,
    changes: &Changes,
    paths: &Arc<[String]>,
) -> Vec<Affected<'e>> {
    let Some(&first) = changes.of_nodes.values().next() else { return Vec::new() };
    let nodes = ChangedNodes::new(graph, &changes.of_nodes);
    let causes = graph.vertices.iter().map(|it| it.is_environment_layer().then_some(first));
    let (_, mut found) = dependents(graph, causes.collect(), paths);
    found.retain_mut(|it| {
        it.part.category != Category::Node
            || nodes.cause_for(&it.part.name).map(|cause| it.cause = cause).is_some()
    });
    let is_node = |it: &&Affected<'_>| it.part.category == Category::Node;
    let definitions: Vec<_> = found.iter().filter(is_node).filter_map(|it| it.id).collect();
    let listed: HashSet<_> = definitions.iter().map(|id| &*graph.vertices[*id].name).collect();
    // A node with no row under its own name may get any class from a classifier.
    if !changes.of_nodes.keys().all(|name| listed.contains(&**name)) {
        return found;
    }
    let reached = graph.dependencies().search(definitions, |_, _| true);
    let mut keys = vec![None; graph.vertices.len()];
    for file in graph.files.iter().filter(|file| changes.node_files.contains(&file.path)) {
        file.held.iter().for_each(|id| keys[*id] = Some(first));
    }
    let readers = routes::to_changes(graph, &keys);
    found.retain(|it| it.id.is_some_and(|id| reached[id].or(readers[id]).is_some()));
    found
}
