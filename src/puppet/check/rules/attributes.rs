//! Attributes that one of Puppet's own types, or a generated one, does not have.

use super::parameters::{MAY_BE_ADDED, MAY_NOT_APPLY, is_certain};
use super::prelude::*;
use crate::puppet::facts::ALWAYS_TAKEN;
use crate::puppet::outline::{Declaration, Form, Titles, builtins};
use crate::puppet::site::Resolution;

pub(super) const RULE: Rule = Rule { codes: &[UNKNOWN_ATTRIBUTE], run };
pub(super) const UNKNOWN_ATTRIBUTE: Code = Code("unknown-attribute");

/// What a resource type is known to take.
#[derive(Clone, Copy)]
enum Known<'a, 'e> {
    Builtin(&'static HashSet<&'static str>),
    Generated(&'a Definition<'e>),
}

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    out.in_parallel(&check.files, |file, out| {
        for declaration in file.source.declarations().filter(|it| it.form != Form::Class) {
            let Some(type_name) = declaration.type_name else { continue };
            let known = match check.site.resolve(Kind::Resource, type_name) {
                Resolution::Builtin => builtins::attributes(type_name).map(Known::Builtin),
                Resolution::File(it) if it.area == Area::Generated => {
                    check.site.header(it).map(Known::Generated)
                }
                _ => None,
            };
            if let Some(known) = known
                && !check.ignored.matches(type_name)
            {
                check_statement(check, file, &declaration, known, out);
            }
        }
    });
}

fn check_statement<'a, 'e>(
    check: &'a Check<'a, 'e>,
    file: &Judged<'_, 'e>,
    declaration: &Declaration<'e>,
    known: Known<'a, 'e>,
    out: &mut Findings<'a>,
) {
    let type_name = declaration.type_name.unwrap_or_default();
    let is_known = |name| match known {
        Known::Builtin(names) => names.contains(name),
        Known::Generated(it) => it.parameter(name).is_some() || ALWAYS_TAKEN.contains(&name),
    };
    let declares_any = declaration.bodies().any(|it| is_certain(declaration.form, &it));
    for body in declaration.bodies() {
        let applies =
            is_certain(declaration.form, &body) || body.titles == Titles::Default && declares_any;
        for attribute in body.attributes().filter(|it| !is_known(it.name)) {
            let name = attribute.name;
            let message = format!("the resource type '{type_name}' has no attribute '{name}'");
            let place = file.place(attribute.location());
            let finding = Finding::new(file.max_severity, UNKNOWN_ATTRIBUTE, place, message);
            let finding = match known {
                Known::Builtin(names) => {
                    finding.hint(move || did_you_mean(name, names.iter().copied()))
                }
                Known::Generated(it) => {
                    let path = check.shown(&it.source.file.path);
                    finding.hint(move || did_you_mean(name, it.names().chain(ALWAYS_TAKEN))).note(format!(
                        "Puppet goes by {path}; if that is out of date, run `puppet generate types`"
                    ))
                }
            };
            let doubt = match applies {
                false => Some(MAY_NOT_APPLY),
                true => check.site.may_ruby_add(name).then_some(MAY_BE_ADDED),
            };
            out.add(finding.subject(format!("attribute {type_name} {name}")).doubt(doubt));
        }
    }
}
