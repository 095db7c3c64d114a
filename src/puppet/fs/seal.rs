//! What a sealed environment remembers of the tree as it was when it opened.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::puppet::error::{Error, Result};

pub(super) type Hashes = HashMap<PathBuf, Result<u128>, foldhash::fast::RandomState>;

/// Open while the environment is being scanned, and closed from then on.
#[derive(Default)]
pub(super) struct Seal {
    /// The directories that could not be listed while it was open.
    unlisted: Mutex<HashMap<PathBuf, Error>>,
    /// Each file that may still be read. Setting it closes the seal.
    hashes: OnceCell<Hashes>,
}

impl Seal {
    pub(super) fn is_closed(&self) -> bool {
        self.hashes.get().is_some()
    }

    pub(super) fn close(&self, hashes: Hashes) {
        self.hashes.get_or_init(|| hashes);
    }

    pub(super) fn note_unlisted(&self, directory: &Path, error: &Error) {
        self.unlisted.lock().insert(directory.to_owned(), error.clone());
    }

    pub(super) fn why_unlisted(&self, directory: &Path) -> Option<Error> {
        self.unlisted.lock().get(directory).cloned()
    }

    /// The hash that `path` must have. `None` while the seal is open.
    pub(super) fn hash_of(&self, path: &Path) -> Option<Result<u128>> {
        let known = self.hashes.get()?.get(path).cloned();
        Some(known.unwrap_or_else(|| Err(Error::Changed { path: path.to_owned() })))
    }
}
