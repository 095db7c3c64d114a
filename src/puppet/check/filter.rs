//! What a check's options leave out of its report, and the baseline as the check uses it up.

use std::fmt::Display;
use std::path::Path;

use parking_lot::Mutex;

use super::baseline::{Baseline, Key};
use super::finding::{Code, listed};
use super::selection::Selection;
use super::{CheckOptions, Severity};
use crate::puppet::error::{Error, Result};
use crate::puppet::explain::Spelling;
use crate::puppet::fs::Files;

/// Each row has a code, what it means, and the remedy. The program puts them in SARIF.
const CODES: &str = include_str!("codes.tsv");

/// What is denied in place of a code, to deny them all.
const ALL_WARNINGS: &str = "warnings";

/// What a check does with a baseline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Each row excuses as many findings as its count, which goes down as it does so.
    Excuse,
    /// Every finding is excused, and added to the baseline.
    Record,
}

pub(super) struct Filter<'e> {
    pub options: &'e CheckOptions,
    pub selection: &'e Selection<'e>,
    pub files: &'e Files,
    pub mode: Mode,
    /// One thread matches all the findings of a row, so their order is the same in every run.
    pub baseline: Mutex<Baseline>,
}

impl Filter<'_> {
    pub(super) fn is_disabled(&self, code: Code) -> bool {
        self.options.disabled.iter().any(|it| it == code.0)
    }

    /// Whether the warnings with this code are to fail the check.
    pub(super) fn is_denied(&self, code: Code) -> bool {
        self.options.denied.iter().any(|it| it == code.0 || it == ALL_WARNINGS)
    }

    /// Whether the baseline holds one more such finding, as it always does when it is recorded.
    pub(super) fn is_known(
        &self,
        severity: Severity,
        Code(code): Code,
        path: &Path,
        subject: impl Display,
    ) -> bool {
        if self.mode == Mode::Excuse && self.options.baseline.rows.is_empty() {
            return false;
        }
        let subject = subject.to_string();
        let key = |severity, code| Key::new(self.files.relative(path), severity, code, &subject);
        let rows = &mut self.baseline.lock().rows;
        if self.mode == Mode::Record {
            rows.entry(key(severity, code)).or_default().count += 1;
            return true;
        }
        // A later release may find a problem less grave, or may find the cause of a miss.
        let severities: &[_] = match severity {
            Severity::Warning => &[Severity::Warning, Severity::Error],
            _ => &[severity],
        };
        let codes: &[_] = match code {
            "unresolved" => &[code, "missing-module"],
            "missing-module" => &[code, "unresolved"],
            _ => &[code],
        };
        for &severity in severities {
            for code in codes {
                if let Some(row) = rows.get_mut(&key(severity, code)).filter(|row| row.count > 0) {
                    row.count -= 1;
                    return true;
                }
            }
        }
        false
    }
}

pub(super) fn codes() -> impl Iterator<Item = &'static str> {
    CODES.lines().filter_map(|row| row.split('\t').next())
}

/// Fails if the options name a code that there is not, or disable one that cannot be.
pub(super) fn validate(options: &CheckOptions) -> Result<()> {
    let refuse = |code: &str, message| Err(Error::UnknownCode { code: code.to_owned(), message });
    if options.disabled.iter().any(|it| it == "unreadable") {
        let why = "a check that cannot read a file must not pass; exclude the file";
        return refuse("unreadable", why.to_owned());
    }
    let denied = options.denied.iter().filter(|it| *it != ALL_WARNINGS);
    let mut named = options.disabled.iter().chain(denied);
    let Some(code) = named.find(|it| codes().all(|known| known != *it)) else { return Ok(()) };
    let spelling = Spelling::new(code);
    let near: Vec<_> = codes().filter(|it| spelling.distance(it).is_some()).collect();
    let hint = match near.is_empty() {
        true => "`--format json` shows them".to_owned(),
        false => format!("did you mean {}?", listed(near.iter())),
    };
    refuse(code, format!("no diagnostic has that code; {hint}"))
}
