//! Uses of names that nothing has: one finding for each, or one for all that share a cause.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::prelude::*;
use super::variables::UNKNOWN_VARIABLE;
use crate::puppet::builtins;
use crate::puppet::check::findings::MAX_LISTED;
use crate::puppet::check::uses::{self, NameUse, Uses};
use crate::puppet::explain::{self, Cause, Effort, Explanation, Question};
use crate::puppet::graph::Target;
use crate::puppet::layout::Metadata;
use crate::puppet::load::CodeFile;

pub(super) const RULE: Rule = Rule {
    codes: &[UNRESOLVED, MISSING_MODULE, UNKNOWN_VARIABLE, UNLIKELY, BUNDLED, GUARDED],
    run,
};
pub(super) const UNRESOLVED: Code = Code("unresolved");
const MISSING_MODULE: Code = Code("missing-module");
const UNLIKELY: Code = Code("unlikely");
const BUNDLED: Code = Code("bundled");
const GUARDED: Code = Code("guarded");

/// A thorough explanation compares a name with many others. So that a check stays linear, only the
/// first misses get one: always a few, and more while their comparisons are within a budget.
const ALWAYS_THOROUGH: usize = 50;
const MAX_THOROUGH: usize = 2000;
const MAX_COMPARISONS: usize = 1_000_000;
/// The methods of the context that Hiera gives to a backend.
const CONTEXT_METHODS: &str = "not_found explain interpolate environment_name module_name cache \
                               cache_all cache_has_key cached_value cached_entries cached_file_data";

/// A missing name, and the module that asks for it.
type Miss<'a> = (Symbol<'a>, Option<&'a str>);

/// What several uses may have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum SharedCause<'a> {
    /// Puppet has no module of this name.
    Module(&'a str),
    /// The modules of this directory are not on the modulepath.
    Directory(PathBuf),
    /// A usual installation has this name from outside the environment.
    Bundled(&'a str),
}

/// All the uses that have one cause.
struct Group<'a, 'e> {
    uses: Uses<'a, 'e>,
    names: BTreeSet<&'a str>,
    /// Those of the first use that has any.
    causes: Vec<Cause>,
    first: Arc<Explanation>,
}

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    let is_missing = |file: &Judged<'_, '_>, symbol: Symbol<'_>, kind, target: &Target<'_>| {
        matches!(target, Target::Missing) && !is_there_anyway(check, file.source.file, symbol, kind)
    };
    let mut all = uses::find(check, is_missing);
    let first: Vec<_> = all.by_ref().take(MAX_LISTED).collect();
    let judged = first.iter().filter(|it| !check.is_unjudged(it.symbol.kind, it.symbol.name));
    let explanations = explain_all(check, judged.map(miss).collect());
    let mut absent_modules = HashMap::default();
    for ((symbol, _), explanation) in &explanations {
        let cause = explanation.causes().first();
        absent_modules.extend(cause.and_then(|it| Some((absent_module(it, symbol.name)?, it))));
    }

    let mut groups = BTreeMap::new();
    let mut singles = out.beside();
    for used in first.into_iter().chain(all) {
        if out.waits_for_module(check.site.could_install(used.symbol.kind, used.symbol.name)) {
            report_if_unlikely(check, &used, out);
            continue;
        }
        // A miss that is past the first is explained at each use, and then forgotten.
        let explain = || Some(explain(check, miss(&used), Effort::Quick)?.into());
        let Some(explanation) = explanations.get(&miss(&used)).cloned().or_else(explain) else {
            out.counts.unlisted[Severity::Error as usize] += 1;
            continue;
        };
        let is_guarded = used.is_guarded(check);
        let doubt = if is_guarded { None } else { used.doubt(check) };
        let meant = full_name(check, &used, &explanation);
        let is_certain = !is_guarded && doubt.is_none();
        let cause = match meant {
            Some(_) => None,
            None => shared_cause(&used, &explanation, is_certain, &absent_modules),
        };
        let own_code = match used.reference.kind {
            ReferenceKind::Variable => UNKNOWN_VARIABLE,
            _ => UNRESOLVED,
        };
        let (severity, code) = match &cause {
            Some(cause) => cause.severity_and_code(),
            None if is_guarded => (Severity::Note, GUARDED),
            None if doubt.is_some() => (Severity::Warning, own_code),
            None => (Severity::Error, own_code),
        };
        // A baseline may hold a use of a missing module by itself, and not as one of its group.
        let may_be_held_alone = matches!(cause, Some(SharedCause::Module(_)))
            && !check.options.disabled.iter().any(|it| it == own_code.0);
        if used.is_excused(severity, code, out)
            || may_be_held_alone && used.is_excused(severity, own_code, out)
        {
            continue;
        }
        match cause {
            None => singles.list(severity, code, || {
                let mut finding = used.finding(severity, code, message_of(&used)).notes(doubt);
                finding.diagnostic.causes = causes_of_one(&used, &explanation, meant, is_guarded);
                finding.diagnostic.steps = Arc::clone(&explanation.steps);
                finding
            }),
            Some(cause) if groups.len() < MAX_LISTED || groups.contains_key(&cause) => {
                let group = groups.entry(cause).or_insert_with(|| Group {
                    uses: Uses::starting_at(&used),
                    names: BTreeSet::new(),
                    causes: Vec::new(),
                    first: Arc::clone(&explanation),
                });
                group.uses.add(&used);
                group.names.insert(used.symbol.name);
                if group.causes.is_empty() {
                    group.causes = causes(&used, &explanation);
                }
            }
            Some(_) => out.counts.unlisted[severity as usize] += 1,
        }
    }
    for (cause, mut group) in groups {
        // The use that showed the module to be absent may be guarded, and so in no group.
        if let (SharedCause::Module(module), []) = (&cause, &group.causes[..]) {
            group.causes.extend(absent_modules.get(module).copied().cloned());
        }
        out.add(group.finding(cause));
    }
    out.append(singles);
}

