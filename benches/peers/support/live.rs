//! The live registry and the peers that can also forget a key. All hand out an `Arc`.

use std::sync::Arc;

use foldhash::fast::RandomState;

use crate::keys::Key;
use crate::tables::{QuickCache, Table, quick_cache};

pub type Live<K> = onceload::LiveRegistry<K, u64>;

impl<K: ?Sized + Key> Table<K> for Live<K> {
    const NAME: &'static str = "onceload, live";

    fn forget_all(&mut self) {
        Self::clear(self);
    }

    fn new() -> Self {
        Self::new()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name).map(|value| *value)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        Table::get_or_init(self, name, build)
    }

    #[inline(always)]
    fn get_or_init(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        *self.get_or_init(name, build).unwrap()
    }
}

pub type DashArcs<K> = dashmap::DashMap<<K as ToOwned>::Owned, Arc<u64>, RandomState>;

impl<K: ?Sized + Key> Table<K> for DashArcs<K> {
    const NAME: &'static str = "dashmap of Arcs";

    fn forget_all(&mut self) {
        Self::clear(self);
    }

    fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        let value = Arc::clone(&*self.get(name)?);
        Some(*value)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        **self.entry(name.to_owned()).or_insert_with(|| Arc::new(build()))
    }
}

pub type MokaArcs<K> = moka::sync::Cache<<K as ToOwned>::Owned, Arc<u64>, RandomState>;

impl<K: ?Sized + Key> Table<K> for MokaArcs<K> {
    const NAME: &'static str = "moka of Arcs";

    /// Without the second call, it would leave the work to later lookups.
    fn forget_all(&mut self) {
        self.invalidate_all();
        self.run_pending_tasks();
    }

    fn new() -> Self {
        moka::sync::Cache::builder().build_with_hasher(RandomState::default())
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name).map(|value| *value)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        *self.get_with_by_ref(name, || Arc::new(build()))
    }
}

pub type QuickArcs<K> = QuickCache<K, Arc<u64>>;

impl<K: ?Sized + Key> Table<K> for QuickArcs<K> {
    const NAME: &'static str = "quick_cache of Arcs";

    fn forget_all(&mut self) {
        Self::clear(self);
    }

    fn new() -> Self {
        quick_cache::<K, _>()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name).map(|value| *value)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        *self.get_or_insert_with(name, || Ok::<_, ()>(Arc::new(build()))).unwrap()
    }
}
