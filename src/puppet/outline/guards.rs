//! Whether code has made sure that a name exists before it uses it.
//!
//! A *test* asks for a name, as `defined('a')`, `find_file('a/b')` and `$facts['a']` do. One rule
//! holds however the name is spelt. A use is guarded if it runs only when a test of its name was
//! true. The result of a test may also be kept, in a variable or by leaving early, and then it guards
//! every use that runs on any condition, except where the test is known to have been false.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::literals::Literals;
use super::scopes::{Scopes, conditions, returns};
use super::{Access, Pattern, ReferenceKind, Text};
use crate::puppet::facts;
use crate::puppet::name::Kind;
use crate::puppet::syntax::ExprKind::*;
use crate::puppet::syntax::{Expr, ExprKind, Tree};

/// How many expressions and tests are looked at for one answer. Past it, the answer is the lenient one.
const MAX_STEPS: usize = 256;

/// What has been tested where a name is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Guard {
    None,
    /// Another name of the same module, which is how code asks whether the module is there.
    Module,
    Name,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asks {
    Code,
    Function,
    Path,
    Variable,
}

#[derive(Clone)]
struct Test {
    asks: Asks,
    name: Pattern<'static>,
}

pub(super) struct Guards<'t> {
    scopes: &'t Scopes<'t>,
    /// By the id of their call.
    tests: HashMap<u32, Vec<Test>>,
    /// The tests whose results are kept.
    kept: Vec<Test>,
}

impl<'t> Guards<'t> {
    /// For the names of code and for paths.
    pub(super) fn new(tree: &'t Tree<'t>, scopes: &'t Scopes<'t>, literals: &Literals<'t>) -> Self {
        Self::with_tests(tree, scopes, |call, tests| {
            for_each_tested(call, literals, |kind, name, _| {
                let asks = match kind {
                    ReferenceKind::Code(Kind::Function) => Asks::Function,
                    _ if kind.is_path() => Asks::Path,
                    _ => Asks::Code,
                };
                tests.push(Test { asks, name: kind.name(name).in_module(None).into_owned() });
            })
        })
    }

    /// For the names of variables, with no leading `::`.
    pub(super) fn of_variables(
        tree: &'t Tree<'t>,
        scopes: &'t Scopes<'t>,
        literals: &Literals<'t>,
    ) -> Self {
        Self::with_tests(tree, scopes, |expr, tests| {
            for_each_asked(expr, literals, |_, name, _| {
                tests.push(Test { asks: Asks::Variable, name: Pattern::new(name).into_owned() });
            })
        })
    }

    fn with_tests(
        tree: &'t Tree<'t>,
        scopes: &'t Scopes<'t>,
        add_tests: impl Fn(Expr<'t>, &mut Vec<Test>),
    ) -> Self {
        let mut guards = Self { scopes, tests: HashMap::default(), kept: Vec::new() };
        for call in tree.of_kind(&[Call, MethodCall, Index, In]) {
            let mut tests = Vec::new();
            add_tests(call, &mut tests);
            tests.truncate(MAX_STEPS);
            if !tests.is_empty() && guards.tests.len() < MAX_STEPS * MAX_STEPS {
                if guards.kept.len() <= MAX_STEPS && is_kept(call) {
                    guards.kept.extend(tests.iter().filter(|it| !it.name.is_unknown()).cloned());
                }
                guards.tests.insert(call.id, tests);
            }
        }
        guards
    }

    /// Whether any test asks for a name, or there are too many to tell.
    pub(super) fn has_test_of(&self, name: &str) -> bool {
        self.tests.len() > MAX_STEPS
            || self.tests.values().flatten().any(|it| it.name.matches(name))
    }

    /// The guard on the use of a name at `expr`.
    #[inline]
    pub(super) fn of(&self, expr: Expr<'t>, kind: ReferenceKind, name: &Pattern<'_>) -> Guard {
        if self.tests.is_empty() || !self.scopes.is_conditional(expr) {
            return Guard::None;
        }
        // The argument of one of the site's includers is the end of a class's name.
        let name =
            &if kind == ReferenceKind::Argument { name.within("\0", "") } else { name.clone() }
                .in_module(None);
        let (mut passed, mut has_failed) = (Guard::None, false);
        let mut pending: Vec<_> =
            self.scopes.regions(expr).flat_map(conditions).take(MAX_STEPS).collect();
        pending.reverse();
        for _ in 0..2 * MAX_STEPS {
            let Some((condition, outcome)) = pending.pop() else { break };
            match (condition.kind, outcome) {
                (Not | Group, _) => {
                    pending.push((condition.first(), outcome != (condition.kind == Not)))
                }
                (And, true) | (Or, false) => {
                    pending.extend(condition.children().map(|it| (it, outcome)))
                }
                _ => {
                    for test in self.tests.get(&condition.id).into_iter().flatten() {
                        let guard = test.guard_of(kind, name);
                        passed = passed.max(if outcome { guard } else { Guard::None });
                        has_failed |=
                            !outcome && guard > Guard::None && test.name.exact().is_some();
                    }
                }
            }
        }
        match self.kept.iter().map(|test| test.guard_of(kind, name)).max() {
            Some(_) if self.kept.len() > MAX_STEPS && !has_failed => Guard::Name,
            kept => passed.max(kept.filter(|_| !has_failed).unwrap_or(Guard::None)),
        }
    }
}

impl Test {
    fn guard_of(&self, kind: ReferenceKind, name: &Pattern<'_>) -> Guard {
        let is_comparable = match self.asks {
            // `defined($a)` is more often meant as a test of the variable than of a class.
            Asks::Code => {
                !(kind.is_path()
                    || self.name.is_unknown() && matches!(kind, ReferenceKind::Code(_)))
            }
            Asks::Function => kind == ReferenceKind::Code(Kind::Function),
            Asks::Path => kind.is_path(),
            Asks::Variable => true,
        };
        if is_comparable && (self.name.matches(&name.0) || name.matches(&self.name.0)) {
            return Guard::Name;
        }
        let modules = [&self.name, name].map(|it| it.0.split([':', '/']).next());
        let is_of_module = self.asks != Asks::Function || self.name.0.contains(':');
        if is_of_module && modules[0] == modules[1] { Guard::Module } else { Guard::None }
    }
}

/// If `call` is a test, gives `found` each name that it asks for and the expression that has it.
pub(super) fn for_each_tested<'t>(
    call: Expr<'t>,
    literals: &Literals<'t>,
    mut found: impl FnMut(ReferenceKind, Text<'t>, Expr<'t>),
) {
    let (kind, count) = match call.function_name() {
        Some("defined") => (ReferenceKind::ClassReference, usize::MAX),
        Some("is_function_available" | "stdlib::has_function") => {
            (ReferenceKind::Code(Kind::Function), 1)
        }
        Some("getvar") => (ReferenceKind::Variable, 1),
        Some("find_file") => (ReferenceKind::File, usize::MAX),
        Some("find_template") => (ReferenceKind::Template, usize::MAX),
        _ => return,
    };
    for argument in call.arguments().take(count).flat_map(Expr::flatten) {
        let names = match argument.indexed_type() {
            Some("Class") => argument.children().skip(1).flat_map(Expr::flatten).collect(),
            Some(_) => continue,
            None => vec![argument],
        };
        for expr in names {
            literals.for_each_name(expr, |name, _| {
                let variable = name
                    .0
                    .strip_prefix('$')
                    .or((kind == ReferenceKind::Variable).then_some(&*name.0));
                match variable.map(|it| it.split('.').next().and_then(class_of_variable)) {
                    None => found(kind, name, expr),
                    Some(Some(class)) => {
                        found(ReferenceKind::Variable, self::Text(class.to_owned().into()), expr)
                    }
                    Some(None) => {}
                }
            });
        }
    }
}

