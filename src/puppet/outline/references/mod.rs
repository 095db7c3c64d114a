//! The pass that finds the references that are no uses of a symbol: paths, keys, and names that are
//! built or passed at run time.
//!
//! A call or a resource *claims* the parts whose use it knows, and
//! what is left unclaimed is taken for what it looks like.

mod calls;
mod lookups;
mod resources;

use super::declarations::STATEMENTS;
use super::guards::class_of_variable;
use super::packed::MAX_ITEMS;
use super::{File, HOLE, Need, Packer, Pattern, Reference, ReferenceKind, Text};
use crate::puppet::name::{Kind, split_last};
use crate::puppet::syntax::{Expr, ExprKind, Location, Position};

struct Finder<'f, 't> {
    file: &'f File<'t>,
    /// Each with the offset that it is listed at. A fallback has that of the reference before it.
    found: Vec<(u32, Reference<'t>)>,
    /// How many bytes their names take.
    bytes: usize,
    claimed: Vec<bool>,
    /// An inline template declares or changes resources.
    has_hidden_declarations: bool,
}

/// Returns whether all of the file's declarations are in sight.
pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) -> bool {
    let claimed = vec![false; file.tree.exprs().len()];
    let mut finder =
        Finder { file, found: Vec::new(), bytes: 0, claimed, has_hidden_declarations: false };
    finder.find_all();
    finder.found.sort_by_key(|(offset, _)| *offset);
    if finder.is_full() {
        add_wildcards(out);
    }
    finder.found.iter().for_each(|(_, reference)| out.push(reference));
    !finder.is_full() && !finder.has_hidden_declarations
}

/// Says that a file may name anything, in place of the references that there is no room to list.
pub(super) fn add_wildcards(out: &mut Packer<'_>) {
    use ReferenceKind::{Code, File, Key, Template};
    let start = Location { position: Position::START, length: 1 };
    for kind in [Template, File, Key, Code(Kind::Class), Code(Kind::Resource), Code(Kind::Function)]
    {
        out.push(&Reference::new(kind, Pattern::UNKNOWN, start, Need::Optional));
    }
}

