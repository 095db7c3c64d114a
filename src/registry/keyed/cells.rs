//! A fixed number of cells, each filled once, whose items never move while they are shared.

use std::iter;

use super::sync::{OnceCell, spin};

/// An item of up to this many bytes is stored in its cell, which saves an allocation, and a cache
/// miss on each read. A larger one is boxed, so that an empty cell costs little.
const INLINE: usize = 96;

/// Only one of the two is used, and the size of `T` decides which.
pub(super) struct Cells<T> {
    inline: Box<[OnceCell<T>]>,
    boxed: Box<[OnceCell<Box<T>>]>,
}

impl<T> Cells<T> {
    const IS_INLINE: bool = size_of::<T>() <= INLINE;

    pub(super) fn new(count: usize) -> Self {
        let (inline, boxed) = if Self::IS_INLINE { (count, 0) } else { (0, count) };
        Self {
            inline: iter::repeat_with(OnceCell::new).take(inline).collect(),
            boxed: iter::repeat_with(OnceCell::new).take(boxed).collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.inline.len() + self.boxed.len()
    }

    #[inline]
    pub(super) fn get(&self, place: usize) -> Option<&T> {
        if Self::IS_INLINE {
            self.inline.get(place)?.get()
        } else {
            self.boxed.get(place)?.get().map(Box::as_ref)
        }
    }

    #[inline]
    pub(super) fn fill(&self, place: usize, item: T) -> &T {
        if Self::IS_INLINE {
            self.inline[place].get_or_init(|| item)
        } else {
            self.boxed[place].get_or_init(|| Box::new(item))
        }
    }

    /// Waits until another thread has filled the cell.
    pub(super) fn wait(&self, place: usize) {
        if Self::IS_INLINE {
            wait_for(&self.inline[place]);
        } else {
            wait_for(&self.boxed[place]);
        }
    }

    pub(super) fn get_mut(&mut self, place: usize) -> Option<&mut T> {
        if Self::IS_INLINE {
            self.inline.get_mut(place)?.get_mut()
        } else {
            self.boxed.get_mut(place)?.get_mut().map(Box::as_mut)
        }
    }

    pub(super) fn take(&mut self, place: usize) -> Option<T> {
        if Self::IS_INLINE {
            self.inline.get_mut(place)?.take()
        } else {
            self.boxed.get_mut(place)?.take().map(|item| *item)
        }
    }

    pub(super) fn into_items(self) -> impl Iterator<Item = T> {
        let boxed = self.boxed.into_iter().filter_map(OnceCell::into_inner).map(|item| *item);
        self.inline.into_iter().filter_map(OnceCell::into_inner).chain(boxed)
    }
}

/// Waits for another publisher, which most often needs less time than a sleep would take. Without
/// the spin, two threads take 1.6 times as long to fill a small table.
pub(super) fn wait_for<T>(cell: &OnceCell<T>) -> &T {
    spin(|| cell.get()).unwrap_or_else(|| cell.wait())
}
