//! What changed paths stand for. A path stands for all that Puppet could have found there, unless
//! it is data or a part of the main manifest, and what it held before is known.

mod data;
mod modules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::change::{Change, Version};
use super::changes::{Cause, Changes, Extent};
use super::file_edges::Ownership;
use super::name_graph::NameGraph;
use super::node_edits;
use super::paths::{ends_of, is_dotted, is_for_people, is_for_tools, may_be_opened, own_path};
use crate::puppet::error::Result;
use crate::puppet::fs::path;
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::usage::NameKind;
use crate::puppet::hiera::{self, Hiera, Layer};
use crate::puppet::layout::{Layout, changed_modules};
use crate::puppet::load::Code;
use crate::puppet::outline::Pattern;

/// The files at the top of an environment that every compile depends on.
const SETTINGS: [&str; 4] = ["environment.conf", hiera::CONFIG, "Puppetfile", "Puppetfile.lock"];

/// Turns paths into [`Changes`].
pub(super) struct ChangeFinder<'e> {
    layout: &'e Layout,
    hiera: &'e Hiera,
    graph: &'e NameGraph,
    /// The number of each entry of the modulepath.
    entries: HashMap<&'e Path, usize>,
    /// The layers that have data at or below a path.
    layers: BTreeMap<&'e Path, Vec<&'e Layer>>,
    /// The keys that some code or data looks up by name.
    used_keys: HashSet<&'e str>,
    /// The ends of the paths that code opens, where they are known in full.
    used_file_names: HashSet<&'e str>,
    /// For the variables that choose a host's data, whether code sets them.
    assigned: HashMap<String, bool>,
    /// The spellings of each path that is named as data is, and that Puppet does not read.
    unread: Vec<(Cause, Vec<PathBuf>)>,
    /// The names of the changed files that a `source` could have.
    sources: Vec<(String, Cause)>,
    /// The text of the `Puppetfile`, if it reads other files.
    puppetfile: String,
    is_main_broken: bool,
    changes: Changes,
    /// The changes of data that only some hosts read.
    of_hosts: Changes,
    /// How many node definitions are new.
    added_nodes: usize,
    /// Whether Puppet reads the latest path.
    is_placed: bool,
    /// Whether a level of Hiera reads its latest spelling.
    is_known_data: bool,
}

/// One of the paths at which a compile may see a change. It is absolute and clean.
#[derive(Clone, Copy)]
struct Spelling<'a> {
    path: &'a Path,
    cause: Cause,
    before: Option<Version<'a>>,
}

impl<'e> ChangeFinder<'e> {
    pub(super) fn new(code: &'e Code, hiera: &'e Hiera, graph: &'e NameGraph) -> Result<Self> {
        let layout = &code.layout;
        let entries = layout.modulepath.iter().enumerate().rev().map(|(at, it)| (&*it.path, at));
        let mut layers = BTreeMap::<_, Vec<_>>::new();
        for layer in &hiera.layers {
            let places: BTreeSet<_> = layer.places().collect();
            places.into_iter().for_each(|place| layers.entry(place).or_default().push(layer));
        }
        let used =
            |kind| graph.of_kind(kind).filter(|it| it.1.is_used).map(|it| &*it.1.name).collect();
        Ok(Self {
            layout,
            hiera,
            graph,
            entries: entries.collect(),
            layers,
            used_keys: used(NameKind::Key),
            used_file_names: used(NameKind::FileName),
            assigned: HashMap::default(),
            unread: Vec::new(),
            sources: Vec::new(),
            puppetfile: puppetfile_that_reads(layout).unwrap_or_default(),
            is_main_broken: code.main_manifest()?.fault.is_some(),
            changes: Changes::default(),
            of_hosts: Changes::default(),
            added_nodes: 0,
            is_placed: false,
            is_known_data: false,
        })
    }

    pub(super) fn add(&mut self, change: &Change, cause: Cause) -> Result<()> {
        self.is_placed = false;
        let spellings = self.graph.links.spellings(&self.layout.files, &change.path);
        for path in &spellings {
            self.add_spelling(Spelling { path, cause, before: change.before() })?;
        }
        if self.is_placed {
            return Ok(());
        }
        if let Some(path) = spellings.iter().find(|path| may_be_opened(&self.layout.files, path)) {
            self.changes.names[NameKind::UnknownFile as usize].any.get_or_insert(cause);
            if path.extension().is_some_and(|it| it == "erb" || it == "epp") {
                self.changes.names[NameKind::Template as usize].any.get_or_insert(cause);
            }
        }
        if spellings.iter().any(|path| self.may_be_in_puppetfile(path)) {
            self.changes.everything.get_or_insert(cause);
        } else if spellings
            .iter()
            .all(|it| hiera::has_data_extension(it) && !is_for_tools(&self.layout.files, it))
        {
            self.unread.push((cause, spellings));
        }
        Ok(())
    }

