//! The parameters that classes, defined types, functions and templates take, and type aliases.

use serde::{Deserialize, Serialize};

use super::definitions::full_name;
use super::packed::MAX_ITEMS;
use super::types::Words;
use super::{DefinitionKind, File, Outline, Packed, Packer, Pattern, Section, TypeContext, Value};
use crate::puppet::syntax::{Expr, ExprKind, Position};

/// The parameters of a class, a defined type or a function.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Signature<'a> {
    position: Position,
    /// An index into [`Outline::definitions`], always in range. A header has none.
    #[serde(skip)]
    pub definition: usize,
    /// The class that it inherits, whose parameters it does not take.
    pub parent: Option<&'a str>,
    #[serde(borrow)]
    parameters: Packed<'a>,
    #[serde(borrow)]
    constants: Packed<'a>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Parameter<'a> {
    /// Without its `$`.
    pub name: &'a str,
    pub position: Position,
    /// It has no default. Puppet then wants a value even if the type allows `undef`.
    pub required: bool,
    /// It has a `*`, and takes all the other arguments.
    pub is_rest: bool,
    pub is_typed: bool,
    /// Its type and its default.
    #[serde(borrow)]
    values: Packed<'a>,
}

impl<'a> Parameter<'a> {
    /// Unknown if it has none.
    pub(crate) fn declared_type(&self) -> Value<'a> {
        self.values.items().next().unwrap_or(Value::Unknown)
    }

    pub(crate) fn default(&self) -> Option<Value<'a>> {
        (!self.required).then(|| self.values.items().nth(1).unwrap_or(Value::Unknown))
    }

    /// Why it surely refuses a value that is given by name, as the end of a sentence that starts
    /// with its owner. A default stands in for `undef`.
    pub(crate) fn refusal(
        &self,
        value: &Value<'_>,
        context: &dyn TypeContext,
        words: Words,
    ) -> Option<String> {
        if matches!(value, Value::Unknown | Value::Variable(_))
            || !self.required && value.may_be_undef()
        {
            return None;
        }
        let of = self.declared_type();
        Some(self.expects(&of, "is given", &value.mismatch(&of, context, words)?))
    }

    /// The same for its default.
    pub(crate) fn default_refusal(&self, context: &dyn TypeContext) -> Option<String> {
        let mut values =
            self.values.items().take(if self.is_typed && !self.required { 2 } else { 0 });
        let of = values.next()?;
        let default: Value<'_> = values.next()?;
        Some(self.expects(&of, "its default is", &default.mismatch(&of, context, |it| it.brief())?))
    }

    fn expects(&self, of: &Value<'_>, how: &str, given: &str) -> String {
        format!("expects {} for '{}', and {how} {given}", of.brief(), self.name)
    }
}

impl<'a> Signature<'a> {
    pub(crate) fn parameters(&self) -> impl Iterator<Item = Parameter<'a>> + use<'a> {
        self.parameters.items()
    }

    /// For a class such as `web::params`, from which others take their defaults: the name and value
    /// of every assignment in it. Other classes list none.
    pub(crate) fn constants(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
        self.constants.items()
    }
}

impl Outline {
    /// The parameters of each class, defined type and function. A huge file may not list them all.
    pub(crate) fn signatures(&self) -> impl Iterator<Item = Signature<'_>> {
        let signatures = self.section(Section::Signatures).items();
        signatures.map_while(|it: Signature<'_>| {
            Some(Signature { definition: self.definition_at(it.position)?, ..it })
        })
    }

    /// The keys that its classes look up for their parameters, each with the place of its class.
    pub(crate) fn keys_of_parameters(&self) -> Vec<(String, Position)> {
        let mut signatures = vec![None; self.definitions().len()];
        self.signatures().for_each(|it| signatures[it.definition] = Some(it));
        let mut keys = Vec::new();
        for (class, signature) in self.definitions().zip(signatures) {
            let key = |parameter| ([class.name, "::", parameter].concat(), class.position);
            match signature {
                _ if class.kind != DefinitionKind::Class => {}
                Some(signature) => keys.extend(signature.parameters().map(|it| key(it.name))),
                None => keys.push(key("\0")),
            }
        }
        keys
    }

    /// The parameters of a template, or the attributes of a generated resource type.
    pub(crate) fn header(&self) -> Option<Signature<'_>> {
        self.section(Section::Header).items().next()
    }

    /// Each type alias, by its name in lower case.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.section(Section::Aliases).items()
    }
}

