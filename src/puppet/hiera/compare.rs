//! Which keys have different values in two versions of a data file.

use foldhash::HashMap;

use super::document::{Document, Node, Value};
use super::outline::Outline;
use super::{data, json};
use crate::puppet::fs::Tag;

const OPTIONS: &str = "lookup_options";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ChangedKeys {
    /// The keys whose values or `lookup_options` were added, removed or changed.
    pub keys: Vec<String>,
    /// The regular expressions of `lookup_options` of which the same is true.
    pub regexes: Vec<String>,
}

/// A version is `None` if there was no file. The answer is `None` if Puppet may fail on either
/// version, or read it otherwise than we do, since any lookup could then differ.
pub(crate) fn changed_keys(
    tag: Tag,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> Option<ChangedKeys> {
    let (old, new) = (read(tag, old)?, read(tag, new)?);
    let documents = (&old, &new);
    let (mut before, mut after) = (entries(&old, old.root())?, entries(&new, new.root())?);
    let take_options = |all: &mut Entries<'_>| all.iter().position(|(key, _)| *key == OPTIONS);
    let old_options = entries(&old, take_options(&mut before).map(|at| before.remove(at).1))?;
    let new_options = entries(&new, take_options(&mut after).map(|at| after.remove(at).1))?;

    let mut changed = ChangedKeys { keys: differing(documents, &before, &after), regexes: vec![] };
    let is_regex = |key: &str| key.starts_with('^');
    for key in differing(documents, &old_options, &new_options) {
        if key.contains("%{") {
            return None;
        }
        if is_regex(&key) { &mut changed.regexes } else { &mut changed.keys }.push(key);
    }
    // The first expression that matches a key applies, so their order matters too.
    let kept = |options: &Entries<'_>| -> Vec<String> {
        let keys = options.iter().map(|(key, _)| (*key).to_owned());
        keys.filter(|key| is_regex(key) && !changed.regexes.contains(key)).collect()
    };
    let (then, now) = (kept(&old_options), kept(&new_options));
    changed.regexes.extend(now.into_iter().zip(then).filter(|(a, b)| a != b).map(|it| it.0));
    Some(changed)
}

fn read(tag: Tag, version: Option<&[u8]>) -> Option<Document> {
    let Some(bytes) = version else { return Some(Document::default()) };
    if tag == Tag::JsonData {
        return json::read(bytes).ok().filter(|it| it.root().is_some_and(Node::is_map));
    }
    let mut complaints = Outline::default();
    data::read_yaml(bytes, &mut complaints).filter(|_| complaints.items().next().is_none())
}

type Entries<'a> = Vec<(&'a str, &'a Node)>;

/// `None` unless `hash` is a hash or nothing.
fn entries<'a>(document: &'a Document, hash: Option<&'a Node>) -> Option<Entries<'a>> {
    let Some(hash) = hash.filter(|it| !it.is_null()) else { return Some(Vec::new()) };
    let all = document.entries(hash).into_iter();
    hash.is_map().then(|| all.filter_map(|(key, value)| Some((key.as_key()?, value))).collect())
}

type Documents<'a> = (&'a Document, &'a Document);

fn differing(documents: Documents<'_>, old: &Entries<'_>, new: &Entries<'_>) -> Vec<String> {
    let mut unmatched: HashMap<_, _> = old.iter().copied().collect();
    let mut keys = Vec::new();
    for (key, now) in new {
        if !unmatched.remove(key).is_some_and(|then| is_same(documents, then, now)) {
            keys.push((*key).to_owned());
        }
    }
    keys.extend(old.iter().filter(|it| unmatched.contains_key(it.0)).map(|it| it.0.to_owned()));
    keys
}

/// The order of a hash's keys counts, since code and templates can see it.
fn is_same(documents @ (old, new): Documents<'_>, then: &Node, now: &Node) -> bool {
    let same = |then, now| is_same(documents, then, now);
    match (&then.value, &now.value) {
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(old.node(*a), new.node(*b)))
        }
        (Value::Map(_), Value::Map(_)) => {
            let (a, b) = (old.entries(then), new.entries(now));
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a.0, b.0) && same(a.1, b.1))
        }
        (Value::Null, Value::Null) => true,
        (Value::Text(a), Value::Text(b))
        | (Value::Number(a), Value::Number(b))
        | (Value::Symbol(a), Value::Symbol(b)) => a == b && then.length == now.length,
        _ => false,
    }
}
