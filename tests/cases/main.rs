//! Runs each case of `tests/fixtures/checks` as a test of its own, named `FILE::CASE`.
//! `support::cases` describes their format.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

use crate::support::cases::{self, Case, matches};
use crate::support::program::{PROGRAM, Ran, run};
use crate::support::site::Site;

fn main() {
    let trial = |case: Case| {
        Trial::test(case.name.clone(), move || run_case(&case)).with_ignored_flag(!cfg!(unix))
    };
    let mut trials: Vec<_> = cases::chosen().into_iter().map(trial).collect();
    trials.push(Trial::test("only_a_case_that_holds_passes", only_a_case_that_holds_passes));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn shell(site: &Site, script: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(&site.root);
    shell.env("ONCELOAD", PROGRAM).env("ONCELOAD_CACHE_DIR", site.cache());
    // These would make the output depend on where the tests run.
    for variable in ["GITHUB_WORKSPACE", "CI_PROJECT_DIR", "NO_COLOR", "CLICOLOR_FORCE"] {
        shell.env_remove(variable);
    }
    run(&mut shell, b"")
}

/// Keeps a number at either end of a regex from matching a part of a longer one.
fn with_whole_numbers(pattern: &str) -> String {
    let is_digit = |c: char| c.is_ascii_digit();
    let start = if pattern.starts_with(is_digit) { r"\b" } else { "" };
    let end = if pattern.ends_with(is_digit) { r"(?:\D|$)" } else { "" };
    format!("{start}{pattern}{end}")
}

fn holds(word: &str, rest: &str, ran: &Ran) -> bool {
    match word {
        "exit" => rest.parse() == Ok(ran.status),
        "says" => matches(&with_whole_numbers(rest), &ran.out),
        "omits" => !matches(rest, &ran.out),
        "json" => {
            let (pointer, pattern) = rest.split_once(' ').expect("a pointer and a regex");
            let document: Value = serde_json::from_str(&ran.out).unwrap_or_default();
            document
                .pointer(pointer)
                .is_some_and(|value| matches(pattern, value.as_str().unwrap_or(&value.to_string())))
        }
        _ => panic!("no line of a case starts with `{word}`"),
    }
}

fn run_case(case: &Case) -> Result<(), Failed> {
    let site = case.site();
    let is_for_puppet = |word: &str| matches!(word, "puppet" | "puppet8" | "with");
    let lines: Vec<_> = case.lines.iter().filter(|(word, _)| !is_for_puppet(word)).collect();
    for group in lines.chunk_by(|_, (word, _)| word != "$" && word != "!") {
        let ((sign, command), claims) = (group[0], &group[1..]);
        let ran = match sign.as_str() {
            "$" => shell(&site, &format!("\"$ONCELOAD\" {command}")),
            "!" => shell(&site, command),
            _ => return Err(format!("`{sign} {command}` comes before any run").into()),
        };
        let failure = |what: &str| {
            Failed::from(format!("`{command}` {what}, with exit {}:\n{}", ran.status, ran.out))
        };
        if let Some((word, rest)) = claims.iter().find(|(word, rest)| !holds(word, rest, &ran)) {
            return Err(failure(&format!("fails `{word} {rest}`")));
        }
        // A run that crashed would pass any `omits`.
        let is_judged = claims.iter().any(|(word, _)| word != "omits");
        if !is_judged && sign == "$" {
            return Err(failure("needs a line of `exit`, `says` or `json`"));
        }
        if !is_judged && ran.status != 0 {
            return Err(failure("fails"));
        }
    }
    Ok(())
}

fn only_a_case_that_holds_passes() -> Result<(), Failed> {
    let passes = |lines: &[(&str, &str)]| {
        let lines = lines.iter().map(|&(word, rest)| (word.to_owned(), rest.to_owned())).collect();
        run_case(&Case { lines, ..Case::default() }).is_ok()
    };
    let echo = ("!", r#"echo '{"a": "Yes", "b": "10 problems in 25"}'"#);
    for (word, right, wrong) in [
        ("exit", "0", "1"),
        ("says", "yes", "no"),
        ("says", "10 problems", "0 problems"),
        ("says", "in 25", "in 2"),
        ("omits", "no", "yes"),
        ("json", "/a ^yes$", "/c ."),
    ] {
        assert!(passes(&[echo, (word, right)]), "{word} {right}");
        assert!(!passes(&[echo, (word, wrong)]), "{word} {wrong}");
    }
    assert!(!passes(&[("!", "false")]));
    assert!(!passes(&[("$", "--version"), ("omits", "no")]));
    Ok(())
}
