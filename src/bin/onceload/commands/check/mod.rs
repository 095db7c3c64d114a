//! `onceload check`.

mod target;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use onceload::puppet::{Baseline, CheckOptions, Diagnostic, Environment, Error, Report, Severity};

use crate::args::{Check, Format, Options};
use crate::print::{self, Output, counted, json};
use crate::{Failure, Outcome, Status, site};

pub fn run(args: &Check, options: &Options, out: &mut Output) -> Outcome {
    let target = target::choose(&args.site.env, options)?;
    let format = format(args, &target.options)?;
    let allows_uninstalled = args.allow_uninstalled.or(target.options.config.allow_uninstalled);
    let allows_uninstalled = allows_uninstalled.unwrap_or(target.lacks_dependencies);
    let mut limits =
        limits(args, &target.root, &target.options)?.allow_uninstalled(allows_uninstalled);
    if let Some(part) = target.part.filter(|_| args.paths.is_empty()) {
        limits = limits.path(part);
    }
    let env = site::open(&target.builder)?;

    if let Some(file) = &args.write_baseline {
        let recorded = site::with_progress(env, || env.baseline(&limits));
        site::warn(env);
        return recorded
            .map_or_else(|error| fail(error, args), |it| write_baseline(&it, file, format, out));
    }
    let checked = site::with_progress(env, || env.check(&limits));
    // A failed read is named on standard error too, since the report may be going to a file.
    let diagnostics = checked.as_ref().map_or(&[][..], Report::diagnostics).iter();
    let paths = diagnostics.filter(|it| it.code() != "unreadable").map(Diagnostic::path);
    let reported = LazyCell::new(|| HashSet::<_>::from_iter(paths));
    for warning in env.warnings().iter().filter(|warning| !reported.contains(warning.path())) {
        print::report("warning", warning);
    }
    drop(reported);
    let report = match checked {
        Ok(report) => Box::leak(Box::new(report)),
        Err(error) => return fail(error, args),
    };
    if report.count(Severity::Error) > 0 {
        out.conclude(Status::Problem);
    }
    print::report::print(env, report, format, allows_uninstalled, out)?;
    Ok(Status::Success)
}

/// The errors that a bare `check` would report on a release that is about to be served.
/// `allow-uninstalled` is meant for a fresh clone, and does not excuse a release that lacks a module.
pub fn problems(env: &Environment, options: &Options) -> Result<Vec<Diagnostic>, Failure> {
    let report = env.check(&limits(&Check::default(), env.path(), options)?)?;
    Ok(report.diagnostics().iter().filter(|it| it.severity() == Severity::Error).cloned().collect())
}

fn fail(error: Error, args: &Check) -> Outcome {
    match error {
        Error::NoSuchClass { .. } => {
            print::report("error", error);
            Ok(Status::Problem)
        }
        Error::NothingToCheck { .. } if args.paths.is_empty() => Err(Failure::Other(format!(
            "{error}; pass an environment's directory, which has `modules`, `manifests` or \
             `environment.conf`, or name the modules with --modulepath"
        ))),
        error => Err(error.into()),
    }
}

fn write_baseline(baseline: &Baseline, file: &Path, format: Format, out: &mut Output) -> Outcome {
    fs::write(file, baseline.to_string())
        .map_err(|error| Failure::Other(format!("cannot write {}: {error}", file.display())))?;
    if format == Format::Json {
        let summary = serde_json::json!({ "type": "baseline", "path": json::path(file), "count": baseline.count() });
        out.write_all(&json::line(&summary))?;
    } else {
        let count = counted(baseline.count(), "finding", "findings");
        out.line(format_args!("recorded {count} in {}", file.display()))?;
    }
    Ok(Status::Success)
}

fn format(args: &Check, options: &Options) -> Result<Format, Failure> {
    match (args.format, options.json) {
        (None | Some(Format::Json), true) => Ok(Format::Json),
        (Some(_), true) => {
            Err(Failure::Other("--json and --format ask for different formats".to_owned()))
        }
        (Some(format), false) => Ok(format),
        (None, false) if options.config.json => Ok(Format::Json),
        (None, false) => Ok(options.config.format.unwrap_or(Format::Text)),
    }
}

/// What the flags ask for, or else the keys of the `onceload.toml` in `root`.
fn limits(args: &Check, root: &Path, options: &Options) -> Result<CheckOptions, Failure> {
    let config = &options.config;
    let locate = |paths: &[PathBuf]| -> Vec<_> {
        paths.iter().map(|path| target::locate(&args.site.env, path)).collect()
    };
    let limits = locate(&args.paths).iter().fold(CheckOptions::new(), CheckOptions::path);
    let limits = flags_or_key(&locate(&args.exclude), &config.exclude)
        .iter()
        .fold(limits, CheckOptions::exclude);
    let starts = flags_or_key(&args.reachable_from, &config.reachable_from);
    let limits = starts.iter().fold(limits, CheckOptions::reachable_from);
    let limits =
        flags_or_key(&args.ignore, &config.ignore).iter().fold(limits, CheckOptions::ignore);
    let limits =
        flags_or_key(&args.disable, &config.disable).iter().fold(limits, CheckOptions::disable);
    let limits = flags_or_key(&args.deny, &config.deny).iter().fold(limits, CheckOptions::deny);
    let limits = limits.legacy_facts(args.legacy_facts.unwrap_or(config.legacy_facts));
    let limits = limits.dynamic(args.dynamic.unwrap_or(config.dynamic));
    let baseline = args.baseline.clone().or_else(|| Some(root.join(config.baseline.as_ref()?)));
    match baseline.filter(|_| args.write_baseline.is_none()) {
        Some(file) => Ok(limits.baseline(Baseline::read(file)?)),
        None => Ok(limits),
    }
}

fn flags_or_key<'a, T>(flags: &'a [T], key: &'a [T]) -> &'a [T] {
    if flags.is_empty() { key } else { flags }
}
