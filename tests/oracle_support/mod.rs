//! Builds environments, and puts the same questions to onceload and to Puppet.

pub mod compare;
pub mod generator;
pub mod pinned;

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// The fields of one line of a table.
pub type Row = Vec<String>;

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A temporary environment, with room beside it for what lies outside.
pub struct Tree {
    scratch: TempDir,
    pub root: PathBuf,
}

impl Tree {
    pub fn new(name: impl AsRef<Path>) -> Self {
        let scratch = tempfile::Builder::new().prefix("onceload").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join(name);
        fs::create_dir(&root).unwrap();
        Self { scratch, root }
    }

    /// `None` if something is there already, or is in the way.
    fn vacant(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent()?).ok()?;
        path.symlink_metadata().is_err().then_some(path)
    }

    pub fn file(&self, path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        self.vacant(path).inspect(|path| fs::write(path, text).unwrap());
    }

    pub fn directory(&self, path: impl AsRef<Path>) {
        self.vacant(path).inspect(|path| fs::create_dir(path).unwrap());
    }

    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        self.vacant(path).inspect(|path| symlink(target, path).unwrap());
    }

    /// Leaves it on disk, to be looked at.
    pub fn keep(self) -> PathBuf {
        drop(self.scratch.keep());
        self.root
    }
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn rows(&self) -> Vec<Row> {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout.lines().map(|line| line.split('\t').map(str::to_owned).collect()).collect()
    }

    pub fn json(&self) -> Vec<serde_json::Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// `words` is the command line, with `ENV` standing for `env`.
fn run(mut program: Command, words: &str, env: &Path, input: &[Row]) -> Run {
    let mut stdin = tempfile::tempfile().unwrap();
    let text: String = input.iter().map(|row| row.join("\t") + "\n").collect();
    stdin.write_all(text.as_bytes()).unwrap();
    stdin.rewind().unwrap();
    let arguments =
        words.split(' ').map(|word| if word == "ENV" { env.as_os_str() } else { OsStr::new(word) });
    let output = program.args(arguments).stdin(stdin).output().expect("the program starts");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let status = output.status.code().expect("no signal ends the program");
    Run { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

pub fn onceload(words: &str, env: &Path, input: &[Row]) -> Run {
    let cache = tempfile::tempdir().unwrap();
    let mut program = Command::new(env!("CARGO_BIN_EXE_onceload"));
    program.env("ONCELOAD_CACHE_DIR", cache.path());
    run(program, words, env, input)
}

pub fn oracle(words: &str, env: &Path, input: &[Row]) -> Run {
    let mut program = Command::new("ruby");
    // With room to spare Ruby collects no garbage, which would copy every page of each fork.
    program.env("RUBY_GC_HEAP_INIT_SLOTS", "1000000").env("RUBY_GC_MALLOC_LIMIT", "128000000");
    program.arg(in_repository("tests/puppet/oracle"));
    let run = run(program, words, env, input);
    assert!(matches!(run.status, 0 | 2), "the oracle failed; is Puppet installed?\n{}", run.stderr);
    run
}
