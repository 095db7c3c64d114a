//! `environment.conf`, the modulepath and metadata: which modules there are, and where code lies.

pub(crate) mod area;
mod conf;
mod json;
mod metadata;
mod modulepath;
mod puppetfile;
mod survey;
mod task;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use once_cell::sync::OnceCell;

pub(crate) use metadata::Metadata;

use self::area::{Area, Folder, Found, Walk};
use self::conf::{Conf, Setting};
use super::error::{Error, Result, Warning};
use super::files::{FileType, Files, Listing, Payload, Tag, expect_file, path};
use super::name::{Name, NameMap, is_module_name, normalize};
use crate::Registry;

/// The name that Puppet keeps for the environment's own loader and namespace.
pub(crate) const ENVIRONMENT: &str = "environment";
/// A module cannot have the name of one of these loaders.
const OTHER_LOADERS: [&str; 3] = [ENVIRONMENT, "puppet_system", "pcore_resource_types"];
const BASEMODULEPATH: &str = "$basemodulepath";

/// What a caller puts in place of Puppet's own settings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub modulepath: Option<Vec<PathBuf>>,
    pub basemodulepath: Vec<PathBuf>,
}

pub(crate) struct ModulepathEntry {
    pub path: PathBuf,
    /// `None` if it is not a directory.
    pub listing: Option<Arc<Listing>>,
}

/// An entry of the modulepath, before it is listed.
struct Place {
    path: PathBuf,
    /// False for a glob that matches nothing, which stays only to be named as a missing entry.
    may_exist: bool,
}

impl From<PathBuf> for Place {
    fn from(path: PathBuf) -> Self {
        Self { path, may_exist: true }
    }
}

/// A directory on the modulepath. It may be hidden, dropped or misnamed. They sort in search order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Directory<'a> {
    /// An index into the modulepath.
    pub entry: usize,
    pub name: &'a [u8],
}

/// The first directory of its name on the modulepath.
#[derive(Debug)]
pub(crate) struct Module {
    pub name: Arc<str>,
    pub directory: PathBuf,
    pub metadata: Metadata,
}

impl Module {
    pub(crate) fn is_usable(&self) -> bool {
        self.metadata.drops().is_none()
    }

    /// What is wrong with its metadata, and what comes of that.
    pub(crate) fn complaint(&self) -> Option<String> {
        let name = &self.name;
        Some(match &self.metadata {
            Metadata::Dependencies(_) => return None,
            Metadata::NamelessDependency => {
                format!(
                    "a dependency has no `name`, so Puppet cannot run any code of the module '{name}'"
                )
            }
            Metadata::Unparsable(why) => format!(
                "Puppet ignores the metadata of the module '{name}', as it cannot parse it: {why}"
            ),
            Metadata::Incomplete(why) => format!("the module '{name}' is dropped, as {why}"),
            Metadata::Fatal(why) => {
                format!("the module '{name}' breaks the whole environment in Puppet, as {why}")
            }
        })
    }

    pub(crate) fn metadata_path(&self) -> PathBuf {
        self.directory.join("metadata.json")
    }
}

pub(crate) struct Layout {
    pub files: Files,
    pub modulepath: Vec<ModulepathEntry>,
    /// A file or a directory, which may not exist. `None` if it depends on the server's settings.
    manifest: Option<PathBuf>,
    pub warnings: Vec<Warning>,
    modules: Registry<Module>,
    /// Built at the first miss, so that later ones cost one probe however long the modulepath is.
    module_names: OnceCell<NameMap<Box<str>>>,
    puppetfile: OnceCell<Vec<String>>,
}

impl Layout {
    /// Reads `environment.conf`, and lists the environment and its modulepath. Nothing more.
    pub(crate) fn open(files: Files, overrides: &Overrides) -> Result<Self> {
        if files.list(files.root())?.is_none() {
            return Err(Error::io(files.root(), io::ErrorKind::NotADirectory.into()));
        }
        let mut layout = Self {
            files,
            modulepath: Vec::new(),
            manifest: None,
            warnings: Vec::new(),
            modules: Registry::new(),
            module_names: OnceCell::new(),
            puppetfile: OnceCell::new(),
        };
        let conf_path = layout.conf_path();
        let conf = match layout.read_if_present(&conf_path, Tag::Bytes, <[u8]>::to_vec)? {
            Some(bytes) => {
                conf::parse(&bytes).map_err(|(line, message)| layout.conf_error(line, message))?
            }
            None => Conf::default(),
        };
        layout
            .warnings
            .extend(conf.warnings.iter().map(|message| Warning::new(&conf_path, message)));
        layout.manifest = match &conf.manifest {
            Some(Setting { value, line }) if !layout.can_interpolate(value, *line)? => None,
            Some(setting) => {
                Some(modulepath::absolute(layout.files.root(), setting.value.as_ref()))
            }
            None => Some(layout.files.root().join(Area::Main.folder())),
        };
        let mut seen = HashSet::new();
        for Place { path, may_exist } in layout.expand_modulepath(conf.modulepath, overrides)? {
            if seen.insert((path.clone(), may_exist)) {
                let listing = if may_exist { layout.files.list(&path)?.cloned() } else { None };
                layout.modulepath.push(ModulepathEntry { path, listing });
            }
        }
        Ok(layout)
    }

