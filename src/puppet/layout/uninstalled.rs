//! The modules that are meant to be on the modulepath, and have yet to be installed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::puppetfile::{Destination, Puppetfile};
use super::{Layout, Release};
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::fs::{Files, Tag, path};
use crate::puppet::name::{Kind, Name};

#[derive(Default)]
pub(crate) struct Uninstalled {
    modules: HashSet<String>,
    /// If the `Puppetfile` may list modules that could not be read from it, those that are present.
    all_but: Option<HashSet<String>>,
    /// The modules that the `Puppetfile` installs where Puppet does not look, with their directories.
    pub off_modulepath: BTreeMap<String, PathBuf>,
    /// The `moduledir`, if it is off the modulepath and some of its modules are yet to be installed.
    pub unfilled_moduledir: Option<PathBuf>,
    /// The empty places that the `Puppetfile` or a submodule fills with something other than a module.
    unfilled: BTreeSet<PathBuf>,
    /// Whether some module of the `Puppetfile` is uninstalled.
    pub awaits_puppetfile: bool,
    /// Whether the `Puppetfile` is UTF-16, which Ruby does not read.
    pub is_utf16: bool,
    /// The version of stdlib that the `Puppetfile` asks for.
    pub stdlib_version: Option<String>,
}

impl Uninstalled {
    pub(super) fn find(layout: &Layout) -> Result<Self> {
        let mut found = Self::default();
        if let Some(checkout) = &layout.checkout {
            for name in &checkout.needs {
                found.add_if_absent(layout, name, usize::MAX)?;
            }
            return Ok(found);
        }
        let bytes = read(&layout.files, "Puppetfile")?;
        let mut puppetfile = Puppetfile::parse(&bytes);
        found.is_utf16 = matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
        puppetfile.is_partial |= found.is_utf16;
        puppetfile.add_locked(&read(&layout.files, "Puppetfile.lock")?);
        if puppetfile.uses_metadata {
            let release =
                Release::parse(&read(&layout.files, "metadata.json")?).unwrap_or_default();
            for requirement in release.requirements {
                puppetfile.modules.entry(requirement.module).or_insert(Destination::Default);
            }
        }
        found.stdlib_version = puppetfile.stdlib_version.take();
        if puppetfile.is_partial {
            found.all_but = Some(layout.module_names().into_iter().map(str::to_owned).collect());
        }
        let entries: HashMap<_, _> =
            layout.modulepath.iter().enumerate().map(|(number, it)| (&*it.path, number)).collect();
        let lacks_an_entry = layout.modulepath.iter().any(|entry| entry.listing.is_none());
        let root = layout.files.root();
        for (name, destination) in &puppetfile.modules {
            let directory = match destination {
                Destination::Nowhere => continue,
                Destination::Computed => None,
                Destination::Default => Some(root.join("modules")),
                Destination::Directory(given) => Some(path::clean(&root.join(&**given))),
            };
            let entry = directory.as_deref().and_then(|it| entries.get(it).copied());
            // The server's own modulepath may have a directory outside the environment, and the
            // installer may be set to fill an entry that is absent.
            let is_off = |directory: &PathBuf| {
                entry.is_none()
                    && directory.starts_with(root)
                    && !(*destination == Destination::Default && lacks_an_entry)
                    && !layout.globs_match(directory)
            };
            match directory.filter(is_off) {
                Some(directory) => {
                    let is_absent = found.add_if_unfilled(layout, directory.join(name))?;
                    // An `:install_path` often holds data, and no module.
                    if is_absent && *destination == puppetfile.moduledir {
                        found.unfilled_moduledir = Some(directory.clone());
                    }
                    found.off_modulepath.insert(name.clone(), directory.join(name));
                }
                None => found.add_if_absent(layout, name, entry.unwrap_or(usize::MAX))?,
            }
        }
        found.awaits_puppetfile = found.any();
        for line in String::from_utf8_lossy(&read(&layout.files, ".gitmodules")?).lines() {
            let setting = line.split_once('=').filter(|(key, _)| key.trim() == "path");
            let Some(path) = setting.map(|(_, value)| root.join(value.trim())) else { continue };
            let entry = path.parent().and_then(|parent| entries.get(parent));
            match entry.zip(path.file_name().and_then(|it| it.to_str())) {
                Some((&entry, name)) => found.add_if_absent(layout, name, entry)?,
                None => drop(found.add_if_unfilled(layout, path::clean(&path))?),
            }
        }
        Ok(found)
    }

    /// Adds a module that is to go in the modulepath's `entry`, unless that or an earlier one has it.
    /// An empty directory does not count, since git leaves one for each submodule.
    fn add_if_absent(&mut self, layout: &Layout, name: &str, entry: usize) -> Result<()> {
        let is_absent = match layout.copies(name.as_bytes()).next().filter(|it| it.entry <= entry) {
            None => true,
            Some(copy) => unless_lasting(layout.files.list(&layout.path_of(copy)))?
                .flatten()
                .is_some_and(|listing| listing.entries().all(|it| it.is_dotted())),
        };
        self.modules.extend(is_absent.then(|| name.to_owned()));
        Ok(())
    }

    /// Returns whether it is.
    fn add_if_unfilled(&mut self, layout: &Layout, directory: PathBuf) -> Result<bool> {
        let listing = unless_lasting(layout.files.list(&directory))?.flatten();
        let is_unfilled = listing.is_none_or(|listing| listing.entries().all(|it| it.is_dotted()));
        self.unfilled.extend(is_unfilled.then_some(directory));
        Ok(is_unfilled)
    }

    /// Whether installing may put something at `path`, other than by adding a module.
    pub(crate) fn may_fill(&self, path: &Path) -> bool {
        let next = self.unfilled.range(path.to_owned()..).next();
        next.is_some_and(|it| it.starts_with(path))
            || path.ancestors().any(|it| self.unfilled.contains(it))
    }

    pub(crate) fn any(&self) -> bool {
        !self.modules.is_empty() || self.all_but.is_some()
    }

    /// Whether installing may add any file to the environment, such as Hiera's data.
    pub(crate) fn may_add_files(&self) -> bool {
        self.any() || !self.unfilled.is_empty()
    }

    /// Whether the module is known to be uninstalled.
    pub(crate) fn lists(&self, module: &str) -> bool {
        self.modules.contains(module)
    }

    /// Whether the module is, or may be, uninstalled.
    pub(crate) fn has(&self, module: &str) -> bool {
        self.lists(module) || self.all_but.as_ref().is_some_and(|present| !present.contains(module))
    }

    /// Any module may hold an unqualified function or type. Other names go by their first segment.
    pub(crate) fn could_supply(&self, kind: Kind, name: Name<'_>) -> bool {
        if kind.belongs_to_a_module(name) { self.has(name.head()) } else { self.any() }
    }

    pub(crate) fn off_modulepath(&self, module: &str) -> Option<&Path> {
        self.off_modulepath.get(module).map(PathBuf::as_path)
    }
}

/// A file at the top of the environment. One that is absent, or can never be read, lists nothing.
pub(super) fn read(files: &Files, name: &str) -> Result<Vec<u8>> {
    let bytes = files.parsed_if_present(&files.root().join(name), Tag::Bytes, <[u8]>::to_vec);
    Ok(unless_lasting(bytes)?.flatten().unwrap_or_default())
}
