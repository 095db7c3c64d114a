//! A session of edits, which each side goes through from a cold start.

use std::hint::black_box;

use crate::keys::Key;
use crate::project::{Compiler, File, Project};

pub const STEPS: [&str; 9] = [
    "Cold load",
    "No edit",
    "An edit that nearly all modules use",
    "A comment there",
    "The same, asking for the last module first",
    "An edit of a leaf, under a tree of packages",
    "A comment in a leaf, under one flat package",
    "An edit of a leaf, under one flat package",
    "Dropping it all",
];

/// What a step has computed, and how many builders it has run. The sides must agree on both.
pub type Work = (u64, usize);

/// Has `measure` run each step, which it knows by its place in [`STEPS`].
pub fn session<K: ?Sized + Key, C: Compiler<K>>(
    project: &'static Project<K>,
    mut measure: impl FnMut(usize, &mut dyn FnMut()),
) -> Vec<Work> {
    let modules = project.modules;
    let mut compiler = None;
    let mut work = Vec::new();
    let mut step = |compiler: &mut Option<C>, run: &dyn Fn(&mut Option<C>) -> Option<u64>| {
        let mut result = None;
        project.take_runs();
        measure(work.len(), &mut || result = black_box(run(compiler)));
        work.push((result.unwrap(), project.take_runs()));
    };
    let link_all = |it: &C| (1..=modules).map(|module| it.link(module)).fold(0, u64::wrapping_add);
    let edit = |compiler: &mut Option<C>, module, code, comment| {
        compiler.as_mut().map(|compiler| compiler.write(File { module, code, comment }))
    };

    step(&mut compiler, &|compiler| {
        let compiler = compiler.insert(C::new(project));
        (1..=modules).for_each(|module| compiler.write(File { module, code: 1, comment: 0 }));
        Some(link_all(compiler))
    });
    step(&mut compiler, &|it| it.as_ref().map(link_all));
    step(&mut compiler, &|it| edit(it, 1, 2, 0).and(it.as_ref().map(link_all)));
    step(&mut compiler, &|it| edit(it, 1, 2, 1).and(it.as_ref().map(link_all)));
    let link_down =
        |it: &C| (1..=modules).rev().map(|module| it.link(module)).fold(0, u64::wrapping_add);
    step(&mut compiler, &|it| edit(it, 1, 2, 2).and(it.as_ref().map(link_down)));

    // Nothing imports the last module.
    let package = |it: &mut Option<C>, is_flat| Some(it.as_ref()?.package((0, modules, is_flat)));
    package(&mut compiler, false);
    step(&mut compiler, &|it| edit(it, modules, 2, 0).and(package(it, false)));
    package(&mut compiler, true);
    step(&mut compiler, &|it| edit(it, modules, 2, 1).and(package(it, true)));
    step(&mut compiler, &|it| edit(it, modules, 3, 1).and(package(it, true)));
    step(&mut compiler, &|it| it.take().map(|_| 0));
    work
}
