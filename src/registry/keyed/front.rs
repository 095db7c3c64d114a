//! The table of built names, which threads read and add to without a lock.
//!
//! Entries are numbered from 1 as they are published. Level `k` stores the entries from `2^k` up
//! to `2^(k+1)`, and indexes those and all earlier ones. While the table is shared, an entry never
//! moves and a level is never freed, which is how it lends `&V`.
//!
//! 1. A publisher takes a number, indexes it in that number's level, and then fills its cell. The
//!    entry exists from that moment, so whoever has seen it can also find it.
//! 2. Between taking a number and filling its cell, a publisher runs no code of the user's, and
//!    waits only for publishers with lower numbers. So it is safe to wait for any of them.
//! 3. Whoever takes the first number of a level makes it, once all earlier cells are filled. So the
//!    newest level indexes every entry that exists.
//! 4. `len` and `iter` also wait for the numbers that have been taken. So `get`, `len` and `iter`
//!    never disagree. `get` waits for nothing.
//! 5. Removal has the table to itself, and leaves an empty cell among the settled ones.

use std::mem;
use std::ops::Range;

use super::cells::{Cells, wait_for};
use super::index::{Guess, Index, MAX_NUMBER};
use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{AtomicU32, AtomicUsize, OnceCell};

const LEVELS: usize = u32::BITS as usize;

pub(super) struct Front<S, V> {
    /// The newest level. `Release` and `Acquire`, so that a reader finds the level that it names.
    newest: AtomicU32,
    levels: [OnceCell<Level<S, V>>; LEVELS],
    numbers: Numbers,
    /// How many cells removal has left empty.
    holes: u32,
}

/// Every publisher writes here, so it shares no cache line with what readers need.
#[repr(align(64))]
struct Numbers {
    /// The last number taken. `Relaxed`, as the cells order all that the numbers lead to.
    taken: AtomicUsize,
    /// No cell up to this one is still to be filled. `Release` and `Acquire`, so that a thread which
    /// skips waiting for those cells still sees them.
    settled: AtomicU32,
}

struct Level<S, V> {
    index: Index,
    cells: Cells<Entry<S, V>>,
}

pub(super) struct Entry<S, V> {
    /// Kept so that growth never calls the key's `Hash`.
    pub hash: u32,
    pub key: S,
    pub value: V,
}

impl<S, V> Front<S, V> {
    pub(super) fn new() -> Self {
        Self {
            newest: AtomicU32::new(0),
            levels: Default::default(),
            numbers: Numbers { taken: AtomicUsize::new(0), settled: AtomicU32::new(0) },
            holes: 0,
        }
    }

    /// The value of the entry that has `hash`, and a key for which `is` holds.
    #[inline(always)]
    pub(super) fn get(&self, hash: u32, is: impl Fn(&S) -> bool) -> Option<&V> {
        let Guess { number, passed } = self.index()?.guess(hash);
        match number.and_then(|number| self.entry(number)) {
            Some(entry) if is(&entry.key) => Some(&entry.value),
            _ if passed => self.search(hash, is).map(|(_, value)| value),
            _ => None,
        }
    }

    /// Like [`get`](Self::get), and gives the entry's number too.
    #[cold]
    #[inline(never)]
    pub(super) fn search(&self, hash: u32, is: impl Fn(&S) -> bool) -> Option<(u32, &V)> {
        self.index()?.find(hash, |number| {
            self.entry(number).filter(|entry| is(&entry.key)).map(|entry| (number, &entry.value))
        })
    }

    /// The numbers of all the entries so far, and of any holes among them.
    pub(super) fn numbers(&self) -> Range<u32> {
        self.settle(self.numbers.taken.load(Relaxed).min(MAX_NUMBER as usize) as u32)
    }

    pub(super) fn len(&self) -> usize {
        self.numbers().len() - self.holes as usize
    }

    #[inline]
    pub(super) fn entry(&self, number: u32) -> Option<&Entry<S, V>> {
        let (depth, place) = locate(number)?;
        self.levels[depth].get()?.cells.get(place)
    }

