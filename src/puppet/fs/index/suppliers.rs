//! The index's tables of which directories supply each unqualified name.
//!
//! A key is the tag, the number of the table and a name. With no name, it marks that table as
//! complete. A value is the names of the directories, with `/` between them.

use super::{IndexReader, Row, Tag, Unusable};

/// The longest file name on any usual file system.
const MAX_FILE_NAME: usize = 255;

/// The rows for one table, from each name and the directories that supply it.
pub(crate) fn rows<'a>(
    table: u8,
    names: impl Iterator<Item = (&'a str, Vec<&'a [u8]>)>,
) -> Vec<Row> {
    let row = |(name, mut directories): (&str, Vec<&[u8]>)| {
        directories.sort_unstable();
        directories.dedup();
        ([&[Tag::Suppliers as u8, table], name.as_bytes()].concat(), directories.join(&b'/'))
    };
    names.chain([("", Vec::new())]).map(row).collect()
}

/// The names of the directories that supply `name`. It does not allocate.
pub(crate) fn directories<'a>(
    index: &'a IndexReader,
    table: u8,
    name: &str,
) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>, Unusable> {
    let mut key = [0; 2 + MAX_FILE_NAME];
    key[..2].copy_from_slice(&[Tag::Suppliers as u8, table]);
    index.derived(&key[..2])?.ok_or(Unusable)?;
    let value = match key.get_mut(..2 + name.len()).filter(|_| !name.is_empty()) {
        Some(key) => {
            key[2..].copy_from_slice(name.as_bytes());
            index.derived(key)?
        }
        None => None,
    };
    Ok(value.into_iter().flat_map(|value| value.split(|&byte| byte == b'/')))
}
