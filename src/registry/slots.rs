//! The builds under way in one registry, where the first lookups of a name meet.
//!
//! 1. Whoever puts a name's slot in the map holds its claim. Dropping the claim takes the slot out
//!    again, whether the build succeeded, failed or panicked.
//! 2. A shard's lock is held only to add, find or remove a slot, or to give back spare room.
//! 3. A slot leaves the map before its waiters are woken, so they never find it a second time.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::fast::FixedState;

use super::current;
use super::error::Error;
use super::graph::Node;
use super::latch::Latch;
use super::name::Name;
use super::sync::{AtomicU32, DashMap, Entry, Ordering::Relaxed};

/// Fixed, because dashmap's default grows with the machine and asks the system for its size. Few
/// will do, since every build that succeeds also takes the front table's one lock.
const SHARDS: usize = 4;

/// Builds nested this deeply stretch the map, which is shrunk when the last of them ends.
const DEEP: usize = 32;

/// One attempt to build a name.
struct Slot {
    node: Node,
    /// Made by the first waiter. Few builds have one, and the rest allocate nothing here.
    latch: Option<Arc<Latch>>,
}

pub(super) struct Slots {
    /// The hasher only spreads a key's hash, which is seeded already.
    map: DashMap<Key, Slot, FixedState>,
    /// `Relaxed`, as it decides nothing but when to shrink.
    deep_claims: AtomicU32,
}

impl Slots {
    pub(super) fn new() -> Self {
        let map = DashMap::with_hasher_and_shard_amount(FixedState::default(), SHARDS);
        Self { map, deep_claims: AtomicU32::new(0) }
    }

    /// Claims `name`, or else waits until the present claim is released and returns `None`.
    pub(super) fn claim_or_wait(
        &self,
        hash: u32,
        name: &str,
        patience: &mut Patience,
    ) -> Result<Option<Claim<'_>>, Error> {
        let key = Key { name: Name::new(name), hash };
        let own = current::new_node();
        let (node, latch) = match self.map.entry(key.clone()) {
            Entry::Occupied(mut entry) => {
                let slot = entry.get_mut();
                (slot.node, Arc::clone(slot.latch.get_or_insert_default()))
            }
            Entry::Vacant(entry) => {
                entry.insert(Slot { node: own, latch: None });
                let is_deep = current::enter(own, &key.name) >= DEEP;
                if is_deep {
                    self.deep_claims.fetch_add(1, Relaxed);
                }
                return Ok(Some(Claim { slots: self, key, is_deep }));
            }
        };
        if current::wait_for(node, &key.name, || latch.wait(patience.deadline()))? {
            Ok(None)
        } else {
            Err(Error::TimedOut { name: name.to_owned(), limit: patience.limit })
        }
    }
}

/// The sole right to build a name. While it lives, its build is the thread's current one.
pub(super) struct Claim<'a> {
    slots: &'a Slots,
    key: Key,
    is_deep: bool,
}

impl Claim<'_> {
    pub(super) fn hash(&self) -> u32 {
        self.key.hash
    }

    pub(super) fn name(&self) -> Name {
        self.key.name.clone()
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if let Some((_, Slot { latch: Some(latch), .. })) = self.slots.map.remove(&self.key) {
            latch.open();
        }
        current::leave();
        if self.is_deep && self.slots.deep_claims.fetch_sub(1, Relaxed) == 1 {
            self.slots.map.shrink_to_fit();
        }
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

#[derive(Clone, PartialEq, Eq)]
struct Key {
    name: Name,
    hash: u32,
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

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
