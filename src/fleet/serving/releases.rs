//! The directory of releases, which nothing from Consul may lead out of.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Problem;
use super::memory::{Content, Memory};
use super::stamps::Stamp;
use crate::fleet::{Error, Seal, Wanted, names, seal};

#[derive(Clone)]
pub(in crate::fleet) struct Releases {
    /// Absolute, with links resolved.
    pub(super) root: PathBuf,
}

/// A release that was found whole.
pub(in crate::fleet) struct Verified {
    /// Its directory, with links resolved.
    pub(super) path: PathBuf,
    pub(super) content: Content,
    pub(super) stamp: Stamp,
}

pub(super) fn resolve_directory(path: &Path) -> io::Result<PathBuf> {
    let path = fs::canonicalize(path)?;
    if path.is_dir() { Ok(path) } else { Err(io::ErrorKind::NotADirectory.into()) }
}

pub(super) fn refusal(release: &str, why: &str) -> Problem {
    format!("the release {release} is refused: {why}")
}

impl Releases {
    pub(in crate::fleet) fn new(root: &Path) -> Result<Self, Error> {
        Ok(Self { root: resolve_directory(root).map_err(Error::file(root))? })
    }

    /// Reads all of `release`, which must match its seal, and be what it was if `wanted` was obeyed before.
    pub(super) fn verify(
        &self,
        release: &str,
        wanted: &Wanted,
        memory: &Memory,
    ) -> Result<Verified, Problem> {
        let path = self.find(release)?;
        // The stamp comes first, so that a change during the reading shows later.
        let stamp = Stamp::of(&self.root.join(release));
        let is_sealed = !memory.is_inherited(wanted) || path.join(seal::FILE_NAME).exists();
        let seal = if is_sealed { Seal::verify(&path) } else { Seal::of(&path) };
        let seal = seal.map_err(|error| match error {
            Error::Seal { reason, .. } => refusal(release, &reason),
            error => refusal(release, &error.to_string()),
        })?;
        let digest = seal.digest().to_owned();
        let content = Content { digest, executables: seal.executables, is_sealed };
        if memory.content(wanted).is_some_and(|it| it.differs_from(&content)) {
            return Err(format!(
                "the release {release} has been replaced since it was deployed; \
                 put it back, or deploy it again"
            ));
        }
        Ok(Verified { path, content, stamp })
    }

    /// The directory of `release`, with links resolved.
    fn find(&self, release: &str) -> Result<PathBuf, Problem> {
        let path = self.root.join(release);
        let shown = path.display();
        match resolve_directory(&path) {
            Ok(found) if found.starts_with(&self.root) && found != self.root => Ok(found),
            Ok(_) => Err(format!("the release {shown} leads outside the releases' directory")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(format!("the release {shown} is absent"))
            }
            Err(error) => Err(format!("cannot open the release {shown}: {error}")),
        }
    }

    /// Whether deleting the resolved directory `path` would harm `release`.
    pub(in crate::fleet) fn overlaps(&self, release: &str, path: &Path) -> bool {
        let found = self.find(release).unwrap_or_else(|_| self.root.join(release));
        found.starts_with(path) || path.starts_with(found)
    }

    /// The release that the absolute `path` names, if it lies in this directory.
    pub(super) fn name_of(&self, path: &Path) -> Option<String> {
        let inside = |path: &Path| names::release(path.strip_prefix(&self.root).ok()?).ok();
        // A release that has been deleted cannot be resolved, but can still be recognised.
        inside(path).or_else(|| inside(&fs::canonicalize(path).ok()?))
    }
}
