//! Which files some classes reach, for a check that is limited to those.

use foldhash::HashMap;

use crate::puppet::error::Result;
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::{Graph, Node, Target};
use crate::puppet::hiera::Role;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, normalize};
use crate::puppet::outline::{Pattern, ReferenceKind};
use crate::puppet::resolve::Resolver;

/// Follows every name, template and class list. A name that is completed at run time reaches all of
/// `files` that it could match, if its start is known.
pub(super) fn graph<'e>(
    resolver: &'e Resolver,
    starts: Vec<(&'e str, &'e CodeFile)>,
    files: &[&'e CodeFile],
) -> Result<Graph<'e>> {
    let mut matcher = Matcher::new(files.iter().map(|file| (file.own_name(), *file)));
    let mut matching = |name: &Pattern<'_>, area: Area| {
        let found =
            if name.prefix().is_empty() { Vec::new() } else { matcher.matches_or_rest(name) };
        found.into_iter().filter(move |file| file.area == area)
    };
    let mut lists = HashMap::<_, Vec<_>>::default();
    for entry in resolver.hiera()?.entries(&[Role::Member, Role::Alias]) {
        lists.entry(entry.key).or_default().push(entry.item);
    }
    let mut further = |node: &Node<'e>| {
        let (mut found, mut keys) = (Vec::new(), Vec::new());
        for (reference, target) in &node.indirect {
            match (reference.kind, target) {
                (ReferenceKind::Code(_), Some(Target::Resolved(file))) => found.push(*file),
                (ReferenceKind::Code(Kind::Function), None) => {
                    found.extend(matching(&reference.name, Area::Functions))
                }
                (ReferenceKind::Code(_), None) => {
                    found.extend(matching(&reference.name, Area::Manifests))
                }
                (ReferenceKind::ClassListKey, _) => keys.extend(reference.name.exact()),
                (kind, _) if Area::of_path(kind) == Some(Area::Templates) => {
                    match reference.name.exact() {
                        Some(name) => found.extend(resolver.template_file(name).ok().flatten()),
                        None => found.extend(matching(&reference.name, Area::Templates)),
                    }
                }
                _ => {}
            }
        }
        while let Some(key) = keys.pop() {
            for item in lists.remove(key).unwrap_or_default() {
                match item.role {
                    Role::Alias => keys.push(item.text),
                    _ => found
                        .extend(matching(&Pattern::new(&normalize(item.text)), Area::Manifests)),
                }
            }
        }
        found
    };
    Ok(Graph::with_indirect(resolver).reach(starts, |_| true, &mut further))
}
