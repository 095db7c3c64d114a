//! Changed data files that a single node reads, such as `nodes/%{trusted.certname}.yaml`.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::changes::Cause;
use super::name_graph::NameGraph;
use crate::puppet::graph::usage::NameKind;

/// The nodes whose own data has changed.
pub(super) struct ChangedNodes<'a> {
    by_name: &'a BTreeMap<String, Cause>,
    /// Those that no definition names in full, so that a regular expression or `default` takes them.
    unnamed: Vec<(&'a str, Cause)>,
}

impl<'a> ChangedNodes<'a> {
    pub(super) fn new(graph: &NameGraph, by_name: &'a BTreeMap<String, Cause>) -> Self {
        let definitions = graph.vertices.iter().filter(|it| it.kind == NameKind::Node);
        let named: HashSet<_> = definitions.map(|it| &*it.name).collect();
        let all = by_name.iter().map(|(name, cause)| (&**name, *cause));
        Self { by_name, unnamed: all.filter(|(name, _)| !named.contains(name)).collect() }
    }

    /// The change of a node that Puppet may compile by this node definition.
    pub(super) fn cause_for(&self, definition: &str) -> Option<Cause> {
        if definition == "default" || definition.starts_with('/') {
            let (is_anchored, text) = required_text(definition);
            let may_match = |name: &str| {
                if is_anchored { name.starts_with(&text) } else { name.contains(&text) }
            };
            let unnamed = || self.unnamed.iter().find(|(name, _)| may_match(name)).map(|it| it.1);
            return self.by_name.get(definition).copied().or_else(unnamed);
        }
        // Without `strict_hostname_checking`, a definition may have just the start of a name.
        let start = format!("{definition}.");
        let longer =
            || self.by_name.range(start.clone()..).next().filter(|it| it.0.starts_with(&start));
        self.by_name.get_key_value(definition).or_else(longer).map(|(_, cause)| *cause)
    }
}

/// Text in lower case that every name matched by the node definition `/regex/` has, and whether the
/// name must start with it. It is the plain text at the start of the expression, so it may be empty.
fn required_text(definition: &str) -> (bool, String) {
    let Some(regex) = definition.strip_prefix('/').filter(|it| !may_have_top_alternatives(it))
    else {
        return (false, String::new());
    };
    let anchored = regex.strip_prefix('^').or(regex.strip_prefix("\\A"));
    let (mut rest, mut text) = (anchored.unwrap_or(regex).as_bytes(), String::new());
    while let [b'\\', byte @ (b'.' | b'-'), after @ ..]
    | [byte @ (b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_'), after @ ..] = rest
    {
        text.push(char::from(byte.to_ascii_lowercase()));
        rest = after;
    }
    // These may make the last character optional.
    if matches!(rest, [b'?' | b'*' | b'{' | b'+', ..]) {
        text.pop();
    }
    (anchored.is_some(), text)
}

/// Whether `regex` may have a `|` outside every group, or a comment that could hide one.
fn may_have_top_alternatives(regex: &str) -> bool {
    let (mut groups, mut sets, mut bytes) = (0, 0, regex.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'#' => return true,
            b'[' => sets += 1,
            b']' if sets > 0 => sets -= 1,
            b'(' | b')' | b'|' if sets > 0 => return true,
            b'(' => groups += 1,
            b')' => groups -= 1,
            b'|' if groups <= 0 => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::required_text;

    #[test]
    fn only_text_that_every_match_has_is_required() {
        for (definition, is_anchored, text) in [
            (r"/^web\d+\.example\.com$/", true, "web"),
            (r"/\AWeb\.(a|b)/", true, "web."),
            ("/db-s?/", false, "db-"),
            ("/^dbs{0,1}/", true, "db"),
            ("/^web|^db/", false, ""),
            (r"/^web\(|db/", false, ""),
            ("/^web[(]|db/", false, ""),
            ("/(?i)web/", false, ""),
            ("default", false, ""),
        ] {
            assert_eq!(required_text(definition), (is_anchored, text.to_owned()), "{definition}");
        }
    }
}
