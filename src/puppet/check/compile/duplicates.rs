//! Attributes that are given twice, and resources that are declared twice.
//!
//! Blocks are joined by the classes that they include whatever happens. For each resource that
//! several declare, a search goes up from each to the blocks that include it, until two meet.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::{FileCheck, Source};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::{Identity, Problems, SimpleProblem};
use crate::puppet::layout::area::Area;
use crate::puppet::load::FileId;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{Action, Step};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Position;

const CODE: &str = "duplicate-resource";
/// The searches may follow this many includes, and some more for each step, so that they take a
/// linear time.
const MAX_FOLLOWED: (usize, usize) = (1 << 20, 16);
/// How many instances of one defined type are followed.
const MAX_INSTANCES: usize = 32;
/// The number of the block that is the top level of all the main manifest's files.
const TOP: usize = 0;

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

/// A step, and where it stands.
struct Placed<'e> {
    step: Step<'e>,
    source: Source<'e>,
    block: usize,
}

#[derive(Default)]
struct Blocks<'e> {
    /// The files that have been added or are about to be.
    files: HashSet<FileId>,
    numbers: HashMap<(FileId, Position), usize>,
    steps: Vec<Placed<'e>>,
    /// For each block, the steps that run it once however many they are.
    includers: HashMap<usize, Vec<usize>>,
    /// For each defined type's block, the steps that each run it anew.
    instances: HashMap<usize, Vec<usize>>,
    nodes: Vec<usize>,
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
    fn new(resolver: &'e Resolver, checked: &[Source<'e>]) -> Self {
        let mut blocks =
            Self { files: checked.iter().map(|it| it.file.id).collect(), ..Self::default() };
        let (mut pending, mut known) =
            (VecDeque::from_iter(checked.iter().copied()), HashMap::default());
        while let Some(source) = pending.pop_front() {
            for block in source.outline.blocks() {
                let number = match block.owner {
                    Some(owner) => blocks.number((source.file.id, owner)),
                    None if source.file.area == Area::Main => TOP,
                    None => continue,
                };
                blocks.nodes.extend(block.is_node.then_some(number));
                for step in block.steps(source.module()) {
                    let (kind, name) = match &*step.type_name {
                        "class" => (Kind::Class, step.title.clone().into_text()),
                        _ => (Kind::Resource, step.type_name.clone()),
                    };
                    let run = *known.entry((kind, name)).or_insert_with_key(|(kind, name)| {
                        let (source, position) = definition(resolver, *kind, name)?;
                        pending.extend(blocks.files.insert(source.file.id).then_some(source));
                        Some(blocks.number((source.file.id, position)))
                    });
                    if let Some(run) = run.filter(|_| step.action != Action::DeclareVirtual) {
                        let runners = if kind == Kind::Class {
                            &mut blocks.includers
                        } else {
                            &mut blocks.instances
                        };
                        runners.entry(run).or_default().push(blocks.steps.len());
                    }
                    blocks.steps.push(Placed { step, source, block: number });
                }
            }
        }
        blocks
    }

    fn number(&mut self, definition: (FileId, Position)) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry(definition).or_insert(next)
    }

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

/// Where a class or a defined type is defined. A lookup that fails is reported where the name is used.
fn definition<'e>(
    resolver: &'e Resolver,
    kind: Kind,
    name: &str,
) -> Option<(Source<'e>, Position)> {
    let file = resolver.resolve(resolver.private_loader(None).ok()?, kind, name).ok()??.file()?;
    let loaded = file.loaded()?;
    let position = loaded.defines(kind, Name::new(name))?.position;
    Some((Source { file, outline: loaded.outline()? }, position))
}
