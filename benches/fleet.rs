//! The time from a deploy to the last of 20 followers, beside that to the last of 20 bare blocking
//! queries on the same keys. It starts three servers of the `consul` on the `PATH`.
//!
//! Each side has a prefix of its own, and they take turns, so only one is woken at a time. The
//! bare queries only read their answers. The followers' opener does nothing.
//!
//! It first times verifying a seal, beside reading every file. The release is the directory that
//! `ONCELOAD_CORPUS` names, or else a generated one. The argument `seal` or `deploy` runs one part.

#[path = "../tests/fleet/cluster.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod cluster;

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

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

/// Calls `visit` with each file below `directory`.
fn each_file(directory: &Path, visit: &mut impl FnMut(&Path)) {
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap() {
            kind if kind.is_dir() => each_file(&entry.path(), visit),
            kind if kind.is_file() => visit(&entry.path()),
            _ => {}
        }
    }
}

fn seals() {
    let release = tempfile::tempdir().unwrap();
    let write = |path: &Path, bytes: &[u8]| {
        let path = release.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and(fs::write(path, bytes)).unwrap();
    };
    if let Some(corpus) = env::var_os("ONCELOAD_CORPUS") {
        let mut copy =
            |file: &Path| write(file.strip_prefix(&corpus).unwrap(), &fs::read(file).unwrap());
        each_file(corpus.as_ref(), &mut copy);
    } else {
        (0..5_000).for_each(|n| write(format!("m{}/f{n}.pp", n / 20).as_ref(), &[b'#'; 4_000]));
    }
    Seal::write(&release).unwrap();
    let (mut files, mut bytes) = (0, 0);
    let round = |_| {
        let start = Instant::now();
        (files, bytes) = (0, 0);
        each_file(release.path(), &mut |file| {
            files += 1;
            bytes += fs::read(file).unwrap().len();
        });
        let reading = start.elapsed();
        Seal::verify(&release).unwrap();
        (reading.as_secs_f64() * 1e3, (start.elapsed() - reading).as_secs_f64() * 1e3)
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    println!("| Files | Bytes | Reading, ms | Verifying, ms | Ratio |\n|---|---|---|---|---|");
    println!("| {files} | {bytes} | {} |\n", summary(&rounds));
}

/// The medians of the peer's times, of ours, and of the ratios within each round.
fn summary(rounds: &[(f64, f64)]) -> String {
    format!(
        "{:.1} | {:.1} | {:.2}",
        median(rounds.iter().map(|(peer, _)| *peer).collect()),
        median(rounds.iter().map(|(_, ours)| *ours).collect()),
        median(rounds.iter().map(|(peer, ours)| ours / peer).collect()),
    )
}

fn main() {
    let is_asked = |part| env::args().any(|argument| argument == part);
    if !is_asked("deploy") {
        seals();
    }
    if !is_asked("seal") {
        deploys();
    }
}

fn deploys() {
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
            "| {environments} | {} | {} | {} |",
            size("environments/?recurse"),
            size("followers/node0?raw"),
            summary(&rounds),
        );
    }
}
