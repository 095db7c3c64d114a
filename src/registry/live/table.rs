//! Where one live registry keeps its slots.
//!
//! 1. A slot is added only under a hold of its shard's lock which finds that every other slot with
//!    its hash has been compared already. So no key ever has two.
//! 2. Whoever comes to use or to claim a key that is being edited first waits for that edit to end.

use std::hash::BuildHasher;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::build::{BuildContext, BuildName, Label, unless_naming};
use super::cleanup::Cleanup;
use super::clock::{Revision, wait_for_edit};
use super::derive::Derivers;
use super::directory;
use super::edges::{Id, Use};
use super::key::Key;
use super::listeners::{Listeners, Notice};
use super::lookup::{Erased, Settings};
use super::shard::{Shard, shard_of};
use super::slot::{Pair, Slot, State};
use super::spread::Spread;
use super::stored_key::StoredKey;
use super::sync::Ordering::Relaxed;
use super::sync::{AtomicBool, Mutex, NameHasher, RwLock, RwLockWriteGuard, live_shards};
use super::tracker::{Flag, record_use};

pub(super) struct Table<K: ?Sized, V> {
    hasher: NameHasher,
    pub number: u32,
    wait_limit: Duration,
    pub label: Mutex<Label>,
    /// `Relaxed`: the directory's lock orders it before any new use of the number.
    is_retired: AtomicBool,
    pub derivers: Derivers,
    pub listeners: Listeners<K>,
    shards: Box<[Padded<K, V>]>,
}

pub(super) type Locked<'a, K, V> = RwLockWriteGuard<'a, Shard<K, V>>;

/// Keeps each lock off its neighbours' cache lines.
#[repr(align(128))]
struct Padded<K: ?Sized, V>(RwLock<Shard<K, V>>);

/// A table, whatever its types, for the code that follows edges from one registry to another.
pub(super) trait AnyTable: Send + Sync {
    fn wait_limit(&self) -> Duration;
    /// Takes a closed table out of the directory, if its last slot has been freed.
    fn retire_if_empty(&self);
    /// Its number may then be another table's.
    fn is_retired(&self) -> bool;
    /// Frees every value, as the registry has been dropped.
    fn close(&self);
    fn is_closed(&self) -> bool;

    /// Runs `look` on a slot under its shard's read lock, unless the slot has been freed.
    fn look(&self, id: Id, look: &mut dyn FnMut(&Slot));
    /// Runs `change` on a slot under its shard's lock, unless the slot has been freed.
    fn change(
        &self,
        id: Id,
        cleanup: &mut Cleanup,
        change: &mut dyn FnMut(&mut Slot, &mut Cleanup),
    );
    /// Has an edit follow its edges, for as long as they lead to this table.
    fn spread(&self, spread: &mut Spread, cleanup: &mut Cleanup);
    /// When a slot last changed, if it is fresh and not being edited.
    fn changed_at(&self, id: Id) -> Option<Revision>;

