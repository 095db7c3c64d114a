//! The files that Hiera cannot load, the backends that it cannot call, and the data that it misses.

use std::collections::BTreeMap;
use std::path::Path;

use super::prelude::*;
use super::unresolved::explain;
use crate::puppet::hiera::{DataFile, Fit, Item, Layer, Outline};
use crate::puppet::name::normalize;
use crate::puppet::site::Resolution;

pub(super) const RULE: Rule = Rule { codes: &[HIERA, UNREAD_DATA], run };
pub(super) const HIERA: Code = Code("hiera");
const UNREAD_DATA: Code = Code("unread-data");

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    for (layer, path, outline) in check.configs() {
        for (item, finding) in faults_of(check, layer, path, outline, false) {
            let may_be_global = item.role == Role::StrictFailure && layer.module.is_none();
            out.add(finding.notes(
                may_be_global.then_some("if it is that layer, name it with --hiera-config"),
            ));
        }
        check_backends(check, layer, path, out);
    }
    for &(layer, DataFile { path, outline, fit, level, .. }) in &check.data {
        // Puppet tests a module's keys only where one call gives it all of them.
        let function = level.and_then(|it| layer.levels[it].function.as_deref());
        let tests_keys = layer.module.is_some() && function.is_some_and(|it| it.ends_with("_data"));
        let doubt = match level {
            _ if *fit > Fit::Unlikely => None,
            Some(_) => Some("a level reads this file only if a variable is empty or holds a slash"),
            None => Some("no hiera.yaml in sight reads this file"),
        };
        faults_of(check, layer, path, outline, tests_keys)
            .for_each(|(_, it)| out.add(it.doubt(doubt)));
    }
    check_strays(check, out);
}

fn faults_of<'a>(
    check: &Check<'_, '_>,
    layer: &Layer,
    path: &Path,
    outline: &'a Outline,
    tests_keys: bool,
) -> impl Iterator<Item = (Item<'a>, Finding<'static>)> {
    use Role::{Failure, NonStringKey, StrictFailure, Unread, Warning};
    let roles = &[Failure, StrictFailure, NonStringKey, Role::Option, Warning, Unread];
    outline.items_of(roles).filter_map(move |(_, item)| {
        let why = item.text;
        let warning =
            |message: String| Finding::warning(HIERA, Place::of_item(path, item), message);
        let error = |why: &str| {
            Finding::error(
                HIERA,
                Place::of_item(path, item),
                format!("Hiera cannot load this file: {why}"),
            )
        };
        let finding = match item.role {
            StrictFailure if check.site.is_for_puppet_7() => {
                warning(format!("Puppet 7 ignores this file and Puppet 8 fails: {why}"))
            }
            Failure | StrictFailure => error(why),
            NonStringKey if tests_keys => error("each key of a module's data must be a string"),
            Role::Option if !layer.serves(why.strip_prefix('^').unwrap_or(why)) => {
                error(&format!("each key of `lookup_options` must start with '{}::'", layer.name()))
            }
            Warning => warning(why.to_owned()),
            Unread => warning(format!("this file is not checked: {why}")),
            _ => return None,
        };
        Some((item, finding))
    })
}

/// Checks the functions of a layer, whose `hiera.yaml` is at `path`.
fn check_backends<'a>(
    check: &'a Check<'a, '_>,
    layer: &Layer,
    path: &Path,
    out: &mut Findings<'a>,
) {
    let kind = Kind::Function;
    let mut said = HashSet::default();
    let mut levels: Vec<_> = layer.levels.iter().collect();
    levels.sort_by_key(|level| !level.is_called);
    for level in levels {
        let Some(function) = level.function.as_deref().filter(|it| !check.ignored.matches(it))
        else {
            continue;
        };
        let name = normalize(function).into_owned();
        let is_missing = matches!(check.site.search(kind, &name), Resolution::Missing);
        if !is_missing && level.fault.is_none() || !said.insert((level.position, &level.fault)) {
            continue;
        }
        let place = Place { path, position: Some(level.position), length: level.length };
        let message =
            level.fault.clone().unwrap_or_else(|| format!("unknown backend '{function}'"));
        let mut finding = Finding::error(HIERA, place, message).subject(format!("function {name}"));
        if is_missing {
            // A gem may supply an unqualified function, and the server's own modules any.
            let doubt = (layer.is_global || !Name::new(&name).is_qualified())
                .then_some("every lookup fails, unless the server has the function from a gem or its own modules");
            finding = finding.doubt(doubt).needs_module(check.site.could_install(kind, function));
            finding = finding.later(move |diagnostic, effort| {
                let explanation = explain(check, (Symbol { kind, name: &name }, None), effort);
                let causes = explanation.iter().flat_map(|it| it.causes());
                diagnostic.notes.splice(..0, causes.map(ToString::to_string));
            });
        }
        out.add(
            finding.doubt(
                (!level.is_called).then_some("Hiera calls it only once the level has a file"),
            ),
        );
    }
}

/// Reports each folder with data files that no level reads.
fn check_strays(check: &Check<'_, '_>, out: &mut Findings<'_>) {
    let Site { layout, hiera, .. } = *check.site;
    // A `hiera.yaml` that does not load has been reported, and might have read any file.
    let mut configs =
        hiera.layers.iter().filter(|it| it.module.is_none()).flat_map(|it| &it.config);
    if configs.any(|(_, outline)| outline.is_partial()) {
        return;
    }
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for file in hiera.strays().filter(|file| check.selection.covers_data("", file)) {
        let is_top = |it: &&Path| it.parent() == Some(layout.environment_directory());
        folders.entry(file.ancestors().find(is_top).unwrap_or(file)).or_default().push(file);
    }
    let (severity, remedy) = if layout.server.hiera_config.is_none() {
        (
            Severity::Warning,
            "if the server's global layer reads them, name its hiera.yaml with --hiera-config",
        )
    } else if hiera.layers[0].is_open && layout.server.directory.is_none() {
        (
            Severity::Warning,
            "if an absolute `datadir` leads here on the server, say so with --server-dir",
        )
    } else {
        (Severity::Note, "if a backend of your own reads them, list it in `yaml-backends`")
    };
    for (folder, files) in folders {
        let message = format!(
            "no hiera.yaml in sight reads {} here, such as {}, so this data is not judged",
            counted(files.len(), "data file"),
            check.shown(files[0])
        );
        out.add(Finding::new(severity, UNREAD_DATA, Place::whole(folder), message).note(remedy));
    }
}
