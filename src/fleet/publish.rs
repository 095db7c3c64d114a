//! Turns a command into one of Consul's transactions.

use std::collections::BTreeSet;
use std::thread;

use super::backoff::Backoff;
use super::consul::{Operation, Outcome};
use super::wanted::{self, Change, Code, Order};
use super::{Error, Fleet, Wanted, names, stored};
use crate::deploy::{Command, Step};

/// Consul allows 64 operations, and one of them writes the fleet's last key.
const MOST_ENVIRONMENTS: usize = 63;
/// How often a Consul that is busy is asked again.
const RETRIES: usize = 7;

/// One key to write. That of the whole fleet has no name.
struct Write {
    name: Option<String>,
    code: Option<Code>,
    if_index: Option<u64>,
}

pub(super) fn publish(fleet: &Fleet, command: Command) -> Result<u64, Error> {
    let writes = plan(command).map_err(Error::invalid)?;
    let (mut backoff, mut sent) = (Backoff::default(), Vec::new());
    loop {
        // A proxy may answer 503 though it has passed the write on.
        let outcome = find(fleet, &writes, &sent).transpose();
        // Followers take an id that they have obeyed before to be from a backup.
        let id = wanted::random_id();
        match outcome.unwrap_or_else(|| send(fleet, &writes, &id)) {
            Err(Error::Unexpected { is_busy: true, .. }) if sent.len() < RETRIES => sent.push(id),
            outcome => return outcome,
        }
        thread::sleep(backoff.next());
    }
}

/// The index of the command, if Consul has it under one of `ids`.
fn find(fleet: &Fleet, writes: &[Write], ids: &[String]) -> Result<Option<u64>, Error> {
    let Some(write) = writes.first().filter(|_| !ids.is_empty()) else { return Ok(None) };
    let Some(entry) = fleet.consul.get(&write.key(fleet))? else { return Ok(None) };
    let change = match write.name {
        Some(_) => Wanted::from_entry(&entry).change,
        None => entry.read().unwrap_or_default(),
    };
    Ok(ids.contains(&change.id).then_some(entry.index))
}

fn send(fleet: &Fleet, writes: &[Write], id: &str) -> Result<u64, Error> {
    let time = Some(wanted::now());
    let mut operations = Vec::new();
    for write in writes {
        let others = writes.iter().filter(|other| other.name != write.name);
        let with = others.filter_map(|other| other.name.clone()).collect();
        let change = Change { id: id.to_owned(), time, with };
        let value = match write.name {
            Some(_) => wanted::value(write.code.clone(), change),
            None => stored::write(&change),
        };
        let key = write.key(fleet);
        operations.push(match write.if_index {
            None => Operation::set(key, &value),
            Some(expected) => {
                Operation::compare_and_set(key, &value, write.compare(fleet, expected)?)
            }
        });
    }
    match fleet.consul.transact(&operations)? {
        Outcome::Committed { index } => Ok(index),
        Outcome::RolledBack { operation, reason } => match writes.get(operation) {
            Some(write @ Write { if_index: Some(expected), .. }) => {
                Err(write.conflict(*expected, write.read(fleet)?.deployed_at))
            }
            _ => Err(fleet.consul.unexpected(&reason)),
        },
    }
}

fn plan(command: Command) -> Result<Vec<Write>, String> {
    let mut writes = Vec::new();
    let mut last = Write { name: None, code: None, if_index: None };
    for step in command.into_steps().0 {
        match step {
            Step::Deploy(it) => {
                let code = Some(Code::new(&it.path, &it.code_id)?);
                writes.push(Write { name: Some(it.name), code, if_index: it.if_index });
            }
            Step::Retire(it) => {
                writes.push(Write { name: Some(it.name), code: None, if_index: it.if_index });
            }
            Step::IfTableIndex(index) => {
                if let Some(other) = last.if_index.replace(index).filter(|other| *other != index) {
                    return Err(format!("the transaction expects both index {other} and {index}"));
                }
            }
        }
    }
    let mut seen = BTreeSet::new();
    for name in writes.iter().filter_map(|write| write.name.as_deref()) {
        names::check_environment(name)?;
        if !seen.insert(name) {
            return Err(format!("the transaction names the environment {name:?} more than once"));
        }
    }
    if writes.len() > MOST_ENVIRONMENTS {
        return Err(format!(
            "the transaction names {} environments, and Consul has room for {MOST_ENVIRONMENTS}",
            writes.len()
        ));
    }
    writes.push(last);
    Ok(writes)
}

/// A key's two indexes, which differ for a retired environment: it has a key, but does not exist.
#[derive(Default)]
struct Found {
    written_at: u64,
    deployed_at: u64,
}

impl Write {
    fn key(&self, fleet: &Fleet) -> String {
        self.name.as_ref().map_or_else(|| fleet.last_key(), |name| fleet.environments() + name)
    }

    fn read(&self, fleet: &Fleet) -> Result<Found, Error> {
        let Some(entry) = fleet.consul.get(&self.key(fleet))? else { return Ok(Found::default()) };
        let is_retired = self.name.is_some() && Wanted::from_entry(&entry).order == Order::Retire;
        Ok(Found { written_at: entry.index, deployed_at: if is_retired { 0 } else { entry.index } })
    }

    /// The index that Consul must find on the key, for the command's comparison to hold.
    fn compare(&self, fleet: &Fleet, expected: u64) -> Result<u64, Error> {
        if expected != 0 {
            return Ok(expected);
        }
        match self.read(fleet)? {
            Found { deployed_at: 0, written_at } => Ok(written_at),
            found => Err(self.conflict(expected, found.deployed_at)),
        }
    }

    fn conflict(&self, expected: u64, actual: u64) -> Error {
        Error::Conflict { name: self.name.clone(), expected, actual }
    }
}
