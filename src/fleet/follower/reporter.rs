//! Keeps a follower's report in Consul, under a session that ends with the follower.
//!
//! 1. The report outlives the session, so that a machine whose follower is gone shows as missing.
//! 2. It never replaces another machine's report, which could hide that that machine is stuck. So
//!    each write is compared with the last, and the second machine of a name uses a key of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Duty;
use super::board::Board;
use super::mailbox::Closed;
use crate::fleet::backoff::{Backoff, jitter};
use crate::fleet::consul::{Consul, Entry, Operation, Outcome, Session, TTL};
use crate::fleet::report::Report;
use crate::fleet::{Error, stored, wanted};

pub(super) const PATIENCE: Duration = TTL;
/// A stopping follower waits this long to end its session, and otherwise lets it lapse.
const FAREWELL: Duration = Duration::from_secs(2);
/// Changes that come within this time share a write, and a fleet's writes are spread over it.
const GATHER: Duration = Duration::from_millis(200);

pub(super) struct Reporter {
    consul: Consul,
    /// The key of the first machine that reported under this name.
    first_key: String,
    machine: String,
    board: Arc<Board>,
    session: Option<Session>,
    /// The last write, unless the key may have changed since.
    written: Option<Written>,
    /// The index of the last write that this run is known to have made.
    last_index: Option<u64>,
    renew_at: Instant,
    /// Whether a running follower of another machine has this one's name.
    is_contested: bool,
}

struct Written {
    key: String,
    index: u64,
    report: Vec<u8>,
}

impl Reporter {
    pub(super) fn new(consul: Consul, folder: &str, machine: String, board: Arc<Board>) -> Self {
        Self {
            consul,
            first_key: format!("{folder}{}", board.node),
            machine,
            board,
            session: None,
            written: None,
            last_index: None,
            renew_at: Instant::now(),
            is_contested: false,
        }
    }

    pub(super) fn run(mut self) {
        let mut backoff = Backoff::default();
        while self.turn(&mut backoff).is_ok() {}
        if let Some(session) = &self.session {
            drop(self.consul.apart(FAREWELL).destroy_session(&session.id));
        }
    }

    fn turn(&mut self, backoff: &mut Backoff) -> Result<(), Closed> {
        let outcome = self.keep_session().and_then(|session| self.write(&session));
        let changes = &self.board.changes;
        // The error of a request that was hung up on is no trouble.
        changes.sleep(Duration::ZERO)?;
        if let Err(error) = outcome {
            self.renew_at = Instant::now();
            self.board.note(Duty::Report, Some(error));
            return changes.sleep(backoff.next());
        }
        *backoff = Backoff::default();
        let contest = || Error::NodeInUse { node: self.board.node.clone() };
        self.board.note(Duty::Report, self.is_contested.then(contest));
        match changes.take(self.renew_at)? {
            Some(()) => changes.sleep(jitter(GATHER)),
            None => Ok(()),
        }
    }

    fn keep_session(&mut self) -> Result<Session, Error> {
        if Instant::now() >= self.renew_at {
            self.renew_at = Instant::now() + jitter(TTL / 2);
            match &self.session {
                Some(session) if self.consul.renew_session(&session.id)? => self.verify()?,
                _ => (self.session, self.written) = (None, None),
            }
        }
        match &self.session {
            Some(session) => Ok(session.clone()),
            None => {
                let name = format!("onceload follower {}", self.board.node);
                Ok(self.session.insert(self.consul.create_session(&name)?).clone())
            }
        }
    }

    /// A key can be deleted, restored or taken over while its session lives on.
    fn verify(&mut self) -> Result<(), Error> {
        let Some(Written { key, index, .. }) = &self.written else { return Ok(()) };
        self.is_contested = *key != self.first_key
            && self.consul.get(&self.first_key)?.is_some_and(|entry| entry.session.is_some());
        let check = Operation::check_index(key.clone(), *index);
        if let Outcome::RolledBack { .. } = self.consul.transact(&[check])? {
            self.written = None;
        }
        Ok(())
    }

    fn write(&mut self, session: &Session) -> Result<(), Error> {
        loop {
            // A write that fails may still have taken effect, so `written` stays empty after one.
            let last = match self.written.take() {
                Some(written) => written,
                None => self.choose_key(session)?,
            };
            let (machine, ttl) = (Some(self.machine.clone()), session.ttl);
            let report = stored::write(&Report { machine, ttl, ..self.board.report() });
            if last.report == report {
                self.written = Some(last);
                return Ok(());
            }
            // Deleting the key takes it from the session of a run that was killed.
            let operations = [
                Operation::compare_and_set(last.key.clone(), b"", last.index),
                Operation::delete(last.key.clone()),
                Operation::lock(last.key.clone(), &report, &session.id),
            ];
            match self.consul.transact(&operations)? {
                Outcome::Committed { index } => {
                    self.written = Some(Written { key: last.key, index, report });
                    self.last_index = Some(index);
                    return Ok(());
                }
                Outcome::RolledBack { operation: 0, .. } if !last.report.is_empty() => {}
                Outcome::RolledBack { reason, .. } => return Err(self.consul.unexpected(&reason)),
            }
        }
    }

    /// The key that this machine may write, with the index that it has now and no report.
    fn choose_key(&mut self, session: &Session) -> Result<Written, Error> {
        let own_key = |it: &Self| format!("{}/{}", it.first_key, it.machine);
        let (key, found) = match self.consul.get(&own_key(self))? {
            None => (self.first_key.clone(), self.consul.get(&self.first_key)?),
            found => (own_key(self), found),
        };
        let owner = |entry: &Entry| entry.read::<Report>().ok()?.machine;
        let is_written_over = |entry: &Entry| {
            entry.session.as_ref().is_some_and(|holder| *holder != session.id)
                && self.last_index.is_some_and(|index| index < entry.index)
        };
        let (key, index) = match &found {
            None => (key, 0),
            Some(entry) if owner(entry).is_some_and(|it| it != self.machine) => (own_key(self), 0),
            Some(entry) if is_written_over(entry) => {
                // A copy of this machine's disk is running, with the same id.
                self.machine = wanted::random_id();
                (own_key(self), 0)
            }
            Some(entry) => (key, entry.index),
        };
        Ok(Written { key, index, report: Vec::new() })
    }
}
