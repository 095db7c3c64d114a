//! An immutable, checksummed hash table in a file, and a cache directory of such tables.
//!
//! [`build`] makes a table's bytes, [`Store`] keeps them on disk, and [`Table`] reads them.
//! Nothing here knows what the keys and values mean.

mod builder;
mod error;
mod format;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod trust;

pub(crate) use builder::{Row, build};
pub(crate) use error::TableError;
pub(crate) use store::Store;
pub(crate) use table::Table;
