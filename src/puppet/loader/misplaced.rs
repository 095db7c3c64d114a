//! Looks for a missing name's file in the places where people put it by mistake.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::shelf::{Scope, Source};
use super::{Cause, Core, LoaderState};
use crate::puppet::files::{Entry, path};
use crate::puppet::layout::area::Area;
use crate::puppet::name::{Kind, Name};

/// Folders that Puppet does not search for a kind, or not for all of its files.
fn wrong_folders(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Class => &["manifest", "classes", "functions", "types", ""],
        Kind::Resource => &["manifest", "types", "lib/puppet/type", "lib/puppet/types", ""],
        Kind::Function => &[
            "function",
            "manifests",
            "types",
            "lib/puppet/function",
            "lib/functions",
            "lib/puppet/parser/function",
        ],
        Kind::Type => {
            &["type", "functions", "lib/puppet/datatype", "lib/puppet/type", "lib/puppet/types"]
        }
        Kind::Task => &["task"],
        Kind::Plan => &["plan"],
    }
}

/// What was found by following a name's segments loosely.
struct Stray {
    path: PathBuf,
    /// The first linked directory on the way.
    link: Option<PathBuf>,
}

impl Core {
    /// `module` is the module of the name's first segment, if there is one.
    pub(super) fn misplaced(
        &self,
        loader: &LoaderState,
        module: Option<&Scope>,
        kind: Kind,
        name: Name<'_>,
    ) -> Option<Cause> {
        let for_plugins =
            loader.scope.as_deref().filter(|_| !name.is_qualified() && !kind.plugins().is_empty());
        let mut scopes = module.into_iter().chain(for_plugins).chain([&self.environment]);
        let in_wrong_file = module.and_then(|module| self.defined_elsewhere(module, kind, name));
        scopes.find_map(|scope| self.stray_file(scope, kind, name)).or(in_wrong_file)
    }

    fn stray_file(&self, scope: &Scope, kind: Kind, name: Name<'_>) -> Option<Cause> {
        let is_its_module = scope.module.as_deref() == Some(name.head());
        if scope.module.is_none() && kind.plugins().is_empty() {
            return None;
        }
        let whole: Vec<_> = name.as_str().split("::").collect();
        let init = [kind.areas()[0].init().unwrap_or_default()];
        let short = if whole.len() > 1 { &whole[1..] } else { &init[..] };
        let spellings = [is_its_module.then_some(short), Some(&whole[..])];

        let proper = kind.areas().iter().map(|area| area.folder());
        proper.chain(wrong_folders(kind).iter().copied()).find_map(|folder| {
            spellings.into_iter().flatten().find_map(|segments| {
                let stray = self.follow_loosely(&scope.directory, folder, segments, kind)?;
                let is_ruby = path::bytes(&stray.path).ends_with(b".rb");
                let expected =
                    self.expected(scope, kind, name, is_ruby && folder.starts_with("lib"))?;
                let shown = |path: &Path| self.relative(path).to_owned();
                if stray.path == expected {
                    let link = stray.link.filter(|_| folder != Area::Manifests.folder())?;
                    return Some(Cause::LinkedDirectory { path: shown(&link) });
                }
                // A file that rightly defines its own name is no stray, however like this one it is.
                let source = self.code_of(scope).find(|source| source.path == stray.path);
                let is_in_use = source.is_some_and(|source| {
                    let defined = self
                        .judged(source)
                        .map(|judged| judged.definitions.get(Name::new(source.own_name())));
                    matches!(defined, Ok(Some(_)))
                });
                (!is_in_use).then(|| Cause::MisplacedFile {
                    path: shown(&stray.path),
                    expected: shown(&expected),
                })
            })
        })
    }

    /// Where the file should be. `None` if no file in `scope` can supply the name.
    fn expected(
        &self,
        scope: &Scope,
        kind: Kind,
        name: Name<'_>,
        is_ruby: bool,
    ) -> Option<PathBuf> {
        let area = match kind {
            Kind::Function if is_ruby => Area::RubyFunctions,
            Kind::Type if is_ruby && name.is_qualified() => Area::DataTypes,
            Kind::Type | Kind::Resource if is_ruby => Area::RubyTypes,
            _ => kind.areas()[0],
        };
        let is_its_own =
            scope.name() == name.head() && (name.is_qualified() || area.init().is_some());
        let is_global = !name.is_qualified()
            && (area.is_ruby() || scope.module.is_none() && area != Area::Manifests);
        if scope.module.is_none() && area == Area::RubyTypes {
            let modulepath = self.layout.modulepath.first()?;
            return Some(
                Scope::new(Some("*".into()), &modulepath.path.join("*")).place(area, name),
            );
        }
        (is_its_own || is_global).then(|| scope.place(area, name))
    }

    /// Follows `folder` and then `segments`, in any case and to a file with any likely extension.
    fn follow_loosely(
        &self,
        top: &Path,
        folder: &str,
        segments: &[&str],
        kind: Kind,
    ) -> Option<Stray> {
        let (last, directories) = segments.split_last()?;
        let folder: Vec<_> = folder.split('/').filter(|name| !name.is_empty()).collect();
        let mut stray = Stray { path: top.to_owned(), link: None };
        for (depth, wanted) in folder.iter().chain(directories).enumerate() {
            let listing = self.files().list(&stray.path).ok()??;
            let is_it =
                |entry: &Entry<'_>| entry.file_type.is_directory() && is_like(entry.name, wanted);
            let entry = listing
                .get(wanted.as_bytes())
                .filter(is_it)
                .or_else(|| listing.entries().find(is_it))?;
            stray.path.push(entry.file_name());
            if entry.is_link && depth >= folder.len() {
                stray.link.get_or_insert_with(|| stray.path.clone());
            }
        }
        let is_it = |entry: &Entry<'_>| {
            let stem = entry.name.split(|&byte| byte == b'.').next().unwrap_or_default();
            // Outside the folders for code, only an extension for code suggests that it is code.
            let is_code = !folder.is_empty() || kind != Kind::Task && entry.name.ends_with(b".pp");
            !entry.file_type.is_directory() && is_like(stem, last) && is_code
        };
        let entry = self.files().list(&stray.path).ok()??.entries().find(is_it)?;
        stray.path.push(entry.file_name());
        Some(stray)
    }

    fn code_of<'e>(&self, scope: &'e Scope) -> impl Iterator<Item = &'e Arc<Source>> {
        let shelves = [Area::Manifests, Area::Functions, Area::Types]
            .map(|area| scope.shelf(self.files(), area));
        shelves.into_iter().flatten().flat_map(|shelf| shelf.sources())
    }

    /// Reads every file of the module that could hold the definition.
    fn defined_elsewhere(&self, module: &Scope, kind: Kind, name: Name<'_>) -> Option<Cause> {
        let mut sources = self.code_of(module);
        let source = sources.find(|source| {
            self.judged(source).is_ok_and(|judged| judged.line_of(kind, name).is_some())
        })?;
        let is_define = self.judged(source).ok()?.defines(Kind::Resource, name).is_some();
        let area = if is_define { Area::Manifests } else { kind.areas()[0] };
        let expected = self.relative(&module.place(area, name)).to_owned();
        Some(Cause::DefinedElsewhere { path: self.relative(&source.path).to_owned(), expected })
    }
}

/// Equal but for case, and for `-` in place of `_`.
fn is_like(found: &[u8], wanted: &str) -> bool {
    let plain = |byte: &u8| if *byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    found.len() == wanted.len() && found.iter().map(plain).eq(wanted.bytes())
}
