//! `fleet follow`, with a Consul that works.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::machine::start;
use crate::support::program::{run, wait};

#[test]
#[ignore = "needs Consul"]
fn links_follow_deploys_and_the_command_sees_values_only_as_variables() {
    let (_consul, shell, machine) = start();
    let exec = r#"echo "$ONCELOAD_ENVIRONMENT,$ONCELOAD_RELEASE,$ONCELOAD_CODE_ID" >>ran
        test "$(readlink "environments/$ONCELOAD_ENVIRONMENT")" = "$ONCELOAD_RELEASE_DIR""#;
    shell.publish("deploy production r1");
    let mut follower = machine.follow(&shell, "one", &["--exec", exec]);
    assert_eq!(shell.run("status --wait 90").exits(0).out, "one\tproduction\tr1\tcurrent\n");
    shell.run("status --followers 2").exits(1).says(&["only 1 follower is reporting, of 2"]);

    let odd = "it's $(touch x); é";
    machine.add(odd, &[("modules/ntp/manifests/init.pp", "class ntp {}")]);
    run(shell.command("deploy qa --code-id `touch${IFS}x`").arg(odd), b"").exits(0);
    machine.until_linked("qa", odd);
    shell.roll_out("deploy production r1");
    shell.roll_out("retire qa");
    assert_eq!(machine.entries(), ["production"]);
    let row = json!({ "node": "one", "name": "production", "release": "r1", "state": "current" });
    assert_eq!(shell.run("status --json").json(), [row]);

    follower.signal("TERM");
    assert_eq!(wait(&mut follower.0).code(), Some(0));
    shell.run("status").exits(1).says(&["one\tproduction\tr1\tmissing"]);
    let _follower = machine.follow(&shell, "one", &["--exec", exec]);
    shell.run("status --wait 90").exits(0);
    let ran = format!("production,r1,r1\nqa,{odd},`touch${{IFS}}x`\nproduction,r1,r1\nqa,,\n");
    assert_eq!(machine.read("ran"), ran);
    assert!(!machine.path("x").exists());
}

#[test]
#[ignore = "needs Consul"]
fn a_bad_release_leaves_the_old_one_and_an_absent_one_is_taken_when_it_comes() {
    let (_consul, shell, machine) = start();
    let _follower = machine.follow(&shell, "one", &[]);
    shell.roll_out("deploy production r1");
    let site = ("manifests/site.pp", "");
    let cases: [(&[_], _); 8] = [
        (&[], "it is empty"),
        (&[(".git/HEAD", ""), ("modules/README", ""), ("environment.conf", "")], "it is empty"),
        (&[("manifests/site.pp", "node default {")], "site.pp"),
        (&[site, ("environment.conf", "[main")], "environment.conf"),
        (&[site, ("modules/ntp/metadata.json", "[1]")], "metadata.json"),
        (&[site, ("manifests/more.pp", "class {")], "more.pp"),
        (&[site, ("hiera.yaml", "version: 5\nhierarchy: [")], "hiera.yaml"),
        (
            &[
                ("elsewhere/ntp/manifests/init.pp", ""),
                ("onceload.toml", "modulepath = ['elsewhere']"),
            ],
            "it is empty",
        ),
    ];
    for (number, (files, why)) in cases.into_iter().enumerate() {
        machine.add(&format!("bad{number}"), files);
        shell.publish(&format!("deploy production bad{number}"));
        let row = format!("one\tproduction\tr1\tfailed: the release bad{number} is refused");
        shell.until_status_has(&row).says(&[why]);
    }
    for (release, sign) in [("13:48", ":"), ("r[1]", "["), ("{a,b}", "{"), ("$commit/a", "$")] {
        machine.add(release, &[site]);
        shell.publish(&format!("deploy production {release}"));
        shell.until_status_has(&format!("r1\tfailed: the release {release} is refused: Puppet cannot compile from a path with `{sign}`"));
    }
    symlink(machine.path("environments"), machine.path("releases/out")).unwrap();
    shell.publish("deploy production out");
    shell.until_status_has("leads outside");

    shell.publish("deploy production late");
    shell.publish("deploy qa r2");
    shell.until_status_has("qa\tr2\tcurrent").says(&["production\tr1\tfailed", "late is absent"]);
    assert_eq!(machine.link("production").unwrap(), "r1");
    // Neither fault stops every compile.
    let faults = [("modules/ntp/manifests/init.pp", "class {"), ("onceload.toml", "what")];
    machine.add("late", &faults);
    shell.run("status --wait 90").exits(0).says(&["production\tlate\tcurrent"]);
}

