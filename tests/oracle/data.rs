//! Compares which data files `check` refuses with those that the real servers' JRuby does.
//!
//! `ONCELOAD_SERVER8` is what `tests/scripts/get-puppetserver8` prints. `ONCELOAD_SEED` picks the
//! files, and `ONCELOAD_SEEDS` says how many thousands there are.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use fastrand::Rng;

use crate::judges::Puppet;
use crate::support::program::run_within;
use crate::support::site::Site;
use crate::support::{in_repository, number};

const HIERARCHY: &str = "version: 5
hierarchy:
  - {name: yaml, glob: '*.yaml'}
  - {name: json, glob: '*.json', data_hash: json_data}";

/// What may follow `key:`.
#[rustfmt::skip]
const YAML_VALUES: &[&str] = &[
    " word", " two words # comment", " 'é'", " \"quoted\" # comment", " one\n  two", " 'one\n  two'",
    " [a, 'b', c d]", " [\n  a,\n  b\n]", " {a: 1, b: [2]}", "\n  - a\n  - 'b'\n", "\n  a: 1\n\n  b: 2",
    " |\n  text\n  more", " >- # comment\n  text\n", " |\n  \ttext", " !!str 1", " 2020-01-01",
    r#" "C:\Program Files""#, r#" "a\/b""#, r#" "\\P\e\x41""#, r#" "\ud83d\ude00""#, r#" "\q""#,
    " [http://x?z=1]", " [2001:db8::, x]", " {a:}", " [::1]", " [-, a]", " %{facts.x}", " a\u{2028}b",
    " &x k\nalias: *x", " &x k\n*x: 1", " &x k\n*x : 1", " &p::b [1]\nalias: *p::b", " &é+ 1\nalias: *é+",
    " &m {a: 1}\n<<: *m", " *none",
];
const YAML_STARTS: [&str; 6] = ["", "", "---\n", "\u{feff}", "\u{feff}---\n", "%YAML 1.1\n---\n"];
const YAML_SLIPS: [&[u8]; 7] = [b"\t", b"\t", b" \t ", b" ", b"\n", b" # \xE9\t\n", b"\r\n"];
#[rustfmt::skip]
const JSON_VALUES: &[&str] = &[
    "1", "-0.5e+3", "01", "1.", "NaN", "null", "[1, {\"a\": []}]", "[1,]", "'a'", "\"é\"", r#""\q\/""#,
    r#""\u00e9""#, r#""\ud83d\ude00""#, r#""\udc00""#, r#""\u12""#, "/* comment */ 1", "1 // comment\n",
];
const JSON_SLIPS: [&[u8]; 5] = [b"\t", b"\n", b",", b"\xE9", b"\""];

fn with_slips(rng: &mut Rng, text: &str, slips: &[&[u8]]) -> Vec<u8> {
    let places: Vec<_> = text.char_indices().skip(1).map(|(at, _)| at).collect();
    let (before, after) = text.as_bytes().split_at(*rng.choice(&places).unwrap());
    let slip = if rng.u8(..4) > 0 { rng.choice(slips).unwrap() } else { &&b""[..] };
    [before, slip, after].concat()
}

fn write_files(site: &Site) {
    let (mut rng, data) = (Rng::with_seed(number("ONCELOAD_SEED", 1)), site.root.join("data"));
    fs::create_dir(&data).unwrap();
    for file in 0..1000 * number("ONCELOAD_SEEDS", 3) {
        let (name, bytes) = if file % 6 == 0 {
            let text = format!("{{\"a\": {}}}", rng.choice(JSON_VALUES).unwrap());
            (format!("{file}.json"), with_slips(&mut rng, &text, &JSON_SLIPS))
        } else {
            let (start, value) =
                (rng.choice(YAML_STARTS).unwrap(), rng.choice(YAML_VALUES).unwrap());
            let text =
                format!("{start}a:{value}\n{}", rng.choice(["", "z: 1\n", "# end"]).unwrap());
            (format!("{file}.yaml"), with_slips(&mut rng, &text, &YAML_SLIPS))
        };
        fs::write(data.join(name), bytes).unwrap();
    }
    // The limit counts characters, and not bytes.
    for (name, lines) in [("long.yaml", 3_100), ("too-long.yaml", 3_200)] {
        fs::write(
            data.join(name),
            format!("a:\n{}", format!("- é{}\n", "x".repeat(996)).repeat(lines)),
        )
        .unwrap();
    }
}

fn compare_with(puppet: Puppet, server: &str) {
    let site = Site::new(&[("hiera.yaml", HIERARCHY)]);
    write_files(&site);
    let scripts = in_repository("tests/scripts");
    let mut jruby = Command::new(scripts.join("server-jruby"));
    jruby.arg(server).arg(scripts.join("load_data.rb")).arg(site.root.join("data"));
    let server = run_within(Duration::from_secs(900), &mut jruby, b"");
    let server = server.exits(0);
    let rows = server.out.lines().filter_map(|line| line.split_once('\t'));
    let mut refused: BTreeMap<_, _> =
        rows.map(|(name, why)| (format!("data/{name}"), why)).collect();
    println!("Puppet Server {puppet:?} refuses {} files", refused.len());
    assert!(refused.contains_key("data/too-long.yaml") && refused.len() > 100);

    let show = |file: &str| {
        format!("{:.200}", fs::read(site.root.join(file)).unwrap().escape_ascii().to_string())
    };
    let mut wrong = Vec::new();
    for found in puppet.onceload("check ENV --json", &site.root, &[]).json() {
        let [file, message] =
            ["file", "message"].map(|key| found[key].as_str().unwrap_or_default());
        let is_refusal =
            message.starts_with("Hiera cannot load") && !message.contains("hold a hash");
        if is_refusal && refused.remove(file).is_none() {
            wrong.push(format!("false error in `{}`: {message}", show(file)));
        }
    }
    wrong.extend(refused.iter().map(|(file, why)| format!("missed in `{}`: {why}", show(file))));
    assert!(wrong.is_empty(), "{}\n{} files differ", wrong.join("\n"), wrong.len());
}

#[test]
#[ignore = "needs Puppet Server"]
fn data_is_refused_as_on_puppet_server_7() {
    compare_with(Puppet::Seven, "/");
}

#[test]
#[ignore = "needs ONCELOAD_SERVER8"]
fn data_is_refused_as_on_puppet_server_8() {
    compare_with(Puppet::Eight, &env::var("ONCELOAD_SERVER8").expect("set ONCELOAD_SERVER8"));
}
