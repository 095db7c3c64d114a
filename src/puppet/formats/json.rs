//! JSON as Ruby's parser takes it. Unlike the standard, it allows comments, unknown escapes and
//! numbers of any size.

use std::rc::Rc;

use super::document::{Document, Node, Nodes, Refusal, Value, position_after};
use crate::puppet::syntax::Position;

/// A parsed tree takes many times the room of its text.
const MAX_BYTES: usize = 4 << 20;
/// Ruby's limit.
const MAX_DEPTH: usize = 100;

/// What is [unportable](Document::unportable) here is read by C Ruby, and refused by JRuby.
pub(crate) fn read(bytes: &[u8]) -> Result<Document, Refusal> {
    let at = Position::START;
    let mut reader = Reader { rest: bytes, at, nodes: Nodes::default(), unportable: None };
    match bytes {
        [0xEF, 0xBB, 0xBF, ..] => reader.refuse("it starts with a byte order mark"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => reader.refuse("it is UTF-16, not UTF-8"),
        _ if bytes.len() > MAX_BYTES => {
            Err(Refusal::Limit(at, format!("it is over the limit of {} MiB", MAX_BYTES >> 20)))
        }
        _ => match (reader.value(1)?, reader.peek()) {
            (root, None) => Ok(Document { root, unportable: reader.unportable }),
            _ => reader.expected("the end of the file"),
        },
    }
}

/// Whether Ruby reads `text` as JSON. Text that is too long to judge passes.
pub(crate) fn is_valid(text: &str) -> bool {
    !matches!(read(text.as_bytes()), Err(Refusal::Invalid(..)))
}

/// The value without its positions, and whether every Ruby reads it. An error is a clause that
/// names the cause.
pub(crate) fn parse(bytes: &[u8]) -> Result<(serde_json::Value, bool), String> {
    let document = read(bytes).map_err(|refusal| match refusal {
        Refusal::Invalid(at, why) if at != Position::START => {
            format!("{why} at line {} column {}", at.line, at.column)
        }
        Refusal::Invalid(_, why) | Refusal::Limit(_, why) => why,
    })?;
    let value = serde_json::to_value(&*document.root).map_err(|error| error.to_string())?;
    Ok((value, document.unportable.is_none()))
}

struct Reader<'a> {
    rest: &'a [u8],
    at: Position,
    nodes: Nodes,
    unportable: Option<(Position, String)>,
}

impl<'a> Reader<'a> {
    fn refuse<T>(&self, why: &str) -> Result<T, Refusal> {
        Err(Refusal::Invalid(self.at, why.to_owned()))
    }

    fn expected<T>(&self, what: &str) -> Result<T, Refusal> {
        let before = if self.rest.is_empty() { " before the end of the file" } else { "" };
        self.refuse(&format!("expected {what}{before}"))
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let taken = self.rest.split_off(..length).unwrap_or_default();
        self.at = position_after(self.at, taken);
        taken
    }

