//! What a changed path in a module, or in the environment's own folders, stands for.

use super::{ChangeFinder, Spelling};
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::graph::usage::{NameKind, plugin_named};
use crate::puppet::hiera;
use crate::puppet::impact::changes::{Cause, Extent};
use crate::puppet::impact::paths::{is_dotted, is_within};
use crate::puppet::layout::Metadata;
use crate::puppet::layout::area::Area;
use crate::puppet::name::is_module_name;

/// The folders at the top of a module, and of the environment, from which a compile reads.
const MODULE_AREAS: [Area; 6] =
    [Area::Manifests, Area::Functions, Area::Types, Area::Library, Area::Templates, Area::Files];
const ENVIRONMENT_AREAS: [Area; 4] = [Area::Functions, Area::Types, Area::Library, Area::Generated];
/// Where a module keeps its facts, which any code may read.
const FACTS: [&str; 2] = ["lib/facter", "facts.d"];

impl ChangeFinder<'_> {
    /// `rest` is the path below the directory `name` of the modulepath's `entry`.
    pub(super) fn in_directory(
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
    pub(super) fn in_root(&mut self, module: Option<&str>, rest: &str, change: Spelling<'_>) {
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
}
