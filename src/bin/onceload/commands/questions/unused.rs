//! `onceload unused`.

use std::io::Write;
use std::path::PathBuf;

use clap::ValueHint;
use onceload::puppet::Unused;

use crate::args::{Options, Site};
use crate::print::{self, Output};
use crate::{Outcome, Status, site};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onceload unused ENV\n  onceload unused ENV --likely\n  \
    onceload unused ENV --reachable-from 'role::*' --exclude vendor")]
pub struct Args {
    #[command(flatten)]
    pub site: Site,
    /// Also list what only a wholly unknown name can reach, as in `include $name`
    #[arg(long)]
    likely: bool,
    /// Also start from these classes, such as 'role::*' (repeatable)
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    reachable_from: Vec<String>,
    /// List nothing that is defined there (repeatable)
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    exclude: Vec<PathBuf>,
}

pub fn run(args: &Args, options: &Options, out: &mut Output) -> Outcome {
    let roots: Vec<_> = args.reachable_from.iter().map(String::as_str).collect();
    let excluded: Vec<_> =
        args.exclude.iter().map(|path| site::from_env_or_here(&args.site.env, path)).collect();
    let excluded: Vec<_> = excluded.iter().map(PathBuf::as_path).collect();
    let (env, unused) = super::ask(&args.site, options, |env| env.unused_from(&roots, &excluded))?;
    let (listed, doubtful): (Vec<_>, Vec<_>) =
        unused.iter().partition(|it| it.is_certain() || args.likely);
    let mut rows = Vec::new();
    for part in listed.into_iter().map(Unused::part) {
        let fields = [
            ("kind", part.category().as_str().as_bytes()),
            ("name", part.name().as_bytes()),
            ("file", part.path().map_or(&b"-"[..], |path| print::file(env, path))),
        ];
        print::push_row(&mut rows, options.json, &fields);
    }
    out.write_all(&rows)?;
    if !doubtful.is_empty() {
        let count = print::counted(doubtful.len(), "more definition is", "more definitions are");
        print::report(
            "note",
            format_args!(
                "{count} reached only by what could be any name, as in `include $name` or `inline_epp($text)`; \
                 add --likely to list those too"
            ),
        );
    }
    Ok(Status::Success)
}
