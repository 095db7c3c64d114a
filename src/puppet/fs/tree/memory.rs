//! A code tree in memory, which a test can make fail.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::{FileType, Stamp, Tree};

/// Where the environment of a [`MemoryTree`] lies.
pub(crate) const ROOT: &str = "/env";

/// Given the number of an operation, from 0, and its path, says how it fails.
type Fault = Box<dyn Fn(usize, &Path) -> Option<io::Error> + Send>;

#[derive(Default)]
pub(crate) struct MemoryTree {
    files: BTreeMap<PathBuf, Vec<u8>>,
    links: BTreeMap<PathBuf, PathBuf>,
    operations: Mutex<(usize, Option<Fault>)>,
}

impl MemoryTree {
    /// Each file is a path below [`ROOT`] and its text. A text of `-> PATH` makes a link.
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let (mut tree, root) = (Self::default(), Path::new(ROOT));
        for (path, text) in files {
            match text.strip_prefix("-> ") {
                Some(target) => drop(tree.links.insert(root.join(path), root.join(target))),
                None => drop(tree.files.insert(root.join(path), text.as_bytes().to_vec())),
            }
        }
        tree
    }

    pub(crate) fn operations(&self) -> usize {
        self.operations.lock().0
    }

    pub(crate) fn fail(&self, fault: impl Fn(usize, &Path) -> Option<io::Error> + Send + 'static) {
        self.operations.lock().1 = Some(Box::new(fault));
    }

    pub(crate) fn stop_failing(&self) {
        self.operations.lock().1 = None;
    }

    /// Counts one operation, fails it if that is due, and resolves the links in `path`.
    fn begin(&self, path: &Path) -> io::Result<PathBuf> {
        let (count, fault) = &mut *self.operations.lock();
        *count += 1;
        fault.as_ref().and_then(|fault| fault(*count - 1, path)).map_or(Ok(()), Err)?;
        Ok(path.iter().fold(PathBuf::new(), |above, name| {
            let here = above.join(name);
            self.links.get(&here).cloned().unwrap_or(here)
        }))
    }

    fn file_type(&self, path: &Path) -> io::Result<FileType> {
        match self.files.keys().chain(self.links.keys()).find(|file| file.starts_with(path)) {
            Some(file) if file == path => Ok(FileType::File),
            Some(_) => Ok(FileType::Directory),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl Tree for MemoryTree {
    fn children(&self, directory: &Path) -> io::Result<Vec<(OsString, Option<FileType>)>> {
        let directory = self.begin(directory)?;
        if self.file_type(&directory)? != FileType::Directory {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let all = self.files.keys().chain(self.links.keys());
        let names: BTreeSet<_> =
            all.filter_map(|file| file.strip_prefix(&directory).ok()?.iter().next()).collect();
        let child = |name: &std::ffi::OsStr| {
            let path = directory.join(name);
            (
                name.to_owned(),
                self.file_type(&path).ok().filter(|_| !self.links.contains_key(&path)),
            )
        };
        Ok(names.into_iter().map(child).collect())
    }

    fn status(&self, path: &Path) -> io::Result<(FileType, Stamp)> {
        let path = self.begin(path)?;
        Ok((self.file_type(&path)?, Stamp::of_path(&path)))
    }

    fn read(&self, path: &Path) -> io::Result<(Vec<u8>, Stamp)> {
        let path = self.begin(path)?;
        self.file_type(&path)?.expect_file()?;
        Ok((self.files[&path].clone(), Stamp::of_path(&path)))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.begin(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.links.get(path).cloned().ok_or(io::ErrorKind::InvalidInput.into())
    }
}
