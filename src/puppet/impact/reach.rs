//! What some classes reach, and what nothing does.

use std::path::Path;

use foldhash::HashSet;

use super::file_edges::Ownership;
use super::name_graph::{Id, Vertex};
use super::neighbours::Neighbours;
use super::{ALL_AREAS, Category, Part, Questions};
use crate::puppet::error::{Error, Result};
use crate::puppet::graph::usage::{ANY, NameKind};
use crate::puppet::layout::area::Area;
use crate::puppet::name::normalize;
use crate::puppet::resolve::{AssetTarget, Resolver};

/// A definition that no node seems to use, from
/// [`Environment::unused`](crate::puppet::Environment::unused).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unused {
    part: Part,
    is_certain: bool,
}

impl Unused {
    /// The class, resource type, function or data type.
    #[must_use]
    pub fn part(&self) -> &Part {
        &self.part
    }

    /// False if a name that could be any may reach it, as that of `include $name` may, or a file
    /// that cannot be parsed. No string in Hiera's data, or in a hash of the code, is then its name.
    #[must_use]
    pub fn is_certain(&self) -> bool {
        self.is_certain
    }
}

impl Questions {
    pub(crate) fn unused(
        &self,
        resolver: &Resolver,
        roots: &HashSet<&str>,
        excluded: &[&Path],
    ) -> Result<Vec<Unused>> {
        let graph = self.graph(resolver, ALL_AREAS)?;
        let spellings = |path: &&Path| graph.links.spellings(resolver.code.files(), path);
        let excluded: HashSet<_> = excluded.iter().flat_map(spellings).collect();
        let is_listed = |part: &Part| {
            !part.path.iter().flat_map(|it| it.ancestors()).any(|it| excluded.contains(it))
        };
        let (vertices, uses) = (&graph.vertices, graph.dependencies());
        let is_start = |it: &Vertex| {
            matches!(it.kind, NameKind::Main | NameKind::Node)
                || it.is_environment_layer()
                || it.kind == NameKind::Class && roots.contains(&*it.name)
        };
        let starts = || (0..vertices.len()).filter(|id| is_start(&vertices[*id]));
        let is_likely = |from: Id, to: Id| {
            let is_any =
                &*vertices[from].name == ANY && NameKind::CODE.contains(&vertices[from].kind);
            !is_any || vertices[to].is_in_data
        };
        let (possible, likely) =
            (uses.search(starts(), |_, _| true), uses.search(starts(), is_likely));
        let mut unused = Vec::new();
        for (id, vertex) in vertices.iter().enumerate().filter(|(id, _)| likely[*id].is_none()) {
            if NameKind::CODE.contains(&vertex.kind) && vertex.has_ownership(Ownership::Defines) {
                let is_certain = possible[id].is_none();
                unused.extend(
                    graph.part(id).filter(is_listed).map(|part| Unused { part, is_certain }),
                );
            }
        }
        unused.sort_by(|a, b| a.part.order().cmp(&b.part.order()));
        Ok(unused)
    }

    pub(crate) fn reach(
        &self,
        resolver: &Resolver,
        classes: &[String],
    ) -> Result<Vec<(Part, Vec<Part>)>> {
        let graph = self.graph(resolver, ALL_AREAS)?;
        let (vertices, uses) = (&graph.vertices, graph.dependencies());
        let is_class =
            |it: &Vertex| it.kind == NameKind::Class && it.has_ownership(Ownership::Defines);
        let defined = vertices.iter().enumerate().filter(|(_, it)| is_class(it));
        let defined: foldhash::HashMap<_, _> = defined.map(|(id, it)| (&*it.name, id)).collect();
        let start = |class: &String| {
            let id = defined.get(&*normalize(class)).copied();
            id.ok_or_else(|| Error::NoSuchClass { pattern: class.clone() })
        };
        let starts = classes.iter().map(start).collect::<Result<Vec<_>>>()?;

        let shown =
            |id: Id| Category::of(vertices[id].kind).is_some() && !vertices[id].is_builtin();
        let targets = |from: Id| {
            let targets = uses.of(from).iter().filter(move |_| &*vertices[from].name != ANY);
            // A resource type that is used as a type is drawn once.
            let resource = |to: Id| match uses.of(to) {
                &[only] if vertices[to].kind == NameKind::Type && vertices[to].holder.is_none() => {
                    only
                }
                _ => to,
            };
            // The key of a class's own parameter is drawn only if some data sets it.
            let is_unset = move |to: Id| {
                let class = vertices[to].name.rsplit_once("::").map(|(class, _)| class);
                (vertices[to].kind, vertices[to].holder, class)
                    == (NameKind::Key, None, Some(&vertices[from].name))
            };
            let targets = targets.map(move |to| resource(*to));
            targets.filter(move |to| *to != from && shown(*to) && !is_unset(*to))
        };
        let edges: Vec<_> =
            (0..vertices.len()).flat_map(|from| targets(from).map(move |to| (from, to))).collect();
        let drawn = Neighbours::new(vertices.len(), edges.into_iter());
        let reached = drawn.search(starts, |_, _| true);
        let part = |id: Id| {
            let mut part = graph.part(id)?;
            if part.category == Category::File && !vertices[id].is_pattern {
                let found = resolver.asset(Area::Files, &part.name);
                if let Ok(AssetTarget::File(path) | AssetTarget::Directory(path)) = found {
                    part.path = Some(path);
                }
            }
            Some(part)
        };
        let mut all = Vec::new();
        for id in (0..vertices.len()).filter(|id| reached[*id].is_some()) {
            let mut targets: Vec<_> = drawn.of(id).iter().filter_map(|to| part(*to)).collect();
            targets.sort_by(|a, b| a.order().cmp(&b.order()));
            targets.dedup();
            all.extend(part(id).map(|part| (part, targets)));
        }
        all.sort_by(|(a, _), (b, _)| a.order().cmp(&b.order()));
        Ok(all)
    }
}
