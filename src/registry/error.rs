//! Why a lookup gave no value.

use std::time::Duration;
use std::{fmt, io};

/// Why a [`Registry`](super::Registry) gave no value.
///
/// It converts into [`io::Error`], so a builder may simply return [`io::Result`]. Messages quote
/// names, and escape their control characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// [`define`](super::Registry::define) found the name built.
    ///
    /// Its I/O kind is [`AlreadyExists`](io::ErrorKind::AlreadyExists).
    #[error("cannot redefine {name:?}: it already has a value")]
    #[non_exhaustive]
    Redefined {
        /// The name that was to be defined.
        name: String,
    },

    /// The lookup would have waited for a build that is waiting for it.
    ///
    /// If your builders have no such cycle, one of them uses rayon, and its thread stole a job
    /// that asked for the name. Wrap the builder's parallel work in `onceload::isolate` (feature
    /// `rayon`).
    ///
    /// Its I/O kind is [`Deadlock`](io::ErrorKind::Deadlock).
    #[error("builds wait for each other in a cycle: {}", Ring(names))]
    #[non_exhaustive]
    Cycle {
        /// Every name on the cycle, once, starting with the one that was asked for. Each needs
        /// the next, and the last needs the first.
        names: Vec<String>,
    },

    /// The lookup reached the [wait limit](super::Registry::with_wait_limit). The build goes on.
    ///
    /// If that build never ends, it is waiting for the caller in a way that the registry cannot
    /// see: it joins the caller's thread, or uses rayon outside `onceload::isolate` (feature
    /// `rayon`).
    ///
    /// Its I/O kind is [`TimedOut`](io::ErrorKind::TimedOut).
    #[error("gave up after {limit:?} waiting for another thread to build {name:?}")]
    #[non_exhaustive]
    TimedOut {
        /// The name that was asked for.
        name: String,
        /// The registry's wait limit.
        limit: Duration,
    },
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Redefined { .. } => io::ErrorKind::AlreadyExists,
            Error::Cycle { .. } => io::ErrorKind::Deadlock,
            Error::TimedOut { .. } => io::ErrorKind::TimedOut,
        };
        Self::new(kind, error)
    }
}

/// Shows a cycle, back round to its first name.
struct Ring<'a>(&'a [String]);

impl fmt::Display for Ring<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for name in self.0 {
            write!(f, "{name:?} -> ")?;
        }
        self.0.first().map_or(Ok(()), |first| write!(f, "{first:?}"))
    }
}
