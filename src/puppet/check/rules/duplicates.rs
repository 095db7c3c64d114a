//! Attributes that are given twice, and resources that are declared twice.
//!
//! For each resource that several blocks declare, a search goes up from each to the blocks that
//! include it, until two meet.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::prelude::*;
use crate::puppet::outline::{Earlier, Repeat, Step};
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
/// How many blocks of a file are searched for that of one defined type.
const MAX_BLOCKS: usize = 256;

/// A step that leads to a declaration. All three are indexes of steps.
#[derive(Clone, Copy)]
struct Way {
    step: usize,
    declaration: usize,
    /// The declaration itself, or an instance of the defined type that holds it.
    start: usize,
}

/// The steps for one resource.
#[derive(Default)]
struct Rivals {
    declarations: SmallVec<[Way; 1]>,
    /// Those that declare it only if it is not there yet.
    guarded: Vec<Way>,
}

struct Search<'a, 'e> {
    check: &'a Check<'a, 'e>,
    blocks: &'a Blocks<'e>,
    /// How many more includes and references may be followed.
    room: usize,
}

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    let mut fixed = HashMap::default();
    // The search would find these again where a loop's items are literal.
    let mut in_loops = HashSet::default();
    for file in &check.files {
        for repeat in file.source.outline.repeats(file.source.module()) {
            match repeat.type_name {
                Some(type_name) if repeat.has_new_title => {
                    let known =
                        fixed.entry(type_name).or_insert_with(|| fixed_resource(check, type_name));
                    if let Some(it) = known {
                        in_loops.insert((
                            file.source.file.id,
                            repeat.location.position.line,
                            it.1.title.clone(),
                        ));
                        out.add(of_instances(check, file, &repeat, it));
                    }
                }
                _ => out.add(of_repeat(file, &repeat)),
            }
        }
    }
    let blocks = &check
        .site
        .always_runs(check.files.iter().map(|it| it.source))
        .with_passed_titles(check.site);
    let is_checked: HashSet<_> = check.files.iter().map(|it| it.source.file.id).collect();
    let room = FREE_INCLUDES + INCLUDES_EACH * blocks.steps.len();
    let mut search = Search { check, blocks, room };
    for Rivals { declarations, guarded } in rivals(blocks) {
        let (reached, mut pairs) = search.meetings(declarations.into_vec());
        pairs.extend(search.after_guarded(guarded, &reached));
        for (first, second, doubt) in pairs {
            let (source, position) = blocks.steps[second.step].start();
            let title = blocks.steps[second.declaration].step.title.clone();
            if is_checked.contains(&source.file.id)
                && !in_loops.contains(&(source.file.id, position.line, title))
            {
                let is_in_branch = blocks.branches.contains(&blocks.steps[second.step].block);
                let doubt = doubt
                    .or(is_in_branch.then_some("the compile fails whenever this branch is taken"));
                out.add(search.finding(first, second).doubt(doubt));
            }
        }
    }
}

fn of_repeat(file: &Judged<'_, '_>, repeat: &Repeat<'_>) -> Finding<'static> {
    let name = &repeat.name;
    let (code, subject, what) = match repeat.type_name {
        Some(type_name) => {
            let resource = spelt_resource(type_name, name);
            (DUPLICATE_RESOURCE, resource.clone(), format!("{resource} is already declared"))
        }
        None => (
            REPEATED_ATTRIBUTE,
            format!("attribute {name}"),
            format!("the attribute '{name}' is already given"),
        ),
    };
    let message = match repeat.earlier {
        Earlier::Line(line) => format!("{what}, on line {line}"),
        _ => format!("{subject} is declared in each turn of this loop"),
    };
    let may_run_once = repeat.earlier == Earlier::PossibleTurn;
    Finding::new(file.max_severity, code, file.place(repeat.location), message)
        .subject(subject)
        .doubt(may_run_once.then_some("the compile fails if the loop has a second turn"))
}

/// The first resource that every instance of a defined type declares by the same title.
fn fixed_resource<'e>(check: &Check<'_, 'e>, type_name: &str) -> Option<(Source<'e>, Step<'e>)> {
    let Definition { source, position, .. } = *check.site.definition(Kind::Resource, type_name)?;
    let block = source.outline.blocks().take(MAX_BLOCKS).find(|it| it.owner == Some(position))?;
    let mut steps = block.steps(source.module());
    Some((source, steps.find(|it| it.form.is_some() && it.title.exact().is_some())?))
}

/// The finding for a loop that declares a defined type with a [fixed resource](fixed_resource).
fn of_instances(
    check: &Check<'_, '_>,
    file: &Judged<'_, '_>,
    repeat: &Repeat<'_>,
    (source, step): &(Source<'_>, Step<'_>),
) -> Finding<'static> {
    let inner = Repeat { type_name: Some(&step.type_name), name: step.title.clone(), ..*repeat };
    let path = check.shown(&source.file.path);
    let line = step.location.position.line;
    of_repeat(file, &inner)
        .needs_module(source.module().is_some_and(|it| check.site.could_install(Kind::Class, it)))
        .note(format!("each instance of this type declares it, at {path}:{line}"))
}

