//! Arguments that a function or an EPP template does not take, and operands that an operator does not.

use super::parameters::{WRONG_TYPE, whereabouts};
use super::paths::module_of;
use super::prelude::*;
use crate::puppet::graph::Target;
use crate::puppet::outline::{Refusal, Text, Value, builtins, refusal};
use crate::puppet::syntax::Location;

pub(super) const RULE: Rule = Rule { codes: &[WRONG_ARGUMENTS, WRONG_TYPE], run };
const WRONG_ARGUMENTS: Code = Code("wrong-arguments");

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    out.in_parallel(&check.files, |file, out| {
        let functions = file.node.edges().filter(|(symbol, _)| symbol.kind == Kind::Function);
        let targets =
            Lazy::new(|| HashMap::from_iter(functions.map(|(it, target)| (it.name, target))));
        for misuse in file.source.outline.misuses() {
            let (code, noun) = if misuse.is_argument {
                (WRONG_ARGUMENTS, "function")
            } else {
                (WRONG_TYPE, "operator")
            };
            let severity = if misuse.is_certain { Severity::Error } else { Severity::Warning };
            let finding = Finding::new(severity, code, file.place(misuse.location), misuse.message);
            if !check.ignored.matches(misuse.subject) {
                let finding = finding.subject(format!("{noun} {}", misuse.subject));
                out.add(finding.doubt(file.doubt(check.site, misuse.location)));
            }
        }
        for call in file.source.outline.calls().filter(|it| !check.ignored.matches(it.function)) {
            let name = call.function;
            let defined = match targets.get(name) {
                Some(Target::Resolved(it)) if !it.area.is_ruby() => Some(*it),
                Some(Target::OwnFile) => Some(file.source.file),
                Some(Target::Builtin) => None,
                _ => continue,
            };
            let definition =
                defined.and_then(|it| check.site.definition_in(it, Kind::Function, name));
            let dispatches = match defined {
                Some(_) => definition.map(|it| std::slice::from_ref(it.dispatch())),
                None => builtins::dispatches(name),
            };
            let Some(dispatches) = dispatches else { continue };
            let arguments = call.arguments();
            let (code, why) = match refusal(dispatches, &arguments, check.site) {
                Some(Refusal::Count(why)) => (WRONG_ARGUMENTS, why),
                Some(Refusal::Type(why)) => (WRONG_TYPE, why),
                None if defined.is_none() && name == "epp" => {
                    check_epp(check, file, &arguments, call.location, out);
                    continue;
                }
                None => continue,
            };
            out.add(
                Finding::error(
                    code,
                    file.place(call.location),
                    format!("the function '{name}' {why}"),
                )
                .doubt(file.doubt(check.site, call.location))
                .subject(format!("function {name}"))
                .needs_module(defined.is_some() && check.site.could_install(Kind::Function, name))
                .notes(definition.map(|it| whereabouts(check, it))),
            );
        }
    });
}

/// `None` if the template, its parameters or the keys that it is given are not known.
fn check_epp<'a, 'e>(
    check: &'a Check<'a, 'e>,
    file: &Judged<'_, 'e>,
    arguments: &[Value<'e>],
    location: Location,
    out: &mut Findings<'a>,
) -> Option<()> {
    let site = check.site;
    let Value::String(name) = arguments.first()? else { return None };
    let name = name.clone().pattern(file.source.module());
    let name = ReferenceKind::Epp.name(Text::of_pattern(name.exact()?.to_owned()));
    let name = name.exact().filter(|it| !check.ignored.matches(module_of(it)))?;
    let template = site.ok(check.resolver.template_file(name))??;
    let header = site.header(template)?;
    let pairs = match arguments.get(1) {
        Some(Value::Hash(pairs)) => &pairs[..],
        Some(_) => return None,
        None => &[],
    };
    let given = pairs.iter().map(|(key, value)| Some((key.exact()?, value)));
    let given: HashMap<_, _> = given.collect::<Option<_>>()?;
    let finding = |code, key: &str, why: &str| {
        Finding::error(code, file.place(location), format!("the template '{name}' {why}"))
            .doubt(file.doubt(site, location))
            .subject(format!("template {name} {key}"))
            .needs_module(site.could_install(Kind::Class, module_of(name)))
    };
    let mut report = |finding: Finding<'a>| out.add(finding.note(whereabouts(check, header)));

    for key in pairs.iter().filter_map(|(key, _)| key.exact()) {
        let value = given[key];
        if let Some(parameter) = header.parameter(key) {
            if let Some(why) = parameter.refusal(value, site, |it| it.brief()) {
                report(finding(WRONG_TYPE, key, &why));
            }
        // Puppet drops a key whose value is `undef`.
        } else if *value != Value::Undef && !key.contains("::") {
            let may_be_undef =
                |it| matches!(it, Value::Unknown | Value::Variable(_) | Value::Undef);
            let doubt = value.clone().alternatives().any(may_be_undef);
            let written = key.to_owned();
            report(
                finding(WRONG_ARGUMENTS, key, &format!("has no parameter '{key}'"))
                    .hint(move || did_you_mean(&written, header.names()))
                    .doubt(doubt.then_some("the call fails unless the value is `undef`")),
            );
        }
    }
    if let Some(key) = header.required().iter().find(|it| !given.contains_key(*it)) {
        report(finding(WRONG_ARGUMENTS, key, &format!("needs a value for '{key}'")));
    }
    let is_unset = |name| given.get(name).is_none_or(|it| **it == Value::Undef);
    if let Some((key, why)) = header.bad_defaults(site).iter().find(|(name, _)| is_unset(name)) {
        report(finding(WRONG_TYPE, key, why));
    }
    Some(())
}
