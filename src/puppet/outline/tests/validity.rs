//! What parses, and whether the validator then refuses it. The positions and messages are our own.

use super::*;

#[track_caller]
fn refusal(source: &str, dialect: Dialect) -> Option<SyntaxError> {
    outline(source.as_bytes(), dialect)
        .unwrap_or_else(|error| panic!("{source:?}: {error:?}"))
        .invalid
}

/// Each case is a source with `‸` at the refusal, and a part of the message.
#[track_caller]
fn refused(dialect: Dialect, cases: &[(&str, &str)]) {
    for (case, cause) in cases {
        let (source, position) = with_mark(case);
        let error = refusal(&source, dialect).unwrap_or_else(|| panic!("{source:?} is valid"));
        assert!(error.position == position && error.message.contains(cause), "{case:?}: {error:?}");
    }
}

#[track_caller]
fn allowed(dialect: Dialect, sources: &[&str]) {
    for source in sources {
        assert_eq!(refusal(source, dialect), None, "{source:?}");
    }
}

#[test]
fn definitions_have_legal_names_and_places() {
    refused(
        Dialect::Manifest,
        &[
            ("class ‸a-b { }", "not a legal name"),
            ("define ‸A { }", "not a legal name"),
            ("function ‸::a() { }", "not a legal name"),
            ("class ‸string { }", "builtin data type"),
            ("type ‸::A = B", "first `::`"),
            ("type A = ‸[B]", "not an array"),
            ("type ‸A[B] = C", "takes no parameters"),
            ("type Runtime[ruby, [/a/, 'b']] = ‸C", "maps to"),
            ("‸type A { }", "does not support"),
            ("define a { ‸class b { } }", "misplaced"),
            ("if $a { ‸define b { } }", "misplaced"),
            ("class a { ‸function b() { } }", "misplaced"),
            ("class a { ‸type B = C }", "misplaced"),
            ("notice ‸class a { }", "misplaced"),
            ("node ‸'a b' { }", "host name"),
            ("node ‸\"a$b\" { }", "interpolate"),
            ("node a ‸inherits b { }", "inheritance"),
        ],
    );
    allowed(
        Dialect::Manifest,
        &["class a { class string { define b { } } node c { } }", "node 1.0x5, a-b, { }"],
    );
}

#[test]
fn parameters_are_distinct_and_not_reserved() {
    refused(
        Dialect::Manifest,
        &[
            ("class a ($b, C ‸$b) { }", "a parameter already"),
            ("function a($b, ‸$b) { }", "a parameter already"),
            ("define a (‸$name) { }", "every class"),
            ("class a (‸$B) { }", "not a legal parameter"),
            ("f() |‸$a::b| { }", "not a legal parameter"),
            ("class a (‸*$b) { }", "remove the `*`"),
            ("f() |‸*$a, $b| { }", "to the end"),
            ("class a ($b = ‸[($c = 1)]) { }", "cannot assign"),
        ],
    );
    allowed(
        Dialect::Manifest,
        &["function a($name, *$b) { }", "f() |$a, $a| { }", "class a ($b = f() || { $c = 1 }) { }"],
    );
}

#[test]
fn only_local_variables_are_assigned() {
    refused(
        Dialect::Manifest,
        &[
            ("‸$a::b = 1", "cannot be assigned"),
            ("‸$1 = 1", "cannot be assigned"),
            ("$a = ‸$b[0] = 1", "cannot be assigned"),
            ("‸[$a, b] = [1, 2]", "cannot be assigned"),
            ("$a ‸+= 1", "gone from Puppet"),
            ("f(‸$A)", "not a legal variable"),
            ("f(‸$)", "not a legal variable"),
            ("\"‸$01\"", "not a legal variable"),
            ("\"${‸a-b}\"", "not a legal variable"),
            ("\"${‸true}\"", "bare `true`"),
        ],
    );
    allowed(Dialect::Manifest, &["[$a, [$_b]] = $c = [$::d::_e, $0, \"${10}\"]"]);
}

