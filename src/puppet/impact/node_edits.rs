//! Which node definitions differ between two versions of a file of the main manifest.

use foldhash::{HashMap, HashSet};

use crate::puppet::formats::regex::Regex;
use crate::puppet::outline::{DefinitionKind, Detail, Language, Outline};
use crate::puppet::syntax::{self, Dialect, Expr, ExprKind, Tree};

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

/// All that Puppet sees of an expression but its children: its kind, their number, and its text.
type Shape = (ExprKind, usize, String);

/// A file's expressions, parted into node statements and the rest.
#[derive(Default)]
struct Parts {
    outside: Vec<Shape>,
    statements: Vec<Vec<Shape>>,
    /// Each host name or regular expression in order, with the index of its statement.
    names: Vec<(String, usize)>,
}

impl Parts {
    fn of(bytes: &[u8]) -> Option<Self> {
        let outline =
            Outline::read(bytes, Language::Puppet(Dialect::Manifest), Detail::Names).ok()?;
        if outline.invalid.is_some() {
            return None;
        }
        let tree = syntax::parse(bytes, Dialect::Manifest).ok()?;
        let mut hosts = outline.definitions().filter(|it| it.kind == DefinitionKind::Node);
        let mut keys = HashSet::default();
        let mut parts = Self::default();
        for statement in tree.root().last().children() {
            let shapes = statement.walk(|_| true).map(|it| shape(&tree, it));
            if statement.kind != ExprKind::Node {
                parts.outside.extend(shapes);
                continue;
            }
            for host in statement
                .children()
                .filter(|it| it.kind == ExprKind::Host)
                .map_while(|_| hosts.next())
            {
                keys.insert(host.node_key_in_8()).then_some(())?;
                parts.names.push((host.name.to_owned(), parts.statements.len()));
            }
            parts.statements.push(shapes.collect());
        }
        // Any other node is defined within a class.
        hosts.next().is_none().then_some(parts)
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

fn shape(tree: &Tree<'_>, expr: Expr<'_>) -> Shape {
    use ExprKind::*;
    let text = match expr.kind {
        // Each of these kinds stands for several operators.
        Order | Match | Multiply | Amend | Relationship => {
            let between = expr.first().span().end as usize..expr.last().start() as usize;
            tree.source.get(between).unwrap_or(expr.text()).trim()
        }
        Block | List | Hash | Parameters => "",
        kind if kind == Heredoc || expr.children().len() == 0 => expr.text(),
        _ => "",
    };
    (expr.kind, expr.children().len(), text.to_owned())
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
            ("node a, b {}\nnode c {}", "node c {\n}\nnode a {}", Some("a -b")),
            ("node a {\n f(1)\n}", "node a {\n # Why.\n\n   f(1)\n}", Some("")),
            ("node a { f('\n# 1\n') }", "node a { f('\n# 2\n') }", Some("a")),
            ("node /^a/ {} node /^b/ {}", "node /^b/ {} node /^a/ {}", Some("")),
            ("node /^a/ {} node /^ab/ {}", "node /^ab/ {} node /^a/ {}", Some("/^ab/ /^a/")),
            ("$x = 1 node a {}", "$x = 2 node a {}", None),
            ("$x = @(E)\n# 1\nE\nnode a {}", "$x = @(E)\n# 2\nE\nnode a {}", None),
            ("node a { f(@(E)) }\n# 1\nE\n", "node a { f(@(E)) }\n# 2\nE\n", Some("a")),
            ("node a { f(1 < 2) } node b {}", "node a { f(1 > 2) } node b {}", Some("a")),
            ("class c { node a {} }", "class c { node a { f() } }", None),
            ("node a {} node a {}", "node a {}", None),
            ("node a {", "node a {}", None),
        ] {
            assert_eq!(edits(old, new).as_deref(), expected, "{new}");
        }
    }
}
