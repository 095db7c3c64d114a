//! Listing the built names.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Range;

use super::KeyedRegistry;
use super::front::Front;
use super::key::Key;

/// The keys and values that [`KeyedRegistry::iter`] lists.
pub struct Iter<'a, K: ?Sized + Key, V> {
    front: Option<&'a Front<K::Stored, V>>,
    numbers: Range<u32>,
}

impl<'a, K: ?Sized + Key + 'a, V> Iterator for Iter<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        let front = self.front?;
        let entry = self.numbers.find_map(|number| front.entry(number))?;
        Some((entry.key.borrow(), &entry.value))
    }
}

impl<K: ?Sized + Key, V> fmt::Debug for Iter<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter").finish_non_exhaustive()
    }
}

impl<'a, K: ?Sized + Key, V> IntoIterator for &'a KeyedRegistry<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Iter<'a, K, V> {
        let front = self.tables.get().map(|tables| &tables.front);
        Iter { front, numbers: front.map(Front::numbers).unwrap_or_default() }
    }
}
