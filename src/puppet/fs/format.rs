//! The ways in which a file is read, and what comes of each.

use serde::{Deserialize, Serialize};

use super::index::Tag;
use crate::puppet::outline::{Detail, Language, Outline};
use crate::puppet::syntax::{Dialect, SyntaxError};

/// How a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// It is read for its outline.
    Code(Language),
    /// Its bytes are kept, as those of a task's metadata are.
    Bytes,
    /// Only a host reads it, as it does Ruby or a script.
    Opaque,
    /// Only a caller that asks for its bytes reads it.
    Asset,
}

#[allow(clippy::large_enum_variant, reason = "nearly every one is an outline")]
#[derive(Serialize, Deserialize)]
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
            Self::Code(Language::Puppet(Dialect::Manifest)) => Some(Tag::Manifest),
            Self::Code(Language::Puppet(Dialect::Plan)) => Some(Tag::Plan),
            Self::Code(Language::Puppet(Dialect::Template)) => Some(Tag::Epp),
            Self::Code(Language::Erb) => Some(Tag::Erb),
            Self::Code(Language::Ruby) => Some(Tag::Ruby),
            Self::Bytes => Some(Tag::Task),
            Self::Asset => Some(Tag::Asset),
            Self::Opaque => None,
        }
    }

    /// Whether a host may want such a file.
    pub(crate) fn is_for_hosts(self) -> bool {
        !matches!(self.tag(), Some(Tag::Epp | Tag::Erb | Tag::Ruby | Tag::Asset))
    }

    pub(crate) fn parse(self, bytes: &[u8], detail: Detail) -> Parsed {
        match self {
            Self::Code(language) => Parsed::Puppet(Outline::read(bytes, language, detail)),
            Self::Bytes => Parsed::Bytes(bytes.to_vec()),
            Self::Opaque | Self::Asset => Parsed::Opaque,
        }
    }
}
