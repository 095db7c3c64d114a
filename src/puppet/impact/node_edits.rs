//! Which node definitions differ between two versions of a file of the main manifest.

use foldhash::{HashMap, HashSet};

use super::regex::Regex;
use crate::puppet::outline::{DefinitionKind, Detail, Language, Outline};
use crate::puppet::syntax::{Dialect, Position};

/// If more regular expressions than this have moved, they are not compared in pairs.
const MAX_MOVED: usize = 1000;

pub(super) struct NodeEdits {
    /// The definitions that are new or edited, or that may match other hosts now.
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    /// How many of the changed ones are new.
    pub added: usize,
}

/// `None` if code outside the node definitions differs too, or Puppet would refuse either version.
pub(super) fn between(old: &[u8], new: &[u8]) -> Option<NodeEdits> {
    let (old, new) = (Parts::of(old)?, Parts::of(new)?);
    if old.outside != new.outside {
        return None;
    }
    let (before, after) = (old.statements_by_name(), new.statements_by_name());
    // All the names of one statement have one answer, so it is compared once.
    let mut is_same = HashMap::default();
    let mut changed = reordered(&old.regexes_in(&after), &new.regexes_in(&before));
    for (name, now) in &new.names {
        let is_kept = before.get(&**name).is_some_and(|then| {
            let compare = || old.statements[*then] == new.statements[*now];
            *is_same.entry((*then, *now)).or_insert_with(compare)
        });
        changed.extend((!is_kept).then(|| name.clone()));
    }
    let removed = old.names.iter().filter(|(name, _)| !after.contains_key(&**name));
    let removed: Vec<_> = removed.map(|(name, _)| name.clone()).collect();
    Some(NodeEdits { changed, added: after.len() + removed.len() - before.len(), removed })
}

/// A host gets the first regular expression that matches it. So this finds those that have changed
/// places with another that could match the same host. Both lists have the same members.
fn reordered(old: &[&str], new: &[&str]) -> Vec<String> {
    let is_moved = |at: &usize| old[*at] != new[*at];
    let Some((first, last)) = (0..new.len()).find(is_moved).zip((0..new.len()).rfind(is_moved))
    else {
        return Vec::new();
    };
    let new = &new[first..=last];
    let mut is_changed = vec![new.len() > MAX_MOVED; new.len()];
    if new.len() <= MAX_MOVED {
        let places: HashMap<_, _> = old.iter().zip(0..).collect();
        let mut regexes: Vec<_> =
            new.iter().filter_map(|it| Some((Regex::of_node(it)?, places[it]))).collect();
        for later in 1..regexes.len() {
            let (above, [(regex, place), ..]) = regexes.split_at_mut(later) else { break };
            for (earlier, (other, others_place)) in above.iter_mut().enumerate() {
                if others_place > place && regex.may_overlap(other) {
                    (is_changed[earlier], is_changed[later]) = (true, true);
                }
            }
        }
    }
    new.iter().zip(is_changed).filter(|it| it.1).map(|it| (*it.0).to_owned()).collect()
}

/// A file's [lines of code](code_lines), parted into node statements and the rest.
#[derive(Default)]
struct Parts<'a> {
    outside: Vec<&'a str>,
    statements: Vec<Vec<&'a str>>,
    /// Each host name or regular expression in order, with the index of its statement.
    names: Vec<(String, usize)>,
}

