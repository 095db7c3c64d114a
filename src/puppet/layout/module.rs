//! A module, as far as its directory and metadata tell.

use std::path::PathBuf;
use std::sync::Arc;

use super::{ENVIRONMENT, Metadata, PuppetVersion, Release};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::{Files, Tag};
use crate::puppet::syntax::Position;

/// A module cannot have the name of one of these loaders.
const OTHER_LOADERS: [&str; 3] = [ENVIRONMENT, "puppet_system", "pcore_resource_types"];

/// The first directory of its name on the modulepath.
#[derive(Debug)]
pub(crate) struct Module {
    pub name: Arc<str>,
    pub directory: PathBuf,
    pub metadata: Metadata,
}

impl Module {
    pub(super) fn read(
        files: &Files,
        puppet: PuppetVersion,
        name: &str,
        directory: PathBuf,
    ) -> Result<Self> {
        let module = Self { name: name.into(), directory, metadata: Metadata::NONE };
        let read = files.parsed_if_present(&module.metadata_path(), Tag::Metadata, Metadata::parse);
        let mut metadata = match read {
            Err(ref error @ Error::Io { ref cause, .. }) if error.is_unreadable() => {
                Metadata::Fatal(format!("its metadata.json cannot be read: {cause}"))
            }
            metadata => metadata?.map_or(Metadata::NONE, |it| it.in_version(puppet)),
        };
        if OTHER_LOADERS.contains(&name) && metadata.drops().is_none() {
            metadata =
                Metadata::Fatal("its name is that of one of Puppet's own loaders".to_owned());
        }
        Ok(Self { metadata, ..module })
    }

    /// The modules that it depends on. Puppet fails to build its private loader if one has no name.
    pub(crate) fn dependencies(&self) -> Result<&[String]> {
        match &self.metadata {
            Metadata::Dependencies(names) | Metadata::NotUtf8(names) => Ok(names),
            Metadata::NamelessDependency => {
                let message = self.complaint().unwrap_or_default();
                Err(Error::refused(&self.metadata_path(), Position::START, message))
            }
            _ => Ok(&[]),
        }
    }

    /// Reads its metadata again. With none that Puppet uses, it has no version and no requirements.
    pub(crate) fn release(&self, files: &Files) -> Result<Release> {
        let path = self.metadata_path();
        if !matches!(self.metadata, Metadata::Dependencies(_) | Metadata::NotUtf8(_))
            || files.file_type(&path)?.is_none()
        {
            return Ok(Release::default());
        }
        Ok(Release::parse(&files.read(&path)?).unwrap_or_default())
    }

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
                "Puppet 7 ignores the metadata of the module '{name}' and Puppet 8 drops the module, \
                 as neither can parse it: {why}"
            ),
            Metadata::NotUtf8(_) => format!(
                "Puppet Server 7 ignores the metadata of the module '{name}' and Puppet Server 8 drops \
                 the module, as the file is not UTF-8"
            ),
            Metadata::Empty => {
                format!("Puppet ignores the metadata of the module '{name}', as the file is empty")
            }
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
