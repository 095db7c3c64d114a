//! What `apply` and `restore` return.

use std::panic::RefUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use super::ledger::Ledger;
use super::{DrainError, Release};

/// Whether a directory may be needed by a release that is published, and that the table has yet to open.
pub(crate) type IsPublished = Arc<dyn Fn(&Path) -> bool + Send + Sync + RefUnwindSafe>;

/// How long a drain waits before it asks that again.
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(1);

/// The outcome of [`Deployments::apply`](super::Deployments::apply).
#[derive(Clone, Debug)]
pub struct Applied {
    pub(super) stale: bool,
    pub(super) displaced: Vec<Displaced>,
}

impl Applied {
    /// Whether the command was skipped, because its index was not above the table's.
    #[must_use]
    pub fn is_stale(&self) -> bool {
        self.stale
    }

    /// The releases that the command replaced or retired, in the order that it named them.
    #[must_use]
    pub fn displaced(&self) -> &[Displaced] {
        &self.displaced
    }
}

/// The outcome of [`Deployments::restore`](super::Deployments::restore).
#[derive(Clone, Debug)]
pub struct Restored {
    pub(super) displaced: Vec<Displaced>,
    pub(super) warnings: Vec<Warning>,
}

impl Restored {
    /// Every release that was served before, in order of name.
    #[must_use]
    pub fn displaced(&self) -> &[Displaced] {
        &self.displaced
    }

    /// What was skipped in the snapshot. The library prints nothing, so log these.
    #[must_use]
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// Something that a restore passed over.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Warning {
    /// The snapshot has records of an unknown type that are marked ignorable.
    #[non_exhaustive]
    SkippedRecords {
        /// Their type.
        record_type: u8,
        /// How many there are.
        count: u64,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::SkippedRecords { record_type, count } = self;
        let plural = if *count == 1 { "" } else { "s" };
        write!(f, "skipped {count} ignorable record{plural} of the unknown type {record_type}")
    }
}

/// A release that its environment no longer serves, and the means to learn when it can be deleted.
///
/// It keeps neither the opened value nor the table alive, and may be sent to another thread.
#[derive(Clone)]
pub struct Displaced {
    pub(super) release: Release,
    pub(super) ledger: Ledger,
    /// A follower's table has this.
    pub(crate) is_published: Option<IsPublished>,
}

impl Displaced {
    /// The release that was displaced.
    #[must_use]
    pub fn release(&self) -> &Release {
        &self.release
    }

    /// The release's resolved directory.
    #[must_use]
    pub fn path(&self) -> &Path {
        self.release.path()
    }

    /// Waits until the table has no use for the directory, so that it may be deleted.
    ///
    /// That is when no release in it, inside it or around it is served, pinned or being opened,
    /// under any name. Their opened values have been dropped by then. If a command could deploy the
    /// directory again before you have deleted it, use [`drain_then`](Self::drain_then).
    ///
    /// For a release that a follower displaced, it also waits until Consul says that no such
    /// release is published.
    ///
    /// # Errors
    ///
    /// [`DrainError::Served`] as soon as an environment serves the directory, and
    /// [`DrainError::TimedOut`] after `limit`. [`Duration::MAX`] is no limit.
    pub fn drain(&self, limit: Duration) -> Result<(), DrainError> {
        self.until_unpublished(limit, |left| self.ledger.drain(self.path(), left))
    }

    /// Drains the directory, and keeps it from being deployed again while `delete` runs on it.
    ///
    /// Meanwhile a command or a restore that needs the directory fails with
    /// [`Error::Open`](super::Error::Open). No lock is held, so all others go ahead.
    ///
    /// # Errors
    ///
    /// Those of [`drain`](Self::drain), and then `delete` is not called.
    pub fn drain_then<R>(
        &self,
        limit: Duration,
        delete: impl FnOnce(&Path) -> R,
    ) -> Result<R, DrainError> {
        let _condemned =
            self.until_unpublished(limit, |left| self.ledger.condemn(&self.release.path, left))?;
        Ok(delete(self.path()))
    }

    /// Repeats `drain`, with the time that is left, until the directory is not published after it.
    fn until_unpublished<R>(
        &self,
        limit: Duration,
        drain: impl Fn(Duration) -> Result<R, DrainError>,
    ) -> Result<R, DrainError> {
        let Some(is_published) = &self.is_published else { return drain(limit) };
        let start = Instant::now();
        let left = || limit.saturating_sub(start.elapsed());
        loop {
            let drained = drain(left())?;
            if !is_published(self.path()) {
                return Ok(drained);
            }
            // The follower must be free to open it meanwhile.
            drop(drained);
            if left().is_zero() {
                return Err(DrainError::TimedOut { path: self.path().into() });
            }
            thread::sleep(left().min(BETWEEN_QUESTIONS));
        }
    }
}

impl fmt::Debug for Displaced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Displaced").field("release", &self.release).finish_non_exhaustive()
    }
}
