//! Compares what `check` says of variables with real compiles of generated code.
//!
//! A program is random, except that each branch that does not run has only sound code. So any error
//! of `check` must be a failure in Puppet, and a good part of Puppet's failures must be errors.
//! `ONCELOAD_SEED` picks the first program, and `ONCELOAD_SEEDS` says how many there are.

use fastrand::Rng;
use rayon::prelude::*;

use crate::judges::Puppet;
use crate::support::number;
use crate::support::site::Site;

/// The first two are legacy facts that the compile's node lacks, as one of Puppet 8 would.
const NAMES: [&str; 6] = ["netmask", "uuid", "a", "b", "c", "d"];
const HIERA: &str =
    "version: 5\nhierarchy: [{name: a, path: '%{uuid}.yaml'}, {name: b, path: common.yaml}]";

struct Generator {
    rng: Rng,
    /// How many more choices are made blindly. The others are known to compile.
    risks: usize,
    /// How many names have been made up.
    fresh: usize,
}

/// The variables that some code can read, and those that it may not assign.
#[derive(Clone, Default)]
struct Known {
    readable: Vec<String>,
    taken: Vec<String>,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn takes_risk(&mut self) -> bool {
        let takes = self.risks > 0 && self.rng.usize(..12) == 0;
        self.risks -= usize::from(takes);
        takes
    }

    /// A name to assign, which is then known.
    fn target(&mut self, known: &mut Known) -> String {
        let mut name = self.pick(&NAMES).to_owned();
        if known.taken.contains(&name) && !self.takes_risk() {
            self.fresh += 1;
            name = format!("v{}", self.fresh);
        }
        known.readable.push(name.clone());
        known.taken.push(name.clone());
        name
    }

    fn value(&mut self, known: &Known) -> String {
        let any = self.pick(&["", "", "::", "m::", "::m::base::"]).to_owned() + self.pick(&NAMES);
        if self.takes_risk() {
            let number = ["'1' + 1", "2 * '3'", "-'4'", "'x' - 1", "'1' < 2", "\"${1}0\" % 3"];
            return if self.rng.usize(..5) == 0 {
                self.pick(&number).to_owned()
            } else {
                format!("${any}")
            };
        }
        match self.rng.usize(..8) {
            0 => format!("getvar('{any}')"),
            1 => format!("defined('${any}') ? {{ true => ${any}, default => 1 }}"),
            2 => self.pick(&["$facts['uuid']", "$kernel", "['1'] + '1'", "1 + 2"]).to_owned(),
            _ if known.readable.is_empty() => "1".to_owned(),
            3 => format!("\"${{{}}}\"", self.pick(&known.readable)),
            _ => format!("${}", self.pick(&known.readable)),
        }
    }

    fn block(&mut self, known: &mut Known, depth: usize) -> String {
        (0..self.rng.usize(1..4)).map(|_| self.statement(known, depth) + "\n").collect()
    }

    fn statement(&mut self, known: &mut Known, depth: usize) -> String {
        let kind = self.rng.usize(..if depth < 2 { 8 } else { 4 });
        let value = if kind <= 4 { self.value(known) } else { String::new() };
        match kind {
            0 | 1 => format!("${} = {value}", self.target(known)),
            2 => format!("notice({value})"),
            3 => format!(
                "notice(1);\n[${}, ${}] = [{value}, 1]",
                self.target(known),
                self.target(known)
            ),
            4 => {
                let mut inner = Known { taken: Vec::new(), ..known.clone() };
                let item = self.target(&mut inner);
                format!(
                    "each([{value}]) |${item}| {{\n{}notice(1) }}",
                    self.block(&mut inner, depth + 1)
                )
            }
            _ => {
                // `check` cannot tell which branch runs, so later code reads what neither alone sets.
                let (mut run, mut skipped) = (known.clone(), known.clone());
                let runs = self.block(&mut run, depth + 1);
                let risks = std::mem::take(&mut self.risks);
                let other = self.block(&mut skipped, depth + 1) + self.pick(&["", "fail('no')"]);
                self.risks = risks;
                known.taken = [run.taken, skipped.taken].concat();
                match self.rng.usize(..4) {
                    0 => format!("if $kernel == 'Linux' {{\n{runs}}} else {{\n{other}}}"),
                    1 => format!("if $kernel == 'AIX' {{\n{other}}} elsif $kernel {{\n{runs}}}"),
                    2 => format!("unless $kernel == 'AIX' {{\n{runs}}}"),
                    _ => format!("case $kernel {{ 'AIX': {{\n{other}}} default: {{\n{runs}}} }}"),
                }
            }
        }
    }

