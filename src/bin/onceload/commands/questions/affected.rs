//! `onceload affected`.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::ValueHint;
use onceload::puppet::{Category, Change, Environment, Impact};

use super::{changed_paths, git};
use crate::args::{Options, Site};
use crate::print::{self, Output};
use crate::{Failure, Outcome, Status};

/// How many wildcards are named.
const MOST_WILDCARDS: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onceload affected ENV --since main\n  \
    onceload affected ENV modules/ssh/templates/config.erb --why\n  \
    git diff --name-only --no-renames main | onceload affected ENV -")]
pub struct Args {
    #[command(flatten)]
    pub site: Site,
    /// The changed, added or deleted paths; - reads one a line from standard input
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath, required_unless_present = "since")]
    paths: Vec<PathBuf>,
    /// Compare the working tree, untracked files included, with this git revision; REV... is
    /// where HEAD left REV
    #[arg(long, value_name = "REV", conflicts_with = "paths")]
    since: Option<String>,
    /// Add the column CHAIN, which leads from each class or node to a path
    #[arg(long)]
    why: bool,
    /// Print only those of this file's certnames, one a line, that are affected
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "why")]
    nodes: Option<PathBuf>,
}

/// The certnames in a file, which may have empty lines and comments.
fn read_certnames(file: &Path) -> Result<Vec<String>, Failure> {
    let fail =
        |why: String| Failure::Other(format!("cannot read the nodes in {}: {why}", file.display()));
    let text = fs::read_to_string(file).map_err(|error| fail(error.to_string()))?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let is_in_name = |c: char| c.is_ascii_graphic() && !"/\"',".contains(c);
    let certname = |(number, line): (usize, &str)| match line.chars().all(is_in_name) {
        true => Ok(line.to_owned()),
        false => Err(fail(format!("line {number} is not one certname"))),
    };
    let names: Vec<_> = lines.map(certname).collect::<Result<_, _>>()?;
    if names.is_empty() {
        print::report("warning", format_args!("{} lists no node", file.display()));
    }
    Ok(names)
}

/// The paths of the arguments and of standard input.
fn given_paths(args: &Args) -> Result<Vec<PathBuf>, Failure> {
    let (dashes, mut paths): (Vec<_>, Vec<_>) =
        args.paths.iter().cloned().partition(|path| path == Path::new("-"));
    // The shell makes one argument of "$(git diff --name-only)".
    for list in args.paths.iter().map(|path| path.as_os_str().as_encoded_bytes()) {
        if list.contains(&b'\n') || list.starts_with(b"\"") {
            paths.extend(changed_paths::parse(list).unwrap_or_default());
        }
    }
    if !dashes.is_empty() {
        let mut list = Vec::new();
        let read = io::stdin().read_to_end(&mut list).map_err(|error| error.to_string());
        let listed = read.and_then(|_| changed_paths::parse(&list));
        paths
            .extend(listed.map_err(|why| Failure::Other(format!("cannot read the paths: {why}")))?);
    }
    if paths.is_empty() && args.since.is_none() {
        print::report(
            "warning",
            "the list of paths is empty; if a command made it, that may have failed",
        );
    }
    Ok(paths)
}

/// Asks git for the changes since `revision`, and has `env` read its files in the meantime.
fn changes_while_reading(
    env: &Environment,
    directory: &Path,
    revision: &str,
) -> Result<Vec<Change>, Failure> {
    // The environment keeps what it reads for the next question, which meets any failure again.
    let read = || drop(env.impact([]));
    let ((), changes) = super::both(read, || git::changes_since(directory, revision));
    changes.map_err(Failure::Other)
}

pub fn run(args: &Args, options: &Options, out: &mut Output) -> Outcome {
    let certnames = args.nodes.as_deref().map(read_certnames).transpose()?;
    let readings = changed_paths::readings(&args.site.env, given_paths(args)?);
    let (env, impact) = super::ask(&args.site, options, |env| {
        let changes = match &args.since {
            Some(revision) => changes_while_reading(env, &args.site.env, revision)?,
            None => readings.iter().flatten().map(Change::new).collect(),
        };
        Ok::<_, Failure>(env.impact(changes)?)
    })?;
    out.write_all(&match certnames {
        Some(certnames) => rows_of_hosts(&impact, &certnames, options),
        None => rows(&impact, args.why, options),
    })?;
    let mut strange: Vec<_> = impact.not_understood().iter().collect();
    if args.since.is_none() {
        // A path is understood if any reading of it is.
        let all: HashSet<_> = strange.drain(..).collect();
        let unread = readings.iter().filter(|it| it.iter().all(|path| all.contains(path)));
        strange.extend(unread.filter_map(|it| it.last()));
    }
    for path in strange {
        let path = env.relative(path).display();
        print::report(
            "warning",
            format_args!(
                "{path} was not understood: it looks like data, but neither Hiera nor code that \
                 is in sight reads it; if the server's hiera.yaml does, give --hiera-config"
            ),
        );
    }
    report_wildcards(env, &impact);
    Ok(Status::Success)
}

fn rows(impact: &Impact<'_>, has_chains: bool, options: &Options) -> Vec<u8> {
    let mut rows = Vec::new();
    for affected in impact.affected() {
        let part = affected.part();
        let chain = if has_chains { affected.chain().join(" -> ") } else { String::new() };
        let fields = [
            ("kind", part.category().as_str().as_bytes()),
            ("name", part.name().as_bytes()),
            ("chain", chain.as_bytes()),
        ];
        print::push_row(&mut rows, options.json, &fields[..if has_chains { 3 } else { 2 }]);
    }
    rows
}

fn rows_of_hosts(impact: &Impact<'_>, certnames: &[String], options: &Options) -> Vec<u8> {
    let all = impact.affected();
    if !all.is_empty() && all.iter().all(|it| it.part().category() == Category::Class) {
        print::report(
            "note",
            "only classes that no node definition reaches are affected; if a classifier gives them \
             to nodes, leave out --nodes to list them",
        );
    }
    let mut rows = Vec::new();
    for host in impact.hosts(certnames) {
        print::push_row(&mut rows, options.json, &[("name", host.as_bytes())]);
    }
    rows
}

fn report_wildcards(env: &Environment, impact: &Impact<'_>) {
    for wildcard in impact.wildcards().iter().take(MOST_WILDCARDS) {
        let path = env.relative(wildcard.path());
        let line = wildcard.line();
        let nodes = print::counted(wildcard.nodes(), "node", "nodes");
        let classes = print::counted(wildcard.classes(), "class", "classes");
        let pattern = wildcard.pattern();
        let advice = if wildcard.is_of_classes() && path.iter().any(|it| it == "functions") {
            "; if this function includes the class that its argument names, list it under \
             [includers] in onceload.toml"
        } else {
            ""
        };
        let path = path.display();
        print::report(
            "note",
            format_args!(
                "{path}:{line}: the wildcard `{pattern}` adds {nodes} and {classes}{advice}"
            ),
        );
    }
    if let Some(more @ 1..) = impact.wildcards().len().checked_sub(MOST_WILDCARDS) {
        let more = print::counted(more, "more wildcard adds", "more wildcards add");
        print::report("note", format_args!("{more} less; --why shows each chain"));
    }
}
