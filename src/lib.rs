//! Build each named value exactly once, however many threads ask for it.

#[cfg(feature = "deploy")]
pub mod deploy;
#[cfg(feature = "puppet")]
mod index;
#[cfg(feature = "puppet")]
pub mod puppet;
mod registry;
mod sync;

#[cfg(feature = "rayon")]
pub use registry::isolate;
pub use registry::{Error, Registry};
