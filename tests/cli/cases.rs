//! Runs the cases of `tests/fixtures/checks`, whose format is described in `support::cases`.

use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;

use crate::support::cases::{self, Case, matches};
use crate::support::program::{PROGRAM, Ran, run};
use crate::support::site::Site;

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

fn holds(word: &str, rest: &str, ran: &Ran) -> bool {
    match word {
        "exit" => rest.parse() == Ok(ran.status),
        "says" => matches(rest, &ran.out),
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

/// The first of the case's lines that does not hold.
fn failure(case: &Case) -> Option<String> {
    let site = case.site();
    let mut last = None;
    for (word, rest) in &case.lines {
        match word.as_str() {
            "$" => last = Some((rest, shell(&site, &format!("\"$ONCELOAD\" {rest}")))),
            "!" => last = Some((rest, shell(&site, rest))),
            "puppet" | "puppet8" | "with" => {}
            _ => {
                let (command, ran) = last.as_ref().expect("a run comes before what is said of it");
                if !holds(word, rest, ran) {
                    let Ran { status, out, .. } = ran;
                    let name = &case.name;
                    return Some(format!(
                        "{name}: `{command}` fails `{word} {rest}`, with exit {status}:\n{out}"
                    ));
                }
            }
        }
    }
    None
}

#[test]
fn every_case_holds() {
    let cases = cases::chosen();
    let failures: Vec<_> = cases.par_iter().filter_map(failure).collect();
    let (failed, all) = (failures.len(), cases.len());
    assert!(failures.is_empty(), "{}\n{failed} of {all} cases fail", failures.join("\n"));
}

#[test]
fn a_line_that_does_not_hold_fails_its_case() {
    let fails = |word: &str, rest: &str| {
        let lines = [("!", r#"echo '{"a": "Yes"}'"#), (word, rest)];
        let lines = lines.map(|(word, rest)| (word.to_owned(), rest.to_owned())).to_vec();
        failure(&Case { lines, ..Case::default() }).is_some()
    };
    for (word, right, wrong) in [
        ("exit", "0", "1"),
        ("says", "yes", "no"),
        ("omits", "no", "yes"),
        ("json", "/a ^yes$", "/b ."),
    ] {
        assert!(!fails(word, right) && fails(word, wrong), "{word}");
    }
}
