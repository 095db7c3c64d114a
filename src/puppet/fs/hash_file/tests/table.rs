//! What an undamaged table holds.

use super::super::TableError;
use super::{Entries, VERSION, build, contents, open, sample};

fn assert_holds(expected: &Entries) {
    let table = open(&build(expected)).unwrap();
    table.verify().unwrap();
    assert_eq!(table.len(), expected.len());
    assert_eq!(&contents(&table), expected);
    for (key, value) in expected {
        assert_eq!(table.get(key).unwrap(), Some(&value[..]));
        assert_eq!(table.get(&[key, &b"?"[..]].concat()).unwrap(), None);
    }
    assert_eq!(table.get(b"absent").unwrap(), None);
}

#[test]
fn a_table_of_any_size_holds_its_entries_in_order() {
    for count in (0..100).chain([10_000]) {
        assert_holds(&sample(count));
    }
}

#[test]
fn keys_and_values_have_any_length() {
    let long = |last| [vec![b'k'; 100_000], vec![last]].concat();
    let entries = vec![(vec![], vec![1]), (long(1), vec![]), (long(2), vec![2; 1 << 20])];
    assert_holds(&entries);
}

#[test]
fn an_entry_costs_under_27_bytes_beyond_its_content() {
    let entries = sample(3_000);
    let content: usize = entries.iter().map(|(key, value)| key.len() + value.len()).sum();
    let table = open(&build(&entries)).unwrap();
    assert!(table.size_in_bytes() - content < 27 * entries.len());
}

#[test]
fn opening_names_what_is_wrong() {
    let good = build(&sample(3));
    assert_eq!(open(&good).unwrap().content_version(), VERSION);
    let open = |bytes: &[u8]| open(bytes).unwrap_err();
    assert!(matches!(open(b""), TableError::Empty));
    assert!(matches!(open(b"class a {}"), TableError::NotAnIndex));
    assert!(matches!(open(&[&good[..], &[0]].concat()), TableError::Damaged { .. }));
    let mut newer = good;
    newer[16] = 2;
    assert!(matches!(open(&newer), TableError::OtherFormat { found: 2, expected: 1 }));
}
