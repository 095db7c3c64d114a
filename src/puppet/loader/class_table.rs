//! Which manifests Puppet loads in looking for a class or defined type.
//!
//! Puppet keeps what it has loaded, so its answer can depend on earlier questions. Here each lookup
//! sees the main manifest and the files that this name alone would load, and so never does.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Core;
use super::judge::Judged;
use super::shelf::{Shelf, Source};
use crate::puppet::error::Result;
use crate::puppet::name::Name;

impl Core {
    /// Loads `init.pp` and the file for `name`, then each parent's file until `visit` has returned
    /// true for one. `tried` is told of each name whose file is looked for.
    #[inline(always)]
    pub(super) fn load_manifests<'e>(
        &'e self,
        shelf: &'e Shelf,
        name: Name<'_>,
        mut tried: impl FnMut(Name<'_>),
        mut visit: impl FnMut(&'e Arc<Source>, &'e Judged) -> bool,
    ) -> Result<()> {
        let (mut done, mut may_clash) = (false, false);
        let is_plain = shelf.init_is_plain.load(Ordering::Relaxed);
        if let Some(init) = shelf.init().filter(|_| !(is_plain && name.is_qualified())) {
            let judged = self.sound(init)?;
            if !is_plain && !judged.has_extras {
                shelf.init_is_plain.store(true, Ordering::Relaxed);
            }
            (done, may_clash) = (visit(init, judged), judged.has_extras);
        }
        // A plain loop: passing names through an iterator costs a warm miss a third of its time.
        let (mut next, mut depth) = (name.is_qualified().then_some(name), 0);
        while let Some(file_name) = next {
            tried(file_name);
            let found = shelf.get(&self.layout.files, file_name)?;
            if let Some(source) = found.filter(|source| is_loaded_by_name(shelf, source)) {
                let judged = self.sound(source)?;
                may_clash |= judged.has_extras;
                if may_clash {
                    self.refuse_clashes(shelf, name.as_str(), depth, source)?;
                }
                done |= visit(source, judged);
            }
            if done {
                break;
            }
            (next, depth) = (file_name.qualified_parent(), depth + 1);
        }
        Ok(())
    }

    /// `init.pp`, and the files of `name` and its parents, of which `depth` are looked for.
    pub(super) fn manifests_for<'e>(
        &'e self,
        shelf: &'e Shelf,
        name: Name<'_>,
        depth: usize,
    ) -> impl Iterator<Item = &'e Arc<Source>> {
        let names = name.lineage().take(depth);
        let files = names.filter_map(|name| shelf.get(&self.layout.files, name).ok()?);
        shelf.init().into_iter().chain(files.filter(|file| is_loaded_by_name(shelf, file)))
    }

    /// Fails if `source` redefines anything from `init.pp` or from the first `depth` files
    /// that are loaded for `name`.
    #[cold]
    fn refuse_clashes(
        &self,
        shelf: &Shelf,
        name: &str,
        depth: usize,
        source: &Source,
    ) -> Result<()> {
        let new = &self.judged(source)?.definitions;
        for other in self.manifests_for(shelf, Name::new(name), depth) {
            let old = &self.judged(other)?.definitions;
            // Going through the smaller table keeps a huge file from slowing its neighbours.
            let smaller = if new.iter().len() < old.iter().len() { new } else { old };
            let clashes = smaller.iter().filter_map(|either| {
                let name = Name::new(&either.name);
                let earlier = |later: &super::Defined| {
                    old.find(name, |earlier| later.clashes_with(earlier.kind))
                };
                let later = new.find(name, |later| earlier(later).is_some())?;
                Some((later, earlier(later)?))
            });
            if let Some((later, earlier)) = clashes.min_by_key(|(later, _)| later.position) {
                return Err(later.redefines(&source.path, earlier, self.relative(&other.path)));
            }
        }
        Ok(())
    }
}

/// `init.pp` is loaded first whatever the name, and a directory called `x.pp` is passed over.
fn is_loaded_by_name(shelf: &Shelf, source: &Arc<Source>) -> bool {
    !source.file_type.is_directory() && shelf.init().is_none_or(|init| !Arc::ptr_eq(init, source))
}
