//! What classes and defined types are given: unknown parameters, missing ones, and values and
//! defaults of the wrong type.

use super::prelude::*;
use crate::puppet::facts::ALWAYS_TAKEN;
use crate::puppet::graph::Target;
use crate::puppet::outline::{Attribute, Body, Declaration, Form, Titles, Value};

pub(super) const RULE: Rule =
    Rule { codes: &[UNKNOWN_PARAMETER, MISSING_PARAMETER, WRONG_TYPE], run };
pub(super) const UNKNOWN_PARAMETER: Code = Code("unknown-parameter");
pub(super) const MISSING_PARAMETER: Code = Code("missing-parameter");
pub(super) const WRONG_TYPE: Code = Code("wrong-type");

pub(super) const MAY_NOT_APPLY: &str =
    "the compile fails if this statement comes to apply to a resource";
pub(super) const MAY_BE_ADDED: &str = "a module's Ruby may add it to the type";
/// How many missing parameters one finding names.
const MAX_NAMED: usize = 8;
/// The attributes of a `default` body are checked against this many of a statement's classes.
const MAX_CLASSES: usize = 8;
/// A statement whose bodies may share more attributes than this is taken to share any.
const MAX_SHARED: usize = 256;

/// A place where a class or a defined type is declared or included.
#[derive(Clone, Copy)]
pub(super) struct Use<'a, 'e> {
    pub check: &'a Check<'a, 'e>,
    pub definition: &'a Definition<'e>,
    pub place: Place<'e>,
    /// It is less than an error if the statement may not apply, or something else may give values.
    pub severity: Severity,
}

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    out.in_parallel(&check.files, |file, out| {
        let tested = modules_tested(file);
        for declaration in file.source.declarations() {
            check_statement(check, file, &declaration, &tested, out);
        }
        check_includes(check, file, out);
    });
}

/// The modules in which a file tests for a class that they lack. That is how code tells one version
/// of a module from another, whose parameters may differ.
fn modules_tested<'a>(file: &Judged<'a, '_>) -> HashSet<&'a str> {
    let failing = file.node.indirect.iter().filter(|(test, target)| {
        (test.kind, test.need) == (ReferenceKind::ClassReference, Need::Optional)
            && matches!(target, Some(Target::Missing))
    });
    failing.map(|(test, _)| Name::new(test.name.prefix()).head()).collect()
}

/// Whether a body surely gives its attributes to some resource.
pub(super) fn is_certain(form: Form, body: &Body<'_>) -> bool {
    match form {
        Form::Override => body.title.exact().is_some(),
        _ => form.declares() && body.titles == Titles::AtLeastOne,
    }
}

fn check_statement<'a, 'e>(
    check: &'a Check<'a, 'e>,
    file: &Judged<'_, 'e>,
    declaration: &Declaration<'e>,
    tested: &HashSet<&str>,
    out: &mut Findings<'a>,
) {
    let form = declaration.form;
    let bodies: Vec<_> = declaration.bodies().collect();
    let may_be_default =
        bodies.iter().filter(|it| it.titles != Titles::AtLeastOne && form.declares());
    let shared: HashSet<_> =
        may_be_default.clone().flat_map(Body::attributes).map(|it| it.name).collect();
    let shares_any = shared.len() > MAX_SHARED || may_be_default.clone().any(|it| it.splat);
    let default = bodies.iter().find(|body| body.titles == Titles::Default);
    let mut defaults =
        std::iter::repeat_n(default, if form == Form::Class { MAX_CLASSES } else { 1 });

    for body in bodies.iter().filter(|body| body.titles != Titles::Default) {
        let definition = match form {
            Form::Class => body.title.exact().and_then(|it| check.site.definition(Kind::Class, it)),
            _ => declaration.type_name.and_then(|it| check.site.definition(Kind::Resource, it)),
        };
        let Some(definition) = definition.filter(|it| !check.ignored.matches(it.name)) else {
            continue;
        };
        let is_tested = !tested.is_empty() && tested.contains(Name::new(definition.name).head());
        let severity = if is_certain(form, body) && !is_tested {
            file.max_severity
        } else {
            Severity::Warning
        };
        let used = Use { check, definition, place: file.place(body.location), severity };
        let attributes: Vec<_> = body.attributes().collect();
        let given =
            Lazy::new(|| attributes.iter().map(|it| (it.name, it)).collect::<HashMap<_, _>>());
        let at =
            |attribute: &Attribute<'_>| Use { place: file.place(attribute.location()), ..used };
        for attribute in &attributes {
            at(attribute).check_attribute(attribute, Some((form, body)), out);
        }
        for attribute in defaults.next().flatten().into_iter().flat_map(Body::attributes) {
            let is_replaced = body.splat || given.contains_key(attribute.name);
            at(&attribute).check_attribute(&attribute, (!is_replaced).then_some((form, body)), out);
        }
        if !form.declares() || body.splat || shares_any {
            continue;
        }
        if matches!(form, Form::Resource | Form::Class) {
            let has_value = |name| given.get(name).is_some_and(|it| it.value() != Value::Undef);
            used.check_defaults(|name| shared.contains(name) || has_value(name), out);
        }
        let is_missing = |name: &&str| !given.contains_key(name) && !shared.contains(name);
        // The rest of the site is read only if the statement itself leaves something out.
        if definition.required().iter().any(is_missing) {
            used.report_missing(
                definition.unsupplied(check.site).iter().copied().filter(is_missing),
                false,
                out,
            );
        }
    }
}

