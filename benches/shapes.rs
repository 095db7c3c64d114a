//! Environments of awkward shapes, each at two sizes. Ten times the size should cost at most 12
//! times the time and memory, and no one file should need 1 GiB.
//!
//! Arguments choose shapes by a part of their names. `ONCELOAD_OTHER` names another build of the
//! program to measure instead, and `ONCELOAD_ROUNDS` sets the number of rounds. Peak memory is shown
//! if GNU time is installed.

#[path = "site_support/measure.rs"]
mod measure;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use measure::{Outcome, is_chosen, peak_megabytes, race, rounds, time};

struct Shape {
    name: &'static str,
    /// The larger of the two counts.
    count: usize,
    commands: &'static [&'static str],
    /// Paths and texts. A path with `#` stands for a file for each number below the count, and in
    /// any other file a line with `#` stands for a line for each. `¤` is the next number, and `§` a
    /// digit that differs from the one in the site's git repository.
    files: &'static [(&'static str, &'static str)],
}

const CHECK: &[&str] = &["check ENV"];
const GRAPH: &[&str] = &["check ENV", "affected ENV modules/m/manifests/init.pp", "unused ENV"];
const SINCE: &[&str] = &["check ENV", "affected ENV --since HEAD"];
const RUBY: &[&str] = &["affected ENV modules/m/lib/puppet_x/h0.rb --why", "unused ENV"];

const MAIN: &str = "manifests/site.pp";
const INIT: &str = "modules/m/manifests/init.pp";
const ONE_DATA_FILE: (&str, &str) =
    ("hiera.yaml", "version: 5\nhierarchy: [{name: all, path: common.yaml}]");
const NODE_DATA: (&str, &str) =
    ("hiera.yaml", "version: 5\nhierarchy: [{name: node, path: 'nodes/%{trusted.certname}.yaml'}]");

