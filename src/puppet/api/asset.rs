//! The public handle on a module's template or file.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Environment;
use crate::puppet::error::Error;
use crate::puppet::fs::Files;
use crate::puppet::layout::area::Area;
use crate::puppet::resolve::AssetTarget;

impl<H> Environment<H> {
    /// The template that `template('module/path')` reads, or `None` if there is none. For `epp`,
    /// add `.epp` to a name that lacks it.
    ///
    /// An absolute path, or one with `..`, is no part of the environment, and is never found.
    ///
    /// # Errors
    ///
    /// If the module's metadata, or a directory on the way, cannot be read.
    pub fn template(&self, name: &str) -> Result<Option<Asset<'_>>, Error> {
        Ok(self.asset(Area::Templates, name)?.filter(|found| !found.is_directory))
    }

    /// Like [`template`](Self::template), for `file('module/path')` and for the source
    /// `puppet:///modules/module/path`, in either form. It may be a directory.
    ///
    /// ```
    /// use onceload::puppet::Environment;
    ///
    /// let env = Environment::open_sealed("examples/site")?;
    /// let defaults = env.file("puppet:///modules/ntp/defaults")?.expect("ntp has it");
    /// assert!(defaults.read()?.starts_with(b"DAEMON_OPTS"));
    /// # Ok::<(), onceload::puppet::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the module's metadata, or a directory on the way, cannot be read.
    pub fn file(&self, name: &str) -> Result<Option<Asset<'_>>, Error> {
        self.asset(Area::Files, name.strip_prefix("puppet:///modules/").unwrap_or(name))
    }

    fn asset(&self, area: Area, name: &str) -> Result<Option<Asset<'_>>, Error> {
        let asset =
            |path, is_directory| Some(Asset { files: self.code().files(), path, is_directory });
        Ok(match self.opened.resolver.asset(area, name)? {
            AssetTarget::File(path) => asset(path, false),
            AssetTarget::Directory(path) => asset(path, true),
            AssetTarget::Missing | AssetTarget::NoModule | AssetTarget::Elsewhere => None,
        })
    }
}

/// Something under a module's `templates` or `files`. A host never sees one.
#[derive(Clone)]
pub struct Asset<'env> {
    files: &'env Files,
    path: PathBuf,
    is_directory: bool,
}

impl Asset<'_> {
    /// Its absolute path, with the links inside the environment left as they are.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is a directory, as the source of a recursive `file` is.
    #[must_use]
    pub fn is_directory(&self) -> bool {
        self.is_directory
    }

    /// Reads its bytes, anew at each call.
    ///
    /// # Errors
    ///
    /// If it is no regular file, is over 64 MiB or cannot be read, or if it has
    /// [changed](Error::Changed) since the environment was sealed.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        if let Some(file_type) = self.files.file_type(&self.path)? {
            file_type.expect_file().map_err(|error| Error::io(&self.path, error))?;
        }
        self.files.read(&self.path)
    }
}

impl fmt::Debug for Asset<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Asset").field(&self.path).finish()
    }
}
