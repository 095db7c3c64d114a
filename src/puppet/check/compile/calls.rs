//! Arguments that a function or an EPP template does not take.

use foldhash::HashMap;

use super::FileCheck;
use super::parameters::{Parameters, WRONG_TYPE, closest};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::{Identity, SimpleProblem};
use crate::puppet::graph::{Node, Target};
use crate::puppet::layout::area::Area;
use crate::puppet::name::Kind;
use crate::puppet::outline::{Call, ReferenceKind, Refusal, Text, Value, builtins, refusal};

const WRONG_ARGUMENTS: &str = "wrong-arguments";

impl<'e> FileCheck<'_, 'e> {
    pub(super) fn check_calls(&mut self, node: &'e Node<'e>) {
        let is_judged = |target: &Target<'_>| match target {
            Target::Resolved(file) => !file.area.is_ruby(),
            _ => matches!(target, Target::Builtin | Target::OwnFile),
        };
        let functions = node.edges().filter(|(it, to)| it.kind == Kind::Function && is_judged(to));
        let targets = once_cell::unsync::Lazy::new(|| {
            HashMap::from_iter(functions.map(|(symbol, target)| (symbol.name, target)))
        });
        let rules = self.rules;
        for call in self.source.outline.calls() {
            let (name, kind) = (call.function, Kind::Function);
            let Some(target) = targets.get(name).filter(|_| !self.is_ignored(name)) else {
                continue;
            };
            let defined = match target {
                Target::Resolved(file) => rules.signatures.get(rules, file, kind, name),
                Target::OwnFile => rules.signatures.get(rules, self.source.file, kind, name),
                _ => None,
            };
            let is_builtin = matches!(target, Target::Builtin);
            let own = defined.map(|it| std::slice::from_ref(it.dispatch()));
            let dispatches = if is_builtin { builtins::dispatches(name) } else { own };
            let Some(dispatches) = dispatches else { continue };
            let arguments = call.arguments();
            let (code, why) = match refusal(dispatches, &arguments, rules.types) {
                Some(Refusal::Count(why)) => (WRONG_ARGUMENTS, why),
                Some(Refusal::Type(why)) => (WRONG_TYPE, why),
                None if is_builtin && name == "epp" => {
                    self.check_epp(&call, &arguments);
                    continue;
                }
                None => continue,
            };
            let identity = Identity { code, subject: format!("function {name}") };
            let (place, message) =
                (self.source.place(call.location), format!("the function '{name}' {why}"));
            self.report(SimpleProblem {
                notes: Vec::from_iter(defined.map(|it| it.subject.whereabouts(rules.resolver))),
                awaits: defined.map(|_| (kind, name)),
                ..SimpleProblem::new(self.severity_of_call(&call), place, identity, message)
            });
        }
    }

    fn severity_of_call(&self, call: &Call<'_>) -> Severity {
        if call.is_in_default { Severity::Warning } else { self.max_severity }
    }

    fn check_epp(&mut self, call: &Call<'e>, arguments: &[Value<'e>]) -> Option<()> {
        let (rules, Value::String(name)) = (self.rules, arguments.first()?) else { return None };
        let name = name.clone().pattern(self.source.module());
        let name = ReferenceKind::Epp.name(Text::of_pattern(name.exact()?.to_owned()));
        let name = name.exact().filter(|it| !self.is_ignored(it))?;
        let file =
            rules.resolver.template_file(name).ok()?.filter(|it| it.area == Area::Templates)?;
        self.unless_failed(rules.resolver.code.read(file))?;
        let header = rules.signatures.header(rules, file)?;
        let pairs = match arguments.get(1) {
            Some(Value::Hash(pairs)) => &pairs[..],
            other => other.is_none().then_some(&[][..])?,
        };
        let given = pairs.iter().map(|(key, value)| Some((key.exact()?, value)));
        let given: HashMap<_, _> = given.collect::<Option<_>>()?;
        for (severity, code, key, why, hint) in self.faults_of_epp(header, pairs, &given) {
            let identity = Identity { code, subject: format!("template {name} {key}") };
            let (place, message) =
                (self.source.place(call.location), format!("the template '{name}' {why}"));
            self.report(SimpleProblem {
                notes: hint
                    .into_iter()
                    .chain([header.subject.whereabouts(rules.resolver)])
                    .collect(),
                awaits: file.module.as_deref().map(|it| (Kind::Class, it)),
                ..SimpleProblem::new(
                    severity.min(self.severity_of_call(call)),
                    place,
                    identity,
                    message,
                )
            });
        }
        Some(())
    }

    /// Each has its severity, its code, the parameter, what is wrong, and a hint.
    fn faults_of_epp<'v>(
        &mut self,
        header: &'v Parameters<'e>,
        pairs: &'v [(Value<'e>, Value<'e>)],
        given: &HashMap<&str, &Value<'e>>,
    ) -> Vec<(Severity, &'static str, &'v str, String, Option<String>)> {
        let mut faults = Vec::new();
        for key in pairs.iter().filter_map(|(key, _)| key.exact()) {
            let value = given[key];
            match header.get(key) {
                Some(parameter) => faults.extend(
                    parameter
                        .refusal(value, self.rules.types)
                        .map(|why| (Severity::Error, WRONG_TYPE, key, why, None)),
                ),
                // Puppet drops a key whose value is `undef`.
                None if *value == Value::Undef || key.contains("::") => {}
                None => {
                    let may_be_undef =
                        |it| matches!(it, Value::Unknown | Value::Variable(_) | Value::Undef);
                    let is_sure = !value.clone().alternatives().any(may_be_undef);
                    let meant = self.take_hint().then(|| closest(key, header.names())).flatten();
                    let doubt =
                        (!is_sure).then(|| "the call fails unless the value is `undef`".to_owned());
                    let hint = meant.map(|it| format!("did you mean '{it}'?")).or(doubt);
                    let severity = if is_sure { Severity::Error } else { Severity::Warning };
                    faults.push((
                        severity,
                        WRONG_ARGUMENTS,
                        key,
                        format!("has no parameter '{key}'"),
                        hint,
                    ));
                }
            }
        }
        if let Some(key) = header.needed.iter().find(|it| !given.contains_key(*it)) {
            faults.push((
                Severity::Error,
                WRONG_ARGUMENTS,
                key,
                format!("needs a value for '{key}'"),
                None,
            ));
        }
        let is_unset = |name| given.get(name).is_none_or(|it| **it == Value::Undef);
        if let Some((key, why)) = header.bad_defaults.iter().find(|(name, _)| is_unset(name)) {
            faults.push((Severity::Error, WRONG_TYPE, key, why.clone(), None));
        }
        faults
    }
}