#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    Shape { name: "main-manifest files with a miss each", count: 8_000, commands: CHECK, files: &[
        ("manifests/f#.pp", "class c# { include gone# nothing#() }"),
    ] },
    Shape { name: "modules with unparsable metadata", count: 8_000, commands: CHECK, files: &[
        ("modules/m#/metadata.json", "{"),
        ("modules/m#/manifests/init.pp", "class m# {}"),
    ] },
    Shape { name: "suppliers and users of an ambiguous name", count: 8_000, commands: CHECK, files: &[
        ("modules/m#/lib/puppet/functions/shared.rb", ""),
        ("modules/m#/manifests/init.pp", "class m# { shared() }"),
    ] },
    Shape { name: "missing modules", count: 16_000, commands: CHECK, files: &[
        ("modules/m#/manifests/init.pp", "class m# { include gone#::a }"),
    ] },
    Shape { name: "missing modules that a Puppetfile lists", count: 16_000, commands: CHECK, files: &[
        ("Puppetfile", "mod 'acme/gone#', '1.0.0'"),
        (MAIN, "include gone#::a"),
    ] },
    Shape { name: "two files with the same definitions", count: 40_000, commands: CHECK, files: &[
        (INIT, "class m {}\ndefine m::a::d# {}"),
        ("modules/m/manifests/a.pp", "class m::a {}\ndefine m::a::d# {}"),
    ] },
    Shape { name: "two files with many definitions", count: 40_000, commands: GRAPH, files: &[
        (INIT, "class m {}\nclass m::c# { include m::a::c# }"),
        ("modules/m/manifests/a.pp", "class m::a {}\nclass m::a::c# { include m::c¤ }"),
    ] },
    Shape { name: "two main-manifest files with many definitions", count: 40_000, commands: CHECK, files: &[
        ("manifests/a.pp", "class a# { include b# }\nfunction f#() { g#() }"),
        ("manifests/b.pp", "class b# { include a¤ }\nfunction g#() { f¤() }"),
    ] },
    Shape { name: "16 MB of uses of one unresolved name", count: 200_000, commands: CHECK, files: &[
        (MAIN, "f() f() f() f() f() f() f() f() f() f() f() f() f() f() f() f() f() f() f(#)"),
    ] },
    Shape { name: "16 MB of distinct unresolved names", count: 400_000, commands: CHECK, files: &[
        (MAIN, "a#() b#() c#() d#()"),
    ] },
    Shape { name: "a chain of classes", count: 8_000, commands: GRAPH, files: &[
        (MAIN, "include m::c0"),
        (INIT, "class m {}"),
        ("modules/m/manifests/c#.pp", "class m::c# { include m, m::c¤ }"),
    ] },
    Shape { name: "nodes", count: 40_000, commands: GRAPH, files: &[
        (MAIN, "node 'n#' { include m }\nnode /^r#x/ { include m }"),
        (INIT, "class m {}"),
    ] },
    Shape { name: "templates, half of them missing", count: 8_000, commands: GRAPH, files: &[
        (INIT, "class m {\nnotice(epp('m/t#.epp'), template('m/t#.erb'))\n}"),
        ("modules/m/templates/t#.epp", "<%= upcase('#') %>"),
    ] },
    Shape { name: "file sources, half of them missing", count: 8_000, commands: GRAPH, files: &[
        (INIT, "class m {\nfile { '/a#': source => 'puppet:///modules/m/a#'; '/b#': source => 'puppet:///modules/m/b#' }\n}"),
        ("modules/m/files/a#", ""),
    ] },
    Shape { name: "parameters, half of them unknown", count: 20_000, commands: CHECK, files: &[
        (MAIN, "class { 'm':\nport# => 1, prot# => 2,\n}"),
        (INIT, "class m (\n$port#,\n) {}"),
    ] },
    Shape { name: "declarations of a type with many parameters", count: 20_000, commands: CHECK, files: &[
        (MAIN, "m { 't#': port# => 1 }"),
        (INIT, "define m (\n$port# = 1,\n) {}"),
    ] },
    Shape { name: "declarations that lack many parameters", count: 20_000, commands: CHECK, files: &[
        (MAIN, "m { 't#': }"),
        (INIT, "define m (\n$port#,\n) {}"),
    ] },
    Shape { name: "resource defaults and declarations", count: 20_000, commands: CHECK, files: &[
        (MAIN, "class c# { M { port => 1 } m { 't#': } }"),
        (INIT, "define m ($port) {}"),
    ] },
    Shape { name: "values, half of them of the wrong type", count: 20_000, commands: CHECK, files: &[
        ONE_DATA_FILE,
        (MAIN, "type T# = Pattern[/^a#$/]\nclass { 'm':\np# => 'a#', q# => 'b',\n}"),
        (INIT, "class m (\nT# $p# = 'a', T# $q# = 'b',\n) {}"),
        ("data/common.yaml", "m::p#: a#\nm::q#: b"),
    ] },
    Shape { name: "a chain of aliases", count: 8_000, commands: CHECK, files: &[
        (MAIN, "function f#(M::T# $a) {} f#([#])"),
        ("modules/m/types/t#.pp", "type M::T# = Variant[M::T¤, Array[M::T¤]]"),
    ] },
    Shape { name: "wrong arguments and unknown attributes", count: 20_000, commands: CHECK, files: &[
        (MAIN, "file { '/#': a# => epp('m/t.epp', { p# => 1, q# => split(#, 1) }) }"),
        ("modules/m/templates/t.epp", "<% |\nString $p#,\n| %>"),
    ] },
    Shape { name: "duplicates along a chain of classes", count: 20_000, commands: CHECK, files: &[
        (MAIN, "node 'n#' { include m::c# notify { 'b#': } }\nnotify { ['a#', 'a#']: }"),
        (INIT, "class m::c# { include m::c¤ notify { ['all', 'a#', 'b#']: } }"),
    ] },
    Shape { name: "relationships, half of them to nothing", count: 20_000, commands: CHECK, files: &[
        (MAIN, "m { 'a#': } notify { 'n#': require => [Exec['a#-run'], Exec['b#']] }\ncreate_resources($type, $all)"),
        (INIT, "define m {\nexec { \"${title}-run\": }\n}\ndefine m::d# { exec { \"#-${title}\": } }"),
    ] },
    Shape { name: "duplicates after guards, and through passed titles", count: 20_000, commands: CHECK, files: &[
        (MAIN, "node 'n#' { include m::g# include m::c# m::d# { 'a': } }"),
        (INIT, "class m::g# { ensure_packages('p#') include m::g¤ }\nclass m::c# { package { 'p#': } }\ndefine m::d# { m::d¤ { $title: } }"),
    ] },
    Shape { name: "faulty defaults that are all given, and are titles", count: 20_000, commands: CHECK, files: &[
        (MAIN, "m::d { 'a':\np# => 'a',\n}\nm::e { 'a#': path => 'a#' }"),
        (INIT, "define m::e ($path) { file { $path: } }\ndefine m::d (\n$p# = gone(),\n) {\nuser { $p#: }\n}"),
    ] },
    Shape { name: "branches and loops that include classes", count: 20_000, commands: CHECK, files: &[
        (MAIN, "if $a { include m::c#, m::c¤ }\n['m::c#', 'm::c0'].each |$it| { include $it }"),
        (INIT, "class m::c# { package { ['p#', 'p¤']: } }"),
    ] },
    Shape { name: "arguments of a chain of functions", count: 8_000, commands: GRAPH, files: &[
        (INIT, "class m {}\nclass m::c# { m::f#('m/t#.epp') }"),
        ("modules/m/functions/f#.pp", "function m::f#($page) { [epp($page), m::f¤($page)] }"),
    ] },
    Shape { name: "variables of a class, half of them unset", count: 40_000, commands: CHECK, files: &[
        (MAIN, "include m\nnotice($m::v#, $m::w#, $top#, $::fqdn)"),
        (INIT, "class m {\n$v# = 1\n}"),
    ] },
    Shape { name: "variables that are reassigned, guarded or read early", count: 20_000, commands: CHECK, files: &[
        (MAIN, "include m\nif defined('$g#') { $a = $g# } $b = '#' + 1"),
        (INIT, "class m (\n$p# = $p¤,\n) {}"),
    ] },
    Shape { name: "variables through a chain of parents, and in templates", count: 8_000, commands: CHECK, files: &[
        (INIT, "class m {}"),
        ("modules/m/manifests/c#.pp", "class m::c# inherits m::c¤ { $fqdn = $v# notice(template(\"m/${fqdn}\")) }"),
        ("modules/m/templates/t#.erb", "<%= @fqdn %> <%= @ipaddress_eth# %>"),
    ] },
    Shape { name: "data files", count: 8_000, commands: GRAPH, files: &[
        NODE_DATA,
        (MAIN, "node 'n#' { lookup('classes').include }"),
        (INIT, "class m ($port) {}\nclass m::c# { include m }"),
        ("data/nodes/n#.yaml", "classes: [m::c#, m::gone#]\nm::port: 1\nm::prot: 2"),
    ] },
    Shape { name: "keys, half of them unread", count: 40_000, commands: GRAPH, files: &[
        ONE_DATA_FILE,
        (INIT, "class m (\n$port#,\n) {}"),
        ("data/common.yaml", "m::port#: \"%{lookup('m::port¤')}\"\nm::prot#: 1"),
    ] },
    Shape { name: "edited keys and nodes", count: 20_000, commands: SINCE, files: &[
        ONE_DATA_FILE,
        (MAIN, "node 'n#' { include m::c# }\nnode /^r#x/ { notice(§) }"),
        (INIT, "class m::c# ($port) {}"),
        ("data/common.yaml", "m::c#::port: §"),
    ] },
    Shape { name: "edited data of hosts that regular expressions match", count: 8_000, commands: SINCE, files: &[
        NODE_DATA,
        (MAIN, "node /^n#x/ { include m }"),
        (INIT, "class m ($port) {}"),
        ("data/nodes/n#x1.yaml", "m::port: §"),
    ] },
    Shape { name: "edited files of data beside patterns that code loads", count: 8_000, commands: SINCE, files: &[
        (INIT, "class m {\nnotice(loadyaml(\"/etc/${x}/a#_${y}.yaml\"))\n}"),
        ("conf/b#.yaml", "a: §"),
    ] },
    Shape { name: "edited regular expressions of lookup_options", count: 8_000, commands: SINCE, files: &[
        ONE_DATA_FILE,
        (INIT, "class m (\n$port#,\n) {}"),
        ("data/common.yaml", "m::port#: 1\nlookup_options:\n  '^m::.*x#$': {convert_to: 'String[§]'}"),
    ] },
    Shape { name: "levels of a hierarchy, and their files", count: 8_000, commands: GRAPH, files: &[
        ("hiera.yaml", "version: 5\nhierarchy:\n- {name: l#, paths: ['a#_%{x}.yaml', '%{x#}/b#.yaml', '%{y#}.yaml']}"),
        (INIT, "class m ($port) {}"),
        ("data/a#_x.yaml", "m::port: 1"),
        ("data/x/b#.yaml", "m::port: 1"),
    ] },
    Shape { name: "keys that are nearly read, or in one cycle", count: 20_000, commands: CHECK, files: &[
        ONE_DATA_FILE,
        (INIT, "class m {\nnotice(lookup('server#'))\n}"),
        ("data/common.yaml", "last: \"%{lookup('k0')}\"\nsevrer#: 1\nk#: \"%{lookup('k¤')}%{lookup('last')}\""),
    ] },
    Shape { name: "patterns and paths in onceload.toml", count: 8_000, commands: CHECK, files: &[
        ("onceload.toml", "ignore = [\n'gone#::*', '*::lost#', '*x#y*',\n]\nreachable-from = [\n'm#::*',\n]\nexclude = [\n'modules/m#/files',\n]"),
        ("modules/m#/manifests/init.pp", "class m# { include gone#::a, m#::lost# }"),
        ("modules/m#/files/a", ""),
    ] },
    Shape { name: "install paths and missing sources", count: 8_000, commands: CHECK, files: &[
        ("Puppetfile", "mod 'p#', git: 'u', install_path: 'modules/m/files/p'"),
        (INIT, "class m {\nfile { '/a#': source => 'puppet:///modules/m/a#' }\n}"),
    ] },
    Shape { name: "patterns of keys", count: 8_000, commands: GRAPH, files: &[
        ONE_DATA_FILE,
        (INIT, "class m {\nnotice(lookup(\"m::k#_${x}\"), lookup(\"${x}::j#\"))\n}"),
        ("data/common.yaml", "m::k#_a: 1\nm::j#: 1\nm::unread#: 1"),
    ] },
    Shape { name: "patterns of classes", count: 8_000, commands: GRAPH, files: &[
        (MAIN, "include m::c0"),
        (INIT, "class m {}"),
        ("modules/m/manifests/c#.pp", "class m::c# { include m, \"m::c¤${x}\", \"${x}::c#\" }"),
    ] },
    Shape { name: "patterns that are known only in the middle", count: 20_000, commands: GRAPH, files: &[
        (MAIN, "include m::c0"),
        (INIT, "class m {}\nclass m::c# { include m, \"${x}::c¤${y}\" }"),
    ] },
    Shape { name: "Ruby that requires Ruby", count: 8_000, commands: RUBY, files: &[
        (MAIN, "m::f0()"),
        ("modules/m/lib/puppet/functions/m/f#.rb", "require_relative '../../../puppet_x/h#'\ncall_function('m::f¤')"),
        ("modules/m/lib/puppet_x/h#.rb", "require 'puppet_x/h¤'"),
    ] },
    Shape { name: "one pattern that matches everything", count: 8_000, commands: GRAPH, files: &[
        (MAIN, "include m::c0"),
        (INIT, "class m {}"),
        ("modules/m/manifests/c#.pp", "class m::c# { include \"m::${x}\", $y notice(template(\"m/${x}\")) }"),
        ("modules/m/templates/t#.erb", ""),
    ] },
];

