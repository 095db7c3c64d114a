//! Wrong calls, wrong variables, and servers that are not Consul.

use std::fs;

use crate::cluster::{eventually, free_port};
use crate::machine::{Machine, Shell};
use crate::stand_in::{StandIn, reply};
use crate::support::program::run;

const SECRET: &str = "d0-n0t-sh0w";

#[test]
fn with_no_consul_every_command_but_follow_exits_with_2() {
    let address = format!("127.0.0.1:{}", free_port());
    for line in ["deploy a r1", "deploy a r1 --if-index 0", "retire a", "list", "status --wait 999"]
    {
        Shell::at(&address).run(line).exits(2).says(&["cannot reach Consul", &address]);
    }
    let machine = Machine::new();
    let mut follower = machine.follow(&Shell::at(&address), "one", &[]);
    machine.until_logged("still serving, but not watching for deploys: cannot reach Consul");
    follower.signal("TERM");
    assert_eq!(crate::support::program::wait(&mut follower.0).code(), Some(0));
}

#[test]
fn what_is_not_allowed_is_refused_before_anything_is_sent() {
    let consul = StandIn::with_keys("");
    for (line, why) in [
        ("deploy ../a r1", "name cannot be \"../a\""),
        ("retire a/b", "name cannot be"),
        ("deploy a ../r1", "no `..`"),
        ("deploy a /srv/r1", "relative path"),
        ("deploy a .", "names no directory"),
        ("deploy a r1 --code-id \x1b[2J", "control character"),
        ("list --prefix a/../b", "prefix cannot be"),
        ("list --prefix /", "prefix must have"),
        ("status --wait soon", "number of seconds"),
    ] {
        let ran = Shell::at(&consul.address).run(line).exits(2).says(&[why]);
        assert!(!ran.err.contains('\x1b'));
    }
    assert_eq!(*consul.requests.lock().unwrap(), [""; 0]);
}

#[test]
fn a_wrong_variable_is_named_and_not_quoted() {
    let (consul, machine) = (StandIn::with_keys(""), Machine::new());
    let file = machine.path("file");
    fs::write(&file, format!("{SECRET}\n{SECRET}")).unwrap();
    let (plain, file) = (Shell::at(&consul.address), file.to_str().unwrap());
    let tls = plain.with("CONSUL_HTTP_SSL", "true");
    for (shell, variable, value) in [
        (&plain, "CONSUL_HTTP_ADDR", &*format!("http://me:{SECRET}@{}", consul.address)),
        (&plain, "CONSUL_HTTP_ADDR", &format!("{}/?token={SECRET}", consul.address)),
        (&plain, "CONSUL_HTTP_ADDR", &format!("{}?token={SECRET}", consul.address)),
        (&plain, "CONSUL_HTTP_ADDR", &format!("ftp://{}", consul.address)),
        (&plain, "CONSUL_HTTP_ADDR", "127.0.0.1:99999"),
        (&plain, "CONSUL_HTTP_TOKEN", &format!("{SECRET}\nmore")),
        (&plain, "CONSUL_HTTP_TOKEN_FILE", SECRET),
        (&plain, "CONSUL_HTTP_TOKEN_FILE", file),
        (&plain, "CONSUL_HTTP_SSL", "yes"),
        (&plain, "CONSUL_NAMESPACE", &format!("a&token={SECRET}")),
        (&tls, "CONSUL_CACERT", file),
        (&tls, "CONSUL_CAPATH", machine.path("environments").to_str().unwrap()),
        (&tls, "CONSUL_CLIENT_KEY", file),
    ] {
        let ran = shell.with(variable, value).run("list").exits(2);
        assert!(!ran.says(&[&format!("cannot use {variable}:")]).err.contains(SECRET));
    }
}

#[test]
fn the_token_goes_in_a_header_and_is_not_shown_when_a_server_echoes_it() {
    for status in ["403 Forbidden", "502 Bad Gateway"] {
        let echo = StandIn::start(move |request| reply(status, "", request));
        let machine = Machine::new();
        fs::write(machine.path("token"), format!("\u{feff}{SECRET}\r\n")).unwrap();
        let shell = Shell::at(&format!("HTTP://{}/consul/", echo.address))
            .with("CONSUL_HTTP_TOKEN", "the-file-wins")
            .with("CONSUL_HTTP_TOKEN_FILE", machine.path("token"))
            .with("CONSUL_HTTP_AUTH", "me:pw");
        let ran = shell.run("list").exits(2).says(&["x-consul-token: [secret]"]);
        assert!(!ran.err.contains(SECRET) && !ran.err.contains("bWU6cHc="), "{}", ran.err);
        let request = &echo.requests.lock().unwrap()[0];
        assert!(request.starts_with("GET /consul/v1/kv/onceload/environments/ HTTP"));
        assert!(request.contains(SECRET) && request.contains("Basic bWU6cHc="), "{request}");
    }
}

