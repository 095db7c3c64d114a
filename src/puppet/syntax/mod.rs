//! Text to outline: what a file of Puppet code defines and refers to. No I/O.
//!
//! The text is read once. The parser pulls tokens from the lexer and builds no tree: it notes names
//! and the validator's objections in `Findings` as it meets them, and those become the [`Outline`].
//! It accepts what Puppet accepts, even where that looks like a bug in Puppet. Comments call those
//! cases accidents.
//!
//! | Word | Means |
//! |---|---|
//! | reference | A class, resource type, function or data type that the file names literally |
//! | occurrence | One use of a reference |
//! | mention | A use of any other name: a path, a Hiera key, or a name built at run time |
//! | signature | The parameters of a class or a defined type |
//! | declaration | A statement that gives attributes to resources or classes |

mod codec;
mod declaration;
mod embedded;
mod encoding;
mod epp;
mod erb;
mod findings;
mod heredoc;
mod holders;
mod lexer;
mod lines;
mod mention;
mod node_key;
mod notes;
mod outline;
mod parser;
mod pattern;
mod regex;
mod ruby;
#[cfg(test)]
mod tests;
mod text;
mod token;
mod words;

use self::findings::Findings;

pub(crate) use codec::{decode, encode};
pub(crate) use declaration::{Body, Declaration, Form, Signature, Titled};
pub(crate) use mention::{Mention, MentionKind, Need, Setting};
pub(crate) use outline::{
    Definition, DefinitionKind, Occurrence, Outline, Position, Reference, RepeatedKey, SyntaxError,
};
pub(crate) use pattern::{HOLE, Pattern};
pub(crate) use regex::check as check_regex;

/// The largest file that is read, in bytes.
pub(crate) const MAX_SOURCE_BYTES: usize = 64 << 20;
/// How deep blocks, brackets, prefix operators and interpolations may lie within each other.
pub(crate) const MAX_NESTING: usize = 256;
/// The longest name that a file may define or refer to, in bytes.
pub(crate) const MAX_NAME_BYTES: usize = 1024;
/// How many things a file may define. Only a list of a node's host names, or of a type set's
/// entries, is dense enough to pass it.
const MAX_DEFINITIONS: usize = 8_000_000;

/// Which words are keywords, and which statements are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// What a catalog is compiled from.
    Manifest,
    /// Puppet with tasks on: `plan` and `apply` are keywords.
    Plan,
}

/// How much an outline holds. Each has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    /// Definitions, references and the validator's objection: all that a lookup needs in Puppet 7.
    Names,
    /// The repeated keys too, for which Puppet 8 refuses a file.
    RepeatedKeys,
    /// Mentions, signatures and declarations too.
    Whole,
}

/// Reads one file. An error means that Puppet's parser refuses it, or that it is past a limit.
pub(crate) fn outline(bytes: &[u8], dialect: Dialect) -> Result<Outline, SyntaxError> {
    outline_with(bytes, dialect, Detail::Whole)
}

/// Like [`outline`], but faster for less detail.
pub(crate) fn outline_with(
    bytes: &[u8],
    dialect: Dialect,
    detail: Detail,
) -> Result<Outline, SyntaxError> {
    let source = encoding::source(bytes)?;
    parser::parse(source, dialect, detail)
        .and_then(Findings::into_outline)
        .map_err(|fault| fault.locate(bytes))
}

/// The languages of templates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Template {
    /// Puppet code in tags.
    Epp,
    /// Ruby in tags. Only its calls of Puppet's functions and its qualified variables are read, and
    /// they are all optional mentions.
    Erb,
}

/// Reads one file of Ruby. An error means that it is past a limit.
pub(crate) fn ruby_outline(bytes: &[u8]) -> Result<Outline, SyntaxError> {
    let source = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_SOURCE_BYTES)]);
    ruby::read(&source).into_outline().map_err(|fault| fault.locate(bytes))
}

/// Reads one template. An error means that Puppet's parser refuses it, or that it is past a limit,
/// and is never given for ERB.
pub(crate) fn template_outline(bytes: &[u8], template: Template) -> Result<Outline, SyntaxError> {
    match template {
        Template::Epp => {
            parser::parse_epp(encoding::source(bytes)?).and_then(Findings::into_outline)
        }
        Template::Erb => {
            let source = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_SOURCE_BYTES)]);
            erb::read(&source).into_outline()
        }
    }
    .map_err(|fault| fault.locate(bytes))
}
