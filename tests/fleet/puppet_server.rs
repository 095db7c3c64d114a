//! What `--puppetserver` asks of a server. `tests/puppetserver` tries it on real ones.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Map, json};

use crate::cluster::Process;
use crate::machine::{Machine, Shell, start};
use crate::stand_in::{StandIn, reply};
use crate::support::program::run;

const SITE: (&str, &str) = ("manifests/site.pp", "");
const HELPER: &str = "modules/a/lib/puppet_x/helper.rb";
const RESTART: &str = "jruby-pool";
const FLUSH: &str = "environment-cache?environment=production";
const SAMPLE_MEMORY: &str = include_str!("../fixtures/formats/fleet-memory-v1-sealed.json");

/// A server that lists a machine's links as they are, unless a test spoils its answers.
struct Puppet {
    server: StandIn,
    quirks: Arc<Mutex<Quirks>>,
}

#[derive(Default)]
struct Quirks {
    /// The whole reply to each request that starts with this text.
    replies: Vec<(&'static str, String)>,
    is_stock: bool,
}

/// The list of a server that reads each environment from the directory beside its name.
fn list<N: ToString, D: AsRef<Path>>(environments: impl IntoIterator<Item = (N, D)>) -> String {
    let settings = |(name, directory): (N, D)| {
        let path = |folder| directory.as_ref().join(folder);
        let settings = json!({ "modulepath": [path("modules")], "manifest": path("manifests") });
        (name.to_string(), json!({ "settings": settings }))
    };
    json!({ "environments": Map::from_iter(environments.into_iter().map(settings)) }).to_string()
}

impl Puppet {
    fn start(machine: &Machine) -> Self {
        let quirks = Arc::new(Mutex::new(Quirks::default()));
        let (given, directory) = (quirks.clone(), machine.path("environments"));
        let server = StandIn::start(move |request| {
            let quirks = given.lock().unwrap();
            if let Some((_, reply)) = quirks.replies.iter().find(|it| request.starts_with(it.0)) {
                return reply.clone();
            }
            let links = fs::read_dir(&directory).into_iter().flatten().flatten().filter_map(|it| {
                Some((it.file_name().into_string().ok()?, fs::read_link(it.path()).ok()?))
            });
            let start = if quirks.is_stock { "{" } else { r#"{"onceload":true,"# };
            reply("200 OK", "", &list(links).replacen('{', start, 1))
        });
        Self { server, quirks }
    }

    fn follow(&self, machine: &Machine, shell: &Shell, flags: &[&str]) -> Process {
        let url = format!("http://{}/", self.server.address);
        machine.follow(shell, "one", &[&["--puppetserver", &url], flags].concat())
    }

    fn answer(&self, request: &'static str, status: &str, body: &str) {
        self.quirks.lock().unwrap().replies = vec![(request, reply(status, "", body))];
    }

    fn recover(&self) {
        self.quirks.lock().unwrap().replies.clear();
    }

    /// What it has been asked to delete since the last call.
    fn deleted(&self) -> Vec<String> {
        let requests = std::mem::take(&mut *self.server.requests.lock().unwrap());
        let paths =
            requests.iter().filter_map(|it| it.strip_prefix("DELETE /puppet-admin-api/v1/"));
        paths.map(|path| path.split(' ').next().unwrap().to_owned()).collect()
    }

    /// Runs a command with `--wait`, which must cause exactly these requests.
    #[track_caller]
    fn expect(&self, shell: &Shell, line: &str, requests: &[&str]) {
        shell.publish(&format!("{line} --wait 90"));
        assert_eq!(self.deleted(), requests, "{line}");
    }
}

#[test]
#[ignore = "needs Consul"]
fn jruby_restarts_when_the_ruby_changes_and_only_then() {
    let (_consul, shell, machine) = start();
    let puppet = Puppet::start(&machine);
    let _follower = puppet.follow(&machine, &shell, &[]);
    puppet.expect(&shell, "deploy production r1", &[RESTART]);
    let mut files = Vec::new();
    let changes = [
        (SITE, FLUSH),
        ((HELPER, "1"), RESTART),
        (("modules/a/manifests/lib/b.pp", "class a::lib::b {}"), FLUSH),
        (("modules/a/files/usr/lib/a.conf", ""), FLUSH),
        (("modules/a/spec/a_spec.rb", ""), FLUSH),
        ((".resource_types/a.pp", ""), FLUSH),
        (("environment.conf", "rich_data = true"), FLUSH),
        (("modules/a/lib/puppet/functions/f.rb", ""), RESTART),
        ((HELPER, "File.read(\"#{module}/files/usr/lib/a.conf\")"), RESTART),
        (("modules/a/files/usr/lib/a.conf", "1"), RESTART),
        (("modules/a/lib/puppet_x/table.yaml", ""), RESTART),
        (("modules/a/shared/required.rb", ""), RESTART),
        (("modules/spec/lib/puppet/type/b.rb", ""), RESTART),
        (("environment.conf", "modulepath = site:modules"), RESTART),
    ];
    for (number, (file, request)) in changes.into_iter().enumerate() {
        files.push(file);
        machine.add(&format!("n{number}"), &files);
        puppet.expect(&shell, &format!("deploy production n{number}"), &[request]);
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
        puppet.expect(&shell, line, &[request]);
    }
}

#[test]
#[ignore = "needs Consul"]
fn a_helper_that_no_copy_can_stand_in_for_gets_a_new_jruby_and_no_second_release_beside_it() {
    let (_consul, shell, machine) = start();
    let puppet = Puppet::start(&machine);
    let _follower = puppet.follow(&machine, &shell, &[]);
    for (name, helper) in [
        ("reads", "def text; File.read(File.expand_path('../../files/text', __dir__)); end"),
        ("struct", "class Pair < Struct.new(:a); end"),
    ] {
        for number in [1, 2] {
            machine.add(&format!("{name}{number}"), &[SITE, (HELPER, helper)]);
        }
        for number in [1, 2, 1] {
            puppet.expect(&shell, &format!("deploy production {name}{number}"), &[RESTART]);
        }
        shell.publish(&format!("deploy qa {name}2"));
        shell.until_status_has("qa\t-\tfailed").says(&[HELPER, "which production has too"]);
        shell.publish(&format!("deploy qa {name}1 --wait 90"));
        shell.publish("retire qa --wait 90");
        puppet.deleted();
    }
}

#[test]
#[ignore = "needs Consul"]
fn the_protected_environment_keeps_its_ruby_and_is_never_blocked() {
    for (flags, main, other) in
        [(&[][..], "production", "qa"), (&["--protect", "live"], "live", "production")]
    {
        let (_consul, shell, machine) = start();
        let puppet = Puppet::start(&machine);
        for (release, helper) in [("old", "1"), ("same", "1"), ("new", "2")] {
            machine.add(release, &[SITE, (HELPER, helper)]);
        }
        let _follower = puppet.follow(&machine, &shell, flags);
        shell.publish(&format!("deploy {main} old --wait 90"));
        shell.publish(&format!("deploy {other} same --wait 90"));
        puppet.deleted();

        let clash = format!("{HELPER} is not the same in {main}");
        shell.publish(&format!("deploy {other} new"));
        shell.until_status_has(&format!("{other}\tsame\tfailed")).says(&[&clash]);
        assert_eq!(puppet.deleted(), [""; 0]);
        shell.publish(&format!("deploy {other} same --wait 90"));
        puppet.deleted();

        puppet.expect(&shell, &format!("deploy {main} new"), &[RESTART]);
        assert!(machine.read(&format!("environments/{other}/site.pp")).starts_with("fail("));
        shell.until_status_has(&format!("{other}\t-\tfailed")).says(&[&clash]);
        shell.publish(&format!("deploy {main} old --wait 90"));
        shell.until_current(1).says(&[&format!("{other}\tsame\tcurrent")]);

        // The link already leads to the new helper, so a refusal alone would not keep it out.
        puppet.deleted();
        machine.write(&format!("releases/same/{HELPER}"), "3");
        machine.seal("same");
        shell.publish(&format!("deploy {other} same"));
        shell.until_status_has(&format!("{other}\t-\tfailed")).says(&[&clash]);
        shell.roll_out(&format!("retire {other}"));
        assert!(puppet.deleted().contains(&RESTART.to_owned()));
        assert!(!machine.path("environments").join(other).is_symlink());
    }
}

#[test]
#[ignore = "needs Consul"]
fn a_branch_may_patch_a_class_only_as_production_does() {
    let (_consul, shell, machine) = start();
    let puppet = Puppet::start(&machine);
    let _follower = puppet.follow(&machine, &shell, &[]);
    let files = [HELPER, "modules/a/lib/puppet/functions/f.rb"];
    for (number, file) in files.into_iter().enumerate() {
        let patched = format!("patched{number}");
        machine.add(&patched, &[SITE, (file, "String.class_eval { def upcase; self; end }")]);
        shell.publish("deploy production r1 --wait 90");
        shell.publish(&format!("deploy qa {patched}"));
        shell.until_status_has(&format!("{file}, which production lacks"));

        shell.publish(&format!("deploy production {patched} --wait 90"));
        shell.until_current(1).says(&[&format!("qa\t{patched}\tcurrent")]);
        shell.publish("deploy qa r2 --wait 90");
    }
}

#[test]
#[ignore = "needs Consul and ONCELOAD_CORPUS"]
fn debians_modules_need_no_restart_for_new_manifests_or_for_a_branch() {
    let (_consul, shell, machine) = start();
    let modules = Path::new(&std::env::var_os("ONCELOAD_CORPUS").unwrap()).join("modules");
    for release in ["r1", "r2"] {
        // The other manifests and the tests would only slow the gate down.
        let script = r#"tar -cC "$1" --exclude '*.pp' --exclude spec . | tar -xC "$2" &&
            cp -R "$1/ntp/manifests" "$2/ntp""#;
        let copy = machine.path("releases").join(release).join("modules");
        fs::create_dir(&copy).unwrap();
        run(Command::new("sh").args(["-c", script, "-"]).args([&modules, &copy]), b"").exits(0);
        fs::write(copy.join("ntp/manifests/more.pp"), format!("# {release}")).unwrap();
        machine.seal(release);
    }
    let puppet = Puppet::start(&machine);
    let _follower = puppet.follow(&machine, &shell, &[]);
    puppet.expect(&shell, "deploy production r1", &[RESTART]);
    puppet.expect(&shell, "deploy production r2", &[FLUSH]);
    puppet.expect(&shell, "deploy qa r1", &["environment-cache?environment=qa"]);
}

#[test]
#[ignore = "needs Consul"]
fn a_restart_that_failed_is_still_made_after_a_crash_and_a_deploy_of_the_same_ruby() {
    let (_consul, shell, machine) = start();
    let puppet = Puppet::start(&machine);
    for (release, helper) in [("old", "1"), ("new", "2"), ("newer", "2")] {
        machine.add(release, &[SITE, (HELPER, helper)]);
    }
    let follower = puppet.follow(&machine, &shell, &[]);
    shell.publish("deploy production old --wait 90");

    puppet.answer("DELETE", "403 Forbidden", "");
    shell.publish("deploy production new");
    shell.until_status_has("new\tfailed: the link is switched").says(&[RESTART, "auth.conf"]);
    drop(follower);

    shell.publish("deploy production newer");
    puppet.recover();
    puppet.deleted();
    let _follower = puppet.follow(&machine, &shell, &[]);
    shell.until_current(1);
    assert_eq!(puppet.deleted(), [RESTART]);
}

#[test]
#[ignore = "needs Consul"]
fn an_environment_is_current_only_while_the_server_shows_that_it_reads_the_release() {
    let (_consul, shell, machine) = start();
    let puppet = Puppet::start(&machine);
    let _follower = puppet.follow(&machine, &shell, &[]);
    let reading = |path| list([("production", machine.path(path))]);
    for (status, body, why) in [
        ("403 Forbidden", String::new(), "auth.conf"),
        ("500 Oops", "it broke".to_owned(), "it broke"),
        ("503 Busy", String::new(), "too busy"),
        ("200 OK", "<html>".to_owned(), "no list"),
        ("200 OK", list([("qa", machine.path("releases/r2"))]), "environmentpath"),
        ("200 OK", reading("elsewhere/production"), "environmentpath"),
        ("200 OK", reading("environments/production"), "versioned_environment_dirs = true"),
        ("200 OK", reading("releases/r1"), "ruby-load-path"),
    ] {
        shell.publish("deploy production r2 --wait 90");
        // First the proof is lost, and then a deploy gets none.
        puppet.answer("GET", status, &body);
        shell.run("status").exits(1).says(&["production\tr2\tfailed", why]);
        shell.publish("deploy production r3");
        shell.until_status_has("r3\tfailed: the link is switched").says(&[why]);
        puppet.recover();
    }
    shell.until_current(1);

    // Its status still says that it runs.
    puppet.answer("GET /puppet", "503 Busy", "");
    shell.run("status").exits(0);
    puppet.quirks.lock().unwrap().replies = vec![("", "it hangs up".to_owned())];
    shell.run("status").exits(1).says(&["r3\tfailed: Puppet Server failed GET"]);
    puppet.answer("GET", "200 OK", &reading("releases/r3"));
    shell.publish("retire production");
    shell.until_status_has("still reads");
}

#[test]
#[ignore = "needs Consul"]
fn what_the_servers_variables_lead_to_must_be_there() {
    let (_consul, shell, machine) = start();
    let puppet = Puppet::start(&machine);
    let _follower = puppet.follow(&machine, &shell, &[]);
    let module = ("modules/a/manifests/init.pp", "class a {}");
    machine.add("named", &[module, ("environment.conf", "manifest = $codedir/site.pp")]);
    let (present, absent) = (machine.path("releases/r2/manifests"), machine.path("absent"));
    let answer = |release: &str, manifest: &Path, command: &str| {
        let modulepath = [machine.path("releases").join(release).join("modules")];
        let settings =
            json!({ "modulepath": modulepath, "manifest": manifest, "config_version": command });
        let list = json!({ "environments": { "production": { "settings": settings } } });
        puppet.answer("GET", "200 OK", &list.to_string());
    };
    answer("r1", &absent, "/no/such/script || /bin/echo 1");
    shell.publish("deploy production r1 --wait 90");
    answer("named", &absent, "");
    shell.publish("deploy production named");
    shell.until_status_has("absent, which does not exist");
    answer("named", &present, "/no/such/script production");
    shell.until_status_has("/no/such/script is no executable file");
    answer("named", &present, "/bin/echo 1");
    shell.until_current(1);
}

#[test]
#[ignore = "needs Consul"]
fn a_release_that_is_sealed_again_under_its_name_needs_the_cure_or_a_restart() {
    let (_consul, shell, machine) = start();
    let puppet = Puppet::start(&machine);
    let _follower = puppet.follow(&machine, &shell, &[]);
    let seal_again = |text| {
        machine.write("releases/r1/manifests/site.pp", text);
        machine.seal("r1");
    };
    puppet.expect(&shell, "deploy production r1", &[RESTART]);
    seal_again("# 2");
    puppet.expect(&shell, "deploy production r1", &[FLUSH]);

    puppet.quirks.lock().unwrap().is_stock = true;
    puppet.expect(&shell, "deploy production r1", &[FLUSH]);
    seal_again("# 3");
    puppet.expect(&shell, "deploy production r1", &[FLUSH, RESTART]);
    machine.until_logged("without onceload's cure in its ruby-load-path");

    // The server never gave up the first content, so it lists the right path at once.
    puppet.answer("GET", "200 OK", &list([("production", machine.path("releases/r1"))]));
    shell.publish("deploy production r2");
    shell.until_status_has("still reads");
    seal_again("# 4");
    shell.publish("deploy production r1 --wait 90");
    assert_eq!(puppet.deleted().last().unwrap(), RESTART);
}

#[test]
#[ignore = "needs Consul"]
fn jruby_restarts_when_a_server_is_first_met_and_not_at_each_start() {
    let (_consul, shell, machine) = start();
    // An earlier follower noted no server, and this link is not spelled as Puppet needs it.
    let memory = SAMPLE_MEMORY.replace(r#""needs_restart":true"#, r#""needs_restart":false"#);
    machine.write("environments/.onceload-1-served", &memory.replace("1798556400000", "1"));
    symlink("../releases/r1", machine.path("environments/production")).unwrap();
    shell.publish("deploy production r1");
    let (first, second) = (Puppet::start(&machine), Puppet::start(&machine));
    for (puppet, requests) in [(&first, &[RESTART][..]), (&first, &[]), (&second, &[RESTART])] {
        let _follower = puppet.follow(&machine, &shell, &[]);
        shell.until_current(1);
        assert_eq!(puppet.deleted(), requests);
    }
}
