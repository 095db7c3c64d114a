//! Builds, verifies and removes the index of an environment.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::Builder;
use crate::Isolate;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::{Disk, Files, Format, Row, path};
use crate::puppet::hiera::{Layer, Owner};
use crate::puppet::host::NoHost;
use crate::puppet::layout::Layout;
use crate::puppet::load::{Code, Contents};
use crate::puppet::resolve::Plugins;
use crate::puppet::scan::{self, Readable};

/// What [`Builder::build_index`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexSummary {
    path: PathBuf,
    bytes: usize,
    files_read: usize,
    entries_reused: usize,
    indexes_pruned: usize,
}

impl IndexSummary {
    /// The index file.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its size.
    #[must_use]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many files were read, being new or changed.
    #[must_use]
    pub fn files_read(&self) -> usize {
        self.files_read
    }

    /// How many files and directories were taken from the previous index.
    #[must_use]
    pub fn entries_reused(&self) -> usize {
        self.entries_reused
    }

    /// How many indexes were deleted because their environments are gone.
    #[must_use]
    pub fn indexes_pruned(&self) -> usize {
        self.indexes_pruned
    }
}

/// What [`Builder::verify_index`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexState {
    /// There is no index, or only one that another release wrote.
    Missing,
    /// Every byte is sound.
    #[non_exhaustive]
    Sound {
        /// The index file.
        path: PathBuf,
        /// How many entries it has.
        entries: usize,
        /// Its size.
        bytes: usize,
        /// The files and directories that have changed since, sorted and named as in rows.
        stale: Vec<PathBuf>,
    },
    /// It is damaged, unreadable, untrusted or in an unknown format, and is ignored.
    #[non_exhaustive]
    Unusable {
        /// The index file.
        path: PathBuf,
        /// Which of those.
        reason: String,
    },
}

impl<H> Builder<H> {
    /// Writes the index for this environment and modulepath, on the current rayon pool.
    ///
    /// It reads only what has changed since the last index, and waits a few seconds for files too
    /// young for their stamps to be trusted. It also deletes the indexes of environments that are gone.
    ///
    /// # Errors
    ///
    /// If the environment cannot be read or the index cannot be written. Any earlier index stays.
    pub fn build_index(&self) -> Result<IndexSummary, Error> {
        let root = self.settings.root(&Disk)?;
        let file = self.settings.index_file(&root)?;
        let (mut files_read, mut entries_reused) = (0, 0);
        let written = file.write(|| {
            let layout = Layout::open(Files::for_new_index(root, &file), &self.settings.overrides)?;
            let code = Code::new(layout, Contents::new(Arc::new(NoHost)));
            let rows = rows(&code)?;
            let stats = code.files().counters().read();
            (files_read, entries_reused) = (stats.files_read(), stats.index_hits());
            Ok(rows)
        })?;
        let (bytes, indexes_pruned) = (written.bytes, written.pruned);
        Ok(IndexSummary { path: file.path(), bytes, files_read, entries_reused, indexes_pruned })
    }

    /// Checks every byte of the index, and compares each entry with the code tree.
    ///
    /// # Errors
    ///
    /// If the environment does not exist, or there is no cache directory to look in.
    pub fn verify_index(&self) -> Result<IndexState, Error> {
        let root = self.settings.root(&Disk)?;
        let file = self.settings.index_file(&root)?;
        let shown = |stale: &PathBuf| match path::relative(&root, stale) {
            top if top == Path::new("") => PathBuf::from("."),
            below => below.to_owned(),
        };
        Ok(match file.verify(&Disk, &root) {
            Ok(None) => IndexState::Missing,
            Ok(Some(found)) => {
                let stale = found.stale.iter().map(shown).collect();
                IndexState::Sound {
                    path: file.path(),
                    entries: found.entries,
                    bytes: found.bytes,
                    stale,
                }
            }
            Err(error) => IndexState::Unusable { path: file.path(), reason: error.to_string() },
        })
    }

    /// Deletes the index, and says whether there was one. The environment need not exist any more.
    ///
    /// # Errors
    ///
    /// If the index cannot be deleted.
    pub fn remove_index(&self) -> Result<bool, Error> {
        let as_given = |error| {
            std::path::absolute(&self.settings.path).map(|p| path::clean(&p)).map_err(|_| error)
        };
        self.settings.index_file(&self.settings.root(&Disk).or_else(as_given)?)?.remove()
    }
}

/// Reads every directory and file that a lookup could need, and returns what was recorded.
fn rows(code: &Code) -> Result<Vec<Row>> {
    let layout = &code.layout;
    let read = |readable: Readable| {
        // The scan has read each task's metadata already.
        let mut unread = readable.into_iter().filter(|(_, format)| *format != Format::Bytes);
        unread.try_for_each(|(path, format)| {
            layout.files.parsed_as(&path, format).map(drop).or_else(unless_met_again)
        })
    };
    let read_data = |owner| {
        Layer::find(layout, owner)?
            .unwrap_or_default()
            .data
            .iter()
            .try_for_each(|file| file.parse(&layout.files).map(drop).or_else(unless_met_again))
    };
    read(scan::environment(layout)?)?;
    read_data(Owner::Global)?;
    read_data(Owner::Environment)?;
    let directories: Vec<_> = layout.directories().collect();
    let read_one = |directory: &_| {
        read(scan::directory(layout, *directory)?)?;
        read_data(Owner::Module(*directory))
    };
    // On the caller's own pool, a worker that waits could steal another build of this index, and so
    // wait for the lock that it holds. If no other pool can start, this thread does it all.
    let in_parallel = || directories.par_iter().try_for_each(read_one);
    let isolated = Isolate::new().run(in_parallel);
    isolated.unwrap_or_else(|_| directories.iter().try_for_each(read_one))?;

    let mut rows = Plugins::default().rows(code)?;
    rows.extend(code.files().take_rows());
    Ok(rows)
}

/// What is not in the index is read from the disk, where its error is met again.
fn unless_met_again(error: Error) -> Result<()> {
    if error.is_lasting() || error.is_not_found() { Ok(()) } else { Err(error) }
}
