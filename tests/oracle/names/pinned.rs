//! Small environments that cannot be kept as files, for their links, odd names or settings.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::site::Site;

/// What a program makes of one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome<'a> {
    Is(&'a str),
    /// It refuses the whole environment.
    Refuses,
}

use Outcome::{Is, Refuses};

pub struct Case {
    pub site: Site,
    pub title: String,
    pub query: &'static str,
    pub ours: Outcome<'static>,
    pub puppets: Outcome<'static>,
}

/// Each entry is a path and a text. `-> x` makes a link, and a final `/` a directory.
type Files<'a> = &'a [(&'a str, &'a str)];

const CLASS: &str = "class web {}";
const INIT: &str = "modules/web/manifests/init.pp";
const GENERATED: &str = "Puppet::Resource::ResourceType3.new('rule', [], [])";

/// An `environment.conf`, and where it leads for the class `web`.
const SETTINGS: &[(&str, Outcome<'static>)] = &[
    ("modulepath = g[1]:b", Is("b/web/manifests/init.pp")),
    (r"modulepath = g\[1\]:b", Is("g[1]/web/manifests/init.pp")),
    ("modulepath = v/[]]:b", Is("b/web/manifests/init.pp")),
    (r"modulepath = v/[x\]]:b", Is("v/]/web/manifests/init.pp")),
    ("modulepath = v/[^x]:b", Is("v/]/web/manifests/init.pp")),
    ("modulepath = b/.*", Is("b/web/manifests/init.pp")),
    ("modulepath = b{}", Is("b/web/manifests/init.pp")),
    ("modulepath = b{,}", Is("b/web/manifests/init.pp")),
    ("modulepath = 'é é':b", Is("b/web/manifests/init.pp")),
    ("modulepath = 'é é:b'", Is("é é/web/manifests/init.pp")),
    ("modulepath = $ssldir:$environment:b", Is("b/web/manifests/init.pp")),
    ("modulepath = $nosuch:b", Refuses),
    ("modulepath = false", Refuses),
    ("config_version = $environmentpath/$environment/version", Is(INIT)),
    ("config_version = $nosuch", Refuses),
    ("environment_timeout = 5m", Is(INIT)),
    ("environment_timeout = 0 # never", Refuses),
];

const ALIKE: &[(Files<'static>, &str, &str)] = &[
    (&[("modules/web/tasks/a.sh", "-> nowhere")], "- task web::a", "modules/web/tasks/a.sh"),
    (&[("modules/web/manifests/init.pp/", "")], "web function web::f", "-"),
    (&[("modules/web/manifests/a.pp", "-> nowhere")], "- class web::a", "-"),
    (&[("modules/web/functions/f.pp", "-> nowhere")], "- function web::f", "error"),
    (&[("modules/web", "-> ../x"), ("x/manifests/init.pp", CLASS)], "- class web", INIT),
    (
        &[("modules/web/manifests/a", "-> ../x"), ("modules/web/x/b.pp", "class web::a::b {}")],
        "- class web::a::b",
        "modules/web/manifests/a/b.pp",
    ),
    (
        &[("modules/web/types/a", "-> ../x"), ("modules/web/x/b.pp", "type Web::A::B = Any")],
        "- type web::a::b",
        "-",
    ),
    (
        &[("environment.conf", "modulepath = ."), (".resource_types/rule.pp", GENERATED)],
        "- type rule",
        "error",
    ),
    (
        &[(".resource_types/rule.pp", GENERATED), ("modules/web/lib/puppet/type/rule.rb", "")],
        "- type rule",
        ".resource_types/rule.pp",
    ),
    (
        &[(".resource_types/rule.pp", GENERATED), ("modules/web/lib/puppet/type/rule.rb", "")],
        "- resource rule",
        ".resource_types/rule.pp",
    ),
];

/// The differences that docs/name-resolution.md lists: onceload's answer, and then the oracle's.
const DELIBERATE: &[(Files<'static>, &str, &str, Outcome<'static>)] = &[
    (&[("modules/puppet_system/", ""), (INIT, CLASS)], "- class web", INIT, Refuses),
    (
        &[
            ("modules/web/manifests/a", "-> ."),
            ("modules/web/manifests/b.pp", "class web::a::b {}"),
        ],
        "- class web::a::b",
        "-",
        Is("modules/web/manifests/a/b.pp"),
    ),
    (&[("modules/web/manifests/a.pp", "class {")], "- class web::*", "-", Is("error")),
    (
        &[(".resource_types/other.pp", GENERATED)],
        "- type other",
        ".resource_types/other.pp",
        Is("error"),
    ),
    (
        &[("modules/web/types/init_typeset.pp", "type Web = TypeSet[{ types => { A => Any } }]")],
        "- type web::a",
        "modules/web/types/init_typeset.pp",
        Is("error"),
    ),
    (
        &[("modules/web/lib/puppet/type/rule.rb/", "")],
        "- resource rule",
        "error",
        Is("modules/web/lib/puppet/type/rule.rb"),
    ),
    (&[("plans/roll.pp", "plan roll() {}")], "- plan roll", "plans/roll.pp", Is("-")),
];

fn case(
    root: &[u8],
    files: Files<'_>,
    query: &'static str,
    outcomes: [Outcome<'static>; 2],
) -> Case {
    let site = Site::named(OsStr::from_bytes(root), &[]);
    for (path, text) in files {
        match (path.strip_suffix('/'), text.strip_prefix("-> ")) {
            (Some(directory), _) => site.add_directory(directory),
            (_, Some(target)) => site.add_link(path, target),
            _ => site.add_file(path, text),
        }
    }
    let [ours, puppets] = outcomes;
    Case { site, title: format!("{:?} in {}", files[0], root.escape_ascii()), query, ours, puppets }
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let entries = ["modules", "b", "g[1]", "v/]", "é é", "$environment"];
    let manifests = entries.map(|entry| format!("{entry}/web/manifests/init.pp"));
    for &(conf, outcome) in SETTINGS {
        let mut files = vec![("environment.conf", conf)];
        files.extend(manifests.iter().map(|path| (path.as_str(), CLASS)));
        cases.push(case(b"env", &files, "- class web", [outcome; 2]));
    }
    for &(files, query, result) in ALIKE {
        cases.push(case(b"env", files, query, [Is(result); 2]));
    }
    for &(files, query, ours, puppets) in DELIBERATE {
        cases.push(case(b"env", files, query, [Is(ours), puppets]));
    }
    let mut roots = vec![
        ("é %20 #".as_bytes(), Is(INIT)),
        (b"a[1]", Is("-")),
        (b"a:b", Is("-")),
        (b"a$b", Refuses),
    ];
    if cfg!(target_os = "linux") {
        roots.push((b"caf\xE9", Refuses));
    }
    for (root, puppets) in roots {
        cases.push(case(root, &[(INIT, CLASS)], "- class web", [Is(INIT), puppets]));
    }
    cases
}
