//! Sessions, whose keys Consul releases when their owner falls silent.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use ureq::http::StatusCode;

use super::Consul;
use crate::fleet::Error;

/// The shortest life that Consul allows by default. It ends a session within twice this.
pub(in crate::fleet) const TTL: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Created {
    #[serde(rename = "ID")]
    id: String,
}

#[derive(Clone)]
pub(in crate::fleet) struct Session {
    pub id: String,
    /// Its time to live, in seconds.
    pub ttl: u32,
}

impl Consul {
    /// Makes a session with the shortest life that this Consul allows.
    pub(in crate::fleet) fn create_session(&self, name: &str) -> Result<Session, Error> {
        let create = |ttl: u32| {
            // With no checks, a follower is present for as long as it can renew the session, even
            // when the agent that first took its call has gone.
            let body = json!({
                "Name": name,
                "TTL": format!("{ttl}s"),
                "Behavior": "release",
                "LockDelay": "0s",
                "Checks": [],
                "NodeChecks": [],
            });
            let body = body.to_string();
            let answer = self.send("session/create", Some(body.as_bytes()), StatusCode::OK)?;
            Ok(Session { id: self.parse::<Created>(&answer)?.id, ttl })
        };
        create(TTL.as_secs() as u32).or_else(|error: Error| match least_ttl(&error.to_string()) {
            Some(ttl) => create(ttl),
            None => Err(error),
        })
    }

    /// Returns whether the session still exists.
    pub(in crate::fleet) fn renew_session(&self, id: &str) -> Result<bool, Error> {
        let answer = self.send(&format!("session/renew/{id}"), Some(b""), StatusCode::NOT_FOUND)?;
        Ok(answer.status == StatusCode::OK)
    }

    pub(in crate::fleet) fn destroy_session(&self, id: &str) -> Result<(), Error> {
        self.send(&format!("session/destroy/{id}"), Some(b""), StatusCode::OK).map(drop)
    }
}

/// Consul tells its `session_ttl_min` only in a refusal, which ends `must be between [1m30s=24h0m0s]`.
fn least_ttl(refusal: &str) -> Option<u32> {
    let least = refusal.split_once("must be between [")?.1.split_once('=')?.0;
    let seconds = least.split_inclusive(['h', 'm', 's']).map(|part| {
        let units = [('h', 3600.0), ('m', 60.0), ('s', 1.0)];
        let (unit, length) = units.into_iter().find(|(unit, _)| part.ends_with(*unit))?;
        Some(part.trim_end_matches(unit).parse::<f64>().ok()? * length)
    });
    Some(seconds.sum::<Option<f64>>()?.ceil() as u32)
}