    /// The changes of data that neither Hiera nor any code in sight reads.
    pub(super) fn not_understood(&self) -> impl Iterator<Item = Cause> {
        let paths = self.unread.iter().flat_map(|(cause, all)| {
            all.iter().map(|it| (own_path(&self.layout.files, it), *cause))
        });
        let paths: Vec<_> = paths.collect();
        let ends = paths.iter().flat_map(|(path, cause)| ends_of(path).map(|end| (end, *cause)));
        let mut matcher = Matcher::new(ends);
        let mut loaded = HashSet::default();
        for end in BTreeSet::from_iter(&self.used_file_names) {
            loaded.extend(matcher.matches_or_rest(&Pattern::new(end)));
        }
        self.unread.iter().map(|(cause, _)| *cause).filter(move |it| !loaded.contains(it))
    }

    /// Whether the `Puppetfile` may read it, as it names the file or a folder above that.
    fn may_be_in_puppetfile(&self, path: &Path) -> bool {
        let Some(rest) = path::slashed_below(self.layout.files.root(), path) else { return false };
        let mut words = self.puppetfile.split(|c: char| c.is_whitespace() || "'\"/*".contains(c));
        let is_named = |word: &str| {
            word.starts_with("Puppetfile") && rest.starts_with(word)
                || rest.split('/').any(|it| it == word)
        };
        words.any(is_named)
    }

    /// A changed file that no code or data in sight names, by itself or by a folder above it.
    fn unnamed_source(&self) -> Option<Cause> {
        let used = self.graph.of_kind(NameKind::File).filter(|(_, it)| it.is_used);
        let (patterns, names): (Vec<_>, Vec<_>) =
            used.map(|(_, it)| it).partition(|it| it.is_pattern);
        let names: HashSet<_> = names.iter().map(|it| &*it.name).collect();
        let is_named = |name: &str| {
            names.contains(name)
                || name.match_indices('/').any(|(end, _)| names.contains(&name[..end]))
        };
        let unnamed: Vec<_> = self.sources.iter().filter(|it| !is_named(&it.0)).collect();
        let mut matcher = Matcher::new(unnamed.iter().map(|(name, cause)| (&**name, *cause)));
        let patterns =
            patterns.iter().map(|it| Pattern::new(&it.name)).filter(|it| !it.prefix().is_empty());
        let matched: HashSet<_> =
            patterns.filter_map(|it| matcher.matches(&it)).flatten().collect();
        unnamed.iter().map(|it| it.1).find(|cause| !matched.contains(cause))
    }

    /// The changes that any host may see, and those that only some do.
    pub(super) fn finish(mut self) -> (Changes, Changes) {
        if !self.sources.is_empty() {
            let unnamed = self.unnamed_source();
            for kind in [NameKind::UnknownSource, NameKind::UnknownFile] {
                let any = &mut self.changes.names[kind as usize].any;
                *any = any.or(unnamed);
            }
        }
        let Self { graph, mut changes, .. } = self;
        for (_, vertex) in graph.of_kind(NameKind::Class).chain(graph.of_kind(NameKind::Resource)) {
            if vertex.has_ownership(Ownership::Defines) {
                changes.classes.remove(&*vertex.name);
            }
        }
        // A manifest whose class is not there now may have held a defined type.
        let any_resource = &mut changes.names[NameKind::Resource as usize].any;
        *any_resource = any_resource.or(changes.classes.values().next().copied());

        let (edited, mut nodes) = (&changes.names[NameKind::Node as usize], 0);
        for (_, node) in graph.of_kind(NameKind::Node).filter(|(_, it)| it.holder.is_some()) {
            nodes += 1;
            // If it has been removed and has not moved, it was defined twice, and nothing compiled.
            let removed = changes.hosts.named.remove(&*node.name);
            let removed = removed.filter(|_| !edited.exact.contains_key(&*node.name));
            changes.everything = changes.everything.or(removed);
        }
        // Every host used to compile, as `default`, and now only those that match do.
        if let Some(cause) = edited.any.filter(|_| nodes == self.added_nodes) {
            changes.hosts.named.insert("default".to_owned(), cause);
        }
        (changes, self.of_hosts)
    }

