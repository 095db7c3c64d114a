//! The converger, fed listings by hand, and so with no Consul and no threads.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::{Board, Converger, Duty, Event, Mailbox};
use crate::deploy::{Command, Deployments, Release};
use crate::fleet::consul::{Entry, Listing};
use crate::fleet::serving::{Releases, TableTarget};
use crate::fleet::wanted::{self, Change, Code};
use crate::fleet::{Seal, Wanted};

/// The keys, as Consul would hold them.
#[derive(Clone, Default)]
struct Keys {
    index: u64,
    /// The publisher's clock.
    time: u64,
    entries: BTreeMap<String, Entry>,
}

impl Keys {
    /// One transaction, such as `a=r1 b=r1 c=`, where nothing after `=` retires.
    fn publish(&mut self, text: &str) -> &mut Self {
        (self.index, self.time) = (self.index + 10, self.time + 10);
        let steps: Vec<_> = text.split(' ').map(|step| step.split_once('=').unwrap()).collect();
        for (name, release) in &steps {
            let with = steps.iter().map(|it| it.0.to_owned()).filter(|it| it != name).collect();
            let code = Code::new(release.as_ref(), release).ok();
            let (id, time) = (format!("{}@{}", self.index, self.time), Some(self.time));
            let value = wanted::value(code, Change { id, time, with });
            self.put(name, &value);
        }
        self
    }

    fn put(&mut self, name: &str, value: &[u8]) {
        self.entries.insert(name.to_owned(), Entry::new(name, self.index, value));
    }
}

struct Machine {
    root: Arc<TempDir>,
    table: Arc<Deployments<()>>,
    converger: Converger<TableTarget<()>>,
    board: Arc<Board>,
    /// Each event, with what the table served when it was told.
    events: Arc<Mutex<Vec<(Event, String)>>>,
    opened: Arc<Mutex<Vec<String>>>,
}

fn served(table: &Deployments<()>) -> String {
    let snapshot = table.snapshot();
    let pairs = snapshot.releases().map(|it| format!("{}={}", it.name(), it.code_id()));
    pairs.collect::<Vec<_>>().join(" ")
}

fn add_release(root: &TempDir, release: &str) {
    let path = root.path().join("releases").join(release);
    fs::create_dir_all(&path).unwrap();
    Seal::write(path).unwrap();
}

impl Machine {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        for release in ["r1", "r2", "r3", "refused", "panics"] {
            add_release(&root, release);
        }
        Self::start(Arc::new(root))
    }

    fn start(root: Arc<TempDir>) -> Self {
        let (opened, events) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(Vec::new())));
        let log = opened.clone();
        let table = Arc::new(Deployments::new(move |release: &Release| {
            log.lock().push(format!("{}={}", release.name(), release.code_id()));
            match release.code_id() {
                "refused" => Err("the opener says no"),
                "panics" => std::panic::resume_unwind(Box::new(())),
                _ => Ok(()),
            }
        }));
        let (log, seen) = (events.clone(), table.clone());
        let listener = move |event| log.lock().push((event, served(&seen)));
        let board = Arc::new(Board::new("node".to_owned(), Box::new(listener)));
        let releases = Releases::new(&root.path().join("releases")).unwrap();
        fs::create_dir_all(root.path().join("state")).unwrap();
        let memory = root.path().join("state/served");
        let target =
            TableTarget::new(table.clone(), releases, &memory, Arc::new(|_| false)).unwrap();
        let remembered = target.remembered();
        let mut converger = Converger::new(target, board.clone(), Arc::new(Mailbox::new()));
        converger.restore(remembered);
        Self { root, table, converger, board, events, opened }
    }

    fn restart(self) -> Self {
        Self::start(self.root)
    }

    fn hear(&mut self, keys: &Keys) -> String {
        let entries = keys.entries.values().cloned().collect();
        self.converger.hear(Listing {
            index: keys.index,
            entries,
            exists: true,
            is_filtered: false,
        });
        self.converger.work(Instant::now());
        served(&self.table)
    }

    /// Lets enough time pass for every retry and an audit.
    fn later(&mut self) -> String {
        self.converger.work(Instant::now() + Duration::from_secs(3600));
        served(&self.table)
    }

    fn path(&self, path: &str) -> std::path::PathBuf {
        self.root.path().join(path)
    }

    fn state(&self, name: &str) -> String {
        let rows = self.board.rows();
        let row = rows.iter().find(|row| row.name() == name).expect(name);
        format!("{} {}", row.release().unwrap_or("-"), row.state())
    }

    /// The states that the table went through.
    fn history(&self) -> Vec<String> {
        let mut states: Vec<_> = self.events.lock().iter().map(|(_, it)| it.clone()).collect();
        states.dedup();
        states
    }

    fn count(&self, is_counted: fn(&Event) -> bool) -> usize {
        self.events.lock().iter().filter(|(event, _)| is_counted(event)).count()
    }
}

