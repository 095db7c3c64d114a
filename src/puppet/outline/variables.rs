//! The variables that each scope sets, and the uses that the file alone cannot vouch for.

use foldhash::HashMap;
use once_cell::unsync::OnceCell;
use serde::{Deserialize, Serialize};

use super::definitions::full_name;
use super::guards::{Guards, class_of_variable, for_each_asked};
use super::packed::MAX_ITEMS;
use super::scopes::leaves;
use super::{
    DefinitionKind, File, Guard, HOLE, Need, Outline, Packed, Packer, Pattern, ReferenceKind,
    Section, Value, is_title, ruby_variables,
};
use crate::puppet::facts::{self, LegacyFact};
use crate::puppet::syntax::{Expr, ExprKind, Location, MAX_NAME_BYTES};

/// How many earlier assignments of one variable are looked at.
const MAX_BINDINGS: usize = 32;
/// How many uses one file may list, so that the memory of a check is bounded.
pub(super) const MAX_USES: usize = 200_000;

/// A definition, or the top level of a file, with the lambdas in it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Scope<'a> {
    /// `None` for the top level of a manifest, a template or Ruby.
    pub kind: Option<DefinitionKind>,
    /// That of a class, a defined type or a function.
    pub name: &'a str,
    /// The class that it inherits.
    pub parent: Option<&'a str>,
    /// Its parameters and all that it may assign, each after a space.
    pub(super) sets: &'a str,
    #[serde(borrow)]
    pub(super) uses: Packed<'a>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct VariableUse<'a> {
    /// With no `$` or leading `::`. It ends in [`HOLE`] if the rest is known only at run time.
    pub name: &'a str,
    pub access: Access,
    /// What follows if nothing sets the variable, or for a mistake, if the code runs. A use
    /// that a test guards is only possible.
    pub need: Need,
    pub location: Location,
}

/// What code does with a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Access {
    /// `$a`, which the scope has not set by then.
    Local,
    /// `$::a` or `$a::b`.
    Qualified,
    /// `$facts['a']`
    Fact,
    /// A template reads what may be a variable or an argument of its caller.
    OfCaller,
    /// A call gives a template an argument that is named like a legacy fact.
    Passes,
    /// Ruby sets it, as a variable or as a fact.
    Sets,
    /// It is a word in Ruby that makes the names of facts at run time.
    MaySet,
    /// A default reads its own parameter, or a later one that has a default too.
    Forward,
    /// It is assigned, and has been set on this line.
    Reassigns(u32),
}

impl Access {
    /// Whether it is wrong whatever other files set.
    pub(crate) fn is_mistake(self) -> bool {
        matches!(self, Self::Forward | Self::Reassigns(_))
    }
}

impl<'a> Scope<'a> {
    pub(crate) fn sets(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.sets.split_ascii_whitespace()
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = VariableUse<'a>> + use<'a> {
        self.uses.items()
    }
}

impl Outline {
    /// Every definition, and the top level if it sets or uses a variable.
    pub(crate) fn scopes(&self) -> impl Iterator<Item = Scope<'_>> {
        self.section(Section::Variables).items()
    }
}

/// What one scope has been found to have.
#[derive(Default)]
struct Found {
    sets: String,
    uses: Vec<u8>,
}

