//! Searches a name eight bytes at a time. Names are too short for vector code to pay for its call.
//!
//! The bytes left over are read as part of a word that overlaps its neighbour.

const ONES: u64 = u64::MAX / 0xFF;
const LOW_BITS: u64 = ONES * 0x7F;
const HIGH_BITS: u64 = ONES * 0x80;

/// The first eight bytes, with zeros for any past the end.
#[inline(always)]
fn first_word(bytes: &[u8]) -> u64 {
    let half = |half: &[u8; 4]| u64::from(u32::from_le_bytes(*half));
    match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(word), _) => u64::from_le_bytes(*word),
        (None, Some((low, high))) => half(low) | half(high) << (8 * (bytes.len() - 4)),
        (None, None) => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The high bit of each byte that is a colon.
#[inline(always)]
fn colons(word: u64) -> u64 {
    let others = word ^ (ONES * u64::from(b':'));
    !(((others & LOW_BITS) + LOW_BITS) | others) & HIGH_BITS
}

#[inline(always)]
pub(super) fn first_colon(bytes: &[u8]) -> Option<usize> {
    let (mut start, last) = (0, bytes.len().saturating_sub(8));
    loop {
        match colons(first_word(&bytes[start..])) {
            0 if start == last => return None,
            0 => start = last.min(start + 8),
            found => return Some(start + found.trailing_zeros() as usize / 8),
        }
    }
}

#[inline(always)]
pub(super) fn last_colon(bytes: &[u8]) -> Option<usize> {
    let mut start = bytes.len();
    loop {
        start = start.saturating_sub(8);
        match colons(first_word(&bytes[start..])) {
            0 if start == 0 => return None,
            0 => {}
            found => return Some(start + found.ilog2() as usize / 8),
        }
    }
}

/// A digest of the bytes before the first colon, of which it reads at most eight.
#[inline(always)]
pub(super) fn segment_digest(bytes: &[u8]) -> u8 {
    let word = first_word(bytes);
    let before_colon = !u64::MAX.unbounded_shl(colons(word).trailing_zeros() & !7);
    ((word & before_colon).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8
}

/// Whether any byte is a capital or is not ASCII.
#[inline(always)]
pub(super) fn may_have_capitals(bytes: &[u8]) -> bool {
    // Adding carries into the next byte only from one that is not ASCII, and so marked already.
    let at_least = |word: u64, byte: u8| word.wrapping_add(ONES * u64::from(0x80 - byte));
    let marks = |word| word | (at_least(word, b'A') & !at_least(word, b'Z' + 1));
    let mut rest = bytes;
    while let Some((word, after @ [_, ..])) = rest.split_first_chunk() {
        if marks(u64::from_le_bytes(*word)) & HIGH_BITS != 0 {
            return true;
        }
        rest = after;
    }
    marks(first_word(&bytes[bytes.len().saturating_sub(8)..])) & HIGH_BITS != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scan_agrees_with_a_plain_loop() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..50_000 {
            let mut bytes = vec![b'a'; rng.usize(..30)];
            for _ in 0..rng.usize(..3).min(bytes.len()) {
                let at = rng.usize(..bytes.len());
                bytes[at] = if rng.bool() { b':' } else { rng.u8(..) };
            }
            assert_eq!(first_colon(&bytes), bytes.iter().position(|&byte| byte == b':'));
            assert_eq!(last_colon(&bytes), bytes.iter().rposition(|&byte| byte == b':'));
            let segment = bytes.split(|&byte| byte == b':').next().unwrap();
            assert_eq!(segment_digest(&bytes), segment_digest(segment));
            let plain = bytes.iter().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
            assert_eq!(may_have_capitals(&bytes), plain, "{bytes:?}");
        }
    }
}
