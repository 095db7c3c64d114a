//! The ways in which a file is read, and what comes of each.

use super::index::{Payload, Tag};
use crate::puppet::syntax::{self, Detail, Dialect, Outline, SyntaxError, Template};

/// How a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Puppet(Dialect),
    Template(Template),
    /// Ruby that is searched for the names that it uses.
    Ruby,
    /// Its bytes are kept, as those of a task's metadata are.
    Bytes,
    /// Only a host reads it, as it does Ruby or a script.
    Opaque,
    /// Only a caller that asks for its bytes reads it.
    Asset,
}

pub(crate) enum Parsed {
    Puppet(Result<Outline, SyntaxError>),
    Bytes(Vec<u8>),
    Opaque,
}

impl Parsed {
    pub(crate) fn is_syntax_error(&self) -> bool {
        matches!(self, Self::Puppet(Err(_)))
    }
}

impl Format {
    /// Under which tag the index keeps such files.
    pub(crate) fn tag(self) -> Option<Tag> {
        match self {
            Self::Puppet(Dialect::Manifest) => Some(Tag::Manifest),
            Self::Puppet(Dialect::Plan) => Some(Tag::Plan),
            Self::Template(Template::Epp) => Some(Tag::Epp),
            Self::Template(Template::Erb) => Some(Tag::Erb),
            Self::Ruby => Some(Tag::Ruby),
            Self::Bytes => Some(Tag::Bytes),
            Self::Asset => Some(Tag::Asset),
            Self::Opaque => None,
        }
    }

    /// Whether a host may want such a file.
    pub(crate) fn is_for_hosts(self) -> bool {
        !matches!(self, Self::Template(_) | Self::Ruby | Self::Asset)
    }

    pub(crate) fn parse(self, bytes: &[u8], detail: Detail) -> Parsed {
        match self {
            Self::Puppet(dialect) => Parsed::Puppet(syntax::outline_with(bytes, dialect, detail)),
            Self::Template(template) => Parsed::Puppet(syntax::template_outline(bytes, template)),
            Self::Ruby => Parsed::Puppet(syntax::ruby_outline(bytes)),
            Self::Bytes => Parsed::Bytes(bytes.to_vec()),
            Self::Opaque | Self::Asset => Parsed::Opaque,
        }
    }
}

impl Payload for Result<Outline, SyntaxError> {
    fn encode(&self, out: &mut Vec<u8>) {
        syntax::encode(self, out);
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        syntax::decode(bytes)
    }
}
