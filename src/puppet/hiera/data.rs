//! A data file's bytes to its outline.

use std::rc::Rc;

use super::interpolation::{Piece, pieces, root_of, variable_of, with_holes};
use super::outline::{Outline, Role};
use super::{LOOKUP_OPTIONS, lookup_options};
use crate::puppet::formats::document::{Node, Value};
use crate::puppet::formats::{json, yaml};
use crate::puppet::layout::PuppetVersion;
use crate::puppet::name::split_last;
use crate::puppet::outline::{HOLE, Text, Value as Literal};
use crate::puppet::syntax::{MAX_NAME_BYTES, Position};

/// The largest [size](Node::size) of a value that an outline keeps.
const MAX_KEPT_SIZE: u32 = 256;
/// How many [`Role::NoName`] items one key may have. Most long lists are no class lists.
const MAX_NO_NAMES: usize = 16;
const NO_HASH: &str = "it does not hold a hash of keys and values";

pub(super) fn of_yaml(bytes: &[u8], puppet: PuppetVersion) -> Outline {
    let mut outline = Outline::default();
    match read_yaml(bytes, puppet, &mut outline) {
        Some(root) if root.is_map() => add_keys(&root, &mut outline),
        // `false` is what Ruby gives for an empty file.
        Some(root) if !root.is_false() => outline.add(Role::StrictFailure, NO_HASH, &root),
        _ => {}
    }
    outline
}

pub(super) fn of_json(bytes: &[u8]) -> Outline {
    let mut outline = Outline::default();
    match json::read(bytes).map(|document| (document.root, document.unportable)) {
        Ok((_, Some((at, why)))) => outline.add_at(Role::Failure, &why, at, 1),
        Ok((root, None)) if root.is_map() => add_keys(&root, &mut outline),
        Ok(_) => outline.add_at(Role::Failure, NO_HASH, Position::START, 1),
        Err(refusal) => outline.add_refusal(&refusal),
    }
    outline
}

/// The file's value. What is wrong with the file is added to `outline`.
pub(super) fn read_yaml(
    bytes: &[u8],
    puppet: PuppetVersion,
    outline: &mut Outline,
) -> Option<Rc<Node>> {
    if bytes.starts_with(b"\0GITCRYPT\0") {
        outline.add_at(Role::Unread, "git-crypt has yet to decrypt it", Position::START, 1);
        return None;
    }
    let document = yaml::read(bytes, puppet).inspect_err(|it| outline.add_refusal(it)).ok()?;
    document.unportable.inspect(|(at, why)| outline.add_at(Role::Warning, why, *at, 1));
    Some(document.root)
}

fn add_keys(root: &Node, outline: &mut Outline) {
    let (named, unnamed): (Vec<_>, Vec<_>) =
        root.entries().into_iter().partition(|(key, _)| key.as_key().is_some());
    unnamed.first().inspect(|(key, _)| outline.add(Role::NonStringKey, "", key));
    for (key, value) in named {
        let name = key.as_key().unwrap_or_default();
        outline.add(Role::Key, name, key);
        if Rc::strong_count(value) > 1 && value.position > key.position {
            outline.add(Role::Anchor, "", value);
        }
        if value.size <= MAX_KEPT_SIZE
            && let Some(kept) = literal(value)
        {
            outline.add_value(&kept, value);
        }
        let mut walk = Walk { outline, no_names: 0 };
        if name == LOOKUP_OPTIONS {
            walk.value(value, Within::Hash, false);
            lookup_options::add(key, value, outline);
        } else if !matches!(value.value, Value::Null) && value.as_text() != Some("") {
            walk.value(value, Within::Lists, false);
        }
    }
}

/// What Puppet gets for a value. `None` if it holds a symbol, or a key that is no string.
fn literal(node: &Node) -> Option<Literal<'_>> {
    Some(match &node.value {
        Value::Null => Literal::Undef,
        Value::Boolean(truth) => Literal::Boolean(*truth),
        Value::Number(text) => match (text.parse(), text.parse::<f64>()) {
            (Ok(whole), _) => Literal::Integer(whole),
            // A larger one may be an integer of more than 64 bits.
            (_, Ok(float)) if float.abs() < 1e18 => Literal::Float(float),
            _ => Literal::Unknown,
        },
        Value::Text(text) => string(text),
        Value::List(_) => Literal::Array(node.members().map(literal).collect::<Option<_>>()?),
        Value::Map(_) => {
            let pairs = node
                .entries()
                .into_iter()
                .map(|(key, it)| Some((string(key.as_key()?), literal(it)?)));
            Literal::Hash(pairs.collect::<Option<_>>()?)
        }
        Value::Symbol(_) | Value::Merge => return None,
    })
}

