//! The vertices that a change alters directly.

use std::ops::Bound;

use super::changes::{Cause, Changes, Extent, Names};
use super::file_edges::Ownership;
use super::name_graph::{NameGraph, Vertex};
use crate::puppet::formats::regex::Regex;
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::usage::{ANY, NameKind};
use crate::puppet::outline::Pattern;

/// If more expressions of `lookup_options` than this have changed, any key is taken to match one.
const MAX_REGEXES: usize = 64;

/// For each vertex, a change that alters it directly.
pub(super) fn of_vertices(graph: &NameGraph, changes: &Changes) -> Vec<Option<Cause>> {
    let mut causes = by_name(graph, changes);
    for (id, cause) in changes.hosts.definitions(graph) {
        causes[id].get_or_insert(cause);
    }
    causes
}

/// The same, without the node definitions that take over the changed hosts.
pub(super) fn by_name(graph: &NameGraph, changes: &Changes) -> Vec<Option<Cause>> {
    let mut matchers = (changes.names.each_ref())
        .map(|names| Matcher::new(names.exact.iter().map(|(name, cause)| (&**name, *cause))));
    let of_vertex = |vertex: &Vertex| {
        // Each path that may hold a class or a resource type stands for the type of that name too.
        let kind = if vertex.kind == NameKind::Tested { NameKind::Type } else { vertex.kind };
        let names = &changes.names[kind as usize];
        let pattern = Pattern::new(&vertex.name);
        let start = if vertex.is_pattern { pattern.prefix() } else { &vertex.name };
        let by_name = if &*vertex.name == ANY {
            // The unknown class is also what `defined($name)` observes.
            let any_type = changes.names[NameKind::Type as usize].any;
            if kind == NameKind::Class { names.any.or(any_type) } else { names.any }
        } else if vertex.is_pattern {
            let matcher = &mut matchers[kind as usize];
            let matches = matcher.matches(&pattern);
            let first = matches.map_or_else(|| matcher.all().next(), |it| it.first().copied());
            first.or_else(|| longer_prefix(names, start))
        } else {
            names.exact.get(&*vertex.name).copied()
        };
        let may_be_gone = || {
            matches!(kind, NameKind::Resource | NameKind::Function | NameKind::Type)
                && !vertex.has_ownership(Ownership::Lists)
                && !start.contains(':')
                && !vertex.is_builtin()
        };
        (changes.everything.or(by_name))
            .or_else(|| shorter_prefix(names, start, vertex.has_ownership(Ownership::Owns)))
            .or_else(|| changes.plugins.filter(|_| may_be_gone()))
    };
    let mut causes: Vec<_> = graph.vertices.iter().map(of_vertex).collect();
    for file in graph.files.iter().filter(|file| !file.module.is_empty()) {
        if let Some(&cause) = changes.modules.get(&*file.module) {
            file.held.iter().for_each(|id| causes[*id] = causes[*id].or(Some(cause)));
        }
    }
    for (number, (source, cause)) in changes.key_regexes.iter().enumerate().take(MAX_REGEXES + 1) {
        let source = if number < MAX_REGEXES { source } else { "" };
        let mut regex = Regex::new(source);
        for (id, key) in graph.of_kind(NameKind::Key).filter(|it| &*it.1.name != "lookup_options") {
            if key.is_pattern || regex.may_match(&key.name) {
                causes[id].get_or_insert(*cause);
            }
        }
    }
    causes
}

/// A change of the names below a prefix that `name` starts with.
fn shorter_prefix(names: &Names, name: &str, is_owned: bool) -> Option<Cause> {
    if names.below.is_empty() {
        return None;
    }
    let ends = name.match_indices([':', '/']);
    let mut found = ends.filter_map(|(end, _)| names.below.get(&name[..=end]));
    found.find(|(extent, _)| *extent == Extent::All || !is_owned).map(|(_, cause)| *cause)
}

/// A change of the names below a prefix that starts with `start`.
fn longer_prefix(names: &Names, start: &str) -> Option<Cause> {
    let next = names.below.range::<str, _>((Bound::Included(start), Bound::Unbounded)).next();
    next.filter(|(prefix, _)| prefix.starts_with(start)).map(|(_, (_, cause))| *cause)
}