impl<'t> Finder<'_, 't> {
    fn find_all(&mut self) {
        use ExprKind::*;
        let tree = self.file.tree;
        tree.of_kind(&[Call, MethodCall]).for_each(|call| self.call(call));
        tree.of_kind(STATEMENTS).for_each(|statement| self.statement(statement));
        tree.of_kind(&[Relationship]).for_each(|arrow| self.relationship(arrow));
        for variable in tree.of_kind(&[Variable]) {
            if let Some(class) = class_of_variable(variable.variable_name()) {
                self.add(
                    ReferenceKind::Variable,
                    self::Text(class.into()),
                    variable,
                    Need::Certain,
                );
            }
        }
        tree.of_kind(&[Pair]).for_each(|pair| self.words(pair));
        for expr in tree.of_kind(&[Index, Text, Interpolated, Call, MethodCall]) {
            match expr.kind {
                _ if self.claimed[expr.id as usize] => {}
                Index => self.classes(expr, ReferenceKind::ClassReference, Need::Optional),
                Text | Interpolated if may_be_path(expr) => self.path_in_string(expr),
                _ if matches!(expr.function_name(), Some("sprintf" | "join")) => {
                    self.path_in_string(expr)
                }
                _ => {}
            }
        }
    }

    fn is_full(&self) -> bool {
        self.found.len() >= MAX_ITEMS || self.bytes > 32 << 20
    }

    fn claim(&mut self, expr: Expr<'t>) {
        self.claimed[expr.id as usize] = true;
    }

    fn add(
        &mut self,
        kind: ReferenceKind,
        text: Text<'t>,
        at: Expr<'t>,
        need: Need,
    ) -> Option<&mut Reference<'t>> {
        if self.is_full() {
            return None;
        }
        self.bytes += text.0.len();
        let with_variables =
            (text.has_unknown_parts() && text.variables().next().is_some()).then(|| text.clone());
        let name = kind.name(text);
        let guard = self.file.guards.of(at, kind, &name);
        let reference = Reference::new(kind, name, self.file.location(at), need);
        self.found.push((at.start(), Reference { text: with_variables, guard, ..reference }));
        self.found.last_mut().map(|(_, reference)| reference)
    }

    /// Adds a reference for each name that an expression may stand for.
    fn names(&mut self, kind: ReferenceKind, expr: Expr<'t>, need: Need) {
        self.claim(expr);
        self.file.literals.for_each_name(expr, |name, most| {
            self.add(kind, name, expr, need.min(most));
        });
    }

    /// Makes the references from the one at `first` on a list of which one name is enough.
    fn make_fallbacks(&mut self, first: usize) {
        if let [(offset, _), rest @ ..] = &mut self.found[first..] {
            rest.iter_mut().for_each(|it| (it.0, it.1.fallback) = (*offset, true));
        }
    }

    /// Adds the classes that an expression names, if it is `Class[..]`.
    fn classes(&mut self, index: Expr<'t>, kind: ReferenceKind, need: Need) {
        if index.indexed_type() == Some("Class") {
            self.claim(index);
            index
                .children()
                .skip(1)
                .flat_map(Expr::flatten)
                .for_each(|key| self.names(kind, key, need));
        }
    }

    /// Adds what a pair may say is a resource type, as `web::site => { .. }` and `type => 'web::site'` do.
    fn words(&mut self, pair: Expr<'t>) {
        let key = pair.first();
        let value = pair.last();
        let is_type =
            |text: &str| split_last(text).is_some() || text.trim_matches(['\'', '"']) == "class";
        if key.is_literal() && (value.kind == ExprKind::Hash || split_last(key.text()).is_some()) {
            self.add(ReferenceKind::Word, Text::literal(key.literal()), key, Need::Optional);
        }
        if value.is_literal() && is_type(value.text()) {
            self.add(ReferenceKind::Word, Text::literal(value.literal()), value, Need::Optional);
        }
    }

    /// Adds a string that is the path of a source or a template, wherever it stands: it may reach its
    /// use through a variable or a parameter.
    fn path_in_string(&mut self, string: Expr<'t>) {
        self.file.literals.for_each_name(string, |text, _| {
            let is_relative =
                text.0.contains('/') && !text.0.starts_with('/') && !text.0.contains(' ');
            let found = match text.0.rsplit_once('.') {
                _ if text.0.starts_with("puppet:") => {
                    source(&text).map(|(name, _)| (ReferenceKind::Source, name))
                }
                Some((_, "erb")) if is_relative => Some((ReferenceKind::Template, text)),
                Some((_, "epp")) if is_relative => Some((ReferenceKind::Epp, text)),
                _ => None,
            };
            found.and_then(|(kind, name)| self.add(kind, name, string, Need::Optional));
        });
    }
}

/// A quick test that spares most strings a closer look.
#[inline]
fn may_be_path(string: Expr<'_>) -> bool {
    matches!(
        string.text().as_bytes(),
        [_, b'p', b'u', b'p', b'p', b'e', b't', b':', ..]
            | [.., b'.', b'e', b'r', b'b', _]
            | [.., b'.', b'e', b'p', b'p', _]
    )
}

/// What follows `puppet:///modules/` in a URL, and the most that it can be needed.
fn source(url: &Text<'_>) -> Option<(Text<'static>, Need)> {
    let rest = url.0.strip_prefix("puppet://")?;
    let pattern = Text(rest.into()).without_variables();
    let (server, path) = pattern.0.split_once('/').unwrap_or((&pattern.0, "\0"));
    let name = match path.split_once(HOLE) {
        _ if path.starts_with("modules/") => rest.split_once("/modules/")?.1,
        None if path == "modules" => "",
        Some((known, _)) if "modules/".starts_with(known) && !rest.is_empty() => "\0",
        _ => return None,
    };
    let need = match server {
        // The agent decodes these as parts of a URL.
        "" if name.contains(['%', '?', '#']) => Need::Likely,
        "" => Need::Certain,
        // Another server may have other files.
        _ => Need::Optional,
    };
    Some((Text(name.to_owned().into()), need))
}
