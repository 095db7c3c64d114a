//! Code that Puppet 7 accepts and Puppet 8 refuses, and code that version 9 of stdlib breaks.
//! Legacy facts are judged with the other variables.

use super::Severity;
use super::compile::MAY_NOT_BE_RENDERED;
use super::options::NamePatterns;
use super::problem::{Identity, Place, Problems, SimpleProblem};
use crate::puppet::explain::replacement_in_stdlib_9;
use crate::puppet::graph::{Node, Target};
use crate::puppet::layout::{Layout, PuppetVersion};
use crate::puppet::load::CodeFile;
use crate::puppet::outline::{Guard, Symbol};

/// `parsed` are all the files that the check covers, and `judged` those that a compile may run.
pub(super) fn check<'e>(
    layout: &Layout,
    parsed: &[&'e CodeFile],
    judged: &[(&'e Node<'e>, Severity)],
    ignored: &NamePatterns,
) -> Problems<'e> {
    let mut problems = Problems::default();
    for file in parsed.iter().filter(|_| layout.puppet == PuppetVersion::V7) {
        repeated_keys(file, &mut problems);
    }
    for &(node, max_severity) in judged {
        strings_as_numbers(layout.puppet, node, max_severity, &mut problems);
        removed_in_stdlib(node, ignored, &mut problems);
    }
    problems
}

fn repeated_keys<'e>(file: &'e CodeFile, problems: &mut Problems<'e>) {
    let outline = file.loaded().and_then(|loaded| loaded.outline());
    for key in outline.into_iter().flat_map(|outline| &outline.repeated_keys) {
        let identity = Identity { code: "repeated-key", subject: format!("key {}", key.key) };
        let message = format!("the hash has the key {} more than once", key.key);
        let place = Place::at(&file.path, key.location);
        problems.add(SimpleProblem {
            notes: vec!["Puppet 7 takes the last value, and Puppet 8 refuses the file".to_owned()],
            ..SimpleProblem::new(Severity::Warning, place, identity, message)
        });
    }
}

fn strings_as_numbers<'e>(
    puppet: PuppetVersion,
    node: &Node<'e>,
    max_severity: Severity,
    problems: &mut Problems<'e>,
) {
    for operand in node.code().into_iter().flat_map(|outline| outline.string_operands()) {
        let doubt = match (operand.is_certain, operand.may_convert) {
            (true, true) if puppet == PuppetVersion::V7 => {
                Some("Puppet 7 converts it if it can, and Puppet 8 fails")
            }
            (false, true) => {
                Some("if it is a string here, Puppet 7 converts it and Puppet 8 fails")
            }
            (false, false) => Some("if it is a string here, the comparison fails"),
            _ => (max_severity < Severity::Error).then_some(MAY_NOT_BE_RENDERED),
        };
        let severity = if doubt.is_some() { Severity::Warning } else { Severity::Error };
        let place = Place::at(&node.file.path, operand.location);
        let (identity, message) =
            (Identity::of_file("string-as-number"), "a string is used as a number");
        let remedy =
            "convert it with `Integer(..)` or `Float(..)`, or compare versions with `versioncmp`";
        problems.add(SimpleProblem {
            notes: [remedy].into_iter().chain(doubt).map(str::to_owned).collect(),
            ..SimpleProblem::new(severity, place, identity, message.to_owned())
        });
    }
}

fn removed_in_stdlib<'e>(node: &Node<'e>, ignored: &NamePatterns, problems: &mut Problems<'e>) {
    let is_of_stdlib = |file: &CodeFile| file.module.as_deref() == Some("stdlib");
    let replacement = |(symbol, target): (Symbol<'_>, &Target<'_>)| match target {
        Target::Resolved(file) if is_of_stdlib(file) && !ignored.matches(symbol.name) => {
            replacement_in_stdlib_9(symbol.kind, symbol.name)
        }
        _ => None,
    };
    if is_of_stdlib(node.file) || node.edges().all(|edge| replacement(edge).is_none()) {
        return;
    }
    let uses = node.code().into_iter().flat_map(|outline| outline.direct_references());
    for used in uses.filter(|it| it.guard != Guard::Name) {
        let Some(edge @ (symbol, _)) = used.symbol.and_then(|it| node.edge(it)) else { continue };
        let Some(replacement) = replacement(edge) else { continue };
        let identity = Identity::of_name("removed-in-stdlib", symbol);
        let (noun, name) = (symbol.kind.noun(), symbol.kind.spell(symbol.name));
        let message = format!("version 9 of stdlib removes the {noun} '{name}'");
        let place = Place::at(&node.file.path, used.location);
        problems.add(SimpleProblem {
            notes: vec![format!("use {replacement}")],
            ..SimpleProblem::new(Severity::Warning, place, identity, message)
        });
    }
}
