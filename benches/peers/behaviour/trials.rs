//! The trials. Each returns its cell of the table, unless it hangs or crashes.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use onceload::Error;
use rayon::prelude::*;

use crate::tables::{Answer, AsyncTable, Table};

pub type Trial = fn() -> String;

pub const TRIALS: [&str; 6] = [
    "Builds in a race of 8",
    "A builder asks for another name",
    "A cycle",
    "An async cycle",
    "rayon in a builder",
    "An invalidation races a build",
];

/// All but the async trial.
pub fn blocking<T: Table>() -> [Trial; 5] {
    [race::<T>, nest::<T>, cycle::<T>, rayon_in_a_builder::<T>, invalidation::<T>]
}

fn describe(answer: Answer) -> String {
    match answer {
        Ok(_) => "Works".to_owned(),
        Err(Error::Cycle { .. }) => "Returns `Cycle`".to_owned(),
        Err(error) => error.to_string(),
    }
}

/// The builder is slow, so that every thread arrives while it runs.
fn race<T: Table>() -> String {
    let (table, builds, start) = (T::new(), AtomicUsize::new(0), Barrier::new(8));
    let build = || {
        builds.fetch_add(1, Relaxed);
        thread::sleep(Duration::from_millis(500));
        Ok(1)
    };
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                table.get_or_init("a", &build)
            });
        }
    });
    builds.into_inner().to_string()
}

/// It asks for many, so that some share the outer name's shard.
fn nest<T: Table>() -> String {
    let table = T::new();
    let inner = |name: u32| table.get_or_init(&name.to_string(), &|| Ok(1));
    describe(table.get_or_init("outer", &|| (0..1000).map(inner).sum()))
}

fn cycle<T: Table>() -> String {
    fn load(table: &impl Table, name: &str, other: &str) -> Answer {
        table.get_or_init(name, &|| load(table, other, name))
    }
    describe(load(&T::new(), "a", "b"))
}

/// Each of two joined lookups claims its name, and then needs the other's.
pub fn suspending<T: AsyncTable>() -> String {
    fn load<'a>(
        table: &'a impl AsyncTable,
        name: &'a str,
        other: &'a str,
    ) -> LocalBoxFuture<'a, Answer> {
        let build = async move {
            tokio::task::yield_now().await;
            load(table, other, name).await
        };
        Box::pin(table.get_or_init(name, Box::pin(build)))
    }
    let table = T::new();
    let both = futures::future::try_join(load(&table, "a", "b"), load(&table, "b", "a"));
    describe(futures::executor::block_on(both).map(|(a, _)| a))
}

/// Two sibling jobs ask for one name, whose builder lets rayon run another job, as any wait in
/// `par_iter` may. On a pool of one, that job is sure to be the sibling.
fn rayon_in_a_builder<T: Table>() -> String {
    let (table, builds) = (T::new(), AtomicUsize::new(0));
    let build = || {
        builds.fetch_add(1, Relaxed);
        Ok(T::in_parallel(|| {
            rayon::yield_now();
            (1..=16u64).into_par_iter().sum()
        }))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    let ask = || table.get_or_init("shared", &build);
    let (first, second) = pool.join(ask, ask);
    match builds.into_inner() {
        1 => describe(first.and(second)) + T::REMEDY,
        builds => format!("Builds {builds} times"),
    }
}

/// A page is built from a file. The file is edited and invalidated after its builder has read it,
/// and before that returns. Then both are looked up again.
fn invalidation<T: Table>() -> String {
    let (table, disk, meet) = (T::new(), AtomicU64::new(0), Barrier::new(2));
    let read = || Ok(disk.load(Relaxed));
    let read_slowly = || (read(), meet.wait(), meet.wait()).0;
    let page =
        |read: &dyn Fn() -> Answer| table.get_or_init("page", &|| table.get_or_init("file", read));
    let is_possible = thread::scope(|scope| {
        scope.spawn(|| page(&read_slowly));
        meet.wait();
        disk.store(1, Relaxed);
        (table.invalidate("file"), meet.wait()).0
    });
    let outcome = match (table.get_or_init("file", &read), page(&read)) {
        _ if !is_possible => "Needs `&mut`",
        (Ok(1), Ok(1)) => "Works",
        (Ok(1), _) => "Keeps what used the old value",
        _ => "Keeps the old value",
    };
    outcome.to_owned()
}
