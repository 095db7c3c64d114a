//! A fixed-size table from hashes to entry numbers, for one writer and any number of readers.
//!
//! Numbers are kept in groups of eight, each with a byte of its hash. A probe compares all eight
//! bytes at once, and so nearly always takes the same branches.
//!
//! 1. A lane is filled once, and a number goes in the first group with room, counting from the one
//!    that its hash picks. So a probe may stop after a group that has room.
//! 2. The caller keeps the index under half full.
//! 3. Every access is `Relaxed`, because `front` orders a reader after the inserts that it needs.
//!    Of later inserts it may see any part, so it must check each number that it is offered.

use std::{array, iter};

use super::sync::{AtomicU32, AtomicU64, Ordering::Relaxed};

const LANES: usize = 8;
const LOW_BITS: u64 = u64::from_ne_bytes([0x01; LANES]);
const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; LANES]);

/// Its length is a power of two.
pub(super) struct Index(Box<[Group]>);

struct Group {
    /// One byte a lane: zero while it is vacant, and then a [`tag`].
    tags: AtomicU64,
    numbers: [AtomicU32; LANES],
}

#[derive(PartialEq)]
pub(super) enum Guess {
    Absent,
    Maybe(u32),
    Elsewhere,
}

impl Index {
    /// `lanes` is a power of two.
    pub(super) fn new(lanes: usize) -> Self {
        let group =
            || Group { tags: AtomicU64::new(0), numbers: array::from_fn(|_| AtomicU32::new(0)) };
        Self(iter::repeat_with(group).take(lanes.div_ceil(LANES)).collect())
    }

    /// The start of [`find`](Self::find), which settles nearly every lookup.
    #[inline]
    pub(super) fn guess(&self, hash: u32) -> Guess {
        let group = self.group(hash as usize);
        let tags = group.tags.load(Relaxed);
        match matching(tags, tag(hash)) {
            0 if vacant(tags) != 0 => Guess::Absent,
            0 => Guess::Elsewhere,
            candidates => Guess::Maybe(group.numbers[first(candidates)].load(Relaxed)),
        }
    }

    /// Offers `accept` the numbers that may have `hash`, until it takes one.
    pub(super) fn find<T>(&self, hash: u32, accept: impl Fn(u32) -> Option<T>) -> Option<T> {
        let mut place = hash as usize;
        loop {
            let group = self.group(place);
            let tags = group.tags.load(Relaxed);
            let mut candidates = matching(tags, tag(hash));
            while candidates != 0 {
                if let Some(found) = accept(group.numbers[first(candidates)].load(Relaxed)) {
                    return Some(found);
                }
                candidates &= candidates - 1;
            }
            if vacant(tags) != 0 {
                return None;
            }
            place = place.wrapping_add(1);
        }
    }

    #[inline]
    pub(super) fn insert(&self, hash: u32, number: u32) {
        let mut place = hash as usize;
        loop {
            let group = self.group(place);
            let tags = group.tags.load(Relaxed);
            if vacant(tags) != 0 {
                let lane = first(vacant(tags));
                group.numbers[lane].store(number, Relaxed);
                group.tags.store(tags + (tag(hash) << (8 * lane)), Relaxed);
                return;
            }
            place = place.wrapping_add(1);
        }
    }

    #[inline]
    fn group(&self, place: usize) -> &Group {
        &self.0[place & (self.0.len() - 1)]
    }
}

/// A set high bit, then the seven bits of `hash` that have least to do with picking a group.
#[inline]
fn tag(hash: u32) -> u64 {
    0x80 + u64::from(hash >> 25)
}

/// Marks, by its high bit, every lane that holds `tag`. A borrow may mark a later lane too.
#[inline]
fn matching(tags: u64, tag: u64) -> u64 {
    let differences = tags ^ (tag * LOW_BITS);
    differences.wrapping_sub(LOW_BITS) & !differences & HIGH_BITS
}

#[inline]
fn vacant(tags: u64) -> u64 {
    !tags & HIGH_BITS
}

/// The lowest marked lane.
#[inline]
fn first(marks: u64) -> usize {
    marks.trailing_zeros() as usize / 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_full_index_settles_nearly_every_lookup_at_a_guess() {
        const COUNT: u32 = 2047;
        let (index, mut random) = (Index::new(4096), fastrand::Rng::with_seed(1));
        let hashes: Vec<_> = (0..COUNT).map(|_| random.u32(..)).collect();
        hashes.iter().zip(1..).for_each(|(&hash, number)| index.insert(hash, number));
        let hits =
            hashes.iter().zip(1..).filter(|&(&hash, n)| index.guess(hash) == Guess::Maybe(n));
        let misses = (0..COUNT).filter(|_| index.guess(random.u32(..)) == Guess::Absent);
        let (hits, misses) = (hits.count(), misses.count());
        assert!(hits > 1950 && misses > 1800, "{hits} and {misses} of {COUNT}");
    }
}
