//! The checks that the validator makes of a heredoc's text, when it names a syntax.

use super::words::is_blank;

/// Whether text is strict Base64, once white space and, by an accident of Puppet's, `?` are
/// dropped.
pub(super) fn is_base64(text: &str) -> bool {
    let (mut count, mut padding, mut last) = (0_usize, 0, 0);
    for character in text.chars().filter(|&c| !is_blank(c) && !matches!(c, '\r' | '\n' | '?')) {
        count += 1;
        last = match character {
            '=' => {
                padding += 1;
                continue;
            }
            _ if padding > 0 => return false,
            'A'..='Z' => character as u8 - b'A',
            'a'..='z' => character as u8 - b'a' + 26,
            '0'..='9' => character as u8 - b'0' + 52,
            '+' => 62,
            '/' => 63,
            _ => return false,
        };
    }
    // The bits that padding leaves over must be zero.
    count % 4 == 0 && padding <= 2 && last & ((1 << (2 * padding)) - 1) == 0
}
