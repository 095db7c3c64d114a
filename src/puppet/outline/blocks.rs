//! What a block declares and includes whenever it runs, and what it gives or declares twice.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::declarations::{Statement, titles};
use super::functions::{is_include, not_virtual};
use super::literals::iterated_by;
use super::packed::MAX_ITEMS;
use super::pattern::MODULE;
use super::{
    File, Form, HOLE, Need, Outline, Packed, Packer, Pattern, Section, Text, Titles, Value,
    builtins, is_title,
};
use crate::puppet::syntax::ExprKind::*;
use crate::puppet::syntax::{Expr, Location, Position};

/// A statement with more bodies than this is not searched for a `default` that could rename them.
const MAX_BODIES: usize = 64;

/// The body of a class, a defined type or a node, the top level of a file, or a branch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Block<'a> {
    /// Where its definition starts, or itself if it is a branch. `None` for the top level.
    pub owner: Option<Position>,
    pub is_node: bool,
    pub is_branch: bool,
    #[serde(borrow)]
    steps: Packed<'a>,
}

/// A class, or a resource with a literal title. In a defined type, the title may have unknown parts,
/// which are the type's own title.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step<'a> {
    /// `None` if it declares only what is not there yet, as `include` and `ensure_packages` do.
    pub form: Option<Form>,
    /// In lower case. It is `class` for a class.
    #[serde(borrow)]
    pub type_name: Cow<'a, str>,
    #[serde(borrow)]
    pub title: Pattern<'a>,
    /// If the unknown parts are a parameter of the defined type instead, its name.
    #[serde(borrow)]
    pub parameter: Option<Cow<'a, str>>,
    pub location: Location,
    /// No attribute can make its `$name` another than its title.
    pub is_named_by_title: bool,
}

/// An attribute that a body gives again, or a resource that a block declares again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Repeat<'a> {
    /// `None` for an attribute.
    pub type_name: Option<&'a str>,
    #[serde(borrow)]
    pub name: Pattern<'a>,
    pub location: Location,
    pub earlier: Earlier,
    /// A loop gives it a new title in each turn, so it repeats only what its type declares.
    pub has_new_title: bool,
}

/// What has given an attribute, or declared a resource, before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Earlier {
    Line(u32),
    /// The same statement, in an earlier turn of its loop.
    Turn,
    /// The same, in a loop that may have only one turn.
    PossibleTurn,
}

impl<'a> Block<'a> {
    /// In their order, without the repeats. `module` is the value of `$module_name`.
    pub(crate) fn steps(
        &self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Step<'a>> + use<'a> {
        let is_known = move |it: &Step<'a>| module.is_some() || !it.title.0.contains(MODULE);
        let steps = self.steps.items().filter(is_known);
        steps.map(move |it| Step { title: it.title.in_module(module), ..it })
    }
}

impl Outline {
    /// Those that have any steps.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.section(Section::Blocks).items()
    }

