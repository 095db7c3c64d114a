//! A cache directory of tables.
//!
//! 1. The directory may hold other things. The store's own files are `NAME.onceload`, the table;
//!    `NAME.onceload-tmp`, a table being written; and `NAME.onceload-lock`. It touches no others.
//! 2. Readers take no lock. A table is never changed, only replaced by a rename or removed.
//! 3. Only the holder of a name's lock creates, renames or removes that name's files.
//! 4. The holder removes the lock file as it lets go. So a lock counts only if, once it is taken,
//!    its file still has the name.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Table, TableError, trust};

const TABLE: &str = ".onceload";
const TEMPORARY: &str = ".onceload-tmp";
const LOCK: &str = ".onceload-lock";

/// A directory of tables. A name is made of ASCII letters, digits, `-`, `_` and `.`.
#[derive(Clone, Debug)]
pub(crate) struct Store {
    directory: PathBuf,
}

impl Store {
    /// Touches nothing: the directory is created when a lock is first taken.
    pub(crate) fn new(directory: impl Into<PathBuf>) -> Self {
        // An empty path can be joined to but not listed.
        let directory: PathBuf = directory.into();
        Self { directory: if directory.as_os_str().is_empty() { ".".into() } else { directory } }
    }

    /// Where the table called `name` is or would be.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.file(name, TABLE)
    }

    /// Maps the table called `name`. `None` if there is none.
    pub(crate) fn open(&self, name: &str) -> Result<Option<Table>, TableError> {
        require_name(name)?;
        let file = match trust::open(&self.path(name), OpenOptions::new().read(true)) {
            Err(TableError::Io(error)) if is_absent(&error) => return Ok(None),
            file => file?,
        };
        trust::require_directory(&self.directory)?;
        Table::map(file).map(Some)
    }

    /// The names of the tables, sorted.
    pub(crate) fn names(&self) -> Result<Vec<String>, TableError> {
        Ok(self.names_with(&[TABLE])?)
    }

    /// Waits for the right to write or remove the table called `name`.
    ///
    /// Whoever holds a lock must take any other with [`try_lock`](Self::try_lock), or two writers
    /// could wait for each other.
    pub(crate) fn lock(&self, name: &str) -> Result<TableLock<'_>, TableError> {
        loop {
            let file = self.open_lock_file(name)?;
            match file.lock() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                locked => locked?,
            }
            if let Some(lock) = self.claim(name, file)? {
                return Ok(lock);
            }
        }
    }

    /// Like [`lock`](Self::lock), but `None` if that would wait.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<TableLock<'_>>, TableError> {
        loop {
            let file = self.open_lock_file(name)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
            if let Some(lock) = self.claim(name, file)? {
                return Ok(Some(lock));
            }
        }
    }

    fn open_lock_file(&self, name: &str) -> Result<File, TableError> {
        require_name(name)?;
        trust::create_directory(&self.directory)?;
        #[cfg(unix)]
        trust::make_private(&self.directory, |file| {
            [TABLE, TEMPORARY, LOCK].iter().any(|suffix| file.ends_with(suffix.as_bytes()))
        });
        trust::require_directory(&self.directory)?;
        let mut options = OpenOptions::new();
        // Sharing reads and writes but not deletion, the file keeps its name while it is open.
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b011);
        trust::open(&self.file(name, LOCK), options.write(true).create(true))
    }

    /// Applies rule 4 to a file that has been locked.
    fn claim(&self, name: &str, file: File) -> io::Result<Option<TableLock<'_>>> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let locked = file.metadata()?;
            match fs::symlink_metadata(self.file(name, LOCK)) {
                Ok(named) if (named.dev(), named.ino()) == (locked.dev(), locked.ino()) => {}
                Err(error) if !is_absent(&error) => return Err(error),
                _ => return Ok(None),
            }
        }
        Ok(Some(TableLock { store: self, name: name.to_owned(), file: Some(file) }))
    }

    /// Clears what killed writers left. It is housekeeping, so its failures stop nothing.
    fn sweep(&self) {
        for name in self.names_with(&[TEMPORARY, LOCK]).unwrap_or_default() {
            drop(self.try_lock(&name));
        }
    }

    fn names_with(&self, suffixes: &[&str]) -> io::Result<Vec<String>> {
        let entries = match fs::read_dir(&self.directory) {
            Err(error) if is_absent(&error) => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut names = Vec::new();
        for entry in entries {
            let Ok(file) = entry?.file_name().into_string() else { continue };
            let name = suffixes.iter().find_map(|suffix| file.strip_suffix(suffix));
            names.extend(name.filter(|name| require_name(name).is_ok()).map(str::to_owned));
        }
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn file(&self, name: &str, suffix: &str) -> PathBuf {
        self.directory.join(format!("{name}{suffix}"))
    }
}

/// The right to write or remove one table, until it is dropped or its process dies.
#[derive(Debug)]
pub(crate) struct TableLock<'a> {
    store: &'a Store,
    name: String,
    /// `None` only while it is being dropped.
    file: Option<File>,
}

impl TableLock<'_> {
    /// Replaces the table with `bytes`, durably. A reader sees the old table or the new one.
    pub(crate) fn write(&self, bytes: &[u8]) -> Result<(), TableError> {
        self.write_with(|file| file.write_all(bytes))
    }

    pub(super) fn write_with(
        &self,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<(), TableError> {
        let temporary = self.store.file(&self.name, TEMPORARY);
        // Litter goes first, since it may be what fills the disk.
        self.store.sweep();
        remove_if_present(&temporary)?;
        let mut file = trust::open(&temporary, OpenOptions::new().write(true).create_new(true))?;
        let written = fill(&mut file).and_then(|()| file.sync_all());
        drop(file);
        written.and_then(|()| fs::rename(&temporary, self.store.path(&self.name))).inspect_err(
            |_| {
                let _ = fs::remove_file(&temporary);
            },
        )?;
        // Not every platform or file system can sync a directory. The new table is in place either
        // way, and the worst that a crash can then do is to bring back the old one, whole.
        let _ = File::open(&self.store.directory).and_then(|directory| directory.sync_all());
        Ok(())
    }

    /// Removes the table, and says whether there was one.
    pub(crate) fn remove(self) -> Result<bool, TableError> {
        Ok(remove_if_present(&self.store.path(&self.name))?)
    }
}

impl Drop for TableLock<'_> {
    fn drop(&mut self) {
        // Whatever cannot be removed now is left for a later sweep.
        let _ = fs::remove_file(self.store.file(&self.name, TEMPORARY));
        if cfg!(windows) {
            // There the removal fails while anyone has the file open, which upholds rule 4.
            self.file = None;
        }
        let _ = fs::remove_file(self.store.file(&self.name, LOCK));
        // A child that was forked meanwhile shares the lock, so closing alone would not release it.
        let _ = self.file.as_ref().map(File::unlock);
    }
}

fn remove_if_present(path: &Path) -> io::Result<bool> {
    match fs::remove_file(path) {
        Err(error) if is_absent(&error) => Ok(false),
        removed => removed.map(|()| true),
    }
}

fn is_absent(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}

fn require_name(name: &str) -> io::Result<()> {
    if !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)) {
        Ok(())
    } else {
        Err(io::Error::new(ErrorKind::InvalidInput, format!("{name:?} cannot name an index")))
    }
}
