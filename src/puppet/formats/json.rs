//! JSON as Ruby's parser takes it, which is what Puppet reads metadata with.

use serde_json::Value;

/// Metadata runs to a few kilobytes, and a parsed tree takes many times the room of its text.
pub(crate) const MAX_BYTES: usize = 4 << 20;
/// Ruby's limit.
const MAX_DEPTH: usize = 100;
/// A number of at most this many digits, and no exponent, is always within serde_json's range.
const LONGEST_NUMBER: usize = 18;

/// An error is a clause that names the cause.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, String> {
    match bytes {
        [0xEF, 0xBB, 0xBF, ..] => Err("it starts with a byte order mark".to_owned()),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Err("it is UTF-16, not UTF-8".to_owned()),
        _ if bytes.len() > MAX_BYTES => {
            Err(format!("it is over the limit of {} MiB", MAX_BYTES >> 20))
        }
        _ => serde_json::from_str(&to_standard(&String::from_utf8_lossy(bytes)))
            .map_err(|error| error.to_string())
            .and_then(|value| match depth(&value) {
                ..=MAX_DEPTH => Ok(value),
                _ => Err(format!("it nests more than {MAX_DEPTH} deep")),
            }),
    }
}

/// Whether Ruby reads `text` as JSON. Text that is too long to judge passes.
pub(crate) fn is_valid(text: &str) -> bool {
    text.len() > MAX_BYTES || parse(text.as_bytes()).is_ok()
}

/// serde_json's own limit bounds the recursion.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(values) => 1 + values.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Rewrites what Ruby allows and the JSON standard or serde_json does not: comments, unknown
/// escapes, lone surrogates and huge numbers. No line moves, so an error names the right one.
fn to_standard(mut rest: &str) -> String {
    let mut out = String::with_capacity(rest.len());
    while let Some(start) = rest.find(|c| matches!(c, '"' | '/' | '0'..='9')) {
        let (before, token) = rest.split_at(start);
        out.push_str(before);
        rest = match token.as_bytes()[0] {
            b'"' => copy_string(token, &mut out),
            b'/' => blank_comment(token, &mut out),
            _ => copy_number(token, &mut out),
        };
    }
    out + rest
}

/// Copies the string that `text` starts with, and returns what follows it.
fn copy_string<'a>(text: &'a str, out: &mut String) -> &'a str {
    out.push('"');
    let mut rest = &text[1..];
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest.as_bytes()) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, standard) = match rest.as_bytes() {
            [b'"', ..] => {
                out.push('"');
                return &rest[1..];
            }
            // No surrogate can be part of a name, so any other character will do in its place.
            [_, b'u', b'd' | b'D', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] => (4, r"\uff"),
            [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' | b'u', ..] => {
                (2, &rest[..2])
            }
            // Ruby drops the backslash of an escape that it does not know.
            [_, b' '..=u8::MAX, ..] => (1, ""),
            _ => (1, r"\"),
        };
        out.push_str(standard);
        rest = &rest[length..];
    }
    out.push_str(rest);
    ""
}

/// Puts blanks for the comment that `text` starts with, and returns what follows it.
fn blank_comment<'a>(text: &'a str, out: &mut String) -> &'a str {
    let ended_by = |start, end| Some(text.strip_prefix(start)?.split_once(end)?.1);
    let Some(rest) = ended_by("//", "\n").or_else(|| ended_by("/*", "*/")) else {
        // It is no comment, so the parser will stop here.
        out.push_str(text);
        return "";
    };
    let comment = &text[..text.len() - rest.len()];
    out.extend(comment.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    rest
}

/// Copies the number that `text` starts with, and returns what follows it. Puppet's loaders never
/// use a number's value, so one that may be out of range becomes 1.
fn copy_number<'a>(text: &'a str, out: &mut String) -> &'a str {
    let after_digits = |text: &'a str| {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    };
    let after_whole = text.strip_prefix('0').or_else(|| after_digits(text)).unwrap_or_default();
    let after_fraction =
        after_whole.strip_prefix('.').and_then(after_digits).unwrap_or(after_whole);
    let exponent = after_fraction.strip_prefix(['e', 'E']);
    let after_exponent =
        exponent.and_then(|it| after_digits(it.strip_prefix(['+', '-']).unwrap_or(it)));
    let rest = after_exponent.unwrap_or(after_fraction);
    let number = &text[..text.len() - rest.len()];
    let is_small = after_exponent.is_none() && number.len() <= LONGEST_NUMBER;
    // The blanks keep a 1 from joining what stands beside it to make another number.
    out.push_str(if is_small {
        number
    } else if out.ends_with('-') {
        "1 "
    } else {
        " 1 "
    });
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_ruby_accepts_is_accepted() {
        let text = b"// note\n{\"a\": /* 1 */ \"http://x\\q\\ud800 caf\xE9\\\\\", \"b\": 2}";
        assert_eq!(parse(text).unwrap()["b"], 2);
        assert_eq!(parse(br#"{"\source": 2, "b": 1e999}"#).unwrap()["source"], 2);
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