    pub(crate) fn repeats<'a>(
        &'a self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Repeat<'a>> {
        let repeats = self.section(Section::Repeats).items();
        repeats.map(move |it: Repeat<'a>| Repeat { name: it.name.in_module(module), ..it })
    }
}

/// Fills `out` with the blocks, and `repeats` with the repeats.
pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>, repeats: &mut Packer<'_>) {
    let mut labels = Vec::new();
    // A collector takes the last of an attribute's values.
    for body in file.tree.of_kind(&[Body, Defaults, Override]) {
        let named = body.attributes().filter(|it| it.kind != SplatAttribute);
        labels.clear();
        labels.extend(named.map(Expr::first).take(MAX_ITEMS));
        labels.sort_by_key(|it| (it.text().len(), it.text()));
        for pair in labels.windows(2).filter(|it| it[0].text() == it[1].text()) {
            repeats.push_if_room(&Repeat {
                type_name: None,
                name: Pattern::new(pair[1].text()),
                location: file.location(pair[1]),
                earlier: Earlier::Line(file.lines.position(pair[0].start()).line),
                has_new_title: false,
            });
        }
    }
    let mut buffer = Vec::new();
    for block in file.tree.of_kind(&[Block]) {
        let owner = block.parent();
        let is_body = matches!(owner.kind, Class | Define | Node | Manifest);
        // The steps of a branch matter only if it may declare something twice.
        let declares = |it: Expr<'_>| {
            runs_class(it)
                || it.function_name() == Some("create_resources")
                || matches!(it.kind, Resource | Relationship | Virtual | Exported | Group | List)
        };
        if !is_body && !block.children().any(declares) {
            continue;
        }
        add_repeats_of_loop(file, block, repeats);
        let mut finder = Finder { file, steps: Vec::new(), title: literal_title };
        if owner.kind == Define {
            finder.title = passed_title;
        } else if owner.kind == Class
            && let Some(parent) = owner.find(Parent)
        {
            finder.push(None, "class".into(), Pattern::new(parent.text()), parent);
        }
        let mut sure = finder.steps.len();
        for statement in block.children() {
            let before = finder.steps.len();
            finder.statement(statement);
            if finder.steps.len() > before && !file.scopes.may_have_returned(statement) {
                sure = finder.steps.len();
            }
        }
        let is_new = take_repeats(&finder.steps, repeats);
        let may_clash = sure > 1 && block.children().any(runs_class);
        if (sure > 0 && is_body || may_clash) && out.has_room() {
            let start = match owner.kind {
                Node => owner.first().start(),
                _ if is_body => owner.start(),
                _ => block.start(),
            };
            let steps = finder.steps[..sure].iter().zip(is_new).filter(|it| it.1).map(|it| it.0);
            out.push(&self::Block {
                owner: (owner.kind != Manifest).then(|| file.lines.position(start)),
                is_node: owner.kind == Node,
                is_branch: !is_body,
                steps: Packed::of(&mut buffer, steps),
            });
        }
    }
}

fn runs_class(statement: Expr<'_>) -> bool {
    statement.kind == ClassDeclaration || statement.function_name().is_some_and(is_include)
}

fn literal_title<'t>(title: &Text<'t>) -> Option<Pattern<'t>> {
    (!title.has_unknown_parts()).then(|| Pattern(title.0.clone()))
}

/// A title that is made from that of its defined type, or else from one other variable.
fn passed_title<'t>(title: &Text<'t>) -> Option<Pattern<'t>> {
    let first = title.variables().next();
    title.of_own_title().or_else(|| title.made_of(|it| Some(it) == first))
}

/// A title that is the same in each turn of a loop. A lone variable may be an empty array, and
/// one such as `$1` changes with each match.
fn constant_title<'t>(title: &Text<'t>) -> Option<Pattern<'t>> {
    let may_vary = title.0.contains(HOLE)
        || title.sole_variable().is_some()
        || title.variables().any(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    (!may_vary).then(|| title.clone().without_variables())
}

/// Lists what a block declares in each turn, if it is that of a loop.
fn add_repeats_of_loop<'t>(file: &File<'t>, block: Expr<'t>, repeats: &mut Packer<'_>) {
    let call = block.parent().parent();
    let is_loop = matches!(call.function_name(), Some("each" | "reverse_each" | "map"));
    if block.parent().kind != Lambda || !is_loop {
        return;
    }
    let ends_loop = |it: Expr<'_>| matches!(it.function_name(), Some("break" | "return"));
    let earlier = match call.child(1).map(|it| file.untested_value(it)) {
        Some(Value::Array(items)) if items.len() < 2 => return,
        Some(Value::Hash(pairs)) if pairs.len() < 2 => return,
        Some(Value::Array(_) | Value::Hash(_)) if !block.walk(|_| true).any(ends_loop) => {
            Earlier::Turn
        }
        _ => Earlier::PossibleTurn,
    };
    // A class that one turn evaluates sets its variables for the next.
    let has_class = block.walk(|it| it.kind != Resource).any(runs_class);
    let title = if has_class { literal_title } else { constant_title };
    for expr in block.children().take_while(|it| !file.scopes.may_have_returned(*it)) {
        let mut finder = Finder { file, steps: Vec::new(), title };
        finder.statement(expr);
        for step in finder.steps.iter().filter(|it| it.form.is_some()) {
            add_repeat(step, earlier, repeats);
        }
        if expr.kind != Resource || !finder.steps.is_empty() {
            continue;
        }
        let statement = Statement::new(file, expr);
        if builtins::attributes(&statement.type_name).is_none()
            && statement.bodies().any(|it| titles(file, it) == Titles::AtLeastOne)
        {
            repeats.push_if_room(&Repeat {
                type_name: Some(&statement.type_name),
                name: Pattern::UNKNOWN,
                location: file.location(expr.first()),
                earlier,
                has_new_title: true,
            });
        }
    }
}

