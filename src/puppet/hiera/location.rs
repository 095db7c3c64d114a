//! The files that one path or glob of a hierarchy can stand for.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::interpolation::{Piece, pieces, with_holes};
use crate::puppet::fs::path;
use crate::puppet::syntax::HOLE;

/// How many patterns the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 256;
/// The variables that hold the name by which a node's definition is chosen.
const NODE_NAMES: [&str; 3] = ["trusted.certname", "clientcert", "facts.clientcert"];

/// How well a file fits a hierarchy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// Only an odd value leads to it, such as a fact that holds a slash. It is never judged.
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
    /// What must follow `base`, when each interpolation stays within one segment.
    likely: Vec<Pattern>,
    /// The same, when an interpolation may be empty or hold slashes.
    unlikely: Vec<Pattern>,
    /// What lies either side of the node's name, if nothing else varies.
    around_node_name: Option<(String, String)>,
}

impl Location {
    /// `written` is relative to `directory`, whose own name is never a pattern.
    pub(super) fn new(directory: &Path, written: &str, is_glob: bool) -> Self {
        let text = with_holes(written);
        let varies = text.find(|c| c == HOLE || is_glob && "*?[{\\".contains(c));
        let cut = varies.map_or(text.len(), |at| text[..at].rfind('/').map_or(0, |at| at + 1));
        let (base, rest) = text.split_at(cut);
        let segments: Vec<_> = rest.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
        let rest = segments.join("/");
        let mut location = Self {
            base: path::clean(&directory.join(base)),
            likely: Vec::new(),
            unlikely: Vec::new(),
            around_node_name: None,
        };
        if varies.is_none() {
            return location;
        }
        let texts = if is_glob { alternatives(&rest) } else { Some(vec![rest.clone()]) };
        for text in texts.iter().flatten() {
            location.likely.extend(pattern(text, is_glob));
            if text.contains(HOLE) {
                let hole = HOLE.to_string();
                let swallowed = text.replace("**/", &hole).replace(&format!("{HOLE}/"), &hole);
                location.unlikely.extend(pattern(&swallowed, is_glob));
            }
        }
        if location.likely.is_empty() || segments.contains(&"..") {
            location.unlikely.extend(Pattern::new("*"));
        }
        let mut variables = pieces(written).filter(|piece| !matches!(piece, Piece::Text(_)));
        if let (Some(Piece::Variable(name)), None) = (variables.next(), variables.next())
            && !is_glob
            && NODE_NAMES.contains(&name)
        {
            location.around_node_name =
                rest.split_once(HOLE).map(|(a, b)| (a.to_owned(), b.to_owned()));
        }
        location
    }

    pub(super) fn is_one_file(&self) -> bool {
        self.likely.is_empty() && self.unlikely.is_empty()
    }

    /// `None` if nothing makes it read `file`, which need not exist.
    pub(super) fn fit(&self, file: &Path) -> Option<Fit> {
        let rest = self.rest_of(file)?;
        if self.is_one_file() {
            return rest.is_empty().then_some(Fit::EveryNode);
        }
        let within_segments = MatchOptions {
            case_sensitive: true,
            require_literal_separator: true,
            require_literal_leading_dot: true,
        };
        let is_likely = self.likely.iter().any(|it| it.matches_with(&rest, within_segments));
        if self.unlikely.is_empty() {
            return is_likely.then_some(Fit::EveryNode);
        }
        // A level such as `nodes/%{name}` also fits the folder's README.
        if is_likely && super::has_data_extension(file) {
            return Some(Fit::SomeNodes);
        }
        (is_likely || self.unlikely.iter().any(|it| it.matches(&rest))).then_some(Fit::Unlikely)
    }

    /// The one node for which it reads `file`, if it goes by the node's name.
    pub(super) fn node_of(&self, file: &Path) -> Option<String> {
        let (before, after) = self.around_node_name.as_ref()?;
        Some(self.rest_of(file)?.strip_prefix(before)?.strip_suffix(after)?.to_lowercase())
    }

    fn rest_of(&self, file: &Path) -> Option<String> {
        let rest = String::from_utf8_lossy(path::below(&self.base, file)?);
        Some(rest.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

/// What a Ruby glob's `{a,b}` stand for. `None` if they are too many.
fn alternatives(glob: &str) -> Option<Vec<String>> {
    let (mut done, mut pending) = (Vec::new(), vec![glob.to_owned()]);
    let mut budget = MAX_ALTERNATIVES;
    while let Some(text) = pending.pop() {
        // The first closing brace and the last opening one before it make an innermost pair.
        let braces = text.split_once('}').and_then(|(a, b)| Some((a.rsplit_once('{')?, b)));
        let Some(((before, choices), after)) = braces else {
            done.push(text);
            continue;
        };
        for choice in choices.split(',') {
            budget = budget.checked_sub(1)?;
            pending.push([before, choice, after].concat());
        }
    }
    Some(done)
}

/// A path or a Ruby glob, in the `glob` crate's dialect.
fn pattern(text: &str, is_glob: bool) -> Option<Pattern> {
    let segment = |segment: &str| {
        let (mut out, mut chars) = (String::new(), segment.chars());
        while let Some(c) = chars.next() {
            match c {
                _ if c == HOLE || is_glob && c == '*' => {
                    out.extend((!out.ends_with('*')).then_some('*'));
                }
                '^' if is_glob && out.ends_with('[') => out.push('!'),
                '\\' if is_glob => {
                    out.extend(chars.next().map(|c| Pattern::escape(&c.to_string())))
                }
                _ if is_glob => out.push(c),
                _ => out.push_str(&Pattern::escape(&c.to_string())),
            }
        }
        out
    };
    let (folders, name) = text.split_at(text.rfind('/').map_or(0, |at| at + 1));
    let folders = folders.split_inclusive('/');
    let folders =
        folders.map(|it| if is_glob && it == "**/" { it.to_owned() } else { segment(it) });
    Pattern::new(&(folders.collect::<String>() + &segment(name))).ok()
}
