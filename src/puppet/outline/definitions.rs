//! What a file defines.

use serde::{Deserialize, Deserializer, Serialize};

use super::{MAX_NAMES, Outline, Pattern};
use crate::puppet::syntax::{
    Expr, ExprKind, Fault, Lines, MAX_NAME_BYTES, MAX_SOURCE_BYTES, Position, Span, Tree,
};

/// Something that a file defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Definition<'a> {
    pub kind: DefinitionKind,
    /// In full, with the prefix of outer classes; in lower case, and with no leading `::`. A node's
    /// regular expression is as it is written, with its slashes.
    pub name: &'a str,
    /// Of the keyword; for a node, of the host name; for an entry of a type set, of its key.
    pub position: Position,
    /// Just past its last character. An entry of a type set ends where it starts.
    pub end: Position,
    /// The source has the name in lower case. Puppet refuses the file of a function or plan whose
    /// name has a capital, since it compares that name exactly with the one asked for.
    pub lower_case: bool,
}

/// The kinds of definition that Puppet's loaders tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DefinitionKind {
    Class,
    Define,
    Function,
    TypeAlias,
    /// An alias whose value is a `TypeSet`.
    TypeSet,
    /// An entry of a set's `types`, named `set::member`. It follows its set.
    TypeSetMember,
    /// An entry of a set's `references`, named `set::alias`. It follows its set.
    TypeSetReference,
    /// One for each host name of a `node`.
    Node,
    Plan,
    /// `type Runtime[..] = ..`. Its name is empty and nothing can ask for it, but Puppet counts it
    /// when it checks that the file of a function, type or plan defines just one thing.
    TypeMapping,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Definitions {
    /// End to end.
    names: String,
    /// In the order of their positions.
    entries: Vec<Entry>,
}

/// A [`Definition`] as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    name: Span,
    kind: DefinitionKind,
    lower_case: bool,
    position: Position,
    end: Position,
}

impl Outline {
    /// The definitions in source order, nested ones too.
    pub(crate) fn definitions(&self) -> impl ExactSizeIterator<Item = Definition<'_>> {
        (0..self.definitions.entries.len()).map(|index| self.definition(index))
    }

    /// The definition at an index of [`Self::definitions`].
    pub(crate) fn definition(&self, index: usize) -> Definition<'_> {
        let Entry { name, kind, lower_case, position, end } = self.definitions.entries[index];
        Definition { kind, name: name.of(&self.definitions.names), position, end, lower_case }
    }

    /// The definition that starts at a position.
    pub(super) fn definition_at(&self, position: Position) -> Option<usize> {
        self.definitions.entries.binary_search_by_key(&position, |it| it.position).ok()
    }
}

impl Definitions {
    pub(super) fn of(tree: &Tree<'_>, lines: &Lines<'_>) -> Result<Self, Fault> {
        let mut found = Self::default();
        use ExprKind::{Alias, Class, Define, Function, Host, Mapping, Plan, TypeWithBody};
        for expr in
            tree.of_kind(&[Class, Define, Function, Plan, Alias, TypeWithBody, Mapping, Host])
        {
            let kind = match expr.kind {
                Class => DefinitionKind::Class,
                Define => DefinitionKind::Define,
                Function => DefinitionKind::Function,
                Plan => DefinitionKind::Plan,
                Alias if type_set_hash(expr).is_some() => DefinitionKind::TypeSet,
                Alias | TypeWithBody => DefinitionKind::TypeAlias,
                Mapping => DefinitionKind::TypeMapping,
                Host if expr.parent().kind == ExprKind::Node => {
                    let span = Span { end: expr.parent().span().end, ..expr.span() };
                    found.add(DefinitionKind::Node, "", &expr.host_name(), span, lines)?;
                    continue;
                }
                _ => continue,
            };
            let name = if kind == DefinitionKind::TypeMapping { "" } else { expr.first().text() };
            found.add(kind, &prefix(expr), name, expr.span(), lines)?;
            if kind == DefinitionKind::TypeSet {
                found.add_entries(expr, lines)?;
            }
        }
        found.entries.sort_by_key(|entry| entry.position);
        found.entries.shrink_to_fit();
        Ok(found)
    }

