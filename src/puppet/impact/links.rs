//! The other paths by which an environment reaches a changed one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::puppet::fs::{Files, path};
use crate::puppet::layout::Layout;

/// Linux follows no longer a chain.
const MOST_HOPS: usize = 40;

/// The symbolic links in an environment, by each path that they lead through or to.
pub(super) struct Links(BTreeMap<PathBuf, Vec<PathBuf>>);

impl Links {
    /// It knows those in the directories that have been listed.
    pub(super) fn new(layout: &Layout) -> Self {
        let files = &layout.files;
        let mut links = files.links();
        // These may lie behind a link that is in no listing.
        links.extend(layout.modulepath.iter().map(|entry| entry.path.clone()));
        links.extend(layout.manifest.clone());
        links.sort_unstable();
        links.dedup();
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for link in links {
            let mut targets = vec![located(files, &link)];
            for _ in 0..MOST_HOPS {
                let Some(at) = targets.last() else { break };
                let Some(written) = files.read_link(at) else { break };
                let target = at.with_file_name(written);
                targets.extend([path::clean(&target), located(files, &target)]);
            }
            targets.dedup();
            for target in targets.into_iter().filter(|target| *target != link) {
                by_target.entry(target).or_default().push(link.clone());
            }
        }
        Self(by_target)
    }

    /// `changed`, and each other path at which a compile may see that change.
    pub(super) fn spellings(&self, files: &Files, changed: &Path) -> Vec<PathBuf> {
        let changed = files.root().join(changed);
        let mut given = vec![path::clean(&changed), located(files, &changed)];
        given.dedup();
        let mut all = given.clone();
        for path in given {
            for above in path.ancestors().skip(1) {
                let links = self.0.get(above).into_iter().flatten();
                all.extend(links.map(|link| link.join(path::relative(above, &path))));
            }
            let below = self.0.range(path.clone()..).take_while(|(it, _)| it.starts_with(&path));
            all.extend(below.flat_map(|(_, links)| links.clone()));
        }
        all
    }
}

/// `path` with the links above it resolved, as far as its directories exist.
fn located(files: &Files, path: &Path) -> PathBuf {
    let resolve =
        |above: &Path| Some(files.real_path(above).ok()?.join(path.strip_prefix(above).ok()?));
    path::clean(path.ancestors().skip(1).find_map(resolve).as_deref().unwrap_or(path))
}
