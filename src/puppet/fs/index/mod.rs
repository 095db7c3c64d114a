//! The index of an environment: what its records hold, and how they stand in for the code tree.
//!
//! The index only ever stands in for the tree. What is stale, missing or damaged there is read from
//! the tree instead.

mod file;
mod reader;
mod record;
mod recorder;
pub(crate) mod suppliers;
#[cfg(all(test, unix))]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};

pub(crate) use file::IndexFile;
pub(crate) use reader::{IndexReader, Unusable};
pub(crate) use record::{Tag, content_hash};

use self::record::{Head, Record};
use self::recorder::Recorder;
use super::hash_file::Row;
use super::tree::{self, Listing, Stamp, Tree, WatchedTree};
use crate::puppet::error::{Error, Result};
use crate::puppet::outline::append;
use crate::puppet::stats::Counters;

/// A code tree, read through its index where that is fresh.
pub(crate) struct IndexedTree {
    pub tree: WatchedTree,
    /// The environment's real path. Every path given later is absolute and clean.
    pub root: PathBuf,
    pub index: IndexReader,
    recorder: Option<Recorder>,
    pub counters: Counters,
}

impl IndexedTree {
    pub(crate) fn new(tree: Arc<dyn Tree>, root: PathBuf, index: IndexReader) -> Self {
        Self {
            tree: WatchedTree::new(tree),
            root,
            index,
            recorder: None,
            counters: Counters::default(),
        }
    }

    /// Keeps a record of all that is read from now on, for a new index.
    pub(crate) fn recording(self) -> Self {
        Self { recorder: Some(Recorder::new()), ..self }
    }

    /// Takes the records kept so far.
    pub(crate) fn take_rows(&self) -> Vec<Row> {
        self.recorder.as_ref().map(Recorder::take).unwrap_or_default()
    }

    /// `None` if `directory` is not one.
    pub(crate) fn list(&self, directory: &Path) -> Result<Option<Listing>> {
        let (listing, head) = match self.list_from_index(directory)? {
            Some(indexed) => indexed,
            None => self.list_from_tree(directory)?,
        };
        self.record(Tag::Listing, directory, &head, |out| {
            out.extend_from_slice(listing.as_ref().map_or(&[], Listing::as_bytes));
        });
        Ok(listing)
    }

    fn list_from_tree(&self, directory: &Path) -> Result<(Option<Listing>, Head)> {
        let before = self.settled_stamp(directory);
        let Some(listing) = tree::list(&self.tree, directory)? else {
            return Ok((None, Head::absent()));
        };
        self.counters.directories_listed.add_one();
        let is_unchanged =
            |then: &Stamp| self.tree.status(directory).is_ok_and(|(_, now)| now == *then);
        Ok((Some(listing), Head::new(before.filter(is_unchanged), 0)))
    }

    fn list_from_index(&self, directory: &Path) -> Result<Option<(Option<Listing>, Head)>> {
        let Some(record) = self.fresh(Tag::Listing, directory) else { return Ok(None) };
        let listing = match Listing::from_bytes(record.payload) {
            _ if record.is_absent() => None,
            None => {
                self.index.malformed();
                return Ok(None);
            }
            // A link's target can come, go or change its type while the directory stays as it was.
            Some(then) if !self.index.assumes_unchanged() && then.entries().any(|e| e.is_link) => {
                Some(tree::follow_links(&self.tree, directory, then.entries())?)
            }
            listing => listing,
        };
        self.counters.index_hits.add_one();
        Ok(Some((listing, *record.head)))
    }

    /// A file's bytes, from the tree. With `sealed_hash`, any other content is [`Error::Changed`].
    pub(crate) fn read(&self, path: &Path, sealed_hash: Option<u128>) -> Result<(Vec<u8>, Stamp)> {
        let read = self.tree.read(path).inspect(|_| self.counters.files_read.add_one());
        let has_changed = sealed_hash.is_some_and(|hash| match &read {
            Ok((bytes, _)) => content_hash(bytes) != hash,
            Err(error) => tree::is_absence(error) || Error::is_lasting_kind(error.kind()),
        });
        if has_changed {
            return Err(Error::Changed { path: path.to_owned() });
        }
        read.map_err(|error| Error::io(path, error))
    }

    /// What `parse` makes of a file, or made of the same bytes when the index was built, and the
    /// hash of those bytes.
    pub(crate) fn parsed<T: Serialize + DeserializeOwned>(
        &self,
        path: &Path,
        tag: Tag,
        sealed_hash: Option<u128>,
        parse: impl FnOnce(&[u8]) -> T,
    ) -> Result<(T, u128)> {
        let indexed = match sealed_hash {
            Some(hash) => self.index.record(tag, &self.root, path).filter(|it| it.hash() == hash),
            None => self.fresh(tag, path),
        };
        if let Some(record) = indexed {
            if let Ok(value) = postcard::from_bytes(record.payload) {
                self.counters.index_hits.add_one();
                self.record(tag, path, record.head, |out| out.extend_from_slice(record.payload));
                return Ok((value, record.hash()));
            }
            self.index.malformed();
        }
        let before = self.settled_stamp(path);
        let (bytes, stamp) = self.read(path, sealed_hash)?;
        let (value, hash) = (parse(&bytes), sealed_hash.unwrap_or_else(|| content_hash(&bytes)));
        let head = Head::new(before.filter(|before| *before == stamp), hash);
        self.record(tag, path, &head, |out| append(&value, out));
        Ok((value, hash))
    }

    /// The hash of a file's present content. A fresh record under `tag` saves reading it.
    pub(crate) fn hash(&self, path: &Path, tag: Option<Tag>) -> Result<u128> {
        match tag.and_then(|tag| self.fresh(tag, path)) {
            Some(record) => Ok(record.hash()),
            None => self.read(path, None).map(|(bytes, _)| content_hash(&bytes)),
        }
    }

    fn fresh(&self, tag: Tag, path: &Path) -> Option<Record<'_>> {
        let record = self.index.record(tag, &self.root, path)?;
        // Outside Unix an edit can leave the stamp as it was. So a file's content must be the same
        // too, and a directory is always listed again.
        let has_same_content =
            || self.read(path, None).is_ok_and(|(bytes, _)| content_hash(&bytes) == record.hash());
        let is_fresh = || record.is_fresh(&self.tree, path) && (cfg!(unix) || has_same_content());
        (self.index.assumes_unchanged() || is_fresh()).then_some(record)
    }

    /// `None` unless a new index is being recorded.
    fn settled_stamp(&self, path: &Path) -> Option<Stamp> {
        self.recorder.as_ref()?.settle(&self.tree, path)
    }

    fn record(&self, tag: Tag, path: &Path, head: &Head, payload: impl FnOnce(&mut Vec<u8>)) {
        if let Some(recorder) = &self.recorder {
            recorder.add(tag.key(&self.root, path), head, payload);
        }
    }
}
