//! What is kept of one Hiera file: a flat list of items, the same in memory and in the index.

use serde::{Deserialize, Serialize};
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes, Unaligned};

use crate::puppet::formats::document::{Node, Refusal};
use crate::puppet::outline::{Value, append};
use crate::puppet::syntax::Position;

/// What an item says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes)]
#[repr(u8)]
pub(crate) enum Role {
    /// Why Puppet fails on the file.
    Failure,
    /// What Puppet 7 warns of and Puppet 8 fails on.
    StrictFailure,
    /// What Puppet takes, though not as the author meant it or not on every Ruby.
    Warning,
    /// Why the file was not read. It may hold anything.
    Unread,
    /// The first top-level key that is no string.
    NonStringKey,
    /// A top-level key. The items up to the next key are about its value.
    Key,
    /// The key's value is named by an alias of YAML.
    Anchor,
    /// The key's [value](Item::value). It is left out if the value is large, or holds a symbol or a
    /// key that is no string.
    Value,
    /// Why a lookup of the key fails.
    LookupFailure,
    /// A value such as `::1` that has no quotes, and so is a Ruby symbol. A lookup fails on it.
    Symbol,
    /// A key within `lookup_options`.
    Option,
    /// Why a lookup that uses that key's options fails.
    OptionFailure,
    /// The key's value, or a member of its list, if it could be the name of a class.
    Member,
    /// What the key's value, or a member of its list, is instead of a name.
    NoName,
    /// A key of a hash that stands where a member could, if it could be the name of a class.
    Label,
    /// Any other string that could be the qualified name of a class, a type or a function, and
    /// the word `class`, which may be given as a resource type.
    Word,
    /// What follows `puppet:///modules/`.
    Source,
    /// A source in a list of several, of which only one need exist.
    Fallback,
    /// A key whose value is interpolated.
    Lookup,
    /// A key whose value stands for a member, or for the whole list.
    Alias,
    /// A variable that is interpolated, such as `facts.os.family`, with no leading `::`.
    Variable,
    /// In `hiera.yaml`, the function of a level.
    Backend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Item<'a> {
    pub role: Role,
    /// A name or a message. A name or a source has [`HOLE`](crate::puppet::outline::HOLE) for what is
    /// interpolated.
    pub text: &'a str,
    pub position: Position,
    /// How many characters to underline.
    pub length: u32,
    /// The encoded values of the file, from this item's on.
    values: &'a [u8],
}

impl<'a> Item<'a> {
    /// What an item of [`Role::Value`] holds. An interpolation is an unknown part of its string.
    pub(crate) fn value(&self) -> Value<'a> {
        postcard::take_from_bytes(self.values).map_or(Value::Unknown, |(value, _)| value)
    }
}

/// An item whose text runs from the end of the one before it to `end`.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct Row {
    role: u8,
    end: U32,
    line: U32,
    column: U32,
    length: U32,
    /// Where its value starts, if it has one.
    value: U32,
}

/// The outline of a data file or of a `hiera.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outline {
    #[serde(with = "serde_bytes")]
    rows: Vec<u8>,
    text: String,
    #[serde(with = "serde_bytes")]
    values: Vec<u8>,
    /// A bit for each role that some row has.
    roles: u32,
}

fn bit(role: u8) -> u32 {
    1_u32.checked_shl(role.into()).unwrap_or(0)
}

impl Outline {
    fn rows(&self) -> &[Row] {
        FromBytes::ref_from_bytes(&self.rows).unwrap_or_default()
    }

    /// The text of the last of `rows`, which start at the first.
    fn text(&self, rows: &[Row]) -> Option<&str> {
        let Some((row, before)) = rows.split_last() else { return Some("") };
        let start = before.last().map_or(0, |row| row.end.get());
        self.text.get(start as usize..row.end.get() as usize)
    }

    /// The item of the last of `rows`, which start at the first.
    fn item(&self, rows: &[Row]) -> Option<Item<'_>> {
        let row = rows.last()?;
        Some(Item {
            role: Role::try_read_from_bytes(&[row.role]).ok()?,
            text: self.text(rows)?,
            position: Position { line: row.line.get(), column: row.column.get() },
            length: row.length.get(),
            values: self.values.get(row.value.get() as usize..)?,
        })
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let rows = self.rows();
        (0..rows.len()).map_while(|number| self.item(&rows[..=number]))
    }

    /// The items of some roles, each with the top-level key that it is, or lies under.
    pub(crate) fn items_of<'a>(
        &'a self,
        roles: &[Role],
    ) -> impl Iterator<Item = (&'a str, Item<'a>)> + use<'a> {
        let wanted = roles.iter().fold(0, |set, role| set | bit(*role as u8));
        let rows = if self.roles & wanted == 0 { &[] } else { self.rows() };
        let mut to_key = &rows[..0];
        let mut rest = rows.iter().enumerate();
        std::iter::from_fn(move || {
            let (number, _) = rest.find(|&(number, row)| {
                if row.role == Role::Key as u8 {
                    to_key = &rows[..=number];
                }
                wanted & bit(row.role) != 0
            })?;
            Some((self.text(to_key)?, self.item(&rows[..=number])?))
        })
    }

    /// Its kept values, in which each string stands as it is.
    pub(crate) fn encoded_values(&self) -> &[u8] {
        &self.values
    }

    /// Whether the items may be less than all that the author meant the file to hold.
    pub(crate) fn is_partial(&self) -> bool {
        self.items_of(&[Role::Failure, Role::Unread]).next().is_some()
    }

    pub(super) fn add_value(&mut self, value: &Value<'_>, node: &Node) {
        self.add(Role::Value, "", node);
        append(value, &mut self.values);
    }

    pub(super) fn add(&mut self, role: Role, text: &str, node: &Node) {
        self.add_at(role, text, node.position, node.length);
    }

    /// Adds an item at the `%{..}` that lies at `offset` in a string. If the string has escapes or
    /// several lines, the place of that is not known, and the item is at the whole string.
    pub(super) fn add_within(&mut self, role: Role, text: &str, node: &Node, offset: usize) {
        let whole = node.as_text().unwrap_or_default();
        let quotes = (node.length as usize).wrapping_sub(whole.len());
        let rest = whole.get(offset..).filter(|it| matches!(quotes, 0 | 2) && it.starts_with("%{"));
        let Some(end) = rest.and_then(|it| it.find('}')) else { return self.add(role, text, node) };
        let column = node.position.column + (offset + quotes / 2) as u32;
        self.add_at(role, text, Position { column, ..node.position }, end as u32 + 1);
    }

    pub(super) fn add_at(&mut self, role: Role, text: &str, position: Position, length: u32) {
        self.text.push_str(text);
        self.roles |= bit(role as u8);
        let row = Row {
            role: role as u8,
            end: u32::try_from(self.text.len()).unwrap_or(u32::MAX).into(),
            line: position.line.into(),
            column: position.column.into(),
            length: length.into(),
            value: u32::try_from(self.values.len()).unwrap_or(u32::MAX).into(),
        };
        self.rows.extend_from_slice(row.as_bytes());
    }

    pub(super) fn add_refusal(&mut self, refusal: &Refusal) {
        match refusal {
            Refusal::Invalid(at, why) => self.add_at(Role::Failure, why, *at, 1),
            Refusal::Limit(at, why) => self.add_at(Role::Unread, why, *at, 1),
        }
    }
}
