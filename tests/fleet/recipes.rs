//! The manual's pipeline and unit, run as they are written but for their paths.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::cluster::{Process, Server};
use crate::machine::{Machine, start};
use crate::support::program::{PROGRAM, run};

const MANUAL: &str = include_str!("../../docs/fleet.md");
const CONTRIB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/contrib/puppetserver");

/// The manual's text from `start` to `end`, with the paths of a compiler moved into `machine`.
fn quote(start: &str, end: &str, machine: &Machine) -> String {
    let text = MANUAL.split_once(start).expect(start).1.split_once(end).expect(end).0;
    let root = machine.path("").display().to_string();
    let text = text.replace("/srv/puppet/", &root).replace("/etc/puppet/code/", &root);
    text.replace("/usr/share/puppet/", &format!("{root}packaged/"))
}

/// Runs `script` in `machine`, with `$ONCELOAD` for the program.
fn shell_with(script: &str, machine: &Machine, consul: &Server) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(machine.path(""));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("CONSUL_HTTP_ADDR", consul.address()).env("ONCELOAD", PROGRAM);
    command
}

#[test]
#[ignore = "needs Consul"]
fn the_unit_finds_global_modules_and_a_branch_at_productions_commit_is_another_release() {
    let (consul, shell, machine) = start();
    let build = |environment: &str, text: &str, mode| {
        let file = machine.path(&format!("build/{environment}/manifests/site.pp"));
        fs::create_dir_all(file.parent().unwrap()).and(fs::write(&file, text)).unwrap();
        fs::set_permissions(file, Permissions::from_mode(mode)).unwrap();
    };
    for (folder, name) in [("modules", "a"), ("packaged/modules", "b")] {
        fs::create_dir_all(machine.path(&format!("{folder}/{name}/manifests"))).unwrap();
        machine.write(&format!("{folder}/{name}/manifests/init.pp"), &format!("class {name} {{}}"));
        // A fault of a global module is not the release's.
        let unused = format!("class {name}::unused {{ include absent }}");
        machine.write(&format!("{folder}/{name}/manifests/unused.pp"), &unused);
    }
    let unit = quote("ExecStart=/usr/local/bin/onceload", "--puppetserver ", &machine);
    let unit = format!("exec \"$ONCELOAD\" {unit} --node one");
    let _follower = Process::start(&mut shell_with(&unit, &machine, &consul), &machine.path("log"));

    let tools = r#"compilers=one commit=3f2a
        onceload() { "$ONCELOAD" "$@"; }
        puppet() { :; }
        rsync() { shift $(($# - 2)); cp -R "$1." "${2#one:}"; }"#;
    let pipeline = quote("```sh\nset -e\n", "```", &machine);
    for (environment, text, mode) in [
        ("production", "include a, b", 0o755),
        ("branch", "include b", 0o755),
        ("chmod", "include a, b", 0o644),
    ] {
        build(environment, text, mode);
        let script = format!("set -e\n{tools}\nenvironment={environment}\n{pipeline}");
        run(&mut shell_with(&script, &machine, &consul), b"").exits(0);
    }
    assert_eq!(machine.read("environments/production/manifests/site.pp"), "include a, b");
    assert_ne!(machine.link("production"), machine.link("chmod"));
    shell.run("list").exits(0).says(&["\t3f2a\n"]);

    // Nothing sets it apart from a release whose modules are all global, but that it has no settings.
    machine.add("empty", &[("README", "")]);
    shell.publish("deploy production empty");
    shell.until_status_has("it is empty");
}

#[test]
#[ignore = "needs Consul"]
fn a_second_fleet_serves_the_branches_beside_production() {
    let ((consul, shell, main), second) = (start(), Machine::new());
    let _main = main.follow(&shell, "main", &[]);
    let _second = second.follow(&shell, "second", &["--prefix", "branches"]);
    let start = "keeps their whole `environments` folder:\n\n```sh\n";
    let commands = quote(start, "```", &main);
    let commands = commands.replace("followers 10", "followers 1");
    let commands = commands.replace("followers 2", "followers 1");
    let tools = r#"release=r1 branch_release=r2; onceload() { "$ONCELOAD" "$@"; }"#;
    run(&mut shell_with(&format!("set -e\n{tools}\n{commands}"), &main, &consul), b"").exits(0);
    assert_eq!(main.entries(), ["production"]);
    assert_eq!(second.link("production").unwrap(), "r1");
    assert_eq!(second.link("fix_ntp").unwrap(), "r2");
}

#[test]
fn the_scripts_for_static_catalogs_take_any_release_and_lead_out_of_none() {
    let machine = Machine::new();
    let script = |name: &str, arguments: &[&str]| {
        let mut command = Command::new(Path::new(CONTRIB).join(name));
        command.env("ONCELOAD_RELEASES", machine.path("releases/"));
        run(command.env("ONCELOAD_ENVIRONMENTS", machine.path("environments")).args(arguments), b"")
    };
    let (file, link) = ("modules/a/files/a b", machine.path("environments/production"));
    for release in ["3f2a", "v1.2.0", "production/abc", "-n é:2e\\n%s"] {
        machine.add(release, &[(file, release)]);
        std::os::unix::fs::symlink(machine.path("releases").join(release), &link).unwrap();
        let id = script("code-id", &["production"]).exits(0).out.trim_end().to_owned();
        assert!(id.chars().all(|c| c.is_ascii_alphanumeric() || "_-:;".contains(c)), "{id}");
        fs::remove_file(&link).unwrap();
        assert_eq!(script("code-content", &["production", &id, file]).exits(0).out, release);
    }

    fs::create_dir(&link).and(fs::write(link.join("own"), "mine")).unwrap();
    let id = script("code-id", &["production"]).exits(0).out;
    assert_eq!(script("code-content", &["production", id.trim_end(), "own"]).out, "mine");
    for [environment, id, path] in [
        ["production", "3f2a", "../../environments/production/own"],
        ["production", ":2e:2e:2freleases:2f3f2a", file],
        ["production", "3f2a:2fmodules", "a/files/a b"],
        ["production", "../releases/3f2a", file],
        ["../releases/3f2a", ";", file],
    ] {
        assert_eq!(script("code-content", &[environment, id, path]).exits(1).out, "");
    }
}
