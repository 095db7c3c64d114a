//! A digest of a finished release, which tells a whole copy from any other.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Error, stored};

pub(super) const FILE_NAME: &str = ".onceload-seal";
/// These are left out at the top of a release. r10k and g10k note the time of their run in theirs.
const RECORDS: [&str; 3] = [FILE_NAME, ".r10k-deploy.json", ".g10k-deploy.json"];

/// A digest of a finished release, kept in its file `.onceload-seal`. A follower takes only a
/// release that matches its seal.
///
/// ```
/// use onceload::fleet::Seal;
///
/// let release = tempfile::tempdir()?;
/// std::fs::write(release.path().join("motd"), "hello")?;
/// let seal = Seal::write(&release)?;
/// assert_eq!(Seal::verify(&release)?, seal);
///
/// std::fs::write(release.path().join("motd"), "hel")?;
/// assert!(Seal::verify(&release).is_err());
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
///
/// It covers names, contents, the text of links, and which files their owner may execute. It does
/// not depend on where the release lies, on times or owners, or on `.git`. It detects damage, not forgery.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal {
    digest: String,
    /// A digest of the executable files' names. Windows has no such files, and so no digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) executables: Option<String>,
    files: u64,
    bytes: u64,
}

impl Seal {
    /// Seals the directory `release` as it is now, in place of any seal that it has.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if a part of the release cannot be read, or the seal cannot be written.
    pub fn write(release: impl AsRef<Path>) -> Result<Self, Error> {
        let release = release.as_ref();
        let (seal, path) = (Self::of(release)?, release.join(FILE_NAME));
        // The old seal may be a hard link to that of another release.
        if path.symlink_metadata().is_ok() {
            fs::remove_file(&path).map_err(Error::file(&path))?;
        }
        let line = [stored::write(&seal), b"\n".to_vec()].concat();
        fs::write(&path, line).map_err(Error::file(&path))?;
        Ok(seal)
    }

    /// Reads all of the directory `release`, and returns its seal if it matches.
    ///
    /// # Errors
    ///
    /// [`Error::Seal`] if it has no seal or does not match it, and [`Error::File`] if a part of it
    /// cannot be read.
    pub fn verify(release: impl AsRef<Path>) -> Result<Self, Error> {
        let release = release.as_ref();
        let refuse = |reason: String| Error::Seal { path: release.to_owned(), reason };
        let path = release.join(FILE_NAME);
        let sealed: Self = match read_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(refuse(
                "it has no seal; run `onceload fleet seal` on it when it is built".into(),
            )),
            bytes => stored::read(&bytes.map_err(Error::file(&path))?)
                .map_err(|why| refuse(format!("its seal {why}"))),
        }?;
        let found = Self::of(release)?;
        let executables = sealed.executables.as_ref().zip(found.executables.as_ref());
        let difference = if (found.files, found.bytes) != (sealed.files, sealed.bytes) {
            format!(
                "it has {} bytes in {} files, and was sealed with {} in {}",
                found.bytes, found.files, sealed.bytes, sealed.files
            )
        } else if found.digest != sealed.digest {
            "a name, a link or a file's content differs".to_owned()
        } else if executables.is_some_and(|(sealed, found)| sealed != found) {
            "other files are executable than when it was sealed".to_owned()
        } else {
            return Ok(sealed);
        };
        Err(refuse(format!("it does not match its seal: {difference}")))
    }

    /// 32 hexadecimal digits, which are the same for all copies of a release.
    #[must_use]
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The seal that `release` would get.
    pub(super) fn of(release: &Path) -> Result<Self, Error> {
        let (mut tree, mut executables) = (Digest::new(), Digest::new());
        let (mut files, mut bytes) = (0, 0);
        for entry in walk(WalkDir::new(release)) {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(release).to_owned();
                let source = error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                Error::File { path, source }
            })?;
            let (path, name) = (entry.path(), relative(release, &entry));
            tree.add_path(name);
            let mut add = || {
                if entry.file_type().is_dir() {
                    tree.add(b"d");
                } else if entry.file_type().is_symlink() {
                    tree.add(b"l");
                    tree.add_path(&fs::read_link(path)?);
                } else if entry.file_type().is_file() {
                    tree.add(b"f");
                    let mut file = File::open(path)?;
                    if is_executable(&file.metadata()?) {
                        executables.add_path(name);
                    }
                    files += 1;
                    bytes += tree.add_content(&mut file)?;
                } else {
                    return Err(io::Error::other("it is not a file, a directory or a link"));
                }
                Ok(())
            };
            add().map_err(Error::file(path))?;
        }
        let executables = cfg!(unix).then(|| executables.finish());
        Ok(Self { digest: tree.finish(), executables, files, bytes })
    }
}

/// Like `fs::read`, but it refuses a FIFO or a device, which might never end.
pub(super) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.is_file() { fs::read(path) } else { Err(io::Error::other("not a file")) }
}

/// What a seal covers of the release at which `walker` starts, depth first and in order of name.
pub(super) fn walk(walker: WalkDir) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    // Siblings share all but their names, so this is the order of names, without parsing paths.
    let walker = walker.min_depth(1).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    walker.into_iter().filter_entry(|entry| {
        let name = entry.file_name();
        name != ".git" && (entry.depth() > 1 || RECORDS.iter().all(|record| name != *record))
    })
}

pub(super) fn relative<'a>(release: &Path, entry: &'a DirEntry) -> &'a Path {
    entry.path().strip_prefix(release).unwrap_or(entry.path())
}

#[cfg(unix)]
pub(super) fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub(super) fn is_executable(_: &Metadata) -> bool {
    false
}

/// XXH3-128 of a series of fields. Each is followed by its length, so no two series run together.
pub(super) struct Digest {
    hasher: Xxh3Default,
    buffer: Vec<u8>,
}

impl Digest {
    pub(super) fn new() -> Self {
        Self { hasher: Xxh3Default::new(), buffer: Vec::new() }
    }

    pub(super) fn add(&mut self, field: &[u8]) {
        self.hasher.update(field);
        self.hasher.update(&(field.len() as u64).to_le_bytes());
    }

    /// Its parts are joined by `/` on every platform.
    pub(super) fn add_path(&mut self, path: &Path) {
        let bytes = path.as_os_str().as_encoded_bytes();
        let portable = |&byte: &u8| if cfg!(windows) && byte == b'\\' { b'/' } else { byte };
        self.add(&bytes.iter().map(portable).collect::<Vec<_>>());
    }

    /// Returns the length.
    pub(super) fn add_content(&mut self, file: &mut File) -> io::Result<u64> {
        self.buffer.resize(64 << 10, 0);
        let mut length = 0_u64;
        loop {
            match file.read(&mut self.buffer) {
                Ok(0) => break,
                Ok(count) => {
                    self.hasher.update(&self.buffer[..count]);
                    length += count as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.hasher.update(&length.to_le_bytes());
        Ok(length)
    }

    pub(super) fn finish(&self) -> String {
        format!("{:032x}", self.hasher.digest128())
    }
}
