//! Deploys, comparisons and transactions, as Consul judges them.

use std::sync::Mutex;

use onceload::deploy::Command;
use onceload::fleet::{Error, Fleet};
use serde_json::json;

use crate::cluster::{Server, agent};
use crate::machine::Shell;
use crate::stand_in::{StandIn, reply};
use crate::support::threads::together;

#[test]
#[ignore = "needs Consul"]
fn a_comparison_that_fails_exits_with_1_and_publishes_nothing() {
    let consul = Server::alone(json!({}));
    let shell = Shell::at(&consul.address());
    let first = shell.publish("deploy production ./web/r1/ --code-id 3f2a --if-index 0");
    shell
        .run("deploy production r2 --if-index 0")
        .exits(1)
        .says(&[&format!("deployed at {first}")]);
    shell.run("retire production --if-index 1").exits(1).says(&[&format!("it is at {first}")]);
    shell.run("deploy qa r2 --if-index 1").exits(1).says(&["does not exist"]);
    assert_eq!(shell.run("list").out, format!("production\tweb/r1\t{first}\t3f2a\n"));
    assert_eq!(shell.run("list --prefix once").exits(0).out, "");

    let again = shell.publish("deploy production web/r1 --code-id 3f2a");
    assert!(again > first);
    shell.publish(&format!("retire production --if-index {again}"));
    shell.run(&format!("deploy production r2 --if-index {again}")).exits(1).says(&["not exist"]);
    assert_eq!(shell.run("list").out, "");
    shell.publish("deploy production r2 --if-index 0");
    shell.run("deploy feature-x r2").exits(0).says(&["warning: Puppet serves"]);
    shell.run("status").exits(1).says(&["no follower"]);
}

fn published(fleet: &Fleet) -> Vec<(String, u64)> {
    let wanted = fleet.wanted().unwrap().into_iter();
    wanted.map(|it| (format!("{}={}", it.name(), it.release().unwrap_or("")), it.index())).collect()
}

#[test]
#[ignore = "needs Consul"]
fn a_transaction_is_published_whole_or_not_at_all() {
    let consul = Server::alone(json!({}));
    let fleet = consul.fleet("puppet/eu");
    let deploy = |name: &str, release| Command::deploy(name, release, release);
    let both = |b| Command::transaction([deploy("a", "r2"), b]);
    let first = fleet.publish(Command::transaction([deploy("a", "r1")]).if_index(0)).unwrap();

    let failed = |command| fleet.publish(command).unwrap_err();
    let error = failed(both(deploy("b", "r2").if_index(first)));
    assert!(matches!(error, Error::Conflict { name: Some(name), actual: 0, .. } if name == "b"));
    let error = failed(both(deploy("b", "r2")).if_index(1));
    assert!(matches!(error, Error::Conflict { name: None, actual, .. } if actual == first));
    assert!(matches!(failed(both(Command::retire("a"))), Error::Invalid { .. }));
    assert_eq!(published(&fleet), [("a=r1".to_owned(), first)]);

    let second = fleet.publish(both(Command::retire("b")).if_index(first)).unwrap();
    assert_eq!(published(&fleet), [("a=r2".to_owned(), second), ("b=".to_owned(), second)]);
    assert_eq!(fleet.index().unwrap(), second);

    let many = |count| Command::transaction((0..count).map(|n| deploy(&format!("e{n}"), "r1")));
    assert!(failed(many(64)).to_string().contains("room for 63"));
    fleet.publish(many(63)).unwrap();
    assert_eq!(published(&fleet).len(), 65);

    fleet.publish(Command::retire("a")).unwrap();
    let race = |n: usize| fleet.publish(Command::deploy("a", n.to_string(), "").if_index(0));
    let (won, lost): (Vec<_>, Vec<_>) = together(8, race).into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1);
    assert!(lost.iter().all(|it| matches!(it, Err(Error::Conflict { .. }))), "{lost:?}");
}

/// Passes requests on to `consul`. It answers the first with the statuses of `script`, and passes
/// those on only where that says `true`. An empty status is Consul's own answer.
fn proxy(consul: &Server, script: Vec<(&'static str, bool)>) -> StandIn {
    let (address, script) = (consul.address(), Mutex::new(script.into_iter()));
    StandIn::start(move |request| {
        let (status, is_passed_on) = script.lock().unwrap().next().unwrap_or(("", true));
        if !is_passed_on {
            return reply(status, "", "");
        }
        let words: Vec<_> = request.splitn(3, ' ').collect();
        let url = format!("http://{address}{}", words[1]);
        let body = request.rsplit('\n').next().unwrap();
        let request = ureq::http::Request::builder().method(words[0]).uri(url).body(body).unwrap();
        let agent = agent();
        let request = agent.configure_request(request).http_status_as_error(false).build();
        let mut answer = agent.run(request).unwrap();
        let own = answer.status().to_string();
        let status = if status.is_empty() { &own } else { status };
        reply(status, "X-Consul-Index: 1\r\n", &answer.body_mut().read_to_string().unwrap())
    })
}

#[test]
#[ignore = "needs Consul"]
fn a_busy_consul_is_asked_again_and_no_command_is_published_twice() {
    let consul = Server::alone(json!({}));
    let scripts = [
        (vec![("429 Slow down", false), ("", true), ("", true), ("503 Later", false)], 2),
        (vec![("", true), ("429 Slow down", false)], 2),
        (vec![("", true), ("503 Later", true), ("429 Slow down", false)], 1),
    ];
    for (number, (script, writes)) in scripts.into_iter().enumerate() {
        let proxy = proxy(&consul, script);
        let line = format!("deploy e{number} r1 --if-index 0");
        let index = Shell::at(&proxy.address).publish(&line);
        assert_eq!(published(&consul.fleet("onceload"))[number], (format!("e{number}=r1"), index));
        let requests = proxy.requests.lock().unwrap();
        assert_eq!(requests.iter().filter(|it| it.starts_with("PUT")).count(), writes);
    }
    for (status, requests) in [("500 Oops", 1), ("429 Slow down", 8)] {
        let proxy = proxy(&consul, vec![(status, false); 99]);
        Shell::at(&proxy.address).run("retire e0").exits(2).says(&[&status[..3]]);
        assert_eq!(proxy.requests.lock().unwrap().len(), requests);
    }

    // The pauses take at least 0.1, 0.2, 0.4, 0.8 and 1.6 seconds. A slow machine only asks less often.
    let proxy = proxy(&consul, [vec![("", true)], vec![("500 Oops", false); 99]].concat());
    Shell::at(&proxy.address).run("retire e0 --wait 3").exits(2).says(&["500"]);
    assert!(proxy.requests.lock().unwrap().len() <= 7);
}
