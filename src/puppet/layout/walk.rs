//! Finds the files of an area.

use std::path::{Path, PathBuf};

use super::area::Area;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::{FileType, Files, path};

/// Links to directories can multiply a small tree without bound, even with no loop among them.
const MAX_LINKED_DIRECTORIES: usize = 1000;

/// An entry with its area's extension. It need not be a file.
#[derive(Debug)]
pub(crate) struct Found {
    pub path: PathBuf,
    /// Its path as a name, which for code has `::` for `/`. Empty if no name leads to it.
    pub name: String,
    pub file_type: FileType,
    /// It lies in a linked subdirectory.
    pub linked: bool,
}

/// A directory, and what the names of its files start with: `None` if no name leads into it.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    pub path: PathBuf,
    pub prefix: Option<String>,
    pub linked: bool,
}

impl Folder {
    /// Its prefix, `segment` and `end`. `None` if no name can have such a segment.
    fn name_of(&self, area: Area, segment: &[u8], end: &str) -> Option<String> {
        let segment =
            str::from_utf8(segment).ok().filter(|it| area.holds_assets() || !it.contains(':'))?;
        Some([self.prefix.as_deref()?, segment, end].concat())
    }
}

/// What lies below a folder.
#[derive(Debug, Default)]
pub(crate) struct Walk {
    pub found: Vec<Found>,
    /// The subdirectories that may not be read.
    pub unlisted: Vec<(Folder, Error)>,
}

/// Finds what Puppet would. For code it passes over names that start with a dot, and follows linked
/// subdirectories only for manifests and `require`. A passing failure fails the whole walk.
pub(crate) fn walk(files: &Files, area: Area, top: Folder) -> Result<Walk> {
    let mut walk = Walk::default();
    let mut linked_directories = 0;
    files.list(&top.path)?;
    let mut pending = vec![top];
    while let Some(folder) = pending.pop() {
        let listing = match files.list(&folder.path) {
            Ok(Some(listing)) => listing,
            Ok(None) => continue,
            Err(error) if error.is_lasting() => {
                walk.unlisted.push((folder, error));
                continue;
            }
            Err(error) => return Err(error),
        };
        for entry in listing.entries().filter(|entry| area.holds_assets() || !entry.is_dotted()) {
            let path = || path::child(&folder.path, entry.name);
            let follows_links =
                area == Area::Manifests || area.holds_assets() || Area::LIBRARIES.contains(&area);
            let is_of_providers = || {
                area == Area::Library
                    && entry.name == b"provider"
                    && folder.prefix.as_deref() == Some("puppet::")
            };
            if entry.file_type == FileType::Directory
                && (!entry.is_link || follows_links)
                && !is_of_providers()
            {
                let linked = folder.linked || entry.is_link;
                linked_directories += usize::from(linked);
                if linked_directories > MAX_LINKED_DIRECTORIES {
                    let why =
                        format!("links lead to over {MAX_LINKED_DIRECTORIES} directories here");
                    return Err(Error::unreadable(&folder.path, why));
                }
                let prefix = folder.name_of(area, entry.name, separator(area));
                pending.push(Folder { path: path(), prefix, linked });
            }
            let passes_over_directories =
                matches!(area, Area::Tasks | Area::Plans) || area.holds_assets();
            if entry.name.ends_with(area.extension().as_bytes())
                && !(passes_over_directories && entry.file_type.is_directory())
            {
                let stem = if area.holds_assets() { entry.name } else { entry.stem() };
                // Puppet cuts a task's name at its last dot, as it does the file's.
                let is_cut = area == Area::Tasks && stem.contains(&b'.');
                let name = folder.name_of(area, stem, "").filter(|_| !is_cut).unwrap_or_default();
                let (file_type, linked) = (entry.file_type, folder.linked);
                walk.found.push(Found { path: path(), name, file_type, linked });
            }
        }
    }
    Ok(walk)
}

/// What stands between the segments of a name.
fn separator(area: Area) -> &'static str {
    if area.holds_assets() { "/" } else { "::" }
}

/// Walks `area` of a module or of the environment. `module` is `None` for the environment.
pub(crate) fn walk_area(
    files: &Files,
    top: &Path,
    module: Option<&str>,
    area: Area,
) -> Result<Walk> {
    let Some((path, _)) = files.descend(top, area.folder())? else { return Ok(Walk::default()) };
    let prefix = module
        .filter(|_| !area.is_ruby())
        .map_or_else(String::new, |name| [name, separator(area)].concat());
    walk(files, area, Folder { path, prefix: Some(prefix), linked: false })
}