    fn add_spelling(&mut self, change @ Spelling { path, cause, .. }: Spelling<'_>) -> Result<()> {
        let layout = self.layout;
        let own = own_path(&layout.files, path);
        // Code that names such a file in full does read it.
        let is_for_people = is_for_people(&own);
        for end in ends_of(&own).filter(|it| !is_for_people || self.used_file_names.contains(it)) {
            self.changes.exact(NameKind::FileName, end, cause);
        }
        if self.affects_everything(path) {
            self.is_placed = true;
            if let Some(modules) = self.repinned_modules(change) {
                for path in &modules {
                    self.add_spelling(Spelling { path, cause, before: None })?;
                }
            } else if self.in_node_definitions(change).is_none() {
                self.changes.everything.get_or_insert(cause);
            }
        }
        self.in_data(change)?;
        if let Some(rest) = path::slashed_below(layout.environment_directory(), path) {
            self.in_root(None, &rest, change);
        }
        if let Some((checkout, rest)) =
            layout.checkout.as_ref().zip(path::slashed_below(layout.files.root(), path))
        {
            self.in_directory((0, &checkout.name), &rest, change)?;
        }
        for above in path.ancestors().skip(1) {
            // Where an entry that is gone came in the order is not known.
            let entry = self.entries.get(above).copied().or(layout.globs_match(above).then_some(0));
            if let Some((entry, rest)) = entry.zip(path::slashed_below(above, path)) {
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
        path::slashed_below(root, path).is_some_and(|rest| SETTINGS.contains(&&*rest))
            || layout.server.hiera_config.as_ref().is_some_and(|it| it.starts_with(path))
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

    /// What the file holds now. `None` if it is no file, or cannot be read.
    fn present(&self, path: &Path) -> Option<Option<Vec<u8>>> {
        let files = &self.layout.files;
        files.present_type(path).map(|_| files.read(path)).transpose().ok()
    }

    /// The directories of the modules whose lines differ. `None` unless it is the `Puppetfile`, nothing
    /// else in it differs, and each of those is installed on the modulepath.
    fn repinned_modules(
        &self,
        Spelling { path, before, .. }: Spelling<'_>,
    ) -> Option<Vec<PathBuf>> {
        let layout = self.layout;
        if path != layout.files.root().join("Puppetfile") {
            return None;
        }
        let uninstalled = layout.uninstalled().ok()?;
        let mut directories = Vec::new();
        for name in changed_modules(before??, &self.present(path)??)? {
            if uninstalled.has(&name) || uninstalled.off_modulepath(&name).is_some() {
                return None;
            }
            directories.push(layout.path_of(layout.copies(name.as_bytes()).next()?));
        }
        Some(directories)
    }

    /// `None` unless it is a file of the main manifest in which only node definitions differ.
    fn in_node_definitions(
        &mut self,
        Spelling { path, cause, before }: Spelling<'_>,
    ) -> Option<()> {
        let old =
            before.filter(|_| !self.is_main_broken && path.extension() == Some("pp".as_ref()))?;
        let new = self.present(path)?;
        let edits = node_edits::between(old.unwrap_or_default(), &new.unwrap_or_default())?;
        edits.changed.iter().for_each(|name| self.exact(NameKind::Node, name, cause));
        self.changes.hosts.named.extend(edits.removed.into_iter().map(|name| (name, cause)));
        self.added_nodes += edits.added;
        Some(())
    }

    fn exact(&mut self, kind: NameKind, name: &str, cause: Cause) {
        self.is_placed = true;
        self.changes.exact(kind, name, cause);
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

/// The lines of the `Puppetfile` that install no module, if one of them reads or runs a file.
fn puppetfile_that_reads(layout: &Layout) -> Option<String> {
    let path = layout.files.root().join("Puppetfile");
    let bytes = layout.files.present_type(&path).and_then(|_| layout.files.read(&path).ok())?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().map(str::trim_start);
    let code =
        lines.filter(|line| !["#", ":", "mod ", "moduledir"].iter().any(|it| line.starts_with(it)));
    let code = Vec::from_iter(code).join("\n");
    ["eval", "load", "require", "read"].iter().any(|it| code.contains(it)).then_some(code)
}
