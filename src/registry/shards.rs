//! A sharded map from hashes to items, whose keys are compared outside its locks.
//!
//! 1. A shard's lock is held only to add, copy, change or remove items. A key's `Eq` and `Drop` are
//!    the user's code, which is why the map is keyed by hash, and hands items back to be dropped.
//! 2. An item is added only under a hold of the lock which finds that every item with its hash has
//!    been compared already. So no key ever has two.

use foldhash::fast::FixedState;

use super::roster::Roster;
use super::sync::{DashMap, Entry, read_value, remove_and_shrink};

pub(super) trait Item {
    /// Tells the item from every other that has ever been in the map. It owns no key.
    type Id: Clone + PartialEq;

    fn id(&self) -> &Self::Id;

    /// Copies the item, under its shard's lock, for a lookup that will compare it.
    fn copy(&self) -> Self;
}

/// The hasher only spreads a key's hash, which is seeded already.
pub(super) struct Shards<T>(DashMap<u32, Roster<T>, FixedState>);

impl<T: Item> Shards<T> {
    pub(super) fn new(shards: usize) -> Self {
        Self(DashMap::with_hasher_and_shard_amount(FixedState::default(), shards))
    }

    /// Adds `own`, unless `rival` makes something of a copy of another item that has `hash`.
    #[inline]
    pub(super) fn add<R>(
        &self,
        hash: u32,
        own: T,
        rival: impl Fn(T) -> Option<R>,
    ) -> Result<(), R> {
        if let Entry::Vacant(vacancy) = self.0.entry(hash) {
            vacancy.insert(Roster::of(own));
            return Ok(());
        }
        self.add_beside_others(hash, own, rival)
    }

    #[cold]
    fn add_beside_others<R>(
        &self,
        hash: u32,
        own: T,
        rival: impl Fn(T) -> Option<R>,
    ) -> Result<(), R> {
        let mut compared = Vec::new();
        loop {
            let mut items = self.0.entry(hash).or_insert_with(Roster::new);
            // If the newest item was there to be compared, so were all the older ones.
            if items.iter().last().is_none_or(|newest| compared.contains(newest.id())) {
                items.add(own);
                return Ok(());
            }
            let others: Vec<_> = items.iter().map(T::copy).collect();
            drop(items);
            compared = others.iter().map(|other| other.id().clone()).collect();
            if let Some(rival) = others.into_iter().find_map(&rival) {
                return Err(rival);
            }
        }
    }

    /// What `pick` takes, under their shard's lock, from the items that have `hash`.
    #[inline(always)]
    pub(super) fn read<R>(
        &self,
        hash: u32,
        pick: impl FnOnce(&Roster<T>) -> Option<R>,
    ) -> Option<R> {
        read_value(&self.0, hash, pick)
    }

    /// Runs `change` on an item, under its shard's lock, unless the item has gone.
    pub(super) fn update(&self, hash: u32, id: &T::Id, change: impl FnOnce(&mut T)) {
        if let Some(mut items) = self.0.get_mut(&hash)
            && let Some(item) = items.find_mut(|item| item.id() == id)
        {
            change(item);
        }
    }

    #[inline]
    pub(super) fn remove(&self, hash: u32, id: &T::Id) -> Option<T> {
        let mut removed = None;
        remove_and_shrink(&self.0, hash, |items| {
            removed = items.take(|item| item.id() == id);
            items.is_empty()
        });
        removed
    }

    /// What `pick` takes, under the locks, from each item that is there throughout the call.
    pub(super) fn collect<R>(&self, pick: impl Fn(&T) -> Option<R>) -> Vec<R> {
        let mut picked = Vec::new();
        self.0.iter().for_each(|items| picked.extend(items.iter().filter_map(&pick)));
        picked
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}
