//! The files of one module, or of the environment, by the names that their paths stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use once_cell::sync::OnceCell;

use super::judge::Judged;
use crate::puppet::error::{Error, Result};
use crate::puppet::files::{FileType, Files, path};
use crate::puppet::layout::ENVIRONMENT;
use crate::puppet::layout::area::{self, Area, Folder, Found, Walk};
use crate::puppet::name::{Name, NameMap, Named};

/// A file that a name may lead to.
pub(crate) struct Source {
    pub path: PathBuf,
    /// What its path spells, such as `web::init`. Empty if no name leads to it.
    pub name: String,
    pub area: Area,
    /// `None` for the environment's own code, and for a plug-in in a directory that is no module.
    pub module: Option<Arc<str>>,
    pub file_type: FileType,
    /// It lies in a linked subdirectory.
    pub linked: bool,
    /// The length of [`own_name`](Self::own_name), which is a prefix of `name`.
    own_len: usize,
    pub(super) judged: OnceCell<Judged>,
}

impl Source {
    pub(super) fn new(found: Found, area: Area, module: Option<Arc<str>>) -> Arc<Self> {
        let Found { path, name, file_type, linked } = found;
        let is_init = |module: &&str| {
            area.init().is_some_and(|init| {
                name.strip_prefix(module).and_then(|rest| rest.strip_prefix("::")) == Some(init)
            })
        };
        let own_len = module.as_deref().filter(is_init).map_or(name.len(), str::len);
        Arc::new(Self {
            path,
            name,
            area,
            module,
            file_type,
            linked,
            own_len,
            judged: OnceCell::new(),
        })
    }

    /// The name that the file should define: `web` for `web::init`.
    pub(crate) fn own_name(&self) -> &str {
        &self.name[..self.own_len]
    }
}

impl Named for Arc<Source> {
    fn name(&self) -> &str {
        &self.name
    }
}

/// A subdirectory that could not be listed. A lookup that needs it tries again.
struct Gap {
    folder: Folder,
    error: Error,
    shelf: OnceCell<Shelf>,
}

/// One area's files.
pub(crate) struct Shelf {
    area: Area,
    module: Option<Arc<str>>,
    sources: Vec<Arc<Source>>,
    by_name: NameMap<Arc<Source>>,
    init: Option<Arc<Source>>,
    /// A bit for each [family](Name::family) that has a file, or might.
    families: [u64; 4],
    gaps: Vec<Gap>,
    /// Set once `init.pp` is known to be sound and to define only the module's name. `Relaxed`, as it
    /// only saves work.
    pub(super) init_is_plain: AtomicBool,
}

impl Shelf {
    pub(super) fn new(walk: Walk, area: Area, module: Option<&Arc<str>>) -> Self {
        let mut sources: Vec<_> =
            walk.found.into_iter().map(|found| Source::new(found, area, module.cloned())).collect();
        sources.sort_unstable_by(|a, b| path::bytes(&a.path).cmp(path::bytes(&b.path)));
        let mut named: Vec<_> = sources.iter().filter(|source| !source.name.is_empty()).collect();
        if area == Area::Tasks {
            // A task is several files. Its metadata stands for it, or else the first of them.
            named.sort_by_key(|source| {
                (&source.name, !path::bytes(&source.path).ends_with(b".json"))
            });
            named.dedup_by_key(|source| &source.name);
        }
        // Puppet looks for a module's type set among its Ruby data types too, which hold none.
        let is_ruby_set = |source: &Source| {
            area == Area::DataTypes
                && source.name.split_once("::")
                    == module.map(|module| &**module).zip(Area::Types.init())
                && module.is_some()
        };
        let is_init =
            |source: &&&Arc<Source>| source.own_name() != source.name || is_ruby_set(source);
        let init = named.iter().find(is_init).copied().cloned();
        let mut families =
            [if init.is_none() && walk.unlisted.is_empty() { 0 } else { u64::MAX }; 4];
        for family in named.iter().map(|source| Name::new(&source.name).family()) {
            families[usize::from(family / 64)] |= 1 << (family % 64);
        }
        let by_name = named.into_iter().cloned().collect();
        let gap = |(folder, error)| Gap { folder, error, shelf: OnceCell::new() };
        let gaps = walk.unlisted.into_iter().map(gap).collect();
        Self {
            area,
            module: module.cloned(),
            sources,
            by_name,
            init,
            families,
            gaps,
            init_is_plain: AtomicBool::new(false),
        }
    }

    /// In bytewise order of path.
    pub(crate) fn sources(&self) -> &[Arc<Source>] {
        &self.sources
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.gaps.is_empty()
    }

    /// False only if there is no file for any qualified name of `family`, nor for the module's own.
    #[inline]
    pub(super) fn may_have(&self, family: u8) -> bool {
        self.families[usize::from(family / 64)] & 1 << (family % 64) != 0
    }

    /// Why subdirectories could not be listed.
    pub(crate) fn unlisted(&self) -> impl Iterator<Item = &Error> {
        self.gaps.iter().map(|gap| &gap.error)
    }

    /// The file that stands for the module's own name.
    pub(crate) fn init(&self) -> Option<&Arc<Source>> {
        self.init.as_ref()
    }

    #[inline(always)]
    pub(crate) fn get(&self, files: &Files, name: Name<'_>) -> Result<Option<&Arc<Source>>> {
        match self.by_name.get(name) {
            None if !self.gaps.is_empty() => self.get_in_gap(files, name.as_str()),
            found => Ok(found),
        }
    }

    #[cold]
    fn get_in_gap(&self, files: &Files, name: &str) -> Result<Option<&Arc<Source>>> {
        let name = Name::new(name);
        let covers =
            |gap: &&Gap| gap.folder.prefix.as_ref().is_some_and(|p| name.as_str().starts_with(p));
        let Some(gap) = self.gaps.iter().find(covers) else { return Ok(None) };
        let shelf = files.counters.once(&gap.shelf, || {
            let walk = area::walk(files, self.area, gap.folder.clone())?;
            Ok(Self::new(walk, self.area, self.module.as_ref()))
        });
        shelf?.get(files, name)
    }
}

/// A module or the environment, as a place with shelves. Each is filled when it is first needed.
pub(crate) struct Scope {
    /// `None` for the environment.
    pub module: Option<Arc<str>>,
    pub directory: PathBuf,
    shelves: [OnceCell<Shelf>; Area::COUNT],
}

impl Scope {
    pub(super) fn new(module: Option<Arc<str>>, directory: &Path) -> Self {
        Self { module, directory: directory.to_owned(), shelves: Default::default() }
    }

    /// The name of its public loader, and the first segment of its qualified names.
    pub(crate) fn name(&self) -> &str {
        self.module.as_deref().unwrap_or(ENVIRONMENT)
    }

    #[inline]
    pub(crate) fn shelf(&self, files: &Files, area: Area) -> Result<&Shelf> {
        files.counters.once(&self.shelves[area as usize], || {
            let walk = area::walk_area(files, &self.directory, self.module.as_deref(), area)?;
            Ok(Shelf::new(walk, area, self.module.as_ref()))
        })
    }

    /// Where the file for `name` would be. It is for showing, and is never opened.
    pub(crate) fn place(&self, area: Area, name: Name<'_>) -> PathBuf {
        let stem = match self.module {
            Some(_) if !area.is_ruby() => name.tail().or(area.init()).unwrap_or(name.as_str()),
            _ => name.as_str(),
        };
        let extension = if area == Area::Tasks { ".*" } else { area.extension() };
        self.directory.join(format!("{}/{}{extension}", area.folder(), stem.replace("::", "/")))
    }
}
