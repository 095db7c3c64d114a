//! How an environment is opened.

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Environment;
use super::error::{Error, Result};
use super::files::{Files, Seal};
use super::host::{AnyHost, Host, NoHost};
use super::indexer::IndexFile;
use super::layout::{Layout, Overrides};
use super::loader::Core;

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
    pub cache_dir: Option<PathBuf>,
    index: IndexMode,
    sealed: bool,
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

    /// Opens the environment. Environments opened from one builder share its host and nothing else.
    ///
    /// # Errors
    ///
    /// If the directory or one on its modulepath cannot be listed, or Puppet would refuse its
    /// `environment.conf`. Broken code is no error until a name leads to it.
    pub fn open(&self) -> Result<Environment<H>, Error> {
        self.settings.open(Arc::clone(&self.host)).map(Environment::new)
    }
}

impl Settings {
    /// Links are resolved once, so that repointing one does not move an open environment.
    pub(super) fn root(&self) -> Result<PathBuf> {
        self.path.canonicalize().map_err(|error| Error::io(&self.path, error))
    }

    fn open(&self, host: Arc<dyn AnyHost>) -> Result<Core> {
        let mut files = Files::new(self.root()?, host);
        if self.index != IndexMode::Off
            && let Ok(file) = IndexFile::new(self, files.root())
        {
            files.index = file.reader(self.index == IndexMode::AssumeUnchanged);
        }
        files.seal = self.sealed.then(Seal::default);
        let layout = Layout::open(files, &self.overrides)?;
        if self.sealed {
            // Not on rayon: a deploy must not queue behind the compiles that fill the pool.
            let mut surveyed = layout.survey_environment()?;
            for directory in layout.directories() {
                surveyed.extend(layout.survey_directory(directory)?);
            }
            layout.files.close_seal(surveyed)?;
        }
        Ok(Core::new(layout))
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
