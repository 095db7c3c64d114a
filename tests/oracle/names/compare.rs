//! Finds where onceload and Puppet differ on one environment.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::judges::{Puppet, Row};

/// How many answers on which both agree are asked again in isolation.
const SAMPLE: usize = 30;

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<String>,
    /// How many of each sort of answer were compared, to show that the environments are varied.
    pub seen: BTreeMap<String, usize>,
}

/// A query, and its answer.
type Answers = BTreeMap<Row, String>;

fn answers(rows: Vec<Row>) -> Answers {
    rows.into_iter().map(|row| (row[..3].to_vec(), row[3].clone())).collect()
}

/// The directory of the module that `file` is in.
fn module_directory(file: &str) -> Option<&str> {
    let folders = ["/manifests/", "/functions/", "/types/"];
    folders.iter().filter_map(|folder| file.find(folder)).min().map(|end| &file[..end])
}

/// The `which` query for a row of `refs`.
fn query_of(reference: &[String]) -> Row {
    let from = module_directory(&reference[0]).and_then(|path| path.rsplit('/').next());
    vec![from.unwrap_or("-").to_owned(), reference[1].clone(), reference[2].clone()]
}

/// The query that loads a module's file.
pub fn query_for(file: &str) -> Option<Row> {
    let directory = module_directory(file)?;
    let (folder, stem) = file[directory.len() + 1..].strip_suffix(".pp")?.split_once('/')?;
    let module = directory.rsplit('/').next()?;
    let kind = if folder == "manifests" { "class" } else { folder.strip_suffix('s')? };
    let name = match (kind, stem) {
        ("class", "init") | ("type", "init_typeset") => module.to_owned(),
        _ => format!("{module}::{}", stem.replace('/', "::")),
    };
    Some(vec!["-".to_owned(), kind.to_owned(), name])
}

fn text_of(env: &Path, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(env.join(file)).unwrap_or_default()).to_lowercase()
}

/// Whether `file` has the function or alias, as the generator writes one.
fn defines(env: &Path, file: &str, kind: &str, name: &str) -> bool {
    let text = text_of(env, file).replace(" ::", " ");
    match kind {
        "function" => text.contains(&format!("function {name}(")),
        "type" => text.contains(&format!("type {name} =")),
        _ => false,
    }
}

/// Whether the oracle differs from `ours` only through one of its own shortcuts.
fn oracle_slips(env: &Path, query: &[String], ours: &str, oracles: &str) -> bool {
    let name = &query[2];
    match (&*query[1], oracles) {
        // It takes every unqualified plan for a module's `init.pp`.
        ("plan", "-") => ours == format!("plans/{name}.pp"),
        // It runs no Ruby, and so does not fail to load a directory that is named like a type.
        ("resource" | "type", _) => {
            ours == "error"
                && oracles.ends_with(&format!("/lib/puppet/type/{name}.rb"))
                && env.join(oracles).is_dir()
        }
        _ => false,
    }
}

