//! Attributes that a class or a defined type does not take, and required ones that it is not given.

pub(super) mod listed;
mod problems;
mod signatures;
mod values;

use foldhash::HashSet;

pub(super) use signatures::{Parameters, Signatures, Subject, closest};
pub(super) use values::WRONG_TYPE;

use self::problems::{MissingParameters, UnknownParameter};
use super::FileCheck;
use super::attributes::Known;
use crate::puppet::check::Severity;
use crate::puppet::check::problem::Place;
use crate::puppet::graph::{Node, Target};
use crate::puppet::layout::area::Area;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{
    Attribute, Body, Declaration, DefinitionKind, Form, Need, ReferenceKind, Symbol, Titles, Value,
};
use crate::puppet::outline::{Holders, Reference, builtins};
use crate::puppet::resolve::Origin;

/// What every class and defined type takes: its name, and Puppet's metaparameters.
pub(super) const ALWAYS_TAKEN: [&str; 12] = [
    "alias",
    "audit",
    "before",
    "loglevel",
    "name",
    "noop",
    "notify",
    "require",
    "schedule",
    "stage",
    "subscribe",
    "tag",
];
/// How many missing parameters one problem names.
const MOST_NAMED: usize = 8;
/// The attributes of a `default` body are checked against this many of a statement's classes.
const MOST_CLASSES: usize = 8;

/// What a resource type takes, if that is known.
#[derive(Clone, Copy)]
enum Takes<'a, 'e> {
    Parameters(&'a Parameters<'e>),
    Attributes(Known<'a, 'e>),
}

/// The attributes that the bodies of one statement may get from its `default` body.
#[derive(Default)]
struct Shared<'e> {
    names: HashSet<&'e str>,
    any: bool,
}

impl<'a, 'e> FileCheck<'a, 'e> {
    pub(super) fn check_parameters(&mut self, node: &'e Node<'e>) {
        let tested = modules_tested(node);
        // Statements of one type often follow each other.
        let mut last = None;
        for declaration in self.source.outline.declarations(self.source.module()) {
            let Some(type_name) = declaration.type_name else { continue };
            if declaration.form == Form::Class {
                self.check_statement(&declaration, None, &tested);
                continue;
            }
            let takes = match last {
                Some((name, takes)) if name == type_name => takes,
                _ => self.takes(Kind::Resource, type_name),
            };
            last = Some((type_name, takes));
            match takes {
                Some(Takes::Parameters(it)) => {
                    self.check_statement(&declaration, Some(it), &tested)
                }
                Some(Takes::Attributes(it)) => {
                    self.check_known_attributes(&declaration, type_name, it)
                }
                None => {}
            }
        }
        self.check_includes(node);
    }

    fn takes(&mut self, kind: Kind, name: &str) -> Option<Takes<'a, 'e>> {
        let (rules, resolver) = (self.rules, self.rules.resolver);
        let origin = resolver.private_loader(None).and_then(|it| resolver.resolve(it, kind, name));
        Some(match self.unless_failed(origin)?.filter(|_| !self.is_ignored(name))? {
            Origin::Builtin => Takes::Attributes(Known::Builtin(builtins::attributes(name)?)),
            Origin::File(file) if file.area == Area::Generated => {
                self.unless_failed(resolver.code.read(file))?;
                Takes::Attributes(Known::Generated(rules.signatures.header(rules, file)?))
            }
            Origin::File(file) => Takes::Parameters(rules.signatures.get(rules, file, kind, name)?),
        })
    }

    /// `of_type` is `None` if the statement declares classes.
    fn check_statement(
        &mut self,
        declaration: &Declaration<'e>,
        of_type: Option<&'a Parameters<'e>>,
        tested: &HashSet<&str>,
    ) {
        let form = declaration.form;
        let bodies: Vec<_> = declaration.bodies().collect();
        let mut shared = Shared::default();
        for body in bodies.iter().filter(|body| body.titles != Titles::AtLeastOne) {
            shared.names.extend(body.attributes.iter().map(|attribute| attribute.name));
            shared.any |= body.splat;
        }
        let default = bodies.iter().find(|body| body.titles == Titles::Default);
        let mut default_checks = if form == Form::Class { MOST_CLASSES } else { 1 };
        let mut lacking = None;
        for body in bodies.iter().filter(|body| body.titles != Titles::Default) {
            let of_class = || match self.takes(Kind::Class, body.title.exact()?)? {
                Takes::Parameters(parameters) => Some(parameters),
                Takes::Attributes(_) => None,
            };
            let Some(parameters) = of_type.or_else(of_class) else { continue };
            let severity = |check: &Self| match is_certain(form, body)
                && !tested.contains(Name::new(parameters.subject.name).head())
            {
                true => check.max_severity,
                false => Severity::Warning,
            };
            self.check_attributes(parameters, body, &severity);
            self.check_values(parameters, form, body, body, severity(self));
            if let Some(default) = default.filter(|_| default_checks > 0) {
                default_checks -= 1;
                self.check_attributes(parameters, default, &severity);
                self.check_values(parameters, form, body, default, severity(self));
            }
            if !form.declares() || body.splat || shared.any {
                continue;
            }
            if matches!(form, Form::Resource | Form::Class) {
                let is_given = |name: &str| {
                    let gives = |it: &Attribute<'_>| it.name == name && it.value() != Value::Undef;
                    shared.names.contains(name) || body.attributes.iter().any(gives)
                };
                self.check_defaults(parameters, is_given, severity(self), body.location);
            }
            let unshared = || {
                // No body has more attributes than this, so the rest cannot be among the first missing.
                let longest = if form == Form::Class {
                    body.attributes.len()
                } else {
                    bodies.iter().map(|it| it.attributes.len()).max().unwrap_or(0)
                };
                let needed = parameters.needed.iter().filter(|name| !shared.names.contains(*name));
                needed.take(longest + MOST_NAMED + 1).copied().collect::<Vec<_>>()
            };
            let lacking = if form == Form::Class {
                lacking.insert(unshared())
            } else {
                lacking.get_or_insert_with(unshared)
            };
            let missing = not_given(lacking, body);
            if !missing.is_empty() {
                let place = self.source.place(body.location);
                self.report_missing(parameters.subject, missing, (severity(self), place), false);
            }
        }
    }

