use super::{assert_complains, items};
use crate::puppet::hiera::config::Config;
use crate::puppet::hiera::{Outline, Owner};
use crate::puppet::layout::PuppetVersion;

pub(super) fn outline(bytes: &[u8]) -> Outline {
    Config::read(bytes, Owner::Environment, PuppetVersion::V7).outline
}

/// Each level's function and paths.
fn levels(text: &str, owner: Owner<'_>) -> String {
    let levels = Config::read(text.as_bytes(), owner, PuppetVersion::V7).levels.into_iter();
    let levels =
        levels.map(|it| [vec![it.function.unwrap_or_default()], it.paths].concat().join(" "));
    levels.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_level_gives_its_backend_its_paths_and_its_variables() {
    let text = "
version: 5
defaults: {datadir: d, data_hash: json_data}
hierarchy:
  - {name: a, paths: [a.json, 'r/%{::site::role}.json']}
  - {name: b, lookup_key: eyaml_lookup_key, datadir: e, globs: ['*.eyaml', /etc/x]}
  - {name: c, mapped_paths: [web::tags, tag, 't/%{tag}']}
  - {name: d, lookup_key: vault, uri: 'vault://a', options: {a: ['%{facts.b}']}}
plan_hierarchy:
  - {name: a, path: plans.yaml}
";
    assert_eq!(
        levels(text, Owner::Environment),
        "json_data d/a.json d/r/%{::site::role}.json, eyaml_lookup_key e/*.eyaml /etc/x, \
         json_data d/t/%{tag}, vault"
    );
    let outline = outline(text.as_bytes());
    let mut variables = items(&outline);
    variables.retain(|it| it.starts_with("Variable"));
    assert_eq!(variables, ["Variable site::role", "Variable web::tags", "Variable facts.b"]);
    let first = outline.items().nth(1).unwrap();
    assert_eq!((first.position.line, first.position.column, first.length), (5, 34, 15));
}

#[test]
fn what_is_left_out_has_puppets_default() {
    for text in ["version: 5", ":version: 5\n:defaults:\n:hierarchy:", "version: +05", "version: 4"]
    {
        assert_eq!(levels(text, Owner::Environment), "yaml_data data/common.yaml", "{text}");
    }
    let text = "version: 4\nhierarchy: [{name: os, backend: json}]";
    assert_eq!(levels(text, Owner::Environment), "json_data data/os.json");
    let text = ":backends: [eyaml, json]\n:hierarchy: a\n:eyaml: {datadir: /e, extension: yaml}";
    assert_eq!(
        levels(text, Owner::Global),
        "eyaml_lookup_key /e/a.yaml, json_data /environments/%{::environment}/hieradata/a.json"
    );
}

#[test]
fn what_puppet_refuses_is_refused() {
    for (levels, words) in [
        ("[{path: a}]", "no `name`"),
        ("[{name: a, path: a}, {name: a, path: b}]", "earlier level"),
        ("[{name: a, path: a, glob: b}]", "cannot both"),
        ("[{name: a, pahts: [a]}]", "`pahts` is not one of"),
        ("[{name: a, paths: a}]", "must be a list"),
        ("[{name: a, path: [a]}]", "must be a string"),
        ("[{name: a}]", "needs a `path`"),
        ("[{name: a, mapped_paths: [a, b]}]", "three"),
        ("[common]", "must be a hash"),
        ("[{name: a, path: a}]\ndefaults: {datadir: d}", "`data_hash`"),
    ] {
        let text = format!("version: 5\nhierarchy: {levels}");
        assert_complains(&outline(text.as_bytes()), "Failure 2:", words);
    }
    assert_complains(&outline(b"version: '5'"), "Failure 1:10", "no quotes");
    assert_complains(&outline(b"hierarchy: [{name: a}]"), "Failure", "`version: 5`");
    for version_3 in ["", ":backends: [yaml]\n:hierarchy: [common]"] {
        assert_complains(&outline(version_3.as_bytes()), "StrictFailure", "version 3");
    }
}
