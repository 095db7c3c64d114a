//! What `check` found, in each of its formats.

mod github;
mod gitlab;
mod sarif;
mod summary;
mod text;

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use onceload::puppet::{Diagnostic, Environment, Report, Severity, Step};
use xxhash_rust::xxh3::xxh3_128;

use self::summary::Summary;
use super::{Output, escape, json};
use crate::args::Format;

const DIAGNOSTICS_AT_A_TIME: usize = 1024;
const MOST_PATHS_SHOWN: usize = 6;
/// Where GitHub and GitLab say that the repository is checked out.
const WORKSPACE_VARIABLES: [&str; 2] = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"];

pub fn print(
    env: &Environment,
    report: &Report,
    format: Format,
    allows_uninstalled: bool,
    out: &mut Output,
) -> io::Result<()> {
    let files = FileNames::new(env, format);
    let diagnostics = report.diagnostics();
    match format {
        Format::Text => {
            let renderer = text::renderer();
            out.each(&text::groups(diagnostics), DIAGNOSTICS_AT_A_TIME, |(first, others)| {
                text::diagnostic(&renderer, &files, first, others).into_bytes()
            })?;
        }
        Format::Github => out.each(diagnostics, DIAGNOSTICS_AT_A_TIME, |diagnostic| {
            github::annotation(&files, diagnostic).into_bytes()
        })?,
        Format::Json => out.each(diagnostics, DIAGNOSTICS_AT_A_TIME, |diagnostic| {
            json::line(&json::diagnostic(env, diagnostic))
        })?,
        Format::Sarif => sarif::write(&files, diagnostics, out)?,
        Format::Gitlab => gitlab::write(&files, diagnostics, out)?,
    }
    let summary = Summary { report, allows_uninstalled };
    match format {
        Format::Text | Format::Github => out.line(&summary)?,
        Format::Json => out.write_all(&json::line(&summary.json()))?,
        // Standard output holds one document, which has no place for a summary.
        Format::Sarif | Format::Gitlab => out.flush().map(|()| super::aside(&summary))?,
    }
    out.flush()?;
    summary.advice().into_iter().for_each(|advice| super::report("help", advice));
    Ok(())
}

/// Names files as the reader of a format looks for them.
struct FileNames<'a> {
    env: &'a Environment,
    /// A file is named from the first of these that it lies below, or else as in rows.
    bases: Vec<PathBuf>,
}

impl<'a> FileNames<'a> {
    /// An editor starts at the working directory, and a CI service at the top of the repository.
    fn new(env: &'a Environment, format: Format) -> Self {
        let workspaces = WORKSPACE_VARIABLES.iter().filter(|_| format != Format::Text);
        let bases = workspaces.filter_map(std::env::var_os).map(PathBuf::from).chain([".".into()]);
        let bases = bases.filter_map(|base| base.canonicalize().ok());
        Self { env, bases: bases.filter(|base| base.parent().is_some()).collect() }
    }

    fn path<'d>(&self, diagnostic: &'d Diagnostic) -> &'d Path {
        let path = diagnostic.path();
        let below = self.bases.iter().find_map(|base| path.strip_prefix(base).ok());
        let path = below.unwrap_or_else(|| self.env.relative(path));
        if path.as_os_str().is_empty() { Path::new(".") } else { path }
    }

    /// With `/` between its parts on every platform, as in a repository.
    fn portable(&self, diagnostic: &Diagnostic) -> String {
        self.path(diagnostic).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// A line below a diagnostic's source, already escaped.
enum Remark {
    Help(String),
    Note(String),
}

fn remarks(diagnostic: &Diagnostic) -> Vec<Remark> {
    let mut notes = diagnostic.notes().to_vec();
    if !diagnostic.chain().is_empty() {
        notes.push(format!("reached by {}", diagnostic.chain().join(" -> ")));
    }
    if diagnostic.severity() == Severity::Error && !diagnostic.steps().is_empty() {
        let loaders: Vec<_> = diagnostic.steps().iter().map(Step::loader).collect();
        notes.push(format!("asked {}", loaders.join(", ")));
        // The main manifest's files are the same for every name, and may be many.
        let steps = diagnostic.steps().iter().filter(|step| step.loader() != "main manifest");
        let paths: Vec<_> =
            steps.flat_map(Step::paths).map(|path| path.to_string_lossy()).collect();
        let (shown, more) = paths.split_at(paths.len().min(MOST_PATHS_SHOWN));
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        notes.extend((!shown.is_empty()).then(|| format!("tried {}{more}", shown.join(", "))));
    }
    let help = diagnostic.causes().iter().map(|it| Remark::Help(escape(&it.to_string()).into()));
    help.chain(notes.iter().map(|note| Remark::Note(escape(note).into()))).collect()
}

/// The message and its remarks, a line each.
fn full_message(diagnostic: &Diagnostic) -> String {
    let mut message = escape(diagnostic.message()).into_owned();
    for remark in remarks(diagnostic) {
        match remark {
            Remark::Help(text) => message.extend(["\nhelp: ", &text]),
            Remark::Note(text) => message.extend(["\nnote: ", &text]),
        }
    }
    message
}

/// Pairs each diagnostic with a fingerprint, by which a CI service knows it again in a later run.
/// It leaves out the line, which any edit may move, and numbers the repeats within a file.
fn with_fingerprints<'d>(
    files: &FileNames<'_>,
    diagnostics: &'d [Diagnostic],
) -> impl Iterator<Item = (&'d Diagnostic, String)> {
    let mut repeats = HashMap::<String, usize>::new();
    diagnostics.iter().map(move |diagnostic| {
        let subject = match diagnostic.reference() {
            Some((kind, name)) => format!("{kind} {name}"),
            None => diagnostic.message().to_owned(),
        };
        let identity = [&files.portable(diagnostic), diagnostic.code(), &subject].join("\0");
        let count = repeats.entry(identity.clone()).or_default();
        *count += 1;
        (diagnostic, format!("{:032x}", xxh3_128(format!("{identity}\0{count}").as_bytes())))
    })
}
