//! The append-only table of built names, which is read without a lock.
//!
//! Entries are numbered from 1 as they are published. Level `k` stores the entries from `2^k` up
//! to `2^(k+1)`, and indexes those and all earlier ones. An entry never moves and a level is never
//! freed, which is how the table lends `&V` for as long as it lives.
//!
//! 1. Only the holder of the lock on `hashes` changes anything.
//! 2. An entry exists once `len` counts it. That store is `Release` and comes last, and a reader
//!    starts with an `Acquire` load of it. So a reader finds all that it counts and ignores the
//!    rest, and `get`, `len` and `iter` never disagree.

use std::iter;

use super::index::{Guess, Index, MAX_NUMBER};
use super::name::Name;
use super::sync::{AtomicU32, Mutex, OnceCell, Ordering};

/// Half of the levels that a `u32` can number.
const HALF: usize = u32::BITS as usize / 2;
type Levels<V> = [OnceCell<Level<V>>; HALF];

pub(super) struct Front<V> {
    len: AtomicU32,
    shallow: Levels<V>,
    /// Made for the 65,536th name. Held inline, they would double what a small registry costs.
    deep: OnceCell<Box<Levels<V>>>,
    /// Each entry's hash, in order, from which a new level is indexed.
    hashes: Mutex<Vec<u32>>,
}

struct Level<V> {
    index: Index,
    entries: Box<[OnceCell<Entry<V>>]>,
}

struct Entry<V> {
    name: Name,
    /// Boxed, so that a level's unused part costs the same whatever the size of `V`.
    value: Box<V>,
}

impl<V> Front<V> {
    pub(super) fn new() -> Self {
        Self {
            len: AtomicU32::new(0),
            shallow: Levels::default(),
            deep: OnceCell::new(),
            hashes: Mutex::new(Vec::new()),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.len.load(Ordering::Acquire)
    }

    #[inline(always)]
    pub(super) fn get(&self, hash: u32, name: &str) -> Option<&V> {
        let len = self.len();
        let Guess { number, passed } = self.level(len)?.index.guess(hash);
        match number.and_then(|number| self.check(number, len, name)) {
            None if passed => self.search(hash, name),
            settled => settled,
        }
    }

    #[cold]
    #[inline(never)]
    fn search(&self, hash: u32, name: &str) -> Option<&V> {
        let len = self.len();
        self.level(len)?.index.find(hash, |number| self.check(number, len, name))
    }

    /// The value of entry `number`, if that is among the first `len` and is `name`'s.
    #[inline(always)]
    fn check(&self, number: u32, len: u32, name: &str) -> Option<&V> {
        let entry = self.entry(number)?;
        (number <= len && entry.name.is(name)).then_some(&*entry.value)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        (1..=self.len())
            .filter_map(|number| self.entry(number))
            .map(|entry| (entry.name.as_str(), &*entry.value))
    }

    /// Adds a name that is not in the table.
    #[inline(never)]
    pub(super) fn publish(&self, hash: u32, name: Name, value: Box<V>) -> &V {
        let mut hashes = self.hashes.lock();
        let number = hashes.len() as u32 + 1;
        assert!(number <= MAX_NUMBER, "a registry holds at most {MAX_NUMBER} names");
        let depth = number.ilog2();
        let levels = match depth as usize {
            ..HALF => &self.shallow,
            _ => self.deep.get_or_init(Box::default),
        };
        let level = levels[depth as usize % HALF].get_or_init(|| Level::new(depth, &hashes));
        let entry = level.cell(number).get_or_init(|| Entry { name, value });
        level.index.insert(hash, number);
        hashes.push(hash);
        self.len.store(number, Ordering::Release);
        &entry.value
    }

    /// The level that stores entry `number`.
    #[inline]
    fn level(&self, number: u32) -> Option<&Level<V>> {
        let depth = number.checked_ilog2()? as usize;
        match self.shallow.get(depth) {
            Some(level) => level.get(),
            None => self.deep.get()?[depth % HALF].get(),
        }
    }

    #[inline]
    fn entry(&self, number: u32) -> Option<&Entry<V>> {
        self.level(number)?.cell(number).get()
    }
}

impl<V> Level<V> {
    #[cold]
    fn new(depth: u32, earlier: &[u32]) -> Self {
        let size = 1 << depth;
        let index = Index::new(2 * size);
        for (&hash, number) in earlier.iter().zip(1..) {
            index.insert(hash, number);
        }
        Self { index, entries: iter::repeat_with(OnceCell::new).take(size).collect() }
    }

    #[inline]
    fn cell(&self, number: u32) -> &OnceCell<Entry<V>> {
        &self.entries[number as usize - self.entries.len()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_apart_however_their_hashes_collide() {
        // All alike, one place with many high bits, neighbouring places, and the last place.
        let hashes: [fn(u32) -> u32; 4] = [|_| 0, |n| n << 25, |n| n % 3, |_| u32::MAX];
        for hash in hashes {
            for width in [0, 50] {
                let (front, name) = (Front::new(), |n: u32| format!("{n:>width$}"));
                for n in (0..200).rev() {
                    assert_eq!(front.get(hash(n), &name(n)), None);
                    front.publish(hash(n), Name::new(&name(n)), Box::new(n));
                }
                assert!((0..200).all(|n| front.get(hash(n), &name(n)) == Some(&n)));
            }
        }
    }
}
