//! The codes of diagnostics, by which they can be turned off.

use super::problem::listed;
use crate::puppet::error::{Error, Result};
use crate::puppet::explain::Spelling;

/// Each row has a code, what it means, and the remedy. The program puts them in SARIF.
const CODES: &str = include_str!("codes.tsv");

/// Fails if `code` cannot be turned off.
pub(super) fn validate(code: &str) -> Result<()> {
    let mut codes = CODES.lines().filter_map(|row| row.split('\t').next());
    let spelling = Spelling::new(code);
    let near: Vec<_> = codes.clone().filter(|it| spelling.distance(it).is_some()).collect();
    let message = match code {
        "unreadable" => {
            "a check that cannot read a file must not pass; exclude the file".to_owned()
        }
        _ if codes.any(|it| it == code) => return Ok(()),
        _ if near.is_empty() => {
            "no diagnostic has that code; `--format json` shows them".to_owned()
        }
        _ => format!("no diagnostic has that code; did you mean {}?", listed(near.iter())),
    };
    Err(Error::UnknownCode { code: code.to_owned(), message })
}
