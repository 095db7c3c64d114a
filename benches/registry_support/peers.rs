//! The registry and its peers behind one trait, all with the same hasher.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

/// A table of values by name. Each takes its cheapest route to a built name, inlined.
pub trait Table: Sync + Sized {
    const NAME: &'static str;

    fn new() -> Self;
    fn get(&self, name: &str) -> Option<u64>;
    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64;

    #[inline(always)]
    fn get_or_init(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        self.get(name).unwrap_or_else(|| self.insert(name, build))
    }

    fn filled(names: &[String]) -> Self {
        let table = Self::new();
        for name in names {
            table.get_or_init(name, || 1);
        }
        table
    }
}

/// Names like Puppet's, of 7 to 30 bytes.
pub fn names(count: usize) -> Vec<String> {
    const MODULES: [&str; 6] = ["ntp", "apache", "postgresql", "stdlib", "nova", "openstacklib"];
    const PARTS: [&str; 5] = ["d", "config", "server::db", "params", "service"];
    (0..count).map(|n| format!("{}::{}{n}", MODULES[n % 6], PARTS[n % 5])).collect()
}

pub type Onceload = onceload::Registry<u64>;

impl Table for Onceload {
    const NAME: &'static str = "onceload";

    fn new() -> Self {
        Self::new()
    }

    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.get(name).copied()
    }

    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        Table::get_or_init(self, name, build)
    }

    #[inline(always)]
    fn get_or_init(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        *self.get_or_init(name, build).unwrap()
    }
}

/// The floor: no synchronisation at all.
pub type Immutable = HashMap<String, u64, RandomState>;

impl Table for Immutable {
    const NAME: &'static str = "immutable HashMap";

    fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.get(name).copied()
    }

    fn insert(&self, name: &str, _: impl FnOnce() -> u64) -> u64 {
        panic!("an immutable map cannot add {name}")
    }

    fn filled(names: &[String]) -> Self {
        names.iter().map(|name| (name.clone(), 1)).collect()
    }
}

pub type DashCells = dashmap::DashMap<String, Arc<OnceCell<u64>>, RandomState>;

impl Table for DashCells {
    const NAME: &'static str = "dashmap + Arc<OnceCell>";

    fn new() -> Self {
        Self::default()
    }

    /// Reads under the shard's guard, which spares it a clone of the `Arc`.
    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.get(name)?.get().copied()
    }

    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        let cell = Arc::clone(&self.entry(name.to_owned()).or_default());
        *cell.get_or_init(build)
    }
}

pub type OnceMap = once_map::OnceMap<String, u64, RandomState>;

impl Table for OnceMap {
    const NAME: &'static str = "once_map";

    fn new() -> Self {
        Self::with_hasher(RandomState::default())
    }

    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.get_cloned(name)
    }

    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        self.insert_cloned(name.to_owned(), |_| build())
    }
}

pub type Papaya = papaya::HashMap<String, u64, RandomState>;

impl Table for Papaya {
    const NAME: &'static str = "papaya";

    /// By default a resize may be left half done, which slows every later read.
    fn new() -> Self {
        let builder = papaya::HashMap::builder().hasher(RandomState::default());
        builder.resize_mode(papaya::ResizeMode::Blocking).build()
    }

    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.pin().get(name).copied()
    }

    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        *self.pin().get_or_insert_with(name.to_owned(), build)
    }
}

pub type Scc = scc::HashIndex<String, u64, RandomState>;

impl Table for Scc {
    const NAME: &'static str = "scc HashIndex";

    fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.peek_with(name, |_, value| *value)
    }

    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        *self.entry_sync(name.to_owned()).or_insert_with(build).get()
    }
}

pub type Moka = moka::sync::Cache<String, u64, RandomState>;

impl Table for Moka {
    const NAME: &'static str = "moka";

    fn new() -> Self {
        moka::sync::Cache::builder().build_with_hasher(RandomState::default())
    }

    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.get(name)
    }

    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        self.get_with_by_ref(name, build)
    }
}

/// One lock round everything, builders included.
pub type OneLock = Mutex<Immutable>;

impl Table for OneLock {
    const NAME: &'static str = "Mutex<HashMap>";

    fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn get(&self, name: &str) -> Option<u64> {
        self.lock().get(name).copied()
    }

    fn insert(&self, name: &str, build: impl FnOnce() -> u64) -> u64 {
        *self.lock().entry(name.to_owned()).or_insert_with(build)
    }
}

/// Calls a generic function for each table that can be added to.
macro_rules! for_each_concurrent {
    ($function:ident($($argument:expr),*)) => {
        $function::<$crate::peers::Onceload>($($argument),*);
        $function::<$crate::peers::DashCells>($($argument),*);
        $function::<$crate::peers::OnceMap>($($argument),*);
        $function::<$crate::peers::Papaya>($($argument),*);
        $function::<$crate::peers::Scc>($($argument),*);
        $function::<$crate::peers::Moka>($($argument),*);
        $function::<$crate::peers::OneLock>($($argument),*);
    };
}
pub(crate) use for_each_concurrent;
