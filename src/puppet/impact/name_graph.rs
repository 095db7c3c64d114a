//! Every name that an environment has or uses, and which depends on which.

use std::path::PathBuf;

use rayon::prelude::*;

use super::builder::Builder;
use super::file_edges::{FileEdges, Ownership};
use super::links::Links;
use super::neighbours::Neighbours;
use super::{Category, Part, loaded, parameters};
use crate::puppet::builtins;
use crate::puppet::error::Result;
use crate::puppet::graph::class_lists::ClassLists;
use crate::puppet::graph::inventory;
use crate::puppet::graph::usage::{ANY, NameKind};
use crate::puppet::layout::area::Area;
use crate::puppet::load::Source;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::Pattern;
use crate::puppet::resolve::Resolver;
use crate::puppet::site::Site;

/// The index of a vertex.
pub(super) type Id = usize;

pub(super) struct Vertex {
    pub kind: NameKind,
    pub name: Box<str>,
    /// A part of the name is known only at run time.
    pub is_pattern: bool,
    /// Some string in Hiera's data, or in a hash of the code, is the name of this definition, or
    /// `class` for the unknown class.
    pub is_in_data: bool,
    /// Something uses it by this very name.
    pub is_used: bool,
    /// The file with the strongest ownership of the name, by its index in [`NameGraph::files`].
    /// `None` if the name is only used.
    pub holder: Option<(Ownership, usize)>,
}

impl Vertex {
    pub(super) fn has_ownership(&self, least: Ownership) -> bool {
        self.holder.is_some_and(|(ownership, _)| ownership >= least)
    }

    /// Whether it stands for all of the environment's own Hiera data.
    pub(super) fn is_environment_layer(&self) -> bool {
        self.kind == NameKind::Layer && self.name.is_empty()
    }

    /// Whether Puppet itself has the name, and no file does.
    pub(super) fn is_builtin(&self) -> bool {
        let has = |kind| builtins::has(kind, Name::new(&self.name));
        !self.has_ownership(Ownership::Lists)
            && match self.kind {
                NameKind::Class => has(Kind::Class) || &*self.name == "main",
                NameKind::Resource => has(Kind::Resource),
                NameKind::Function => has(Kind::Function),
                NameKind::Type => has(Kind::Type) || has(Kind::Resource),
                _ => false,
            }
    }
}

pub(super) struct File {
    pub path: PathBuf,
    /// Empty for the environment's own code, and for data.
    pub module: Box<str>,
    /// The names that it defines or contributes to.
    pub held: Vec<Id>,
}

/// Where an edge to a pattern or to a class list is written.
pub(super) struct PatternUse {
    pub from: Id,
    pub to: Id,
    /// An index into [`NameGraph::files`].
    pub file: usize,
    pub line: u32,
}

pub(super) struct NameGraph {
    /// In an order that is the same in every run.
    pub vertices: Vec<Vertex>,
    /// Each leads from a user to what it uses.
    pub edges: Vec<(Id, Id)>,
    /// The edges to classes that are only [observed](NameKind::Observed).
    pub observations: Vec<(Id, Id)>,
    pub pattern_uses: Vec<PatternUse>,
    pub files: Vec<File>,
    pub links: Links,
}

impl NameGraph {
    pub(super) fn new<'e>(site: &Site<'e>, sources: &[Source<'e>]) -> Result<Self> {
        let Site { resolver, hiera, .. } = *site;
        let mut all: Vec<_> =
            sources.par_iter().map(|it| FileEdges::of_code(resolver, *it)).collect();
        parameters::follow(site, sources, &mut all);
        let used = all.iter().flat_map(|file| &file.edges).map(|edge| &edge.used);
        let included = used.filter(|(kind, _)| *kind == NameKind::ClassList).map(|(_, key)| &**key);
        let lists = ClassLists::new(hiera, included);
        let of_data: Vec<_> =
            hiera.data().map(|(layer, file)| FileEdges::of_data(layer, file, &lists)).collect();
        all.extend(of_data);
        all.extend(loaded::edges(resolver, &all)?);

        let (Builder { vertices, edges, observations, pattern_uses, files, .. }, links) =
            rayon::join(|| Builder::build(&all, site), || Links::new(&resolver.code.layout));
        Ok(Self { vertices, edges, observations, pattern_uses, files, links })
    }

    pub(super) fn of_kind(&self, kind: NameKind) -> impl Iterator<Item = (Id, &Vertex)> {
        self.vertices.iter().enumerate().filter(move |(_, it)| it.kind == kind)
    }

    /// The vertex of the name that could be any of `kind`, if some code uses one.
    pub(super) fn unknown(&self, kind: NameKind) -> Option<Id> {
        self.vertices.iter().position(|it| it.kind == kind && &*it.name == ANY)
    }

    /// What each vertex uses or observes.
    pub(super) fn dependencies(&self) -> Neighbours {
        Neighbours::new(self.vertices.len(), self.edges.iter().chain(&self.observations).copied())
    }

    /// A vertex as users see it. `None` if it is of a kind that they are not shown.
    pub(super) fn part(&self, id: Id) -> Option<Part> {
        let vertex = &self.vertices[id];
        let holder = vertex.holder.filter(|(ownership, _)| *ownership > Ownership::Contributes);
        Some(Part {
            category: Category::of(vertex.kind)?,
            name: Pattern::new(&vertex.name).to_string(),
            path: holder.map(|(_, file)| self.files[file].path.clone()),
        })
    }
}

/// The site and its sources in `areas`. It fails if any read does, since an answer could then be short.
pub(super) fn read<'e>(
    resolver: &'e Resolver,
    areas: &[Area],
) -> Result<(Site<'e>, Vec<Source<'e>>)> {
    let (sources, site) =
        rayon::join(|| inventory::sources(resolver, areas), || Site::new(resolver));
    let site = site?;
    let of_data = site.hiera.layers.iter().flat_map(|layer| &layer.unreadable);
    let of_data = of_data.filter(|it| it.is_failed_read()).cloned();
    match sources.errors.into_iter().chain(site.take_failures()).chain(of_data).next() {
        Some(failure) => Err(failure),
        None => Ok((site, sources.found)),
    }
}
