//! `onceload.toml`.

use crate::support::site::Site;

fn site(config: &str) -> Site {
    Site::new(&[
        ("onceload.toml", config),
        ("site/web/manifests/init.pp", "class web { include secrets::db, other }"),
        ("vendor/other/manifests/init.pp", "class other {}"),
    ])
}

const CONFIG: &str = "modulepath = ['site', 'vendor']\nignore = ['secrets::*']";

#[test]
fn every_command_reads_it_unless_told_not_to() {
    let site = site(CONFIG);
    site.run("check ENV").exits(0).says(&["checked 2 files"]);
    site.run("check ENV/site/web").exits(0).says(&["checking it there", "checked 1 file"]);
    site.run("which ENV class other").exits(0);
    site.run("refs ENV").exits(0).says(&["vendor/other"]);
    site.run("which ENV class other --no-config").exits(1);
}

#[test]
fn the_sample_of_version_1_is_read() {
    let site = site(include_str!("../fixtures/formats/onceload-v1.toml"));
    site.write("known.txt", "onceload baseline 1\n");
    site.write("site/old/manifests/init.pp", "class old {");
    site.write("site/web/manifests/init.pp", "class web { include secrets::db, other, $kernel }");
    let rows = site.run("check ENV").exits(0).json();
    assert_eq!(rows.len(), 2, "{rows:?}");
    assert_eq!(rows[0]["code"], "dynamic");
    assert_eq!(rows[1]["files"], 2);
    assert_eq!(site.run("link ENV").json()[0]["threads"], 3);
}

#[test]
fn a_flag_replaces_its_key() {
    let site = site(&format!("{CONFIG}\njson = true\nno-index = true\nthreads = 3"));
    site.run("check ENV --ignore other").exits(1).says(&["secrets::db"]);
    site.run("check ENV --modulepath site").exits(1).says(&["class 'other'"]);
    assert_eq!(site.run("check ENV --assume-unchanged").json()[0]["type"], "summary");
    assert!(site.run("check ENV --format text").exits(0).out.starts_with("checked"));
    assert_eq!(site.run("link ENV").json()[0]["threads"], 3);
    assert_eq!(site.run("link ENV --threads 1").json()[0]["threads"], 1);
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    for (line, cause) in [
        ("ingore = []", "unknown field `ingore`"),
        ("no_index = true", "`no-index`"),
        ("ignore = 'a'", "expected a sequence"),
        ("json = 'yes'", "expected a boolean"),
        ("threads = 0", "expected 1 to 1024"),
        ("format = 'xml'", "`sarif`"),
        ("ignore = [a]", "quoted"),
        ("write-baseline = 'a'", "unknown field"),
    ] {
        let site = site(&format!("# Shared with CI.\r\n\r\n{line}\r\n"));
        site.run("refs ENV").exits(2).says(&["onceload.toml:3: ", line, cause]);
        site.run("refs ENV --no-config").exits(0);
    }
}

#[test]
fn a_byte_order_mark_is_fine_and_another_encoding_is_named() {
    let site = site(&format!("\u{feff}{CONFIG}"));
    site.run("check ENV").exits(0);
    site.write("onceload.toml", b"\xFF\xFEj\0");
    site.run("check ENV").exits(2).says(&["onceload.toml", "UTF-8"]);
}
