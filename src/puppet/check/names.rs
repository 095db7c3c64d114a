//! Goes through the references to code, and hands each troubled one to the problem that it is part
//! of. How a name is spelt makes no difference here.

use rayon::prelude::*;

use super::ambiguous::{self, Contests};
use super::compile::{MAY_NOT_BE_RENDERED, WholeSite};
use super::faults::Faults;
use super::missing::Misses;
use super::options::NamePatterns;
use super::problem::Problems;
use super::unlikely::{self, Unlikely};
use super::uses::NameUse;
use super::waivers::Waivers;
use super::{Severity, extra_definitions};
use crate::puppet::builtins;
use crate::puppet::explain::OtherDirectories;
use crate::puppet::graph::{Node, Target};
use crate::puppet::layout::PuppetVersion;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{
    DefinitionKind, Guard, Need, Outline, Reference, ReferenceKind, Symbol,
};
use crate::puppet::resolve::Resolver;

/// A file with names that are missing, broken or contested.
struct Troubled<'e> {
    node: &'e Node<'e>,
    /// The highest severity to report for this file.
    max_severity: Severity,
    /// The numbers of those symbols.
    symbols: Vec<u32>,
    /// The file's other references to such names.
    indirect: Vec<(Symbol<'e>, &'e Reference<'e>, &'e Target<'e>)>,
}

/// `files` are in the order of their paths, so uses that share a problem are shown at the first.
/// Those that a broken file fails go to `faults`.
pub(super) fn check<'e>(
    site: &WholeSite<'e>,
    others: &OtherDirectories,
    files: &[(&'e Node<'e>, Severity)],
    ignored: &NamePatterns,
    faults: &mut Faults<'e, 'e>,
    waivers: &mut Waivers<'_>,
) -> Problems<'e> {
    let resolver = site.resolver;
    let troubled: Vec<_> =
        files.par_iter().filter_map(|file| Troubled::new(resolver, *file, ignored)).collect();
    let missing = troubled.iter().flat_map(|Troubled { node, symbols, indirect, .. }| {
        let edges = symbols.iter().filter_map(|number| node.edge(*number as usize));
        let edges = edges.chain(indirect.iter().map(|(symbol, _, target)| (*symbol, *target)));
        edges.filter(|(_, target)| matches!(target, Target::Missing)).map(|(it, _)| (node.file, it))
    });
    let mut misses =
        Misses::new(resolver, others, missing.filter(|(_, it)| !waivers.is_unjudged(*it)));
    let mut contests = Contests::default();
    let mut suspects = Problems::default();
    for file in &troubled {
        file.for_each_use(site, |used, reference, target| match target {
            // A baseline counts the uses of symbols, and knows any other use by the broken file.
            Target::Broken(error) if reference.symbol.is_none() => {
                faults.add(used.severity, error);
            }
            Target::Broken(error) => {
                if error.is_failed_read()
                    || !waivers.waives_use(used, Severity::Error, "broken-use")
                {
                    faults.add_use(error, used);
                }
            }
            Target::Resolved(winner) => contests.add(used, winner),
            _ if waivers.waives_missing(used.symbol) => {
                if let Some(suspect) = Unlikely::of(&resolver.code.layout, others, used)
                    && !waivers.waives_use(used, Severity::Warning, unlikely::CODE)
                {
                    suspects.add(suspect);
                }
            }
            _ => misses.add(used, waivers),
        });
    }
    misses.into_problems().join(contests.into_problems(resolver)).join(suspects)
}

impl<'e> Troubled<'e> {
    fn new(
        resolver: &Resolver,
        (node, max_severity): (&'e Node<'e>, Severity),
        ignored: &NamePatterns,
    ) -> Option<Self> {
        let is_troubled = |symbol: Symbol<'_>, kind, target: &Target<'_>| {
            let is_amiss = match (target, kind) {
                (Target::Missing, ReferenceKind::Code(_)) => {
                    !extra_definitions::is_loaded_before(resolver, node.file, symbol)
                        && !is_for_plans(node.file, symbol)
                        && !is_for_backends(node.file, symbol)
                }
                // Such a reference loads nothing, and other code may have loaded the file.
                (Target::Missing, _) => {
                    extra_definitions::manifest_defining(resolver, symbol).is_none()
                }
                (Target::Broken(_), ReferenceKind::Code(_)) => max_severity == Severity::Error,
                (Target::Resolved(winner), _) => {
                    max_severity == Severity::Error
                        && ambiguous::is_contested(resolver, node.file, symbol, winner)
                }
                _ => false,
            };
            is_amiss && !ignored.matches(symbol.name)
        };
        let symbols = (0..).zip(node.edges()).filter(|(_, (symbol, target))| {
            is_troubled(*symbol, ReferenceKind::Code(symbol.kind), target)
        });
        let symbols: Vec<_> = symbols.map(|(number, _)| number).collect();
        let indirect = node.indirect.iter().filter_map(|(reference, target)| {
            let symbol =
                Symbol { kind: reference.kind.loaded_as()?, name: reference.name.exact()? };
            let target = target.as_ref().filter(|it| {
                reference.need >= Need::Likely && !matches!(it, Target::Resolved(_))
            })?;
            is_troubled(symbol, reference.kind, target).then_some((symbol, reference, target))
        });
        let indirect: Vec<_> = indirect.collect();
        (!symbols.is_empty() || !indirect.is_empty()).then_some(Self {
            node,
            max_severity,
            symbols,
            indirect,
        })
    }

