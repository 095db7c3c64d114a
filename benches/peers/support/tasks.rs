//! Warm async hits, beside the async peers.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use foldhash::fast::RandomState;
use futures::executor::block_on;

use crate::keys::Key;
use crate::tables::Onceload;
use crate::{Report, in_parallel, random_orders};

const LOOKUPS: usize = 1 << 15;
const THREADS: usize = 2;

pub fn hits(report: &mut Report) {
    let names = str::samples(600);
    let registry = Onceload::<str>::new();
    let ours = timer(&names, async |name| {
        *registry.get_or_init_async(name, || async { 1 }).await.unwrap()
    });

    let cells = dashmap::DashMap::<String, Arc<tokio::sync::OnceCell<u64>>, RandomState>::default();
    let cells = timer(&names, async |name| {
        // Reading under the shard's guard spares it a clone of the `Arc`.
        if let Some(value) = cells.get(name).and_then(|cell| cell.get().copied()) {
            return value;
        }
        let cell = Arc::clone(&cells.entry(name.to_owned()).or_default());
        *cell.get_or_init(|| async { 1 }).await
    });

    let moka =
        moka::future::Cache::<String, u64>::builder().build_with_hasher(RandomState::default());
    let moka = timer(&names, async |name| moka.get_with_by_ref(name, async { 1 }).await);

    let work = || (format!("async-hit/str/names={}/threads={THREADS}", names.len()), LOOKUPS);
    report.compare(work(), ("onceload", &ours), &ours);
    report.compare(work(), ("dashmap + tokio's OnceCell", &cells), &ours);
    report.compare(work(), ("moka future", &moka), &ours);
}

/// Builds all the names, and returns a function that times one task on each thread asking for them.
fn timer(names: &[String], look_up: impl AsyncFn(&str) -> u64 + Sync) -> impl Fn(u64) -> Duration {
    names.iter().for_each(|name| _ = block_on(look_up(name)));
    let orders = random_orders::<str>(names, LOOKUPS, THREADS);
    move |iterations| {
        in_parallel(THREADS, |id| {
            block_on(async {
                for _ in 0..iterations {
                    for name in &orders[id] {
                        black_box(black_box(&look_up)(name).await);
                    }
                }
            });
        })
    }
}
