//! The values of one YAML or JSON file, as Ruby would build them.
//!
//! An alias is one more edge to the value that it names, so nothing is copied. Each value knows how
//! large it would be if it were, and that is how an alias bomb is refused before anything walks it.

use std::rc::Rc;

use foldhash::{HashSet, HashSetExt};
use serde::ser::{Error, Serialize, Serializer};

use crate::puppet::syntax::{MAX_NESTING, Position};

/// How many values a file may spell out. It bounds the memory that one file takes.
const MAX_VALUES: usize = 2_000_000;
/// How much aliases may add to the [size](Node::size) of a document.
const MAX_ADDED_SIZE: u32 = 1_000_000;
/// Puppet copies every aliased list and hash, and no server has the memory for this many values.
const BOMB: u32 = 100_000_000;

pub(crate) struct Document {
    /// It is null for a file with nothing but comments.
    pub root: Rc<Node>,
    /// The first place that some versions of Ruby read and others do not, and why.
    pub unportable: Option<(Position, String)>,
}

/// Why a file gave no document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// Puppet fails on it.
    Invalid(Position, String),
    /// It is past one of our limits, though Puppet may read it.
    Limit(Position, String),
}

#[derive(Debug)]
pub(crate) enum Value {
    Null,
    Boolean(bool),
    /// In decimal. A float has a point, an exponent or letters.
    Number(String),
    Text(String),
    /// A Ruby symbol, as written: an unquoted word that starts with a colon.
    Symbol(String),
    List(Vec<Rc<Node>>),
    /// Keys and values by turns.
    Map(Vec<Rc<Node>>),
    /// The key `<<`.
    Merge,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub value: Value,
    pub position: Position,
    /// How many characters to underline.
    pub length: u32,
    /// What a walk of it costs: one for each value, and one for each 64 bytes of text.
    pub size: u32,
    depth: u32,
    /// How many values Puppet's copy of it holds, at least.
    copies: u32,
}

/// Makes the nodes of one document, and holds it to the limits.
#[derive(Default)]
pub(super) struct Nodes {
    count: usize,
    /// What the document's size would be if there were no aliases.
    written_size: u32,
    first_too_large: Option<Position>,
}

impl Nodes {
    pub(super) fn add(
        &mut self,
        value: Value,
        at: Position,
        length: u32,
    ) -> Result<Rc<Node>, Refusal> {
        let (children, text): (&[_], &str) = match &value {
            Value::List(children) | Value::Map(children) => (children, ""),
            Value::Text(text) | Value::Symbol(text) | Value::Number(text) => (&[], text),
            Value::Null | Value::Boolean(_) | Value::Merge => (&[], ""),
        };
        let own_size = 1 + u32::try_from(text.len() / 64).unwrap_or(u32::MAX - 1);
        let (mut depth, mut copies, mut size, mut is_merged) = (0, 1_u32, own_size, false);
        for child in children {
            depth = depth.max(child.depth + 1);
            size = size.saturating_add(child.size);
            // A hash that is merged twice is no larger for it.
            copies = copies.saturating_add(if is_merged { 0 } else { child.copies });
            is_merged = matches!(child.value, Value::Merge);
        }
        if copies > BOMB {
            let message = "aliases expand this to over 100 million values, which Puppet would run \
                           out of memory copying";
            return Err(Refusal::Invalid(at, message.to_owned()));
        }
        check_depth(depth as usize, at)?;
        self.count += 1;
        if self.count > MAX_VALUES {
            return Err(Refusal::Limit(
                at,
                "it has more values than the limit of 2 million".into(),
            ));
        }
        self.written_size = self.written_size.saturating_add(own_size);
        if size > self.written_size.saturating_add(MAX_ADDED_SIZE) {
            self.first_too_large.get_or_insert(at);
        }
        Ok(Rc::new(Node { value, position: at, length, size, depth, copies }))
    }

