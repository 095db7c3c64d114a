//! The statements that give attributes to resources and classes.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::functions::{names_of, not_virtual};
use super::packed::MAX_ITEMS;
use super::{
    File, Need, Outline, Packed, Packer, Pattern, ReferenceKind, Section, Text, Value, builtins,
};
use crate::puppet::name::Kind;
use crate::puppet::syntax::{Expr, ExprKind, Location, MAX_NAME_BYTES, Position};

/// The kinds of statement that give attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Form {
    /// `type { title: .. }`, or a call such as `create_resources`.
    Resource,
    /// `@type { title: .. }`
    Virtual,
    /// `@@type { title: .. }`
    Exported,
    /// `class { name: .. }`, or a call that declares classes in that way.
    Class,
    /// `Type { .. }`
    Defaults,
    /// `Type[title] { .. }`
    Override,
    /// `Type <| |> { .. }`
    Collector,
    /// `Type <<| |>> { .. }`
    ExportedCollector,
}

impl Form {
    /// Whether it makes resources, and does not only change others.
    pub(crate) fn declares(self) -> bool {
        matches!(self, Form::Resource | Form::Virtual | Form::Exported | Form::Class)
    }
}

/// A statement that gives attributes. Resources of Puppet's own types are left out unless they are
/// exported or have an unknown attribute, since no defined type can take their place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Declaration<'a> {
    pub form: Form,
    /// In lower case, with no leading `::`. It is `class` for classes, and `None` if it is known
    /// only at run time.
    pub type_name: Option<&'a str>,
    #[serde(borrow)]
    bodies: Packed<'a>,
    #[serde(skip)]
    module: Option<&'a str>,
}

/// How many resources a body's title declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Titles {
    AtLeastOne,
    /// None: it is `default`, and gives its attributes to the other bodies.
    Default,
    /// Either of those, or none at all, as an empty array does.
    Unknown,
}

/// `title: attributes`. Defaults, overrides and collectors have one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Body<'a> {
    /// As written, but a class's is a name. Unknown if it could be several.
    #[serde(borrow)]
    pub title: Pattern<'a>,
    pub titles: Titles,
    pub location: Location,
    /// It has `* => hash`, or takes its attributes from a hash in some other way.
    pub splat: bool,
    #[serde(borrow)]
    attributes: Packed<'a>,
}

impl<'a> Body<'a> {
    pub(crate) fn attributes(&self) -> impl Iterator<Item = Attribute<'a>> + use<'a> {
        self.attributes.items()
    }
}

/// `name => value`
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Attribute<'a> {
    pub name: &'a str,
    pub position: Position,
    /// It is given with `+>`, and so keeps the earlier value.
    pub appends: bool,
    /// Its value is a variable that a condition may have tested.
    pub may_be_tested: bool,
    #[serde(borrow)]
    value: Packed<'a>,
}

impl<'a> Attribute<'a> {
    pub(crate) fn location(&self) -> Location {
        Location { position: self.position, length: self.name.len() as u32 }
    }

    pub(crate) fn value(&self) -> Value<'a> {
        self.value.items().next().unwrap_or(Value::Unknown)
    }
}

impl<'a> Declaration<'a> {
    pub(crate) fn bodies(&self) -> impl Iterator<Item = Body<'a>> + use<'a> {
        let module = self.module;
        self.bodies
            .items()
            .map(move |it: Body<'a>| Body { title: it.title.in_module(module), ..it })
    }
}

impl Outline {
    /// The statements that give attributes. `module` is as for [`Self::references`].
    pub(crate) fn declarations<'a>(
        &'a self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Declaration<'a>> {
        self.section(Section::Declarations).items().map(move |it| Declaration { module, ..it })
    }
}

/// The kinds of expression that are a [`Statement`].
pub(super) const STATEMENTS: &[ExprKind] = {
    use ExprKind::*;
    &[Resource, ClassDeclaration, Defaults, Override, Collector, ExportedCollector]
};

/// A resource, class declaration, defaults, override or collector in the tree.
pub(super) struct Statement<'t> {
    expr: Expr<'t>,
    pub form: Form,
    /// In lower case. It is empty if it is known only at run time.
    pub type_name: Cow<'t, str>,
    /// The expression for the type, if that is not written as a name.
    pub computed_type: Option<Expr<'t>>,
}

