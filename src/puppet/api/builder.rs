//! How an environment is opened.

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Environment;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::{Disk, FileType, Files, IndexFile, Tag, Tree};
use crate::puppet::hiera::{Layer, Owner};
use crate::puppet::host::{AnyHost, Host, NoHost};
use crate::puppet::layout::{Layout, Overrides, PuppetVersion};
use crate::puppet::load::{Code, Contents};
use crate::puppet::outline::Detail;
use crate::puppet::scan;

/// Whether an environment reads the index that [`Builder::build_index`] wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IndexMode {
    /// Read only the code tree.
    #[default]
    Off,
    /// Use each entry that is still fresh, at one `stat` an entry. No answer changes.
    Checked,
    /// Use every entry unchecked. For release directories that are never edited.
    AssumeUnchanged,
}

/// The settings for opening an environment, from [`Environment::builder`].
///
/// ```
/// use onceload::puppet::{Environment, IndexMode};
///
/// let env = Environment::builder("examples/site")
///     .basemodulepath(["/opt/puppetlabs/puppet/vendor_modules"])
///     .index(IndexMode::Checked)
///     .sealed(true)
///     .open()?;
/// # Ok::<(), onceload::puppet::Error>(())
/// ```
#[must_use]
pub struct Builder<H = NoHost> {
    pub(super) settings: Settings,
    host: Arc<dyn AnyHost>,
    host_type: PhantomData<H>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub path: PathBuf,
    pub overrides: Overrides,
    cache_dir: Option<PathBuf>,
    index: IndexMode,
    sealed: bool,
    lookups_only: bool,
    no_checks: bool,
}

fn owned(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| path.as_ref().to_owned()).collect()
}

impl Builder {
    pub(super) fn new(path: &Path) -> Self {
        let settings = Settings { path: path.to_owned(), ..Settings::default() };
        Self { settings, host: Arc::new(NoHost), host_type: PhantomData }
    }
}

impl<H> Builder<H> {
    /// Has `host` turn each file into a value, which [`Entity::value`](super::Entity::value) lends.
    pub fn host<T: Host>(self, host: T) -> Builder<T> {
        Builder { settings: self.settings, host: Arc::new(host), host_type: PhantomData }
    }

    /// Replaces the modulepath of `environment.conf`. As there, an entry is relative to the
    /// environment, and may be a glob or `$basemodulepath`.
    pub fn modulepath(mut self, entries: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.settings.overrides.modulepath = Some(owned(entries));
        self
    }

    /// What `$basemodulepath` stands for. By default, nothing.
    pub fn basemodulepath(mut self, entries: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.settings.overrides.basemodulepath = owned(entries);
        self
    }

    /// Whose rules to follow. By default, those of Puppet 7.
    pub fn puppet(mut self, version: PuppetVersion) -> Self {
        self.settings.overrides.puppet = version;
        self
    }

    /// Declares that the site's own `function` includes the class `pattern` for each of its
    /// arguments, which takes the place of the `{}`. With `role` and `role::{}`, the call
    /// `role(web)` includes `role::web`. A malformed pattern fails [`open`](Self::open).
    pub fn includer(mut self, function: impl Into<String>, pattern: impl Into<String>) -> Self {
        self.settings.overrides.includers.push((function.into(), pattern.into()));
        self
    }

    /// The server's global `hiera.yaml`, whose data then counts like the environment's. A relative
    /// path starts at the environment. If the file is not there, [`open`](Self::open) fails.
    pub fn hiera_config(mut self, file: impl AsRef<Path>) -> Self {
        self.settings.overrides.server.hiera_config = Some(file.as_ref().to_owned());
        self
    }

