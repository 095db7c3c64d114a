//! Code that Puppet 7 accepts and Puppet 8 refuses, and code that version 9 of stdlib breaks.
//! Legacy facts are judged with the other variables.

use super::prelude::*;
use crate::puppet::explain::replacement_in_stdlib_9;
use crate::puppet::graph::Target;

pub(super) const RULE: Rule =
    Rule { codes: &[REPEATED_KEY, STRING_AS_NUMBER, REMOVED_IN_STDLIB], run };
const REPEATED_KEY: Code = Code("repeated-key");
const STRING_AS_NUMBER: Code = Code("string-as-number");
const REMOVED_IN_STDLIB: Code = Code("removed-in-stdlib");

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    if check.site.is_for_puppet_7() {
        let templates = check.files.iter().map(|it| &it.node.file).filter(|it| it.is_epp());
        check
            .selection
            .files
            .iter()
            .chain(templates)
            .for_each(|it| repeated_keys(Source::of(it), out));
    }
    for file in &check.files {
        strings_as_numbers(check, file, out);
        removed_in_stdlib(check, file, out);
    }
}

fn repeated_keys(source: Source<'_>, out: &mut Findings<'_>) {
    for key in &source.outline.repeated_keys {
        let message = format!("the hash has the key {} more than once", key.key);
        out.add(
            Finding::warning(REPEATED_KEY, Place::in_code(source, key.location), message)
                .subject(format!("key {}", key.key))
                .note("Puppet 7 takes the last value, and Puppet 8 refuses the file"),
        );
    }
}

fn strings_as_numbers<'e>(check: &Check<'_, 'e>, file: &Judged<'_, 'e>, out: &mut Findings<'_>) {
    for operand in file.source.outline.string_operands() {
        let doubt = match (operand.is_certain, operand.may_convert) {
            (true, true) if check.site.is_for_puppet_7() => {
                Some("Puppet 7 converts it if it can, and Puppet 8 fails")
            }
            (false, true) => {
                Some("if it is a string here, Puppet 7 converts it and Puppet 8 fails")
            }
            (false, false) => Some("if it is a string here, the comparison fails"),
            _ => file.doubt(check.site, operand.location),
        };
        let remedy =
            "convert it with `Integer(..)` or `Float(..)`, or compare versions with `versioncmp`";
        let finding = Finding::error(
            STRING_AS_NUMBER,
            file.place(operand.location),
            "a string is used as a number",
        );
        out.add(finding.note(remedy).doubt(doubt));
    }
}

fn removed_in_stdlib(check: &Check<'_, '_>, file: &Judged<'_, '_>, out: &mut Findings<'_>) {
    let replacement = |(Symbol { kind, name }, target): (Symbol<'_>, &Target<'_>)| match target {
        Target::Resolved(it)
            if it.module.as_deref() == Some("stdlib") && !check.ignored.matches(name) =>
        {
            replacement_in_stdlib_9(kind, name)
        }
        _ => None,
    };
    if file.source.module() == Some("stdlib")
        || file.node.edges().all(|it| replacement(it).is_none())
    {
        return;
    }
    for used in file.source.outline.direct_references().filter(|it| it.guard != Guard::Name) {
        let Some(edge @ (symbol, _)) = used.symbol.and_then(|it| file.node.edge(it)) else {
            continue;
        };
        let Some(replacement) = replacement(edge) else { continue };
        let Symbol { kind, name } = symbol;
        let message =
            format!("version 9 of stdlib removes the {} '{}'", kind.noun(), kind.spell(name));
        let finding = Finding::warning(REMOVED_IN_STDLIB, file.place(used.location), message);
        out.add(finding.subject(symbol.to_string()).note(format!("use {replacement}")));
    }
}