/// The resources that more than one step declares, in an order that is the same in every run.
fn rivals(blocks: &Blocks<'_>) -> Vec<Rivals> {
    let way =
        |declaration, start: usize| Way { step: blocks.steps[start].written, declaration, start };
    let mut by_resource = HashMap::<_, Rivals>::default();
    by_resource.reserve(blocks.steps.len());
    let steps = blocks.steps.iter().enumerate();
    for (number, Placed { step, block, .. }) in steps.clone().filter(|it| it.1.step.form.is_some())
    {
        let instances = blocks.instances.get(block).into_iter().flatten().take(MAX_INSTANCES);
        let ways = [number].into_iter().chain(instances.copied()).map(|it| way(number, it));
        by_resource.entry((&step.type_name, &step.title)).or_default().declarations.extend(ways);
    }
    for (number, Placed { step, .. }) in steps.filter(|it| it.1.step.form.is_none()) {
        if let Some(rivals) = by_resource.get_mut(&(&step.type_name, &step.title)) {
            rivals.guarded.push(way(number, number));
        }
    }
    let all = by_resource.into_values();
    let mut shared = Vec::from_iter(all.filter(|it| it.declarations.len() + it.guarded.len() > 1));
    shared.sort_unstable_by_key(|it| it.declarations[0].declaration);
    shared
}

/// Two ways to one resource in the order in which they run, and why Puppet may not fail on them.
type Pair = (Way, Way, Option<&'static str>);

impl Search<'_, '_> {
    /// The first way into each block that leads to one of `starts`. `meet` is given that and each
    /// later one. A defined type runs after the block that declares it, so it is left out unless the
    /// order is of no matter.
    fn climb(
        &mut self,
        starts: Vec<Way>,
        is_in_order: bool,
        mut meet: impl FnMut(&mut Way, Way),
    ) -> HashMap<usize, Way> {
        let Blocks { steps, includers, instances, .. } = self.blocks;
        let mut pending = VecDeque::from(starts);
        let mut reached = HashMap::default();
        while let Some(way) = pending.pop_front() {
            let block = steps[way.step].block;
            if let Some(first) = reached.get_mut(&block) {
                meet(first, way);
                continue;
            }
            reached.insert(block, way);
            // The instances of the type that holds the declaration are starts of their own.
            let skips_instances = is_in_order || block == steps[way.declaration].block;
            let runners = if skips_instances { None } else { instances.get(&block) };
            for &runner in includers.get(&block).or(runners).into_iter().flatten().take(self.room) {
                self.room -= 1;
                pending.push_back(Way { step: steps[runner].written, ..way });
            }
        }
        reached
    }

    /// The ways into each block, and the pairs of them that meet.
    fn meetings(&mut self, starts: Vec<Way>) -> (HashMap<usize, Way>, Vec<Pair>) {
        let blocks = self.blocks;
        let mut met = HashSet::default();
        let mut found = Vec::new();
        let mut add = |first: Way, second: Way| {
            let starts = (first.start.min(second.start), first.start.max(second.start));
            let is_implied = blocks.follows_from_parents(first.declaration, second.declaration);
            if starts.0 != starts.1 && !is_implied && met.insert(starts) {
                found.push((first, second, None));
            }
        };
        let reached = self.climb(starts, false, |&mut first, way| {
            if first.step < way.step { add(first, way) } else { add(way, first) }
        });
        // The top level has run before any node does.
        if let Some(&top) = reached.get(&TOP) {
            let nodes = &blocks.nodes[..blocks.nodes.len().min(self.room)];
            self.room -= nodes.len();
            nodes.iter().filter_map(|it| reached.get(it)).for_each(|way| add(top, *way));
        }
        (reached, found)
    }

    /// The declarations that run after one of `guarded` has made their resource.
    fn after_guarded(&mut self, guarded: Vec<Way>, declared: &HashMap<usize, Way>) -> Vec<Pair> {
        let Self { check: &Check { site, .. }, blocks, .. } = *self;
        let earliest = self.climb(guarded, true, |first, way| {
            if way.step < first.step {
                *first = way;
            }
        });
        let mut pairs = Vec::new();
        for (block, &second) in declared {
            let before = earliest.get(block).filter(|it| it.step < second.step);
            let is_node = blocks.nodes.binary_search(block).is_ok();
            let at_top = if is_node { earliest.get(&TOP) } else { None };
            pairs.extend(before.or(at_top).map(|first| (*first, second)));
        }
        pairs.sort_unstable_by_key(|(_, second)| second.step);
        let mut said = HashSet::default();
        let mut found = Vec::new();
        for (first, second) in pairs {
            let written = blocks.steps[second.declaration].written;
            let [step, target] = [second.step, written].map(|it| blocks.steps[it].start());
            if said.contains(&second.declaration) {
                continue;
            }
            let doubt = match site.may_run_before(step, target, &mut self.room) {
                Some(false) | None if second.step == written => None,
                Some(false) if site.runs_first(step.0, step.1) => None,
                Some(false) => Some("the compile fails unless the second has run before this code"),
                _ => continue,
            };
            said.insert(second.declaration);
            found.push((first, second, doubt));
        }
        found
    }

    fn finding(&self, first: Way, second: Way) -> Finding<'static> {
        let Self { check, blocks: Blocks { steps, .. }, .. } = self;
        let line = |number: usize| {
            let (source, position) = steps[number].start();
            format!("{}:{}", check.shown(&source.file.path), position.line)
        };
        let note = |way: Way| match way.step == way.declaration {
            true => format!("it is declared at {}", line(way.step)),
            false => {
                format!("it is declared at {}, by way of {}", line(way.declaration), line(way.step))
            }
        };
        let Placed { step, source, .. } = &steps[second.declaration];
        let resource = spelt_resource(&step.type_name, &step.title);
        let place = Place::in_code(steps[second.step].source, steps[second.step].step.location);
        Finding::error(DUPLICATE_RESOURCE, place, format!("{resource} is declared twice"))
            .subject(resource)
            .needs_module(
                source.module().is_some_and(|it| check.site.could_install(Kind::Class, it)),
            )
            .notes([note(first), note(second)])
    }
}