struct Finder<'f, 't> {
    file: &'f File<'t>,
    /// Few files need them.
    guards: OnceCell<Guards<'t>>,
    /// By the id of their definition.
    found: HashMap<u32, Found>,
    /// For each parameter, by the id of its definition or lambda and by its name.
    has_default: HashMap<(u32, &'t str), bool>,
    use_count: usize,
}

pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) {
    let mut finder = Finder {
        file,
        guards: OnceCell::new(),
        found: <_>::default(),
        has_default: <_>::default(),
        use_count: 0,
    };
    if file.tree.exprs().len() > 4 * MAX_ITEMS {
        // To bound the memory of such a file, it is taken to set anything.
        finder.add("\0", Access::Sets, Need::Optional, file.tree.root());
    } else {
        use ExprKind::*;
        // In this order, the parameters of a definition are known first, and come first in its list.
        let kinds =
            &[Class, Define, Function, Template, Lambda, Variable, Index, In, Call, MethodCall];
        file.tree.of_kind(kinds).for_each(|expr| finder.visit(expr));
    }
    let mut found = Vec::from_iter(finder.found);
    found.sort_unstable_by_key(|(id, _)| *id);
    for (id, Found { sets, uses }) in &found {
        let definition = file.tree.get(*id);
        let (kind, name) = match definition.kind {
            ExprKind::Node => (Some(DefinitionKind::Node), String::new()),
            ExprKind::Class => (Some(DefinitionKind::Class), full_name(definition)),
            ExprKind::Define => (Some(DefinitionKind::Define), full_name(definition)),
            ExprKind::Function => (Some(DefinitionKind::Function), full_name(definition)),
            ExprKind::Plan => continue,
            _ => (None, String::new()),
        };
        let parent = definition.find(ExprKind::Parent);
        let parent = parent.map(|it| Pattern::new(it.text()).normalized());
        let parent = parent.as_ref().map(|it| &*it.0);
        out.push(&Scope { kind, name: &name, parent, sets, uses: Packed(uses) });
    }
}

