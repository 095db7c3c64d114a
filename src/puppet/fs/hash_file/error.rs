//! Why a table cannot be used.

use std::io;
use std::sync::Arc;

/// Why a table cannot be read or written. A message is a clause to follow the file's path.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum TableError {
    #[error("the file is empty")]
    Empty,
    #[error("the file is truncated: it has {found} bytes and needs {needed}")]
    Truncated { found: u64, needed: u64 },
    #[error("the file is damaged at byte {offset}")]
    Damaged { offset: usize },
    #[error("the file is not an index")]
    NotAnIndex,
    #[error("the file is of another version: its format is version {found}, not {expected}")]
    OtherFormat { found: u32, expected: u32 },
    #[error("the file is not trusted: {0}")]
    Untrusted(Distrust),
    #[error("the index would be larger than 4 GiB")]
    TooLarge,
    #[error(transparent)]
    Io(Arc<io::Error>),
}

impl From<io::Error> for TableError {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}

/// Which rule of trust a file breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has owners and modes to check"))]
pub(crate) enum Distrust {
    #[error("it is not a regular file")]
    NotRegular,
    #[error("another user owns it")]
    Owner,
    #[error("other users can write to it")]
    Writable,
    #[error("another user owns its directory")]
    DirectoryOwner,
    #[error("other users can write to its directory")]
    DirectoryWritable,
}
