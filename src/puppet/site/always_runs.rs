//! The blocks of a site, joined by the classes and defined types that they run whatever happens.

use std::borrow::Cow;
use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::Site;
use crate::puppet::graph::reachable;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{FileId, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::{DefinitionKind, Form, ReferenceKind, Step, Value, is_title};
use crate::puppet::syntax::{MAX_NAME_BYTES, Position};

/// The number of the block that is the top level of all the main manifest's files.
pub(crate) const TOP: usize = 0;

/// How many steps passed titles may add, beyond a few for each step that is written.
const FREE_STEPS: usize = 1 << 16;

/// Through how many parameters one title is followed.
const MAX_PASSES: usize = 8;

/// A step, and where it stands.
#[derive(Clone)]
pub(crate) struct Placed<'e> {
    pub step: Step<'e>,
    pub source: Source<'e>,
    pub block: usize,
    /// The block of the class or the defined type that it runs.
    runs: Option<usize>,
    /// If its title is made from that of a defined type's instance, the index of that.
    parent: Option<usize>,
    /// The index of the step in its block that it comes from: itself, or its first ancestor.
    pub written: usize,
}

impl<'e> Placed<'e> {
    pub(crate) fn start(&self) -> (Source<'e>, Position) {
        (self.source, self.step.location.position)
    }
}

#[derive(Default)]
pub(crate) struct Blocks<'e> {
    numbers: HashMap<(FileId, Position), usize>,
    pub steps: Vec<Placed<'e>>,
    /// For each block, the steps that run it once however many they are.
    pub includers: HashMap<usize, Vec<usize>>,
    /// For each defined type's block, the steps that each run it anew.
    pub instances: HashMap<usize, Vec<usize>>,
    /// Sorted.
    pub nodes: Vec<usize>,
    pub branches: HashSet<usize>,
    /// For each defined type's block, the steps whose titles are made from its own or a parameter.
    by_title: HashMap<usize, Vec<Placed<'e>>>,
}

/// The classes that the main manifest runs before a node classifier can declare them.
#[derive(Default)]
pub(super) struct RunFirst {
    /// Those that always run, each with whether it does so for every node.
    always: HashMap<String, bool>,
    /// Those that the top level or a node names, even under a condition.
    named: HashSet<String>,
}

