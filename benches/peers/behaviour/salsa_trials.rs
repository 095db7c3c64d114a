//! The same trials for salsa, whose builders are tracked functions and not closures.

use std::panic::AssertUnwindSafe;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use rayon::prelude::*;
use salsa::{Database, DatabaseImpl, Setter};

use crate::trials::Trial;

pub const BLOCKING: [Trial; 5] = [race, nest, cycle, rayon_in_a_builder, invalidation];

/// Each trial has a process of its own.
static BUILDS: AtomicUsize = AtomicUsize::new(0);

#[salsa::input]
struct File {
    #[returns(copy)]
    text: u64,
}

fn race() -> String {
    #[salsa::tracked(returns(copy))]
    fn slow(_database: &dyn Database) -> u64 {
        BUILDS.fetch_add(1, Relaxed);
        thread::sleep(Duration::from_millis(500));
        1
    }
    let (database, start) = (DatabaseImpl::new(), &Barrier::new(8));
    thread::scope(|scope| {
        for _ in 0..8 {
            let handle = database.clone();
            scope.spawn(move || (start.wait(), slow(&handle)));
        }
    });
    BUILDS.load(Relaxed).to_string()
}

#[salsa::tracked(returns(copy))]
fn parse(database: &dyn Database, file: File) -> u64 {
    file.text(database)
}

#[salsa::tracked(returns(copy))]
fn page(database: &dyn Database, file: File) -> u64 {
    parse(database, file)
}

fn nest() -> String {
    let database = DatabaseImpl::new();
    assert_eq!(page(&database, File::new(&database, 1)), 1);
    "Works".to_owned()
}

fn cycle() -> String {
    #[salsa::tracked(returns(copy))]
    fn plain(database: &dyn Database) -> u64 {
        plain(database)
    }
    #[salsa::tracked(returns(copy), cycle_initial = |_, _, _| 0)]
    fn iterated(database: &dyn Database) -> u64 {
        3.min(iterated(database) + 1)
    }
    assert!(thread::spawn(|| plain(&DatabaseImpl::new())).join().is_err());
    assert_eq!(iterated(&DatabaseImpl::new()), 3);
    "Panics, or iterates to a fixed point".to_owned()
}

fn rayon_in_a_builder() -> String {
    #[salsa::tracked(returns(copy))]
    fn shared(_database: &dyn Database) -> u64 {
        rayon::yield_now();
        (1..=16u64).into_par_iter().sum()
    }
    let (first, pool) =
        (DatabaseImpl::new(), rayon::ThreadPoolBuilder::new().num_threads(1).build());
    let second = first.clone();
    pool.expect("a thread starts").join(move || shared(&first), move || shared(&second));
    "Works".to_owned()
}

fn invalidation() -> String {
    const SLOW: Duration = Duration::from_millis(500);
    #[salsa::tracked(returns(copy))]
    fn slow_page(database: &dyn Database, file: File) -> u64 {
        let text = page(database, file);
        if BUILDS.fetch_add(1, Relaxed) == 0 {
            thread::sleep(SLOW);
            BUILDS.fetch_add(1, Relaxed);
        }
        text
    }
    let mut database = DatabaseImpl::new();
    let (file, handle) = (File::new(&database, 0), database.clone());
    thread::spawn(move || salsa::Cancelled::catch(AssertUnwindSafe(|| slow_page(&handle, file))));
    while BUILDS.load(Relaxed) == 0 {
        thread::yield_now();
    }
    file.set_text(&mut database).to(1);
    let has_waited = BUILDS.load(Relaxed) == 2;
    assert_eq!(slow_page(&database, file), 1);
    if has_waited { "Works, but waits for the build" } else { "Works" }.to_owned()
}