    fn conf_path(&self) -> PathBuf {
        self.files.root().join("environment.conf")
    }

    fn conf_error(&self, line: u32, message: String) -> Error {
        Error::Config { path: self.conf_path(), line, message }
    }

    /// Warns and returns false if `value` needs a setting that only the server has.
    fn can_interpolate(&mut self, value: &str, line: u32) -> Result<bool> {
        let other_home =
            value.strip_prefix('~').is_some_and(|rest| !rest.is_empty() && !rest.starts_with('/'));
        let why = match modulepath::variable(value) {
            Some((name, true)) => format!("only Puppet's own configuration gives ${name}"),
            Some((name, false)) => return Err(self.conf_error(line, conf::no_such_setting(name))),
            None if value.starts_with('$') => {
                "Puppet looks for it in the server's working directory".to_owned()
            }
            None if other_home => "it is in the home directory of a user of the server".to_owned(),
            None => return Ok(true),
        };
        let message = format!(
            "line {line}: skipping `{value}`, as {why}; `--modulepath` can name the directories"
        );
        self.warnings.push(Warning::new(&self.conf_path(), message));
        Ok(false)
    }

    fn expand_modulepath(
        &mut self,
        conf: Option<Setting>,
        overrides: &Overrides,
    ) -> Result<Vec<Place>> {
        let mut paths = Vec::new();
        if let Some(entries) = &overrides.modulepath {
            for entry in entries {
                self.add_given(&mut paths, entry, &overrides.basemodulepath)?;
            }
            return Ok(paths);
        }
        let Some(Setting { value, line }) = conf else {
            paths.push(self.files.root().join("modules").into());
            self.add_given(&mut paths, BASEMODULEPATH.as_ref(), &overrides.basemodulepath)?;
            return Ok(paths);
        };
        let separator = if cfg!(windows) { ';' } else { ':' };
        for entry in value.trim_end_matches(separator).split_terminator(separator) {
            if entry == BASEMODULEPATH {
                self.add_given(&mut paths, entry.as_ref(), &overrides.basemodulepath)?;
            } else if self.can_interpolate(entry, line)? {
                self.add_matches(&mut paths, entry.as_ref())?;
            }
        }
        Ok(paths)
    }

    /// An entry from the caller is a pattern only if no directory has that very name.
    fn add_given(&self, paths: &mut Vec<Place>, entry: &Path, base: &[PathBuf]) -> Result<()> {
        if entry == Path::new(BASEMODULEPATH) {
            return base.iter().try_for_each(|entry| self.add_given(paths, entry, &[]));
        }
        let literal = modulepath::absolute(self.files.root(), entry);
        match self.files.list(&literal)? {
            Some(_) => paths.push(literal.into()),
            None => self.add_matches(paths, entry)?,
        }
        Ok(())
    }

    fn add_matches(&self, paths: &mut Vec<Place>, entry: &Path) -> Result<()> {
        let path = modulepath::absolute(self.files.root(), entry);
        match modulepath::expand(&self.files, entry)? {
            None => paths.push(path.into()),
            Some(matches) if matches.is_empty() => paths.push(Place { path, may_exist: false }),
            Some(matches) => paths.extend(matches.into_iter().map(Place::from)),
        }
        Ok(())
    }

    fn read_if_present<T: Payload>(
        &self,
        path: &Path,
        tag: Tag,
        make: fn(&[u8]) -> T,
    ) -> Result<Option<T>> {
        let Some(file_type) = self.files.file_type(path)? else { return Ok(None) };
        expect_file(path, file_type)?;
        self.files.digest(path, tag, make).map(Some)
    }