/// Checks the classes that are included, and so get their parameters only from Hiera.
fn check_includes<'a, 'e>(check: &'a Check<'a, 'e>, file: &Judged<'_, 'e>, out: &mut Findings<'a>) {
    let in_need = |Symbol { kind, name }: Symbol<'_>, target: &Target<'e>| {
        let (Kind::Class, Target::Resolved(file)) = (kind, target) else { return None };
        check.site.definition_in(file, kind, name).filter(|it| lacks_values(check, it))
    };
    let classes: Vec<_> =
        file.node.edges().map(|(symbol, target)| in_need(symbol, target)).collect();
    let mut uses = Vec::new();
    if classes.iter().any(Option::is_some) {
        let direct = file.source.outline.direct_references();
        uses.extend(direct.filter_map(|it| Some((it.location, (*classes.get(it.symbol?)?)?))));
    }
    for (reference, target) in file.node.indirect.iter().filter(|it| it.0.need == Need::Certain) {
        if let (ReferenceKind::Code(kind), Some(name), Some(target)) =
            (reference.kind, reference.name.exact(), target)
        {
            uses.extend(in_need(Symbol { kind, name }, target).map(|it| (reference.location, it)));
        }
    }
    for (location, class) in uses {
        let runs_first = check.site.runs_first(file.source, location.position);
        check_included(check, class, file.place(location), runs_first, out);
    }
}

/// Whether a class fails unless a declaration gives it some value, and none in sight does.
fn lacks_values<'e>(check: &Check<'_, 'e>, class: &Definition<'e>) -> bool {
    let site = check.site;
    (!class.unsupplied(site).is_empty() || !class.bad_defaults(site).is_empty())
        && !check.ignored.matches(class.name)
        && !site.declarations().may_declare(class.name)
}

/// Checks a class that is included at `place`. Unless that code runs first and every module is
/// installed, a node classifier or code that is out of sight may have declared the class.
pub(super) fn check_included<'a, 'e>(
    check: &'a Check<'a, 'e>,
    definition: &'a Definition<'e>,
    place: Place<'e>,
    runs_first: bool,
    out: &mut Findings<'a>,
) {
    if lacks_values(check, definition) {
        let is_certain = runs_first && !check.site.uninstalled.any();
        let severity = if is_certain { Severity::Error } else { Severity::Warning };
        let used = Use { check, definition, place, severity };
        used.report_missing(definition.unsupplied(check.site).iter().copied(), true, out);
        used.check_defaults(|_| false, out);
    }
}

/// The note that says where the parameters of a definition are.
pub(super) fn whereabouts(check: &Check<'_, '_>, definition: &Definition<'_>) -> String {
    let path = check.shown(&definition.source.file.path);
    format!("its parameters are at {path}:{}", definition.position.line)
}

