//! Unless a test says otherwise, what it expects is the answer of Puppet 7.23.

mod corpus;
mod declarations;
mod definitions;
mod errors;
mod fuzz;
#[path = "../../../../tests/oracle/syntax/generator.rs"]
mod generator;
#[path = "../../../../tests/oracle/syntax/grammar.rs"]
mod grammar;
mod keys;
mod limits;
mod literals;
mod occurrences;
mod references;
mod ruby;
mod symbols;
mod templates;
mod validity;

use super::*;
use crate::puppet::syntax::{MAX_NAME_BYTES, MAX_NESTING, MAX_SOURCE_BYTES};

fn outline(bytes: &[u8], dialect: Dialect) -> Result<Outline, SyntaxError> {
    Outline::read(bytes, Language::Puppet(dialect), Detail::Whole)
}

fn encode(read: &Result<Outline, SyntaxError>) -> Vec<u8> {
    postcard::to_stdvec(read).unwrap()
}

fn decode(bytes: &[u8]) -> Option<Result<Outline, SyntaxError>> {
    postcard::from_bytes(bytes).ok()
}

fn try_read(source: &str) -> Result<Outline, SyntaxError> {
    outline(source.as_bytes(), Dialect::Manifest)
}

#[track_caller]
fn read(source: &str) -> Outline {
    try_read(source).unwrap_or_else(|error| panic!("{source:?}: {error:?}"))
}

/// Splits a source from the position that a `‸` marks in it.
fn with_mark(source: &str) -> (String, Position) {
    let (before, after) = source.split_once('‸').expect("a mark");
    let line = before.split('\n').count() as u32;
    let column = before.rsplit('\n').next().unwrap().chars().count() as u32 + 1;
    (format!("{before}{after}"), Position { line, column })
}