/// Gathers the steps of one block.
struct Finder<'f, 't> {
    file: &'f File<'t>,
    steps: Vec<Step<'t>>,
    /// Says which titles count.
    title: fn(&Text<'t>) -> Option<Pattern<'t>>,
}

impl<'t> Finder<'_, 't> {
    fn statement(&mut self, statement: Expr<'t>) {
        let enters =
            |it: Expr<'_>| matches!(it.kind, Relationship | Virtual | Exported | Group | List);
        for expr in statement.walk(enters) {
            match (expr.function_name(), expr.child(1), expr.kind) {
                (Some(function), ..) if is_include(function) => {
                    expr.arguments().for_each(|it| self.add(None, "class".into(), it));
                }
                (Some("ensure_packages" | "stdlib::ensure_packages"), Some(titles), _) => {
                    self.add(None, "package".into(), titles);
                }
                (Some("ensure_resource"), Some(name), _) if name.is_literal() => {
                    let name = Pattern(name.literal()).normalized().0;
                    self.add(None, name, expr.child(2).unwrap_or(expr));
                }
                (Some("create_resources"), Some(name), _) if name.is_literal() => {
                    self.created(
                        Pattern(name.literal()).normalized().0,
                        expr.child(2).unwrap_or(expr),
                    );
                }
                (Some("each"), Some(list), _) if expr.last().kind == Lambda => {
                    self.each(list, expr.last())
                }
                (.., If | Unless) => self.guarded(expr),
                (.., Resource | ClassDeclaration) => {
                    let statement = Statement::new(self.file, expr);
                    if statement.type_name.is_empty() {
                        continue;
                    }
                    for body in statement.bodies() {
                        self.add(Some(statement.form), statement.type_name.clone(), body.first());
                    }
                }
                _ => {}
            }
        }
    }

