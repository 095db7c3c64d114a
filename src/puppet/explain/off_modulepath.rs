//! Finds a missing module elsewhere in the tree: beside the modulepath, or too deep in it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use once_cell::sync::OnceCell;

use super::{Cause, Question};
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::fs::{FileType, Listing, path};
use crate::puppet::layout::Layout;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeRoot;

const DEEPEST: usize = 4;
/// A repository may hold a large tree that is nothing to Puppet.
const MOST_SEARCHED: usize = 2000;
/// A module in one of these is a copy made for tests or packaging, or is no module.
const SKIPPED: [&[u8]; 5] = [b"spec", b"test", b"tests", b"examples", b"node_modules"];

/// The directories that look like modules and that Puppet does not see, by name.
#[derive(Default)]
pub(super) struct OffModulepath(OnceCell<HashMap<Box<[u8]>, Found>>);

struct Found {
    path: PathBuf,
    /// The entry of the modulepath that it lies somewhere below.
    entry: Option<PathBuf>,
}

impl OffModulepath {
    pub(super) fn cause(&self, question: Question<'_, '_>) -> Option<Cause> {
        let (code, module) = (&question.resolver.code, question.name.head());
        let (layout, shown) = (&code.layout, |path: &Path| code.relative(path).to_owned());
        let (uninstalled, visible) = (layout.uninstalled().ok()?, layout.module(module).ok()?);
        if let Some(path) = uninstalled.off_modulepath(module).filter(|_| visible.is_none()) {
            return Some(Cause::OffModulepath { path: shown(path) });
        }
        let is_whole = |directory| {
            layout.files.list(directory).is_ok_and(|it| it.is_some_and(|it| is_module(it)))
        };
        if uninstalled.lists(module) || visible.is_some_and(|it| is_whole(&it.directory)) {
            return None;
        }
        let Found { path, entry } = self.all(layout).ok()?.get(module.as_bytes())?;
        if visible.is_some_and(|it| !path.starts_with(&it.directory)) || !may_supply(question, path)
        {
            return None;
        }
        Some(match entry {
            Some(entry) => {
                Cause::NestedModule { path: shown(path), expected: shown(&entry.join(module)) }
            }
            None => Cause::OffModulepath { path: shown(path) },
        })
    }

    fn all(&self, layout: &Layout) -> Result<&HashMap<Box<[u8]>, Found>> {
        match self.0.get() {
            Some(all) => Ok(all),
            None => search(layout).map(|all| self.0.get_or_init(|| all)),
        }
    }
}

fn is_module(listing: &Listing) -> bool {
    listing.has_directory(b"manifests") || listing.get(b"metadata.json").is_some()
}

/// Another environment has `manifests` too, and may share a missing module's name by chance.
fn may_supply(question: Question<'_, '_>, directory: &Path) -> bool {
    let Question { resolver, kind, name, .. } = question;
    let root = CodeRoot::new(Some(name.head().into()), directory);
    let usual = ["metadata.json", "manifests/init.pp"].map(|file| directory.join(file));
    let own = Area::of(kind).iter().map(|&area| root.path_for(area, name));
    usual.into_iter().chain(own).any(|file| {
        let folder = file.parent().and_then(|it| it.strip_prefix(directory).ok()?.to_str());
        let listed = folder.and_then(|it| resolver.code.files().descend(directory, it).ok()?);
        let name = file.file_name().unwrap_or_default().as_encoded_bytes();
        listed.is_some_and(|(_, listing)| listing.get(name).is_some())
    })
}

/// Breadth first, so that of several directories of one name the least deep is kept.
fn search(layout: &Layout) -> Result<HashMap<Box<[u8]>, Found>> {
    let mut all = HashMap::default();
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
                all.entry(name.into())
                    .or_insert(Found { path: directory, entry: entry.map(Path::to_owned) });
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
