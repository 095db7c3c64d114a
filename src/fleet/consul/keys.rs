//! Reading keys, and writing them in transactions.
//!
//! Reads use Consul's default mode, in which the leader answers. A stale read could take a follower
//! back to older code.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ureq::http::StatusCode;

use super::Consul;
use super::client::Answer;
use crate::fleet::{Error, stored};

/// The id of the token that Consul uses for a request with none.
const ANONYMOUS: &str = "00000000-0000-0000-0000-000000000002";

/// A key and its value.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(in crate::fleet) struct Entry {
    /// The key, without its folder.
    #[serde(rename = "Key")]
    pub name: String,
    #[serde(rename = "ModifyIndex")]
    pub index: u64,
    /// It stays in Base64 until it is read, since most of a listing has been seen before.
    #[serde(rename = "Value")]
    value: Option<String>,
    #[serde(rename = "Session")]
    pub session: Option<String>,
}

impl Entry {
    #[cfg(test)]
    pub(in crate::fleet) fn new(name: &str, index: u64, value: &[u8]) -> Self {
        let value = Some(BASE64_STANDARD.encode(value));
        Self { name: name.to_owned(), index, value, session: None }
    }

    pub(in crate::fleet) fn read<T: DeserializeOwned>(&self) -> Result<T, String> {
        let bytes = BASE64_STANDARD.decode(self.value.as_deref().unwrap_or_default());
        stored::read(&bytes.map_err(|error| format!("is malformed: {error}"))?)
    }
}

pub(in crate::fleet) struct Listing {
    /// At least 1, since a query for index 0 does not block.
    pub index: u64,
    /// In order of name.
    pub entries: Vec<Entry>,
    /// Whether the folder has any key, its own included. If not, `index` is that of all of Consul.
    pub exists: bool,
    /// Whether Consul says that it has left out keys that the token may not read.
    pub is_filtered: bool,
}

/// Makes a query wait for a change after `index`.
#[derive(Clone, Copy)]
pub(in crate::fleet) struct Block {
    pub index: u64,
    pub wait: Duration,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(in crate::fleet) struct Operation {
    verb: &'static str,
    key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    index: u64,
    session: String,
}

impl Operation {
    pub(in crate::fleet) fn set(key: String, value: &[u8]) -> Self {
        Self { verb: "set", key, value: Some(BASE64_STANDARD.encode(value)), ..Self::default() }
    }

    /// An `index` of 0 means that the key must not exist.
    pub(in crate::fleet) fn compare_and_set(key: String, value: &[u8], index: u64) -> Self {
        Self { verb: "cas", index, ..Self::set(key, value) }
    }

    pub(in crate::fleet) fn lock(key: String, value: &[u8], session: &str) -> Self {
        Self { verb: "lock", session: session.to_owned(), ..Self::set(key, value) }
    }

    pub(in crate::fleet) fn delete(key: String) -> Self {
        Self { verb: "delete", key, ..Self::default() }
    }

