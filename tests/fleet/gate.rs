//! Releases that would break or empty every catalog, and some that only look as if they would.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::machine::{Machine, Shell, start};

const SITE: [(&str, &str); 7] = [
    ("environment.conf", "modulepath = site:vendor/*:.forge:modules"),
    (
        "hiera.yaml",
        "version: 5\ndefaults: {datadir: keys, data_hash: yaml_data}\nhierarchy:\n\
         - {name: a, paths: ['nodes/%{trusted.certname}.yaml', 'dns/%{facts.domain}/a.yaml', common.yaml]}",
    ),
    ("keys/common.yaml", "a::port: 1"),
    ("manifests/site.pp", "include a"),
    ("modules/a/hiera.yaml", "version: 5"),
    (
        "modules/a/manifests/init.pp",
        "class a($port = 0) { file { '/a': source => 'puppet:///modules/a/etc' } }",
    ),
    ("modules/a/files/etc/a.conf", ""),
];

/// Adds `SITE` with a link that leads nowhere at each of `links`.
fn add_with_links(machine: &Machine, release: &str, links: &[&str]) {
    machine.add(release, &SITE);
    for link in links {
        let path = machine.path("releases").join(release).join(link);
        drop(fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(machine.path("nowhere"), path).unwrap();
    }
    machine.seal(release);
}

/// Deploys each release to an environment of the same name, and checks why it is refused.
#[track_caller]
fn assert_refused(shell: &Shell, cases: &[(String, String)]) {
    for (release, _) in cases {
        shell.publish(&format!("deploy {release} {release}"));
    }
    for (release, why) in cases {
        let ran = shell.until_status_has(&format!("\t{release}\t-\tfailed"));
        let row = ran.out.lines().find(|row| row.contains(&format!("\t{release}\t"))).unwrap();
        assert!(row.contains(why), "{row}");
    }
}

#[test]
#[ignore = "needs Consul"]
fn a_dangling_link_is_refused_only_where_puppet_would_follow_it() {
    let (_consul, shell, machine) = start();
    let _follower = machine.follow(&shell, "one", &[]);
    let harmless = [
        "Puppetfile",
        "README",
        "README.md",
        ".cache/latest",
        "docs/latest",
        "keys/README",
        "keys/nodes/.#web1.yaml",
        "keys/nodes/README",
        "keys/nodes/web1.yaml.bak",
        "keys/notes.txt",
        "keys/unused.yaml",
        "manifests/.old/site.pp",
        "manifests/.#site.pp",
        "manifests/notes",
        "modules/README",
        "modules/a/LICENSE",
        "modules/a/examples/init.pp",
        "modules/a/files/etc/localtime",
        "modules/a/manifests/README",
        "modules/a/spec/fixtures/modules/a",
        "modules/a/tasks/init.sh",
        "modules/a/REFERENCE.md",
        "scripts/deploy.sh",
    ];
    add_with_links(&machine, "harmless", &harmless);
    shell.publish("deploy production harmless --wait 90");

    let followed = [
        ".forge",
        ".forge/b",
        "environment.conf",
        "functions",
        "hiera.yaml",
        "keys",
        "keys/common.yaml",
        "keys/dns/example.com",
        "keys/nodes",
        "keys/nodes/web1.yaml",
        "manifests",
        "manifests/more/nodes.pp",
        "modules",
        "modules/a",
        "modules/a/data",
        "modules/a/hiera.yaml",
        "modules/a/lib/puppet",
        "modules/a/manifests",
        "modules/a/manifests/init.pp",
        "modules/a/metadata.json",
        "modules/a/templates/a.epp",
        "site",
        "vendor/forge",
    ];
    let cases = followed.iter().enumerate().map(|(number, link)| {
        add_with_links(&machine, &format!("n{number}"), &[link]);
        (format!("n{number}"), format!("refused: {link} is a link that leads nowhere"))
    });
    assert_refused(&shell, &Vec::from_iter(cases));

    // Its data is read only by a global module, which the follower has not been told of.
    add_with_links(&machine, "global", &["keys"]);
    fs::remove_dir_all(machine.path("releases/global/modules")).unwrap();
    machine.seal("global");
    assert_refused(&shell, &[("global".to_owned(), "keys is a link".to_owned())]);
}

#[test]
#[ignore = "needs Consul"]
fn the_manifest_and_the_config_version_must_be_there_and_able_to_run() {
    let (_consul, shell, machine) = start();
    let _follower = machine.follow(&shell, "one", &[]);
    let add = |release: &str, settings: &str| {
        let scripts = [
            ("bin/good", "#!/usr/bin/env sh\necho 1"),
            ("bin/crlf", "#!/bin/sh\r\necho 1"),
            ("bin/foreign", "#!/usr/bin/env no-such-shell"),
        ];
        let others = [("bin/plain", "#!/bin/sh"), ("environment.conf", settings)];
        machine.add(release, &[&SITE[..], &scripts, &others].concat());
        for (script, _) in scripts {
            let path = machine.path("releases").join(release).join(script);
            fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        }
        machine.seal(release);
    };
    let passing = [
        "manifest = manifests/site.pp\nconfig_version = 'bin/good $environmentpath $environment'",
        "manifest = $codedir/site.pp\nconfig_version = $codedir/version",
        "config_version = /bin/sh $environmentpath/$environment/bin/plain",
        "manifest = $environmentpath/site.pp\nconfig_version = /bin/sh -c date",
        "config_version = bin/absent || /bin/echo 1\nmodulepath = modules:~root/no-modules\n\
         rich_data = True\nstatic_catalogs = 'false'",
        "#manifest = absent\n[other]\nconfig_version = bin/absent",
        "config_version = /usr/bin/env A=1 sh -ec date",
    ];
    for (number, settings) in passing.into_iter().enumerate() {
        add(&format!("good{number}"), settings);
        shell.publish(&format!("deploy production good{number} --wait 90"));
    }

    let failing = [
        ("manifest = site.pp", "`manifest` names \"site.pp\", which does not exist"),
        ("manifest = $environmentpath/$environment/manifests", "leaves `$environment` as it is"),
        ("modulepath = modules:~no-such-user/a", "`~no-such-user` names no local user"),
        ("static_catalogs = yes", "`static_catalogs` is \"yes\", and must be"),
        ("rich_data = true # for Deferred", "`rich_data` is"),
        ("config_version = /bin/sh bin/plain", "is not sought in the release"),
        ("config_version = /bin/sh /no/such/script", "does not exist"),
        ("config_version = /bin/sh -eu /no/such/script", "does not exist"),
        ("config_version = /usr/bin/env A=1 sh /no/such/script", "does not exist"),
        ("config_version = /usr/bin/env no-such-shell", "\"no-such-shell\" is not installed"),
        ("config_version = bin/absent $environment", "\"bin/absent\" does not exist"),
        ("config_version = git rev-parse HEAD", "\"git\" does not exist"),
        ("config_version = $environmentpath/$environment/bin/absent", "does not exist"),
        ("config_version = /bin/sh $environmentpath/$environment/bin/absent", "does not exist"),
        ("config_version = \"bin/plain\"", "is not an executable file"),
        ("config_version =", "is not an executable file"),
        ("config_version = bin/crlf", "needs the interpreter"),
        ("config_version = bin/foreign", "needs the interpreter \"no-such-shell\""),
    ];
    let cases = failing.iter().enumerate().map(|(number, (settings, why))| {
        add(&format!("n{number}"), settings);
        (format!("n{number}"), (*why).to_owned())
    });
    assert_refused(&shell, &Vec::from_iter(cases));
    add("a&b", passing[0]);
    shell.publish("deploy qa a&b");
    shell.until_status_has("cannot run from a path");

    // This leaves the seal's `digest` as it is.
    fs::set_permissions(machine.path("releases/good6/bin/good"), Permissions::from_mode(0o644))
        .unwrap();
    machine.seal("good6");
    shell.until_status_has("good6 has been replaced");
}
