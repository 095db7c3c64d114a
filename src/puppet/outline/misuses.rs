//! The operands, patterns and lambdas that Puppet's own operators and functions surely refuse.

use serde::{Deserialize, Serialize};

use super::{File, Outline, Packer, Section, Value, is_title};
use crate::puppet::syntax::{Expr, ExprKind, Location, check_regex};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Misuse<'a> {
    pub location: Location,
    /// The operator or the function.
    pub subject: &'a str,
    pub message: &'a str,
    /// It is an argument of a function, and no operand.
    pub is_argument: bool,
    /// False for an index that may be a number.
    pub is_certain: bool,
}

impl Outline {
    pub(crate) fn misuses(&self) -> impl Iterator<Item = Misuse<'_>> {
        self.section(Section::Misuses).items()
    }
}

pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) {
    use ExprKind::{Call, Index, Match, MethodCall};
    for expr in file.tree.of_kind(&[Index, Match, Call, MethodCall]) {
        let (subject, fault) = match (expr.kind, expr.function_name()) {
            (Index, _) => ("[]", of_index(file, expr)),
            (Match, _) => ("=~", of_match(file, expr)),
            (_, Some(name)) => (name, of_lambda(name, expr).or_else(|| of_call(file, name, expr))),
            _ => continue,
        };
        if let Some((at, message)) = fault {
            out.push_if_room(&Misuse {
                location: file.location(at),
                subject,
                message: &message,
                is_argument: matches!(expr.kind, Call | MethodCall),
                is_certain: expr.kind != Index || has_text_as_key(file, expr),
            });
        }
    }
}

/// The expression that is at fault, and why.
type Fault<'t> = Option<(Expr<'t>, String)>;

/// A reference that lacks its capital, as `service['web']` does, takes a part of a string.
fn of_index<'t>(file: &File<'t>, index: Expr<'t>) -> Fault<'t> {
    let word = index.first();
    let key = index.child(1)?;
    if word.kind != ExprKind::Name
        || key.kind != ExprKind::Variable && !has_text_as_key(file, index)
    {
        return None;
    }
    let meant = crate::puppet::name::Kind::Type.spell(word.text());
    let why =
        format!("`{}` is a string here; to refer to a resource, write `{meant}`", word.text());
    Some((word, why))
}

fn has_text_as_key<'t>(file: &File<'t>, index: Expr<'t>) -> bool {
    match index.child(1).map(|it| file.untested_value(it)) {
        Some(Value::Variable(name)) => is_title(name),
        key => matches!(key, Some(Value::String(_) | Value::Array(_))),
    }
}

fn of_match<'t>(file: &File<'t>, expr: Expr<'t>) -> Fault<'t> {
    let text = expr.first();
    let pattern = expr.last();
    if !matches!(pattern.kind, ExprKind::Regex | ExprKind::Text | ExprKind::Interpolated) {
        return of_pattern(file, pattern);
    }
    let may_be_string = |it| matches!(it, Value::Unknown | Value::Variable(_) | Value::String(_));
    // A test of the variable may stand to the left of an `and`, or in an earlier branch.
    if file.untested_value(text).alternatives().any(may_be_string)
        && !is_typed_otherwise(file, text)
    {
        return of_pattern(file, pattern);
    }
    let why = "only a string can match a regular expression; to search an array, use `in`";
    Some((text, why.to_owned()))
}

/// Whether it is a parameter whose type allows no string.
fn is_typed_otherwise<'t>(file: &File<'t>, expr: Expr<'t>) -> bool {
    let of_type = file.parameter_of(expr).and_then(Expr::declared_type);
    let name = of_type.map(|it| it.indexed_type().unwrap_or(it.text()));
    matches!(name, Some("Array" | "Hash" | "Boolean" | "Integer" | "Float" | "Numeric"))
        && !file.may_be_tested(expr)
}

fn of_call<'t>(file: &File<'t>, function: &str, call: Expr<'t>) -> Fault<'t> {
    // With the flag `E`, a pattern may have comments.
    let may_be_extended = |flags: Expr<'_>| !flags.is_literal() || flags.text().contains('E');
    match function {
        "regsubst" if call.child(4).is_some_and(may_be_extended) => None,
        "regsubst" | "split" | "match" if call.child(1)?.kind != ExprKind::Unfold => {
            of_pattern(file, call.child(2)?)
        }
        _ => None,
    }
}

/// A string that is used as a regular expression.
fn of_pattern<'t>(file: &File<'t>, pattern: Expr<'t>) -> Fault<'t> {
    let value = file.untested_value(pattern);
    let source = value.exact()?;
    let backslashes = source.bytes().rev().take_while(|it| *it == b'\\').count();
    let why = match check_regex(source) {
        Err(why) => why,
        Ok(()) if backslashes % 2 == 1 && !source.contains('#') => {
            r"ends with a lone backslash; write `'\\\\'` to match one"
        }
        Ok(()) => return None,
    };
    Some((pattern, format!("this string is used as a regular expression, and {why}")))
}

fn of_lambda<'t>(function: &str, call: Expr<'t>) -> Fault<'t> {
    let lambda = Some(call.last()).filter(|it| it.kind == ExprKind::Lambda)?;
    let (least, most) = match function {
        "each" | "map" | "filter" | "any" | "all" | "index" | "group_by" | "partition" => (1, 2),
        "reverse_each" | "then" => (1, 1),
        "reduce" | "sort" => (2, 2),
        "lest" => (0, 0),
        _ => return None,
    };
    if lambda.parameters().any(|it| it.find(ExprKind::Rest).is_some()) {
        return None;
    }
    let required = lambda.parameters().filter(|it| it.default().is_none()).count();
    let count = lambda.parameters().count();
    if required <= most && count >= least {
        return None;
    }
    let expected = if least == most { least.to_string() } else { format!("{least} or {most}") };
    let why = format!("the lambda of '{function}' has {count} parameters, and is given {expected}");
    Some((call.first(), why))
}
