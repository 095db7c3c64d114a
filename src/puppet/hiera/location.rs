//! The files that one path or glob of a hierarchy can stand for.

use std::path::{Path, PathBuf};

use super::interpolation::{pieces, variable_of, with_holes};
use crate::puppet::formats::glob::Glob;
use crate::puppet::fs::path;
use crate::puppet::syntax::HOLE;

/// The variables that hold the name by which a node's definition is chosen.
const NODE_NAMES: [&str; 3] = ["trusted.certname", "clientcert", "facts.clientcert"];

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
    /// The variable, if that is all that varies.
    pub only_variable: Option<String>,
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
        let is_simple = rest.matches(['*', '?', '[', '{', '\\', HOLE]).count() == 1;
        let variable = pieces(written).find_map(|(_, piece)| variable_of(piece));
        Self {
            base: path::clean(&directory.join(base)),
            rest: if glob.is_some() { rest } else { "*".to_owned() },
            only_variable: variable.filter(|_| is_simple && glob.is_some()).map(str::to_owned),
            glob,
        }
    }

    /// `None` if nothing makes it read `file`, which need not exist.
    pub(super) fn fit(&self, file: &Path) -> Option<Fit> {
        let rest = self.rest_of(file)?;
        let Some(glob) = &self.glob else { return Some(Fit::Unlikely) };
        if !self.rest.contains(HOLE) {
            return glob.matches(&rest).then_some(Fit::EveryNode);
        }
        // A level such as `nodes/%{name}` also fits the folder's README.
        if super::has_data_extension(file) && glob.matches(&rest) {
            return Some(Fit::SomeNodes);
        }
        // An interpolation may also be empty, or hold slashes.
        glob.matches_loosely(&rest).then_some(Fit::Unlikely)
    }

    pub(super) fn names_node(&self) -> bool {
        self.only_variable.as_deref().is_some_and(|it| NODE_NAMES.contains(&it))
    }

    /// The one node for which it reads `file`, if it goes by the node's name.
    pub(super) fn node_of(&self, file: &Path) -> Option<String> {
        let (before, after) = self.rest.split_once(HOLE).filter(|_| self.names_node())?;
        Some(self.rest_of(file)?.strip_prefix(before)?.strip_suffix(after)?.to_lowercase())
    }

    fn rest_of(&self, file: &Path) -> Option<String> {
        let rest = String::from_utf8_lossy(path::below(&self.base, file)?);
        Some(rest.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}
