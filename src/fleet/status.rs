//! Judges followers' reports against what is wanted.
//!
//! The reader judges, so a follower that is frozen or cut off cannot pass for current.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Wanted;
use super::consul::Entry;
use super::report::Report;
use super::wanted::Order;

/// What each known follower serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub(super) nodes: Vec<String>,
    pub(super) rows: Vec<Row>,
}

impl Status {
    /// The names of the followers, missing ones included, in order. Two machines may have one name.
    #[must_use]
    pub fn nodes(&self) -> &[String] {
        &self.nodes
    }

    /// One row for each follower and each environment that it serves or should, in that order.
    #[must_use]
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Whether there are followers, and all of their rows are current.
    #[must_use]
    pub fn is_current(&self) -> bool {
        !self.nodes.is_empty() && self.rows.iter().all(Row::is_current)
    }

    pub(super) fn is_current_on(&self, followers: usize) -> bool {
        self.is_current() && self.nodes.len() >= followers
    }

    /// Judges `reports`, or only what they say of the environment `only`.
    ///
    /// With a `roll_call`, a follower is current only if it has reported since that index.
    pub(super) fn new(
        reports: &[Entry],
        wanted: &[Wanted],
        only: Option<&str>,
        roll_call: Option<u64>,
    ) -> Self {
        let mut status = Self { nodes: Vec::new(), rows: Vec::new() };
        for entry in reports {
            let node = node_of(entry);
            let (mut rows, heard) = match entry.read::<Report>() {
                Ok(report) => {
                    let mut rows = judge(node, &report, wanted);
                    rows.retain(|row| only.is_none_or(|name| name == row.name));
                    (rows, report.heard)
                }
                Err(why) => {
                    (vec![Row::whole(node, State::Failed(format!("its report {why}")))], None)
                }
            };
            let is_silent = |(call, heard)| heard < call || entry.index < call;
            let is_silent = roll_call.zip(heard).is_some_and(is_silent);
            if entry.session.is_none() || is_silent && rows.iter().all(Row::is_current) {
                rows.iter_mut().for_each(|row| row.state = State::Missing);
                if rows.is_empty() {
                    rows.push(Row::whole(node, State::Missing));
                }
            }
            status.nodes.push(node.to_owned());
            status.rows.extend(rows);
        }
        status.compare_seals();
        status
    }

    /// Machines may have different code under one release's name, and nothing says which is meant.
    fn compare_seals(&mut self) {
        let mut copies = BTreeMap::<String, BTreeMap<String, String>>::new();
        for row in self.rows.iter().filter(|row| row.is_current()) {
            let Some(seal) = row.seal.clone() else { continue };
            copies.entry(row.name.clone()).or_default().entry(seal).or_insert(row.node.clone());
        }
        for row in self.rows.iter_mut().filter(|row| row.is_current() && row.seal.is_some()) {
            let mut copies = copies.get(&row.name).into_iter().flatten();
            if let Some((_, other)) = copies.find(|(seal, _)| Some(*seal) != row.seal.as_ref()) {
                row.state =
                    State::Failed(format!("{other} has other code under this release's name"));
            }
        }
    }
}

/// A report's key is `NODE`, or `NODE/MACHINE` if another machine had the name first.
pub(super) fn node_of(report: &Entry) -> &str {
    report.name.split_once('/').map_or(&report.name, |(node, _)| node)
}

/// One environment on one follower.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    node: String,
    name: String,
    release: Option<String>,
    seal: Option<String>,
    state: State,
}

impl Row {
    /// The follower.
    #[must_use]
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The environment. It is `-` in a row about a whole follower, whose report is empty or cannot be read.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The release that the follower really serves, if any. A missing one served it when it last reported.
    #[must_use]
    pub fn release(&self) -> Option<&str> {
        self.release.as_deref()
    }

    /// How that compares with what was published.
    #[must_use]
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Whether its state is [`State::Current`].
    #[must_use]
    pub fn is_current(&self) -> bool {
        self.state == State::Current
    }

    pub(super) fn behind(self) -> Self {
        Self { state: State::Behind, ..self }
    }

    fn whole(node: &str, state: State) -> Self {
        Self { node: node.to_owned(), name: "-".to_owned(), release: None, seal: None, state }
    }
}

/// How what a follower serves compares with what was published.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It serves what was last published.
    Current,
    /// It has yet to deal with what was last published.
    Behind,
    /// It cannot obey, for this reason, and keeps trying.
    Failed(String),
    /// It serves an environment that has no key in Consul, or none that the reader's token may see.
    Unlisted,
    /// The follower is stopped, frozen or cut off, so nobody knows what its machine serves. It
    /// stays in the status until it returns or is [forgotten](super::Fleet::forget).
    Missing,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Current => f.write_str("current"),
            Self::Behind => f.write_str("behind"),
            Self::Failed(why) => write!(f, "failed: {why}"),
            Self::Unlisted => f.write_str("unlisted: Consul has no key for it"),
            Self::Missing => f.write_str("missing"),
        }
    }
}

pub(super) fn judge<'a>(
    node: &str,
    report: &Report,
    wanted: impl IntoIterator<Item = &'a Wanted>,
) -> Vec<Row> {
    let wanted: BTreeMap<_, _> = wanted.into_iter().map(|it| (&it.name, it)).collect();
    // A report says nothing of a link that is being made, so silence alone proves no retirement.
    let is_over = |it: &Wanted| {
        it.order == Order::Retire && report.heard.is_none_or(|heard| heard >= it.index)
    };
    let live = wanted.values().filter(|it| !is_over(it)).map(|it| &it.name);
    let names: BTreeSet<_> = live.chain(report.environments.keys()).collect();
    let row = |name: &String| {
        let line = report.environments.get(name).cloned().unwrap_or_default();
        let state = match (wanted.get(name), line.problem) {
            (None, _) => State::Unlisted,
            (Some(it), Some(problem)) if it.index == line.index => State::Failed(problem),
            (Some(it), None)
                if it.index == line.index && it.release() == line.release.as_deref() =>
            {
                State::Current
            }
            _ => report.trouble.clone().map_or(State::Behind, State::Failed),
        };
        Row {
            node: node.to_owned(),
            name: name.clone(),
            release: line.release,
            seal: line.seal,
            state,
        }
    };
    names.into_iter().map(row).collect()
}
