//! The public handles on a loader and on what it finds.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::path::Path;

use super::{Answer, Core, Explanation, Judged, LoaderState, Origin, Source};
use crate::puppet::error::{Error, Result};
use crate::puppet::host::{Host, NoHost};
use crate::puppet::name::{Kind, Name, normalize};

/// One of Puppet's loaders. Two handles are equal when they are the same loader.
///
/// Code asks a private loader, which sees every module. A public loader sees the builtins, the
/// environment's own code and its own module. Classes and resource types are the same from all.
pub struct Loader<'env, H = NoHost> {
    core: &'env Core,
    state: &'env LoaderState,
    host: PhantomData<&'env H>,
}

impl<'env, H> Loader<'env, H> {
    pub(crate) fn new(core: &'env Core, state: &'env LoaderState) -> Self {
        Self { core, state, host: PhantomData }
    }

    /// Its name: `environment`, `environment private`, `<module>` or `<module> private`.
    #[must_use]
    pub fn name(&self) -> &'env str {
        &self.state.name
    }

    /// Finds `name` as Puppet would, ignoring case and a leading `::`. `None` if nothing has it.
    ///
    /// The answer never depends on what was loaded before. Once its files have been read, a
    /// lower-case name takes no lock and no allocation, whether it is found or not.
    ///
    /// # Errors
    ///
    /// If a file that Puppet would load for this name cannot be read, is refused by Puppet or by
    /// the [`Host`], or has [changed](Error::Changed) since the environment was sealed.
    #[inline(always)]
    pub fn load(&self, kind: Kind, name: &str) -> Result<Option<Entity<'env, H>>, Error> {
        let answer = match self.core.answers(self.state, kind).and_then(|answers| answers.get(name))
        {
            Some(answer) => Some(answer),
            None => self.core.answer(self.state, kind, name)?,
        };
        Ok(answer
            .map(|answer| Entity::new(self.core, kind, &answer.name, answer.source.as_deref())))
    }

    /// Looks for `name` as [`load`](Self::load) does, and says how it went and why.
    #[must_use]
    pub fn explain(&self, kind: Kind, name: &str) -> Explanation {
        let mut explanation = self.core.explain(self.state, kind, &normalize(name), true);
        if kind == Kind::Type {
            explanation.suspect_bare_word(name);
        }
        explanation
    }
}

impl Core {
    fn answer<'e>(
        &'e self,
        loader: &'e LoaderState,
        kind: Kind,
        given: &str,
    ) -> Result<Option<&'e Answer>> {
        let name = normalize(given);
        if !std::ptr::eq(&*name, given)
            && let Some(answer) = self.answers(loader, kind).and_then(|answers| answers.get(&name))
        {
            return Ok(Some(answer));
        }
        self.resolve(loader, kind, &name)?
            .map_or(Ok(None), |origin| self.keep(loader, kind, &name, origin))
    }

    #[cold]
    fn keep<'e>(
        &'e self,
        loader: &'e LoaderState,
        kind: Kind,
        name: &str,
        origin: Origin<'_>,
    ) -> Result<Option<&'e Answer>> {
        let source = origin.source();
        source.map_or(Ok(()), |source| self.instantiate(source))?;
        loader.answers.get_or_init(Box::default);
        let answer = || Answer { name: name.into(), source: source.cloned() };
        Ok(self
            .answers(loader, kind)
            .map(|answers| answers.get_or_init(name, answer))
            .transpose()?)
    }
}

impl<H> Clone for Loader<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Loader<'_, H> {}

impl<H> PartialEq for Loader<'_, H> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.state, other.state)
    }
}

impl<H> Eq for Loader<'_, H> {}

impl<H> Hash for Loader<'_, H> {
    fn hash<S: Hasher>(&self, state: &mut S) {
        std::ptr::hash(self.state, state);
    }
}

impl<H> fmt::Debug for Loader<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Loader").field(&self.name()).finish()
    }
}

