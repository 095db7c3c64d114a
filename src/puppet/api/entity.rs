//! The public handle on what a loader finds.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::path::Path;

use super::Loader;
use super::environment::Opened;
use crate::puppet::error::Error;
use crate::puppet::host::{Host, NoHost};
use crate::puppet::load::{CodeFile, Loaded};
use crate::puppet::name::{Kind, Name};

/// What a name led to. Two are equal when they have the same environment, kind, name and file.
pub struct Entity<'env, H = NoHost> {
    opened: &'env Opened,
    kind: Kind,
    name: &'env str,
    file: Option<&'env CodeFile>,
    host: PhantomData<&'env H>,
}

impl<'env, H> Entity<'env, H> {
    /// `file` must have been loaded.
    #[inline]
    pub(super) fn new(
        opened: &'env Opened,
        kind: Kind,
        name: &'env str,
        file: Option<&'env CodeFile>,
    ) -> Self {
        Self { opened, kind, name, file, host: PhantomData }
    }

    fn loaded(&self) -> Option<&'env Loaded> {
        self.file?.loaded()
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
        self.file.map(|file| &*file.path)
    }

    /// The line of its definition, if that is Puppet code.
    #[must_use]
    pub fn line(&self) -> Option<u32> {
        self.loaded()?.answer_to(self.kind, Name::new(self.name)).map(|it| it.position.line)
    }

    /// The module that its file is in.
    #[must_use]
    pub fn module(&self) -> Option<&'env str> {
        self.file?.module.as_deref()
    }

    /// The private loader through which its own code finds names.
    ///
    /// # Errors
    ///
    /// If its module is dropped, or has a dependency with no name.
    pub fn loader(&self) -> Result<Loader<'env, H>, Error> {
        Ok(Loader::new(self.opened, self.opened.resolver.private_loader(self.module())?))
    }

    /// Every use of a name in its file, in source order. Only Puppet code has any.
    pub fn references(&self) -> impl Iterator<Item = Reference<'env>> + use<'env, H> {
        self.loaded().and_then(Loaded::outline).into_iter().flat_map(|outline| {
            outline.direct_references().filter_map(|used| {
                let (symbol, at) = (outline.symbol(used.symbol?), used.location.position);
                Some(Reference {
                    kind: symbol.kind,
                    name: symbol.name,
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
        self.loaded()?.content.value.as_deref()?.as_ref().ok()?.downcast_ref()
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
        std::ptr::eq(self.opened, other.opened)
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
