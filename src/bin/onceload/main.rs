//! The `onceload` program: arguments and printing. The library does the work.

mod args;
mod batch;
mod check;
mod index;
mod json;
mod link;
mod list;
mod output;
mod progress;
mod refs;
mod render;
mod site;
mod target;
mod which;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};
use self::output::Output;

/// How a command ended. The discriminant is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    /// A problem was found, or a name was not.
    Problem = 1,
    /// The call was wrong, or the environment could not be read.
    Failure = 2,
}

/// Why a command could not go on.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Puppet(#[from] onceload::puppet::Error),
    #[error("cannot write the output: {0}")]
    Write(#[from] io::Error),
    #[error("{0}")]
    Other(String),
}

type Outcome = Result<Status, Failure>;

fn main() -> ExitCode {
    let mut out = Output::new();
    let outcome = match Cli::try_parse() {
        Ok(cli) => run(cli, &mut out),
        Err(usage) if usage.use_stderr() => {
            output::usage(&usage.render().to_string());
            Ok(Status::Failure)
        }
        Err(help) => help.print().map(|()| Status::Success).map_err(Failure::from),
    };
    let flushed = out.flush().map_err(Failure::from);
    let status = match outcome.and_then(|status| flushed.map(|()| status)) {
        Ok(status) => status,
        // Whoever closed the pipe has read all that they wanted.
        Err(Failure::Write(error)) if error.kind() == io::ErrorKind::BrokenPipe => Status::Success,
        Err(failure) => {
            output::report("error", &failure);
            Status::Failure
        }
    };
    ExitCode::from(status.max(out.verdict()) as u8)
}

fn run(cli: Cli, out: &mut Output) -> Outcome {
    let Cli { command, options } = cli;
    if !matches!(command, Command::Which(_) | Command::Completions { .. }) {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(options.threads.map_or(0, usize::from));
        let started = pool.use_current_thread().build_global();
        started.map_err(|error| Failure::Other(format!("cannot start the threads: {error}")))?;
    }
    match command {
        Command::Link(args) => link::run(&args, &options, out),
        Command::Which(args) => which::run(&args, &options, out),
        Command::Refs(args) => refs::run(&args, &options, out),
        Command::Check(args) => check::run(&args, &options, out),
        Command::List(args) => list::run(&args, &options, out),
        Command::Index(action) => index::run(&action, &options, out),
        Command::Completions { shell } => {
            // The generator panics on a failed write, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "onceload", &mut script);
            out.write_all(&script)?;
            Ok(Status::Success)
        }
    }
}
