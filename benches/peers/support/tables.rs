//! The registry and its peers behind one trait, all with the same hasher.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::keys::Key;

/// A table of values by name. Each takes its cheapest route to a built name, inlined.
pub trait Table<K: ?Sized + Key>: Sync + Sized {
    const NAME: &'static str;

    fn new() -> Self;
    fn get(&self, name: &K) -> Option<u64>;
    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64;

    #[inline(always)]
    fn get_or_init(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        self.get(name).unwrap_or_else(|| self.insert(name, build))
    }

    /// Forgets every name. A table that cannot do so while it is shared is dropped.
    #[allow(dead_code, reason = "only the benchmark of times clears a table")]
    fn forget_all(&mut self) {
        *self = Self::new();
    }

    fn filled(names: &[K::Owned]) -> Self {
        let table = Self::new();
        for name in names {
            table.get_or_init(name.borrow(), || 1);
        }
        table
    }
}

pub type Onceload<K> = onceload::KeyedRegistry<K, u64>;

impl<K: ?Sized + Key> Table<K> for Onceload<K>
where
    Self: Sync,
{
    const NAME: &'static str = "onceload";

    fn new() -> Self {
        Self::new()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name).copied()
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        Table::get_or_init(self, name, build)
    }

    #[inline(always)]
    fn get_or_init(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        *self.get_or_init(name, build).unwrap()
    }
}

/// The floor: no synchronisation at all.
pub type Immutable<K> = HashMap<<K as ToOwned>::Owned, u64, RandomState>;

impl<K: ?Sized + Key> Table<K> for Immutable<K> {
    const NAME: &'static str = "immutable HashMap";

    fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name).copied()
    }

    fn insert(&self, name: &K, _: impl FnOnce() -> u64) -> u64 {
        panic!("an immutable map cannot add {name:?}")
    }

    fn filled(names: &[K::Owned]) -> Self {
        names.iter().map(|name| (name.clone(), 1)).collect()
    }
}

pub type DashCells<K> = dashmap::DashMap<<K as ToOwned>::Owned, Arc<OnceCell<u64>>, RandomState>;

impl<K: ?Sized + Key> Table<K> for DashCells<K> {
    const NAME: &'static str = "dashmap + Arc<OnceCell>";

    fn new() -> Self {
        Self::default()
    }

    /// Reads under the shard's guard, which spares it a clone of the `Arc`.
    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name)?.get().copied()
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        let cell = Arc::clone(&self.entry(name.to_owned()).or_default());
        *cell.get_or_init(build)
    }
}

pub type OnceMap<K> = once_map::OnceMap<<K as ToOwned>::Owned, u64, RandomState>;

impl<K: ?Sized + Key> Table<K> for OnceMap<K> {
    const NAME: &'static str = "once_map";

    fn new() -> Self {
        Self::with_hasher(RandomState::default())
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get_cloned(name)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        self.insert_cloned(name.to_owned(), |_| build())
    }
}

pub type Papaya<K> = papaya::HashMap<<K as ToOwned>::Owned, u64, RandomState>;

impl<K: ?Sized + Key> Table<K> for Papaya<K> {
    const NAME: &'static str = "papaya";

    /// By default a resize may be left half done, which slows every later read.
    fn new() -> Self {
        let builder = papaya::HashMap::builder().hasher(RandomState::default());
        builder.resize_mode(papaya::ResizeMode::Blocking).build()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.pin().get(name).copied()
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        *self.pin().get_or_insert_with(name.to_owned(), build)
    }
}

pub type Scc<K> = scc::HashIndex<<K as ToOwned>::Owned, u64, RandomState>;

impl<K: ?Sized + Key> Table<K> for Scc<K> {
    const NAME: &'static str = "scc HashIndex";

    fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.peek_with(name, |_, value| *value)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        *self.entry_sync(name.to_owned()).or_insert_with(build).get()
    }
}

pub type Moka<K> = moka::sync::Cache<<K as ToOwned>::Owned, u64, RandomState>;

impl<K: ?Sized + Key> Table<K> for Moka<K> {
    const NAME: &'static str = "moka";

    fn new() -> Self {
        moka::sync::Cache::builder().build_with_hasher(RandomState::default())
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        self.get_with_by_ref(name, build)
    }
}

pub type QuickCache<K, V = u64> =
    quick_cache::sync::Cache<<K as ToOwned>::Owned, V, quick_cache::UnitWeighter, RandomState>;

/// It is told to expect few keys, like the other tables, and is given room for any number.
pub fn quick_cache<K: ?Sized + Key, V: Clone>() -> QuickCache<K, V> {
    QuickCache::<K, V>::with(
        1024,
        1 << 40,
        Default::default(),
        Default::default(),
        Default::default(),
    )
}

impl<K: ?Sized + Key> Table<K> for QuickCache<K> {
    const NAME: &'static str = "quick_cache";

    fn new() -> Self {
        quick_cache::<K, _>()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.get(name)
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        self.get_or_insert_with(name, || Ok::<_, ()>(build())).unwrap()
    }
}

/// One lock round everything, builders included.
pub type OneLock<K> = Mutex<Immutable<K>>;

impl<K: ?Sized + Key> Table<K> for OneLock<K> {
    const NAME: &'static str = "Mutex<HashMap>";

    fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn get(&self, name: &K) -> Option<u64> {
        self.lock().get(name).copied()
    }

    fn insert(&self, name: &K, build: impl FnOnce() -> u64) -> u64 {
        *self.lock().entry(name.to_owned()).or_insert_with(build)
    }
}

/// Calls a generic function for each table that can be added to.
macro_rules! for_each_concurrent {
    ($function:ident::<$key:ty>($($argument:expr),*)) => {
        $function::<$key, $crate::tables::Onceload<$key>>($($argument),*);
        $function::<$key, $crate::tables::DashCells<$key>>($($argument),*);
        $function::<$key, $crate::tables::OnceMap<$key>>($($argument),*);
        $function::<$key, $crate::tables::Papaya<$key>>($($argument),*);
        $function::<$key, $crate::tables::Scc<$key>>($($argument),*);
        $function::<$key, $crate::tables::Moka<$key>>($($argument),*);
        $function::<$key, $crate::tables::QuickCache<$key>>($($argument),*);
        $function::<$key, $crate::tables::OneLock<$key>>($($argument),*);
    };
}
pub(crate) use for_each_concurrent;
