//! JSON as Ruby's parser takes it, which is what Puppet reads metadata with.

use serde_json::Value;

/// Metadata runs to a few kilobytes, and a parsed tree takes many times the room of its text.
const MAX_BYTES: usize = 4 << 20;
/// Ruby's limit.
const MAX_DEPTH: usize = 100;

/// An error is a clause that names the cause.
pub(super) fn parse(bytes: &[u8]) -> Result<Value, String> {
    match bytes {
        [0xEF, 0xBB, 0xBF, ..] => Err("it starts with a byte order mark".to_owned()),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Err("it is UTF-16, not UTF-8".to_owned()),
        _ if bytes.len() > MAX_BYTES => {
            Err(format!("it is over the limit of {} MiB", MAX_BYTES >> 20))
        }
        _ => serde_json::from_slice(bytes)
            .or_else(|_| serde_json::from_str(&String::from_utf8_lossy(&strict(bytes))))
            .map_err(|error| error.to_string())
            .and_then(|value| match depth(&value) {
                ..=MAX_DEPTH => Ok(value),
                _ => Err(format!("it nests more than {MAX_DEPTH} deep")),
            }),
    }
}

/// serde_json's own limit bounds the recursion.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(values) => 1 + values.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Rewrites what Ruby allows and serde_json does not: comments, unknown escapes, lone surrogates
/// and huge exponents. Every other byte keeps its line.
fn strict(mut rest: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(rest.len());
    let mut in_string = false;
    while !rest.is_empty() {
        let comment = |end: &[u8]| memchr::memmem::find(&rest[2..], end).map(|n| n + 2 + end.len());
        let (used, instead): (usize, Option<&[u8]>) = match (in_string, rest) {
            (_, [b'"', ..]) => {
                in_string = !in_string;
                (1, None)
            }
            (true, [b'\\', b'u', b'd' | b'D', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..]) => {
                (4, Some(br"\uff"))
            }
            (true, [b'\\', next, ..]) if b"\"\\/bfnrtu".contains(next) => (2, None),
            (true, [b'\\', b' '..=u8::MAX, ..]) => (1, Some(b"")),
            (false, [b'e' | b'E', b'+' | b'0'..=b'9', after @ ..])
                if rest[1] != b'+' || after.first().is_some_and(u8::is_ascii_digit) =>
            {
                (2 + after.iter().take_while(|byte| byte.is_ascii_digit()).count(), Some(b"e0"))
            }
            (false, [b'/', second @ (b'/' | b'*'), ..]) => {
                let Some(length) = comment(if *second == b'/' { b"\n" } else { b"*/" }) else {
                    break;
                };
                out.extend(
                    rest[..length].iter().map(|&byte| if byte == b'\n' { byte } else { b' ' }),
                );
                (length, Some(b""))
            }
            _ => (1, None),
        };
        out.extend_from_slice(instead.unwrap_or(&rest[..used]));
        rest = &rest[used..];
    }
    out.extend_from_slice(rest);
    out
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
    fn what_ruby_refuses_is_refused() {
        for text in ["", "{\"a\": 1,}", "{} // no line end", "{} /* open", "\u{feff}{}", "{'a': 1}"]
        {
            assert!(parse(text.as_bytes()).is_err(), "{text:?}");
        }
        assert!(parse(br#"["\ud8"]"#).is_err());
        assert!(parse(&[[b'['; 101], [b']'; 101]].concat()).is_err());
    }
}
