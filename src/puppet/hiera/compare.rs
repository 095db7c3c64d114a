//! Which keys have different values in two versions of a data file.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::LOOKUP_OPTIONS;
use super::layer::yaml_version;
use crate::puppet::formats::document::{Node, Value};
use crate::puppet::formats::{json, yaml};
use crate::puppet::fs::Tag;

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
    let (mut before, mut after) = (entries(Some(&old))?, entries(Some(&new))?);
    let take_options =
        |all: &mut Entries<'_>| all.iter().position(|(key, _)| *key == LOOKUP_OPTIONS);
    let old_options = entries(take_options(&mut before).map(|at| before.remove(at).1))?;
    let new_options = entries(take_options(&mut after).map(|at| after.remove(at).1))?;

    let mut changed = ChangedKeys { keys: differing(&before, &after), regexes: vec![] };
    let is_regex = |key: &str| key.starts_with('^');
    for key in differing(&old_options, &new_options) {
        if key.contains("%{") {
            return None;
        }
        if is_regex(&key) { &mut changed.regexes } else { &mut changed.keys }.push(key);
    }
    // The first expression that matches a key applies, so their order matters too.
    let edited: HashSet<_> = changed.regexes.iter().cloned().collect();
    let kept = |options: &Entries<'_>| -> Vec<String> {
        let keys = options.iter().map(|(key, _)| (*key).to_owned());
        keys.filter(|key| is_regex(key) && !edited.contains(key)).collect()
    };
    let (then, now) = (kept(&old_options), kept(&new_options));
    changed.regexes.extend(now.into_iter().zip(then).filter(|(a, b)| a != b).map(|it| it.0));
    Some(changed)
}

fn read(tag: Tag, version: Option<&[u8]>) -> Option<Rc<Node>> {
    let bytes = version.unwrap_or(b"{}");
    let document = match yaml_version(tag) {
        Some(puppet) => yaml::read(bytes, puppet).ok()?,
        None => json::read(bytes).ok().filter(|it| it.root.is_map())?,
    };
    document.unportable.is_none().then_some(document.root)
}

type Entries<'a> = Vec<(&'a str, &'a Node)>;

/// `None` unless `hash` is nothing, or a hash whose keys are strings.
fn entries(hash: Option<&Node>) -> Option<Entries<'_>> {
    let Some(hash) = hash.filter(|it| !matches!(it.value, Value::Null)) else {
        return Some(Vec::new());
    };
    let all = hash.is_map().then(|| hash.entries())?;
    all.into_iter().map(|(key, value)| Some((key.as_key()?, &**value))).collect()
}

fn differing(old: &Entries<'_>, new: &Entries<'_>) -> Vec<String> {
    let mut unmatched: HashMap<_, _> = old.iter().copied().collect();
    let mut keys = Vec::new();
    for (key, now) in new {
        if !unmatched.remove(key).is_some_and(|then| is_same(then, now)) {
            keys.push((*key).to_owned());
        }
    }
    keys.extend(old.iter().filter(|it| unmatched.contains_key(it.0)).map(|it| it.0.to_owned()));
    keys
}

/// The order of a hash's keys counts, since code and templates can see it.
fn is_same(then: &Node, now: &Node) -> bool {
    match (&then.value, &now.value) {
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Map(_), Value::Map(_)) => {
            let (a, b) = (then.entries(), now.entries());
            a.len() == b.len()
                && a.iter().zip(b).all(|(a, b)| is_same(a.0, b.0) && is_same(a.1, b.1))
        }
        (Value::Null, Value::Null) => true,
        (Value::Boolean(a), Value::Boolean(b)) => a == b,
        (Value::Text(a), Value::Text(b))
        | (Value::Number(a), Value::Number(b))
        | (Value::Symbol(a), Value::Symbol(b)) => a == b,
        _ => false,
    }
}
