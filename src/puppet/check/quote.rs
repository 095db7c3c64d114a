//! Turns problems into diagnostics, each with the line that it is about.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::Diagnostic;
use super::problem::{Place, Problem};
use crate::puppet::fs::{Files, path};

/// A longer line is not worth showing, and every diagnostic on it would hold a copy.
const LONGEST_LINE: usize = 1000;

/// Sorted by file and position. `chain` gives the names that lead to a file.
pub(super) fn diagnostics(
    files: &Files,
    problems: &[Box<dyn Problem + '_>],
    chain: impl Fn(&Path) -> Vec<String> + Sync,
) -> Vec<Diagnostic> {
    let mut placed: Vec<_> = problems.iter().map(|problem| (problem.place(), &**problem)).collect();
    placed
        .sort_by_cached_key(|(place, _)| (path::bytes(files.relative(place.path)), place.position));
    let by_file = placed.par_chunk_by(|(a, _), (b, _)| path::bytes(a.path) == path::bytes(b.path));
    by_file.flat_map_iter(|problems| of_file(files, problems, &chain)).collect()
}

/// `problems` are all in one file, and in order.
fn of_file(
    files: &Files,
    problems: &[(Place<'_>, &dyn Problem)],
    chain: impl Fn(&Path) -> Vec<String>,
) -> Vec<Diagnostic> {
    let Some((last, _)) = problems.last() else { return Vec::new() };
    let chain: Arc<[String]> = chain(last.path).into();
    // A fault of a JSON file has no true position.
    let is_quoted = last.position.is_some() && !path::bytes(last.path).ends_with(b".json");
    let bytes = is_quoted.then(|| files.read(last.path).ok()).flatten().unwrap_or_default();
    let mut ends = memchr::memchr_iter(b'\n', &bytes).chain([bytes.len()]);
    let (mut number, mut start, mut line) = (0, 0, None);
    let diagnostic = |&(Place { path, position, length }, problem): &(Place<'_>, &dyn Problem)| {
        let at = position.filter(|_| !bytes.is_empty());
        while number < at.map_or(0, |at| at.line) {
            line = ends.next().map(|end| &bytes[std::mem::replace(&mut start, end + 1)..end]);
            number += 1;
        }
        let text = line.filter(|line| line.len() <= LONGEST_LINE).map(String::from_utf8_lossy);
        let source_line = text.map(|text| text.trim_end_matches('\r').to_owned());
        let written = source_line.as_ref().zip(at).map(|(text, at)| {
            let from_column = text.chars().skip((at.column as usize).saturating_sub(1));
            from_column.take(length as usize).collect::<String>()
        });
        Diagnostic {
            severity: problem.severity(),
            path: path.to_owned(),
            position,
            length,
            description: problem.describe(written.as_deref()),
            source_line,
            chain: Arc::clone(&chain),
        }
    };
    problems.iter().map(diagnostic).collect()
}
