//! What can go wrong with an environment.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::syntax::{Position, SyntaxError};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an environment cannot be opened, or a name cannot be loaded.
///
/// A name that nothing has is no error: [`Loader::load`](super::Loader::load) returns `None`.
/// Messages quote users' files as they are, so escape them before they reach a terminal.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory cannot be read. The next lookup that needs it tries again.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was being read.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// Puppet would refuse `environment.conf`, or a [`Baseline`](super::Baseline) or a checkout's
    /// `metadata.json` is malformed.
    #[error("{}:{line}: {message}", path.display())]
    #[non_exhaustive]
    Config {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: u32,
        /// What is wrong with it.
        message: String,
    },
    /// A file cannot be read as Puppet code.
    #[error("{}:{line}:{column}: {message}", path.display())]
    #[non_exhaustive]
    Syntax {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: u32,
        /// The column in characters, from 1.
        column: u32,
        /// What is wrong there.
        message: String,
    },
    /// Puppet can parse a file but would refuse to load it: it defines the wrong name, say.
    #[error("{}:{line}:{column}: {message}", path.display())]
    #[non_exhaustive]
    Refused {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: u32,
        /// The column in characters, from 1.
        column: u32,
        /// What is wrong there.
        message: String,
    },
    /// A file of a sealed environment was edited or removed before it was first read.
    #[error("{} has changed since the environment was sealed", path.display())]
    #[non_exhaustive]
    Changed {
        /// The file.
        path: PathBuf,
    },
    /// The [`Host`](super::Host) refused a file. It is not asked again.
    #[error("cannot instantiate {}: {cause}", path.display())]
    #[non_exhaustive]
    Host {
        /// The file.
        path: PathBuf,
        /// The host's own error, which can be downcast.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// No loader has this name.
    #[error("there is no loader named '{name}': {reason}")]
    #[non_exhaustive]
    UnknownLoader {
        /// The name that was asked for.
        name: String,
        /// Why it names none.
        reason: String,
    },
    /// A word is not that of a [`Kind`](super::Kind).
    #[error("'{word}' is not a kind: use class, resource, function, type, task or plan")]
    #[non_exhaustive]
    UnknownKind {
        /// The word.
        word: String,
    },
    /// A pattern given to [`CheckOptions`](super::CheckOptions) is malformed.
    #[error("'{pattern}' is not a valid pattern: {message}")]
    #[non_exhaustive]
    Pattern {
        /// The pattern.
        pattern: String,
        /// What is wrong with it.
        message: String,
    },
    /// A code given to [`CheckOptions::disable`](super::CheckOptions::disable) is not one that it takes.
    #[error("cannot disable or deny '{code}': {message}")]
    #[non_exhaustive]
    UnknownCode {
        /// The code.
        code: String,
        /// What is wrong with it.
        message: String,
    },
    /// No class matches a name or pattern that was to be started from.
    #[error("no class matches '{pattern}'")]
    #[non_exhaustive]
    NoSuchClass {
        /// The name or pattern.
        pattern: String,
    },
    /// A check would have covered no file.
    #[error(
        "nothing to check: {} holds no Puppet code that this environment loads{}",
        path.display(),
        reasons.iter().flat_map(|reason| ["; ", reason]).collect::<String>()
    )]
    #[non_exhaustive]
    NothingToCheck {
        /// The environment, or the path that the check was limited to.
        path: PathBuf,
        /// What is wrong with the first few directories that Puppet does not take for modules.
        reasons: Vec<String>,
    },
    /// A baseline cannot hold every problem, since a check keeps only so many of one severity.
    #[error("too many problems for a baseline: {count} could not be recorded; exclude some files")]
    #[non_exhaustive]
    TooManyProblems {
        /// How many were left over.
        count: usize,
    },
    /// The environment was opened for [lookups only](super::Builder::lookups_only), or for
    /// [no checks](super::Builder::no_checks).
    #[error(
        "this needs whole manifests: open the environment without `lookups_only` or `no_checks`"
    )]
    LookupsOnly,
    /// The index cannot be written or removed. Reading one never fails: see
    /// [`Environment::warnings`](super::Environment::warnings).
    #[error("cannot update the index {}: {message}", path.display())]
    #[non_exhaustive]
    Index {
        /// The index file.
        path: PathBuf,
        /// What went wrong.
        message: String,
    },
    /// A [`Host`](super::Host) broke its rules, and a build came to wait for itself.
    #[error(transparent)]
    Registry(#[from] crate::Error),
}

