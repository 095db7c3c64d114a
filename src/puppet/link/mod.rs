//! The load phase of a catalog compiler, over a whole environment and on rayon.
//!
//! No job here runs inside a build, so a worker that steals one cannot come to wait for itself.

mod graph;
mod inventory;
mod refs;

pub use graph::Link;
pub(crate) use inventory::CODE_AREAS;
pub(crate) use refs::Target;
pub use refs::{FileRefs, Refs, Resolved};
