//! `onceload check`.

use crate::support::program::run;
use crate::support::site::{Site, metadata};

/// `severity code file:line:column` for each diagnostic.
fn found(site: &Site, arguments: &str) -> Vec<String> {
    let rows = site.run(&format!("check ENV --json{arguments}")).json();
    let diagnostics = rows.iter().filter(|row| row["type"] == "diagnostic");
    let text = |row: &serde_json::Value| {
        format!(
            "{} {} {}:{}:{}",
            row["severity"], row["code"], row["file"], row["line"], row["column"]
        )
    };
    diagnostics.map(|row| text(row).replace('"', "").replace(":null", "")).collect()
}

fn web(body: &str) -> Site {
    Site::new(&[("modules/web/manifests/init.pp", &format!("class web {{\n{body}\n}}"))])
}

#[test]
fn a_clean_site_passes_and_is_counted() {
    let ran = web("include $facts[role], \"a::${kernel}\"").run("check ENV").exits(0);
    assert_eq!(
        ran.out,
        "checked 1 file and 1 reference: 0 problems, 0 warnings, 0 notes; 2 dynamic names not judged\n"
    );
}

#[test]
fn a_use_fails_though_only_a_guarded_one_shows_that_its_module_is_missing() {
    let site = web("if defined('db::b') { include db::b }\nnotice(Array[Db])");
    let file = "modules/web/manifests/init.pp";
    assert_eq!(
        found(&site, ""),
        [format!("note guarded {file}:2:31"), format!("error missing-module {file}:3:14")]
    );
    let ran = site.run("check ENV").exits(1);
    assert_eq!(ran.out.matches("'db' is not on the modulepath").count(), 2);
}

#[test]
#[cfg(unix)]
fn a_dangling_link_fails_only_if_a_name_leads_to_it() {
    let site = web("");
    site.link("functions/each.pp", "nowhere");
    site.link("functions/own.pp", "nowhere");
    assert_eq!(
        found(&site, ""),
        ["warning unreadable functions/each.pp", "error unreadable functions/own.pp"]
    );
}

#[test]
fn a_file_that_no_name_leads_to_does_not_fail_for_its_namesake() {
    let site = web("class {");
    site.write("types/web/b.pp", "class web::b {}");
    assert_eq!(found(&site, " types"), ["warning refused types/web/b.pp:1:1"]);
}

#[test]
fn a_diagnostic_has_its_place_line_and_help_and_no_colour_in_a_pipe() {
    let site = web("\tnotice('é', warn(1))\r");
    let ran = site.run("check ENV").exits(1);
    let ran = ran.says(&[
        "modules/web/manifests/init.pp:2:14",
        "notice('é', warn(1))",
        "^^^^",
        "did you mean 'warning'?",
    ]);
    assert!(!ran.out.contains(['\x1b', '\r']));
    site.run("check ENV --format github").exits(1).says(&[
        "::error file=modules/web/manifests/init.pp,line=2,col=14,title=unresolved::unknown function 'warn'%0Ahelp: ",
    ]);
    run(site.command("check ENV --format github").current_dir(site.scratch.path()), b"")
        .says(&["file=env/modules/web"]);
}

#[test]
fn it_carries_on_past_each_broken_file_and_reports_it_once() {
    let site = Site::new(&[
        ("modules/a/manifests/init.pp", "class a {"),
        ("modules/a/manifests/b.pp", "class a::b { include a, a::c }"),
        ("modules/c/manifests/init.pp", "class other { gone() }"),
        ("modules/c/manifests/Old.pp", "class other {}"),
        ("modules/c/functions/f.pp", "function c::g() {}"),
        ("modules/c/tasks/t.json", "{}"),
        ("modules/d/manifests/init.pp", "class d {} class d::x {}"),
        ("modules/d/manifests/x.pp", "\nclass d::x {}"),
    ]);
    let places: Vec<_> =
        found(&site, "").iter().map(|row| row.split(':').next().unwrap().to_owned()).collect();
    assert_eq!(
        places,
        [
            "error syntax modules/a/manifests/init.pp",
            "error refused modules/c/functions/f.pp",
            "warning refused modules/c/manifests/Old.pp",
            "error refused modules/c/manifests/init.pp",
            "error unresolved modules/c/manifests/init.pp",
            "warning refused modules/c/tasks/t.json",
            "error refused modules/d/manifests/x.pp",
        ]
    );
}

#[test]
fn a_missing_module_is_one_diagnostic_with_a_count() {
    let site = web("include gone, gone::a\ngone::b { 'x': }\ngone { 'y': }\n$c = gone::f(Gone::T)");
    site.write("modules/web/manifests/z.pp", "class web::z { include gone }");
    assert_eq!(found(&site, ""), ["error missing-module modules/web/manifests/init.pp:2:9"]);
    site.run("check ENV").exits(1).says(&["7 uses in 2 files"]);
}

