//! What a follower says of itself, which is the value of its key.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Report {
    /// An environment that serves nothing and has no problem is left out.
    pub environments: BTreeMap<String, Line>,
    /// Why the follower cannot read what is wanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
    /// It has dealt with each retirement and roll call up to this index, or has a line that says
    /// why not. A follower that does not give this answers no roll call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heard: Option<u64>,
    /// The random id of the machine that reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// The time to live of its session, in seconds.
    #[serde(default)]
    pub ttl: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Line {
    /// What is served.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// The digest in its seal, once the key is obeyed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seal: Option<String>,
    /// The index of the key that the follower last dealt with, or 0. It obeyed that key unless
    /// there is a problem.
    pub index: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}
