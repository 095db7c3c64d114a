//! The registry's source, compiled against shuttle.

#[path = "../helper.rs"]
mod helper;
#[path = "../../../src/registry/mod.rs"]
mod registry;
pub mod sync;

pub use helper::for_current_build;
pub use registry::{Error, Registry};
