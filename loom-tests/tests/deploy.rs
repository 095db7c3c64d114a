//! Every schedule of small races over the library's own `deploy` source.

#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/deploy/mod.rs"]
mod deploy;
// Included again, because its macros are private to the crate that it is in.
#[allow(dead_code, unused_imports, unused_macros, reason = "`deploy` uses a part")]
#[path = "../src/sync/mod.rs"]
mod sync;

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use deploy::{Command, Deployments, Displaced, DrainError, Error, Release};
use loom::sync::atomic::{AtomicBool, Ordering::SeqCst};
use loom::thread::{self, JoinHandle};
// The models' own sharing is not under test, so it is hidden from loom.
use std::sync::Arc;

const FOREVER: Duration = Duration::MAX;

/// An opened release. It needs its directory from when it is opened to the end of its `Drop`.
struct Code {
    code_id: String,
    /// Whether its directory has been deleted.
    deleted: Arc<AtomicBool>,
}

impl Drop for Code {
    fn drop(&mut self) {
        assert!(!self.deleted.load(SeqCst), "{} was deleted while in use", self.code_id);
    }
}

/// A table at index 1, in which "web" serves the directory "old".
struct World {
    table: Deployments<Code>,
    root: PathBuf,
    old_deleted: Arc<AtomicBool>,
}

impl World {
    fn new(root: PathBuf) -> Self {
        let old_deleted = Arc::new(AtomicBool::new(false));
        let old = old_deleted.clone();
        let table = Deployments::new(move |release: &Release| {
            let is_old = release.code_id() == "old";
            let deleted = if is_old { old.clone() } else { Arc::new(AtomicBool::new(false)) };
            if deleted.load(SeqCst) {
                return Err(io::Error::from(io::ErrorKind::NotFound));
            }
            Ok(Code { code_id: release.code_id().to_owned(), deleted })
        });
        let world = Self { table, root, old_deleted };
        world.table.apply(1, world.deploy("old")).unwrap();
        world
    }

    fn deploy(&self, directory: &str) -> Command {
        Command::deploy("web", self.root.join(directory), directory)
    }

    /// Deploys "new" at index 2.
    fn displace_old(&self) -> Displaced {
        self.table.apply(2, self.deploy("new")).unwrap().displaced()[0].clone()
    }

    fn delete_old(&self) {
        self.old_deleted.store(true, SeqCst);
    }
}

fn model(race: fn(&Arc<World>)) {
    let root = tempfile::tempdir().unwrap();
    for directory in ["old", "new"] {
        fs::create_dir(root.path().join(directory)).unwrap();
    }
    loom::model(move || {
        let root = root.path().to_owned();
        // loom's first thread has too small a stack for an unoptimised build.
        big_thread(move || race(&Arc::new(World::new(root)))).join().unwrap();
    });
}

fn big_thread<R: Send + 'static>(job: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    thread::Builder::new().stack_size(1 << 15).spawn(job).unwrap()
}

fn spawn<R: Send + 'static>(world: &Arc<World>, job: fn(&World) -> R) -> JoinHandle<R> {
    let world = world.clone();
    big_thread(move || job(&world))
}

#[test]
fn a_pin_racing_a_deploy_gets_one_whole_release_that_is_not_deleted() {
    model(|world| {
        let compile = spawn(world, |world| {
            let pinned = world.table.pin("web").expect("a deploy left a gap");
            assert!(matches!((&*pinned.code_id, pinned.index()), ("old", 1) | ("new", 2)));
            assert!(!pinned.deleted.load(SeqCst));
        });
        world.displace_old().drain(FOREVER).unwrap();
        world.delete_old();
        compile.join().unwrap();
    });
}

#[test]
fn a_drain_is_woken_by_the_last_of_two_pins() {
    model(|world| {
        let first = world.table.pin("web").unwrap();
        let second = first.clone();
        let old = world.displace_old();
        let compiles = [first, second].map(|pinned| big_thread(move || drop(pinned)));
        old.drain(FOREVER).unwrap();
        world.delete_old();
        compiles.into_iter().for_each(|compile| compile.join().unwrap());
    });
}

#[test]
fn a_drain_is_woken_by_a_rollback() {
    model(|world| {
        let _old = world.table.pin("web");
        let old = world.displace_old();
        // Pinned too, or dropping it would wake the drain whether or not the rollback does.
        let _new = world.table.pin("web");
        let rollback = spawn(world, |world| world.table.apply(3, world.deploy("old")));
        assert!(matches!(old.drain(FOREVER), Err(DrainError::Served { .. })));
        rollback.join().unwrap().unwrap();
    });
}

#[test]
fn of_a_deletion_and_a_rollback_exactly_one_happens() {
    model(|world| {
        let old = world.displace_old();
        let rollback = spawn(world, |world| world.table.apply(3, world.deploy("old")));
        let deleted = old.drain_then(FOREVER, |_| world.delete_old());
        assert_ne!(deleted.is_ok(), rollback.join().unwrap().is_ok());
    });
}

#[test]
fn a_watcher_is_woken_by_an_apply_and_sees_it() {
    model(|world| {
        let writer = spawn(world, World::displace_old);
        assert_eq!(world.table.wait_for_change(1, FOREVER), 2);
        assert_eq!(world.table.pin("web").unwrap().index(), 2);
        writer.join().unwrap();
    });
}

#[test]
fn every_watcher_is_woken_by_a_restore() {
    model(|world| {
        let ahead = World::new(world.root.clone());
        ahead.displace_old();
        let mut bytes = Vec::new();
        ahead.table.snapshot().persist(&mut bytes).unwrap();

        let watchers = [(); 2].map(|()| spawn(world, |it| it.table.wait_for_change(1, FOREVER)));
        world.table.restore(&bytes[..]).unwrap();
        assert_eq!(watchers.map(|watcher| watcher.join().unwrap()), [2, 2]);
    });
}

#[test]
fn of_two_racing_comparisons_one_wins() {
    fn is_stale(world: &World, index: u64) -> Result<bool, Error> {
        world.table.apply(index, world.deploy("new").if_index(1)).map(|applied| applied.is_stale())
    }
    model(|world| {
        let later = spawn(world, |world| is_stale(world, 3));
        let outcomes = (is_stale(world, 2), later.join().unwrap());
        assert!(matches!(
            outcomes,
            (Ok(false), Err(Error::Conflict { .. })) | (Ok(true), Ok(false))
        ));
        assert_eq!(world.table.index(), 3);
    });
}
