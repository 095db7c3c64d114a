//! Where one live registry keeps its slots.
//!
//! 1. A slot is added only under a hold of its shard's lock which finds that every other slot with
//!    its hash has been compared already. So no key ever has two.
//! 2. Whoever comes to use or to claim a key that is being edited first waits for that edit to end.

use std::array;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::build::{BuildName, Label, unless_naming};
use super::cleanup::Cleanup;
use super::clock::{Revision, wait_for_edit};
use super::derive::Derivers;
use super::directory;
use super::edges::Id;
use super::key::Key;
use super::listeners::Listeners;
use super::lookup::{Erased, Settings};
use super::shard::{Shard, shard_of};
use super::slot::{Pair, Slot, State};
use super::stored_key::StoredKey;
use super::sync::{LIVE_SHARDS, Mutex, NameHasher, RwLock};

pub(super) struct Table<K: ?Sized, V> {
    hasher: NameHasher,
    pub number: u32,
    wait_limit: Duration,
    pub label: Mutex<Label>,
    pub derivers: Derivers,
    pub listeners: Listeners<K>,
    shards: [Padded<RwLock<Shard<K, V>>>; LIVE_SHARDS],
}

/// Keeps each lock off its neighbours' cache lines.
#[repr(align(128))]
struct Padded<T>(T);

/// A table, whatever its types, for the code that follows edges from one registry to another.
pub(super) trait AnyTable: Send + Sync {
    fn number(&self) -> u32;
    fn wait_limit(&self) -> Duration;
    fn is_empty(&self) -> bool;
    /// Frees every value, as the registry has been dropped.
    fn close(&self);

    /// Runs `look` on a slot under its shard's read lock, unless the slot has been freed.
    fn look(&self, id: Id, look: &mut dyn FnMut(&Slot));
    /// Runs `change` on a slot under its shard's lock, unless the slot has been freed.
    fn change(
        &self,
        id: Id,
        cleanup: &mut Cleanup,
        change: &mut dyn FnMut(&mut Slot, &mut Cleanup),
    );
    /// When a slot last changed, if it is fresh and not being edited.
    fn changed_at(&self, id: Id) -> Option<Revision>;

