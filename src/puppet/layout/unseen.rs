//! Finds the directories that look like modules and that Puppet does not see: beside the
//! modulepath, or too deep in it.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::Layout;
use super::area::Area;
use super::walk::walk_area;
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::fs::{FileType, Listing, path};

const DEEPEST: usize = 4;
/// A repository may hold a large tree that is nothing to Puppet.
const MOST_SEARCHED: usize = 2000;
/// A module in one of these is a copy made for tests or packaging, or is no module.
const SKIPPED: [&[u8]; 5] = [b"spec", b"test", b"tests", b"examples", b"node_modules"];

/// By name.
pub(crate) type UnseenModules = BTreeMap<Box<[u8]>, UnseenModule>;

pub(crate) struct UnseenModule {
    pub path: PathBuf,
    /// The entry of the modulepath that it lies somewhere below.
    pub entry: Option<PathBuf>,
    /// How many manifests it has.
    pub manifests: usize,
}

pub(crate) fn is_module(listing: &Listing) -> bool {
    listing.has_directory(b"manifests") || listing.get(b"metadata.json").is_some()
}

/// Breadth first, so that of several directories of one name the least deep is kept.
pub(super) fn search(layout: &Layout) -> Result<UnseenModules> {
    let mut all = UnseenModules::new();
    if layout.checkout.is_some() {
        return Ok(all);
    }
    let entries = layout.modulepath.iter().filter(|it| it.listing.is_some()).map(|it| &*it.path);
    let mut pending: VecDeque<_> = entries.clone().map(|it| (it.to_owned(), Some(it), 0)).collect();
    let entries: HashSet<_> = entries.collect();
    pending.push_back((layout.files.root().to_owned(), None, 0));
    let mut searched = 0;
    while let Some((directory, entry, depth)) = pending.pop_front() {
        let Some(Some(listing)) = unless_lasting(layout.files.list(&directory))? else { continue };
        if depth > 0 && is_module(listing) {
            let name = directory.file_name().unwrap_or_default().as_encoded_bytes();
            if entry.is_none() || depth > 1 {
                let walk =
                    unless_lasting(walk_area(&layout.files, &directory, None, Area::Manifests))?;
                let manifests = walk.map_or(0, |it| it.found.len());
                all.entry(name.into()).or_insert(UnseenModule {
                    path: directory,
                    entry: entry.map(Path::to_owned),
                    manifests,
                });
            }
            continue;
        }
        searched += usize::from(depth > 0);
        if depth == DEEPEST || depth > 0 && searched > MOST_SEARCHED {
            continue;
        }
        for child in listing.entries().filter(|it| it.file_type == FileType::Directory) {
            let path = path::child(&directory, child.name);
            // A module is often a link, but one that lies deeper may lead anywhere.
            let is_skipped =
                child.is_dotted() || SKIPPED.contains(&child.name) || child.is_link && depth > 1;
            if !is_skipped && !entries.contains(&*path) {
                pending.push_back((path, entry, depth + 1));
            }
        }
    }
    Ok(all)
}
