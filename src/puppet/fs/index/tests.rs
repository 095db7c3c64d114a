//! The index of an earlier release gives no error and changes no answer.
//!
//! Each sample is the index of `tests/fixtures/formats/index-site`.

use std::path::Path;

use super::Tag;
use crate::puppet::fs::hash_file::{self, Store};
use crate::puppet::{Category, Environment, IndexMode, IndexState, Kind, Resolved};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/formats");

fn assert_answers_are_right(env: &Environment) {
    let shown = |path: Option<&Path>| {
        path.map_or("builtin".into(), |it| env.relative(it).display().to_string())
    };
    let loader = env.loader("environment private").unwrap();
    assert!(loader.load(Kind::Function, "first_set").unwrap().is_some());
    let mut rows = Vec::new();
    for file in env.refs().files() {
        let from = shown(Some(file.path()));
        let row = |it: &Resolved<'_>| {
            format!("{from}\t{}\t{}\t{}\n", it.kind(), it.name(), shown(it.path()))
        };
        rows.extend(file.references().unwrap().iter().filter(|it| it.is_found()).map(row));
    }
    rows.sort();
    assert_eq!(rows.concat(), std::fs::read_to_string(format!("{SAMPLES}/index-v1.tsv")).unwrap());
    assert_eq!([Kind::Task, Kind::Plan].map(|kind| env.list(kind).len()), [1, 1]);
    for (category, name, file) in [
        (Category::Key, "from_yaml", "data/common.yaml"),
        (Category::Key, "from_json", "data/common.json"),
        (Category::Key, "from_epp", "modules/ntp/templates/servers.epp"),
        (Category::Function, "from_erb", "modules/ntp/templates/servers.erb"),
    ] {
        let uses = env.uses(category, name).unwrap();
        assert!(uses.iter().any(|it| env.relative(it.path()) == Path::new(file)), "{name}");
    }
    assert!(env.file("ntp/defaults").unwrap().is_some());
    assert_eq!(env.warnings(), []);
}

#[test]
fn an_index_of_another_content_version_counts_as_absent() {
    let cache = tempfile::tempdir().unwrap();
    let builder = Environment::builder(format!("{SAMPLES}/index-site")).cache_dir(cache.path());
    let open = |mode| builder.clone().index(mode).open().unwrap();
    let path = builder.build_index().unwrap().path().to_owned();
    let (store, name) = (Store::new(cache.path()), path.file_stem().unwrap().to_str().unwrap());
    for version in [1, 2] {
        let bytes = std::fs::read(format!("{SAMPLES}/index-v{version}.bin")).unwrap();
        store.lock("orphan").unwrap().write(&bytes).unwrap();

        // The sample, as if it had been built where the site lies now.
        let [old, new] = ["orphan", name].map(|name| store.open(name).unwrap().unwrap());
        let moved = |(key, value): (&[u8], &[u8])| match key == [Tag::Identity as u8] {
            true => (key.to_vec(), new.get(key).unwrap().unwrap().to_vec()),
            false => (key.to_vec(), value.to_vec()),
        };
        let rows: Vec<_> = old.iter().map(Result::unwrap).map(moved).collect();
        let bytes = hash_file::build(old.content_version(), &rows).unwrap();
        store.lock(name).unwrap().write(&bytes).unwrap();

        assert_eq!(builder.verify_index().unwrap(), IndexState::Missing);
        for env in [IndexMode::Checked, IndexMode::AssumeUnchanged].map(open) {
            assert_answers_are_right(&env);
            assert_eq!(env.stats().index_hits(), 0);
        }

        // A build replaces it, and deletes an old index whose environment is gone.
        assert_eq!(builder.build_index().unwrap().indexes_pruned(), 1);
        let env = open(IndexMode::AssumeUnchanged);
        assert_answers_are_right(&env);
        assert_eq!((env.stats().files_read(), env.stats().directories_listed()), (0, 0));
    }
}
