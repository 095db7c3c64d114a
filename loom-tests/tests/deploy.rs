//! Every schedule of small races over the library's own `deploy` source.

#[allow(dead_code, unused_imports, reason = "the models use a part")]
#[path = "../../src/deploy/mod.rs"]
mod deploy;
// Included again, because its macros are private to the crate that it is in.
#[allow(dead_code, unused_imports, unused_macros, reason = "`deploy` uses a part")]
#[path = "../src/sync/mod.rs"]
mod sync;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use deploy::{Command, Deployments, Displaced, DrainError, Error, Release};
use loom::sync::atomic::{AtomicBool, Ordering::SeqCst};
use loom::thread::JoinHandle;
// The models' own sharing is not under test, so it is hidden from loom.
use std::sync::{Arc, Mutex};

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

    /// The snapshot of a table that has gone on to deploy "new" at index 2.
    fn later_snapshot(&self) -> Vec<u8> {
        let ahead = Self::new(self.root.clone());
        ahead.displace_old();
        let mut bytes = Vec::new();
        ahead.table.snapshot().persist(&mut bytes).unwrap();
        bytes
    }

    fn delete_old(&self) {
        self.old_deleted.store(true, SeqCst);
    }
}

/// Runs `race` under every schedule. It must end in each of `outcomes`, and in no other way.
fn model<R: Debug + Ord + Send + 'static>(
    outcomes: impl IntoIterator<Item = R>,
    race: fn(&Arc<World>) -> R,
) {
    let root = tempfile::tempdir().unwrap();
    for directory in ["old", "new"] {
        fs::create_dir(root.path().join(directory)).unwrap();
    }
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let tally = seen.clone();
    loom_tests::explore(None, move || {
        let outcome = race(&Arc::new(World::new(root.path().to_owned())));
        tally.lock().unwrap().insert(outcome);
    });
    assert_eq!(*seen.lock().unwrap(), BTreeSet::from_iter(outcomes));
}

fn spawn<R: Send + 'static>(world: &Arc<World>, job: fn(&World) -> R) -> JoinHandle<R> {
    let world = world.clone();
    loom_tests::spawn(move || job(&world))
}

/// Pins "web" while `displace` moves it to "new", and returns the index that was pinned.
fn pin_against(world: &Arc<World>, displace: impl FnOnce() -> Displaced) -> u64 {
    let compile = spawn(world, |world| {
        let pinned = world.table.pin("web").expect("the swap left a gap");
        assert!(matches!((&*pinned.code_id, pinned.index()), ("old", 1) | ("new", 2)));
        assert!(!pinned.deleted.load(SeqCst));
        pinned.index()
    });
    displace().drain(FOREVER).unwrap();
    world.delete_old();
    compile.join().unwrap()
}

#[test]
fn a_pin_racing_a_deploy_gets_one_whole_release_that_is_not_deleted() {
    model([1, 2], |world| pin_against(world, || world.displace_old()));
}

#[test]
fn a_pin_racing_a_restore_gets_one_whole_release_that_is_not_deleted() {
    model([1, 2], |world| {
        let bytes = world.later_snapshot();
        pin_against(world, || world.table.restore(&bytes[..]).unwrap().displaced()[0].clone())
    });
}

#[test]
fn a_snapshot_holds_all_of_a_transaction_or_none() {
    model([(1, true, false), (2, false, true)], |world| {
        let reader = spawn(world, |world| world.table.snapshot());
        let renamed = Command::deploy("www", world.root.join("new"), "new");
        world.table.apply(2, Command::transaction([Command::retire("web"), renamed])).unwrap();
        let seen = reader.join().unwrap();
        (seen.index(), seen.get("web").is_some(), seen.get("www").is_some())
    });
}

#[test]
fn a_drain_is_woken_by_the_last_of_two_pins() {
    model([false, true], |world| {
        let first = world.table.pin("web").unwrap();
        let second = first.clone();
        let old = world.displace_old();
        let compiles = [first, second].map(|pinned| loom_tests::spawn(move || drop(pinned)));
        let came_early = old.drain(Duration::ZERO).is_err();
        old.drain(FOREVER).unwrap();
        world.delete_old();
        compiles.into_iter().for_each(|compile| compile.join().unwrap());
        came_early
    });
}