impl<'t> Finder<'_, 't> {
    #[inline]
    fn visit(&mut self, expr: Expr<'t>) {
        use ExprKind::*;
        match expr.kind {
            Class | Define | Function | Lambda | Template => {
                let sets =
                    &mut self.found.entry(self.file.scopes.definition(expr).id).or_default().sets;
                for parameter in expr.parameters() {
                    let name = parameter.label().variable_name();
                    sets.extend([" ", name]);
                    self.has_default.insert((expr.id, name), parameter.default().is_some());
                }
            }
            Variable if is_assigned(expr) => {
                self.scope(expr).sets.extend([" ", expr.variable_name()]);
                self.reassignment(expr);
            }
            Variable => self.read(expr),
            Index | In | Call | MethodCall => {
                for_each_asked(expr, self.file.literals, |access, name, at| {
                    self.add(name, access, Need::Optional, at)
                });
                self.call(expr);
            }
            _ => {}
        }
    }

    fn guards(&self) -> &Guards<'t> {
        let File { tree, scopes, literals, .. } = *self.file;
        self.guards.get_or_init(|| Guards::of_variables(tree, scopes, literals))
    }

    fn scope(&mut self, expr: Expr<'t>) -> &mut Found {
        self.found.entry(self.file.scopes.definition(expr).id).or_default()
    }

    fn add(&mut self, name: &str, access: Access, need: Need, at: Expr<'t>) {
        let location = self.file.location(at);
        self.use_count += 1;
        let is_short = name.len() <= MAX_NAME_BYTES;
        if is_short && (self.use_count <= MAX_USES || access == Access::Sets) {
            let used = VariableUse { name, access, need, location };
            Packer::new(&mut self.scope(at).uses).push(&used);
        }
    }

    fn read(&mut self, used: Expr<'t>) {
        let (scopes, written) = (self.file.scopes, used.variable_name());
        let name = written.strip_prefix("::").unwrap_or(written);
        let is_local = !written.contains(':');
        if name == "facts" || is_title(name) || is_local && scopes.bindings(used).next().is_some() {
            return;
        }
        if is_local && let Some(need) = self.forward_need(used) {
            return self.add(name, Access::Forward, need, used);
        } else if facts::is_supplied(name) {
            return;
        }
        let definition = scopes.definition(used);
        let access = match definition.kind {
            _ if !is_local => Access::Qualified,
            ExprKind::Template if definition.find(ExprKind::Parameters).is_none() => {
                Access::OfCaller
            }
            _ => Access::Local,
        };
        // A test of another class of the module is how code tells its versions apart.
        let tests_module = |class| {
            self.file.guards.of(used, ReferenceKind::Variable, &Pattern::new(class))
                == Guard::Module
        };
        let is_guarded = scopes.is_conditional(used)
            && (self.guards().of(used, ReferenceKind::Variable, &Pattern::new(name)) > Guard::None
                || class_of_variable(name).is_some_and(tests_module));
        self.add(name, access, if is_guarded { Need::Possible } else { Need::Certain }, used);
    }

    /// If a default reads a parameter that comes later, how sure that is to fail.
    fn forward_need(&self, used: Expr<'t>) -> Option<Need> {
        let scopes = self.file.scopes;
        let later =
            |it: Expr<'t>| Some((it, *self.has_default.get(&(it.id, used.variable_name()))?));
        Some(match scopes.regions(used).find_map(later)? {
            // One with no default must be given, and is then set first.
            (_, false) => Need::Optional,
            (owner, _) if owner == scopes.region(used) && owner.kind != ExprKind::Lambda => {
                Need::Certain
            }
            _ => Need::Likely,
        })
    }

    fn reassignment(&mut self, target: Expr<'t>) {
        let (scopes, name) = (self.file.scopes, target.variable_name());
        let scope = scopes.scope(target);
        let earlier = scopes.bindings(target).take(MAX_BINDINGS);
        let earlier: Vec<_> = earlier.take_while(|it| scopes.scope(*it) == scope).collect();
        let is_own_title =
            is_title(name) && matches!(scope.kind, ExprKind::Class | ExprKind::Define);
        if earlier.is_empty() && !is_own_title {
            return;
        }
        // Whenever such an assignment runs, this one does too.
        let leads_here = |it: &&Expr<'t>| {
            let mut regions = scopes.regions(**it).take_while(|it| !leaves(*it));
            !scopes.may_have_returned(target) && regions.any(|it| it == scopes.region(target))
        };
        let (first, need) = match earlier.iter().find(leads_here) {
            _ if scopes.is_conditional(target) && self.guards().has_test_of(name) => return,
            _ if is_own_title => (scope, Need::Certain),
            _ if scopes.is_surely_set(&earlier, target) => {
                let sure = earlier.iter().find(|it| scopes.dominates(**it, target));
                (*sure.unwrap_or(&earlier[0]), Need::Certain)
            }
            Some(branch) => (*branch, Need::Likely),
            None => return,
        };
        self.add(
            name,
            Access::Reassigns(self.file.lines.position(first.start()).line),
            need,
            target,
        );
    }

    /// Notes what a call gives to a template, and what the Ruby of an inline one reads and sets.
    fn call(&mut self, call: Expr<'t>) {
        match (call.function_name(), call.child(2)) {
            (Some("epp"), Some(arguments)) if arguments.kind == ExprKind::Hash => {
                for key in arguments.children().map(Expr::first) {
                    let name = if key.is_literal() { key.literal() } else { "\0".into() };
                    if name.contains(HOLE) || LegacyFact::named(&name).is_some() {
                        self.add(&name, Access::Passes, Need::Optional, key);
                    }
                }
            }
            (Some("epp"), Some(arguments)) => {
                self.add("\0", Access::Passes, Need::Optional, arguments)
            }
            (Some("inline_template"), _) => {
                for argument in call.arguments() {
                    let Value::String(text) = self.file.literals.long_value(argument) else {
                        continue;
                    };
                    ruby_variables::search_erb(
                        &text.pattern(None).0,
                        &mut |name, access, need, _| self.add(name, access, need, argument),
                    );
                }
            }
            _ => {}
        }
    }
}

/// Whether a variable is left of an `=`, by itself or in brackets.
fn is_assigned(mut variable: Expr<'_>) -> bool {
    while variable.parent().kind == ExprKind::List {
        variable = variable.parent();
    }
    variable.parent().kind == ExprKind::Assign && variable == variable.parent().first()
}