    /// Where the environment lies on the server, so that an absolute `datadir` below that is read
    /// from the environment. A path that is not absolute fails [`open`](Self::open).
    pub fn server_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.settings.overrides.server.directory = Some(directory.as_ref().to_owned());
        self
    }

    /// Declares that the site's own Hiera backend `function` only reads ordinary data, from
    /// `PATH.yaml` and the YAML files below `PATH`, for each `PATH` of its level.
    pub fn yaml_backend(mut self, function: impl Into<String>) -> Self {
        self.settings.overrides.server.yaml_backends.push(function.into());
        self
    }

    /// Declares that `fact`, such as `networking.hostname`, is always the first label of a node's
    /// name. A data file that it chooses then [affects](Environment::affected) only the nodes that
    /// could have that name.
    pub fn hostname_fact(mut self, fact: impl Into<String>) -> Self {
        self.settings.overrides.server.hostname_facts.push(fact.into());
        self
    }

    /// Whether the directory is one module's checkout, which may have any name, and not an
    /// environment. The module's name comes from its `metadata.json`.
    ///
    /// Other modules come from the [`modulepath`](Self::modulepath), by default
    /// `spec/fixtures/modules`, and a check does not report on them. Dependencies that are not there
    /// count as [uninstalled](crate::puppet::CheckOptions::allow_uninstalled).
    pub fn module_checkout(mut self, is_checkout: bool) -> Self {
        self.settings.overrides.is_checkout = is_checkout;
        self
    }

    /// Whether to read the index. One that is missing or unusable is never an error.
    pub fn index(mut self, mode: IndexMode) -> Self {
        self.settings.index = mode;
        self
    }

    /// Where indexes are kept. By default that is `$ONCELOAD_CACHE_DIR`, or else `onceload` in the
    /// platform's cache directory.
    pub fn cache_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.settings.cache_dir = Some(directory.as_ref().to_owned());
        self
    }

    /// Whether to seal the environment, as [`Environment::open_sealed`] describes.
    pub fn sealed(mut self, sealed: bool) -> Self {
        self.settings.sealed = sealed;
        self
    }

    /// Whether to read manifests only for what lookups, [`link`](Environment::link) and
    /// [`refs`](Environment::refs) need, which is faster. What needs more, such as
    /// [`check`](Environment::check), then fails with [`Error::LookupsOnly`].
    pub fn lookups_only(mut self, lookups_only: bool) -> Self {
        self.settings.lookups_only = lookups_only;
        self
    }

    /// Whether to leave out what only [`check`](Environment::check) needs, which makes
    /// [`affected`](Environment::affected) and the other questions faster. A check then fails with
    /// [`Error::LookupsOnly`].
    pub fn no_checks(mut self, no_checks: bool) -> Self {
        self.settings.no_checks = no_checks;
        self
    }

    /// Opens the environment. Environments opened from one builder share its host and nothing else.
    ///
    /// # Errors
    ///
    /// If the directory or one on its modulepath cannot be listed, or Puppet would refuse its
    /// `environment.conf`. Broken code is no error until a name leads to it.
    pub fn open(&self) -> Result<Environment<H>, Error> {
        self.open_in(Arc::new(Disk), None)
    }

    /// Like [`open`](Self::open), for a new release of `old`. A file with the same place and content
    /// as one that `old` has loaded is not parsed again, and keeps its host's value if the host
    /// [allows](Host::reuses) that. No answer changes, and the rest of `old` can still be freed.
    ///
    /// # Errors
    ///
    /// See [`open`](Self::open).
    pub fn open_replacing(&self, old: &Environment<H>) -> Result<Environment<H>, Error> {
        self.open_in(Arc::new(Disk), Some(&old.code().contents))
    }

    pub(super) fn open_in(
        &self,
        tree: Arc<dyn Tree>,
        old: Option<&Contents>,
    ) -> Result<Environment<H>> {
        let settings = &self.settings;
        let root = settings.root(&*tree)?;
        let mut files = Files::new(tree, root).with_detail(settings.detail());
        if settings.index != IndexMode::Off
            && let Ok(index) = settings.index_file(files.root())
        {
            files = files.with_index(&index, settings.index == IndexMode::AssumeUnchanged);
        }
        if settings.sealed {
            files = files.with_seal();
        }
        let layout = Layout::open(files, &settings.overrides)?;
        let mut contents = Contents::new(Arc::clone(&self.host));
        if settings.sealed {
            seal(&layout, &mut contents, old)?;
        } else if let Some(old) = old {
            contents.inherit(old);
        }
        Ok(Environment::new(Code::new(layout, contents)))
    }
}

/// This does not use rayon, since a deploy must not queue behind the compiles that fill the pool.
fn seal(layout: &Layout, contents: &mut Contents, old: Option<&Contents>) -> Result<()> {
    let mut readable = scan::environment(layout)?;
    for directory in layout.directories() {
        readable.extend(scan::directory(layout, directory)?);
        layout.files.walk(&layout.path_of(directory), |_, _| {})?;
    }
    // Nothing is listed later, and an explanation may look anywhere for a misplaced file.
    layout.files.walk(layout.files.root(), |_, _| {})?;
    readable.retain(|(path, format)| contents.reads(path, *format));
    let mut hashed: Vec<_> =
        readable.iter().map(|(path, format)| (path.clone(), format.tag())).collect();
    // An explanation reads a module's metadata again, for its versions.
    for path in layout.modules_seen().map(|module| module.metadata_path()) {
        if layout.files.file_type(&path)? == Some(FileType::File) {
            hashed.push((path, Some(Tag::Metadata)));
        }
    }
    for owner in Owner::all(layout) {
        let layer = Layer::find(layout, owner)?.unwrap_or_default();
        hashed.extend(layer.inputs().map(|(path, tag)| (path.to_owned(), Some(tag))));
    }
    layout.files.close_seal(hashed.into_iter())?;
    if let Some(old) = old {
        contents.inherit_sealed(
            old,
            &layout.files,
            readable.iter().map(|(path, it)| (&**path, *it)),
        );
    }
    Ok(())
}

impl Settings {
    fn detail(&self) -> Detail {
        match (self.lookups_only, self.overrides.puppet) {
            (true, PuppetVersion::V7) => Detail::Names,
            (true, PuppetVersion::V8) => Detail::RepeatedKeys,
            (false, _) if self.no_checks => Detail::Dependencies,
            (false, _) => Detail::Whole,
        }
    }

    /// Links are resolved once, so that repointing one does not move an open environment.
    pub(super) fn root(&self, tree: &dyn Tree) -> Result<PathBuf> {
        tree.real_path(&self.path).map_err(|error| Error::io(&self.path, error))
    }

    pub(super) fn index_file(&self, root: &Path) -> Result<IndexFile> {
        let Overrides { modulepath, basemodulepath, is_checkout, .. } = &self.overrides;
        // The same directory has other modules as a checkout, and so needs another index.
        let own = is_checkout.then(|| PathBuf::from("$checkout"));
        let base: Vec<_> = basemodulepath.iter().cloned().chain(own).collect();
        IndexFile::new(self.cache_dir.as_deref(), root, modulepath.as_deref(), &base)
    }
}

impl<H> Clone for Builder<H> {
    fn clone(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            host: Arc::clone(&self.host),
            host_type: PhantomData,
        }
    }
}

impl<H> fmt::Debug for Builder<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Builder").field(&self.settings).finish()
    }
}
