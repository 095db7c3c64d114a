//! What one file adds to the name graph: the names that it has, and what each of those uses.

use std::borrow::Cow;
use std::path::Path;

use crate::puppet::graph::class_lists::ClassLists;
use crate::puppet::graph::usage::{NameKind, ParsedFile, UsedName};
use crate::puppet::hiera::{DataFile, Layer, Role};
use crate::puppet::layout::area::Area;
use crate::puppet::name::Name;
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::{DefinitionKind, Outline};

/// How a file comes to have a name, from the weakest way to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ownership {
    /// It adds to what the name depends on, as a provider does, or may define it.
    Contributes,
    /// It defines the name as an entry of a type set.
    Lists,
    /// It defines the name, though its path stands for another.
    Defines,
    /// It defines the name that its path stands for, so Puppet looks no further.
    Owns,
}

pub(super) struct FileEdges<'e> {
    pub path: &'e Path,
    pub module: Option<&'e str>,
    /// The names that the file has, such as the classes that it defines.
    pub holders: Vec<(UsedName<'e>, Ownership)>,
    /// The index of a holder, and a name that it uses.
    pub edges: Vec<(usize, UsedName<'e>)>,
}

impl<'e> FileEdges<'e> {
    fn new(path: &'e Path, module: Option<&'e str>) -> Self {
        Self { path, module, holders: Vec::new(), edges: Vec::new() }
    }

    pub(super) fn of_code(resolver: &'e Resolver, parsed: ParsedFile<'e>) -> Self {
        let ParsedFile { file, outline } = parsed;
        let mut out = Self::new(&file.path, file.module.as_deref());
        let code = outline.filter(|_| Area::CODE.contains(&file.area));
        match code {
            Some(outline) => out.hold_definitions(parsed, outline),
            None => out.hold_by_path(parsed),
        }
        if file.area == Area::Main {
            out.hold(NameKind::Main, "", Ownership::Contributes);
        }
        match code.filter(|_| out.holders.len() > 1) {
            Some(outline) => out.add_by_position(resolver, parsed, outline),
            None => {
                let references = outline.into_iter().flat_map(Outline::references);
                let mut names: Vec<UsedName<'e>> = references
                    .filter_map(|it| Some((NameKind::of(it.kind)?, it.name.into())))
                    .collect();
                parsed.mentions(resolver, |used, _| {
                    // Most repeats are of the variables of one class.
                    if !names.iter().rev().take(4).any(|it| *it == used) {
                        names.push(used);
                    }
                });
                for holder in 0..out.holders.len() {
                    out.edges.extend(names.iter().map(|name| (holder, name.clone())));
                }
            }
        }
        out
    }

    pub(super) fn of_data(layer: &'e Layer, file: &'e DataFile, lists: &ClassLists<'e>) -> Self {
        let mut out = Self::new(&file.path, None);
        for (key, item) in file.outline.items_by_key() {
            if item.role == Role::Key && key == "lookup_options" {
                // Every lookup in the layer reads these.
                let layer = out.hold(NameKind::Layer, layer.name(), Ownership::Contributes);
                out.edges.push((layer, (NameKind::Key, key.into())));
            }
            if item.role == Role::Key {
                out.hold(NameKind::Key, key, Ownership::Defines);
            } else if let Some(holder) = out.holders.len().checked_sub(1) {
                lists.of_item(key, item, |used| out.edges.push((holder, used)));
            }
        }
        out
    }

    fn hold(
        &mut self,
        kind: NameKind,
        name: impl Into<Cow<'e, str>>,
        ownership: Ownership,
    ) -> usize {
        self.holders.push(((kind, name.into()), ownership));
        self.holders.len() - 1
    }

    /// Makes a holder for each definition, at the same index.
    fn hold_definitions(&mut self, parsed: ParsedFile<'e>, outline: &'e Outline) {
        let mut set = 0;
        for definition in outline.definitions() {
            let (kind, ownership) = match definition.kind.supplies().and_then(NameKind::of) {
                _ if definition.kind.is_entry() => (NameKind::Type, Ownership::Lists),
                Some(kind) if definition.name == parsed.file.own_name() => (kind, Ownership::Owns),
                Some(kind) => (kind, Ownership::Defines),
                None if definition.kind == DefinitionKind::Node => {
                    (NameKind::Node, Ownership::Defines)
                }
                None => (NameKind::Main, Ownership::Contributes),
            };
            let holder = self.hold(kind, definition.name, ownership);
            if ownership == Ownership::Lists {
                self.edges.push((holder, self.holders[set].0.clone()));
            } else {
                set = holder;
            }
        }
        // A huge file may not list every signature.
        let mut has_parameters = vec![true; self.holders.len()];
        for signature in outline.signatures() {
            has_parameters[signature.definition] = signature.parameters().next().is_some();
        }
        for (holder, class) in outline.definitions().enumerate() {
            if class.kind == DefinitionKind::Class && has_parameters[holder] {
                let layers = ["", Name::new(class.name).head()];
                self.edges.extend(layers.map(|name| (holder, (NameKind::Layer, name.into()))));
            }
        }
    }

    /// For a template, Ruby, or code that cannot be parsed.
    fn hold_by_path(&mut self, parsed: ParsedFile<'e>) {
        let file = parsed.file;
        if let Some((kind, name)) = parsed.own_name() {
            let is_broken = Area::CODE.contains(&file.area);
            self.hold(kind, name, if is_broken { Ownership::Contributes } else { Ownership::Owns });
        }
        let path = || file.name.replace("::", "/");
        match file.area {
            Area::Manifests => {
                self.hold(NameKind::Resource, file.own_name(), Ownership::Contributes);
            }
            Area::Library => {
                self.hold(
                    NameKind::Ruby,
                    format!("/{}", path().to_lowercase()),
                    Ownership::Defines,
                );
            }
            Area::Providers => {
                let name = format!("/puppet/provider/{}", path().to_lowercase());
                self.hold(NameKind::Ruby, name, Ownership::Defines);
                if let Some((provided, _)) = file.name.split_once("::") {
                    self.hold(NameKind::Resource, provided, Ownership::Contributes);
                }
            }
            _ => {}
        }
    }

    /// Gives each use to the definition that it lies in.
    fn add_by_position(
        &mut self,
        resolver: &'e Resolver,
        parsed: ParsedFile<'e>,
        outline: &'e Outline,
    ) {
        let (holders, top) = (outline.holders(), self.holders.len() - 1);
        // What several host names share is held once, or their edges would multiply.
        let mut bodies = foldhash::HashMap::default();
        let mut add = |used: UsedName<'e>, position| {
            let round = holders.at(position);
            let holder = match round.len() {
                0 => top,
                1 => round.start,
                _ => *bodies.entry(round.start).or_insert_with(|| {
                    let name = self.holders[round.start].0.1.clone();
                    self.edges
                        .extend(round.clone().map(|it| (it, (NameKind::NodeBody, name.clone()))));
                    self.hold(NameKind::NodeBody, name, Ownership::Contributes)
                }),
            };
            self.edges.push((holder, used));
        };
        for used in outline.occurrences() {
            let reference = outline.reference(used.reference);
            if let Some(kind) = NameKind::of(reference.kind) {
                add((kind, reference.name.into()), used.position);
            }
        }
        parsed.mentions(resolver, add);
        self.edges.sort_unstable();
        self.edges.dedup();
    }
}