#[test]
fn a_drain_is_woken_by_a_rollback() {
    model([2, 3], |world| {
        let _old = world.table.pin("web");
        let old = world.displace_old();
        // Pinned too, or dropping it would wake the drain whether or not the rollback does.
        let _new = world.table.pin("web");
        let rollback = spawn(world, |world| world.table.apply(3, world.deploy("old")));
        let before = world.table.index();
        assert!(matches!(old.drain(FOREVER), Err(DrainError::Served { .. })));
        rollback.join().unwrap().unwrap();
        before
    });
}

#[test]
fn of_a_deletion_and_a_rollback_exactly_one_happens() {
    model([(true, false), (false, true)], |world| {
        let old = world.displace_old();
        let rollback = spawn(world, |world| world.table.apply(3, world.deploy("old")));
        let deleted = old.drain_then(FOREVER, |_| world.delete_old());
        (deleted.is_ok(), rollback.join().unwrap().is_ok())
    });
}

/// The opener here never looks at the directory, so only the table can notice that it has gone.
#[test]
fn a_directory_that_is_really_deleted_is_never_served() {
    model([(true, false), (false, true)], |world| {
        let old = world.displace_old();
        // loom cannot see the files, so the rollback must go first for it to find any race.
        let deletion =
            loom_tests::spawn(move || old.drain_then(FOREVER, |it| fs::remove_dir(it).unwrap()));
        let rollback =
            world.table.apply(3, Command::deploy("web", world.root.join("old"), "unread"));
        let outcome = (deletion.join().unwrap().is_ok(), rollback.is_ok());
        fs::create_dir_all(world.root.join("old")).unwrap();
        outcome
    });
}

#[test]
fn a_directory_stays_banned_until_the_last_of_two_deletions_ends() {
    model([()], |world| {
        let old = world.displace_old();
        let twin = old.clone();
        let other = loom_tests::spawn(move || twin.drain_then(FOREVER, |_| ()).unwrap());
        let roll_back = |_: &_| world.table.apply(3, world.deploy("old"));
        let refused = old.drain_then(FOREVER, roll_back).unwrap();
        assert!(matches!(refused, Err(Error::Open { .. })));
        other.join().unwrap();
    });
}

#[test]
fn a_watcher_is_woken_by_an_apply_and_sees_it() {
    model([1, 2], |world| {
        let writer = spawn(world, World::displace_old);
        let before = world.table.index();
        assert_eq!(world.table.wait_for_change(1, FOREVER), 2);
        assert_eq!(world.table.pin("web").unwrap().index(), 2);
        writer.join().unwrap();
        before
    });
}

#[test]
fn a_watcher_is_woken_by_a_failed_comparison() {
    model([1, 2], |world| {
        let writer = spawn(world, |world| world.table.apply(2, world.deploy("new").if_index(0)));
        let before = world.table.index();
        assert_eq!(world.table.wait_for_change(1, FOREVER), 2);
        assert!(matches!(writer.join().unwrap(), Err(Error::Conflict { .. })));
        before
    });
}

#[test]
fn every_watcher_is_woken_by_a_restore() {
    model([[2, 2]], |world| {
        let bytes = world.later_snapshot();
        let watchers = [(); 2].map(|()| spawn(world, |it| it.table.wait_for_change(1, FOREVER)));
        world.table.restore(&bytes[..]).unwrap();
        watchers.map(|watcher| watcher.join().unwrap())
    });
}

#[test]
fn a_restore_racing_a_later_command_never_takes_the_index_back() {
    model([false, true], |world| {
        let bytes = world.later_snapshot();
        let writer = spawn(world, |world| world.table.apply(3, Command::retire("web")));
        let restored = world.table.restore(&bytes[..]);
        writer.join().unwrap().unwrap();
        assert!(matches!(restored, Ok(_) | Err(Error::OlderSnapshot { .. })));
        assert_eq!((world.table.index(), world.table.pin("web").is_some()), (3, false));
        restored.is_ok()
    });
}

#[test]
fn of_two_racing_comparisons_one_wins() {
    fn deploy_at(world: &World, index: u64) -> &'static str {
        match world.table.apply(index, world.deploy("new").if_index(1)) {
            Ok(applied) if applied.is_stale() => "stale",
            Ok(_) => "applied",
            Err(Error::Conflict { .. }) => "conflict",
            Err(error) => panic!("{error}"),
        }
    }
    model([["applied", "conflict"], ["stale", "applied"]], |world| {
        let later = spawn(world, |world| deploy_at(world, 3));
        let outcome = [deploy_at(world, 2), later.join().unwrap()];
        assert_eq!(world.table.index(), 3);
        outcome
    });
}
