//! The variables that each class has, with those that it inherits.

use std::iter;

use foldhash::{HashMap, HashSet};

use crate::KeyedRegistry;
use crate::puppet::facts::{self, LegacyFact};
use crate::puppet::load::{CodeFile, FileId};
use crate::puppet::name::Kind;
use crate::puppet::outline::{Scope, ScopeKind};
use crate::puppet::resolve::Resolver;

/// A class with more ancestors than this may have any variable, and so may one in a cycle.
const MAX_ANCESTORS: usize = 32;

pub(super) struct Class<'e> {
    pub file: &'e CodeFile,
    pub scope: Scope<'e>,
    sets: HashSet<&'e str>,
    /// The first few of those that are named like legacy facts.
    pub legacy: Vec<&'e str>,
}

impl<'e> Class<'e> {
    fn new(file: &'e CodeFile, scope: Scope<'e>) -> Self {
        let legacy = scope.sets().filter(|it| LegacyFact::named(it).is_some()).take(64).collect();
        Self { file, scope, sets: scope.sets().collect(), legacy }
    }
}

pub(super) struct Classes<'e> {
    pub resolver: &'e Resolver,
    by_file: KeyedRegistry<FileId, HashMap<&'e str, Class<'e>>>,
}

impl<'e> Classes<'e> {
    pub(super) fn new(resolver: &'e Resolver) -> Self {
        Self { resolver, by_file: KeyedRegistry::new() }
    }

    /// `None` if it is missing or broken, which others report.
    pub(super) fn get(&self, name: &str) -> Option<&Class<'e>> {
        let loader = self.resolver.private_loader(None).ok()?;
        let file = &**self.resolver.resolve(loader, Kind::Class, name).ok()??.file()?;
        let outline = file.loaded()?.outline()?;
        let read = || {
            let classes = outline.scopes().filter(|it| it.kind == ScopeKind::Class);
            classes.map(|it| (it.name, Class::new(file, it))).collect()
        };
        self.by_file.get_or_init(&file.id, read).ok()?.get(name)
    }

    /// Whether a class surely does not exist.
    pub(super) fn is_missing(&self, name: &str) -> bool {
        let found = self
            .resolver
            .private_loader(None)
            .and_then(|it| self.resolver.resolve(it, Kind::Class, name));
        matches!(found, Ok(None))
    }

    /// A class and its ancestors, as far as they are found.
    pub(super) fn lineage(&self, name: &str) -> impl Iterator<Item = &Class<'e>> {
        iter::successors(self.get(name), |it| self.get(it.scope.parent?)).take(MAX_ANCESTORS)
    }

    /// False only if the class and all of its ancestors are in sight, and none sets the variable.
    pub(super) fn may_set(&self, class: &str, variable: &str) -> bool {
        let decides = |it: &&Class<'_>| it.sets.contains(variable) || it.scope.parent.is_none();
        facts::is_in_every_class(variable)
            || self.lineage(class).find(decides).is_none_or(|it| it.sets.contains(variable))
    }
}
