//! Bytes to text, and errors that quote it.

use serde::{Deserialize, Serialize};

use super::MAX_SOURCE_BYTES;
use super::lines::{Lines, Position};

/// Why Puppet refuses a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SyntaxError {
    pub position: Position,
    /// The cause and the fix, on one line. Text quoted from the file is short and escaped.
    pub message: String,
}

/// An error whose line and column are not worked out yet.
#[derive(Debug)]
pub(crate) struct Fault {
    pub offset: usize,
    pub message: String,
}

impl Fault {
    #[cold]
    pub(crate) fn new(offset: usize, message: impl Into<String>) -> Fault {
        Fault { offset, message: message.into() }
    }

    pub(crate) fn locate(self, source: &[u8]) -> SyntaxError {
        let position = Lines::new(&source[..self.offset]).position(self.offset as u32);
        SyntaxError { position, message: self.message }
    }
}

/// The text of a file, if Puppet would read it.
pub(super) fn source(bytes: &[u8]) -> Result<&str, SyntaxError> {
    let whole_file = |message: String| Err(SyntaxError { position: Position::START, message });
    if bytes.len() > MAX_SOURCE_BYTES {
        let limit = MAX_SOURCE_BYTES >> 20;
        return whole_file(format!("the file is larger than the limit of {limit} MiB; split it"));
    }
    let found = match bytes {
        [0xef, 0xbb, 0xbf, ..] => "starts with a byte order mark",
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "is UTF-32",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "is UTF-16",
        _ => return str::from_utf8(bytes).map_err(|error| not_utf8(bytes, error.valid_up_to())),
    };
    whole_file(format!(
        "the file {found}, which Puppet refuses; save it as UTF-8 without a byte order mark"
    ))
}

#[cold]
fn not_utf8(bytes: &[u8], offset: usize) -> SyntaxError {
    let byte = bytes[offset];
    let guess = match byte {
        0xa1.. if byte != 0xad => format!(" (in Latin-1 it is `{}`)", char::from(byte)),
        _ => String::new(),
    };
    let message = format!("the byte 0x{byte:02X} is not UTF-8{guess}; save the file as UTF-8");
    Fault::new(offset, message).locate(bytes)
}

/// A short piece of the source, quoted, that is safe to print.
#[cold]
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from("`");
    let mut characters = text.chars();
    for character in characters.by_ref().take(40) {
        match character {
            '\\' | '\'' | '"' => quoted.push(character),
            _ => quoted.extend(character.escape_debug()),
        }
    }
    quoted.push_str(if characters.next().is_some() { "...`" } else { "`" });
    quoted
}