#[test]
fn bundled_and_guarded_names_are_notes() {
    let site = web(
        "cron { 'a': require => Cron['b'] }\npuppetdb_query('')\nif defined('gone') { include gone }",
    );
    let at = |place| format!("modules/web/manifests/init.pp:{place}");
    let notes = [
        format!("note bundled {}", at("2:1")),
        format!("note bundled {}", at("3:1")),
        format!("note guarded {}", at("4:30")),
    ];
    assert_eq!(found(&site, ""), notes);
    site.run("check ENV").exits(0);
    web("if defined('gone') { }\ninclude gone").run("check ENV").exits(1);
}

#[test]
fn what_resolves_only_at_run_time_is_no_problem() {
    let set = "type Web::Set = TypeSet[{ pcore_version => '1.0.0', version => '1.0.0', types => { A => Integer, B => Array[A] } }]";
    let site = Site::new(&[
        ("modules/web/types/set.pp", set),
        (
            "modules/web/manifests/init.pp",
            "class web {}\ntype Short = String\nfunction web::f() {}",
        ),
        (
            "modules/web/manifests/a.pp",
            "class web::a (Short $s = web::f(), Web::Set::B $b = []) {}",
        ),
    ]);
    assert_eq!(found(&site, ""), [""; 0]);
    site.write("modules/web/types/set.pp", set.replace("Array[A]", "Array[C]"));
    site.run("check ENV").exits(1).says(&["unknown type 'C'"]);
}

