//! Success means all machines.

use std::fs;

use serde_json::json;

use crate::cluster::{Process, Server, eventually};
use crate::machine::{Machine, Shell, start};
use crate::support::program::wait;

/// A command that says when it has started, and runs until the file `hold` is gone.
const SLOW: [&str; 4] = [
    "--exec",
    "touch started-$ONCELOAD_ENVIRONMENT; while test -e hold; do sleep 0.05; done",
    "--exec-timeout",
    "90",
];

#[test]
#[ignore = "needs Consul"]
fn a_frozen_follower_is_missing_until_it_wakes() {
    let ((_consul, shell, one), two) = (start(), Machine::new());
    let followers = [one.follow(&shell, "one", &[]), two.follow(&shell, "two", &[])];
    shell.publish("deploy production r1");
    shell.until_current(2);

    followers[1].signal("STOP");
    shell.run("status").exits(1).says(&["two\tproduction\tr1\tmissing"]);
    shell.publish("deploy production r2");
    // This row is `behind` until the session ends.
    shell.until_status_has("two\tproduction\tr1\tmissing");
    shell.run("deploy production r2 --wait 1").exits(1).says(&["two: missing", "fleet forget"]);

    followers[1].signal("CONT");
    shell.until_current(2).says(&["two\tproduction\tr2\tcurrent"]);
}

#[test]
#[ignore = "needs Consul"]
fn a_stopped_follower_is_missing_until_it_is_forgotten() {
    let ((_consul, shell, one), two) = (start(), Machine::new());
    let (_one, mut follower) = (one.follow(&shell, "one", &[]), two.follow(&shell, "two", &[]));
    shell.until_current(2);
    follower.signal("TERM");
    wait(&mut follower.0);
    assert_eq!(shell.run("status").exits(1).out, "two\t-\t-\tmissing\n");
    shell.run("deploy production r1 --wait 1").exits(1).says(&["two: missing"]);

    shell.run("forget tw").exits(1).says(&["no follower has reported as \"tw\""]);
    shell.run("forget two").exits(0);
    assert_eq!(shell.until_current(1).out, "one\tproduction\tr1\tcurrent\n");
    shell.run("forget one").exits(0);
    assert_eq!(shell.until_current(1).out, "one\tproduction\tr1\tcurrent\n");
}

#[test]
#[ignore = "needs Consul"]
fn of_two_machines_with_one_name_neither_hides_the_other() {
    for is_a_copy in [false, true] {
        let ((_consul, shell, stuck), other) = (start(), Machine::new());
        let mut follower = stuck.follow(&shell, "twin", &[]);
        shell.publish("deploy production r1 --wait 90");
        if is_a_copy {
            let memory = "environments/.onceload-1-served";
            other.write(memory, &stuck.read(memory));
        }
        let _other = other.follow(&shell, "twin", &[]);
        shell.until_current(2);
        let logs = || stuck.read("log") + &other.read("log");
        eventually("a warning", || logs().contains("also reports as \"twin\"").then_some(()));

        fs::remove_dir_all(stuck.path("releases/r2")).unwrap();
        shell.publish("deploy production r2");
        let rows = ["twin\tproduction\tr1\tfailed", "twin\tproduction\tr2\tcurrent"];
        other.until_linked("production", "r2");
        shell.until_status_has(rows[0]);
        shell.until_status_has(rows[1]).says(&rows);
        follower.signal("TERM");
        wait(&mut follower.0);
        shell.until_status_has("twin\tproduction\tr1\tmissing");
        shell.run("forget twin").exits(0);
        assert_eq!(shell.until_current(1).out, "twin\tproduction\tr2\tcurrent\n");
    }
}

#[test]
#[ignore = "needs Consul"]
fn a_wait_is_for_its_own_deploy_and_no_other_environment() {
    let (_consul, shell, machine) = start();
    shell.run("deploy production r1 --wait 0.2").exits(1).says(&["no follower"]);
    let _follower = machine.follow(&shell, "one", &[]);
    shell.publish("deploy qa absent");
    shell.until_status_has("absent is absent");
    shell.publish("deploy production r2 --wait 90");
    assert_eq!(machine.link("production").unwrap(), "r2");

    let mut pipeline = shell.command("deploy production late --wait 90");
    let mut pipeline = Process::start(&mut pipeline, &machine.path("pipeline"));
    shell.until_status_has("late is absent");
    shell.publish("deploy production r3 --wait 90");
    assert_eq!(wait(&mut pipeline.0).code(), Some(1));
    assert!(machine.read("pipeline").contains("has been overtaken"));

    shell.publish("retire production --wait 90");
    assert_eq!(machine.entries(), [""; 0]);
}

