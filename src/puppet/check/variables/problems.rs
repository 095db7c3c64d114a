//! How grave each use of a variable is that nothing sets, and what to say of it.

use std::collections::BTreeMap;

use once_cell::unsync::OnceCell;

use super::Suspect;
use super::classes::Classes;
use super::setters::Setters;
use crate::puppet::check::Severity;
use crate::puppet::check::compile::{Defaults, MAY_NOT_BE_RENDERED, WholeSite};
use crate::puppet::check::problem::{Identity, Problems, SimpleProblem, counted};
use crate::puppet::check::waivers::Waivers;
use crate::puppet::explain::Spelling;
use crate::puppet::facts::LegacyFact;
use crate::puppet::layout::PuppetVersion;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::Kind;
use crate::puppet::outline::{Access, HOLE, Need, ScopeKind, Symbol};

/// How many problems get a near miss, which takes a search of their scope.
const MOST_HINTS: usize = 200;
const ON_7: &str = "Puppet 7 takes the variable for `undef`, and Puppet 8 fails";
const SET_BY_RUBY: &str = "Ruby or an external fact of this site computes names, and may set it";
const SET_BY_UNINSTALLED: &str = "a module that is not installed may set it";

pub(super) struct Judge<'a, 'e> {
    site: &'a WholeSite<'e>,
    classes: &'a Classes<'e>,
    setters: &'a Setters<'e>,
    defaults: OnceCell<Defaults<'a, 'e>>,
    is_8: bool,
    lacks_modules: bool,
    hints_left: usize,
}

impl<'a, 'e> Judge<'a, 'e> {
    pub(super) fn new(
        site: &'a WholeSite<'e>,
        classes: &'a Classes<'e>,
        setters: &'a Setters<'e>,
    ) -> Self {
        let layout = &site.resolver.code.layout;
        // A module's checkout always lacks its dependencies, and they are no reason to pass.
        let lacks_modules =
            layout.checkout.is_none() && layout.uninstalled().is_ok_and(|it| it.any());
        let is_8 = layout.puppet == PuppetVersion::V8;
        Self {
            site,
            classes,
            setters,
            defaults: OnceCell::new(),
            is_8,
            lacks_modules,
            hints_left: MOST_HINTS,
        }
    }

