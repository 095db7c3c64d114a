//! Threads released together on a cold environment build everything exactly once.
//!
//! `ONCELOAD_CORPUS` names a real environment to race on, and `ONCELOAD_ROUNDS` the number of rounds.
#![cfg(feature = "puppet")]

mod site_support;

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;

use onceload::puppet::{Environment, Host, Kind};
use site_support::{EXAMPLE, Site};

fn together<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let barrier = Barrier::new(threads);
    let (barrier, work) = (&barrier, &work);
    std::thread::scope(|scope| {
        let start = |thread| {
            scope.spawn(move || {
                barrier.wait();
                work(thread)
            })
        };
        let running: Vec<_> = (0..threads).map(start).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn watched(test: impl FnOnce() + Send + 'static) {
    let (done, ended) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        test();
        done.send(()).unwrap();
    });
    assert_ne!(
        ended.recv_timeout(Duration::from_secs(1200)),
        Err(mpsc::RecvTimeoutError::Timeout),
        "it hangs"
    );
    thread.join().unwrap();
}

#[test]
fn no_private_loader_is_redefined() {
    watched(|| {
        let path = std::env::var_os("ONCELOAD_CORPUS").unwrap_or(EXAMPLE.into());
        let rounds = std::env::var("ONCELOAD_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
        let listed = Environment::open(&path).unwrap();
        let names: Vec<_> = listed
            .modules()
            .unwrap()
            .iter()
            .map(|module| format!("{} private", module.name()))
            .collect();
        for threads in [2, 16] {
            let mut waits = 0;
            for _ in 0..rounds {
                let env = Environment::open(&path).unwrap();
                let loaders = together(threads, |_| {
                    names.iter().map(|name| env.loader(name).unwrap()).collect::<Vec<_>>()
                });
                assert!(loaders.iter().all(|seen| *seen == loaders[0]));
                // Each module's two loaders, and their parent `environment`.
                assert_eq!(env.stats().loaders_built(), 2 * names.len() + 1);
                waits += env.stats().waits();
            }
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
    watched(|| {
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
            (
                stats.files_read(),
                stats.files_loaded(),
                stats.directories_listed(),
                stats.loaders_built(),
            )
        };
        let alone = race(1);
        for _ in 0..60 {
            assert_eq!(race(8), alone);
        }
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
    watched(|| {
        let gate = Arc::new(Barrier::new(2));
        let env = Environment::builder(EXAMPLE).host(Gate(Arc::clone(&gate))).open().unwrap();
        together(2, |thread| {
            if thread == 0 {
                return assert_eq!(
                    site_support::which(&env, Kind::Class, "ntp"),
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
