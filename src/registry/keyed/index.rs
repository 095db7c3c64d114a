//! A fixed-size table from hashes to entry numbers, which threads read and add to without a lock.
//!
//! It probes linearly and is kept sparse, so that the first word read settles nearly every lookup.
//! A word is, from its high bits to its low:
//!
//! | the bits of the hash that did not pick the place | the entry's number | `PASSED` |
//!
//! 1. A vacant word has no hash and no number. Those are written together, by one exchange, and
//!    stay until the entry is removed.
//! 2. An insert marks each word that it passes, and a mark is never cleared. So a probe may stop at
//!    the first unmarked word.
//! 3. Every access is `Relaxed`, because `front` orders a reader after the inserts that it needs.
//!    Of other inserts it may see any part, so it must check each number that it is offered.

use std::iter;

use super::sync::{AtomicU32, Ordering::Relaxed};

/// The largest entry number that a word can hold at this sparseness.
pub(super) const MAX_NUMBER: u32 = u32::MAX / SPARSENESS;
/// Words for each number.
const SPARSENESS: u32 = 4;
/// An index of up to this many numbers is twice as sparse. It stays in the cache, so its hits lose
/// more to second probes than to its size.
const SMALL: usize = 1024;
const PASSED: u32 = 1;

pub(super) struct Index(Box<[AtomicU32]>);

/// What the first word of a probe says.
pub(super) struct Guess {
    /// An entry that may have the hash.
    pub number: Option<u32>,
    /// Whether a later word may have it.
    pub passed: bool,
}

impl Index {
    /// Makes room for the numbers below `limit`, which is a power of two, and adds the hashes and
    /// numbers of `entries`. Nobody else has the words yet, so it needs no exchange.
    pub(super) fn new(limit: usize, entries: impl Iterator<Item = (u32, u32)>) -> Self {
        let sparseness = if limit <= SMALL { 2 * SPARSENESS } else { SPARSENESS };
        let vacant = iter::repeat_with(|| AtomicU32::new(0));
        let index = Self(vacant.take(limit * sparseness as usize).collect());
        entries.for_each(|(hash, number)| {
            let mut place = hash;
            while let word @ 1.. = index.word(place).load(Relaxed) {
                index.word(place).store(word | PASSED, Relaxed);
                place = place.wrapping_add(1);
            }
            index.word(place).store(pack(hash, number, index.mask()), Relaxed);
        });
        index
    }

    /// The first step of [`find`](Self::find).
    #[inline]
    pub(super) fn guess(&self, hash: u32) -> Guess {
        let word = self.word(hash).load(Relaxed);
        Guess { number: self.candidate(word, hash), passed: word & PASSED != 0 }
    }

    /// Offers `accept` the numbers that may have `hash`, until it takes one.
    #[inline]
    pub(super) fn find<T>(&self, hash: u32, accept: impl Fn(u32) -> Option<T>) -> Option<T> {
        let mut place = hash;
        loop {
            let word = self.word(place).load(Relaxed);
            let found = self.candidate(word, hash).and_then(&accept);
            if found.is_some() || word & PASSED == 0 {
                return found;
            }
            place = place.wrapping_add(1);
        }
    }

    pub(super) fn insert(&self, hash: u32, number: u32) {
        let packed = pack(hash, number, self.mask());
        let fill = |word| (word <= PASSED).then_some(word | packed);
        let mut place = hash;
        while self.word(place).fetch_update(Relaxed, Relaxed, fill).is_err() {
            self.word(place).fetch_or(PASSED, Relaxed);
            place = place.wrapping_add(1);
        }
    }

    /// Vacates the word of an entry that is in the index.
    pub(super) fn remove(&mut self, hash: u32, number: u32) {
        let mut place = hash;
        while self.candidate(self.word(place).load(Relaxed), hash) != Some(number) {
            place = place.wrapping_add(1);
        }
        self.word(place).fetch_and(PASSED, Relaxed);
    }

    /// The number in `word`, if what it keeps of a hash agrees with `hash`. A vacant word may give 0.
    #[inline]
    fn candidate(&self, word: u32, hash: u32) -> Option<u32> {
        (word ^ hash <= self.mask()).then_some((word & self.mask()) >> 1)
    }

    #[inline]
    fn word(&self, place: u32) -> &AtomicU32 {
        &self.0[(place & self.mask()) as usize]
    }

    #[inline]
    fn mask(&self) -> u32 {
        (self.0.len() - 1) as u32
    }
}

fn pack(hash: u32, number: u32, mask: u32) -> u32 {
    (hash & !mask) + (number << 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_index_settles_nearly_every_lookup_at_a_guess() {
        const COUNT: u32 = 2047;
        let (index, mut random) = (Index::new(2048, iter::empty()), fastrand::Rng::with_seed(1));
        let hashes: Vec<_> = (0..COUNT).map(|_| random.u32(..)).collect();
        hashes.iter().zip(1..).for_each(|(&hash, number)| index.insert(hash, number));
        let hits = hashes.iter().zip(1..).filter(|&(&hash, n)| index.guess(hash).number == Some(n));
        let misses = (0..COUNT).filter(|_| !index.guess(random.u32(..)).passed);
        let (hits, misses) = (hits.count(), misses.count());
        assert!(hits > 1750 && misses > 1900, "{hits} and {misses} of {COUNT}");
    }
}