    /// It runs the key's `Debug`.
    fn name(&self, id: Id) -> BuildName;
    fn has_listeners(&self) -> bool;
    /// Tells the listeners of a key that a slot gave.
    fn tell(&self, key: &Erased, guard: &mut dyn FnMut(&dyn Fn()));
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Table<K, V> {
    /// Makes a table, and enters it in the directory.
    pub(super) fn new(settings: Settings) -> Arc<Self> {
        directory::add(|number| Self {
            hasher: NameHasher::default(),
            number,
            wait_limit: settings.wait_limit,
            label: Mutex::new(settings.label),
            derivers: Derivers::default(),
            listeners: Listeners::new(),
            shards: array::from_fn(|shard| Padded(RwLock::new(Shard::new(number, shard)))),
        })
    }

    /// Its low half is what a shard knows, and its high half picks the shard.
    #[inline(always)]
    pub(super) fn hash(&self, key: &K) -> u64 {
        self.hasher.hash_one(key)
    }

    /// The value that `key` is served with, for a caller that is no user. If there is none it gives
    /// `Ok(None)`, and `Err` if only [`with_key`](Self::with_key) can tell.
    #[inline(always)]
    pub(super) fn serve(&self, hash: u64, key: &K) -> Result<Option<Arc<V>>, ()> {
        let shard = self.shard_for(hash).read();
        if StoredKey::<K>::is_plain() {
            let found = shard.find(hash as u32, |stored| stored.is(key));
            return Ok(found.and_then(|(_, slot)| slot.serve()));
        }
        let Some((_, slot)) = shard.find(hash as u32, |_| true) else { return Ok(None) };
        let (stored, value) = (slot.content.key.clone(), slot.serve());
        drop(shard);
        if stored.is(key) { Ok(value) } else { Err(()) }
    }

    /// Runs `change` on the slot of `key`, which it adds if there is none.
    #[inline(always)]
    pub(super) fn with_key<R>(
        &self,
        hash: u64,
        key: &K,
        mut change: impl FnMut(&mut Slot<Pair<K, V>>, Id, &mut Cleanup) -> R,
    ) -> R {
        let mut cleanup = Cleanup::default();
        let mut search = Search::default();
        loop {
            let mut shard = self.shard_for(hash).write();
            let id = match search.find_or_add(&mut shard, hash as u32, key) {
                Ok(id) => id,
                Err(other) => {
                    drop(shard);
                    search.go_on(key, other);
                    continue;
                }
            };
            let changed = shard.change(id, &mut cleanup, |slot, cleanup| {
                (!slot.is_being_edited).then(|| change(slot, id, cleanup))
            });
            drop(shard);
            match changed.flatten() {
                Some(result) => return result,
                None => wait_for_edit(),
            }
        }
    }

    /// Runs `change` on every slot, under its shard's lock.
    pub(super) fn change_each(
        &self,
        cleanup: &mut Cleanup,
        mut change: impl FnMut(&mut Slot<Pair<K, V>>, Id, &mut Cleanup),
    ) {
        for Padded(shard) in &self.shards {
            let mut shard = shard.write();
            for id in shard.ids() {
                shard.change(id, cleanup, |slot, cleanup| change(slot, id, cleanup));
            }
        }
    }

    /// What `pick` takes from each slot, under its shard's read lock.
    pub(super) fn collect<R>(&self, pick: impl Fn(&Slot<Pair<K, V>>, Id) -> Option<R>) -> Vec<R> {
        let mut picked = Vec::new();
        for Padded(shard) in &self.shards {
            let shard = shard.read();
            picked.extend(shard.ids().filter_map(|id| pick(shard.get(id)?, id)));
        }
        picked
    }

    pub(super) fn len(&self) -> usize {
        self.shards.iter().map(|Padded(shard)| shard.read().served).sum()
    }

    #[inline(always)]
    fn shard_for(&self, hash: u64) -> &RwLock<Shard<K, V>> {
        &self.shards[(hash >> 32) as usize % LIVE_SHARDS].0
    }
}

/// What a lookup has learnt, outside the lock, about a key that is not plain.
struct Search<K: ?Sized> {
    /// A stored key that equals it, or else its own copy for a new slot.
    equal: Option<StoredKey<K>>,
    different: SmallVec<[StoredKey<K>; 0]>,
}

impl<K: ?Sized> Default for Search<K> {
    fn default() -> Self {
        Self { equal: None, different: SmallVec::new() }
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static> Search<K> {
    /// Fails with what must be done outside the lock first: to compare another key, or with `None`
    /// to copy this one.
    #[inline(always)]
    fn find_or_add<V: Send + Sync + 'static>(
        &self,
        shard: &mut Shard<K, V>,
        hash: u32,
        key: &K,
    ) -> Result<Id, Option<StoredKey<K>>> {
        if StoredKey::<K>::is_plain() {
            let found = shard.find(hash, |stored| stored.is(key)).map(|(id, _)| id);
            return Ok(found.unwrap_or_else(|| shard.add(hash, StoredKey::new(key))));
        }
        let is_new = |stored: &_| !self.different.iter().any(|other| other.is_copy_of(stored));
        let Some((id, slot)) = shard.find(hash, is_new) else {
            return Ok(shard.add(hash, self.equal.clone().ok_or(None)?));
        };
        let stored = &slot.content.key;
        let is_equal = self.equal.as_ref().is_some_and(|equal| equal.is_copy_of(stored));
        if is_equal { Ok(id) } else { Err(Some(stored.clone())) }
    }

    fn go_on(&mut self, key: &K, other: Option<StoredKey<K>>) {
        match other {
            None => self.equal = Some(StoredKey::new(key)),
            Some(other) if other.is(key) => self.equal = Some(other),
            Some(other) => self.different.push(other),
        }
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> AnyTable for Table<K, V> {
    fn number(&self) -> u32 {
        self.number
    }

    fn wait_limit(&self) -> Duration {
        self.wait_limit
    }

    fn is_empty(&self) -> bool {
        self.shards.iter().all(|Padded(shard)| shard.read().is_empty())
    }

    fn close(&self) {
        let mut cleanup = Cleanup::default();
        cleanup.check_closed(Id::new(self.number, 0));
        self.shards.iter().for_each(|Padded(shard)| shard.write().is_closed = true);
        self.change_each(&mut cleanup, |_, _, _| ());
        self.listeners.clear();
    }

    fn look(&self, id: Id, look: &mut dyn FnMut(&Slot)) {
        if let Some(slot) = self.shards[shard_of(id)].0.read().get(id) {
            look(slot);
        }
    }

    fn change(
        &self,
        id: Id,
        cleanup: &mut Cleanup,
        change: &mut dyn FnMut(&mut Slot, &mut Cleanup),
    ) {
        let mut shard = self.shards[shard_of(id)].0.write();
        shard.change(id, cleanup, |slot, cleanup| change(slot, cleanup));
    }

    fn changed_at(&self, id: Id) -> Option<Revision> {
        let shard = self.shards[shard_of(id)].0.read();
        let slot = shard.get(id)?;
        (slot.state == State::Fresh && !slot.is_being_edited).then_some(slot.changed_at)
    }

    fn name(&self, id: Id) -> BuildName {
        let key = self.shards[shard_of(id)].0.read().get(id).map(|slot| slot.content.key.clone());
        let label = self.label.lock().clone();
        let name = key.and_then(|key| {
            let name = || key.get().name();
            if StoredKey::<K>::is_plain() { Some(name()) } else { unless_naming(name) }
        });
        BuildName::new(&label, name.as_ref(), K::IS_TEXT)
    }

    fn has_listeners(&self) -> bool {
        self.listeners.are_there()
    }

    fn tell(&self, key: &Erased, guard: &mut dyn FnMut(&dyn Fn())) {
        if let Some(key) = key.downcast_ref::<StoredKey<K>>() {
            self.listeners.all().iter().for_each(|listener| guard(&|| listener(key.get())));
        }
    }
}