impl<'t> Statement<'t> {
    pub(super) fn new(file: &File<'t>, expr: Expr<'t>) -> Self {
        let head = expr.first();
        let form = match (expr.kind, expr.parent().kind) {
            (ExprKind::ClassDeclaration, _) => {
                return Self {
                    expr,
                    form: Form::Class,
                    type_name: "class".into(),
                    computed_type: None,
                };
            }
            (ExprKind::Resource, ExprKind::Virtual) => Form::Virtual,
            (ExprKind::Resource, ExprKind::Exported) => Form::Exported,
            (ExprKind::Resource, _) => Form::Resource,
            (ExprKind::Defaults, _) => Form::Defaults,
            (ExprKind::Override, _) => Form::Override,
            (ExprKind::Collector, _) => Form::Collector,
            _ => Form::ExportedCollector,
        };
        let mut name = Pattern::new("");
        let computed_type = match head.indexed_type() {
            Some("Resource") => {
                head.child(1).filter(|it| form.declares() || it.kind == ExprKind::Variable)
            }
            Some(_) if !form.declares() => {
                name = Pattern::new(head.first().text());
                None
            }
            _ if matches!(head.kind, ExprKind::Name | ExprKind::TypeName) => {
                name = Pattern::new(head.text());
                None
            }
            _ => form.declares().then_some(head),
        };
        if let Some(computed) = computed_type.filter(|_| form.declares()) {
            name = only_name(file, computed);
        }
        let is_known = name.0.len() <= MAX_NAME_BYTES
            && !name.0.contains(['\0', '\u{1}'])
            && name.0 != "Resource";
        let type_name = if is_known { name.normalized().0 } else { "".into() };
        Self {
            expr,
            form: if type_name == "class" && form.declares() { Form::Class } else { form },
            type_name,
            computed_type,
        }
    }

    /// The expressions that have its attributes: its bodies, or else itself.
    pub(super) fn bodies(&self) -> impl Iterator<Item = Expr<'t>> + use<'t> {
        let itself = (!self.form.declares()).then_some(self.expr);
        self.expr.children().filter(|it| it.kind == ExprKind::Body).chain(itself)
    }
}

/// The one name that an expression surely stands for, as far as it is known.
fn only_name<'t>(file: &File<'t>, expr: Expr<'t>) -> Pattern<'t> {
    let (mut only, mut count) = (Text::UNKNOWN, 0);
    file.literals.for_each_name(expr, |name, need| {
        (only, count) = (name, count + if need == Need::Certain { 1 } else { 2 });
    });
    if count == 1 { only.without_variables() } else { Pattern::UNKNOWN }
}

/// The expression that says which resources one of a statement's [bodies](Statement::bodies) is for.
fn title_expr(body: Expr<'_>) -> Option<Expr<'_>> {
    let head = body.first();
    match body.kind {
        ExprKind::Body => Some(head),
        ExprKind::Override if head.indexed_type().is_some_and(|it| it != "Resource") => {
            head.child(1).filter(|it| *it == head.last())
        }
        _ => {
            let query = body.child(1).filter(|it| it.kind == ExprKind::Query)?.first();
            (query.kind == ExprKind::Equal && query.first().text() == "title").then(|| query.last())
        }
    }
}

pub(super) fn title_of<'t>(file: &File<'t>, form: Form, body: Expr<'t>) -> Pattern<'t> {
    let title = title_expr(body).map_or(Pattern::UNKNOWN, |it| only_name(file, it));
    if form == Form::Class { title.normalized() } else { title }
}

pub(super) fn titles(file: &File<'_>, body: Expr<'_>) -> Titles {
    let title = body.first();
    // A variable is taken to name a resource, unless the file may set it to `[]` or `default`.
    let may_be_empty = |binding: Expr<'_>| {
        let value = binding.parent().last();
        value.kind == ExprKind::Default
            || value.kind == ExprKind::List && value.children().len() == 0
    };
    let is_something = |it: Expr<'_>| match it.kind {
        ExprKind::Variable => !file.scopes.bindings(it).take(16).any(may_be_empty),
        ExprKind::Index => it.indexed_type().is_none(),
        kind => it.is_literal() || kind == ExprKind::Interpolated,
    };
    match title.kind {
        _ if body.kind != ExprKind::Body => Titles::Unknown,
        ExprKind::Default => Titles::Default,
        _ if title.flatten().all(|it| it.kind != ExprKind::Default)
            && title.flatten().any(is_something) =>
        {
            Titles::AtLeastOne
        }
        _ => Titles::Unknown,
    }
}

