//! What a follower's threads know between them.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use parking_lot::Mutex;

use super::mailbox::Mailbox;
use super::{Duty, Event};
use crate::fleet::report::{Line, Report};
use crate::fleet::{Error, Row, Wanted, status};

pub(super) type Listener = Box<dyn Fn(Event) + Send + Sync>;

pub(super) struct Board {
    pub node: String,
    /// Has a letter when the report has changed.
    pub changes: Mailbox<()>,
    facts: Mutex<Facts>,
    listener: Listener,
}

#[derive(Default)]
struct Facts {
    /// `None` until Consul has answered.
    wanted: Option<Vec<Arc<Wanted>>>,
    report: Report,
    troubles: BTreeMap<Duty, String>,
}

impl Board {
    pub(super) fn new(node: String, listener: Listener) -> Self {
        let report = Report { heard: Some(0), ..Report::default() };
        let facts = Mutex::new(Facts { report, ..Facts::default() });
        Self { node, changes: Mailbox::new(), facts, listener }
    }

    pub(super) fn tell(&self, event: Event) {
        // A listener's panic has been printed, and must not stop the machine from following.
        drop(panic::catch_unwind(AssertUnwindSafe(|| (self.listener)(event))));
    }

    pub(super) fn set_wanted(&self, wanted: Vec<Arc<Wanted>>) {
        self.facts.lock().wanted = Some(wanted);
    }

    pub(super) fn set_heard(&self, index: u64) {
        let before = self.facts.lock().report.heard.replace(index);
        if before != Some(index) {
            self.changes.put(());
        }
    }

    /// Returns whether that is news.
    pub(super) fn set_line(&self, name: &str, line: Line) -> bool {
        let is_blank = line.release.is_none() && line.problem.is_none();
        let mut facts = self.facts.lock();
        let lines = &mut facts.report.environments;
        let is_news = match lines.get(name) {
            _ if is_blank => lines.remove(name).is_some(),
            Some(old) if *old == line => false,
            _ => {
                lines.insert(name.to_owned(), line);
                true
            }
        };
        drop(facts);
        if is_news {
            self.changes.put(());
        }
        is_news
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.facts.lock().report.environments.keys().cloned().collect()
    }

    /// Records how the last attempt at `duty` went, and tells the listener if that is news.
    pub(super) fn note(&self, duty: Duty, error: Option<Error>) {
        let message = error.as_ref().map(ToString::to_string);
        let mut facts = self.facts.lock();
        if facts.troubles.get(&duty) == message.as_ref() {
            return;
        }
        match message {
            Some(message) => facts.troubles.insert(duty, message),
            None => facts.troubles.remove(&duty),
        };
        facts.report.trouble = facts.troubles.get(&Duty::Watch).cloned();
        drop(facts);
        if duty == Duty::Watch {
            self.changes.put(());
        }
        self.tell(error.map_or(Event::Recovered { duty }, |error| Event::Trouble { duty, error }));
    }

    pub(super) fn trouble(&self, duty: Duty) -> Option<String> {
        self.facts.lock().troubles.get(&duty).cloned()
    }

    pub(super) fn report(&self) -> Report {
        self.facts.lock().report.clone()
    }

    pub(super) fn rows(&self) -> Vec<Row> {
        self.facts.lock().rows(&self.node)
    }

    pub(super) fn is_current(&self) -> bool {
        let facts = self.facts.lock();
        facts.wanted.is_some()
            && facts.troubles.is_empty()
            && facts.rows(&self.node).iter().all(Row::is_current)
    }
}

impl Facts {
    fn rows(&self, node: &str) -> Vec<Row> {
        let rows = status::judge(node, &self.report, self.wanted.iter().flatten().map(Arc::as_ref));
        // Before Consul has answered, nobody knows whether it has a key.
        if self.wanted.is_some() { rows } else { rows.into_iter().map(Row::behind).collect() }
    }
}
