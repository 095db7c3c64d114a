//! The names that a file writes out where Puppet's loaders are asked for them. These are the rows
//! of `refs`.

use std::hash::BuildHasher;

use hashbrown::hash_table::{Entry, HashTable};
use serde::{Deserialize, Deserializer, Serialize};

use super::definitions::name_too_long;
use super::functions::{is_include, not_virtual};
use super::{
    Guard, Guards, MAX_NAMES, Need, Outline, Packer, Pattern, Reference, ReferenceKind, Section,
};
use crate::puppet::name::Kind;
use crate::puppet::syntax::ExprKind::*;
use crate::puppet::syntax::{
    Expr, Fault, Lines, Location, MAX_NAME_BYTES, Position, Span, Tree, is_statement_function,
};

/// A class, resource type, function or data type, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, std::hash::Hash)]
pub(crate) struct Symbol<'a> {
    pub kind: Kind,
    /// In lower case, with no leading `::`, and with spaces for tabs and line breaks. It may come
    /// from a string, so it need not be a valid name.
    pub name: &'a str,
}

/// Such as `class web`, which is how a baseline knows its uses.
impl std::fmt::Display for Symbol<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.kind, self.name)
    }
}

#[derive(Clone, Debug, std::default::Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Symbols {
    /// End to end.
    names: String,
    entries: Vec<(Kind, Span)>,
}

impl Symbols {
    /// Refuses bytes in which a name is out of bounds.
    pub(super) fn decode<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let all = Self::deserialize(from)?;
        all.entries.iter().try_for_each(|(_, name)| name.require_in(&all.names))?;
        Ok(all)
    }
}

/// A [`Reference`] to a symbol, as it is stored. Most references are these, so it is small.
#[derive(Serialize, Deserialize)]
struct Occurrence {
    symbol: u32,
    lines_since_last: u32,
    column: u32,
    length: u32,
    guard: Guard,
    bare_word: bool,
}

impl Outline {
    /// Each distinct symbol, in the order of their first uses.
    pub(crate) fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        (0..self.symbols.entries.len()).map(|index| self.symbol(index))
    }

    /// The symbol at an index of [`Self::symbols`].
    pub(crate) fn symbol(&self, index: usize) -> Symbol<'_> {
        let (kind, name) = self.symbols.entries[index];
        Symbol { kind, name: name.of(&self.symbols.names) }
    }

    /// Those of [`Self::references`] that are uses of a symbol.
    pub(crate) fn direct_references(&self) -> impl Iterator<Item = Reference<'_>> {
        let mut line = 0_u32;
        self.section(Section::Occurrences).items().map_while(move |it: Occurrence| {
            let index =
                Some(it.symbol as usize).filter(|index| *index < self.symbols.entries.len())?;
            let Symbol { kind, name } = self.symbol(index);
            line = line.checked_add(it.lines_since_last)?;
            let location =
                Location { position: Position { line, column: it.column }, length: it.length };
            let reference = Reference::new(
                ReferenceKind::Code(kind),
                Pattern::new(name),
                location,
                Need::Certain,
            );
            Some(Reference {
                symbol: Some(index),
                guard: it.guard,
                bare_word: it.bare_word,
                ..reference
            })
        })
    }
}

