//! Counts instructions, by running the benchmark's own program under valgrind's callgrind.

use std::hint::black_box;
use std::process::Command;
use std::{env, fs};

/// callgrind counts only what runs inside this function.
#[inline(never)]
pub fn counted(work: &mut dyn FnMut()) {
    black_box(work)();
    black_box(());
}

/// Runs this program with `arguments`, and returns the instructions that it spent in [`counted`].
pub fn instructions(arguments: &[&str]) -> f64 {
    count("--toggle-collect=*::callgrind::counted", arguments)
}

/// Runs this program with `arguments`, and returns the instructions of all its threads.
#[allow(dead_code, reason = "not every benchmark starts threads")]
pub fn all_instructions(arguments: &[&str]) -> f64 {
    count("--collect-atstart=yes", arguments)
}

fn count(collect: &str, arguments: &[&str]) -> f64 {
    let profile = tempfile::NamedTempFile::new().unwrap();
    let status = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind", collect])
        .arg(format!("--callgrind-out-file={}", profile.path().display()))
        .arg(env::current_exe().unwrap())
        .args(arguments)
        .status();
    assert!(status.expect("valgrind must be installed").success());
    let profile = fs::read_to_string(profile).unwrap();
    profile.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap().parse().unwrap()
}
