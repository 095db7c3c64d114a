//! Where code lies: in which scope, and under which conditions.
//!
//! A *region* is code that runs either whole or not at all, apart from the regions within it: a
//! branch, a lambda, a definition or the file. It is known by its outermost expression. The regions
//! that have variables of their own are *scopes*.

use std::hash::BuildHasher;
use std::iter;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::puppet::syntax::ExprKind::*;
use crate::puppet::syntax::{Expr, Tree};

/// How many earlier branches of one conditional are looked at, so that long ones take linear time.
const MAX_BRANCHES: usize = 32;

pub(super) struct Scopes<'t> {
    tree: &'t Tree<'t>,
    /// The id of each expression's region.
    regions: Vec<u32>,
    /// The variables that are assigned and the labels of parameters: a hash of the scope and the
    /// name, an offset, and an id. They are sorted.
    bindings: Vec<(u32, u32, u32)>,
    hasher: RandomState,
    /// By the id of a definition or the file, the offset of its first `return`, `next` or `break`.
    returns: HashMap<u32, u32>,
}

impl<'t> Scopes<'t> {
    pub(super) fn new(tree: &'t Tree<'t>) -> Self {
        let regions =
            tree.inherit(
                tree.root().id,
                |expr, outer| if starts_region(expr) { expr.id } else { outer },
            );
        let mut scopes = Self {
            tree,
            regions,
            bindings: Vec::new(),
            hasher: <_>::default(),
            returns: <_>::default(),
        };
        for expr in tree.of_kind(&[Assign, Parameter, Call]) {
            match expr.kind {
                Assign => {
                    expr.first().flatten().for_each(|target| scopes.bind(target, expr.span().end))
                }
                Parameter => scopes.bind(expr.label(), expr.span().end),
                Call if returns(expr) => {
                    let first =
                        scopes.returns.entry(scopes.definition(expr).id).or_insert(u32::MAX);
                    *first = expr.start().min(*first);
                }
                _ => {}
            }
        }
        scopes.bindings.sort_unstable();
        scopes
    }

    fn bind(&mut self, variable: Expr<'t>, from: u32) {
        if matches!(variable.kind, Variable | Label) {
            let key = self.key(self.scope(variable), variable.variable_name());
            self.bindings.push((key, from, variable.id));
        }
    }

    fn key(&self, scope: Expr<'_>, name: &str) -> u32 {
        self.hasher.hash_one((scope.id, name)) as u32
    }

