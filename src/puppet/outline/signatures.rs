//! The parameters that classes, defined types and functions take.

use serde::{Deserialize, Serialize};

use super::packed::MAX_ITEMS;
use super::{File, Outline, Packed, Packer, Pattern, Section, Value};
use crate::puppet::syntax::{Expr, ExprKind, Position};

/// The parameters of a class, a defined type or a function.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Signature<'a> {
    position: Position,
    /// An index into [`Outline::definitions`], always in range.
    #[serde(skip)]
    pub definition: usize,
    /// The class that it inherits, whose parameters it does not take.
    pub parent: Option<&'a str>,
    #[serde(borrow)]
    parameters: Packed<'a>,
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
}

impl<'a> Signature<'a> {
    pub(crate) fn parameters(&self) -> impl Iterator<Item = Parameter<'a>> + use<'a> {
        self.parameters.items()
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
}

/// Returns whether there was room for all.
pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) -> bool {
    let (mut parameters, mut values, mut room) = (Vec::new(), Vec::new(), MAX_ITEMS);
    let has_signature =
        |it: &Expr<'_>| matches!(it.kind, ExprKind::Class | ExprKind::Define | ExprKind::Function);
    for definition in file.tree.exprs().filter(has_signature) {
        parameters.clear();
        let mut packer = Packer::new(&mut parameters);
        for parameter in definition.parameters() {
            room = room.saturating_sub(1);
            if room == 0 || !packer.has_room() {
                return false;
            }
            let parts = [parameter.declared_type(), parameter.default()];
            packer.push(&Parameter {
                name: parameter.label().variable_name(),
                position: file.lines.position(parameter.label().start()),
                required: parameter.default().is_none(),
                is_rest: parameter.find(ExprKind::Rest).is_some(),
                values: Packed::of(
                    &mut values,
                    parts.map(|it| it.map_or(Value::Unknown, |it| file.literals.value(it))),
                ),
            });
        }
        if !out.has_room() {
            return false;
        }
        let parent =
            definition.find(ExprKind::Parent).map(|it| Pattern::new(it.text()).normalized());
        let (position, parent) =
            (file.lines.position(definition.start()), parent.as_ref().map(|it| &*it.0));
        out.push(&Signature { position, definition: 0, parent, parameters: Packed(&parameters) });
    }
    true
}
