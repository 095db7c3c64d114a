//! The builds under way in one registry, where the first lookups of a name meet.
//!
//! Whoever adds a name's slot holds its claim, and alone removes the slot.

use std::ptr;
use std::sync::Arc;

use super::build::Build;
use super::key::Key;
use super::shards::{Item, Shards};

/// Fixed, because dashmap's default grows with the machine, and each shard costs every registry
/// 128 bytes. A lock is held so briefly that this many keep dozens of threads apart.
const SHARDS: usize = 16;

pub(super) struct Slots<K: ?Sized>(Shards<Slot<K>>);

pub(super) struct Slot<K: ?Sized> {
    /// `None` if the build's name is the whole key, which saves an allocation.
    key: Option<Arc<K>>,
    build: Arc<Build>,
}

impl<K: ?Sized + Key> Slots<K> {
    pub(super) fn new() -> Self {
        Self(Shards::new(SHARDS))
    }

    /// Tells this registry from the others that have builds under way.
    pub(super) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// Adds a slot for `build`, or else returns the build that has one for `key`.
    #[inline(always)]
    pub(super) fn claim(&self, key: &K, build: &Arc<Build>) -> Result<(), Arc<Build>> {
        let own = Slot { key: (!K::IS_NAME).then(|| key.share()), build: Arc::clone(build) };
        self.0.add(build.hash, own, |other| other.is_for(key).then_some(other.build))
    }

    /// Removes a slot. The caller drops it, and with it perhaps a key.
    #[inline]
    pub(super) fn release(&self, build: &Arc<Build>) -> Option<Slot<K>> {
        self.0.remove(build.hash, build)
    }

    /// The key of `build`, while that has a slot here.
    pub(super) fn key_of(&self, build: &Arc<Build>) -> Option<Arc<K>> {
        self.0.read(build.hash, |slots| slots.iter().find(|slot| slot.build == *build)?.key.clone())
    }
}

impl<K: ?Sized + Key> Slot<K> {
    fn is_for(&self, key: &K) -> bool {
        match &self.key {
            Some(own) => *key == **own,
            None => self.build.name.is(&key.name()),
        }
    }
}

impl<K: ?Sized> Item for Slot<K> {
    type Id = Arc<Build>;

    fn id(&self) -> &Arc<Build> {
        &self.build
    }

    /// The lookup may go on to wait for the build, so it announces itself here.
    fn copy(&self) -> Self {
        self.build.latch.expect_waiter();
        Self { key: self.key.clone(), build: Arc::clone(&self.build) }
    }
}
