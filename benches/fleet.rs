//! The time from a deploy to the last of 20 followers, beside that to the last of 20 bare blocking
//! queries on the same keys. It starts three servers of the `consul` on the `PATH`.
//!
//! Each side has a prefix of its own, and they take turns, so only one is woken at a time. The
//! bare queries only read their answers. The followers' opener does nothing.

#[path = "../tests/fleet/cluster.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod cluster;

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use cluster::{Cluster, Server};
use onceload::deploy::{Command, Deployments, Release};
use onceload::fleet::{Fleet, Follower, Seal};

const FOLLOWERS: usize = 20;
const ROUNDS: usize = 21;
const LIMIT: Duration = Duration::from_secs(60);

/// The index that one watcher has reached, and when.
type Arrival = (u64, Instant);

struct Side {
    fleet: Fleet,
    arrivals: Receiver<Arrival>,
}

impl Side {
    fn new(cluster: &Cluster, prefix: &str, environments: usize) -> (Self, Sender<Arrival>) {
        let fleet = cluster.servers[cluster.leader()].fleet(prefix);
        for number in 0..environments {
            let name = format!("feature_branch_{number}");
            fleet.publish(Command::deploy(name, "3f2a", "3f2a")).unwrap();
        }
        let (arrive, arrivals) = mpsc::channel();
        (Self { fleet, arrivals }, arrive)
    }

    /// The milliseconds from calling `publish` until the last watcher has the deploy.
    fn time(&self) -> f64 {
        let start = Instant::now();
        let index =
            self.fleet.publish(Command::deploy("feature_branch_0", "3f2a", "3f2a")).unwrap();
        let arrivals = std::iter::repeat_with(|| self.arrivals.recv_timeout(LIMIT).unwrap());
        let times = arrivals.filter(|(seen, _)| *seen == index).map(|(_, time)| time);
        let last = times.take(FOLLOWERS).max().unwrap();
        // The followers' reports come afterwards, and must not fall in the other side's turn.
        thread::sleep(Duration::from_millis(400));
        (last - start).as_secs_f64() * 1e3
    }
}

/// Holds a blocking query until the benchmark ends.
fn query(server: &Server, prefix: &str, arrive: Sender<Arrival>) {
    let url = format!("http://{}/v1/kv/{prefix}/environments/?recurse", server.address());
    let agent = cluster::agent();
    let read = move |index: u64| -> Option<u64> {
        let mut answer = agent.get(format!("{url}&index={index}")).call().ok()?;
        answer.body_mut().read_to_vec().ok()?;
        let index = answer.headers().get("X-Consul-Index")?.to_str().ok()?.parse().ok()?;
        arrive.send((index, Instant::now())).ok().map(|()| index)
    };
    thread::spawn(move || std::iter::successors(Some(0), |&index| read(index)).count());
}

/// Starts a follower, and a thread that waits on its table as a compiler's would.
fn follow(fleet: &Fleet, root: &Path, node: &str, arrive: Sender<Arrival>) -> Follower {
    let table = Arc::new(Deployments::new(|_: &Release| Ok::<_, Infallible>(())));
    let follower = Follower::builder(fleet, node, root).keep_table(table.clone(), root.join(node));
    thread::spawn(move || {
        let mut seen = 0;
        loop {
            seen = table.wait_for_change(seen, Duration::MAX);
            let index = table.pin("feature_branch_0").map_or(0, |pinned| pinned.index());
            if arrive.send((index, Instant::now())).is_err() {
                break;
            }
        }
    });
    follower.unwrap()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let cluster = Cluster::start(3);
    println!(
        "| Environments | Listing, bytes | Report, bytes | Bare queries, ms | Followers, ms | Ratio |"
    );
    println!("|---|---|---|---|---|---|");
    for environments in [1, 20, 1_000] {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("3f2a")).unwrap();
        Seal::write(root.path().join("3f2a")).unwrap();
        let prefixes = [format!("queries{environments}"), format!("follows{environments}")];
        let [(bare, to_bare), (ours, to_ours)] =
            prefixes.each_ref().map(|prefix| Side::new(&cluster, prefix, environments));
        let servers = cluster.servers.iter().cycle().take(FOLLOWERS).enumerate();
        let start = |(number, server): (usize, &Server)| {
            query(server, &prefixes[0], to_bare.clone());
            let node = format!("node{number}");
            follow(&server.fleet(&prefixes[1]), root.path(), &node, to_ours.clone())
        };
        let _followers: Vec<_> = servers.map(start).collect();
        assert!(ours.fleet.wait(FOLLOWERS, LIMIT).unwrap().is_current());

        let rounds: Vec<_> = (0..ROUNDS).map(|_| (bare.time(), ours.time())).collect();
        let size =
            |key| cluster.servers[0].get(&format!("kv/{}/{key}", prefixes[1])).unwrap().len();
        println!(
            "| {environments} | {} | {} | {:.1} | {:.1} | {:.2} |",
            size("environments/?recurse"),
            size("followers/node0?raw"),
            median(rounds.iter().map(|(bare, _)| *bare).collect()),
            median(rounds.iter().map(|(_, ours)| *ours).collect()),
            median(rounds.iter().map(|(bare, ours)| ours / bare).collect()),
        );
    }
}
