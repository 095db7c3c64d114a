//! A thousand deploys under compiles, while Consul's leader and the followers are killed.
//!
//! Each follower is a process. Half are `fleet follow`, whose links this process compiles through.
//! The others are this test run again as a compiler with a table.

#[allow(dead_code, reason = "the test has its own `main`")]
#[path = "../../examples/hot_deploy.rs"]
mod hot_deploy;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, process, thread};

use onceload::deploy::Command;
use onceload::fleet::{Fleet, Follower, Seal};
use onceload::puppet::Environment;

use self::hot_deploy::{
    CodeIds, Result, Table, compile, compile_release, open_replacing, write_release,
};
use crate::cluster::{Cluster, Process, eventually};
use crate::machine::Shell;

const TEST: &str = "chaos::no_compile_fails_or_mixes_releases_and_all_end_on_the_same_ones";
/// Set to its name in a process that is to be a compiler.
const COMPILER: &str = "ONCELOAD_TEST_COMPILER";
const FOLLOWERS: usize = 20;
const DEPLOYS: u64 = 1_000;
/// The first two are always deployed together, and the third alone.
const NAMES: [&str; 3] = ["production", "twin", "feature"];
/// A rest between compiles, so that two cores can run 24 processes.
const REST: Duration = Duration::from_millis(200);

/// Prints `compiled` and the releases after each round of compiles, until it is killed.
fn be_a_compiler(node: &str) -> Result<()> {
    let (table, memory) =
        (Arc::new(Table::replacing(open_replacing)), Path::new(node).join("memory"));
    let is_restart = fs::read_to_string(&memory).is_ok_and(|it| it.contains("production"));
    let _follower = Follower::builder(&Fleet::from_env()?, node, "releases")
        .keep_table(table.clone(), memory)?;
    if !is_restart {
        eventually("the first deploy", || (table.snapshot().releases().len() == 3).then_some(()));
    }
    loop {
        let snapshot = table.snapshot();
        let releases = NAMES.map(|name| snapshot.get(name).expect("it is served").code_id());
        assert_eq!(releases[0], releases[1], "part of a transaction is served");
        for name in NAMES {
            compile(&table.pin(name).unwrap()).unwrap();
        }
        println!("compiled {}", releases.join(" "));
        thread::sleep(REST);
    }
}

/// Compiles as Puppet Server would, by resolving the link once. Returns the release.
fn compile_through(link: &Path) -> Result<String> {
    let env = Environment::builder(link).host(CodeIds).open()?;
    let release = env.path().file_name().unwrap().to_str().unwrap();
    compile_release(&env, release).map(|()| release.to_owned())
}

struct Node<'a> {
    root: &'a Path,
    name: String,
    address: String,
    has_links: bool,
    process: Option<Process>,
}

impl Node<'_> {
    fn start(&mut self) {
        let name = &self.name;
        fs::create_dir_all(self.root.join(name)).unwrap();
        let line = format!("follow --releases releases --environments {name} --node {name}");
        let mut command = Shell::at(&self.address).command(&format!("{line} --threads 1"));
        if !self.has_links {
            command = process::Command::new(env::current_exe().unwrap());
            command.args([TEST, "--exact", "--ignored", "--nocapture"]).env_clear();
            command
                .env("RAYON_NUM_THREADS", "1")
                .env(COMPILER, name)
                .env("CONSUL_HTTP_ADDR", &self.address);
        }
        let log = self.root.join(format!("{name}.log"));
        self.process = Some(Process::start(command.current_dir(self.root), &log));
    }

    fn log(&self) -> String {
        fs::read_to_string(self.root.join(format!("{}.log", self.name))).unwrap()
    }

    /// A compiler that meets a bad compile panics, and that fails the test here.
    fn check(&mut self) {
        let ended = self.process.as_mut().unwrap().0.try_wait().unwrap();
        let log = self.log();
        let said: Vec<_> = log.lines().filter(|line| !line.contains(" r0")).collect();
        let has_failed = ended.is_some() || log.contains("panicked");
        assert!(!has_failed, "{} failed:\n{}", self.name, said.join("\n"));
    }

    fn kill(&mut self) {
        self.check();
        self.process = None;
    }

    /// The releases that a compile gets now.
    fn releases(&self) -> Option<String> {
        if self.has_links {
            let link = |name| compile_through(&self.root.join(&self.name).join(name)).ok();
            return Some(NAMES.map(link).into_iter().collect::<Option<Vec<_>>>()?.join(" "));
        }
        Some(self.log().rsplit_once("compiled ")?.1.trim().to_owned())
    }
}

