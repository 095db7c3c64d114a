//! The stored list of the problems that a site has accepted for now.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Severity;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::path::slashed;

const HEADER: &str = "onceload baseline ";
const VERSION: &str = "1";
/// It has room for the 150,000 problems that a check can record, with long paths and names.
const MAX_BYTES: u64 = 64 << 20;

/// Problems that [`CheckOptions::baseline`](super::CheckOptions::baseline) keeps out of a report.
///
/// [`Environment::baseline`](crate::puppet::Environment::baseline) makes one, and its `Display` is
/// the text to store. `docs/commands.md` describes that.
///
/// ```
/// use onceload::puppet::{CheckOptions, Environment};
///
/// let env = Environment::open("examples/troubled")?;
/// let baseline = env.baseline(&CheckOptions::new())?;
/// assert!(baseline.to_string().contains("unresolved\tfunction warn\t1"));
/// assert!(env.check(&CheckOptions::new().baseline(baseline))?.diagnostics().is_empty());
/// # Ok::<(), onceload::puppet::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// The file that it was read from.
    pub(super) path: Option<PathBuf>,
    pub(super) rows: BTreeMap<Key, Row>,
}

/// What tells one problem from another. Its text is escaped, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub file: String,
    severity: String,
    pub code: String,
    pub subject: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Row {
    pub count: usize,
    /// Where it is in the file that was read.
    pub line: Option<u32>,
}

impl Key {
    /// `file` is relative to the environment.
    pub(super) fn new(file: &Path, severity: Severity, code: &str, subject: &str) -> Self {
        let file = escape(&slashed(file));
        let subject = if subject.is_empty() { "-".to_owned() } else { escape(subject) };
        Self { file, severity: severity.to_string(), code: code.to_owned(), subject }
    }
}

/// Keeps a field within its column, and a row from being taken for a comment.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || c == '\\' || escaped.is_empty() && (c == '#' || c.is_whitespace()) {
            escaped.extend(c.escape_unicode());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

impl Baseline {
    /// Reads a stored baseline.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or is over 64 MiB, or with [`Error::Config`] if a line is malformed or the version
    /// is a later one.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut text = String::new();
        let read = File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_string(&mut text));
        if read.map_err(|error| Error::io(path, error))? as u64 > MAX_BYTES {
            return Err(Error::unreadable(path, "it is over the limit of 64 MiB"));
        }
        let refuse = |(line, message)| Error::Config { path: path.to_owned(), line, message };
        Ok(Self {
            rows: parse(&text).map_err(refuse)?,
            path: Some(path.canonicalize().unwrap_or_else(|_| path.to_owned())),
        })
    }

    /// How many problems it holds, counting each use of a name.
    #[must_use]
    pub fn count(&self) -> usize {
        self.rows.values().fold(0, |sum, row| sum.saturating_add(row.count))
    }
}

fn parse(text: &str) -> Result<BTreeMap<Key, Row>, (u32, String)> {
    let lines = (1..=u32::MAX).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let (number, first) = lines.next().unwrap_or((1, ""));
    match first.strip_prefix(HEADER) {
        Some(VERSION) => {}
        Some(other) if other.parse::<u32>().is_ok() => {
            let why = format!(
                "the baseline has version {other}, and this onceload reads only {VERSION}; upgrade onceload"
            );
            return Err((number, why));
        }
        _ => {
            let why = format!(
                "expected `{HEADER}{VERSION}` on a line of its own; `check --write-baseline` makes a baseline"
            );
            return Err((number, why));
        }
    }
    let mut rows = BTreeMap::<Key, Row>::new();
    for (number, line) in lines {
        let fields: Vec<_> = line.splitn(6, '\t').collect();
        let [file, severity @ ("error" | "warning" | "note"), code, subject, count] = fields[..]
        else {
            return Err((
                number,
                "expected FILE SEVERITY CODE SUBJECT COUNT, with a tab between each two".to_owned(),
            ));
        };
        let count = count
            .trim()
            .parse()
            .map_err(|_| (number, "the row's COUNT is not a whole number".to_owned()))?;
        let [file, severity, code, subject] = [file, severity, code, subject].map(str::to_owned);
        // A merge may keep a row from each of two branches.
        let row = rows.entry(Key { file, severity, code, subject }).or_default();
        *row = Row { count: row.count.max(count), line: Some(number) };
    }
    Ok(rows)
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{HEADER}{VERSION}")?;
        for (Key { file, severity, code, subject }, Row { count, .. }) in &self.rows {
            write!(f, "\n{file}\t{severity}\t{code}\t{subject}\t{count}")?;
        }
        f.write_char('\n')
    }
}
