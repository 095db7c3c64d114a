//! The questions that are asked of what depends on what.

pub mod affected;
mod changed_paths;
mod git;
pub mod unused;
pub mod uses;

use std::{panic, thread};

use onceload::puppet::Environment;

use crate::args::{Options, Site};
use crate::{Failure, print, site};

/// Opens the environment, asks `question` of it, and prints its warnings.
fn ask<T, E: Into<Failure>>(
    site: &Site,
    options: &Options,
    question: impl FnOnce(&'static Environment) -> Result<T, E>,
) -> Result<(&'static Environment, T), Failure> {
    let env = site::open(&site::builder(&site.env, options).no_checks(true))?;
    let answer = site::with_progress(env, || question(env)).map_err(Into::into)?;
    site::warn(env);
    let has_no_main = || env.main_manifest().is_ok_and(|files| files.is_empty());
    if env.modules().is_ok_and(|modules| modules.is_empty()) && has_no_main() {
        let env = env.path().display();
        print::report("warning", format_args!("{env} has no Puppet code; is it an environment?"));
    }
    Ok((env, answer))
}

/// Runs `other` on a new thread while this one runs `own`, or after it if no thread can be started.
fn both<A, B: Send>(own: impl FnOnce() -> A, other: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let started = thread::Builder::new().spawn_scoped(scope, &other);
        let own = own();
        match started {
            Ok(thread) => (own, thread.join().unwrap_or_else(|it| panic::resume_unwind(it))),
            Err(_) => (own, other()),
        }
    })
}