    /// Adds an entry whose key is not in the table.
    pub(super) fn publish(&self, entry: Entry<S, V>) -> &V {
        let number = self.numbers.taken.fetch_add(1, Relaxed) + 1;
        assert!(number <= MAX_NUMBER as usize, "a registry holds at most {MAX_NUMBER} names");
        let (number, depth) = (number as u32, number.ilog2());
        let level = &self.levels[depth as usize];
        let level = if number.is_power_of_two() {
            level.get_or_init(|| self.new_level(number))
        } else {
            wait_for(level)
        };
        // The level's maker may not have got this far yet.
        if self.newest.load(Relaxed) < depth {
            self.newest.fetch_max(depth, Release);
        }
        level.index.insert(entry.hash, number);
        &level.cells.fill((number ^ (1 << depth)) as usize, entry).value
    }

    #[inline]
    fn index(&self) -> Option<&Index> {
        Some(&self.levels[self.newest.load(Acquire) as usize % LEVELS].get()?.index)
    }

    #[cold]
    fn new_level(&self, first: u32) -> Level<S, V> {
        let cells = Cells::new(first as usize);
        self.settle(first - 1);
        let earlier = self.levels.iter().map_while(OnceCell::get).flat_map(Level::hashes);
        Level { index: Index::new(2 * first as usize, earlier), cells }
    }

    /// Waits for the publishers of the numbers up to `last`, and returns those numbers.
    fn settle(&self, last: u32) -> Range<u32> {
        let settled = self.numbers.settled.load(Acquire);
        if settled < last {
            for (depth, place) in (settled + 1..=last).filter_map(locate) {
                wait_for(&self.levels[depth]).cells.wait(place);
            }
            self.numbers.settled.fetch_max(last, Release);
        }
        1..last + 1
    }
}

impl<S, V> Level<S, V> {
    /// The hash and the number of each entry that it stores.
    fn hashes(&self) -> impl Iterator<Item = (u32, u32)> {
        let first = self.cells.len();
        (0..first).filter_map(move |it| Some((self.cells.get(it)?.hash, (first + it) as u32)))
    }
}

/// Removal.
impl<S, V> Front<S, V> {
    pub(super) fn entry_mut(&mut self, number: u32) -> Option<&mut Entry<S, V>> {
        let (depth, place) = locate(number)?;
        self.levels[depth].get_mut()?.cells.get_mut(place)
    }

    /// Leaves a hole, and the other entries' numbers as they are.
    pub(super) fn remove(&mut self, number: u32) -> Option<Entry<S, V>> {
        // Settling first means that nobody will wait for the hole.
        let (newest, _) = locate(self.numbers().last()?)?;
        let (depth, place) = locate(number)?;
        let entry = self.levels[depth].get_mut()?.cells.take(place)?;
        self.levels[newest].get_mut()?.index.remove(entry.hash, number);
        self.holes += 1;
        Some(entry)
    }

    /// Numbers the entries afresh if there are more holes than entries. So a removal costs constant
    /// time on average, and a table that is reloaded for ever does not grow.
    pub(super) fn close_holes(&mut self) {
        if self.holes as usize > self.len() {
            for entry in mem::replace(self, Self::new()).into_entries() {
                self.publish(entry);
            }
        }
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = Entry<S, V>> {
        let levels = self.levels.into_iter().filter_map(OnceCell::into_inner);
        levels.flat_map(|level| level.cells.into_items())
    }
}

/// The level that stores entry `number`, and its place there. There is no entry 0.
#[inline]
fn locate(number: u32) -> Option<(usize, usize)> {
    let depth = number.checked_ilog2()?;
    Some((depth as usize, (number ^ (1 << depth)) as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_told_apart_however_their_hashes_collide() {
        // All alike, one place with many high bits, neighbouring places, and the last place.
        let hashes: [fn(u32) -> u32; 4] = [|_| 0, |n| n << 25, |n| n % 3, |_| u32::MAX];
        for hash in hashes {
            let mut front = Front::new();
            let get = |front: &Front<_, _>, n| front.get(hash(n), |key| *key == n).copied();
            let publish = |front: &Front<_, _>, n| {
                assert_eq!(get(front, n), None);
                front.publish(Entry { hash: hash(n), key: n, value: n });
            };
            (1..=200).for_each(|n| publish(&front, n));
            for n in (3..=200).step_by(3) {
                assert_eq!(front.remove(n).map(|entry| entry.key), Some(n));
            }
            assert!((1..=200).all(|n| get(&front, n) == (n % 3 != 0).then_some(n)));
            (3..=200).step_by(3).for_each(|n| publish(&front, n));
            assert!((1..=200).all(|n| get(&front, n) == Some(n)));
        }
    }
}
