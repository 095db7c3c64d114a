//! The resources that a file may declare, and those that its relationships need.

use serde::{Deserialize, Serialize};

use super::declarations::{STATEMENTS, Statement, declared_types};
use super::definitions::full_name;
use super::functions::is_relationship;
use super::{File, Form, Outline, Packer, Pattern, Section, Text, Value};
use crate::puppet::syntax::{Expr, ExprKind, Location};

/// A resource, by its type and its title or an alias.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mention<'a> {
    /// In lower case. It is empty if it is known only at run time.
    pub type_name: &'a str,
    #[serde(borrow)]
    pub title: Pattern<'a>,
    /// The defined type that declares it, if each unknown part of the title is that type's own title.
    pub by_title_of: Option<&'a str>,
}

/// A resource without which a relationship or a call of `realize` fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Needed<'a> {
    /// In lower case.
    pub type_name: &'a str,
    #[serde(borrow)]
    pub title: Pattern<'a>,
    pub location: Location,
}

impl Outline {
    /// The resources that it may declare, or of which it tests whether other code has.
    pub(crate) fn mentions<'a>(
        &'a self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Mention<'a>> {
        let mentions = self.section(Section::Mentions).items();
        mentions.map(move |it: Mention<'a>| Mention { title: it.title.in_module(module), ..it })
    }

    pub(crate) fn needed<'a>(
        &'a self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Needed<'a>> {
        let needed = self.section(Section::Needed).items();
        needed.map(move |it: Needed<'a>| Needed { title: it.title.in_module(module), ..it })
    }
}

struct Finder<'f, 't, 'p> {
    file: &'f File<'t>,
    out: &'f mut Packer<'p>,
}

pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) {
    let mut finder = Finder { file, out };
    file.tree.of_kind(STATEMENTS).for_each(|it| finder.statement(Statement::new(file, it)));
    file.tree.of_kind(&[ExprKind::Call, ExprKind::MethodCall]).for_each(|it| finder.call(it));
    if !out.has_room() {
        out.push(&Mention { type_name: "", title: Pattern::UNKNOWN, by_title_of: None });
    }
}

pub(super) fn find_needed(file: &File<'_>, out: &mut Packer<'_>) {
    use ExprKind::{AppendAttribute, Attribute, Call, MethodCall, Pair, Relationship};
    for expr in
        file.tree.of_kind(&[Attribute, AppendAttribute, Pair, Call, MethodCall, Relationship])
    {
        let skipped = match expr.kind {
            Relationship => 0,
            // A hash may give its pairs to a resource.
            Attribute | AppendAttribute | Pair
                if is_relationship(expr.first().text().trim_matches(['\'', '"'])) =>
            {
                1
            }
            _ if expr.function_name() == Some("realize") => 1,
            _ => continue,
        };
        let items = expr.children().skip(skipped).flat_map(Expr::flatten);
        for item in items.filter(|it| it.indexed_type() != Some("Class")) {
            for_each_resource(file, item, |type_name, title| {
                if out.has_room() && type_name != "class" {
                    out.push(&Needed { type_name, title, location: file.location(item) });
                }
            });
        }
    }
}

impl<'t> Finder<'_, 't, '_> {
    fn add(&mut self, type_name: &str, title: Pattern<'_>, by_title_of: Option<&str>) {
        if self.out.has_room() && type_name != "class" {
            self.out.push(&Mention { type_name, title, by_title_of });
        }
    }

    fn statement(&mut self, statement: Statement<'t>) {
        let type_name = &*statement.type_name;
        if statement.form == Form::ExportedCollector {
            self.add(type_name, Pattern::UNKNOWN, None);
        }
        for body in statement.bodies() {
            if statement.form.declares() && statement.form != Form::Class {
                self.declared(type_name, body.first());
            }
            for attribute in body.attributes() {
                let name = attribute.first().text();
                if attribute.kind == ExprKind::SplatAttribute {
                    self.aliases(type_name, self.file.literals.value(attribute.last()), attribute);
                } else if is_alias(type_name, name) {
                    self.declared(type_name, attribute.last());
                }
            }
        }
    }