/// Unless `is_all_seen`, it also says that any resource or class may be given any attribute.
pub(super) fn find(file: &File<'_>, mut is_all_seen: bool, out: &mut Packer<'_>) {
    let mut bodies = Vec::new();
    let mut buffers = Default::default();
    let mut room = MAX_ITEMS;
    for call in file.tree.of_kind(&[ExprKind::Call, ExprKind::MethodCall]) {
        is_all_seen &= add_call(file, call, out);
    }
    for statement in file.tree.of_kind(STATEMENTS).map(|expr| Statement::new(file, expr)) {
        let Statement { form, type_name, .. } = &statement;
        let is_sound = builtins::attributes(type_name).is_some_and(|names| {
            let mut attributes = statement.bodies().flat_map(Expr::attributes);
            attributes
                .all(|it| it.kind == ExprKind::SplatAttribute || names.contains(it.first().text()))
        });
        if is_sound && matches!(form, Form::Resource | Form::Virtual) {
            continue;
        }
        room = room.saturating_sub(statement.bodies().map(|it| it.children().len()).sum());
        bodies.clear();
        let mut packer = Packer::new(&mut bodies);
        for body in statement.bodies().take(room) {
            add_body(file, *form, body, &mut buffers, &mut packer);
            if !packer.has_room() {
                room = 0;
                break;
            }
        }
        if room == 0 || !out.has_room() {
            is_all_seen = false;
            break;
        }
        let type_name = Some(&**type_name).filter(|it| !it.is_empty());
        out.push(&Declaration { form: *form, type_name, bodies: Packed(&bodies), module: None });
    }
    if !is_all_seen {
        let start = Location { position: Position::START, length: 1 };
        add_splat(Form::Collector, None, Pattern::UNKNOWN, start, out);
        add_splat(Form::Class, Some("class"), Pattern::UNKNOWN, start, out);
    }
}

fn add_body<'t>(
    file: &File<'t>,
    form: Form,
    body: Expr<'t>,
    [attributes, value]: &mut [Vec<u8>; 2],
    out: &mut Packer<'_>,
) {
    attributes.clear();
    let mut packer = Packer::new(attributes);
    let mut size = 0;
    for it in body.attributes().filter(|it| it.kind != ExprKind::SplatAttribute) {
        // Past a size, values count as unknown.
        let value = Packed::of(value, (size < 1 << 20).then(|| file.literals.value(it.last())));
        size += value.0.len();
        packer.push(&Attribute {
            name: it.first().text(),
            position: file.lines.position(it.start()),
            appends: it.kind == ExprKind::AppendAttribute,
            may_be_tested: file.may_be_tested(it.last()),
            value,
        });
    }
    let mut items = title_expr(body).into_iter().flat_map(Expr::flatten);
    let only_title = items.next().filter(|_| items.next().is_none());
    out.push(&Body {
        title: title_of(file, form, body),
        titles: titles(file, body),
        location: file.location(only_title.unwrap_or(body.first())),
        splat: body.find(ExprKind::SplatAttribute).is_some(),
        attributes: Packed(attributes),
    });
}

/// Lists a call such as `create_resources`, and returns whether there was room.
fn add_call<'t>(file: &File<'t>, call: Expr<'t>, out: &mut Packer<'_>) -> bool {
    for name in declared_types(file, call) {
        let title = match (call.function_name(), call.child(2)) {
            (Some("ensure_resource"), Some(title)) => only_name(file, title),
            _ => Pattern::UNKNOWN,
        };
        let (form, title) = if name.0 == "class" {
            (Form::Class, title.normalized())
        } else {
            (Form::Resource, title)
        };
        if !out.has_room() {
            return false;
        }
        add_splat(form, name.exact(), title, file.location(call.child(1).unwrap_or(call)), out);
    }
    true
}

/// The types, in lower case, of which a call such as `create_resources` may declare resources.
pub(super) fn declared_types<'t>(file: &File<'t>, call: Expr<'t>) -> Vec<Pattern<'static>> {
    let mut names = Vec::new();
    if let Some((ReferenceKind::Code(Kind::Resource), ..)) = call.function_name().and_then(names_of)
        && let Some(types) = call.child(1)
    {
        file.literals.for_each_name(types, |name, _| {
            names.push(Pattern::new(not_virtual(&name.pattern(None).0)).normalized().into_owned());
        });
    }
    names
}

/// Lists a statement that may give any attribute.
fn add_splat(
    form: Form,
    type_name: Option<&str>,
    title: Pattern<'_>,
    location: Location,
    out: &mut Packer<'_>,
) {
    let body =
        Body { title, titles: Titles::Unknown, location, splat: true, attributes: Packed(&[]) };
    out.push(&Declaration {
        form,
        type_name,
        bodies: Packed::of(&mut Vec::new(), [body]),
        module: None,
    });
}