    /// Names a key that a slot gave. It runs the key's `Debug`.
    fn name(&self, key: Option<&Erased>) -> BuildName;
    fn has_listeners(&self) -> bool;
    /// Tells the listeners of a key that a slot gave.
    fn tell(&self, key: &Erased, guard: &mut dyn FnMut(&dyn Fn()));
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Table<K, V> {
    /// Makes a table, and enters it in the directory.
    pub(super) fn new(settings: Settings) -> Arc<Self> {
        let shards = live_shards();
        directory::add(|number| Self {
            hasher: NameHasher::default(),
            number,
            wait_limit: settings.wait_limit,
            label: Mutex::new(settings.label),
            is_retired: AtomicBool::new(false),
            derivers: Derivers::default(),
            listeners: Listeners::new(),
            shards: (0..shards).map(|it| Padded(RwLock::new(Shard::new(number, it)))).collect(),
        })
    }

    /// Its low half is what a shard knows, and its high half picks the shard.
    #[inline(always)]
    pub(super) fn hash(&self, key: &K) -> u64 {
        self.hasher.hash_one(key)
    }

    /// The value that `key` is served with, if any, for a caller that does not use it. It fails if
    /// another key has the same hash, so that only [`lock_key`](Self::lock_key) can tell.
    #[inline(always)]
    pub(super) fn serve(&self, hash: u64, key: &K) -> Result<Option<Arc<V>>, ()> {
        let shard = self.shard_for(hash).read();
        if StoredKey::<K>::is_plain() {
            let found = shard.find(
                hash as u32,
                #[inline(always)]
                |stored| stored.is(key),
            );
            return Ok(found.and_then(|(_, slot)| slot.serve()));
        }
        let Some((_, slot)) = shard.find(hash as u32, |_| true) else { return Ok(None) };
        let (stored, value) = (slot.content.key.clone(), slot.serve());
        drop(shard);
        if stored.is(key) { Ok(value) } else { Err(()) }
    }

    /// Locks the shard of `key`, and finds or adds its slot. The caller must not leave that unused.
    #[inline(always)]
    pub(super) fn lock_key(&self, hash: u64, key: &K) -> (Locked<'_, K, V>, Id) {
        if StoredKey::<K>::is_plain() {
            let mut shard = self.shard_for(hash).write();
            return match shard.find(
                hash as u32,
                #[inline(always)]
                |stored| stored.is(key),
            ) {
                Some((id, slot)) if !slot.is_being_edited => (shard, id),
                Some(_) => self.search(shard, hash, key),
                None => {
                    let id = shard.add(hash as u32, key, None);
                    (shard, id)
                }
            };
        }
        self.search(self.shard_for(hash).write(), hash, key)
    }

    /// Continues [`lock_key`](Self::lock_key). It lets go of the lock to compare or copy a key that
    /// is not plain, and to wait for an edit.
    #[inline(never)]
    fn search<'a>(
        &'a self,
        mut shard: Locked<'a, K, V>,
        hash: u64,
        key: &K,
    ) -> (Locked<'a, K, V>, Id) {
        let is_plain = StoredKey::<K>::is_plain();
        // A stored key that equals this one, or else its own copy for a new slot.
        let mut equal: Option<StoredKey<K>> = None;
        // Weak, as they are dropped under the lock.
        let mut different: Vec<Weak<K>> = Vec::new();
        loop {
            let address = |stored: &StoredKey<K>| stored.shared().map(|it| Arc::as_ptr(it).addr());
            let may_be_it = |stored: &StoredKey<K>| {
                if is_plain {
                    return stored.is(key);
                }
                different.iter().all(|other| Some(other.as_ptr().addr()) != address(stored))
            };
            match shard.find(hash as u32, may_be_it) {
                Some((id, slot))
                    if is_plain
                        || address(&slot.content.key) == equal.as_ref().and_then(address) =>
                {
                    if !slot.is_being_edited {
                        return (shard, id);
                    }
                    drop(shard);
                    wait_for_edit();
                }
                Some((_, slot)) => {
                    let stored = slot.content.key.clone();
                    drop(shard);
                    if stored.is(key) {
                        equal = Some(stored);
                    } else {
                        different.extend(stored.shared().map(Arc::downgrade));
                    }
                }
                None if is_plain || equal.is_some() => {
                    let id = shard.add(hash as u32, key, equal);
                    return (shard, id);
                }
                None => {
                    drop(shard);
                    equal = Some(StoredKey::new(key));
                }
            }
            shard = self.shard_for(hash).write();
        }
    }

