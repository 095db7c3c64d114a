//! Every file and every name of an environment.

use rayon::prelude::*;

use crate::puppet::builtins;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::path;
use crate::puppet::layout::Directory;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{Code, CodeFile, CodeRoot, Partial, Source};
use crate::puppet::name::{Kind, is_reachable};
use crate::puppet::resolve::{Answer, Plugin, Resolver};

/// What was found, and what could not be looked at.
pub(crate) struct Gathered<T> {
    pub found: Vec<T>,
    pub errors: Vec<Error>,
}

impl<T> Default for Gathered<T> {
    fn default() -> Self {
        Self { found: Vec::new(), errors: Vec::new() }
    }
}

impl<T> Gathered<T> {
    fn join(mut self, other: Self) -> Self {
        self.found.extend(other.found);
        self.errors.extend(other.errors);
        self
    }

    fn with(mut self, result: Result<Option<T>>) -> Self {
        match result {
            Ok(found) => self.found.extend(found),
            Err(error) => self.errors.push(error),
        }
        self
    }
}

/// The files in `areas` of the environment and of each module, in search order.
pub(crate) fn files<'e>(resolver: &'e Resolver, areas: &[Area]) -> Gathered<&'e CodeFile> {
    let code = &resolver.code;
    let directories: Vec<_> = code.layout.directories().collect();
    let of_modules = directories.into_par_iter().map(|directory| {
        match code.layout.visible_name(directory).map_or(Ok(None), |name| resolver.module(name)) {
            Ok(module) => module.map(|module| files_of(code, module, areas)).unwrap_or_default(),
            Err(error) => Gathered::default().with(Err(error)),
        }
    });
    files_of(code, &code.environment, areas)
        .join(of_modules.reduce(Gathered::default, Gathered::join))
}

/// Reads the [`files`] in `areas`, and keeps only the errors of failed reads. The Ruby of resource
/// types is most of a site's and seldom matters, so it is read only along with the providers. The
/// modules' `files` are only listed.
pub(crate) fn sources<'e>(resolver: &'e Resolver, areas: &[Area]) -> Gathered<Source<'e>> {
    let Gathered { found, mut errors } = files(resolver, areas);
    errors.extend(resolver.code.main_manifest().err());
    errors.retain(Error::is_failed_read);
    let has_types = areas.contains(&Area::Providers);
    let is_wanted = |file: &&CodeFile| match file.area {
        Area::Library => has_types || Area::RubyTypes.name_within(&file.name).is_none(),
        area => area != Area::Files,
    };
    let read = found.into_par_iter().filter(is_wanted).map(|file| resolver.code.source(file));
    let read =
        read.fold(Gathered::default, Gathered::with).reduce(Gathered::default, Gathered::join);
    Gathered { found: Vec::new(), errors }.join(read)
}

fn files_of<'e>(code: &'e Code, root: &'e CodeRoot, areas: &[Area]) -> Gathered<&'e CodeFile> {
    let mut gathered = Gathered::default();
    for &area in areas {
        let table = match (area, &root.module) {
            (Area::Main, None) => code.main_table(),
            (Area::Main | Area::Generated, Some(_))
            | (Area::Manifests | Area::Templates | Area::Files, None) => continue,
            _ => code.table(root, area),
        };
        match table {
            Ok(table) => {
                gathered.found.extend(table.files().iter().map(|file| &**file));
                gathered.errors.extend(table.unlisted().cloned());
            }
            Err(error) => gathered.errors.push(error),
        }
    }
    gathered
}

/// Lists, in parallel with other directories, what one thread would later list for the tables of
/// plug-ins. An error is not kept, so whoever needs the listing meets it again.
fn list_plugins(code: &Code, directory: Directory<'_>) {
    if !code.files().assumes_unchanged() {
        let path = code.layout.path_of(directory);
        Area::PLUGINS.iter().for_each(|area| drop(code.files().descend(&path, area.folder())));
    }
}

/// Puts `files` in the order of rows. Of a path that lies in two areas, it keeps the first.
pub(crate) fn sort_by_path(code: &Code, files: &mut Vec<&CodeFile>) {
    files.par_sort_by_cached_key(|file| path::bytes(code.relative(&file.path)));
    files.dedup_by_key(|file| path::bytes(&file.path));
}

/// Reads `files` in parallel, and builds beside that what lookups would all wait for. Errors are
/// not kept, so whoever needs a file meets its error again.
pub(crate) fn preload(resolver: &Resolver, files: &[&CodeFile]) {
    let code = &resolver.code;
    Vec::from_iter(code.layout.directories())
        .into_par_iter()
        .for_each(|directory| list_plugins(code, directory));
    drop(code.main_manifest());
    rayon::join(
        || Plugin::ALL.iter().for_each(|&plugin| drop(resolver.plugins.table(code, plugin))),
        || files.par_iter().for_each(|file| drop(code.read(file))),
    );
}

/// Loads every name of `kind`, as the environment's own code would. They are sorted by name.
pub(crate) fn load_all(resolver: &Resolver, kind: Kind) -> Gathered<&Answer> {
    let code = &resolver.code;
    let generated = matches!(kind, Kind::Resource | Kind::Type).then_some(Area::Generated);
    let areas: Vec<_> =
        Area::of(kind).iter().copied().chain([Area::Main]).chain(generated).collect();
    let Gathered { found: files, mut errors } = files(resolver, &areas);
    preload(resolver, &files);

    let mut names: Vec<&str> = builtins::names(kind).collect();
    for &plugin in Plugin::of(kind) {
        match resolver.plugins.table(code, plugin) {
            Ok(table) => {
                names.extend(table.names());
                errors.extend(table.unlisted().cloned());
            }
            Err(error) => errors.push(error),
        }
    }
    // A defined type is a type too.
    let is_of_kind = |it| it == kind || (kind, it) == (Kind::Type, Kind::Resource);
    for file in files {
        match code.read(file) {
            Ok(loaded) => {
                let of_kind =
                    loaded.definitions().filter(|it| it.kind.supplies().is_some_and(is_of_kind));
                names.extend(of_kind.map(|definition| definition.name));
            }
            Err(error) => errors.extend(error.is_failed_read().then_some(error)),
        }
        names.push(file.own_name());
    }
    names.retain(|name| is_reachable(name));
    names.par_sort_unstable();
    names.dedup();

    let load = |name| resolver.load(resolver.private_loader(None)?, kind, name);
    let loaded = names.into_par_iter().fold(Gathered::default, |all, name| all.with(load(name)));
    Gathered { found: Vec::new(), errors }.join(loaded.reduce(Gathered::default, Gathered::join))
}
