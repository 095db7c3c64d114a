//! The files of one open environment. The rest of the library reads them only through [`Files`],
//! and cannot tell whether an answer came from the disk or from the index.
//!
//! 1. A directory is listed once, under its own path in a registry. An I/O error is not kept, so
//!    the next caller tries again.
//! 2. Once a seal is closed no directory is listed, and a file's bytes are used only if they have
//!    the hash that they had then.

mod format;
mod hash_file;
mod index;
mod seal;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};

pub(crate) use format::{Format, Parsed};
pub(crate) use hash_file::Row;
pub(crate) use index::suppliers::rows as supplier_rows;
pub(crate) use index::{IndexFile, Tag, Unusable, content_hash};
#[cfg(test)]
pub(crate) use tree::memory;
pub(crate) use tree::{Disk, Entry, FileType, Listing, Tree, path};

use self::index::{IndexReader, IndexedTree};
use self::seal::Seal;
use super::error::{Error, Result, Warning};
use super::outline::Detail;
use super::stats::Counters;
use crate::KeyedRegistry;

/// How many linked directories one [walk](Files::walk) follows.
const MAX_LINKED_DIRECTORIES: usize = 10_000;

pub(crate) struct Files {
    source: IndexedTree,
    /// The least that an outline of these files holds.
    pub detail: Detail,
    /// By the bytes of a path, which hash faster than its components.
    listings: KeyedRegistry<[u8], Option<Arc<Listing>>>,
    seal: Option<Seal>,
}

impl Files {
    /// `root` is the environment's real path.
    pub(crate) fn new(tree: Arc<dyn Tree>, root: PathBuf) -> Self {
        let source = IndexedTree::new(tree, root, IndexReader::default());
        Self { source, detail: Detail::Whole, listings: KeyedRegistry::new(), seal: None }
    }

    /// Uses what is fresh in `index`, and keeps a [row](Self::take_rows) for all that is read.
    pub(crate) fn for_new_index(root: PathBuf, index: &IndexFile) -> Self {
        let files = Self::new(Arc::new(Disk), root).with_index(index, false);
        Self { source: files.source.recording(), ..files }
    }

    /// With `assume_unchanged`, an entry of the index is used without a look at its file.
    pub(crate) fn with_index(mut self, index: &IndexFile, assume_unchanged: bool) -> Self {
        self.source.index = index.reader(assume_unchanged);
        self
    }

    /// Opens a seal, so [`close_seal`](Self::close_seal) must follow.
    pub(crate) fn with_seal(self) -> Self {
        Self { seal: Some(Seal::default()), ..self }
    }

    pub(crate) fn with_detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// The environment's real path.
    pub(crate) fn root(&self) -> &Path {
        &self.source.root
    }

