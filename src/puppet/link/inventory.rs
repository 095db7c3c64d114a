//! Every file and every name of an environment.

use rayon::prelude::*;

use crate::puppet::error::Error;
use crate::puppet::layout::area::Area;
use crate::puppet::loader::{Core, ENVIRONMENT_PRIVATE, Plugin, Scope, Source, builtins};
use crate::puppet::name::{Kind, is_reachable};

/// Where the code that catalogs are compiled from lies.
pub(crate) const CODE_AREAS: [Area; 4] =
    [Area::Main, Area::Manifests, Area::Functions, Area::Types];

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
}

impl Core {
    /// The files in `areas` of the environment and of each module, in search order.
    pub(crate) fn sources(&self, areas: &[Area]) -> Gathered<&Source> {
        let directories: Vec<_> = self.layout.directories().collect();
        let of_modules = directories.into_par_iter().map(|directory| {
            self.prefetch_plugins(directory);
            match self.layout.visible_name(directory).map(|name| self.module_scope(name)) {
                Some(Ok(Some(module))) => self.sources_of(module, areas),
                Some(Err(error)) => Gathered { found: Vec::new(), errors: vec![error] },
                Some(Ok(None)) | None => Gathered::default(),
            }
        });
        self.sources_of(&self.environment, areas)
            .join(of_modules.reduce(Gathered::default, Gathered::join))
    }

    fn sources_of<'e>(&'e self, scope: &'e Scope, areas: &[Area]) -> Gathered<&'e Source> {
        let mut gathered = Gathered::default();
        for &area in areas {
            let shelf = match (area, &scope.module) {
                (Area::Main, None) => self.main_shelf(),
                (Area::Main | Area::Generated, Some(_)) | (Area::Manifests, None) => continue,
                _ => scope.shelf(self.files(), area),
            };
            match shelf {
                Ok(shelf) => {
                    gathered.found.extend(shelf.sources().iter().map(|source| &**source));
                    gathered.errors.extend(shelf.unlisted().cloned());
                }
                Err(error) => gathered.errors.push(error),
            }
        }
        gathered
    }

    /// Reads `sources` in parallel, and builds beside that what lookups would all wait for.
    /// Errors are not kept, so whoever needs a file meets its error again.
    pub(crate) fn preload(&self, sources: &[&Source]) {
        self.main().ok();
        rayon::join(
            || Plugin::ALL.map(|plugin| self.plugin_names(plugin).is_ok()),
            || sources.par_iter().for_each(|source| drop(self.judged(source))),
        );
    }

    /// Loads every name of `kind`, as the environment's own code would. They are sorted by name.
    pub(crate) fn load_all(&self, kind: Kind) -> Gathered<(&str, Option<&Source>)> {
        let as_resource = |found: Option<Kind>| kind == Kind::Type && found == Some(Kind::Resource);
        let generated = matches!(kind, Kind::Resource | Kind::Type).then_some(Area::Generated);
        let areas: Vec<_> =
            kind.areas().iter().copied().chain([Area::Main]).chain(generated).collect();
        let Gathered { found: sources, mut errors } = self.sources(&areas);
        self.preload(&sources);

        let mut names: Vec<&str> = builtins::names(kind).collect();
        for &plugin in kind.plugins() {
            self.plugin_names(plugin)
                .map_or_else(|error| errors.push(error), |all| names.extend(all));
        }
        for source in sources {
            let outline = self.judged(source).ok().and_then(|judged| judged.outline());
            let defined = outline.into_iter().flat_map(|outline| outline.definitions());
            let of_kind = defined
                .filter(|d| d.kind.supplies() == Some(kind) || as_resource(d.kind.supplies()));
            names.extend(of_kind.map(|definition| definition.name));
            names.extend([source.own_name()]);
        }
        names.retain(|name| is_reachable(name));
        names.par_sort_unstable();
        names.dedup();

        let load = |name| {
            let origin =
                self.loader(ENVIRONMENT_PRIVATE).and_then(|loader| self.load(loader, kind, name));
            origin
                .map(|origin| origin.map(|origin| (name, origin.source().map(|source| &**source))))
        };
        let loaded = names.into_par_iter().fold(Gathered::default, |mut gathered, name| {
            match load(name) {
                Ok(found) => gathered.found.extend(found),
                Err(error) => gathered.errors.push(error),
            }
            gathered
        });
        Gathered { found: Vec::new(), errors }
            .join(loaded.reduce(Gathered::default, Gathered::join))
    }
}
