//! Puppet's loaders, safe to share between threads.
//!
//! ```
//! use onceload::puppet::{Environment, Kind};
//!
//! let env = Environment::open("examples/site")?;
//! let loader = env.loader("nginx private")?;
//! let function = loader.load(Kind::Function, "util::merge")?.expect("util has it");
//! assert!(function.path().is_some_and(|path| path.ends_with("util/merge.rb")));
//! # Ok::<(), onceload::puppet::Error>(())
//! ```
//!
//! An [`Environment`] resolves names exactly as Puppet does, and evaluates nothing. A compiler
//! gives it a [`Host`] to get its own value for each file. [`link`](Environment::link),
//! [`refs`](Environment::refs) and [`check`](Environment::check) go over a whole environment on
//! the current rayon pool.

mod api;
mod builtins;
mod check;
mod error;
mod explain;
mod facts;
mod formats;
mod fs;
mod graph;
mod hiera;
mod host;
mod impact;
mod layout;
mod load;
mod name;
mod outline;
mod resolve;
mod scan;
mod site;
mod stats;
mod syntax;
mod threads;

pub use api::{
    Asset, Builder, Entity, Environment, IndexMode, IndexState, IndexSummary, Loader, Module,
    Reference,
};
pub use check::{Baseline, CheckOptions, Diagnostic, Report, Severity};
pub use error::{Error, Warning};
pub use explain::{Cause, Explanation, Step};
pub use graph::{FileRefs, Link, Refs, Resolved};
pub use host::{Host, NoHost};
pub use impact::{Affected, Category, Change, Impact, Part, Unused, Use, Wildcard};
pub use layout::PuppetVersion;
pub use name::Kind;
pub use stats::Stats;
