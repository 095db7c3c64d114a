//! One layer of Hiera: the `hiera.yaml` of the server, the environment or a module, and its files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::config::{Config, Level};
use super::interpolation::class_of;
use super::listing::{self, Listed};
use super::location::{Fit, HostName, Location};
use super::outline::{Outline, Role};
use super::{CONFIG, Owner, data, has_data_extension};
use crate::puppet::error::{Error, Result, unless_lasting};
use crate::puppet::formats::glob::{Glob, Prefilter};
use crate::puppet::fs::{FileType, Files, Tag, path};
use crate::puppet::layout::{ENVIRONMENT, Layout, PuppetVersion};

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

impl Source {
    fn fit(&self, file: &Path) -> Option<Fit> {
        self.location.fit(file).map(|fit| if self.level.is_some() { fit } else { Fit::Unlikely })
    }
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

impl DataFile {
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
    /// Reads the `hiera.yaml` of `owner`, and lists the data files. `None` for a directory that is
    /// no usable module or has no data, and for a global layer that the caller has not named.
    pub(crate) fn find(layout: &Layout, owner: Owner<'_>) -> Result<Option<Self>> {
        let (files, global) = (&layout.files, layout.server.hiera_config.as_ref());
        let mut layer = Self { is_global: owner == Owner::Global, ..Self::default() };
        let path = match (owner, global) {
            (Owner::Global, None) => return Ok(None),
            (Owner::Global, Some(path)) => path.clone(),
            (Owner::Environment, _) => layout.environment_directory().join(CONFIG),
            (Owner::Module(directory), _) => {
                let module = unless_lasting(layout.module_in(directory))?.flatten();
                let Some(module) = module.filter(|it| it.is_usable()) else { return Ok(None) };
                layer.module = Some(Arc::clone(&module.name));
                module.directory.join(CONFIG)
            }
        };
        let directory = path.parent().unwrap_or(&path);
        let bytes = match layer.is_global || global != Some(&path) {
            true => layer.tolerate(files.parsed_if_present(&path, Tag::Bytes, <[u8]>::to_vec))?,
            false => None,
        };
        let config = bytes.map(|bytes| Config::read(&bytes, owner, layout.puppet));
        let is_in_use = config.as_ref().is_some_and(|it| !it.is_ignored);
        let may_have_strays =
            owner == Owner::Environment && config.as_ref().is_none_or(|it| !it.has_plans);
        let mut may_guess = owner == Owner::Environment && global.is_none() && may_have_strays;
        let mut is_lost = false;
        if let Some(Config { outline, levels, .. }) = config {
            // A file of version 3 is likely the server's, and its paths may lead anywhere.
            layer.is_open |= !is_in_use && may_guess;
            layer.levels = levels;
            is_lost = layer.add_sources(layout, directory)? || outline.is_partial();
            layer.config = Some((path.clone(), outline));
        }
        if !is_in_use && !layer.is_global {
            let names_provider = layer.names_provider(files, directory);
            is_lost |= layer.tolerate(names_provider)?;
        }
        layer.is_open |= is_lost;
        may_guess |= is_lost;
        let top = if layer.is_global { layout.environment_directory() } else { directory };
        let mut folders = Vec::new();
        if may_guess || may_have_strays {
            folders = layer.tolerate(listing::usual_folders(files, top))?;
        }
        if may_guess {
            // A folder that is gone counts too, for the question what its removal affects.
            let usual = ["data", "hieradata"].map(|name| top.join(name));
            let usual = usual.iter().filter(|_| is_lost || !is_in_use);
            let guesses: BTreeSet<_> = folders.iter().chain(usual).collect();
            guesses.into_iter().for_each(|folder| layer.guess(layout.puppet, folder, is_lost));
        }
        folders.retain(|_| may_have_strays);
        layer.find_data(layout, directory, folders)?;
        if owner == Owner::Environment && global.is_none() {
            let has_config = !is_in_use && layer.tolerate(listing::has_other_config(files))?;
            layer.hints_at_global = has_config || layer.data.iter().any(|it| it.level.is_none());
        }
        let is_something = layer.config.is_some() || layer.settings.is_some() || layer.is_open;
        Ok((is_something || layer.module.is_none()).then_some(layer))
    }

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
        let (tag, mut fits) =
            (self.sources[rank].tag?, fits.iter().filter(|it| it.0 >= best.min(Fit::SomeNodes)));
        fits.all(|it| self.sources[it.1].tag == Some(tag)).then_some((tag, best == Fit::Unlikely))
    }

