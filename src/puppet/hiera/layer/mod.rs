//! One layer of Hiera: the `hiera.yaml` of the server, the environment or a module, and its files.

mod find;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::config::Level;
use super::data;
use super::interpolation::class_of;
use super::location::{Fit, HostName, Location};
use super::outline::{Item, Outline, Role};
use crate::puppet::error::{Error, Result};
use crate::puppet::formats::glob::Prefilter;
use crate::puppet::fs::{Files, Tag, path};
use crate::puppet::layout::PuppetVersion;
use crate::puppet::outline::HOLE;

/// A location of a level, and how its files are read.
#[derive(Debug)]
struct Source {
    location: Location,
    /// `None` for HOCON, and for a site's own function.
    tag: Option<Tag>,
    /// An index into the levels. `None` for a guess at where data is kept, which no `hiera.yaml`
    /// in sight leads to.
    level: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct DataFile {
    pub path: PathBuf,
    /// `None` if it is not parsed.
    tag: Option<Tag>,
    pub fit: Fit,
    /// The place of its location in the hierarchy. A lookup tries the lowest first.
    pub rank: usize,
    /// An index into its layer's levels. `None` if it only lies where data is usually kept.
    pub level: Option<usize>,
    /// Empty until its layer has been [read](Layer::read).
    pub outline: Outline,
}

/// Where a file comes in a lookup: by its layer, and then by its level. The lowest is tried first.
pub(crate) type Rank = (bool, bool, usize);

/// An item of a data file, and where it lies.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'e> {
    pub layer: &'e Layer,
    pub file: &'e DataFile,
    /// The top-level key that the item is, or lies under.
    pub key: &'e str,
    pub item: Item<'e>,
}

impl Entry<'_> {
    pub(crate) fn rank(&self) -> Rank {
        (self.layer.module.is_some(), !self.layer.is_global, self.file.rank)
    }

    pub(crate) fn is_served(&self) -> bool {
        self.layer.serves(self.key)
    }
}

