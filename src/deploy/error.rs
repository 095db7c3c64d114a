//! Why a command, a restore or a drain failed.

use std::io;
use std::path::PathBuf;

use super::format::{MAX_FIELD_LEN, VERSION};

/// Why [`apply`](super::Deployments::apply) or [`restore`](super::Deployments::restore) failed.
///
/// After any of these, every name serves what it served before.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An [`if_index`](super::Command::if_index) did not hold. The command's index is used up.
    #[error("expected {}", conflict("table", name.as_deref(), *expected, *actual))]
    #[non_exhaustive]
    Conflict {
        /// The environment that was compared, or `None` for the table itself.
        name: Option<String>,
        /// The index that the command gave.
        expected: u64,
        /// The index that was found: 0 if the environment does not exist.
        actual: u64,
    },

    /// A transaction names an environment twice. The command's index is used up.
    #[error("the transaction names the environment {name:?} more than once")]
    #[non_exhaustive]
    Duplicate {
        /// The environment.
        name: String,
    },

    /// A name or a code id is longer than 1 MiB. The command's index is used up.
    #[error("a name or code id has {len} bytes, and may have at most {MAX_FIELD_LEN}")]
    #[non_exhaustive]
    TooLong {
        /// Its length in bytes.
        len: usize,
    },

    /// A release's directory could not be resolved, or the opener failed.
    ///
    /// The index is not used up. Retry the command, or abandon it by applying a later one.
    #[error("cannot open {} for the environment {name:?}: {source}", path.display())]
    #[non_exhaustive]
    Open {
        /// The environment.
        name: String,
        /// The directory, resolved if it could be.
        path: PathBuf,
        /// The opener's error, or else an [`io::Error`].
        source: Box<dyn std::error::Error + Send + Sync>,
    },

    /// The snapshot could not be read.
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),

    /// The snapshot is older than the table, whose index never goes back.
    #[error("the snapshot, at index {snapshot}, is older than the table, at index {table}")]
    #[non_exhaustive]
    OlderSnapshot {
        /// The snapshot's index.
        snapshot: u64,
        /// The table's index.
        table: u64,
    },

    /// The table's opener called `apply` or `restore`, which would have waited for itself.
    #[error("a table cannot be changed from inside its own opener")]
    Reentrant,
}

pub(crate) fn conflict(whole: &str, name: Option<&str>, expected: u64, actual: u64) -> String {
    match (name, expected, actual) {
        (None, ..) => format!("the {whole} to be at index {expected}, but it is at {actual}"),
        (Some(name), 0, _) => format!("no environment {name:?}, but it was deployed at {actual}"),
        (Some(name), _, 0) => format!("{name:?} to be at index {expected}, but it does not exist"),
        (Some(name), ..) => format!("{name:?} to be at index {expected}, but it is at {actual}"),
    }
}

/// Why a snapshot could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// The input does not start as a snapshot does.
    #[error("the input is not a snapshot of deployments")]
    NotASnapshot,

    /// The snapshot has a format that this version of the library does not read.
    #[error("the snapshot has format version {found}, and only version {VERSION} can be read")]
    #[non_exhaustive]
    OtherVersion {
        /// The snapshot's format version.
        found: u32,
    },

    /// The input ends before the end marker.
    #[error("the snapshot is truncated")]
    Truncated,

    /// The checksum is wrong, or a record is malformed.
    #[error("the snapshot is damaged: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// What is wrong, for people to read.
        reason: &'static str,
    },

    /// An intact snapshot has a record of an unknown type that is not marked ignorable.
    #[error("the snapshot has a record of type {record_type}, which needs a newer onceload")]
    #[non_exhaustive]
    UnknownRecord {
        /// The record's type.
        record_type: u8,
    },

    /// The reader failed.
    #[error("cannot read the snapshot: {0}")]
    Io(#[source] io::Error),
}

/// Why a displaced release's directory must not be deleted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DrainError {
    /// An environment serves the directory, one inside it, or one that contains it.
    ///
    /// Leave it: whoever displaces that environment's release gets to drain it.
    #[error("{} is in use by the environment {name:?}", path.display())]
    #[non_exhaustive]
    Served {
        /// The directory that was to be drained.
        path: PathBuf,
        /// One of the environments that serve it.
        name: String,
    },

    /// At the limit, the directory was still pinned or being opened, or its follower could not rule
    /// out that it is published. Drain it again later.
    #[error("{} is still pinned or being opened, or may be published; drain it again later", path.display())]
    #[non_exhaustive]
    TimedOut {
        /// The directory that was to be drained.
        path: PathBuf,
    },
}
