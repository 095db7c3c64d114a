//! What a block declares and includes whenever it runs, and what it gives or declares twice.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::declarations::Statement;
use super::packed::MAX_ITEMS;
use super::{File, Form, Need, Outline, Packed, Packer, Pattern, Section, Text};
use crate::puppet::syntax::ExprKind::*;
use crate::puppet::syntax::{Expr, Location, Position};

/// The body of a class, a defined type or a node, or the top level of a file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Block<'a> {
    /// Where its definition starts. `None` for the top level.
    pub owner: Option<Position>,
    pub is_node: bool,
    #[serde(borrow)]
    steps: Packed<'a>,
}

/// A resource with a literal title, or a class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step<'a> {
    /// `None` if it includes or inherits a class, which may be done any number of times.
    pub form: Option<Form>,
    /// In lower case. It is `class` for a class.
    #[serde(borrow)]
    pub type_name: Cow<'a, str>,
    #[serde(borrow)]
    pub title: Pattern<'a>,
    pub location: Location,
}

/// An attribute that a body gives again, or a resource that a block declares again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Repeat<'a> {
    /// `None` for an attribute.
    pub type_name: Option<&'a str>,
    #[serde(borrow)]
    pub name: Pattern<'a>,
    pub location: Location,
    pub first_line: u32,
}

impl<'a> Block<'a> {
    /// In their order, without the repeats. `module` is the value of `$module_name`.
    pub(crate) fn steps(
        &self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Step<'a>> + use<'a> {
        let steps = self
            .steps
            .items()
            .map(move |it: Step<'a>| Step { title: it.title.in_module(module), ..it });
        steps.filter(|it| it.title.exact().is_some())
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
    let (mut labels, mut steps, mut buffer) = (Vec::new(), Vec::new(), Vec::new());
    for expr in file.tree.of_kind(&[Body, Defaults, Override, Block]) {
        match expr.kind {
            // A collector takes the last of an attribute's values.
            Body | Defaults | Override => {
                labels.clear();
                labels.extend(
                    expr.attributes()
                        .filter(|it| it.kind != SplatAttribute)
                        .map(Expr::first)
                        .take(MAX_ITEMS),
                );
                labels.sort_by_key(|it| (it.text().len(), it.text()));
                for pair in labels.windows(2).filter(|it| it[0].text() == it[1].text()) {
                    let (name, location) = (Pattern::new(pair[1].text()), file.location(pair[1]));
                    let first_line = file.lines.position(pair[0].start()).line;
                    if repeats.has_room() {
                        repeats.push(&Repeat { type_name: None, name, location, first_line });
                    }
                }
            }
            Block => {
                let owner = expr.parent();
                steps.clear();
                for parent in (owner.kind == Class).then(|| owner.find(Parent)).flatten().iter() {
                    let title = Pattern::new(parent.text()).normalized();
                    let location = file.location(*parent);
                    steps.push(Step { form: None, type_name: "class".into(), title, location });
                }
                let mut sure = steps.len();
                for statement in expr.children() {
                    let before = steps.len();
                    let enters = |it: Expr<'_>| {
                        matches!(it.kind, Relationship | Virtual | Exported | Group | List)
                    };
                    statement.walk(enters).for_each(|it| add_steps(file, it, &mut steps));
                    if steps.len() > before && !file.scopes.is_conditional(statement) {
                        sure = steps.len();
                    }
                }
                let is_new = take_repeats(&steps, repeats);
                if sure > 0
                    && matches!(owner.kind, Class | Define | Node | Manifest)
                    && out.has_room()
                {
                    let start = if owner.kind == Node { owner.first() } else { owner }.start();
                    let steps = steps[..sure].iter().zip(is_new).filter(|it| it.1).map(|it| it.0);
                    out.push(&self::Block {
                        owner: (owner.kind != Manifest).then(|| file.lines.position(start)),
                        is_node: owner.kind == Node,
                        steps: Packed::of(&mut buffer, steps),
                    });
                }
            }
            _ => {}
        }
    }
}

fn add_steps<'t>(file: &File<'t>, expr: Expr<'t>, steps: &mut Vec<Step<'t>>) {
    let mut add = |form, type_name: &Cow<'t, str>, titles: Expr<'t>| {
        for item in titles.flatten() {
            file.literals.for_each_name(item, |Text(title), need| {
                if need >= Need::Likely
                    && !title.contains(['\0', '\u{2}'])
                    && steps.len() < MAX_ITEMS
                {
                    let title = Pattern(title);
                    let title = if type_name == "class" { title.normalized() } else { title };
                    let (type_name, location) = (type_name.clone(), file.location(item));
                    steps.push(Step { form, type_name, title, location });
                }
            });
        }
    };
    if matches!(expr.function_name(), Some("include" | "contain" | "require")) {
        expr.arguments().for_each(|it| add(None, &"class".into(), it));
    } else if matches!(expr.kind, Resource | ClassDeclaration) {
        let statement = Statement::new(file, expr);
        for body in statement.bodies().filter(|_| !statement.type_name.is_empty()) {
            add(Some(statement.form), &statement.type_name, body.first());
        }
    }
}

/// Lists the steps that declare what an earlier one has, and says of each whether it is the first.
fn take_repeats(steps: &[Step<'_>], repeats: &mut Packer<'_>) -> Vec<bool> {
    let mut lines = HashMap::default();
    lines.reserve(steps.len());
    let mut is_first = Vec::with_capacity(steps.len());
    for Step { form, type_name, title, location } in steps {
        let earlier = lines.insert((type_name, title), location.position.line);
        if let Some(first_line) = earlier.filter(|_| form.is_some() && repeats.has_room()) {
            let (type_name, name) = (Some(&**type_name), title.clone());
            repeats.push(&Repeat { type_name, name, location: *location, first_line });
        }
        is_first.push(earlier.is_none());
    }
    is_first
}
