//! Attributes that are given twice, and resources that are declared twice.
//!
//! For each resource that several blocks declare, a search goes up from each to the blocks that
//! include it, until two meet.

use std::collections::VecDeque;

use super::prelude::*;
use crate::puppet::site::{Blocks, Placed, TOP};

pub(super) const RULE: Rule = Rule { codes: &[REPEATED_ATTRIBUTE, DUPLICATE_RESOURCE], run };
const REPEATED_ATTRIBUTE: Code = Code("repeated-attribute");
const DUPLICATE_RESOURCE: Code = Code("duplicate-resource");

/// The searches may follow this many includes, and some more for each step, so that they take a
/// linear time.
const FREE_INCLUDES: usize = 1 << 20;
const INCLUDES_EACH: usize = 16;
/// How many instances of one defined type are followed.
const MAX_INSTANCES: usize = 32;

/// A step that leads to a declaration. All three are indexes of steps.
#[derive(Clone, Copy)]
struct Way {
    step: usize,
    declaration: usize,
    /// The declaration itself, or an instance of the defined type that holds it.
    start: usize,
}

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    check.files.iter().for_each(|file| within_blocks(file, out));
    let blocks = check.site.always_runs(check.files.iter().map(|it| it.source));
    let is_checked: HashSet<_> = check.files.iter().map(|it| it.source.file.id).collect();
    let mut by_resource = HashMap::<_, Vec<_>>::default();
    by_resource.reserve(blocks.steps.len());
    for (declaration, Placed { step, block, .. }) in blocks.steps.iter().enumerate() {
        if step.form.is_some() {
            let instances = blocks.instances.get(block).into_iter().flatten().take(MAX_INSTANCES);
            let ways = [declaration].into_iter().chain(instances.copied());
            let ways = ways.map(|step| Way { step, declaration, start: step });
            by_resource.entry((&step.type_name, &step.title)).or_default().extend(ways);
        }
    }
    let mut shared = Vec::from_iter(by_resource.into_values().filter(|starts| starts.len() > 1));
    shared.sort_unstable_by_key(|starts| starts[0].step);
    let mut room = FREE_INCLUDES + INCLUDES_EACH * blocks.steps.len();
    for starts in shared {
        for [first, second] in meetings(&blocks, starts, &mut room) {
            if is_checked.contains(&blocks.steps[second.step].source.file.id) {
                out.add(declared_twice(check, &blocks.steps, first, second));
            }
        }
    }
}

fn within_blocks(file: &Judged<'_, '_>, out: &mut Findings<'_>) {
    for repeat in file.source.outline.repeats(file.source.module()) {
        let name = &repeat.name;
        let (code, subject, what) = match repeat.type_name {
            Some(type_name) => {
                let resource = format!("{}['{name}']", Kind::Type.spell(type_name));
                (DUPLICATE_RESOURCE, resource.clone(), format!("{resource} is already declared"))
            }
            None => (
                REPEATED_ATTRIBUTE,
                format!("attribute {name}"),
                format!("the attribute '{name}' is already given"),
            ),
        };
        let message = format!("{what}, on line {}", repeat.first_line);
        out.add(
            Finding::new(file.max_severity, code, file.place(repeat.location), message)
                .subject(subject),
        );
    }
}

/// The pairs of ways that meet in a block, each pair once and in the order in which it runs.
fn meetings(blocks: &Blocks<'_>, starts: Vec<Way>, room: &mut usize) -> Vec<[Way; 2]> {
    let (mut pending, mut reached) = (VecDeque::from(starts), HashMap::<_, Way>::default());
    let (mut met, mut found) = (HashSet::default(), Vec::new());
    while let Some(way) = pending.pop_front() {
        let block = blocks.steps[way.step].block;
        let first = *reached.entry(block).or_insert_with(|| {
            let includers = blocks.includers.get(&block).map_or(&[][..], Vec::as_slice);
            let includers = &includers[..includers.len().min(*room)];
            *room -= includers.len();
            pending.extend(includers.iter().map(|&step| Way { step, ..way }));
            way
        });
        if first.start != way.start
            && met.insert((first.start.min(way.start), first.start.max(way.start)))
        {
            found.push(if first.step < way.step { [first, way] } else { [way, first] });
        }
    }
    // The top level has run before any node does.
    if let Some(&top) = reached.get(&TOP) {
        let nodes = &blocks.nodes[..blocks.nodes.len().min(*room)];
        *room -= nodes.len();
        let ways = nodes.iter().filter_map(|it| reached.get(it)).filter(|it| it.start != top.start);
        let ways = ways.filter(|it| met.insert((top.start.min(it.start), top.start.max(it.start))));
        found.extend(ways.map(|way| [top, *way]));
    }
    found
}

fn declared_twice(
    check: &Check<'_, '_>,
    steps: &[Placed<'_>],
    first: Way,
    second: Way,
) -> Finding<'static> {
    let line = |number: usize| {
        let Placed { step, source, .. } = &steps[number];
        format!("{}:{}", check.shown(&source.file.path), step.location.position.line)
    };
    let note = |way: Way| match way.step == way.declaration {
        true => format!("it is declared at {}", line(way.step)),
        false => {
            format!("it is declared at {}, by way of {}", line(way.declaration), line(way.step))
        }
    };
    let Placed { step, source, .. } = &steps[second.declaration];
    let resource = format!("{}['{}']", Kind::Type.spell(&step.type_name), step.title);
    let place = Place::in_code(steps[second.step].source, steps[second.step].step.location);
    Finding::error(DUPLICATE_RESOURCE, place, format!("{resource} is declared twice"))
        .subject(resource)
        .needs_module(source.module().is_some_and(|it| check.site.could_install(Kind::Class, it)))
        .notes([note(first), note(second)])
}
