//! `affected --since` must name every node whose catalog differs when real Puppet compiles a
//! generated site before and after an edit.
//!
//! `ONCELOAD_SEED` picks the first site, and `ONCELOAD_SEEDS` says how many there are.

mod generator;

use fastrand::Rng;
use rayon::prelude::*;

use self::generator::HOSTS;
use crate::judges::Puppet;
use crate::support::number;
use crate::support::site::Site;

const COMMIT: &str = "git init -q && git add -A && git -c user.name=t -c user.email=t commit -qm t";

/// A repository that has `before` in its one commit, and `after` in its working tree.
fn repository(before: &generator::Site, after: &generator::Site) -> Site {
    let (site, before) = (Site::new(&[]), before.files());
    before.iter().for_each(|(path, text)| site.write(path, text));
    site.run_in_shell(&format!("cd \"$2\" && {COMMIT}"), "ENV").exits(0);
    before.iter().for_each(|(path, _)| site.remove(path));
    after.files().iter().for_each(|(path, text)| site.write(path, text));
    site
}

fn compare(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let base = generator::Site::new(&mut rng);
    let mut edits = vec![("no edit".to_owned(), base.clone())];
    edits.extend(base.edits(&mut rng));
    let sites: Vec<_> = edits.par_iter().map(|(_, edited)| repository(&base, edited)).collect();
    let nodes = HOSTS.map(|host| format!("{host}.example.test"));
    let jobs = sites.iter().flat_map(|site| nodes.iter().map(|node| (&*site.root, &**node)));
    let catalogs = Puppet::Seven.catalogs(&jobs.collect::<Vec<_>>());
    let before = &catalogs[..HOSTS.len()];
    assert!(before.iter().all(Result::is_ok), "seed {seed}: {before:?}");

    let (mut differing, mut named, mut caught, mut missed) = (0, 0, 0, Vec::new());
    for (((title, edited), site), after) in
        edits.iter().zip(sites).zip(catalogs.chunks(HOSTS.len()))
    {
        let rows = site.run("affected ENV --since HEAD --why").exits(0).out;
        let mut hosts = Vec::new();
        for (at, host) in HOSTS.into_iter().enumerate() {
            let definition = edited.definition_of(host).or(base.definition_of(host)).unwrap();
            let start = format!("node\t{definition}\t");
            let row = rows.lines().find(|row| row.starts_with(&start));
            let is_named = row.is_some();
            let differs = before[at] != after[at];
            (differing, named) = (differing + usize::from(differs), named + usize::from(is_named));
            let is_missed = |row: Option<&str>| differs && row.is_none();
            hosts.extend(is_missed(row).then_some(host));
            // A planted omission: an answer that does not follow one key to another.
            caught += usize::from(is_missed(row.filter(|it| it.matches("-> key ").count() < 2)));
        }
        if !hosts.is_empty() {
            missed.push(format!("{title}: {hosts:?}, kept in {}", site.keep().display()));
        }
    }
    let (edits, compiles) = (edits.len() - 1, catalogs.len() - HOSTS.len());
    println!(
        "seed {seed}: {edits} edits; of {compiles} catalogs {differing} differ, and {named} are named"
    );
    assert!(missed.is_empty(), "seed {seed}: affected misses\n{}", missed.join("\n"));
    assert!(caught > 0, "seed {seed}: the planted omission goes unseen");
    // Neither edits that alter nothing nor an answer that names every node would show anything.
    assert!(differing > edits / 2 && named < compiles * 3 / 4);
}

#[test]
#[ignore = "needs Puppet"]
fn every_node_whose_catalog_differs_is_named() {
    let first = number("ONCELOAD_SEED", 1);
    (first..first + number("ONCELOAD_SEEDS", 1)).for_each(compare);
}
