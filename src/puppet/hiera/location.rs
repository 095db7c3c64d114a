//! The files that one path or glob of a hierarchy can stand for.

use std::path::{Path, PathBuf};

use super::interpolation::{Piece, pieces, variable_of, with_holes};
use crate::puppet::formats::glob::Glob;
use crate::puppet::fs::path;
use crate::puppet::outline::HOLE;

/// The variables that hold the name by which a node's definition is chosen.
const NODE_NAMES: [&str; 2] = ["trusted.certname", "clientcert"];
/// Puppet sets this to the first label of that name.
const FIRST_LABEL: &str = "trusted.hostname";

/// What a data file's path says of the name of the one host that reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HostName {
    Whole(String),
    FirstLabel(String),
}

/// How well a file fits a hierarchy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// Only an odd value leads to it, such as a fact that holds a slash, or its level is a guess.
    Unlikely,
    /// Some node would read it.
    SomeNodes,
    /// Every node reads it.
    EveryNode,
}

#[derive(Debug)]
pub(super) struct Location {
    /// The whole path, or else the folder that lies above every wildcard and interpolation.
    pub base: PathBuf,
    /// What must follow `base`, as a glob with a [`HOLE`] for each interpolation.
    pub rest: String,
    /// `None` if `rest` is past understanding, and so may match anything.
    glob: Option<Glob>,
    /// The variable of each hole, or none if some hole is no variable.
    pub variables: Vec<String>,
    /// Those that are written with no `::` or `facts.`, and so may be variables of any scope.
    locals: Vec<String>,
}

impl Location {
    /// `written` is relative to `directory`, whose own name is never a pattern.
    pub(super) fn new(directory: &Path, written: &str, is_glob: bool) -> Self {
        let text = with_holes(written);
        let varies = text.find(|c| c == HOLE || is_glob && "*?[{\\".contains(c));
        let cut = varies.map_or(text.len(), |at| text[..at].rfind('/').map_or(0, |at| at + 1));
        let (base, rest) = text.split_at(cut);
        let segments: Vec<_> = rest.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
        let rest = if is_glob { segments.join("/") } else { Glob::escape(&segments.join("/")) };
        let glob = Glob::new(&rest).filter(|_| !segments.contains(&".."));
        let variables = pieces(written).filter_map(|(_, piece)| variable_of(piece));
        let variables = Some(variables.map(|it| fact_name(it).to_owned()).collect::<Vec<_>>());
        let variables =
            variables.filter(|it| glob.is_some() && it.len() == rest.matches(HOLE).count());
        Self {
            base: path::clean(&directory.join(base)),
            rest: if glob.is_some() { rest } else { "*".to_owned() },
            variables: variables.unwrap_or_default(),
            locals: pieces(written).filter_map(|(_, it)| local_of(it)).map(str::to_owned).collect(),
            glob,
        }
    }

    /// `None` unless usual values of its variables make it read `file`, which need not exist.
    pub(super) fn fit(&self, file: &Path) -> Option<Fit> {
        let rest = path::slashed_below(&self.base, file)?;
        let glob = self.glob.as_ref()?;
        if !self.rest.contains(HOLE) {
            return glob.matches(&rest).then_some(Fit::EveryNode);
        }
        // A level such as `nodes/%{name}` also fits the folder's README.
        (glob.matches(&rest) && super::has_data_extension(file)).then_some(Fit::SomeNodes)
    }

    /// Whether any values do, as an interpolation may also be empty, or hold slashes.
    pub(super) fn could_read(&self, file: &Path) -> bool {
        let Some(rest) = path::slashed_below(&self.base, file) else { return false };
        match &self.glob {
            Some(glob) if self.rest.contains(HOLE) => glob.matches_loosely(&rest),
            Some(glob) => glob.matches(&rest),
            None => true,
        }
    }

    pub(super) fn names_host(&self, hostname_facts: &[String]) -> bool {
        self.variables.iter().any(|it| NODE_NAMES.contains(&&**it) || is_label(it, hostname_facts))
    }

    /// The one host for which it reads `file`, if a segment of the path goes by the host's name alone.
    /// `hostname_facts` are the facts that are the first label of that name.
    pub(super) fn host_of(
        &self,
        file: &Path,
        hostname_facts: &[String],
        is_assigned: impl FnOnce(&str) -> bool,
    ) -> Option<HostName> {
        let mut holes = self.variables.iter().zip(self.rest.match_indices(HOLE));
        let (variable, (at, _)) =
            holes.find(|(it, _)| NODE_NAMES.contains(&&***it) || is_label(it, hostname_facts))?;
        if self.locals.contains(variable) && is_assigned(variable) {
            return None;
        }
        let (before, after) = (&self.rest[..at], &self.rest[at + 1..]);
        let is_fixed = |text: &str| !text.contains(['*', '?', '[', '{', '\\', HOLE]);
        let rest = path::slashed_below(&self.base, file)?;
        let segment = match is_fixed(before) {
            true => rest.split('/').nth(before.matches('/').count())?,
            false => {
                rest.rsplit('/').nth(after.matches('/').count()).filter(|_| is_fixed(after))?
            }
        };
        let (start, end) = (before.rsplit('/').next()?, after.split('/').next()?);
        let name = segment.strip_prefix(start)?.strip_suffix(end)?.to_lowercase();
        let host = if is_label(variable, hostname_facts) {
            HostName::FirstLabel(name)
        } else {
            HostName::Whole(name)
        };
        (is_fixed(start) && is_fixed(end)).then_some(host)
    }
}

fn local_of(piece: Piece<'_>) -> Option<&str> {
    let Piece::Variable(name) = piece else { return None };
    Some(name).filter(|it| !it.contains([':', '.']))
}

fn is_label(variable: &str, hostname_facts: &[String]) -> bool {
    variable == FIRST_LABEL || hostname_facts.iter().any(|fact| fact_name(fact) == variable)
}

/// `x`, `::x` and `facts.x` are one fact.
fn fact_name(variable: &str) -> &str {
    let variable = variable.trim_start_matches("::");
    variable.strip_prefix("facts.").unwrap_or(variable)
}