/// Returns whether there was room for all.
pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) -> bool {
    let (mut parameters, mut values, mut room) = (Vec::new(), Vec::new(), MAX_ITEMS);
    for definition in file.tree.of_kind(&[ExprKind::Class, ExprKind::Define, ExprKind::Function]) {
        parameters.clear();
        let mut packer = Packer::new(&mut parameters);
        for parameter in definition.parameters() {
            room = room.saturating_sub(1);
            if room == 0 || !packer.has_room() {
                return false;
            }
            add_parameter(file, parameter, &mut values, &mut packer);
        }
        if !out.has_room() {
            return false;
        }
        let parent =
            definition.find(ExprKind::Parent).map(|it| Pattern::new(it.text()).normalized());
        let (position, parent) =
            (file.lines.position(definition.start()), parent.as_ref().map(|it| &*it.0));
        let constants = Packed::of(&mut values, constants_of(file, definition));
        let parameters = Packed(&parameters);
        out.push(&Signature { position, definition: 0, parent, parameters, constants });
    }
    true
}

fn add_parameter<'t>(
    file: &File<'t>,
    parameter: Expr<'t>,
    values: &mut Vec<u8>,
    out: &mut Packer<'_>,
) {
    let parts = [parameter.declared_type(), parameter.default()];
    out.push(&Parameter {
        name: parameter.label().variable_name(),
        position: file.lines.position(parameter.label().start()),
        required: parts[1].is_none(),
        is_rest: parameter.find(ExprKind::Rest).is_some(),
        is_typed: parts[0].is_some(),
        values: Packed::of(
            values,
            parts.map(|it| it.map_or(Value::Unknown, |it| file.literals.value(it))),
        ),
    });
}

pub(super) fn find_header(file: &File<'_>, out: &mut Packer<'_>) {
    let (root, mut parameters, mut values) = (file.tree.root(), Vec::new(), Vec::new());
    let mut packer = Packer::new(&mut parameters);
    for parameter in root.parameters() {
        if !packer.has_room() {
            return;
        }
        add_parameter(file, parameter, &mut values, &mut packer);
    }
    for name in generated_attributes(root.last().first()).unwrap_or_default() {
        let (name, position, values) = (&*name.literal(), Position::START, Packed(&[]));
        packer.push(&Parameter {
            name,
            position,
            required: false,
            is_rest: false,
            is_typed: false,
            values,
        });
    }
    if !parameters.is_empty() {
        let (position, parameters) = (Position::START, Packed(&parameters));
        out.push(&Signature {
            position,
            definition: 0,
            parent: None,
            parameters,
            constants: Packed(&[]),
        });
    }
}

/// The names in `ResourceType3.new(name, [Param(type, name)..], [Param(type, name)..], ..)`, which is
/// what `puppet generate types` writes.
fn generated_attributes(call: Expr<'_>) -> Option<Vec<Expr<'_>>> {
    let mut arguments = call.arguments();
    call.function_name().filter(|it| *it == "new")?;
    arguments.next().filter(|it| it.text() == "Puppet::Resource::ResourceType3")?;
    let attributes = arguments.skip(1).take(2).flat_map(Expr::flatten).take(MAX_ITEMS);
    attributes
        .map(|it| it.child(2).filter(|name| it.kind == ExprKind::Call && name.is_literal()))
        .collect()
}

pub(super) fn find_aliases(file: &File<'_>, out: &mut Packer<'_>) {
    // One with a hash after its value is an object type or a type set.
    let is_plain = |it: &Expr<'_>| it.kind == ExprKind::Alias && it.children().len() == 2;
    for alias in file.tree.root().last().children().filter(is_plain) {
        out.push_if_room(&(full_name(alias), file.literals.value(alias.last())));
    }
}

fn constants_of<'t>(file: &File<'t>, class: Expr<'t>) -> Vec<(&'t str, Value<'t>)> {
    let (mut constants, mut pending) = (Vec::new(), Vec::new());
    // A variable that a class does not set comes from its parent, which is not followed.
    if class.kind == ExprKind::Class
        && full_name(class).ends_with("::params")
        && class.find(ExprKind::Parent).is_none()
        && class.text().len() <= MAX_ITEMS
    {
        pending.extend(class.children());
    }
    while let Some(expr) = pending.pop() {
        for target in
            (expr.kind == ExprKind::Assign).then(|| expr.first().flatten()).into_iter().flatten()
        {
            let is_whole = target == expr.first();
            let value = if is_whole { file.literals.value(expr.last()) } else { Value::Unknown };
            constants.push((target.variable_name(), value));
        }
        pending.extend(expr.children().filter(|it| it.kind != ExprKind::Class));
    }
    constants
}
