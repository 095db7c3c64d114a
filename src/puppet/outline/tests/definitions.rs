//! What a file defines.

use super::DefinitionKind::{self, *};
use super::*;

/// The kind, name, line and column of each definition.
fn listed(outline: &Outline) -> Vec<(DefinitionKind, &str, u32, u32)> {
    let all = outline.definitions();
    all.map(|it| (it.kind, it.name, it.position.line, it.position.column)).collect()
}

#[test]
fn a_nested_definition_takes_the_prefix_of_its_classes() {
    let outline = read(
        "class a::bC {\n  class c { define d { } }\n  define e { }\n}\nfunction f::g() { }\n\
         type H::I = String\nnode 'J.k', /L/, default, m.1 { }\ntype Runtime[ruby, 'N'] = O",
    );
    assert_eq!(
        listed(&outline),
        [
            (Class, "a::bc", 1, 1),
            (Class, "a::bc::c", 2, 3),
            (Define, "a::bc::c::d", 2, 13),
            (Define, "a::bc::e", 3, 3),
            (Function, "f::g", 5, 1),
            (TypeAlias, "h::i", 6, 1),
            (Node, "j.k", 7, 6),
            (Node, "/L/", 7, 13),
            (Node, "default", 7, 18),
            (Node, "m.1", 7, 27),
            (TypeMapping, "", 8, 1),
        ]
    );
}

#[test]
fn a_name_with_a_capital_is_told_apart() {
    let outline = read("function a::bc() { } function a::bD() { }");
    assert_eq!(outline.definitions().map(|it| it.lower_case).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_type_set_is_followed_by_its_entries() {
    let body = "types => { B => { types => { X => 1 } }, 'C' => D }, 'references' => { R => { name => 'S' } }";
    for (open, close) in [("[{", "}]"), (" {", "}"), ("[", "]")] {
        let outline = read(&format!("type A = TypeSet{open} version => '1.0.0', {body} {close}"));
        let found: Vec<_> = outline.definitions().map(|it| (it.kind, it.name)).collect();
        assert_eq!(
            found,
            [
                (TypeSet, "a"),
                (TypeSetMember, "a::b"),
                (TypeSetMember, "a::c"),
                (TypeSetReference, "a::r"),
            ]
        );
    }
    assert_eq!(listed(&read("type A = Object[{ types => { B => C } }]")), [(TypeAlias, "a", 1, 1)]);
}

#[test]
fn plan_and_apply_are_keywords_only_in_plans() {
    let source = "plan a::b($t) { apply($t) { c { 'x': plan => 1 } } }";
    let plan = outline(source.as_bytes(), Dialect::Plan).unwrap();
    assert_eq!((listed(&plan), plan.invalid.clone()), (vec![(Plan, "a::b", 1, 1)], None));
    assert!(outline(source.as_bytes(), Dialect::Manifest).is_err());
    assert_eq!(read("$a = [plan, apply(1)]").symbols().len(), 1);
}

#[test]
fn the_first_statement_is_the_first_that_no_module_may_have() {
    for case in ["class a { f() }\n‸include b\nf()", "define a { } ‸node b { }", "‸class a { }.f"]
    {
        let (source, position) = with_mark(case);
        assert_eq!(read(&source).first_statement, Some(position), "{source:?}");
    }
    for source in ["", "# a", "class a { node b { } } function c() { } type D = E"] {
        assert_eq!(read(source).first_statement, None, "{source:?}");
    }
}

#[test]
fn a_position_is_held_by_the_innermost_definition() {
    let outline = read(
        "f()\nclass a (A $b = f()) { f() class c { f() } f() }\nf()\n\
         node d, e { f() }node g { f() } type H = TypeSet[{ types => { I => J } }]",
    );
    let holders = EnclosingDefinitions::new(&outline);
    let names = |position| holders.at(position).map(|index| outline.definition(index).name);
    let held = outline
        .direct_references()
        .map(|used| names(used.location.position).collect::<Vec<_>>().join(","));
    let expected = ["", "a", "a", "a", "a::c", "a", "", "d,e", "g", "h", "h", "h"];
    assert_eq!(held.collect::<Vec<_>>(), expected);
}

#[test]
fn nodes_collide_by_their_letters_and_in_puppet_8_by_their_groups_too() {
    for (hosts, in_7, in_8) in [
        (r"/^web\d$/, /^WEB\d+$/", true, true),
        ("/.a/, /a/", true, true),
        ("/a(?=b)/, /a(?!b)/", true, false),
        ("/a(?:b)/, /a:b/", true, false),
        ("/a.b/, /ab/", false, false),
        ("/a/, a", false, false),
        ("'A', a", true, true),
    ] {
        let outline = read(&format!("node {hosts} {{ }}"));
        let (a, b) = (outline.definition(0), outline.definition(1));
        assert_eq!(a.node_key_in_7() == b.node_key_in_7(), in_7, "{hosts}");
        assert_eq!(a.node_key_in_8() == b.node_key_in_8(), in_8, "{hosts}");
    }
}
