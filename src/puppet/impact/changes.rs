//! What changed paths stand for. What a file held before is not known, so a path stands for all
//! that Puppet could have found there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::fs::path;
use crate::puppet::graph::usage::{NameKind, plugin_named};
use crate::puppet::hiera::{self, Hiera, Layer};
use crate::puppet::layout::area::Area;
use crate::puppet::layout::{Layout, Metadata};
use crate::puppet::name::is_module_name;

/// The changed path that is to blame for something, by its index among those that were given.
pub(super) type Cause = usize;

/// The files at the top of an environment that every compile depends on.
const SETTINGS: [&str; 4] = ["environment.conf", hiera::CONFIG, "Puppetfile", "Puppetfile.lock"];
/// The folders at the top of a module, and of the environment, from which a compile reads.
const MODULE_AREAS: [Area; 6] =
    [Area::Manifests, Area::Functions, Area::Types, Area::Library, Area::Templates, Area::Files];
const ENVIRONMENT_AREAS: [Area; 4] = [Area::Functions, Area::Types, Area::Library, Area::Generated];
/// Where a module keeps its facts, which any code may read.
const FACTS: [&str; 2] = ["lib/facter", "facts.d"];

/// Which of the names with a prefix have changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    All,
    /// Those that the file of their own name does not define.
    Unowned,
}

/// The changed names of one kind.
#[derive(Default)]
pub(super) struct Names {
    /// By the whole name.
    pub exact: BTreeMap<String, Cause>,
    /// By a prefix that ends with `:` or `/`.
    pub below: BTreeMap<String, (Extent, Cause)>,
    /// The change that alters code which could use any name of this kind, such as `include $x`.
    pub any: Option<Cause>,
}

#[derive(Default)]
pub(super) struct Changes {
    /// A change that every compile depends on.
    pub everything: Option<Cause>,
    pub names: [Names; NameKind::COUNT],
    /// The modules of which any file may have changed.
    pub modules: HashMap<String, Cause>,
    /// A change that may have removed a function or a type whose name has no module in it.
    pub plugins: Option<Cause>,
    /// The classes that changed manifests would define.
    pub classes: BTreeMap<String, Cause>,
    /// The data that only one node reads, by its name.
    pub of_nodes: BTreeMap<String, Cause>,
    /// The paths of that data.
    pub node_files: HashSet<PathBuf>,
}

/// Turns paths into [`Changes`].
pub(super) struct ChangeFinder<'e> {
    layout: &'e Layout,
    /// The number of each entry of the modulepath.
    entries: HashMap<&'e Path, usize>,
    /// The layers that have data at or below a path.
    layers: BTreeMap<&'e Path, Vec<&'e Layer>>,
    hiera: &'e Hiera,
    pub changes: Changes,
}

/// One spelling of a changed path.
#[derive(Clone, Copy)]
struct Change<'a> {
    path: &'a Path,
    cause: Cause,
}

impl<'e> ChangeFinder<'e> {
    pub(super) fn new(layout: &'e Layout, hiera: &'e Hiera) -> Self {
        let entries = layout.modulepath.iter().enumerate().rev().map(|(at, it)| (&*it.path, at));
        let mut layers = BTreeMap::<_, Vec<_>>::new();
        for layer in &hiera.layers {
            let places: std::collections::BTreeSet<_> = layer.places().collect();
            places.into_iter().for_each(|place| layers.entry(place).or_default().push(layer));
        }
        Self { layout, entries: entries.collect(), layers, hiera, changes: Changes::default() }
    }

    /// `path` must be absolute and clean.
    pub(super) fn add(&mut self, path: &Path, cause: Cause) -> Result<()> {
        let (layout, change) = (self.layout, Change { path, cause });
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        self.exact(NameKind::FileName, &file_name, cause);
        if self.affects_everything(path) {
            self.changes.everything.get_or_insert(cause);
        }
        self.in_data(change);
        if let Some(rest) = below(layout.environment_directory(), path) {
            self.in_root(None, &rest, change);
        }
        if let Some((checkout, rest)) =
            layout.checkout.as_ref().zip(below(layout.files.root(), path))
        {
            self.in_directory((0, &checkout.name), &rest, change)?;
        }
        for above in path.ancestors().skip(1) {
            // Where an entry that is gone came in the order is not known.
            let entry = self.entries.get(above).copied().or(layout.globs_match(above).then_some(0));
            if let Some((entry, rest)) = entry.zip(below(above, path)) {
                let (name, rest) = rest.split_once('/').unwrap_or((&rest, ""));
                self.in_directory((entry, name), rest, change)?;
            }
        }
        Ok(())
    }

