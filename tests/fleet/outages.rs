//! Consul down, frozen, emptied and restored.

use std::fs;

use serde_json::json;

use crate::cluster::Server;
use crate::machine::{Machine, Shell};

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
