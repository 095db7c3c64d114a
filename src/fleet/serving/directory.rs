//! A directory of symbolic links, and the follower's working files in it.
//!
//! 1. A link that leads into the releases' directory is the follower's own. It replaces and removes
//!    nothing else.
//! 2. A link is replaced by renaming a new one over it, so it is never absent.

use std::fs::{self, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;
use std::path::{Path, PathBuf};

use super::releases::resolve_directory;
use super::{Problem, Releases};
use crate::fleet::{Error, names};

/// The names of the working files, or what they start with. The number is their format's version.
const MEMORY: &str = ".onceload-1-served";
const UNFINISHED: &str = ".onceload-1-unfinished-";
const NEW_LINK: &str = ".onceload-1-new-";

pub(super) struct Directory {
    path: PathBuf,
    pub releases: Releases,
    /// The directory, opened to lock and to sync it, where the platform allows that.
    handle: Option<File>,
}

impl Directory {
    pub(super) fn open(given: &Path, releases: Releases) -> Result<Self, Error> {
        let refuse = |why: &str| Err(Error::file(given)(io::Error::other(why)));
        let path = resolve_directory(given).map_err(Error::file(given))?;
        if path.starts_with(&releases.root) {
            return refuse("the links must lie outside the releases' directory");
        }
        let handle = File::open(&path).ok();
        if let Some(Err(TryLockError::WouldBlock)) = handle.as_ref().map(File::try_lock) {
            return refuse("another follower keeps the links there");
        }
        Ok(Self { path, releases, handle })
    }

    fn file(&self, prefix: &str, name: &str) -> PathBuf {
        self.path.join([prefix, name].concat())
    }

    pub(super) fn memory(&self) -> PathBuf {
        self.path.join(MEMORY)
    }

    pub(super) fn link(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Each of the follower's own links, with its release.
    pub(super) fn links(&self) -> Vec<(String, String)> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter_map(|name| self.read(&name).ok()?.map(|release| (name, release))).collect()
    }

    /// The release that the link of `name` leads to. It is a problem if something else is there.
    pub(super) fn read(&self, name: &str) -> Result<Option<String>, Problem> {
        names::check_environment(name)?;
        let link = self.link(name);
        let foreign = |what: &str| format!("{} is {what}; move it away", link.display());
        match fs::read_link(&link) {
            Ok(target) => (self.releases.name_of(&self.path.join(target)).map(Some))
                .ok_or_else(|| foreign("a link that does not lead to one of the releases")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(_) if link.exists() => Err(foreign("not a link, so it is not the follower's")),
            Err(error) => Err(format!("cannot read {}: {error}", link.display())),
        }
    }

    /// Makes the link of `name` lead to `release`, or removes it.
    pub(super) fn relink(&self, name: &str, release: Option<&str>) -> Result<(), Problem> {
        if self.read(name)?.as_deref() == release {
            return Ok(());
        }
        let (link, new) = (self.link(name), self.file(NEW_LINK, name));
        let change = || {
            let Some(release) = release else { return remove(&link) };
            remove(&new)?;
            symlink(self.releases.root.join(release), &new)?;
            fs::rename(&new, &link)
        };
        change().map_err(cannot_change(&link))
    }

    pub(super) fn is_unfinished(&self, name: &str) -> bool {
        self.file(UNFINISHED, name).exists()
    }

    pub(super) fn set_unfinished(&self, name: &str, is_unfinished: bool) -> Result<(), Problem> {
        let mark = self.file(UNFINISHED, name);
        let outcome = match is_unfinished {
            true if mark.exists() => Ok(()),
            true => File::create_new(&mark).map(drop),
            false => remove(&mark),
        };
        outcome.map_err(cannot_change(&mark))
    }

    pub(super) fn sync(&self) {
        // The links are in place, whether or not this file system can sync a directory.
        drop(self.handle.as_ref().map(File::sync_all));
    }
}

fn cannot_change(path: &Path) -> impl FnOnce(io::Error) -> Problem {
    move |error| format!("cannot change {}: {error}", path.display())
}

/// Removes a file or a link, if there is one.
fn remove(path: &Path) -> io::Result<()> {
    // Windows counts a link to a directory as a directory.
    let is_directory = cfg!(windows) && path.is_symlink();
    match if is_directory { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_link_is_never_absent_while_it_is_switched() {
        let root = tempfile::tempdir().unwrap();
        let path = |path: &str| root.path().join(path);
        for directory in ["releases/0", "releases/1", "links"] {
            fs::create_dir_all(path(directory)).unwrap();
        }
        let releases = Releases::new(&path("releases")).unwrap();
        let directory = Directory::open(&path("links"), releases).unwrap();
        let switch =
            move |index: u64| directory.relink("a", Some(&(index % 2).to_string())).unwrap();
        switch(0);
        let switching = thread::spawn(move || (1..=2_001).for_each(switch));
        while !switching.is_finished() {
            fs::read_link(path("links/a")).unwrap();
        }
        switching.join().unwrap();
        assert!(fs::read_link(path("links/a")).unwrap().ends_with("releases/1"));
    }
}
