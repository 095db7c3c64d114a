//! Kinds of name, names in the form that they are looked up in, and tables of them.
//!
//! A name never becomes a path. Tables are filled from directory listings and a name is only
//! compared with their keys, so `..`, `/` and NUL in a name cannot reach the file system.

mod scan;

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::str::FromStr;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use once_cell::sync::Lazy;

use super::Error;

/// What a name is asked for as. Each kind has its own names.
///
/// ```
/// use onceload::puppet::Kind;
///
/// assert_eq!("Function".parse::<Kind>()?, Kind::Function);
/// assert_eq!(Kind::Function.to_string(), "function");
/// # Ok::<(), onceload::puppet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// Every kind, in the order of their discriminants, which the index stores.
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

/// `name` in lower case and with no leading `::`. Allocates only if it has to change the case.
#[inline(always)]
pub(crate) fn normalize(name: &str) -> Cow<'_, str> {
    let name = name.strip_prefix("::").unwrap_or(name);
    if scan::may_have_capitals(name.as_bytes()) { lower_case(name) } else { Cow::Borrowed(name) }
}

#[cold]
fn lower_case(name: &str) -> Cow<'_, str> {
    Cow::Owned(name.chars().flat_map(char::to_lowercase).collect())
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

#[inline(always)]
fn hash(text: &str) -> u64 {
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
    #[inline(always)]
    pub(crate) fn new(text: &'a str) -> Self {
        let end = scan::first_colon(text.as_bytes())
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
    #[inline(always)]
    pub(crate) fn qualified_parent(self) -> Option<Self> {
        let tail = self.text.as_bytes().get(self.head.len() + 2..)?;
        let end = scan::last_colon(tail)?.checked_sub(1).filter(|end| tail[*end] == b':')?;
        let text = self.text.get(..self.head.len() + 2 + end)?;
        Some(Self { text, head: self.head, hash: hash(text) })
    }

    /// Its first segment, as a name.
    #[inline]
    pub(crate) fn first(self) -> Self {
        Self { text: self.head, head: self.head, hash: hash(self.head) }
    }

    /// A byte that a qualified name shares with all of its [`lineage`](Self::lineage).
    #[inline]
    pub(crate) fn family(self) -> u8 {
        scan::segment_digest(self.text.as_bytes().get(self.head.len() + 2..).unwrap_or_default())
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

impl Named for Box<str> {
    fn name(&self) -> &str {
        self
    }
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
    #[inline(always)]
    pub(crate) fn get(&self, name: Name<'_>) -> Option<&T> {
        self.find(name, |_| true)
    }

    #[inline(always)]
    pub(crate) fn find(&self, name: Name<'_>, wanted: impl Fn(&T) -> bool) -> Option<&T> {
        // Most of the tables that a miss goes through are empty, and a probe would not notice.
        if self.0.is_empty() {
            return None;
        }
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
    fn a_lineage_is_of_one_family() {
        for text in
            ["web::a::b::c", "web::eight_ch::b", "web::much_longer::b", "w::::a", "w::a:::b"]
        {
            let name = Name::new(text);
            assert!(name.lineage().all(|parent| parent.family() == name.family()), "{text}");
        }
        assert_ne!(Name::new("web::a").family(), Name::new("web::b").family());
    }

    #[test]
    fn normalising_drops_case_and_one_leading_separator() {
        assert_eq!(normalize("::Web::ÉA"), "web::éa");
        assert!(matches!(normalize("::web"), Cow::Borrowed("web")));
    }
}
