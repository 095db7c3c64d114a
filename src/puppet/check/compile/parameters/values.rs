//! Values and defaults that are not of the types of their parameters.

use foldhash::HashSet;

use super::{FileCheck, Parameters, Subject};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::{Identity, Place, SimpleProblem};
use crate::puppet::name::Kind;
use crate::puppet::outline::{Body, Form};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Location;

pub(in crate::puppet::check::compile) const WRONG_TYPE: &str = "wrong-type";

impl<'e> FileCheck<'_, 'e> {
    /// Judges what `giver` gives to the resources of `body`. It is `body`, or the `default` body.
    pub(super) fn check_values(
        &mut self,
        parameters: &Parameters<'e>,
        form: Form,
        body: &Body<'e>,
        giver: &Body<'e>,
        severity: Severity,
    ) {
        let (rules, subject, is_default) =
            (self.rules, parameters.subject, !std::ptr::eq(body, giver));
        if is_default && body.splat {
            return;
        }
        let replaced: HashSet<_> =
            body.attributes.iter().take_while(|_| is_default).map(|it| it.name).collect();
        for attribute in giver.attributes.iter().filter(|it| !it.appends && !it.may_be_tested) {
            let name = attribute.name;
            let Some(parameter) = parameters.get(name).filter(|it| it.is_typed) else { continue };
            let value = attribute.value();
            let Some(why) = parameter.refusal(&value, rules.types) else { continue };
            let is_unset =
                value.may_be_undef() && (!form.declares() || subject.may_be_supplied(rules, name));
            if is_unset || replaced.contains(name) {
                continue;
            }
            let is_overridden = form != Form::Class
                && rules
                    .amendments
                    .is_some_and(|it| it.may_override(subject.name, &body.title, name));
            let doubt = (severity < Severity::Error || is_overridden)
                .then_some("the compile fails if a resource is left with this value");
            let place = self.source.place(attribute.location());
            self.report(subject.wrong_type(rules.resolver, (name, &why), doubt, place));
        }
    }

    /// Reports the bad defaults that a statement leaves in force.
    pub(super) fn check_defaults(
        &mut self,
        parameters: &Parameters<'e>,
        is_given: impl Fn(&str) -> bool,
        severity: Severity,
        location: Location,
    ) {
        let (resolver, place) = (self.rules.resolver, self.source.place(location));
        for default in parameters.bad_defaults.iter().filter(|(name, _)| !is_given(name)) {
            self.report(parameters.subject.bad_default(resolver, default, severity, place));
        }
    }
}

impl<'e> Subject<'e> {
    pub(super) fn bad_default(
        self,
        resolver: &Resolver,
        (name, why): &(&str, String),
        severity: Severity,
        place: Place<'e>,
    ) -> SimpleProblem<'e> {
        let hiera = resolver.hiera_seen().filter(|_| self.kind == Kind::Class);
        let doubt = (severity < Severity::Error || hiera.is_some_and(|it| it.may_lack_global()))
            .then_some("the compile fails unless something out of sight gives a value");
        self.wrong_type(resolver, (name, why), doubt, place)
    }

    /// It is an error unless there is a doubt.
    pub(in crate::puppet::check::compile) fn wrong_type(
        self,
        resolver: &Resolver,
        (name, why): (&str, &str),
        doubt: Option<&str>,
        place: Place<'e>,
    ) -> SimpleProblem<'e> {
        let severity = if doubt.is_some() { Severity::Warning } else { Severity::Error };
        let identity =
            Identity { code: WRONG_TYPE, subject: format!("parameter {} {name}", self.name) };
        let message = format!("the {} '{}' {why}", self.noun(), self.name);
        SimpleProblem {
            notes: doubt
                .map(str::to_owned)
                .into_iter()
                .chain([self.whereabouts(resolver)])
                .collect(),
            awaits: Some((Kind::Class, self.name)),
            ..SimpleProblem::new(severity, place, identity, message)
        }
    }
}
