//! Which values an expression is known to have.

use super::*;

/// The value of the last attribute in some code, with `%a%` for a variable's part of a string.
fn value(source: &str) -> String {
    let outline = read(source);
    let body = outline.declarations(None).last().unwrap().bodies().next().unwrap();
    shown(body.attributes().next().unwrap().value())
}

fn shown(value: Value<'_>) -> String {
    let all =
        |values: Vec<_>, between| values.into_iter().map(shown).collect::<Vec<_>>().join(between);
    match value {
        Value::String(text) => text.0.replace('\u{2}', "%").replace(HOLE, "*"),
        Value::Variable(name) => format!("${name}"),
        Value::OneOf(values) => all(values, " | "),
        Value::Array(items) => format!("[{}]", all(items, ", ")),
        Value::Type(name, keys) => format!("{name}[{}]", all(keys, ", ")),
        other => format!("{other:?}"),
    }
}

#[test]
fn literals_are_followed_as_far_as_they_are_certain() {
    let cases = r#"«[a, 'b', -1, 0.5, true, undef]» ==> [a, b, Integer(-1), Float(0.5), Boolean(true), Undef]
        «Optional[Enum[a, b]]» ==> Optional[Enum[a, b]]
        $a = b $c = "${a}/${d}/${e::f}/${g[0]}" «$c» ==> b/%d%/%e::f%/*
        «$a» $a = b ==> $a
        $a = $x ? { 1 => b, 2 => b, 3 => fail(), default => "c${1 + 1}" } «$a» ==> b | c*
        if $x { $a = b } else { $a = c } «"${a}d"» ==> bd | cd
        if $x { $a = b } «$a» ==> b | $a
        if $x { $a = b } else { $a = c «$a» } ==> c
        case $x { 1: { $a = b } 2: { if $y { $a = c } else { $a = d } } default: { fail() } } «$a» ==> b | c | d
        case $x { 1: { $a = b } 2: { $a = c } } «$a» ==> b | c | $a
        $a = if $x { b } «$a» ==> b | Undef
        $a = b class c { «$a» } ==> $a
        $a = b $x.each |$a| { «$a» } ==> Unknown
        [b, c].each |$a| { «$a» } ==> b | c
        [$a, $b] = [c, d] «$a» ==> Unknown
        define d ($a = b) { $c = $a «$c» } ==> $a
        $a = { b => c, d => e } «$a[$x]» ==> c | e | Undef
        «[a, *$b]» ==> Unknown
        «sprintf('%s/%%/%s/%05d/a', b, $c, 1)» ==> b/%/%c%/*
        «[a, $b].join('/')» ==> a/%b%"#;
    for (source, expected) in cases.lines().filter_map(|case| case.trim().split_once(" ==> ")) {
        let source = source.replace('«', "t { x: a => ").replace('»', " }");
        assert_eq!(value(&source), expected, "{source}");
    }
}

#[test]
fn a_value_that_doubles_at_each_step_stays_small() {
    for step in ["[$aN, $aN]", "\"${aN}${aN}\"", "$x ? { 1 => \"${aN}a\", 2 => \"${aN}b\" }"] {
        let steps =
            (0..100).map(|n| format!("$a{} = {}\n", n + 1, step.replace('N', &n.to_string())));
        let source = format!("$a0 = a\n{} t {{ x: a => $a100 }}", steps.collect::<String>());
        assert!(value(&source).len() < 50_000, "{step}");
    }
}

#[test]
fn a_parameter_has_its_type_and_its_default() {
    let outline = read("class a (Array[String] $b = [$c::d], $e) { }");
    let parameters = outline.signatures().flat_map(|it| it.parameters());
    let found: Vec<_> =
        parameters.map(|it| (shown(it.declared_type()), it.default().map(shown))).collect();
    assert_eq!(
        found,
        [("Array[String[]]".into(), Some("[$c::d]".into())), ("Unknown".into(), None)]
    );
}
