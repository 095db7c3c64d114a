//! The entries of one directory, in the same bytes in memory and in the index.
//!
//! The layout is a `u32` count, then for each entry the `u32` end of its name and a byte of flags,
//! then the names in bytewise order. So taking a listing from the index is one copy, however many
//! modules it names.

use std::borrow::Cow;
use std::io;

use super::path;

/// What an entry is, after following links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileType {
    File,
    Directory,
    /// A link to a directory that the link itself lies in.
    Loop,
    /// A FIFO, socket or device.
    Special,
    /// A link that leads nowhere.
    Dangling,
}

impl FileType {
    const ALL: [Self; 5] = [Self::File, Self::Directory, Self::Loop, Self::Special, Self::Dangling];

    pub(crate) fn is_directory(self) -> bool {
        matches!(self, Self::Directory | Self::Loop)
    }

    /// Refuses what is not a regular file, so that no device is even opened.
    pub(crate) fn expect_file(self) -> io::Result<()> {
        let why = match self {
            Self::File => return Ok(()),
            Self::Directory | Self::Loop => "it is a directory, not a file",
            Self::Special => "it is a FIFO, socket or device, not a file",
            Self::Dangling => "it is a link that leads nowhere",
        };
        Err(io::Error::new(io::ErrorKind::InvalidData, why))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry<'a> {
    pub name: &'a [u8],
    pub file_type: FileType,
    pub is_link: bool,
}

impl<'a> Entry<'a> {
    /// Whether Puppet's globs pass over it.
    pub(crate) fn is_dotted(self) -> bool {
        self.name.starts_with(b".")
    }

    pub(crate) fn file_name(self) -> Cow<'a, std::path::Path> {
        path::from_bytes(self.name)
    }

    /// The name up to its last dot.
    pub(crate) fn stem(self) -> &'a [u8] {
        self.name.iter().rposition(|&byte| byte == b'.').map_or(self.name, |dot| &self.name[..dot])
    }
}

const COUNT: usize = 4;
const ROW: usize = 5;
const LINK: u8 = 0x80;

/// A name that is no single component cannot come from a disk, and could lead out of the tree.
fn is_component(entry: &Entry<'_>) -> bool {
    !matches!(entry.name, b"" | b"." | b"..") && !entry.name.contains(&b'/')
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Listing {
    bytes: Box<[u8]>,
    len: usize,
}

impl Listing {
    /// `None` if the names fill more than 4 GiB.
    pub(crate) fn new(mut entries: Vec<Entry<'_>>) -> Option<Self> {
        entries.sort_unstable_by_key(|entry| entry.name);
        let names: usize = entries.iter().map(|entry| entry.name.len()).sum();
        let mut bytes = Vec::with_capacity(COUNT + ROW * entries.len() + names);
        bytes.extend(u32::try_from(entries.len()).ok()?.to_le_bytes());
        let mut end = 0;
        for entry in &entries {
            end += entry.name.len();
            bytes.extend(u32::try_from(end).ok()?.to_le_bytes());
            bytes.push(entry.file_type as u8 | if entry.is_link { LINK } else { 0 });
        }
        entries.iter().for_each(|entry| bytes.extend_from_slice(entry.name));
        Some(Self { bytes: bytes.into(), len: entries.len() })
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let len = usize::try_from(u32::from_le_bytes(*bytes.first_chunk()?)).ok()?;
        (len <= (bytes.len() - COUNT) / ROW).then(|| Self { bytes: bytes.into(), len })
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    fn name(&self, index: usize) -> Option<&[u8]> {
        let (rows, names) = self.bytes[COUNT..].split_at(ROW * self.len);
        let end_of = |index: usize| Some(u32::from_le_bytes(*rows[ROW * index..].first_chunk()?));
        let start = index.checked_sub(1).map_or(Some(0), end_of)?;
        names.get(start as usize..end_of(index)? as usize)
    }

    fn entry(&self, index: usize) -> Option<Entry<'_>> {
        let flags = self.bytes[COUNT + ROW * index + ROW - 1];
        Some(Entry {
            name: self.name(index)?,
            file_type: *FileType::ALL.get(usize::from(flags & !LINK))?,
            is_link: flags & LINK != 0,
        })
    }

    /// In bytewise order of name.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.entries_from(0)
    }

    fn entries_from(&self, first: usize) -> impl Iterator<Item = Entry<'_>> {
        (first..self.len).filter_map(|index| self.entry(index)).filter(is_component)
    }

    /// How many entries sort before `name`.
    fn count_before(&self, name: &[u8]) -> usize {
        let (mut low, mut high) = (0, self.len);
        while low < high {
            let middle = low.midpoint(high);
            match self.name(middle) {
                // Names are short, and mostly differ in their first byte.
                Some(other) if other.iter().lt(name) => low = middle + 1,
                _ => high = middle,
            }
        }
        low
    }

    pub(crate) fn get(&self, name: &[u8]) -> Option<Entry<'_>> {
        let index = self.count_before(name);
        let found = (index < self.len).then(|| self.entry(index))??;
        (found.name == name && is_component(&found)).then_some(found)
    }

    /// The entries whose names start with `prefix`, in order.
    pub(crate) fn starting_with(&self, prefix: &[u8]) -> impl Iterator<Item = Entry<'_>> {
        self.entries_from(self.count_before(prefix))
            .take_while(move |it| it.name.starts_with(prefix))
    }

    pub(crate) fn has_directory(&self, name: &[u8]) -> bool {
        self.get(name).is_some_and(|entry| entry.file_type.is_directory())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_are_read_without_a_panic() {
        let entry = |name| Entry { name, file_type: FileType::Loop, is_link: true };
        let listing = Listing::new(vec![entry(b"web"), entry(b"db"), entry(b"ntp")]).unwrap();
        assert_eq!(listing.get(b"db"), Some(entry(b"db")));
        assert_eq!(listing.get(b"dc"), None);
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut bytes = listing.as_bytes().to_vec();
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
            bytes.truncate(rng.usize(..2 * bytes.len()));
            let Some(listing) = Listing::from_bytes(&bytes) else { continue };
            assert!(listing.get(b"ntp").is_none_or(|entry| entry.name == b"ntp"));
            assert!(listing.entries().all(|entry| !entry.name.contains(&b'/')));
        }
    }
}
