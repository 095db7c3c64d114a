//! What changed paths stand for. A path stands for all that Puppet could have found there, unless
//! it is data or a part of the main manifest, and what it held before is known.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use memchr::memmem;

use super::change::{Change, Version};
use super::file_edges::Ownership;
use super::hosts::Hosts;
use super::name_graph::{File, NameGraph};
use super::node_edits;
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::fs::Files;
use crate::puppet::fs::path::{self, slashed};
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::usage::{NameKind, plugin_named};
use crate::puppet::hiera::{self, Hiera, Layer};
use crate::puppet::layout::area::Area;
use crate::puppet::layout::{Layout, Metadata, changed_modules};
use crate::puppet::load::Code;
use crate::puppet::name::{Name, is_module_name};
use crate::puppet::outline::{Detail, Language, Outline, Pattern};
use crate::puppet::syntax::Dialect;

/// The changed path that is to blame for something, by its index among those that were given.
pub(super) type Cause = usize;

/// The files at the top of an environment that every compile depends on.
const SETTINGS: [&str; 4] = ["environment.conf", hiera::CONFIG, "Puppetfile", "Puppetfile.lock"];
/// The folders at the top of a module, and of the environment, from which a compile reads.
const MODULE_AREAS: [Area; 6] =
    [Area::Manifests, Area::Functions, Area::Types, Area::Library, Area::Templates, Area::Files];
const ENVIRONMENT_AREAS: [Area; 4] = [Area::Functions, Area::Types, Area::Library, Area::Generated];
/// The names of folders and files that are for tests and tools.
const NOT_FOR_CATALOGS: [&str; 4] = ["spec", "tasks", "examples", "metadata.json"];
/// The starts of the paths, and of the names of files, of documentation and of settings for CI.
const NOT_FOR_SERVERS: [&str; 7] =
    ["/doc/", "/docs/", "/spec/", "/.github/", "/.gitlab/", "/.circleci/", "/.ci/"];
const NAMES_NOT_FOR_SERVERS: &str = "README CHANGELOG LICENSE LICENCE NOTICE CONTRIBUT CODEOWNERS \
    Gemfile Rakefile Makefile Dockerfile Vagrantfile Jenkinsfile tox.ini onceload \
    .git .travis. .rubocop .fixtures. .sync. .pre-commit .yamllint";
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
    /// The classes that changed manifests would define, and that nothing defines.
    pub classes: BTreeMap<String, Cause>,
    /// The expressions of `lookup_options` that have changed.
    pub key_regexes: BTreeMap<String, Cause>,
    /// The hosts whose node definitions are gone, or else to which these changes are confined.
    pub hosts: Hosts,
    /// The data of those hosts, where its changed keys are not known.
    pub files_of_hosts: HashSet<PathBuf>,
}

