//! Which literal values an expression can have.
//!
//! It follows local variables, branches, selectors, interpolation, `sprintf` and `join`, up to a few
//! alternatives. It evaluates no condition, and what it cannot tell is [`Value::Unknown`].

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::definitions::full_name;
use super::scopes::{Scopes, branches, is_exhaustive, leaves};
use super::{Need, Text};
use crate::puppet::syntax::{Expr, ExprKind, MAX_NAME_BYTES, Tree, integer};

const MAX_ALTERNATIVES: usize = 16;
/// How many expressions one value may be made of, and how deep they may lie.
const MAX_STEPS: usize = 2048;
const MAX_DEPTH: usize = 24;

/// What is known of a value without running any code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Value<'a> {
    Unknown,
    /// The value of a variable that the file does not set there. It is named as it is written: a
    /// parameter, a variable of another class, or one of an outer scope, such as a fact.
    Variable(&'a str),
    /// Any of two or more values, of which none is another such choice.
    OneOf(Vec<Value<'a>>),
    Undef,
    Default,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(#[serde(borrow)] Text<'a>),
    /// Without its slashes.
    Regexp(&'a str),
    Array(Vec<Value<'a>>),
    Hash(Vec<(Value<'a>, Value<'a>)>),
    /// A type or a resource reference, with what is in its brackets.
    Type(&'a str, Vec<Value<'a>>),
}

impl<'a> Value<'a> {
    fn one_of(values: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct = Vec::new();
        for value in values.into_iter().flat_map(Self::alternatives) {
            if distinct.len() == MAX_ALTERNATIVES {
                return Self::Unknown;
            } else if !distinct.contains(&value) {
                distinct.push(value);
            }
        }
        if distinct.len() > 1 {
            Self::OneOf(distinct)
        } else {
            distinct.pop().unwrap_or(Self::Unknown)
        }
    }

    /// Itself, unless it is a choice.
    pub(crate) fn alternatives(self) -> impl Iterator<Item = Self> {
        let (only, several) = match self {
            Self::OneOf(values) => (None, values),
            only => (Some(only), Vec::new()),
        };
        only.into_iter().chain(several)
    }

    /// Gives `found` each of its alternatives, and in place of an array each of its items.
    pub(crate) fn for_each_item(self, found: &mut dyn FnMut(Self)) {
        match self {
            Self::Array(all) | Self::OneOf(all) => {
                all.into_iter().for_each(|it| it.for_each_item(found))
            }
            item => found(item),
        }
    }

    /// The keys and values of a hash. Anything else has none.
    pub(crate) fn pairs(&self) -> &[(Self, Self)] {
        if let Self::Hash(pairs) = self { pairs } else { &[] }
    }

    /// An array of its keys, if it is a hash.
    pub(super) fn keys_or_self(self) -> Self {
        match self {
            Self::Hash(pairs) => Self::Array(pairs.into_iter().map(|(key, _)| key).collect()),
            other => other,
        }
    }

    /// What it makes in an interpolation, unless it is a choice.
    pub(crate) fn into_text(self) -> Text<'a> {
        match self {
            Self::String(text) => text,
            Self::Variable(name) => Text::of_variable(name),
            Self::Integer(number) => Text(number.to_string().into()),
            Self::Boolean(truth) => Text(truth.to_string().into()),
            Self::Undef => Text("".into()),
            _ => Text::UNKNOWN,
        }
    }

    /// Gives `found` each string that it is or holds, and whether that is one of a choice.
    pub(crate) fn for_each_name(self, is_choice: bool, found: &mut impl FnMut(Text<'a>, bool)) {
        match self {
            Self::Array(items) => {
                items.into_iter().for_each(|it| it.for_each_name(is_choice, found))
            }
            Self::OneOf(values) => values.into_iter().for_each(|it| it.for_each_name(true, found)),
            Self::Undef | Self::Default | Self::Boolean(_) => {}
            Self::Integer(_) => found(Text::UNKNOWN, is_choice),
            Self::Type(name, keys) if keys.is_empty() => found(Text(name.into()), is_choice),
            other => found(other.into_text(), is_choice),
        }
    }
}

pub(super) struct Literals<'t> {
    scopes: &'t Scopes<'t>,
    /// What is left of the work that the file may take, so that its time is linear.
    steps_left: Cell<usize>,
}

impl<'t> Literals<'t> {
    pub(super) fn new(tree: &Tree<'_>, scopes: &'t Scopes<'t>) -> Self {
        Self { scopes, steps_left: Cell::new(tree.source.len() + (1 << 18)) }
    }

    pub(super) fn value(&self, expr: Expr<'t>) -> Value<'t> {
        self.evaluate(expr, MAX_NAME_BYTES).0
    }

    /// The same for the text of a template, whose strings may be of any length.
    pub(super) fn long_value(&self, expr: Expr<'t>) -> Value<'t> {
        self.evaluate(expr, usize::MAX).0
    }

    /// Gives `found` each name that an expression may stand for, and the most that it can be needed.
    pub(super) fn for_each_name(&self, expr: Expr<'t>, mut found: impl FnMut(Text<'t>, Need)) {
        let (value, uses_name) = self.evaluate(expr, MAX_NAME_BYTES);
        // A condition between a variable and its use may well be a test of its value.
        let is_tested = |binding| self.scopes.region(binding) != self.scopes.region(expr);
        let is_choice = expr.kind == ExprKind::Variable
            && self.scopes.bindings(expr).next().is_some_and(is_tested);
        let need = if uses_name { Need::Likely } else { Need::Certain };
        value.for_each_name(is_choice, &mut |text, is_choice| {
            found(text, if is_choice { Need::Possible } else { need })
        });
    }

    /// The value, and whether it rests on a class's `$name`, which a declaration can change.
    fn evaluate(&self, expr: Expr<'t>, max_bytes: usize) -> (Value<'t>, bool) {
        let mut evaluation =
            Evaluation { literals: self, max_bytes, steps: 0, depth: 0, uses_name: false };
        (evaluation.value(expr), evaluation.uses_name)
    }

    /// Takes some of the work that is left, if there is enough.
    fn spend(&self, steps: usize) -> bool {
        self.steps_left.get().checked_sub(steps).map(|left| self.steps_left.set(left)).is_some()
    }
}

/// The work on one value.
struct Evaluation<'l, 't> {
    literals: &'l Literals<'t>,
    max_bytes: usize,
    steps: usize,
    depth: usize,
    uses_name: bool,
}

impl<'t> Evaluation<'_, 't> {
    fn value(&mut self, expr: Expr<'t>) -> Value<'t> {
        let steps = expr.children().len();
        self.steps += steps;
        if self.steps > MAX_STEPS || self.depth == MAX_DEPTH || !self.literals.spend(steps) {
            return Value::Unknown;
        }
        self.depth += 1;
        let value = self.value_within_limits(expr);
        self.depth -= 1;
        value
    }

    fn value_within_limits(&mut self, expr: Expr<'t>) -> Value<'t> {
        use ExprKind::*;
        match expr.kind {
            Name | Text | Fragment if self.has_room(expr.text().len()) => {
                Value::String(self::Text::literal(expr.literal()))
            }
            Name | Text | Fragment => Value::String(self::Text::UNKNOWN),
            Undef => Value::Undef,
            Default => Value::Default,
            True | False => Value::Boolean(expr.kind == True),
            Number => match integer(expr.text()) {
                Some(number) => number.map_or(Value::Unknown, Value::Integer),
                None => expr.text().parse().map_or(Value::Unknown, Value::Float),
            },
            Negative => match self.value(expr.first()) {
                Value::Integer(number) => Value::Integer(number.wrapping_neg()),
                Value::Float(number) => Value::Float(-number),
                _ => Value::Unknown,
            },
            Regex if self.has_room(expr.text().len()) => {
                Value::Regexp(&expr.text()[1..expr.text().len() - 1])
            }
            TypeName if self.has_room(expr.text().len()) => Value::Type(expr.text(), Vec::new()),
            Variable if self.has_room(expr.text().len()) => self.variable(expr),
            Group => self.value(expr.first()),
            Block if expr.children().len() == 0 => Value::Undef,
            Block => self.value(expr.last()),
            List => self.values(expr.children()).map_or(Value::Unknown, Value::Array),
            Hash => Value::Hash(
                expr.children().map(|it| (self.value(it.first()), self.value(it.last()))).collect(),
            ),
            Index => self.index(expr),
            Interpolated | Heredoc => {
                let parts: Vec<_> = expr
                    .children()
                    .filter(|it| it.kind != Margin)
                    .map(|it| self.value(it))
                    .collect();
                self.concatenate(parts)
            }
            If | Unless | Case | Selector => {
                let otherwise = (!is_exhaustive(expr)).then_some(Value::Undef);
                Value::one_of(
                    branches(expr)
                        .filter(|it| !leaves(*it))
                        .map(|it| self.value(it))
                        .chain(otherwise),
                )
            }
            Call | MethodCall => match expr.function_name() {
                Some("sprintf") => self.sprintf(expr),
                Some("join") => self.join(expr),
                _ => None,
            }
            .unwrap_or(Value::Unknown),
            _ => Value::Unknown,
        }
    }

    /// Whether a string of some length may be made.
    fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.max_bytes && self.literals.spend(bytes / 4)
    }

    /// `None` if one of them is unfolded, and so stands for any number of values.
    fn values(&mut self, exprs: impl Iterator<Item = Expr<'t>>) -> Option<Vec<Value<'t>>> {
        exprs.map(|it| (it.kind != ExprKind::Unfold).then(|| self.value(it))).collect()
    }

    fn variable(&mut self, used: Expr<'t>) -> Value<'t> {
        let (scopes, name) = (self.literals.scopes, used.variable_name());
        if name.bytes().any(|byte| byte == b':') {
            return Value::Variable(name);
        }
        let mut bindings = scopes.bindings(used).peekable();
        match bindings.peek() {
            Some(&latest) if scopes.dominates(latest, used) => return self.bound_to(latest),
            Some(_) => {}
            None => {
                return self
                    .builtin(used)
                    .map_or(Value::Variable(name), |text| Value::String(Text(text.into())));
            }
        }
        let bindings: Vec<_> = bindings.take(MAX_ALTERNATIVES + 1).collect();
        self.steps += bindings.len();
        if bindings.len() > MAX_ALTERNATIVES
            || self.steps > MAX_STEPS
            || !self.literals.spend(16 * bindings.len())
        {
            return Value::Unknown;
        }
        let outer = (!scopes.is_surely_set(&bindings, used)).then_some(Value::Variable(name));
        Value::one_of(bindings.into_iter().rev().map(|it| self.bound_to(it)).chain(outer))
    }

    /// The value that Puppet gives `$module_name`, `$title` or `$name`.
    fn builtin(&mut self, used: Expr<'t>) -> Option<String> {
        let name = Some(used.variable_name())
            .filter(|it| matches!(*it, "module_name" | "title" | "name"))?;
        let definition = self.literals.scopes.definition(used);
        match (name, definition.kind) {
            ("module_name", ExprKind::Class | ExprKind::Define) => {
                Some(super::pattern::MODULE.into())
            }
            (_, ExprKind::Class) => {
                self.uses_name |= name == "name";
                Some(full_name(definition))
            }
            _ => None,
        }
    }

    fn bound_to(&mut self, binding: Expr<'t>) -> Value<'t> {
        match (binding.parent().kind, iterated_by(binding)) {
            (ExprKind::Assign, _) => self.value(binding.parent().last()),
            (_, Some(list)) => match self.value(list) {
                Value::Array(items) => Value::one_of(items),
                _ => Value::Unknown,
            },
            (ExprKind::Parameter, _)
                if self.literals.scopes.region(binding).kind != ExprKind::Lambda =>
            {
                Value::Variable(binding.variable_name())
            }
            _ => Value::Unknown,
        }
    }

    fn index(&mut self, index: Expr<'t>) -> Value<'t> {
        match self.value(index.first()) {
            Value::Type(name, keys) if keys.is_empty() => self
                .values(index.children().skip(1))
                .map_or(Value::Unknown, |keys| Value::Type(name, keys)),
            // Whatever the key is, the result is one of the hash's values.
            Value::Hash(pairs) if index.children().len() == 2 => {
                Value::one_of(pairs.into_iter().map(|(_, value)| value).chain([Value::Undef]))
            }
            _ => Value::Unknown,
        }
    }

    fn concatenate(&mut self, parts: impl IntoIterator<Item = Value<'t>>) -> Value<'t> {
        let mut strings = vec![String::with_capacity(128)];
        for part in parts {
            let ends = match part {
                Value::OneOf(values) if values.len() * strings.len() <= MAX_ALTERNATIVES => values,
                one => {
                    let end = one.into_text().0;
                    let end = if self.has_room(end.len() * strings.len()) { &*end } else { "\0" };
                    strings.iter_mut().for_each(|string| string.push_str(end));
                    continue;
                }
            };
            let ends: Vec<_> = ends.into_iter().map(|it| it.into_text().0).collect();
            strings = strings
                .iter()
                .flat_map(|start| ends.iter().map(move |end| [start, &**end].concat()))
                .collect();
        }
        let string = |it: String| {
            Value::String(if self.has_room(it.len()) { Text(it.into()) } else { Text::UNKNOWN })
        };
        Value::one_of(strings.into_iter().map(string))
    }

    fn sprintf(&mut self, call: Expr<'t>) -> Option<Value<'t>> {
        let mut arguments = self.values(call.arguments())?.into_iter();
        let Value::String(format) = arguments.next()? else { return None };
        let piece = |text: &str| Value::String(Text(text.to_owned().into()));
        let (mut parts, mut rest) = (Vec::new(), &*format.0);
        while let Some((plain, directive)) = rest.split_once('%') {
            let (value, after) = match directive.split_at_checked(1) {
                Some(("s", after)) => (arguments.next()?, after),
                Some(("%", after)) => (piece("%"), after),
                Some(("d", after)) => (arguments.next().map(|_| Value::Unknown)?, after),
                _ => (Value::Unknown, ""),
            };
            parts.extend([piece(plain), value]);
            rest = after;
        }
        Some(self.concatenate(parts.into_iter().chain([piece(rest)])))
    }

    fn join(&mut self, call: Expr<'t>) -> Option<Value<'t>> {
        let mut arguments = self.values(call.arguments())?.into_iter();
        let Value::Array(items) = arguments.next()? else { return None };
        let separator = arguments.next().unwrap_or(Value::Undef);
        Some(self.concatenate(items.into_iter().flat_map(|item| [separator.clone(), item]).skip(1)))
    }
}

/// If a binding is the one parameter of a lambda that is given each item of a list: that list.
pub(super) fn iterated_by(binding: Expr<'_>) -> Option<Expr<'_>> {
    let parameters = binding.parent().parent();
    let call = parameters.parent().parent();
    let is_only = parameters.kind == ExprKind::Parameters
        && parameters.children().len() == 1
        && parameters.parent().kind == ExprKind::Lambda;
    let iterates = is_only && matches!(call.function_name(), Some("each" | "reverse_each" | "map"));
    call.child(1).filter(|_| iterates && binding.parent().find(ExprKind::Rest).is_none())
}
