//! The slots that one lock of a live registry guards.

use hashbrown::HashTable;

use super::super::widen;
use super::cleanup::Cleanup;
use super::edges::Id;
use super::key::Key;
use super::slab::Slab;
use super::slot::{Pair, Slot};
use super::stored_key::StoredKey;

/// A slot's number is its place times this, plus the number of its shard.
const MOST_SHARDS: u32 = 64;

pub(super) struct Shard<K: ?Sized, V> {
    /// The hash of each key, and the place of its slot.
    index: HashTable<(u32, u32)>,
    /// In the order that their keys came, which is much the order in which they are used together.
    slots: Slab<Slot<Pair<K, V>>>,
    /// The id of the slot in place 0.
    first: Id,
    /// How many slots have a value that is served.
    pub served: usize,
    /// The registry has been dropped, so a slot stays only for its users in other registries.
    pub is_closed: bool,
}

/// The shard of a slot.
#[inline(always)]
pub(super) fn shard_of(id: Id) -> usize {
    (id.slot() % MOST_SHARDS) as usize
}

#[inline(always)]
fn place_of(id: Id) -> u32 {
    id.slot() / MOST_SHARDS
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Shard<K, V> {
    pub(super) fn new(registry: u32, shard: usize) -> Self {
        let first = Id::new(registry, shard as u32);
        Self { index: HashTable::new(), slots: Slab::new(), first, served: 0, is_closed: false }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// No key is looked up from now on.
    pub(super) fn close(&mut self) {
        self.is_closed = true;
        self.index = HashTable::new();
    }

    /// The ids of all its slots, and of some that are vacant.
    pub(super) fn ids(&self) -> impl Iterator<Item = Id> + use<K, V> {
        let first = self.first;
        (0..self.slots.limit()).map(move |place| id_at(first, place))
    }

    #[inline(always)]
    pub(super) fn get(&self, id: Id) -> Option<&Slot<Pair<K, V>>> {
        self.slots.get(place_of(id))
    }

    /// For a change that neither serves the slot's value, nor leaves the slot unused.
    #[inline(always)]
    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut Slot<Pair<K, V>>> {
        self.slots.get_mut(place_of(id))
    }

    /// A slot that has `hash`, and a key for which `is` holds.
    #[inline(always)]
    pub(super) fn find(
        &self,
        hash: u32,
        is: impl Fn(&StoredKey<K>) -> bool,
    ) -> Option<(Id, &Slot<Pair<K, V>>)> {
        let &(_, place) = self.index.find(widen(hash), |entry| entry.0 == hash)?;
        match self.slots.get(place) {
            Some(slot) if is(&slot.content.key) => Some((id_at(self.first, place), slot)),
            _ => self.find_among_several(hash, is),
        }
    }

    /// The first slot that has `hash`, which nearly always is the only one.
    #[inline(always)]
    pub(super) fn guess_mut(&mut self, hash: u32) -> Option<(Id, &mut Slot<Pair<K, V>>)> {
        let &(_, place) = self.index.find(widen(hash), |entry| entry.0 == hash)?;
        Some((id_at(self.first, place), self.slots.get_mut(place)?))
    }

    #[cold]
    #[inline(never)]
    fn find_among_several(
        &self,
        hash: u32,
        is: impl Fn(&StoredKey<K>) -> bool,
    ) -> Option<(Id, &Slot<Pair<K, V>>)> {
        let is_key = |place| self.slots.get(place).is_some_and(|slot| is(&slot.content.key));
        let &(_, place) = self.index.find(widen(hash), |it| it.0 == hash && is_key(it.1))?;
        Some((id_at(self.first, place), self.slots.get(place)?))
    }

    /// Adds a slot for a key that has none. It is freed by the first change that leaves it unused.
    /// A key that is not plain must have been copied already.
    #[inline(never)]
    pub(super) fn add(&mut self, hash: u32, key: &K, copy: Option<StoredKey<K>>) -> Id {
        let key = if StoredKey::<K>::is_plain() {
            StoredKey::new(key)
        } else {
            copy.expect("it has been copied")
        };
        let place = self.slots.insert_with(|| Slot::absent(hash, key));
        self.index.insert_unique(widen(hash), (hash, place), |(hash, _)| widen(*hash));
        id_at(self.first, place)
    }

    /// Runs `change`, which does not leave the slot unused.
    #[inline(always)]
    pub(super) fn update<R>(
        &mut self,
        id: Id,
        change: impl FnOnce(&mut Slot<Pair<K, V>>) -> R,
    ) -> Option<R> {
        let slot = self.slots.get_mut(place_of(id))?;
        let was_served = slot.is_served();
        let result = change(slot);
        self.served = self.served + usize::from(slot.is_served()) - usize::from(was_served);
        Some(result)
    }

    /// Runs `change` on a slot, and frees the slot if nothing needs it afterwards.
    #[inline(always)]
    pub(super) fn change<R>(
        &mut self,
        id: Id,
        cleanup: &mut Cleanup,
        change: impl FnOnce(&mut Slot<Pair<K, V>>, &mut Cleanup) -> R,
    ) -> Option<R> {
        let is_closed = self.is_closed;
        let (result, is_untidy) = self.update(id, |slot| {
            let result = change(slot, cleanup);
            (result, (!slot.has_value || is_closed) && slot.claim.is_none())
        })?;
        if is_untidy {
            self.tidy(id, cleanup);
        }
        Some(result)
    }

    #[inline(never)]
    fn tidy(&mut self, id: Id, cleanup: &mut Cleanup) {
        let Some(slot) = self.slots.get_mut(place_of(id)) else { return };
        // Only a closed shard comes here with a value.
        self.served -= usize::from(slot.is_served());
        Slot::drop_value(slot, cleanup);
        if slot.is_in_use() || slot.pins > 0 {
            if slot.is_remnant()
                && let Some(user) = slot.users.iter().next()
            {
                cleanup.check_remnant(id, user);
            }
            return;
        }
        Slot::free(slot, id, cleanup);
        let (hash, place) = (widen(slot.hash), place_of(id));
        self.slots.remove(place);
        if let Ok(entry) = self.index.find_entry(hash, |entry| entry.1 == place) {
            entry.remove();
        }
        if self.index.len() < self.index.capacity() / 8 {
            self.index.shrink_to(2 * self.index.len(), |(hash, _)| widen(*hash));
        }
        if self.is_closed && self.is_empty() {
            cleanup.check_closed(id);
        }
    }
}

#[inline(always)]
fn id_at(first: Id, place: u32) -> Id {
    Id::new(first.registry(), first.slot() + place * MOST_SHARDS)
}
