//! The registry and its peers, each used as its manual suggests.

use std::sync::Arc;

use futures::future::LocalBoxFuture;
use onceload::Error;

/// Only the registry ever gives an error.
pub type Answer = Result<u64, Error>;

pub trait Table: Sync {
    /// Ends the cell of the rayon trial, to say what `in_parallel` does.
    const REMEDY: &str = "";

    fn new() -> Self;
    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer;

    /// Forgets a name. Returns `false` if the table cannot do that while it is shared.
    fn invalidate(&self, _name: &str) -> bool {
        false
    }

    /// How a builder is to run its own rayon work.
    fn in_parallel(work: impl FnOnce() -> u64 + Send) -> u64 {
        work()
    }
}

pub trait AsyncTable {
    fn new() -> Self;
    async fn get_or_init(&self, name: &str, build: LocalBoxFuture<'_, Answer>) -> Answer;
}

pub type Onceload = onceload::Registry<u64>;

impl Table for Onceload {
    const REMEDY: &str = ", with `isolate`";

    fn new() -> Self {
        Self::new()
    }

    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer {
        self.get_or_try_init(name, build).copied()
    }

    fn in_parallel(work: impl FnOnce() -> u64 + Send) -> u64 {
        onceload::isolate(work)
    }
}

impl AsyncTable for Onceload {
    fn new() -> Self {
        Self::new()
    }

    async fn get_or_init(&self, name: &str, build: LocalBoxFuture<'_, Answer>) -> Answer {
        self.get_or_try_init_async(name, || build).await.copied()
    }
}

pub type Live = onceload::LiveRegistry<str, u64>;

impl Table for Live {
    const REMEDY: &str = Onceload::REMEDY;

    fn new() -> Self {
        Self::new()
    }

    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer {
        self.get_or_try_init(name, build).map(|value| *value)
    }

    fn invalidate(&self, name: &str) -> bool {
        self.invalidate(name);
        true
    }

    fn in_parallel(work: impl FnOnce() -> u64 + Send) -> u64 {
        onceload::isolate(work)
    }
}

impl AsyncTable for Live {
    fn new() -> Self {
        Self::new()
    }

    async fn get_or_init(&self, name: &str, build: LocalBoxFuture<'_, Answer>) -> Answer {
        self.get_or_try_init_async(name, || build).await.map(|value| *value)
    }
}

pub type DashCells = dashmap::DashMap<String, Arc<once_cell::sync::OnceCell<Answer>>>;

impl Table for DashCells {
    fn new() -> Self {
        Self::new()
    }

    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer {
        let cell = Arc::clone(&self.entry(name.to_owned()).or_default());
        cell.get_or_init(build).clone()
    }

    fn invalidate(&self, name: &str) -> bool {
        self.remove(name);
        true
    }
}

pub type DashTokioCells = dashmap::DashMap<String, Arc<tokio::sync::OnceCell<Answer>>>;

impl AsyncTable for DashTokioCells {
    fn new() -> Self {
        Self::new()
    }

    async fn get_or_init(&self, name: &str, build: LocalBoxFuture<'_, Answer>) -> Answer {
        let cell = Arc::clone(&self.entry(name.to_owned()).or_default());
        cell.get_or_init(|| build).await.clone()
    }
}

pub type OnceMap = once_map::OnceMap<String, Answer>;

impl Table for OnceMap {
    fn new() -> Self {
        Self::new()
    }

    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer {
        self.insert_cloned(name.to_owned(), |_| build())
    }
}

pub type Moka = moka::sync::Cache<String, Answer>;

impl Table for Moka {
    fn new() -> Self {
        Self::builder().build()
    }

    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer {
        self.get_with_by_ref(name, build)
    }

    fn invalidate(&self, name: &str) -> bool {
        self.invalidate(name);
        true
    }
}

pub type MokaFuture = moka::future::Cache<String, Answer>;

impl AsyncTable for MokaFuture {
    fn new() -> Self {
        Self::builder().build()
    }

    async fn get_or_init(&self, name: &str, build: LocalBoxFuture<'_, Answer>) -> Answer {
        self.get_with_by_ref(name, build).await
    }
}

pub type QuickCache = quick_cache::sync::Cache<String, u64>;

impl Table for QuickCache {
    fn new() -> Self {
        Self::new(10_000)
    }

    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer {
        self.get_or_insert_with(name, build)
    }

    fn invalidate(&self, name: &str) -> bool {
        self.remove(name);
        true
    }
}

impl AsyncTable for QuickCache {
    fn new() -> Self {
        Table::new()
    }

    async fn get_or_init(&self, name: &str, build: LocalBoxFuture<'_, Answer>) -> Answer {
        self.get_or_insert_async(name, build).await
    }
}

pub type Papaya = papaya::HashMap<String, Answer>;

impl Table for Papaya {
    fn new() -> Self {
        Self::new()
    }

    fn get_or_init(&self, name: &str, build: &dyn Fn() -> Answer) -> Answer {
        self.pin().get_or_insert_with(name.to_owned(), build).clone()
    }

    fn invalidate(&self, name: &str) -> bool {
        self.pin().remove(name);
        true
    }
}
