//! Puppet Server's own word on what it serves.
//!
//! 1. The only proof is the server's list of environments, with a path inside the release.
//! 2. It is asked for again at each roll call and every few seconds, and a failure voids it.
//! 3. A server that is running and too busy to answer keeps the proof that it has given.
//! 4. The list has the server's variables filled in, so it shows faults that no check could see before.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Problem;
use super::directory::Directory;
use crate::fleet::puppet_server::{Environments, Failure, PATIENCE, Settings};
use crate::fleet::{PuppetServer, seal};

const PERIOD: Duration = Duration::from_secs(10);
/// Two requests of this length fit in a roll call.
const GLANCE: Duration = Duration::from_secs(3);

pub(super) struct Proof {
    listed: Result<Environments, Problem>,
    due: Instant,
}

impl Proof {
    pub(super) fn new() -> Self {
        Self { listed: Err("Puppet Server has not been asked".to_owned()), due: Instant::now() }
    }

    /// Asks the server, and waits for its turn among the compiles.
    pub(super) fn ask(&mut self, server: &PuppetServer) {
        self.listed = server.environments(PATIENCE).map_err(|failure| failure.message);
        self.due = Instant::now() + PERIOD;
    }

    /// Asks the server if that is due, or if `is_urgent`.
    pub(super) fn renew(&mut self, server: &PuppetServer, is_urgent: bool) {
        if !is_urgent && self.listed.is_ok() && Instant::now() < self.due {
            return;
        }
        match server.environments(GLANCE) {
            Err(Failure { is_busy: true, .. }) if server.is_running(GLANCE) => {
                if self.listed.is_err() {
                    self.ask(server);
                }
            }
            answer => self.listed = answer.map_err(|failure| failure.message),
        }
        self.due = Instant::now() + PERIOD;
    }

    /// Whether the server has onceload's cure, with which no flush is put off or lost.
    pub(super) fn is_cured(&self) -> bool {
        self.listed.as_ref().is_ok_and(|it| it.onceload)
    }

    /// The directories of modules that the follower's environments have outside the releases.
    pub(super) fn global_modules(&self, links: &Directory) -> BTreeSet<&Path> {
        let is_outside = |path: &&PathBuf| !path.starts_with(&links.releases.root);
        let all = self.listed.iter().flat_map(|it| it.environments.values());
        let own = all.map(|it| &it.settings).filter(|it| !it.paths().all(|it| is_outside(&it)));
        own.flat_map(|it| &it.modulepath).filter(is_outside).map(PathBuf::as_path).collect()
    }

    /// Fails unless the server has shown that it serves `name` from `release`, or else from none.
    pub(super) fn confirm(
        &self,
        name: &str,
        release: Option<&str>,
        links: &Directory,
    ) -> Result<(), Problem> {
        let listed = self.listed.as_ref().map_err(Clone::clone)?;
        let settings = listed.environments.get(name).map(|it| &it.settings);
        let paths = || settings.into_iter().flat_map(|it| it.paths());
        let releases = &links.releases.root;
        if let Some((settings, release)) = settings.zip(release.map(|it| releases.join(it)))
            && paths().any(|path| path.starts_with(&release))
        {
            return check_manifest(settings, &release).and(check_config_version(settings));
        }
        if let Some(other) = paths().find(|path| path.starts_with(releases)) {
            return Err(format!(
                "Puppet Server still reads another release; a busy multithreaded server needs \
                 onceload's cure in its ruby-load-path. It lists {}",
                other.display()
            ));
        }
        if release.is_none() {
            return Ok(());
        }
        let is_through_link = |path: &PathBuf| {
            let mut folders = path.ancestors().filter(|it| it.ends_with(name));
            folders.any(|it| it.parent().is_some_and(|parent| links.is_at(parent)))
        };
        let directory = links.path().display();
        Err(match settings {
            Some(_) if paths().any(is_through_link) => "Puppet Server does not resolve the link; \
                 set `versioned_environment_dirs = true` in its puppet.conf, and reload it"
                .to_owned(),
            Some(settings) => format!(
                "Puppet Server lists no path in the release; its environmentpath must start with \
                 {directory}, and the modulepath or the manifest must lie in the release. \
                 It lists {}",
                settings.manifest.display()
            ),
            None => format!(
                "Puppet Server does not list the environment; its environmentpath must have \
                 {directory}, and a name may have only letters, digits and `_`"
            ),
        })
    }
}

/// A site that has a classifier may do without the default manifest, but not without one that it names.
fn check_manifest(settings: &Settings, release: &Path) -> Result<(), Problem> {
    let manifest = &settings.manifest;
    if manifest.starts_with(release) || !manifest.is_absolute() || manifest.exists() {
        return Ok(());
    }
    let text = seal::read_file(&release.join("environment.conf")).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    if !text.lines().filter_map(|it| it.split_once('=')).any(|(key, _)| key.trim() == "manifest") {
        return Ok(());
    }
    Err(format!("Puppet Server's `manifest` is {}, which does not exist", manifest.display()))
}

fn check_config_version(settings: &Settings) -> Result<(), Problem> {
    // A command with a fallback may succeed without its first program.
    let command = settings.config_version.as_deref().filter(|it| !it.contains("||"));
    let ends_word = |c: char| c.is_whitespace() || ";|&<>".contains(c);
    let program = command.and_then(|it| it.split(ends_word).next()).unwrap_or_default();
    let is_plain_path = program.starts_with('/') && !program.contains(['\'', '"', '\\', '*', '?']);
    let is_runnable = |it: Metadata| it.is_file() && seal::is_executable(&it);
    if cfg!(unix) && is_plain_path && !fs::metadata(program).is_ok_and(is_runnable) {
        return Err(format!("Puppet Server's `config_version` {program} is no executable file"));
    }
    Ok(())
}