#[test]
fn a_release_that_will_not_open_is_reported_and_holds_back_no_other() {
    let failures = [("r9", "r9 is absent"), ("refused", "says no"), ("panics", "opener panicked")];
    for (release, why) in failures {
        let (mut machine, mut keys) = (Machine::new(), Keys::default());
        machine.hear(keys.publish("a=r1 b=r1"));
        keys.publish(&format!("a={release}")).publish("b=r2");
        assert_eq!(machine.hear(&keys), "a=r1 b=r2");
        assert_eq!(machine.table.pin("a").unwrap().index(), 10);
        let state = machine.state("a");
        assert!(state.starts_with("r1 failed: ") && state.contains(why), "{state}");
        assert_eq!(machine.state("b"), "r2 current");
        assert!(!machine.board.is_current());
        machine.later();
        assert_eq!(machine.count(|it| matches!(it, Event::Failed { .. })), 1);
    }
}

#[test]
fn a_transaction_waits_whole_for_its_absent_release_and_opens_the_rest_no_more_meanwhile() {
    let (mut machine, mut keys) = (Machine::new(), Keys::default());
    machine.hear(keys.publish("a=r1 b=r1 c=r1"));
    assert_eq!(machine.hear(keys.publish("a=r2 b=r9 c=")), "a=r1 b=r1 c=r1");
    assert_eq!(machine.state("c"), "r1 failed: it waits for b, to keep their transaction whole");
    machine.opened.lock().clear();
    machine.later();
    assert_eq!(*machine.opened.lock(), [""; 0]);

    add_release(&machine.root, "r9");
    machine.later();
    assert_eq!(machine.history(), ["a=r1 b=r1 c=r1", "a=r2 b=r9"]);
    assert!(machine.board.is_current());
}

#[test]
fn what_is_left_of_a_missed_transaction_switches_with_what_replaced_the_rest() {
    let (mut machine, mut keys) = (Machine::new(), Keys::default());
    machine.hear(keys.publish("a=r1 b=r1"));
    machine.hear(keys.publish("a=r2 b=r2").publish("b=r9"));
    machine.hear(keys.publish("b=r3"));
    assert_eq!(machine.history(), ["a=r1 b=r1", "a=r2 b=r3"]);
}

#[test]
fn a_new_machine_is_not_held_back_by_a_later_deploy_of_another_environment() {
    let mut keys = Keys::default();
    assert_eq!(Machine::new().hear(keys.publish("a=r1 b=r1").publish("b=r9")), "a=r1");
}

#[test]
fn neither_an_empty_listing_nor_a_backup_changes_anything_and_a_new_consul_is_obeyed() {
    let (mut machine, mut keys) = (Machine::new(), Keys::default());
    let backup = keys.publish("a=r1").clone();
    machine.hear(keys.publish("a=r2").publish("b=r2"));
    assert_eq!(machine.hear(&Keys::default()), "a=r2 b=r2");
    assert_eq!(machine.state("a"), "r2 unlisted: Consul has no key for it");
    machine.later();
    assert_eq!(machine.count(|it| matches!(it, Event::Unlisted { .. })), 2);

    assert_eq!(machine.hear(&backup), "a=r2 b=r2");
    assert!(machine.state("a").contains("restored from a backup"));
    let mut machine = machine.restart();
    assert_eq!(machine.hear(&backup), "a=r2 b=r2");

    let before = machine.table.index();
    let mut new = Keys { time: keys.time, ..Keys::default() };
    assert_eq!(machine.hear(new.publish("a=r3")), "a=r3 b=r2");
    assert_eq!(machine.table.pin("a").unwrap().index(), 10);
    assert!(machine.table.index() > before);
    // The old Consul's last backup has a higher index than the new one's deploy.
    assert_eq!(machine.hear(&keys), "a=r3 b=r2");
}

#[test]
fn a_publisher_whose_clock_is_behind_is_obeyed() {
    let (mut machine, mut keys) = (Machine::new(), Keys { time: 1000, ..Keys::default() });
    machine.hear(keys.publish("a=r1"));
    keys.time = 0;
    assert_eq!(machine.hear(keys.publish("a=r2")), "a=r2");
}

#[test]
fn a_table_takes_only_a_sealed_release_and_notices_when_it_is_replaced() {
    let (mut machine, mut keys) = (Machine::new(), Keys::default());
    machine.hear(keys.publish("a=r1"));
    fs::write(machine.path("releases/r2/more"), "").unwrap();
    assert_eq!(machine.hear(keys.publish("a=r2")), "a=r1");
    assert!(machine.state("a").contains("does not match its seal"));
    add_release(&machine.root, "r2");
    assert_eq!(machine.later(), "a=r2");

    fs::remove_file(machine.path("releases/r2/more")).unwrap();
    add_release(&machine.root, "r2");
    machine.later();
    assert!(!machine.board.is_current());
    machine.later();
    assert!(machine.state("a").contains("has been replaced"));
    machine.hear(keys.publish("a=r2"));
    assert_eq!(machine.state("a"), "r2 current");
    assert_eq!(*machine.opened.lock(), ["a=r1", "a=r2", "a=r2"]);
}