/// A fork for each query is slow, so Puppet first answers all of them in one process. What it has
/// loaded may sway those answers. It is therefore asked again, in isolation, wherever it differs
/// from onceload, and for a sample of the names that both find.
pub fn environment(puppet: Puppet, env: &Path, queries: &[Row], seed: u64) -> Comparison {
    let mut comparison = Comparison::default();
    let check = puppet.onceload("check ENV --json", env, &[]).json();
    let refs = puppet.oracle("refs ENV", env, &[]);
    let is_fatal = check.iter().any(|found| found["code"] == "broken-environment");
    // The oracle goes on after some faults of the main manifest, and gives up at others.
    if is_fatal != (refs.status == 2) && (is_fatal || !check.iter().any(fails_main)) {
        comparison.differences.push(format!("fatal to check: {is_fatal}; Puppet: {}", refs.err));
    }
    if refs.status == 2 {
        return comparison;
    }
    let (our_refs, puppets_refs) = (puppet.onceload("refs ENV", env, &[]).rows(), refs.rows());
    let (our_refs, mut puppets_refs) = (answers(our_refs), answers(puppets_refs));
    let references = || our_refs.iter().filter(|(reference, _)| reference[1] != "syntax");

    let mut queries: BTreeSet<_> = queries.iter().cloned().collect();
    queries.extend(references().map(|(reference, _)| query_of(reference)));
    let queries = Vec::from_iter(queries);
    let ours = answers(puppet.onceload("which ENV --batch", env, &queries).rows());
    let mut puppets = answers(puppet.oracle("which ENV", env, &queries).rows());

    let (mut doubtful, agreed): (BTreeSet<_>, BTreeSet<_>) =
        queries.iter().cloned().partition(|query| ours[query] != puppets[query]);
    let swayed: Vec<_> = references()
        .filter(|(row, ours)| puppets_refs.get(*row).is_some_and(|p| p != *ours))
        .collect();
    doubtful.extend(swayed.iter().map(|(reference, _)| query_of(reference)));
    let found = agreed.into_iter().filter(|query| ours[query].contains('/'));
    doubtful.extend(fastrand::Rng::with_seed(seed).choose_multiple(found, SAMPLE));
    puppets.extend(answers(
        puppet.oracle("which ENV --isolate", env, &Vec::from_iter(doubtful)).rows(),
    ));

    for query in &queries {
        if oracle_slips(env, query, &ours[query], &puppets[query]) {
            puppets.insert(query.clone(), ours[query].clone());
        }
    }
    for (reference, _) in swayed {
        let [file, kind, name] = &reference[..] else { unreachable!() };
        let alone = &puppets[&query_of(reference)];
        let is_own = alone == "-" && defines(env, file, kind, name);
        puppets_refs.insert(reference.clone(), if is_own { file } else { alone }.clone());
    }
    comparison.tables("which", &ours, &puppets);
    comparison.tables("refs", &our_refs, &puppets_refs);

    let failing = Vec::from_iter(queries.into_iter().filter(|query| puppets[query] == "error"));
    let explained = puppet.onceload("which ENV --batch --explain --json", env, &failing).json();
    let reasons = explained.iter().map(|row| row["error"].as_str().unwrap_or_default().to_owned());
    let failures = failing.into_iter().zip(reasons).collect();
    let main_fails = refs.err.contains("without the main manifest");
    comparison.check(env, &check, &Verdicts { refs: puppets_refs, failures, main_fails });
    comparison
}

/// What Puppet finds wrong.
struct Verdicts {
    refs: Answers,
    /// The queries that fail in Puppet, each with the reason that onceload gives.
    failures: Answers,
    main_fails: bool,
}

fn field<'a>(diagnostic: &'a Value, key: &str) -> &'a str {
    diagnostic[key].as_str().unwrap_or_default()
}

fn reference_of(diagnostic: &Value) -> Row {
    ["file", "kind", "name"].map(|key| field(diagnostic, key).to_owned()).to_vec()
}

fn is_fault(diagnostic: &Value) -> bool {
    diagnostic["severity"] == "error"
        && matches!(field(diagnostic, "code"), "syntax" | "refused" | "unreadable")
}

fn fails_main(diagnostic: &Value) -> bool {
    let file = field(diagnostic, "file");
    is_fault(diagnostic) && (file.starts_with("main/") || file.starts_with("manifests/"))
}

/// Puppet stops at the first broken file that a name leads to, and `check` reports each.
fn is_in_failing_file(diagnostic: &Value, failures: &Answers) -> bool {
    let query = query_for(field(diagnostic, "file"));
    is_fault(diagnostic) && query.is_some_and(|query| failures.contains_key(&query))
}

fn head(name: &str) -> &str {
    name.split("::").next().unwrap_or(name)
}

/// The errors of `check` that are not among `refs`, which are Puppet's rows.
pub fn unshared_errors<'a>(check: &'a [Value], refs: &[Row]) -> Vec<&'a Value> {
    let refs = answers(refs.to_vec());
    let errors = check.iter().filter(|found| is_error_of_loading(found));
    errors.filter(|error| !is_in_refs(error, &refs)).collect()
}

