//! Variables that nothing sets, that are set twice, or that are legacy facts.
//!
//! Each file's outline has only the uses that the file cannot vouch for. Those that no class sets
//! are *suspects*, and only if there are any is the whole site searched for what else may set them.

mod suspects;

use std::collections::BTreeMap;

use self::suspects::Suspect;
use super::prelude::*;
use crate::puppet::check::selection::ONLY_BY_DEFAULT;
use crate::puppet::check::uses::UNDEF_ON_7;
use crate::puppet::explain::Spelling;
use crate::puppet::facts::LegacyFact;
use crate::puppet::name::split_last;
use crate::puppet::outline::{Access, DefinitionKind, HOLE, Scope, VariableUse};

pub(super) const RULE: Rule =
    Rule { codes: &[UNKNOWN_VARIABLE, LEGACY_FACT, REASSIGNED_VARIABLE, FORWARD_REFERENCE], run };
pub(super) const UNKNOWN_VARIABLE: Code = Code("unknown-variable");
const LEGACY_FACT: Code = Code("legacy-fact");
const REASSIGNED_VARIABLE: Code = Code("reassigned-variable");
const FORWARD_REFERENCE: Code = Code("forward-reference");

const SET_BY_RUBY: &str = "Ruby or an external fact of this site computes names, and may set it";
const SET_BY_UNINSTALLED: &str = "a module that is not installed may set it";
/// How many variables are searched for a near miss.
const MAX_COMPARED: usize = 4096;

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for suspect in suspects::find(check) {
        let name = suspect.used.name;
        match (suspect.used.access, split_last(name), LegacyFact::named(name)) {
            (Access::Reassigns(line), ..) => out.add(reassigned(&suspect, line)),
            (Access::Forward, ..) => {
                forward(check.site, &suspect).into_iter().for_each(|it| out.add(it))
            }
            (_, Some((class, _)), _) if check.is_unjudged(Kind::Class, class) => {}
            (_, Some((class, variable)), _) => {
                out.add(of_class(check.site, &suspect, class, variable))
            }
            (_, _, Some(fact)) => out.add(legacy(check.site, &suspect, fact)),
            (access, ..) => {
                let setters = check.site.setters();
                let is_fact = setters.keys.contains(name) || setters.words.contains(name);
                // Any module may have a fact, but a name with no `::` is more often a slip.
                let needs_module =
                    access != Access::Local && check.is_unjudged(Kind::Function, name);
                let subject = format_args!("variable {name}");
                if !is_fact
                    && !needs_module
                    && !out.excuses(
                        Severity::Warning,
                        UNKNOWN_VARIABLE,
                        suspect.place.path,
                        subject,
                    )
                {
                    by_name.entry(name).or_default().push(suspect);
                }
            }
        }
    }
    by_name.into_values().for_each(|uses| out.add(unknown(check.site, &uses)));
}

fn finding<'a>(suspect: &Suspect<'_>, code: Code, message: String) -> Finding<'a> {
    Finding::error(code, suspect.place, message).subject(format!("variable {}", suspect.used.name))
}

/// A module's checkout always lacks its dependencies, and they are no reason to pass.
fn lacks_modules(site: &Site<'_>) -> bool {
    site.layout.checkout.is_none() && site.uninstalled.any()
}

/// Why a read of an unset variable may not fail, for reasons that hold of any.
fn common_doubt<'e>(site: &Site<'e>, suspect: &Suspect<'e>) -> Option<&'static str> {
    Some(match suspect.code {
        _ if site.is_for_puppet_7() => UNDEF_ON_7,
        _ if site.setters().sets_any => SET_BY_RUBY,
        None if suspect.max_severity < Severity::Error => {
            "Puppet 8 fails when it looks up this value"
        }
        _ if suspect.max_severity < Severity::Error => MAY_NOT_BE_RENDERED,
        Some((_, scope)) => {
            let default = suspect.default(site)?;
            if !default.is_of_lambda && is_default_used(site, scope, &[default.parameter]) {
                return None;
            }
            ONLY_BY_DEFAULT
        }
        _ => return None,
    })
}

/// Whether some statement surely leaves all of these parameters of a scope to their defaults.
fn is_default_used(site: &Site<'_>, scope: Scope<'_>, parameters: &[&str]) -> bool {
    let kind = scope.kind.and_then(DefinitionKind::supplies);
    kind.is_some_and(|kind| site.surely_leaves_out(kind, scope.name, parameters))
}

fn legacy<'e>(site: &Site<'e>, suspect: &Suspect<'e>, fact: LegacyFact<'_>) -> Finding<'static> {
    let Suspect { used, code, .. } = suspect;
    let doubt = match used.need {
        Need::Optional if code.is_none() => Some("on Puppet 8 it is empty here, with no error"),
        Need::Optional => Some("on Puppet 8 it has no value here, with no error"),
        Need::Possible => Some("on Puppet 8 the test for it fails, and this code no longer runs"),
        Need::Likely => Some("Puppet 8 fails if the template gets here"),
        _ if used.access == Access::OfCaller && code.is_some() => {
            Some("Puppet 8 fails unless the template is given it")
        }
        _ if !fact.is_certain => Some("Puppet 8 fails unless a fact of your own has this name"),
        _ if site.is_for_puppet_7() => Some("Puppet 8 fails here"),
        _ if site.setters().words.contains(used.name) => Some(SET_BY_RUBY),
        _ if lacks_modules(site) => Some(SET_BY_UNINSTALLED),
        _ => common_doubt(site, suspect),
    };
    let keys = fact.keys();
    let index = |it: &&str| it.parse::<u32>().map_or(format!("['{it}']"), |it| format!("[{it}]"));
    let indexes = String::from_iter(keys.iter().map(index));
    let replacement = match code {
        None => format!("%{{facts.{}}}", keys.join(".")),
        Some((file, _)) if file.area == Area::Templates && !file.is_epp() => {
            format!("@facts{indexes}")
        }
        Some(_) => format!("$facts{indexes}"),
    };
    let which = if fact.caveat.is_empty() { "" } else { ", which " };
    let name = used.name.replace(HOLE, "*");
    finding(
        suspect,
        LEGACY_FACT,
        format!("legacy fact '{name}', which agents of Puppet 8 do not send"),
    )
    .note(format!("use `{}`{which}{}", replacement.replace(HOLE, "*"), fact.caveat))
    .doubt(doubt)
}