    /// Every directory on the modulepath, in search order.
    pub(crate) fn directories(&self) -> impl Iterator<Item = Directory<'_>> {
        self.modulepath.iter().enumerate().flat_map(|(entry, ModulepathEntry { listing, .. })| {
            let all = listing.iter().flat_map(|listing| listing.entries());
            all.filter(|found| found.file_type.is_directory() && !found.is_dotted())
                .map(move |found| Directory { entry, name: found.name })
        })
    }

    /// The directories called `name`, in search order.
    pub(crate) fn copies<'a>(&'a self, name: &'a [u8]) -> impl Iterator<Item = Directory<'a>> {
        let has = move |entry: &ModulepathEntry| {
            entry.listing.as_ref().is_some_and(|l| l.has_directory(name))
        };
        let entries = self.modulepath.iter().enumerate().filter(move |(_, entry)| has(entry));
        entries.map(move |(entry, _)| Directory { entry, name })
    }

    pub(crate) fn path_of(&self, directory: Directory<'_>) -> PathBuf {
        path::child(&self.modulepath[directory.entry].path, directory.name)
    }

    /// Whether a miss has shown that no module is called `name`.
    #[inline]
    pub(crate) fn is_known_to_lack(&self, name: Name<'_>) -> bool {
        self.module_names.get().is_some_and(|names| names.get(name).is_none())
    }

    /// The module called `name`, even if it is dropped.
    #[inline]
    pub(crate) fn module(&self, name: &str) -> Result<Option<&Module>> {
        if self.is_known_to_lack(Name::new(name)) {
            return Ok(None);
        }
        self.modules.get(name).map_or_else(|| self.find_module(name), |module| Ok(Some(module)))
    }

    #[cold]
    fn find_module(&self, name: &str) -> Result<Option<&Module>> {
        let Some(first) =
            self.copies(name.as_bytes()).next().filter(|_| is_module_name(name.as_bytes()))
        else {
            let names = self
                .directories()
                .map(|directory| directory.name)
                .filter(|name| is_module_name(name))
                .filter_map(|name| str::from_utf8(name).ok());
            self.module_names.get_or_init(|| names.map(Box::from).collect());
            return Ok(None);
        };
        let build = || {
            let directory = self.path_of(first);
            let mut module = Module { name: name.into(), directory, metadata: Metadata::NONE };
            module.metadata = self.read_metadata(&module)?;
            Ok(module)
        };
        self.files.counters.once_by_name(&self.modules, name, build).map(Some)
    }

    fn read_metadata(&self, module: &Module) -> Result<Metadata> {
        let metadata =
            match self.read_if_present(&module.metadata_path(), Tag::Metadata, Metadata::parse) {
                Err(ref error @ Error::Io { ref cause, .. }) if error.is_unreadable() => {
                    Metadata::Fatal(format!("its metadata.json cannot be read: {cause}"))
                }
                metadata => metadata?.unwrap_or(Metadata::NONE),
            };
        if OTHER_LOADERS.contains(&&*module.name) && metadata.drops().is_none() {
            return Ok(Metadata::Fatal(
                "its name is that of one of Puppet's own loaders".to_owned(),
            ));
        }
        Ok(metadata)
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
        (self.copies(directory.name).next()?.entry == directory.entry).then_some(name)
    }

    /// The modules whose metadata has been read.
    pub(crate) fn modules_seen(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().map(|(_, module)| module)
    }

    /// The names of the modules, dropped ones too, in search order.
    pub(crate) fn module_names(&self) -> Vec<&str> {
        self.directories().filter_map(|directory| self.visible_name(directory)).collect()
    }

    /// The modules that the `Puppetfile` names. It only adds to explanations, so errors are ignored.
    pub(crate) fn puppetfile(&self) -> &[String] {
        self.puppetfile.get_or_init(|| {
            let bytes = self.read_if_present(
                &self.files.root().join("Puppetfile"),
                Tag::Bytes,
                <[u8]>::to_vec,
            );
            puppetfile::modules(&bytes.ok().flatten().unwrap_or_default())
        })
    }

    /// The files of the main manifest.
    pub(crate) fn walk_main(&self) -> Result<Walk> {
        let Some(manifest) = &self.manifest else { return Ok(Walk::default()) };
        let mut with_extension = manifest.clone();
        with_extension.as_mut_os_string().push(Area::Main.extension());
        let (path, file_type) = match self.files.file_type(manifest)? {
            Some(file_type) if file_type.is_directory() => {
                let top = Folder { path: manifest.clone(), prefix: None, linked: false };
                return area::walk(&self.files, Area::Main, top);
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
        let below = self
            .modulepath
            .iter()
            .filter(|entry| entry.listing.is_some())
            .find_map(|entry| path::below(&entry.path, file));
        let Some(stem) = below.filter(|_| !is_main).and_then(|below| below.strip_suffix(b".pp"))
        else {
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
}

pub(crate) enum Namespace {
    /// The file is in no module, and may hold anything.
    Free,
    Prefix(String),
    /// The file is under a modulepath entry, in no folder where a module keeps code.
    Misplaced,
}
