//! One layer of Hiera: the `hiera.yaml` of the environment or of a module, and its data files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::interpolation::{Piece, class_of, pieces};
use super::location::{Fit, Location};
use super::outline::{Outline, Role};
use super::{CONFIG, config, data, has_data_extension};
use crate::puppet::error::{Error, Result, unless_lasting};
use crate::puppet::fs::{FileType, Files, Tag, path};
use crate::puppet::layout::{Directory, ENVIRONMENT, Layout};

/// How many linked directories are followed below one folder of data.
const MAX_LINKED_DIRECTORIES: usize = 10_000;

/// Under which tag the index keeps the files that a level's function reads. `None` for HOCON, and
/// for a site's own function.
fn tag_of(function: &str) -> Option<Tag> {
    match function {
        "yaml_data" | "eyaml_lookup_key" => Some(Tag::YamlData),
        "json_data" => Some(Tag::JsonData),
        _ => None,
    }
}

#[derive(Debug)]
struct Level {
    location: Location,
    tag: Option<Tag>,
    /// No `hiera.yaml` that we can see has it. It is where such data is usually kept.
    is_guess: bool,
}

#[derive(Debug)]
pub(crate) struct DataFile {
    pub path: PathBuf,
    /// `None` if it is not parsed.
    tag: Option<Tag>,
    pub fit: Fit,
    /// The place of its level in the hierarchy. A lookup tries the lowest first.
    pub rank: usize,
    /// Empty until its layer has been [read](Layer::read).
    pub outline: Outline,
}

