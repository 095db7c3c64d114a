//! Lays out a table's bytes.

use std::collections::HashSet;
use std::fmt;

use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use super::TableError;
use super::format::{self, BUCKETS_START, FORMAT_VERSION, Header, MAGIC, RecordHead};

/// Collects entries for a [`Table`](super::Table). The same calls always give the same bytes.
pub(crate) struct TableBuilder {
    content_version: u32,
    /// Each key followed by its value.
    content: Vec<u8>,
    /// The length of each key and its value.
    lengths: Vec<(usize, usize)>,
}

impl TableBuilder {
    /// `content_version` versions the meaning of keys and values.
    pub(crate) fn new(content_version: u32) -> Self {
        Self { content_version, content: Vec::new(), lengths: Vec::new() }
    }

    /// Adds an entry after the others. It replaces any earlier one with the same key.
    pub(crate) fn insert(&mut self, key: &[u8], value: &[u8]) {
        self.content.extend_from_slice(key);
        self.content.extend_from_slice(value);
        self.lengths.push((key.len(), value.len()));
    }

    /// The table's bytes, or [`TableError::TooLarge`].
    pub(crate) fn finish(self) -> Result<Vec<u8>, TableError> {
        let entries = self.latest_entries();
        let records_start = format::records_start(entries.len()).ok_or(TableError::TooLarge)?;
        let file_len = entries.iter().try_fold(records_start, |len, (key, value)| {
            len.checked_add(size_of::<RecordHead>() + key.len() + value.len())
        });
        // This bounds every length and offset below, so their casts lose nothing.
        let file_len = file_len.and_then(|n| u32::try_from(n).ok()).ok_or(TableError::TooLarge)?;
        let id = xxh3_64(&self.content) ^ xxh3_64(&file_len.to_le_bytes());

        let mut bytes = Vec::with_capacity(file_len as usize);
        let header = Header {
            checksum: 0.into(),
            format_version: FORMAT_VERSION.into(),
            content_version: self.content_version.into(),
            file_len: file_len.into(),
            entries: (entries.len() as u32).into(),
            id: id.into(),
            reserved: [0; 24],
        };
        bytes.extend_from_slice(&MAGIC);
        bytes.extend_from_slice(header.as_bytes());
        format::seal(&mut bytes[MAGIC.len()..], id, MAGIC.len());

        bytes.resize(records_start, 0);
        let mut records = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            let offset = bytes.len();
            let head = RecordHead {
                checksum: 0.into(),
                key_len: (key.len() as u32).into(),
                value_len: (value.len() as u32).into(),
            };
            for part in [head.as_bytes(), key, value] {
                bytes.extend_from_slice(part);
            }
            format::seal(&mut bytes[offset..], id, offset);
            records.push((key, offset as u32));
        }
        let buckets = format::fill_buckets(&records, id);
        bytes[BUCKETS_START..records_start].copy_from_slice(buckets.as_bytes());
        Ok(bytes)
    }

    /// The last entry of each key, in order of insertion.
    fn latest_entries(&self) -> Vec<(&[u8], &[u8])> {
        let mut seen = HashSet::with_capacity(self.lengths.len());
        let mut entries = Vec::with_capacity(self.lengths.len());
        let mut rest = self.content.as_slice();
        for &(key_len, value_len) in self.lengths.iter().rev() {
            let (before, entry) = rest.split_at(rest.len() - key_len - value_len);
            let (key, value) = entry.split_at(key_len);
            if seen.insert(key) {
                entries.push((key, value));
            }
            rest = before;
        }
        entries.reverse();
        entries
    }
}

impl fmt::Debug for TableBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableBuilder").field("len", &self.lengths.len()).finish_non_exhaustive()
    }
}
