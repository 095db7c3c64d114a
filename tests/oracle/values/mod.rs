//! Compares what `check` says of attributes, values, arguments and duplicates with real Puppet.
//!
//! One compile runs a thousand statements, each within a function that notes whether it fails.
//! `ONCELOAD_SEED` picks the statements, and `ONCELOAD_LINES` says how many there are of each kind.

mod generator;

use std::collections::{BTreeSet, HashMap};
use std::fs;

use fastrand::Rng;

use self::generator::{Generator, STATEMENTS};
use crate::judges::Puppet;
use crate::support::site::Site;
use crate::support::{in_repository, number};

/// It does at once what a compile leaves to its end, and with no block it fails with all its notes.
const ATTEMPT: &str = r#"
Puppet::Functions.create_function(:'t::attempt', Puppet::Functions::InternalFunction) do
  dispatch(:attempt) { scope_param; optional_block_param }
  def attempt(scope)
    raise Puppet::Error, "\n#{$notes.join("\n")}\n" unless block_given?
    ($notes ||= []) << begin
      before = scope.compiler.resources.size
      yield
      added = -> { scope.compiler.resources.drop(before) }
      added.call.each { _1.evaluate unless _1.builtin_type? || _1.virtual? }
      added.call.each(&:finish)
      'ok'
    rescue StandardError => e
      e.message.tr("\n", ' ')
    end
  end
end
"#;
const MADE: &str = "Puppet::Resource::ResourceType3.new('made', [Puppet::Resource::Param(Any, 'ensure')],
    [Puppet::Resource::Param(Any, 'name', true), Puppet::Resource::Param(Any, 'depth')], {/(.*)/ => ['name']}, true, false)";
const DATA: &str = "data/common.yaml";
const HIERA: &str = "version: 5\nhierarchy: [{name: all, path: common.yaml}]";

/// One line of the main manifest, and the line of the same number in the data.
#[derive(Debug, Default)]
struct Line {
    definitions: String,
    statement: String,
    data: String,
}

impl Line {
    fn new(definitions: &str, statement: &str) -> Self {
        Self {
            definitions: definitions.to_owned(),
            statement: statement.to_owned(),
            data: String::new(),
        }
    }
}

/// Puppet's error for a line, and ours.
type Verdicts = (Option<String>, Option<String>);

fn judge(puppet: Puppet, lines: &[Line]) -> Vec<Verdicts> {
    let text = |of: fn(&Line) -> String| -> String {
        (1..)
            .zip(lines)
            .map(|(number, it): (u32, _)| of(it).replace('§', &number.to_string()) + "\n")
            .collect()
    };
    let manifest = text(|it| format!("{} t::attempt() || {{ {} }}", it.definitions, it.statement));
    let site = Site::new(&[
        ("manifests/site.pp", &(manifest + "t::attempt()")),
        (DATA, &(text(|it| it.data.clone()) + "last: 1")),
        ("hiera.yaml", HIERA),
        (".resource_types/made.pp", MADE),
        ("modules/t/lib/puppet/functions/t/attempt.rb", ATTEMPT),
        ("modules/t/templates/header.epp", "<%- | $a, String $b = 'b' | -%>"),
    ]);
    let notes = puppet.compile(&[(&site.root, None)]).remove(0).unwrap_err();
    assert_eq!(notes.lines().count(), lines.len() + 2, "{notes}");
    let found = puppet.onceload("check ENV --json", &site.root, &[]).json();
    // Data draws only a warning, as each `include` is conditional.
    let errors = found
        .iter()
        .filter(|it| it["severity"] == "error" || it["code"] == "wrong-type" && it["file"] == DATA);
    let mut errors: HashMap<_, _> =
        errors.map(|it| (it["line"].as_u64().unwrap(), it["message"].to_string())).collect();
    let verdicts = |(number, note): (u64, &str)| {
        ((note != "ok").then(|| note.to_owned()), errors.remove(&number))
    };
    (1..).zip(notes.lines().skip(1).take(lines.len())).map(verdicts).collect()
}

#[track_caller]
fn assert_none<'a>(wrong: impl Iterator<Item = (&'a Line, &'a Verdicts)>) {
    let wrong = Vec::from_iter(wrong.map(|(line, verdicts)| format!("{line:?}\n  {verdicts:?}")));
    assert!(
        wrong.is_empty(),
        "{}\n{} lines differ",
        wrong[..wrong.len().min(40)].join("\n"),
        wrong.len()
    );
}

