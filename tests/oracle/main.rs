//! Comparisons with real Puppet. The tests that need Puppet itself are ignored by default.
#![cfg(all(feature = "cli", unix))]

#[path = "../support/mod.rs"]
mod support;

mod affected;
mod cases;
mod compiles;
mod data;
mod edits;
mod judges;
mod names;
mod syntax;
mod values;
mod variables;