    /// Whether it is a setting or a part of the main manifest, or holds modules.
    fn affects_everything(&self, path: &Path) -> bool {
        let (layout, root) = (self.layout, self.layout.files.root());
        let is_manifest = || path.extension().is_some_and(|it| it == "pp");
        let in_main = |main: &Path| {
            path::below(path, main).is_some()
                || path::below(main, path).is_some()
                    && (is_manifest() || self.may_be_directory(path))
                || path::bytes(path).strip_suffix(b".pp") == Some(path::bytes(main))
        };
        below(root, path).is_some_and(|rest| SETTINGS.contains(&&*rest))
            || layout.manifest.as_deref().is_some_and(in_main)
            || path::below(path, root).is_some()
            || self.entries.keys().any(|entry| path::below(path, entry).is_some())
            || layout.globs_match(path) && self.may_be_directory(path)
    }

    /// Git names a directory if it is a submodule or a link. Of one that is gone, only the name tells.
    fn may_be_directory(&self, path: &Path) -> bool {
        match self.layout.files.present_type(path) {
            Some(file_type) => file_type.is_directory(),
            None => !is_dotted(path) && path.extension().is_none_or(|it| it == "d"),
        }
    }

    fn in_data(&mut self, Change { path, cause }: Change<'_>) {
        let above = path.ancestors().filter_map(|it| self.layers.get(it)).flatten().copied();
        let mut layers: Vec<_> = above.collect();
        if layers.is_empty() || !self.may_be_directory(path) {
            layers.retain(|layer| layer.would_read(path));
        }
        let below = self.layers.range(path..).take_while(|(it, _)| it.starts_with(path));
        layers.extend(below.flat_map(|(_, layers)| layers));
        for layer in layers {
            match layer.nodes_reading(path).filter(|_| layer.module.is_none()) {
                Some(nodes) => {
                    self.changes.of_nodes.extend(nodes.into_iter().map(|it| (it, cause)));
                    self.changes.node_files.insert(path.to_owned());
                }
                None => self.exact(NameKind::Layer, layer.name(), cause),
            }
        }
    }

    /// `rest` is the path below the directory `name` of the modulepath's `entry`.
    fn in_directory(
        &mut self,
        (entry, name): (usize, &str),
        rest: &str,
        change: Change<'_>,
    ) -> Result<()> {
        let (layout, cause) = (self.layout, change.cause);
        if name.starts_with('.') || rest.is_empty() && !self.may_be_directory(change.path) {
            return Ok(());
        }
        let copies: Vec<_> = layout.copies(name.as_bytes()).collect();
        let is_visible =
            is_module_name(name.as_bytes()) && copies.iter().all(|it| it.entry >= entry);
        if !is_visible {
            // Puppet takes some Ruby from any directory on the modulepath.
            if rest.is_empty() || rest.split('/').next() == Some("lib") {
                self.in_library(name, rest, change);
            }
            return Ok(());
        }
        let mut has_facts = false;
        for (copy, facts) in copies.iter().flat_map(|copy| FACTS.map(|facts| (copy, facts))) {
            let found = unless_lasting(layout.files.descend(&layout.path_of(*copy), facts))?;
            has_facts |= found.flatten().is_some();
        }
        // The change may have made or removed this directory, which hides the others.
        let may_shadow = copies.iter().any(|copy| copy.entry > entry);
        let is_whole = rest.is_empty() || rest == "metadata.json" || may_shadow;
        let breaks_all = || {
            let module = layout.module(name).ok().flatten();
            module.is_some_and(|module| matches!(module.metadata, Metadata::Fatal(_)))
        };
        let is_fact = FACTS.iter().any(|it| is_within(it, rest)) && !rest.ends_with(".md");
        if is_fact
            || rest.is_empty() && copies.iter().all(|copy| copy.entry != entry)
            || has_facts && (is_whole || rest == "lib")
            || is_whole && breaks_all()
        {
            self.changes.everything.get_or_insert(cause);
        } else if is_whole {
            self.whole_module(name, cause);
            self.changes.plugins.get_or_insert(cause);
        }
        self.in_root(Some(name), rest, change);
        Ok(())
    }

