//! Threads released together on a cold environment build everything exactly once.
//!
//! `ONCELOAD_CORPUS` names a real environment to race on, and `ONCELOAD_ROUNDS` the number of rounds.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use onceload::puppet::{CheckOptions, Environment, Host, Kind};
use rayon::prelude::*;

use crate::support::number;
use crate::support::site::{EXAMPLE, Site, which};
use crate::support::threads::{together, watchdog_with_limit};

/// Long enough for the most rounds that anyone asks for.
const LIMIT: Duration = Duration::from_secs(1200);

/// Runs at least `least` rounds, each of which returns how often a thread waited for another, and
/// returns the numbers of rounds and of waits. Rounds without a wait show nothing about races, so
/// on a busy machine it goes on until there is one.
fn until_threads_meet(least: u64, mut round: impl FnMut() -> usize) -> (u64, usize) {
    let (mut rounds, mut waits) = (0, 0);
    while rounds < least || waits == 0 && rounds < 50_000 {
        waits += round();
        rounds += 1;
    }
    assert!(waits > 0, "the threads never met in {rounds} rounds");
    (rounds, waits)
}

#[test]
fn no_private_loader_is_redefined() {
    watchdog_with_limit(LIMIT, || {
        let path = std::env::var_os("ONCELOAD_CORPUS").unwrap_or(EXAMPLE.into());
        let listed = Environment::open(&path).unwrap();
        let names: Vec<_> = listed
            .modules()
            .unwrap()
            .iter()
            .map(|module| format!("{} private", module.name()))
            .collect();
        for threads in [2, 16] {
            let (rounds, waits) = until_threads_meet(number("ONCELOAD_ROUNDS", 200), || {
                let env = Environment::open(&path).unwrap();
                let loaders = together(threads, |_| {
                    names.iter().map(|name| env.loader(name).unwrap()).collect::<Vec<_>>()
                });
                assert!(loaders.iter().all(|seen| *seen == loaders[0]));
                // Each module's two loaders, and their parent `environment`.
                assert_eq!(env.stats().loaders_built(), 2 * names.len() + 1);
                env.stats().waits()
            });
            println!(
                "0 of {rounds} cold rounds hit the race ({threads} threads, {} modules, {waits} waits)",
                names.len()
            );
        }
    });
}

#[derive(Clone, Default)]
struct Tally(Arc<Mutex<HashMap<PathBuf, usize>>>);

impl Host for Tally {
    type Value = String;
    type Error = Infallible;

    fn instantiate(&self, path: &Path, text: &str) -> Result<String, Infallible> {
        *self.0.lock().unwrap().entry(path.to_owned()).or_default() += 1;
        std::thread::yield_now();
        Ok(text.to_owned())
    }
}

#[test]
fn each_directory_is_listed_and_each_file_instantiated_once() {
    watchdog_with_limit(LIMIT, || {
        let site = Site::example();
        site.write(
            "modules/many/manifests/init.pp",
            "class many { class inner {} }\nclass many::a {}\ndefine many::b {}",
        );
        let listed = site.open();
        let names: Vec<_> = Kind::all()
            .flat_map(|kind| listed.list(kind))
            .filter(|it| it.path().is_some())
            .collect();
        let race = |threads| {
            let tally = Tally::default();
            let env = site.builder().host(tally.clone()).open().unwrap();
            let values = together(threads, |thread| {
                let loader = env.loader("many private").unwrap();
                let mut order: Vec<_> = names.iter().enumerate().collect();
                order.rotate_left(thread % 2 * names.len() / 2);
                let value = |name: &onceload::puppet::Entity<'_>| {
                    loader.load(name.kind(), name.name()).unwrap().unwrap().value().unwrap()
                };
                order
                    .into_iter()
                    .map(|(at, name)| (at, std::ptr::from_ref(value(name)).addr()))
                    .collect::<HashMap<_, _>>()
            });
            assert!(values.iter().all(|seen| *seen == values[0]));
            assert!(tally.0.lock().unwrap().values().all(|count| *count == 1));
            let stats = env.stats();
            let work = (
                stats.files_read(),
                stats.files_loaded(),
                stats.directories_listed(),
                stats.loaders_built(),
            );
            (work, stats.waits())
        };
        let (alone, _) = race(1);
        until_threads_meet(60, || {
            let (work, waits) = race(8);
            assert_eq!(work, alone);
            waits
        });
    });
}

/// Stops in one module's file until it is let go.
struct Gate(Arc<Barrier>);

impl Host for Gate {
    type Value = ();
    type Error = Infallible;

    fn instantiate(&self, path: &Path, _: &str) -> Result<(), Infallible> {
        if path.ends_with("ntp/manifests/init.pp") {
            self.0.wait();
            self.0.wait();
        }
        Ok(())
    }
}

#[test]
fn a_slow_file_holds_up_no_other() {
    watchdog_with_limit(LIMIT, || {
        let gate = Arc::new(Barrier::new(2));
        let env = Environment::builder(EXAMPLE).host(Gate(Arc::clone(&gate))).open().unwrap();
        together(2, |thread| {
            if thread == 0 {
                return assert_eq!(
                    which(&env, Kind::Class, "ntp"),
                    "modules/ntp/manifests/init.pp"
                );
            }
            gate.wait();
            assert_eq!(env.link(["nginx"]).unwrap().unresolved(), 0);
            assert_eq!(env.loader("ntp private").unwrap().name(), "ntp private");
            gate.wait();
        });
    });
}

#[test]
fn workers_that_race_for_checks_and_questions_read_the_data_once_and_agree() {
    let site = Site::example();
    site.write("hiera.yaml", "version: 5");
    site.write("data/common.yaml", "ntp::prot: 1");
    watchdog_with_limit(LIMIT, move || {
        let ask = |env: &Environment, number: usize| match number % 2 {
            0 => format!("{:?}", env.check(&CheckOptions::new()).unwrap()),
            _ => format!("{:?}", env.affected(["data/common.yaml"]).unwrap()),
        };
        let alone = Environment::open(&site.root).unwrap();
        let expected: Vec<_> = (0..8).map(|number| ask(&alone, number)).collect();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        for _ in 0..5 {
            let env = Environment::open(&site.root).unwrap();
            let answers: Vec<_> =
                pool.install(|| (0..8).into_par_iter().map(|it| ask(&env, it)).collect());
            assert_eq!(answers, expected);
            assert_eq!(env.stats().files_read(), alone.stats().files_read());
        }
    });
}
