//! The system calls on the code tree: on disk, or in memory for tests, which can make them fail.

mod disk;
mod failures;
mod listing;
#[cfg(test)]
pub(crate) mod memory;
pub(crate) mod path;
mod stamp;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use disk::Disk;
pub(crate) use failures::WatchedTree;
pub(crate) use listing::{Entry, FileType, Listing};
pub(crate) use stamp::Stamp;

use crate::puppet::error::{Error, Result};

/// The operations of a file system that reading Puppet code needs.
pub(crate) trait Tree: Send + Sync {
    /// The names in a directory, in any order, each with its type. A link has none.
    fn children(&self, directory: &Path) -> io::Result<Vec<(OsString, Option<FileType>)>>;

    /// The type and stamp of what `path` leads to, through any links.
    fn status(&self, path: &Path) -> io::Result<(FileType, Stamp)>;

    /// A regular file's bytes, and its stamp from before they were read. What is no regular file,
    /// or is too large, gives [`io::ErrorKind::InvalidData`].
    fn read(&self, path: &Path) -> io::Result<(Vec<u8>, Stamp)>;

    /// `path` with every link resolved.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;

    /// What a link holds, even if it leads nowhere.
    fn read_link(&self, path: &Path) -> io::Result<PathBuf>;
}

/// Whether `error` means that nothing is there: no entry, a file on the way, or a loop of links.
pub(crate) fn is_absence(error: &io::Error) -> bool {
    #[cfg(unix)]
    if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) {
        return true;
    }
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The listing of `directory`, or `None` if it is not one.
pub(crate) fn list(tree: &impl Tree, directory: &Path) -> Result<Option<Listing>> {
    let children = match tree.children(directory) {
        Err(error) if is_absence(&error) => return Ok(None),
        children => children.map_err(|error| Error::io(directory, error))?,
    };
    let entries = children.iter().map(|(name, file_type)| Entry {
        name: name.as_encoded_bytes(),
        file_type: file_type.unwrap_or(FileType::Dangling),
        is_link: file_type.is_none(),
    });
    follow_links(tree, directory, entries).map(Some)
}

/// A listing of `entries`, with each link's type set to that of its present target.
pub(crate) fn follow_links<'a>(
    tree: &impl Tree,
    directory: &Path,
    entries: impl Iterator<Item = Entry<'a>>,
) -> Result<Listing> {
    let mut entries: Vec<_> = entries.collect();
    let mut ancestors = Vec::new();
    for entry in entries.iter_mut().filter(|entry| entry.is_link) {
        entry.file_type = match target_of(tree, &path::child(directory, entry.name))? {
            Some((FileType::Directory, stamp)) => {
                if ancestors.is_empty() {
                    for ancestor in directory.ancestors() {
                        ancestors.extend(target_of(tree, ancestor)?.map(|(_, it)| it.identity()));
                    }
                }
                let loops = ancestors.contains(&stamp.identity());
                if loops { FileType::Loop } else { FileType::Directory }
            }
            Some((file_type, _)) => file_type,
            None => FileType::Dangling,
        };
    }
    Listing::new(entries).ok_or_else(|| Error::unreadable(directory, "it has too many entries"))
}

/// Like Puppet, this takes a target that it may not look at for one that is not there.
fn target_of(tree: &impl Tree, path: &Path) -> Result<Option<(FileType, Stamp)>> {
    match tree.status(path) {
        Ok(status) => Ok(Some(status)),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => {
            Some(Error::io(path, error)).filter(|it| !it.is_lasting()).map_or(Ok(None), Err)
        }
    }
}
