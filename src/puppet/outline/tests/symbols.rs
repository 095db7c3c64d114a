//! What is a reference, and what only looks like one.

use super::*;
use crate::puppet::name::Kind;

/// Each case is a source and its references, written `class:a`, `resource:a`, `a()` and `[a]`.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let outline = read(source);
        let found = outline.symbols().map(|reference| match reference.kind {
            Kind::Class => format!("class:{}", reference.name),
            Kind::Resource => format!("resource:{}", reference.name),
            Kind::Function => format!("{}()", reference.name),
            _ => format!("[{}]", reference.name),
        });
        assert_eq!(found.collect::<Vec<_>>().join(" "), *expected, "{source:?}");
    }
}

#[test]
fn calls_need_no_parentheses_or_follow_a_dot() {
    check(&[
        ("include a, ::b::cD", "include() class:a class:b::cd"),
        ("notice 'x' warning\n1 tag; a", "notice() warning() tag()"),
        ("include include a", "include() class:include"),
        ("include [a]", "include() class:a"),
        ("include[a] return", ""),
        ("warn 'x'", ""),
        ("notice { a => f() }", "notice() f()"),
        ("notice { * => f() }", "notice()"),
        ("$a.each |T $x| >> U { $x.f.type(1) }", "each() [t] [u] f() type()"),
        ("type($a) ::f(1) T(1) (g)(1)", "type() f() [t]"),
        ("f (1) g\n(1) h\n/**/(1)", "f() h()"),
    ]);
}

#[test]
fn only_literals_name_classes() {
    check(&[
        ("contain(['a', [(\"b\")], c-d, type])", "contain() class:a class:b class:c-d class:type"),
        ("require \"a::${b}\", $c, ['d'][0], 'e' + 'f', G", "require() [g]"),
        ("include [a => b], f(c), @(E)\nd\nE", "include() f()"),
        ("'a'.include(b)", "include()"),
        ("::include('::::A')", "include() class:::a"),
        (
            r#"include 'É\'\\\n', "a\tb\u{41}\q$", ''"#,
            r"include() class:é'\\n class:a ba\q$ class:",
        ),
        ("class { 'a': ; [b, 'c']: x => d; default: }", "class:a class:b class:c"),
        ("class a inherits ::b { } class c inherits default { }", "class:b class:default"),
        ("create_resources('@@::A', { b => {} }, 'c')", "create_resources() resource:a"),
        ("create_resources('@Class', { b => {} })", "create_resources()"),
    ]);
}

#[test]
fn a_name_before_a_title_is_a_resource() {
    check(&[
        ("a { 'x': } -> @b { 'y': } ~> @@::c { 'z': }", "resource:a resource:b resource:c"),
        ("if $a == present { b { 'x': } } elsif c { }", "resource:b"),
        ("case $a { b: { } c, /d/: { } }", ""),
        ("a { 'x': type => b, unless => c, class => d, * => $e, }", "resource:a"),
        ("a { default: , b => 1; type(1): ; }", "resource:a type()"),
        ("A { b => 1 } B['x'] { c +> 1 } C <| d == e |> { f => 1 }", "[a] [b] [c]"),
        ("A { 'x': } 'b' { 'y': } $c { 'z': }", "[a]"),
    ]);
}

#[test]
fn an_alias_refers_to_its_value_and_not_to_its_name() {
    check(&[
        ("type A = B[C, 1]", "[b] [c]"),
        ("type A = { attributes => { a => B } }", "[object] [b]"),
        ("type A = B { }", "[b] [object]"),
        ("type A = TypeSet { types => { B => C } }", "[typeset] [b] [c]"),
        ("type Runtime[ruby, 'A'] = B", "[runtime] [b]"),
    ]);
}

#[test]
fn a_slash_divides_after_an_operand_and_otherwise_opens_a_regex() {
    check(&[
        ("10 / f() / 2", "f()"),
        ("[1] / f() / $a / g() / (1) / h() / 2", "f() g() h()"),
        (r"$a =~ /f()\/ '# g()\\/ h()", "h()"),
        ("case $a { 1: { } /f()/: { } }", ""),
        ("undef / 2", ""),
        ("/* f() */ # g()\n/*/ h() */", ""),
        ("$a = \"${/f()/}\"", ""),
        ("\"${ \"${a}\" / 2 }\"", ""),
    ]);
}

#[test]
fn interpolation_nests() {
    check(&[
        (r#""x ${f("y ${g('}')}")} z""#, "f() g()"),
        (r#""${a} ${a.f} ${a[0]} \${g()} \\${h()} $i() ${B}""#, "f() h() [b]"),
        (r#""${class} ${type.f} ${if[0]} ${1} ${ { a => g() }[a] }""#, "f() g()"),
        ("\"${a # }\n} ${f()}\"", "f()"),
        ("'${f()}\\' g()'", ""),
        // A delimiter that opens a run of text is itself text, if another follows it.
        ("''' f()", "f()"),
        (r#""${a}"$b f()" g()"#, "g()"),
    ]);
}

#[test]
fn heredocs_take_the_lines_after_their_opening() {
    check(&[
        ("@(E)\n${f()} ' \"\n| E\ng()", "g()"),
        ("[@(\"A\"), f(), @(\"B\")]\n${g()}\nA\n${h()}\n|- B\ni()", "f() g() h() i()"),
        ("@(\"E\"/L)\n\\${f()}\nE", "f()"),
        ("@(\"E\"/$)\n\\${f()} \\\\${g()}\nE", "g()"),
        ("@(\"E\"/)\n\\${f()}\nE", ""),
        ("@( \"a b\" : yaml /t )\r\n${f()}\r\n  a b \r\ng()", "f() g()"),
        ("@(E) # f()\nE is not the end\nbut this is thE\ng()", "g()"),
        ("@(\"E\")\n${f()\nE\ng()", "f() g()"),
        ("@(:@(\"E\")\n${f()}\nE", "f()"),
        ("@(E) /*\nE\nf() # */ g()\n", "f() g()"),
    ]);
}

#[test]
fn white_space_includes_unicode_blanks_and_ends_an_index() {
    check(&[
        ("include\u{a0}a,\u{3000}b\r\n", "include() class:a class:b"),
        ("include a\u{2003}[b]", "include() class:a"),
        ("include a/**/[b]", "include()"),
        ("include a-b, _c, d- 1", "include() class:a-b class:_c"),
        ("", ""),
    ]);
}