    pub(in crate::fleet) fn check_index(key: String, index: u64) -> Self {
        Self { verb: "check-index", key, index, ..Self::default() }
    }
}

pub(in crate::fleet) enum Outcome {
    /// `index` is that of the last key that was written or checked, or else 0.
    Committed { index: u64 },
    /// `operation` is the place of one that failed.
    RolledBack { operation: usize, reason: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Transacted {
    results: Option<Vec<Done>>,
    errors: Option<Vec<Failed>>,
}

#[derive(Deserialize)]
struct Done {
    #[serde(rename = "KV")]
    entry: Entry,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Failed {
    op_index: usize,
    what: String,
}

impl Consul {
    pub(in crate::fleet) fn get(&self, key: &str) -> Result<Option<Entry>, Error> {
        let folder = key.trim_end_matches(|c| c != '/');
        Ok(self.read(&format!("kv/{key}"), folder)?.entries.pop())
    }

    /// Fails unless a listing of `folder` would either be whole, or say that it is not.
    pub(in crate::fleet) fn check_readable(&self, folder: &str) -> Result<(), Error> {
        // Consul refuses to read one key that the token may not see, where a listing would be empty.
        let answer = self.send(&format!("kv/{folder}"), None, StatusCode::NOT_FOUND)?;
        self.index_of(&answer)?;
        if answer.denies_by_default && self.is_anonymous()? {
            return Err(self.denied("with no token, it does not say whether its ACLs hide keys"));
        }
        Ok(())
    }

    /// A request with no token may still get the agent's default one.
    fn is_anonymous(&self) -> Result<bool, Error> {
        if self.settings.token()?.is_some_and(|token| token != "anonymous") {
            return Ok(false);
        }
        match self.send("acl/token/self", None, StatusCode::NOT_FOUND) {
            Ok(answer) if answer.status == StatusCode::OK => {
                Ok(self.parse::<serde_json::Value>(&answer)?["AccessorID"] == ANONYMOUS)
            }
            // With ACLs off, the default policy means nothing.
            Err(Error::Denied { reason, .. }) => Ok(!reason.contains("ACL support disabled")),
            answer => answer.map(|_| true),
        }
    }

    /// The keys in `folder`, which ends with a slash.
    pub(in crate::fleet) fn list(
        &self,
        folder: &str,
        block: Option<Block>,
    ) -> Result<Listing, Error> {
        // A wait of 0 would mean Consul's default, which is five minutes.
        let block =
            block.map(|it| format!("&index={}&wait={}ms", it.index, it.wait.as_millis() + 1));
        self.read(&format!("kv/{folder}?recurse{}", block.unwrap_or_default()), folder)
    }

    fn read(&self, path: &str, folder: &str) -> Result<Listing, Error> {
        let answer = self.send(path, None, StatusCode::NOT_FOUND)?;
        let index = self.index_of(&answer)?;
        let exists = answer.status == StatusCode::OK;
        let mut entries: Vec<Entry> = if exists { self.parse(&answer)? } else { Vec::new() };
        // A roll call, or Consul's web interface, makes a key for the folder itself.
        entries.retain(|entry| entry.name.len() > folder.len() && entry.name.starts_with(folder));
        entries.iter_mut().for_each(|entry| entry.name.replace_range(..folder.len(), ""));
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Listing { index: index.max(1), entries, exists, is_filtered: answer.is_filtered })
    }

    /// Only this header tells Consul's "no such key" from another server's "no such page".
    fn index_of(&self, answer: &Answer) -> Result<u64, Error> {
        answer.index.ok_or_else(|| {
            self.unexpected(&format!("{} with no index; is this Consul's HTTP API?", answer.status))
        })
    }

    pub(in crate::fleet) fn transact(&self, operations: &[Operation]) -> Result<Outcome, Error> {
        let scopes =
            [("Namespace", &self.settings.namespace), ("Partition", &self.settings.partition)];
        // Each operation of a transaction names its own namespace and partition.
        let scoped = |operation: &Operation| {
            let mut fields = json!(operation);
            for (field, value) in scopes.iter().filter(|(_, value)| value.is_some()) {
                fields[field] = json!(value);
            }
            json!({ "KV": fields })
        };
        let body: serde_json::Value = operations.iter().map(scoped).collect();
        let answer = self.send("txn", Some(body.to_string().as_bytes()), StatusCode::CONFLICT)?;
        let Transacted { results, errors } = self.parse(&answer)?;
        match (errors.unwrap_or_default().into_iter().next(), results.unwrap_or_default().pop()) {
            // Consul has no code for a refusal within a transaction, only these words.
            (Some(it), _) if it.what.contains("Permission denied") => Err(self.denied(&it.what)),
            (Some(it), _) => Ok(Outcome::RolledBack { operation: it.op_index, reason: it.what }),
            (None, Some(done)) => Ok(Outcome::Committed { index: done.entry.index }),
            (None, None) if operations.iter().all(|it| it.verb == "delete") => {
                Ok(Outcome::Committed { index: 0 })
            }
            (None, None) => Err(self.unexpected("a transaction has neither results nor errors")),
        }
    }
}
