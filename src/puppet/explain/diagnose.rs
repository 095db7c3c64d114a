//! Works out why a name that was not found is missing.

use super::{Cause, Effort, OtherDirectories, Question, misplaced, spelling};
use crate::puppet::builtins;
use crate::puppet::layout::Layout;
use crate::puppet::layout::area::Area;
use crate::puppet::name::Kind;
use crate::puppet::syntax::MAX_NAME_BYTES;

const MOST_NAMES_SHOWN: usize = 3;

/// The builtin types that people call to convert a value, as in `Integer('3')`.
const CONVERSIONS: [&str; 15] = [
    "array",
    "binary",
    "boolean",
    "deferred",
    "float",
    "hash",
    "integer",
    "numeric",
    "regexp",
    "semver",
    "sensitive",
    "string",
    "timespan",
    "timestamp",
    "uri",
];

/// The likeliest first.
pub(super) fn causes(
    question: Question<'_, '_>,
    others: &OtherDirectories,
    effort: Effort,
) -> Vec<Cause> {
    let Question { resolver, kind, name, .. } = question;
    if name.as_str().len() > MAX_NAME_BYTES {
        let reason = format!("it is over the limit of {MAX_NAME_BYTES} bytes");
        return vec![Cause::InvalidName { reason }];
    }
    if let Some(provider) = builtins::bundled_in(kind, name.as_str()) {
        return vec![Cause::Bundled { provider: provider.to_owned() }];
    }
    if builtins::is_of_enterprise(kind, name) && question.module().is_none() {
        return vec![Cause::Bundled { provider: builtins::ENTERPRISE.to_owned() }];
    }
    let is_segment = |text: &str| {
        !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
    };
    let is_valid = name.as_str().split("::").all(is_segment);
    let unmet =
        if is_valid { others.versions.of_dependencies(question, false) } else { Vec::new() };
    let is_of_unmet_dependency = !unmet.is_empty() && kind.belongs_to_a_module(name);
    let mut causes = if is_valid { others.causes(question) } else { Vec::new() };
    let is_found_elsewhere = !causes.is_empty();
    if is_valid {
        causes.extend(defines_other(question));
        if causes.is_empty() {
            let removed = others.removed_from_stdlib(&resolver.code.layout, kind, name);
            causes.extend(removed.or_else(|| others.versions.added_to_stdlib(question)));
        }
        // Another version of a module keeps its files in other places, none of them by mistake.
        if effort != Effort::Quick && causes.is_empty() && !is_of_unmet_dependency {
            causes.extend(misplaced::misplaced(question));
        }
        causes.extend(other_kind(question));
    } else {
        let reason = "a name is letters, digits and `_`, with `::` between its segments".to_owned();
        causes.push(Cause::InvalidName { reason });
    }
    if effort != Effort::Quick && (causes.is_empty() || !is_valid) {
        causes.extend(
            spelling::near_miss(question).map(|name| Cause::NearMiss { name: kind.spell(&name) }),
        );
    }
    if is_of_unmet_dependency && !is_found_elsewhere {
        causes.splice(..0, unmet);
    } else if is_valid && causes.is_empty() {
        causes.extend(others.versions.of_dependencies(question, true));
    } else if causes.iter().all(Cause::is_a_guess) {
        causes.extend(unmet);
    }
    if is_valid
        && causes.iter().all(Cause::is_a_guess)
        && let Some(mut missing) = others.missing_module(question)
    {
        let unlisted = not_to_be_installed(&resolver.code.layout, name.head());
        // A directory that the installer has yet to make is then no cause.
        if let (Some(_), Cause::MissingModule { missing_entries, .. }) = (&unlisted, &mut missing) {
            missing_entries.retain(|entry| entry.is_absolute());
        }
        causes.insert(0, missing);
        causes.extend(unlisted);
    }
    if causes.iter().all(Cause::is_a_guess)
        && !matches!(kind, Kind::Task | Kind::Plan)
        && let Ok(main) = resolver.code.main_manifest()
        && let Some(path) = main.fault.as_ref().and_then(|fault| fault.path())
    {
        causes.push(Cause::BrokenMainManifest { path: resolver.code.relative(path).to_owned() });
    }
    causes
}

/// Installing what the environment asks for would not bring a module that is missing.
fn not_to_be_installed(layout: &Layout, module: &str) -> Option<Cause> {
    let uninstalled = layout.uninstalled().ok().filter(|it| !it.has(module))?;
    let module = module.to_owned();
    match layout.checkout {
        Some(_) => Some(Cause::UndeclaredDependency { module }),
        None => uninstalled.awaits_puppetfile.then_some(Cause::NotInPuppetfile { module }),
    }
}

/// The manifest for the name is there, and does not define it.
fn defines_other(question: Question<'_, '_>) -> Option<Cause> {
    let Question { resolver, kind, name, .. } = question;
    let module = question.module().filter(|_| Area::of(kind).contains(&Area::Manifests))?;
    let file = resolver.code.file_for(module, Area::Manifests, name).ok()??;
    let loaded = resolver.code.read(file).ok().filter(|it| it.find(name, |_| true).is_none())?;
    let names = loaded.outline()?.definitions().take(MOST_NAMES_SHOWN).map(|it| it.name.to_owned());
    let path = resolver.code.relative(&file.path).to_owned();
    Some(Cause::DefinesOther { path, names: names.collect() })
}

fn other_kind(Question { resolver, loader, kind, name }: Question<'_, '_>) -> Option<Cause> {
    // A type cannot be included or declared, and few are ever called, so sharing a name with one is
    // chance: `error('x')` does not mean `Error('x')`.
    let is_conversion = kind == Kind::Function && CONVERSIONS.contains(&name.as_str());
    Kind::all().filter(|other| *other != kind && (*other != Kind::Type || is_conversion)).find_map(
        |kind| {
            let origin = resolver.resolve(loader, kind, name.as_str()).ok()??;
            let path = origin.file().map(|file| resolver.code.relative(&file.path).to_owned());
            Some(Cause::OtherKind { kind, path })
        },
    )
}
