//! A stand-in for dashmap, which the model checkers cannot see into: one shard, that all names share.

use std::marker::PhantomData;

use super::{Mutex, MutexGuard};

pub struct DashMap<K, V, S> {
    shard: Mutex<Vec<(K, V)>>,
    hasher: PhantomData<S>,
}

/// Holds the shard's lock, as dashmap's does.
pub enum Entry<'a, K, V> {
    Occupied(Occupied<'a, K, V>),
    Vacant(Vacant<'a, K, V>),
}

pub struct Occupied<'a, K, V>(MutexGuard<'a, Vec<(K, V)>>, usize);
pub struct Vacant<'a, K, V>(MutexGuard<'a, Vec<(K, V)>>, K);

impl<K: Eq, V, S> DashMap<K, V, S> {
    pub fn with_hasher_and_shard_amount(_: S, _: usize) -> Self {
        Self { shard: Mutex::new(Vec::new()), hasher: PhantomData }
    }

    pub fn entry(&self, key: K) -> Entry<'_, K, V> {
        let shard = self.shard.lock();
        match shard.iter().position(|(other, _)| *other == key) {
            Some(place) => Entry::Occupied(Occupied(shard, place)),
            None => Entry::Vacant(Vacant(shard, key)),
        }
    }

    pub fn remove(&self, key: &K) -> Option<(K, V)> {
        let mut shard = self.shard.lock();
        let place = shard.iter().position(|(other, _)| other == key)?;
        Some(shard.swap_remove(place))
    }

    pub fn shrink_to_fit(&self) {
        self.shard.lock().shrink_to_fit();
    }
}

impl<K, V> Occupied<'_, K, V> {
    pub fn key(&self) -> &K {
        &self.0[self.1].0
    }

    pub fn get_mut(&mut self) -> &mut V {
        &mut self.0[self.1].1
    }
}

impl<K, V> Vacant<'_, K, V> {
    pub fn insert(mut self, value: V) {
        self.0.push((self.1, value));
    }
}