    /// The innermost region that holds an expression, which may be the expression itself.
    pub(super) fn region(&self, expr: Expr<'_>) -> Expr<'t> {
        self.tree.get(self.regions[expr.id as usize])
    }

    /// The regions round an expression from the innermost, up to and with its definition or file.
    pub(super) fn regions(&self, expr: Expr<'_>) -> impl Iterator<Item = Expr<'t>> + use<'_, 't> {
        let outer =
            |it: &Expr<'t>| (!is_scope(*it) || it.kind == Lambda).then(|| self.region(it.parent()));
        iter::successors(Some(self.region(expr)), outer)
    }

    /// The innermost scope that holds an expression.
    pub(super) fn scope(&self, expr: Expr<'t>) -> Expr<'t> {
        self.regions(expr).find(|it| is_scope(*it)).unwrap_or(expr)
    }

    /// The definition that holds an expression, or else the root.
    pub(super) fn definition(&self, expr: Expr<'t>) -> Expr<'t> {
        self.regions(expr).last().unwrap_or(expr)
    }

    /// Whether an expression may not run though its definition or file does.
    pub(super) fn is_conditional(&self, expr: Expr<'t>) -> bool {
        self.region(expr) != self.definition(expr) || self.may_have_returned(expr)
    }

    /// Whether a `return`, `next` or `break` comes before an expression in its definition or file.
    pub(super) fn may_have_returned(&self, expr: Expr<'t>) -> bool {
        self.may_have_returned_by(expr, expr.start())
    }

    /// The same for one that comes before an offset.
    pub(super) fn may_have_returned_by(&self, expr: Expr<'t>, offset: u32) -> bool {
        self.returns.get(&self.definition(expr).id).is_some_and(|first| *first < offset)
    }

    /// Whether `earlier` has run whenever `later` does, given that it comes first.
    pub(super) fn dominates(&self, earlier: Expr<'_>, later: Expr<'_>) -> bool {
        self.regions(later).any(|region| region == self.region(earlier))
    }

    /// Where a variable is set before the offset of its use, the latest first, in the innermost
    /// scope that does so. Each is the variable left of an `=`, or the label of a parameter.
    pub(super) fn bindings(&self, used: Expr<'t>) -> impl Iterator<Item = Expr<'t>> + use<'_, 't> {
        let name = used.variable_name();
        let in_scope = move |scope: Expr<'t>| {
            let key = self.key(scope, name);
            let end = self.bindings.partition_point(|it| (it.0, it.1) <= (key, used.start()));
            let alike = self.bindings[..end].iter().rev().take_while(move |it| it.0 == key);
            let is_it = move |it: &Expr<'t>| it.variable_name() == name && self.scope(*it) == scope;
            let mut found = alike.map(|it| self.tree.get(it.2)).filter(is_it).peekable();
            found.peek().is_some().then_some(found)
        };
        self.regions(used).filter(|it| is_scope(*it)).find_map(in_scope).into_iter().flatten()
    }

    /// The one binding that gives a variable its value, whichever way the code has come.
    pub(super) fn sole_binding(&self, used: Expr<'t>) -> Option<Expr<'t>> {
        self.bindings(used).next().filter(|latest| self.dominates(*latest, used))
    }

    /// Whether one of `bindings` has surely run before `used`, as each branch has one or leaves.
    pub(super) fn is_surely_set(&self, bindings: &[Expr<'t>], used: Expr<'t>) -> bool {
        let mut covered: Vec<_> = bindings.iter().map(|it| self.region(*it)).collect();
        let mut next = 0;
        while let Some(&region) = covered.get(next) {
            if self.dominates(region, used) {
                return true;
            }
            let conditional = if region.parent().kind == Arm {
                region.parent().parent()
            } else {
                region.parent()
            };
            let outer = self.region(conditional);
            if !covered.contains(&outer)
                && conditional.span().end <= used.start()
                && conditional.children().len() <= 2 * MAX_BRANCHES
                && is_exhaustive(conditional)
                && branches(conditional).all(|it| covered.contains(&it) || leaves(it))
            {
                covered.push(outer);
            }
            next += 1;
        }
        false
    }
}

fn is_scope(expr: Expr<'_>) -> bool {
    matches!(expr.kind, Lambda | Class | Define | Function | Plan | Node | Manifest | Template)
}

#[inline]
fn starts_region(expr: Expr<'_>) -> bool {
    let parent = expr.parent();
    match parent.kind {
        If | Unless | And | Or if expr != parent.first() => true,
        Arm if expr == parent.last() => true,
        _ => is_scope(expr),
    }
}

/// Whether a call leaves the code round it, and lets the compile go on.
pub(super) fn returns(call: Expr<'_>) -> bool {
    matches!(call.function_name(), Some("return" | "next" | "break"))
}

/// Whether the code after a branch does not run if the branch does.
pub(super) fn leaves(branch: Expr<'_>) -> bool {
    let last = if branch.kind == Block { branch.last() } else { branch };
    returns(last) || last.function_name() == Some("fail")
}

/// The blocks of an `if`, `unless` or `case`, or the results of a selector.
pub(super) fn branches(conditional: Expr<'_>) -> impl Iterator<Item = Expr<'_>> {
    let branch = |it: Expr<'_>| matches!(it.kind, Block | Arm);
    conditional
        .children()
        .skip(1)
        .filter(move |it| branch(*it))
        .map(|it| if it.kind == Arm { it.last() } else { it })
}

/// Whether one of a conditional's branches always runs. A selector fails if none matches.
pub(super) fn is_exhaustive(conditional: Expr<'_>) -> bool {
    match conditional.kind {
        If | Unless => conditional.children().len() % 2 == 1,
        Case => conditional.children().skip(1).any(|arm| arm.find(Default).is_some()),
        kind => kind == Selector,
    }
}

/// The tests that decide whether a region runs, each with the outcome that it must have had.
pub(super) fn conditions(region: Expr<'_>) -> Vec<(Expr<'_>, bool)> {
    let parent = region.parent();
    let earlier = region.earlier_siblings().take(2 * MAX_BRANCHES);
    match parent.kind {
        _ if region == parent.first() || region == parent => Vec::new(),
        And | Or => vec![(parent.first(), parent.kind == And)],
        If | Unless => {
            let is_own = |test: Expr<'_>| test.id + 1 == region.id;
            earlier
                .filter(|it| it.kind != Block)
                .map(|it| (it, is_own(it) == (parent.kind == If)))
                .collect()
        }
        Arm if region == parent.last() && parent.children().len() == 2 => {
            let test = parent.parent().first();
            let outcome = |arm: Expr<'_>| {
                matches!(arm.first().kind, True | False).then(|| arm.first().kind == True)
            };
            let others = parent.earlier_siblings().take(MAX_BRANCHES).filter(|it| it.kind == Arm);
            let otherwise =
                others.filter(|_| parent.first().kind == Default).find_map(outcome).map(|it| !it);
            Vec::from_iter(outcome(parent).or(otherwise).map(|outcome| (test, outcome)))
        }
        _ => Vec::new(),
    }
}
