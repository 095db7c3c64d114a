//! Where an environment's index is kept, and how it is written and removed.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::reader::stale_paths;
use super::record::CONTENT_VERSION;
use super::{IndexReader, Row, Tag};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::hash_file::{self, Store, Table, TableError};
use crate::puppet::fs::tree::{Disk, Tree, is_absence, path};

const IDENTITY_KEY: [u8; 1] = [Tag::Identity as u8];

/// The place of one environment's index in the cache directory.
pub(crate) struct IndexFile {
    store: Store,
    name: String,
    /// The environment's real path, then the caller's modulepath settings, with NULs between.
    identity: Vec<u8>,
}

/// What [`IndexFile::write`] did.
pub(crate) struct Written {
    pub bytes: usize,
    pub pruned: usize,
}

/// What [`IndexFile::verify`] found of an index whose every byte is right.
pub(crate) struct Verified {
    pub entries: usize,
    pub bytes: usize,
    /// The paths that have changed since it was written, sorted.
    pub stale: Vec<PathBuf>,
}

fn default_directory() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    // etcetera gives up on a user who has no home directory, whatever else is set.
    let of_platform = || match etcetera::base_strategy::choose_native_strategy() {
        Ok(strategy) => Some(strategy.cache_dir()),
        Err(_) => variable("XDG_CACHE_HOME").filter(|path| path.is_absolute()),
    };
    variable("ONCELOAD_CACHE_DIR").or_else(|| Some(of_platform()?.join("onceload")))
}

impl IndexFile {
    pub(crate) fn new(
        cache_dir: Option<&Path>,
        root: &Path,
        modulepath: Option<&[PathBuf]>,
        basemodulepath: &[PathBuf],
    ) -> Result<Self> {
        let directory = cache_dir.map(Path::to_owned).or_else(default_directory);
        let directory = directory.ok_or_else(|| Error::Index {
            path: root.to_owned(),
            message: "there is no home directory; set ONCELOAD_CACHE_DIR".to_owned(),
        })?;
        let mut identity = path::bytes(root).to_vec();
        for (mark, entries) in [(b'M', modulepath), (b'B', Some(basemodulepath))] {
            let Some(entries) = entries else { continue };
            identity.extend([0, mark]);
            for entry in entries {
                identity.extend(b"\0:");
                identity.extend(path::bytes(&entry.components().collect::<PathBuf>()));
            }
        }
        let name = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&identity));
        Ok(Self { store: Store::new(directory), name, identity })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.store.path(&self.name)
    }

    fn failed(&self, error: TableError) -> Error {
        Error::Index { path: self.path(), message: error.to_string() }
    }

    fn open(&self) -> Result<Option<Table>, TableError> {
        let is_current = |table: &Table| table.content_version() == CONTENT_VERSION;
        let Some(table) = self.store.open(&self.name)?.filter(is_current) else { return Ok(None) };
        if table.get(&IDENTITY_KEY)? != Some(&self.identity) {
            return Err(io::Error::other("the file is the index of another environment").into());
        }
        Ok(Some(table))
    }

    pub(crate) fn reader(&self, assume_unchanged: bool) -> IndexReader {
        IndexReader::new(self.path(), self.open(), assume_unchanged)
    }

    /// Replaces the index with what `read` returns. Other writers wait meanwhile, so that what was
    /// read earlier never replaces what was read later.
    pub(crate) fn write(&self, read: impl FnOnce() -> Result<Vec<Row>>) -> Result<Written> {
        let lock = self.store.lock(&self.name).map_err(|error| self.failed(error))?;
        let mut rows = read()?;
        rows.push((IDENTITY_KEY.to_vec(), self.identity.clone()));
        // In order of path, so that one module's entries share pages.
        rows.sort_unstable_by(|(a, _), (b, _)| (a.get(1..), a).cmp(&(b.get(1..), b)));
        rows.dedup_by(|(a, _), (b, _)| a == b);
        let bytes = hash_file::build(CONTENT_VERSION, &rows).map_err(|error| self.failed(error))?;

        // Before the write, which may need the room.
        let pruned = self.prune();
        lock.write(&bytes).map_err(|error| self.failed(error))?;
        Ok(Written { bytes: bytes.len(), pruned })
    }

    /// `None` if there is no index.
    pub(crate) fn verify(
        &self,
        tree: &impl Tree,
        root: &Path,
    ) -> Result<Option<Verified>, TableError> {
        let Some(table) = self.open()? else { return Ok(None) };
        table.verify()?;
        let stale = stale_paths(&table, tree, root)?;
        Ok(Some(Verified { entries: table.len(), bytes: table.size_in_bytes(), stale }))
    }

    /// Says whether there was an index.
    pub(crate) fn remove(&self) -> Result<bool> {
        if self
            .path()
            .symlink_metadata()
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        {
            return Ok(false);
        }
        self.store
            .lock(&self.name)
            .and_then(|lock| lock.remove())
            .map_err(|error| self.failed(error))
    }

    /// Removes the indexes of environments that are gone, whichever release wrote them. A file that
    /// cannot be read may belong to anything, and is left alone.
    fn prune(&self) -> usize {
        let is_orphan = |name: &str| {
            let table = self.store.open(name).ok()??;
            let root = table.get(&IDENTITY_KEY).ok()??.split(|&byte| byte == 0).next()?;
            Some(is_absence(&Disk.status(&path::from_bytes(root)).err()?))
        };
        let remove = |name: &String| {
            let lock = self.store.try_lock(name).ok()??;
            is_orphan(name)?.then(|| lock.remove().ok())?
        };
        let names = self.store.names().unwrap_or_default();
        names
            .iter()
            .filter(|name| is_orphan(name) == Some(true) && remove(name) == Some(true))
            .count()
    }
}
