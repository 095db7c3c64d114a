//! Text to outline: what a file of Puppet code defines and refers to. No I/O.

mod codec;
mod outline;

pub(crate) use codec::{decode, encode};
pub(crate) use outline::{
    Definition, DefinitionKind, Occurrence, Outline, Position, Reference, SyntaxError,
};

/// The largest file that is read, in bytes.
pub(crate) const MAX_SOURCE_BYTES: usize = 64 << 20;
/// How deep blocks, brackets, prefix operators and interpolations may lie within each other.
pub(crate) const MAX_NESTING: usize = 256;
/// The longest name that a file may define or refer to, in bytes.
pub(crate) const MAX_NAME_BYTES: usize = 1024;

/// Which words are keywords, and which statements are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// What a catalog is compiled from.
    Manifest,
    /// Puppet with tasks on: `plan` and `apply` are keywords.
    Plan,
}

/// Reads one file. An error means that Puppet's parser refuses it, or that it is past a limit.
pub(crate) fn outline(_bytes: &[u8], _dialect: Dialect) -> Result<Outline, SyntaxError> {
    let message = "the manifest reader is not written yet".to_owned();
    Err(SyntaxError { position: Position::START, message })
}
