//! The part of Consul's HTTP API that the fleet uses: keys, transactions and sessions.

mod client;
mod keys;
mod route;
mod sessions;
mod settings;
#[cfg(unix)]
mod socket;

pub(super) use client::Consul;
pub(super) use keys::{Block, Entry, Listing, Operation, Outcome};
pub(super) use sessions::{Session, TTL};
pub(super) use settings::Settings;
