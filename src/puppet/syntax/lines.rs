//! Offsets to lines and columns.

use serde::{Deserialize, Serialize};

/// A line and a column in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Position {
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

impl Position {
    /// The first character of a file.
    pub(crate) const START: Position = Position { line: 1, column: 1 };
}

/// What a diagnostic underlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub position: Position,
    /// In characters, up to the end of the line at most. A string's quotes are among them.
    pub length: u32,
}

/// Lines and characters are counted ahead of time for blocks of this many bytes.
const BLOCK: usize = 64;

/// A stretch of the source, whose size limit keeps offsets within 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    /// For a span that has been decoded: fails unless [`of`](Self::of) can take it from `source`.
    pub(crate) fn require_in<E: serde::de::Error>(self, source: &str) -> Result<(), E> {
        match source.get(self.start as usize..self.end as usize) {
            Some(_) => Ok(()),
            None => Err(E::custom("a span does not lie in its text")),
        }
    }

    #[inline]
    pub(crate) fn of(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

/// The line feeds in and before one block.
struct Block {
    /// A bit for each byte, the lowest for the first, which is set for a line feed.
    line_feeds: u64,
    /// The number of the line that the block starts in, and that line's offset.
    line: u32,
    line_start: u32,
}

impl Block {
    /// The number and offset of the line at `offset`, which lies after the bits in `before`.
    fn line_after(&self, before: u64, offset: usize) -> (u32, u32) {
        let passed = self.line_feeds & before;
        let start = passed.checked_ilog2().map(|last| (offset / BLOCK * BLOCK) as u32 + last + 1);
        (self.line + passed.count_ones(), start.unwrap_or(self.line_start))
    }
}

/// Searching for each line feed in turn would take a twentieth of the time of `refs`.
fn line_feeds(block: &[u8; BLOCK]) -> u64 {
    /// Multiplying by it gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags = block.map(|byte| u8::from(byte == b'\n'));
    let gathered = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, word| bits << 8 | gathered(word))
}

/// Finds positions in any order, at a cost that does not grow with the length of a line.
pub(crate) struct Lines<'a> {
    source: &'a [u8],
    blocks: Vec<Block>,
    /// How many characters lie before each block. It is empty if the source is ASCII.
    characters: Vec<u32>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(source: &'a [u8]) -> Self {
        let (whole, rest) = source.as_chunks();
        let mut last = [0; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        let mut blocks = Vec::with_capacity(whole.len() + 1);
        let (mut line, mut line_start) = (1, 0);
        for (number, bytes) in whole.iter().chain([&last]).enumerate() {
            let block = Block { line_feeds: line_feeds(bytes), line, line_start };
            (line, line_start) = block.line_after(u64::MAX, number * BLOCK);
            blocks.push(block);
        }
        let mut characters = Vec::new();
        if !source.is_ascii() {
            characters.push(0);
            characters.extend(source.chunks(BLOCK).scan(0, |sum, block| {
                *sum += count_characters(block);
                Some(*sum)
            }));
        }
        Lines { source, blocks, characters }
    }

    #[inline]
    pub(crate) fn position(&self, offset: u32) -> Position {
        let at = offset as usize;
        let (line, start) = self.blocks[at / BLOCK].line_after(!(u64::MAX << (at % BLOCK)), at);
        Position { line, column: self.length(Span { start, end: offset }) + 1 }
    }

    /// How many characters a span holds.
    #[inline]
    fn length(&self, span: Span) -> u32 {
        if self.characters.is_empty() {
            return span.end - span.start;
        }
        self.characters_before(span.end) - self.characters_before(span.start)
    }

    #[inline]
    pub(crate) fn location(&self, mut span: Span) -> Location {
        // Long spans may lie within each other, and searching them all would take quadratic time.
        span.end = span.end.min(span.start + 4096);
        let position = self.position(span.start);
        if self.position(span.end).line > position.line {
            let text = &self.source[span.start as usize..span.end as usize];
            span.end = span.start + memchr::memchr(b'\n', text).unwrap_or(text.len()) as u32;
        }
        Location { position, length: self.length(span) }
    }

    fn characters_before(&self, offset: u32) -> u32 {
        let block = offset as usize / BLOCK;
        self.characters[block] + count_characters(&self.source[block * BLOCK..offset as usize])
    }
}

fn count_characters(utf8: &[u8]) -> u32 {
    utf8.iter().map(|&byte| u32::from(byte & 0xc0 != 0x80)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_position_agrees_with_counting_from_the_start() {
        let mut rng = fastrand::Rng::with_seed(5);
        for length in 0..300 {
            let pieces = &["a", "\n", "é", "bcdefghij"][..rng.usize(1..=4)];
            let text: String = (0..length).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let (lines, mut expected) = (Lines::new(text.as_bytes()), Position::START);
            for (offset, c) in text.char_indices().chain([(text.len(), ' ')]) {
                assert_eq!(lines.position(offset as u32), expected, "{text:?}");
                expected = match c {
                    '\n' => Position { line: expected.line + 1, column: 1 },
                    _ => Position { column: expected.column + 1, ..expected },
                };
            }
        }
    }
}
