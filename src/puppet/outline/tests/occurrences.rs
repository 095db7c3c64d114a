//! Where each use is, and what is known of it. Puppet reports none of this.

use super::*;

/// Each case marks with `‸` exactly the uses that have some quality.
#[track_caller]
fn check(quality: fn(&Reference) -> bool, cases: &[&str]) {
    for case in cases {
        let source = case.replace('‸', "");
        let mut found = source.clone();
        let outline = read(&source);
        let uses: Vec<_> = outline.direct_references().filter(quality).collect();
        for used in uses.iter().rev() {
            found.insert(used.location.position.column as usize - 1, '‸');
        }
        assert_eq!(found, *case);
    }
}

#[test]
fn uses_are_in_source_order_and_measured_in_characters() {
    let outline = read("# é\r\n$a = ['é', @(\"E\"), A::B]\n  é ${f()}\n  | E\n\tinclude 'é', f.f");
    let names: Vec<_> = outline.symbols().map(|reference| reference.name).collect();
    let uses: Vec<_> = outline
        .direct_references()
        .map(|used| {
            (
                names[used.symbol.unwrap()],
                used.location.position.line,
                used.location.position.column,
                used.location.length,
            )
        })
        .collect();
    assert_eq!(names, ["a::b", "f", "include", "é"]);
    assert_eq!(
        uses,
        [
            ("a::b", 2, 20, 4),
            ("f", 3, 7, 1),
            ("include", 5, 2, 7),
            ("é", 5, 10, 3),
            ("f", 5, 17, 1)
        ]
    );
}

#[test]
fn a_use_is_guarded_only_where_its_own_name_was_defined() {
    check(
        |used| used.guard == Guard::Name,
        &[
            "if defined('a') { include ‸a, b } else { include a } include a",
            "if $x { include a } elsif defined('::A') { ‸a { 'x': b => ‸A['y'] } } elsif $y { A }",
            "if ($x and defined(a)) and ‸A['x'] and defined('b') { [1].each || { ‸A ‸B } }",
            "if defined('a') or A { A }",
            "if !defined('a') or ‸A { A } elsif $x { ‸A } else { ‸A }",
            "if !defined('a') and A { A } else { A }",
            "if !(!defined('a')) { ‸A }",
            "unless defined('a') { A } else { ‸A } unless !defined('a') { ‸A } else { A }",
            "defined('a') ? { true => ‸A, default => A } defined('a') ? { false => A, default => ‸A }",
            "case defined('a') { true: { ‸A } true, 1: { A } false: { A } }",
            "if is_function_available('f') { ‸f() $x.‸f F }",
            "if defined('a', 'b') { ‸A } if defined(A) { ‸A } if defined(A['x']) { A }",
            "$x = defined('a') A if $x { ‸A } if !defined('a') { A }",
            "if defined('a') { $x = 1 } if $x { ‸A }",
            "if $x { if !defined(Class['a']) { $y = 1 include a } }",
            "if $x { if !defined(Class['a']) { include a } include a }",
            "class c { A unless defined('a') { return() } ‸A } class d { A }",
            "$x = 'a' if defined($x) { ‸A B } if defined($y) { B }",
        ],
    );
}

#[test]
fn a_file_may_have_any_number_of_guards() {
    let branches: Vec<_> = (0..100).map(|n| format!("if defined('a{n}') {{ A{n} }}")).collect();
    for separator in [" ", " els"] {
        let outline = read(&branches.join(separator));
        assert_eq!(
            outline.direct_references().filter(|used| used.guard == Guard::Name).count(),
            100
        );
    }
}

#[test]
fn a_capitalised_word_is_bare_where_a_string_could_stand() {
    check(
        |used| used.bare_word,
        &[
            "case $a { ‸A, ‸B: { } C[1]: { } } $a ? { ‸D => ‸E }",
            "‸A == $a or $a != ‸B or $a in [‸C] or $a =~ D",
            "$a = ‸A a { 'x': b => ‸B, c => C['y'] } f(‸D, E(1)) notice ‸F",
            "$a = { b => ‸B } $c[‸C]",
            "A { b => 1 } B <| |> Optional[C] Struct[{ a => D }] Enum[[E]]",
            "function f(A $a = ‸B, C[D] $b) >> E { } type F = G type H = { a => I }",
        ],
    );
}
