//! Which files a check covers.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use foldhash::fast::RandomState;

use super::options::NamePattern;
use crate::puppet::error::{Error, Result};
use crate::puppet::files::path;
use crate::puppet::layout::area::Area;
use crate::puppet::link::Target;
use crate::puppet::loader::{Core, ENVIRONMENT_PRIVATE, Source};
use crate::puppet::name::Kind;

const LONGEST_CHAIN: usize = 30;

/// The paths that a check is limited to, each spelt as the environment spells it.
pub(super) struct Paths(Vec<PathBuf>);

impl Paths {
    /// Fails if one of `given` holds none of `sources`, which is surely a mistake.
    pub(super) fn new(core: &Core, given: &[PathBuf], sources: &[&Source]) -> Result<Self> {
        let mut paths = Vec::new();
        for given in given {
            let whole = path::clean(&core.files().root().join(given));
            let holds_code = |top: &PathBuf| {
                sources.iter().any(|source| path::below(top, &source.path).is_some())
            };
            let spellings: Vec<_> =
                if holds_code(&whole) { vec![whole.clone()] } else { respell(core, &whole)? };
            if !spellings.iter().any(holds_code) {
                return Err(Error::NothingToCheck { path: whole });
            }
            paths.extend(spellings);
        }
        Ok(Self(paths))
    }

    pub(super) fn cover(&self, file: &Path) -> bool {
        self.0.is_empty() || self.0.iter().any(|top| path::below(top, file).is_some())
    }
}

/// The other ways to write `given`, where it or a module is reached through a link.
fn respell(core: &Core, given: &Path) -> Result<Vec<PathBuf>> {
    let real = given.canonicalize().map_err(|error| Error::io(given, error))?;
    let layout = &core.layout;
    let tops = layout.directories().map(|directory| layout.path_of(directory));
    let through = |top: PathBuf| {
        let target = top.canonicalize().ok()?;
        match real.strip_prefix(&target) {
            Ok(rest) => Some(path::clean(&top.join(rest))),
            Err(_) => target.starts_with(&real).then_some(top),
        }
    };
    Ok(tops.filter_map(through).chain([real.clone()]).collect())
}

/// How a file was first reached.
struct Arrival<'e> {
    start: &'e str,
    name: &'e str,
    from: Option<&'e Source>,
}

/// The files that some classes reach, each by a shortest way.
pub(super) struct Reach<'e> {
    arrivals: HashMap<&'e [u8], Arrival<'e>, RandomState>,
}

impl<'e> Reach<'e> {
    pub(super) fn new(
        core: &'e Core,
        patterns: &[NamePattern<'_>],
        sources: &[&'e Source],
    ) -> Result<Self> {
        let loader = core.loader(ENVIRONMENT_PRIVATE)?;
        let mut starts = Vec::new();
        for &source in
            sources.iter().filter(|source| matches!(source.area, Area::Main | Area::Manifests))
        {
            let defined = core
                .outline(source)
                .ok()
                .flatten()
                .into_iter()
                .flat_map(|outline| outline.definitions());
            let names = defined.map(|definition| definition.name).chain([source.own_name()]);
            for name in names.filter(|name| patterns.iter().any(|pattern| pattern.matches(name))) {
                // A class that fails to load is a start too, so that its failure is reported.
                let origin = core
                    .resolve(loader, Kind::Class, name)
                    .map(|origin| origin?.source().map(|found| &**found));
                starts.extend(origin.unwrap_or(Some(source)).map(|source| (name, source)));
            }
        }
        if let Some(unused) =
            patterns.iter().find(|pattern| !starts.iter().any(|(name, _)| pattern.matches(name)))
        {
            return Err(Error::NoSuchClass { pattern: unused.given.to_owned() });
        }
        starts.sort_by_key(|(name, _)| *name);

        let mut reach = Self { arrivals: HashMap::default() };
        let mut queue: VecDeque<_> = starts
            .into_iter()
            .map(|(name, source)| (source, Arrival { start: name, name, from: None }))
            .collect();
        while let Some((source, arrival)) = queue.pop_front() {
            if reach.covers(&source.path) {
                continue;
            }
            let start = arrival.start;
            reach.arrivals.insert(path::bytes(&source.path), arrival);
            let outline = core.outline(source).ok().flatten();
            for (reference, target) in
                outline.into_iter().flat_map(|outline| core.follow(source, outline))
            {
                if let Target::File(target) = target {
                    queue.push_back((
                        target,
                        Arrival { start, name: reference.name, from: Some(source) },
                    ));
                }
            }
        }
        Ok(reach)
    }

    pub(super) fn covers(&self, file: &Path) -> bool {
        self.arrivals.contains_key(path::bytes(file))
    }

    /// The names from a starting class to `file`.
    pub(super) fn chain(&self, file: &Path) -> Vec<String> {
        let last = self.arrivals.get(path::bytes(file));
        let mut back = std::iter::successors(last, |arrival| {
            self.arrivals.get(path::bytes(&arrival.from?.path))
        });
        let mut names: Vec<_> =
            back.by_ref().take(LONGEST_CHAIN).map(|arrival| arrival.name).collect();
        match back.next() {
            Some(Arrival { start, from: Some(_), .. }) => names.extend(["...", start]),
            Some(Arrival { start, from: None, .. }) => names.push(start),
            None => {}
        }
        names.into_iter().rev().map(str::to_owned).collect()
    }
}
