//! What an earlier release stored, in Consul and on a follower's disk, must still be read whole.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use onceload::deploy::{Deployments, Release};
use onceload::fleet::{Error, Fleet, Follower, Seal};

use crate::cluster::{eventually, free_port};
use crate::machine::{Machine, Shell, start};
use crate::stand_in::StandIn;

const KEYS_V1: &str = include_str!("../fixtures/formats/fleet-keys-v1.tsv");
const MEMORY_V1: &str = include_str!("../fixtures/formats/fleet-memory-v1.json");
/// The same version, with the fields that came with seals.
const SEALED_MEMORY_V1: &str = include_str!("../fixtures/formats/fleet-memory-v1-sealed.json");
const SEAL_V1: &str = include_str!("../fixtures/formats/fleet-seal-v1.json");
/// These two are what one fleet stored while `qa` waited for a release. It had a Puppet Server.
const SEALED_KEYS_V1: &str = include_str!("../fixtures/formats/fleet-keys-v1-sealed.tsv");
const LINKS_MEMORY_V1: &str = include_str!("../fixtures/formats/fleet-memory-v1-links.json");

/// Adds the release that the samples of a seal and of a sealed memory describe.
fn add_sample(machine: &Machine) {
    machine.add(
        "web/91cc",
        &[("manifests/site.pp", "include ntp\n"), ("bin/version", "é"), ("a b", "")],
    );
    let path = |path| machine.path("releases/web/91cc").join(path);
    fs::create_dir(path("modules")).and(symlink("../a b", path("bin/link"))).unwrap();
    fs::set_permissions(path("bin/version"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(path(".onceload-seal"), SEAL_V1).unwrap();
}

#[test]
fn a_seal_of_version_1_matches_its_release() {
    let machine = Machine::new();
    add_sample(&machine);
    Seal::verify(machine.path("releases/web/91cc")).unwrap();
    assert!(restore(&machine, SEALED_MEMORY_V1).unwrap().pin("production").is_some());
    machine.write("releases/web/91cc/a b", "other");
    machine.seal("web/91cc");
    assert!(restore(&machine, SEALED_MEMORY_V1).unwrap().pin("production").is_none());
}

#[test]
#[ignore = "needs Consul"]
fn what_was_served_with_no_seal_goes_on_being_served_and_nothing_else_is_taken_without_one() {
    let (consul, shell, machine) = start();
    let unseal =
        |release| fs::remove_file(machine.path(&format!("releases/{release}/.onceload-seal")));
    unseal("r1").and(unseal("r2")).unwrap();
    symlink(machine.path("releases/r1"), machine.path("environments/production")).unwrap();
    let key = r#"{"version":1,"deploy":{"release":"r1","code_id":"r1"},"change":{"id":"0c1d5e9a33f2b647"}}"#;
    consul.put("kv/onceload/environments/production", key);
    for _ in 0..2 {
        let _follower = machine.follow(&shell, "one", &["--exec", "touch ran"]);
        shell.until_current(1).says(&["production\tr1\tcurrent"]);
    }
    assert!(!machine.path("ran").exists());

    let _follower = machine.follow(&shell, "one", &[]);
    for release in ["r2", "r1"] {
        shell.publish(&format!("deploy production {release}"));
        shell.until_status_has(&format!(
            "r1\tfailed: the release {release} is refused: it has no seal"
        ));
    }
    machine.seal("r1");
    shell.until_current(1);
}

#[test]
fn the_keys_of_version_1_are_read() {
    for (keys, list, status) in [
        (
            KEYS_V1,
            "production\tweb/91cc\t42\t91cc\nqa\t77aa\t42\t77aa\n",
            "compiler1\tproduction\tweb/91cc\tcurrent\n\
             compiler1\tqa\t3f2a\tfailed: the release /srv/releases/77aa is absent\n\
             compiler2\tproduction\t3f2a\tfailed: Consul refused the token\n\
             compiler2\tqa\t-\tfailed: Consul refused the token\n",
        ),
        (
            SEALED_KEYS_V1,
            "production\tweb/91cc\t22\t91cc\nqa\t77aa\t26\t77aa\n",
            "server\tproduction\tweb/91cc\tcurrent\n\
             server\tqa\t3f2a\tfailed: the release /srv/releases/77aa is absent\n",
        ),
    ] {
        let shell = Shell::at(&StandIn::with_keys(keys).address);
        assert_eq!(shell.run("list").exits(0).out, list);
        assert_eq!(shell.run("status").exits(1).out, status);
    }
}

#[test]
fn a_follower_of_links_goes_on_from_the_memory_of_version_1() {
    let machine = Machine::new();
    add_sample(&machine);
    machine.add("77aa", &[("manifests/site.pp", "")]);
    symlink(machine.path("releases/web/91cc"), machine.path("environments/production")).unwrap();
    let follow_until = |keys, logged: &[&str]| {
        machine.write("environments/.onceload-1-served", LINKS_MEMORY_V1);
        let shell = Shell::at(&StandIn::with_keys(keys).address);
        let flags = ["--exec", "echo $ONCELOAD_ENVIRONMENT >>ran"];
        let _follower = machine.follow(&shell, "server", &flags);
        logged.iter().for_each(|text| machine.until_logged(text));
    };
    follow_until(SEALED_KEYS_V1, &["production serves web/91cc", "qa serves 77aa"]);
    assert_eq!(machine.read("ran"), "qa\n");
    assert!(machine.read("environments/.onceload-1-served").contains("11d16d6b05517b61"));

    // Only the memory knows this id for that of an earlier deploy.
    let backup = "environments/production\t\
        {\"version\":1,\"deploy\":{\"release\":\"r1\",\"code_id\":\"r1\"},\"change\":{\"id\":\"bb54d648602bcec3\"}}";
    follow_until(backup, &["production is not current: its key is older"]);
    assert_eq!(machine.link("production").unwrap(), "web/91cc");
}

#[test]
fn a_later_version_is_never_taken_for_current() {
    let keys = "environments/qa\t{\"version\":2}\nfollowers/new\t{\"version\":2}";
    let shell = Shell::at(&StandIn::with_keys(keys).address);
    shell.run("list").exits(1).says(&["qa: its key in Consul has format version 2"]);
    shell.run("status").exits(1).says(&["new\t-\t-\tfailed: its report has format version 2"]);
}

fn restore(machine: &Machine, memory: &str) -> Result<Arc<Deployments<()>>, Error> {
    fs::write(machine.path("memory"), memory).unwrap();
    let nowhere = format!("127.0.0.1:{}", free_port());
    let fleet = Fleet::from_variables([("CONSUL_HTTP_ADDR", nowhere)])?;
    let table = Arc::new(Deployments::new(|_: &Release| std::io::Result::Ok(())));
    let builder = Follower::builder(&fleet, "node", machine.path("releases"));
    assert!(!builder.keep_table(table.clone(), machine.path("memory"))?.is_current());
    Ok(table)
}

#[test]
fn the_memory_of_version_1_is_served_with_no_consul() {
    let machine = Machine::new();
    fs::create_dir_all(machine.path("releases/web/91cc")).unwrap();
    let pinned = restore(&machine, MEMORY_V1).unwrap().pin("production").unwrap();
    assert_eq!((pinned.code_id(), pinned.index()), ("91cc", 42));
    assert_eq!(pinned.release().path(), machine.path("releases/web/91cc"));
}

#[test]
fn a_memory_that_cannot_be_read_is_an_error_and_is_kept() {
    let machine = Machine::new();
    let cases = [
        (MEMORY_V1.replace(":1,", ":2,"), "format version 2"),
        (MEMORY_V1[..40].to_owned(), "malformed"),
        (MEMORY_V1.replace("web/", "../"), "no `..`"),
    ];
    for (memory, why) in cases {
        let error = restore(&machine, &memory).unwrap_err().to_string();
        assert!(error.contains(why) && error.contains("memory"), "{error}");
        assert_eq!(machine.read("memory"), memory);
    }
}

#[test]
fn a_switch_that_version_1_left_unfinished_is_finished() {
    let machine = Machine::new();
    machine.add("web/91cc", &[("manifests/site.pp", "")]);
    fs::remove_file(machine.path("releases/web/91cc/.onceload-seal")).unwrap();
    let link = |release, name| {
        symlink(machine.path("releases").join(release), machine.path("environments").join(name))
    };
    link("web/91cc", "production").and(link("r1", "old")).unwrap();
    fs::write(machine.path("environments/.onceload-1-unfinished-production"), "").unwrap();
    machine.add("77aa", &[("manifests/site.pp", "")]);
    link("r1", ".onceload-1-new-qa").unwrap();

    let shell = Shell::at(&StandIn::with_keys(KEYS_V1).address);
    let _follower = machine.follow(&shell, "one", &["--exec", "echo $ONCELOAD_ENVIRONMENT >>ran"]);
    eventually("all is done", || (machine.entries() == ["production", "qa"]).then_some(()));
    assert_eq!(machine.read("ran"), "old\nproduction\nqa\n");
}
