//! `environment.conf`, the modulepath and metadata: which modules there are, and where code lies.

pub(crate) mod area;
mod checkout;
mod conf;
mod includers;
mod metadata;
mod module;
mod modulepath;
mod puppetfile;
mod server;
mod settings;
mod task;
mod uninstalled;
pub(crate) mod unseen;
pub(crate) mod walk;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use once_cell::sync::OnceCell;

pub(crate) use metadata::{Metadata, Release};
pub(crate) use module::Module;
pub(crate) use puppetfile::changed_modules;
pub(crate) use settings::Overrides;
pub use settings::PuppetVersion;
pub(crate) use task::module_lacked_by_task;
pub(crate) use uninstalled::Uninstalled;

use self::area::Area;
use self::checkout::Checkout;
use self::includers::Includers;
use self::server::Server;
use self::settings::{Settings, UnlistedEntry};
use self::unseen::UnseenModules;
use self::walk::{Folder, Found, Walk};
use super::error::{Error, Result, Warning};
use super::fs::{Entry, FileType, Files, Listing, path};
use super::name::{is_module_name, normalize};
use crate::Registry;

/// The name that Puppet keeps for the environment's own loader and namespace.
pub(crate) const ENVIRONMENT: &str = "environment";
/// Up to this many entries, searching each listing of the modulepath is as quick as a table.
const SHORT_MODULEPATH: usize = 8;

pub(crate) struct ModulepathEntry {
    pub path: PathBuf,
    /// `None` if it is not a directory.
    pub listing: Option<Arc<Listing>>,
}

/// A directory on the modulepath. It may be hidden, dropped or misnamed. They sort in search order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Directory<'a> {
    /// An index into the modulepath.
    pub entry: usize,
    pub name: &'a [u8],
}

pub(crate) struct Layout {
    pub files: Files,
    pub puppet: PuppetVersion,
    pub includers: Includers,
    pub server: Server,
    /// If the root is one module, which is then all that the first entry of the modulepath holds.
    pub checkout: Option<Checkout>,
    pub modulepath: Vec<ModulepathEntry>,
    /// The entries that were globs, before they were expanded.
    globs: Vec<PathBuf>,
    /// The number of each entry that exists, by its path.
    entries_by_path: HashMap<Box<[u8]>, usize>,
    /// For a long modulepath, the entries that have a directory of each name.
    entries_by_directory: Option<HashMap<Box<[u8]>, Vec<usize>>>,
    /// A file or a directory, which may not exist. `None` if it depends on the server's settings.
    pub manifest: Option<PathBuf>,
    pub warnings: Vec<Warning>,
    modules: Registry<Module>,
    uninstalled: OnceCell<Uninstalled>,
    unseen: OnceCell<UnseenModules>,
}

impl Layout {
    /// Reads `environment.conf`, and lists the environment and its modulepath. Nothing more.
    pub(crate) fn open(files: Files, overrides: &Overrides) -> Result<Self> {
        if files.list(files.root())?.is_none() {
            return Err(Error::io(files.root(), io::ErrorKind::NotADirectory.into()));
        }
        let Settings { modulepath: places, globs, manifest, warnings } =
            settings::read(&files, overrides)?;
        let (mut modulepath, mut entries_by_path) = (Vec::new(), HashMap::default());
        let checkout = overrides.is_checkout.then(|| Checkout::read(&files)).transpose()?;
        let own_name = checkout.as_ref().map(|checkout| checkout.name.as_bytes());
        if let Some(name) = own_name {
            let only = Entry { name, file_type: FileType::Directory, is_link: false };
            let listing = Listing::new(vec![only]).map(Arc::new);
            modulepath.push(ModulepathEntry { path: files.root().to_owned(), listing });
        }
        let mut seen = HashSet::default();
        for UnlistedEntry { path, may_exist } in places {
            if seen.insert((path.clone(), may_exist)) {
                let mut listing = if may_exist { files.list(&path)?.cloned() } else { None };
                // A module's fixtures have a link back to it, or a copy that has gone stale.
                if let (Some(all), Some(name)) = (&listing, own_name) {
                    let others = all.entries().filter(|entry| entry.name != name);
                    listing = Listing::new(others.collect()).map(Arc::new);
                }
                if listing.is_some() {
                    entries_by_path.insert(path::bytes(&path).into(), modulepath.len());
                }
                modulepath.push(ModulepathEntry { path, listing });
            }
        }
        let mut layout = Self {
            server: overrides.server.checked(&files)?,
            files,
            puppet: overrides.puppet,
            includers: Includers::new(&overrides.includers)?,
            checkout,
            modulepath,
            globs,
            entries_by_path,
            entries_by_directory: None,
            manifest,
            warnings,
            modules: Registry::new(),
            uninstalled: OnceCell::new(),
            unseen: OnceCell::new(),
        };
        if layout.modulepath.len() > SHORT_MODULEPATH {
            let mut table = HashMap::<_, Vec<_>>::default();
            layout
                .directories()
                .for_each(|it| table.entry(it.name.into()).or_default().push(it.entry));
            layout.entries_by_directory = Some(table);
        }
        Ok(layout)
    }