impl<'a, 'e> Use<'a, 'e> {
    /// `what` is the end of a sentence about the definition, and `parameters` are those at fault.
    fn finding(self, code: Code, what: &str, parameters: &str) -> Finding<'a> {
        let Definition { kind, name, source, .. } = *self.definition;
        let noun = if kind == Kind::Class { "class" } else { "defined type" };
        Finding::new(self.severity, code, self.place, format!("the {noun} '{name}' {what}"))
            .subject(format!("parameter {name} {parameters}"))
            .needs_module(source.module().is_some_and(|it| self.check.site.uninstalled.has(it)))
    }

    pub(super) fn wrong_type(self, parameter: &str, why: &str, doubt: Option<&str>) -> Finding<'a> {
        let finding = self.finding(WRONG_TYPE, why, parameter).doubt(doubt);
        finding.note(whereabouts(self.check, self.definition))
    }

    /// `receiver` is the body whose resources are left with the attribute's value, and its form.
    fn check_attribute(
        self,
        attribute: &Attribute<'e>,
        receiver: Option<(Form, &Body<'e>)>,
        out: &mut Findings<'a>,
    ) {
        let Self { check, definition, severity, .. } = self;
        let name = attribute.name;
        let Some(parameter) = definition.parameter(name) else {
            if !ALWAYS_TAKEN.contains(&name) {
                out.add(
                    self.finding(UNKNOWN_PARAMETER, &format!("has no parameter '{name}'"), name)
                        .reference(definition.kind, definition.name, 1)
                        .hint(move || did_you_mean(name, definition.names().chain(ALWAYS_TAKEN)))
                        .doubt(match severity {
                            Severity::Error => {
                                check.site.may_be_metaparameter(name).then_some(MAY_BE_ADDED)
                            }
                            _ => Some(MAY_NOT_APPLY),
                        })
                        .note(whereabouts(check, definition)),
                );
            }
            return;
        };
        let Some((form, body)) = receiver else { return };
        if !parameter.is_typed || attribute.appends || attribute.may_be_tested {
            return;
        }
        let value = attribute.value();
        let Some(why) = parameter.refusal(&value, check.site, |it| it.brief()) else { return };
        if value.may_be_undef()
            && (!form.declares() || check.site.may_supply(definition.kind, definition.name, name))
        {
            return;
        }
        let is_doubtful = severity < Severity::Error
            || form != Form::Class
                && check.site.declarations().may_add(definition.name, &body.title, name);
        let doubt =
            is_doubtful.then_some("the compile fails if a resource is left with this value");
        out.add(self.wrong_type(name, &why, doubt));
    }

    /// Whether data that is out of sight may give any parameter a value.
    fn may_hide_data(self) -> bool {
        self.definition.kind == Kind::Class && self.check.site.may_hide_data()
    }

    /// Reports the defaults of the wrong type that are left in force.
    fn check_defaults(self, is_given: impl Fn(&'e str) -> bool, out: &mut Findings<'a>) {
        let doubt = (self.severity < Severity::Error || self.may_hide_data())
            .then_some("the compile fails unless something out of sight gives a value");
        for (name, why) in self.definition.bad_defaults(self.check.site) {
            if !is_given(name) {
                out.add(self.wrong_type(name, why, doubt));
            }
        }
    }

    fn report_missing(
        mut self,
        names: impl Iterator<Item = &'e str>,
        is_included: bool,
        out: &mut Findings<'a>,
    ) {
        let Definition { kind, name: owner, .. } = *self.definition;
        let names: Vec<_> = names.take(MAX_NAMED + 1).collect();
        let Some(first) = names.first() else { return };
        let named: Vec<_> = names.iter().take(MAX_NAMED).map(|name| format!("'{name}'")).collect();
        let more = if names.len() > MAX_NAMED { " and more" } else { "" };
        let what = format!("needs a value for {}{more}", named.join(", "));
        let mut notes = vec![format!("no Hiera data of the environment has '{owner}::{first}'")];
        if kind != Kind::Class {
            notes[0] =
                "no resource defaults, override or collector in the environment gives it".into();
        } else if is_included {
            notes[0] += ", and nothing declares the class with parameters";
        }
        if kind == Kind::Class && self.check.site.layout.server.hiera_config.is_none() {
            notes.push(
                "if the server's global layer has it, name that hiera.yaml with --hiera-config"
                    .into(),
            );
        }
        notes.push(whereabouts(self.check, self.definition));
        if self.may_hide_data() {
            self.severity = Severity::Warning;
        }
        out.add(
            self.finding(MISSING_PARAMETER, &what, &names.join(" "))
                .reference(kind, owner, 1)
                .notes(notes),
        );
    }
}
