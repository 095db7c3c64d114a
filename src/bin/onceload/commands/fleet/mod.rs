//! `onceload fleet`.

mod args;
mod dangling;
mod exec;
mod follow;
mod gate;
mod settings;

use std::io::Write;
use std::time::Duration;

use onceload::deploy::Command;
use onceload::fleet::{Error, Fleet, Seal, State};

pub use self::args::Fleet as Args;
use self::args::{Action, Change};
use crate::args::Options;
use crate::print::{self, Output, counted};
use crate::{Failure, Outcome, Status};

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error.to_string())
    }
}

pub fn run(args: Args, options: &Options, out: &mut Output) -> Outcome {
    let fleet = || Fleet::from_env()?.with_prefix(&args.prefix);
    match args.action {
        Action::Seal { directory } => {
            row(out, options, [("digest", Seal::write(directory)?.digest())])?;
            Ok(Status::Success)
        }
        Action::Deploy { change, release, code_id } => {
            let command =
                Command::deploy(&change.name, &release, code_id.unwrap_or(release.clone()));
            let status = publish(&fleet()?, command, &change, options, out)?;
            if change.name.contains(['-', '.']) {
                let rule = "its name has only letters, digits and `_`";
                print::report(
                    "warning",
                    format_args!("Puppet serves an environment only if {rule}"),
                );
            }
            Ok(status)
        }
        Action::Retire(change) => {
            publish(&fleet()?, Command::retire(&change.name), &change, options, out)
        }
        Action::List => list(&fleet()?, options, out),
        Action::Follow(args) => follow::run(&fleet()?, args, options),
        Action::Status(args) => status(&fleet()?, &args, options, out),
        Action::Forget { node } => {
            if fleet()?.forget(&node)? {
                return Ok(Status::Success);
            }
            print::report("error", format_args!("no follower has reported as {node:?}"));
            Ok(Status::Problem)
        }
    }
}

fn publish(
    fleet: &Fleet,
    command: Command,
    change: &Change,
    options: &Options,
    out: &mut Output,
) -> Outcome {
    let index = match fleet.publish(change.if_index.into_iter().fold(command, Command::if_index)) {
        Ok(index) => index,
        Err(error) => return fail(error),
    };
    // A closed pipe counts as success, so it must not cut the wait short.
    let printed = row(out, options, [("index", &index.to_string())]).and_then(|()| out.flush());
    if let Some(limit) = change.wait {
        out.conclude(wait(fleet, change, index, limit)?);
    }
    printed?;
    Ok(Status::Success)
}

fn wait(fleet: &Fleet, change: &Change, index: u64, limit: Duration) -> Outcome {
    let Change { name, followers, .. } = change;
    let status = match fleet.wait_for_followers(name, index, *followers, limit) {
        Ok(status) if is_done(&status, *followers) => return Ok(Status::Success),
        Ok(status) => status,
        Err(error) => return fail(error),
    };
    let seconds = limit.as_secs_f64();
    print::report("error", format_args!("{name} is published, but not current after {seconds} s"));
    for it in status.rows().iter().filter(|it| !it.is_current()) {
        print::aside(format_args!("{}: {}", it.node(), it.state()));
    }
    advise(&status, *followers);
    Ok(Status::Problem)
}

fn is_done(status: &onceload::fleet::Status, followers: usize) -> bool {
    status.is_current() && status.nodes().len() >= followers
}

fn fail(error: Error) -> Outcome {
    if !matches!(error, Error::Conflict { .. } | Error::Overtaken { .. }) {
        return Err(error.into());
    }
    print::report("error", error);
    Ok(Status::Problem)
}

/// Says what to do about followers that are not there.
fn advise(status: &onceload::fleet::Status, followers: usize) {
    let count = status.nodes().len();
    if (1..followers).contains(&count) {
        let found = counted(count, "follower is", "followers are");
        print::report("error", format_args!("only {found} reporting, of {followers}"));
    }
    if count == 0 {
        let advice = "check that `onceload fleet follow` runs with the same Consul and --prefix, \
            and that your token may read its reports";
        print::report("error", format_args!("no follower is reporting; {advice}"));
    } else if status.rows().iter().any(|it| *it.state() == State::Missing) {
        let advice =
            "start it, or run `onceload fleet forget NODE` if its machine is gone for good";
        print::report("error", format_args!("a follower does not answer; {advice}"));
    }
}

fn list(fleet: &Fleet, options: &Options, out: &mut Output) -> Outcome {
    let all = fleet.wanted()?;
    if all.is_empty() {
        let causes = "or this is another Consul or --prefix, or the token may not read the keys";
        print::report("warning", format_args!("nothing has been published, {causes}"));
    }
    for wanted in all {
        let (name, index) = (wanted.name(), wanted.index().to_string());
        if let Some(fault) = wanted.fault() {
            print::report("error", format_args!("{name}: {fault}"));
            out.conclude(Status::Problem);
        } else if let Some((release, code_id)) = wanted.release().zip(wanted.code_id()) {
            let fields =
                [("name", name), ("release", release), ("index", &index), ("code_id", code_id)];
            row(out, options, fields)?;
        }
    }
    Ok(Status::Success)
}

fn status(fleet: &Fleet, args: &args::Status, options: &Options, out: &mut Output) -> Outcome {
    let status = fleet.wait(args.followers, args.wait)?;
    if !is_done(&status, args.followers) {
        out.conclude(Status::Problem);
    }
    advise(&status, args.followers);
    for it in status.rows() {
        let (release, state) = (it.release().unwrap_or("-"), it.state().to_string());
        let fields =
            [("node", it.node()), ("name", it.name()), ("release", release), ("state", &state)];
        row(out, options, fields)?;
    }
    Ok(Status::Success)
}

fn row<const N: usize>(
    out: &mut Output,
    options: &Options,
    fields: [(&'static str, &str); N],
) -> std::io::Result<()> {
    let mut line = Vec::new();
    print::push_row(&mut line, options.json, &fields.map(|(key, text)| (key, text.as_bytes())));
    out.write_all(&line)
}
