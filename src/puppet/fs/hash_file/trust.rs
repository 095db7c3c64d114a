//! Which files of a cache directory may be believed.
//!
//! A file is trusted if it is a regular file that this user owns and no other can write, in a
//! directory where no other user can put another file in its place. Only Unix has the owners and
//! modes to check; elsewhere the directory's access list is relied on.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

use super::TableError;
use super::error::Distrust;

#[cfg(unix)]
pub(super) use unix::{check_directory, check_file, current_user, make_private};

/// Opens `path` if it is trusted. It follows no link and never blocks.
pub(super) fn open(path: &Path, options: &mut OpenOptions) -> Result<File, TableError> {
    // Opening a device can have effects, so look first. What counts is the check on the descriptor.
    if let Ok(metadata) = fs::symlink_metadata(path) {
        require_file(&metadata)?;
    }
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        use std::os::unix::fs::OpenOptionsExt;
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
        options.mode(0o600).custom_flags(flags.bits().cast_signed());
    }
    let file = options.open(path)?;
    require_file(&file.metadata()?)?;
    Ok(file)
}

fn require_file(metadata: &Metadata) -> Result<(), TableError> {
    if !metadata.is_file() {
        return Err(TableError::Untrusted(Distrust::NotRegular));
    }
    #[cfg(unix)]
    check_file(metadata, current_user()).map_err(TableError::Untrusted)?;
    Ok(())
}

pub(super) fn require_directory(path: &Path) -> Result<(), TableError> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_dir() {
        return Err(io::Error::from(io::ErrorKind::NotADirectory).into());
    }
    #[cfg(unix)]
    check_directory(&metadata, current_user()).map_err(TableError::Untrusted)?;
    Ok(())
}

/// Creates whatever is missing of `path` for this user alone.
pub(super) fn create_directory(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
        _ => error,
    })
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, File, Metadata, Permissions};
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    use super::Distrust;

    const ROOT: u32 = 0;
    const OTHERS: u32 = 0o077;
    const OTHERS_WRITE: u32 = 0o022;
    /// In such a directory, as in `/tmp`, only a file's owner can rename or remove it.
    const STICKY: u32 = 0o1000;

    pub fn current_user() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    /// Shuts others out of a directory that the user made for the cache. One that is sticky or holds
    /// anything else has other uses, and keeps its mode. Whether it is trusted is checked afterwards.
    pub fn make_private(path: &Path, is_ours: impl Fn(&[u8]) -> bool) {
        let holds_only_ours = || {
            fs::read_dir(path).is_ok_and(|mut entries| {
                entries.all(|entry| entry.is_ok_and(|entry| is_ours(entry.file_name().as_bytes())))
            })
        };
        if let Ok(directory) = File::open(path)
            && let Ok(found) = directory.metadata()
            && found.uid() == current_user()
            && found.mode() & OTHERS != 0
            && found.mode() & STICKY == 0
            && holds_only_ours()
        {
            let _ = directory.set_permissions(Permissions::from_mode(found.mode() & !OTHERS));
        }
    }

    pub fn check_file(file: &Metadata, user: u32) -> Result<(), Distrust> {
        if file.uid() != user {
            Err(Distrust::Owner)
        } else if file.mode() & OTHERS_WRITE != 0 {
            Err(Distrust::Writable)
        } else {
            Ok(())
        }
    }

    pub fn check_directory(directory: &Metadata, user: u32) -> Result<(), Distrust> {
        if ![user, ROOT].contains(&directory.uid()) {
            Err(Distrust::DirectoryOwner)
        } else if directory.mode() & OTHERS_WRITE != 0 && directory.mode() & STICKY == 0 {
            Err(Distrust::DirectoryWritable)
        } else {
            Ok(())
        }
    }
}