    fn call(&mut self, call: Expr<'t>) {
        let Some((function, first)) = call.function_name().zip(call.child(1)) else { return };
        match function {
            "defined" | "defined_with_params" => {
                for argument in call.arguments() {
                    for_each_resource(self.file, argument, |name, title| {
                        self.add(name, title, None)
                    });
                }
            }
            "ensure_packages" | "stdlib::ensure_packages" => self.declared("package", first),
            _ => {}
        }
        for name in declared_types(self.file, call) {
            let type_name = name.exact().unwrap_or_default();
            let titles = call.child(2).unwrap_or(call);
            self.declared(type_name, titles);
            let own = self.file.literals.value(titles).pairs().to_vec();
            let shared = call.child(3).map(|it| self.file.literals.value(it));
            for attributes in own.into_iter().map(|(_, it)| it).chain(shared) {
                self.aliases(type_name, attributes, call);
            }
        }
    }

    /// Adds the titles that an expression is, or has as its keys.
    fn declared(&mut self, type_name: &str, titles: Expr<'t>) {
        for item in titles.flatten() {
            self.titles(type_name, self.file.literals.value(item).keys_or_self(), item);
        }
    }

    /// Adds the other names that a hash of attributes gives, as far as its keys are written out.
    fn aliases(&mut self, type_name: &str, attributes: Value<'t>, at: Expr<'t>) {
        for hash in attributes.alternatives() {
            for (key, value) in hash.pairs() {
                if key.exact().is_some_and(|it| is_alias(type_name, it)) {
                    self.titles(type_name, value.clone(), at);
                }
            }
        }
    }

    fn titles(&mut self, type_name: &str, titles: Value<'t>, at: Expr<'t>) {
        titles.for_each_name(false, &mut |title: Text<'t>, _| {
            if !title.has_unknown_parts() {
                return self.add(type_name, Pattern(title.0), None);
            }
            let definition = self.file.scopes.definition(at);
            match title.of_own_title() {
                Some(title) if definition.kind == ExprKind::Define => {
                    self.add(type_name, title, Some(&full_name(definition)))
                }
                _ => self.add(type_name, title.without_variables(), None),
            }
        });
    }
}

/// Gives `found` each `Type[title]` that an expression may be or hold, if the title is known.
fn for_each_resource<'t>(
    file: &File<'t>,
    expr: Expr<'t>,
    mut found: impl FnMut(&str, Pattern<'_>),
) {
    file.literals.value(expr).for_each_item(&mut |item| {
        let Some((name, titles)) = type_and_titles(&item) else { return };
        let type_name = Pattern::new(name).normalized().0;
        Value::Array(titles).for_each_name(false, &mut |title, is_choice| {
            if !is_choice && !title.has_unknown_parts() {
                found(&type_name, title.without_variables());
            }
        });
    });
}

/// Whether a reference may have the value of an attribute in place of the title.
fn is_alias(type_name: &str, attribute: &str) -> bool {
    matches!((attribute, type_name), ("name" | "alias", _) | ("path", "file" | "tidy"))
}

/// The parts of `Service['web']`, of `Resource['service', 'web']`, or of the string `'Service[web]'`.
fn type_and_titles<'a>(reference: &'a Value<'_>) -> Option<(&'a str, Vec<Value<'a>>)> {
    match reference {
        Value::Type("Resource", keys) => match keys.split_first()? {
            (Value::Type(name, _), titles) => Some((name, titles.to_vec())),
            (name, titles) => Some((name.exact()?, titles.to_vec())),
        },
        Value::Type(name, titles) => Some((name, titles.clone())),
        text => {
            let (name, title) = text.exact()?.strip_suffix(']')?.split_once('[')?;
            Some((name, vec![Value::String(Text::literal(title.into()))]))
        }
    }
}
