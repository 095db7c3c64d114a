//! Tokens, TLS and Unix sockets, as real Consul wants them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::cluster::{ROOT_TOKEN, Server, free_port};
use crate::machine::{Machine, Shell};
use crate::support::program::run;

const MANUAL: &str = include_str!("../../docs/fleet.md");

/// The rules that the manual gives under the comment `# {role}`.
fn policy(role: &str) -> &'static str {
    let rules = MANUAL.split_once(&format!("\n# {role}\n")).expect(role).1;
    rules.split(['`', '#']).next().unwrap()
}

fn token(consul: &Server, name: &str, rules: &str) -> String {
    consul.put("acl/policy", json!({ "Name": name, "Rules": rules }).to_string());
    let token = consul.put("acl/token", json!({ "Policies": [{ "Name": name }] }).to_string());
    serde_json::from_slice::<Value>(&token).unwrap()["SecretID"].as_str().unwrap().to_owned()
}

/// A Consul that denies by default, and needs a right of its own for listing keys.
fn strict_consul() -> Server {
    let acl = json!({
        "enabled": true,
        "default_policy": "deny",
        "enable_key_list_policy": true,
        "tokens": { "master": ROOT_TOKEN, "agent": ROOT_TOKEN },
    });
    Server::alone(json!({ "primary_datacenter": "dc1", "acl": acl }))
}

