//! Consul down, frozen, emptied and restored.

use std::fs;

use serde_json::json;

use crate::cluster::Server;
use crate::machine::{Machine, Shell, start};

#[test]
#[ignore = "needs Consul"]
fn a_follower_outlasts_a_consul_that_is_emptied_down_and_replaced() {
    let (mut consul, machine) = (Server::alone(json!({})), Machine::new());
    let shell = Shell::at(&consul.address());
    let follower = machine.follow(&shell, "one", &[]);
    shell.roll_out("deploy production r1");

    consul.request("DELETE", "kv/onceload?recurse", b"").unwrap();
    shell.until_status_has("one\tproduction\tr1\tunlisted");
    shell.roll_out("deploy production r3");

    consul.kill();
    drop(follower);
    fs::remove_file(machine.path("log")).unwrap();
    let _follower = machine.follow(&shell, "one", &[]);
    machine.until_logged("not watching for deploys");
    assert_eq!(machine.link("production").unwrap(), "r3");

    fs::remove_dir_all(consul.path("data")).unwrap();
    consul.start();
    consul.wait_until_ready();
    shell.until_status_has("one\tproduction\tr3\tunlisted");
    shell.roll_out("deploy production r2");
    assert_eq!(machine.link("production").unwrap(), "r2");
    machine.until_logged("watching for deploys again");
}

#[test]
#[ignore = "needs Consul"]
fn a_consul_that_does_not_answer_is_given_up_on() {
    let (consul, machine) = (Server::alone(json!({})), Machine::new());
    let shell = Shell::at(&consul.address());
    let _follower = machine.follow(&shell, "one", &[]);
    shell.roll_out("deploy production r1");

    consul.process.as_ref().unwrap().signal("STOP");
    shell.run("status").exits(2).says(&["no answer within"]);
    machine.until_logged("no answer within");
    assert_eq!(machine.link("production").unwrap(), "r1");
    consul.process.as_ref().unwrap().signal("CONT");
    consul.wait_until_ready();
    shell.roll_out("deploy production r2");
}

#[test]
#[ignore = "needs Consul"]
fn a_follower_holds_what_it_serves_when_consul_goes_back_to_a_backup() {
    for is_import in [false, true] {
        let (consul, shell, machine) = start();
        let follower = machine.follow(&shell, "one", &[]);
        for name in ["production", "old", "same"] {
            shell.publish(&format!("deploy {name} r1 --wait 90"));
        }
        let export = |name| (name, consul.get(&format!("kv/onceload/environments/{name}?raw")));
        let (snapshot, keys) = (consul.get("snapshot").unwrap(), ["production", "old"].map(export));
        shell.publish("deploy production r2 --wait 90");
        shell.publish("retire old --wait 90");

        if is_import {
            for (name, value) in keys {
                consul.put(&format!("kv/onceload/environments/{name}"), value.unwrap());
            }
        } else {
            consul.put("snapshot", snapshot);
        }
        let is_held = || {
            machine.until_logged("old is not current: its key is older");
            machine.until_logged("production is not current: its key is older");
            shell.until_status_has("old\t-\tfailed: its key is older");
            shell.until_status_has("production\tr2\tfailed: its key is older").says(&["backup"]);
            shell.until_status_has("same\tr1\tcurrent");
            assert_eq!(machine.entries(), ["production", "same"]);
            assert_eq!(machine.link("production").unwrap(), "r2");
        };
        is_held();
        drop(follower);
        machine.write("log", "");
        let _follower = machine.follow(&shell, "one", &[]);
        is_held();

        shell.publish("deploy production r1 --wait 90");
        shell.until_status_has("old\t-\tfailed");
        shell.roll_out("retire old");
    }
}

#[test]
#[ignore = "needs Consul"]
fn a_backups_report_does_not_vouch_for_a_dead_follower() {
    let (consul, shell, machine) = start();
    let follower = machine.follow(&shell, "one", &[]);
    shell.roll_out("deploy production r1");
    let backup = consul.get("snapshot").unwrap();
    shell.roll_out("deploy production r2");
    drop(follower);
    consul.put("snapshot", backup);
    assert_eq!(shell.run("status").exits(1).out, "one\tproduction\tr1\tmissing\n");
}
