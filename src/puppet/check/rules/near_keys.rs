//! Pairs keys that differ by one slip, in a time that is linear in their number.

use std::{array, iter};

use foldhash::HashMap;
use once_cell::sync::Lazy;
use xxhash_rust::xxh3::xxh3_64;

/// Below this many letters and digits, one letter makes another word.
const SHORTEST: usize = 5;
/// How many keys of one signature are compared.
const MOST_COMPARED: usize = 16;

/// For each of `keys`, the first of `others` that differs from it only in case and punctuation, or
/// also in one letter. A digit is never taken for a slip, since `vlan1` is no `vlan2`.
pub(super) fn near_keys<'a>(
    keys: impl Iterator<Item = &'a str>,
    others: impl Iterator<Item = impl AsRef<str>>,
) -> HashMap<&'a str, String> {
    let mut by_signature = HashMap::<_, Vec<_>>::default();
    for key in keys {
        signatures(key).for_each(|it| by_signature.entry(it).or_default().push(key));
    }
    // Nearly all signatures of `others` are of no key, which this tells sooner than the table.
    let mut is_used = vec![false; 1 << 16];
    by_signature.keys().for_each(|it| is_used[usize::from(*it as u16)] = true);
    let mut near = HashMap::<_, String>::default();
    for other in others.take_while(|_| !by_signature.is_empty()) {
        let other = other.as_ref();
        let alike = signatures(other)
            .filter(|it| is_used[usize::from(*it as u16)])
            .filter_map(|it| by_signature.get(&it));
        for key in alike.flat_map(|keys| keys.iter().take(MOST_COMPARED)).filter(|it| **it != other)
        {
            if near.get(key).is_none_or(|best| other < &**best) && is_one_slip(key, other) {
                near.insert(*key, other.to_owned());
            }
        }
    }
    near
}

fn is_one_slip(key: &str, other: &str) -> bool {
    let [a, b] = [key, other].map(|it| Vec::from_iter(squashed(it)));
    let same = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let differs_once = match (&a[same..], &b[same..]) {
        ([x, y, a @ ..], [v, w, b @ ..]) if (x, y) == (w, v) && a == b => true,
        (a, b) => a.get(1..) == b.get(1..) || a.get(1..) == Some(b) || Some(a) == b.get(1..),
    };
    a == b || (SHORTEST..200).contains(&a.len()) && differs_once
}

fn squashed(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

/// Hashes of the key's digits in order and its letters in any order, with one letter left out or
/// none. Two keys that differ by one slip have one in common.
fn signatures(key: &str) -> impl Iterator<Item = u64> {
    static WEIGHTS: Lazy<[u64; 26]> = Lazy::new(|| array::from_fn(|it| xxh3_64(&[it as u8])));
    let weights = &*WEIGHTS;
    let mut digits = 0_u64;
    let mut sum = 0_u64;
    let mut letters = 0_u32;
    for byte in key.bytes() {
        // Of all bytes, only the letters of either case give a number below 26.
        let letter = (byte | 0x20).wrapping_sub(b'a');
        if let Some(weight) = weights.get(usize::from(letter)) {
            sum = sum.wrapping_add(*weight);
            letters |= 1 << letter;
        } else if byte.is_ascii_digit() {
            digits = digits.wrapping_mul(257).wrapping_add(byte.into());
        }
    }
    // The last set is empty, and leaves nothing out.
    let sets = iter::successors(Some(letters), |set| set.checked_sub(1).map(|less| set & less));
    let left_out = sets.map(|set| weights.get(set.trailing_zeros() as usize).map_or(0, |it| *it));
    left_out.map(move |it| sum.wrapping_sub(it).wrapping_add(digits))
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_slip_is_near_and_another_number_is_not() {
        let keys = [
            "ntp::sevrers",
            "Ntp:servers",
            "ntp::server",
            "ntp::serbers",
            "vlan_id2",
            "bar",
            "ntp::peers",
        ];
        let near = super::near_keys(keys.into_iter(), ["ntp::servers", "vlan_id1", "baz"].iter());
        assert_eq!(
            keys.map(|key| near.contains_key(key)),
            [true, true, true, true, false, false, false]
        );
    }
}
