//! What one file adds to the name graph: the names that it has, and what each of those uses.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::puppet::graph::class_lists::{ClassLists, ROLES_WITH_NAMES};
use crate::puppet::graph::usage::{ANY, NameKind, UsedName};
use crate::puppet::hiera::{DataFile, Layer, Role};
use crate::puppet::layout::area::Area;
use crate::puppet::load::Source;
use crate::puppet::outline::{DefinitionKind, EnclosingDefinitions, Outline, Reference};
use crate::puppet::resolve::Resolver;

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

/// A use of a name.
pub(super) struct Edge<'e> {
    /// The index of the user among the file's holders.
    pub holder: usize,
    pub used: UsedName<'e>,
    pub line: u32,
}

pub(super) struct FileEdges<'e> {
    pub path: Cow<'e, Path>,
    pub module: Option<&'e str>,
    /// The names that the file has, such as the classes that it defines.
    pub holders: Vec<(UsedName<'e>, Ownership)>,
    pub edges: Vec<Edge<'e>>,
    /// The references that have no edges yet, as their names are made from variables.
    pub deferred: Vec<Reference<'e>>,
    /// The holder of the code that is in no definition.
    top: Range<usize>,
    /// The holder of the body of each node that has several names, by the holder of the first.
    bodies: HashMap<usize, usize>,
}

impl<'e> FileEdges<'e> {
    pub(super) fn new(path: Cow<'e, Path>, module: Option<&'e str>) -> Self {
        let (holders, edges, deferred, top, bodies) = Default::default();
        Self { path, module, holders, edges, deferred, top, bodies }
    }

    pub(super) fn of_code(resolver: &'e Resolver, parsed: Source<'e>) -> Self {
        let file = parsed.file;
        let mut out = Self::new(file.path.as_path().into(), file.module.as_deref());
        out.edges.reserve(2 * parsed.outline.symbols().len());
        let code = (parsed.is_parsed && Area::CODE.contains(&file.area)).then_some(parsed.outline);
        match code {
            Some(outline) => out.hold_definitions(parsed, outline),
            None => out.hold_by_path(parsed),
        }
        if file.area == Area::Main {
            out.hold(NameKind::Main, "", Ownership::Contributes);
        }
        let count = out.holders.len();
        out.top = count.saturating_sub(1)..count;
        let spans = if count > 1 { code.map(EnclosingDefinitions::new) } else { None };
        let mut deferred = Vec::new();
        // Most uses of a symbol repeat an earlier one in the same definition.
        let mut last_users = vec![None; parsed.outline.symbols().len()];
        let is_taken = |reference: &Reference<'e>| {
            if let Some(symbol) = reference.symbol {
                let user = Some(spans.as_ref().map(|it| it.at(reference.location.position)));
                return std::mem::replace(&mut last_users[symbol], user.clone()) == user;
            }
            let has_variables = reference.text.is_some() && code.is_some();
            if has_variables {
                deferred.push(reference.clone());
            }
            has_variables
        };
        // A wildcard is blamed on its first line alone.
        let mut wildcards = HashSet::default();
        parsed.names_used(resolver, is_taken, |used, position| {
            let is_wildcard = used.0 == NameKind::ClassList || used.1.contains(ANY);
            for holder in spans.as_ref().map_or(0..count, |it| out.holders_for(it.at(position))) {
                if !is_wildcard || wildcards.insert((holder, used.clone())) {
                    out.edges.push(Edge { holder, used: used.clone(), line: position.line });
                }
            }
        });
        Self { deferred, ..out }
    }

    /// The holders of a use that lies in these definitions, which are none at the top of a file.
    pub(super) fn holders_for(&mut self, definitions: Range<usize>) -> Range<usize> {
        let holder = match definitions.len() {
            0 => return self.top.clone(),
            1 => definitions.start,
            // What several host names share is held once, or their edges would multiply.
            _ => self
                .bodies
                .get(&definitions.start)
                .copied()
                .unwrap_or_else(|| self.hold_body(definitions)),
        };
        holder..holder + 1
    }

    pub(super) fn of_data(layer: &'e Layer, file: &'e DataFile, lists: &ClassLists<'_>) -> Self {
        let mut out = Self::new(file.path.as_path().into(), None);
        for (key, item) in file.outline.items_of(ROLES_WITH_NAMES) {
            let line = item.position.line;
            if item.role == Role::Key && key == "lookup_options" {
                // Every lookup in the layer reads these.
                let holder = out.hold(NameKind::Layer, layer.name(), Ownership::Contributes);
                out.edges.push(Edge { holder, used: (NameKind::Key, key.into()), line });
            }
            if item.role == Role::Key {
                out.hold(NameKind::Key, key, Ownership::Defines);
            } else if let Some(holder) = out.holders.len().checked_sub(1) {
                lists.of_item(key, item, |used| out.edges.push(Edge { holder, used, line }));
            }
        }
        out
    }

    pub(super) fn hold(
        &mut self,
        kind: NameKind,
        name: impl Into<Cow<'e, str>>,
        ownership: Ownership,
    ) -> usize {
        self.holders.push(((kind, name.into()), ownership));
        self.holders.len() - 1
    }

    /// Makes a holder for each definition, at the same index.
    fn hold_definitions(&mut self, parsed: Source<'e>, outline: &'e Outline) {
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
                let (used, line) = (self.holders[set].0.clone(), definition.position.line);
                self.edges.push(Edge { holder, used, line });
            } else {
                set = holder;
            }
        }
    }

    /// Makes a holder for the body that the host names of one node definition share.
    fn hold_body(&mut self, hosts: Range<usize>) -> usize {
        let name = self.holders[hosts.start].0.1.clone();
        let edge = |holder| Edge { holder, used: (NameKind::NodeBody, name.clone()), line: 1 };
        self.bodies.insert(hosts.start, self.holders.len());
        self.edges.extend(hosts.map(edge));
        self.hold(NameKind::NodeBody, name, Ownership::Contributes)
    }

    /// For a template, Ruby, or code that cannot be parsed.
    fn hold_by_path(&mut self, parsed: Source<'e>) {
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
}
