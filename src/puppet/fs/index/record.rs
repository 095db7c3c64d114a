//! The keys and values that the index holds for an environment. `format.md` has the format.

use std::path::Path;

use zerocopy::little_endian::U128;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::puppet::fs::tree::{self, FileType, Stamp, Tree, path};

/// A hash of this library's Puppet sources, from `build.rs`. Any change to what a reader makes of a
/// file changes it, and an index of another version counts as absent.
pub(super) const CONTENT_VERSION: u32 = include!(concat!(env!("OUT_DIR"), "/content_version"));

/// The first byte of a key: what its value holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Tag {
    Listing = b'd',
    Manifest = b'm',
    Plan = b'p',
    Epp = b't',
    Erb = b'r',
    Ruby = b'x',
    /// Nothing is kept of it. Its hash saves a seal from reading the file.
    Asset = b'a',
    Metadata = b'j',
    Task = b'k',
    Bytes = b'b',
    YamlData = b'y',
    YamlData8 = b'z',
    JsonData = b'o',
    /// Not about one path, and so with no stamp: which modules supply an unqualified name.
    Suppliers = b'u',
    /// Not about one path: which environment the index is for.
    Identity = b'e',
}

impl Tag {
    pub(super) fn key(self, root: &Path, path: &Path) -> Vec<u8> {
        [&[self as u8], path::bytes(path::relative(root, path))].concat()
    }

    /// The path in `key`, if its value is a [`Record`].
    pub(super) fn path_in(root: &Path, key: &[u8]) -> Option<std::path::PathBuf> {
        let (tag, rest) = key.split_first()?;
        let stamped = ![Self::Suppliers as u8, Self::Identity as u8].contains(tag);
        stamped.then(|| path::clean(&root.join(path::from_bytes(rest))))
    }
}

const STAMPED: u8 = 0;
const UNSETTLED: u8 = 1;
const ABSENT: u8 = 2;

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(super) struct Head {
    state: u8,
    stamp: Stamp,
    hash: U128,
}

impl Head {
    /// With no stamp, the file was changing while it was read, and is never fresh.
    pub(super) fn new(stamp: Option<Stamp>, hash: u128) -> Self {
        let state = if stamp.is_some() { STAMPED } else { UNSETTLED };
        Self { state, stamp: stamp.unwrap_or_else(Stamp::new_zeroed), hash: hash.into() }
    }

    /// For a directory that is not there.
    pub(super) fn absent() -> Self {
        Self { state: ABSENT, ..Self::new_zeroed() }
    }
}

/// What was made of one file or directory, and the state that it was in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record<'a> {
    pub head: &'a Head,
    pub payload: &'a [u8],
}

impl<'a> Record<'a> {
    pub(super) fn parse(value: &'a [u8]) -> Option<Self> {
        Head::ref_from_prefix(value).ok().map(|(head, payload)| Self { head, payload })
    }

    pub(super) fn hash(self) -> u128 {
        self.head.hash.get()
    }

    pub(super) fn is_absent(self) -> bool {
        self.head.state == ABSENT
    }

    /// Whether `path` is as it was. One system call.
    pub(super) fn is_fresh(self, tree: &impl Tree, path: &Path) -> bool {
        match tree.status(path) {
            Ok((file_type, _)) if self.is_absent() => file_type != FileType::Directory,
            Ok((_, stamp)) => self.head.state == STAMPED && stamp == self.head.stamp,
            Err(error) => self.is_absent() && tree::is_absence(&error),
        }
    }
}

/// What tells one content of a file from another.
pub(crate) fn content_hash(bytes: &[u8]) -> u128 {
    xxhash_rust::xxh3::xxh3_128(bytes)
}
