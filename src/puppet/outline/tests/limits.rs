//! The limits, which are our own, and inputs that would be slow if any step were quadratic.

use std::thread;

use super::*;

#[track_caller]
fn assert_past_limit(source: &str) {
    let error = try_read(source).expect_err("past a limit");
    assert!(error.message.contains("the limit"), "{error:?}");
}

#[test]
fn nesting_up_to_the_limit_fits_a_small_stack() {
    let nests = [
        ("[", "]"),
        ("(", ")"),
        ("!", ""),
        ("{ a => ", "}"),
        ("f(", ")"),
        ("$a[a => ", "]"),
        ("$a ? b => ", ""),
        ("\"${", "}\""),
        ("if a { $a = a -> ", "}"),
        ("case a { a: { include ", "} }"),
        ("$a.f |A[", "] $a| { }"),
        ("class { a: a => [", "] }"),
        ("class a ($a = ", ") { }"),
        ("$a = a -> a { a: a => f() || { include a -> ", "} }"),
        ("type A = TypeSet[{ types => { A => ", "} }]"),
    ];
    let work = move || {
        for (open, close) in nests {
            let nest = |depth: usize| format!("{}a{}", open.repeat(depth), close.repeat(depth));
            read(&nest(MAX_NESTING / 3 - 1));
            assert_past_limit(&nest(MAX_NESTING + 1));
            assert_past_limit(&nest(20_000));
        }
        read(&format!("{}{}", "[".repeat(MAX_NESTING), "]".repeat(MAX_NESTING)));
        assert_past_limit(&"@ ".repeat(20_000));
        let openings: String = (0..MAX_NESTING + 1).map(|n| format!("@(\"<{n}>\")\n${{")).collect();
        let tags: String = (0..MAX_NESTING + 1).rev().map(|n| format!("\n<{n}>")).collect();
        assert_past_limit(&format!("#{}\n{openings}{tags}", " ".repeat(1 << 20)));
    };
    thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_name_may_be_as_long_as_the_limit() {
    let name = "a".repeat(MAX_NAME_BYTES);
    read(&format!("class {name} {{ include {name} }} node /{name}/ {{ }} '{name}{name}'"));
    assert_past_limit(&format!("include '{name}a'"));
    assert_past_limit(&format!("class {name} {{ class a {{ }} }}"));
}

#[test]
fn a_file_and_its_full_names_are_bounded() {
    assert_past_limit(&" ".repeat(MAX_SOURCE_BYTES + 1));
    let inner = "class a { }".repeat(MAX_SOURCE_BYTES / 1000);
    assert_past_limit(&format!("class {} {{ {inner} }}", "a".repeat(1000)));
}

#[test]
fn the_distinct_names_of_a_file_are_bounded() {
    assert_past_limit(&format!(
        "[{}]",
        (0..=MAX_NAMES).map(|n| format!("A{n},")).collect::<String>()
    ));
}

#[test]
fn text_is_not_read_again_without_bound() {
    assert_past_limit(&format!("{}*/\n", "@(E) /*\nE\n".repeat(5000)));
    let openings: String = (0..50).map(|n| format!("@(\"<{n}>\")\n${{")).collect();
    let tags: String = (0..50).rev().map(|n| format!("\n<{n}>")).collect();
    assert_past_limit(&format!("{openings}1}}{}{tags}", "${A}".repeat(20_000)));
}

#[test]
fn long_flat_code_is_not_nested() {
    const COUNT: usize = 100_000;
    for (start, each, end) in [
        ("", "f()\n", ""),
        ("if a { }", " elsif A { }", ""),
        ("1", " + A", ""),
        ("$a", ".f", ""),
        ("$a", "[A]", ""),
        ("", "$a = A -> ", "a"),
        ("\"", "${A}$a", "\""),
        ("include [", "a, ", "]"),
        ("a { a: ", "a => A, ", "}"),
    ] {
        let outline = read(&format!("{start}{}{end}", each.repeat(COUNT)));
        assert!(outline.direct_references().count() >= COUNT, "{each:?}");
    }
    let heredocs = format!("[{}]\n{}", "@(\"E\"), A, ".repeat(COUNT), "${B}\nE\n".repeat(COUNT));
    assert_eq!(read(&heredocs).direct_references().count(), 2 * COUNT);
}

#[test]
fn one_long_line_may_have_many_distinct_names() {
    let parameters: String = (0..100_000).map(|n| format!("T{n} $p{n} = 'é{:80}', ", "")).collect();
    let source = format!("class a ({parameters}Z $z) {{ }}");
    assert!(source.len() > 10_000_000);
    let outline = read(&source);
    assert_eq!((outline.symbols().len(), outline.invalid.clone()), (100_001, None));
    let column = source.chars().count() - "Z $z) { }".len() + 1;
    assert_eq!(
        outline.direct_references().last().unwrap().location.position.column as usize,
        column
    );
}

#[test]
fn wildcards_stand_for_the_references_past_the_limit() {
    let outline = read(&format!("include [{}]", "$a,".repeat(1_100_000)));
    assert!(outline.indirect_references(None).count() < 1_050_000);
    assert!(outline.indirect_references(None).any(|it| it.kind.is_path() && it.name.is_unknown()));
    let anything = outline.declarations(None).next().unwrap();
    assert!(anything.type_name.is_none() && anything.bodies().all(|body| body.splat));
}

#[test]
fn signatures_past_the_limit_are_left_out() {
    let parameters: String = (0..1 << 20).map(|n| format!("$p{n},")).collect();
    let outline = read(&format!("class a ($a) {{}} class b ({parameters}) {{}} class c {{}}"));
    assert_eq!((outline.definitions().len(), outline.signatures().count()), (3, 1));
    assert!(outline.declarations(None).any(|anything| anything.type_name.is_none()));
}
