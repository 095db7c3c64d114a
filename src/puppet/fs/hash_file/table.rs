//! Reads a table. Every offset and length in the file is treated as hostile.

use std::collections::HashSet;
use std::fs::File;
use std::iter;

use memmap2::Mmap;
use zerocopy::{FromBytes, IntoBytes};

use super::TableError;
use super::format::{self, BUCKETS_START, Bucket, FORMAT_VERSION, Header, MAGIC, RecordHead};

/// An immutable hash table of byte strings, which checks whatever it reads.
#[derive(Debug)]
pub(crate) struct Table {
    bytes: Mmap,
    id: u64,
    entries: usize,
    buckets: usize,
    content_version: u32,
}

/// A record whose checksum is right.
struct Record<'a> {
    offset: usize,
    end: usize,
    key: &'a [u8],
    value: &'a [u8],
}

impl Table {
    /// Maps a file that has passed the rules of [`trust`](super::trust), and closes it.
    pub(super) fn map(file: File) -> Result<Self, TableError> {
        // SAFETY: the file must not be changed while it is mapped. A store never writes to a table
        // that has its name: it writes a new file and renames that over the old one, whose pages
        // live on for as long as they are mapped. The caller has checked on this descriptor that no
        // other user can write to it. What remains is its owner editing it in place, which no
        // program that maps a file, the dynamic linker included, can defend against.
        #[expect(unsafe_code)]
        let map = unsafe { Mmap::map(&file) }?;
        Self::new(map)
    }

    pub(super) fn new(bytes: Mmap) -> Result<Self, TableError> {
        let header = read_header(&bytes)?;
        let content_version = header.content_version.get();
        let (id, entries) = (header.id.get(), header.entries.get() as usize);
        Ok(Self { bytes, id, entries, buckets: format::bucket_count(entries), content_version })
    }

    /// The version of what its keys and values mean, as its builder was told.
    pub(crate) fn content_version(&self) -> u32 {
        self.content_version
    }

    /// The number of entries.
    pub(crate) fn len(&self) -> usize {
        self.entries
    }

    /// The size of the file.
    pub(crate) fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The value of `key`. Damage on the way to it is an error, never a value and never `None`.
    #[inline]
    pub(crate) fn get(&self, key: &[u8]) -> Result<Option<&[u8]>, TableError> {
        let (mut at, tag) = format::locate(key, self.id, self.buckets);
        for _ in 0..self.buckets {
            let offset = format::bucket_offset(at);
            let bucket = self.bucket(offset)?;
            for (slot_tag, record) in
                iter::zip(&bucket.tags, &bucket.offsets).take(bucket.used.into())
            {
                if slot_tag.get() == tag {
                    let record = self.record(record.get() as usize)?;
                    // An intact record with this key is the answer however it was found, so a hit
                    // has no need to check its bucket.
                    if record.key == key {
                        return Ok(Some(record.value));
                    }
                }
            }
            if !format::is_intact(bucket.as_bytes(), self.id, offset) {
                return Err(TableError::Damaged { offset });
            }
            if bucket.spilled == 0 {
                return Ok(None);
            }
            at = (at + 1) % self.buckets;
        }
        // There are more slots than entries, so in a true table some bucket has not spilled.
        Err(TableError::Damaged { offset: BUCKETS_START })
    }

    /// Each key and value in order of insertion. An error is the last item.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Result<(&[u8], &[u8]), TableError>> {
        self.records().map(|record| record.map(|record| (record.key, record.value)))
    }

    /// Checks every byte, and that [`get`](Self::get) finds exactly what [`iter`](Self::iter) does.
    pub(crate) fn verify(&self) -> Result<(), TableError> {
        let mut keys = HashSet::new();
        let mut records = Vec::new();
        for record in self.records() {
            let Record { key, offset, .. } = record?;
            if !keys.insert(key) {
                return Err(TableError::Damaged { offset });
            }
            records.push((key, offset as u32));
        }
        for (at, expected) in format::fill_buckets(&records, self.id).iter().enumerate() {
            let offset = format::bucket_offset(at);
            if self.bucket(offset)?.as_bytes() != expected.as_bytes() {
                return Err(TableError::Damaged { offset });
            }
        }
        Ok(())
    }

    fn records(&self) -> impl Iterator<Item = Result<Record<'_>, TableError>> {
        let mut next = Some((format::bucket_offset(self.buckets), self.entries));
        iter::from_fn(move || match next.take()? {
            (offset, 0) if offset == self.size_in_bytes() => None,
            (offset, 0) => Some(Err(TableError::Damaged { offset })),
            (offset, left) => {
                Some(self.record(offset).inspect(|record| next = Some((record.end, left - 1))))
            }
        })
    }

    #[inline]
    fn bucket(&self, offset: usize) -> Result<&Bucket, TableError> {
        let rest = self.bytes.get(offset..).unwrap_or_default();
        match Bucket::ref_from_prefix(rest) {
            Ok((bucket, _)) => Ok(bucket),
            Err(_) => Err(TableError::Damaged { offset }),
        }
    }

    #[inline]
    fn record(&self, offset: usize) -> Result<Record<'_>, TableError> {
        let read = || {
            let rest = self.bytes.get(offset..)?;
            let (head, body) = RecordHead::ref_from_prefix(rest).ok()?;
            let (key, body) = body.split_at_checked(head.key_len.get() as usize)?;
            let (value, after) = body.split_at_checked(head.value_len.get() as usize)?;
            let block = &rest[..rest.len() - after.len()];
            let record = Record { offset, end: offset + block.len(), key, value };
            format::is_intact(block, self.id, offset).then_some(record)
        };
        read().ok_or(TableError::Damaged { offset })
    }
}

fn read_header(bytes: &[u8]) -> Result<&Header, TableError> {
    let truncated = |needed| TableError::Truncated { found: bytes.len() as u64, needed };
    if bytes.is_empty() {
        return Err(TableError::Empty);
    }
    let (magic, rest) = bytes.split_at(MAGIC.len().min(bytes.len()));
    if !MAGIC.starts_with(magic) {
        return Err(TableError::NotAnIndex);
    }
    let (header, _) = Header::ref_from_prefix(rest).map_err(|_| truncated(BUCKETS_START as u64))?;
    // Another version may compute its checksum in another way, so the version comes first.
    let found = header.format_version.get();
    if found != FORMAT_VERSION {
        return Err(TableError::OtherFormat { found, expected: FORMAT_VERSION });
    }
    let file_len = header.file_len.get() as usize;
    if !format::is_intact(header.as_bytes(), header.id.get(), MAGIC.len())
        || format::records_start(header.entries.get() as usize).is_none_or(|at| at > file_len)
    {
        return Err(TableError::Damaged { offset: MAGIC.len() });
    }
    if bytes.len() < file_len {
        return Err(truncated(file_len as u64));
    }
    if bytes.len() > file_len {
        return Err(TableError::Damaged { offset: file_len });
    }
    Ok(header)
}
