//! EPP and ERB templates.

use super::references::listed;
use super::*;
use crate::puppet::outline::Outline;

fn epp(source: &str) -> Result<Outline, SyntaxError> {
    let outline = outline(source.as_bytes(), Dialect::Template)?;
    outline.invalid.clone().map_or(Ok(outline), Err)
}

#[test]
fn what_puppet_parses_is_accepted() {
    for source in [
        "",
        "<% | $a = 1 | %>x",
        "<%# c %><% | $a = 1 | %>x",
        "<%# c -%>\n  <%- | $a = 1 | %>x",
        "<% # c %> <% nope() %>\n%>",
        "<% notice(1) %>",
        "a <%%",
        "<%= { notice(1) notice(2) } %>",
        "<%= { a => 1 } %>",
        "<%= { 1 } %>",
        "<% 1 %>",
        "<% $a = %>text<% %>",
        "<% if true { %>a<% } -%>\n<% else { %>b<% } %>",
        "<% notify { a: } %>",
        "<%#%>",
        "<% notice %>a",
        "<% [1].each |$x| { %>a<% } %><% [2].each |$x| { %>a<% } %>",
        "<% $a = [1] %><%[2].each |$x| { } %>",
        "a<%[1].each |$x| {} %>",
        "a<% -1 %>",
        "a<% /x/ %>",
        "<% | $name = 1 | %>",
        "<%= 1 -%>\n<%- if true { -%>\n<% } %>",
        "<% $h = { a => 1, a => 2 } %>",
        "<% notice(1); %>a",
    ] {
        assert_eq!(epp(source).err(), None, "{source:?}");
    }
    assert!(epp(&"<% %>".repeat(100_000)).is_ok());
}

#[test]
fn what_puppet_refuses_is_refused() {
    for source in [
        " <% | $a = 1 | %>x",
        "<%# c %>\n<%- | $a = 1 | %>x",
        "<% # c %> <% nope() %>",
        "<% notice(1) ",
        "a <%",
        "<%= 1 ",
        "<%= %>",
        "<%= 1 2 %>",
        "<%= $a = 1 %>",
        "<%= if true { %>a<% } %>",
        "<%= [1].each |$x| { %>a<% } %>",
        "<% 1 %>a",
        "<% if true { %>a<% } %> <% else { %>b<% } %>",
        "<% case 1 { %> <% 1: { } } %>",
        "<% class a {} %>",
        "<%# a %%> b",
        "a<% (1) %>",
        "<% | $a = 1, $a = 2 | %>",
        "<% | *$a | %>",
        "<%= \"${ 1 %> 2}\" %>",
        "<%-= 1 %>",
        "<%= 1; %>",
        "<% notice(1); %>",
        "\u{feff}a",
    ] {
        assert!(epp(source).is_err(), "{source:?}");
    }
}

#[test]
fn an_error_is_at_its_cause() {
    for (case, words) in [
        ("a\n‸<% if $b { # c %>", "never closed"),
        ("a ‸<%# b", "never closed"),
        ("\n<% ‸| $a | %>", "parameters must come before any text"),
        ("<% if $a ‸{ %>b", "never closed"),
    ] {
        let (source, position) = with_mark(case);
        let error = epp(&source).unwrap_err();
        assert!(error.position == position && error.message.contains(words), "{case}: {error:?}");
    }
}

#[test]
fn only_code_in_tags_has_references() {
    let (source, position) =
        with_mark("<% |A $a| %><%# b() %> <%% c() %%>\né <%= ‸d(epp('e/f')) -%>g()");
    let outline = epp(&source).unwrap();
    assert_eq!(outline.symbols().map(|it| it.name).collect::<Vec<_>>(), ["a", "d", "epp"]);
    assert_eq!(outline.direct_references().nth(1).unwrap().location.position, position);
    assert_eq!(listed(&outline), "d() * Certain; Epp e/f.epp Certain");
}

#[test]
fn erb_names_what_it_asks_of_the_scope() {
    let source = br#"<%= scope.function_template(["a/b.erb", 'a/' + c]) %> the scope of
        <%= scope.call_function('epp', ["a/#{d}", {}]) + scope['::e::f'] + scope.lookupvar("g") %>"#;
    let outline =
        Outline::read(&[source, &b"\xff"[..]].concat(), Language::Erb, Detail::Whole).unwrap();
    assert_eq!(
        listed(&outline).replace(" Optional", ""),
        "Function template; Template a/b.erb; Template a/*; Function epp; Epp a/*; Variable e"
    );
}