    pub(crate) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path::relative(self.root(), path)
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.source.counters
    }

    /// Why the index is not read, and which reads have failed and not since succeeded.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.source.index.warning().cloned().into_iter().chain(self.source.tree.warnings())
    }

    /// `None` if `directory` is not one. That answer is kept too, so the path must come from a
    /// listing or from the configuration, never from a name.
    pub(crate) fn list(&self, directory: &Path) -> Result<Option<&Arc<Listing>>> {
        let key = path::bytes(directory);
        if let Some(seal) = self.seal.as_ref().filter(|seal| seal.is_closed()) {
            return match self.listings.get(key) {
                Some(listing) => Ok(listing.as_ref()),
                None => seal.why_unlisted(directory).map_or(Ok(None), Err),
            };
        }
        let build = || Ok(self.source.list(directory)?.map(Arc::new));
        let listing = self.counters().once_by_name(&self.listings, key, build);
        if let (Some(seal), Err(error)) = (&self.seal, &listing) {
            seal.note_unlisted(directory, error);
        }
        listing.map(Option::as_ref)
    }

    /// The directory at the `/`-separated path `below`, reached only through what is listed.
    pub(crate) fn descend(&self, from: &Path, below: &str) -> Result<Option<(PathBuf, &Listing)>> {
        let Some(mut listing) = self.list(from)? else { return Ok(None) };
        let mut directory = PathBuf::with_capacity(from.as_os_str().len() + 1 + below.len());
        directory.push(from);
        for name in below.split('/').filter(|name| !name.is_empty()) {
            if !listing.has_directory(name.as_bytes()) {
                return Ok(None);
            }
            directory.push(name);
            let Some(next) = self.list(&directory)? else { return Ok(None) };
            listing = next;
        }
        Ok(Some((directory, listing)))
    }

    /// Gives `visit` each file below `top` with its directory, and passes over directories that are
    /// named with a dot. Returns why any can never be listed, and fails for a reason that may pass.
    pub(crate) fn walk(
        &self,
        top: &Path,
        mut visit: impl FnMut(&Path, Entry<'_>),
    ) -> Result<Vec<Error>> {
        let mut errors = Vec::new();
        let mut pending = vec![(top.to_owned(), false)];
        let mut linked = 0;
        while let Some((folder, is_linked)) = pending.pop() {
            linked += usize::from(is_linked);
            if is_linked && linked > MAX_LINKED_DIRECTORIES {
                let why = format!("links lead to over {MAX_LINKED_DIRECTORIES} directories here");
                errors.push(Error::unreadable(&folder, why));
                pending.retain(|(_, is_linked)| !is_linked);
                continue;
            }
            let listing = match self.list(&folder) {
                Err(error) if error.is_lasting() => {
                    errors.push(error);
                    continue;
                }
                listing => listing?,
            };
            for entry in listing.iter().flat_map(|it| it.entries()) {
                if entry.file_type == FileType::File {
                    visit(&folder, entry);
                } else if entry.file_type == FileType::Directory && !entry.is_dotted() {
                    pending.push((path::child(&folder, entry.name), is_linked || entry.is_link));
                }
            }
        }
        Ok(errors)
    }

    /// What is at `path`, from its parent's listing. `None` for nothing, or a dangling link.
    pub(crate) fn file_type(&self, path: &Path) -> Result<Option<FileType>> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(Some(FileType::Directory));
        };
        let entry = self.list(parent)?.and_then(|listing| listing.get(name.as_encoded_bytes()));
        Ok(entry.map(|entry| entry.file_type).filter(|found| *found != FileType::Dangling))
    }

    /// The links in the directories that have been listed, in no order.
    pub(crate) fn links(&self) -> Vec<PathBuf> {
        let mut links = Vec::new();
        for (directory, listing) in self.listings.iter() {
            let entries = listing.iter().flat_map(|it| it.entries()).filter(|it| it.is_link);
            links.extend(entries.map(|it| path::child(&path::from_bytes(directory), it.name)));
        }
        links
    }

    /// `path` with every link resolved, as the tree is now.
    pub(crate) fn real_path(&self, path: &Path) -> Result<PathBuf> {
        self.source.tree.real_path(path).map_err(|error| Error::io(path, error))
    }

    /// What the link at `path` holds now. `None` if it is no link.
    pub(crate) fn read_link(&self, path: &Path) -> Option<PathBuf> {
        self.source.tree.read_link(path).ok()
    }

    /// What `path` leads to now. Unlike [`file_type`](Self::file_type), this keeps nothing.
    pub(crate) fn present_type(&self, path: &Path) -> Option<FileType> {
        self.source.tree.status(path).ok().map(|(file_type, _)| file_type)
    }

    /// Whether there is an index whose entries are used unchecked.
    pub(crate) fn assumes_unchanged(&self) -> bool {
        self.source.index.assumes_unchanged()
    }

    /// The names of the directories that supply `name`, from one of the index's
    /// [tables](supplier_rows).
    pub(crate) fn suppliers<'a>(
        &'a self,
        table: u8,
        name: &str,
    ) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>, Unusable> {
        index::suppliers::directories(&self.source.index, table, name)
    }

    /// Takes the rows that have been kept [for a new index](Self::for_new_index).
    pub(crate) fn take_rows(&self) -> Vec<Row> {
        self.source.take_rows()
    }

    /// A file's bytes, which the index never stands in for.
    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.source.read(path, self.sealed_hash(path)?).map(|(bytes, _)| bytes)
    }

    /// What `parse` makes of a file, or made of the same bytes when the index was built.
    pub(crate) fn parsed<T: Serialize + DeserializeOwned>(
        &self,
        path: &Path,
        tag: Tag,
        parse: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        self.source.parsed(path, tag, self.sealed_hash(path)?, parse).map(|(value, _)| value)
    }

    /// Like [`parsed`](Self::parsed), for a file that need not exist.
    pub(crate) fn parsed_if_present<T: Serialize + DeserializeOwned>(
        &self,
        path: &Path,
        tag: Tag,
        parse: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>> {
        let Some(file_type) = self.file_type(path)? else { return Ok(None) };
        file_type.expect_file().map_err(|error| Error::io(path, error))?;
        self.parsed(path, tag, parse).map(Some)
    }

    /// A file in `format`, and the hash of its bytes. An opaque one is not read, and has no hash.
    pub(crate) fn parsed_as(&self, path: &Path, format: Format) -> Result<(Parsed, Option<u128>)> {
        let Some(tag) = format.tag() else { return Ok((Parsed::Opaque, None)) };
        let parse = |bytes: &[u8]| format.parse(bytes, self.detail);
        let (parsed, hash) = self.source.parsed(path, tag, self.sealed_hash(path)?, parse)?;
        Ok((parsed, Some(hash)))
    }

    /// The hash that a file's content must have. `None` unless a seal is closed.
    pub(crate) fn sealed_hash(&self, path: &Path) -> Result<Option<u128>> {
        self.seal.as_ref().and_then(|seal| seal.hash_of(path)).transpose()
    }

    /// Hashes the only files that may be read from now on. Each comes with its tag in the index.
    pub(crate) fn close_seal(
        &self,
        files: impl Iterator<Item = (PathBuf, Option<Tag>)>,
    ) -> Result<()> {
        let Some(seal) = &self.seal else { return Ok(()) };
        let mut hashes = seal::Hashes::default();
        for (path, tag) in files {
            match self.source.hash(&path, tag) {
                Err(error) if !error.is_lasting() => return Err(error),
                hash => hashes.insert(path, hash),
            };
        }
        seal.close(hashes);
        Ok(())
    }
}
