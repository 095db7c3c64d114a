//! Which directories are in use. Draining asks about a directory, never about one release.
//!
//! 1. A directory is held from before its opener runs until after the opened value is dropped.
//!    So whatever is served or pinned is held.
//! 2. The names that serve a directory change in one step with the table, under this lock.
//! 3. Directories overlap if they are equal or one contains the other. Deleting either harms the
//!    other, so a drain looks at all that overlap.
//! 4. Nothing is held while a directory that overlaps it is condemned.
//! 5. A directory that is neither held nor condemned has no entry.
//! 6. No code of the user's runs under the lock.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;
use std::panic::RefUnwindSafe;
use std::path::Path;
use std::sync::Arc as Shared;
use std::time::Duration;

use super::deadline::Deadline;
use super::{DrainError, Release};
use crate::sync::{Arc, Condvar, Mutex, MutexGuard};

#[derive(Clone)]
pub(super) struct Ledger(Arc<Book>);

struct Book {
    directories: Mutex<Directories>,
    /// Signalled whenever a drain's answer may have changed.
    changed: Condvar,
}

// By rule 6, a panic never leaves it half changed.
impl RefUnwindSafe for Book {}

#[derive(Default)]
struct Directories {
    held: BTreeMap<Shared<Path>, DirectoryUse>,
    /// One entry for each deletion under way.
    condemned: Vec<Shared<Path>>,
}

#[derive(Default)]
struct DirectoryUse {
    holds: usize,
    served_by: BTreeSet<Shared<str>>,
}

impl Directories {
    fn overlapping<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a DirectoryUse> {
        // Paths sort by component, so those inside a directory come straight after it.
        let after = self.held.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
        let inside = after.take_while(move |(other, _)| other.starts_with(path));
        let around = path.ancestors().filter_map(|ancestor| self.held.get(ancestor));
        around.chain(inside.map(|(_, usage)| usage))
    }
}

impl Ledger {
    pub(super) fn new() -> Self {
        let directories = Mutex::new(Directories::default());
        Self(Arc::new(Book { directories, changed: Condvar::new() }))
    }

    /// Keeps a resolved directory from draining.
    pub(super) fn hold(&self, path: &Shared<Path>) -> io::Result<Hold> {
        let mut directories = self.0.directories.lock();
        let overlaps = |other: &&Shared<Path>| other.starts_with(path) || path.starts_with(other);
        if let Some(other) = directories.condemned.iter().find(overlaps) {
            let message = format!("{} has drained and is being deleted", other.display());
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, message));
        }
        directories.held.entry(path.clone()).or_default().holds += 1;
        Ok(Hold { ledger: self.clone(), path: path.clone() })
    }

    /// Records that `old` stop being served and `new` start, in one step with `swap`.
    /// All of them must be held.
    pub(super) fn hand_over(&self, old: &[Release], new: &[Release], swap: impl FnOnce()) {
        let mut directories = self.0.directories.lock();
        for release in old {
            if let Some(usage) = directories.held.get_mut(&release.path) {
                usage.served_by.remove(&release.name);
            }
        }
        for release in new {
            if let Some(usage) = directories.held.get_mut(&release.path) {
                usage.served_by.insert(release.name.clone());
            }
        }
        swap();
        self.0.changed.notify_all();
    }

    pub(super) fn drain(&self, path: &Path, limit: Duration) -> Result<(), DrainError> {
        self.wait_until_unused(path, limit).map(drop)
    }

    /// Drains `path`, and keeps it drained.
    pub(super) fn condemn<'a>(
        &'a self,
        path: &'a Shared<Path>,
        limit: Duration,
    ) -> Result<Condemned<'a>, DrainError> {
        self.wait_until_unused(path, limit)?.condemned.push(path.clone());
        Ok(Condemned { ledger: self, path })
    }

    fn wait_until_unused(
        &self,
        path: &Path,
        limit: Duration,
    ) -> Result<MutexGuard<'_, Directories>, DrainError> {
        let mut deadline = Deadline::after(limit);
        let mut directories = self.0.directories.lock();
        while directories.overlapping(path).next().is_some() {
            let server = directories.overlapping(path).find_map(|usage| usage.served_by.first());
            if let Some(name) = server {
                return Err(DrainError::Served { path: path.into(), name: name.to_string() });
            }
            if !deadline.wait(&self.0.changed, &mut directories) {
                return Err(DrainError::TimedOut { path: path.into() });
            }
        }
        Ok(directories)
    }
}

/// Keeps a directory from draining until it is dropped.
pub(super) struct Hold {
    ledger: Ledger,
    path: Shared<Path>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut directories = self.ledger.0.directories.lock();
        let Some(usage) = directories.held.get_mut(&self.path) else { return };
        usage.holds -= 1;
        if usage.holds == 0 {
            directories.held.remove(&self.path);
            self.ledger.0.changed.notify_all();
        }
    }
}

/// Keeps a directory from being held until it is dropped.
pub(super) struct Condemned<'a> {
    ledger: &'a Ledger,
    path: &'a Shared<Path>,
}

impl Drop for Condemned<'_> {
    fn drop(&mut self) {
        let condemned = &mut self.ledger.0.directories.lock().condemned;
        if let Some(place) = condemned.iter().position(|other| other == self.path) {
            condemned.swap_remove(place);
        }
    }
}
