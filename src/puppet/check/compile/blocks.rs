//! The blocks of a site, joined by the classes and defined types that they run whatever happens.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::Source;
use crate::puppet::graph::inventory;
use crate::puppet::layout::area::Area;
use crate::puppet::load::FileId;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{Action, Step};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Position;

/// The number of the block that is the top level of all the main manifest's files.
pub(super) const TOP: usize = 0;

/// A step, and where it stands.
pub(super) struct Placed<'e> {
    pub step: Step<'e>,
    pub source: Source<'e>,
    pub block: usize,
    /// The block of the class or the defined type that it runs.
    runs: Option<usize>,
}

#[derive(Default)]
pub(super) struct Blocks<'e> {
    /// The files that have been added or are about to be.
    files: HashSet<FileId>,
    numbers: HashMap<(FileId, Position), usize>,
    pub steps: Vec<Placed<'e>>,
    /// For each block, the steps that run it once however many they are.
    pub includers: HashMap<usize, Vec<usize>>,
    /// For each defined type's block, the steps that each run it anew.
    pub instances: HashMap<usize, Vec<usize>>,
    pub nodes: Vec<usize>,
}

impl<'e> Blocks<'e> {
    /// Those of `checked`, and all that they lead to.
    pub(super) fn new(resolver: &'e Resolver, checked: &[Source<'e>]) -> Self {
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
                    let runs = run.filter(|_| step.action != Action::DeclareVirtual);
                    if let Some(run) = runs {
                        let runners = if kind == Kind::Class {
                            &mut blocks.includers
                        } else {
                            &mut blocks.instances
                        };
                        runners.entry(run).or_default().push(blocks.steps.len());
                    }
                    blocks.steps.push(Placed { step, source, block: number, runs });
                }
            }
        }
        blocks
    }

    fn number(&mut self, definition: (FileId, Position)) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry(definition).or_insert(next)
    }
}

/// The classes that the main manifest surely runs, and so before a node classifier can declare them.
/// Each has whether it runs for every node.
pub(super) fn classes_run_first(resolver: &Resolver) -> HashMap<String, bool> {
    let main = inventory::files(resolver, &[Area::Main]).found.into_iter();
    let main =
        main.filter_map(|file| Some(Source { file, outline: resolver.code.outline(file).ok()?? }));
    let blocks = Blocks::new(resolver, &Vec::from_iter(main));
    let (mut unvisited, mut classes) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
    for placed in blocks.steps.iter().filter(|it| it.step.type_name == "class") {
        unvisited.entry(placed.block).or_default().push(placed);
    }
    for (mut pending, is_for_all) in [(vec![TOP], true), (blocks.nodes.clone(), false)] {
        while let Some(block) = pending.pop() {
            for Placed { step, runs, .. } in unvisited.remove(&block).unwrap_or_default() {
                classes.entry(step.title.to_string()).or_insert(is_for_all);
                pending.extend(runs);
            }
        }
    }
    classes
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