    fn check_attributes(
        &mut self,
        parameters: &Parameters<'e>,
        body: &Body<'e>,
        severity: &impl Fn(&Self) -> Severity,
    ) {
        for attribute in &body.attributes {
            let name = attribute.name;
            if parameters.get(name).is_none() && !ALWAYS_TAKEN.contains(&name) {
                let names = parameters.names().chain(ALWAYS_TAKEN);
                let near_miss = self.take_hint().then(|| closest(name, names)).flatten();
                let place = self.source.place(attribute.location());
                let (resolver, subject) = (self.rules.resolver, parameters.subject);
                self.report(UnknownParameter {
                    resolver,
                    subject,
                    name,
                    near_miss,
                    severity: severity(self),
                    place,
                });
            }
        }
    }

    /// Checks the classes that are included, and so get their parameters only from Hiera.
    fn check_includes(&mut self, node: &'e Node<'e>) {
        let (rules, outline) = (self.rules, self.source.outline);
        let in_need = |(Symbol { kind, name }, target): (Symbol<'_>, &Target<'e>)| {
            let (Kind::Class, Target::Resolved(file)) = (kind, target) else { return None };
            let parameters = rules.signatures.get(rules, file, kind, name)?;
            let may_be_declared = || rules.amendments.is_some_and(|it| it.may_declare(name));
            (parameters.lacks_values() && !may_be_declared() && !self.is_ignored(name))
                .then_some(parameters)
        };
        let classes: Vec<_> = node.edges().map(in_need).collect();
        let has_any = classes.iter().any(Option::is_some);
        let direct = outline.direct_references().take_while(|_| has_any);
        let direct = direct.filter_map(|it| Some((it.location, (*classes.get(it.symbol?)?)?)));
        let indirect = node.indirect.iter().filter_map(
            |(Reference { kind, name, need, location, .. }, target)| {
                let (ReferenceKind::Code(kind), Need::Certain) = (*kind, need) else { return None };
                Some((
                    *location,
                    in_need((Symbol { kind, name: name.exact()? }, target.as_ref()?))?,
                ))
            },
        );
        let (uses, holders): (Vec<_>, _) = (
            direct.chain(indirect).collect(),
            once_cell::unsync::Lazy::new(|| Holders::new(outline)),
        );
        for (used, parameters) in uses {
            // A node classifier may declare the class with its parameters, but only after the top
            // level of the main manifest and the node's definition have run.
            let is_node = |index| outline.definition(index).kind == DefinitionKind::Node;
            let runs_first =
                self.source.file.area == Area::Main && holders.at(used.position).all(is_node);
            // So may the code of a module that is not installed.
            let is_whole = rules.resolver.code.layout.uninstalled().is_ok_and(|it| !it.any());
            let severity = if runs_first && is_whole { Severity::Error } else { Severity::Warning };
            let missing = Vec::from_iter(parameters.needed.iter().take(MOST_NAMED + 1).copied());
            if !missing.is_empty() {
                self.report_missing(
                    parameters.subject,
                    missing,
                    (severity, self.source.place(used)),
                    true,
                );
            }
            self.check_defaults(parameters, |_| false, severity, used);
        }
    }

    fn report_missing(
        &mut self,
        subject: Subject<'e>,
        names: Vec<&'e str>,
        (severity, place): (Severity, Place<'e>),
        is_included: bool,
    ) {
        let resolver = self.rules.resolver;
        self.report(MissingParameters { resolver, subject, names, is_included, severity, place });
    }
}

/// Whether a body surely gives its attributes to some resource.
pub(super) fn is_certain(form: Form, body: &Body<'_>) -> bool {
    match form {
        Form::Override => body.title.exact().is_some(),
        _ => form.declares() && body.titles == Titles::AtLeastOne,
    }
}

/// The modules in which a file tests for a class that they lack. That is how code tells one version
/// of a module from another, whose parameters may differ.
fn modules_tested<'e>(node: &'e Node<'e>) -> HashSet<&'e str> {
    let failing = node.indirect.iter().filter(|(test, target)| {
        matches!(
            (test.kind, test.need, target),
            (ReferenceKind::ClassReference, Need::Optional, Some(Target::Missing))
        )
    });
    failing.map(|(test, _)| Name::new(test.name.prefix()).head()).collect()
}

/// The first few of `needed` that a body does not give.
fn not_given<'e>(needed: &[&'e str], body: &Body<'e>) -> Vec<&'e str> {
    if needed.is_empty() {
        return Vec::new();
    }
    let given: HashSet<_> = body.attributes.iter().map(|attribute| attribute.name).collect();
    needed.iter().filter(|name| !given.contains(*name)).take(MOST_NAMED + 1).copied().collect()
}
