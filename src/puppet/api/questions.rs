//! The questions of what depends on what. `docs/changes.md` has their rules.

use std::path::Path;

use super::Environment;
use crate::puppet::error::Error;
use crate::puppet::impact::{Affected, Category, Change, Impact, Part, Questions, Unused, Use};
use crate::puppet::outline::Detail;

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
        Ok(self.impact(paths.into_iter().map(Change::new))?.affected)
    }

    /// Like [`affected`](Self::affected), but sharper where a [`Change`] has a file's old contents,
    /// and with what widened the answer and what was not understood.
    ///
    /// ```
    /// use onceload::puppet::{Change, Environment};
    ///
    /// let env = Environment::open("examples/site")?;
    /// let now = std::fs::read_to_string("examples/site/manifests/site.pp")?;
    /// let before = now.replace("role::web", "role::base");
    /// let impact = env.impact([Change::from_contents("manifests/site.pp", before)])?;
    /// let names: Vec<_> = impact.affected().iter().map(|it| it.part().name()).collect();
    /// assert_eq!(names, [r"/^web\d+/"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`affected`](Self::affected).
    pub fn impact(&self, changes: impl IntoIterator<Item = Change>) -> Result<Impact<'_>, Error> {
        self.needs(Detail::Dependencies)?;
        self.opened.questions.impact(&self.opened.resolver, &Vec::from_iter(changes))
    }

    /// Each line that uses `name`, or has a pattern that could match it, in the order of rows. The
    /// name need not exist. For a key, the lines that [set](Use::is_setting) it are among them.
    ///
    /// # Errors
    ///
    /// As for [`affected`](Self::affected).
    pub fn uses(&self, category: Category, name: &str) -> Result<Vec<Use<'_>>, Error> {
        self.needs(Detail::Dependencies)?;
        Questions::uses(&self.opened.resolver, category, name)
    }

    /// The definitions that neither the main manifest nor Hiera reaches by name, sorted.
    ///
    /// # Errors
    ///
    /// As for [`affected`](Self::affected).
    pub fn unused(&self) -> Result<Vec<Unused>, Error> {
        self.unused_from(&[], &[])
    }

    /// Like [`unused`](Self::unused), for a site whose classifier gives nodes the classes that the
    /// patterns of `roots` [match](Self::classes_matching). It lists nothing at or below the
    /// `excluded` paths, which are absolute or relative to the environment.
    ///
    /// # Errors
    ///
    /// As for [`affected`](Self::affected), and if a pattern is malformed or matches no class.
    pub fn unused_from(&self, roots: &[&str], excluded: &[&Path]) -> Result<Vec<Unused>, Error> {
        self.needs(Detail::Dependencies)?;
        let roots = roots.iter().map(|pattern| self.classes_matching(pattern));
        let roots = roots.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        self.opened.questions.unused(&self.opened.resolver, &roots, excluded)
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
        self.needs(Detail::Dependencies)?;
        let classes: Vec<_> = classes.into_iter().map(|class| class.as_ref().to_owned()).collect();
        self.opened.questions.reach(&self.opened.resolver, &classes)
    }
}
