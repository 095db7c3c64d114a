use std::path::Path;

use crate::puppet::hiera::location::Location;
use crate::puppet::hiera::{Fit, HostName};

const ROOT: &str = "/env[1]";

fn fit(written: &str, is_glob: bool, file: &str) -> Option<Fit> {
    let location = Location::new(Path::new(ROOT), written, is_glob);
    let file = Path::new(ROOT).join(file);
    location.fit(&file).or(location.could_read(&file).then_some(Fit::Unlikely))
}

#[test]
fn an_interpolation_stands_for_all_that_it_could_be() {
    for (written, file, expected) in [
        ("data/./a/../common.yaml", "data/common.yaml", Some(Fit::EveryNode)),
        ("data/common.yaml", "data/common.yml", None),
        ("data/*.yaml", "data/a.yaml", None),
        ("data/%{a}/%{b}%{c}.yaml", "data/Debian/11.yaml", Some(Fit::SomeNodes)),
        ("data/%{a}/%{b}.yaml", "data/11.yaml", Some(Fit::Unlikely)),
        ("data/%{a}.yaml", "data/old/a.yaml", Some(Fit::Unlikely)),
        ("data/%{a}.yaml", "other/a.yaml", None),
        ("data/[%{a}].yaml", "data/[b].yaml", Some(Fit::SomeNodes)),
        ("data/%{a}", "data/README.md", Some(Fit::Unlikely)),
    ] {
        assert_eq!(fit(written, false, file), expected, "{written} {file}");
    }
}

#[test]
fn a_glob_is_rubys() {
    for (written, file, expected) in [
        ("data/*.{yaml,y{a,}ml}", "data/a.yml", Some(Fit::EveryNode)),
        ("data/*.yaml", "data/a/b.yaml", None),
        ("data/*.yaml", "data/.a.yaml", None),
        ("data/**/*.yaml", "data/a.yaml", Some(Fit::EveryNode)),
        ("data/**/*.yaml", "data/a/b/c.yaml", Some(Fit::EveryNode)),
        ("data/**.yaml", "data/a/b.yaml", None),
        ("data/[^a]?.yaml", "data/ba.yaml", Some(Fit::EveryNode)),
        ("data/%{a}/*.yaml", "data/b/c.yaml", Some(Fit::SomeNodes)),
        (&"{a,b}".repeat(40), "anything", Some(Fit::Unlikely)),
    ] {
        assert_eq!(fit(written, true, file), expected, "{written} {file}");
    }
}

#[test]
fn only_the_certificates_name_ties_a_file_to_a_node() {
    let file = Path::new(ROOT).join("data/n-web1.yaml");
    let node =
        |written| Location::new(Path::new(ROOT), written, false).host_of(&file, &[], |_| false);
    assert_eq!(node("data/n-%{::trusted.certname}.yaml"), Some(HostName::Whole("web1".into())));
    assert_eq!(node("data/n-%{facts.hostname}.yaml"), None);
    assert_eq!(node("data/%{a}-%{trusted.certname}.yaml"), None);
}