/// With no `guards`, no use counts as guarded.
pub(super) fn find(
    tree: &Tree<'_>,
    lines: &Lines<'_>,
    guards: Option<&Guards<'_>>,
    out: &mut Packer<'_>,
) -> Result<Symbols, Fault> {
    let uses = uses(tree);
    let room = uses.len().min(32);
    let mut symbols =
        Symbols { names: String::with_capacity(room * 8), entries: Vec::with_capacity(room) };
    let (mut table, hasher) =
        (HashTable::<u32>::with_capacity(room), foldhash::fast::RandomState::default());
    let mut last_line = 0;
    for (_, id, kind) in uses {
        let expr = tree.get(id);
        let (written, span) = match expr.kind {
            Hash => ("object".into(), Span { end: expr.start() + 1, ..expr.span() }),
            _ => (expr.literal(), expr.span()),
        };
        let name =
            Pattern::new(if kind == Kind::Resource { not_virtual(&written) } else { &written })
                .normalized();
        if name.0.len() > MAX_NAME_BYTES {
            return Err(name_too_long(span.start));
        }
        let Symbols { names, entries } = &mut symbols;
        let at = |index: &u32| (entries[*index as usize].0, entries[*index as usize].1.of(names));
        let hash = |symbol: (Kind, &str)| hasher.hash_one(symbol.1);
        let symbol = match table.entry(
            hash((kind, &name.0)),
            |it| at(it) == (kind, &name.0),
            |it| hash(at(it)),
        ) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(_) if entries.len() == MAX_NAMES => {
                let message = format!(
                    "the file uses more distinct names than the limit of {MAX_NAMES}; split it"
                );
                return Err(Fault::new(span.start as usize, message));
            }
            Entry::Vacant(free) => {
                entries.push((kind, Span::new(names.len(), names.len() + name.0.len())));
                names.push_str(&name.0);
                *free.insert(entries.len() as u32 - 1).get()
            }
        };
        let Location { position: Position { line, column }, length } = lines.location(span);
        out.push(&Occurrence {
            symbol,
            lines_since_last: line - std::mem::replace(&mut last_line, line),
            column,
            length,
            guard: guards.map_or(Guard::None, |it| it.of(expr, ReferenceKind::Code(kind), &name)),
            bare_word: guards.is_some() && expr.kind == TypeName && may_be_string(expr),
        });
    }
    Ok(symbols)
}

/// The offsets and ids of the expressions that name symbols, in source order.
fn uses(tree: &Tree<'_>) -> Vec<(u32, u32, Kind)> {
    let mut uses = Vec::with_capacity(64);
    for expr in tree.of_kind(&[
        TypeName,
        Parent,
        Resource,
        Untitled,
        Alias,
        ClassDeclaration,
        Call,
        MethodCall,
    ]) {
        let mut add = |expr: Expr<'_>, kind| uses.push((expr.start(), expr.id, kind));
        match expr.kind {
            TypeName => add(expr, Kind::Type),
            Parent => add(expr, Kind::Class),
            Resource if expr.first().kind == Name => add(expr.first(), Kind::Resource),
            Untitled if is_statement_function(expr.first().text()) => {
                add(expr.first(), Kind::Function)
            }
            // `type A = { .. }` is short for an `Object`.
            Alias
                if expr.last().kind == Hash
                    && !expr
                        .child(1)
                        .is_some_and(|it| matches!(it.text(), "Object" | "TypeSet")) =>
            {
                add(expr.last(), Kind::Type);
            }
            ClassDeclaration => {
                let titles = expr.children().flat_map(|body| body.first().flatten());
                titles.filter(|it| it.is_literal()).for_each(|title| add(title, Kind::Class));
            }
            Call | MethodCall if expr.first().kind == Name => {
                add(expr.first(), Kind::Function);
                let Some((kind, count)) = named_by(expr) else { continue };
                let names = expr
                    .arguments()
                    .take(count)
                    .flat_map(Expr::flatten)
                    .filter(|it| it.is_literal());
                let is_class = |it: &Expr<'_>| {
                    kind == Kind::Resource
                        && not_virtual(&it.literal()).eq_ignore_ascii_case("class")
                };
                names.filter(|it| !is_class(it)).for_each(|name| add(name, kind));
            }
            _ => {}
        }
    }
    uses.sort_unstable_by_key(|(offset, ..)| *offset);
    uses
}

/// If the literals in the first few arguments of a call are symbols: their kind, and how many
/// arguments that is.
pub(super) fn named_by(call: Expr<'_>) -> Option<(Kind, usize)> {
    match call.function_name().filter(|_| call.kind == Call)? {
        function if is_include(function) => Some((Kind::Class, usize::MAX)),
        "create_resources" => Some((Kind::Resource, 1)),
        _ => None,
    }
}

/// Whether a capitalised word stands where a string could have been meant.
fn may_be_string(word: Expr<'_>) -> bool {
    let parent = word.parent();
    let is_a_value = match parent.kind {
        Call | MethodCall | Index => word != parent.first() && word.start() > parent.start(),
        Assign | Amend | Parameter => word == parent.last(),
        List | Pair | Arm | Attribute | AppendAttribute | SplatAttribute => true,
        Equal | NotEqual | Order | In => true,
        _ => false,
    };
    let mut outer = parent;
    while is_a_value && matches!(outer.kind, List | Pair | Hash | Group) {
        outer = outer.parent();
    }
    is_a_value && outer.indexed_type().is_none() && !matches!(outer.kind, Alias | Mapping)
}
