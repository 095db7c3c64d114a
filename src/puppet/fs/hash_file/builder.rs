//! Lays out a table's bytes.

use xxhash_rust::xxh3::xxh3_64_with_seed;
use zerocopy::IntoBytes;

use super::TableError;
use super::format::{self, BUCKETS_START, FORMAT_VERSION, Header, MAGIC, RecordHead};

/// A key and its value.
pub(crate) type Row = (Vec<u8>, Vec<u8>);

/// The bytes of a [`Table`](super::Table) of `rows`, whose keys must differ. `content_version`
/// versions the meaning of keys and values. The same rows always give the same bytes.
pub(crate) fn build(content_version: u32, rows: &[Row]) -> Result<Vec<u8>, TableError> {
    let records_start = format::records_start(rows.len()).ok_or(TableError::TooLarge)?;
    let file_len = rows.iter().try_fold(records_start, |len, (key, value)| {
        len.checked_add(size_of::<RecordHead>() + key.len() + value.len())
    });
    // This bounds every length and offset below, so their casts lose nothing.
    let file_len = file_len.and_then(|n| u32::try_from(n).ok()).ok_or(TableError::TooLarge)?;
    let parts = rows.iter().flat_map(|(key, value)| [key, value]);
    let id = parts.fold(0, |id, part| xxh3_64_with_seed(part, id));

    let mut bytes = Vec::with_capacity(file_len as usize);
    let header = Header {
        checksum: 0.into(),
        format_version: FORMAT_VERSION.into(),
        content_version: content_version.into(),
        file_len: file_len.into(),
        entries: (rows.len() as u32).into(),
        id: id.into(),
        reserved: [0; 24],
    };
    bytes.extend_from_slice(&MAGIC);
    bytes.extend_from_slice(header.as_bytes());
    format::seal(&mut bytes[MAGIC.len()..], id, MAGIC.len());

    bytes.resize(records_start, 0);
    let mut records = Vec::with_capacity(rows.len());
    for (key, value) in rows {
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
        records.push((key.as_slice(), offset as u32));
    }
    let buckets = format::fill_buckets(&records, id);
    bytes[BUCKETS_START..records_start].copy_from_slice(buckets.as_bytes());
    Ok(bytes)
}
