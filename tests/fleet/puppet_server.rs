//! What `--puppetserver` asks of a server. The script `puppet-server` tries it on a real one.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::cluster::Process;
use crate::machine::{Machine, Shell, start};
use crate::stand_in::{StandIn, reply};

const SITE: (&str, &str) = ("manifests/site.pp", "");
const HELPER: &str = "modules/a/lib/puppet_x/helper.rb";
const RESTART: &str = "jruby-pool";
const FLUSH: &str = "environment-cache?environment=production";

struct Puppet {
    server: StandIn,
    /// The status of each answer to a `DELETE`, and the list of environments.
    answers: Arc<Mutex<(&'static str, String)>>,
}

impl Puppet {
    fn start() -> Self {
        let answers = Arc::new(Mutex::new(("204 No Content", String::new())));
        let given = answers.clone();
        let server = StandIn::start(move |request| match &*given.lock().unwrap() {
            (status, _) if request.starts_with("DELETE") => reply(status, "", ""),
            (_, environments) if environments == "busy" => reply("503 Busy", "", ""),
            (_, environments) => reply("200 OK", "", environments),
        });
        Self { server, answers }
    }

    fn follow(&self, machine: &Machine, shell: &Shell) -> Process {
        machine.follow(
            shell,
            "one",
            &["--puppetserver", &format!("http://{}/", self.server.address)],
        )
    }

    /// What it has been asked to delete since the last call.
    fn deleted(&self) -> Vec<String> {
        let requests = std::mem::take(&mut *self.server.requests.lock().unwrap());
        let paths =
            requests.iter().filter_map(|it| it.strip_prefix("DELETE /puppet-admin-api/v1/"));
        paths.map(|path| path.split(' ').next().unwrap().to_owned()).collect()
    }
}

#[test]
#[ignore = "needs Consul"]
fn jruby_restarts_when_the_ruby_changes_and_only_then() {
    let ((_consul, shell, machine), puppet) = (start(), Puppet::start());
    let _follower = puppet.follow(&machine, &shell);
    let mut files = Vec::new();
    let changes = [
        (SITE, FLUSH),
        ((HELPER, "1"), RESTART),
        (("modules/a/manifests/lib/b.pp", "class a::lib::b {}"), FLUSH),
        (("modules/a/files/usr/lib/a.conf", ""), FLUSH),
        (("modules/a/spec/a_spec.rb", ""), FLUSH),
        ((".resource_types/a.pp", ""), FLUSH),
        (("environment.conf", "rich_data = true"), FLUSH),
        ((HELPER, "2"), RESTART),
        (("modules/a/lib/puppet_x/table.yaml", ""), RESTART),
        (("modules/a/shared/required.rb", ""), RESTART),
        (("modules/spec/lib/puppet/type/b.rb", ""), RESTART),
        (("environment.conf", "modulepath = site:modules"), RESTART),
    ];
    for (number, (file, request)) in changes.into_iter().enumerate() {
        files.push(file);
        machine.add(&format!("n{number}"), &files);
        shell.publish(&format!("deploy production n{number} --wait 90"));
        assert_eq!(puppet.deleted(), [request], "{file:?}");
    }
    for (line, request) in [
        ("deploy production n1", RESTART),
        ("deploy production n1", FLUSH),
        ("deploy same n2", "environment-cache?environment=same"),
        ("retire same", "environment-cache?environment=same"),
        ("deploy other n7", RESTART),
        ("retire other", RESTART),
        ("deploy production n0", RESTART),
        ("retire production", FLUSH),
    ] {
        shell.publish(&format!("{line} --wait 90"));
        assert_eq!(puppet.deleted(), [request], "{line}");
    }
}

#[test]
#[ignore = "needs Consul"]
fn a_restart_that_failed_is_still_made_after_a_crash_and_a_deploy_of_the_same_ruby() {
    let ((_consul, shell, machine), puppet) = (start(), Puppet::start());
    for (release, helper) in [("old", "1"), ("same", "1"), ("new", "2"), ("newer", "2")] {
        machine.add(release, &[SITE, (HELPER, helper)]);
    }
    symlink(machine.path("releases/old"), machine.path("environments/production")).unwrap();
    let follower = puppet.follow(&machine, &shell);
    shell.publish("deploy production same --wait 90");
    assert_eq!(puppet.deleted(), [FLUSH]);

    puppet.answers.lock().unwrap().0 = "403 Forbidden";
    shell.publish("deploy production new");
    shell.until_status_has("new\tfailed: the link is switched").says(&[RESTART, "auth.conf"]);
    drop(follower);

    let puppet = Puppet::start();
    shell.publish("deploy production newer");
    let _follower = puppet.follow(&machine, &shell);
    shell.until_current(1);
    assert_eq!(puppet.deleted(), [RESTART]);

    // The same name, with other Ruby.
    fs::remove_dir_all(machine.path("releases/newer")).unwrap();
    machine.add("newer", &[SITE, (HELPER, "3")]);
    shell.publish("deploy production newer --wait 90");
    assert_eq!(puppet.deleted(), [RESTART]);
}

#[test]
#[ignore = "needs Consul"]
fn an_environment_is_not_current_while_the_server_says_that_it_serves_another_release() {
    let ((_consul, shell, machine), puppet) = (start(), Puppet::start());
    let serve = |name: &str, release: &str| {
        let path = |folder| machine.path(&format!("releases/{release}/{folder}"));
        let settings = json!({ "modulepath": [path("modules")], "manifest": path("manifests") });
        let list = json!({ "environments": { name: { "settings": settings } } });
        puppet.answers.lock().unwrap().1 = list.to_string();
    };
    serve("qa", "r2");
    let _follower = puppet.follow(&machine, &shell);
    shell.publish("deploy production r2");
    shell.until_status_has("does not list the environment");
    serve("production", "r1");
    shell.until_status_has("Puppet Server still reads").says(&["releases/r1/modules"]);
    puppet.answers.lock().unwrap().1 = "busy".to_owned();
    shell.until_status_has("too busy");
    serve("production", "r2");
    shell.until_current(1);
}

#[test]
#[ignore = "needs Consul"]
fn a_server_is_flushed_when_it_is_first_named_and_not_at_each_start() {
    let ((_consul, shell, machine), puppet) = (start(), Puppet::start());
    let follower = machine.follow(&shell, "one", &[]);
    shell.publish("deploy production r1 --wait 90");
    drop(follower);
    for requests in [&[FLUSH][..], &[]] {
        let _follower = puppet.follow(&machine, &shell);
        shell.until_current(1);
        assert_eq!(puppet.deleted(), requests);
    }
}
