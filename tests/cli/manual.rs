//! Runs the manual's `console` blocks, and the programs under `examples`.
//!
//! In a block, a line that starts with `$ ` is a command, and what follows is what it prints on
//! both streams. `...` there stands for any text. The manual's Rust blocks are doctests.

#[path = "../../examples/catalog_compiler.rs"]
#[expect(dead_code, reason = "its main reads the arguments")]
mod catalog_compiler;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::program::{PROGRAM, run};
use crate::support::site::{EXAMPLE, files_under};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let paths = files_under(&Path::new(ROOT).join("docs"))
        .into_iter()
        .chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn matches(expected: &str, actual: &str) -> bool {
    match expected.split_once("...") {
        None => expected == actual,
        Some((start, rest)) => actual.strip_prefix(start).is_some_and(|actual| {
            (0..=actual.len()).filter_map(|at| actual.get(at..)).any(|actual| matches(rest, actual))
        }),
    }
}

#[test]
fn each_command_prints_what_the_manual_shows() {
    let scratch = tempfile::tempdir().unwrap();
    let search_path = format!(
        "{}:{}",
        Path::new(PROGRAM).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut count = 0;
    for (page, text) in pages() {
        let blocks =
            text.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
            let script =
                format!("exec 2>&1; {}", command.replace("cargo run --release --", "onceload"));
            let mut shell = Command::new("sh");
            shell.args(["-c", &script]).current_dir(ROOT).env("PATH", &search_path);
            let actual =
                run(shell.env("ONCELOAD_CACHE_DIR", scratch.path().join("cache")), b"").out;
            assert!(
                matches(expected.trim_end(), actual.trim_end()),
                "{}: $ {command}\n{actual}",
                page.display()
            );
            count += 1;
        }
    }
    assert!(count >= 10);
}

#[test]
fn each_rust_block_is_a_doctest_and_each_link_leads_somewhere() {
    let library = fs::read_to_string(Path::new(ROOT).join("src/lib.rs")).unwrap();
    for (page, text) in pages() {
        let name = page.strip_prefix(ROOT).unwrap().to_str().unwrap();
        assert!(
            !text.contains("```rust") || library.contains(name),
            "src/lib.rs does not include {name}"
        );
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            if link.starts_with('#') || file.ends_with(".md") || file.ends_with(".rs") {
                let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
                let text = fs::read_to_string(target).unwrap_or_default();
                let is_there = !text.is_empty()
                    && (anchor.is_empty() || anchors(&text).any(|it| it == anchor));
                assert!(is_there, "{name} links to {link}");
            }
        }
    }
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    page.lines().filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    })
}

#[test]
fn each_code_has_a_rule_a_description_and_a_heading() {
    let read = |path: &Path| fs::read_to_string(Path::new(ROOT).join(path)).unwrap();
    let table = read("src/puppet/check/codes.tsv".as_ref());
    let described: BTreeSet<_> = table.lines().filter_map(|row| row.split('\t').next()).collect();
    let page = read("docs/checks.md".as_ref());
    let headings = page.lines().filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`'));
    assert_eq!(headings.collect::<BTreeSet<_>>(), described);

    let rules = files_under(&Path::new(ROOT).join("src/puppet/check/rules"));
    let rules: String = rules.iter().map(|path| read(path)).collect();
    let declared = rules.split("Code(\"").skip(1).filter_map(|rest| rest.split('"').next());
    // Only a baseline has this one.
    assert_eq!(declared.filter(|it| *it != "broken-use").collect::<BTreeSet<_>>(), described);
}

#[test]
fn the_catalog_compiler_parses_each_file_once() {
    let report = catalog_compiler::compile_all(EXAMPLE.as_ref()).unwrap();
    assert!(
        report.contains("role::web: 8 classes")
            && report.contains("1000 nodes compiled with 19 files parsed"),
        "{report}"
    );
    let error =
        catalog_compiler::compile_all(&Path::new(ROOT).join("examples/troubled")).unwrap_err();
    assert!(error.to_string().contains("unknown class in `include ntp::server`"), "{error}");
}
