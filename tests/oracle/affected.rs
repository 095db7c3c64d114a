//! Measures `affected` on a real site: it must not miss what a compile reads, and must be sharp.
//!
//! Puppet compiles one class in `ONCELOAD_STRIDE`, by default 40. With 1 it takes ten minutes.

use std::collections::{BTreeMap, BTreeSet};

use onceload::puppet::{Category, Environment, Kind};
use rayon::prelude::*;

use crate::judges::{Puppet, corpus};
use crate::support::number;

fn classes(env: &Environment) -> Vec<&str> {
    env.list(Kind::Class).iter().filter(|it| it.path().is_some()).map(|it| it.name()).collect()
}

fn classes_affected_by(env: &Environment, path: &str) -> BTreeSet<String> {
    let affected = env.affected([path]).unwrap();
    let parts = affected.iter().map(|it| it.part()).filter(|it| it.category() == Category::Class);
    parts.map(|part| part.name().to_owned()).collect()
}

/// The sort of a file that a compile read. Puppet reads every module's metadata, whatever it compiles.
fn sort_of(path: &str) -> Option<&'static str> {
    match path.split('/').nth(2)? {
        "metadata.json" => None,
        "manifests" | "functions" | "types" => Some("manifests"),
        "templates" => Some("templates"),
        "files" => Some("sources"),
        "lib" => Some("Ruby"),
        _ => Some("data"),
    }
}

#[test]
#[ignore = "needs Puppet and ONCELOAD_CORPUS"]
fn a_class_is_affected_by_each_file_that_its_compile_reads() {
    let env = Environment::open(corpus()).unwrap();
    let stride = number("ONCELOAD_STRIDE", 40) as usize;
    let classes: Vec<_> = classes(&env).into_iter().step_by(stride).collect();
    let jobs: Vec<_> = classes.iter().map(|class| (env.path(), Some(*class))).collect();
    let compiled = Puppet::Seven.compile(&jobs);
    let mut readers = BTreeMap::<_, Vec<_>>::new();
    for (class, files) in classes.iter().zip(&compiled) {
        for file in files.iter().flatten() {
            readers.entry(file).or_default().push(*class);
        }
    }
    let missed_by_file = readers.par_iter().filter_map(|(file, readers)| {
        let (sort, affected) = (sort_of(file)?, classes_affected_by(&env, file));
        let missed = readers.iter().filter(|class| !affected.contains(**class));
        let missed = missed.map(|class| {
            // Puppet loads a module's `init.pp` for each of its classes, with the aliases it names.
            let main_class = class.split("::").next().unwrap();
            let is_only_loaded = file.contains("/types/") || file.ends_with("/manifests/init.pp");
            assert!(is_only_loaded && affected.contains(main_class), "{class} reads {file}");
            format!("{class} reads {file}")
        });
        Some((sort, readers.len(), missed.collect()))
    });
    let mut by_sort = BTreeMap::<_, (usize, Vec<String>)>::new();
    for (sort, reads, missed) in missed_by_file.collect::<Vec<(_, _, Vec<_>)>>() {
        let (all_reads, all_missed) = by_sort.entry(sort).or_default();
        *all_reads += reads;
        all_missed.extend(missed);
    }
    println!("Puppet compiles {} of {} classes", compiled.iter().flatten().count(), jobs.len());
    for (sort, (reads, missed)) in &by_sort {
        println!("{sort}: {} of {reads} reads are named", reads - missed.len());
        missed.iter().take(20).for_each(|miss| println!("  {miss}"));
    }
    assert!(by_sort.contains_key("manifests") && by_sort.contains_key("templates"));
    // Each miss has been excused above, and there must not be many. They come a few to a class, so
    // a sample has a wider bound.
    let (reads, missed) = &by_sort["manifests"];
    let most = reads / if stride == 1 { 50 } else { 20 };
    assert!(missed.len() <= most, "{} of {reads} reads are missed", missed.len());
}

#[test]
#[ignore = "needs ONCELOAD_CORPUS"]
fn the_median_manifest_affects_few_classes() {
    let env = Environment::open(corpus()).unwrap();
    let refs = env.refs();
    let paths = refs.files().iter().map(|file| env.relative(file.path()).to_str().unwrap());
    let paths: Vec<_> = paths.filter(|path| path.contains("/manifests/")).collect();
    let mut counts: Vec<_> =
        paths.par_iter().map(|it| classes_affected_by(&env, it).len()).collect();
    counts.sort_unstable();
    let quartiles = [1, 2, 3].map(|quarter| counts[quarter * counts.len() / 4]);
    let classes = classes(&env).len();
    println!(
        "the quartiles of {} manifests affect {quartiles:?} of {classes} classes",
        paths.len()
    );
    assert!(quartiles[1] > 0 && quartiles[1] * 50 < classes);
}
