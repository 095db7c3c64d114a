//! Where a live registry keeps its values, and remembers the absent keys that builds have used.
//!
//! 1. A record and its key's node go together. The record is removed when the node goes stale or is
//!    dropped, and until then a record whose node has been dropped counts as absent.
//! 2. A kept value owns the node of its build, which owns the node of its key.
//! 3. A key has its record before its builder starts, and the value goes into that record or none.
//!    So a build whose key has been invalidated keeps nothing.

use std::any::TypeId;
use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use super::build::Build;
use super::context::BuildContext;
use super::key::Key;
use super::lookup::Store;
use super::roster::Place;
use super::shards::{Item, Shards};
use super::sync::{AtomicUsize, Ordering::Relaxed};
use super::uses::{Evict, Evicted, Node, next_serial};

/// Every hit locks a shard, so there are more of them than the slots have.
const SHARDS: usize = 64;

pub(super) struct Records<K: ?Sized, V> {
    shards: Shards<Record<K, V>>,
    /// How many records have a value. `Relaxed`, as it guards no data.
    len: AtomicUsize,
}

struct Record<K: ?Sized, V> {
    key: Arc<K>,
    node: Weak<Node>,
    /// The id of `node`.
    id: u64,
    kept: Option<Kept<V>>,
}

struct Kept<V> {
    value: Arc<V>,
    build: Arc<Node>,
    /// A serial number.
    published: u64,
}

/// What a build finds of a key: the node that it then uses, and any value.
struct Finding<V> {
    node: Arc<Node>,
    value: Option<Arc<V>>,
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Records<K, V> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { shards: Shards::new(SHARDS), len: AtomicUsize::new(0) })
    }

    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// The keys that have a value, in the order that they got it.
    pub(super) fn kept(&self) -> Vec<(Arc<K>, Arc<V>)> {
        let mut kept = self.shards.collect(|record| {
            let kept = record.kept.as_ref()?;
            Some((kept.published, (Arc::clone(&record.key), Arc::clone(&kept.value))))
        });
        kept.sort_unstable_by_key(|(published, _)| *published);
        kept.into_iter().map(|(_, pair)| pair).collect()
    }

    /// Every key that has a value, is being built, or has been used, with its node.
    pub(super) fn nodes(&self) -> Vec<(Arc<K>, Arc<Node>)> {
        self.shards.collect(|record| record.node.upgrade().map(|it| (Arc::clone(&record.key), it)))
    }

    /// Returns the value of `key`, and records the use if the caller is a build.
    #[inline(always)]
    pub(super) fn get(self: &Arc<Self>, hash: u32, key: &K) -> Option<Arc<V>> {
        match BuildContext::current_build() {
            None => self.find(hash, key, |record| Some(Arc::clone(&record.kept.as_ref()?.value))),
            Some(build) => self.get_for(build, hash, key),
        }
    }

    #[inline(never)]
    fn get_for(self: &Arc<Self>, build: Arc<Build>, hash: u32, key: &K) -> Option<Arc<V>> {
        let Finding { node, value } = self.find_or_add(hash, key);
        build.uses.record(&node);
        value
    }

    /// The node of `key`, if it has a value, is being built, or has been used.
    pub(super) fn node_of(&self, hash: u32, key: &K) -> Option<Arc<Node>> {
        self.find(hash, key, |record| record.node.upgrade())
    }

    /// What `pick`, which runs under the shard's lock, takes from the record of `key`.
    #[inline(always)]
    fn find<R>(&self, hash: u32, key: &K, pick: impl Fn(&Record<K, V>) -> Option<R>) -> Option<R> {
        if is_compared_by_std::<K>() {
            let pick =
                |record: &Record<K, V>| if *record.key == *key { pick(record) } else { None };
            return self.shards.read(hash, |records| records.find_map(pick));
        }
        let mut place = Place::START;
        loop {
            let (next, other, picked) = self.shards.read(hash, |records| {
                let (next, record) = records.after(place)?;
                Some((next, Arc::clone(&record.key), pick(record)))
            })?;
            if picked.is_some() && *key == *other {
                return picked;
            }
            place = next;
        }
    }

    fn find_or_add(self: &Arc<Self>, hash: u32, key: &K) -> Finding<V> {
        self.find(hash, key, Record::finding).unwrap_or_else(|| {
            let node = Node::new(Some((Arc::downgrade(self) as Weak<dyn Evict>, hash)));
            let own =
                Record { key: key.share(), node: Arc::downgrade(&node), id: node.id, kept: None };
            let rival = |other: Record<K, V>| other.finding().filter(|_| *key == *other.key);
            self.shards.add(hash, own, rival).err().unwrap_or(Finding { node, value: None })
        })
    }
}

