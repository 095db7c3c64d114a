//! Only a whole release goes live.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use onceload::fleet::Seal;

use crate::machine::{Machine, Shell, start};
use crate::support::program::run;

const FILES: [(&str, &str); 3] = [
    ("manifests/site.pp", "include ntp"),
    ("modules/ntp/manifests/init.pp", "class ntp {}"),
    ("modules/ntp/files/ntp.conf", "server a\nserver b\n"),
];

#[test]
fn a_seal_needs_no_consul_and_does_not_depend_on_the_place_on_times_or_on_git() {
    let machine = Machine::new();
    machine.add("a", &FILES);
    let others = [(".git/HEAD", "x"), ("modules/ntp/.git", "y"), (".r10k-deploy.json", "{}")];
    machine.add("deeper/b", &[others, FILES].concat());
    let site = File::open(machine.path("releases/a/manifests/site.pp")).unwrap();
    site.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    site.set_permissions(Permissions::from_mode(0o400)).unwrap();

    let shell = Shell::at("no://consul");
    let seal = |path: &str| run(shell.command("seal").arg(machine.path(path)), b"");
    let digest = seal("releases/a").exits(0).out;
    assert_eq!(seal("releases/deeper/b/").exits(0).out, digest);
    assert_eq!(Seal::verify(machine.path("releases/a")).unwrap().digest(), digest.trim());
    let seal_of = |release| machine.read(&format!("releases/{release}/.onceload-seal"));
    assert_eq!(seal_of("a"), seal_of("deeper/b"));

    seal("nowhere").exits(2).says(&["nowhere"]);
    seal("releases/a/manifests/site.pp").exits(2).says(&["site.pp"]);
    run(std::process::Command::new("mkfifo").arg(machine.path("releases/a/pipe")), b"").exits(0);
    seal("releases/a").exits(2).says(&["pipe: it is not a file"]);
}