/// Whether a name that no lookup finds does not fail this use, or has an error elsewhere.
fn is_there_anyway(
    check: &Check<'_, '_>,
    file: &CodeFile,
    symbol: Symbol<'_>,
    how: ReferenceKind,
) -> bool {
    let Symbol { kind, name } = symbol;
    let module = file.module.as_deref();
    // Such a module has one error of its own, whatever the check is limited to.
    if let Ok(Some(broken)) = check.site.layout.module(Name::new(name).head())
        && matches!(broken.metadata, Metadata::Fatal(_))
        && !check.selection.excludes(&broken.metadata_path())
        && !check.options.disabled.iter().any(|it| it == "broken-environment")
    {
        return true;
    }
    let manifest = || check.site.manifest_defining(kind, name);
    if !matches!(how, ReferenceKind::Code(_)) {
        // Such a reference loads nothing, and other code may have loaded the file.
        return manifest().is_some();
    }
    // A function may serve plans or be a backend of Hiera, and a type alias may serve plans.
    match file.area {
        Area::Manifests => {
            let is_loaded = |it: &CodeFile| it.id == file.id || Some(it.own_name()) == module;
            module.is_some_and(|it| name.starts_with(it)) && manifest().is_some_and(is_loaded)
        }
        Area::Functions
            if kind == Kind::Function && CONTEXT_METHODS.split(' ').any(|it| it == name) =>
        {
            true
        }
        Area::Functions | Area::Types => builtins::is_of_bolt(kind, Name::new(name)),
        _ => false,
    }
}

fn miss<'a>(used: &NameUse<'a, '_>) -> Miss<'a> {
    (used.symbol, used.file.source.module())
}