    /// Parameters with defaults, and the first one's name.
    fn parameters(&mut self, known: &mut Known) -> (String, String) {
        let mut names = NAMES;
        self.rng.shuffle(&mut names);
        let (first, second) = (names[0], names[1]);
        known.readable.retain(|it| it != first && it != second);
        let risks = std::mem::take(&mut self.risks);
        let sound = self.value(known);
        self.risks = risks;
        let blind = [format!("${second}"), format!("${first}"), "$::netmask".to_owned()];
        let default = if self.takes_risk() {
            self.pick(&blind)
        } else if sound.contains('?') {
            "1".to_owned()
        } else {
            sound
        };
        known.readable.extend([first, second].map(str::to_owned));
        known.taken.extend([first, second].map(str::to_owned));
        (
            format!("(${first} = {default}, ${second} = ${first})"),
            self.pick(&[first, second]).to_owned(),
        )
    }

    fn site(&mut self) -> Site {
        let within = |outer: &Known| Known { taken: Vec::new(), ..outer.clone() };
        let mut top = Known::default();
        let main = if self.rng.bool() { self.block(&mut top, 1) } else { String::new() };
        let mut node = within(&top);
        let in_node = format!("${} = 1", self.target(&mut node));
        let mut base = within(&node);
        let in_base = self.block(&mut base, 1);
        let mut class = within(&base);
        class.readable.extend(
            base.taken
                .iter()
                .filter(|it| base.readable.contains(it) && !node.readable.contains(it))
                .map(|it| format!("m::base::{it}")),
        );
        let (of_class, key) = self.parameters(&mut class);
        let in_class = self.block(&mut class, 0);
        let mut define = within(&node);
        let (of_define, given) = self.parameters(&mut define);
        let in_define = self.block(&mut define, 0);
        let in_template = self.value(&node);
        let declaration =
            self.pick(&["include m".to_owned(), format!("class {{ 'm': {key} => 1 }}")]);
        let attribute = self.pick(&[String::new(), format!("{given} => 1")]);
        let interpolated =
            if self.takes_risk() { self.pick(&["netmask", "m::base::a"]) } else { "facts.uuid" };
        let data = self.pick(&["{}".to_owned(), format!("m::{key}: '%{{{interpolated}}}'")]);
        Site::new(&[
            (
                "manifests/site.pp",
                &format!(
                    "{main}node default {{\n{in_node}\n{declaration}\nm::d {{ 'x': {attribute} }}\n}}"
                ),
            ),
            ("modules/m/manifests/base.pp", &format!("class m::base {{\n{in_base}}}")),
            (
                "modules/m/manifests/init.pp",
                &format!(
                    "class m {of_class} inherits m::base {{\n{in_class}notice(epp('m/t.epp'))\n}}"
                ),
            ),
            ("modules/m/manifests/d.pp", &format!("define m::d {of_define} {{\n{in_define}}}")),
            ("modules/m/templates/t.epp", &format!("<%- | | -%><%= {in_template} %>")),
            ("hiera.yaml", HIERA),
            ("data/common.yaml", &data),
        ])
    }
}

fn compare_with(puppet: Puppet, first_seed: u64) {
    let first = number("ONCELOAD_SEED", first_seed);
    let generate = |seed| Generator { rng: Rng::with_seed(seed), risks: 1, fresh: 0 }.site();
    let sites: Vec<_> = (first..first + number("ONCELOAD_SEEDS", 50)).map(generate).collect();
    let compiled =
        puppet.compile(&Vec::from_iter(sites.iter().map(|it| (it.root.as_path(), None))));
    let verdict = |site: &Site| {
        let found = puppet.onceload("check ENV --json", &site.root, &[]).json();
        let is_broken = found.iter().any(|it| it["code"] == "syntax" || it["code"] == "refused");
        assert!(!is_broken, "the generator wrote broken code: {found:?}");
        found
            .iter()
            .find(|it| it["severity"] == "error")
            .map(|it| format!("{}:{}: {}", it["file"], it["line"], it["message"]))
    };
    let errors: Vec<_> = sites.par_iter().map(verdict).collect();
    let failures = compiled.iter().filter(|it| it.is_err()).count();
    let (count, caught) = (sites.len(), errors.iter().flatten().count());
    println!("Puppet {puppet:?} fails on {failures} of {count} programs, and check on {caught}");
    let mut wrong = Vec::new();
    for ((site, compiled), error) in sites.into_iter().zip(compiled).zip(errors) {
        if let (Ok(_), Some(error)) = (compiled, error) {
            wrong.push(format!("false error in {}: {error}", site.keep().display()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(failures * 10 >= count && failures * 10 <= count * 9, "the programs are too alike");
    assert!(caught * 3 >= failures, "check misses too many failures");
}

#[test]
#[ignore = "needs Puppet"]
fn errors_of_variables_fail_in_puppet_7() {
    compare_with(Puppet::Seven, 1);
}

#[test]
#[ignore = "needs Puppet and ONCELOAD_PUPPET8"]
fn errors_of_variables_fail_in_puppet_8() {
    compare_with(Puppet::Eight, 1001);
}