#[test]
#[ignore = "needs Consul"]
fn a_wait_can_count_on_a_machine_that_has_never_reported() {
    let ((_consul, shell, one), two) = (start(), Machine::new());
    let _one = one.follow(&shell, "one", &[]);
    shell.until_current(1);
    for line in ["retire production", "deploy production r1"] {
        let ran = shell.run(&format!("{line} --wait 1 --followers 2"));
        ran.exits(1).says(&["only 1 follower is reporting, of 2"]);
        shell.run(&format!("{line} --followers 2")).exits(2).says(&["--wait"]);
    }
    let mut pipeline = shell.command("deploy production r2 --wait 90 --followers 2");
    let mut pipeline = Process::start(&mut pipeline, &one.path("pipeline"));
    one.until_linked("production", "r2");
    let _two = two.follow(&shell, "two", &[]);
    assert_eq!(wait(&mut pipeline.0).code(), Some(0));
    assert_eq!(two.link("production").unwrap(), "r2");
}

#[test]
#[ignore = "needs Consul"]
fn a_retirement_is_not_current_while_a_slow_command_keeps_the_link() {
    let (_consul, shell, machine) = start();
    let _follower = machine.follow(&shell, "one", &SLOW);
    shell.publish("deploy production r1 --wait 90");
    machine.write("hold", "");
    shell.publish("deploy qa r1");
    machine.until_exists("started-qa");
    shell.run("retire qa --wait 0.5").exits(1).says(&["one: behind"]);
    shell.run("status").exits(1).says(&["one\tqa\t-\tbehind"]);
    assert_eq!(machine.link("qa").unwrap(), "r1");

    fs::remove_file(machine.path("hold")).unwrap();
    shell.until_current(1);
    assert_eq!(machine.entries(), ["production"]);
}

/// Kills a follower while `exec` runs for `r1` and waits on the file `hold`, and then deploys `r2`.
fn kill_the_follower_during(exec: &str, shell: &Shell, machine: &Machine) {
    machine.write("hold", "");
    let follower = machine.follow(shell, "one", &["--exec", exec]);
    shell.publish("deploy production r1");
    machine.until_exists("started");
    drop(follower);
    shell.publish("deploy production r2");
}

#[test]
#[ignore = "needs Consul"]
fn a_command_dies_with_its_follower() {
    let (_consul, shell, machine) = start();
    let exec = "(while test -e hold; do touch started; sleep 0.05; done; echo $ONCELOAD_RELEASE >>ran) & wait";
    kill_the_follower_during(exec, &shell, &machine);
    let _follower = machine.follow(&shell, "one", &["--exec", "echo $ONCELOAD_RELEASE >>ran"]);
    shell.until_current(1);
    fs::remove_file(machine.path("hold")).unwrap();
    shell.roll_out("deploy production r3");
    assert_eq!(machine.read("ran"), "r2\nr3\n");
}

#[test]
#[ignore = "needs Consul"]
fn a_command_that_has_left_its_process_group_is_waited_for() {
    let (_consul, shell, machine) = start();
    // `timeout` gives its command a group of its own.
    let exec = "timeout 90 sh -c 'while test -e hold; do touch started; sleep 0.05; done; echo r1 >>ran'; true";
    kill_the_follower_during(exec, &shell, &machine);
    let flags = ["--exec", "echo $ONCELOAD_RELEASE >>ran", "--exec-timeout", "1"];
    let _follower = machine.follow(&shell, "one", &flags);
    shell.until_status_has("which an earlier one may hold");
    fs::remove_file(machine.path("hold")).unwrap();
    shell.until_current(1);
    assert!(machine.read("ran").starts_with("r1\nr2\n"));
}

#[test]
#[ignore = "needs Consul"]
fn a_follower_reports_where_sessions_must_live_longer() {
    let (consul, machine) = (Server::alone(json!({ "session_ttl_min": "90s" })), Machine::new());
    let shell = Shell::at(&consul.address());
    let _follower = machine.follow(&shell, "one", &[]);
    shell.publish("deploy production r1 --wait 90");
    let sessions = String::from_utf8(consul.get("session/list").unwrap()).unwrap();
    assert!(sessions.contains(r#""TTL":"90s""#), "{sessions}");
}
