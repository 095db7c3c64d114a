//! Parameters, and the attributes that statements give.

use super::*;
use crate::puppet::outline::{Body, Declaration};

#[test]
fn a_parameter_with_no_default_is_required() {
    let outline = read(
        "function f($a) { } class a (Optional[String] $b, $c = $d.map |$e| { 1 }) inherits ::B { define f { } }",
    );
    let found = outline.signatures().map(|signature| {
        let parameters = signature.parameters().map(|it| (it.name, it.required)).collect();
        (outline.definition(signature.definition).name, signature.parent, parameters)
    });
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            ("a", Some("b"), vec![("b", true), ("c", false)]),
            ("a::f", None, vec![]),
            ("f", None, vec![("a", true)])
        ]
    );
}

fn shown(declaration: Declaration<'_>) -> String {
    let body = |body: Body<'_>| {
        let names = body
            .attributes()
            .map(|it| format!(" {}{}", it.name, if it.appends { "+" } else { "" }));
        let splat = if body.splat { " *" } else { "" };
        format!(" [{} {:?}{}{splat}]", body.title, body.titles, names.collect::<String>())
    };
    let bodies: String = declaration.bodies().map(body).collect();
    format!("{:?} {}{bodies}", declaration.form, declaration.type_name.unwrap_or("?"))
}

#[test]
fn each_form_of_statement_is_listed_with_its_bodies() {
    for (source, expected) in [
        (
            "a::b { default: c => 1; 'D': e => 2, * => $f }",
            "Resource a::b [* Default c] [D AtLeastOne e *]",
        ),
        ("@A { [b, c]: } ", "Virtual a [* AtLeastOne]"),
        ("@@file { \"/a/$b\": mode => 1 }", "Exported file [/a/* AtLeastOne mode]"),
        ("file { a: mode => 1 }", ""),
        ("class { '::A': b => 1 }", "Class class [a AtLeastOne b]"),
        ("a { [default, b]: ; []: ; f(): }", "Resource a [b Unknown] [* Unknown] [* Unknown]"),
        ("$a { b: c => 1 }", "Resource ? [b AtLeastOne c]"),
        ("File { ensure => file, mode => 1 }", "Defaults file [* Unknown ensure mode]"),
        ("File['a'] { ensure => absent, tag +> b }", "Override file [a Unknown ensure tag+]"),
        ("$a[0] { b => 1 }", "Override ? [* Unknown b]"),
        ("Resource['a', 'b'] { c => 1 }", "Override ? [* Unknown c]"),
        ("A <| title == 'b' |> { c => 1 }", "Collector a [b Unknown c]"),
        ("A <<| title == 'b' or title == 'c' |>>", "ExportedCollector a [* Unknown]"),
        (
            "a { b: c => f() || { d { e: g => 1 } }, h => 2 }",
            "Resource d [e AtLeastOne g]; Resource a [b AtLeastOne c h]",
        ),
    ] {
        let found: Vec<_> = read(source).declarations(None).map(shown).collect();
        assert_eq!(found.join("; "), expected, "{source}");
    }
}