    /// Every directory on the modulepath, in search order.
    pub(crate) fn directories(&self) -> impl Iterator<Item = Directory<'_>> {
        self.modulepath.iter().enumerate().flat_map(|(entry, ModulepathEntry { listing, .. })| {
            let all = listing.iter().flat_map(|listing| listing.entries());
            all.filter(|found| found.file_type.is_directory() && !found.is_dotted())
                .map(move |found| Directory { entry, name: found.name })
        })
    }

    /// Whether a glob of the modulepath would match `directory`, if that existed.
    pub(crate) fn globs_match(&self, directory: &Path) -> bool {
        self.globs.iter().any(|glob| modulepath::matches(self.files.root(), glob, directory))
    }

    /// The directories called `name`, in search order.
    pub(crate) fn copies<'a>(&'a self, name: &'a [u8]) -> impl Iterator<Item = Directory<'a>> {
        let (known, to_search) = match &self.entries_by_directory {
            Some(table) => (table.get(name).map_or(&[][..], Vec::as_slice), 0..0),
            None => (&[][..], 0..self.modulepath.len()),
        };
        let has_it = move |entry: &usize| {
            self.modulepath[*entry].listing.as_ref().is_some_and(|it| it.has_directory(name))
        };
        known
            .iter()
            .copied()
            .chain(to_search.filter(has_it))
            .map(move |entry| Directory { entry, name })
    }

    pub(crate) fn path_of(&self, directory: Directory<'_>) -> PathBuf {
        if self.checkout.is_some() && directory.entry == 0 {
            return self.files.root().to_owned();
        }
        path::child(&self.modulepath[directory.entry].path, directory.name)
    }

    /// Where the environment's own folders are. At the top of a checkout they are the module's.
    pub(crate) fn environment_directory(&self) -> &Path {
        self.checkout.as_ref().map_or(self.files.root(), |checkout| &checkout.fixtures)
    }

    /// The module called `name`, even if it is dropped.
    pub(crate) fn module(&self, name: &str) -> Result<Option<&Module>> {
        if let Some(module) = self.modules.get(name) {
            return Ok(Some(module));
        }
        let first = is_module_name(name.as_bytes()).then(|| self.copies(name.as_bytes()).next());
        let Some(first) = first.flatten() else { return Ok(None) };
        let read = || Module::read(&self.files, self.puppet, name, self.path_of(first));
        self.files.counters().once_by_name(&self.modules, name, read).map(Some)
    }

    /// The module that `directory` is, unless it is hidden or misnamed.
    pub(crate) fn module_in(&self, directory: Directory<'_>) -> Result<Option<&Module>> {
        let Some(name) = self.visible_name(directory) else { return Ok(None) };
        self.module(name)
    }

    /// The name of `directory`, unless it is hidden or misnamed.
    pub(crate) fn visible_name<'a>(&self, directory: Directory<'a>) -> Option<&'a str> {
        let name =
            str::from_utf8(directory.name).ok().filter(|name| is_module_name(name.as_bytes()))?;
        let is_first = || self.copies(directory.name).all(|it| it.entry >= directory.entry);
        (directory.entry == 0 || is_first()).then_some(name)
    }

    /// The modules whose metadata has been read.
    pub(crate) fn modules_seen(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().map(|(_, module)| module)
    }

    /// The names of the modules, dropped ones too, in search order.
    pub(crate) fn module_names(&self) -> Vec<&str> {
        self.directories().filter_map(|directory| self.visible_name(directory)).collect()
    }

    pub(crate) fn uninstalled(&self) -> Result<&Uninstalled> {
        // This builds listings under their names, which is not done inside a cell.
        match self.uninstalled.get() {
            Some(uninstalled) => Ok(uninstalled),
            None => Uninstalled::find(self).map(|found| self.uninstalled.get_or_init(|| found)),
        }
    }

    pub(crate) fn unseen_modules(&self) -> Result<&UnseenModules> {
        let search = || unseen::search(self).map(|found| self.unseen.get_or_init(|| found));
        self.unseen.get().map_or_else(search, Ok)
    }

    /// The files of the main manifest.
    pub(crate) fn walk_main(&self) -> Result<Walk> {
        let Some(manifest) = &self.manifest else { return Ok(Walk::default()) };
        let mut with_extension = manifest.clone();
        with_extension.as_mut_os_string().push(Area::Main.extension());
        let (path, file_type) = match self.files.file_type(manifest)? {
            Some(file_type) if file_type.is_directory() => {
                let top = Folder { path: manifest.clone(), prefix: None, linked: false };
                return walk::walk(&self.files, Area::Main, top);
            }
            Some(file_type) => (manifest.clone(), file_type),
            None => match self.files.file_type(&with_extension)? {
                Some(FileType::File) => (with_extension, FileType::File),
                _ => return Ok(Walk::default()),
            },
        };
        let found = vec![Found { path, name: String::new(), file_type, linked: false }];
        Ok(Walk { found, unlisted: Vec::new() })
    }

    /// What Puppet's validator wants the names defined in `file` to start with. It goes by the
    /// first modulepath entry above the file, which need not be the one that the module is in.
    pub(crate) fn namespace_of(&self, file: &Path) -> Namespace {
        let is_main = self
            .manifest
            .as_ref()
            .is_some_and(|main| path::bytes(file).starts_with(path::bytes(main)));
        let below = self.below_modulepath(file).filter(|_| !is_main);
        let Some(stem) = below.as_ref().and_then(|below| below.strip_suffix(b".pp")) else {
            return Namespace::Free;
        };
        let stem = String::from_utf8_lossy(stem);
        let stem = normalize(&stem);
        let mut segments = stem.split(std::path::is_separator);
        let (Some(module), Some("manifests" | "functions" | "types" | "plans")) =
            (segments.next(), segments.next())
        else {
            return Namespace::Misplaced;
        };
        let mut name = String::with_capacity(stem.len());
        name.push_str(module);
        if !segments.clone().eq(["init"]) {
            segments.for_each(|segment| name.extend(["::", segment]));
        }
        Namespace::Prefix(name)
    }

    /// The path of `file` from the first entry above it. A checkout counts as if it had its
    /// module's name.
    fn below_modulepath<'a>(&self, file: &'a Path) -> Option<Cow<'a, [u8]>> {
        let root = self.files.root();
        let own = self.checkout.as_ref().zip(path::below(root, file));
        let above = path::directories_above(file)
            .take_while(|it| own.is_none() || *it != path::bytes(root));
        match above.filter_map(|above| self.entries_by_path.get(above)).min() {
            Some(&entry) => path::below(&self.modulepath[entry].path, file).map(Cow::Borrowed),
            None => {
                own.map(|(checkout, below)| [checkout.name.as_bytes(), below].join(&b'/').into())
            }
        }
    }
}

pub(crate) enum Namespace {
    /// The file is in no module, and may hold anything.
    Free,
    Prefix(String),
    /// The file is under a modulepath entry, in no folder where a module keeps code.
    Misplaced,
}
