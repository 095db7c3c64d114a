//! What resources and relationships name, and when they cannot do without it.

use super::{Expr, ExprKind, Finder, HOLE, Kind, Need, ReferenceKind, Text, source};
use crate::puppet::outline::declarations::{Statement, title_of, titles};
use crate::puppet::outline::functions::is_relationship;
use crate::puppet::outline::{Form, Setting, Titles, Value};

/// How many attributes beside a splat are searched for a `source`, which keeps the work linear.
const MAX_SEARCHED: usize = 32;

/// What `ensure` makes of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ensure {
    Exists,
    Absent,
    Unknown,
    NotGiven,
}

fn ensure(body: Expr<'_>) -> Ensure {
    match body.attributes().filter(|it| it.first().text() == "ensure").last().map(Expr::last) {
        Some(value) => match value.text().trim_matches(['\'', '"']) {
            "file" | "present" | "directory" => Ensure::Exists,
            "absent" | "false" => Ensure::Absent,
            _ => Ensure::Unknown,
        },
        None if body.find(ExprKind::SplatAttribute).is_some() => Ensure::Unknown,
        None => Ensure::NotGiven,
    }
}

fn may_give_any_source(hash: &Value<'_>, depth: usize) -> bool {
    match hash {
        Value::Undef => false,
        Value::OneOf(all) => all.iter().any(|it| may_give_any_source(it, depth)),
        Value::Hash(pairs) if depth > 0 => {
            pairs.iter().any(|it| may_give_any_source(&it.1, depth - 1))
        }
        Value::Hash(pairs) => pairs.iter().any(|(key, value)| {
            key.exact().is_none_or(|it| it == "source")
                && value.clone().into_text().without_variables().may_be_any_source()
        }),
        _ => true,
    }
}

