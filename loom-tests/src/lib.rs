//! The library's own source, compiled against loom.

#[path = "../../src/registry/mod.rs"]
mod registry;
pub mod sync;

pub use registry::{Error, Registry};
