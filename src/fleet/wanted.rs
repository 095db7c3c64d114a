//! What Consul says that one environment is to serve, and the value of its key.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::consul::Entry;
use super::{names, stored};

/// What was last published for one environment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub(super) name: String,
    pub(super) index: u64,
    pub(super) order: Order,
    pub(super) change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Serve(Code),
    Retire,
    /// The key cannot be obeyed, for this reason.
    Faulty(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Code {
    pub release: String,
    pub code_id: String,
}

/// The command that wrote a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Change {
    /// Random, because Consul keeps a key's index when it is given the value that it has.
    #[serde(default)]
    pub id: String,
    /// When it was published, by the publisher's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<u64>,
    /// The other environments of its transaction. Their keys may have been written again since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Value {
    #[serde(skip_serializing_if = "Option::is_none")]
    deploy: Option<Code>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    retire: bool,
    #[serde(default)]
    change: Change,
}

impl Code {
    pub(super) fn new(release: &Path, code_id: &str) -> Result<Self, String> {
        names::check_text("a code id", code_id)?;
        Ok(Self { release: names::release(release)?, code_id: code_id.to_owned() })
    }
}

pub(super) fn random_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// Milliseconds since 1970.
pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}

/// The value of a key that deploys `code`, or else retires its environment.
pub(super) fn value(code: Option<Code>, change: Change) -> Vec<u8> {
    stored::write(&Value { retire: code.is_none(), deploy: code, change })
}

impl Wanted {
    pub(super) fn from_entry(entry: &Entry) -> Self {
        let read = || {
            names::check_environment(&entry.name)?;
            let value: Value = entry.read().map_err(|why| format!("its key in Consul {why}"))?;
            let order = match (value.deploy, value.retire) {
                (Some(it), false) => Order::Serve(Code::new(it.release.as_ref(), &it.code_id)?),
                (None, true) => Order::Retire,
                _ => return Err("its key in Consul needs either `deploy` or `retire`".to_owned()),
            };
            Ok((order, value.change))
        };
        let (order, change) = read().unwrap_or_else(|why| (Order::Faulty(why), Change::default()));
        Self { name: entry.name.clone(), index: entry.index, order, change }
    }

    pub(super) fn code(&self) -> Option<&Code> {
        match &self.order {
            Order::Serve(code) => Some(code),
            Order::Retire | Order::Faulty(_) => None,
        }
    }

    /// The environment.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The index at which it was published, for [`if_index`](crate::deploy::Command::if_index).
    #[must_use]
    pub fn index(&self) -> u64 {
        self.index
    }

    /// The release, relative to each machine's releases. `None` if the environment is retired or
    /// has a [fault](Self::fault).
    #[must_use]
    pub fn release(&self) -> Option<&str> {
        self.code().map(|code| code.release.as_str())
    }

    /// The label that the release was deployed with.
    #[must_use]
    pub fn code_id(&self) -> Option<&str> {
        self.code().map(|code| code.code_id.as_str())
    }

    /// Why followers will not obey the key, which someone wrote by other means.
    #[must_use]
    pub fn fault(&self) -> Option<&str> {
        match &self.order {
            Order::Faulty(why) => Some(why),
            Order::Serve(_) | Order::Retire => None,
        }
    }
}
