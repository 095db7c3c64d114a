//! The classes and nodes that changed paths can alter.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::certnames::{Certnames, Share};
use super::changes::{Cause, Changes};
use super::file_edges::Ownership;
use super::finder::ChangeFinder;
use super::name_graph::{Id, NameGraph, Vertex};
use super::routes::{self, Routes};
use super::wildcards::{self, Wildcard};
use super::{ALL_AREAS, Category, Change, Part, Questions, USUAL_AREAS, causes};
use crate::puppet::error::Result;
use crate::puppet::graph::usage::NameKind;
use crate::puppet::outline::Pattern;
use crate::puppet::resolve::Resolver;

/// How many steps of a chain are followed.
const LONGEST_CHAIN: usize = 30;

/// What some changes can alter, from [`Environment::impact`](crate::puppet::Environment::impact).
#[derive(Clone, Debug, Default)]
pub struct Impact<'env> {
    pub(crate) affected: Vec<Affected<'env>>,
    wildcards: Vec<Wildcard<'env>>,
    not_understood: Vec<PathBuf>,
    certnames: Certnames<'env>,
}

impl<'env> Impact<'env> {
    /// The classes and nodes, sorted.
    #[must_use]
    pub fn affected(&self) -> &[Affected<'env>] {
        &self.affected
    }

    /// Those of some real hosts that are affected, in lower case and sorted. Each is taken to get the
    /// node definition that Puppet would choose for its certname, and no class from a classifier.
    #[must_use]
    pub fn hosts(&self, certnames: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        let mut names: Vec<_> =
            certnames.into_iter().map(|it| it.as_ref().to_lowercase()).collect();
        names.sort_unstable();
        names.dedup();
        self.certnames.retain(&mut names);
        names
    }

    /// The wildcards through which alone some of those are affected, the widest first.
    #[must_use]
    pub fn wildcards(&self) -> &[Wildcard<'env>] {
        &self.wildcards
    }

    /// The changed paths, as they were given, that look like data and that nothing in sight reads.
    /// If something else does, such as the server's own Hiera, then the answer is too short.
    #[must_use]
    pub fn not_understood(&self) -> &[PathBuf] {
        &self.not_understood
    }
}

/// A class or node that a change can alter, from
/// [`Environment::affected`](crate::puppet::Environment::affected).
#[derive(Clone)]
pub struct Affected<'env> {
    part: Part,
    cause: Cause,
    /// `None` for a class or node that is gone.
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
    pub(crate) fn impact(&self, resolver: &Resolver, given: &[Change]) -> Result<Impact<'_>> {
        let files = resolver.code.files();
        // The Ruby of resource types is slow to read, and only these paths can alter it or hide it.
        let needs_all_ruby = |Change { path, .. }: &Change| {
            path.extension().is_none_or(|it| it == "rb" || it == "json")
                || path.iter().any(|segment| segment == "types")
        };
        let areas = if given.iter().any(needs_all_ruby) { ALL_AREAS } else { USUAL_AREAS };
        let graph = self.graph(resolver, areas)?;
        if given.is_empty() {
            return Ok(Impact::default());
        }
        let mut finder = ChangeFinder::new(&resolver.code, resolver.hiera()?, graph)?;
        for (cause, change) in given.iter().enumerate() {
            finder.add(change, cause)?;
        }
        let not_understood =
            finder.not_understood().map(|cause| given[cause].path.clone()).collect();
        let mut impact = Impact { not_understood, ..Impact::default() };
        let (changes, of_hosts) = finder.finish();
        let shown = |change: &Change| files.relative(&change.path).display().to_string();
        let paths: Arc<[_]> = given.iter().map(shown).collect();

        let (chains, mut found) = dependents(graph, causes::of_vertices(graph, &changes), &paths);
        impact.wildcards = chains.wildcards(&found);
        // A classifier may still give a class that is gone, and hosts had a node that is gone.
        for (category, gone) in
            [(Category::Class, &changes.classes), (Category::Node, &changes.hosts.named)]
        {
            found.extend(gone.iter().map(|(name, &cause)| {
                let part = Part { category, name: name.clone(), path: None };
                Affected { part, cause, id: None, chains: Arc::clone(&chains) }
            }));
        }
        let mut shares: HashMap<_, _> = found.iter().map(|it| (it.id, Share::All)).collect();
        if let Some((chains, mut more)) = by_data_of_hosts(graph, &of_hosts, &paths) {
            more.retain(|it| !shares.contains_key(&it.id));
            shares.extend(more.iter().map(|it| (it.id, Share::WithData)));
            impact.wildcards.extend(chains.wildcards(&more));
            found.extend(more);
        }
        let share = |id| shares.get(&Some(id)).copied().unwrap_or(Share::None);
        impact.certnames = Certnames {
            definitions: graph
                .of_kind(NameKind::Node)
                .map(|(id, it)| (&*it.name, share(id)))
                .collect(),
            removed: changes.hosts.named.into_keys().collect(),
            with_data: of_hosts.hosts,
        };
        found.sort_by(|a, b| a.part.order().cmp(&b.part.order()));
        found.dedup_by(|a, b| a.part.order() == b.part.order());
        wildcards::rank(&mut impact.wildcards);
        Ok(Impact { affected: found, ..impact })
    }
}

impl<'e> Chains<'e> {
    fn wildcards(&self, rows: &[Affected<'_>]) -> Vec<Wildcard<'e>> {
        wildcards::on_routes(self.graph, &self.next, rows.iter().filter_map(|it| it.id))
    }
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
        if vertex.kind == NameKind::Node
            || vertex.kind == NameKind::Class && vertex.has_ownership(Ownership::Defines)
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

/// What the changed data of single hosts affects.
fn by_data_of_hosts<'e>(
    graph: &'e NameGraph,
    changes: &Changes,
    paths: &Arc<[String]>,
) -> Option<(Arc<Chains<'e>>, Vec<Affected<'e>>)> {
    let first = changes.hosts.first_cause()?;
    let definitions = changes.hosts.definitions(graph);
    let (chains, mut found) = dependents(graph, causes::by_name(graph, changes), paths);
    found.retain_mut(|it| {
        let cause = it.id.and_then(|id| definitions.get(&id));
        cause.inspect(|cause| it.cause = **cause).is_some() || it.part.category != Category::Node
    });
    // Where the changed keys are not known, every class with a parameter is among the rows. If each
    // host has a definition of its own, and so likely no classifier, then fewer will do: those that
    // the definitions reach, and those that read a key which the files have now.
    let nodes = || found.iter().filter(|it| it.part.category == Category::Node);
    let listed: HashSet<_> = nodes().map(|it| &*it.part.name).collect();
    if changes.files_of_hosts.is_empty()
        || !changes.hosts.labelled.is_empty()
        || !changes.hosts.named.keys().all(|name| listed.contains(&**name))
    {
        return Some((chains, found));
    }
    let reached = graph.dependencies().search(nodes().filter_map(|it| it.id), |_, _| true);
    let mut keys = causes::by_name(graph, changes);
    graph.of_kind(NameKind::Layer).for_each(|(id, _)| keys[id] = None);
    for file in graph.files.iter().filter(|file| changes.files_of_hosts.contains(&file.path)) {
        file.held.iter().for_each(|id| keys[*id] = Some(first));
    }
    let readers = routes::to_changes(graph, &keys);
    found.retain(|it| it.id.is_some_and(|id| reached[id].or(readers[id]).is_some()));
    Some((chains, found))
}
