//! Hiera's data and the questions of what depends on what, through the index and under a seal.

use onceload::puppet::{Category, CheckOptions, Environment, Error, IndexMode};

use crate::support::site::Site;

const RUBY: &str = "modules/web/lib/puppet/functions/web/f.rb";
const FILES: [(&str, &str); 9] = [
    ("manifests/site.pp", "lookup('classes').include"),
    ("hiera.yaml", "version: 5\nhierarchy: [{name: all, glob: '**/*.yaml'}]"),
    ("data/deep/common.yaml", "classes: [web, gone]\nweb::prot: 1"),
    ("modules/web/hiera.yaml", "version: 4\nhierarchy: [{name: common, backend: json}]"),
    ("modules/web/data/common.json", r#"{"web::port": 80}"#),
    ("modules/web/manifests/init.pp", "class web ($port) { web::f() }"),
    ("modules/web/manifests/spare.pp", "class web::spare {}"),
    ("modules/web/templates/a.erb", ""),
    (RUBY, "call_function('template', 'web/a.erb')"),
];

fn answers(env: &Environment) -> Result<Vec<String>, Error> {
    let mut all = Vec::new();
    for path in ["modules/web/templates/a.erb", RUBY] {
        all.extend(env.affected([path])?.iter().map(|it| it.chain()[..2].join(" -> ")));
    }
    let uses = env.uses(Category::Class, "web")?;
    all.extend(uses.iter().map(|it| env.relative(it.path()).display().to_string()));
    all.extend(env.unused()?.iter().map(|it| it.part().name().to_owned()));
    Ok(all)
}

const ANSWERS: [&str; 6] = [
    "class web -> function web::f",
    "node default -> main manifest",
    "class web -> function web::f",
    "node default -> main manifest",
    "data/deep/common.yaml",
    "web::spare",
];

#[test]
fn the_index_serves_the_questions_and_the_check_of_data() {
    let site = Site::new(&FILES);
    site.builder().build_index().unwrap();
    let env = site.builder().index(IndexMode::Checked).open().unwrap();
    assert_eq!(answers(&env).unwrap(), ANSWERS);
    assert_eq!((env.stats().files_read(), env.stats().directories_listed()), (0, 0));
    let report = env.check(&CheckOptions::new()).unwrap();
    let codes: Vec<_> = report.diagnostics().iter().map(|it| it.code()).collect();
    assert_eq!(codes, ["unresolved", "unread-key"]);

    site.write("data/deep/common.yaml", "classes: [web, web::spare]");
    let env = site.builder().index(IndexMode::Checked).open().unwrap();
    assert_eq!((env.unused().unwrap(), env.stats().files_read()), (Vec::new(), 1));
}

#[test]
fn a_seal_hides_added_data_and_tells_of_any_edit() {
    let site = Site::new(&FILES);
    let env = Environment::open_sealed(&site.root).unwrap();
    site.write("data/deep/more.yaml", "classes: [web::spare]");
    assert_eq!(answers(&env).unwrap(), ANSWERS);
    for (file, text) in FILES {
        let env = Environment::open_sealed(&site.root).unwrap();
        site.write(file, format!("{text}\n"));
        let error = answers(&env).unwrap_err();
        assert!(matches!(&error, Error::Changed { path, .. } if path.ends_with(file)), "{error}");
    }
}

#[test]
fn no_question_is_answered_from_half_an_outline() {
    let site = Site::new(&FILES);
    let env = site.builder().lookups_only(true).open().unwrap();
    let errors = [
        env.affected([RUBY]).err(),
        env.uses(Category::Class, "web").err(),
        env.unused().err(),
        env.reach(["web"]).err(),
        env.baseline(&CheckOptions::new()).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::LookupsOnly))));

    let env = site.builder().no_checks(true).open().unwrap();
    assert!(matches!(env.check(&CheckOptions::new()), Err(Error::LookupsOnly)));
    assert_eq!(env.unused().unwrap(), site.builder().open().unwrap().unused().unwrap());
}
