//! Lists the files in the places where a layer keeps data.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::puppet::error::{Error, Result, unless_lasting};
use crate::puppet::fs::{Entry, FileType, Files, path};

#[derive(Default)]
pub(super) struct Listed {
    /// In order of path.
    pub found: Vec<PathBuf>,
    pub errors: Vec<Error>,
}

/// The folders at the top of `directory` whose names say that they hold data.
pub(super) fn usual_folders(files: &Files, directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = files.list(directory)?.into_iter().flat_map(|listing| listing.entries());
    let folders = entries.filter(|it| it.file_type == FileType::Directory);
    let usual = folders.filter(|it| it.name == b"data" || it.name.starts_with(b"hiera"));
    Ok(usual.map(|it| path::child(directory, it.name)).collect())
}

/// Whether the top of the environment, or a folder there, has a file such as `hiera_prod.yaml`.
pub(super) fn has_other_config(files: &Files) -> Result<bool> {
    let root = files.root();
    let entries = files.list(root)?.into_iter().flat_map(|listing| listing.entries());
    let folders = entries
        .filter(|it| it.file_type == FileType::Directory && !it.is_dotted() && it.name != b"spec");
    for folder in folders.map(|it| path::child(root, it.name)).chain([root.to_owned()]) {
        let listing = unless_lasting(files.list(&folder))?.flatten();
        let mut named = listing.iter().flat_map(|it| it.starting_with(b"hiera"));
        if named.any(|it| is_parsed(&path::from_bytes(it.name))) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a file is named as YAML or JSON is.
pub(super) fn is_parsed(file: &Path) -> bool {
    file.extension()
        .is_some_and(|it| ["yaml", "yml", "eyaml", "json"].iter().any(|known| it == *known))
}

/// The files at `places`, each of which comes with whether it is one file and not a folder.
pub(super) fn files_at(
    files: &Files,
    directory: &Path,
    places: BTreeSet<(PathBuf, bool)>,
) -> Listed {
    let (mut listed, mut walked) = (Listed::default(), None::<PathBuf>);
    for (place, is_one_file) in places {
        // A walk passes over a folder that is named with a dot.
        let rest = walked.as_ref().and_then(|above| place.strip_prefix(above).ok());
        let is_walked =
            rest.is_some_and(|rest| rest.iter().all(|it| !it.as_encoded_bytes().starts_with(b".")));
        match file_type(files, directory, &place) {
            Ok(Some(FileType::File)) if is_one_file => listed.found.push(place),
            Ok(Some(FileType::Directory)) if !is_one_file && !is_walked => {
                let add = |folder: &Path, file: Entry<'_>| {
                    listed.found.push(path::child(folder, file.name))
                };
                listed
                    .errors
                    .extend(files.walk(walked.insert(place), add).unwrap_or_else(|it| vec![it]));
            }
            result => listed.errors.extend(result.err()),
        }
    }
    listed.found.sort_unstable_by(|a, b| path::bytes(a).cmp(path::bytes(b)));
    listed.found.dedup_by(|a, b| path::bytes(a) == path::bytes(b));
    listed
}

/// What is at `place`. Below `directory` or the environment, it is reached only through listings.
pub(super) fn file_type(files: &Files, directory: &Path, place: &Path) -> Result<Option<FileType>> {
    let start = [directory, files.root()].into_iter().find(|it| path::below(it, place).is_some());
    let Some((start, parent)) = start.zip(place.parent()) else { return files.file_type(place) };
    if start == place {
        return Ok(Some(FileType::Directory));
    }
    match files.descend(start, &path::slashed(path::relative(start, parent)))? {
        Some(_) => files.file_type(place),
        None => Ok(None),
    }
}
