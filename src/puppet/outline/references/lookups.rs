//! Hiera's keys, and the way from a lookup to an `include` of its result.

use super::{Expr, ExprKind, Finder, Kind, Need, ReferenceKind, Text};
use crate::puppet::outline::Reads;
use crate::puppet::outline::functions::names_of;
use crate::puppet::outline::literals::iterated_by;

/// How many variables and calls a lookup's result is followed through, and how many keys or default
/// values of one lookup are told apart.
const MAX_FOLLOWED: usize = 32;

/// The arguments of `lookup` or of one of the `hiera` functions.
#[derive(Default)]
struct Lookup<'t> {
    keys: Vec<Expr<'t>>,
    /// Whatever may give the result if no data has a key.
    defaults: Vec<Expr<'t>>,
    may_merge: bool,
    may_override: bool,
}

impl<'t> Lookup<'t> {
    fn new(function: &str, call: Expr<'t>, arguments: impl Iterator<Item = Expr<'t>>) -> Self {
        let mut lookup = Self::default();
        lookup.defaults.extend(Some(call.last()).filter(|it| it.kind == ExprKind::Lambda));
        for (index, argument) in arguments.take(4).enumerate() {
            let is_type = matches!(argument.kind, ExprKind::TypeName | ExprKind::Undef)
                || argument.indexed_type().is_some();
            lookup.may_merge |= match index {
                0 => argument.kind == ExprKind::Unfold,
                1 => !is_type && argument.kind != ExprKind::Hash,
                _ => index == 2 && argument.kind != ExprKind::Undef,
            };
            // Options that are not written out may be any.
            lookup.may_override |=
                function == "lookup" && index == 1 && !is_type && argument.kind != ExprKind::Hash;
            match (function, index, argument.kind) {
                ("lookup", 0 | 1, ExprKind::Hash) => {
                    argument.children().take(MAX_FOLLOWED).for_each(|it| lookup.option(it))
                }
                (_, 0, _) => lookup.keys.push(argument),
                ("lookup", 1, _) if is_type => {}
                ("lookup", 2, kind) if kind != ExprKind::Unfold => {}
                (_, 2, _) if function != "lookup" => {}
                _ => lookup.defaults.push(argument),
            }
        }
        lookup
    }

    fn option(&mut self, pair: Expr<'t>) {
        match pair.first().is_literal().then(|| pair.first().literal()).as_deref() {
            Some("name") => self.keys.push(pair.last()),
            Some("value_type") => {}
            Some("merge") => self.may_merge = true,
            option => {
                self.may_merge |= option.is_none();
                self.may_override |= option.is_none_or(|it| it == "override");
                self.defaults.push(pair.last());
            }
        }
    }
}

impl<'t> Finder<'_, 't> {
    /// A key is certainly needed only if the lookup has no other key and no default.
    pub(super) fn lookup(
        &mut self,
        function: &str,
        call: Expr<'t>,
        arguments: impl Iterator<Item = Expr<'t>>,
    ) {
        let Lookup { keys, defaults, may_merge, may_override } =
            Lookup::new(function, call, arguments);
        let first = self.found.len();
        self.keys(ReferenceKind::Key, &keys, Need::Certain);
        let is_optional = self.found.len() > first + 1 || !defaults.is_empty();
        for (_, key) in &mut self.found[first..] {
            key.reads = if may_override || key.fallback || key.need < Need::Likely {
                Reads::Perhaps
            } else if function == "lookup" && !may_merge {
                Reads::ValueAndOptions
            } else {
                Reads::Value
            };
            if is_optional {
                key.need = Need::Optional;
            }
        }
    }

    fn keys(&mut self, kind: ReferenceKind, keys: &[Expr<'t>], need: Need) {
        let first = self.found.len();
        for (number, key) in keys.iter().flat_map(|it| it.flatten()).enumerate() {
            if number == MAX_FOLLOWED {
                self.add(kind, Text::UNKNOWN, key, Need::Optional);
                break;
            }
            self.names(kind, key, need);
        }
        self.make_fallbacks(first);
    }

    /// Adds what a lookup names if its result is included.
    pub(super) fn class_list(
        &mut self,
        function: &str,
        call: Expr<'t>,
        arguments: impl Iterator<Item = Expr<'t>>,
        need: Need,
    ) {
        let Lookup { keys, defaults, may_override, .. } = Lookup::new(function, call, arguments);
        let need = if may_override { need.min(Need::Likely) } else { need };
        self.keys(ReferenceKind::ClassListKey, &keys, need);
        // `include` fails on an empty name, which `hiera_include` passes over.
        let is_empty = |it: &Expr<'_>| {
            it.text() == "{}"
                || function == "hiera_include" && it.text().len() == 2 && it.kind == ExprKind::Text
        };
        for default in defaults.into_iter().filter(|it| !is_empty(it)) {
            self.names(ReferenceKind::Code(Kind::Class), default, Need::Likely);
        }
    }

    /// If an expression that is included is the result of a lookup, adds that and returns true.
    pub(super) fn included_lookup(&mut self, included: Expr<'t>) -> bool {
        let scopes = self.file.scopes;
        let (mut expr, mut region) = (included, scopes.region(included));
        for _ in 0..MAX_FOLLOWED {
            let next = match (expr.kind, expr.function_name()) {
                (ExprKind::Group, _) => expr.child(0),
                (_, Some("unique" | "sort" | "flatten")) if expr.children().len() == 2 => {
                    expr.child(1)
                }
                (_, Some(function))
                    if matches!(names_of(function), Some((ReferenceKind::Key, ..))) =>
                {
                    // A condition between the lookup and the `include` may pass over some of the names.
                    let need =
                        if region == scopes.region(expr) { Need::Certain } else { Need::Likely };
                    self.class_list(function, expr, expr.arguments(), need);
                    return true;
                }
                (ExprKind::Variable, _) => scopes.sole_binding(expr).and_then(|binding| {
                    let list = iterated_by(binding);
                    if let Some(list) = list.filter(|_| region == scopes.region(binding)) {
                        region = scopes.region(list);
                    }
                    list.or((binding.parent().kind == ExprKind::Assign)
                        .then(|| binding.parent().last()))
                }),
                _ => None,
            };
            let Some(next) = next else { break };
            expr = next;
        }
        false
    }
}