/// What a name led to. Two are equal when they have the same environment, kind, name and file.
pub struct Entity<'env, H = NoHost> {
    core: &'env Core,
    kind: Kind,
    name: &'env str,
    source: Option<&'env Source>,
    host: PhantomData<&'env H>,
}

impl<'env, H> Entity<'env, H> {
    /// `source` must have been loaded.
    #[inline]
    pub(crate) fn new(
        core: &'env Core,
        kind: Kind,
        name: &'env str,
        source: Option<&'env Source>,
    ) -> Self {
        Self { core, kind, name, source, host: PhantomData }
    }

    fn judged(&self) -> Option<&'env Judged> {
        self.source?.judged.get()
    }

    /// What it was asked for as.
    #[must_use]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its name, in lower case and with no leading `::`.
    #[must_use]
    pub fn name(&self) -> &'env str {
        self.name
    }

    /// Its file, as an absolute path with the links inside the environment left as they are.
    /// `None` for a builtin.
    #[must_use]
    pub fn path(&self) -> Option<&'env Path> {
        self.source.map(|source| &*source.path)
    }

    /// The line of its definition, if that is Puppet code.
    #[must_use]
    pub fn line(&self) -> Option<u32> {
        self.judged()?.line_of(self.kind, Name::new(self.name))
    }

    /// The module that its file is in.
    #[must_use]
    pub fn module(&self) -> Option<&'env str> {
        self.source?.module.as_deref()
    }

    /// The private loader through which its own code finds names.
    ///
    /// # Errors
    ///
    /// If its module is dropped, or has a dependency with no name.
    pub fn loader(&self) -> Result<Loader<'env, H>, Error> {
        Ok(Loader::new(self.core, self.core.private_loader(self.module())?))
    }

    /// Every use of a name in its file, in source order. Only Puppet code has any.
    pub fn references(&self) -> impl Iterator<Item = Reference<'env>> + use<'env, H> {
        self.judged().and_then(Judged::outline).into_iter().flat_map(|outline| {
            let names: Vec<_> = outline.references().collect();
            outline.occurrences().filter_map(move |used| {
                let (name, at) = (names.get(used.reference)?, used.position);
                Some(Reference {
                    kind: name.kind,
                    name: name.name,
                    line: at.line,
                    column: at.column,
                })
            })
        })
    }
}

impl<'env, H: Host> Entity<'env, H> {
    /// The host's value for its file, which all names in that file share. `None` for a builtin, and
    /// for a file that the host does not [want](Host::wants).
    #[must_use]
    pub fn value(&self) -> Option<&'env H::Value> {
        self.judged()?.content.as_ref()?.value.as_ref()?.as_ref().ok()?.downcast_ref()
    }
}

impl<H> Clone for Entity<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Entity<'_, H> {}

impl<H> PartialEq for Entity<'_, H> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.core, other.core)
            && (self.kind, self.name, self.path()) == (other.kind, other.name, other.path())
    }
}

impl<H> Eq for Entity<'_, H> {}

impl<H> Hash for Entity<'_, H> {
    fn hash<S: Hasher>(&self, state: &mut S) {
        (self.kind, self.name).hash(state);
    }
}

impl<H> fmt::Debug for Entity<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut entity = f.debug_struct("Entity");
        entity
            .field("kind", &self.kind)
            .field("name", &self.name)
            .field("path", &self.path())
            .finish()
    }
}

/// One use of a name in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference<'env> {
    kind: Kind,
    name: &'env str,
    line: u32,
    column: u32,
}

impl<'env> Reference<'env> {
    /// What the name is used as.
    #[must_use]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The name, in lower case and with no leading `::`.
    #[must_use]
    pub fn name(&self) -> &'env str {
        self.name
    }

    /// The line, from 1.
    #[must_use]
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The column in characters, from 1.
    #[must_use]
    pub fn column(&self) -> u32 {
        self.column
    }
}
