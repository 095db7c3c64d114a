//! Unqualified names that several modules supply, where only the order of a directory decides.

use std::collections::BTreeMap;
use std::path::Path;

use super::Severity;
use super::diagnostic::Description;
use super::problem::{Identity, Place, Problem, Problems, listed};
use super::uses::{NameUse, Uses};
use crate::puppet::fs::path;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::Name;
use crate::puppet::outline::Symbol;
use crate::puppet::resolve::{Plugin, Resolver, Supplier};

/// Every directory that has a file like `winner`, which a lookup has found.
fn suppliers<'e>(resolver: &'e Resolver, winner: &CodeFile) -> &'e [Supplier] {
    let plugin = Plugin::ALL.into_iter().find(|plugin| plugin.areas().contains(&winner.area));
    plugin.and_then(|it| resolver.suppliers(it, Name::new(&winner.name)).ok()).unwrap_or_default()
}

/// Whether others supply the name too, and nothing that `from` declares made `winner` win.
pub(super) fn is_contested(
    resolver: &Resolver,
    from: &CodeFile,
    reference: Symbol<'_>,
    winner: &CodeFile,
) -> bool {
    let is_preferred = || {
        let loader = resolver.private_loader(from.module.as_deref()).ok()?;
        loader.preference(winner.module.as_deref()?)
    };
    winner.area.is_ruby()
        && !reference.name.contains(':')
        && suppliers(resolver, winner).len() > 1
        // Resource types are the same for every loader.
        && (winner.area == Area::RubyTypes || is_preferred().is_none())
}

/// The uses of each contested name, by the path of the file that wins.
#[derive(Default)]
pub(super) struct Contests<'e>(BTreeMap<&'e [u8], (&'e CodeFile, Uses<'e>)>);

impl<'e> Contests<'e> {
    pub(super) fn add(&mut self, used: NameUse<'e>, winner: &'e CodeFile) {
        let contest = self.0.entry(path::bytes(&winner.path));
        contest.and_modify(|(_, uses)| uses.add(used)).or_insert_with(|| (winner, Uses::new(used)));
    }

    pub(super) fn into_problems(self, resolver: &'e Resolver) -> Problems<'e> {
        let mut problems = Problems::default();
        for (winner, uses) in self.0.into_values() {
            let rivals = rivals(resolver, winner);
            if rivals.len() > 1 {
                problems.add(Ambiguous { uses, area: winner.area, rivals });
            }
        }
        problems
    }
}

/// `winner` and the files that would win in its place if the file system listed them first.
fn rivals<'e>(resolver: &'e Resolver, winner: &CodeFile) -> Vec<&'e Path> {
    let suppliers = suppliers(resolver, winner);
    let entry =
        suppliers.iter().find(|it| it.file.path == winner.path).map(|it| it.directory().entry);
    let takes_part = |supplier: &Supplier| {
        winner.area == Area::RubyTypes
            || supplier.module().is_some_and(|it| matches!(resolver.module(it), Ok(Some(_))))
    };
    let mut rivals: Vec<_> = suppliers
        .iter()
        .filter(|it| Some(it.directory().entry) == entry && takes_part(it))
        .collect();
    rivals.dedup_by_key(|supplier| supplier.directory());
    rivals.into_iter().map(|supplier| resolver.code.relative(&supplier.file.path)).collect()
}

struct Ambiguous<'e> {
    uses: Uses<'e>,
    area: Area,
    rivals: Vec<&'e Path>,
}

impl Problem for Ambiguous<'_> {
    fn severity(&self) -> Severity {
        Severity::Warning
    }

    fn place(&self) -> Place<'_> {
        self.uses.first.place()
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::of_name("ambiguous", self.uses.first.symbol))
    }

    fn describe(&self, written: Option<&str>) -> Description {
        let (subject, extent) = (self.uses.first.subject(written), self.uses.extent());
        let message = format!("{} modules supply the {subject} ({extent})", self.rivals.len());
        let fix = match self.area {
            Area::RubyTypes => "keep only one of them",
            _ => "declare the one that is meant as a dependency in metadata.json",
        };
        let notes = vec![
            format!("it is in {}", listed(self.rivals.iter().map(|rival| rival.to_string_lossy()))),
            format!("Puppet takes whichever the file system lists first; {fix}"),
        ];
        Description { notes, ..self.uses.description("ambiguous", message) }
    }
}
