//! Goes through the uses of names, and hands each troubled one to the problem that it is part of.

use rayon::prelude::*;

use super::Severity;
use super::ambiguous::{self, Contests};
use super::extra_definitions;
use super::faults::Faults;
use super::missing::Misses;
use super::options::NamePatterns;
use super::problem::Problems;
use super::unlikely::{self, Unlikely};
use super::uses::Use;
use super::waivers::Waivers;
use crate::puppet::builtins;
use crate::puppet::explain::OtherDirectories;
use crate::puppet::graph::{Node, Target};
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, Name};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::{Outline, Reference};

/// A file, and the numbers of those of its references that are missing, broken or contested.
struct Troubled<'a, 'e> {
    node: &'a Node<'e>,
    references: Vec<u32>,
}

/// `nodes` are in the order of their paths, so uses that share a problem are shown at the first.
/// Those that a broken file fails go to `faults`.
pub(super) fn check<'a, 'e>(
    resolver: &'e Resolver,
    others: &OtherDirectories,
    nodes: &[&'a Node<'e>],
    ignored: &NamePatterns,
    faults: &mut Faults<'a, 'e>,
    waivers: &mut Waivers<'_>,
) -> Problems<'e> {
    let troubled: Vec<_> =
        nodes.par_iter().filter_map(|node| Troubled::new(resolver, node, ignored)).collect();
    let missing = troubled.iter().flat_map(|Troubled { node, references }| {
        let edges = references.iter().filter_map(|number| node.edge(*number as usize));
        edges.filter(|(_, target)| matches!(target, Target::Missing)).map(|(it, _)| (node.file, it))
    });
    let mut misses =
        Misses::new(resolver, others, missing.filter(|(_, it)| !waivers.is_unjudged(*it)));
    let mut contests = Contests::default();
    let mut suspects = Problems::default();
    for file in &troubled {
        file.for_each_use(|used, target, is_first| match target {
            Target::Broken(error) => {
                if error.is_failed_read()
                    || !waivers.waives_use(used, Severity::Error, "broken-use")
                {
                    faults.add_use(error, used);
                }
            }
            Target::Resolved(winner) => contests.add(used, winner),
            _ if waivers.waives_missing(used.reference) => {
                if let Some(suspect) = Unlikely::of(&resolver.code.layout, others, used)
                    && !waivers.waives_use(used, Severity::Warning, unlikely::CODE)
                {
                    suspects.add(suspect);
                }
            }
            _ => misses.add(used, is_first, waivers),
        });
    }
    misses.into_problems().join(contests.into_problems(resolver)).join(suspects)
}

impl<'a, 'e> Troubled<'a, 'e> {
    fn new(resolver: &Resolver, node: &'a Node<'e>, ignored: &NamePatterns) -> Option<Self> {
        let is_troubled = |(reference, target): (Reference<'_>, &Target<'_>)| {
            let is_amiss = match target {
                Target::Builtin | Target::OwnFile | Target::ModuleInit => false,
                Target::Missing => {
                    !extra_definitions::is_loaded_before(resolver, node.file, reference)
                        && !is_for_plans(node.file, reference)
                }
                Target::Broken(_) => true,
                Target::Resolved(winner) => {
                    ambiguous::is_contested(resolver, node.file, reference, winner)
                }
            };
            is_amiss && !ignored.matches(reference.name)
        };
        let numbered = (0..).zip(node.edges());
        let references: Vec<_> =
            numbered.filter(|(_, edge)| is_troubled(*edge)).map(|(it, _)| it).collect();
        (!references.is_empty()).then_some(Self { node, references })
    }

    /// In source order. `visit` is also told whether a use is the file's first unguarded one of its name.
    fn for_each_use(&self, mut visit: impl FnMut(Use<'e>, &'a Target<'e>, bool)) {
        let Some(outline) = self.node.code() else { return };
        let entries = type_set_entries(outline);
        let mut seen = vec![false; self.references.len()];
        for at in outline.occurrences() {
            let Ok(place) = self.references.binary_search(&(at.reference as u32)) else { continue };
            let Some((reference, target)) = self.node.edge(at.reference) else { continue };
            let is_entry = || {
                reference.kind == Kind::Type
                    && entries.binary_search(&Name::new(reference.name).head()).is_ok()
            };
            if !(at.in_type_set && is_entry()) {
                let is_first = !at.guarded && !std::mem::replace(&mut seen[place], true);
                visit(Use { file: self.node.file, reference, at }, target, is_first);
            }
        }
    }
}

/// A function or a type alias may be written for plans, and so use what only Bolt has.
fn is_for_plans(file: &CodeFile, Reference { kind, name }: Reference<'_>) -> bool {
    matches!(file.area, Area::Functions | Area::Types)
        && builtins::is_of_bolt(kind, Name::new(name))
}

/// The short names by which a type set's entries refer to each other, sorted.
fn type_set_entries(outline: &Outline) -> Vec<&str> {
    let entries = outline.definitions().filter(|definition| definition.kind.is_entry());
    let mut names: Vec<_> = entries.filter_map(|entry| entry.name.rsplit("::").next()).collect();
    names.sort_unstable();
    names
}
