//! The hash keys that Puppet 8 refuses. What each test expects is the answer of Puppet 8.10.

use super::*;

fn repeats(source: &str) -> bool {
    let outline = read(source);
    assert_eq!(outline.invalid, None, "{source}");
    !outline.repeated_keys.is_empty()
}

#[test]
fn keys_are_compared_by_their_literal_values() {
    let equal = r#"a "a" | "\u0061" a | type 'type' | 'string' String | 16 0x10 | 010 8 | 0 -0 | -1 -1
        | 1.0 1.00 | 0.0 -0.0 | -'a' a | default default | undef undef | /a/ /a/ | [1,a] [1,'a']
        | File['a'] Package['a'] | ['a'] Optional['a'] | $a['n'] $b['n'] | f()[0] $b[1][0]
        | {a=>1,b=>2} {b=>2,a=>1} | [a=>1] [{a=>1}]"#;
    let unequal = r#"1 1.0 | a 'A' | 'String' String | a Optional['a'] | $a $a | (1) (1) | 1 '1'
        | true 'true' | "${'a'}" a | Optional[['a']] Optional[['a']] | $a[$b] $a[$b] | f() f() | 1+1 1+1"#;
    for (pairs, expected) in [(equal, true), (unequal, false)] {
        for pair in pairs.split('|') {
            let (a, b) = pair.trim().split_once(' ').unwrap();
            assert_eq!(
                repeats(&format!("$h = {{ {a} => 1, x => 2, {b} => 3 }}")),
                expected,
                "{pair}"
            );
        }
    }
}

#[test]
fn pairs_in_a_row_are_one_hash() {
    for source in [
        "$h = [a => 1, a => 2]",
        "f(a => 1, a => 2)",
        "notice { a => 1, a => 2 }",
        "type A = Struct[a => Any, a => Any]",
    ] {
        assert!(repeats(source), "{source}");
    }
    for source in [
        "$h = [a => 1, 3, a => 2]",
        "$h = [{ a => 1 }, a => 2]",
        "$h = { a => { a => [a => 1] } }",
        "$h = $a ? { a => 1, a => 2 }",
    ] {
        assert!(!repeats(source), "{source}");
    }
}

#[test]
fn the_later_key_is_the_one_reported() {
    let (source, position) = with_mark("$h = { a => 1,\n ‸'a' => { b => 1, b => 2 } }");
    let outline = read(&source);
    let keys: Vec<_> = outline.repeated_keys.iter().collect();
    assert_eq!((keys.len(), keys[0].location.position, keys[0].location.length), (2, position, 3));
    assert_eq!(keys[0].error().message, "the key `'a'` is declared more than once; remove one");
}