    /// In source order.
    fn for_each_use(
        &self,
        site: &WholeSite<'e>,
        mut visit: impl FnMut(NameUse<'e>, &Reference<'e>, &'e Target<'e>),
    ) {
        let Some(outline) = self.node.code() else { return };
        let mut visit = |symbol, reference: &Reference<'e>, target| {
            visit(self.judge(site, symbol, reference), reference, target)
        };
        let is_own_entry = type_set_entries(outline);
        let mut indirect = self.indirect.iter().peekable();
        for reference in outline.direct_references().take_while(|_| !self.symbols.is_empty()) {
            let number =
                reference.symbol.filter(|it| self.symbols.binary_search(&(*it as u32)).is_ok());
            let Some((symbol, target)) = number.and_then(|it| self.node.edge(it)) else { continue };
            while let Some(earlier) =
                indirect.next_if(|it| it.1.location.position < reference.location.position)
            {
                visit(earlier.0, earlier.1, earlier.2);
            }
            if !is_own_entry(&reference) {
                visit(symbol, &reference, target);
            }
        }
        indirect.for_each(|it| visit(it.0, it.1, it.2));
    }

    /// Works out how grave it is if nothing has the name.
    fn judge(
        &self,
        site: &WholeSite<'e>,
        symbol: Symbol<'e>,
        reference: &Reference<'e>,
    ) -> NameUse<'e> {
        let Reference { kind, location, need, guard, bare_word, .. } = *reference;
        let (resolver, file) = (site.resolver, self.node.file);
        let is_amended =
            || reference.setting.as_ref().is_some_and(|it| site.amendments().may_change(file, it));
        let doubt = match kind {
            _ if self.max_severity < Severity::Error => Some(MAY_NOT_BE_RENDERED),
            ReferenceKind::Variable if resolver.code.layout.puppet == PuppetVersion::V7 => {
                Some("Puppet 7 takes the variable for `undef`, and Puppet 8 fails")
            }
            ReferenceKind::Deferred => Some(
                "the catalog compiles, and the agent fails unless it has the function from elsewhere",
            ),
            ReferenceKind::ClassReference if need < Need::Certain => Some(
                "the compile fails if this relationship comes to hold for a resource in the catalog",
            ),
            _ if need < Need::Certain => Some("the compile fails if this name comes to be used"),
            _ if is_amended() => {
                Some("the compile fails unless an override or a collector replaces this attribute")
            }
            _ => None,
        };
        // A test of a module's presence guards all of its names, but not a misspelt one.
        let lacks_module =
            || !matches!(resolver.module(Name::new(symbol.name).head()), Ok(Some(_)));
        let is_guarded = guard == Guard::Name || guard == Guard::Module && lacks_module();
        let severity = if doubt.is_some() { Severity::Warning } else { Severity::Error };
        NameUse { file, symbol, kind, location, is_guarded, bare_word, severity, doubt }
    }
}

/// A function or a type alias may be written for plans, and so use what only Bolt has.
fn is_for_plans(file: &CodeFile, Symbol { kind, name }: Symbol<'_>) -> bool {
    matches!(file.area, Area::Functions | Area::Types)
        && builtins::is_of_bolt(kind, Name::new(name))
}

/// A function may be a backend of Hiera, and so call the methods of its context.
fn is_for_backends(file: &CodeFile, Symbol { kind, name }: Symbol<'_>) -> bool {
    let methods = "not_found explain interpolate environment_name module_name cache cache_all \
                   cache_has_key cached_value cached_entries cached_file_data";
    (file.area, kind) == (Area::Functions, Kind::Function)
        && methods.split(' ').any(|it| it == name)
}

/// Tells whether a reference in a type set is to one of its entries, which go by short names there.
fn type_set_entries(outline: &Outline) -> impl Fn(&Reference<'_>) -> bool {
    let entries = outline.definitions().filter(|definition| definition.kind.is_entry());
    let mut names: Vec<_> = entries.filter_map(|entry| entry.name.rsplit("::").next()).collect();
    names.sort_unstable();
    let sets: Vec<_> =
        outline.definitions().filter(|it| it.kind == DefinitionKind::TypeSet).collect();
    move |reference| {
        let position = reference.location.position;
        reference.kind == ReferenceKind::Code(Kind::Type)
            && sets[..sets.partition_point(|set| set.position <= position)]
                .last()
                .is_some_and(|set| position < set.end)
            && names.binary_search(&Name::new(reference.name.prefix()).head()).is_ok()
    }
}