    fn add_entries(&mut self, set: Expr<'_>, lines: &Lines<'_>) -> Result<(), Fault> {
        let prefix = full_name(set) + "::";
        for part in type_set_hash(set).into_iter().flat_map(named_pairs) {
            let kind = match &*part.first().literal() {
                "types" => DefinitionKind::TypeSetMember,
                "references" => DefinitionKind::TypeSetReference,
                _ => continue,
            };
            for key in named_pairs(part.last()).map(Expr::first) {
                self.add(
                    kind,
                    &prefix,
                    &key.literal(),
                    Span { end: key.start(), ..key.span() },
                    lines,
                )?;
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        kind: DefinitionKind,
        prefix: &str,
        name: &str,
        span: Span,
        lines: &Lines<'_>,
    ) -> Result<(), Fault> {
        let (start, is_node) = (self.names.len(), kind == DefinitionKind::Node);
        self.names += prefix;
        match is_node && name.starts_with('/') {
            true => self.names += name,
            false => self.names += &Pattern::new(name).normalized().0,
        }
        // Nothing asks for a node by name, and its regular expression may list many hosts.
        if self.names.len() - start > MAX_NAME_BYTES && !is_node {
            return Err(name_too_long(span.start));
        }
        // Prefixes repeat, so the names could be a hundred times as long as the file.
        if self.names.len() > MAX_SOURCE_BYTES || self.entries.len() == MAX_NAMES {
            let (most, size) = (MAX_NAMES, MAX_SOURCE_BYTES >> 20);
            let message = format!(
                "the definitions pass the limit of {most}, or of {size} MiB of full names; split the file"
            );
            return Err(Fault::new(span.start as usize, message));
        }
        self.entries.push(Entry {
            name: Span::new(start, self.names.len()),
            kind,
            lower_case: !name.bytes().any(|byte| byte.is_ascii_uppercase()),
            position: lines.position(span.start),
            end: lines.position(span.end),
        });
        Ok(())
    }

    /// Refuses bytes in which a name is out of bounds.
    pub(super) fn decode<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let all = Self::deserialize(from)?;
        all.entries.iter().try_for_each(|entry| entry.name.require_in(&all.names))?;
        Ok(all)
    }
}

#[cold]
pub(super) fn name_too_long(offset: u32) -> Fault {
    let message =
        format!("this name is longer than the limit of {MAX_NAME_BYTES} bytes; shorten it");
    Fault::new(offset as usize, message)
}

/// The name of a definition with those of the classes and plans round it, in lower case.
pub(super) fn full_name(definition: Expr<'_>) -> String {
    prefix(definition) + &Pattern::new(definition.first().text()).normalized().0
}

/// What the classes and plans round a definition put before its name.
fn prefix(definition: Expr<'_>) -> String {
    if !matches!(definition.kind, ExprKind::Class | ExprKind::Define | ExprKind::Plan) {
        return String::new();
    }
    // A definition that lies further down than this is misplaced, and its name does not matter.
    let mut above =
        std::iter::successors(Some(definition.parent()), |it| Some(it.parent())).take(16);
    let outer =
        above.find(|it| matches!(it.kind, ExprKind::Class | ExprKind::Plan | ExprKind::Manifest));
    outer
        .filter(|it| it.kind != ExprKind::Manifest)
        .map_or_else(String::new, |it| full_name(it) + "::")
}

/// For an alias of a type set, the expression that describes the set.
fn type_set_hash(alias: Expr<'_>) -> Option<Expr<'_>> {
    match alias.child(1)? {
        value if value.indexed_type() == Some("TypeSet") => value.child(1),
        value if value.text() == "TypeSet" => alias.child(2),
        _ => None,
    }
}

/// The pairs of a hash whose keys are words or strings.
fn named_pairs(hash: Expr<'_>) -> impl Iterator<Item = Expr<'_>> {
    let is_named = |key: Expr<'_>| key.is_literal() || key.kind == ExprKind::TypeName;
    hash.children().filter(move |pair| pair.kind == ExprKind::Pair && is_named(pair.first()))
}

/// A manifest's first statement that is not a definition, or that defines a node.
pub(super) fn first_statement<'t>(tree: &'t Tree<'t>) -> Option<Expr<'t>> {
    use ExprKind::*;
    let is_definition = |it: &Expr<'_>| {
        matches!(it.kind, Class | Define | Function | Plan | Alias | Mapping | TypeWithBody)
    };
    tree.root()
        .last()
        .children()
        .find(|it| !is_definition(it))
        .filter(|_| tree.root().kind == Manifest)
}
