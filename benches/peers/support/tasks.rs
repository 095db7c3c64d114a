//! Async lookups, beside the async peers.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use futures::executor::block_on;

use crate::keys::Key;
use crate::tables::{Onceload, QuickCache, quick_cache};
use crate::{Report, in_parallel, random_orders};

const NAMES: usize = 600;
const LOOKUPS: usize = 1 << 15;
const THREADS: usize = 2;

/// A table whose builders are async.
trait AsyncTable: Sync {
    const NAME: &'static str;

    fn new() -> Self;
    async fn get_or_init(&self, name: &str) -> u64;
}

impl AsyncTable for Onceload<str> {
    const NAME: &'static str = "onceload";

    fn new() -> Self {
        Self::new()
    }

    async fn get_or_init(&self, name: &str) -> u64 {
        *self.get_or_init_async(name, || async { 1 }).await.unwrap()
    }
}

type DashCells = dashmap::DashMap<String, Arc<tokio::sync::OnceCell<u64>>, RandomState>;

impl AsyncTable for DashCells {
    const NAME: &'static str = "dashmap + tokio's OnceCell";

    fn new() -> Self {
        Self::default()
    }

    async fn get_or_init(&self, name: &str) -> u64 {
        // Reading under the shard's guard spares it a clone of the `Arc`.
        if let Some(value) = self.get(name).and_then(|cell| cell.get().copied()) {
            return value;
        }
        let cell = Arc::clone(&self.entry(name.to_owned()).or_default());
        *cell.get_or_init(|| async { 1 }).await
    }
}

impl AsyncTable for QuickCache<str> {
    const NAME: &'static str = "quick_cache";

    fn new() -> Self {
        quick_cache::<str, _>()
    }

    async fn get_or_init(&self, name: &str) -> u64 {
        self.get_or_insert_async(name, async { Ok::<_, ()>(1) }).await.unwrap()
    }
}

type Moka = moka::future::Cache<String, u64, RandomState>;

impl AsyncTable for Moka {
    const NAME: &'static str = "moka future";

    fn new() -> Self {
        moka::future::Cache::builder().build_with_hasher(RandomState::default())
    }

    async fn get_or_init(&self, name: &str) -> u64 {
        self.get_with_by_ref(name, async { 1 }).await
    }
}

/// Compares each table with the registry, where `$timer` gives the function that times one.
macro_rules! compare_all {
    ($report:ident, $work:expr, $timer:ident($names:expr)) => {
        let ours = $timer::<Onceload<str>>($names);
        $report.compare($work, (<Onceload<str> as AsyncTable>::NAME, &ours), &ours);
        $report.compare($work, (DashCells::NAME, &$timer::<DashCells>($names)), &ours);
        $report.compare(
            $work,
            (<QuickCache<str>>::NAME, &$timer::<QuickCache<str>>($names)),
            &ours,
        );
        $report.compare($work, (Moka::NAME, &$timer::<Moka>($names)), &ours);
    };
}

pub fn hits(report: &mut Report) {
    let names = str::samples(NAMES);
    let label = format!("async-hit/str/names={NAMES}/threads={THREADS}");
    compare_all!(report, (label.clone(), LOOKUPS), hit_timer(&names));
}

pub fn builds(report: &mut Report) {
    let names = str::samples(NAMES);
    let label = format!("async-insert/names={NAMES}/threads=1");
    compare_all!(report, (label.clone(), NAMES), build_timer(&names));
}

async fn filled<T: AsyncTable>(names: &[String]) -> T {
    let table = T::new();
    for name in names {
        black_box(table.get_or_init(name).await);
    }
    table
}

/// Times one task on each thread asking for built names.
fn hit_timer<T: AsyncTable>(names: &[String]) -> impl Fn(u64) -> Duration {
    let table = block_on(filled::<T>(names));
    let orders = random_orders::<str>(names, LOOKUPS, THREADS);
    move |iterations| {
        in_parallel(THREADS, |id| {
            block_on(async {
                for _ in 0..iterations {
                    for name in &orders[id] {
                        black_box(black_box(&table).get_or_init(name).await);
                    }
                }
            });
        })
    }
}

/// Times making a table and filling it, but not dropping it.
fn build_timer<T: AsyncTable>(names: &[String]) -> impl Fn(u64) -> Duration {
    let once = |_| {
        let start = Instant::now();
        let _table = block_on(filled::<T>(names));
        start.elapsed()
    };
    move |iterations| (0..iterations).map(once).sum()
}
