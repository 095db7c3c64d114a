//! The program as a pipeline runs it, and a machine that follows.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use onceload::fleet::Seal;
use tempfile::TempDir;

use crate::cluster::{Process, Server, eventually};
use crate::support::program::{PROGRAM, Ran, run};

/// A Consul with default settings, a shell that reaches it, and a machine that is yet to follow.
pub fn start() -> (Server, Shell, Machine) {
    let consul = Server::alone(serde_json::json!({}));
    let shell = Shell::at(&consul.address());
    (consul, shell, Machine::new())
}

/// Runs `onceload fleet` with these variables, and none of the caller's but the `PATH`.
#[derive(Clone)]
pub struct Shell(Vec<(String, String)>);

impl Shell {
    pub fn at(address: &str) -> Self {
        Self(Vec::new()).with("CONSUL_HTTP_ADDR", address)
    }

    pub fn with(&self, variable: &str, value: impl AsRef<Path>) -> Self {
        let pair = (variable.to_owned(), value.as_ref().to_str().unwrap().to_owned());
        Self(self.0.iter().cloned().chain([pair]).collect())
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs(self.0.clone());
        command.arg("fleet").args(line.split(' '));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line), b"")
    }

    /// Returns the index.
    #[track_caller]
    pub fn publish(&self, line: &str) -> u64 {
        self.run(line).exits(0).out.trim().parse().unwrap()
    }

    /// Publishes, and waits until the fleet is current.
    #[track_caller]
    pub fn roll_out(&self, line: &str) {
        self.publish(line);
        self.run("status --wait 90").exits(0);
    }

    /// Waits until the fleet is current with that many followers.
    #[track_caller]
    pub fn until_current(&self, followers: usize) -> Ran {
        self.run(&format!("status --wait 90 --followers {followers}")).exits(0)
    }

    /// Waits until the status has `text` and the fleet is not current.
    #[track_caller]
    pub fn until_status_has(&self, text: &str) -> Ran {
        eventually(text, || Some(self.run("status")).filter(|ran| ran.out.contains(text))).exits(1)
    }
}

/// A directory with `releases`, `environments` and a follower's `log`.
pub struct Machine(TempDir);

impl Machine {
    /// It has the releases `r1`, `r2` and `r3`.
    pub fn new() -> Self {
        let machine = Self(tempfile::Builder::new().prefix("onceload").tempdir().unwrap());
        fs::create_dir(machine.path("environments")).unwrap();
        for release in ["r1", "r2", "r3"] {
            machine.add(release, &[("manifests/site.pp", "notify { 'hello': }")]);
        }
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    /// The release appears whole and sealed.
    pub fn add(&self, release: &str, files: &[(&str, &str)]) {
        let (aside, place) = (self.path("copying"), self.path("releases").join(release));
        fs::create_dir(&aside).unwrap();
        for (path, text) in files {
            fs::create_dir_all(aside.join(path).parent().unwrap()).unwrap();
            fs::write(aside.join(path), text).unwrap();
        }
        Seal::write(&aside).unwrap();
        fs::create_dir_all(place.parent().unwrap()).unwrap();
        fs::rename(aside, place).unwrap();
    }

    pub fn command(&self, shell: &Shell, node: &str) -> Command {
        let mut command = shell.command("follow --releases releases --environments environments");
        command.args(["--node", node]).current_dir(self.path(""));
        command
    }

    pub fn follow(&self, shell: &Shell, node: &str, flags: &[&str]) -> Process {
        Process::start(self.command(shell, node).args(flags), &self.path("log"))
    }

    /// The release that the link of `name` leads to.
    pub fn link(&self, name: &str) -> Option<String> {
        let target = fs::read_link(self.path("environments").join(name)).ok()?;
        Some(target.strip_prefix(self.path("releases")).ok()?.to_str()?.to_owned())
    }

    #[track_caller]
    pub fn until_linked(&self, name: &str, release: &str) {
        eventually("the link is switched", || self.link(name).filter(|it| it == release));
    }

    /// All that is in `environments`, but for the follower's memory.
    pub fn entries(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("environments")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| name != ".onceload-1-served");
        names.sort();
        names
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::write(self.path(path), text).unwrap();
    }

    /// Seals a release again, after a change.
    pub fn seal(&self, release: &str) {
        Seal::write(self.path("releases").join(release)).unwrap();
    }

    #[track_caller]
    pub fn until_exists(&self, path: &str) {
        eventually(path, || self.path(path).exists().then_some(()));
    }

    #[track_caller]
    pub fn until_logged(&self, text: &str) {
        eventually(text, || self.read("log").contains(text).then_some(()));
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The follower's log:\n{}", self.read("log"));
        }
    }
}
