//! A module's own repository, opened as an environment that holds that module.

use std::path::PathBuf;

use super::metadata::Release;
use super::puppetfile::name_in;
use super::uninstalled::read;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::Files;
use crate::puppet::name::is_module_name;

/// Where rspec-puppet keeps the environment that a module's tests compile in.
pub(super) const FIXTURES: &str = "spec/fixtures";

pub(crate) struct Checkout {
    /// The module's name, which its directory need not have.
    pub name: String,
    /// Its dependencies, and the other modules that `.fixtures.yml` has its tests install.
    pub(super) needs: Vec<String>,
    pub(super) fixtures: PathBuf,
}

impl Checkout {
    pub(super) fn read(files: &Files) -> Result<Self> {
        let path = files.root().join("metadata.json");
        let refuse = |why: &str| {
            let message = format!("cannot take the module's name from it, as {why}");
            Error::Config { path: path.clone(), line: 1, message }
        };
        let release = Release::parse(&files.read(&path)?).map_err(|why| refuse(&why))?;
        let name = release.title.as_deref().map(name_in).filter(|it| is_module_name(it.as_bytes()));
        let name = name.ok_or_else(|| refuse("it has no `name` such as `author-module`"))?;

        let mut needs = Vec::new();
        for file in [".fixtures.yml", ".fixtures.yaml"] {
            needs.extend(
                fixture_names(&String::from_utf8_lossy(&read(files, file)?)).map(str::to_owned),
            );
        }
        needs.extend(release.requirements.into_iter().map(|it| it.module));
        Ok(Self { name: name.to_owned(), needs, fixtures: files.root().join(FIXTURES) })
    }
}

/// Every key of `.fixtures.yml` but its own words. The file is an ERB template, so it is not
/// always YAML.
fn fixture_names(text: &str) -> impl Iterator<Item = &str> {
    const OWN_WORDS: [&str; 12] = [
        "fixtures",
        "forge_modules",
        "repositories",
        "symlinks",
        "defaults",
        "repo",
        "ref",
        "branch",
        "scm",
        "flags",
        "subdir",
        "puppet_version",
    ];
    let lines =
        text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split('#').next());
    let keys =
        lines.flat_map(|line| line.split(['{', ','])).filter_map(|it| Some(it.split_once(':')?.0));
    keys.map(|key| key.trim().trim_matches(['"', '\'']))
        .filter(|key| is_module_name(key.as_bytes()) && !OWN_WORDS.contains(key))
}
