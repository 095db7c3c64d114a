//! Tree to outline: what a file defines and refers to. It does no I/O, and sees one file at a time.
//!
//! Each pass is a function of a [`File`], which is the tree and what can be known of its scopes,
//! literals and guards. A pass fills one [`Section`] with items of its own type. To add one, give it
//! a section, a line in [`read_tree`], and a method of [`Outline`] that reads the items back.

mod arguments;
mod arithmetic;
mod blocks;
pub(crate) mod builtins;
mod declarations;
mod defaults;
mod definitions;
mod enclosing;
mod functions;
mod guards;
mod literals;
mod mentions;
mod misuses;
mod node_key;
mod packed;
mod pattern;
mod reference;
mod references;
mod ruby;
mod ruby_variables;
mod scopes;
mod signatures;
mod splats;
mod symbols;
#[cfg(test)]
mod tests;
mod types;
mod variables;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

pub(crate) use arguments::{Dispatch, Refusal, refusal};
pub(crate) use blocks::{Earlier, Repeat, Step};
pub(crate) use declarations::{Attribute, Body, Declaration, Form, Titles};
pub(crate) use defaults::DefaultValue;
pub(crate) use definitions::{Definition, DefinitionKind};
pub(crate) use enclosing::EnclosingDefinitions;
pub(crate) use guards::Guard;
pub(crate) use literals::Value;
pub(crate) use mentions::{Mention, Needed};
pub(crate) use packed::append;
pub(crate) use pattern::{HOLE, Pattern, Text, is_title};
pub(crate) use reference::{Need, Reads, Reference, ReferenceKind, Setting};
pub(crate) use signatures::{Parameter, Signature};
pub(crate) use splats::{Origin, Splat};
pub(crate) use symbols::Symbol;
pub(crate) use types::TypeContext;
pub(crate) use variables::{Access, Scope, VariableUse};

use self::definitions::Definitions;
use self::guards::Guards;
use self::literals::Literals;
use self::packed::{Packed, Packer};
use self::scopes::Scopes;
use self::symbols::Symbols;
use super::syntax::{self, Dialect, Expr, Fault, Lines, Location, Position, SyntaxError, Tree};

/// How many definitions a file may have, and how many symbols. Each costs memory in every layer.
const MAX_NAMES: usize = 2_000_000;
const MAX_REPEATED_KEYS: usize = 1000;

/// How much an outline holds. Each has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    /// Definitions, symbols and the validator's verdict: all that a lookup needs in Puppet 7.
    Names,
    /// The repeated keys too, for which Puppet 8 refuses a file.
    RepeatedKeys,
    /// The references, parameters, declarations and calls too, from which the name graph is made.
    Dependencies,
    /// What every pass finds.
    Whole,
}

/// The languages that a file may be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Puppet(Dialect),
    /// Ruby in tags. It is searched for what it asks of Puppet, and never has an error.
    Erb,
    /// The same for a module's Ruby.
    Ruby,
}

/// The lists of an outline that stay encoded until they are read, as most commands read few.
#[derive(Clone, Copy, Debug)]
enum Section {
    /// Where each symbol is used.
    Occurrences,
    /// The references that are no uses of a symbol.
    References,
    Signatures,
    Declarations,
    Calls,
    Variables,
    /// The strings that are used as numbers.
    Arithmetic,
    /// The parameters of a template, or the attributes of a generated resource type.
    Header,
    Aliases,
    Mentions,
    Needed,
    Misuses,
    Splats,
    Defaults,
    Blocks,
    Repeats,
}

const SECTIONS: usize = Section::Repeats as usize + 1;

/// What a file defines and refers to. It is the same for Puppet 7 and 8. Damaged bytes decode to
/// an error or to another outline, and never cause a panic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Outline {
    #[serde(deserialize_with = "Definitions::decode")]
    definitions: Definitions,
    #[serde(deserialize_with = "Symbols::decode")]
    symbols: Symbols,
    /// The first top-level statement that is not a definition, or that defines a node.
    pub first_statement: Option<Position>,
    /// The first thing for which Puppet's validator refuses the file, wherever the file lies.
    pub invalid: Option<SyntaxError>,
    /// In source order.
    pub repeated_keys: Vec<RepeatedKey>,
    /// Where each section ends in `sections`.
    section_ends: [u32; SECTIONS],
    #[serde(with = "serde_bytes")]
    sections: Vec<u8>,
}

/// A key that a hash has already. Puppet 8 refuses the file, and Puppet 7 only warns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RepeatedKey {
    /// As it is written, but short, escaped and in backticks.
    pub key: String,
    pub location: Location,
}

impl RepeatedKey {
    /// Why Puppet 8 refuses the file.
    pub(crate) fn error(&self) -> SyntaxError {
        let advice = match self.key.contains('[') {
            true => "Puppet compares only what is in the last brackets, so use a variable for one",
            false => "remove one",
        };
        let message = format!("the key {} is declared more than once; {advice}", self.key);
        SyntaxError { position: self.location.position, message }
    }
}

impl Outline {
    /// Reads one file. An error means that Puppet's parser refuses it, or that it is past a limit.
    pub(crate) fn read(
        bytes: &[u8],
        language: Language,
        detail: Detail,
    ) -> Result<Self, SyntaxError> {
        let Language::Puppet(dialect) = language else {
            let source = bytes[..bytes.len().min(syntax::MAX_SOURCE_BYTES)].to_str_lossy();
            return Ok(ruby::read(&source, language, detail));
        };
        read_tree(&syntax::parse(bytes, dialect)?, dialect, detail, false)
            .map_err(|fault| fault.locate(bytes))
    }