#[test]
fn only_consuls_own_answers_are_believed() {
    let elsewhere = StandIn::with_keys("");
    for (answer, why) in [
        (reply("404 Not Found", "", "<html>"), "is this Consul's HTTP API?"),
        (reply("200 OK", "X-Consul-Index: 1\r\n", "<html>"), "not what Consul sends"),
        (reply("500 Oops", "", "No cluster leader"), "No cluster leader"),
        (reply("307 Moved", &format!("Location: http://{}/\r\n", elsewhere.address), ""), "307"),
    ] {
        let server = StandIn::start(move |_| answer.clone());
        let shell = Shell::at(&server.address).with("HTTP_PROXY", &elsewhere.address);
        shell.run("status").exits(2).says(&[why]);
    }
    assert_eq!(*elsewhere.requests.lock().unwrap(), [""; 0]);
}

#[test]
fn a_query_that_ends_early_with_no_change_is_followed_by_one_that_does_not_block() {
    let (consul, machine) = (StandIn::with_keys(""), Machine::new());
    let _follower = machine.follow(&Shell::at(&consul.address), "one", &[]);
    let blocks = eventually("four queries", || {
        let requests = consul.requests.lock().unwrap();
        let queries = requests.iter().filter(|it| it.contains("/environments/")).take(4);
        <[bool; 4]>::try_from(queries.map(|it| it.contains("&index=42")).collect::<Vec<_>>()).ok()
    });
    assert_eq!(blocks, [false, true, false, true]);
    // Consul adds up to a sixteenth, and some agents end a request after 30 seconds.
    assert!(consul.requests.lock().unwrap().iter().any(|it| it.contains("&wait=20001ms")));
}

#[test]
fn a_follower_does_not_start_on_directories_that_it_cannot_keep() {
    let machine = Machine::new();
    let shell = Shell::at(&StandIn::with_keys("").address);
    let refused = |line: &str, why| {
        run(shell.command(line).current_dir(machine.path("")), b"").exits(2).says(&[why]);
    };
    refused("follow --node a --releases nowhere --environments environments", "use nowhere");
    refused("follow --node a --releases releases --environments nowhere", "use nowhere");
    refused("follow --node a --releases . --environments environments", "must lie outside");
    refused("follow --node a/b --releases releases --environments environments", "node's name");
    let with_server =
        "follow --node a --releases releases --environments environments --puppetserver";
    refused(&format!("{with_server} puppet:8140"), "Puppet Server's URL");
    refused(&format!("{with_server} https://127.0.0.1:1 --puppetserver-cacert no"), "authority");
    let _first = machine.follow(&shell, "one", &[]);
    machine.until_logged("keeping the links");
    refused("follow --node a --releases releases --environments environments", "another follower");
}

#[test]
fn a_listing_that_consul_has_filtered_is_no_answer() {
    let headers = "X-Consul-Index: 1\r\nX-Consul-Results-Filtered-By-ACLs: true\r\n";
    let consul = StandIn::start(|_| reply("200 OK", headers, "[]"));
    for line in ["list", "status"] {
        Shell::at(&consul.address).run(line).exits(2).says(&["its ACLs hide some of the keys"]);
    }
}

#[test]
fn a_consul_that_would_not_admit_to_filtering_needs_a_token() {
    let anonymous = r#"{"AccessorID":"00000000-0000-0000-0000-000000000002"}"#;
    for (identity, status) in [
        (reply("200 OK", "", anonymous), 2),
        (reply("403 Forbidden", "", "ACL not found"), 2),
        (reply("200 OK", "", r#"{"AccessorID":"the agent's default"}"#), 0),
        (reply("401 Unauthorized", "", "ACL support disabled"), 0),
    ] {
        let consul = StandIn::start(move |request| match request.contains("/acl/token/self") {
            true => identity.clone(),
            false => {
                reply("200 OK", "X-Consul-Index: 1\r\nX-Consul-Default-ACL-Policy: deny\r\n", "[]")
            }
        });
        let shell = Shell::at(&consul.address);
        shell.run("list").exits(status);
        if status == 2 {
            shell.run("status").exits(2).says(&["with no token", "CONSUL_HTTP_TOKEN"]);
            shell.with("CONSUL_HTTP_TOKEN", SECRET).run("list").exits(0);
        }
    }
}

#[test]
fn every_request_names_the_namespace_and_the_partition() {
    let (consul, machine) = (StandIn::with_keys(""), Machine::new());
    let shell =
        Shell::at(&consul.address).with("CONSUL_NAMESPACE", "ops").with("CONSUL_PARTITION", "eu-1");
    shell.run("list").exits(0).says(&["nothing has been published"]);
    shell.run("deploy production r1").exits(2);
    let _follower = machine.follow(&shell, "one", &[]);
    machine.until_logged("not reporting");
    let requests = consul.requests.lock().unwrap().clone();
    assert!(requests.iter().all(|it| it.contains("ns=ops&partition=eu-1 HTTP")), "{requests:?}");
    let transaction = requests.iter().find(|it| it.starts_with("PUT /v1/txn?ns=")).unwrap();
    assert_eq!(transaction.matches(r#""Namespace":"ops","Partition":"eu-1""#).count(), 2);
}
