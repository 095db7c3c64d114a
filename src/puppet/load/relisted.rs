//! A value made from listings, which is made again when a directory that was denied can be read.

use once_cell::sync::OnceCell;

use crate::puppet::error::{Error, Result};
use crate::puppet::fs::Files;

/// A value that was made without some directories, because they could not be listed.
pub(crate) trait Partial {
    /// Why, for each of them.
    fn unlisted(&self) -> impl Iterator<Item = &Error>;
}

/// Earlier values are kept, since callers may still borrow them.
pub(crate) struct Relisted<T> {
    value: OnceCell<T>,
    next: OnceCell<Box<Self>>,
}

impl<T> Default for Relisted<T> {
    fn default() -> Self {
        Self { value: OnceCell::new(), next: OnceCell::new() }
    }
}

impl<T: Partial> Relisted<T> {
    /// The newest value, without trying any directory again.
    pub(crate) fn peek(&self) -> Option<&T> {
        self.next.get().and_then(|next| next.peek()).or_else(|| self.value.get())
    }

    /// `build` runs inside a cell, so it must not run a host or use rayon.
    pub(crate) fn get(&self, files: &Files, build: impl Fn() -> Result<T>) -> Result<&T> {
        let mut current = self;
        loop {
            let value = files.counters().once(&current.value, &build)?;
            let mut directories = value.unlisted().filter_map(Error::path);
            if !directories.any(|directory| files.list(directory).is_ok()) {
                return Ok(value);
            }
            current = current.next.get_or_init(Box::default);
        }
    }
}
