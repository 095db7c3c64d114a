//! A stand-in for dashmap, which the model checkers cannot see into: one shard, that all names share.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Mutex, MutexGuard};

pub struct DashMap<K, V, S> {
    shard: Mutex<BTreeMap<K, V>>,
    hasher: PhantomData<S>,
}

/// Holds the shard's lock, as dashmap's references do.
pub struct Ref<'a, K, V>(MutexGuard<'a, BTreeMap<K, V>>, K);

pub enum Entry<'a, K, V> {
    Occupied(Ref<'a, K, V>),
    Vacant(Ref<'a, K, V>),
}

impl<K: Ord + Copy, V, S> DashMap<K, V, S> {
    pub fn with_hasher_and_shard_amount(_: S, _: usize) -> Self {
        Self { shard: Mutex::new(BTreeMap::new()), hasher: PhantomData }
    }

    pub fn entry(&self, key: K) -> Entry<'_, K, V> {
        let shard = self.shard.lock();
        let entry = if shard.contains_key(&key) { Entry::Occupied } else { Entry::Vacant };
        entry(Ref(shard, key))
    }

    pub fn get_mut(&self, key: &K) -> Option<Ref<'_, K, V>> {
        Some(Ref(self.shard.lock(), *key)).filter(|found| found.0.contains_key(key))
    }

    /// Unlike dashmap's, it locks the shard again for each key.
    pub fn iter(&self) -> impl Iterator<Item = Ref<'_, K, V>> {
        let keys: Vec<_> = self.shard.lock().keys().copied().collect();
        keys.into_iter().filter_map(|key| self.get_mut(&key))
    }

    pub fn clear(&self) {
        self.shard.lock().clear();
    }
}

pub fn read_value<V, S, R>(
    map: &DashMap<u32, V, S>,
    key: u32,
    look: impl FnOnce(&V) -> Option<R>,
) -> Option<R> {
    map.shard.lock().get(&key).and_then(look)
}

pub fn remove_and_shrink<V, S>(
    map: &DashMap<u32, V, S>,
    key: u32,
    is_done: impl FnOnce(&mut V) -> bool,
) {
    let mut shard = map.shard.lock();
    if shard.get_mut(&key).is_some_and(is_done) {
        shard.remove(&key);
    }
}

impl<'a, K: Ord + Copy, V> Entry<'a, K, V> {
    pub fn or_insert_with(self, make: impl FnOnce() -> V) -> Ref<'a, K, V> {
        match self {
            Self::Occupied(found) => found,
            Self::Vacant(vacancy) => vacancy.insert(make()),
        }
    }
}

impl<K: Ord + Copy, V> Ref<'_, K, V> {
    pub fn insert(mut self, value: V) -> Self {
        self.0.insert(self.1, value);
        self
    }
}

impl<K: Ord, V> Deref for Ref<'_, K, V> {
    type Target = V;

    fn deref(&self) -> &V {
        &self.0[&self.1]
    }
}

impl<K: Ord, V> DerefMut for Ref<'_, K, V> {
    fn deref_mut(&mut self) -> &mut V {
        self.0.get_mut(&self.1).unwrap()
    }
}