fn of_class<'a, 'e>(
    site: &'a Site<'e>,
    suspect: &Suspect<'e>,
    class: &'e str,
    variable: &'e str,
) -> Finding<'a> {
    let calls_missing = |Definition { source, .. }: &Definition<'_>| {
        let Ok(loader) = site.resolver.private_loader(source.module()) else { return false };
        let mut functions =
            source.outline.symbols().take(1024).filter(|it| it.kind == Kind::Function);
        functions.any(|it| matches!(site.resolver.resolve(loader, it.kind, it.name), Ok(None)))
    };
    let doubt = if suspect.used.need == Need::Optional {
        Some("the level is then skipped, with no error")
    } else if !site.is_for_puppet_7()
        && lacks_modules(site)
        && site.lineage(class).any(calls_missing)
    {
        Some(SET_BY_UNINSTALLED)
    } else {
        common_doubt(site, suspect)
    };
    let why = match site.definition(Kind::Class, class) {
        Some(_) => format!("the class '{class}' never sets it"),
        None => format!("there is no class '{class}'"),
    };
    let hint = move || {
        let near = near_miss(variable, site.lineage(class).filter_map(|it| it.scope))?;
        Some(format!("did you mean `${class}::{near}`?"))
    };
    let message = format!("unknown variable '${}': {why}", suspect.used.name);
    finding(suspect, UNKNOWN_VARIABLE, message).hint(hint).doubt(doubt)
}

/// All uses of one name share a warning, since a fact or a classifier would supply them all.
fn unknown<'a, 'e>(site: &'a Site<'e>, uses: &[Suspect<'e>]) -> Finding<'a> {
    let Suspect { used, code, .. } = uses[0];
    let name = used.name;
    let files = counted(uses.chunk_by(|a, b| a.place.path == b.place.path).count(), "file");
    let message = format!("unknown variable '${name}' ({} in {files})", counted(uses.len(), "use"));
    let doubt = match used.need {
        Need::Optional => "unless a fact or a node classifier sets it, the level is skipped",
        _ => {
            "unless a fact or a node classifier sets it, Puppet 7 takes it for `undef` and Puppet 8 fails"
        }
    };
    let hint = move || {
        if site.setters().sets(name, Access::Local) {
            return Some(format!("a node sets it, so write `${name}`"));
        }
        let (_, scope) = code?;
        let inherited =
            scope.parent.into_iter().flat_map(|it| site.lineage(it)).filter_map(|it| it.scope);
        Some(match near_miss(name, [scope].into_iter().chain(inherited))? {
            near if near == name && used.access == Access::Local => {
                "it is set only later, or within a lambda".to_owned()
            }
            near => format!("did you mean `${near}`?"),
        })
    };
    finding(&uses[0], UNKNOWN_VARIABLE, message).without_subject().hint(hint).doubt(Some(doubt))
}

fn near_miss<'e>(name: &str, scopes: impl Iterator<Item = Scope<'e>>) -> Option<&'e str> {
    Spelling::new(name).closest(scopes.flat_map(|it| it.sets()).take(MAX_COMPARED))
}

fn forward<'e>(site: &Site<'e>, suspect: &Suspect<'e>) -> Option<Finding<'static>> {
    let VariableUse { name, need, .. } = suspect.used;
    let default_of = suspect.default(site).filter(|it| !it.is_of_lambda).map(|it| it.parameter);
    let (_, scope) = suspect.code?;
    let has_data = |it: &str| site.key(&format!("{}::{it}", scope.name)).is_some();
    if scope.kind == Some(DefinitionKind::Class)
        && (has_data(name) || default_of.is_some_and(has_data))
    {
        return None;
    }
    let fails = need == Need::Certain
        && default_of.is_some_and(|it| is_default_used(site, scope, &[it, name]));
    let remedy = match default_of == Some(name) {
        true => format!("write `$::{name}` or a class's name to read an outer variable"),
        false => format!("move `${name}` up, so that it comes first"),
    };
    let message = format!("this default reads the parameter '${name}' before it has a value");
    let doubt = (!fails).then_some("the compile fails when neither parameter is given");
    Some(finding(suspect, FORWARD_REFERENCE, message).doubt(doubt).note(remedy))
}

fn reassigned(suspect: &Suspect<'_>, line: u32) -> Finding<'static> {
    let doubt = match suspect.used.need {
        Need::Likely => Some("the compile fails whenever that branch is taken"),
        _ => (suspect.max_severity < Severity::Error).then_some(MAY_NOT_BE_RENDERED),
    };
    finding(
        suspect,
        REASSIGNED_VARIABLE,
        format!("cannot reassign the variable '${}'", suspect.used.name),
    )
    .note(format!("it is set on line {line} already, so give the new value another name"))
    .doubt(doubt)
}