#[test]
fn a_restart_serves_what_was_served_and_a_missing_release_stops_no_other() {
    let (mut machine, mut keys) = (Machine::new(), Keys::default());
    machine.hear(keys.publish("feature=r2 old=r1 production=r1"));
    machine.hear(keys.publish("old=").publish("production=r9"));
    fs::remove_dir_all(machine.path("releases/r2")).unwrap();

    let mut machine = machine.restart();
    assert_eq!(served(&machine.table), "production=r1");
    assert!(!machine.board.is_current());
    add_release(&machine.root, "r2");
    assert_eq!(machine.later(), "feature=r2 production=r1");

    let mut machine = machine.restart();
    machine.hear(&keys);
    assert_eq!(*machine.opened.lock(), ["feature=r2", "production=r1"]);
    assert_eq!(machine.state("feature"), "r2 current");
}

#[test]
fn a_release_is_not_handed_over_for_deletion_while_a_restart_would_need_it() {
    let (mut machine, mut keys) = (Machine::new(), Keys::default());
    let is_displaced = |it: &Event| matches!(it, Event::Displaced(_));
    machine.hear(keys.publish("a=r1"));
    fs::rename(machine.path("state"), machine.path("aside")).unwrap();
    assert_eq!(machine.hear(keys.publish("a=r2")), "a=r2");
    assert!(machine.board.trouble(Duty::Remember).is_some());
    assert_eq!(machine.count(is_displaced), 0);

    fs::rename(machine.path("aside"), machine.path("state")).unwrap();
    machine.later();
    assert_eq!(machine.count(is_displaced), 1);
    assert_eq!(served(&machine.restart().table), "a=r2");
}

#[test]
fn a_change_made_behind_the_followers_back_is_undone() {
    let mut machine = Machine::new();
    machine.hear(Keys::default().publish("a=r1"));
    machine.table.apply(99, Command::deploy("a", machine.path("releases/r2"), "r2")).unwrap();
    machine.later();
    assert_eq!(machine.later(), "a=r1");
}

#[test]
fn a_key_that_cannot_be_obeyed_changes_nothing() {
    let deploy =
        |release| format!(r#"{{"version":1,"deploy":{{"release":"{release}","code_id":""}}}}"#);
    let cases = [
        (deploy("../releases/r2"), "no `..`"),
        (deploy("/"), "relative path"),
        (deploy("."), "names no directory"),
        (r#"{"version":2,"deploy":7}"#.to_owned(), "format version 2"),
        (r#"{"version":1}"#.to_owned(), "either `deploy` or `retire`"),
        ("r2".to_owned(), "malformed"),
        (String::new(), "malformed"),
    ];
    for (value, why) in cases {
        let (mut machine, mut keys) = (Machine::new(), Keys::default());
        machine.hear(keys.publish("a=r1"));
        keys.publish("c=r1").index += 1;
        keys.put("a", value.as_bytes());
        keys.index += 1;
        keys.put("../b", deploy("r2").as_bytes());
        assert_eq!(machine.hear(&keys), "a=r1 c=r1");
        assert!(machine.state("a").contains(why), "{}", machine.state("a"));
        assert!(machine.state("../b").contains("name cannot be"));
    }
}

#[test]
fn a_follower_converges_whatever_it_missed_and_shows_only_whole_transactions() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut machine, mut keys) = (Machine::new(), Keys::default());
        let mut backup = keys.publish("a=r1 b=r1 c=r1 d=r1").clone();
        let (mut histories, mut is_restored) = (Vec::new(), false);
        machine.hear(&keys);
        for _ in 0..25 {
            let mut release = || ["r1", "r2", "r3", "late", ""][random.usize(..5)];
            let (x, y) = (release(), release());
            match random.u8(..12) {
                0..3 => drop(keys.publish(&format!("a={x} b={x}"))),
                3 => drop(keys.publish(&format!("a={x} b={x} c={y}"))),
                4 => drop(keys.publish(&format!("c={x} d={y}"))),
                5 => drop(keys.publish(&format!("d={x}"))),
                6 => backup = keys.clone(),
                7 => {
                    keys.entries = backup.entries.clone();
                    is_restored = true;
                }
                8 => drop(machine.hear(&Keys::default())),
                9 => {
                    histories.extend(machine.history());
                    machine = machine.restart();
                    // A restart opens each release on its own, before anything is served.
                    machine.events.lock().clear();
                }
                _ => drop(machine.hear(&keys)),
            }
        }
        if is_restored {
            keys.publish("a=late b=late c= d=r2");
        }
        machine.hear(&keys);
        add_release(&machine.root, "late");
        let wanted = keys.entries.values().map(Wanted::from_entry);
        let wanted = wanted.filter_map(|it| Some(format!("{}={}", it.name(), it.release()?)));
        assert_eq!(machine.later(), wanted.collect::<Vec<_>>().join(" "), "seed {seed}");
        assert!(machine.board.is_current(), "seed {seed}");
        for state in histories.into_iter().chain(machine.history()) {
            let of = |name| state.split(' ').find_map(|pair| pair.strip_prefix(name));
            assert_eq!(of("a="), of("b="), "seed {seed}");
        }
    }
}