impl Changes {
    fn exact(&mut self, kind: NameKind, name: &str, cause: Cause) {
        let names = &mut self.names[kind as usize];
        names.any.get_or_insert(cause);
        names.exact.entry(name.to_owned()).or_insert(cause);
    }
}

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
        if let Some(path) = spellings.iter().find(|path| self.may_be_opened(path)) {
            self.changes.names[NameKind::UnknownFile as usize].any.get_or_insert(cause);
            if path.extension().is_some_and(|it| it == "erb" || it == "epp") {
                self.changes.names[NameKind::Template as usize].any.get_or_insert(cause);
            }
        }
        if spellings.iter().any(|path| self.may_be_in_puppetfile(path)) {
            self.changes.everything.get_or_insert(cause);
        } else if spellings.iter().all(|it| hiera::has_data_extension(it) && !self.is_for_tools(it))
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
        let Some(rest) = below(self.layout.files.root(), path) else { return false };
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

    /// Whether any code sets a variable. Hiera then sees it in place of a fact of that name.
    fn is_assigned(&mut self, name: &str) -> bool {
        let written = format!("${name}");
        let sets_it = |file: &File| {
            let Ok(bytes) = self.layout.files.read(&file.path) else { return true };
            let read = || Outline::read(&bytes, Language::Puppet(Dialect::Manifest), Detail::Whole);
            memmem::find(&bytes, written.as_bytes()).is_some()
                && read().is_ok_and(|it| it.scopes().flat_map(|it| it.sets()).any(|it| it == name))
        };
        let mut code =
            self.graph.files.iter().filter(|it| it.path.extension() == Some("pp".as_ref()));
        *self.assigned.entry(name.to_owned()).or_insert_with(|| code.any(sets_it))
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

    fn in_data(&mut self, change @ Spelling { path, cause, .. }: Spelling<'_>) -> Result<()> {
        let above = path.ancestors().filter_map(|it| self.layers.get(it)).flatten().copied();
        let mut layers: Vec<_> = above.collect();
        if layers.is_empty() || !self.may_be_directory(path) {
            layers.retain(|layer| layer.would_read(path));
        }
        let below = self.layers.range(path..).take_while(|(it, _)| it.starts_with(path));
        layers.extend(below.flat_map(|(_, layers)| layers));
        layers.dedup_by(|a, b| std::ptr::eq(*a, *b));
        self.is_known_data = !layers.is_empty();
        let uninstalled = self.layout.uninstalled()?;
        for layer in layers {
            self.is_placed = true;
            let changed = self.changed_keys(layer, change);
            let facts = &self.layout.server.hostname_facts;
            let hosts = layer.hosts_reading(path, facts, |name| self.is_assigned(name));
            let changes = if hosts.is_some() { &mut self.of_hosts } else { &mut self.changes };
            hosts.into_iter().flatten().for_each(|host| changes.hosts.add(host, cause));
            let Some(changed) = changed else {
                changes.exact(NameKind::Layer, layer.name(), cause);
                changes.files_of_hosts.insert(path.to_owned());
                continue;
            };
            // The graph has no edge from uninstalled code to a key that is gone.
            let is_for_uninstalled = |key: &String| {
                !self.used_keys.contains(&**key) || uninstalled.has(Name::new(key).head())
            };
            if changed.keys.iter().any(is_for_uninstalled) {
                changes.exact(NameKind::Uninstalled, "", cause);
            }
            changed.keys.iter().for_each(|key| changes.exact(NameKind::Key, key, cause));
            changes.key_regexes.extend(changed.regexes.into_iter().map(|regex| (regex, cause)));
        }
        Ok(())
    }

    /// `None` if any key of `layer` may have changed.
    fn changed_keys(&self, layer: &Layer, change: Spelling<'_>) -> Option<hiera::ChangedKeys> {
        let (old, (tag, is_guess)) = (change.before?, layer.format_of(change.path)?);
        let changed = hiera::changed_keys(tag, old, self.present(change.path)?.as_deref())?;
        // With no `hiera.yaml` in sight, a key that nothing reads suggests a backend of the site's own.
        let is_plain = || changed.keys.iter().all(|key| self.used_keys.contains(&**key));
        (!is_guess || is_plain()).then_some(changed)
    }

    fn is_for_tools(&self, path: &Path) -> bool {
        let shared = self.layout.files.root().iter().zip(path).take_while(|(a, b)| a == b).count();
        let is_listed = |segment: &OsStr| NOT_FOR_CATALOGS.iter().any(|it| segment == *it);
        path.iter().skip(shared).any(|it| is_dotted(it.as_ref()) || is_listed(it))
    }

    /// Whether code could open a file that Puppet itself does not read. Where the first folder of its
    /// path is not there, the path is taken to start elsewhere than at the environment.
    fn may_be_opened(&self, path: &Path) -> bool {
        let files = &self.layout.files;
        let Some(rest) = below(files.root(), path) else { return false };
        let folder = rest.split_once('/').map_or("", |(folder, _)| folder);
        !self.is_for_tools(path)
            && !is_for_people(&own_path(files, path))
            && !rest.ends_with(".pp")
            && (folder.is_empty() || files.present_type(&files.root().join(folder)).is_some())
    }

    /// `rest` is the path below the directory `name` of the modulepath's `entry`.
    fn in_directory(
        &mut self,
        (entry, name): (usize, &str),
        rest: &str,
        change: Spelling<'_>,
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
            self.is_placed = true;
        } else if is_whole {
            self.whole_module(name, cause);
            self.changes.plugins.get_or_insert(cause);
        }
        self.in_root(Some(name), rest, change);
        Ok(())
    }

    /// `rest` is the path below a module's directory, or else below the environment's.
    fn in_root(&mut self, module: Option<&str>, rest: &str, change: Spelling<'_>) {
        let cause = change.cause;
        let (folder, inner) = rest.split_once('/').unwrap_or((rest, ""));
        // A backend that we cannot follow may read data that none of the known levels does.
        let is_in_module = || change.path.ancestors().any(|it| self.entries.contains_key(it));
        let is_data = self.hiera.is_open(module.unwrap_or_default())
            && !self.is_known_data
            && (module.is_some() || !is_in_module())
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
    fn in_library(&mut self, module: &str, rest: &str, change: Spelling<'_>) {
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

    fn asset(&mut self, kind: NameKind, module: &str, inner: &str, change: Spelling<'_>) {
        let name = [module, inner].join("/");
        let name = name.trim_end_matches('/');
        self.exact(kind, name, change.cause);
        if self.may_be_directory(change.path) {
            self.below(kind, name, Extent::All, change.cause);
        }
        if kind == NameKind::File {
            self.sources.push((name.to_owned(), change.cause));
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

/// What follows `directory` in `path`, with `/` between its segments.
fn below(directory: &Path, path: &Path) -> Option<String> {
    Some(path::slashed_bytes(path::below(directory, path)?).into_owned())
}

/// A path with a `/` before each segment. It starts at the environment if it lies there, since the
/// folders above that have other names on the server.
pub(super) fn own_path(files: &Files, path: &Path) -> String {
    format!("/{}", slashed(files.relative(path)).trim_start_matches('/'))
}

/// Whether an [`own_path`] is that of documentation or of a setting for CI.
fn is_for_people(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_asset = path.contains("/files/") || path.contains("/templates/");
    let is_listed = NOT_FOR_SERVERS.iter().any(|it| path.starts_with(it))
        || NAMES_NOT_FOR_SERVERS.split(' ').any(|it| name.starts_with(it))
        || name.ends_with(".md");
    is_listed && !is_asset
}

/// The file's name, then that with its folder's, and so on.
pub(super) fn ends_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[at + 1..])
}

/// Whether the relative path `inner` is `outer`, or lies below it.
fn is_within(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_dotted(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
