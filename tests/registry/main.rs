//! The registry, on real threads and the real primitives.

#[path = "../support/mod.rs"]
mod support;

mod contexts;
mod depth;
mod drops;
mod examples;
#[cfg(feature = "rayon")]
mod isolate;
mod keys;
mod live;
mod promises;
mod reload;
mod sharing;
mod stress;
#[cfg(feature = "async")]
mod tasks;
mod waits;
