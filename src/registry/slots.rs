//! The builds under way in one registry, where the first lookups of a name meet.
//!
//! 1. Whoever puts a name's slot in the map holds its claim. Dropping the claim takes the slot out
//!    again, whether the build succeeded, failed or panicked.
//! 2. A shard's lock is held only to add, find or remove a slot.
//! 3. A slot leaves the map before its waiters are woken, so they never find it a second time.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::fast::FixedState;

use super::current;
use super::error::Error;
use super::name::Name;
use super::slot::Slot;
use super::sync::{DashMap, Entry};

/// Fixed, because dashmap's default grows with the machine and asks the system for its size.
const SHARDS: usize = 8;

/// Whether another lookup has found the slot. Few are found, and the rest have nobody to wake.
type Awaited = bool;

/// The hasher only spreads a key's hash, which is seeded already.
pub(super) struct Slots(DashMap<ByName, Awaited, FixedState>);

impl Slots {
    pub(super) fn new() -> Self {
        Self(DashMap::with_hasher_and_shard_amount(FixedState::default(), SHARDS))
    }

    /// Claims `name`, or else waits until the present claim is released and returns `None`.
    pub(super) fn claim_or_wait(
        &self,
        hash: u32,
        name: &str,
        patience: &mut Patience,
    ) -> Result<Option<Claim<'_>>, Error> {
        let slot = Slot::new(hash, name, current::get());
        let running = match self.0.entry(ByName(Arc::clone(&slot))) {
            Entry::Occupied(mut entry) => {
                *entry.get_mut() = true;
                Arc::clone(&entry.key().0)
            }
            Entry::Vacant(entry) => {
                entry.insert(false);
                current::set(Some(Arc::clone(&slot)));
                return Ok(Some(Claim { slots: self, key: ByName(slot) }));
            }
        };
        if running.wait(slot.parent.as_deref(), patience.deadline())? {
            Ok(None)
        } else {
            Err(Error::TimedOut { name: name.to_owned(), limit: patience.limit })
        }
    }
}

/// The sole right to build a name. While it lives, its build is the thread's current one.
pub(super) struct Claim<'a> {
    slots: &'a Slots,
    key: ByName,
}

impl Claim<'_> {
    pub(super) fn hash(&self) -> u32 {
        self.key.0.hash
    }

    pub(super) fn name(&self) -> Name {
        self.key.0.name.clone()
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let slot = &self.key.0;
        if let Some((_, true)) = self.slots.0.remove(&self.key) {
            slot.wake_waiters();
        }
        slot.unlink();
        current::set(slot.parent.clone());
    }
}

/// One lookup's wait limit, which covers all the attempts that it waits for.
pub(super) struct Patience {
    limit: Duration,
    first_wait: Option<Instant>,
}

impl Patience {
    pub(super) fn new(limit: Duration) -> Self {
        Self { limit, first_wait: None }
    }

    fn deadline(&mut self) -> Option<Instant> {
        self.first_wait.get_or_insert_with(Instant::now).checked_add(self.limit)
    }
}

struct ByName(Arc<Slot>);

impl Hash for ByName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.0.hash);
    }
}

impl PartialEq for ByName {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for ByName {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_one_hash_are_claimed_apart() {
        let slots = Slots::new();
        let claim = |name| slots.claim_or_wait(7, name, &mut Patience::new(Duration::ZERO));
        let _outer = claim("a").unwrap().unwrap();
        let _inner = claim("b").unwrap().unwrap();
        assert_eq!(claim("a").err(), Some(Error::Cycle { names: vec!["a".into(), "b".into()] }));
    }

    #[test]
    fn a_second_wait_does_not_renew_the_limit() {
        let mut patience = Patience::new(Duration::from_secs(1));
        let first = patience.deadline().unwrap();
        while Instant::now() + patience.limit <= first {}
        assert_eq!(patience.deadline(), Some(first));
    }
}
