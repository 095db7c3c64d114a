//! The code tree as it is on disk.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{FileType, Stamp, Tree, is_absence};
use crate::puppet::syntax::MAX_SOURCE_BYTES;

pub(crate) struct Disk;

impl Tree for Disk {
    fn children(&self, directory: &Path) -> io::Result<Vec<(OsString, Option<FileType>)>> {
        let mut children = Vec::new();
        for child in fs::read_dir(directory)? {
            match child.and_then(|child| Ok((child.file_name(), child.file_type()?))) {
                Ok((name, found)) => {
                    children.push((name, (!found.is_symlink()).then(|| classify(found))));
                }
                // It was removed while the directory was being read.
                Err(error) if is_absence(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(children)
    }

    fn status(&self, path: &Path) -> io::Result<(FileType, Stamp)> {
        let metadata = fs::metadata(path)?;
        Ok((classify(metadata.file_type()), Stamp::of(path, &metadata)))
    }

    fn read(&self, path: &Path) -> io::Result<(Vec<u8>, Stamp)> {
        let too_large = || {
            let why = format!("it is over the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
            io::Error::new(io::ErrorKind::InvalidData, why)
        };
        let mut options = File::options();
        // The file may have become a FIFO since it was listed, and opening one would block.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
        );
        let mut file = options.read(true).open(path)?;
        let metadata = file.metadata()?;
        classify(metadata.file_type()).expect_file()?;
        let size = usize::try_from(metadata.len()).ok().filter(|size| *size <= MAX_SOURCE_BYTES);
        let size = size.ok_or_else(too_large)?;

        // Asking for a byte more than the size shows the end without a second call.
        let mut bytes = vec![0; size + 1];
        let read = match file.read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => None,
            read => Some(read?),
        };
        bytes.truncate(read.unwrap_or(0));
        if read != Some(size) {
            file.take((MAX_SOURCE_BYTES + 1 - bytes.len()) as u64).read_to_end(&mut bytes)?;
        }
        if bytes.len() > MAX_SOURCE_BYTES {
            return Err(too_large());
        }
        Ok((bytes, Stamp::of(path, &metadata)))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        fs::read_link(path)
    }
}

fn classify(file_type: fs::FileType) -> FileType {
    match file_type {
        _ if file_type.is_file() => FileType::File,
        _ if file_type.is_dir() => FileType::Directory,
        _ => FileType::Special,
    }
}
