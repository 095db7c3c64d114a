//! Which references would fail, and which files Puppet would refuse.

mod diagnostic;
mod findings;
mod grouping;
mod modules;
mod options;
mod selection;

use std::collections::HashSet;

use rayon::prelude::*;

pub use diagnostic::{Diagnostic, Report, Severity};
pub use options::CheckOptions;

use self::findings::Findings;
use self::options::NamePattern;
use self::selection::{Paths, Reach};
use super::error::{Error, Result};
use super::files::path;
use super::layout::area::Area;
use super::link::CODE_AREAS;
use super::loader::{Cause, Core};
use super::name::Kind;

/// A longer line is not worth showing, and every diagnostic on it would hold a copy.
const LONGEST_LINE: usize = 1000;

impl Core {
    pub(crate) fn check(&self, options: &CheckOptions) -> Result<Report> {
        let (starts, ignored) =
            (NamePattern::all(&options.reachable_from)?, NamePattern::all(&options.ignore)?);
        let all = self.sources(&[&CODE_AREAS[..], &[Area::Plans, Area::Tasks]].concat());
        let mut sources = all.found;
        let paths = Paths::new(self, &options.paths, &sources)?;
        let reach = (!starts.is_empty()).then(|| {
            self.preload(&sources);
            Reach::new(self, &starts, &sources)
        });
        let reach = reach.transpose()?;
        sources.retain(|source| {
            paths.cover(&source.path) && reach.as_ref().is_none_or(|r| r.covers(&source.path))
        });
        sources.par_sort_by_cached_key(|source| path::bytes(self.relative(&source.path)));
        sources.dedup_by_key(|source| path::bytes(&source.path));
        self.preload(&sources);

        let found = sources.par_iter().fold(Findings::default, |mut found, source| {
            self.check_file(source, &ignored, &mut found);
            found
        });
        let mut found = found.reduce(Findings::default, Findings::join);
        let unlisted = all
            .errors
            .into_iter()
            .filter(|error| reach.is_none() && error.path().is_none_or(|p| paths.cover(p)));
        // Nothing compiles with a broken main manifest, whatever the check is limited to.
        let of_main = self.main().map_or_else(Some, |main| main.fault.clone());
        found.faults.extend(unlisted.chain(of_main).map(|error| (Severity::Error, error)));
        let mut diagnostics = self.group(&found.names, found.faults);

        let is_limited = !options.paths.is_empty() || reach.is_some();
        let modules: HashSet<_> =
            sources.iter().filter(|_| is_limited).filter_map(|s| s.module.as_deref()).collect();
        for directory in self.layout.directories() {
            let is_covered = |diagnostic: &Diagnostic| {
                diagnostic.code == "broken-environment"
                    || reach.is_none() && paths.cover(&diagnostic.path)
                    || str::from_utf8(directory.name).is_ok_and(|name| modules.contains(name))
            };
            let Some(diagnostic) = self.check_directory(directory).filter(is_covered) else {
                continue;
            };
            // Lookups from a module with broken metadata have each failed with this same fault.
            diagnostics.retain(|other| other.path != diagnostic.path || other.code != "refused");
            diagnostics.push(diagnostic);
        }

        let files = sources.iter().filter(|source| CODE_AREAS.contains(&source.area)).count();
        if files == 0 && diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
        {
            let root = self.files().root();
            return Err(Error::NothingToCheck {
                path: options.paths.first().map_or(root.to_owned(), |p| root.join(p)),
            });
        }
        let place = |d: &'_ Diagnostic| (path::bytes(self.relative(&d.path)).to_vec(), d.position);
        diagnostics.sort_by_cached_key(place);
        diagnostics
            .par_chunk_by_mut(|a, b| a.path == b.path)
            .for_each(|of_file| self.quote(of_file, reach.as_ref()));
        Ok(Report {
            diagnostics,
            files,
            references: found.references,
            dynamic_names: found.dynamic_names,
        })
    }

    /// Adds the source lines and the chain to the diagnostics of one file, which are in order.
    fn quote(&self, diagnostics: &mut [Diagnostic], reach: Option<&Reach<'_>>) {
        let Some(last) = diagnostics.last() else { return };
        let chain = reach.map(|reach| reach.chain(&last.path)).unwrap_or_default();
        let is_code = last.position.is_some() && path::bytes(&last.path).ends_with(b".pp");
        let bytes =
            is_code.then(|| self.files().read(&last.path).ok()).flatten().unwrap_or_default();
        let mut ends = memchr::memchr_iter(b'\n', &bytes).chain([bytes.len()]);
        let (mut number, mut start, mut line) = (0, 0, None);
        for diagnostic in diagnostics {
            diagnostic.chain.clone_from(&chain);
            let Some(position) = diagnostic.position.filter(|_| !bytes.is_empty()) else {
                continue;
            };
            while number < position.line {
                line = ends.next().map(|end| &bytes[std::mem::replace(&mut start, end + 1)..end]);
                number += 1;
            }
            let text = line.filter(|line| line.len() <= LONGEST_LINE).map(String::from_utf8_lossy);
            diagnostic.source_line = text.map(|text| text.trim_end_matches('\r').to_owned());
            respell(diagnostic);
        }
    }
}

/// An outline keeps names in lower case. This puts back the author's spelling of a type: `RedHat`.
fn respell(diagnostic: &mut Diagnostic) {
    let Diagnostic {
        reference: Some((Kind::Type, name)),
        source_line: Some(line),
        position: Some(at),
        ..
    } = diagnostic
    else {
        return;
    };
    let written: String = line
        .chars()
        .skip((at.column as usize).saturating_sub(1))
        .take(diagnostic.length as usize)
        .collect();
    let written = written.trim_start_matches("::");
    if written.eq_ignore_ascii_case(name) {
        diagnostic.message = diagnostic.message.replacen(
            &format!("'{}'", Kind::Type.spell(name)),
            &format!("'{written}'"),
            1,
        );
        for cause in &mut diagnostic.causes {
            if let Cause::BareWord { word } = cause {
                written.clone_into(word);
            }
        }
    }
}