    /// Adds what a loop over a literal array declares or includes by the name of each item.
    fn each(&mut self, list: Expr<'t>, lambda: Expr<'t>) {
        let file = self.file;
        let is_item = |title: Expr<'t>| {
            let binding = file.binding_of(title).filter(|it| file.scopes.region(*it) == lambda);
            binding.and_then(iterated_by).is_some()
        };
        if file.scopes.may_have_returned_by(lambda, lambda.span().end) {
            return;
        }
        for expr in lambda.last().children() {
            let (form, type_name, title) = match expr.kind {
                Resource | ClassDeclaration => {
                    let Statement { form, type_name, .. } = Statement::new(file, expr);
                    (Some(form), type_name, expr.last().first())
                }
                _ if runs_class(expr) => (None, "class".into(), expr.last()),
                _ => continue,
            };
            if is_item(title)
                && !type_name.is_empty()
                && let Value::Array(items) = file.untested_value(list)
            {
                for item in items.iter().filter_map(Value::exact) {
                    self.push(form, type_name.clone(), Pattern::new(item).into_owned(), title);
                }
            }
        }
    }

    /// Adds the resources that are the literal keys of a hash.
    fn created(&mut self, type_name: Cow<'t, str>, hash: Expr<'t>) {
        let (form, type_name) = match &*type_name {
            "class" => (Form::Class, type_name),
            name if name.starts_with('@') => (Form::Virtual, not_virtual(name).to_owned().into()),
            _ => (Form::Resource, type_name),
        };
        let value = self.file.untested_value(hash);
        // A hash keeps only one of two equal keys.
        for title in BTreeSet::from_iter(value.pairs().iter().filter_map(|(key, _)| key.exact())) {
            self.push(Some(form), type_name.clone(), Pattern::new(title).into_owned(), hash);
        }
    }

    /// Adds the resource of `if !defined(Type[title]) { type { title: } }`.
    fn guarded(&mut self, conditional: Expr<'t>) {
        let mut test = conditional.first();
        let mut runs_if_absent = conditional.kind == Unless;
        while matches!(test.kind, Not | Group) || test.kind == Equal && test.last().kind == False {
            runs_if_absent ^= test.kind != Group;
            test = test.first();
        }
        let (Some("defined"), Some(type_name)) = (test.function_name(), test.last().indexed_type())
        else {
            return;
        };
        // The third child is the block of `else`, or the test of an `elsif`.
        let branch = conditional.child(if runs_if_absent { 1 } else { 2 });
        let Some(block) = branch.filter(|it| it.kind == Block) else { return };
        let mut inner = Finder { steps: Vec::new(), ..*self };
        inner.add(None, Pattern::new(type_name).normalized().0, test.last().last());
        let [tested] = &std::mem::take(&mut inner.steps)[..] else { return };
        block
            .children()
            .filter(|it| !matches!(it.kind, If | Unless))
            .for_each(|it| inner.statement(it));
        let is_tested = |it: &Step<'_>| {
            (&it.type_name, &it.title, &it.parameter)
                == (&tested.type_name, &tested.title, &tested.parameter)
        };
        if let Some(step) = inner.steps.into_iter().find(is_tested) {
            self.steps.push(Step { form: None, ..step });
        }
    }

    fn add(&mut self, form: Option<Form>, type_name: Cow<'t, str>, titles: Expr<'t>) {
        let first = self.steps.len();
        for item in titles.flatten() {
            self.file.literals.for_each_name(item, |text, need| {
                let Some(title) = (self.title)(&text) else { return };
                let is_resource = form.is_some() && type_name != "class";
                if need >= Need::Likely
                    && (is_resource || title.exact().is_some())
                    && let Some(step) = self.push(form, type_name.clone(), title, item)
                {
                    let parameter = text.variables().find(|it| !is_title(it));
                    step.parameter = parameter.map(|it| it.to_owned().into());
                }
            });
        }
        let body = titles.parent();
        let renames = |it: Expr<'_>| it.kind == SplatAttribute || it.first().text() == "name";
        let is_plain = body.kind == Body
            && body.parent().children().len() <= MAX_BODIES
            && body.parent().children().all(|it| it.first().kind != Default)
            && !body.attributes().any(renames);
        self.steps[first..].iter_mut().for_each(|it| it.is_named_by_title = is_plain);
    }

    fn push(
        &mut self,
        form: Option<Form>,
        type_name: Cow<'t, str>,
        title: Pattern<'t>,
        at: Expr<'t>,
    ) -> Option<&mut Step<'t>> {
        if self.steps.len() == MAX_ITEMS {
            return None;
        }
        let title = if type_name == "class" { title.normalized() } else { title };
        let location = self.file.location(at);
        self.steps.push(Step {
            form,
            type_name,
            title,
            parameter: None,
            location,
            is_named_by_title: false,
        });
        self.steps.last_mut()
    }
}

/// Lists the steps that declare what an earlier one has, and says of each whether it is the first.
fn take_repeats(steps: &[Step<'_>], repeats: &mut Packer<'_>) -> Vec<bool> {
    if steps.len() < 2 {
        return vec![true; steps.len()];
    }
    let mut lines = HashMap::default();
    lines.reserve(steps.len());
    let mut is_first = Vec::with_capacity(steps.len());
    for step in steps {
        // A declaration may make `$name` and `$title` differ, so these are compared for each.
        let earlier = match step.title.exact() {
            Some(title) => lines.insert((&step.type_name, title), step.location.position.line),
            None => None,
        };
        if let (Some(line), Some(_)) = (earlier, step.form) {
            add_repeat(step, Earlier::Line(line), repeats);
        }
        is_first.push(earlier.is_none());
    }
    is_first
}

fn add_repeat(step: &Step<'_>, earlier: Earlier, repeats: &mut Packer<'_>) {
    let Step { type_name, title, location, .. } = step;
    repeats.push_if_room(&Repeat {
        type_name: Some(type_name),
        name: title.clone(),
        location: *location,
        earlier,
        has_new_title: false,
    });
}
