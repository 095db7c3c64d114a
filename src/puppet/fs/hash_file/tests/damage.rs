//! Damage is never read as a value or as "not there", and no file makes the reader panic.

use std::time::{Duration, Instant};

use zerocopy::FromBytes;

use super::super::TableError;
use super::super::format::{self, BUCKETS_START, Bucket, Header, MAGIC, RecordHead};
use super::{Entries, build, contents, open, sample};

fn assert_damage_is_seen(bytes: Vec<u8>, entries: &Entries) {
    let Ok(table) = open(&bytes) else { return };
    assert!(table.verify().is_err());
    for (key, value) in entries {
        assert!(table.get(key).ok().is_none_or(|found| found == Some(value)));
    }
    assert!(!matches!(table.get(b"absent"), Ok(Some(_))));
    let mut listed = table.iter();
    for (key, value) in entries {
        let Ok(entry) = listed.next().unwrap() else { break };
        assert_eq!(entry, (&key[..], &value[..]));
    }
    assert!(listed.next().is_none());
}

#[test]
fn every_flipped_bit_is_seen() {
    // A table with a bucket that has spilled, so that lookups cross buckets.
    let spilled = |entries: &Entries| {
        let bytes = build(entries);
        let buckets = &bytes[BUCKETS_START..format::records_start(entries.len()).unwrap()];
        <[Bucket]>::ref_from_bytes(buckets).unwrap().iter().any(|bucket| bucket.spilled == 1)
    };
    let entries = (1..).map(sample).find(spilled).unwrap();
    let good = build(&entries);
    for bit in 0..good.len() * 8 {
        let mut bytes = good.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert_damage_is_seen(bytes, &entries);
    }
}

#[test]
fn every_truncation_is_refused_on_opening() {
    let good = build(&sample(20));
    for len in 1..good.len() {
        let error = open(&good[..len]).unwrap_err();
        assert!(matches!(error, TableError::Truncated { found, .. } if found == len as u64));
    }
}

#[test]
fn a_whole_block_in_the_wrong_place_or_table_is_seen() {
    let entries = sample(20);
    let good = build(&entries);
    let mut moved = good.clone();
    moved.copy_within(format::bucket_offset(0)..format::bucket_offset(1), format::bucket_offset(1));
    assert_damage_is_seen(moved, &entries);

    let mut edited = entries.clone();
    edited[5].1[0] ^= 1;
    let mut mixed = build(&edited);
    let records = format::records_start(entries.len()).unwrap();
    mixed[..records].copy_from_slice(&good[..records]);
    assert_damage_is_seen(mixed, &entries);
}

/// Makes every checksum that can be found right again, as the forger of a file would.
fn reseal(bytes: &mut [u8]) -> Option<()> {
    let (header, _) = Header::read_from_prefix(bytes.get(MAGIC.len()..)?).ok()?;
    let (id, records) = (header.id.get(), format::records_start(header.entries.get() as usize)?);
    let mut block = MAGIC.len()..BUCKETS_START;
    loop {
        format::seal(bytes.get_mut(block.clone())?, id, block.start);
        let len = if block.end < records {
            size_of::<Bucket>()
        } else {
            let (head, _) = RecordHead::read_from_prefix(&bytes[block.end..]).ok()?;
            let body = head.key_len.get().checked_add(head.value_len.get())?;
            size_of::<RecordHead>().checked_add(body as usize)?
        };
        block = block.end..block.end.checked_add(len)?;
    }
}

fn mutate(bytes: &mut [u8], rng: &mut fastrand::Rng) {
    let len = bytes.len();
    let at = rng.usize(..len - 4);
    let span = rng.usize(..=(len - at).min(128));
    match rng.u8(..5) {
        0 => bytes[at] = rng.u8(..),
        1 => bytes[at..at + span].fill([0, 0xff][rng.usize(..2)]),
        2 => bytes.copy_within(at..at + span, rng.usize(..=len - span)),
        3 => {
            let near_end = (len - rng.usize(..20)) as u32;
            let word = [0, 1, u32::MAX, u32::MAX - 15, near_end, rng.u32(..len as u32)];
            bytes[at & !3..][..4].copy_from_slice(&word[rng.usize(..word.len())].to_le_bytes());
        }
        _ => {
            let spilled = std::mem::offset_of!(Bucket, spilled);
            bytes
                .iter_mut()
                .skip(BUCKETS_START + spilled)
                .step_by(64)
                .take(span)
                .for_each(|b| *b = 1);
        }
    }
}

/// `ONCELOAD_FUZZ_SECONDS` makes it run for that long.
#[test]
fn fuzzed_tables_never_panic_or_mislead() {
    let seconds = std::env::var("ONCELOAD_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let mut seed = 0;
    while seed < 3_000 || Instant::now() < deadline {
        seed += 1;
        let mut rng = fastrand::Rng::with_seed(seed);
        let entries = sample(rng.usize(..40));
        let good = build(&entries);
        let mut bytes = good.clone();
        for _ in 0..rng.usize(1..4) {
            mutate(&mut bytes, &mut rng);
        }
        if bytes != good {
            assert_damage_is_seen(bytes.clone(), &entries);
        }

        reseal(&mut bytes);
        let Ok(forged) = open(&bytes) else { continue };
        let found: Vec<_> = entries.iter().map(|(key, _)| (key, forged.get(key))).collect();
        assert!(forged.iter().count() <= forged.len() + 1, "seed {seed}");
        if forged.verify().is_ok() {
            let listed = contents(&forged);
            for (key, value) in found {
                let expected = listed.iter().find(|entry| &entry.0 == key);
                assert_eq!(value.unwrap(), expected.map(|entry| &entry.1[..]), "seed {seed}");
            }
        }
    }
    println!("{seed} cases");
}