    /// Runs a pass. The sections are filled in their order.
    fn fill<T>(&mut self, section: Section, pass: impl FnOnce(&mut Packer<'_>) -> T) -> T {
        let result = pass(&mut Packer::new(&mut self.sections));
        self.section_ends[section as usize..].fill(self.sections.len() as u32);
        result
    }

    /// Its defaults, attributes and arguments, in which each string stands as it is.
    pub(crate) fn encoded_values(&self) -> &[u8] {
        self.sections_from(Section::Signatures, Section::Calls)
    }

    fn section(&self, section: Section) -> Packed<'_> {
        Packed(self.sections_from(section, section))
    }

    fn sections_from(&self, first: Section, last: Section) -> &[u8] {
        let start = self.section_ends[..first as usize].last().map_or(0, |end| *end as usize);
        self.sections.get(start..self.section_ends[last as usize] as usize).unwrap_or_default()
    }
}

/// What a pass is given.
struct File<'t> {
    tree: &'t Tree<'t>,
    lines: &'t Lines<'t>,
    scopes: &'t Scopes<'t>,
    literals: &'t Literals<'t>,
    guards: Guards<'t>,
    /// It is an inline template of another file.
    is_inline: bool,
}

impl<'t> File<'t> {
    fn location(&self, expr: Expr<'_>) -> Location {
        self.lines.location(expr.span())
    }

    /// Whether it is a variable with a condition between it and its assignment. That may well be a
    /// test of its value.
    fn may_be_tested(&self, expr: Expr<'_>) -> bool {
        let (scopes, expr) = (self.scopes, self.tree.get(expr.id));
        let is_parted = |binding| {
            scopes.region(binding) != scopes.region(expr) || scopes.may_have_returned(expr)
        };
        expr.kind == syntax::ExprKind::Variable
            && scopes.is_conditional(expr)
            && scopes.bindings(expr).next().is_some_and(is_parted)
    }

    /// The value of an expression, which is unknown if it [may be tested](Self::may_be_tested).
    fn untested_value(&self, expr: Expr<'t>) -> Value<'t> {
        if self.may_be_tested(expr) { Value::Unknown } else { self.literals.value(expr) }
    }

    /// If an expression is a variable, the one binding that gives it its value.
    fn binding_of(&self, expr: Expr<'t>) -> Option<Expr<'t>> {
        if expr.kind == syntax::ExprKind::Variable { self.scopes.sole_binding(expr) } else { None }
    }

    /// The parameter that an expression is the variable of.
    fn parameter_of(&self, expr: Expr<'t>) -> Option<Expr<'t>> {
        let setter = self.binding_of(expr)?.parent();
        (setter.kind == syntax::ExprKind::Parameter).then_some(setter)
    }
}

fn read_tree(
    tree: &Tree<'_>,
    dialect: Dialect,
    detail: Detail,
    is_inline: bool,
) -> Result<Outline, Fault> {
    let lines = &Lines::new(tree.source.as_bytes());
    let mut outline = Outline {
        definitions: Definitions::of(tree, lines)?,
        first_statement: definitions::first_statement(tree).map(|it| lines.position(it.start())),
        invalid: syntax::validate(tree, dialect).map(|fault| fault.locate(tree.source.as_bytes())),
        ..Outline::default()
    };
    if detail >= Detail::RepeatedKeys {
        let key = |key: Expr<'_>| RepeatedKey {
            key: syntax::quote(key.text()),
            location: lines.location(key.span()),
        };
        outline.repeated_keys.extend(syntax::repeated_keys(tree).take(MAX_REPEATED_KEYS).map(key));
        outline.repeated_keys.sort_by_key(|key| key.location.position);
    }
    if detail < Detail::Dependencies {
        outline.symbols =
            outline.fill(Section::Occurrences, |out| symbols::find(tree, lines, None, out))?;
        return Ok(outline);
    }
    let scopes = &Scopes::new(tree);
    let literals = &Literals::new(tree, scopes);
    let file = &File {
        tree,
        lines,
        scopes,
        literals,
        guards: Guards::new(tree, scopes, literals),
        is_inline,
    };
    outline.sections.reserve((tree.source.len() / 2).min(1 << 16));
    outline.symbols = outline
        .fill(Section::Occurrences, |out| symbols::find(tree, lines, Some(&file.guards), out))?;
    let is_all_seen = outline.fill(Section::References, |out| references::find(file, out));
    let is_all_seen =
        outline.fill(Section::Signatures, |out| signatures::find(file, out)) && is_all_seen;
    outline.fill(Section::Declarations, |out| declarations::find(file, is_all_seen, out));
    outline.fill(Section::Calls, |out| arguments::find(file, detail, out));
    if detail == Detail::Whole {
        outline.fill(Section::Variables, |out| variables::find(file, out));
        outline.fill(Section::Arithmetic, |out| arithmetic::find(file, out));
        outline.fill(Section::Header, |out| signatures::find_header(file, out));
        outline.fill(Section::Aliases, |out| signatures::find_aliases(file, out));
        outline.fill(Section::Mentions, |out| mentions::find(file, out));
        outline.fill(Section::Needed, |out| mentions::find_needed(file, out));
        outline.fill(Section::Misuses, |out| misuses::find(file, out));
        outline.fill(Section::Splats, |out| splats::find(file, out));
        outline.fill(Section::Defaults, |out| defaults::find(file, out));
        let mut repeats = Vec::new();
        outline
            .fill(Section::Blocks, |out| blocks::find(file, out, &mut Packer::new(&mut repeats)));
        outline.sections.append(&mut repeats);
        outline.fill(Section::Repeats, |_| ());
    }
    outline.sections.shrink_to_fit();
    Ok(outline)
}
