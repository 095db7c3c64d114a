//! The code that resource defaults reach. They hold in their own scope, in every class and defined
//! type that is declared from there, and in the classes that inherit any of those.

use foldhash::{HashMap, HashSet};

use super::Source;
use crate::puppet::graph::references::with_includers;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, FileId};
use crate::puppet::name::Kind;
use crate::puppet::outline::ReferenceKind;
use crate::puppet::resolve::Resolver;

/// Some of a site's files.
#[derive(Default)]
pub(super) struct Reach {
    files: HashSet<FileId>,
    is_everything: bool,
}

impl Reach {
    pub(super) fn has(&self, file: &CodeFile) -> bool {
        self.is_everything || self.files.contains(&file.id)
    }
}

/// The files that defaults in `starts` may reach.
pub(super) fn reach<'e>(
    resolver: &'e Resolver,
    site: &[Source<'e>],
    starts: Vec<Source<'e>>,
) -> Reach {
    let everything = || Reach { is_everything: true, ..Reach::default() };
    if starts.iter().any(|start| start.file.area != Area::Manifests) {
        return everything();
    }
    let (mut files, mut pending) = (HashSet::default(), starts);
    let mut neighbours =
        if pending.is_empty() { Neighbours::default() } else { Neighbours::new(site) };
    while let Some(source) = pending.pop() {
        if files.insert(source.file.id) && neighbours.of(resolver, source, &mut pending).is_none() {
            return everything();
        }
    }
    Reach { files, is_everything: false }
}

/// The files that are not found by a name. Each list is taken out when it is first followed.
#[derive(Default)]
struct Neighbours<'e> {
    by_parent: HashMap<&'e str, Vec<Source<'e>>>,
    by_module: HashMap<&'e str, Vec<Source<'e>>>,
}

impl<'e> Neighbours<'e> {
    fn new(site: &[Source<'e>]) -> Self {
        let mut neighbours = Self::default();
        for &source in site {
            neighbours
                .by_module
                .entry(source.module().unwrap_or_default())
                .or_default()
                .push(source);
            for parent in source.outline.signatures().filter_map(|signature| signature.parent) {
                neighbours.by_parent.entry(parent).or_default().push(source);
            }
        }
        neighbours
    }

    /// Adds the files whose scopes may lie directly within those of `source`. `None` if any may.
    fn of(
        &mut self,
        resolver: &'e Resolver,
        source: Source<'e>,
        found: &mut Vec<Source<'e>>,
    ) -> Option<()> {
        let loader = resolver.private_loader(None).ok()?;
        let defining = |kind, name: &str| {
            let file = &**resolver.resolve(loader, kind, name).ok()??.file()?;
            Some(Source { file, outline: resolver.code.outline(file).ok()?? })
        };
        for definition in source.outline.definitions() {
            found.extend(self.by_parent.remove(definition.name).into_iter().flatten());
        }
        for reference in with_includers(resolver, source.outline.references(source.module())) {
            let kind = match reference.kind {
                ReferenceKind::Code(kind @ (Kind::Class | Kind::Resource)) => kind,
                ReferenceKind::ClassListKey => return None,
                _ => continue,
            };
            match reference.name.exact() {
                Some(name) => found.extend(defining(kind, name)),
                None => {
                    let (module, _) = reference.name.prefix().split_once("::")?;
                    found.extend(
                        [module, ""].iter().filter_map(|it| self.by_module.remove(*it)).flatten(),
                    );
                }
            }
        }
        Some(())
    }
}
