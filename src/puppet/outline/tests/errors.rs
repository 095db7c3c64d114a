//! What the parser refuses. The positions and messages are our own.

use super::*;

/// Each case is a source with `‸` at the error, and a part of the message.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (case, cause) in cases {
        let (source, position) = with_mark(case);
        let Err(error) = try_read(&source) else { panic!("{source:?} was accepted") };
        assert!(error.position == position && error.message.contains(cause), "{case:?}: {error:?}");
    }
}

#[test]
fn a_file_must_be_utf8_with_no_mark() {
    for (bytes, line, column, cause) in [
        (&b"\xef\xbb\xbfclass a { }"[..], 1, 1, "starts with a byte order mark"),
        (b"\xff\xfea\0", 1, 1, "is UTF-16"),
        (b"\xfe\xff\0a", 1, 1, "is UTF-16"),
        (b"\xff\xfe\0\0a\0\0\0", 1, 1, "is UTF-32"),
        (b"a\0b\0", 1, 2, "UTF-16"),
        (b"\n# \xc3\xa9 caf\xe9\n", 2, 8, "0xE9 is not UTF-8 (in Latin-1 it is `é`)"),
        (b"'\x93'", 1, 2, "0x93 is not UTF-8;"),
    ] {
        let error = outline(bytes, Dialect::Manifest).unwrap_err();
        assert_eq!(error.position, Position { line, column }, "{bytes:?}");
        assert!(error.message.contains(cause), "{error:?}");
    }
}

#[test]
fn what_is_never_closed_is_reported_where_it_opened() {
    check(&[
        ("f(\n  ‸'a\\')\n", "never closed; add its `'`"),
        ("‸\"a ${b} c\n", "never closed; add its `\"`"),
        ("\"a ‸${b", "the `${` here is never closed"),
        ("f() ‸/* a", "`*/`"),
        ("class a ‸{\n  if $b { f() }\n", "the `{` here is never closed"),
        ("f‸(1, ", "the `(` here"),
        ("$a = ‸[1", "the `[` here"),
        ("$a = ‸@(END)\ntext\nEND x\n", "end it with a line `END`"),
        ("$a = ‸@(END)", "never closed"),
        ("$a = 'x\n$b = 'y‸'\n", "the string that opens on line 1 may lack its closing quote"),
        ("f() ‸}", "closes nothing"),
    ]);
}

#[test]
fn bad_tokens_are_refused() {
    check(&[
        ("$a ‸&& $b", "write `and`"),
        ("$a = ‸“b”", "straight quote"),
        ("‸\u{1b}[0m", "`\\u{1b}` (U+001B)"),
        ("f() ‸\u{c}", "U+000C"),
        ("‸A::b", "start each segment with a capital"),
        ("a‸:: b", "must follow `::`"),
        ("‸08", "octal"),
        ("‸0e1", "octal"),
        ("‸0xg", "hexadecimal"),
        ("‸10a", "is not a number"),
        ("‸1e999", "cannot read the number"),
        ("‸0.0e1", "cannot read the number"),
        ("\"a‸\\ud800\"", "not a Unicode character"),
        ("\"$a‸\\u{110000}\"", "not a Unicode character"),
        ("@(E/u)\n‸\\udfff\nE", "not a Unicode character"),
        ("‸@(E/x)\nE", "escapes"),
        ("‸@(E/nn)\nE", "escapes"),
        ("‸@(E:j)\nE", "opens as"),
        ("‸@(\" \")\n\n", "tag is empty"),
        ("@(E)\n‸ \u{feff}\n | E", "byte order mark"),
        ("@(\"E\"/$)\na‸\\\n-E", "backslash"),
    ]);
}

#[test]
fn bad_grammar_is_refused() {
    check(&[
        ("if $a { f()‸; }", "between statements"),
        ("warn a‸, b", "parentheses"),
        ("a { 'x': b => 1 ‸c => 2 }", "expected `,`, `;` or `}`, but found `c`"),
        ("a { 'x': ‸true => 1 }", "found `true`"),
        ("a { 'x' ‸b => 1 }", "`:` after a resource's title"),
        ("a { b ‸+> 1 }", "`+>`"),
        ("$a ‸{ b => 1 }", "neither a resource type"),
        ("‸@a { }", "only to a resource"),
        ("$a[‸]", "expected a value"),
        ("$a[$b = 1‸]", "expected `=>`"),
        ("f(type‸)", "expected `=>`"),
        ("$a = type‸;", "needs quotes"),
        ("$a.f(1,‸)", "expected a value"),
        ("$a.‸if", "a function's name"),
        ("class a (B[1,‸] $c) { }", "expected a value"),
        ("class a (B ‸[1] $c) { }", "a parameter"),
        ("class ‸'a' { }", "no quotes"),
        ("node a-b‸.c { }", "expected `{`"),
        ("unless $a { } ‸elsif $b { }", "found `elsif`"),
        ("case $a { ‸}", "found `}`"),
        ("$a ? { ‸}", "found `}`"),
        ("\"${‸}\"", "found `}`"),
        ("[{} ‸/ 2 / 3]", "found `/ 2 /`"),
    ]);
}

#[test]
fn a_regex_that_ruby_refuses_is_an_error() {
    check(&[
        ("‸/(a/", "`(` with no `)`"),
        ("‸/a)/", "`)` with no `(`"),
        ("‸/[a/", "`[` with no `]`"),
        ("‸/[]/", "`[` with no `]`"),
        ("‸/(*.a)/", "nothing to repeat"),
        ("‸/a|{2}/", "nothing to repeat"),
        ("‸/a{2,1}/", "larger number"),
        ("‸/[z-a]/", "backwards"),
        ("‸/[a-\\d]/", "ends in a class"),
        ("‸/[\\w-.]/", "starts at a class"),
        ("‸/[[:alfa:]]/", "unknown `[:class:]`"),
        ("‸/(?z)/", "unknown option"),
        ("‸/(?<=a*)/", "look-behind"),
        ("‸/(a)\\2/", "refers back"),
        ("‸/\\xg/", "`\\x`"),
        ("‸/\\u12/", "`\\u`"),
    ]);
    read(
        r"[/[]a]/, /[\w-]/, /[a-c-e[:^alpha:][x]&&y]/, /^*{a/, /(?i)(?<n>a)\k<n>/, /(?<!a{2})b+/]",
    );
    read("[/(?x) # (\n/, /(?#[)/, /\\p{Alpha}\\u{e9}/]");
}
