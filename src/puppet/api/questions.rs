//! The questions of what depends on what. `docs/changes.md` has their rules.

use std::path::Path;

use super::Environment;
use crate::puppet::error::Error;
use crate::puppet::impact::{Affected, Category, Part, Questions, Unused, Use};

/// The first of these calls reads all the code, templates, Ruby and data, on the current rayon pool.
impl<H> Environment<H> {
    /// The classes and nodes that a change of `paths` can alter, sorted. It may give too many, and
    /// misses only the few ways of depending that `docs/changes.md` lists.
    ///
    /// The environment is the tree after the change. A path is absolute or relative to the
    /// environment, and need not exist or be anything to Puppet.
    ///
    /// ```
    /// use onceload::puppet::Environment;
    ///
    /// let env = Environment::open("examples/site")?;
    /// let affected = env.affected(["modules/nginx/manifests/service.pp", "README.md"])?;
    /// assert!(affected.iter().any(|it| it.part().name() == "role::web"));
    /// assert!(affected.iter().all(|it| it.part().name() != "role::database"));
    /// # Ok::<(), onceload::puppet::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a file or directory cannot be read, since the answer could then be short, or if the
    /// environment was opened for [lookups only](super::Builder::lookups_only).
    pub fn affected(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Vec<Affected<'_>>, Error> {
        self.needs_whole_outlines()?;
        let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        self.opened.questions.affected(&self.opened.resolver, &paths)
    }

    /// Each line that uses `name`, or has a pattern that could match it, in the order of rows. The
    /// name need not exist.
    ///
    /// # Errors
    ///
    /// As for [`affected`](Self::affected).
    pub fn uses(&self, category: Category, name: &str) -> Result<Vec<Use<'_>>, Error> {
        self.needs_whole_outlines()?;
        Questions::uses(&self.opened.resolver, category, name)
    }

    /// The definitions that neither the main manifest nor Hiera reaches by name, sorted.
    ///
    /// # Errors
    ///
    /// As for [`affected`](Self::affected).
    pub fn unused(&self) -> Result<Vec<Unused>, Error> {
        self.needs_whole_outlines()?;
        self.opened.questions.unused(&self.opened.resolver)
    }

    /// All that `classes` reach, each with what it uses directly, sorted. Builtins are left out,
    /// and a name that could be any is not followed.
    ///
    /// # Errors
    ///
    /// As for [`affected`](Self::affected), and if no file [defines](Error::NoSuchClass) one of
    /// `classes`.
    pub fn reach(
        &self,
        classes: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<(Part, Vec<Part>)>, Error> {
        self.needs_whole_outlines()?;
        let classes: Vec<_> = classes.into_iter().map(|class| class.as_ref().to_owned()).collect();
        self.opened.questions.reach(&self.opened.resolver, &classes)
    }
}