impl DataFile {
    /// Its items of some roles.
    pub(crate) fn entries<'e>(
        &'e self,
        layer: &'e Layer,
        roles: &[Role],
    ) -> impl Iterator<Item = Entry<'e>> {
        self.outline.items_of(roles).map(move |(key, item)| Entry { layer, file: self, key, item })
    }

    pub(crate) fn parse(&self, files: &Files) -> Result<Outline> {
        let Some(tag) = self.tag else { return Ok(Outline::default()) };
        files.parsed(&self.path, tag, |bytes| match yaml_version(tag) {
            Some(puppet) => data::of_yaml(bytes, puppet),
            None => data::of_json(bytes),
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Layer {
    /// `None` for the server's and the environment's.
    pub module: Option<Arc<str>>,
    pub is_global: bool,
    /// Its `hiera.yaml`, if it has one.
    pub config: Option<(PathBuf, Outline)>,
    pub levels: Vec<Level>,
    /// In order of path.
    pub data: Vec<DataFile>,
    /// For the environment's, the files in its usual folders of data that none of its levels reads.
    pub strays: Vec<PathBuf>,
    /// Data may also come from where we cannot look, so any key may have a value.
    pub is_open: bool,
    /// What could not be read, for a reason that will not pass.
    pub unreadable: Vec<Error>,
    /// It is the environment's, and has signs of a global layer that the caller has not named.
    pub hints_at_global: bool,
    sources: Vec<Source>,
    prefilter: Prefilter,
    /// Its `environment.conf` or `metadata.json`, if that was searched for a provider of data.
    settings: Option<PathBuf>,
}

impl Layer {
    /// Reads the data files, on rayon.
    pub(super) fn read(mut self, files: &Files) -> Result<Self> {
        let outlines: Vec<_> = self.data.par_iter().map(|file| file.parse(files)).collect();
        for (number, outline) in outlines.into_iter().enumerate() {
            let outline = self.tolerate(outline)?;
            self.is_open |= outline.is_partial() && self.data[number].fit > Fit::Unlikely;
            self.data[number].outline = outline;
        }
        Ok(self)
    }

    /// The name of its module, or `""` for the server's and the environment's.
    pub(crate) fn name(&self) -> &str {
        self.module.as_deref().unwrap_or_default()
    }

    /// Whether Puppet asks it for `key`. A module's data is only for its own keys.
    pub(crate) fn serves(&self, key: &str) -> bool {
        let is_own = |module| key.strip_prefix(module).is_some_and(|rest| rest.starts_with("::"));
        self.module.as_deref().is_none_or(is_own)
    }

    /// The files that finding and reading it open.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = (&Path, Tag)> {
        let settings = self.config.iter().map(|(path, _)| path).chain(&self.settings);
        let data = self.data.iter().filter_map(|file| Some((&*file.path, file.tag?)));
        settings.map(|path| (&**path, Tag::Bytes)).chain(data)
    }

    /// The functions that its levels call.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &str> {
        self.levels.iter().filter_map(|level| level.function.as_deref())
    }

    /// The classes whose variables its `hiera.yaml` interpolates.
    pub(crate) fn classes_observed(&self) -> impl Iterator<Item = &str> {
        let items = self.config.iter().flat_map(|(_, outline)| outline.items());
        items.filter(|item| item.role == Role::Variable).filter_map(|item| class_of(item.text))
    }

    /// Whether a level would read `file`, which need not exist.
    pub(crate) fn would_read(&self, file: &Path) -> bool {
        !self.fits(file).is_empty()
    }

    /// How `file` is parsed, and whether that is a guess. `None` if some level reads it in a way
    /// that we do not know.
    pub(crate) fn format_of(&self, file: &Path) -> Option<(Tag, bool)> {
        let fits = self.fits(file);
        let &(best, rank) = fits.first()?;
        let tag = self.sources[rank].tag?;
        let is_alike = fits.iter().all(|it| self.sources[it.1].tag == Some(tag));
        is_alike.then_some((tag, best == Fit::Unlikely))
    }

    /// The only hosts that read `file`. `None` if any might, as they do if code sets a variable in
    /// its path.
    pub(crate) fn hosts_reading(
        &self,
        file: &Path,
        hostname_facts: &[String],
        mut is_assigned: impl FnMut(&str) -> bool,
    ) -> Option<Vec<HostName>> {
        let fits = self.fits(file);
        // A folder that one level names is no value of another's variable, such as `%{site}`.
        let depth = |source: &Source| path::bytes(&source.location.base).len();
        let fits = fits.iter().map(|it| (it.0, &self.sources[it.1]));
        let deepest = fits.clone().map(|(_, source)| depth(source)).max()?;
        let fits = fits.filter(|(fit, source)| *fit != Fit::SomeNodes || depth(source) == deepest);
        fits.map(|(_, it)| it.location.host_of(file, hostname_facts, &mut is_assigned)).collect()
    }

    /// The folders in or below which its data lies, and the data files that it names in full.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().map(|source| source.location.base.as_path())
    }

    /// For each location of a level that has no file, a path that it could read.
    pub(crate) fn missing_files(&self) -> impl Iterator<Item = PathBuf> {
        let filled: HashSet<_> = self.data.iter().map(|file| file.rank).collect();
        let sources = self.sources.iter().enumerate();
        let empty = sources.filter(move |(rank, it)| it.level.is_some() && !filled.contains(rank));
        empty
            .map(|(_, it)| path::clean(&it.location.base.join(it.location.rest.replace(HOLE, "x"))))
    }

    /// The sources that would read `file`, the best fit first and then by rank. It has unlikely ones
    /// only if there are no others.
    fn fits(&self, file: &Path) -> Vec<(Fit, usize)> {
        let text = path::slashed_bytes(path::bytes(file));
        let candidates =
            || self.prefilter.candidates(&text).map(|rank| (&self.sources[rank], rank));
        let of_levels = candidates().filter(|(source, _)| source.level.is_some());
        let mut fits: Vec<_> = of_levels
            .filter_map(|(source, rank)| Some((source.location.fit(file)?, rank)))
            .collect();
        if fits.is_empty() {
            let unlikely = candidates().filter(|(source, _)| source.location.could_read(file));
            fits.extend(unlikely.map(|(_, rank)| (Fit::Unlikely, rank)));
        }
        fits.sort_unstable_by_key(|&(fit, rank)| (std::cmp::Reverse(fit), rank));
        fits.dedup();
        fits
    }

    fn tolerate<T: Default>(&mut self, result: Result<T>) -> Result<T> {
        match result {
            Err(error) if error.is_lasting() => {
                self.is_open = true;
                self.unreadable.push(error);
                Ok(T::default())
            }
            result => result,
        }
    }
}

/// The servers of two versions read YAML differently, so the index keeps an outline for each.
fn yaml_tag(puppet: PuppetVersion) -> Tag {
    if puppet == PuppetVersion::V7 { Tag::YamlData } else { Tag::YamlData8 }
}

/// `None` for JSON.
pub(super) fn yaml_version(tag: Tag) -> Option<PuppetVersion> {
    [PuppetVersion::V7, PuppetVersion::V8].into_iter().find(|it| yaml_tag(*it) == tag)
}
