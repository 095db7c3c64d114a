//! Puppet's loaders.

mod manifest;
mod name;

pub use name::Kind;
