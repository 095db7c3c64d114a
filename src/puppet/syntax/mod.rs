//! Text to a validated [`Tree`]. It does no I/O, and does not know what any name means.
//!
//! It accepts what Puppet accepts, even where that looks like a bug in Puppet. Comments call those
//! cases accidents.

mod embedded;
mod encoding;
mod epp;
mod heredoc;
mod keys;
mod lexer;
mod lines;
mod parser;
mod regex;
mod text;
mod token;
mod tree;
mod validate;
mod words;

pub(crate) use encoding::{Fault, SyntaxError, quote};
pub(crate) use keys::repeated_keys;
pub(crate) use lines::{Lines, Location, Position, Span};
pub(crate) use parser::is_statement_function;
pub(crate) use regex::check as check_regex;
pub(crate) use tree::{Expr, ExprKind, Tree};
pub(crate) use validate::validate;
pub(crate) use words::{integer, word_end};

/// The largest file that is read, in bytes.
pub(crate) const MAX_SOURCE_BYTES: usize = 64 << 20;
/// How deep blocks, brackets, prefix operators and interpolations may lie within each other.
pub(crate) const MAX_NESTING: usize = 256;
/// The longest name that a file may define or refer to, in bytes.
pub(crate) const MAX_NAME_BYTES: usize = 1024;
/// How many expressions a tree may have. Ordinary code of the largest size has under half of that.
const MAX_EXPRESSIONS: usize = 8_000_000;

/// Which words are keywords, and which statements are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// What a catalog is compiled from.
    Manifest,
    /// Puppet with tasks on: `plan` and `apply` are keywords.
    Plan,
    /// EPP, which has code in tags.
    Template,
}

/// Parses one file. An error means that Puppet's parser refuses it, or that it is past a limit.
pub(crate) fn parse(bytes: &[u8], dialect: Dialect) -> Result<Tree<'_>, SyntaxError> {
    parser::parse(encoding::source(bytes)?, dialect).map_err(|fault| fault.locate(bytes))
}
