//! The checks that the validator makes of a heredoc's text, when it names a syntax.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::words::is_blank;

/// Whether text is strict Base64, once white space and, by an accident of Puppet's, `?` are
/// dropped.
pub(super) fn is_base64(text: &str) -> bool {
    let is_kept = |&c: &char| !is_blank(c) && !matches!(c, '\r' | '\n' | '?');
    BASE64_STANDARD.decode(text.chars().filter(is_kept).collect::<String>()).is_ok()
}