/// The oracle only loads code. The errors that show only when code runs are compared with real
/// compiles, in `values` and `variables`.
fn is_error_of_loading(found: &Value) -> bool {
    let needs_a_compile = match field(found, "code") {
        "unknown-variable" => found["kind"].is_null(),
        "legacy-fact" | "reassigned-variable" | "forward-reference" | "string-as-number" => true,
        "unknown-attribute" | "repeated-attribute" | "duplicate-resource" => true,
        code => code.starts_with("wrong-"),
    };
    found["severity"] == "error" && !needs_a_compile
}

fn is_in_refs(error: &Value, refs: &Answers) -> bool {
    let row = match field(error, "code") {
        "unresolved" | "missing-module" => {
            return refs.get(&reference_of(error)).is_some_and(|r| r == "-");
        }
        _ => [field(error, "file"), "syntax", "-"],
    };
    refs.contains_key(&row.map(str::to_owned)[..])
}

impl Comparison {
    fn tables(&mut self, command: &str, ours: &Answers, puppets: &Answers) {
        for key in ours.keys().chain(puppets.keys()).collect::<BTreeSet<_>>() {
            let [ours, puppets] = [ours, puppets].map(|all| all.get(key).map_or("no row", |a| a));
            let sort = if puppets.contains('.') { "file" } else { puppets };
            *self.seen.entry(format!("{command} {} {sort}", key[1])).or_default() += 1;
            if ours != puppets {
                let key = key.join(" ");
                self.differences.push(format!("{command} {key}: {ours}, but Puppet: {puppets}"));
            }
        }
    }

    fn check(&mut self, env: &Path, check: &[Value], puppet: &Verdicts) {
        let errors: Vec<_> = check.iter().filter(|found| is_error_of_loading(found)).collect();
        let is_about = |error: &Value, reason: &str| {
            error["code"] != "unresolved"
                && error["code"] != "missing-module"
                && reason.contains(&format!("{}:", field(error, "file")))
        };
        if puppet.main_fails && !check.iter().any(fails_main) {
            self.differences.push("check misses that the main manifest fails".to_owned());
        }
        for error in &errors {
            *self.seen.entry(format!("check {}", field(error, "code"))).or_default() += 1;
            let is_shared = is_in_refs(error, &puppet.refs)
                || puppet.main_fails && fails_main(error)
                || is_in_failing_file(error, &puppet.failures)
                || puppet.failures.values().any(|reason| is_about(error, reason));
            if !is_shared {
                let [file, message] = ["file", "message"].map(|key| field(error, key));
                self.differences.push(format!("check alone fails {file}: {message}"));
            }
        }
        for (reference, result) in &puppet.refs {
            let [file, kind, name] = &reference[..] else { unreachable!() };
            let is_reported = match &**result {
                _ if kind == "syntax" => {
                    errors.iter().any(|error| is_about(error, &format!("{file}:")))
                }
                "error" => {
                    let reason = puppet.failures.get(&query_of(reference));
                    errors.iter().any(|error| reason.is_some_and(|reason| is_about(error, reason)))
                }
                "-" => {
                    check.iter().any(|found| match field(found, "code") {
                        "unresolved" | "guarded" => reference_of(found) == *reference,
                        "missing-module" => head(field(found, "name")) == head(name),
                        "bundled" => field(found, "name") == name,
                        _ => false,
                    }) || is_exempt(env, file, kind, name)
                }
                _ => true,
            };
            if !is_reported {
                self.differences.push(format!("check misses {file} {kind} {name} {result}"));
            }
        }
    }
}

/// A type set may use its own members, and a manifest what its module's `init.pp` defines.
fn is_exempt(env: &Path, file: &str, kind: &str, name: &str) -> bool {
    let is_member = kind == "type" && text_of(env, file).contains(&format!(" {name} => "));
    let init = module_directory(file).map(|module| format!("{module}/manifests/init.pp"));
    is_member
        || init.is_some_and(|init| file.contains("/manifests/") && defines(env, &init, kind, name))
}