/// Tells whether comparing keys runs none of the user's code, and so may be done under a lock. That
/// saves a hit two of its six atomic operations.
#[inline]
fn is_compared_by_std<K: ?Sized + 'static>() -> bool {
    macro_rules! is_one_of {
        ($($type:ty),*) => { $(TypeId::of::<K>() == TypeId::of::<$type>())||* };
    }
    is_one_of!(str, String, Path, PathBuf, OsStr, OsString, [u8], u32, u64, usize)
}

impl<K: ?Sized + Send + Sync + 'static, V: Send + Sync + 'static> Evict for Records<K, V> {
    fn evict(self: Arc<Self>, hash: u32, id: u64) -> Evicted {
        let record = self.shards.remove(hash, &id);
        let published = record.as_ref().map_or(0, Record::published);
        if published > 0 {
            self.len.fetch_sub(1, Relaxed);
        }
        // If the registry has just been dropped, `self` is the last owner of its values.
        Evicted { published, _remains: Box::new((record, self)) }
    }
}

impl<K: ?Sized, V> Drop for Records<K, V> {
    /// A value may hold older ones. Dropping the newest first keeps a chain from recursing.
    fn drop(&mut self) {
        let mut records = self.shards.collect(|record| Some(record.copy()));
        self.shards.clear();
        records.sort_unstable_by_key(|record| Reverse(record.published()));
    }
}

impl<K: ?Sized, V> Record<K, V> {
    /// The serial number of its value, or 0 if it has none.
    fn published(&self) -> u64 {
        self.kept.as_ref().map_or(0, |kept| kept.published)
    }

    fn finding(&self) -> Option<Finding<V>> {
        Some(match &self.kept {
            Some(kept) => {
                Finding { node: Arc::clone(&kept.build), value: Some(Arc::clone(&kept.value)) }
            }
            None => Finding { node: self.node.upgrade()?, value: None },
        })
    }
}

impl<K: ?Sized, V> Item for Record<K, V> {
    type Id = u64;

    fn id(&self) -> &u64 {
        &self.id
    }

    fn copy(&self) -> Self {
        let copy = |it: &Kept<V>| Kept { value: it.value.clone(), build: it.build.clone(), ..*it };
        Self {
            key: self.key.clone(),
            node: self.node.clone(),
            id: self.id,
            kept: self.kept.as_ref().map(copy),
        }
    }
}

/// The record that a lookup fills if it builds.
pub(super) struct Reservation<'a, K: ?Sized, V> {
    pub records: &'a Arc<Records<K, V>>,
    /// The node that the lookup found under its claim.
    pub node: Option<Arc<Node>>,
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Store<K, Arc<V>>
    for Reservation<'_, K, V>
{
    type Value = V;
    const IS_LIVE: bool = true;

    fn find(&self, hash: u32, key: &K) -> Option<Arc<V>> {
        self.records.get(hash, key)
    }

    /// Whatever it finds is a use of `build`, and so becomes one of the caller.
    fn find_or_reserve(&mut self, key: &K, build: &Arc<Build>) -> Option<Arc<V>> {
        let find = || self.records.find_or_add(build.hash, key);
        let Finding { node, value } = BuildContext::of(build).run(find);
        build.uses.record(&node);
        self.node = Some(node);
        value
    }

    fn publish(self, hash: u32, value: V, build: Option<&Arc<Node>>) -> Arc<V> {
        let value = Arc::new(value);
        if let (Some(key), Some(build)) = (&self.node, build)
            && build.add_user(key).is_some()
        {
            self.records.shards.update(hash, &key.id, |record| {
                let (value, build) = (Arc::clone(&value), Arc::clone(build));
                record.kept = Some(Kept { value, build, published: next_serial() });
                self.records.len.fetch_add(1, Relaxed);
            });
        }
        value
    }
}
