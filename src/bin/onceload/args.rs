//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use onceload::puppet::{Kind, PuppetVersion};
use serde::Deserialize;

use crate::Failure;
use crate::commands::questions::{affected, unused, uses};
use crate::config::Config;

pub const MOST_THREADS: u16 = 1024;

const EXAMPLES: &str = "\
Examples:
  onceload check environments/production
  onceload which environments/production function stdlib::merge --explain
  onceload link environments/production role::web --files
  onceload index build environments/production

Exit status: 1 if a check finds a problem, an index is damaged or a name is not found;
2 for a wrong call or an unreadable environment; otherwise 0.";

/// Shows where Puppet finds each name, and which references would fail
#[derive(Parser)]
#[command(name = "onceload", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// Use N threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(MOST_THREADS)))]
    pub threads: Option<u16>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
    /// Use these directories in place of environment.conf's modulepath
    #[arg(long, global = true, value_name = "DIR:DIR")]
    pub modulepath: Option<OsString>,
    /// What $basemodulepath stands for [default: nothing]
    #[arg(long, global = true, value_name = "DIR:DIR")]
    pub basemodulepath: Option<OsString>,
    /// The server's global hiera.yaml
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub hiera_config: Option<PathBuf>,
    /// Where ENV lies on the server, so that an absolute datadir below it is read from ENV
    #[arg(long, global = true, value_name = "PATH")]
    pub server_dir: Option<PathBuf>,
    /// Follow the rules of this version of Puppet; OpenVox 8 is 8 [default: 7]
    #[arg(long, global = true, value_name = "VERSION", value_parser = PossibleValuesParser::new(["7", "8"]).try_map(|it| puppet_version(&it)))]
    pub puppet: Option<PuppetVersion>,
    /// Read the code tree even where there is an index
    #[arg(long, global = true, conflicts_with = "assume_unchanged")]
    pub no_index: bool,
    /// Trust the index without checking that it is fresh
    #[arg(long, global = true)]
    pub assume_unchanged: bool,
    /// Ignore the environment's onceload.toml
    #[arg(long, global = true)]
    pub no_config: bool,
    /// What applies where no flag is given.
    #[arg(skip)]
    pub config: Config,
}

impl Options {
    /// These flags, with the `onceload.toml` of `env` behind them.
    pub fn with_config_of(&self, env: &Path) -> Result<Self, Failure> {
        let config = if self.no_config { Config::default() } else { Config::read(env)? };
        Ok(Self { config, ..self.clone() })
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Load all that each class refers to, in parallel, and count the work
    #[command(
        after_help = "Examples:\n  onceload link ENV\n  onceload link ENV role::web role::db --files\n  \
        onceload link ENV role::web --format dot | dot -Tsvg > web.svg"
    )]
    Link(Link),
    /// Print the file that a name comes from, or why there is none
    #[command(after_help = "Examples:\n  onceload which ENV class apache::mod::ssl\n  \
        onceload which ENV function pick --from profile --explain\n  \
        printf -- '-\\tclass\\tntp\\n' | onceload which ENV --batch")]
    Which(Which),
    /// Print FILE KIND NAME RESULT for each distinct reference of each file
    #[command(
        after_help = "Examples:\n  onceload refs ENV\n  onceload refs ENV | awk '$4 == \"-\"'"
    )]
    Refs(Site),
    /// Report the references that would fail, and the files that Puppet would refuse
    #[command(
        after_help = "Examples:\n  onceload check ENV\n  onceload check ENV site manifests --format github\n  \
        onceload check ENV --reachable-from 'role::*' --ignore 'passwords::*'\n  \
        onceload check ENV --allow-uninstalled --baseline known.txt"
    )]
    Check(Check),
    /// Print KIND NAME for each class and node that a change of some paths can alter
    Affected(affected::Args),
    /// Print FILE LINE for each use of a name
    Uses(uses::Args),
    /// Print KIND NAME FILE for each definition that nothing reaches
    Unused(unused::Args),
    /// Print KIND NAME RESULT for all that can be loaded
    #[command(after_help = "Examples:\n  onceload list ENV function\n  onceload list ENV module")]
    List(List),
    /// Look after the index that makes the other commands start faster
    #[command(
        subcommand,
        after_help = "The index lives in $ONCELOAD_CACHE_DIR, or else in the platform's \
        cache directory.\n\nExamples:\n  onceload index build ENV\n  onceload check ENV --assume-unchanged"
    )]
    Index(Index),
    /// Keep many compilers on the same code, through Consul
    Fleet(crate::commands::fleet::Args),
    /// Print a script that completes commands and flags in a shell
    #[command(
        after_help = "Examples:\n  onceload completions bash > ~/.local/share/bash-completion/completions/onceload"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// The environment that it reads, if it reads one.
    pub fn environment(&self) -> Option<&Path> {
        match self {
            Self::Link(Link { site, .. })
            | Self::Which(Which { site, .. })
            | Self::Refs(site)
            | Self::Check(Check { site, .. })
            | Self::Affected(affected::Args { site, .. })
            | Self::Uses(uses::Args { site, .. })
            | Self::Unused(unused::Args { site, .. })
            | Self::List(List { site, .. })
            | Self::Index(Index::Build(site) | Index::Verify(site) | Index::Remove(site)) => {
                Some(&site.env)
            }
            _ => None,
        }
    }
}

