//! Why a request to Consul, or the start of a follower, failed.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use crate::deploy;

/// Why something could not be published, read or followed. No message holds a token or a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of Consul's variables, or a setting for Puppet Server, has a value that cannot be used.
    #[error("cannot use {variable}: {reason}")]
    #[non_exhaustive]
    Setting {
        /// The variable, such as `CONSUL_HTTP_ADDR`.
        variable: &'static str,
        /// What is wrong, for people to read.
        reason: String,
    },

    /// A name, release, code id, prefix or transaction is not allowed. Nothing was sent.
    #[error("{message}")]
    #[non_exhaustive]
    Invalid {
        /// What is wrong, for people to read.
        message: String,
    },

    /// An [`if_index`](crate::deploy::Command::if_index) did not hold. Nothing was published.
    #[error("expected {}", deploy::conflict("fleet", name.as_deref(), *expected, *actual))]
    #[non_exhaustive]
    Conflict {
        /// The environment that was compared, or `None` for the whole fleet.
        name: Option<String>,
        /// The index that the command gave.
        expected: u64,
        /// The index that was found: 0 if the environment does not exist or is retired.
        actual: u64,
    },

    /// The deploy or retirement that was waited for is no longer the environment's latest.
    #[error("what was published for {name} at index {index} has been overtaken")]
    #[non_exhaustive]
    Overtaken {
        /// The environment.
        name: String,
        /// The index that was waited for.
        index: u64,
    },

    /// A release has no seal, or does not match it.
    #[error("the release {} is refused: {reason}", path.display())]
    #[non_exhaustive]
    Seal {
        /// The release's directory.
        path: PathBuf,
        /// What is wrong, for people to read.
        reason: String,
    },

    /// Consul gave no answer. A write may still have taken effect.
    #[error("cannot reach Consul at {address}: {reason}")]
    #[non_exhaustive]
    Unreachable {
        /// Where Consul was looked for.
        address: String,
        /// What happened, for people to read.
        reason: String,
    },

    /// Consul does not know the token, or does not let it do this.
    #[error(
        "Consul at {address} refused the token ({reason}); \
         check CONSUL_HTTP_TOKEN or CONSUL_HTTP_TOKEN_FILE, and the token's policy"
    )]
    #[non_exhaustive]
    Denied {
        /// Where Consul was found.
        address: String,
        /// Consul's own words.
        reason: String,
    },

    /// Consul failed, as it does without a leader, or something else answered in its place.
    /// A write may still have taken effect.
    #[error("unexpected answer from Consul at {address}: {reason}")]
    #[non_exhaustive]
    Unexpected {
        /// Where Consul was looked for.
        address: String,
        /// What the answer was, for people to read.
        reason: String,
        /// Whether it asked to be tried again later, with the status 429 or 503.
        is_busy: bool,
    },

    /// Two running followers have one name. The status shows both under it.
    #[error("another follower also reports as {node:?}; give each its own name")]
    #[non_exhaustive]
    NodeInUse {
        /// The name.
        node: String,
    },

    /// A file or directory cannot be used.
    #[error("cannot use {}: {source}", path.display())]
    #[non_exhaustive]
    File {
        /// The file or directory.
        path: PathBuf,
        /// Why not.
        source: io::Error,
    },

    /// A follower's thread could not be started.
    #[error("cannot start a thread: {0}")]
    Thread(#[source] io::Error),
}

impl Error {
    pub(super) fn invalid(message: String) -> Self {
        Self::Invalid { message }
    }

    pub(super) fn setting(variable: &'static str, reason: impl Display) -> Self {
        Self::Setting { variable, reason: reason.to_string() }
    }

    pub(super) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.to_owned(), source }
    }
}
