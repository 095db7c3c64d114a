//! Attributes that one of Puppet's own types, or a generated one, does not have.

use foldhash::HashSet;

use super::FileCheck;
use super::parameters::{ALWAYS_TAKEN, Parameters, closest, is_certain};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::{Identity, SimpleProblem};
use crate::puppet::graph::inventory;
use crate::puppet::layout::area::Area;
use crate::puppet::outline::{Attribute, Declaration, Titles};
use crate::puppet::resolve::Resolver;

/// What a resource type is known to take.
#[derive(Clone, Copy)]
pub(super) enum Known<'a, 'e> {
    Builtin(&'static HashSet<&'static str>),
    Generated(&'a Parameters<'e>),
}

impl<'e> FileCheck<'_, 'e> {
    pub(super) fn check_known_attributes(
        &mut self,
        declaration: &Declaration<'e>,
        type_name: &'e str,
        known: Known<'_, 'e>,
    ) {
        let is_unknown = |it: &&Attribute<'_>| match known {
            Known::Builtin(names) => !names.contains(it.name),
            Known::Generated(names) => {
                names.get(it.name).is_none() && !ALWAYS_TAKEN.contains(&it.name)
            }
        };
        let bodies: Vec<_> = declaration.bodies().collect();
        let declares_any = bodies.iter().any(|it| is_certain(declaration.form, it));
        for body in &bodies {
            let applies = is_certain(declaration.form, body)
                || body.titles == Titles::Default && declares_any;
            for attribute in body.attributes.iter().filter(is_unknown) {
                self.report_attribute(type_name, known, attribute, applies);
            }
        }
    }

    fn report_attribute(
        &mut self,
        type_name: &'e str,
        known: Known<'_, 'e>,
        attribute: &Attribute<'e>,
        applies: bool,
    ) {
        let (name, resolver) = (attribute.name, self.rules.resolver);
        let meant = self.take_hint().then(|| match known {
            Known::Builtin(names) => closest(name, names.iter().copied()),
            Known::Generated(names) => closest(name, names.names().chain(ALWAYS_TAKEN)),
        });
        let mut notes = Vec::from_iter(meant.flatten().map(|it| format!("did you mean '{it}'?")));
        if let Known::Generated(names) = known {
            let path = resolver.code.relative(&names.subject.file.path).display();
            notes.push(format!(
                "Puppet goes by {path}; if that is out of date, run `puppet generate types`"
            ));
        }
        let is_added =
            || self.rules.amendments.is_some_and(|it| it.may_extend_types(resolver, name));
        let doubt = match applies {
            false => Some("the compile fails if this statement comes to apply to a resource"),
            true => is_added().then_some("a module's Ruby may add it to the type"),
        };
        notes.extend(doubt.map(str::to_owned));
        let severity = if doubt.is_some() { Severity::Warning } else { self.max_severity };
        let identity = Identity {
            code: "unknown-attribute",
            subject: format!("attribute {type_name} {name}"),
        };
        let message = format!("the resource type '{type_name}' has no attribute '{name}'");
        let place = self.source.place(attribute.location());
        self.report(SimpleProblem {
            notes,
            ..SimpleProblem::new(severity, place, identity, message)
        });
    }
}

/// The attributes that the modules' Ruby seems to add to types that it does not define, as with
/// `Puppet::Type.type(:file).newparam(:a)`.
pub(super) fn extensions(resolver: &Resolver) -> HashSet<String> {
    let mut names = HashSet::default();
    for file in inventory::files(resolver, &Area::LIBRARIES).found {
        let bytes = resolver.code.files().read(&file.path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let start = if text.contains("newtype") { "." } else { "" };
        for call in
            [format!("{start}newparam"), format!("{start}newproperty"), "newmetaparam".to_owned()]
        {
            let after = text
                .split(&call)
                .skip(1)
                .map(|it| it.trim_start_matches(['(', ' ', ':', '\'', '"']));
            let words =
                after.filter_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_').next());
            names.extend(words.map(str::to_owned));
        }
    }
    names
}
