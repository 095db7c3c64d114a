//! What is wrong with the modules themselves: hidden, dropped, misnamed and unseen ones.

use std::path::{Path, PathBuf};

use super::Severity;
use super::diagnostic::Description;
use super::problem::{Identity, Place, Problem, counted, listed};
use super::selection::Selection;
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::layout::{Directory, Layout, Metadata, Module, PuppetVersion};
use crate::puppet::name::is_module_name;

enum Trouble<'e> {
    Misnamed,
    Hidden { by: Directory<'e> },
    Metadata(&'e Module),
}

pub(super) struct ModuleProblem<'e> {
    layout: &'e Layout,
    directory: Directory<'e>,
    /// The directory, or the metadata that is at fault.
    pub path: PathBuf,
    trouble: Trouble<'e>,
}

impl<'e> ModuleProblem<'e> {
    pub(super) fn of(layout: &'e Layout, directory: Directory<'e>) -> Result<Option<Self>> {
        let mut path = layout.path_of(directory);
        let trouble = if !is_module_name(directory.name) {
            let listing = unless_lasting(layout.files.list(&path))?.flatten();
            listing
                .and_then(|it| it.get(b"metadata.json").or(it.get(b"manifests")))
                .map(|_| Trouble::Misnamed)
        } else if let Some(module) = layout.module_in(directory)? {
            let is_amiss = !matches!(module.metadata, Metadata::Dependencies(_));
            if is_amiss && layout.files.file_type(&module.metadata_path())?.is_some() {
                path = module.metadata_path();
            }
            is_amiss.then_some(Trouble::Metadata(module))
        } else {
            layout.copies(directory.name).next().map(|by| Trouble::Hidden { by })
        };
        Ok(trouble.map(|trouble| Self { layout, directory, path, trouble }))
    }

    /// Whether Puppet compiles nothing at all for it.
    pub(super) fn breaks_environment(&self) -> bool {
        matches!(self.trouble, Trouble::Metadata(Module { metadata: Metadata::Fatal(_), .. }))
    }

    fn severity_and_code(&self) -> (Severity, &'static str) {
        match self.trouble {
            Trouble::Misnamed => (Severity::Warning, "misnamed-directory"),
            Trouble::Hidden { .. } => (Severity::Warning, "hidden-module"),
            Trouble::Metadata(module) => match module.metadata {
                Metadata::Fatal(_) => (Severity::Error, "broken-environment"),
                Metadata::NamelessDependency => (Severity::Error, "broken-metadata"),
                Metadata::NotUtf8(_) if self.layout.puppet != PuppetVersion::V7 => {
                    (Severity::Error, "broken-metadata")
                }
                Metadata::Incomplete(_) => (Severity::Warning, "dropped-module"),
                _ => (Severity::Warning, "unparsable-metadata"),
            },
        }
    }
}

impl Problem for ModuleProblem<'_> {
    fn severity(&self) -> Severity {
        self.severity_and_code().0
    }

    fn place(&self) -> Place<'_> {
        Place::whole(&self.path)
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::of_file(self.severity_and_code().1))
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let name = String::from_utf8_lossy(self.directory.name);
        let shown =
            |copy| self.layout.files.relative(&self.layout.path_of(copy)).display().to_string();
        let message = match self.trouble {
            Trouble::Misnamed => {
                let rule = "a module's directory is named with lower-case letters, digits and `_`";
                format!("Puppet does not take '{name}' for a module: {rule}")
            }
            Trouble::Hidden { by } => {
                format!(
                    "the module '{name}' in {} is hidden by {}",
                    shown(self.directory),
                    shown(by)
                )
            }
            Trouble::Metadata(module) => module.complaint().unwrap_or_default(),
        };
        Description::new(self.severity_and_code().1, message)
    }
}

/// Modules that Puppet does not see, and that have at least as many manifests as were checked.
pub(super) struct Skipped<'e> {
    layout: &'e Layout,
    /// The largest first.
    modules: Vec<&'e Path>,
    manifests: usize,
}

impl<'e> Skipped<'e> {
    /// `selection` must be that of the whole environment.
    pub(super) fn find(layout: &'e Layout, selection: &Selection<'_>) -> Result<Option<Self>> {
        let (uninstalled, mut modules) = (layout.uninstalled()?, Vec::new());
        for (name, module) in layout.unseen_modules()? {
            // What the Puppetfile installs there is no code of the site's own.
            if selection.excludes(&module.path)
                || uninstalled.off_modulepath(&String::from_utf8_lossy(name)).is_some()
            {
                continue;
            }
            modules.push((module.manifests, &*module.path));
        }
        modules.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        let manifests = modules.iter().map(|(count, _)| count).sum();
        let modules = modules.into_iter().filter(|it| it.0 > 0).map(|it| it.1).collect();
        Ok((manifests >= selection.files.len().max(1)).then_some(Self {
            layout,
            modules,
            manifests,
        }))
    }
}

impl Problem for Skipped<'_> {
    fn severity(&self) -> Severity {
        Severity::Warning
    }

    fn place(&self) -> Place<'_> {
        Place::whole(self.layout.files.root())
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::of_file("skipped-manifests"))
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let modules =
            listed(self.modules.iter().map(|it| self.layout.files.relative(it).to_string_lossy()));
        let message = format!(
            "most of this tree is not checked, as the modulepath lacks {} in {modules}",
            counted(self.manifests, "manifest")
        );
        let remedy = "if the server loads them, pass its --modulepath; if not, --exclude them";
        Description {
            notes: vec![remedy.to_owned()],
            ..Description::new("skipped-manifests", message)
        }
    }
}
