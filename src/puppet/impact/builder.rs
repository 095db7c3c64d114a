//! Joins the edges of single files into one graph, and adds those that no file spells out.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};

use super::file_edges::{Edge, FileEdges, Ownership};
use super::name_graph::{File, Id, PatternUse, Vertex};
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::usage::{ANY, NameKind};
use crate::puppet::hiera::{Hiera, Role};
use crate::puppet::layout::{ENVIRONMENT, Uninstalled};
use crate::puppet::name::{Name, normalize};
use crate::puppet::outline::{HOLE, Pattern};
use crate::puppet::site::Site;

pub(super) struct Builder<'a> {
    ids: HashMap<(NameKind, Cow<'a, str>), Id>,
    pub vertices: Vec<Vertex>,
    pub edges: Vec<(Id, Id)>,
    pub observations: Vec<(Id, Id)>,
    pub pattern_uses: Vec<PatternUse>,
    pub files: Vec<File>,
}

impl<'a> Builder<'a> {
    pub(super) fn build(all: &'a [FileEdges<'_>], site: &'a Site<'_>) -> Self {
        let Site { hiera, uninstalled, .. } = *site;
        let mut builder = Self::with_room_for(all);
        all.iter().for_each(|file| builder.add_file(file));
        builder.add_nodes();
        builder.add_layers(hiera);
        builder.mark_names_in_data(hiera);
        builder.add_unseen_class_lists(site);
        builder.add_keys();
        builder.add_uninstalled(uninstalled);
        // The steps above make patterns too.
        builder.add_matches();
        builder
    }

    fn with_room_for(all: &[FileEdges<'_>]) -> Self {
        let names = 2 * all.iter().map(|it| it.holders.len()).sum::<usize>();
        Self {
            ids: HashMap::with_capacity(names),
            vertices: Vec::with_capacity(names),
            edges: Vec::with_capacity(names + all.iter().map(|it| it.edges.len()).sum::<usize>()),
            observations: Vec::new(),
            pattern_uses: Vec::new(),
            files: Vec::with_capacity(all.len()),
        }
    }

    /// The vertex of a name, which is added if it is new.
    fn id(&mut self, kind: NameKind, name: impl Into<Cow<'a, str>>) -> Id {
        *self.ids.entry((kind, name.into())).or_insert_with_key(|(_, name)| {
            let is_pattern = name.contains(HOLE);
            let name = (**name).into();
            self.vertices.push(Vertex {
                kind,
                name,
                is_pattern,
                is_in_data: false,
                is_used: false,
                holder: None,
            });
            self.vertices.len() - 1
        })
    }

    fn add_edge(&mut self, from: Id, kind: NameKind, name: impl Into<Cow<'a, str>>) -> Id {
        let is_observed = kind == NameKind::Observed;
        let to = self.id(if is_observed { NameKind::Class } else { kind }, name);
        if is_observed { &mut self.observations } else { &mut self.edges }.push((from, to));
        self.vertices[to].is_used = true;
        to
    }

    /// The vertex of a name that some file has.
    fn held(&self, kind: NameKind, name: &str) -> Option<Id> {
        self.ids.get(&(kind, name.into())).copied().filter(|id| self.vertices[*id].holder.is_some())
    }

    fn of_kind(&self, kind: NameKind) -> Vec<Id> {
        (0..self.vertices.len()).filter(|id| self.vertices[*id].kind == kind).collect()
    }

    fn add_file(&mut self, file: &'a FileEdges<'_>) {
        let number = self.files.len();
        let mut held = Vec::with_capacity(file.holders.len());
        for ((kind, name), ownership) in &file.holders {
            let id = self.id(*kind, &**name);
            if !self.vertices[id].has_ownership(*ownership) {
                self.vertices[id].holder = Some((*ownership, number));
            }
            held.push(id);
        }
        for &Edge { holder, used: (kind, ref name), line } in &file.edges {
            let (from, to) = (held[holder], self.add_edge(held[holder], kind, &**name));
            let is_argument =
                matches!(kind, NameKind::UnknownArgument | NameKind::UnknownCallArgument);
            let is_wildcard = self.vertices[to].is_pattern && !is_argument;
            if is_wildcard || kind == NameKind::ClassList {
                self.pattern_uses.push(PatternUse { from, to, file: number, line });
            }
        }
        let module = file.module.unwrap_or_default().into();
        self.files.push(File { path: file.path.to_path_buf(), module, held });
    }

    /// Every node runs the top of the main manifest. With no definition, all are as `default`.
    fn add_nodes(&mut self) {
        let Some(main) = self.held(NameKind::Main, "") else { return };
        let mut nodes = self.of_kind(NameKind::Node);
        if nodes.is_empty() {
            nodes.push(self.id(NameKind::Node, "default"));
        }
        self.edges.extend(nodes.into_iter().map(|node| (node, main)));
    }

    /// A layer depends on the functions that read its data, and on the variables in its paths.
    fn add_layers(&mut self, hiera: &'a Hiera) {
        for layer in &hiera.layers {
            let id = self.id(NameKind::Layer, layer.name());
            for function in layer.functions() {
                self.add_edge(id, NameKind::Function, function);
            }
            for class in layer.classes_observed() {
                self.add_edge(id, NameKind::Observed, normalize(class));
            }
            if layer.is_open {
                let provider = format!("{}::data", layer.module.as_deref().unwrap_or(ENVIRONMENT));
                self.add_edge(id, NameKind::Function, provider);
            }
        }
    }

    /// Sets [`Vertex::is_in_data`]. If the data has the word `class`, then an unknown resource type
    /// may be that, and so declare any class.
    fn mark_names_in_data(&mut self, hiera: &Hiera) {
        let mut any_resource = self.ids.get(&(NameKind::Resource, ANY.into())).copied();
        let in_data = hiera.entries(&[Role::Member, Role::Label, Role::Word]);
        let in_code = self.vertices.iter().filter(|it| it.kind == NameKind::Word);
        let in_code: Vec<_> = in_code.map(|it| Cow::Owned(it.name.to_string())).collect();
        for name in in_data.map(|it| normalize(it.item.text)).chain(in_code) {
            if name == "class"
                && let Some(any_resource) = any_resource.take()
            {
                let any_class = self.id(NameKind::Class, ANY);
                self.vertices[any_class].is_in_data = true;
                self.edges.push((any_resource, any_class));
            }
            for kind in NameKind::CODE {
                self.held(kind, &name).inspect(|id| self.vertices[*id].is_in_data = true);
            }
        }
        for id in self.of_kind(NameKind::UnknownArgument) {
            let owner = self.vertices[id].name.split('$').next().unwrap_or_default();
            let owner = self.held(NameKind::Resource, owner);
            self.vertices[id].is_in_data = owner.is_some_and(|it| self.vertices[it].is_in_data);
        }
    }

    /// A class list whose value may lie where we cannot look may name any class.
    fn add_unseen_class_lists(&mut self, site: &Site<'_>) {
        let hiera = site.hiera;
        for id in self.of_kind(NameKind::ClassList) {
            let Vertex { name, is_pattern, .. } = &self.vertices[id];
            let is_elsewhere =
                !is_pattern && site.key(name).is_none() && hiera.layers[0].config.is_none();
            if is_elsewhere || hiera.is_open(Name::new(name).head()) {
                self.add_edge(id, NameKind::Class, ANY);
            }
        }
    }

    /// A key depends on the environment's layer, and on that of the module that it starts with.
    fn add_keys(&mut self) {
        let environment = self.id(NameKind::Layer, "");
        for id in self.of_kind(NameKind::Key) {
            self.edges.push((id, environment));
            let name = &self.vertices[id].name;
            let layer = match name.bytes().position(|it| it == b':' || char::from(it) == HOLE) {
                Some(end) if name[end..].starts_with(HOLE) => name[..=end].to_owned(),
                Some(end) => name[..end].to_owned(),
                None => continue,
            };
            self.add_edge(id, NameKind::Layer, layer);
        }
    }

    /// A class or defined type of a module that is not installed may include any other such, so
    /// they are all one vertex. It may look up their keys, and use whatever nothing in sight does.
    fn add_uninstalled(&mut self, uninstalled: &Uninstalled) {
        if !uninstalled.any() {
            return;
        }
        let all = self.id(NameKind::Uninstalled, "");
        self.add_edge(all, NameKind::Layer, "");
        for (id, vertex) in self.vertices.iter().enumerate() {
            let head = Name::new(&vertex.name).head();
            let is_theirs = || uninstalled.has(head) || head.contains(HOLE);
            match vertex.kind {
                NameKind::Class | NameKind::Resource
                    if is_theirs()
                        && &*vertex.name != ANY
                        && !vertex.has_ownership(Ownership::Contributes)
                        && !vertex.is_builtin() =>
                {
                    self.edges.push((id, all));
                }
                NameKind::Key if !vertex.is_pattern && uninstalled.has(head) => {
                    self.edges.push((all, id));
                }
                NameKind::Key | NameKind::Template if !vertex.is_used => self.edges.push((all, id)),
                _ => {}
            }
        }
    }

    /// Joins each pattern to the names that it matches, and each type to the resource type that it
    /// may be.
    fn add_matches(&mut self) {
        for id in self.of_kind(NameKind::Type) {
            let resource = self.held(NameKind::Resource, &self.vertices[id].name);
            self.edges.extend(resource.map(|resource| (id, resource)));
        }
        let mut kinds: Vec<_> =
            self.vertices.iter().filter(|it| it.is_pattern).map(|it| it.kind).collect();
        kinds.sort_unstable();
        kinds.dedup();
        for kind in kinds {
            let any = self.id(kind, ANY);
            let (patterns, mut names): (Vec<_>, Vec<_>) =
                self.of_kind(kind).into_iter().partition(|id| self.vertices[*id].is_pattern);
            names.retain(|id| kind == NameKind::Layer || self.vertices[*id].holder.is_some());
            self.edges.extend(names.iter().map(|name| (any, *name)));
            let mut matcher = Matcher::new(names.iter().map(|id| (&*self.vertices[*id].name, *id)));
            for id in patterns.into_iter().filter(|id| *id != any) {
                let matches = matcher.matches(&Pattern::new(&self.vertices[id].name));
                self.edges.extend(matches.unwrap_or(vec![any]).into_iter().map(|it| (id, it)));
            }
        }
    }
}