#[test]
fn a_value_with_no_effect_must_be_used() {
    refused(
        Dialect::Manifest,
        &[
            ("‸$a == f()\nf()", "no effect"),
            ("‸warn 'a'", "no effect"),
            ("$a = $b\n‸$c [1]", "no effect"),
            ("‸if $a { } else { 1 }\nf()", "no effect"),
            ("‸case $a { 1: { } }\nf()", "no effect"),
            ("class a { f() ‸return }", "returns no value"),
            ("node a { ‸B['c'] }", "returns no value"),
            ("‸a { b => 1 }", "without a title"),
        ],
    );
    allowed(
        Dialect::Manifest,
        &["f() 1", "function a() { 1 }", "$a =~ /b/ f()", "class a { if f() { } }", "class a { }"],
    );
}

#[test]
fn resources_and_collectors_keep_their_rules() {
    refused(
        Dialect::Manifest,
        &[
            ("a { 'x': b ‸+> 1 }", "`+>`"),
            ("A { b ‸+> 1 }", "`+>`"),
            ("a { 'x': * => $b, ‸* => $c }", "only one"),
            ("‸@class { 'a': }", "cannot be virtual"),
            ("‸@@A { b => 1 }", "cannot be virtual"),
            ("‸a <| |>", "capitalised"),
            ("A <| ‸b < 1 |>", "query"),
            ("$a = ‸B <| |>", "has no value"),
        ],
    );
    // Duplicate attributes fail only when the resource is evaluated, and duplicate keys only warn.
    allowed(
        Dialect::Manifest,
        &["a { 'x': b => 1, b => { c => 1, c => 2 } }", "A <| (b == 1 or c != $d) |> -> E <<| |>>"],
    );
}

#[test]
fn expressions_keep_their_rules() {
    refused(
        Dialect::Manifest,
        &[
            ("case $a { default: { f() } ‸default: { } }", "already"),
            ("$a ? { default => 1, ‸default => 2 }", "already"),
            ("$a‸(1)", "can be called"),
            ("f(‸private)", "reserved word"),
            ("f(-‸9223372036854775808)", "64 bits"),
            ("f(‸0x8000000000000000)", "64 bits"),
            ("f(‸$A, $B)\n$1 = 2", "`$A`"),
        ],
    );
    allowed(Dialect::Manifest, &["f(9223372036854775807, 0777, 1e-999, A[1](2))"]);
}

#[test]
fn a_heredoc_matches_the_syntax_that_it_names() {
    refused(
        Dialect::Manifest,
        &[
            ("‸@(E:json)\n{ a: 1 }\nE", "JSON"),
            ("‸@(E:data+json)\n[1,]\nE", "JSON"),
            ("‸@(E:base64)\nYR==\nE", "Base64"),
            ("‸@(E:pp)\n$1 = 2\nE", "Puppet code"),
        ],
    );
    allowed(
        Dialect::Manifest,
        &[
            "@(E:json/L)\n  [\"a\\\n  \\q\", -1.5e3 /* b */, { \"c\": null }]\n  | E",
            "@(\"E\":json)\n{ $a\nE",
            "@(E:base64)\n Y Q==\nE",
            "@(E:yaml)\n{\nE",
        ],
    );
}

#[test]
fn a_plan_declares_only_inside_apply() {
    refused(
        Dialect::Plan,
        &[
            ("plan a { ‸b { 'x': } }", "no catalog"),
            ("plan a { $b ‸-> $c }", "no catalog"),
            ("plan a { apply($b) { ‸C <<| |>> } }", "exported"),
            ("plan a { apply($b) { ‸apply($c) { } } }", "inside another"),
            ("‸class a { }", "cannot define"),
        ],
    );
    allowed(Dialect::Plan, &["plan a { apply($b) { c { 'x': } -> D <| |> node e { } } }"]);
}
