//! Kinds of name, names in the form that they are looked up in, and tables of them.
//!
//! A name never becomes a path. Tables are filled from directory listings and a name is only
//! compared with their keys, so `..`, `/` and NUL in a name cannot reach the file system.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::str::FromStr;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use once_cell::sync::Lazy;

use super::error::Error;

/// What a name is asked for as. Each kind has its own names.
///
/// ```
/// use onceload::puppet::Kind;
///
/// assert_eq!("Function".parse::<Kind>()?, Kind::Function);
/// assert_eq!(Kind::Function.to_string(), "function");
/// # Ok::<(), onceload::puppet::Error>(())
/// ```
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[non_exhaustive]
pub enum Kind {
    /// A class.
    Class,
    /// A defined or Ruby resource type.
    Resource,
    /// A function, in Puppet or Ruby.
    Function,
    /// Any capitalised name: a data type, or a resource type used as one.
    Type,
    /// A task.
    Task,
    /// A plan.
    Plan,
}

impl Kind {
    /// Whether only the module of its first segment could supply `name`.
    pub(crate) fn belongs_to_a_module(self, name: Name<'_>) -> bool {
        name.is_qualified() || matches!(self, Self::Class | Self::Task | Self::Plan)
    }

    pub(crate) const ALL: [Kind; 6] =
        [Kind::Class, Kind::Resource, Kind::Function, Kind::Type, Kind::Task, Kind::Plan];

    /// Every kind.
    pub fn all() -> impl Iterator<Item = Kind> {
        Self::ALL.into_iter()
    }

    /// The word for this kind in rows and on the command line.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Kind::Class => "class",
            Kind::Resource => "resource",
            Kind::Function => "function",
            Kind::Type => "type",
            Kind::Task => "task",
            Kind::Plan => "plan",
        }
    }

    /// The words for this kind in a sentence.
    pub(crate) const fn noun(self) -> &'static str {
        match self {
            Kind::Resource => "resource type",
            other => other.as_str(),
        }
    }

    /// `name` as it would be written in a manifest.
    pub(crate) fn spell(self, name: &str) -> String {
        if self != Kind::Type {
            return name.to_owned();
        }
        let mut before = ':';
        let capitalise = |c: char| match std::mem::replace(&mut before, c) {
            ':' => c.to_ascii_uppercase(),
            _ => c,
        };
        name.chars().map(capitalise).collect()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = Error;

    /// Accepts what [`as_str`](Self::as_str) returns, in any case.
    fn from_str(word: &str) -> Result<Self, Error> {
        Self::all()
            .find(|kind| kind.as_str().eq_ignore_ascii_case(word))
            .ok_or_else(|| Error::UnknownKind { word: word.to_owned() })
    }
}

/// `name` in lower case and with no leading `::`. It allocates only for a capital or non-ASCII.
pub(crate) fn normalize(name: &str) -> Cow<'_, str> {
    let name = name.strip_prefix("::").unwrap_or(name);
    // Nearly every name is so already, and this loop has no branch.
    if name
        .bytes()
        .fold(true, |is_lower, byte| is_lower & byte.is_ascii() & !byte.is_ascii_uppercase())
    {
        Cow::Borrowed(name)
    } else if name.is_ascii() {
        Cow::Owned(name.to_ascii_lowercase())
    } else {
        Cow::Owned(name.chars().flat_map(char::to_lowercase).collect())
    }
}

/// What comes before and after the last `::`, as a class and its variable do.
pub(crate) fn split_last(name: &str) -> Option<(&str, &str)> {
    let at = name.as_bytes().windows(2).rposition(|pair| pair == b"::")?;
    Some((&name[..at], &name[at + 2..]))
}

/// The class and the parameter that a key of Hiera would be for.
pub(crate) fn split_key(key: &str) -> Option<(&str, &str)> {
    split_last(key).filter(|(class, _)| normalize(class) == *class)
}

/// Whether a lookup can ask for the name that a path spells. None has a capital.
pub(crate) fn is_reachable(name: &str) -> bool {
    !name.is_empty() && normalize(name) == name
}

