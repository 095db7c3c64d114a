//! JSON data, with the position of each value.
//!
//! The reader of metadata decides whether Ruby takes the text. What is here only splits text that
//! is known to be valid.

use super::document::{Document, Id, Refusal, Value};
use crate::puppet::formats::json;
use crate::puppet::syntax::Position;

pub(super) fn read(bytes: &[u8]) -> Result<Document, Refusal> {
    match json::parse(bytes) {
        Ok(_) => split(&String::from_utf8_lossy(bytes)),
        Err(why) if bytes.len() > json::MAX_BYTES => Err(Refusal::Limit(Position::START, why)),
        Err(why) => {
            let error = serde_json::from_slice::<serde::de::IgnoredAny>(bytes).err();
            let at = error.filter(|error| error.to_string() == why).map(|error| Position {
                line: error.line().max(1) as u32,
                column: error.column().max(1) as u32,
            });
            Err(Refusal::Invalid(at.unwrap_or(Position::START), why))
        }
    }
}

fn split(mut rest: &str) -> Result<Document, Refusal> {
    let mut document = Document::default();
    let mut open: Vec<(Position, Vec<Id>)> = Vec::new();
    let mut next = Position::START;
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest));
        let mut at = next;
        for character in token.chars() {
            next = match character {
                '\n' => Position { line: next.line + 1, column: 1 },
                _ => Position { column: next.column + 1, ..next },
            };
        }
        let value = match token.as_bytes() {
            b"{" | b"[" => {
                open.push((at, Vec::new()));
                continue;
            }
            b"}" | b"]" => {
                let Some((start, children)) = open.pop() else { break };
                at = start;
                if token == "}" { Value::Map(children) } else { Value::List(children) }
            }
            // Ruby drops the backslash of an escape that it does not know.
            [b'"', ..] => Value::Text(
                serde_json::from_str(token)
                    .unwrap_or_else(|_| token.trim_matches('"').replace('\\', "")),
            ),
            b"null" => Value::Null,
            b"true" | b"false" => Value::Boolean,
            [b'-' | b'0'..=b'9', ..] => Value::Number(token.to_owned()),
            _ => continue,
        };
        let id = document.add(value, at, token.chars().count() as u32)?;
        if let Some((_, siblings)) = open.last_mut() {
            siblings.push(id);
        }
    }
    document.finish()
}

/// The length of the string, comment, word or single character that `text` starts with.
fn token_length(text: &str) -> usize {
    let through = |end: &str| text[2..].find(end).map_or(text.len(), |at| 2 + at + end.len());
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    match text.as_bytes() {
        [b'/', b'/', ..] => through("\n"),
        [b'/', b'*', ..] => through("*/"),
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            let end = rest.iter().position(|&byte| {
                let ends = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                ends
            });
            end.map_or(text.len(), |at| at + 2)
        }
        bytes @ [first, ..] if in_word(first) => bytes.iter().copied().take_while(in_word).count(),
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}
