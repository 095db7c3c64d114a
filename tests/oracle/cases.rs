//! Confirms what the cases of `tests/fixtures/checks` say of real Puppet.

use crate::judges::Puppet;
use crate::support::cases::{self, Case, matches};

fn confirm(puppet: Puppet, word: &str) {
    let cases = cases::chosen();
    let claims = cases.iter().flat_map(|case| {
        let lines = case.lines.iter().filter(|line| line.0 == word);
        lines.map(move |(_, claim)| (case, claim, case.site()))
    });
    let claims: Vec<_> = claims.collect();
    let jobs = claims.iter().map(|(case, _, site)| {
        let flag = case.lines.iter().find(|line| line.0 == "with");
        (site.root.as_path(), flag.map(|line| line.1.as_str()))
    });
    let jobs: Vec<_> = jobs.collect();
    let mut wrong = Vec::new();
    for ((Case { name, .. }, claim, _), compiled) in claims.iter().zip(puppet.compile(&jobs)) {
        let holds = match &compiled {
            Ok(_) => *claim == "ok",
            Err(error) => *claim != "ok" && matches(claim, error),
        };
        if !holds {
            wrong.push(format!("{name}: `{word} {claim}`, but {compiled:?}"));
        }
    }
    println!("{} `{word}` lines", claims.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs Puppet"]
fn puppet_7_does_as_the_cases_say() {
    confirm(Puppet::Seven, "puppet");
}

#[test]
#[ignore = "needs Puppet and ONCELOAD_PUPPET8"]
fn puppet_8_does_as_the_cases_say() {
    confirm(Puppet::Eight, "puppet8");
}