/// Whether Puppet takes a directory of this name for a module.
pub(crate) fn is_module_name(name: &[u8]) -> bool {
    matches!(name, [b'a'..=b'z', ..])
        && name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

static HASHER: Lazy<RandomState> = Lazy::new(RandomState::default);

/// The hash that every table of names uses.
pub(crate) fn hash(text: &str) -> u64 {
    let mut hasher = HASHER.build_hasher();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// A normalised name with its hash, so that one lookup can try many tables cheaply.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'a> {
    text: &'a str,
    head: &'a str,
    hash: u64,
}

impl<'a> Name<'a> {
    /// `text` must come from [`normalize`], an outline or a table.
    pub(crate) fn new(text: &'a str) -> Self {
        let end = text
            .bytes()
            .position(|byte| byte == b':')
            .filter(|end| text.as_bytes().get(end + 1) == Some(&b':'));
        Self { text, head: &text[..end.unwrap_or(text.len())], hash: hash(text) }
    }

    pub(crate) fn as_str(self) -> &'a str {
        self.text
    }

    /// The first segment, which names a module.
    pub(crate) fn head(self) -> &'a str {
        self.head
    }

    /// All after the first segment.
    pub(crate) fn tail(self) -> Option<&'a str> {
        self.text.get(self.head.len() + 2..)
    }

    pub(crate) fn is_qualified(self) -> bool {
        self.head.len() < self.text.len()
    }

    /// The name without its last segment, if that still has two.
    pub(crate) fn qualified_parent(self) -> Option<Self> {
        let tail = self.tail()?;
        let last_colon = tail.bytes().rposition(|byte| byte == b':')?;
        let kept = tail[..last_colon].strip_suffix(':')?;
        let text = &self.text[..self.head.len() + 2 + kept.len()];
        Some(Self { text, head: self.head, hash: hash(text) })
    }

    /// Its first segment, as a name.
    pub(crate) fn first(self) -> Self {
        Self { text: self.head, head: self.head, hash: hash(self.head) }
    }

    /// The [`hash`] of its text.
    pub(crate) fn hash(self) -> u64 {
        self.hash
    }

    /// This name and its parents, as long as they are qualified.
    pub(crate) fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.is_qualified().then_some(self), |name| name.qualified_parent())
    }
}

/// What a [`NameMap`] holds.
pub(crate) trait Named {
    fn name(&self) -> &str;
}

/// A table of values that carry their own names. Several may have one name.
#[derive(Debug)]
pub(crate) struct NameMap<T>(HashTable<T>);

impl<T> Default for NameMap<T> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<T: Named> NameMap<T> {
    pub(crate) fn get(&self, name: Name<'_>) -> Option<&T> {
        self.find(name, |_| true)
    }

    pub(crate) fn find(&self, name: Name<'_>, wanted: impl Fn(&T) -> bool) -> Option<&T> {
        self.0.find(name.hash, |value| value.name() == name.text && wanted(value))
    }

    pub(crate) fn insert(&mut self, value: T) {
        self.0.insert_unique(hash(value.name()), value, |value| hash(value.name()));
    }

    /// In an order that differs from run to run.
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.iter()
    }
}

impl<T: Named> FromIterator<T> for NameMap<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = values.into_iter();
        let mut map = Self(HashTable::with_capacity(values.size_hint().1.unwrap_or(0)));
        values.for_each(|value| map.insert(value));
        map
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_splits_at_double_colons_only() {
        let lineage = |text| Name::new(text).lineage().map(Name::as_str).collect::<Vec<_>>();
        assert_eq!(lineage("web::a::b"), ["web::a::b", "web::a"]);
        assert_eq!(lineage("web:::é"), ["web:::é"]);
        assert_eq!(lineage("::::"), ["::::", "::"]);
        assert!(lineage("web:a").is_empty());
        assert_eq!(Name::new("web::a::b").tail(), Some("a::b"));
    }

    #[test]
    fn normalising_drops_case_and_one_leading_separator() {
        assert_eq!(normalize("::Web::ÉA"), "web::éa");
        assert!(matches!(normalize("::web"), Cow::Borrowed("web")));
    }
}