    /// Fails unless the document can be walked in a time that is linear in its text.
    pub(super) fn check_size(&self) -> Result<(), Refusal> {
        let why = "its aliases expand to more than the limit of a million values";
        self.first_too_large.map_or(Ok(()), |at| Err(Refusal::Limit(at, why.to_owned())))
    }
}

impl Node {
    /// The keys and values of a hash, with merges done and only the last of each repeated key.
    /// Anything but a hash has none.
    pub(crate) fn entries(&self) -> Vec<(&Node, &Rc<Node>)> {
        let count = if let Value::Map(children) = &self.value { children.len() / 2 } else { 0 };
        let mut entries = Vec::with_capacity(count);
        self.add_entries_backwards(&mut HashSet::with_capacity(count), &mut entries);
        entries.reverse();
        entries
    }

    /// In Ruby a merge overrides the keys before it, and the first hash of a merged list wins.
    fn add_entries_backwards<'a>(
        &'a self,
        seen: &mut HashSet<&'a str>,
        entries: &mut Vec<(&'a Node, &'a Rc<Node>)>,
    ) {
        let Value::Map(children) = &self.value else { return };
        for [key, value] in children.as_chunks().0.iter().rev() {
            if matches!(key.value, Value::Merge) {
                value.members().for_each(|map| map.add_entries_backwards(seen, entries));
            } else if key.as_key().is_none_or(|key| seen.insert(key)) {
                entries.push((key, value));
            }
        }
    }

    /// The members of a list. Anything else is its own one member.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Node> {
        let list = if let Value::List(members) = &self.value { Some(members) } else { None };
        list.into_iter().flatten().map(|it| &**it).chain(list.is_none().then_some(self))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entries().into_iter().find(|(it, _)| it.as_key() == Some(key)).map(|(_, it)| &**it)
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// Puppet turns a key that is a symbol into a string.
    pub(crate) fn as_key(&self) -> Option<&str> {
        if let Value::Symbol(text) = &self.value { text.get(1..) } else { self.as_text() }
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Whether Ruby takes it for false.
    pub(crate) fn is_false(&self) -> bool {
        matches!(self.value, Value::Null | Value::Boolean(false))
    }
}

/// As JSON, which has no symbols and no keys but strings.
impl Serialize for Node {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null => out.serialize_unit(),
            Value::Boolean(value) => out.serialize_bool(*value),
            Value::Number(text) => match (text.parse(), text.parse::<f64>()) {
                (Ok(whole), _) => out.serialize_i64(whole),
                (_, Ok(float)) if float.is_finite() => out.serialize_f64(float),
                _ => out.serialize_f64(f64::MAX),
            },
            Value::Text(text) => out.serialize_str(text),
            Value::List(_) => out.collect_seq(self.members()),
            Value::Map(_) => {
                let entries = self.entries().into_iter();
                let entries = entries.map(|(key, value)| Some((key.as_key()?, &**value)));
                let entries: Option<Vec<_>> = entries.collect();
                out.collect_map(entries.ok_or_else(|| S::Error::custom("a key is no string"))?)
            }
            Value::Symbol(_) | Value::Merge => Err(S::Error::custom("JSON has no symbols")),
        }
    }
}

/// The limit bounds every recursion over a document.
pub(super) fn check_depth(depth: usize, position: Position) -> Result<(), Refusal> {
    if depth <= MAX_NESTING {
        return Ok(());
    }
    Err(Refusal::Limit(position, format!("it nests deeper than the limit of {MAX_NESTING}")))
}

/// The position that follows `text`, if that starts at `start`.
pub(super) fn position_after(start: Position, text: &[u8]) -> Position {
    text.iter().fold(start, |at, byte| match byte {
        b'\n' => Position { line: at.line + 1, column: 1 },
        // Such a byte continues a character.
        0x80..0xC0 => at,
        _ => Position { column: at.column + 1, ..at },
    })
}
