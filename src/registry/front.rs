//! The append-only table of built names, which is read without a lock.
//!
//! Entries are numbered from 1 as they are published. Level `k` stores the entries from `2^k` up
//! to `2^(k+1)`, and indexes those and all earlier ones. An entry never moves and a level is never
//! freed, which is how the table lends `&V` for as long as it lives.
//!
//! 1. Only the holder of `writer` changes anything.
//! 2. An entry exists once `len` counts it. That store is `Release` and comes last, and a reader
//!    starts with an `Acquire` load of it. So index words need no ordering of their own, and
//!    `get`, `len` and `iter` never disagree.
//! 3. An index is under half full, and a word is written once. A probe for an entry therefore
//!    passes only words that were there before it, and may stop at any that `len` does not count.

use std::sync::Arc;
use std::{array, iter};

use super::sync::{AtomicU32, AtomicU64, Mutex, OnceCell, Ordering};

/// Beyond this, an index would need more bits of hash than a word keeps.
const MAX_LEN: u32 = i32::MAX as u32;

pub(super) struct Front<V> {
    len: AtomicU32,
    levels: [OnceCell<Level<V>>; u32::BITS as usize],
    writer: Mutex<()>,
}

struct Level<V> {
    index: Index,
    entries: Box<[OnceCell<Entry<V>>]>,
}

struct Entry<V> {
    name: Arc<str>,
    /// Boxed, so that a level's unused half costs the same whatever the size of `V`.
    value: Box<V>,
}

impl<V> Front<V> {
    pub(super) fn new() -> Self {
        Self {
            len: AtomicU32::new(0),
            levels: array::from_fn(|_| OnceCell::new()),
            writer: Mutex::new(()),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.len.load(Ordering::Acquire)
    }

    #[inline]
    pub(super) fn get(&self, hash: u32, name: &str) -> Option<&V> {
        let len = self.len();
        let index = &self.level(len)?.index;
        let mut place = hash as usize;
        loop {
            let word = index.read(place);
            if !word.is_within(len) {
                return None;
            }
            if word.hash() == hash {
                let entry = self.entry(word.number())?;
                if *entry.name == *name {
                    return Some(&entry.value);
                }
            }
            place = place.wrapping_add(1);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        (1..=self.len())
            .filter_map(|number| self.entry(number))
            .map(|entry| (&*entry.name, &*entry.value))
    }

    /// Adds a name that is not in the table.
    #[inline(never)]
    pub(super) fn publish(&self, hash: u32, name: Arc<str>, value: Box<V>) -> &V {
        let _writer = self.writer.lock();
        let len = self.len();
        assert!(len < MAX_LEN, "a registry holds at most {MAX_LEN} names");
        let number = len + 1;
        let depth = number.ilog2();
        let level = self.levels[depth as usize].get_or_init(|| Level::new(depth, self.level(len)));
        let entry = level.cell(number).get_or_init(|| Entry { name, value });
        level.index.insert(Word::new(hash, number));
        self.len.store(number, Ordering::Release);
        &entry.value
    }

    /// The level that stores entry `number`.
    #[inline]
    fn level(&self, number: u32) -> Option<&Level<V>> {
        self.levels[number.checked_ilog2()? as usize].get()
    }

    #[inline]
    fn entry(&self, number: u32) -> Option<&Entry<V>> {
        self.level(number)?.cell(number).get()
    }
}

impl<V> Level<V> {
    #[cold]
    fn new(depth: u32, previous: Option<&Self>) -> Self {
        let size = 1 << depth;
        Self {
            index: Index::new(4 * size, previous.map(|level| &level.index)),
            entries: iter::repeat_with(OnceCell::new).take(size).collect(),
        }
    }

    #[inline]
    fn cell(&self, number: u32) -> &OnceCell<Entry<V>> {
        &self.entries[number as usize - self.entries.len()]
    }
}

/// From hashes to entry numbers, by linear probing. Its length is a power of two.
struct Index(Box<[AtomicU64]>);

impl Index {
    fn new(size: usize, previous: Option<&Self>) -> Self {
        let index = Self(iter::repeat_with(|| AtomicU64::new(Word::VACANT.0)).take(size).collect());
        if let Some(previous) = previous {
            (0..previous.0.len())
                .map(|place| previous.read(place))
                .filter(|word| *word != Word::VACANT)
                .for_each(|word| index.insert(word));
        }
        index
    }

    #[inline]
    fn at(&self, place: usize) -> &AtomicU64 {
        &self.0[place & (self.0.len() - 1)]
    }

    #[inline]
    fn read(&self, place: usize) -> Word {
        // Relaxed by rule 2.
        Word(self.at(place).load(Ordering::Relaxed))
    }

    #[inline]
    fn insert(&self, word: Word) {
        let mut place = word.hash() as usize;
        while self.read(place) != Word::VACANT {
            place = place.wrapping_add(1);
        }
        // Relaxed by rule 2.
        self.at(place).store(word.0, Ordering::Relaxed);
    }
}

/// A hash and an entry number. Keeping the hash lets an index grow, and a miss be answered,
/// without touching an entry.
#[derive(Clone, Copy, PartialEq)]
struct Word(u64);

impl Word {
    /// Its number is beyond every length.
    const VACANT: Self = Self(u64::MAX);

    #[inline]
    fn new(hash: u32, number: u32) -> Self {
        Self((u64::from(hash) << 32) + u64::from(number))
    }

    #[inline]
    fn hash(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    fn number(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    fn is_within(self, len: u32) -> bool {
        self.number() <= len
    }
}
