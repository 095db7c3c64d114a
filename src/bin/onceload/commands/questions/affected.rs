//! `onceload affected`.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::ValueHint;
use onceload::puppet::{Change, Environment, Impact};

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
    /// Compare the working tree, untracked files included, with this git revision
    #[arg(long, value_name = "REV", conflicts_with = "paths")]
    since: Option<String>,
    /// Add the column CHAIN, which leads from each class or node to a path
    #[arg(long)]
    why: bool,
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
    Ok(paths)
}

pub fn run(args: &Args, options: &Options, out: &mut Output) -> Outcome {
    let readings = changed_paths::readings(&args.site.env, given_paths(args)?);
    let changes = match &args.since {
        Some(revision) => git::changes_since(&args.site.env, revision).map_err(Failure::Other)?,
        None => readings.iter().flatten().map(Change::new).collect(),
    };
    let (env, impact) = super::ask(&args.site, options, |env| env.impact(changes))?;
    let mut rows = Vec::new();
    for affected in impact.affected() {
        let part = affected.part();
        let chain = if args.why { affected.chain().join(" -> ") } else { String::new() };
        let fields = [
            ("kind", part.category().as_str().as_bytes()),
            ("name", part.name().as_bytes()),
            ("chain", chain.as_bytes()),
        ];
        print::push_row(&mut rows, options.json, &fields[..if args.why { 3 } else { 2 }]);
    }
    out.write_all(&rows)?;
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

fn report_wildcards(env: &Environment, impact: &Impact<'_>) {
    for wildcard in impact.wildcards().iter().take(MOST_WILDCARDS) {
        let (path, line) = (env.relative(wildcard.path()).display(), wildcard.line());
        let nodes = print::counted(wildcard.nodes(), "node", "nodes");
        let classes = print::counted(wildcard.classes(), "class", "classes");
        let pattern = wildcard.pattern();
        print::report(
            "note",
            format_args!("{path}:{line}: the wildcard `{pattern}` adds {nodes} and {classes}"),
        );
    }
    if let Some(more @ 1..) = impact.wildcards().len().checked_sub(MOST_WILDCARDS) {
        let more = print::counted(more, "more wildcard adds", "more wildcards add");
        print::report("note", format_args!("{more} less; --why shows each chain"));
    }
}
