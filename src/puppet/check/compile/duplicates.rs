//! Attributes that are given twice, and resources that are declared twice.
//!
//! For each resource that several blocks declare, a search goes up from each to the blocks that
//! include it, until two meet.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::blocks::{Blocks, Placed, TOP};
use super::{FileCheck, Source};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::{Identity, Problems, SimpleProblem};
use crate::puppet::name::Kind;
use crate::puppet::outline::Action;
use crate::puppet::resolve::Resolver;

const CODE: &str = "duplicate-resource";
/// The searches may follow this many includes, and some more for each step, so that they take a
/// linear time.
const MAX_FOLLOWED: (usize, usize) = (1 << 20, 16);
/// How many instances of one defined type are followed.
const MAX_INSTANCES: usize = 32;
impl FileCheck<'_, '_> {
    pub(super) fn check_repeats(&mut self) {
        for repeat in self.source.outline.repeats(self.source.module()) {
            let (name, line) = (&repeat.name, repeat.first_line);
            let (code, subject, message) = match repeat.type_name {
                Some(type_name) => {
                    let resource = format!("{}['{name}']", Kind::Type.spell(type_name));
                    (
                        CODE,
                        resource.clone(),
                        format!("{resource} is already declared, on line {line}"),
                    )
                }
                None => (
                    "repeated-attribute",
                    format!("attribute {name}"),
                    format!("the attribute '{name}' is already given, on line {line}"),
                ),
            };
            let (place, identity) =
                (self.source.place(repeat.location), Identity { code, subject });
            self.report(SimpleProblem::new(self.max_severity, place, identity, message));
        }
    }
}

/// Finds the resources that two blocks declare, where a block of `checked` runs both.
pub(super) fn check<'e>(resolver: &'e Resolver, checked: &[Source<'e>]) -> Problems<'e> {
    let blocks = Blocks::new(resolver, checked);
    let is_checked: HashSet<_> = checked.iter().map(|it| it.file.id).collect();
    let declarations =
        blocks.steps.iter().enumerate().filter(|(_, it)| it.step.action != Action::Include);
    let mut by_resource = HashMap::<_, Vec<_>>::default();
    by_resource.reserve(blocks.steps.len());
    for (number, Placed { step, block, .. }) in declarations {
        let starts = by_resource.entry((&step.type_name, &step.title)).or_default();
        let instances = blocks.instances.get(block).into_iter().flatten().take(MAX_INSTANCES);
        starts.extend([number].iter().chain(instances).map(|&step| Way {
            step,
            declaration: number,
            start: step,
        }));
    }
    let mut shared = Vec::from_iter(by_resource.into_values().filter(|starts| starts.len() > 1));
    shared.sort_unstable_by_key(|starts| starts[0].step);
    let (mut problems, mut room) =
        (Problems::default(), MAX_FOLLOWED.0 + MAX_FOLLOWED.1 * blocks.steps.len());
    for starts in shared {
        for [first, second] in blocks.meetings(starts, &mut room) {
            if is_checked.contains(&blocks.steps[second.step].source.file.id) {
                problems.add(blocks.problem(resolver, first, second));
            }
        }
    }
    problems
}

/// A step that leads to a declaration. All three are indexes of steps.
#[derive(Clone, Copy)]
struct Way {
    step: usize,
    declaration: usize,
    /// The declaration itself, or an instance of the defined type that holds it.
    start: usize,
}

impl<'e> Blocks<'e> {
    /// The pairs of ways that meet in a block, each pair once and in the order in which it runs.
    fn meetings(&self, starts: Vec<Way>, room: &mut usize) -> Vec<[Way; 2]> {
        let (mut pending, mut reached) = (VecDeque::from(starts), HashMap::<_, Way>::default());
        let (mut met, mut found) = (HashSet::default(), Vec::new());
        while let Some(way) = pending.pop_front() {
            let block = self.steps[way.step].block;
            let first = *reached.entry(block).or_insert_with(|| {
                let includers = self.includers.get(&block).map_or(&[][..], Vec::as_slice);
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
            let nodes = &self.nodes[..self.nodes.len().min(*room)];
            *room -= nodes.len();
            let ways =
                nodes.iter().filter_map(|it| reached.get(it)).filter(|it| it.start != top.start);
            let ways =
                ways.filter(|it| met.insert((top.start.min(it.start), top.start.max(it.start))));
            found.extend(ways.map(|way| [top, *way]));
        }
        found
    }

    fn problem(&self, resolver: &Resolver, first: Way, second: Way) -> SimpleProblem<'e> {
        let line = |step: usize| {
            let Placed { step, source, .. } = &self.steps[step];
            format!(
                "{}:{}",
                resolver.code.relative(&source.file.path).display(),
                step.location.position.line
            )
        };
        let note = |way: Way| match way.step == way.declaration {
            true => format!("it is declared at {}", line(way.step)),
            false => {
                format!("it is declared at {}, by way of {}", line(way.declaration), line(way.step))
            }
        };
        let (Placed { step, source, .. }, declared) =
            (&self.steps[second.step], &self.steps[second.declaration]);
        let subject =
            format!("{}['{}']", Kind::Type.spell(&declared.step.type_name), declared.step.title);
        let message = format!("{subject} is declared twice");
        let place = source.place(step.location);
        SimpleProblem {
            notes: vec![note(first), note(second)],
            awaits: declared.source.module().map(|it| (Kind::Class, it)),
            ..SimpleProblem::new(Severity::Error, place, Identity { code: CODE, subject }, message)
        }
    }
}
