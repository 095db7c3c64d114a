//! Why a lookup gave no value.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::build::{BuildName, Wait};

/// Why a [registry](super::KeyedRegistry) gave no value.
///
/// It converts into [`io::Error`], so a builder may simply return [`io::Result`]. A `name` is the
/// bare key: a `str` or a `Path` as it is, and any other by `Debug`. Messages add the registry's
/// label, and escape control characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// [`define`](super::KeyedRegistry::define) found the name built.
    ///
    /// Its I/O kind is [`AlreadyExists`](io::ErrorKind::AlreadyExists).
    #[error("cannot redefine {build}: it already has a value")]
    #[non_exhaustive]
    Redefined {
        /// The name that was to be defined.
        name: String,
        /// The same, with its label.
        build: BuildName,
    },

    /// The lookup would have waited for a build that is waiting for it.
    ///
    /// If your builders have no such cycle, one of them let its thread run unrelated work, which
    /// asked for the name. Wrap a builder's use of rayon in `onceload::isolate` (feature `rayon`),
    /// and its use of an executor in [`BuildContext::none`](super::BuildContext::none).
    ///
    /// Its I/O kind is [`Deadlock`](io::ErrorKind::Deadlock).
    #[error("builds wait for each other in a cycle: {}{}", Ring(builds), hint(*on_rayon_worker))]
    #[non_exhaustive]
    Cycle {
        /// Every name on the cycle, once, starting with the one that was asked for. Each needs
        /// the next, and the last needs the first.
        names: Vec<String>,
        /// The same, with their labels.
        builds: Vec<BuildName>,
        /// Whether the lookup ran on a worker of rayon's, in which case the message points to
        /// `isolate`. Always `false` without the feature `rayon`.
        on_rayon_worker: bool,
    },

    /// The lookup reached the [wait limit](super::KeyedRegistry::with_wait_limit). The build goes on.
    ///
    /// If that build never ends, its future is no longer polled, or it is waiting for the caller in
    /// a way that the registry cannot see. Give the threads and tasks that it waits for its
    /// [`BuildContext`](super::BuildContext).
    ///
    /// Its I/O kind is [`TimedOut`](io::ErrorKind::TimedOut).
    #[error("gave up after {limit:?} waiting for another thread to build {build}{}", Behind(waits))]
    #[non_exhaustive]
    TimedOut {
        /// The name that was asked for.
        name: String,
        /// The registry's wait limit.
        limit: Duration,
        /// The name, with its label.
        build: BuildName,
        /// What that build was itself waiting for, and what those were, up to 16 waits in all.
        waits: Vec<Wait>,
    },

    /// The builder of a [`KeyedRegistry`](super::KeyedRegistry) looked up a key of a
    /// [`LiveRegistry`](super::LiveRegistry). Its value was dropped, as no edit could ever have
    /// replaced it.
    ///
    /// Keep such a value in a live registry. If it does not depend on that key, make the lookup in an
    /// [`untracked`](super::BuildContext::untracked) context.
    ///
    /// Its I/O kind is [`InvalidInput`](io::ErrorKind::InvalidInput).
    #[error(
        "cannot keep {build} for good, as it was built from a key of a live registry: \
         keep it in a `LiveRegistry` too, or make that lookup `untracked`"
    )]
    #[non_exhaustive]
    BuiltFromLive {
        /// The name that was built.
        name: String,
        /// The same, with its label.
        build: BuildName,
    },
}

impl Error {
    pub(super) fn redefined(build: BuildName) -> Self {
        Self::Redefined { name: build.bare(), build }
    }

    pub(super) fn built_from_live(build: BuildName) -> Self {
        Self::BuiltFromLive { name: build.bare(), build }
    }

    pub(super) fn cycle(builds: Vec<BuildName>) -> Self {
        #[cfg(feature = "rayon")]
        let on_rayon_worker = rayon::current_thread_index().is_some();
        #[cfg(not(feature = "rayon"))]
        let on_rayon_worker = false;
        Self::Cycle { names: builds.iter().map(BuildName::bare).collect(), builds, on_rayon_worker }
    }

    pub(super) fn timed_out(build: BuildName, limit: Duration, waits: Vec<Wait>) -> Self {
        Self::TimedOut { name: build.bare(), limit, build, waits }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Redefined { .. } => io::ErrorKind::AlreadyExists,
            Error::Cycle { .. } => io::ErrorKind::Deadlock,
            Error::TimedOut { .. } => io::ErrorKind::TimedOut,
            Error::BuiltFromLive { .. } => io::ErrorKind::InvalidInput,
        };
        Self::new(kind, error)
    }
}

/// Why [`get_or_try_init_shared`](super::KeyedRegistry::get_or_try_init_shared) gave no value.
///
/// It displays as the error that it holds.
#[derive(Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Failure<E> {
    /// A builder failed: the caller's own, or the one that it waited for.
    #[error(transparent)]
    Build(Arc<E>),
    /// The lookup itself failed, as on a cycle or at the wait limit.
    #[error(transparent)]
    Lookup(#[from] Error),
}

impl<E> Failure<E> {
    pub(super) fn wrap<V>(built: Result<V, E>) -> Result<V, Self> {
        built.map_err(|error| Self::Build(Arc::new(error)))
    }
}

// Deriving it would ask for `E: Clone`.
impl<E> Clone for Failure<E> {
    fn clone(&self) -> Self {
        match self {
            Self::Build(error) => Self::Build(Arc::clone(error)),
            Self::Lookup(error) => Self::Lookup(error.clone()),
        }
    }
}

fn hint(on_rayon_worker: bool) -> &'static str {
    if on_rayon_worker {
        " (found on a rayon worker: if a builder uses rayon, wrap that work in `onceload::isolate`)"
    } else {
        ""
    }
}

/// Shows a cycle, back round to its first name.
struct Ring<'a>(&'a [BuildName]);

impl fmt::Display for Ring<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for name in self.0 {
            write!(f, "{name} -> ")?;
        }
        self.0.first().map_or(Ok(()), |first| write!(f, "{first}"))
    }
}

/// Shows the waits behind a timeout, each after a semicolon.
struct Behind<'a>(&'a [Wait]);

impl fmt::Display for Behind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|wait| write!(f, "; {wait}"))
    }
}
