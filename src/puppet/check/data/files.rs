//! The files that Hiera cannot load, the backends that it cannot call, and the data that it misses.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;

use super::{DataCheck, SimpleProblem, may_hold, place};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::{Identity, Place, counted};
use crate::puppet::check::selection::Selection;
use crate::puppet::error::Result;
use crate::puppet::explain::{self, Effort, Question};
use crate::puppet::hiera::{DataFile, Fit, Layer, Outline, Role};
use crate::puppet::layout::PuppetVersion;
use crate::puppet::name::{Kind, Name, normalize};

impl<'e> DataCheck<'_, 'e> {
    /// Checks a data `file`, or else the layer's `hiera.yaml`.
    pub(super) fn check_file(
        &mut self,
        layer: &Layer,
        file: Option<&DataFile>,
        (path, outline): (&'e Path, &Outline),
    ) {
        let is_strict = self.resolver.code.layout.puppet != PuppetVersion::V7;
        let module = layer.name();
        // Puppet tests a module's keys only where one call gives it all of them.
        let tests_keys = !module.is_empty()
            && file
                .and_then(|it| layer.levels[it.level?].function.as_deref())
                .is_some_and(|it| it.ends_with("_data"));
        for item in outline.items() {
            let cannot_load =
                |why: &str| (Severity::Error, format!("Hiera cannot load this file: {why}"));
            let why = item.text;
            let (severity, message) = match item.role {
                Role::StrictFailure if !is_strict => (
                    Severity::Warning,
                    format!("Puppet 7 ignores this file and Puppet 8 fails: {why}"),
                ),
                Role::Failure | Role::StrictFailure => cannot_load(why),
                Role::NonStringKey if tests_keys => {
                    cannot_load("each key of a module's data must be a string")
                }
                Role::Option if !may_hold(layer, why.strip_prefix('^').unwrap_or(why)) => {
                    cannot_load(&format!(
                        "each key of `lookup_options` must start with '{module}::'"
                    ))
                }
                Role::Warning => (Severity::Warning, why.to_owned()),
                Role::Unread => (Severity::Warning, format!("this file is not checked: {why}")),
                _ => continue,
            };
            let mut problem = SimpleProblem::new(
                severity,
                place(path, item),
                Identity::of_file("hiera"),
                message,
            );
            if file.is_some_and(|it| it.fit == Fit::Unlikely) {
                problem.severity = Severity::Warning;
                problem.notes.push(
                    match file.and_then(|it| it.level) {
                        Some(_) => {
                            "a level reads this file only if a variable is empty or holds a slash"
                        }
                        None => "no hiera.yaml in sight reads this file",
                    }
                    .to_owned(),
                );
            } else if file.is_none() && item.role == Role::StrictFailure && module.is_empty() {
                problem.notes.push("if it is that layer, name it with --hiera-config".to_owned());
            }
            self.problems.add(problem);
        }
    }

    /// Checks the functions of a layer, whose `hiera.yaml` is at `path`.
    pub(super) fn check_backends(&mut self, layer: &'e Layer, path: &'e Path) -> Result<()> {
        let (resolver, kind) = (self.resolver, Kind::Function);
        let (loader, mut said) = (resolver.private_loader(None)?, HashSet::default());
        let mut levels: Vec<_> = layer.levels.iter().collect();
        levels.sort_by_key(|level| !level.is_called);
        for level in levels {
            let Some(function) = level.function.as_deref().filter(|it| !self.ignored.matches(it))
            else {
                continue;
            };
            let (name, place) = (
                normalize(function),
                Place { path, position: Some(level.position), length: level.length },
            );
            let is_missing = match resolver.resolve(loader, kind, &name) {
                Err(error) if error.is_failed_read() => return Err(error),
                found => matches!(found, Ok(None)),
            };
            if !is_missing && level.fault.is_none() || !said.insert((level.position, &level.fault))
            {
                continue;
            }
            // A gem may supply an unqualified function, and the server's own modules any.
            let may_be_elsewhere =
                is_missing && (layer.is_global || !Name::new(&name).is_qualified());
            let severity = if level.is_called && !may_be_elsewhere {
                Severity::Error
            } else {
                Severity::Warning
            };
            let message =
                level.fault.clone().unwrap_or_else(|| format!("unknown backend '{function}'"));
            let identity = Identity { code: "hiera", subject: format!("function {name}") };
            let mut problem = SimpleProblem::new(severity, place, identity, message);
            if is_missing {
                let effort =
                    if said.len() < super::MOST_HINTS { Effort::Thorough } else { Effort::Quick };
                let question = Question { resolver, loader, kind, name: Name::new(&name) };
                problem.notes.extend(
                    explain::explain(question, self.others, effort)
                        .causes()
                        .iter()
                        .map(ToString::to_string),
                );
                problem.notes.extend(may_be_elsewhere.then(|| "every lookup fails, unless the server has the function from a gem or its own modules".to_owned()));
                problem.awaits = Some((kind, function));
            }
            problem.notes.extend(
                (!level.is_called)
                    .then(|| "Hiera calls it only once the level has a file".to_owned()),
            );
            self.problems.add(problem);
        }
        Ok(())
    }

    /// Reports each folder with data files that no level reads.
    pub(super) fn check_strays(&mut self, selection: &Selection<'_>) {
        let layout = &self.resolver.code.layout;
        // A `hiera.yaml` that does not load has been reported, and might have read any file.
        let mut configs =
            self.hiera.layers.iter().filter(|it| it.module.is_none()).flat_map(|it| &it.config);
        if configs.any(|(_, outline)| outline.is_partial()) {
            return;
        }
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for file in self.hiera.strays().filter(|file| selection.covers_data("", file)) {
            let is_top = |it: &&Path| it.parent() == Some(layout.environment_directory());
            folders.entry(file.ancestors().find(is_top).unwrap_or(file)).or_default().push(file);
        }
        let may_lead_here = self.hiera.layers[0].is_open && layout.server.directory.is_none();
        let (severity, remedy) = match layout.server.hiera_config {
            None => (
                Severity::Warning,
                "if the server's global layer reads them, name its hiera.yaml with --hiera-config",
            ),
            Some(_) if may_lead_here => (
                Severity::Warning,
                "if an absolute `datadir` leads here on the server, say so with --server-dir",
            ),
            Some(_) => {
                (Severity::Note, "if a backend of your own reads them, list it in `yaml-backends`")
            }
        };
        for (folder, files) in folders {
            let (count, first) =
                (counted(files.len(), "data file"), layout.files.relative(files[0]).display());
            let message = format!(
                "no hiera.yaml in sight reads {count} here, such as {first}, so this data is not judged"
            );
            let problem = SimpleProblem::new(
                severity,
                Place::whole(folder),
                Identity::of_file("unread-data"),
                message,
            );
            self.problems.add(SimpleProblem { notes: vec![remedy.to_owned()], ..problem });
        }
    }
}