fn string(text: &str) -> Literal<'_> {
    match is_interpolated(text) {
        _ if is_encrypted(text) => Literal::Unknown,
        // Only `alias` keeps the type of what it names.
        true if text.contains("alias") => Literal::Unknown,
        true => Literal::String(Text::literal(with_holes(text).into())),
        false => Literal::String(Text::literal(text.into())),
    }
}

fn is_interpolated(text: &str) -> bool {
    text.contains('%') && text.contains("%{")
}

fn is_encrypted(text: &str) -> bool {
    text.contains('[') && text.contains("ENC[")
}

/// What lies between a value and its top-level key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    /// Nothing but lists, which `include` flattens.
    Lists,
    /// The same, and then one hash of which the value is a key.
    Keys,
    Hash,
}

/// A walk of the value of one key.
struct Walk<'a> {
    outline: &'a mut Outline,
    no_names: usize,
}

impl Walk<'_> {
    fn value(&mut self, node: &Node, within: Within, has_peers: bool) {
        match &node.value {
            Value::Text(text) => self.text(text, node, within, has_peers),
            // Puppet's own `default` and `undef` are these symbols.
            Value::Symbol(text) if text == ":default" || text == ":undef" => {}
            Value::Symbol(text) => self.outline.add(Role::Symbol, text, node),
            Value::List(members) => {
                members.iter().for_each(|member| self.value(member, within, members.len() > 1));
            }
            Value::Map(_) => {
                self.no_name("a hash", node, within);
                let of_keys = if within == Within::Lists { Within::Keys } else { Within::Hash };
                for (key, value) in node.entries() {
                    key.as_text().inspect(|text| self.text(text, key, of_keys, false));
                    self.value(value, Within::Hash, false);
                }
            }
            Value::Null => self.no_name("empty", node, within),
            Value::Boolean(_) => self.no_name("a boolean", node, within),
            Value::Number(_) | Value::Merge => self.no_name("a number", node, within),
        }
    }

    fn no_name(&mut self, what: &str, node: &Node, within: Within) {
        if within == Within::Lists && self.no_names < MAX_NO_NAMES {
            self.no_names += 1;
            self.outline.add(Role::NoName, what, node);
        }
    }

    fn text(&mut self, written: &str, node: &Node, within: Within, has_peers: bool) {
        let pattern = is_interpolated(written).then(|| with_holes(written));
        if pattern.is_some() && self.interpolations(written, node, within) == Some(Role::Alias) {
            return;
        }
        let text = pattern.as_deref().unwrap_or(written);
        let in_name =
            |it: u8| it.is_ascii_alphanumeric() || matches!(it, b'_' | b':' | b'-' | b'!' | 0);
        let may_knock_out = |c: char| c == HOLE || c.is_ascii_punctuation() && c != ':';
        let is_short = (1..=MAX_NAME_BYTES).contains(&text.len());
        let is_name = is_short && text.bytes().all(in_name);
        match (text.strip_prefix("puppet:///modules/").filter(|_| is_short), within) {
            (Some(source), _) => {
                self.outline.add(
                    if has_peers { Role::Fallback } else { Role::Source },
                    source,
                    node,
                );
            }
            (_, Within::Lists) if is_name => self.outline.add(Role::Member, text, node),
            (_, Within::Keys) if is_name => self.outline.add(Role::Label, text, node),
            _ if is_name && (split_last(text).is_some() || text == "class") => {
                self.outline.add(Role::Word, text, node)
            }
            // An encrypted value may be anything, and a knockout is never included.
            _ if is_encrypted(text) || text.starts_with(may_knock_out) => {}
            (_, Within::Lists) if written.contains(' ') => {
                self.no_name("a string with a space", node, within)
            }
            (_, Within::Lists) => self.no_name("a string", node, within),
            _ => {}
        }
    }

    /// Returns the role of the last item that it has added.
    fn interpolations(&mut self, text: &str, node: &Node, within: Within) -> Option<Role> {
        let mut last = None;
        for (offset, piece) in pieces(text) {
            let (role, name) = match (piece, piece.fault(text, true), variable_of(piece)) {
                (_, Some(why), _) => {
                    self.outline.add_within(Role::LookupFailure, &why, node, offset);
                    return None;
                }
                (.., Some(variable)) => (Role::Variable, variable),
                (Piece::Call("alias", key), ..)
                    if within == Within::Lists && root_of(key) == key =>
                {
                    (Role::Alias, key)
                }
                (Piece::Call("lookup" | "hiera" | "alias", key), ..) => {
                    (Role::Lookup, root_of(key))
                }
                _ => continue,
            };
            if role == Role::Variable
                && ["lookup(", "hiera(", "alias("].iter().any(|it| name.starts_with(it))
            {
                let why = "Hiera takes this call for a variable, as its key has no quotes";
                self.outline.add_within(Role::Warning, why, node, offset);
            }
            self.outline.add_within(role, name, node, offset);
            last = Some(role);
        }
        last
    }
}
