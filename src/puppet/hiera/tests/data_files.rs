use std::fmt::Write;

use super::{assert_complains, complaint, items};
use crate::puppet::hiera::{Outline, Role, data};
use crate::puppet::layout::PuppetVersion::{V7, V8};

fn yaml(text: &str) -> Outline {
    data::of_yaml(text.as_bytes(), V7)
}

const SAMPLE: &str = r#"---
classes: [web, ["role::%{facts.role}"], "%{alias('more')}", not a name, 1, true]
web::motd: "%{lookup('a::b')} %{hiera('"c.d".e')} %{::web::params::x.y} %{facts.os}"
web::files:
  web::vhost: {source: 'puppet:///modules/web/%{hostname}.conf', type: web::site}
  either: [puppet:///modules/web/a, puppet:///modules/web/b]
lookup_options:
  "^web::": {merge: deep}
"#;

#[test]
fn a_data_file_gives_its_keys_and_the_names_in_their_values() {
    let expected = [
        "Key classes",
        "Member web",
        "Variable facts.role",
        "Member role::*",
        "Alias more",
        "Key web::motd",
        "Lookup a::b",
        "Lookup c.d",
        "Variable web::params::x.y",
        "Variable facts.os",
        "Key web::files",
        "Label web::vhost",
        "Variable hostname",
        "Source web/*.conf",
        "Word web::site",
        "Label either",
        "Fallback web/a",
        "Fallback web/b",
        "Key lookup_options",
        "Option ^web::",
    ];
    let text = SAMPLE.replace("\"c.d\"", "\\\"c.d\\\"");
    assert_eq!(items(&yaml(&text)), expected);
    assert_eq!(yaml(&text.replace('\n', "\r\n")), yaml(&text));
    assert_eq!(yaml(text.trim_end()), yaml(&text));
}

#[test]
fn anchors_merges_and_repeated_keys_give_the_value_that_ruby_keeps() {
    let members = |text: &str| items(&yaml(text)).join(", ");
    assert_eq!(members("a: &x [p]\nb: *x"), "Key a, Anchor , Member p, Key b, Member p");
    assert_eq!(members("a: \"%{alias('b.c')}\""), "Key a, Lookup b, Member *");
    assert_eq!(members("a: gone\na: kept"), "Key a, Member kept");
    assert_eq!(members("a: gone\n<<: {a: kept}"), "Key a, Member kept");
    assert_eq!(members("<<: {a: gone}\na: kept"), "Key a, Member kept");
    assert_eq!(members("<<: [{a: kept}, {a: gone}]"), "Key a, Member kept");
    assert_eq!(members(":a: b\nc:\n- ::d"), "Key a, Member b, Key c, Symbol ::d");
    assert_eq!(members("a: b\n---\nc: ["), "Key a, Member b");
}

#[test]
fn a_small_value_is_kept_as_ruby_reads_it() {
    let value = |text: &str| {
        let outline = yaml(&format!("a: {text}"));
        outline.items().find(|it| it.role == Role::Value).map(|it| it.value().to_string())
    };
    let text = "[0644, '1', 0x1F, -1_000, 1:30, 1.5e+3, 1e3, 1.2.3, 09, no, ~, {b: '%{c}'}]";
    let expected = "[420, '1', 31, -1000, 5400, 1500.0, '1e3', '1.2.3', '09', false, undef, {'b' => a string}]";
    assert_eq!(value(text).as_deref(), Some(expected));
    for text in ["::1", "{80: a}", &format!("[{}]", "1,".repeat(300))] {
        assert_eq!(value(text), None, "{text}");
    }
}

#[test]
fn what_ruby_reads_draws_no_complaint() {
    for text in [
        "",
        "# nothing\n",
        "---\n",
        "a: [\nb,\n]\n",
        "a: \"b\nc\"\n",
        "a: 'b'#c\n",
        "a: >-\n no line end",
        "a: [!x, y, !<tag:a,b>, 'hi!', z]",
        "a: '2020-01-01'\nb: 2020-13-01\nc: 2020-01-01 noon\nd: |-\n 2020-01-01",
        "a: ENC[PKCS7,MIIB+/==]\nb: >\n  ENC[PKCS7,MIIB\n  abc=]\n",
        "a: &a\n  b: {<<: *a}\n",
        "\u{feff}# comment\n---\na: 1\nb: 2\n",
        "lookup_options:\n",
    ] {
        assert_eq!(complaint(&yaml(text)), None, "{text:?}");
    }
}

#[test]
fn what_ruby_refuses_is_refused_with_its_place_and_cause() {
    for (text, start, words) in [
        ("a: 1\nb: [1\n", "Failure 2:4", "expected ',' or ']'"),
        ("a:\n\tb: 1\n", "Failure 2:1", "not tabs"),
        ("a: %{facts.x}\n", "Failure 1:4", "cannot start any token"),
        ("a: \"b\\", "Failure 1:4", "end of stream"),
        ("a: *.example.com\n", "Failure 1:", "alias"),
        ("a: 1\nb:\u{a0}2\nc: 3\n", "Failure", "no-break space"),
        ("a: *b\n", "Failure 1:4", "no anchor"),
        ("a: &a [*a]\n", "Failure 1:8", "within the value"),
        ("a: 2020-02-31\n", "Failure 1:4", "date"),
        ("a: 2020-01-01 10:00:00.5 +01:00\n", "Failure 1:4", "date"),
        ("a: !ruby/regexp /b/\n", "Failure 1:4", "Ruby object"),
        ("a: 1\nb: \u{1b}\n", "Failure 2:4", "U+001B"),
        ("\u{feff}---\na: 1\n", "Warning 1:1", "byte order mark"),
        ("\u{feff}a: 1\nb: 2\n", "Warning 1:1", "byte order mark"),
        ("lookup_options: [a]\n", "Failure 1:1", "must be a hash"),
        ("- a\n", "StrictFailure 1:1", "hash"),
    ] {
        assert_complains(&yaml(text), start, words);
    }
    assert_complains(&data::of_yaml(b"a: 1\nb: caf\xE9\n", V7), "Warning 2:7", "not UTF-8");
    assert_complains(&data::of_yaml(b"\xFF\xFEa\0:\0", V7), "Failure 1:1", "UTF-16");
}

fn laughs(levels: usize, level: impl Fn(&str) -> String) -> Outline {
    let mut text = "l0: &l0 {a: b}\n".to_owned();
    for n in 1..=levels {
        let aliases = vec![format!("*l{}", n - 1); 10].join(", ");
        writeln!(text, "l{n}: &l{n} {}", level(&aliases)).unwrap();
    }
    yaml(&text)
}

#[test]
fn bombs_and_deep_nesting_are_refused_without_being_expanded() {
    let list = |aliases: &str| format!("[{aliases}]");
    assert_eq!(complaint(&laughs(4, list)), None);
    assert_complains(&laughs(6, list), "Unread", "aliases");
    assert_complains(&laughs(40, list), "Failure", "aliases");
    // Ruby merges these in no time, so it is no error.
    assert_complains(&laughs(40, |aliases| format!("{{<<: [{aliases}]}}")), "Unread", "aliases");
    assert_complains(&yaml(&"[".repeat(1 << 20)), "Unread", "nests");
    let chain: String = (1..1000).map(|n| format!("l{n}: &l{n} [*l{}]\n", n - 1)).collect();
    assert_complains(&yaml(&format!("l0: &l0 a\n{chain}")), "Unread", "nests");
}

#[test]
fn json_is_read_as_ruby_reads_it() {
    let outline = data::of_json(b"// a\n{\"k\\u0061\": [\"b\\\\\", 1e3, /* \" */\n\t\"c::d\"]}");
    assert_eq!(items(&outline), ["Key ka", "Member c::d"]);
    assert_eq!(
        outline.items().last().map(|it| (it.position.line, it.position.column)),
        Some((3, 2))
    );
    assert_complains(&data::of_json(b"{\n\"a\" 1}"), "Failure 2:", "expected `:`");
    assert_complains(&data::of_json(b""), "Failure", "end of the file");
    assert_complains(&data::of_json(b"[]"), "Failure", "hash");
}

#[test]
fn fuzzed_files_and_records_cause_no_panic_and_outlines_survive_the_index() {
    let config =
        "version: 5\nhierarchy:\n- {name: a, glob: '{a,b}/%{c}*'}\n- &x\n  name: |\n   b\n";
    let seeds = [SAMPLE, config, r#"{"a": ["b::c", {"d": -1.5}], /* e */ "f": null}"#];
    let bits: Vec<_> =
        "\t| |\n|:|-|[|]|{|}|,|'|\"|\\|#|&x|*x|!|!<|>|%{|?|<<: |é|\u{feff}|\u{85}|%C3|&a::b|\\ud83d|%YAML 1.3|%X|\r"
            .split('|')
            .chain(["|"])
            .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3_000 {
        let mut bytes = seeds[rng.usize(..seeds.len())].as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            let end = bytes.len().min(at + rng.usize(..3));
            bytes.splice(at..end, bits[rng.usize(..bits.len())].bytes());
        }
        bytes.truncate(rng.usize(..3 * bytes.len()));
        let yaml = data::of_yaml(&bytes, if rng.bool() { V7 } else { V8 });
        for outline in [yaml, data::of_json(&bytes), super::configs::outline(&bytes)] {
            let mut record = postcard::to_stdvec(&outline).unwrap();
            assert_eq!(postcard::from_bytes(&record), Ok(outline));
            let at = rng.usize(..record.len());
            record[at] = rng.u8(..);
            postcard::from_bytes(&record).ok().inspect(|damaged| drop(items(damaged)));
        }
    }
}
