//! A directory of symbolic links, and the follower's working files in it.
//!
//! 1. A link that leads into the releases' directory is the follower's own. It replaces and removes
//!    nothing else, but for an empty directory, which Puppet makes for `production`.
//! 2. A link is replaced by renaming a new one over it, so it is never absent.
//! 3. A *suspended* environment's link leads to one that fails every compile. Agents would take an
//!    absent environment as leave to switch to `production`.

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
const SUSPENDED: &str = ".onceload-1-suspended";

const SUSPENDED_FILES: [(&str, &str); 2] = [
    ("environment.conf", "manifest = site.pp\n"),
    (
        "site.pp",
        "fail('This environment is suspended, since its Ruby clashes with that of another. \
         `onceload fleet status` names the file.')\n",
    ),
];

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

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether `path` is a name of this directory.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|path| path == self.path)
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
            Ok(target) if target.ends_with(SUSPENDED) => Ok(None),
            Ok(target) => (self.releases.name_of(&self.path.join(target)).map(Some))
                .ok_or_else(|| foreign("a link that does not lead to one of the releases")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(_) if fs::read_dir(&link).is_ok_and(|mut it| it.next().is_none()) => Ok(None),
            Err(_) if link.exists() => Err(foreign("not a link, so it is not the follower's")),
            Err(error) => Err(format!("cannot read {}: {error}", link.display())),
        }
    }

    /// Makes the link of `name` lead to `release`, or removes it.
    pub(super) fn relink(&self, name: &str, release: Option<&str>) -> Result<(), Problem> {
        self.point(name, release.map(|release| self.releases.root.join(release)))
    }

    pub(super) fn suspend(&self, name: &str) -> Result<(), Problem> {
        let directory = self.path.join(SUSPENDED);
        fs::create_dir_all(&directory).map_err(cannot_change(&directory))?;
        for (file, text) in SUSPENDED_FILES {
            let path = directory.join(file);
            // Another suspended environment may be reading it.
            if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
                fs::write(&path, text).map_err(cannot_change(&path))?;
            }
        }
        self.point(name, Some(directory))
    }

    /// A link that spells `target` in another way is replaced, since Puppet goes by its text.
    fn point(&self, name: &str, target: Option<PathBuf>) -> Result<(), Problem> {
        self.read(name)?;
        let (link, new) = (self.link(name), self.file(NEW_LINK, name));
        if fs::read_link(&link).ok() == target {
            return Ok(());
        }
        let change = || {
            let Some(target) = target else { return remove(&link) };
            remove(&new)?;
            symlink(target, &new)?;
            if !link.is_symlink() && link.is_dir() {
                fs::remove_dir(&link)?;
            }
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