#[test]
fn hidden_dropped_and_ambiguous_modules_warn_without_failing() {
    let site = Site::new(&[
        ("environment.conf", "modulepath = site:modules"),
        ("site/web/manifests/init.pp", "class web { pick() }"),
        ("site/sure/manifests/init.pp", "class sure { pick() }"),
        ("site/sure/metadata.json", &metadata(&["b"])),
        ("modules/web/README", ""),
        ("modules/a/lib/puppet/functions/pick.rb", ""),
        ("modules/b/lib/puppet/parser/functions/pick.rb", ""),
        ("modules/c/metadata.json", r#"{"name": "c"}"#),
        ("modules/d/metadata.json", "{"),
    ]);
    assert_eq!(
        found(&site, ""),
        [
            "warning dropped-module modules/c/metadata.json",
            "warning unparsable-metadata modules/d/metadata.json",
            "warning hidden-module modules/web",
            "warning ambiguous site/web/manifests/init.pp:1:13",
        ]
    );
    site.run("check ENV").exits(0).says(&["1 use in 1 file"]);
}

#[test]
fn what_breaks_all_of_puppet_fails_whatever_the_limits() {
    let dependency = metadata(&[]).replace("[]", r#"["acme/web"]"#);
    for (path, text, cause) in [
        ("modules/x/metadata.json", "null", "`null`"),
        ("modules/x/metadata.json", "[1]", "an array"),
        ("modules/x/metadata.json", &dependency, "a dependency"),
        ("modules/environment/README", "", "own loader"),
        ("manifests/site.pp", "node default {", "manifests/site.pp:1"),
    ] {
        let site = web("");
        site.write(path, text);
        site.run("check ENV modules/web").exits(1).says(&[cause]);
        site.run("which ENV class web").exits(0);
    }
}

fn roles() -> Site {
    Site::new(&[
        ("environment.conf", "modulepath = site:modules"),
        (
            "site/role/manifests/web.pp",
            "class role::web { include profile::web, passwords, passwords::db }",
        ),
        ("site/profile/manifests/web.pp", "class profile::web { include nginx }"),
        ("modules/nginx/manifests/init.pp", "class nginx { reached() }"),
        ("modules/nginx/manifests/optional.pp", "class nginx::optional { unreached() }"),
    ])
}

#[test]
fn paths_patterns_and_reach_limit_the_report() {
    let site = roles();
    assert_eq!(found(&site, "").len(), 3);
    for path in ["site", "site/", "ENV/site", "./site/role/../role/manifests/web.pp"] {
        assert_eq!(
            found(&site, &format!(" {path}")),
            ["error missing-module site/role/manifests/web.pp:1:41"]
        );
    }
    run(site.command("check env env/site/profile").current_dir(site.scratch.path()), b"")
        .exits(0)
        .says(&["checked 1 file"]);
    site.run("check ENV site --ignore Passwords::*").exits(0);
    let limits = " --reachable-from role::* --ignore passwords::*";
    assert_eq!(found(&site, limits), ["error unresolved modules/nginx/manifests/init.pp:1:15"]);
    site.run(&format!("check ENV{limits}"))
        .says(&["role::web -> profile::web -> nginx", "checked 3 files"]);
}

#[test]
fn checking_nothing_is_never_clean() {
    let site = roles();
    site.write("docs/README", "");
    site.run("check ENV docs").exits(2).says(&["nothing to check", "docs"]);
    site.run("check ENV site absent").exits(2).says(&["absent"]);
    site.run("check ENV --reachable-from roles::*").exits(1).says(&["no class matches 'roles::*'"]);
    site.run("check ENV modules --reachable-from profile::web --ignore [")
        .exits(2)
        .says(&["not a valid pattern"]);
    site.run("check ENV site/role --reachable-from nginx").exits(2).says(&["nothing to check"]);
    site.run("check ENV/docs").exits(2).says(&["nothing to check", "--modulepath"]);
    site.run("check ENV/environment.conf").exits(2).says(&["not a directory", "check ENV /"]);
    site.run("check ENV/absent").exits(2).says(&["absent"]);
}

#[test]
fn a_module_or_a_directory_of_modules_is_checked_as_one() {
    let site = roles();
    site.run("check ENV/modules").exits(1).says(&[
        "directory of modules",
        "checked 2 files",
        "2 problems",
    ]);
    site.run("check ENV/modules/nginx").exits(1).says(&[
        "is a module",
        "checked 2 files",
        "2 problems",
    ]);
    site.run("check ENV/site/profile").exits(0).says(&["is a module", "checked 1 file"]);
    site.write("checkout/puppet-web/manifests/init.pp", "class web { include web::a, gone }");
    site.write("checkout/puppet-web/manifests/a.pp", "class web::a {}");
    site.run("check ENV/checkout/puppet-web").exits(2).says(&["single module", "onceload check"]);
}

#[test]
fn a_module_with_no_metadata_or_init_pp_is_known_by_what_it_defines() {
    let site = Site::new(&[
        ("role/manifests/web.pp", "class role::web {}"),
        ("tools/manifests/net/route.pp", "define tools::net::route {}"),
        ("staging/manifests/nodes.pp", "class staging {} define nodes {}"),
    ]);
    site.run("check ENV/role").exits(0).says(&["is a module", "checked 1 file"]);
    site.run("check ENV/tools").exits(0).says(&["is a module", "checked 1 file"]);
    assert_eq!(site.run("check ENV/staging").exits(0).err, "");
}

#[test]
#[cfg(unix)]
fn any_part_of_an_environment_is_checked_within_it() {
    let site = Site::new(&[
        ("environment.conf", "modulepath = site:modules"),
        ("manifests/site.pp", "include role::web"),
        ("site/role/manifests/web.pp", "class role::web { include web, linked }"),
        ("modules/web/manifests/init.pp", "class web { gone() }"),
        ("../linked-1.0/manifests/init.pp", "class linked { include role::web }"),
    ]);
    site.link("modules/linked", "../../linked-1.0");
    for part in [
        "site",
        "site/role/manifests/",
        "site/role/manifests/web.pp",
        "modules/web/../../site",
        "manifests",
        "modules/linked",
    ] {
        let check = site.run(&format!("check ENV/{part}"));
        check.exits(0).says(&["checking it there", "checked 1 file"]);
    }
    site.run("check ENV/modules/linked manifests").exits(0).says(&["checked 1 file"]);
    site.run("check ENV/modules").exits(1).says(&["checked 2 files", "1 problem"]);

    site.write("../bare/a/manifests/init.pp", "class a { include b }");
    site.write("../bare/b/manifests/init.pp", "class b { gone() }");
    site.run("check ENV/../bare").exits(1).says(&["as the modulepath", "checked 2 files"]);
    site.run("check ENV/../bare/a").exits(0).says(&["beside it", "checked 1 file"]);
}

#[test]
fn a_site_pp_does_not_make_a_module_an_environment() {
    let site = Site::new(&[
        ("manifests/site.pp", "include web"),
        ("modules/web/manifests/init.pp", "class web { include role::site }"),
        ("modules/web/manifests/site.pp", "define web::site() {}"),
        ("modules/role/manifests/site.pp", "class role::site { web::site { 'a': } }"),
    ]);
    site.run("check ENV/modules/web").exits(0).says(&["is a module", "checked 2 files"]);
    site.run("check ENV/modules/role").exits(0).says(&["is a module", "checked 1 file"]);
    site.remove("modules");
    assert_eq!(site.run("check ENV").exits(1).says(&["unknown class 'web'"]).err, "");
}

#[test]
#[cfg(unix)]
fn a_path_may_be_given_by_its_real_name_behind_a_link() {
    let site = roles();
    site.write("../checkout/manifests/init.pp", "class linked { gone() }");
    site.link("modules/linked", "../../checkout");
    assert_eq!(
        found(&site, " ENV/../checkout"),
        ["error unresolved modules/linked/manifests/init.pp:1:16"]
    );
}
