//! The `%{..}` in Hiera's strings.

use crate::puppet::name::split_last;
use crate::puppet::outline::HOLE;

/// A stretch of a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    /// A variable, with the `.key` that may follow it.
    Variable(&'a str),
    /// A function such as `lookup`, and its argument.
    Call(&'a str, &'a str),
}

/// Each piece, after its offset.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = (usize, Piece<'_>)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let offset = text.len() - rest.len();
        if let Some((inside, after)) = rest.strip_prefix("%{").and_then(|it| it.split_once('}')) {
            rest = after;
            return Some((offset, expression(inside.trim_ascii())));
        }
        // A `%{` at the start is never closed, and then nor is any later one.
        let end = rest.find("%{").filter(|at| *at > 0).unwrap_or(rest.len());
        let literal = &rest[..end];
        rest = &rest[end..];
        (!literal.is_empty()).then_some((offset, Piece::Text(literal)))
    })
}

fn expression(inside: &str) -> Piece<'_> {
    let is_word =
        |it: &str| !it.is_empty() && it.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let call = inside.strip_suffix(')').and_then(|call| call.split_once('('));
    match call.and_then(|(function, argument)| Some((function, split_quoted(argument)?))) {
        Some((function, (argument, ""))) if is_word(function) => Piece::Call(function, argument),
        _ if ["", "::", "''", "\"\"", "'::'", "\"::\""].contains(&inside) => Piece::Text(""),
        _ => Piece::Variable(inside),
    }
}

/// The quoted text that `text` starts with, unless that is empty, and what follows it.
fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let split = ['\'', '"'].into_iter().find_map(|q| text.strip_prefix(q)?.split_once(q));
    split.filter(|(quoted, _)| !quoted.is_empty())
}

/// Whether Puppet can split a key or a variable at its dots, as it can `a."b.c".0`.
fn has_valid_segments(mut key: &str) -> bool {
    loop {
        let unquoted = || Some(key.split_at(key.find(['\'', '"', '.']).unwrap_or(key.len())));
        let quoted =
            split_quoted(key.trim_ascii_start()).map(|(it, rest)| (it, rest.trim_ascii_start()));
        match quoted.or_else(unquoted) {
            Some((segment, "")) => return !segment.is_empty(),
            Some((segment, rest)) if !segment.is_empty() && rest.starts_with('.') => {
                key = &rest[1..]
            }
            _ => return false,
        }
    }
}

impl Piece<'_> {
    /// Why Puppet fails to interpolate it as a part of `whole`. A `hiera.yaml` may call no function.
    pub(super) fn fault(self, whole: &str, may_call: bool) -> Option<String> {
        let key = match self {
            Self::Text(_) => return None,
            Self::Call(function, _) if !may_call => {
                return Some(format!(
                    "hiera.yaml may interpolate only variables, and not `{function:.60}(..)`"
                ));
            }
            Self::Call("alias", _) if pieces(whole).nth(1).is_some() => {
                return Some(
                    "`alias` must be the whole string; use `lookup` for a part of one".into(),
                );
            }
            Self::Call("literal", _) => return None,
            Self::Variable(key) | Self::Call("lookup" | "hiera" | "alias" | "scope", key) => key,
            Self::Call(..) => {
                return Some(
                    "it calls a function other than `lookup`, `alias`, `hiera`, `scope` and `literal`".into(),
                );
            }
        };
        // Puppet splits a quoted word from the text that touches it, and then counts the parts.
        let quotes = key.matches(['\'', '"']).count();
        let may_count_right = quotes >= 2 && !key.contains(['[', '(']);
        (!has_valid_segments(key) && !may_count_right).then(|| {
            "this is no valid interpolation; write `%{facts.os.family}` or `%{lookup('key')}`, or `%{literal('%')}` for a percent sign".into()
        })
    }
}

/// The variable that a piece reads, with no leading `::`.
pub(super) fn variable_of(piece: Piece<'_>) -> Option<&str> {
    match piece {
        Piece::Variable(name) | Piece::Call("scope", name) => Some(name.trim_start_matches("::")),
        _ => None,
    }
}

/// The top-level key that a lookup of `key` reads: `a` for `a.b`, and `a.b` for `"a.b".c`.
pub(crate) fn root_of(key: &str) -> &str {
    split_quoted(key).or_else(|| key.split_once('.')).map_or(key, |(root, _)| root)
}

/// The class that a variable belongs to, if it is not of the top scope.
pub(crate) fn class_of(variable: &str) -> Option<&str> {
    split_last(root_of(variable)).map(|(class, _)| class)
}

/// `text` with a [`HOLE`] for each part that only a compile can know.
pub(crate) fn with_holes(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for (_, piece) in pieces(text) {
        match piece {
            Piece::Text(text) | Piece::Call("literal", text) => pattern.push_str(text),
            _ => pattern.push(HOLE),
        }
    }
    pattern
}
