//! Unqualified names that several modules supply, where only the order of a directory decides.

use std::collections::BTreeMap;

use super::prelude::*;
use crate::puppet::check::uses::{self, Uses};
use crate::puppet::fs::path;
use crate::puppet::graph::Target;
use crate::puppet::load::CodeFile;
use crate::puppet::resolve::{Plugin, Resolver, Supplier};

pub(super) const RULE: Rule = Rule { codes: &[AMBIGUOUS], run };
const AMBIGUOUS: Code = Code("ambiguous");

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    let resolver = check.resolver;
    let is_contested = |file: &Judged<'_, '_>, symbol: Symbol<'_>, _, target: &Target<'_>| {
        let Target::Resolved(winner) = target else { return false };
        let is_preferred = || {
            let loader = resolver.private_loader(file.source.module()).ok()?;
            loader.preference(winner.module.as_deref()?)
        };
        file.max_severity == Severity::Error
            && winner.area.is_ruby()
            && !symbol.name.contains(':')
            && suppliers(resolver, winner).len() > 1
            // Resource types are the same for every loader.
            && (winner.area == Area::RubyTypes || is_preferred().is_none())
    };
    let mut by_winner = BTreeMap::new();
    for used in uses::find(check, is_contested) {
        let Target::Resolved(winner) = used.target else { continue };
        let contest = by_winner.entry(path::bytes(&winner.path));
        contest.or_insert_with(|| (winner, Uses::starting_at(&used))).1.add(&used);
    }
    for (winner, uses) in by_winner.into_values() {
        let rivals = rivals(resolver, winner);
        if rivals.len() < 2 {
            continue;
        }
        let message = format!("{} modules supply the {}", rivals.len(), uses.first.noun());
        let paths = listed(rivals.iter().map(|it| check.shown(&it.file.path).to_string()));
        let remedy = match winner.area {
            Area::RubyTypes => "keep only one of them",
            _ => "declare the one that is meant as a dependency in metadata.json",
        };
        out.add(
            uses.finding(Severity::Warning, AMBIGUOUS, message)
                .subject(uses.first.symbol.to_string())
                .note(format!("it is in {paths}"))
                .note(format!("Puppet takes whichever the file system lists first; {remedy}")),
        );
    }
}

/// Every directory that has a file like `winner`, which a lookup has found.
fn suppliers<'e>(resolver: &'e Resolver, winner: &CodeFile) -> &'e [Supplier] {
    let plugin = Plugin::ALL.into_iter().find(|plugin| plugin.areas().contains(&winner.area));
    plugin.and_then(|it| resolver.suppliers(it, Name::new(&winner.name)).ok()).unwrap_or_default()
}

/// `winner` and those that would win in its place if the file system listed them first.
fn rivals<'e>(resolver: &'e Resolver, winner: &CodeFile) -> Vec<&'e Supplier> {
    let suppliers = suppliers(resolver, winner);
    let entry =
        suppliers.iter().find(|it| it.file.path == winner.path).map(|it| it.directory().entry);
    let is_rival = |supplier: &&Supplier| {
        let is_usable = |module| matches!(resolver.module(module), Ok(Some(_)));
        Some(supplier.directory().entry) == entry
            && (winner.area == Area::RubyTypes || supplier.module().is_some_and(is_usable))
    };
    let mut rivals: Vec<_> = suppliers.iter().filter(is_rival).collect();
    rivals.dedup_by_key(|supplier| supplier.directory());
    rivals
}