#[test]
#[ignore = "needs Consul"]
fn a_token_that_sees_no_keys_or_only_some_gets_no_list_and_no_status() {
    let tokens = json!({ "master": ROOT_TOKEN, "agent": ROOT_TOKEN });
    let acl = json!({ "enabled": true, "default_policy": "deny", "tokens": tokens });
    let consul = Server::alone(json!({ "primary_datacenter": "dc1", "acl": acl }));
    let (anonymous, machine) = (Shell::at(&consul.address()), Machine::new());
    let with = |name, rules: &str| anonymous.with("CONSUL_HTTP_TOKEN", token(&consul, name, rules));
    // These are the policies of the first release's manual.
    let pipeline = with(
        "pipeline",
        &policy("A pipeline")
            .replace(r#"followers/"    { policy = "write"#, r#"followers/" { policy = "read"#),
    );
    let following = with("follower", &policy("A follower").replace("list", "read"));
    let _follower = machine.follow(&following, "one", &[]);
    pipeline.roll_out("deploy production r1");

    let narrow = with("narrow", r#"key_prefix "onceload/environments/qa" { policy = "write" }"#);
    for shell in [&anonymous, &narrow] {
        for line in ["list", "status", "forget one"] {
            shell.run(line).exits(2).says(&["refused the token"]);
        }
    }
    narrow.run("deploy qa r1 --wait 90").exits(2).says(&["refused the token"]);

    let blind = with("blind", &policy("A follower").replace("list", "deny"));
    let other = Machine::new();
    std::os::unix::fs::symlink("../releases/r2", other.path("environments/production")).unwrap();
    let _other = other.follow(&blind, "two", &[]);
    other.until_logged("production goes on serving");
    pipeline.until_status_has("two\tproduction\tr2\tbehind");
}

#[test]
#[ignore = "needs Consul"]
fn a_token_that_cannot_call_the_roll_waits_for_a_dead_followers_session_to_end() {
    let (consul, machines) = (strict_consul(), [Machine::new(), Machine::new()]);
    let root = Shell::at(&consul.address()).with("CONSUL_HTTP_TOKEN", ROOT_TOKEN);
    let (_one, two) =
        (machines[0].follow(&root, "one", &[]), machines[1].follow(&root, "two", &[]));
    root.publish("deploy production r1");
    root.until_current(2);
    let rules = r#"key_prefix "onceload/" { policy = "list" }"#;
    let reader = root.with("CONSUL_HTTP_TOKEN", token(&consul, "reader", rules));
    drop(two);
    let rows = "one\tproduction\tr1\tcurrent\ntwo\tproduction\tr1\tmissing\n";
    assert_eq!(reader.run("status").exits(1).out, rows);
}

#[test]
#[ignore = "needs Consul"]
fn the_manuals_policies_suffice_and_a_refused_token_retires_nothing() {
    let consul = strict_consul();
    let (anonymous, machine) = (Shell::at(&consul.address()), Machine::new());
    let following = token(&consul, "follower", policy("A follower"));
    let publishing = token(&consul, "pipeline", policy("A pipeline"));
    let unknown = "5ec2e700-0000-4000-8000-00000000dead";

    let pipeline = anonymous.with("CONSUL_HTTP_TOKEN", &publishing);
    let use_token = |token: &str| {
        fs::write(machine.path("new"), format!("{token}\n")).unwrap();
        fs::rename(machine.path("new"), machine.path("token")).unwrap();
    };
    use_token(&following);
    let own = anonymous.with("CONSUL_HTTP_TOKEN_FILE", machine.path("token"));
    let _follower = machine.follow(&own, "one", &[]);
    pipeline.roll_out("deploy production r1 --if-index 0");
    for shell in [&anonymous, &own, &anonymous.with("CONSUL_HTTP_TOKEN", unknown)] {
        shell.run("deploy production r2").exits(2).says(&["refused the token"]);
        shell.run("deploy production r2 --if-index 1").exits(2).says(&["refused the token"]);
    }

    // The query that is under way still has the last token, so a deploy ends it.
    use_token(unknown);
    pipeline.publish("deploy qa r1");
    machine.until_logged("not watching for deploys");
    machine.until_logged("refused the token");
    pipeline.run("deploy production r2 --wait 1").exits(1);
    assert_eq!(machine.link("production").unwrap(), "r1");

    use_token(&following);
    pipeline.roll_out("deploy production r3");
    pipeline.run("list").exits(0).says(&["production\tr3"]);
    pipeline.run("forget one").exits(0);
    let log = machine.read("log");
    assert!([&following, unknown].iter().all(|token| !log.contains(*token)), "{log}");
}

#[test]
#[ignore = "needs Consul"]
fn tls_is_verified_both_ways_and_a_unix_socket_works() {
    let machine = Machine::new();
    let file = |name: &str| machine.path(&format!("{name}.pem"));
    for line in ["ca create", "cert create -server", "cert create -cli"] {
        let mut command = Command::new("consul");
        run(command.arg("tls").args(line.split(' ')).current_dir(machine.path("")), b"").exits(0);
    }
    fs::create_dir(machine.path("trusted")).unwrap();
    fs::copy(file("consul-agent-ca"), machine.path("trusted/ca.pem")).unwrap();
    let (mut consul, port) = (Server::new(1), free_port());
    let socket = format!("unix://{}", machine.path("socket").display());
    consul.config["ports"]["https"] = json!(port);
    consul.config["addresses"] = json!({ "http": format!("127.0.0.1 {socket}") });
    consul.config["verify_incoming_https"] = json!(true);
    consul.config["ca_file"] = json!(file("consul-agent-ca"));
    consul.config["cert_file"] = json!(file("dc1-server-consul-0"));
    consul.config["key_file"] = json!(file("dc1-server-consul-0-key"));
    consul.start();
    consul.wait_until_ready();

    let stranger = Shell::at(&format!("https://127.0.0.1:{port}"));
    let client = stranger
        .with("CONSUL_CLIENT_CERT", file("dc1-cli-consul-0"))
        .with("CONSUL_CLIENT_KEY", file("dc1-cli-consul-0-key"));
    let trusting = client.with("CONSUL_CACERT", file("consul-agent-ca"));
    let _follower = machine.follow(&Shell::at(&socket), "one", &[]);
    trusting.roll_out("deploy production r1");
    for shell in [
        trusting.with("CONSUL_TLS_SERVER_NAME", "server.dc1.consul"),
        trusting.with("CONSUL_HTTP_ADDR", format!("localhost:{port}")).with("CONSUL_HTTP_SSL", "1"),
        client.with("CONSUL_CAPATH", machine.path("trusted")),
        client.with("CONSUL_HTTP_SSL_VERIFY", "false"),
    ] {
        shell.run("list").exits(0).says(&["production"]);
    }
    for (shell, why) in [
        (client.clone(), "UnknownIssuer"),
        (stranger.with("CONSUL_CACERT", file("consul-agent-ca")), "cannot reach"),
        (trusting.with("CONSUL_TLS_SERVER_NAME", "server.dc2.consul"), "not valid for name"),
        (trusting.with("CONSUL_CLIENT_KEY", file("consul-agent-ca-key")), "does not go with"),
    ] {
        shell.run("list").exits(2).says(&[why]);
    }

    // Consul stands in for a Puppet Server, and so answers that it has no such page.
    let url = format!("https://127.0.0.1:{port}");
    let files = ["consul-agent-ca", "dc1-cli-consul-0", "dc1-cli-consul-0-key"].map(file);
    let [ca, cert, key] = files.each_ref().map(|path| path.to_str().unwrap());
    let trust = ["--puppetserver", &url, "--puppetserver-cacert", ca];
    let all = [&trust[..], &["--puppetserver-cert", cert, "--puppetserver-key", key]].concat();
    for (flags, why) in [(&trust[..2], "UnknownIssuer"), (&all, "jruby-pool: 404")] {
        let other = Machine::new();
        let _follower = other.follow(&trusting, "two", flags);
        other.until_logged(why);
    }
}
