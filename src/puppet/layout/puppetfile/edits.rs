//! Which modules' lines differ between two versions of a `Puppetfile`.

use std::collections::{BTreeMap, BTreeSet};

use super::ruby::{self, Token};
use super::{literal, name_in};

/// `None` if anything else differs, or may.
pub(crate) fn changed_modules(old: &[u8], new: &[u8]) -> Option<BTreeSet<String>> {
    let old = ruby::tokens(str::from_utf8(old).ok()?);
    let new = ruby::tokens(str::from_utf8(new).ok()?);
    let before = Statements::of(&old);
    let after = Statements::of(&new);
    // A token does not keep the text of an interpolated string.
    if before.others != after.others || new.contains(&Token::Interpolated) {
        return None;
    }
    let names = before.modules.keys().chain(after.modules.keys());
    let changed = names.filter(|it| before.modules.get(*it) != after.modules.get(*it));
    Some(changed.map(|it| (*it).to_owned()).collect())
}

#[derive(Default)]
struct Statements<'a> {
    /// The calls of `mod` for each module, each after the number of other statements before it.
    modules: BTreeMap<&'a str, Vec<(usize, &'a [Token<'a>])>>,
    others: Vec<&'a [Token<'a>]>,
}

impl<'a> Statements<'a> {
    fn of(tokens: &'a [Token<'a>]) -> Self {
        let mut all = Self::default();
        for statement in tokens.split(|it| *it == Token::End).filter(|it| !it.is_empty()) {
            let title = match statement {
                [Token::Word("mod"), rest @ ..] if !rest.contains(&Token::Word("mod")) => {
                    literal(rest)
                }
                _ => None,
            };
            match title.map(name_in) {
                Some(name) => {
                    all.modules.entry(name).or_default().push((all.others.len(), statement))
                }
                None => all.others.push(statement),
            }
        }
        all
    }
}
