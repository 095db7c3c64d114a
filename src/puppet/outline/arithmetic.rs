//! The strings that stand where an operator needs a number.

use serde::{Deserialize, Serialize};

use super::{File, HOLE, Outline, Packer, Section, Value};
use crate::puppet::syntax::{Expr, ExprKind, Location};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct StringOperand {
    pub location: Location,
    /// It is a string whatever the facts and the declarations are.
    pub is_certain: bool,
    /// Puppet 7 may make a number of it. It never does so to compare it.
    pub may_convert: bool,
}

impl Outline {
    pub(crate) fn string_operands(&self) -> impl Iterator<Item = StringOperand> {
        self.section(Section::Arithmetic).items()
    }
}

pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) {
    use ExprKind::*;
    for expr in
        file.tree.of_kind(&[Negative, Multiply, ShiftRight, Add, Subtract, ShiftLeft, Order])
    {
        let is_number = |it| {
            let value = file.literals.value(it);
            value.alternatives().all(|it| matches!(it, Value::Integer(_) | Value::Float(_)))
        };
        let (left, right) = (expr.first(), expr.last());
        let found = match expr.kind {
            Order => [(left, right), (right, left)].into_iter().find_map(|(one, other)| {
                let operand = is_number(other).then(|| string(file, one))??;
                Some(StringOperand { may_convert: false, ..operand })
            }),
            Negative | Multiply | ShiftRight => string(file, left).or_else(|| string(file, right)),
            // An array or a hash on the left takes a string as it is.
            _ => string(file, left).or_else(|| string(file, right).filter(|_| is_number(left))),
        };
        if let Some(operand) = found {
            out.push_if_room(&operand);
        }
    }
}

/// What is known of an operand, if it is a string.
fn string<'t>(file: &File<'t>, operand: Expr<'t>) -> Option<StringOperand> {
    let found = |is_certain, may_convert| {
        Some(StringOperand { location: file.location(operand), is_certain, may_convert })
    };
    let source = match file.binding_of(operand).map(Expr::parent) {
        Some(parameter) if parameter.kind == ExprKind::Parameter => {
            let of_type =
                parameter.declared_type().map(|it| it.indexed_type().unwrap_or(it.text()));
            match (of_type, parameter.default()) {
                _ if parameter.find(ExprKind::Rest).is_some() => return None,
                (Some("String" | "Enum" | "Pattern"), _) => return found(true, true),
                (None, Some(default)) if default.kind == ExprKind::Text => {
                    return found(false, true);
                }
                _ => operand,
            }
        }
        Some(assignment) if assignment.kind == ExprKind::Assign => assignment.last(),
        _ => operand,
    };
    if is_release(source) {
        return found(false, true);
    }
    let mut may_convert = false;
    for value in file.literals.value(operand).alternatives() {
        let Value::String(text) = value else { return None };
        let text = text.pattern(None);
        may_convert |= may_be_number(&text.0);
    }
    found(true, may_convert)
}

/// Whether the text of a pattern may spell a number, in any base.
fn may_be_number(text: &str) -> bool {
    let is_in_number =
        |c: char| c.is_ascii_hexdigit() || c.is_whitespace() || "xX+-.\0".contains(c);
    text.contains(|c: char| c.is_ascii_digit() || c == HOLE)
        && text.chars().all(is_in_number)
        && text.matches('.').count() < 2
}

/// Whether it is a fact with the number of a release, which Facter gives as a string.
fn is_release(expr: Expr<'_>) -> bool {
    let key = |it: Expr<'_>| {
        let key =
            (it.kind == ExprKind::Index && it.last().is_literal()).then(|| it.last().literal());
        key.unwrap_or_default().into_owned()
    };
    match expr.kind {
        ExprKind::Variable => {
            matches!(expr.variable_name(), "::operatingsystemmajrelease" | "::lsbmajdistrelease")
        }
        ExprKind::Index
            if matches!(&*key(expr), "major" | "minor" | "full")
                && key(expr.first()) == "release" =>
        {
            ["$facts[", "$::facts[", "$::os["].iter().any(|it| expr.text().starts_with(it))
        }
        _ => false,
    }
}