fn question<'a, 'e>(
    check: &Check<'_, 'e>,
    (Symbol { kind, name }, module): Miss<'a>,
) -> Option<Question<'e, 'a>> {
    let resolver = check.resolver;
    Some(Question {
        resolver,
        loader: resolver.private_loader(module).ok()?,
        kind,
        name: Name::new(name),
    })
}

/// Why the code of a module, or else of the environment, does not find a name.
pub(super) fn explain(
    check: &Check<'_, '_>,
    miss: Miss<'_>,
    effort: Effort,
) -> Option<Explanation> {
    Some(explain::explain(question(check, miss)?, check.others, effort))
}

fn explain_all<'a>(
    check: &Check<'_, '_>,
    misses: BTreeSet<Miss<'a>>,
) -> BTreeMap<Miss<'a>, Arc<Explanation>> {
    let mut thorough = 0;
    let mut comparisons = 0;
    for miss in misses.iter().take(MAX_THOROUGH) {
        if comparisons >= MAX_COMPARISONS {
            break;
        }
        comparisons += question(check, *miss).map_or(0, |it| it.cost(check.others));
        thorough += 1;
    }
    let explained =
        Vec::from_iter(misses).into_par_iter().enumerate().filter_map(|(number, miss)| {
            let effort = if number < thorough.max(ALWAYS_THOROUGH) {
                Effort::Thorough
            } else {
                Effort::Quick
            };
            Some((miss, explain(check, miss, effort)?.into()))
        });
    explained.collect()
}

/// Reports a name that an uninstalled module could supply, if it is almost surely a mistake.
fn report_if_unlikely(check: &Check<'_, '_>, used: &NameUse<'_, '_>, out: &mut Findings<'_>) {
    let Symbol { kind, name } = used.symbol;
    let is_word = used.reference.bare_word
        && !name.contains([':', '_'])
        && !check.site.uninstalled.lists(name);
    let removal = check.others.removed_from_stdlib(check.site.layout, kind, Name::new(name));
    if !is_word && removal.is_none()
        || used.is_guarded(check)
        || used.is_excused(Severity::Warning, UNLIKELY, out)
    {
        return;
    }
    let message =
        format!("unknown {}, which no uninstalled module is likely to supply", used.noun());
    let mut finding = used.finding(Severity::Warning, UNLIKELY, message);
    finding.diagnostic.causes.extend(removal.or_else(|| explain::bare_word(&[], &used.spelling())));
    out.add(finding);
}

fn shared_cause<'a>(
    used: &NameUse<'a, '_>,
    explanation: &Explanation,
    is_certain: bool,
    absent_modules: &HashMap<&str, &Cause>,
) -> Option<SharedCause<'a>> {
    let Symbol { kind, name } = used.symbol;
    let is_word = used.reference.bare_word;
    let is_telling = |it: &&Cause| {
        !matches!(it, Cause::AbsentDependency { .. } | Cause::DependencyVersion { .. })
    };
    match explanation.causes().iter().find(is_telling) {
        Some(Cause::Bundled { .. }) => Some(SharedCause::Bundled(name)),
        _ if !is_certain => None,
        Some(Cause::OffModulepath { path }) if !is_word => {
            Some(SharedCause::Directory(path.parent()?.into()))
        }
        Some(Cause::ModuledirOffModulepath { path }) if !is_word => {
            Some(SharedCause::Directory(path.clone()))
        }
        Some(cause) => absent_module(cause, name).map(SharedCause::Module),
        // A resource type is often named for its module.
        None if kind != Kind::Function && !is_word => {
            absent_modules.contains_key(name).then_some(SharedCause::Module(name))
        }
        None => None,
    }
}

/// The module of `name`, if `cause` says that Puppet has none of that name.
fn absent_module<'a>(cause: &Cause, name: &'a str) -> Option<&'a str> {
    let head = Name::new(name).head();
    let is_its_module = match cause {
        Cause::MissingModule { .. } | Cause::NestedModule { .. } => true,
        Cause::MisnamedDirectory { module, .. } => module == head,
        Cause::DroppedModule { path, .. } | Cause::OffModulepath { path } => path.ends_with(head),
        _ => false,
    };
    is_its_module.then_some(head)
}

