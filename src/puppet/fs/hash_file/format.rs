//! The bytes of a table: a header, then the buckets, then the records.
//!
//! Each of these blocks starts with a checksum of the rest of itself, so a lookup checks only what
//! it reads, and no byte lies outside a block. The header is preceded by the magic number, which is
//! compared instead.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

pub(super) const MAGIC: [u8; 8] = *b"ONCEIDX\n";
pub(super) const FORMAT_VERSION: u32 = 1;
pub(super) const CHECKSUM_LEN: usize = size_of::<u64>();
/// The magic number and the header fill one cache line, and so does each bucket after them.
pub(super) const BUCKETS_START: usize = MAGIC.len() + size_of::<Header>();

const SLOTS: usize = 9;
/// Keeps the buckets two thirds full, at which few of them spill.
const ENTRIES_PER_BUCKET: usize = 6;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct Header {
    pub checksum: U64,
    pub format_version: U32,
    pub content_version: U32,
    pub file_len: U32,
    pub entries: U32,
    /// A hash of the content. It seeds the hash of keys, so that keys cannot be picked to collide.
    pub id: U64,
    pub reserved: [u8; 24],
}

#[derive(Clone, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct Bucket {
    pub checksum: U64,
    pub used: u8,
    /// 1 if a key found this bucket full and went on to the next.
    pub spilled: u8,
    pub tags: [U16; SLOTS],
    pub offsets: [U32; SLOTS],
}

/// The start of a record. Its key and its value follow.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct RecordHead {
    pub checksum: U64,
    pub key_len: U32,
    pub value_len: U32,
}

pub(super) fn bucket_count(entries: usize) -> usize {
    entries / ENTRIES_PER_BUCKET + 1
}

pub(super) fn bucket_offset(bucket: usize) -> usize {
    BUCKETS_START + bucket * size_of::<Bucket>()
}

/// Where the records of a table with so many entries start, if that fits in a `usize`.
pub(super) fn records_start(entries: usize) -> Option<usize> {
    bucket_count(entries).checked_mul(size_of::<Bucket>())?.checked_add(BUCKETS_START)
}

/// The first bucket to look in for `key`, and the tag to look for.
#[inline]
pub(super) fn locate(key: &[u8], id: u64, buckets: usize) -> (usize, u16) {
    let hash = xxh3_64_with_seed(key, id);
    ((((hash >> 32) * buckets as u64) >> 32) as usize, hash as u16)
}

/// Mixing in the table's id and the block's offset exposes a block that is whole but misplaced, or
/// left over from another table.
#[inline]
fn checksum(block: &[u8], id: u64, offset: usize) -> [u8; CHECKSUM_LEN] {
    (xxh3_64(&block[CHECKSUM_LEN..]) ^ id.wrapping_add(offset as u64)).to_le_bytes()
}

pub(super) fn seal(block: &mut [u8], id: u64, offset: usize) {
    let sum = checksum(block, id, offset);
    block[..CHECKSUM_LEN].copy_from_slice(&sum);
}

#[inline]
pub(super) fn is_intact(block: &[u8], id: u64, offset: usize) -> bool {
    block[..CHECKSUM_LEN] == checksum(block, id, offset)
}

/// The sealed buckets for records with these keys and offsets.
pub(super) fn fill_buckets(records: &[(&[u8], u32)], id: u64) -> Vec<Bucket> {
    let count = bucket_count(records.len());
    let mut buckets = vec![Bucket::new_zeroed(); count];
    for &(key, offset) in records {
        let (mut at, tag) = locate(key, id, count);
        while usize::from(buckets[at].used) == SLOTS {
            buckets[at].spilled = 1;
            at = (at + 1) % count;
        }
        let bucket = &mut buckets[at];
        bucket.tags[usize::from(bucket.used)] = tag.into();
        bucket.offsets[usize::from(bucket.used)] = offset.into();
        bucket.used += 1;
    }
    for (at, bucket) in buckets.iter_mut().enumerate() {
        seal(bucket.as_mut_bytes(), id, bucket_offset(at));
    }
    buckets
}
