//! The state machine.
//!
//! 1. `turns` lets one change run at a time. It is the only lock that may be held while the opener
//!    runs, and readers never take it.
//! 2. `current` is written only in a turn, and only to swap in what was made ready aside.
//! 3. A watcher holds `watch` from reading the index until it sleeps. A writer takes `watch` after
//!    its swap, so the watcher has either seen the swap or is woken.
//! 4. The order of locks is `turns`, then the ledger's or `watch`, then `current`.
//! 5. No opened value is dropped under any lock, the turn included: its `Drop` may be slow, panic or
//!    call the table. So whatever can own one is declared before the turn, and outlives it.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc as Shared;
use std::time::Duration;
use std::{fmt, fs, mem};

use super::deadline::Deadline;
use super::ledger::{Hold, Ledger};
use super::opener::BoxError;
use super::turn::{Turn, Turns};
use super::{
    Applied, Command, Displaced, Error, OpenError, Pinned, Release, Restored, Snapshot, format,
};
use crate::sync::{Condvar, Mutex, NameHasher, RwLock};

type Opener<T> = dyn Fn(&Release, Option<&T>) -> Result<T, BoxError> + Send + Sync;
type Served<T> = HashMap<Shared<str>, Pinned<T>, NameHasher>;

/// Which release each environment serves, opened to a `T`.
///
/// The table changes only by [commands](Command) applied in order of index, so tables that are fed
/// one log agree. The [module's documentation](super) has an example.
pub struct Deployments<T> {
    opener: Box<Opener<T>>,
    turns: Turns,
    current: RwLock<Current<T>>,
    ledger: Ledger,
    watch: Mutex<()>,
    changed: Condvar,
}

/// The same releases twice: with their values for `pin`, and without for `snapshot`.
struct Current<T> {
    served: Served<T>,
    snapshot: Snapshot,
}

impl<T> Deployments<T> {
    /// An empty table at index 0, which calls `opener` on each release before it serves it.
    ///
    /// The opener runs on the thread that called `apply` or `restore`. It may read the table, but
    /// must not change it, nor wait for a thread that does. So if rayon jobs change the table, the
    /// opener's own parallel work goes through `onceload::isolate`.
    #[must_use]
    pub fn new<E: OpenError<SEND>, const SEND: bool>(
        opener: impl Fn(&Release) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        Self::replacing(move |release, _| opener(release))
    }

    /// Like [`new`](Self::new), but `opener` is also lent the value that the release's environment
    /// serves, if any, so that it can take over what has not changed.
    ///
    /// ```
    /// use onceload::deploy::{Command, Deployments, Release};
    ///
    /// let count = |_: &Release, old: Option<&u32>| std::io::Result::Ok(old.unwrap_or(&0) + 1);
    /// let table = Deployments::replacing(count);
    /// table.apply(7, Command::deploy("production", ".", "3f2a"))?;
    /// table.apply(8, Command::deploy("production", ".", "91cc"))?;
    /// assert_eq!(*table.pin("production").unwrap(), 2);
    /// # Ok::<_, onceload::deploy::Error>(())
    /// ```
    #[must_use]
    pub fn replacing<E: OpenError<SEND>, const SEND: bool>(
        opener: impl Fn(&Release, Option<&T>) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        let current = Current { served: Served::default(), snapshot: Snapshot::empty(0) };
        Self {
            opener: Box::new(move |release, old| {
                opener(release, old).map_err(|error| error.boxed())
            }),
            turns: Turns::new(),
            current: RwLock::new(current),
            ledger: Ledger::new(),
            watch: Mutex::new(()),
            changed: Condvar::new(),
        }
    }

    /// The release that `name` serves now, for as long as you keep the pin.
    ///
    /// It does not wait for a release that is being opened. Pin once for each job: a second pin may
    /// give another release.
    #[must_use]
    pub fn pin(&self, name: &str) -> Option<Pinned<T>> {
        self.current.read().served.get(name).cloned()
    }

    /// The last index that was used up, by a command or a restore. It is 0 at first.
    #[must_use]
    pub fn index(&self) -> u64 {
        self.current.read().snapshot.index
    }

    /// The table as it is now, in constant time.
    #[must_use]
    pub fn snapshot(&self) -> Snapshot {
        self.current.read().snapshot.clone()
    }