    #[inline(always)]
    pub(super) fn lock(&self, id: Id) -> Locked<'_, K, V> {
        self.shards[shard_of(id)].0.write()
    }

    /// Returns the value that `key` is served with, and if there is one makes it a use of the current
    /// context. It misses a key that is not plain, or that is being edited.
    #[inline(never)]
    pub(super) fn use_served(
        &self,
        hash: u64,
        key: &K,
        flags: impl FnOnce(&BuildContext) -> u64,
    ) -> Option<Arc<V>> {
        if !StoredKey::<K>::is_plain() {
            return None;
        }
        let mut shard = self.shard_for(hash).write();
        let (id, slot) = shard.guess_mut(hash as u32)?;
        if !slot.content.key.is(key) || slot.is_being_edited {
            return None;
        }
        let value = slot.serve()?;
        BuildContext::with_current(|caller| record_use(caller, slot, Use::new(id, flags(caller))));
        Some(value)
    }

    /// Makes `key` a use of the current context, and returns the value that it is served with.
    #[inline(never)]
    pub(super) fn use_key(&self, hash: u64, key: &K, flags: u64) -> Option<Arc<V>> {
        self.with_key(hash, key, |slot, id, _| {
            BuildContext::with_current(|caller| {
                record_use(caller, slot, Use::new(id, flags));
                if let Some(user) = caller.user().filter(|_| !slot.is_served()) {
                    user.set(Flag::Missed, true);
                }
            });
            slot.serve()
        })
    }

    /// Runs `change` on the slot of `key`, which is added for it if there is none.
    #[inline(always)]
    pub(super) fn with_key<R>(
        &self,
        hash: u64,
        key: &K,
        change: impl FnOnce(&mut Slot<Pair<K, V>>, Id, &mut Cleanup) -> R,
    ) -> R {
        let mut cleanup = Cleanup::default();
        let (mut shard, id) = self.lock_key(hash, key);
        let changed = shard.change(id, &mut cleanup, |slot, cleanup| change(slot, id, cleanup));
        changed.expect("the slot has just been found")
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
        &self.shards[(hash >> 32) as usize & (self.shards.len() - 1)].0
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> AnyTable for Table<K, V> {
    fn wait_limit(&self) -> Duration {
        self.wait_limit
    }

    fn retire_if_empty(&self) {
        let is_empty = self.shards.iter().all(|Padded(shard)| shard.read().is_empty());
        if is_empty && !self.is_retired.swap(true, Relaxed) {
            directory::remove(self.number);
        }
    }

    fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }

    fn close(&self) {
        let mut cleanup = Cleanup::default();
        cleanup.check_closed(Id::new(self.number, 0));
        self.shards.iter().for_each(|Padded(shard)| shard.write().close());
        self.change_each(&mut cleanup, |_, _, _| ());
        self.listeners.clear();
    }

    fn is_closed(&self) -> bool {
        self.shards[0].0.read().is_closed
    }

    fn look(&self, id: Id, look: &mut dyn FnMut(&Slot)) {
        if let Some(slot) = self.shards[shard_of(id)].0.read().get(id) {
            look(slot);
        }
    }

    #[inline(always)]
    fn change(
        &self,
        id: Id,
        cleanup: &mut Cleanup,
        change: &mut dyn FnMut(&mut Slot, &mut Cleanup),
    ) {
        self.lock(id).change(id, cleanup, |slot, cleanup| change(slot, cleanup));
    }

    fn spread(&self, spread: &mut Spread, cleanup: &mut Cleanup) {
        let is_heard = spread.is_traced || self.listeners.are_there();
        while let Some(edge) = spread.peek().filter(|edge| edge.user.registry() == self.number) {
            spread.skip();
            let mut shard = self.lock(edge.user);
            if shard.get_mut(edge.user).is_none_or(|slot| edge.only_adds_doubt(slot)) {
                continue;
            }
            shard.change(edge.user, cleanup, |slot, cleanup| {
                if spread.reach(slot, edge, cleanup) && is_heard {
                    spread.notices.push(Notice::of(slot, edge.user, Some(edge.used)));
                }
            });
        }
    }

    #[inline(always)]
    fn changed_at(&self, id: Id) -> Option<Revision> {
        let shard = self.shards[shard_of(id)].0.read();
        let slot = shard.get(id)?;
        (slot.state == State::Fresh && !slot.is_being_edited).then_some(slot.changed_at)
    }

    fn name(&self, key: Option<&Erased>) -> BuildName {
        let key = key.and_then(|key| key.downcast_ref::<StoredKey<K>>());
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