fn numbered(text: &str, number: usize) -> String {
    text.replace('#', &number.to_string()).replace('¤', &(number + 1).to_string())
}

fn write(path: &Path, text: &str) -> Outcome<()> {
    fs::create_dir_all(path.parent().ok_or("no parent")?)?;
    Ok(fs::write(path, text)?)
}

impl Shape {
    fn write(&self, root: &Path, count: usize) -> Outcome<()> {
        if self.commands == SINCE {
            self.write_version(root, count, "1")?;
            let commit = "git init -q && git add -A && git -c user.name=a -c user.email=a -c gc.auto=0 commit -qm a";
            time(Command::new("sh").args(["-c", commit]).current_dir(root))?;
        }
        self.write_version(root, count, "2")
    }

    fn write_version(&self, root: &Path, count: usize, version: &str) -> Outcome<()> {
        for (path, text) in self.files {
            let text = &text.replace('§', version);
            if path.contains('#') {
                for number in 0..count {
                    write(&root.join(numbered(path, number)), &numbered(text, number))?;
                }
            } else {
                let lines = text.lines().flat_map(|line| {
                    let times = if line.contains('#') { count } else { 1 };
                    (0..times).map(|number| numbered(line, number) + "\n")
                });
                write(&root.join(path), &lines.collect::<String>())?;
            }
        }
        Ok(())
    }
}

