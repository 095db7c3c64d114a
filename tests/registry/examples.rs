//! The registry's programs under `examples`.

#[path = "../../examples/module_graph.rs"]
#[expect(dead_code, reason = "its main prints, or watches for ever")]
mod module_graph;

#[test]
fn the_module_graph_compiles_again_only_what_an_edit_reaches() {
    assert_eq!(
        module_graph::run().unwrap(),
        r#""main" links {"json", "list", "main"}
"tests" links {"list", "tests"}
4 compiled

json now says "import yaml":
"main" fails: cannot read "yaml": entity not found
"tests" links {"list", "tests"}
3 compiled

yaml now says "import main":
"main" fails: its imports lead to a cycle
"tests" links {"list", "tests"}
3 compiled

yaml now says "import list":
"main" links {"json", "list", "main", "yaml"}
"tests" links {"list", "tests"}
3 compiled
"#
    );
}
