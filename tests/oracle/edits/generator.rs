//! Makes a site with several nodes from `scenes.txt`, and the edits of that site.

use std::collections::BTreeMap;

use fastrand::Rng;
use regex::Regex;

use crate::support::{cases, in_repository};

pub const HOSTS: [&str; 4] = ["web1", "web2", "db1", "misc"];
/// Between them they give a host an exact name, two expressions that compete, and `default`.
const DEFINITIONS: [&str; 5] =
    ["'web1.example.test'", r"/^web\d/", r"/^(db|web)[12]\./", "/^db1/", "default"];
const SETTINGS: [(&str, &str); 2] = [
    ("onceload.toml", "hostname-facts = ['networking.hostname']"),
    (
        "hiera.yaml",
        "version: 5\nhierarchy:
- {name: node, path: 'nodes/%{trusted.certname}.yaml'}
- {name: host, path: 'hosts/%{facts.networking.hostname}.json', data_hash: json_data}
- {name: all, path: common.yaml}",
    ),
];

#[derive(Clone)]
pub struct Site {
    /// Texts that still have their choices, as `«chosen|other»`.
    files: BTreeMap<String, String>,
    /// The node definitions in order, each with its body.
    nodes: Vec<(&'static str, String)>,
}

fn choice() -> Regex {
    Regex::new(r"«([^|]*)\|([^»]*)»").unwrap()
}

impl Site {
    pub fn new(rng: &mut Rng) -> Self {
        let mut files = BTreeMap::from(SETTINGS.map(|(path, text)| (path.into(), text.into())));
        let mut nodes = DEFINITIONS.map(|name| (name, String::new())).to_vec();
        rng.shuffle(&mut nodes);
        let mut site = Self { files: BTreeMap::new(), nodes };
        for scene in cases::read(&in_repository("tests/oracle/edits/scenes.txt")) {
            // The host that has the scene's own data gets the scene, and so may some other node.
            let host = rng.choice(HOSTS).unwrap();
            for node in [site.node_of(host).unwrap(), rng.usize(..2 * DEFINITIONS.len())] {
                let body = site.nodes.get_mut(node).map(|(_, body)| body);
                body.into_iter().for_each(|body| *body += &format!("  include {}\n", scene.name));
            }
            for (path, text) in scene.files {
                let text = choice().replace_all(&text, |found: &regex::Captures<'_>| {
                    let [a, b] = if rng.bool() { [1, 2] } else { [2, 1] }.map(|it| &found[it]);
                    format!("«{a}|{b}»")
                });
                let file: &mut String = files.entry(path.replace("HOST", host)).or_default();
                file.push_str(&text);
            }
        }
        files.insert("manifests/a.pp".into(), "Notify { loglevel => «info|debug» }".into());
        Self { files, ..site }
    }

    fn node_of(&self, host: &str) -> Option<usize> {
        let name = format!("{host}.example.test");
        let find = |fits: &dyn Fn(&str) -> bool| self.nodes.iter().position(|it| fits(it.0));
        let matches = |it: &str| Regex::new(it.trim_matches('/')).unwrap().is_match(&name);
        find(&|it| it.trim_matches('\'') == name)
            .or_else(|| find(&|it| it.starts_with('/') && matches(it)))
            .or_else(|| find(&|it| it == "default"))
    }

    /// The name in rows of the definition that Puppet gives to `host`.
    pub fn definition_of(&self, host: &str) -> Option<&'static str> {
        Some(self.nodes[self.node_of(host)?].0.trim_matches('\''))
    }

    pub fn files(&self) -> Vec<(String, String)> {
        let (choice, mut all) = (choice(), Vec::new());
        for (path, text) in &self.files {
            let mut text = choice.replace_all(text, "$1").into_owned();
            if path.ends_with(".json") {
                text = format!("{{{}}}", text.lines().collect::<Vec<_>>().join(","));
            }
            all.push((path.clone(), text));
        }
        let nodes = self.nodes.iter().map(|(name, body)| format!("node {name} {{\n{body}}}\n"));
        all.push(("manifests/site.pp".to_owned(), nodes.collect()));
        all
    }

    /// Each change of one choice, and some deletions and changes of nodes, with what each is.
    pub fn edits(&self, rng: &mut Rng) -> Vec<(String, Self)> {
        let mut all = Vec::new();
        let mut add = |title: String, edit: &dyn Fn(&mut Self)| {
            let mut site = self.clone();
            edit(&mut site);
            all.push((title, site));
        };
        for (path, text) in &self.files {
            for found in choice().captures_iter(text) {
                add(format!("{} in {path}", &found[0]), &|site| {
                    let whole = found.get(0).unwrap().range();
                    site.files.get_mut(path).unwrap().replace_range(whole, &found[2]);
                });
            }
            if path != SETTINGS[0].0 && rng.u8(..if path.starts_with("data") { 2 } else { 10 }) == 0
            {
                add(format!("{path} deleted"), &|site| drop(site.files.remove(path)));
            }
        }
        for (at, (name, _)) in self.nodes.iter().enumerate() {
            add(format!("node {name} deleted"), &|site| drop(site.nodes.remove(at)));
            if name.starts_with('/') {
                add(format!("node {name} put first"), &|site| site.nodes[..=at].rotate_right(1));
            }
        }
        let at = rng.usize(..self.nodes.len());
        add("a node edited".to_owned(), &|site| site.nodes[at].1 += "  notify { 'edited': }\n");
        add("a node added".to_owned(), &|site| site.nodes.insert(at, ("/sc|b2/", String::new())));
        all
    }
}
