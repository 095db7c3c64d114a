//! Templates, files and sources that are not there, and the names and paths that only a compile can
//! follow.

use super::near_paths;
use super::prelude::*;
use crate::puppet::outline::HOLE;
use crate::puppet::resolve::AssetTarget;

pub(super) const RULE: Rule = Rule { codes: &[MISSING_TEMPLATE, MISSING_FILE, DYNAMIC], run };
const MISSING_TEMPLATE: Code = Code("missing-template");
const MISSING_FILE: Code = Code("missing-file");
pub(super) const DYNAMIC: Code = Code("dynamic");

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    out.in_parallel(&check.files, |file, out| {
        let all = file.node.indirect.iter().map(|(reference, _)| reference);
        let mut needed: Vec<_> = all.clone().filter(|it| it.need > Need::Optional).collect();
        // The names that one expression chooses among are counted once.
        needed.dedup_by(|next, it| it.need == Need::Possible && it.location == next.location);
        for reference in needed.into_iter().filter(|it| is_dynamic(it)) {
            report_dynamic(check, file, reference, out);
        }
        // A path and its fallbacks, of which one is enough.
        for paths in Vec::from_iter(all).chunk_by(|_, next| next.fallback) {
            if paths.iter().all(|it| it.kind.is_path() && it.need >= Need::Likely)
                && paths.iter().all(|it| is_absent(check, file, it, out))
            {
                out.add(missing(check, file, paths));
            }
        }
    });
    // Sources in data belong to no code, so nothing can be said to reach them.
    if !check.selection.is_by_reach {
        let sources = check.entries(&[Role::Source]);
        sources.filter_map(|it| missing_in_data(check, it)).for_each(|it| out.add(it));
    }
}

pub(super) fn module_of(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

/// Whether nothing is at a path, and the code does not allow for that.
fn is_absent(
    check: &Check<'_, '_>,
    file: &Judged<'_, '_>,
    path: &Reference<'_>,
    out: &mut Findings<'_>,
) -> bool {
    let Some((area, name)) = Area::of_path(path.kind).zip(path.name.exact()) else { return false };
    let module = module_of(name);
    let is_absent = match check.site.ok(check.resolver.asset(area, name)) {
        Some(AssetTarget::Missing) => true,
        Some(AssetTarget::NoModule) => {
            let is_bundled = crate::puppet::builtins::bundled_in(Kind::Class, module).is_some();
            path.guard == Guard::None && !is_bundled && !check.site.is_of_enterprise(module)
        }
        Some(AssetTarget::Elsewhere) => {
            report_dynamic(check, file, path, out);
            false
        }
        Some(AssetTarget::Directory(_)) => path.kind != ReferenceKind::Source,
        _ => false,
    };
    is_absent && path.guard != Guard::Name && !check.ignored.matches(module)
}

/// `paths` are a path and its fallbacks.
fn missing<'a, 'e>(
    check: &'a Check<'a, 'e>,
    file: &Judged<'_, 'e>,
    paths: &[&'a Reference<'_>],
) -> Finding<'a> {
    let Check { site, resolver, .. } = *check;
    let kind = paths[0].kind;
    let names: Vec<_> = paths.iter().map(|it| it.name.prefix()).collect();
    let scheme = if kind == ReferenceKind::Source { "puppet:///modules/" } else { "" };
    let mut message = format!("missing {} '{scheme}{}'", kind.noun(), names[0]);
    if names.len() > 1 {
        let fallbacks = listed(names[1..].iter().map(|name| format!("'{scheme}{name}'")));
        message += &format!(", and none of its fallbacks exists: {fallbacks}");
    }
    let is_certain = paths.iter().all(|it| it.need == Need::Certain);
    let mut settings = paths.iter().filter_map(|it| it.setting.as_ref());
    let is_secret = |name: &&str| {
        let path = near_paths::expected(resolver, kind, name);
        path.is_some_and(|it| site.may_be_secret(module_of(name), &it))
    };
    let doubt = if let Some(doubt) = file.doubt(site, paths[0].location) {
        Some(doubt)
    } else if names.iter().any(is_secret) {
        Some("git ignores this path, so the server may have it")
    } else if is_certain && settings.any(|it| site.may_override(file.source.file, it)) {
        Some("the agent fails unless defaults, an override or a collector change this resource")
    } else if !is_certain && kind == ReferenceKind::Source {
        Some("the agent fails if it comes to fetch this")
    } else {
        None
    };
    let needs_module = names.iter().any(|name| {
        let path = near_paths::expected(resolver, kind, name);
        site.uninstalled.has(module_of(name))
            || path.is_some_and(|it| site.uninstalled.may_fill(&it))
    });
    let severity = if is_certain { Severity::Error } else { Severity::Warning };
    let code =
        if Area::of_path(kind) == Some(Area::Templates) { MISSING_TEMPLATE } else { MISSING_FILE };
    let mut finding = Finding::new(severity, code, file.place(paths[0].location), message)
        .subject(format!("{} {}", kind.noun(), names[0]))
        .needs_module(needs_module)
        .notes(near_paths::cause(resolver, kind, names[0]))
        .hint(move || names.iter().take(4).find_map(|name| near_paths::hint(resolver, kind, name)))
        .doubt(doubt);
    finding.diagnostic.uses = 1;
    finding
}

fn missing_in_data(check: &Check<'_, '_>, entry: Entry<'_>) -> Option<Finding<'static>> {
    let name = entry.item.text;
    let module = module_of(name);
    // The agent decodes a source as a URL.
    if name.contains([HOLE, '%', '?', '#']) || check.ignored.matches(module) {
        return None;
    }
    let target = check.site.ok(check.resolver.asset(Area::Files, name))?;
    matches!(target, AssetTarget::Missing | AssetTarget::NoModule).then(|| {
        let message = format!("missing source 'puppet:///modules/{name}'");
        Finding::warning(MISSING_FILE, Place::in_data(entry), message)
            .subject(format!("source {name}"))
            .needs_module(check.site.could_install(Kind::Class, module))
            .notes(near_paths::cause(check.resolver, ReferenceKind::Source, name))
            .note("the agent fails if a resource is given this value")
    })
}

fn is_dynamic(reference: &Reference<'_>) -> bool {
    match reference.kind {
        // The data may be out of sight, or give its names by interpolation.
        ReferenceKind::ClassListKey => !reference.fallback,
        _ => reference.need == Need::Possible || reference.name.exact().is_none(),
    }
}

/// Counts a reference that cannot be judged, and lists it if that was asked for.
fn report_dynamic(
    check: &Check<'_, '_>,
    file: &Judged<'_, '_>,
    reference: &Reference<'_>,
    out: &mut Findings<'_>,
) {
    let Reference { kind, name, need, location, .. } = reference;
    if kind.is_path() {
        out.counts.dynamic_paths += 1;
    } else {
        out.counts.dynamic_names += 1;
    }
    if !check.options.dynamic {
        return;
    }
    let why = match name.exact() {
        Some(_) if *need == Need::Possible => {
            format!("'{name}' is one of a choice that is made at run time")
        }
        Some(_) => format!("'{name}' may lie outside the modules"),
        None if name.is_unknown() => "is known only at run time".to_owned(),
        None => format!("'{name}' is completed only at run time"),
    };
    let message = match kind {
        ReferenceKind::ClassListKey => format!(
            "the classes come from the Hiera key '{name}'; only those in the environment's data are judged"
        ),
        _ => format!("the {} {why}, and is not judged", kind.noun()),
    };
    out.add(
        Finding::new(Severity::Note, DYNAMIC, file.place(*location), message).without_subject(),
    );
}