    /// Returns the table's index as soon as it exceeds `seen`, or else after `limit`.
    ///
    /// [`Duration::MAX`] is no limit.
    pub fn wait_for_change(&self, seen: u64, limit: Duration) -> u64 {
        let mut deadline = Deadline::after(limit);
        let mut watch = self.watch.lock();
        loop {
            let index = self.index();
            if index > seen || !deadline.wait(&self.changed, &mut watch) {
                return index;
            }
        }
    }

    /// Applies `command` at `index`, after any `apply` or `restore` that is under way.
    ///
    /// Indexes start at 1 and may skip. One that is not above the table's changes nothing, and the
    /// outcome [is stale](Applied::is_stale). Otherwise the comparisons are made, the releases are
    /// resolved and opened while the old ones serve, and then all are swapped in at once.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`], [`Error::Duplicate`] and [`Error::TooLong`] befall every replica alike,
    /// and use up the index. [`Error::Open`] and [`Error::Reentrant`] change nothing.
    ///
    /// # Panics
    ///
    /// If the opener does. The table is then as it was, and can still be used.
    pub fn apply(&self, index: u64, command: Command) -> Result<Applied, Error> {
        let steps = command.into_steps();
        let (mut opened, mut unserved) = (Vec::new(), Vec::new());
        let turn = self.turns.take()?;
        let before = self.snapshot();
        if index <= before.index {
            return Ok(Applied { stale: true, displaced: Vec::new() });
        }
        if let Err(refusal) = steps.check(&before) {
            self.publish(turn, Snapshot { index, ..before }, &[], &[], |_| {});
            return Err(refusal);
        }

        let wanted = steps.deploys().map(|it| Release::new(&it.name, &it.path, &it.code_id, index));
        self.open_all(wanted, |pinned| opened.push(pinned))?;
        let displaced = self.swap(turn, index, steps.names(), &mut opened, &mut unserved);
        Ok(Applied { stale: false, displaced })
    }

    /// Opens a release for [`install`](Self::install), while other commands go ahead.
    #[cfg(feature = "consul")]
    pub(crate) fn open(&self, release: Release) -> Result<Pinned<T>, Error> {
        self.open_held(self.hold(release)?)
    }

    /// Makes `names` serve what `opened` has for them, or else nothing, whatever the indexes are.
    ///
    /// The table's index rises as far as it must to wake the watchers and to cover each release's.
    #[cfg(feature = "consul")]
    pub(crate) fn install(
        &self,
        names: &[&str],
        mut opened: Vec<Pinned<T>>,
    ) -> Result<Vec<Displaced>, Error> {
        let mut unserved = Vec::new();
        let turn = self.turns.take()?;
        let index = opened.iter().map(Pinned::index).fold(self.index().saturating_add(1), u64::max);
        Ok(self.swap(turn, index, names.iter().copied(), &mut opened, &mut unserved))
    }

    /// Replaces the whole table with a [persisted](Snapshot::persist) snapshot.
    ///
    /// Every release in it is opened afresh while the old ones serve, and then all are swapped in at
    /// once. Pins stay valid. Nothing after the snapshot's end marker is read, so reads are small:
    /// give a file or a socket a [`BufReader`](io::BufReader).
    ///
    /// # Errors
    ///
    /// [`Error::Snapshot`], [`Error::OlderSnapshot`], [`Error::Open`] or [`Error::Reentrant`].
    /// The table is then as it was.
    ///
    /// # Panics
    ///
    /// If the opener does. The table is then as it was, and can still be used.
    pub fn restore(&self, reader: impl Read) -> Result<Restored, Error> {
        // Read outside the turn, so that a slow reader delays no command.
        let (saved, warnings) = format::read(reader)?;
        let mut aside = Served::default();
        let turn = self.turns.take()?;
        let before = self.snapshot();
        if saved.index < before.index {
            return Err(Error::OlderSnapshot { snapshot: saved.index, table: before.index });
        }

        self.open_all(saved.releases().cloned(), |pinned| {
            aside.insert(pinned.release().name.clone(), pinned);
        })?;
        let new: Vec<_> = aside.values().map(|pinned| pinned.release().clone()).collect();
        let old: Vec<_> = before.releases().cloned().collect();
        let mut after = Snapshot::empty(saved.index);
        new.iter().for_each(|release| after.insert(release.clone()));
        self.publish(turn, after, &old, &new, |served| mem::swap(served, &mut aside));
        Ok(Restored { displaced: self.displace(old), warnings })
    }