#[test]
#[ignore = "needs Consul"]
fn with_check_a_release_must_pass_as_its_own_settings_have_it() {
    let (_consul, shell, machine) = start();
    let _follower = machine.follow(&shell, "one", &["--check"]);
    let site = ("manifests/site.pp", "\nnode 'db' { include passwords }");
    machine.add("fails", &[site]);
    machine.add("passes", &[site, ("onceload.toml", "ignore = ['passwords::*']")]);
    shell.publish("deploy production fails");
    shell.until_status_has("production\t-\tfailed").says(&["manifests/site.pp:2", "passwords"]);
    assert_eq!(machine.entries(), [""; 0]);
    shell.roll_out("deploy production passes");
}

#[test]
#[ignore = "needs Consul"]
fn the_follower_touches_only_its_own_links_and_mends_them() {
    let (consul, shell, machine) = start();
    let place = |name| machine.path("environments").join(name);
    fs::create_dir(place("directory")).and(fs::write(place("file"), "mine")).unwrap();
    fs::write(place("directory/.keep"), "").unwrap();
    symlink(machine.path("environments/directory"), place("link")).unwrap();
    symlink("../releases/r2", place("production")).unwrap();
    let _follower = machine.follow(&shell, "one", &[]);
    shell.until_status_has("production\tr2\tunlisted");

    for name in ["directory", "file", "link"] {
        for line in [format!("deploy {name} r1"), format!("retire {name}")] {
            shell.publish(&line);
            shell.until_status_has(&format!("{name}\t-\tfailed: {}", place(name).display()));
        }
    }
    let value = r#"{"version":1,"deploy":{"release":"r1","code_id":""}}"#;
    consul.put("kv/onceload/environments/directory/inner", value);
    consul.put("kv/onceload/environments/", "");
    shell.until_status_has("directory/inner\t-\tfailed");
    assert_eq!(machine.entries(), ["directory", "file", "link", "production"]);
    assert_eq!(fs::read_dir(place("link")).unwrap().count(), 1);
    assert_eq!(machine.read("environments/file"), "mine");

    shell.publish("deploy production r1");
    machine.until_linked("production", "r1");
    fs::remove_file(place("production")).unwrap();
    machine.until_linked("production", "r1");
    fs::remove_dir_all(machine.path("releases/r1")).unwrap();
    shell.until_status_has("production\t-\tfailed: the release");
}

#[test]
#[ignore = "needs Consul"]
fn the_empty_directory_that_puppet_makes_blocks_neither_a_deploy_nor_a_retirement() {
    let (_consul, shell, machine) = start();
    let _follower = machine.follow(&shell, "one", &[]);
    for release in ["r1", "r2"] {
        fs::create_dir(machine.path("environments/production")).unwrap();
        shell.until_current(1);
        shell.publish(&format!("deploy production {release} --wait 90"));
        assert_eq!(machine.link("production").unwrap(), release);
        shell.publish("retire production --wait 90");
    }
}

#[test]
#[ignore = "needs Consul"]
fn a_command_that_fails_or_hangs_is_reported_and_run_again_even_after_a_crash() {
    let (_consul, shell, machine) = start();
    let follower = machine.follow(&shell, "one", &["--exec", "exit 3"]);
    shell.publish("deploy production r1");
    shell.until_status_has("production\tr1\tfailed: the link is switched").says(&["status: 3"]);
    drop(follower);

    let hangs = ["--exec", "test -e go || sleep 999", "--exec-timeout", "0.5"];
    let _follower = machine.follow(&shell, "one", &hangs);
    shell.until_status_has("it ran for more than 0.5 s");
    fs::write(machine.path("go"), "").unwrap();
    shell.run("status --wait 90").exits(0);
    assert_eq!(machine.entries(), ["production"]);
}
