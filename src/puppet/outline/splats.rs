//! The hashes that give resources their attributes, by `* =>` or by `create_resources`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::declarations::{Statement, declared_types, title_of};
use super::definitions::full_name;
use super::{File, Form, Outline, Packer, Section, Value};
use crate::puppet::name::{Kind, normalize};
use crate::puppet::syntax::{Expr, ExprKind, Location};

/// How many variables and loops a hash is followed through.
const MAX_FOLLOWED: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Splat<'a> {
    /// The class or the resource type that is given the attributes.
    pub kind: Kind,
    pub name: &'a str,
    pub location: Location,
    #[serde(borrow)]
    pub hash: Origin<'a>,
    /// How many hashes lie round each hash of attributes.
    pub depth: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Origin<'a> {
    Literal(#[serde(borrow)] Value<'a>),
    /// The value of a key of Hiera, which is looked up or is a class's parameter.
    Key(Cow<'a, str>),
}

impl Outline {
    pub(crate) fn splats(&self) -> impl Iterator<Item = Splat<'_>> {
        self.section(Section::Splats).items()
    }
}

pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) {
    let mut add = |kind, name: &str, expr, depth| {
        if let Some((hash, depth)) = origin(file, expr, depth) {
            out.push_if_room(&Splat { kind, name, location: file.location(expr), hash, depth });
        }
    };
    for splat in file.tree.of_kind(&[ExprKind::SplatAttribute]) {
        let body = splat.parent();
        if body.kind != ExprKind::Body {
            continue;
        }
        match Statement::new(file, body.parent()) {
            Statement { form: Form::Class, .. } => {
                add(Kind::Class, &title_of(file, Form::Class, body).0, splat.last(), 0);
            }
            statement => add(Kind::Resource, &statement.type_name, splat.last(), 0),
        }
    }
    for call in file.tree.of_kind(&[ExprKind::Call]) {
        if call.function_name() != Some("create_resources") {
            continue;
        }
        let [name] = &declared_types(file, call)[..] else { continue };
        if name.0 == "class" {
            let pairs = call.child(2).into_iter().flat_map(Expr::children);
            for pair in pairs.filter(|it| it.kind == ExprKind::Pair && it.first().is_literal()) {
                add(Kind::Class, &normalize(&pair.first().literal()), pair.last(), 0);
            }
            continue;
        }
        for (argument, depth) in call.arguments().skip(1).zip([1, 0]) {
            add(Kind::Resource, &name.0, argument, depth);
        }
    }
}

/// Where a hash comes from, and how deep its attributes lie in that.
fn origin<'t>(
    file: &File<'t>,
    mut expr: Expr<'t>,
    mut depth: usize,
) -> Option<(Origin<'t>, usize)> {
    for _ in 0..MAX_FOLLOWED {
        match expr.kind {
            ExprKind::Hash => {
                return Some((Origin::Literal(file.literals.value(expr)), depth));
            }
            _ if is_lookup(expr) => {
                let key = expr.child(1).filter(|it| it.is_literal())?;
                return Some((Origin::Key(key.literal()), depth));
            }
            ExprKind::Variable => {}
            _ => return None,
        }
        let binding = file.scopes.sole_binding(expr)?;
        let setter = binding.parent();
        let owner = file.scopes.region(binding);
        let is_last = setter == setter.parent().last() && setter.parent().children().len() == 2;
        // A condition within a loop may pass over the members that are for another type.
        let is_for_each =
            owner.parent().function_name() == Some("each") && file.scopes.region(expr) == owner;
        expr = match (setter.kind, owner.kind) {
            (ExprKind::Assign, _) => setter.last(),
            (ExprKind::Parameter, ExprKind::Class) if is_lookup(setter.last()) => setter.last(),
            (ExprKind::Parameter, ExprKind::Class) => {
                let key = format!("{}::{}", full_name(owner), binding.variable_name());
                return Some((Origin::Key(key.into()), depth));
            }
            (ExprKind::Parameter, ExprKind::Lambda) if is_last && is_for_each => {
                depth += 1;
                owner.parent().child(1)?
            }
            _ => return None,
        };
    }
    None
}

fn is_lookup(expr: Expr<'_>) -> bool {
    matches!(expr.function_name(), Some("lookup" | "hiera" | "hiera_hash"))
}