    /// The next byte that is no space and in no comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let length = match self.rest {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => Some(1),
                [b'/', b'/', rest @ ..] => memchr::memchr(b'\n', rest).map(|at| at + 3),
                [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|at| at + 4),
                _ => None,
            };
            let Some(length) = length else { return self.rest.first().copied() };
            self.take(length);
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && !self.take(1).is_empty()
    }

    fn value(&mut self, depth: usize) -> Result<Rc<Node>, Refusal> {
        let (first, at) = (self.peek(), self.at);
        let value = match first {
            Some(b'[' | b'{') if depth > MAX_DEPTH => {
                return self.refuse(&format!("it nests more than {MAX_DEPTH} deep"));
            }
            Some(b'[') => Value::List(self.children(b']', depth)?),
            Some(b'{') => Value::Map(self.children(b'}', depth)?),
            Some(b'"') => Value::Text(self.string()?),
            _ => {
                let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                let word = &self.rest[..self.rest.iter().take_while(in_word).count()];
                let value = match word {
                    b"null" => Value::Null,
                    b"true" | b"false" => Value::Boolean(word == b"true"),
                    [b'-' | b'0'..=b'9', ..] if is_number(word) => {
                        Value::Number(String::from_utf8_lossy(word).into())
                    }
                    _ => return self.expected("a value"),
                };
                self.take(word.len());
                value
            }
        };
        self.nodes.add(
            value,
            at,
            if at.line == self.at.line { self.at.column - at.column } else { 1 },
        )
    }

    fn children(&mut self, close: u8, depth: usize) -> Result<Vec<Rc<Node>>, Refusal> {
        self.take(1);
        let mut children = Vec::new();
        while !self.eat(close) {
            if !children.is_empty() && !self.eat(b',') {
                return self.expected(&format!("`,` or `{}`", char::from(close)));
            }
            if self.peek() == Some(close) {
                return self.refuse("there is a trailing comma");
            }
            if close == b'}' {
                if self.peek() != Some(b'"') {
                    return self.expected("a key in double quotes");
                }
                children.push(self.value(depth)?);
                if !self.eat(b':') {
                    return self.expected("`:`");
                }
            }
            children.push(self.value(depth + 1)?);
        }
        Ok(children)
    }

    fn string(&mut self) -> Result<String, Refusal> {
        let (start, mut bytes) = (self.at, Vec::new());
        self.take(1);
        loop {
            let plain = self.rest.iter().take_while(|it| !matches!(it, b'"' | b'\\' | ..b' '));
            bytes.extend(self.take(plain.count()));
            match self.rest {
                [b'"', ..] => break,
                [b'\\', b'u', ..] => {
                    let units: Vec<_> = self.rest.chunks(6).map_while(code_unit).collect();
                    if self.take(6 * units.len()).is_empty() {
                        return self.expected(r"four hexadecimal digits after `\u`");
                    }
                    for decoded in char::decode_utf16(units) {
                        match decoded {
                            Ok(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
                            Err(_) => bytes.push(0xFF),
                        }
                    }
                }
                // Ruby drops the backslash of an escape that it does not know.
                [b'\\', letter @ b' '..=u8::MAX, ..] => {
                    let known = b"bfnrt".iter().position(|it| it == letter);
                    bytes.push(known.map_or(*letter, |at| b"\x08\x0C\n\r\t"[at]));
                    self.take(2);
                }
                _ => return self.expected("the end of the string"),
            }
        }
        self.take(1);
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| {
            let why = "this string is not UTF-8; save the file as UTF-8";
            self.unportable.get_or_insert_with(|| (start, why.to_owned()));
            String::from_utf8_lossy(error.as_bytes()).into()
        }))
    }
}

/// The value of an escape such as `\u00e9`.
fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(br"\u").filter(|it| it.len() == 4 && it[0] != b'+')?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

fn is_number(word: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(word).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_ruby_accepts_is_accepted() {
        let text = b"// note\n{\"a\": /* 1 */ \"http://x\\q\\ud800 caf\xE9\\\\\", \"b\": 2}";
        assert_eq!(parse(text).unwrap().0["b"], 2);
        assert_eq!(parse(br#"{"\source": 2, "b": 1e999}"#).unwrap().0["source"], 2);
        assert!(parse(&[[b'['; 100], [b']'; 100]].concat()).is_ok());
    }

    #[test]
    fn a_number_may_be_of_any_size_but_not_of_any_form() {
        let digits = "9".repeat(400);
        for number in ["N", "-N", "N.N", "0.N", "1eN", "-0E-N", "N.5e+N"] {
            assert!(parse(format!("[{}]", number.replace('N', &digits)).as_bytes()).is_ok());
        }
        for number in
            ["0N", "N.", ".N", "Ne", "+N", "--N", "- N", "N.N.N", "1eN.5", "1e1e1", "1.-N"]
        {
            let text = format!("[{}]", number.replace('N', &digits));
            assert!(parse(text.as_bytes()).is_err(), "{number}");
        }
    }

    #[test]
    fn what_ruby_refuses_is_refused() {
        for text in ["", "{\"a\": 1,}", "{} // no line end", "{} /* open", "\u{feff}{}", "{'a': 1}"]
        {
            assert!(parse(text.as_bytes()).is_err(), "{text:?}");
        }
        assert!(parse(br#"["\ud8"]"#).is_err());
        assert!(parse(&[[b'['; 101], [b']'; 101]].concat()).is_err());
    }
}
