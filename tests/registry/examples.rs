//! The registry's programs under `examples`.

#[path = "../../examples/module_graph.rs"]
#[expect(dead_code, reason = "its main prints, or watches for ever")]
mod module_graph;

use std::path::Path;
use std::sync::mpsc;
use std::{fs, thread};

use crate::support::threads::watchdog;

#[test]
fn the_module_graph_links_again_only_what_an_edit_changes() {
    assert_eq!(
        module_graph::demonstrate().unwrap(),
        r#"> main.toy: "import json\nmain"
> json.toy: "import list\nparse"
> list.toy: "push"
"json.toy" defines {"parse", "push"}
"list.toy" defines {"push"}
"main.toy" defines {"main", "parse", "push"}
3 linked

> list.toy: "push # to the end"
0 linked

> json.toy: "import yaml\nparse"
"json.toy" fails: there is no module "yaml.toy"
"main.toy" fails: there is no module "yaml.toy"
3 linked

> yaml.toy: "import main"
"json.toy" fails: its imports lead to a cycle
"main.toy" fails: its imports lead to a cycle
"yaml.toy" fails: its imports lead to a cycle
3 linked

> yaml.toy: "import list\nload"
> list.toy: "push\npop"
"json.toy" defines {"load", "parse", "pop", "push"}
"list.toy" defines {"pop", "push"}
"main.toy" defines {"load", "main", "parse", "pop", "push"}
"yaml.toy" defines {"load", "pop", "push"}
4 linked

"#
    );
}

/// Saves a file as an editor does, so that nobody reads half of it.
fn save(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path.with_extension("new"), text).unwrap();
    fs::rename(path.with_extension("new"), path).unwrap();
}

#[cfg(unix)]
#[test]
fn the_module_graph_follows_folders_links_and_any_spelling_of_an_import() {
    watchdog(|| {
        let (project, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (root, target) = (project.path().to_owned(), elsewhere.path().join("target"));
        let path = |name| project.path().join(name);
        save(&path("main.toy"), "\u{feff}import ./a\r\nimport lib/x\r\n");
        save(&path("a.toy"), "a1");
        fs::create_dir(path("folder.toy")).unwrap();
        let (tell, reports) = mpsc::channel();
        let watcher = thread::spawn(move || {
            module_graph::watch(&root, |report| tell.send(report.replace('"', "")).is_ok())
        });
        let expect = |report: &str| assert_eq!(reports.recv().unwrap(), report);

        expect("a.toy defines {a1}\nmain.toy fails: there is no module lib/x.toy\n");
        save(&path("lib/x.toy"), "import ../a\nx1");
        expect("lib/x.toy defines {a1, x1}\nmain.toy defines {a1, x1}\n");
        save(&path("a.toy"), "a1 # this changes no output");
        save(&target, "import ../a\nx2");
        std::os::unix::fs::symlink(&target, path("lib/link")).unwrap();
        fs::rename(path("lib/link"), path("lib/x.toy")).unwrap();
        expect("lib/x.toy defines {a1, x2}\nmain.toy defines {a1, x2}\n");
        save(&target, "x3");
        expect("lib/x.toy defines {x3}\nmain.toy defines {a1, x3}\n");
        fs::remove_file(path("a.toy")).unwrap();
        expect("a.toy is gone\nmain.toy fails: there is no module a.toy\n");

        drop(reports);
        save(&path("a.toy"), "");
        watcher.join().unwrap().unwrap();
    });
}

#[test]
fn the_module_graph_refuses_a_directory_that_is_not_there() {
    module_graph::watch(Path::new("no/such/directory"), |_| unreachable!()).unwrap_err();
}
