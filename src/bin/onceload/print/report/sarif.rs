//! A log in SARIF 2.1.0.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use onceload::puppet::{Diagnostic, Severity};
use serde_json::{Value, json};

use super::{FileNames, full_message, with_fingerprints};
use crate::print::{self, json};

/// The tab-separated rows `CODE SUMMARY HELP`.
const RULES: &str = include_str!("../../../../puppet/check/codes.tsv");
const MAX_RESULTS: usize = 25_000;
const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn write(files: &FileNames<'_>, all: &[Diagnostic], out: &mut impl Write) -> io::Result<()> {
    let codes: BTreeSet<_> = all.iter().map(Diagnostic::code).collect();
    let rules: Value = codes.into_iter().map(rule).collect();
    let version = env!("CARGO_PKG_VERSION");
    let tool = json!({ "driver": { "name": "onceload", "version": version, "rules": rules } });
    // The results are written one at a time, since a tree of them all would be very large.
    write!(
        out,
        r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"tool":{tool},"columnKind":"unicodeCodePoints","results":"#
    )?;
    let mut results = Vec::from_iter(with_fingerprints(files, all));
    if results.len() > MAX_RESULTS {
        results.sort_by_key(|(diagnostic, _)| Reverse(diagnostic.severity()));
        results.truncate(MAX_RESULTS);
        let why = format!(
            "SARIF lists the {MAX_RESULTS} gravest of {}, as GitHub refuses more",
            all.len()
        );
        print::report("warning", why);
    }
    let results = results
        .into_iter()
        .map(|(diagnostic, fingerprint)| result(files.path(diagnostic), diagnostic, &fingerprint));
    json::write_array(results, out)?;
    writeln!(out, "}}]}}")
}

/// GitHub requires both descriptions and the help.
fn rule(code: &str) -> Value {
    let row = |line: &'static str| line.strip_prefix(code)?.strip_prefix('\t')?.split_once('\t');
    let (summary, help) =
        RULES.lines().find_map(row).unwrap_or((code, "The message names the cause."));
    json!({
        "id": code,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": format!("{summary}. {help}") },
        "help": { "text": format!("{help} The rules are in docs/checks.md of onceload.") },
    })
}

fn result(path: &Path, diagnostic: &Diagnostic, fingerprint: &str) -> Value {
    let region = match diagnostic.line().zip(diagnostic.column()) {
        Some((line, column)) => json!({
            "startLine": line,
            "startColumn": column,
            "endColumn": column.saturating_add(diagnostic.length()),
        }),
        // GitHub wants a line even for what is about a whole file.
        None => json!({ "startLine": 1 }),
    };
    json!({
        "ruleId": diagnostic.code(),
        "level": match diagnostic.severity() {
            Severity::Error => "error",
            Severity::Warning => "warning",
            _ => "note",
        },
        "message": { "text": plain_text(&full_message(diagnostic)) },
        "locations": [{
            "physicalLocation": { "artifactLocation": { "uri": uri(path) }, "region": region },
        }],
        // GitHub's action adds a `primaryLocationLineHash`, and warns if it finds another.
        "partialFingerprints": { "onceload/v1": fingerprint },
    })
}

/// In a message, SARIF takes `[text](target)` for a link and `{0}` for an argument.
fn plain_text(message: &str) -> String {
    message.replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}")
}

fn uri(path: &Path) -> String {
    let mut uri = String::from(match path {
        _ if path.is_relative() => "",
        _ if path.starts_with("/") => "file://",
        _ => "file:///",
    });
    for &byte in path.as_os_str().as_encoded_bytes() {
        match char::from(byte) {
            c if c.is_ascii_alphanumeric() || "-._~".contains(c) => uri.push(c),
            c if std::path::is_separator(c) => uri.push('/'),
            _ => uri.push_str(&format!("%{byte:02X}")),
        }
    }
    uri
}
