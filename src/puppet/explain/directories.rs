//! Blames a miss on a directory that Puppet does not use: a hidden, dropped, misnamed or absent one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use once_cell::sync::OnceCell;

use super::off_modulepath::OffModulepath;
use super::versions::Versions;
use super::{Cause, Question};
use crate::KeyedRegistry;
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::layout::area::Area;
use crate::puppet::layout::{Directory, ENVIRONMENT, Layout, Module};
use crate::puppet::load::{Code, CodeFile, CodeRoot};
use crate::puppet::name::{Kind, Name, is_module_name};
use crate::puppet::resolve::{Plugin, Resolver, Supplier};

/// How many directories one miss is blamed on. Thousands of misses may each have thousands.
const MOST_BLAMED: usize = 8;

/// What is known of the directories on the modulepath beyond what a lookup needs. Each part is
/// worked out at the first miss that asks for it.
#[derive(Default)]
pub(crate) struct OtherDirectories {
    /// The files of the directories that are no usable module, by the directory's path.
    roots: KeyedRegistry<Path, CodeRoot>,
    /// For a module's name, the directory of another name that seems to hold it.
    misnamed: OnceCell<HashMap<String, PathBuf>>,
    absent_entries: OnceCell<Vec<PathBuf>>,
    count: OnceCell<usize>,
    off_modulepath: OffModulepath,
    pub(super) versions: Versions,
}

impl OtherDirectories {
    /// How many directories there are on the modulepath.
    pub(super) fn count(&self, code: &Code) -> usize {
        *self.count.get_or_init(|| code.layout.directories().count())
    }

