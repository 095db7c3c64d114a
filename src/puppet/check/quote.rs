//! Turns findings into diagnostics, each with its hint and the line that it is about.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::HashSet;
use rayon::prelude::*;

use super::Diagnostic;
use super::finding::Finding;
use crate::puppet::explain::Effort;
use crate::puppet::fs::{Files, path};
use crate::puppet::hiera::{Hiera, has_data_extension};

/// A longer line is not worth showing, and every diagnostic on it would hold a copy.
const MAX_LINE_BYTES: usize = 1000;
/// A hint may compare a name with many others. So that a check stays linear, only this many
/// findings get one, the gravest first.
const MAX_HINTS: usize = 800;

/// The text of a file, by line. It is empty if the file can no longer be read.
pub(super) struct Lines {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Lines {
    /// It has only the first `count` lines.
    pub(super) fn read(files: &Files, path: &Path, count: u32) -> Self {
        let bytes = files.read(path).unwrap_or_default();
        let ends = memchr::memchr_iter(b'\n', &bytes).chain([bytes.len()]).take(count as usize);
        Self { ends: ends.map_while(|it| it.try_into().ok()).collect(), bytes }
    }

    /// The line of a number from 1, unless it is very long.
    pub(super) fn get(&self, number: u32) -> Option<String> {
        if self.bytes.is_empty() {
            return None;
        }
        let index = (number as usize).checked_sub(1)?;
        let end = *self.ends.get(index)? as usize;
        let start = self.ends[..index].last().map_or(0, |end| *end as usize + 1);
        let text = || self.bytes[start..end].to_str_lossy();
        (end - start <= MAX_LINE_BYTES).then(|| text().trim_end_matches('\r').to_owned())
    }
}

/// Sorted by file and position. `chain` gives the names that lead to a file.
pub(super) fn diagnostics(
    files: &Files,
    hiera: &Hiera,
    mut findings: Vec<Finding<'_>>,
    chain: impl Fn(&Path) -> Vec<String> + Sync,
) -> Vec<Diagnostic> {
    let mut hinted: Vec<_> = findings.iter_mut().filter(|it| it.hint.is_some()).collect();
    hinted.sort_by_key(|it| Reverse(it.diagnostic.severity));
    // The costly hints all come first, and must not fall to one thread.
    hinted.into_par_iter().with_max_len(16).enumerate().for_each(|(number, finding)| {
        let effort = if number < MAX_HINTS { Effort::Thorough } else { Effort::Quick };
        if let Some(hint) = finding.hint.take() {
            hint(&mut finding.diagnostic, effort);
        }
    });
    let mut all: Vec<_> = findings.into_iter().map(|it| it.diagnostic).collect();
    all.sort_by_cached_key(|it| (path::bytes(files.relative(&it.path)).to_owned(), it.position));
    let data = hiera.layers.iter().flat_map(|layer| &layer.data);
    let data: HashSet<_> = data.map(|file| path::bytes(&file.path)).collect();
    let by_file = all.par_chunk_by_mut(|a, b| path::bytes(&a.path) == path::bytes(&b.path));
    by_file.for_each(|diagnostics| {
        let path = diagnostics[0].path.clone();
        let chain: Arc<[String]> = chain(&path).into();
        let last = diagnostics.iter().filter_map(Diagnostic::line).max().unwrap_or(0);
        let lines = once_cell::unsync::Lazy::new(|| Lines::read(files, &path, last));
        // Any line of data may hold a secret, and so may the options in a `hiera.yaml`.
        let is_quoted = !has_data_extension(&path) && !data.contains(path::bytes(&path));
        for diagnostic in diagnostics {
            diagnostic.chain = Arc::clone(&chain);
            if is_quoted {
                diagnostic.source_line = diagnostic.line().and_then(|number| lines.get(number));
            }
        }
    });
    all
}
