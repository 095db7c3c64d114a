//! Works out a layer from its `hiera.yaml`: where its data lies, and whether all of it is in sight.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::{DataFile, Layer, Source, yaml_tag};
use crate::puppet::error::{Error, Result, unless_lasting};
use crate::puppet::formats::glob::{Glob, Prefilter};
use crate::puppet::fs::{FileType, Files, Tag, path};
use crate::puppet::hiera::config::Config;
use crate::puppet::hiera::listing::{self, Listed};
use crate::puppet::hiera::location::{Fit, Location};
use crate::puppet::hiera::{CONFIG, Outline, Owner, has_data_extension};
use crate::puppet::layout::{ENVIRONMENT, Layout, PuppetVersion};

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
        // Whether some path that we cannot follow may, on the server, lead into the usual folders.
        let mut may_lead_back = false;
        if let Some(Config { outline, levels, .. }) = config {
            // A file of version 3 is likely the server's, and its paths may lead anywhere.
            layer.is_open |= !is_in_use && may_guess;
            layer.levels = levels;
            may_lead_back = layer.add_sources(layout, directory)? || outline.is_partial();
            layer.config = Some((path.clone(), outline));
        }
        if !is_in_use && !layer.is_global {
            let names_provider = layer.names_provider(files, directory);
            may_lead_back |= layer.tolerate(names_provider)?;
        }
        layer.is_open |= may_lead_back;
        may_guess |= may_lead_back;
        let top = if layer.is_global { layout.environment_directory() } else { directory };
        let mut folders = Vec::new();
        if may_guess || may_have_strays {
            folders = layer.tolerate(listing::usual_folders(files, top))?;
        }
        if may_guess {
            // A folder that is gone counts too, for the question what its removal affects.
            let usual = ["data", "hieradata"].map(|name| top.join(name));
            let usual = usual.iter().filter(|_| may_lead_back || !is_in_use);
            let guesses: BTreeSet<_> = folders.iter().chain(usual).collect();
            guesses
                .into_iter()
                .for_each(|folder| layer.guess(layout.puppet, folder, may_lead_back));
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
        let (mut may_lead_back, mut seen) = (false, HashSet::default());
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
                let mut spellings = vec![(written.clone(), level.has_globs)];
                if is_declared && !written.ends_with(".yaml") {
                    let folder = if level.has_globs { written.clone() } else { escape(written) };
                    spellings = vec![
                        (format!("{written}.yaml"), level.has_globs),
                        (folder + "/**/*.yaml", true),
                    ];
                }
                for (text, is_glob) in spellings {
                    let (location, _) = locate(&text, is_glob);
                    let base = &location.base;
                    let is_in_sight = is_inside(base)
                        || may_leave
                            && base.starts_with(&datadir.base)
                            && !is_absent(&datadir.base)?;
                    // An interpolation at the start may give an absolute path.
                    may_lead_back |=
                        !is_in_sight && server.directory.is_none() || text.starts_with("%{");
                    self.is_open |= !is_in_sight
                        || is_servers
                            && !is_declared
                            && location.rest.is_empty()
                            && is_absent(base)?;
                    // Locations that differ only in variables that name no host read alike.
                    let variables = location
                        .names_host(&server.hostname_facts)
                        .then(|| location.variables.clone());
                    if is_in_sight
                        && seen.insert((base.clone(), location.rest.clone(), variables, function))
                    {
                        self.sources.push(Source { location, tag, level: Some(number) });
                    }
                }
            }
        }
        Ok(may_lead_back)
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

    /// Takes the files below `folder` for data. Unless some path `may_lead_back` there, a folder that
    /// the levels use is left to those.
    fn guess(&mut self, puppet: PuppetVersion, folder: &Path, may_lead_back: bool) {
        if may_lead_back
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
                && folders.iter().any(|it| path::below(it, &path).is_some())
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

/// The glob that stands for a path, with its `%{..}` left as they are.
fn escape(path: &str) -> String {
    Glob::escape(path).replace(r"%\{", "%{").replace(r"\}", "}")
}