/// Compiles through every link until `done`, and returns how many compiles that was.
fn compile_through_links(root: &Path, done: &AtomicBool) -> usize {
    let mut compiles = 0;
    while !done.load(Ordering::Relaxed) {
        for node in (0..FOLLOWERS).step_by(2).map(|number| root.join(format!("node{number}"))) {
            compiles += NAMES.map(|name| compile_through(&node.join(name)).unwrap()).len();
        }
        thread::sleep(REST);
    }
    compiles
}

/// Stops the compiles even when the deploys fail.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        // `Relaxed`: the flag publishes nothing.
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
#[ignore = "needs Consul"]
fn no_compile_fails_or_mixes_releases_and_all_end_on_the_same_ones() -> Result<()> {
    if let Ok(node) = env::var(COMPILER) {
        return be_a_compiler(&node);
    }
    let scratch = tempfile::Builder::new().prefix("onceload").tempdir()?;
    let (root, mut cluster) = (scratch.path(), Cluster::start(3));
    let fleets: Vec<_> = cluster.servers.iter().map(|it| it.fleet("onceload")).collect();
    let deploy = |number, names: &[&str]| {
        drop(write_release(&root.join("releases"), number).unwrap());
        let release = format!("r{number:04}");
        Seal::write(root.join("releases").join(&release)).unwrap();
        let steps = names.iter().map(|name| Command::deploy(*name, &release, &release));
        let command = Command::transaction(steps);
        let publish = |fleet: &Fleet| fleet.publish(command.clone()).ok();
        eventually("a deploy is published", || fleets.iter().find_map(publish));
    };
    deploy(0, &NAMES);
    let node = |number: usize| Node {
        root,
        name: format!("node{number}"),
        address: cluster.servers[number % 3].address(),
        has_links: number.is_multiple_of(2),
        process: None,
    };
    let mut nodes: Vec<_> = (0..FOLLOWERS).map(node).collect();
    nodes.iter_mut().for_each(Node::start);
    let settle = |nodes: &[Node<'_>], releases: &str| {
        let wait = || fleets[0].wait(FOLLOWERS, Duration::from_secs(60)).ok();
        let status = eventually("Consul answers", wait);
        assert!(status.is_current() && status.nodes().len() == FOLLOWERS, "{status:#?}");
        for node in nodes {
            eventually(&node.name, || node.releases().filter(|it| it == releases));
        }
    };
    settle(&nodes, "r0000 r0000 r0000");

    let (done, mut random) = (AtomicBool::new(false), fastrand::Rng::with_seed(1));
    let through_links = thread::scope(|scope| {
        let (compiles, finish) =
            (scope.spawn(|| compile_through_links(root, &done)), Finish(&done));
        let (mut server, mut node) = (0, 0);
        for number in 1..=DEPLOYS {
            deploy(number, if number % 3 == 0 { &NAMES[2..] } else { &NAMES[..2] });
            match number % 200 {
                50 => {
                    server = cluster.leader();
                    cluster.servers[server].kill();
                }
                130 => {
                    cluster.servers[server].start();
                    cluster.servers[server].wait_until_ready();
                }
                _ => {}
            }
            match number % 20 {
                5 => {
                    node = random.usize(..FOLLOWERS);
                    nodes[node].kill();
                }
                15 => nodes[node].start(),
                _ => {}
            }
        }
        drop(finish);
        compiles.join().unwrap()
    });
    // Each compiler is asked first, so that one which has failed is not waited for.
    nodes.iter_mut().for_each(Node::check);
    settle(&nodes, "r1000 r1000 r0999");
    nodes.iter_mut().for_each(Node::kill);

    let rounds = nodes.iter().map(|node| node.log().matches("compiled ").count()).sum::<usize>();
    println!("{} compiles on tables, and {through_links} through links", rounds * NAMES.len());
    Ok(())
}