impl<'e> Site<'e> {
    /// The blocks of `starts`, and all that they lead to.
    pub(crate) fn always_runs(&self, starts: impl Iterator<Item = Source<'e>>) -> Blocks<'e> {
        let mut blocks = Blocks::default();
        let mut pending = VecDeque::from_iter(starts);
        let mut seen: HashSet<_> = pending.iter().map(|it| it.file.id).collect();
        blocks.numbers.reserve(pending.len());
        while let Some(source) = pending.pop_front() {
            for block in source.outline.blocks() {
                let number = match block.owner {
                    Some(owner) => blocks.number(source, owner),
                    None if source.file.area == Area::Main => TOP,
                    None => continue,
                };
                if block.is_node {
                    blocks.nodes.push(number);
                } else if block.is_branch {
                    blocks.branches.insert(number);
                }
                for step in block.steps(source.module()) {
                    let definition = match &*step.type_name {
                        "class" => self.definition(Kind::Class, step.title.prefix()),
                        name => self.definition(Kind::Resource, name),
                    };
                    let mut runs = None;
                    if let Some(definition) = definition {
                        if seen.insert(definition.source.file.id) {
                            pending.push_back(definition.source);
                        }
                        if definition.kind == Kind::Class || step.form == Some(Form::Resource) {
                            runs = Some(blocks.number(definition.source, definition.position));
                        }
                    }
                    let written = blocks.steps.len();
                    let placed =
                        Placed { step, source, block: number, runs, parent: None, written };
                    match placed.step.title.exact() {
                        Some(_) => blocks.push(placed),
                        None => blocks.by_title.entry(number).or_default().push(placed),
                    }
                }
            }
        }
        blocks.nodes.sort_unstable();
        blocks
    }

    /// Whether code runs before a node classifier can declare a class with its parameters, as the
    /// top level of the main manifest and the definition of a node do.
    pub(crate) fn runs_first(&self, source: Source<'e>, at: Position) -> bool {
        let is_node = |index| source.outline.definition(index).kind == DefinitionKind::Node;
        source.file.area == Area::Main && self.enclosing(source, at).all(is_node)
    }

    /// If a class always runs before a node classifier can declare it: whether for every node.
    pub(crate) fn always_runs_first(&self, class: &str) -> Option<bool> {
        self.run_first().always.get(class).copied()
    }

    /// Whether code that [runs first](Self::runs_first) includes a class, which no uninstalled
    /// module can have declared by then.
    pub(super) fn is_included_first(&self, class: &str) -> bool {
        !self.uninstalled.any() && self.run_first().named.contains(class)
    }

    fn run_first(&self) -> &RunFirst {
        self.answers.run_first.get_or_init(|| {
            let main = self.files(&[Area::Main]);
            let blocks = self.always_runs(main.iter().copied());
            let mut classes = HashMap::<_, Vec<_>>::default();
            for placed in blocks.steps.iter().filter(|it| it.step.type_name == "class") {
                classes.entry(placed.block).or_default().push(placed);
            }
            let steps_of = |block| classes.get(&block).into_iter().flatten();
            let mut first = RunFirst::default();
            for (starts, is_for_all) in [(blocks.nodes.clone(), false), (vec![TOP], true)] {
                let reached = reachable(starts, |block| steps_of(block).filter_map(|it| it.runs));
                let steps = reached.into_iter().flat_map(steps_of);
                first.always.extend(steps.map(|it| (it.step.title.to_string(), is_for_all)));
            }
            for &source in main {
                let included = source.outline.direct_references().filter(|it| {
                    it.kind == ReferenceKind::Code(Kind::Class)
                        && self.runs_first(source, it.location.position)
                });
                first.named.extend(included.map(|it| it.name.to_string()));
            }
            first
        })
    }
}

impl<'e> Blocks<'e> {
    /// Adds beside each instance of a defined type the resources whose titles it passes on.
    pub(crate) fn with_passed_titles(mut self, site: &Site<'e>) -> Self {
        let by_title = std::mem::take(&mut self.by_title);
        let most = FREE_STEPS + 8 * self.steps.len();
        let mut parent = 0;
        let mut tried = 0;
        while parent < self.steps.len() && tried < most {
            let Placed { block, runs, written, .. } = self.steps[parent];
            for inner in runs.and_then(|it| by_title.get(&it)).into_iter().flatten() {
                tried += 1;
                let passed = self.passed(site, parent, inner.step.parameter.as_deref());
                let Some(passed) = passed.filter(|it| it.len() <= MAX_NAME_BYTES) else { continue };
                let step = Step { title: inner.step.title.filled(&passed), ..inner.step.clone() };
                self.push(Placed { step, block, parent: Some(parent), written, ..*inner });
            }
            parent += 1;
        }
        self
    }

    /// The text that an instance of a defined type surely has as a parameter, or else as its title.
    fn passed<'a>(
        &self,
        site: &Site<'e>,
        mut instance: usize,
        mut parameter: Option<&'a str>,
    ) -> Option<Cow<'e, str>>
    where
        'e: 'a,
    {
        let declarations = site.declarations();
        for _ in 0..MAX_PASSES {
            let Placed { step, source, parent, .. } = &self.steps[instance];
            if declarations.may_give(&step.type_name, parameter.unwrap_or("name")) {
                return None;
            }
            let Some(name) = parameter else {
                return step.is_named_by_title.then(|| step.title.clone().into_text());
            };
            let default =
                site.definition(Kind::Resource, &step.type_name)?.parameter(name)?.default();
            let body =
                declarations.plain_body_at(&step.type_name, *source, step.location.position)?;
            let given = body.attributes().find(|it| it.name == name);
            let value = given.map(|it| it.value()).or(default)?;
            let Value::Variable(variable) = value else {
                return value.exact().map(|it| it.to_owned().into());
            };
            // A variable that is given is one of the defined type round the declaration.
            if given.is_some() {
                instance = (*parent)?;
            }
            parameter = Some(variable).filter(|it| !is_title(it));
        }
        None
    }

    /// Whether two steps are alike only because the resources that pass them their titles are.
    pub(crate) fn follows_from_parents(&self, first: usize, second: usize) -> bool {
        let [Some(one), Some(other)] = [first, second].map(|it| self.steps[it].parent) else {
            return false;
        };
        let name = |it: usize| (&self.steps[it].step.type_name, &self.steps[it].step.title);
        (first == second || one != other) && name(one) == name(other)
    }

    fn push(&mut self, placed: Placed<'e>) {
        if let Some(run) = placed.runs {
            let is_class = placed.step.type_name == "class";
            let runners = if is_class { &mut self.includers } else { &mut self.instances };
            runners.entry(run).or_default().push(self.steps.len());
        }
        self.steps.push(placed);
    }
    fn number(&mut self, source: Source<'_>, definition: Position) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry((source.file.id, definition)).or_insert(next)
    }
}
