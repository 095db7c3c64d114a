//! The names that a file uses beyond its symbols.

use super::*;
use crate::puppet::outline::{Outline, Pattern};

pub(super) fn kind_of(reference: &Reference<'_>) -> String {
    match reference.kind {
        ReferenceKind::Argument => format!("{}()", reference.function),
        ReferenceKind::Code(kind) => format!("{kind:?}"),
        kind => format!("{kind:?}"),
    }
}

/// `KIND NAME NEED`, then `or` for a fallback and `?` or `??` for each kind of guard.
fn shown(reference: Reference<'_>) -> String {
    let kind = kind_of(&reference);
    let fallback = if reference.fallback { " or" } else { "" };
    let guard = match reference.guard {
        Guard::Name => " ?",
        Guard::Module => " ??",
        Guard::None => "",
    };
    format!("{kind} {} {:?}{fallback}{guard}", reference.name, reference.need)
}

pub(super) fn listed(outline: &Outline) -> String {
    outline.indirect_references(Some("mod")).map(shown).collect::<Vec<_>>().join("; ")
}

/// Each line is code, ` ==> ` and its references.
#[track_caller]
fn assert_references(cases: &str) {
    let cases = cases.lines().filter_map(|case| case.trim().split_once(" ==>"));
    let found = cases.map(|(source, expected)| (source, expected.trim(), listed(&read(source))));
    let wrong: Vec<_> = found.filter(|(_, expected, found)| found != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn templates_and_files_keep_their_case_and_their_fallbacks() {
    assert_references(
        r#"template('a/B.erb', "a/c") ==> Template a/B.erb Certain; Template a/c Certain
        epp('a/b', { c => 'd/e' }) ==> Epp a/b.epp Certain
        'a/b.epp'.epp ==> Epp a/b.epp Certain
        epp("a/${b}") ==> Epp a/* Certain
        file('a/b', $c, '/dev/null') ==> File a/b Certain; File * Certain or; File /dev/null Certain or
        binary_file('a/b') ==> File a/b Certain
        find_file(['a/b', 'a/c']) ==> File a/b Optional; File a/c Optional or
        find_template('a/b.epp') ==> Template a/b.epp Optional
        $a = ['a/b.erb', "a/${c}.epp", 'b.erb', '/etc/b.erb'] ==> Template a/b.erb Optional; Epp a/*.epp Optional"#,
    );
}

#[test]
fn a_source_is_certain_only_for_a_file_that_is_to_exist() {
    let cases = r#"file { a: source => 'URL/a/b' } ==> Source a/b Certain
        file { $a: source => 'URL/a/b', ensure => 'file', * => $c } ==> Source a/b Certain
        file { a: source => ["URL/a/${b}", 'URL/a/c'] } ==> Source a/* Certain; Source a/c Certain or
        file { a: source => ['URL/a/b', '/etc/b'] } ==> Source a/b Optional
        file { a: source => 'URL/a/b', ensure => absent } ==> Source a/b Optional
        file { a: source => 'URL/a/b', ensure => $c } ==> Source a/b Likely
        file { a: source => 'URL/a/b', * => $c } ==> Source a/b Likely
        file { a: source => 'URL/a/b'; default: ensure => absent } ==> Source a/b Likely
        file { a: source => 'URL/a/b'; default: ensure => file } ==> Source a/b Certain
        file { default: source => 'URL/a/b' } ==> Source a/b Likely
        file { []: source => 'URL/a/b' } ==> Source a/b Likely
        $a = [] file { $a: source => 'URL/a/b' } ==> Source a/b Likely
        file { a: source => 'URL/a/b%20c' } ==> Source a/b%20c Likely
        file { a: source => $b ? { 1 => 'URL/a/b' } } ==> Source a/b Optional; Source a/b Optional
        $b = sprintf('%s/%s/b', 'URL', $a) ==> Source */b Optional; Source  Optional
        file { a: source => "${b}/a/c" } ==> Source *a/c Optional
        file { a: content => 'URL/a/b' } ==> Source a/b Optional
        @file { a: source => 'URL/a/b' } ==> Source a/b Likely
        File { source => 'URL/a/b' } ==> Source a/b Likely
        a::b { a: source => 'URL/a/b', ensure => file } ==> Source a/b Likely
        file { a: source => 'puppet://other/modules/a/b' } ==> Source a/b Optional
        file { a: source => "puppet:///${a}/b" } ==> Source * Certain
        file { a: source => 'puppet:///private/b' } ==>"#;
    assert_references(&cases.replace("URL", "puppet:///modules"));
}

#[test]
fn a_class_must_exist_where_it_is_related_to_something() {
    assert_references(
        r"notify { a: before => [[Class['::A', b]]] } ==> ClassReference a Certain; ClassReference b Certain
        class { a: require => Class['b'] } ==> ClassReference b Certain
        notify { a: message => Class['b'] } ==> ClassReference b Optional
        notify { a: require => Class['b']['c'] } ==> ClassReference b Optional
        @notify { a: require => Class['b'] } ==> ClassReference b Likely
        Notify { require => Class['b'] } ==> ClassReference b Likely
        Class['a'] -> [Class['b']] ==> ClassReference a Certain; ClassReference b Certain
        notify { a: } ~> Class['b'] ==> ClassReference b Certain
        Class['a'] -> Notify <| |> ==> ClassReference a Likely
        Class['a'] -> File[$b] ==> ClassReference a Likely
        Class['a'] -> [] ==> ClassReference a Likely
        include Class['a'] ==> Class a Certain",
    );
}

#[test]
fn variables_and_functions_are_named_in_several_ways() {
    assert_references(
        r#"notice($a::b::c, $::d, $::e::f) ==> Variable a::b Certain; Variable e Certain
        notice("$a::b ${c::d} ${e::f[0]}") ==> Variable a Certain; Variable c Certain; Variable e Certain
        getvar('a::b.c::d') ==> Variable a Optional
        Deferred('a::b', ['c']) ==> Deferred a::b Likely
        Deferred.new('a::b') ==> Deferred a::b Likely
        call('a::b', 'c') ==> Function a::b Certain; a::b() c Certain
        call('include', 'a', b) ==> Function include Certain; Class a Certain; Class b Certain
        call(epp, 'a/b', c) ==> Function epp Certain; Epp a/b.epp Certain
        role(web, ['Db', "a_${b}"], 'no name', $c, $d) ==> role() web Certain; role() db Certain; role() a_* Certain; role() * Certain
        fail('a') ==>"#,
    );
}

#[test]
fn a_name_built_at_run_time_is_a_pattern() {
    assert_references(
        r#"include a, $b, "::C::${d['e']}::f$g" ==> Class * Certain; Class c::*::f* Certain
        include "a${ { b => 1 }[b] }c${d}e" ==> Class a1c*e Possible; Class ac*e Possible
        $a = b include $a, "${a}::c" ==> Class b Certain; Class b::c Certain
        $a = '' if $a != '' { include $a } ==> Class  Possible
        $a = $b ? { 1 => c, 2 => d } create_resources($a, $e) ==> Resource c Possible; Resource d Possible
        ['a', b].include ==> Class a Certain; Class b Certain
        class { "a::${b}": } ==> Class a::* Certain
        $a { b: } ==> Resource * Certain
        Resource["a::${b}"] { c: } ==> Resource a::* Certain
        create_resources("@@a::${b}", $c) ==> Resource a::* Certain
        create_resources('class', $a) ==> Class * Certain
        ensure_resource('a::b', 'c') ==> Resource a::b Likely
        ensure_resource('class', 'a') ==> Class a Likely"#,
    );
}

#[test]
fn the_module_and_the_class_are_known_where_puppet_sets_them() {
    assert_references(
        r#"define a { include "${module_name}::b", "${title}::c" } ==> Class mod::b Certain; Class *::c Certain
        class a { include "${title}::b", "${name}::d" } ==> Class a::b Certain; Class a::d Likely
        class a { $b.each |$title| { include "${title}::c" } } ==> Class *::c Certain
        function a() { file("${module_name}/b") } ==> File */b Certain"#,
    );
    let outline = read(r#"class a { file("${module_name}/b") }"#);
    assert_eq!(outline.indirect_references(None).next().unwrap().name.to_string(), "*/b");
}

#[test]
fn a_lookup_is_followed_to_an_include() {
    assert_references(
        r#"lookup('A.b', String, first, 'c') ==> Key A.b Optional
        lookup([a, "b::${c}"]) ==> Key a Optional; Key b::* Optional or
        lookup({ name => a, default_value => b }) ==> Key a Optional
        hiera_hash($a) ==> Key * Certain
        lookup(a, Array, unique) lookup(b, { merge => deep }) ==> Key a Certain; Key b Certain
        lookup(a, $b) lookup(c) |$d| { } hiera(e, undef) ==> Key a Optional; Key c Optional; Key e Optional
        hiera_include(a, [b]) ==> Key a Optional; ClassListKey a Certain; Class b Likely
        lookup(a, Array, unique, []).unique.include ==> Key a Optional; ClassListKey a Certain
        include lookup(a, { default_value => $b }) ==> Key a Optional; ClassListKey a Certain; Class * Likely
        $a = lookup(b) contain $a ==> Key b Certain; ClassListKey b Certain
        $a = lookup(b) if $c { $a.include } ==> Key b Certain; ClassListKey b Likely
        lookup(a).each |$b| { include $b } ==> ClassListKey a Certain; Key a Certain
        $a = lookup(b) $c.each |$a| { include $a } ==> Key b Certain; Class * Certain
        if $c { $a = lookup(b) } include $a ==> Key b Certain; Class * Possible; Class * Possible
        $a = lookup(b) class c { include $a } ==> Key b Certain; Class * Certain
        include lookup(a) - [b] ==> Class * Certain; Key a Certain"#,
    );
}

#[test]
fn a_test_of_a_name_guards_its_conditional_uses() {
    assert_references(
        r"if defined(Class[a]) { f($a::b, $a::c::d, $e::f) } ==> ClassReference a Optional; f() * Certain ?; Variable a Certain ?; Variable a::c Certain ??; Variable e Certain
        $a = defined('$b::c') $d = $a and $b::c ==> Variable b Optional; Variable b Certain ?
        $a = defined('b') notice($b::c) ==> Test b Optional; ClassReference b Optional; Variable b Certain
        if defined($a) { notice($b::c) } ==> Test * Optional; Variable b Certain ?
        if !defined(File[a]) { file('b/c') } ==> File b/c Certain
        unless find_file('a/b') { return() } file('a/b') ==> File a/b Optional; File a/b Certain ?",
    );
}

#[test]
fn an_inline_template_makes_optional_references() {
    assert_references(
        r#"inline_epp('<%= epp("a/b") %>') ==> Function epp Optional; Epp a/b.epp Optional
        inline_template('<%= scope["a::b"] %>') ==> Variable a Optional
        $a = "${b} <%= epp('c/${d}') %>" inline_epp($a) ==> UnknownCode * Optional; Function epp Optional; Epp c/*.epp Optional
        inline_epp("a ${b()}") ==> UnknownCode * Optional
        inline_template("<%= '${b()}'.upcase %>") ==>
        inline_epp('<%= ) %>') ==> UnknownCode * Optional"#,
    );
    assert_eq!(listed(&read("inline_epp(@(E))\n<%= $a::b %>\nE\n")), "Variable a Optional");
}

#[test]
fn a_reference_has_the_place_of_its_name() {
    for (case, length) in [("# é\n'é'.f include ‸\"é$a\"", 5), ("include ‸$a ? {\n b => c }", 6)]
    {
        let (source, position) = with_mark(case);
        let outline = read(&source);
        let reference = outline.indirect_references(None).last().unwrap();
        assert_eq!(
            (reference.location.position, reference.location.length),
            (position, length),
            "{source}"
        );
    }
}

#[test]
fn a_pattern_matches_what_its_unknown_parts_could_make() {
    let pattern = |text: &str| Pattern(text.replace("*", "\0").into());
    for (text, name, matches) in [
        ("a", "a", true),
        ("a", "ab", false),
        ("*", "", true),
        ("a*a", "a", false),
        ("a*b*c", "abbc", true),
        ("a*b*b", "ab", false),
        ("*b*", "ac", false),
    ] {
        assert_eq!(pattern(text).matches(name), matches, "{text} {name}");
    }
    assert_eq!(["*", "a*", ""].map(|text| pattern(text).is_unknown()), [true, false, false]);
    assert_eq!(pattern("b*").within("a::", "c").to_string(), "a::b*c");
}
