//! Puts the same questions to onceload and to Puppet.
//!
//! Puppet 7 is the one that is installed. `ONCELOAD_PUPPET8` is the `RUBYLIB` of Puppet 8, which
//! `tests/scripts/get-puppet8` prints.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use rayon::prelude::*;
use serde_json::Value;

use crate::support::in_repository;
use crate::support::program::{Ran, run, run_within};
use crate::support::site::Site;

/// The fields of one line of a table.
pub type Row = Vec<String>;

/// The files that a compile read, or Puppet's error.
pub type Compiled = Result<Vec<String>, String>;

const PUPPETS_LIMIT: Duration = Duration::from_secs(3600);

pub fn corpus() -> PathBuf {
    let hint = "set ONCELOAD_CORPUS to a directory made by tests/scripts/make-corpus";
    fs::canonicalize(env::var_os("ONCELOAD_CORPUS").expect(hint)).expect(hint)
}

fn table(rows: &[Row]) -> Vec<u8> {
    rows.iter().flat_map(|row| (row.join("\t") + "\n").into_bytes()).collect()
}

/// A line that `compile --batch` prints.
pub fn compiled(answer: &Value) -> Compiled {
    match answer["error"].as_str() {
        Some(error) => Err(error.to_owned()),
        None => Ok(serde_json::from_value(answer["files"].clone()).unwrap()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Puppet {
    Seven,
    Eight,
}

impl Puppet {
    /// Runs onceload by this version's rules. `words` is the command line, with `ENV` for `env`.
    pub fn onceload(self, words: &str, env: &Path, input: &[Row]) -> Ran {
        let site = Site::at(env);
        let mut command = site.command(words);
        if self == Self::Eight {
            command.args(["--puppet", "8"]);
        }
        run(&mut command, &table(input))
    }

    fn script(self, name: &str) -> Command {
        let mut ruby = Command::new("ruby");
        // With room to spare Ruby collects no garbage, which would copy every page of each fork.
        ruby.env("RUBY_GC_HEAP_INIT_SLOTS", "1000000").env("RUBY_GC_MALLOC_LIMIT", "128000000");
        ruby.arg(in_repository("tests/scripts").join(name)).env_remove("RUBYLIB");
        if self == Self::Eight {
            let library = env::var_os("ONCELOAD_PUPPET8").filter(|it| !it.is_empty());
            ruby.env("RUBYLIB", library.expect("set ONCELOAD_PUPPET8 to what get-puppet8 prints"));
        }
        ruby
    }

    /// Like [`Self::onceload`], for Puppet's own loaders.
    pub fn oracle(self, words: &str, env: &Path, input: &[Row]) -> Ran {
        let mut command = Site::at(env).with_arguments(self.script("oracle"), words);
        let ran = run_within(PUPPETS_LIMIT, &mut command, &table(input));
        assert!(
            matches!(ran.status, 0 | 2),
            "the oracle failed; is Puppet installed?\n{}",
            ran.err
        );
        ran
    }

    /// What its own functions and resource types take, as Puppet code.
    pub fn signatures(self) -> String {
        run_within(PUPPETS_LIMIT, &mut self.script("signatures"), b"").exits(0).out
    }

    /// Compiles each environment, with a class to include, `--node NAME` or `--hiera-config FILE` if
    /// one is given.
    pub fn compile(self, jobs: &[(&Path, Option<&str>)]) -> Vec<Compiled> {
        let row = |&(env, flag): &(&Path, Option<&str>)| {
            let fields = match flag.and_then(|it| it.strip_prefix("--node ")) {
                Some(node) => [env.to_str(), Some(""), Some(node)],
                None => [env.to_str(), flag, None],
            };
            fields.into_iter().flatten().map(str::to_owned).collect()
        };
        self.compile_rows(jobs.iter().map(row).collect()).iter().map(compiled).collect()
    }

    /// For each environment and node, a digest of the catalog and its sources, or Puppet's error.
    pub fn catalogs(self, jobs: &[(&Path, &str)]) -> Vec<Result<String, String>> {
        let row = |(env, node): &(&Path, &str)| {
            [env.to_str().unwrap(), "", node].map(str::to_owned).to_vec()
        };
        let digest = |answer: &Value| compiled(answer).map(|_| answer["digest"].to_string());
        self.compile_rows(jobs.iter().map(row).collect()).iter().map(digest).collect()
    }

    fn compile_rows(self, rows: Vec<Row>) -> Vec<Value> {
        // Each process takes seconds to load Puppet, so there are few of them.
        let size = rows.len().div_ceil(rayon::current_num_threads()).max(20);
        let batch = |rows: &[Row]| {
            let ran =
                run_within(PUPPETS_LIMIT, self.script("compile").arg("--batch"), &table(rows));
            ran.exits(0).json()
        };
        let answers: Vec<_> = rows.par_chunks(size).flat_map(batch).collect();
        assert_eq!(answers.len(), rows.len());
        answers
    }
}
