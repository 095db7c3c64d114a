//! The formats of `check` that CI services read.

use serde_json::{Value, json};

use crate::support::program::run;
use crate::support::site::Site;

fn document(site: &Site, format: &str) -> Value {
    let ran = site.run(&format!("check ENV --format {format}")).says(&["checked "]);
    serde_json::from_str(&ran.out).unwrap()
}

#[test]
fn sarif_has_each_diagnostic_with_its_rule_and_place() {
    let site = Site::new(&[("manifests/a é#.pp", "\nnotice('é', warn())\ninclude '[a](b){0}'")]);
    let log = document(&site, "sarif");
    let run = &log["runs"][0];
    assert_eq!(log["version"], "2.1.0");
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!(Vec::from_iter(rules.iter().map(|rule| &rule["id"])), ["unresolved"]);
    let result = &run["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["unresolved", "error"]);
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": { "uri": "manifests/a%20%C3%A9%23.pp" },
            "region": { "startLine": 2, "startColumn": 13, "endColumn": 17 },
        })
    );
    let text = run["results"][1]["message"]["text"].as_str().unwrap();
    assert!(text.contains(r"\[a\](b){{0}}"), "{text}");
}

#[test]
fn gitlab_fingerprints_differ_within_a_run_and_survive_moved_lines() {
    let site = Site::new(&[("manifests/site.pp", "gone()\ngone()")]);
    let before = document(&site, "gitlab");
    site.write("manifests/site.pp", "\n\nother()\ngone() gone()");
    let after = document(&site, "gitlab");
    assert_eq!(
        after[1]["location"],
        json!({ "path": "manifests/site.pp", "lines": { "begin": 4 } })
    );
    assert_eq!([&after[1]["severity"], &after[1]["check_name"]], ["major", "unresolved"]);
    assert_ne!(before[0]["fingerprint"], before[1]["fingerprint"]);
    assert_eq!(before[0]["fingerprint"], after[1]["fingerprint"]);
    assert_eq!(before[1]["fingerprint"], after[2]["fingerprint"]);
}

#[test]
fn a_clean_site_gives_a_document_too() {
    let site = Site::example();
    assert_eq!(document(&site, "gitlab"), json!([]));
    assert_eq!(document(&site, "sarif")["runs"][0]["results"], json!([]));
}

#[test]
#[cfg(unix)]
fn a_service_gets_paths_from_the_top_of_its_checkout_and_an_editor_from_here() {
    let site = Site::new(&[("manifests/site.pp", "gone()")]);
    site.link("../linked", ".");
    for variable in ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"] {
        let check = |format| {
            let mut command = site.command(&format!("check . --format {format}"));
            run(command.current_dir(&site.root).env(variable, site.path("../linked/")), b"")
        };
        check("github").says(&["file=env/manifests/site.pp,"]);
        check("sarif").says(&[r#""uri":"env/manifests/site.pp""#]);
        check("gitlab").says(&[r#""path":"env/manifests/site.pp""#]);
        check("text").says(&["--> manifests/site.pp"]);
    }
}

#[test]
fn colour_can_be_forced_on_text_alone() {
    let site = Site::new(&[("manifests/site.pp", "gone()")]);
    let has_colour = |format: &str, no_color| {
        let mut command = site.command(&format!("check ENV --format {format}"));
        run(command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color), b"").out.contains('\x1b')
    };
    assert!(has_colour("text", ""));
    assert!(!has_colour("text", "1") && !has_colour("github", "") && !has_colour("json", ""));
}