    /// The hidden, dropped and misnamed directories that would have supplied the name.
    pub(super) fn causes(&self, question: Question<'_, '_>) -> Vec<Cause> {
        let Question { resolver, kind, name, .. } = question;
        let code = &resolver.code;
        let dropped = |module: &Module| {
            let reason = module.metadata.drops()?.to_owned();
            Some(Cause::DroppedModule { path: code.relative(&module.directory).to_owned(), reason })
        };
        let misnamed = |directory: Directory<'_>| {
            let module = intended_name(directory.name)?;
            Some(Cause::MisnamedDirectory { path: shown(code, directory), module })
        };
        let mut causes = Vec::new();
        match code.layout.module(name.head()) {
            Ok(Some(module)) if kind.belongs_to_a_module(name) || kind != Kind::Function => {
                causes.extend(dropped(module));
            }
            Ok(None) if kind.belongs_to_a_module(name) || kind == Kind::Resource => {
                let path =
                    self.misnamed(resolver).ok().and_then(|all| all.get(name.head()).cloned());
                let module = name.head().to_owned();
                causes.extend(path.map(|path| Cause::MisnamedDirectory { path, module }));
            }
            _ => {}
        }
        // A supplier on the modulepath, which is hidden or dropped, is the likelier cause.
        let is_unsupplied = kind.belongs_to_a_module(name) || suppliers(question).next().is_none();
        if let Some(cause) = is_unsupplied.then(|| self.off_modulepath.cause(question)).flatten() {
            // Renaming the repository that a module is nested in would not help.
            if let Cause::NestedModule { path: nested, .. } = &cause {
                causes.retain(|it| !matches!(it, Cause::MisnamedDirectory { path, .. } if nested.starts_with(path)));
            }
            causes.push(cause);
        }
        for supplier in suppliers(question).take(MOST_BLAMED) {
            let module = code.layout.module_in(supplier.directory()).ok().flatten();
            causes.extend(module.and_then(dropped).or_else(|| misnamed(supplier.directory())));
        }
        let hidden = self.in_hidden_copies(question).take(MOST_BLAMED);
        causes.extend(hidden.map(|(visible, hidden)| Cause::HiddenModule { visible, hidden }));
        causes.dedup();
        causes
    }

    pub(crate) fn removed_from_stdlib(
        &self,
        layout: &Layout,
        kind: Kind,
        name: Name<'_>,
    ) -> Option<Cause> {
        self.versions.removed_from_stdlib(layout, kind, name)
    }

    /// Each file for the name in a hidden copy of a module, after the copy that hides it.
    pub(super) fn in_hidden_copies<'a>(
        &'a self,
        question: Question<'a, 'a>,
    ) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let Question { resolver, kind, name, .. } = question;
        let code = &resolver.code;
        let has_it = move |file: &&Arc<CodeFile>| match file.area {
            Area::Manifests | Area::Types => {
                code.read(file).is_ok_and(|it| it.answer_to(kind, name).is_some())
            }
            _ => file.own_name() == name.as_str(),
        };
        let in_copy = move |copy| {
            let root = self.root(code, copy).ok();
            let tables =
                Area::of(kind).iter().filter_map(move |&area| code.table(root?, area).ok());
            tables.filter_map(move |table| {
                let files = name.lineage().filter_map(|stem| table.get(stem).ok()?);
                Some((copy, files.chain(table.init()).find(has_it)?))
            })
        };
        let plugins = suppliers(question).map(|supplier| (supplier.directory(), &supplier.file));
        let others = code.layout.copies(name.head().as_bytes()).skip(1).flat_map(in_copy);
        plugins.chain(others).filter_map(move |(copy, file)| {
            let first = code.layout.copies(copy.name).next()?;
            let is_hidden = first != copy && is_module_name(first.name);
            is_hidden.then(|| (shown(code, first), code.relative(&file.path).to_owned()))
        })
    }

    pub(super) fn missing_module(
        &self,
        Question { resolver, kind, name, .. }: Question<'_, '_>,
    ) -> Option<Cause> {
        let (code, module) = (&resolver.code, name.head());
        if module == ENVIRONMENT || !matches!(code.layout.module(module), Ok(None)) {
            return None;
        }
        let in_puppetfile = code.layout.checkout.is_none()
            && code.layout.uninstalled().is_ok_and(|it| it.lists(module));
        let absent_entries = self.absent_entries.get_or_init(|| {
            let absent = code.layout.modulepath.iter().filter(|entry| entry.listing.is_none());
            absent.take(MOST_BLAMED).map(|entry| code.relative(&entry.path).to_owned()).collect()
        });
        (kind.belongs_to_a_module(name) || in_puppetfile).then(|| Cause::MissingModule {
            module: module.to_owned(),
            in_puppetfile,
            missing_entries: absent_entries.clone(),
        })
    }

    fn root(&self, code: &Code, directory: Directory<'_>) -> Result<&CodeRoot> {
        let path = code.layout.path_of(directory);
        let root = || CodeRoot::new(Some(String::from_utf8_lossy(directory.name).into()), &path);
        Ok(self.roots.get_or_init(&path, root)?)
    }

    /// The class that a directory's `init.pp` starts by defining counts before what its name suggests.
    fn misnamed(&self, resolver: &Resolver) -> Result<&HashMap<String, PathBuf>> {
        if let Some(misnamed) = self.misnamed.get() {
            return Ok(misnamed);
        }
        // This reads files, which can run a host, and so is done before the cell is claimed.
        let (code, mut misnamed) = (&resolver.code, HashMap::default());
        for directory in code.layout.directories() {
            let class = unless_lasting(self.first_class(resolver, directory))?.flatten();
            if let Some(class) = class.filter(|class| class.as_bytes() != directory.name) {
                misnamed.entry(class.to_owned()).or_insert_with(|| shown(code, directory));
            }
        }
        for directory in code.layout.directories() {
            if let Some(name) = intended_name(directory.name) {
                misnamed.entry(name).or_insert_with(|| shown(code, directory));
            }
        }
        Ok(self.misnamed.get_or_init(|| misnamed))
    }

    fn first_class<'e>(
        &'e self,
        resolver: &'e Resolver,
        directory: Directory<'_>,
    ) -> Result<Option<&'e str>> {
        let code = &resolver.code;
        let module =
            code.layout.visible_name(directory).map_or(Ok(None), |name| resolver.module(name))?;
        let root = module.map_or_else(|| self.root(code, directory), Ok)?;
        let Some(init) = code.table(root, Area::Manifests)?.init() else { return Ok(None) };
        Ok(code.read(init)?.definitions().next().map(|first| first.name))
    }
}

fn suppliers<'e>(
    Question { resolver, kind, name, .. }: Question<'e, '_>,
) -> impl Iterator<Item = &'e Supplier> {
    Plugin::of(kind).iter().flat_map(move |&plugin| resolver.suppliers(plugin, name)).flatten()
}

fn shown(code: &Code, directory: Directory<'_>) -> PathBuf {
    code.relative(&code.layout.path_of(directory)).to_owned()
}

/// The module that a directory such as `puppetlabs-stdlib-9.1.0` or `Apache` was meant to be.
fn intended_name(directory: &[u8]) -> Option<String> {
    if is_module_name(directory) {
        return None;
    }
    let lower = String::from_utf8_lossy(directory).to_lowercase();
    let lower = lower.trim().trim_end_matches(".git");
    let is_name =
        |part: &&str| is_module_name(part.as_bytes()) && !matches!(*part, "main" | "master");
    lower.rsplit('-').find(is_name).map(str::to_owned)
}