    /// Opens each release and hands it to `keep`.
    fn open_all(
        &self,
        wanted: impl Iterator<Item = Release>,
        mut keep: impl FnMut(Pinned<T>),
    ) -> Result<(), Error> {
        // All are held before any is opened, or a later one could drain while an earlier one opens.
        let held = wanted.map(|release| self.hold(release)).collect::<Result<Vec<_>, _>>()?;
        held.into_iter().try_for_each(|held| self.open_held(held).map(&mut keep))
    }

    /// Returns the release with its directory resolved, and what keeps that from draining.
    fn hold(&self, release: Release) -> Result<(Release, Hold), Error> {
        let (path, hold) =
            self.resolve(release.path()).map_err(|error| failed(&release, error.into()))?;
        Ok((Release { path, ..release }, hold))
    }

    fn open_held(&self, (release, hold): (Release, Hold)) -> Result<Pinned<T>, Error> {
        // In a turn the table keeps serving it, so this pin is not the last (rule 5).
        let old = self.pin(release.name());
        let value =
            (self.opener)(&release, old.as_deref()).map_err(|error| failed(&release, error))?;
        Ok(Pinned::new(value, release, hold))
    }

    fn resolve(&self, path: &Path) -> io::Result<(Shared<Path>, Hold)> {
        let path = fs::canonicalize(path)?.into();
        let hold = self.ledger.hold(&path)?;
        // Asked under the hold, since the directory may have been drained and deleted just before.
        if !fs::metadata(&path)?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok((path, hold))
    }

    /// Ends a turn at `index`: what `names` served moves to `unserved`, and `opened` is served.
    fn swap<'a>(
        &self,
        turn: Turn<'_>,
        index: u64,
        names: impl Iterator<Item = &'a str>,
        opened: &mut Vec<Pinned<T>>,
        unserved: &mut Vec<Pinned<T>>,
    ) -> Vec<Displaced> {
        let mut after = Snapshot { index, ..self.snapshot() };
        let old: Vec<_> = names.filter_map(|name| after.get(name)).cloned().collect();
        let new: Vec<_> = opened.iter().map(|pinned| pinned.release().clone()).collect();
        for release in &old {
            after.releases.remove_mut(&release.name);
        }
        new.iter().for_each(|release| after.insert(release.clone()));
        unserved.reserve(old.len());
        self.publish(turn, after, &old, &new, |served| {
            unserved.extend(old.iter().filter_map(|release| served.remove(&release.name)));
            served.extend(opened.drain(..).map(|pinned| (pinned.release().name.clone(), pinned)));
        });
        self.displace(old)
    }

    /// Ends a turn: the table becomes `snapshot`, in which `new` have taken the place of `old`.
    fn publish(
        &self,
        _turn: Turn<'_>,
        mut snapshot: Snapshot,
        old: &[Release],
        new: &[Release],
        swap: impl FnOnce(&mut Served<T>),
    ) {
        self.ledger.hand_over(old, new, || {
            let mut current = self.current.write();
            mem::swap(&mut current.snapshot, &mut snapshot);
            swap(&mut current.served);
        });
        let _watch = self.watch.lock();
        self.changed.notify_all();
    }

    fn displace(&self, releases: Vec<Release>) -> Vec<Displaced> {
        let displace =
            |release| Displaced { release, ledger: self.ledger.clone(), is_published: None };
        releases.into_iter().map(displace).collect()
    }
}

fn failed(release: &Release, source: BoxError) -> Error {
    Error::Open { name: release.name().to_owned(), path: release.path().to_owned(), source }
}

impl<T> Drop for Deployments<T> {
    /// Pins and displaced releases outlive the table, and must find that it serves nothing.
    fn drop(&mut self) {
        let served: Vec<_> = self.snapshot().releases().cloned().collect();
        self.ledger.hand_over(&served, &[], || {});
    }
}

impl<T> fmt::Debug for Deployments<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Deployments").field(&self.snapshot()).finish()
    }
}
