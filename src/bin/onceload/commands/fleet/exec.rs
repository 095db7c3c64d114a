//! The command of `--exec`. What comes from Consul reaches it only in variables.
//!
//! A command that outlived its follower could finish after a later one, and undo its work. So:
//!
//! 1. A watchdog kills the command's process group as soon as the follower is gone.
//! 2. The command's standard input is an empty, locked file. A process that has left the group
//!    still holds that lock, and the next command waits for it.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use onceload::fleet::Switch;

const TICK: Duration = Duration::from_millis(5);
const LOCK: &str = ".onceload-1-exec";

pub struct Exec {
    command: OsString,
    limit: Duration,
    lock: PathBuf,
    /// Set when the program is to stop.
    stop: Arc<AtomicBool>,
}

impl Exec {
    pub fn new(command: OsString, limit: Duration, links: &Path, stop: Arc<AtomicBool>) -> Self {
        Self { command, limit, lock: links.join(LOCK), stop }
    }

    pub fn run(&self, switch: &Switch<'_>) -> Result<(), String> {
        let lock = self.lock().map_err(|error| {
            let path = self.lock.display();
            format!("the --exec command cannot lock {path}, which an earlier one may hold: {error}")
        })?;
        self.run_locked(switch, lock).map_err(|error| format!("the --exec command failed: {error}"))
    }

    fn lock(&self) -> io::Result<File> {
        let file = File::options().read(true).append(true).create(true).open(&self.lock)?;
        self.poll(|| match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            // A file system with no locks leaves the matter to the watchdog.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(())),
        })?;
        Ok(file)
    }

    fn run_locked(&self, switch: &Switch<'_>, lock: File) -> io::Result<()> {
        let (wanted, mut group) = (switch.wanted(), Group::start()?);
        let mut child = (group.shell().arg(&self.command))
            .env("ONCELOAD_ENVIRONMENT", wanted.name())
            .env("ONCELOAD_RELEASE", wanted.release().unwrap_or_default())
            .env("ONCELOAD_RELEASE_DIR", switch.path().unwrap_or("".as_ref()))
            .env("ONCELOAD_CODE_ID", wanted.code_id().unwrap_or_default())
            .stdin(lock)
            .spawn()?;
        let status = match self.poll(|| child.try_wait()) {
            Ok(status) => status,
            Err(why) => return group.kill(&mut child).and(child.wait()).and(Err(why)),
        };
        // The command has finished, so a daemon that it started must not hold up the next.
        drop(fs::remove_file(&self.lock));
        if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
    }

    /// Asks until there is an answer, the limit has passed or the program is to stop.
    fn poll<T>(&self, mut ask: impl FnMut() -> io::Result<Option<T>>) -> io::Result<T> {
        let start = Instant::now();
        let why = loop {
            match ask()? {
                Some(answer) => return Ok(answer),
                // `Relaxed`: the flag publishes nothing.
                None if self.stop.load(Ordering::Relaxed) => {
                    break "the follower is stopping".into();
                }
                None if start.elapsed() > self.limit => {
                    break format!("it ran for more than {} s", self.limit.as_secs_f64());
                }
                None => thread::sleep(TICK),
            }
        };
        Err(io::Error::other(why))
    }
}

/// A process group for one command and all that it starts. Its leader is the watchdog, which
/// reads a pipe that only the follower holds open.
#[cfg(unix)]
struct Group(Child);

#[cfg(unix)]
impl Group {
    fn start() -> io::Result<Self> {
        let mut watchdog = Self::shell_in(0);
        watchdog.arg("read -r line; kill -s KILL 0").stdin(std::process::Stdio::piped());
        watchdog.spawn().map(Self)
    }

    fn shell(&self) -> Command {
        Self::shell_in(self.0.id().cast_signed())
    }

    fn shell_in(group: i32) -> Command {
        let mut shell = Command::new("/bin/sh");
        std::os::unix::process::CommandExt::process_group(shell.arg("-c"), group);
        shell
    }

    fn kill(&mut self, command: &mut Child) -> io::Result<()> {
        use rustix::process::{Pid, Signal, kill_process_group};
        // The command itself may have left the group.
        command.kill()?;
        Ok(kill_process_group(Pid::from_child(&self.0), Signal::KILL)?)
    }
}

#[cfg(unix)]
impl Drop for Group {
    /// Ends the watchdog alone.
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

#[cfg(not(unix))]
struct Group;

#[cfg(not(unix))]
impl Group {
    fn start() -> io::Result<Self> {
        Ok(Self)
    }

    fn shell(&self) -> Command {
        let mut shell = Command::new("cmd");
        shell.arg("/C");
        shell
    }

    fn kill(&mut self, command: &mut Child) -> io::Result<()> {
        command.kill()
    }
}
