//! The library's own source, compiled against loom here and against shuttle in [`shuttled`].

#![allow(clippy::duplicate_mod, reason = "the same source is compiled for each checker")]

pub mod executor;
mod explore;
#[path = "../../src/registry/mod.rs"]
mod registry;
pub mod shuttled;
pub mod sync;

pub use explore::{explore, spawn};
pub use registry::*;