    /// `rest` is the path below a module's directory, or else below the environment's.
    fn in_root(&mut self, module: Option<&str>, rest: &str, change: Change<'_>) {
        let cause = change.cause;
        let (folder, inner) = rest.split_once('/').unwrap_or((rest, ""));
        let is_data = self.hiera.is_open(module.unwrap_or_default())
            && hiera::has_data_extension(change.path)
            && !rest.starts_with('.')
            && !matches!(folder, "metadata.json" | "spec" | "tasks" | "files" | "templates");
        if rest == hiera::CONFIG || is_data {
            self.exact(NameKind::Layer, module.unwrap_or_default(), cause);
        }
        let areas: &[Area] = if module.is_some() { &MODULE_AREAS } else { &ENVIRONMENT_AREAS };
        let Some(&area) = areas.iter().find(|area| area.folder() == folder) else { return };
        let owner = module.unwrap_or_default();
        let own_kind = area.kind().and_then(NameKind::of);
        let kinds: &[NameKind] = match area {
            Area::Library => return self.in_library(owner, rest, change),
            Area::Templates => return self.asset(NameKind::Template, owner, inner, change),
            Area::Files => return self.asset(NameKind::File, owner, inner, change),
            Area::Manifests => &NameKind::CODE,
            Area::Generated => &[NameKind::Resource, NameKind::Type],
            _ => own_kind.as_slice(),
        };
        let qualified = |stem: &str| {
            let stem = stem.split('/').filter(|it| !it.is_empty());
            module.into_iter().chain(stem).collect::<Vec<_>>().join("::")
        };
        let Some(stem) = inner.strip_suffix(area.extension()) else {
            if self.may_be_directory(change.path) {
                let name = qualified(inner);
                kinds.iter().for_each(|kind| self.below(*kind, &name, Extent::All, cause));
                if module.is_none() {
                    self.changes.plugins.get_or_insert(cause);
                }
            }
            return;
        };
        let is_init = module.is_some() && area.init() == Some(stem);
        let name = qualified(if is_init { "" } else { stem });
        for &kind in kinds {
            let any = self.changes.names[kind as usize].any;
            self.exact(kind, &name, cause);
            // Puppet loads `init.pp` for every class and type, and a parent's file for every type.
            let extent = match (area, kind) {
                (Area::Manifests, NameKind::Type) => Extent::All,
                (Area::Manifests, NameKind::Class | NameKind::Resource) if is_init => Extent::All,
                (Area::Manifests | Area::Types, _) => Extent::Unowned,
                _ => continue,
            };
            self.below(kind, &name, extent, cause);
            // Most manifests hold a class. Whatever else this one defines is reached by its name.
            if area == Area::Manifests && kind != NameKind::Class {
                self.changes.names[kind as usize].any = any;
            }
        }
        if area == Area::Manifests {
            self.changes.classes.entry(name).or_insert(cause);
        }
    }

    /// `rest` starts with `lib`, or is empty. `module` is empty for the environment.
    fn in_library(&mut self, module: &str, rest: &str, change: Change<'_>) {
        let (cause, inner) = (change.cause, rest.strip_prefix("lib/").unwrap_or_default());
        match inner.strip_suffix(".rb") {
            Some(stem) => {
                self.exact(NameKind::Ruby, &format!("/{}", stem.to_lowercase()), cause);
                let name = stem.replace('/', "::");
                let provided = || Area::Providers.name_within(&name)?.split_once("::");
                match plugin_named(&name).or_else(|| Some((NameKind::Resource, provided()?.0))) {
                    Some((NameKind::Resource, name)) => {
                        self.exact(NameKind::Type, name, cause);
                        return self.exact(NameKind::Resource, name, cause);
                    }
                    Some((kind, name)) => return self.exact(kind, name, cause),
                    None => {}
                }
            }
            None if self.may_be_directory(change.path) => {
                self.changes.plugins.get_or_insert(cause);
                self.below(NameKind::Ruby, &format!("/{inner}"), Extent::All, cause);
            }
            None if is_dotted(change.path) || inner.ends_with(".md") => return,
            None => {}
        }
        // Ruby's constants are global, so the module may use this without requiring it.
        if module.is_empty() {
            self.changes.everything.get_or_insert(cause);
        }
        self.whole_module(module, cause);
    }

    fn asset(&mut self, kind: NameKind, module: &str, inner: &str, change: Change<'_>) {
        let name = [module, inner].join("/");
        let name = name.trim_end_matches('/');
        self.exact(kind, name, change.cause);
        if self.may_be_directory(change.path) {
            self.below(kind, name, Extent::All, change.cause);
        }
        // A source may be any directory above it.
        for (end, _) in name.match_indices('/').filter(|_| kind == NameKind::File) {
            self.exact(kind, &name[..end], change.cause);
        }
    }

    fn whole_module(&mut self, module: &str, cause: Cause) {
        self.changes.modules.entry(module.to_owned()).or_insert(cause);
        self.exact(NameKind::Layer, module, cause);
        for kind in NameKind::CODE.into_iter().chain([NameKind::Template, NameKind::File]) {
            self.exact(kind, module, cause);
            self.below(kind, module, Extent::All, cause);
        }
    }

    fn exact(&mut self, kind: NameKind, name: &str, cause: Cause) {
        let names = &mut self.changes.names[kind as usize];
        names.any.get_or_insert(cause);
        names.exact.entry(name.to_owned()).or_insert(cause);
    }

    /// Notes the names that have more segments after `name`.
    fn below(&mut self, kind: NameKind, name: &str, extent: Extent, cause: Cause) {
        let separator = if NameKind::CODE.contains(&kind) { "::" } else { "/" };
        let prefix = [name.trim_end_matches('/'), separator].concat();
        let names = &mut self.changes.names[kind as usize];
        names.any.get_or_insert(cause);
        let known = names.below.entry(prefix).or_insert((extent, cause));
        *known = (extent, cause).min(*known);
    }
}

/// What follows `directory` in `path`, with `/` between its segments.
fn below(directory: &Path, path: &Path) -> Option<String> {
    let rest = String::from_utf8_lossy(path::below(directory, path)?);
    Some(rest.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Whether the relative path `inner` is `outer`, or lies below it.
fn is_within(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_dotted(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