#[derive(Args, Default)]
pub struct Site {
    /// The environment's directory
    #[arg(value_hint = ValueHint::DirPath)]
    pub env: PathBuf,
}

#[derive(Args)]
pub struct Link {
    #[command(flatten)]
    pub site: Site,
    /// The classes to link, or patterns such as 'role::*' [default: every class]
    #[arg(value_name = "CLASS", value_delimiter = ',')]
    pub classes: Vec<String>,
    /// Print the rows CLASS FILE in place of the summary
    #[arg(long)]
    pub files: bool,
    /// Print a drawing of all that the classes reach in place of the summary
    #[arg(long, value_enum, conflicts_with = "files")]
    pub format: Option<LinkFormat>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LinkFormat {
    /// For Graphviz
    Dot,
}

#[derive(Args)]
pub struct Which {
    #[command(flatten)]
    pub site: Site,
    /// What the name is used as
    #[arg(required_unless_present = "batch", ignore_case = true, value_parser = kinds(None).try_map(|word| word.parse::<Kind>()))]
    pub kind: Option<Kind>,
    /// The name, in any case
    #[arg(required_unless_present = "batch")]
    pub name: Option<String>,
    /// Ask as this module's code would [default: the environment's own code]
    #[arg(long, value_name = "MODULE")]
    pub from: Option<String>,
    /// Show who was asked, who supplied the name, and what it shadows
    #[arg(long)]
    pub explain: bool,
    /// Read rows FROM KIND NAME from standard input, and print each with its RESULT
    #[arg(long, conflicts_with_all = ["kind", "name", "from"])]
    pub batch: bool,
}

#[derive(Args, Default)]
pub struct Check {
    #[command(flatten)]
    pub site: Site,
    /// Report only on these files and directories
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// Report only on what these classes reach, such as 'role::*' (repeatable)
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub reachable_from: Vec<String>,
    /// Say nothing of these names, such as 'passwords::*' (repeatable)
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Report nothing on files there (repeatable)
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub exclude: Vec<PathBuf>,
    /// Report nothing with this code, such as unread-key (repeatable)
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    pub disable: Vec<String>,
    /// Fail on the warnings with this code too, or with `warnings` on all (repeatable)
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    pub deny: Vec<String>,
    /// Do not judge names that an uninstalled module of the Puppetfile could supply
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    pub allow_uninstalled: Option<bool>,
    /// The agents still send legacy facts, so using one is no problem
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    pub legacy_facts: Option<bool>,
    /// Also list, as notes, the names and paths that are known only at run time
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    pub dynamic: Option<bool>,
    /// Report only what this file does not hold
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub baseline: Option<PathBuf>,
    /// Record today's problems in this file, in place of reporting them
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "baseline")]
    pub write_baseline: Option<PathBuf>,
    /// How to print the diagnostics [default: text]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// As a compiler would, with the source line
    Text,
    /// One object a line
    Json,
    /// GitHub Actions workflow annotations
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitLab's code quality report
    Gitlab,
}

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    pub site: Site,
    /// What to list [default: every kind of name]
    #[arg(ignore_case = true, value_parser = kinds(Some("module")))]
    pub kind: Option<String>,
}

#[derive(Subcommand)]
pub enum Index {
    /// Write the index, reading only what has changed
    Build(Site),
    /// Report damage and stale entries
    Verify(Site),
    /// Delete the index
    Remove(Site),
}

pub fn puppet_version(major: &str) -> Result<PuppetVersion, &'static str> {
    match major {
        "7" => Ok(PuppetVersion::V7),
        "8" => Ok(PuppetVersion::V8),
        _ => Err("expected 7 or 8"),
    }
}

fn kinds(also: Option<&'static str>) -> PossibleValuesParser {
    PossibleValuesParser::new(Kind::all().map(Kind::as_str).chain(also))
}
