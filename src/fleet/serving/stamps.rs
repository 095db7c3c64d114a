//! Notices that a release has changed since it was verified, without reading it again.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Instant;

use walkdir::WalkDir;

use crate::fleet::seal::{self, Digest};

/// Looking at every file of every release takes at most one part in this many of a follower's time.
const SHARE: u32 = 30;

/// Digests of a release's names, sizes and times.
pub(in crate::fleet) struct Stamp {
    path: PathBuf,
    /// Of the seal and the entries at the top, which change when a release is emptied or replaced.
    top: String,
    whole: String,
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Self {
        Self::to_depth(path, usize::MAX)
    }

    /// It leaves out the time of a file's last change of status, which a hard link to it would move.
    fn to_depth(path: &Path, depth: usize) -> Self {
        let (mut top, mut whole) = (Digest::new(), Digest::new());
        top.add(&seal::read_file(&path.join(seal::FILE_NAME)).unwrap_or_default());
        for entry in seal::walk(WalkDir::new(path).max_depth(depth)).flatten() {
            let Ok(it) = entry.metadata() else { continue };
            let facts = (it.len(), it.modified().ok(), it.created().ok(), seal::is_executable(&it));
            let digest = if entry.depth() == 1 { &mut top } else { &mut whole };
            digest.add_path(entry.path());
            digest.add(format!("{facts:?}").as_bytes());
        }
        let top = top.finish();
        whole.add(top.as_bytes());
        Self { path: path.to_owned(), top, whole: whole.finish() }
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.whole == Self::of(&self.path).whole
    }

    pub(super) fn top_is_unchanged(&self) -> bool {
        self.top == Self::to_depth(&self.path, 1).top
    }
}

/// The releases that were verified for an environment, and have not been seen to change since.
#[derive(Default)]
pub(super) struct Stamps(HashMap<String, Watched>);

struct Watched {
    stamp: Stamp,
    environments: BTreeSet<String>,
    /// When every file may next be looked at.
    due: Instant,
}

impl Stamps {
    pub(super) fn is_intact(&self, name: &str, release: &str) -> bool {
        self.0.get(release).is_some_and(|it| it.environments.contains(name))
    }

    /// Records the release that `name` serves, if any, and its stamp from before it was verified.
    pub(super) fn set(&mut self, name: &str, served: Option<(&str, Stamp)>) {
        self.0.retain(|_, it| !it.environments.remove(name) || !it.environments.is_empty());
        let Some((release, stamp)) = served else { return };
        let others = self.0.remove(release).filter(|it| it.stamp.whole == stamp.whole);
        let mut environments = others.map(|it| it.environments).unwrap_or_default();
        environments.insert(name.to_owned());
        self.0.insert(release.to_owned(), Watched { stamp, environments, due: Instant::now() });
    }

    /// Forgets the releases that have changed, and returns the environments that serve them.
    pub(super) fn remove_changed(&mut self) -> Vec<String> {
        let rest = SHARE.saturating_mul(self.0.len().try_into().unwrap_or(u32::MAX));
        let changed = self.0.extract_if(|_, it| {
            let start = Instant::now();
            if start < it.due {
                return !it.stamp.top_is_unchanged();
            }
            let is_unchanged = it.stamp.is_unchanged();
            it.due = start + start.elapsed() * rest;
            !is_unchanged
        });
        changed.flat_map(|(_, it)| it.environments).collect()
    }
}
