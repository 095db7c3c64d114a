//! A read that fails is never kept, hidden or misnamed.

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::puppet::fs::memory::{MemoryTree, ROOT};
use crate::puppet::{CheckOptions, Environment, Error, Kind};

const CAUSE: &str = "the disk is on fire";
const METADATA: &str = r#"{"name":"x-web","version":"1.0.0","author":"x","license":"MIT",
    "source":"x","dependencies":[{"name":"x/util"}]}"#;

fn site() -> Arc<MemoryTree> {
    Arc::new(MemoryTree::new(&[
        ("environment.conf", "modulepath = site:mod*"),
        ("Puppetfile", "mod 'x-later'"),
        ("manifests/site.pp", "include web, later, clock, shared\nnotice(template('web/a.erb'))"),
        ("manifests/more/nodes.pp", "class shared {}\nnode default { include web::stray }"),
        ("site/web/metadata.json", METADATA),
        ("site/web/manifests/init.pp", "class web (Web::Port $p) { web::a::b { 'x': } twice() }"),
        ("site/web/manifests/a/b.pp", "define web::a::b { rule { 'x': } notice(web::url()) }"),
        ("site/web/manifest/stray.pp", "class web::stray {}"),
        ("site/web/functions/url.pp", "function web::url() { epp('web/page.epp') }"),
        ("site/web/types/port.pp", "type Web::Port = Integer"),
        ("site/web/templates/a.erb", ""),
        ("site/web/templates/page.epp", "<%= nope() %>"),
        ("site/web/tasks/go.json", r#"{"files":["util/files/lib.sh"]}"#),
        ("site/web/tasks/go.sh", ""),
        ("site/web/plans/roll.pp", "plan web::roll {}"),
        ("modules/util", "-> vendor/util"),
        ("vendor/util/files/lib.sh", ""),
        ("vendor/util/lib/puppet/functions/twice.rb", ""),
        ("vendor/util/lib/puppet/type/rule.rb", ""),
        ("modules/other/lib/puppet/type/rule.rb", ""),
        ("modules/timer/manifests/init.pp", "class clock {}"),
        ("modules/web/manifests/old.pp", "class web::old {}"),
    ]))
}

fn open(tree: &Arc<MemoryTree>, sealed: bool) -> Result<Environment, Error> {
    Environment::builder(ROOT).sealed(sealed).open_in(tree.clone(), None)
}

/// Each gives all that it finds out as text.
const COMMANDS: [fn(&Environment) -> String; 6] = [
    |env| format!("{:?}", env.refs()),
    |env| format!("{:?}", env.check(&CheckOptions::new())),
    |env| format!("{:?}", env.check(&CheckOptions::new().path("site").reachable_from("web"))),
    |env| format!("{:?}", Kind::all().map(|kind| env.try_list(kind)).collect::<Vec<_>>()),
    |env| {
        let link = env.link_all();
        format!("{link:?} {:?} {:?}", link.files(), link.errors())
    },
    |env| {
        let mut text = format!("{:?} {:?}", env.main_manifest(), env.modules());
        for name in ["shared", "clock", "later", "web::stray", "web::old"] {
            let explain = |it: crate::puppet::Loader<'_>| it.explain(Kind::Class, name);
            write!(text, "{:?}", env.loader("web private").map(explain)).unwrap();
        }
        text
    },
];

#[test]
fn whichever_operation_fails_the_cause_is_named_and_a_retry_gives_the_clean_answer() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        for (number, command) in COMMANDS.into_iter().enumerate() {
            let tree = site();
            let clean = command(&open(&tree, false).unwrap());
            assert!(tree.operations() > 20 && !clean.contains("Err("), "{number}: {clean}");
            for (failing, sealed) in (0..tree.operations()).flat_map(|it| [(it, false), (it, true)])
            {
                let tree = site();
                // Once a path has failed it goes on failing, so that no retry within a command hides it.
                let failed = std::sync::OnceLock::new();
                tree.fail(move |operation, path| {
                    let failed =
                        (operation >= failing).then(|| failed.get_or_init(|| path.to_owned()));
                    failed.is_some_and(|it| it == path).then(|| io::Error::other(CAUSE))
                });
                let env = match open(&tree, sealed) {
                    Ok(env) => env,
                    Err(error) => {
                        assert!(error.to_string().contains(CAUSE), "{error}");
                        continue;
                    }
                };
                let first = command(&env);
                let told = format!("{first} {:?}", env.warnings());
                assert!(first == clean || told.contains(CAUSE), "{number}, {failing}: {told}");
                assert!(!first.contains("Syntax"), "{number}, {failing}: {first}");
                tree.stop_failing();
                assert_eq!(command(&env), clean, "command {number}, operation {failing}");
            }
        }
    });
}

#[test]
fn a_directory_that_was_denied_is_told_of_and_read_once_it_is_allowed() {
    for (directory, kind, name) in [
        ("manifests/more", Kind::Class, "shared"),
        ("site/web/manifests/a", Kind::Resource, "web::a::b"),
        ("site/web/types", Kind::Type, "web::port"),
        ("modules/util/lib/puppet", Kind::Function, "twice"),
    ] {
        let (tree, denied) = (site(), Path::new(ROOT).join(directory));
        let path = denied.clone();
        tree.fail(move |_, it| {
            it.starts_with(&path).then(|| io::ErrorKind::PermissionDenied.into())
        });
        let env = open(&tree, false).unwrap();
        let is_listed = || env.list(kind).iter().any(|entity| entity.name() == name);
        assert!(!is_listed(), "{name}");
        assert_eq!(env.try_list(kind).unwrap_err().path(), Some(&*denied));
        assert_eq!(env.warnings().iter().map(|it| it.path()).collect::<Vec<_>>(), [&denied]);

        tree.stop_failing();
        assert!(is_listed() && env.try_list(kind).is_ok(), "{name}");
        assert_eq!(env.warnings(), []);
    }
}
