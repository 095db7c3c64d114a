//! `onceload.toml`, which holds an environment's flags so that CI, a hook and a laptop agree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use onceload::puppet::PuppetVersion;
use serde::Deserialize;
use serde::de::{Deserializer, Error as _};

use crate::Failure;
use crate::args::{Format, MOST_THREADS, puppet_version};

pub const FILE_NAME: &str = "onceload.toml";
/// Parsed TOML takes up to a hundred times the room of its text.
const MAX_BYTES: u64 = 1 << 20;

/// Each key stands for the long flag of its name. Paths in it start at the environment.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "threads")]
    pub threads: Option<u16>,
    pub json: bool,
    pub modulepath: Option<Vec<PathBuf>>,
    pub basemodulepath: Vec<PathBuf>,
    pub hiera_config: Option<PathBuf>,
    pub server_dir: Option<PathBuf>,
    /// This key has no flag.
    pub yaml_backends: Vec<String>,
    /// This key has no flag.
    pub hostname_facts: Vec<String>,
    pub no_index: bool,
    pub assume_unchanged: bool,
    pub reachable_from: Vec<String>,
    pub ignore: Vec<String>,
    pub disable: Vec<String>,
    pub deny: Vec<String>,
    pub format: Option<Format>,
    #[serde(deserialize_with = "puppet")]
    pub puppet: PuppetVersion,
    pub allow_uninstalled: Option<bool>,
    pub baseline: Option<PathBuf>,
    pub dynamic: bool,
    pub legacy_facts: bool,
    /// This table has no flag. It has the class that each of the site's own functions includes.
    pub includers: BTreeMap<String, ClassPattern>,
    pub exclude: Vec<PathBuf>,
}

/// A class's name with one `{}` for a function's argument.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct ClassPattern(pub String);

impl TryFrom<String> for ClassPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let has_one_place = text.matches("{}").count() == 1;
        has_one_place
            .then_some(Self(text))
            .ok_or("expected a name with one `{}`, such as \"role::{}\"")
    }
}

impl Config {
    /// The file in `env`, or the defaults if there is none.
    pub fn read(env: &Path) -> Result<Self, Failure> {
        let path = env.join(FILE_NAME);
        let fail = |why: String| Failure::Other(format!("{}{why}", path.display()));
        // Reading a FIFO or a device might never end.
        let text = match fs::metadata(&path) {
            Ok(found) if found.len() > MAX_BYTES => {
                Err(io::Error::other("it is over the limit of 1 MiB"))
            }
            Ok(found) if found.is_file() => fs::read_to_string(&path),
            Ok(_) => Err(io::Error::other("it is not a regular file")),
            // If the environment itself is at fault, opening it gives the better message.
            Err(_) if path.symlink_metadata().is_err() => return Ok(Self::default()),
            Err(error) => Err(error),
        };
        let text = text.map_err(|error| fail(format!(": cannot read it: {error}")))?;
        let config: Self = toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
            let source: String =
                text.lines().nth(line - 1).unwrap_or("").chars().take(80).collect();
            fail(format!(":{line}: in `{}`: {}", source.trim(), error.message()))
        })?;
        if config.no_index && config.assume_unchanged {
            return Err(fail(": `no-index` and `assume-unchanged` cannot both be true".to_owned()));
        }
        if config.json && config.format.is_some_and(|format| format != Format::Json) {
            return Err(fail(": `json` and `format` ask for different formats".to_owned()));
        }
        Ok(config)
    }
}

fn puppet<'de, D: Deserializer<'de>>(value: D) -> Result<PuppetVersion, D::Error> {
    /// On the command line there is no difference between the two, so either will do.
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected 7 or 8")]
    enum Major {
        Number(i64),
        Text(String),
    }
    let major = match Major::deserialize(value)? {
        Major::Number(number) => number.to_string(),
        Major::Text(text) => text,
    };
    puppet_version(&major).map_err(D::Error::custom)
}

fn threads<'de, D: Deserializer<'de>>(value: D) -> Result<Option<u16>, D::Error> {
    let count = u16::try_from(i64::deserialize(value)?).ok();
    let count = count.filter(|count| (1..=MOST_THREADS).contains(count));
    count.map(Some).ok_or_else(|| D::Error::custom(format!("expected 1 to {MOST_THREADS}")))
}