impl DataFile {
    pub(crate) fn parse(&self, files: &Files) -> Result<Outline> {
        match self.tag {
            Some(tag @ Tag::JsonData) => files.parsed(&self.path, tag, data::of_json),
            Some(tag) => files.parsed(&self.path, tag, data::of_yaml),
            None => Ok(Outline::default()),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Layer {
    /// `None` for the environment's.
    pub module: Option<Arc<str>>,
    /// Its `hiera.yaml`, if it has one.
    pub config: Option<(PathBuf, Outline)>,
    /// In order of path.
    pub data: Vec<DataFile>,
    /// Data may also come from where we cannot look, so any key may have a value.
    pub is_open: bool,
    /// What could not be read, for a reason that will not pass.
    pub unreadable: Vec<Error>,
    levels: Vec<Level>,
    /// Its `environment.conf` or `metadata.json`, if that was searched for a provider of data.
    settings: Option<PathBuf>,
}

impl Layer {
    /// Reads the `hiera.yaml` of `owner`, or else of the environment, and lists the data files.
    /// `None` for a directory that is no usable module, or has no data.
    pub(crate) fn find(layout: &Layout, owner: Option<Directory<'_>>) -> Result<Option<Self>> {
        let (files, mut layer) = (&layout.files, Self::default());
        let mut directory = layout.environment_directory();
        if let Some(owner) = owner {
            let module = unless_lasting(layout.module_in(owner))?.flatten();
            let Some(module) = module.filter(|it| it.is_usable()) else { return Ok(None) };
            (layer.module, directory) = (Some(Arc::clone(&module.name)), &module.directory);
        }
        let config = layer.tolerate(layer.read_config(files, directory))?;
        let is_in_use = |(_, outline): &(PathBuf, Outline)| {
            outline.items().all(|item| item.role != Role::Ignored)
        };
        if let Some((_, outline)) = &config {
            layer.add_levels(files, directory, outline);
        }
        if !config.as_ref().is_some_and(is_in_use) {
            layer.add_older_data(files, directory, config.is_some())?;
        }
        layer.config = config;
        layer.find_data(files, directory)?;
        let is_something = layer.config.is_some() || layer.settings.is_some() || layer.is_open;
        Ok((is_something || owner.is_none()).then_some(layer))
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

    /// The name of its module, or `""` for the environment's.
    pub(crate) fn name(&self) -> &str {
        self.module.as_deref().unwrap_or_default()
    }

    /// The files that finding and reading it open.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = (&Path, Tag)> {
        let config = self.config.iter().map(|(path, _)| (&**path, Tag::HieraConfig));
        let data = self.data.iter().filter_map(|file| Some((&*file.path, file.tag?)));
        config.chain(self.settings.iter().map(|path| (&**path, Tag::Bytes))).chain(data)
    }

    /// The functions that its levels call.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &str> {
        let items = self.config.iter().flat_map(|(_, outline)| outline.items());
        items.filter(|item| item.role == Role::Backend).map(|item| item.text)
    }

    /// The classes whose variables its paths interpolate.
    pub(crate) fn classes_observed(&self) -> impl Iterator<Item = &str> {
        let items = self.config.iter().flat_map(|(_, outline)| outline.items());
        let paths = items.filter(|item| matches!(item.role, Role::Path | Role::Glob));
        paths.flat_map(|item| pieces(item.text)).filter_map(|piece| match piece {
            Piece::Variable(variable) => class_of(variable),
            _ => None,
        })
    }

    /// Whether a level would read `file`, which need not exist.
    pub(crate) fn would_read(&self, file: &Path) -> bool {
        self.levels.iter().any(|level| level.fit(file).is_some())
    }

    /// How `file` is parsed, and whether that is a guess. `None` if some level reads it in a way
    /// that we do not know.
    pub(crate) fn format_of(&self, file: &Path) -> Option<(Tag, bool)> {
        let best = self.levels.iter().filter_map(|level| level.fit(file)).max()?;
        let mut levels =
            self.levels.iter().filter(|level| level.fit(file) >= Some(best.min(Fit::SomeNodes)));
        let tag = levels.next()?.tag?;
        levels.all(|level| level.tag == Some(tag)).then_some((tag, best == Fit::Unlikely))
    }

    /// The names of the only nodes that read `file`. `None` if any node might.
    pub(crate) fn nodes_reading(&self, file: &Path) -> Option<Vec<String>> {
        let best = self.levels.iter().filter_map(|level| level.fit(file)).max()?;
        let levels =
            self.levels.iter().filter(|level| level.fit(file) >= Some(best.min(Fit::SomeNodes)));
        levels.map(|level| level.location.node_of(file)).collect()
    }

    /// The folders in or below which its data lies, and the data files that it names in full.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Path> {
        self.levels.iter().map(|level| level.location.base.as_path())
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

    fn add_levels(&mut self, files: &Files, directory: &Path, config: &Outline) {
        let mut tag = None;
        let mut leaves_tree = false;
        for item in config.items() {
            match item.role {
                Role::Backend => {
                    tag = tag_of(item.text);
                    self.is_open |= tag.is_none();
                }
                Role::Path | Role::Glob => {
                    let location = Location::new(directory, item.text, item.role == Role::Glob);
                    // An interpolation at the start may give an absolute path.
                    leaves_tree |= start_of(files, directory, &location.base).is_none()
                        || item.text.starts_with("%{");
                    self.levels.push(Level { location, tag, is_guess: false });
                }
                _ => {}
            }
        }
        // On a server, an absolute path often leads back into the environment.
        if leaves_tree || config.is_partial() {
            self.is_open = true;
            self.guess(directory, "data");
            self.guess(directory, "hieradata");
        }
    }

    fn read_config(&self, files: &Files, directory: &Path) -> Result<Option<(PathBuf, Outline)>> {
        let path = directory.join(CONFIG);
        let read = files.parsed_if_present(&path, Tag::HieraConfig, config::outline)?;
        let Some(mut outline) = read else { return Ok(None) };
        let defaults = (outline.items())
            .find(|item| item.role == Role::Key && item.text == "default_hierarchy")
            .map(|key| key.position);
        if let Some(at) = defaults.filter(|_| self.module.is_none()) {
            outline.add_at(Role::Failure, "only a module may have a `default_hierarchy`", at, 1);
        }
        Ok(Some((path, outline)))
    }

    /// Without a `hiera.yaml` of its own, data can still come by the server's global layer, or by
    /// a provider from before Hiera 5.
    fn add_older_data(&mut self, files: &Files, directory: &Path, has_config: bool) -> Result<()> {
        let names_provider = self.names_provider(files, directory);
        let names_provider = self.tolerate(names_provider)?;
        self.is_open |= names_provider || has_config && self.module.is_none();
        if names_provider || self.module.is_none() {
            self.guess(directory, "data");
        }
        if self.module.is_none() {
            self.guess(directory, "hieradata");
        }
        Ok(())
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
            has_data = has_data || file_type(files, directory, &directory.join(data))?.is_some();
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

    fn guess(&mut self, directory: &Path, folder: &str) {
        for (extensions, tag) in [("{yaml,yml,eyaml}", Tag::YamlData), ("json", Tag::JsonData)] {
            let location = Location::new(directory, &format!("{folder}/**/*.{extensions}"), true);
            self.levels.push(Level { location, tag: Some(tag), is_guess: true });
        }
    }

    fn find_data(&mut self, files: &Files, directory: &Path) -> Result<()> {
        let places: BTreeSet<_> = (self.levels.iter())
            .map(|level| (level.location.base.clone(), level.location.is_one_file()))
            .collect();
        let mut found = Vec::new();
        let mut walked: Option<PathBuf> = None;
        for (place, is_one_file) in places {
            let Some(start) = start_of(files, directory, &place) else { continue };
            let file_type = self.tolerate(file_type(files, start, &place))?;
            let is_walked = walked.as_ref().is_some_and(|above| {
                path::below(above, &place).is_some_and(|rest| !is_hidden(rest))
            });
            match file_type {
                Some(FileType::File) if is_one_file => found.push(place),
                Some(FileType::Directory) if !is_one_file && !is_walked => {
                    self.walk(files, place.clone(), &mut found)?;
                    walked = Some(place);
                }
                _ => {}
            }
        }
        found.sort_unstable_by(|a, b| path::bytes(a).cmp(path::bytes(b)));
        found.dedup();
        for path in found {
            let fits = self.levels.iter().enumerate().rev();
            let fits = fits.filter_map(|(rank, level)| Some((level.fit(&path)?, rank, level)));
            if let Some((fit, rank, level)) = fits.max_by_key(|(fit, ..)| *fit) {
                // A level that could be anything must not have us parse every file of a tree.
                let is_read = fit > Fit::Unlikely || has_data_extension(&path);
                let (tag, outline) = (level.tag.filter(|_| is_read), Outline::default());
                self.data.push(DataFile { path, tag, fit, rank, outline });
            }
        }
        Ok(())
    }

    fn walk(&mut self, files: &Files, top: PathBuf, found: &mut Vec<PathBuf>) -> Result<()> {
        let mut pending = vec![(top, false)];
        let mut linked = 0;
        while let Some((folder, is_linked)) = pending.pop() {
            linked += usize::from(is_linked);
            if linked > MAX_LINKED_DIRECTORIES {
                let why = format!("links lead to over {MAX_LINKED_DIRECTORIES} directories here");
                return self.tolerate(Err(Error::unreadable(&folder, why)));
            }
            let Some(listing) = self.tolerate(files.list(&folder))? else { continue };
            for entry in listing.entries() {
                let path = path::child(&folder, entry.name);
                match entry.file_type {
                    FileType::File => found.push(path),
                    FileType::Directory if !entry.is_dotted() => {
                        pending.push((path, is_linked || entry.is_link));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Level {
    fn fit(&self, file: &Path) -> Option<Fit> {
        self.location.fit(file).map(|fit| if self.is_guess { Fit::Unlikely } else { fit })
    }
}

/// Whether a walk passes over this relative path.
fn is_hidden(path: &[u8]) -> bool {
    path.split(|byte| std::path::is_separator(char::from(*byte))).any(|it| it.starts_with(b"."))
}

/// The layer's own folder or the environment's, whichever holds `place`. We read nothing outside.
fn start_of<'a>(files: &'a Files, directory: &'a Path, place: &Path) -> Option<&'a Path> {
    [directory, files.root()].into_iter().find(|start| path::below(start, place).is_some())
}

/// What is at `place`, reached from `start` only through what is listed.
fn file_type(files: &Files, start: &Path, place: &Path) -> Result<Option<FileType>> {
    let Some(parent) = place.parent().filter(|_| place != start) else {
        return Ok(Some(FileType::Directory));
    };
    let between = path::relative(start, parent).to_string_lossy();
    match files.descend(start, &between.replace(std::path::MAIN_SEPARATOR, "/"))? {
        Some(_) => files.file_type(place),
        None => Ok(None),
    }
}