#[test]
fn every_kind_of_damage_breaks_a_seal() {
    type Damage = fn(&Path) -> std::io::Result<()>;
    let cases: [(Damage, _); 11] = [
        (|it| fs::write(it.join(FILES[2].0), "server a\n"), "32 bytes in 3 files"),
        (|it| fs::write(it.join(FILES[2].0), "server a\nserver c\n"), "content differs"),
        (|it| fs::remove_file(it.join(FILES[1].0)), "in 2 files"),
        (|it| fs::write(it.join("manifests/.more.pp.Xq3"), ""), "in 4 files"),
        (|it| fs::rename(it.join("modules/ntp"), it.join("modules/ntq")), "a name"),
        (|it| fs::create_dir(it.join("modules/apache")), "a name"),
        (
            |it| fs::remove_file(it.join("site")).and(symlink("manifests", it.join("site"))),
            "a link",
        ),
        (
            |it| fs::set_permissions(it.join(FILES[2].0), Permissions::from_mode(0o755)),
            "executable",
        ),
        (|it| fs::remove_file(it.join(".onceload-seal")), "run `onceload fleet seal`"),
        (|it| fs::write(it.join(".onceload-seal"), r#"{"version":1,"dig"#), "seal is malformed"),
        (|it| fs::write(it.join(".onceload-seal"), r#"{"version":2}"#), "format version 2"),
    ];
    for (damage, why) in cases {
        let machine = Machine::new();
        let release = machine.path("releases/a");
        machine.add("a", &FILES);
        symlink("modules", release.join("site")).unwrap();
        machine.seal("a");
        Seal::verify(&release).unwrap();
        damage(&release).unwrap();
        let error = Seal::verify(&release).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn sealing_a_copy_made_of_hard_links_leaves_the_original_sealed() {
    let machine = Machine::new();
    let seal = |release: &str| machine.path(&format!("releases/{release}/.onceload-seal"));
    fs::remove_file(seal("r2")).and(fs::hard_link(seal("r1"), seal("r2"))).unwrap();
    machine.write("releases/r2/more", "");
    machine.seal("r2");
    Seal::verify(machine.path("releases/r1")).unwrap();
}

#[test]
#[ignore = "needs Consul"]
fn a_release_goes_live_only_when_it_has_been_copied_whole() {
    let (_consul, shell, machine) = start();
    let _follower = machine.follow(&shell, "one", &[]);
    shell.publish("deploy production r1 --wait 90");
    machine.add("new", &FILES);
    let (seal, conf) = ("releases/new/.onceload-seal", "releases/new/modules/ntp/files/ntp.conf");
    let sealed = machine.read(seal);
    fs::remove_file(machine.path(seal)).unwrap();
    machine.write(conf, "server a\n");

    shell.publish("deploy production new");
    shell.until_status_has("r1\tfailed: the release new is refused: it has no seal");
    machine.write(seal, &sealed);
    shell.until_status_has("r1\tfailed: the release new is refused: it does not match its seal");
    machine.write(conf, FILES[2].1);
    shell.until_current(1).says(&["production\tnew\tcurrent"]);
}

#[test]
#[ignore = "needs Consul"]
fn a_served_release_that_is_emptied_or_replaced_is_not_current_until_it_is_deployed_again() {
    let (_consul, shell, machine) = start();
    let exec = ["--exec", "cat $ONCELOAD_RELEASE_DIR/manifests/site.pp >ran"];
    let follower = machine.follow(&shell, "one", &exec);
    shell.publish("deploy production r1 --wait 90");
    fs::remove_dir_all(machine.path("releases/r1/manifests")).unwrap();
    shell.run("status").exits(1);
    shell.until_status_has("r1\tfailed: the release r1 is refused: it does not match");

    fs::remove_dir_all(machine.path("releases/r1")).unwrap();
    machine.add("r1", &FILES);
    shell.until_status_has("r1\tfailed: the release r1 has been replaced");
    drop(follower);
    machine.write("log", "");
    let _follower = machine.follow(&shell, "one", &exec);
    machine.until_logged("has been replaced");
    shell.publish("deploy production r1 --wait 90");
    assert_eq!(machine.read("ran"), FILES[0].1);

    // A change deep inside shows too. Once it is undone, the server must drop what it read meanwhile.
    machine.write("releases/r1/modules/ntp/files/ntp.conf", "");
    shell.until_status_has("does not match its seal");
    machine.write("ran", "");
    machine.write("releases/r1/modules/ntp/files/ntp.conf", FILES[2].1);
    shell.until_current(1);
    assert_eq!(machine.read("ran"), FILES[0].1);

    machine.write("releases/r1/manifests/site.pp", "node default {");
    machine.seal("r1");
    shell.publish("deploy production r1");
    shell.until_status_has("r1\tfailed: the release r1 is refused").says(&["site.pp"]);
}

#[test]
#[ignore = "needs Consul"]
fn machines_that_have_different_code_under_one_name_are_not_current() {
    let ((_consul, shell, one), two) = (start(), Machine::new());
    let _followers = [one.follow(&shell, "one", &[]), two.follow(&shell, "two", &[])];
    shell.until_current(2);
    two.write("releases/r1/manifests/site.pp", "notify { 'other': }");
    two.seal("r1");
    shell.publish("deploy production r1");
    shell.until_status_has("one\tproduction\tr1\tfailed: two has other code");
    shell.run("deploy production r1 --wait 2").exits(1);
}

#[test]
#[ignore = "needs Consul"]
fn a_command_may_touch_its_release_but_not_change_it() {
    let (_consul, shell, machine) = start();
    let exec = "echo >>ran; cd $ONCELOAD_RELEASE_DIR; touch manifests/*; test $ONCELOAD_RELEASE = r1 || touch more";
    let _follower = machine.follow(&shell, "one", &["--exec", exec]);
    shell.roll_out("deploy production r1");
    assert_eq!(machine.read("ran"), "\n");
    shell.run("deploy production r2 --wait 2").exits(1);
    shell.until_status_has("does not match its seal");
}
