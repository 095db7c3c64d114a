//! `onceload check`.

use std::io::Write;
use std::path::{Path, PathBuf};

use onceload::puppet::{Builder, CheckOptions, Error, Report, Severity};
use serde_json::json;

use crate::args::{Check, Format, Options};
use crate::output::{self, Output, counted};
use crate::render::Printer;
use crate::{Failure, Outcome, Status, json, site};

const DIAGNOSTICS_AT_A_TIME: usize = 1024;

pub fn run(args: &Check, options: &Options, out: &mut Output) -> Outcome {
    let format = match (args.format, options.json) {
        (None, false) => Format::Text,
        (None | Some(Format::Json), true) => Format::Json,
        (Some(format), false) => format,
        (Some(_), true) => {
            return Err(Failure::Other("--json and --format ask for different formats".to_owned()));
        }
    };
    let (builder, module) = target(&args.site.env, options)?;
    let env = site::open(&builder)?;
    let paths = args.paths.iter().map(|path| locate(&args.site.env, path));
    let limits = paths
        .chain(module.filter(|_| args.paths.is_empty()))
        .fold(CheckOptions::new(), CheckOptions::path);
    let limits = args.reachable_from.iter().fold(limits, CheckOptions::reachable_from);
    let limits = args.ignore.iter().fold(limits, CheckOptions::ignore);

    let checked = site::with_progress(env, || env.check(&limits));
    let diagnostics = checked.as_ref().map_or(&[][..], Report::diagnostics);
    for warning in env.warnings() {
        if diagnostics.iter().all(|diagnostic| diagnostic.path() != warning.path()) {
            output::report("warning", warning);
        }
    }
    let report = match checked {
        Ok(report) => Box::leak(Box::new(report)),
        Err(error @ Error::NoSuchClass { .. }) => {
            output::report("error", error);
            return Ok(Status::Problem);
        }
        Err(error @ Error::NothingToCheck { .. }) if args.paths.is_empty() => {
            let advice = "pass an environment's directory, which has `modules`, `manifests` or `environment.conf`";
            return Err(Failure::Other(format!(
                "{error}; {advice}, or name the modules with --modulepath"
            )));
        }
        Err(error) => return Err(error.into()),
    };
    if report.count(Severity::Error) > 0 {
        out.conclude(Status::Problem);
    }
    let printer = Printer::new(env);
    out.each(report.diagnostics(), DIAGNOSTICS_AT_A_TIME, |diagnostic| match format {
        Format::Text => printer.text(diagnostic).into_bytes(),
        Format::Github => printer.annotation(diagnostic).into_bytes(),
        Format::Json => json::line(&json::diagnostic(env, diagnostic)),
    })?;
    summarise(report, format, out)?;
    Ok(Status::Success)
}

fn summarise(report: &Report, format: Format, out: &mut Output) -> std::io::Result<()> {
    let [errors, warnings, notes] =
        [Severity::Error, Severity::Warning, Severity::Note].map(|it| report.count(it));
    if format == Format::Json {
        return out.write_all(&json::line(&json!({
            "type": "summary",
            "files": report.files(),
            "references": report.references(),
            "problems": errors,
            "warnings": warnings,
            "notes": notes,
            "dynamic_names": report.dynamic_names(),
        })));
    }
    out.line(format_args!(
        "checked {} and {}: {}, {}, {}; {} not judged",
        counted(report.files(), "file", "files"),
        counted(report.references(), "reference", "references"),
        counted(errors, "problem", "problems"),
        counted(warnings, "warning", "warnings"),
        counted(notes, "note", "notes"),
        counted(report.dynamic_names(), "dynamic name", "dynamic names"),
    ))
}

/// A PATH argument, made absolute. A shell completes paths from the working directory, so that is
/// preferred whenever it leads into ENV.
fn locate(env: &Path, path: &Path) -> PathBuf {
    let real = env.canonicalize().unwrap_or_else(|_| env.to_owned());
    let from_here =
        std::path::absolute(path).ok().filter(|here| here.exists() && here.starts_with(&real));
    from_here.unwrap_or_else(|| real.join(site::from_env_or_here(env, path)))
}

fn is_module(directory: &Path) -> bool {
    ["metadata.json", "manifests/init.pp"].iter().any(|file| directory.join(file).is_file())
}

fn is_environment(directory: &Path) -> bool {
    ["environment.conf", "modules", "manifests/site.pp"]
        .iter()
        .any(|entry| directory.join(entry).exists())
}

/// What to open for the directory `given`, and the module to limit the report to if it is one.
fn target(given: &Path, options: &Options) -> Result<(Builder, Option<PathBuf>), Failure> {
    let as_given = Ok((site::builder(given, options), None));
    let Ok(real) = given.canonicalize() else { return as_given };
    if options.modulepath.is_some() || is_environment(&real) {
        return as_given;
    }
    let as_modulepath =
        |directory: &Path| site::builder(directory, options).modulepath([".", "$basemodulepath"]);
    if !is_module(&real) {
        let children = real.read_dir().into_iter().flatten().flatten();
        let has_code = |child: &Path| {
            is_module(child) || child.join("manifests").is_dir() && !is_environment(child)
        };
        if real.join("manifests").exists()
            || !children.map(|child| child.path()).any(|child| has_code(&child))
        {
            return as_given;
        }
        output::report(
            "note",
            format_args!(
                "{} is a directory of modules; checking it as the modulepath",
                given.display()
            ),
        );
        return Ok((as_modulepath(&real), None));
    }

    let serves_it = |builder: &Builder| {
        builder.open().is_ok_and(|env| {
            env.modules().is_ok_and(|modules| modules.iter().any(|module| module.path() == real))
        })
    };
    let around = real.ancestors().skip(2).take(2).filter(|directory| is_environment(directory));
    let mut builders = around
        .map(|directory| site::builder(directory, options))
        .chain(real.parent().map(as_modulepath));
    let Some(builder) = builders.find(serves_it) else {
        return Err(Failure::Other(format!(
            "{} is a single module that Puppet would not load from where it is, for its directory's name or its \
             metadata.json; put or link it, under the module's own name, in a directory with its dependencies, \
             and run `onceload check THAT_DIRECTORY NAME`",
            given.display()
        )));
    };
    output::report(
        "note",
        format_args!("{} is a module; checking it with the modules beside it", given.display()),
    );
    Ok((builder, Some(real)))
}
