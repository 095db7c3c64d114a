//! JSON as Ruby's parser takes it, which is what Puppet reads metadata with.

use serde_json::Value;

/// Metadata runs to a few kilobytes, and a parsed tree takes many times the room of its text.
const MAX_BYTES: usize = 4 << 20;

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
            .map_err(|error| error.to_string()),
    }
}

/// Blanks what Ruby allows and JSON does not: comments, unknown escapes and lone surrogates.
/// Every other byte keeps its line and column.
fn strict(bytes: &[u8]) -> Vec<u8> {
    let mut out = bytes.to_vec();
    let (mut at, mut in_string) = (0, false);
    while at < bytes.len() {
        let comment =
            |end: &[u8]| memchr::memmem::find(&bytes[at + 2..], end).map(|n| n + 2 + end.len());
        let blank = match (in_string, &bytes[at..]) {
            (_, [b'"', ..]) => {
                in_string = !in_string;
                Some(0)
            }
            (true, [b'\\', b'u', b'd' | b'D', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..]) => {
                Some(1)
            }
            (true, [b'\\', next, ..]) if b"\"\\/bfnrtu".contains(next) => {
                at += 1;
                Some(0)
            }
            (true, [b'\\', b' '..=u8::MAX, ..]) => Some(1),
            (false, [b'/', b'/', ..]) => comment(b"\n"),
            (false, [b'/', b'*', ..]) => comment(b"*/"),
            _ => Some(0),
        };
        let Some(blank) = blank else { break };
        out[at..at + blank].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        at += blank.max(1);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_ruby_accepts_is_accepted() {
        let text = b"// note\n{\"a\": /* 1 */ \"http://x\\q\\ud800 caf\xE9\\\\\", \"b\": 2}";
        assert_eq!(parse(text).unwrap()["b"], 2);
    }

    #[test]
    fn what_ruby_refuses_is_refused() {
        for text in ["", "{\"a\": 1,}", "{} // no line end", "{} /* open", "\u{feff}{}", "{'a': 1}"]
        {
            assert!(parse(text.as_bytes()).is_err(), "{text:?}");
        }
    }
}
