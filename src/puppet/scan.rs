//! Lists all that any lookup could list, and finds every file that one could read.
//!
//! A seal and an index are both made from a scan, so neither can lack what the other has. A fault
//! of the tree is left for the lookups that meet it, and a passing failure stops the scan.

use std::path::PathBuf;

use super::error::{Error, Result, unless_lasting};
use super::fs::{FileType, Format, Parsed};
use super::layout::area::Area;
use super::layout::walk::{Walk, walk_area};
use super::layout::{Directory, Layout};

/// Files that may be read, and how.
pub(crate) type Readable = Vec<(PathBuf, Format)>;

/// The environment's own code.
pub(crate) fn environment(layout: &Layout) -> Result<Readable> {
    let mut readable = Readable::new();
    layout.uninstalled()?;
    layout.unseen_modules()?;
    add(layout, &mut readable, Area::Main, layout.walk_main())?;
    for area in Area::COMMON.into_iter().chain(Area::LIBRARIES).chain([Area::Generated]) {
        add(
            layout,
            &mut readable,
            area,
            walk_area(&layout.files, layout.files.root(), None, area),
        )?;
    }
    Ok(readable)
}

/// One directory on the modulepath, whether or not it is a module.
pub(crate) fn directory(layout: &Layout, directory: Directory<'_>) -> Result<Readable> {
    let mut readable = Readable::new();
    let path = layout.path_of(directory);
    unless_lasting(layout.module_in(directory))?;
    for area in Area::COMMON.into_iter().chain(Area::LIBRARIES).chain([
        Area::Manifests,
        Area::RubyTypes,
        Area::Templates,
        Area::Files,
    ]) {
        add(layout, &mut readable, area, walk_area(&layout.files, &path, None, area))?;
    }
    Ok(readable)
}

fn add(layout: &Layout, readable: &mut Readable, area: Area, walk: Result<Walk>) -> Result<()> {
    let found = unless_lasting(walk)?.unwrap_or_default().found;
    for found in found.into_iter().filter(|found| found.file_type == FileType::File) {
        let format = area.format(&found.path);
        // A task's metadata may name files in any module's directories.
        if format == Format::Bytes
            && let Some((Parsed::Bytes(metadata), _)) =
                unless_lasting(layout.files.parsed_as(&found.path, format))?
        {
            match unless_lasting(layout.check_task(&found.path, Some(&metadata))) {
                Ok(_) | Err(Error::Refused { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        readable.push((found.path, format));
    }
    Ok(())
}
