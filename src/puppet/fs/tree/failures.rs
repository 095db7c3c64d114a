//! Remembers the reads that have failed, so that no caller can hide one by going on without it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::{FileType, Stamp, Tree, is_absence};
use crate::puppet::error::Warning;

/// A tree, and why each path failed whose last operation did.
pub(crate) struct WatchedTree {
    tree: Arc<dyn Tree>,
    failures: Mutex<BTreeMap<PathBuf, String>>,
    /// Spares a healthy tree the lock. It is `Relaxed` because a retry is ordered after its failure
    /// by whatever made the caller retry, and the lock orders the rest.
    has_failed: AtomicBool,
}

impl WatchedTree {
    pub(crate) fn new(tree: Arc<dyn Tree>) -> Self {
        Self { tree, failures: Mutex::default(), has_failed: AtomicBool::new(false) }
    }

    /// In order of path.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let warning =
            |(path, why): (&PathBuf, _)| Warning::new(path, format!("cannot read it: {why}"));
        self.failures.lock().iter().map(warning).collect()
    }

    fn watch<T>(&self, path: &Path, result: io::Result<T>) -> io::Result<T> {
        match &result {
            Err(error) if is_worth_telling(path, error) => {
                self.has_failed.store(true, Ordering::Relaxed);
                self.failures.lock().insert(path.to_owned(), error.to_string());
            }
            _ if self.has_failed.load(Ordering::Relaxed) => drop(self.failures.lock().remove(path)),
            _ => {}
        }
        result
    }
}

/// What is absent or is no file is an answer, not a failure. Only root may read `lost+found`.
fn is_worth_telling(path: &Path, error: &io::Error) -> bool {
    !is_absence(error)
        && error.kind() != io::ErrorKind::InvalidData
        && !path.ends_with("lost+found")
}

impl Tree for WatchedTree {
    fn children(&self, directory: &Path) -> io::Result<Vec<(OsString, Option<FileType>)>> {
        self.watch(directory, self.tree.children(directory))
    }

    fn status(&self, path: &Path) -> io::Result<(FileType, Stamp)> {
        self.watch(path, self.tree.status(path))
    }

    fn read(&self, path: &Path) -> io::Result<(Vec<u8>, Stamp)> {
        self.watch(path, self.tree.read(path))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.tree.real_path(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.tree.read_link(path)
    }
}