impl<'a> Parts<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let outline =
            Outline::read(bytes, Language::Puppet(Dialect::Manifest), Detail::Names).ok()?;
        let text = str::from_utf8(bytes).ok().filter(|_| outline.invalid.is_none())?;
        let mut cursor = Cursor { rest: text, at: Position::START };
        let (mut parts, mut keys) = (Self::default(), HashSet::default());
        for node in outline.definitions().filter(|it| it.kind == DefinitionKind::Node) {
            if cursor.at < node.end {
                // A node's position is that of its first name, which follows the keyword.
                let mut before = code_lines(cursor.take_until(node.position));
                let keyword = before.pop()?.strip_suffix("node")?.trim_end();
                let statement = cursor.take_until(node.end);
                // The text of a heredoc that opens on these lines lies beyond the statement's ends.
                if keyword.contains("@(") || statement.lines().next_back()?.contains("@(") {
                    return None;
                }
                parts.outside.extend(before.into_iter().chain([keyword]));
                parts.statements.push(code_lines(statement));
            }
            keys.insert(node.node_key_in_8()).then_some(())?;
            parts.names.push((node.name.to_owned(), parts.statements.len().checked_sub(1)?));
        }
        parts.outside.extend(code_lines(cursor.rest));
        parts.outside.retain(|line| !line.is_empty());
        Some(parts)
    }

    fn statements_by_name(&self) -> HashMap<&str, usize> {
        self.names.iter().map(|(name, statement)| (&**name, *statement)).collect()
    }

    /// Its regular expressions that `other` has too, in order.
    fn regexes_in(&self, other: &HashMap<&str, usize>) -> Vec<&str> {
        let names = self.names.iter().map(|(name, _)| &**name);
        names.filter(|name| name.starts_with('/') && other.contains_key(name)).collect()
    }
}

struct Cursor<'a> {
    rest: &'a str,
    at: Position,
}

impl<'a> Cursor<'a> {
    fn take_until(&mut self, end: Position) -> &'a str {
        let mut chars = self.rest.chars();
        while self.at < end
            && let Some(character) = chars.next()
        {
            self.at = match character {
                '\n' => Position { line: self.at.line + 1, column: 1 },
                _ => Position { column: self.at.column + 1, ..self.at },
            };
        }
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.len() - chars.as_str().len());
        taken
    }
}

/// The lines of `text` without indentation, blank lines and lines of comment. From a line that may
/// open a longer string, the rest is one item, exactly as it is written.
fn code_lines(mut text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        text = text.trim_ascii_start();
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let is_code = !line.is_empty() && !line.starts_with('#');
        if is_code && !closes_its_strings(line) {
            lines.push(text.trim_ascii_end());
            break;
        }
        lines.extend(is_code.then(|| line.trim_ascii_end()));
        text = rest;
    }
    lines
}

fn closes_its_strings(line: &str) -> bool {
    let (mut quote, mut bytes) = (None, line.bytes());
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => drop(bytes.next()),
            (b'\'' | b'"', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
    }
    quote.is_none() && !line.contains("@(") && !line.contains("/*")
}

#[cfg(test)]
mod tests {
    /// The changed names, and the removed ones after a `-`.
    fn edits(old: &str, new: &str) -> Option<String> {
        let edits = super::between(old.as_bytes(), new.as_bytes())?;
        let removed = edits.removed.iter().map(|name| format!("-{name}"));
        Some(edits.changed.iter().cloned().chain(removed).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_the_definitions_that_differ_have_changed() {
        for (old, new, expected) in [
            ("node a {} node b { f('é') }", "node a {} node b { f('è') }", Some("b")),
            ("$x = 1\n$y = 2", "# It's new.\n$x = 1\r\n\nnode a {}\n  $y = 2", Some("a")),
            ("node a, b {}\nnode c {}", "node c {\n}\nnode a {}", Some("c a -b")),
            ("node a {\n f(1)\n}", "node a {\n # Why.\n\n   f(1)\n}", Some("")),
            ("node a { f('\n# 1\n') }", "node a { f('\n# 2\n') }", Some("a")),
            ("node /^a/ {} node /^b/ {}", "node /^b/ {} node /^a/ {}", Some("")),
            ("node /^a/ {} node /^ab/ {}", "node /^ab/ {} node /^a/ {}", Some("/^ab/ /^a/")),
            ("$x = 1 node a {}", "$x = 2 node a {}", None),
            ("$x = @(E)\n# 1\nE\nnode a {}", "$x = @(E)\n# 2\nE\nnode a {}", None),
            ("node a { f(@(E)) }\n# 1\nE\n", "node a { f(@(E)) }\n# 2\nE\n", None),
            ("node a {} node a {}", "node a {}", None),
            ("node a {", "node a {}", None),
        ] {
            assert_eq!(edits(old, new).as_deref(), expected, "{new}");
        }
    }
}
