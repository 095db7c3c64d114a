//! `onceload uses`.

use std::io::Write;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use onceload::puppet::Category;
use serde_json::json;

use crate::args::{Options, Site};
use crate::print::{self, Output, json};
use crate::{Outcome, Status};

/// Nothing can refer to a node.
const CATEGORIES: [Category; 7] = [
    Category::Class,
    Category::Resource,
    Category::Function,
    Category::Type,
    Category::Template,
    Category::File,
    Category::Key,
];

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onceload uses ENV class ssh\n  \
    onceload uses ENV template ssh/config.erb\n  onceload uses ENV key ssh::port")]
pub struct Args {
    #[command(flatten)]
    pub site: Site,
    /// What the name is used as
    #[arg(ignore_case = true, value_parser = categories())]
    kind: Category,
    /// The name; MODULE/PATH for a template or file
    name: String,
}

fn categories() -> impl TypedValueParser<Value = Category> {
    PossibleValuesParser::new(CATEGORIES.map(Category::as_str)).try_map(|word| {
        CATEGORIES.into_iter().find(|it| it.as_str().eq_ignore_ascii_case(&word)).ok_or("no kind")
    })
}

pub fn run(args: &Args, options: &Options, out: &mut Output) -> Outcome {
    let (env, uses) = super::ask(&args.site, options, |env| env.uses(args.kind, &args.name))?;
    let (unknown, uses): (Vec<_>, Vec<_>) = uses.into_iter().partition(|it| it.is_unknown());
    let mut rows = Vec::new();
    for it in uses {
        let file = print::file(env, it.path());
        if options.json {
            let mut row = json!({ "file": String::from_utf8_lossy(file), "line": it.line() });
            if it.is_setting() {
                row["sets"] = true.into();
            }
            rows.extend(json::line(&row));
        } else {
            let line = it.line().to_string();
            print::push_row(&mut rows, false, &[("file", file), ("line", line.as_bytes())]);
        }
    }
    out.write_all(&rows)?;
    if !unknown.is_empty() {
        let count = print::counted(unknown.len(), "place", "places");
        let kind = args.kind.as_str();
        print::report(
            "note",
            format_args!(
                "{count} could use any {kind}, by a name known only at run time or in a file \
                 that cannot be parsed"
            ),
        );
    }
    Ok(Status::Success)
}