/// If `expr` reads a variable or a fact in a way that cannot fail, gives `found` that way, the name
/// with no leading `::`, and the expression that has it. What Puppet always supplies is left out.
pub(super) fn for_each_asked<'t>(
    expr: Expr<'t>,
    literals: &Literals<'t>,
    mut found: impl FnMut(Access, &str, Expr<'t>),
) {
    let is_facts =
        |it: Expr<'_>| it.kind == Variable && matches!(it.variable_name(), "facts" | "::facts");
    let (start, skipped, count) = match (expr.kind, expr.function_name()) {
        (Index, _) if is_facts(expr.first()) => ("facts.", 1, 1),
        (In, _) if is_facts(expr.last()) => ("facts.", 0, 1),
        (_, Some("get" | "dig" | "has_key")) if expr.child(1).is_some_and(is_facts) => {
            ("facts.", 2, 1)
        }
        (_, Some("fact")) => ("facts.", 1, 1),
        (_, Some("getvar")) => ("", 1, 1),
        (_, Some("defined")) => ("$", 1, usize::MAX),
        _ => return,
    };
    // Most ask for a fact such as `os`.
    let is_plain = |it: &Expr<'_>| {
        it.kind == ExprKind::Text && facts::is_supplied(it.text().trim_matches('\''))
    };
    for argument in expr.children().skip(skipped).take(count).filter(|it| !is_plain(it)) {
        literals.for_each_name(argument, |name, _| {
            let name = name.pattern(None).0;
            let Some(name) = (if start == "$" { name.strip_prefix('$') } else { Some(&*name) })
            else {
                return;
            };
            let (access, path) = match (
                name.trim_start_matches("::").strip_prefix("facts."),
                name.strip_prefix("::"),
            ) {
                _ if start == "facts." => (Access::Fact, name),
                (Some(path), _) => (Access::Fact, path),
                (_, Some(path)) => (Access::Qualified, path),
                _ => (Access::Local, name),
            };
            let name = path.split('.').next().filter(|it| !facts::is_supplied(it));
            name.into_iter().for_each(|name| found(access, name, argument));
        });
    }
}

/// The class `a::b` of the variable `a::b::c`.
pub(super) fn class_of_variable(name: &str) -> Option<&str> {
    name[..name.bytes().rposition(|byte| byte == b':')?]
        .strip_suffix(':')
        .filter(|class| !class.is_empty())
}

/// Whether the result of a test may reach a condition other than the one that it stands in.
fn is_kept(test: Expr<'_>) -> bool {
    let mut result = test;
    for _ in 0..MAX_STEPS {
        let parent = result.parent();
        match parent.kind {
            Not | Group | And | Or | Selector => result = parent,
            Block => return false,
            If | Unless | Case => {
                let keeps = |(steps, it): (usize, Expr<'_>)| {
                    steps == 4 * MAX_STEPS || it.kind == Assign || returns(it)
                };
                return parent.parent().kind != Block
                    || parent.walk(|_| true).enumerate().any(keeps);
            }
            _ => break,
        }
    }
    true
}
