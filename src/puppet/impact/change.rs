//! What a caller says has changed.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::puppet::syntax::MAX_SOURCE_BYTES;

/// A path that has changed, for [`Environment::impact`](crate::puppet::Environment::impact). It is
/// absolute or relative to the environment, and need not exist any more.
#[derive(Clone)]
pub struct Change {
    pub(super) path: PathBuf,
    before: Before,
}

#[derive(Clone)]
enum Before {
    Unknown,
    Absent,
    Contents(Vec<u8>),
}

/// A file's bytes at one time, or `None` if there was no file.
pub(super) type Version<'a> = Option<&'a [u8]>;

impl Change {
    /// A file, link or directory whose earlier state is not known.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), before: Before::Unknown }
    }

    /// A file that was not there before.
    pub fn added(path: impl AsRef<Path>) -> Self {
        Self { before: Before::Absent, ..Self::new(path) }
    }

    /// A file that held `old`, and has since been edited or deleted.
    pub fn from_contents(path: impl AsRef<Path>, old: impl Into<Vec<u8>>) -> Self {
        Self { before: Before::Contents(old.into()), ..Self::new(path) }
    }

    /// `None` if it is not known, or is too large to parse.
    pub(super) fn before(&self) -> Option<Version<'_>> {
        match &self.before {
            Before::Unknown => None,
            Before::Absent => Some(None),
            Before::Contents(bytes) => (bytes.len() <= MAX_SOURCE_BYTES).then_some(Some(bytes)),
        }
    }
}

impl fmt::Debug for Change {
    /// Leaves out the contents, which may hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Change").field(&self.path).finish()
    }
}
