//! The keys that a hash repeats, for which Puppet 8 refuses a file.
//!
//! It compares the keys that are literals. Of an index such as `Optional['a']` or `$b['a']` it takes
//! only what is in the brackets, as an array.

use std::borrow::Cow;

use foldhash::HashSet;

use super::tree::ExprKind::*;
use super::tree::{Expr, Tree};
use super::{MAX_NAME_BYTES, words};

/// A key's value. Two are equal when they are the same key of a Ruby hash.
#[derive(PartialEq, Eq, PartialOrd, Ord, std::hash::Hash)]
enum Key<'a> {
    String(Cow<'a, str>),
    Integer(i64),
    /// The bits of a float, of which zero has no sign.
    Float(u64),
    /// `true`, `false`, `undef`, `default` or a regular expression, as it is written.
    Word(&'a str),
    Array(Vec<Key<'a>>),
    /// Its pairs, sorted.
    Hash(Vec<Key<'a>>),
}

/// Each key that its hash has already.
pub(crate) fn repeated_keys<'t>(tree: &'t Tree<'t>) -> impl Iterator<Item = Expr<'t>> {
    let hashes = tree.of_kind(&[Hash, Untitled]).filter(|it| it.children().len() > 1);
    hashes.flat_map(|hash| {
        let mut seen =
            HashSet::with_capacity_and_hasher(hash.children().len().min(1024), <_>::default());
        let keys =
            hash.children().filter(|it| matches!(it.kind, Pair | Attribute)).map(Expr::first);
        // Keys may lie within keys, so comparing every long one could be slow.
        let short = keys.filter(|key| key.is_literal() || key.text().len() <= MAX_NAME_BYTES);
        short.filter(move |key| value(*key).is_some_and(|value| !seen.insert(value)))
    })
}

fn value(expr: Expr<'_>) -> Option<Key<'_>> {
    let float = |number: f64| Key::Float((number + 0.0).to_bits());
    let children = |skipped| expr.children().skip(skipped).map(value).collect::<Option<Vec<_>>>();
    Some(match expr.kind {
        Name | Text | Label => Key::String(expr.literal()),
        TypeName => Key::String(expr.text().to_ascii_lowercase().into()),
        Number => match words::integer(expr.text()) {
            Some(integer) => Key::Integer(integer.ok()?),
            None => float(expr.text().parse().ok()?),
        },
        True | False | Undef | Default | Regex => Key::Word(expr.text()),
        Negative => match value(expr.first())? {
            Key::Integer(number) => Key::Integer(number.checked_neg()?),
            Key::Float(bits) => float(-f64::from_bits(bits)),
            // In Ruby, a minus leaves a string as it is.
            string @ Key::String(_) => string,
            _ => return None,
        },
        List | Pair => Key::Array(children(0)?),
        Index if expr.children().len() > 2 || expr.last().kind != List => Key::Array(children(1)?),
        Hash => {
            let mut pairs = children(0)?;
            pairs.sort();
            Key::Hash(pairs)
        }
        _ => return None,
    })
}