/// The class or defined type that was likely meant, if the name is relative to the class that uses
/// it, as Puppet 3 allowed. A role or a profile is often named for the module that it includes, so
/// its names are never taken for relative.
fn full_name(
    check: &Check<'_, '_>,
    used: &NameUse<'_, '_>,
    explanation: &Explanation,
) -> Option<String> {
    let Cause::MissingModule { in_puppetfile: false, .. } = explanation.causes().first()? else {
        return None;
    };
    let Symbol { kind, name } = used.symbol;
    let own = used.file.source.file.own_name();
    let module = used.file.source.module();
    let module = module.filter(|it| !it.starts_with("role") && !it.starts_with("profile"))?;
    let loader = check.resolver.private_loader(Some(module)).ok()?;
    let scopes = Name::new(own).lineage().map(Name::as_str).chain([module]);
    let mut names = scopes.map(|scope| format!("{scope}::{name}"));
    names.find(|it| it != own && matches!(check.resolver.resolve(loader, kind, it), Ok(Some(_))))
}

fn message_of(used: &NameUse<'_, '_>) -> String {
    let start = match used.reference.kind {
        ReferenceKind::Variable => "this variable is of the ",
        ReferenceKind::ClassReference => "this relationship is to the ",
        ReferenceKind::Deferred => "this defers the ",
        _ => "",
    };
    format!("{start}unknown {}", used.noun())
}

/// The causes that fit a use. `profile::ntp` does not mean itself by `include ntp`.
fn causes(used: &NameUse<'_, '_>, explanation: &Explanation) -> Vec<Cause> {
    let own = used.file.source.file.own_name();
    let is_itself = |it: &&Cause| matches!(it, Cause::NearMiss { name } if name == own);
    explanation.causes().iter().filter(|it| !is_itself(it)).cloned().collect()
}

/// The causes of a use that has a finding of its own. `meant` is its [`full_name`].
fn causes_of_one(
    used: &NameUse<'_, '_>,
    explanation: &Explanation,
    meant: Option<String>,
    is_guarded: bool,
) -> Vec<Cause> {
    let mut all = match meant {
        Some(name) => vec![Cause::NearMiss { name: used.symbol.kind.spell(&name) }],
        None => causes(used, explanation),
    };
    if used.reference.bare_word {
        all.splice(..0, explain::bare_word(&all, &used.spelling()));
    }
    if is_guarded {
        all.push(Cause::Guarded);
    }
    all
}

impl SharedCause<'_> {
    fn severity_and_code(&self) -> (Severity, Code) {
        match self {
            Self::Bundled(_) => (Severity::Note, BUNDLED),
            _ => (Severity::Error, MISSING_MODULE),
        }
    }
}

impl Group<'_, '_> {
    fn finding(self, cause: SharedCause<'_>) -> Finding<'static> {
        let noun = self.uses.first.noun();
        let message = match &cause {
            SharedCause::Module(module) => {
                format!("unknown {noun}: the module '{module}' is missing")
            }
            SharedCause::Directory(path) => {
                let shown = if path == Path::new("") { Path::new(".") } else { path }.display();
                format!("unknown {noun}: the modules in {shown} are not on the modulepath")
            }
            SharedCause::Bundled(_) => format!("the {noun} is not in this environment"),
        };
        let (severity, code) = cause.severity_and_code();
        let mut finding = self.uses.finding(severity, code, message);
        if self.names.len() > 1 {
            finding = finding.note(format!("the names used are {}", listed(self.names.iter())));
        }
        if let SharedCause::Directory(path) = cause {
            finding.off_modulepath = Some(path);
        }
        finding.diagnostic.causes = self.causes;
        finding.diagnostic.steps = Arc::clone(&self.first.steps);
        finding
    }
}
