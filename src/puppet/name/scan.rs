//! Searches a name eight bytes at a time. Names are too short for vector code to pay for its call.

const ONES: u64 = u64::MAX / 0xFF;
const LOW_BITS: u64 = ONES * 0x7F;
const HIGH_BITS: u64 = ONES * 0x80;

/// The eight bytes from `start`, with zeros for any past the end.
#[inline]
fn word_at(bytes: &[u8], start: usize) -> u64 {
    let rest = &bytes[start..];
    match (rest.first_chunk(), bytes.last_chunk()) {
        (Some(word), _) => u64::from_le_bytes(*word),
        (None, Some(last)) => u64::from_le_bytes(*last).unbounded_shr(64 - 8 * rest.len() as u32),
        (None, None) => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The high bit of each byte that is a colon.
#[inline]
fn colons(word: u64) -> u64 {
    let others = word ^ (ONES * u64::from(b':'));
    !(((others & LOW_BITS) + LOW_BITS) | others) & HIGH_BITS
}

#[inline]
pub(super) fn first_colon(bytes: &[u8]) -> Option<usize> {
    (0..bytes.len().div_ceil(8)).find_map(|index| {
        let found = colons(word_at(bytes, 8 * index));
        (found != 0).then(|| 8 * index + found.trailing_zeros() as usize / 8)
    })
}

#[inline]
pub(super) fn last_colon(bytes: &[u8]) -> Option<usize> {
    (0..bytes.len().div_ceil(8)).rev().find_map(|index| {
        Some(8 * index + colons(word_at(bytes, 8 * index)).checked_ilog2()? as usize / 8)
    })
}

/// Whether any byte is a capital or is not ASCII.
#[inline]
pub(super) fn may_have_capitals(bytes: &[u8]) -> bool {
    let at_least = |word: u64, byte: u8| (word & LOW_BITS) + ONES * u64::from(0x80 - byte);
    let marked = (0..bytes.len().div_ceil(8)).fold(0, |marked, index| {
        let word = word_at(bytes, 8 * index);
        marked | word | (at_least(word, b'A') & !at_least(word, b'Z' + 1))
    });
    marked & HIGH_BITS != 0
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
            let plain = bytes.iter().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
            assert_eq!(may_have_capitals(&bytes), plain, "{bytes:?}");
        }
    }
}