/// A line that asks `=~`, and one that gives the value to a parameter of the type.
fn pair(generator: &mut Generator, is_open: bool) -> [Line; 2] {
    let (value, of) = generator.pair(is_open);
    let is_data = !is_open && !value.contains("/a/") && !value.contains("default");
    // Puppet trips over an alias that has one of these with no brackets.
    let has_brackets = |name: &&str| of.split(name).skip(1).all(|it| it.starts_with('['));
    let may_be_alias = ["NotUndef", "Optional", "Variant"].iter().all(has_brackets);
    let (alias, named) = if may_be_alias && generator.0.bool() {
        (format!("type T§ = {of}"), "T§")
    } else {
        (String::new(), &*of)
    };
    let (definition, statement) = match generator.0.u8(..if is_data { 5 } else { 4 }) {
        0 => (format!("class c§({named} $p) {{}}"), format!("class {{ 'c§': p => {value} }}")),
        1 => (format!("define d§({named} $p) {{}}"), format!("d§ {{ 'a': p => {value} }}")),
        2 => (format!("define d§({named} $p = {value}) {{}}"), "d§ { 'a': }".to_owned()),
        3 => (format!("function f§({named} $p) {{ 1 }}"), format!("f§({value})")),
        _ => (format!("class c§({named} $p) {{}}"), "include c§".to_owned()),
    };
    let mut given = Line::new(&format!("{alias} {definition}"), &statement);
    if statement.starts_with("include") {
        given.data = format!("c§::p: {}", value.replace(" =>", ":").replace("undef", "~"));
    }
    [Line::new("", &format!("$v = {value} unless $v =~ {of} {{ fail('no') }}")), given]
}

fn call(generator: &mut Generator, functions: &[&str]) -> Line {
    let (function, count) =
        (generator.pick(functions), [0, 1, 1, 1, 2, 2, 3, 4][generator.0.usize(..8)]);
    let argument = |_| {
        if generator.0.bool() {
            generator.value()
        } else {
            generator.pick(&["'a'", "[1]"]).to_owned()
        }
    };
    let arguments = Vec::from_iter((0..count).map(argument));
    Line::new(
        "",
        &format!(
            "{function}({}) {}",
            arguments.join(", "),
            generator.pick(&["", "", "|*$x| { 1 }"])
        ),
    )
}

fn errors_are_where_puppet_fails(puppet: Puppet) {
    let mut generator = Generator(Rng::with_seed(number("ONCELOAD_SEED", puppet as u64)));
    let count = number("ONCELOAD_LINES", 400) as usize;
    let table = fs::read_to_string(in_repository("src/puppet/builtins.pp")).unwrap();
    let functions = table.lines().filter_map(|it| it.strip_prefix("function ")?.split('(').next());
    // These leave the attempt, run a program, or do nothing but name code and files.
    let others = "break next return generate call import include contain require hiera_include create_resources \
        template epp file binary_file";
    let functions =
        BTreeSet::from_iter(functions.filter(|it| others.split(' ').all(|other| other != *it)));
    let functions = Vec::from_iter(functions);

    let mut lines =
        Vec::from_iter((0..count + count / 2).flat_map(|at| pair(&mut generator, at >= count)));
    let pairs = lines.len();
    for (definitions, statement) in STATEMENTS.iter().cycle().take(count) {
        lines.push(Line::new(&generator.choose(definitions), &generator.choose(statement)));
    }
    lines.extend((0..count).map(|_| call(&mut generator, &functions)));
    let verdicts = judge(puppet, &lines);
    let all = Vec::from_iter(lines.iter().zip(&verdicts));

    assert_none(
        all.iter().copied().filter(|(_, (puppets, ours))| puppets.is_none() && ours.is_some()),
    );
    let differs = |at: usize, it: &[(&Line, &Verdicts)]| {
        let (matches, is_taken) = (it[0].1.0.is_none(), it[1].1.1.is_none());
        matches != is_taken && (matches || at < count)
    };
    assert_none(
        all[..pairs].chunks(2).enumerate().filter(|(at, it)| differs(*at, it)).map(|(_, it)| it[1]),
    );
    let (statements, calls) = all[pairs..].split_at(count);
    assert_none(
        statements
            .iter()
            .copied()
            .filter(|(_, (puppets, ours))| puppets.is_some() && ours.is_none()),
    );

    let matching = all[..2 * count].iter().step_by(2).filter(|it| it.1.0.is_none()).count();
    let refused = calls.iter().filter(|it| {
        it.1.0.as_ref().is_some_and(|it| it.contains("expects") && !it.contains("block"))
    });
    let (refused, caught) =
        (refused.clone().count(), refused.filter(|it| it.1.1.is_some()).count());
    println!(
        "Puppet {puppet:?}: {matching} of {count} pairs match, and {caught} of {refused} bad calls are caught"
    );
    assert!(matching > count / 5 && matching < count * 4 / 5 && caught > refused * 3 / 4);
}

#[test]
#[ignore = "needs Puppet"]
fn errors_are_where_puppet_7_fails() {
    errors_are_where_puppet_fails(Puppet::Seven);
}

#[test]
#[ignore = "needs Puppet and ONCELOAD_PUPPET8"]
fn errors_are_where_puppet_8_fails() {
    errors_are_where_puppet_fails(Puppet::Eight);
}

#[test]
#[ignore = "needs Puppet and ONCELOAD_PUPPET8"]
fn the_table_of_signatures_is_puppets() {
    let (seven, eight) = rayon::join(|| Puppet::Seven.signatures(), || Puppet::Eight.signatures());
    let table = fs::read_to_string(in_repository("src/puppet/builtins.pp")).unwrap();
    let lines = BTreeSet::from_iter(seven.lines().chain(eight.lines()));
    assert_eq!(Vec::from_iter(table.lines()), Vec::from_iter(lines));
}