impl<'t> Finder<'_, 't> {
    pub(super) fn statement(&mut self, expr: Expr<'t>) {
        let file = self.file;
        let statement = Statement::new(file, expr);
        if let Some(name) = statement.computed_type.filter(|_| statement.form != Form::Class) {
            self.names(ReferenceKind::Code(Kind::Resource), name, Need::Certain);
        }
        let (type_name, is_real) =
            (statement.type_name.clone(), matches!(statement.form, Form::Resource | Form::Class));
        let may_remove = |body| {
            titles(file, body) != Titles::AtLeastOne
                && !matches!(ensure(body), Ensure::Exists | Ensure::NotGiven)
        };
        let default_may_remove =
            type_name == "file" && expr.children().len() > 2 && statement.bodies().any(may_remove);
        for body in statement.bodies() {
            if body.kind == ExprKind::Body && matches!(&*type_name, "class" | "resources") {
                self.titles(&statement, body.first());
            }
            // These are worked out once for a body, and only if it has such an attribute.
            let mut known = None;
            for attribute in body.attributes() {
                let (name, first) = (attribute.first().text(), self.found.len());
                if attribute.kind == ExprKind::SplatAttribute
                    && type_name == "file"
                    && body.attributes().take(MAX_SEARCHED).all(|it| it.first().text() != "source")
                {
                    self.splat_of_file(attribute.last(), 0);
                }
                if !is_relationship(name) && name != "source" {
                    continue;
                }
                let (in_catalog, ensure) = *known.get_or_insert_with(|| {
                    let ensure = if type_name == "file" { ensure(body) } else { Ensure::Unknown };
                    (is_real && titles(file, body) == Titles::AtLeastOne, ensure)
                });
                let need = match (name, ensure) {
                    ("source", Ensure::Absent) => Need::Optional,
                    ("source", Ensure::Unknown) => Need::Likely,
                    ("source", Ensure::NotGiven) if default_may_remove => Need::Likely,
                    _ if in_catalog => Need::Certain,
                    _ => Need::Likely,
                };
                match name {
                    "source" => self.sources(attribute.last(), need),
                    _ => attribute
                        .last()
                        .flatten()
                        .for_each(|it| self.classes(it, ReferenceKind::ClassReference, need)),
                }
                for (_, reference) in
                    self.found[first..].iter_mut().filter(|it| it.1.need == Need::Certain)
                {
                    let (type_name, has_ensure) = (type_name.clone(), ensure != Ensure::NotGiven);
                    let title = title_of(file, statement.form, body);
                    self.bytes += title.0.len() + type_name.len();
                    reference.setting =
                        Some(Box::new(Setting { type_name, title, attribute: name, has_ensure }));
                }
            }
        }
    }

    /// The titles of `class` name classes, and those of `resources` the types that it purges.
    fn titles(&mut self, statement: &Statement<'t>, title: Expr<'t>) {
        for title in title.flatten() {
            if statement.form != Form::Class {
                self.names(ReferenceKind::Code(Kind::Resource), title, Need::Optional);
            } else if !title.is_literal() || statement.computed_type.is_some() {
                self.included(title, Need::Certain);
            }
        }
    }

    /// Adds the `source` that a hash may give to a file. Its attributes lie `depth` hashes deep.
    pub(super) fn splat_of_file(&mut self, hash: Expr<'t>, depth: usize) {
        if may_give_any_source(&self.file.literals.value(hash), depth) {
            self.add(ReferenceKind::UnknownSource, Text::UNKNOWN, hash, Need::Optional);
        }
    }

    /// Adds the value of `source`, of which the agent takes the first that exists.
    fn sources(&mut self, value: Expr<'t>, need: Need) {
        let (first, mut are_all_known) = (self.found.len(), true);
        for item in value.flatten() {
            self.claim(item);
            self.file.literals.for_each_name(item, |url, most| {
                // What follows an unknown start may be the end of a module's path.
                let end = || {
                    let pattern = url.clone().without_variables().0;
                    let end = pattern.strip_prefix(HOLE)?.trim_start_matches([':', '/']);
                    let end = end.strip_prefix("modules/").unwrap_or(end);
                    end.contains(char::is_alphanumeric)
                        .then(|| (Text(format!("{HOLE}{end}").into()), Need::Optional))
                };
                let found = source(&url).or_else(end);
                if found.is_none() && url.clone().without_variables().may_be_any_source() {
                    self.add(ReferenceKind::UnknownSource, url.clone(), item, Need::Optional);
                }
                are_all_known &= found.as_ref().is_some_and(|it| it.1 > Need::Optional)
                    && matches!(item.kind, ExprKind::Text | ExprKind::Interpolated)
                    && most > Need::Possible;
                found.and_then(|(name, allowed)| {
                    self.add(ReferenceKind::Source, name, item, need.min(most).min(allowed))
                });
            });
        }
        // One source that exists is enough, and any other kind of source may be that one.
        match are_all_known {
            true => self.make_fallbacks(first),
            false => {
                self.found[first..].iter_mut().for_each(|(_, source)| source.need = Need::Optional)
            }
        }
    }

    /// The classes on each side of an arrow must exist, unless the other side is empty.
    pub(super) fn relationship(&mut self, arrow: Expr<'t>) {
        let is_chain = |it: &Expr<'_>| it.kind == ExprKind::Relationship;
        let (left, right) = (arrow.first(), arrow.last());
        let next = Some(arrow.parent()).filter(is_chain).map(Expr::last);
        if !is_chain(&left) {
            self.related(left, [Some(right), None]);
        }
        self.related(right, [Some(if is_chain(&left) { left.last() } else { left }), next]);
    }

    fn related(&mut self, side: Expr<'t>, others: [Option<Expr<'t>>; 2]) {
        let is_something = |it: Expr<'t>| match it.kind {
            ExprKind::Resource | ExprKind::ClassDeclaration => it
                .children()
                .any(|it| it.kind == ExprKind::Body && titles(self.file, it) == Titles::AtLeastOne),
            // The title may be an empty array, unless it is a string.
            _ => it
                .indexed_type()
                .and(it.child(1))
                .is_some_and(|it| it.is_literal() || it.kind == ExprKind::Interpolated),
        };
        if side.flatten().any(|it| it.indexed_type() == Some("Class")) {
            let is_needed = others.into_iter().flatten().flat_map(Expr::flatten).any(is_something);
            let need = if is_needed { Need::Certain } else { Need::Likely };
            side.flatten().for_each(|it| self.classes(it, ReferenceKind::ClassReference, need));
        }
    }
}
