//! Where the defaults of parameters lie. Code there runs only if its parameter is not given.

use serde::{Deserialize, Serialize};

use super::{File, Outline, Packer, Section};
use crate::puppet::syntax::{ExprKind, Position};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct DefaultValue<'a> {
    pub parameter: &'a str,
    /// The parameter is a lambda's, and not that of a definition or a template.
    pub is_of_lambda: bool,
    pub start: Position,
    pub end: Position,
}

impl Outline {
    /// In source order. It leaves out a lone literal, and a default that lies within another.
    pub(crate) fn defaults(&self) -> impl Iterator<Item = DefaultValue<'_>> {
        self.section(Section::Defaults).items()
    }
}

pub(super) fn find(file: &File<'_>, out: &mut Packer<'_>) {
    let all = file.tree.of_kind(&[ExprKind::Parameter]).filter_map(|it| it.default());
    let mut all: Vec<_> = all.filter(|it| !it.is_literal()).collect();
    all.sort_by_key(|it| it.start());
    let mut end = 0;
    for default in all {
        if default.start() < end || !out.has_room() {
            continue;
        }
        end = default.span().end;
        let parameter = default.parent();
        out.push(&DefaultValue {
            parameter: parameter.label().variable_name(),
            is_of_lambda: parameter.parent().parent().kind == ExprKind::Lambda,
            start: file.lines.position(default.start()),
            end: file.lines.position(end),
        });
    }
}
