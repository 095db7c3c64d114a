//! Hiera's files: those that Puppet cannot load, and the classes, values, keys and sources in them.

mod classes;
mod files;
mod keys;
mod lookups;
mod near_keys;
mod values;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashSet;

use super::Severity;
use super::compile::{ListedClass, WholeSite, check_listed};
use super::options::NamePatterns;
use super::problem::{Identity, Place, Problems, SimpleProblem};
use super::selection::Selection;
use crate::puppet::error::{Error, Result};
use crate::puppet::explain::OtherDirectories;
use crate::puppet::fs::path;
use crate::puppet::hiera::{DataFile, Fit, Hiera, Item, Layer, Role};
use crate::puppet::layout::area::Area;
use crate::puppet::name::Kind;
use crate::puppet::outline::HOLE;
use crate::puppet::resolve::{AssetTarget, Resolver};

/// How many problems of one kind get a hint that is costly to find.
const MOST_HINTS: usize = 200;

struct DataCheck<'a, 'e> {
    resolver: &'e Resolver,
    others: &'e OtherDirectories,
    ignored: &'a NamePatterns,
    hiera: &'e Hiera,
    /// The data files that some node reads, and that the check covers.
    judged: Vec<(&'e Layer, &'e DataFile)>,
    parameters: keys::Parameters<'e>,
    /// The keys that Puppet code looks up, once that has been read.
    lookups: Option<BTreeSet<Cow<'e, str>>>,
    listed: Vec<ListedClass<'e>>,
    problems: Problems<'e>,
}

/// The problems, and how many of Hiera's files the check covers. Failed reads go to `errors`.
pub(super) fn check<'e>(
    site: &WholeSite<'e>,
    others: &'e OtherDirectories,
    selection: &Selection<'e>,
    ignored: &NamePatterns,
    errors: &mut Vec<(Severity, Error)>,
) -> (Problems<'e>, usize) {
    let resolver = site.resolver;
    let mut fail = |error| errors.push((Severity::Error, error));
    let Ok(hiera) = resolver.hiera().map_err(&mut fail) else { return Default::default() };
    let covers = |layer: &Layer, path: &Path| selection.covers_data(layer.name(), path);
    // Two layers may read one file.
    let (mut files, mut seen) = (Vec::from_iter(hiera.data()), HashSet::default());
    files.sort_by_key(|(_, file)| file.fit == Fit::Unlikely);
    files.retain(|(layer, file)| covers(layer, &file.path) && seen.insert(path::bytes(&file.path)));
    let judged = files.iter().copied().filter(|(_, file)| file.fit > Fit::Unlikely).collect();
    let (parameters, lookups, listed, problems) = Default::default();
    let mut check = DataCheck {
        resolver,
        others,
        ignored,
        hiera,
        judged,
        parameters,
        lookups,
        listed,
        problems,
    };
    let (mut covered, mut results) = (files.len(), Vec::new());
    for layer in &hiera.layers {
        let is_covered = |error: &&Error| error.path().is_some_and(|path| covers(layer, path));
        layer.unreadable.iter().filter(is_covered).cloned().for_each(&mut fail);
        if let Some((path, outline)) = layer.config.as_ref().filter(|it| covers(layer, &it.0)) {
            covered += 1;
            check.check_file(layer, None, (path, outline));
            results.push(check.check_backends(layer, path));
        }
    }
    for (layer, file) in files {
        check.check_file(layer, Some(file), (&file.path, &file.outline));
    }
    check.check_strays(selection);
    check.check_lookups(selection);
    results.push(check.check_classes(selection).and_then(|lists| check.check_values(&lists)));
    // Keys and sources belong to no code, so nothing can be said to reach them.
    if !selection.is_by_reach {
        results.extend([check.check_keys(), check.check_sources()]);
    }
    results.into_iter().filter_map(Result::err).for_each(fail);
    (check.problems.join(check_listed(site, check.listed, ignored)), covered)
}

impl<'e> DataCheck<'_, 'e> {
    /// Each item of the judged files, with the key that it lies under.
    fn items(&self) -> impl Iterator<Item = Entry<'e>> + use<'e> {
        self.judged.clone().into_iter().flat_map(|(layer, file)| {
            file.outline.items_by_key().map(move |(key, item)| Entry { layer, file, key, item })
        })
    }

    fn check_sources(&mut self) -> Result<()> {
        for entry in self.items().filter(|it| it.item.role == Role::Source) {
            let name = entry.item.text;
            let (module, rest) = name.split_once('/').unwrap_or((name, ""));
            // The agent decodes a source as a URL.
            if name.contains([HOLE, '%', '?', '#']) || self.ignored.matches(module) {
                continue;
            }
            let note =
                match (self.resolver.asset(Area::Files, name)?, self.resolver.module(module)?) {
                    (AssetTarget::Missing, Some(root)) => {
                        let directory = self.resolver.code.relative(&root.directory).display();
                        format!("there is no {directory}/files/{rest}")
                    }
                    (AssetTarget::NoModule, _) => {
                        format!("the modulepath has no usable module '{module}'")
                    }
                    _ => continue,
                };
            let identity = Identity { code: "missing-file", subject: format!("source {name}") };
            let message = format!("missing source 'puppet:///modules/{name}'");
            self.problems.add(SimpleProblem {
                notes: vec![note, "the agent fails if a resource is given this value".to_owned()],
                awaits: Some((Kind::Class, module)),
                ..SimpleProblem::new(Severity::Warning, entry.place(), identity, message)
            });
        }
        Ok(())
    }
}

/// Whether Puppet lets `layer` have `key`. A module's data is only for its own keys.
pub(super) fn may_hold(layer: &Layer, key: &str) -> bool {
    let is_own = |module| key.strip_prefix(module).is_some_and(|rest| rest.starts_with("::"));
    layer.module.as_deref().is_none_or(is_own)
}

/// Where a file comes in a lookup: by its layer, and then by its level.
pub(super) fn rank(layer: &Layer, file: &DataFile) -> (bool, bool, usize) {
    (layer.module.is_some(), !layer.is_global, file.rank)
}

fn place<'e>(path: &'e Path, item: Item<'_>) -> Place<'e> {
    Place { path, position: Some(item.position), length: item.length }
}

/// An item of a data file, and where it lies.
#[derive(Clone, Copy)]
struct Entry<'e> {
    layer: &'e Layer,
    file: &'e DataFile,
    key: &'e str,
    item: Item<'e>,
}

impl<'e> Entry<'e> {
    fn place(self) -> Place<'e> {
        place(&self.file.path, self.item)
    }
}
