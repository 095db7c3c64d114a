//! Lists that stay encoded until they are read.

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

/// How many items a pass may list, and how many bytes they may take. Past either, a pass lists
/// wildcards in place of the rest, so that memory is bounded.
pub(super) const MAX_ITEMS: usize = 1 << 20;
const MAX_BYTES: usize = 32 << 20;

/// Items of one type, end to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Packed<'a>(#[serde(borrow, with = "serde_bytes")] pub &'a [u8]);

impl<'a> Packed<'a> {
    /// It ends at the first item that is damaged.
    pub(super) fn items<T: Deserialize<'a>>(mut self) -> impl Iterator<Item = T> + use<'a, T> {
        std::iter::from_fn(move || {
            let (item, rest) =
                (!self.0.is_empty()).then(|| postcard::take_from_bytes(self.0).ok())??;
            self.0 = rest;
            Some(item)
        })
    }

    /// A list of `items`, which is kept in `buffer`.
    pub(super) fn of<T: Serialize>(
        buffer: &'a mut Vec<u8>,
        items: impl IntoIterator<Item = T>,
    ) -> Self {
        buffer.clear();
        let mut packer = Packer::new(buffer);
        items.into_iter().for_each(|item| packer.push(&item));
        Self(buffer)
    }
}

/// Encodes `item` at the end of `bytes`.
pub(crate) fn append(item: &impl Serialize, bytes: &mut Vec<u8>) {
    // Growing step by step would cost more than the encoding.
    bytes.reserve(256);
    // Writing to a vector cannot fail.
    let _ = postcard::serialize_with_flavor(item, Appender(bytes));
}

struct Appender<'a>(&'a mut Vec<u8>);

impl Flavor for Appender<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    /// Most numbers take one byte, for which a copy of unknown length is slow.
    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match *bytes {
            [byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Appends a list to some bytes.
pub(super) struct Packer<'a> {
    bytes: &'a mut Vec<u8>,
    start: usize,
    count: usize,
}

impl<'a> Packer<'a> {
    pub(super) fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self { start: bytes.len(), bytes, count: 0 }
    }

    pub(super) fn push(&mut self, item: &impl Serialize) {
        self.count += 1;
        append(item, self.bytes);
    }

    /// Adds `item` unless the list is past its limits.
    pub(super) fn push_if_room(&mut self, item: &impl Serialize) {
        if self.has_room() {
            self.push(item);
        }
    }

    /// Whether the list is within its limits.
    pub(super) fn has_room(&self) -> bool {
        self.count < MAX_ITEMS && self.bytes.len() - self.start < MAX_BYTES
    }
}
