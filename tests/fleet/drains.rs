//! What may be deleted beside a follower of a table.

use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use onceload::deploy::{Deployments, DrainError, Release};
use onceload::fleet::{Event, Follower};

use crate::machine::start;

#[test]
#[ignore = "needs Consul"]
fn a_release_that_is_published_and_not_yet_open_does_not_drain() {
    let (mut consul, shell, machine) = start();
    // The opener of `r3` meets the test here twice, and so keeps the follower from the next deploy.
    let gate = Arc::new(Barrier::new(2));
    let opener_gate = gate.clone();
    let table = Arc::new(Deployments::new(move |release: &Release| {
        if release.code_id() == "r3" {
            opener_gate.wait();
            opener_gate.wait();
        }
        std::io::Result::Ok(())
    }));
    let (sender, displaced) = mpsc::channel();
    let _follower = Follower::builder(&consul.fleet("onceload"), "one", machine.path("releases"))
        .on_event(move |event| {
            if let Event::Displaced(it) = event {
                drop(sender.send(it));
            }
        })
        .keep_table(table, machine.path("memory"))
        .unwrap();
    shell.publish("deploy production r1 --wait 90");
    shell.publish("deploy production r2 --wait 90");
    let old = displaced.recv_timeout(Duration::from_secs(90)).unwrap();
    old.drain(Duration::ZERO).unwrap();

    shell.publish("deploy qa r3");
    gate.wait();
    shell.publish("deploy production r1");
    let outcomes = [old.drain(Duration::ZERO), old.drain_then(Duration::ZERO, |_| ())];
    gate.wait();
    assert!(
        outcomes.iter().all(|it| matches!(it, Err(DrainError::TimedOut { .. }))),
        "{outcomes:?}"
    );
    assert!(matches!(old.drain(Duration::from_secs(90)), Err(DrainError::Served { .. })));

    shell.publish("deploy production r2 --wait 90");
    old.drain(Duration::ZERO).unwrap();
    consul.kill();
    assert!(matches!(old.drain(Duration::ZERO), Err(DrainError::TimedOut { .. })));
}
