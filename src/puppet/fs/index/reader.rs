//! Reads an environment's index, and gives it up at the first sign of damage.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;

use super::record::{Record, Tag};
use crate::puppet::error::Warning;
use crate::puppet::fs::hash_file::{Table, TableError};
use crate::puppet::fs::tree::{self, Listing, Tree};

/// An index that has been given up. What it would have said must be found on disk.
#[derive(Debug)]
pub(crate) struct Unusable;

#[derive(Default)]
pub(crate) struct IndexReader {
    table: Option<Table>,
    path: PathBuf,
    assume_unchanged: bool,
    /// Why the index is no longer read.
    failure: OnceCell<Warning>,
}

impl IndexReader {
    pub(crate) fn new(
        path: PathBuf,
        opened: Result<Option<Table>, impl Display>,
        assume_unchanged: bool,
    ) -> Self {
        let mut reader = Self { path, assume_unchanged, ..Self::default() };
        match opened {
            Ok(table) => reader.table = table,
            Err(error) => drop(reader.give_up(error)),
        }
        reader
    }

    pub(crate) fn warning(&self) -> Option<&Warning> {
        self.failure.get()
    }

    /// Whether there is an index whose entries are used unchecked.
    pub(crate) fn assumes_unchanged(&self) -> bool {
        self.assume_unchanged && self.table().is_some()
    }

    fn give_up(&self, why: impl Display) -> Unusable {
        let message = format!("ignoring the index, as {why}; `onceload index build` replaces it");
        self.failure.get_or_init(|| Warning::new(&self.path, message));
        Unusable
    }

    /// For a value that passed its checksum and yet makes no sense.
    pub(super) fn malformed(&self) -> Unusable {
        self.give_up("an entry is malformed")
    }

    fn table(&self) -> Option<&Table> {
        self.table.as_ref().filter(|_| self.failure.get().is_none())
    }

    fn get(&self, key: &[u8]) -> Result<Option<&[u8]>, Unusable> {
        self.table().ok_or(Unusable)?.get(key).map_err(|error| self.give_up(error))
    }

    /// A value that depends on many files, and so is only good if none has changed.
    pub(super) fn derived(&self, key: &[u8]) -> Result<Option<&[u8]>, Unusable> {
        if self.assume_unchanged { self.get(key) } else { Err(Unusable) }
    }

    /// The record for `path`, fresh or not.
    pub(super) fn record(&self, tag: Tag, root: &Path, path: &Path) -> Option<Record<'_>> {
        self.table()?;
        let value = self.get(&tag.key(root, path)).ok()??;
        Record::parse(value).ok_or_else(|| self.malformed()).ok()
    }
}

/// The paths that have changed since `table` was written, sorted.
pub(super) fn stale_paths(
    table: &Table,
    tree: &impl Tree,
    root: &Path,
) -> Result<Vec<PathBuf>, TableError> {
    let mut stale = Vec::new();
    for entry in table.iter() {
        let (key, value) = entry?;
        let Some(path) = Tag::path_in(root, key) else { continue };
        let record = Record::parse(value).ok_or(TableError::NotAnIndex)?;
        let links_moved = || {
            let then = Listing::from_bytes(record.payload).filter(|_| key[0] == Tag::Listing as u8);
            then.is_some_and(|then| {
                tree::follow_links(tree, &path, then.entries()).ok() != Some(then)
            })
        };
        if !record.is_fresh(tree, &path) || links_moved() {
            stale.push(path);
        }
    }
    stale.sort();
    stale.dedup();
    Ok(stale)
}