fn command(line: &str, root: &Path) -> Command {
    let program = env::var_os("ONCELOAD_OTHER").unwrap_or(env!("CARGO_BIN_EXE_onceload").into());
    let mut command = Command::new(program);
    command.args(line.split(' ').map(|word| if word == "ENV" { root } else { Path::new(word) }));
    command.arg("--no-index");
    command
}

fn main() -> Outcome<()> {
    println!("| Shape | Count | Command | Time | Beside a tenth | Peak memory | Beside a tenth |");
    println!("|---|--:|---|--:|--:|--:|--:|");
    for shape in SHAPES.iter().filter(|shape| is_chosen(shape.name)) {
        let Shape { name, count, .. } = shape;
        let scratch = tempfile::tempdir()?;
        let [large, small] = ["large", "small"].map(|size| scratch.path().join(size));
        shape.write(&large, *count)?;
        shape.write(&small, count / 10)?;
        for line in shape.commands {
            let timer = |root| move || time(&mut command(line, root));
            let [seconds, _, ratio] = race(rounds(3)?, timer(&large), timer(&small))?;
            let memory = match [&large, &small].map(|root| peak_megabytes(&command(line, root))) {
                [Some(large), Some(small)] => format!("{large:.0} MB | {:.1}", large / small),
                _ => " | ".to_owned(),
            };
            let verb = line.split(' ').next().unwrap_or(line);
            println!("| {name} | {count} | `{verb}` | {seconds:.2} s | {ratio:.1} | {memory} |");
        }
    }
    Ok(())
}
