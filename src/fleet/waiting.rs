//! The status, and waiting for it to be current.
//!
//! A report and its session do not prove that a follower lives: a session outlasts its follower by
//! seconds, and a restored backup brings both back. So a fleet is current only when each follower has
//! reported since the reader came, in answer either to the reader's own deploy or to a *roll call*.

use std::thread;
use std::time::{Duration, Instant};

use super::backoff::Backoff;
use super::consul::{Block, Entry, Operation, Outcome};
use super::report::Report;
use super::{Error, Fleet, State, Status, Wanted, names, wanted};

/// A deploy wakes no query on the reports until a follower answers it, so a wait looks again.
const LONGEST_BLOCK: Duration = Duration::from_secs(2);
/// Each look reads every report, so a wait lets a few changes gather.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// How long followers have to answer. It is twice their longest pause after an outage.
const ROLL_CALL: Duration = Duration::from_secs(10);

impl Fleet {
    /// What each known follower serves now.
    ///
    /// If all seem current, it has them report again to prove it, and gives them 10 seconds. A token
    /// that may not publish cannot ask that, and waits until a dead follower's session would have ended.
    ///
    /// # Errors
    ///
    /// If Consul cannot be read, or hides keys from the token.
    pub fn status(&self) -> Result<Status, Error> {
        self.wait(0, Duration::ZERO)
    }

    /// The [status](Self::status), as soon as it has at least `followers` followers and [is
    /// current](Status::is_current), or else after `limit`. [`Duration::MAX`] is no limit.
    ///
    /// # Errors
    ///
    /// If Consul cannot be read at the start, or at the limit. An outage between is waited out.
    pub fn wait(&self, followers: usize, limit: Duration) -> Result<Status, Error> {
        let start = Instant::now();
        let left = || limit.saturating_sub(start.elapsed());
        let is_done = |it: &Status| it.is_current_on(followers);
        self.consul.check_readable(&self.followers())?;
        self.consul.check_readable(&self.environments())?;
        let mut backoff = Backoff::default();
        loop {
            let (status, reports) = self.watch(left(), |it| self.judge(it, None), is_done)?;
            if !is_done(&status) {
                return Ok(status);
            }
            match self.call_roll(status, &reports) {
                outcome if left().is_zero() || outcome.as_ref().is_ok_and(is_done) => {
                    return outcome;
                }
                _ => thread::sleep(left().min(backoff.next())),
            }
        }
    }

    /// The status of the environment `name` alone, as soon as there is a follower and all have obeyed
    /// what was [published](Self::publish) for it at `index`, or else after `limit`.
    ///
    /// # Errors
    ///
    /// [`Error::Overtaken`] as soon as the environment has another key, and [`Error::Denied`] if the
    /// token may not read every report. An outage is waited out until the limit.
    pub fn wait_for(&self, name: &str, index: u64, limit: Duration) -> Result<Status, Error> {
        self.wait_for_followers(name, index, 1, limit)
    }

    /// Like [`wait_for`](Self::wait_for), but it also waits until the status has at least
    /// `followers` [nodes](Status::nodes), since one that has never reported is not in it.
    ///
    /// # Errors
    ///
    /// Those of [`wait_for`](Self::wait_for).
    pub fn wait_for_followers(
        &self,
        name: &str,
        index: u64,
        followers: usize,
        limit: Duration,
    ) -> Result<Status, Error> {
        names::check_environment(name).map_err(Error::invalid)?;
        let judge = |reports: &[Entry]| {
            self.consul.check_readable(&self.followers())?;
            let key = self.consul.get(&(self.environments() + name))?;
            let key = key.filter(|key| key.index == index);
            let key = key.ok_or_else(|| Error::Overtaken { name: name.to_owned(), index })?;
            Ok(Status::new(reports, &[Wanted::from_entry(&key)], Some(name), None))
        };
        Ok(self.watch(limit, judge, |it| it.is_current_on(followers))?.0)
    }

    /// Reads what is wanted after the reports, so that it is at least as new as they are.
    fn judge(&self, reports: &[Entry], roll_call: Option<u64>) -> Result<Status, Error> {
        let keys = self.list_all(&self.environments(), None)?.entries;
        let wanted: Vec<_> = keys.iter().map(Wanted::from_entry).collect();
        Ok(Status::new(reports, &wanted, None, roll_call))
    }

    /// Returns the status that is left when the followers of `reports` have had to show that they live.
    fn call_roll(&self, status: Status, reports: &[Entry]) -> Result<Status, Error> {
        let reports = reports.iter().filter_map(|entry| entry.read::<Report>().ok());
        let Some(ttl) = reports.filter(|it| it.heard.is_some()).map(|it| it.ttl).max() else {
            return Ok(status);
        };
        // The folder's own key wakes the followers, and is no environment's.
        let call = Operation::set(self.environments(), wanted::random_id().as_bytes());
        let (index, limit) = match self.consul.transact(&[call]) {
            Ok(Outcome::Committed { index }) => (Some(index), ROLL_CALL),
            Ok(Outcome::RolledBack { reason, .. }) => return Err(self.consul.unexpected(&reason)),
            Err(Error::Denied { .. }) => {
                // Consul ends a silent session within twice its time to live.
                thread::sleep(Duration::from_secs(2 * u64::from(ttl) + 1));
                (None, Duration::ZERO)
            }
            Err(error) => return Err(error),
        };
        let is_over =
            |status: &Status| status.rows.iter().all(|row| *row.state() != State::Missing);
        Ok(self.watch(limit, |reports| self.judge(reports, index), is_over)?.0)
    }

    /// Judges the reports whenever they change, until `is_done` or for `limit`. It returns the last.
    fn watch(
        &self,
        limit: Duration,
        judge: impl Fn(&[Entry]) -> Result<Status, Error>,
        is_done: impl Fn(&Status) -> bool,
    ) -> Result<(Status, Vec<Entry>), Error> {
        let (start, mut block, mut is_first) = (Instant::now(), None, true);
        let mut backoff = Backoff::default();
        loop {
            let reports = self.list_all(&self.followers(), block);
            let seen = reports.and_then(|reports| Ok((judge(&reports.entries)?, reports)));
            let left = limit.saturating_sub(start.elapsed());
            let is_final = match &seen {
                Ok((status, _)) => is_done(status),
                // Later on, a refusal may be part of an outage.
                Err(Error::Denied { .. }) => is_first,
                Err(error) => matches!(error, Error::Overtaken { .. }),
            };
            if is_final || left.is_zero() {
                return seen.map(|(status, reports)| (status, reports.entries));
            }
            is_first = false;
            if seen.is_ok() {
                backoff = Backoff::default();
            }
            thread::sleep(left.min(if seen.is_ok() { BETWEEN_LOOKS } else { backoff.next() }));
            block =
                seen.ok().map(|(_, it)| Block { index: it.index, wait: left.min(LONGEST_BLOCK) });
        }
    }
}