    /// The only hosts that read `file`. `None` if any might.
    pub(crate) fn hosts_reading(
        &self,
        file: &Path,
        hostname_facts: &[String],
    ) -> Option<Vec<HostName>> {
        let fits = self.fits(file);
        let least = fits.first()?.0.min(Fit::SomeNodes);
        // A folder that one level names is no value of another's variable, such as `%{site}`.
        let depth = |source: &Source| path::bytes(&source.location.base).len();
        let fits =
            fits.iter().filter(|(fit, _)| *fit >= least).map(|it| (it.0, &self.sources[it.1]));
        let deepest = fits.clone().map(|(_, source)| depth(source)).max()?;
        let fits = fits.filter(|(fit, source)| *fit != Fit::SomeNodes || depth(source) == deepest);
        fits.map(|(_, source)| source.location.host_of(file, hostname_facts)).collect()
    }

    /// The folders in or below which its data lies, and the data files that it names in full.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().map(|source| source.location.base.as_path())
    }

    /// The sources that would read `file`, the best fit first and then by rank.
    fn fits(&self, file: &Path) -> Vec<(Fit, usize)> {
        let text = file.to_string_lossy();
        let fit = |rank: usize| Some((self.sources[rank].fit(file)?, rank));
        let mut fits: Vec<_> = self.prefilter.candidates(&text).filter_map(fit).collect();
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

    /// Adds the locations of the levels, which start at `directory`. Returns whether any leads out
    /// of sight by a path that, on the server, may well lead back into the environment.
    fn add_sources(&mut self, layout: &Layout, directory: &Path) -> Result<bool> {
        let (files, server, is_global) = (&layout.files, &layout.server, self.is_global);
        let locate = |written: &str, is_glob| match server.below_environment(written, is_global) {
            Some(rest) => (Location::new(files.root(), rest, is_glob), true),
            None => (Location::new(directory, written, is_glob), is_global),
        };
        let is_inside = |place: &Path| {
            [directory, files.root()].iter().any(|it| path::below(it, place).is_some())
        };
        let is_absent = |place: &Path| {
            Ok::<_, Error>(unless_lasting(files.file_type(place))?.flatten().is_none())
        };
        let (mut is_lost, mut seen) = (false, HashSet::default());
        for (number, level) in self.levels.iter().enumerate() {
            let function = level.function.as_deref().unwrap_or_default();
            let is_declared = server.yaml_backends.iter().any(|it| it == function);
            let tag = match function {
                "json_data" => Some(Tag::JsonData),
                "yaml_data" | "eyaml_lookup_key" => Some(yaml_tag(layout.puppet)),
                _ => is_declared.then(|| yaml_tag(layout.puppet)),
            };
            // What the server's own layer names and we lack, a deploy may put there.
            let (datadir, is_servers) = locate(&format!("{}/", level.datadir), false);
            self.is_open |=
                tag.is_none() || level.paths.is_empty() || is_servers && is_absent(&datadir.base)?;
            let may_leave = is_global
                && datadir.rest.is_empty()
                && datadir.base.parent().is_some()
                && (server.directory.is_none() || !level.datadir.starts_with('/'));
            for written in &level.paths {
                let below = || {
                    format!(
                        "{}/**/*.yaml",
                        if level.has_globs { written.clone() } else { escape(written) }
                    )
                };
                let spellings = match is_declared {
                    true if !written.ends_with(".yaml") => {
                        vec![(format!("{written}.yaml"), level.has_globs), (below(), true)]
                    }
                    _ => vec![(written.clone(), level.has_globs)],
                };
                for (text, is_glob) in spellings {
                    let (location, _) = locate(&text, is_glob);
                    let base = &location.base;
                    let is_in_sight = is_inside(base)
                        || may_leave
                            && base.starts_with(&datadir.base)
                            && !is_absent(&datadir.base)?;
                    // An interpolation at the start may give an absolute path.
                    is_lost |= !is_in_sight && server.directory.is_none() || text.starts_with("%{");
                    self.is_open |= !is_in_sight
                        || is_servers
                            && !is_declared
                            && location.rest.is_empty()
                            && is_absent(base)?;
                    let variables = location.variables.clone();
                    if is_in_sight
                        && seen.insert((base.clone(), location.rest.clone(), variables, function))
                    {
                        self.sources.push(Source { location, tag, level: Some(number) });
                    }
                }
            }
        }
        Ok(is_lost)
    }

    /// Whether `environment.conf` or `metadata.json` has the setting that came before `hiera.yaml`.
    fn names_provider(&mut self, files: &Files, directory: &Path) -> Result<bool> {
        let (settings, name) = match &self.module {
            Some(name) => ("metadata.json", &**name),
            None => ("environment.conf", ENVIRONMENT),
        };
        // Few have anything for a provider to read, and the rest are spared a second read of a file.
        let ruby = format!("lib/puppet/functions/{name}/data.rb");
        let mut has_data = false;
        for data in ["data", "functions/data.pp", &ruby] {
            has_data =
                has_data || listing::file_type(files, directory, &directory.join(data))?.is_some();
        }
        let settings = directory.join(settings);
        if !has_data || files.file_type(&settings)? != Some(FileType::File) {
            return Ok(false);
        }
        let text = files.parsed(&settings, Tag::Bytes, <[u8]>::to_vec)?;
        self.settings = Some(settings);
        let names = |rest: &str| {
            let value = rest.trim_start_matches(|c: char| "\"':=".contains(c) || c.is_whitespace());
            value.starts_with("hiera") || value.starts_with("function")
        };
        Ok(String::from_utf8_lossy(&text).split("data_provider").skip(1).any(names))
    }

    /// Takes the files below `folder` for data. Unless the layer `is_lost`, a folder that its levels
    /// use is left to those.
    fn guess(&mut self, puppet: PuppetVersion, folder: &Path, is_lost: bool) {
        if is_lost
            || !self.places().any(|place| place.starts_with(folder) || folder.starts_with(place))
        {
            for (glob, tag) in
                [("**/*.{yaml,yml,eyaml}", yaml_tag(puppet)), ("**/*.json", Tag::JsonData)]
            {
                self.sources.push(Source {
                    location: Location::new(folder, glob, true),
                    tag: Some(tag),
                    level: None,
                });
            }
        }
    }

    /// Lists the files of the sources. Those in `folders` that no level reads are strays.
    fn find_data(
        &mut self,
        layout: &Layout,
        directory: &Path,
        folders: Vec<PathBuf>,
    ) -> Result<()> {
        let glob = |Source { location: it, .. }: &Source| {
            format!("{}/{}", escape(&it.base.to_string_lossy()), it.rest)
        };
        self.prefilter = Prefilter::new(&self.sources.iter().map(glob).collect::<Vec<_>>());
        let places =
            self.sources.iter().map(|it| (it.location.base.clone(), it.location.rest.is_empty()));
        let places = places.chain(folders.iter().map(|it| (it.clone(), false))).collect();
        let Listed { found, errors } = listing::files_at(&layout.files, directory, places);
        errors.into_iter().try_for_each(|error| self.tolerate(Err(error)))?;
        for path in found {
            let fits = self.fits(&path);
            for level in fits
                .iter()
                .filter(|it| it.0 > Fit::Unlikely)
                .filter_map(|it| self.sources[it.1].level)
            {
                self.levels[level].is_called = true;
            }
            let is_stray = fits.iter().all(|(_, rank)| self.sources[*rank].level.is_none());
            if is_stray
                && listing::is_parsed(&path)
                && folders.iter().any(|it| path.starts_with(it))
            {
                self.strays.push(path.clone());
            }
            let Some(&(fit, rank)) = fits.first() else { continue };
            let Source { tag, level, .. } = self.sources[rank];
            // A level that could be anything must not have us parse every file of a tree.
            let tag = tag.filter(|_| fit > Fit::Unlikely || has_data_extension(&path));
            self.data.push(DataFile { path, tag, fit, rank, level, outline: Outline::default() });
        }
        Ok(())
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

/// The glob that stands for a path, with its `%{..}` left as they are.
fn escape(path: &str) -> String {
    Glob::escape(path).replace(r"%\{", "%{").replace(r"\}", "}")
}
