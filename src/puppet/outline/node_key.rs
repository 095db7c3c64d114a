//! The keys under which Puppet files nodes. It refuses a node whose key is taken.

use std::borrow::Cow;

use super::{Definition, DefinitionKind};

impl<'a> Definition<'a> {
    /// A node's key in Puppet 7. That of anything but a regular expression is its name.
    pub(crate) fn node_key_in_7(&self) -> Cow<'a, str> {
        self.node_regex().map_or(self.name.into(), |regex| key_of(&regex.to_lowercase()).into())
    }

    /// The same in Puppet 8, where the punctuation of a `(?..)` group counts too.
    pub(crate) fn node_key_in_8(&self) -> Cow<'a, str> {
        let Some(regex) = self.node_regex().map(str::to_lowercase) else { return self.name.into() };
        let mut rest = &*regex;
        let mut spelt = String::new();
        while let Some(open) = rest.find("(?")
            && let Some(length) = rest[open..].find(')')
        {
            spelt.push_str(&rest[..open]);
            for character in rest[open..=open + length].chars() {
                match name_of(character) {
                    Some(name) => spelt.push_str(name),
                    None => spelt.push(character),
                }
            }
            rest = &rest[open + length + 1..];
        }
        key_of(&(spelt + rest)).into()
    }

    fn node_regex(&self) -> Option<&'a str> {
        self.name.strip_prefix('/').filter(|_| self.kind == DefinitionKind::Node)
    }
}

fn name_of(punctuation: char) -> Option<&'static str> {
    Some(match punctuation {
        '(' => "LP",
        ')' => "RP",
        '?' => "QU",
        '<' => "LT",
        '>' => "GT",
        '!' => "EX",
        '=' => "EQ",
        _ => return None,
    })
}

fn key_of(regex: &str) -> String {
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':' | '.');
    let kept = regex.chars().filter(is_kept).skip_while(|&c| c == '.');
    "__node_regexp__".chars().chain(kept).collect()
}