impl Error {
    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        Self::Io { path: path.to_owned(), cause: Arc::new(cause) }
    }

    /// For what can be opened but must not be read: a device, or a file past a limit.
    pub(crate) fn unreadable(path: &Path, why: impl Into<String>) -> Self {
        Self::io(path, io::Error::new(io::ErrorKind::InvalidData, why.into()))
    }

    pub(crate) fn syntax(path: &Path, error: &SyntaxError) -> Self {
        let Position { line, column } = error.position;
        Self::Syntax { path: path.to_owned(), line, column, message: error.message.clone() }
    }

    pub(crate) fn refused(path: &Path, at: Position, message: impl Into<String>) -> Self {
        let Position { line, column } = at;
        Self::Refused { path: path.to_owned(), line, column, message: message.into() }
    }

    /// Whether it is for something that must not be read, and that no retry can mend.
    pub(crate) fn is_unreadable(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::InvalidData)
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }

    /// Whether Puppet refuses the code itself, so that every lookup would meet this same error.
    pub(crate) fn is_fault(&self) -> bool {
        matches!(self, Self::Syntax { .. } | Self::Refused { .. })
    }

    /// Whether something that should have been read was not, so that an answer is incomplete.
    pub(crate) fn is_failed_read(&self) -> bool {
        matches!(self, Self::Io { .. } | Self::Changed { .. }) && !self.is_unreadable()
    }

    /// Where in its file the fault lies.
    pub(crate) fn position(&self) -> Option<Position> {
        match *self {
            Self::Syntax { line, column, .. } | Self::Refused { line, column, .. } => {
                Some(Position { line, column })
            }
            _ => None,
        }
    }

    /// What two errors share if they tell of the same thing.
    pub(crate) fn key(&self) -> ErrorKey<'_> {
        let (message, io) = match self {
            Self::Syntax { message, .. } | Self::Refused { message, .. } => (&**message, None),
            Self::UnknownLoader { name, .. } => (&**name, None),
            Self::Io { cause, .. } => ("", Some((cause.kind(), cause.raw_os_error()))),
            _ => ("", None),
        };
        let path = self.path().map_or(&[][..], |path| path.as_os_str().as_encoded_bytes());
        ErrorKey { path, position: self.position(), message, io }
    }

    /// The message less its path, for showing beside that path.
    pub(crate) fn detail(&self) -> String {
        match self {
            Self::Io { cause, .. } => format!("cannot read it: {cause}"),
            Self::Syntax { line, message, .. } | Self::Refused { line, message, .. } => {
                format!("line {line}: {message}")
            }
            other => other.to_string(),
        }
    }

    /// Whether this is a fact about the tree, as opposed to a failure of the moment such as running
    /// out of descriptors.
    pub(crate) fn is_lasting(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if Self::is_lasting_kind(cause.kind()))
    }

    pub(crate) fn is_lasting_kind(kind: io::ErrorKind) -> bool {
        use io::ErrorKind::{InvalidData, InvalidFilename, PermissionDenied};
        matches!(kind, PermissionDenied | InvalidData | InvalidFilename)
    }

    /// The file or directory that the error is about, if it is about one.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Io { path, .. }
            | Self::Config { path, .. }
            | Self::Syntax { path, .. }
            | Self::Refused { path, .. }
            | Self::Changed { path }
            | Self::Host { path, .. }
            | Self::NothingToCheck { path, .. }
            | Self::Index { path, .. } => Some(path),
            Self::UnknownLoader { .. }
            | Self::UnknownKind { .. }
            | Self::Pattern { .. }
            | Self::UnknownCode { .. }
            | Self::NoSuchClass { .. }
            | Self::TooManyProblems { .. }
            | Self::LookupsOnly
            | Self::Registry(_) => None,
        }
    }
}

/// See [`Error::key`]. Keys sort by file, and then by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ErrorKey<'a> {
    path: &'a [u8],
    position: Option<Position>,
    message: &'a str,
    io: Option<(io::ErrorKind, Option<i32>)>,
}

/// `None` for what cannot be read at all, which Puppet passes over. A passing failure stays one.
pub(crate) fn unless_lasting<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_lasting() => Ok(None),
        result => result.map(Some),
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { ref cause, .. } => io::Error::new(cause.kind(), error),
            Error::Registry(error) => error.into(),
            _ => io::Error::other(error),
        }
    }
}

/// Something amiss that does not stop an environment from answering.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    path: PathBuf,
    message: String,
}

impl Warning {
    pub(crate) fn new(path: &Path, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), message: message.into() }
    }

    /// The file that it is about.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What is amiss, and what is done about it.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.message)
    }
}
