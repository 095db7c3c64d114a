//! Where names, variables, numbers and blanks end, and which of them are legal.
//!
//! Each scanner takes the bytes and a start, and returns an end.

use std::num::ParseIntError;

const WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The byte at an offset, or NUL past the end.
#[inline(always)]
pub(super) fn at(bytes: &[u8], offset: usize) -> u8 {
    if offset < bytes.len() { bytes[offset] } else { 0 }
}

#[inline(always)]
pub(super) fn is_word(byte: u8) -> bool {
    WORD[byte as usize]
}

#[inline(always)]
fn is_separator(bytes: &[u8], offset: usize) -> bool {
    at(bytes, offset) == b':' && at(bytes, offset + 1) == b':'
}

/// The end of a run of letters, digits and underscores.
#[inline(always)]
pub(crate) fn word_end(bytes: &[u8], mut end: usize) -> usize {
    while end < bytes.len() && is_word(bytes[end]) {
        end += 1;
    }
    end
}

/// The end of a bare word whose first letter is at `start`, and whether it is a name.
#[inline]
pub(super) fn bare_word_end(bytes: &[u8], mut start: usize) -> (usize, bool) {
    let mut is_name = true;
    loop {
        is_name &= bytes[start] != b'_';
        let mut end = word_end(bytes, start + 1);
        while at(bytes, end) == b'-' {
            let next = end + bytes[end..].iter().take_while(|&&byte| byte == b'-').count();
            if !is_word(at(bytes, next)) {
                break;
            }
            is_name = false;
            end = word_end(bytes, next);
        }
        if !is_separator(bytes, end) || !matches!(at(bytes, end + 2), b'a'..=b'z' | b'_') {
            return (end, is_name);
        }
        start = end + 2;
    }
}

/// The end of a type's name whose first letter is at `start`, unless a later segment lacks its
/// capital.
#[inline]
pub(super) fn type_name_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut end = word_end(bytes, start);
    while is_separator(bytes, end) {
        if !at(bytes, end + 2).is_ascii_uppercase() {
            return None;
        }
        end = word_end(bytes, end + 2);
    }
    Some(end)
}

/// The end of the name after a `$`, which is `start` if there is none.
#[inline]
pub(super) fn variable_end(bytes: &[u8], start: usize) -> usize {
    let mut end = word_end(bytes, start);
    while is_separator(bytes, end) && is_word(at(bytes, end + 2)) {
        end = word_end(bytes, end + 2);
    }
    end
}

/// Whether the validator allows a variable of this name, given that it was lexed as one.
#[inline]
pub(super) fn is_variable_name(name: &[u8]) -> bool {
    match name {
        [b'0'] => true,
        [b'1'..=b'9', rest @ ..] => rest.iter().all(u8::is_ascii_digit),
        _ => {
            let mut rest = name.strip_prefix(b"::").unwrap_or(name);
            loop {
                let end = word_end(rest, 0);
                match (at(rest, 0), &rest[end..]) {
                    (b'a'..=b'z' | b'_', []) => return true,
                    (b'a'..=b'z', [b':', b':', next @ ..]) => rest = next,
                    _ => return false,
                }
            }
        }
    }
}

fn digits_end(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The end of the number at `start`, or why it is none.
pub(super) fn number_end(bytes: &[u8], start: usize) -> Result<usize, &'static str> {
    if bytes[start] == b'0' && matches!(at(bytes, start + 1), b'x' | b'X') {
        let end = word_end(bytes, start);
        let digits = &bytes[start + 2..end];
        let legal = !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit);
        return if legal { Ok(end) } else { Err("is not a hexadecimal number") };
    }
    let whole = digits_end(bytes, start);
    let mut end = whole;
    if at(bytes, end) == b'.' && at(bytes, end + 1).is_ascii_digit() {
        end = digits_end(bytes, end + 1);
    }
    if matches!(at(bytes, end), b'e' | b'E') {
        let exponent = end + 1 + usize::from(at(bytes, end + 1) == b'-');
        if at(bytes, exponent).is_ascii_digit() {
            end = digits_end(bytes, exponent);
        }
    }
    if is_word(at(bytes, end)) {
        // In a host name, `1.0x5` is two numbers.
        if at(bytes, whole) != b'.' {
            return Err("is not a number");
        }
        end = whole;
    }
    match &bytes[start..end] {
        [b'0', rest @ ..]
            if at(rest, 0) != b'.' && rest.iter().any(|b| !matches!(b, b'0'..=b'7')) =>
        {
            Err("starts with 0 but is not an octal number")
        }
        _ => Ok(end),
    }
}

/// What Puppet makes of a number's value.
#[derive(PartialEq, Eq)]
pub(super) enum Magnitude {
    Fits,
    /// An integer beyond 64 bits, which the validator refuses.
    Overflows,
    /// An infinite float, or zero with an exponent, which the parser refuses.
    Unreadable,
}

pub(super) fn magnitude(number: &str) -> Magnitude {
    match integer(number) {
        Some(Ok(_)) => Magnitude::Fits,
        Some(Err(_)) => Magnitude::Overflows,
        None => {
            let zero = number.trim_start_matches(['0', '.']).starts_with(['e', 'E']);
            let readable = !zero && number.parse().is_ok_and(f64::is_finite);
            if readable { Magnitude::Fits } else { Magnitude::Unreadable }
        }
    }
}

/// The value of a number, unless it is a float.
pub(crate) fn integer(number: &str) -> Option<Result<i64, ParseIntError>> {
    match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(i64::from_str_radix(&number[2..], 16)),
        bytes if digits_end(bytes, 0) < bytes.len() => None,
        [b'0', ..] => Some(i64::from_str_radix(number, 8)),
        _ => Some(number.parse()),
    }
}

/// A tab, or one of Unicode's space separators.
pub(super) fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\u{a0}' | '\u{1680}' | '\u{2000}'..='\u{200a}')
        || matches!(character, '\u{202f}' | '\u{205f}' | '\u{3000}')
}