    pub(super) fn problems(
        mut self,
        suspects: Vec<Suspect<'e>>,
        waivers: &mut Waivers<'_>,
    ) -> Problems<'e> {
        let (mut problems, mut outer) = (Problems::default(), BTreeMap::<_, Vec<_>>::new());
        for suspect in &suspects {
            let name = suspect.used.name;
            let problem =
                match (suspect.used.access, LegacyFact::named(name), name.rsplit_once("::")) {
                    (Access::Reassigns(line), ..) => Some(reassigned(suspect, line)),
                    (Access::Forward, ..) => self.forward(suspect),
                    (_, _, Some((class, _)))
                        if waivers.is_unjudged(Symbol { kind: Kind::Class, name: class }) =>
                    {
                        None
                    }
                    (_, _, Some((class, variable))) => {
                        Some(self.of_class(suspect, class, variable))
                    }
                    (_, Some(fact), _) => Some(self.legacy(suspect, fact)),
                    (access, ..) => {
                        let is_fact =
                            self.setters.keys.contains(name) || self.setters.words.contains(name);
                        // Any module may have a fact, but a name with no `::` is more often a slip.
                        let is_awaited = access != Access::Local
                            && waivers.is_unjudged(Symbol { kind: Kind::Function, name });
                        // Each use is matched by itself, so that a new one is shown in its own file.
                        if !is_fact
                            && !is_awaited
                            && !waivers.waives(
                                suspect.place.path,
                                Severity::Warning,
                                identity("unknown-variable", name),
                            )
                        {
                            outer.entry(name).or_default().push(suspect);
                        }
                        None
                    }
                };
            problem
                .into_iter()
                .filter(|it| !waivers.is_disabled(it.identity.code))
                .for_each(|it| problems.add(it));
        }
        outer.into_values().for_each(|uses| problems.add(self.unknown(&uses)));
        problems
    }

    /// Why a use in a default may never run. `also` is another parameter that must not be given.
    fn default_doubt(&self, suspect: &Suspect<'e>, also: &str) -> Option<&'static str> {
        let (parameter, (_, scope)) = (suspect.used.default_of?, suspect.code?);
        let defaults = self.defaults.get_or_init(|| Defaults::new(self.site));
        let is_used =
            defaults.is_surely_used(scope.kind == ScopeKind::Class, scope.name, [parameter, also]);
        (!is_used).then_some("this fails only when the default is used")
    }

    /// A read that fails on Puppet 8, unless there is a doubt.
    fn failing(
        &self,
        suspect: &Suspect<'e>,
        code: &'static str,
        message: String,
        doubt: Option<&str>,
    ) -> SimpleProblem<'e> {
        let doubt = match suspect.code {
            _ if doubt.is_some() => doubt,
            _ if !self.is_8 => Some(ON_7),
            _ if self.setters.sets_any => Some(SET_BY_RUBY),
            None if suspect.max_severity < Severity::Error => {
                Some("Puppet 8 fails when it looks up this value")
            }
            _ if suspect.max_severity < Severity::Error => Some(MAY_NOT_BE_RENDERED),
            _ => self.default_doubt(suspect, ""),
        };
        problem(suspect, code, message, doubt)
    }

    fn legacy(&self, suspect: &Suspect<'e>, fact: LegacyFact<'_>) -> SimpleProblem<'e> {
        let Suspect { used, code, .. } = suspect;
        let doubt = match (used.need, used.access) {
            (Need::Optional, _) if code.is_none() => {
                Some("on Puppet 8 it is empty here, with no error")
            }
            (Need::Optional, _) => Some("on Puppet 8 it has no value here, with no error"),
            (Need::Possible, _) => {
                Some("on Puppet 8 the test for it fails, and this code no longer runs")
            }
            (Need::Likely, _) => Some("Puppet 8 fails if the template gets here"),
            (_, Access::OfCaller) if code.is_some() => {
                Some("Puppet 8 fails unless the template is given it")
            }
            _ if !fact.is_certain => Some("Puppet 8 fails unless a fact of your own has this name"),
            _ if !self.is_8 => Some("Puppet 8 fails here"),
            _ if self.setters.words.contains(used.name) => Some(SET_BY_RUBY),
            _ => self.lacks_modules.then_some(SET_BY_UNINSTALLED),
        };
        let keys = fact.keys();
        let index =
            |it: &&str| it.parse::<u32>().map_or(format!("['{it}']"), |it| format!("[{it}]"));
        let replacement = match code {
            None => format!("%{{facts.{}}}", keys.join(".")),
            Some((file, _)) if is_erb(file) => {
                format!("@facts{}", String::from_iter(keys.iter().map(index)))
            }
            Some(_) => format!("$facts{}", String::from_iter(keys.iter().map(index))),
        };
        let caveat = if fact.caveat.is_empty() { "" } else { ", which " };
        let message = format!(
            "legacy fact '{}', which agents of Puppet 8 do not send",
            used.name.replace(HOLE, "*")
        );
        let mut problem = self.failing(suspect, "legacy-fact", message, doubt);
        problem
            .notes
            .insert(0, format!("use `{}`{caveat}{}", replacement.replace(HOLE, "*"), fact.caveat));
        problem
    }

    fn of_class(
        &mut self,
        suspect: &Suspect<'e>,
        class: &str,
        variable: &str,
    ) -> SimpleProblem<'e> {
        let (classes, resolver) = (self.classes, self.site.resolver);
        let calls_missing = |file: &CodeFile| {
            let mut symbols = file
                .loaded()
                .and_then(|it| it.outline())
                .into_iter()
                .flat_map(|it| it.symbols())
                .take(1024);
            let loader = resolver.private_loader(file.module.as_deref());
            symbols.any(|it| {
                it.kind == Kind::Function
                    && loader.as_ref().is_ok_and(|loader| {
                        matches!(resolver.resolve(loader, it.kind, it.name), Ok(None))
                    })
            })
        };
        let doubt = match () {
            () if suspect.used.need == Need::Optional => {
                Some("the level is then skipped, with no error")
            }
            () if self.is_8
                && self.lacks_modules
                && classes.lineage(class).any(|it| calls_missing(it.file)) =>
            {
                Some(SET_BY_UNINSTALLED)
            }
            () => None,
        };
        let why = match classes.get(class) {
            Some(_) => format!("the class '{class}' never sets it"),
            None => format!("there is no class '{class}'"),
        };
        let message = format!("unknown variable '${}': {why}", suspect.used.name);
        let mut problem = self.failing(suspect, "unknown-variable", message, doubt);
        let near = self.near_miss(variable, classes.lineage(class).flat_map(|it| it.scope.sets()));
        problem.notes.splice(..0, near.map(|it| format!("did you mean `${class}::{it}`?")));
        problem
    }

    /// All uses of one name share a warning, since a fact or a classifier would supply them all.
    fn unknown(&mut self, uses: &[&Suspect<'e>]) -> SimpleProblem<'e> {
        let (first, classes) = (uses[0], self.classes);
        let name = first.used.name;
        let files = uses.chunk_by(|a, b| a.place.path == b.place.path).count();
        let message = format!(
            "unknown variable '${name}' ({} in {})",
            counted(uses.len(), "use"),
            counted(files, "file")
        );
        let doubt = match first.used.need {
            Need::Optional => "unless a fact or a node classifier sets it, the level is skipped",
            _ => {
                "unless a fact or a node classifier sets it, Puppet 7 takes it for `undef` and Puppet 8 fails"
            }
        };
        let mut problem = problem(first, "unknown-variable", message, Some(doubt));
        let scope = first.code.map(|it| it.1);
        let inherited =
            scope.and_then(|it| it.parent).into_iter().flat_map(|it| classes.lineage(it));
        let hint = match self.near_miss(
            name,
            scope.into_iter().chain(inherited.map(|it| it.scope)).flat_map(|it| it.sets()),
        ) {
            _ if self.setters.sets(name, Access::Local) => {
                Some(format!("a node sets it, so write `${name}`"))
            }
            Some(near) if near == name && first.used.access == Access::Local => {
                Some("it is set only later, or within a lambda".to_owned())
            }
            near => near.map(|it| format!("did you mean `${it}`?")),
        };
        problem.notes.splice(..0, hint);
        problem
    }

    fn forward(&self, suspect: &Suspect<'e>) -> Option<SimpleProblem<'e>> {
        let (name, (_, scope)) = (suspect.used.name, suspect.code?);
        let hiera = self.site.resolver.hiera_seen().filter(|_| scope.kind == ScopeKind::Class);
        let has_data =
            |it: &str| hiera.is_some_and(|hiera| hiera.has(&format!("{}::{it}", scope.name)));
        if has_data(name) || suspect.used.default_of.is_some_and(has_data) {
            return None;
        }
        let fails = suspect.used.need == Need::Certain
            && suspect.used.default_of.is_some()
            && self.default_doubt(suspect, name).is_none();
        let doubt = (!fails).then_some("the compile fails when neither parameter is given");
        let message = format!("this default reads the parameter '${name}' before it has a value");
        let mut problem = problem(suspect, "forward-reference", message, doubt);
        problem.notes.push(match suspect.used.default_of {
            Some(own) if own == name => {
                format!("write `$::{name}` or a class's name to read an outer variable")
            }
            _ => format!("move `${name}` up, so that it comes first"),
        });
        Some(problem)
    }

    fn near_miss(&mut self, name: &str, others: impl Iterator<Item = &'e str>) -> Option<&'e str> {
        self.hints_left = self.hints_left.checked_sub(1)?;
        let spelling = Spelling::new(name);
        others.take(4096).filter_map(|it| Some((spelling.distance(it)?, it))).min().map(|it| it.1)
    }
}

fn reassigned<'e>(suspect: &Suspect<'e>, line: u32) -> SimpleProblem<'e> {
    let doubt = match suspect.used.need {
        Need::Likely => Some("the compile fails whenever that branch is taken"),
        _ => (suspect.max_severity < Severity::Error).then_some(MAY_NOT_BE_RENDERED),
    };
    let message = format!("cannot reassign the variable '${}'", suspect.used.name);
    let mut problem = problem(suspect, "reassigned-variable", message, doubt);
    problem
        .notes
        .insert(0, format!("it is set on line {line} already, so give the new value another name"));
    problem
}

/// An error, or a warning with the doubt for its note.
fn problem<'e>(
    suspect: &Suspect<'e>,
    code: &'static str,
    message: String,
    doubt: Option<&str>,
) -> SimpleProblem<'e> {
    let severity = if doubt.is_some() { Severity::Warning } else { Severity::Error };
    let problem =
        SimpleProblem::new(severity, suspect.place, identity(code, suspect.used.name), message);
    SimpleProblem { notes: Vec::from_iter(doubt.map(str::to_owned)), ..problem }
}

fn identity(code: &'static str, name: &str) -> Identity {
    Identity { code, subject: format!("variable {name}") }
}

fn is_erb(file: &CodeFile) -> bool {
    file.area == Area::Templates && !file.name.ends_with(".epp")
}
