//! The public face of an open environment.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;

use super::{Builder, Entity, Loader};
use crate::puppet::check::{self, CheckOptions, Report};
use crate::puppet::error::{Error, Warning};
use crate::puppet::explain::OtherDirectories;
use crate::puppet::graph::{Link, Refs, inventory};
use crate::puppet::host::NoHost;
use crate::puppet::impact::Questions;
use crate::puppet::layout::Metadata;
use crate::puppet::load::{Code, CodeFile};
use crate::puppet::name::Kind;
use crate::puppet::outline::Detail;
use crate::puppet::resolve::{Answer, LoaderState, Resolver};
use crate::puppet::stats::Stats;

/// An environment, less the type of its host.
pub(super) struct Opened {
    pub resolver: Resolver,
    pub others: OtherDirectories,
    pub questions: Questions,
}

/// A directory of Puppet code and the loaders for it, to be shared by any number of threads.
///
/// Each loader is built once, each directory listed once, and each file read once, when first
/// needed. Nothing is ever forgotten: to see new code, open a new environment.
pub struct Environment<H = NoHost> {
    pub(super) opened: Box<Opened>,
    host: PhantomData<H>,
}

impl Environment {
    /// Opens the environment at `path`, with no index. It reads `environment.conf` and lists the
    /// modulepath, and leaves the rest until it is needed.
    ///
    /// # Errors
    ///
    /// See [`Builder::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::builder(path).open()
    }

    /// Opens the environment as it is now, whatever later happens on disk.
    ///
    /// It lists all the code and hashes each file that it may later read. A file added afterwards
    /// is not seen. One edited or removed gives its original content or [`Error::Changed`], never
    /// the new content and never "not found".
    ///
    /// # Errors
    ///
    /// See [`Builder::open`]. Also if a file vanishes while the environment is being sealed.
    pub fn open_sealed(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::builder(path).sealed(true).open()
    }

    /// Starts opening the environment at `path` with a host, a modulepath, the index or a seal.
    pub fn builder(path: impl AsRef<Path>) -> Builder {
        Builder::new(path.as_ref())
    }
}

impl<H> Environment<H> {
    pub(super) fn new(code: Code) -> Self {
        let opened = Opened {
            resolver: Resolver::new(code),
            others: OtherDirectories::default(),
            questions: Questions::default(),
        };
        Self { opened: Box::new(opened), host: PhantomData }
    }

    pub(super) fn code(&self) -> &Code {
        &self.opened.resolver.code
    }

    /// Fails if it was opened to read less of each file.
    pub(super) fn needs(&self, detail: Detail) -> Result<(), Error> {
        (self.code().files().detail >= detail).then_some(()).ok_or(Error::LookupsOnly)
    }

    /// Its directory, absolute and with links resolved.
    #[must_use]
    pub fn path(&self) -> &Path {
        self.code().files().root()
    }

    /// `path` as rows show it: relative to the environment, or unchanged if it lies outside.
    #[must_use]
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        self.code().relative(path)
    }

    /// The loader called `environment`, `environment private`, `<module>` or `<module> private`.
    /// It is built on first use, once, however many threads ask.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownLoader`] for any other name, and for a module that Puppet drops. Also if the
    /// module's metadata cannot be read, or has a dependency with no name.
    #[inline]
    pub fn loader(&self, name: &str) -> Result<Loader<'_, H>, Error> {
        Ok(Loader::new(&self.opened, self.opened.resolver.loader(name)?))
    }

    /// The modules that Puppet would use, in search order.
    ///
    /// # Errors
    ///
    /// If a module's directory or metadata cannot be read.
    pub fn modules(&self) -> Result<Vec<Module<'_>>, Error> {
        let layout = &self.code().layout;
        let mut modules = Vec::new();
        for name in layout.module_names() {
            let usable = layout.module(name)?.filter(|module| module.is_usable());
            modules.extend(usable.map(|module| Module { name, path: &module.directory }));
        }
        Ok(modules)
    }

    /// The files of the main manifest, in the order of evaluation, each as the class `main`.
    ///
    /// # Errors
    ///
    /// If Puppet or the host would refuse any of them.
    pub fn main_manifest(&self) -> Result<Vec<Entity<'_, H>>, Error> {
        let code = self.code();
        code.main_manifest()?.fault.clone().map_or(Ok(()), Err)?;
        let entity = |file| {
            code.instantiate(file)
                .map(|()| Entity::new(&self.opened, Kind::Class, "main", Some(file)))
        };
        code.main_table()?.files().iter().map(|file| entity(file)).collect()
    }

    /// All that the environment's own code can load as `kind`, builtins included, sorted by name.
    /// Runs on the current rayon pool.
    ///
    /// A name whose file is broken is left out. So is what cannot be read, which
    /// [`warnings`](Self::warnings) then tells of, and for which [`try_list`](Self::try_list) fails.
    #[must_use]
    pub fn list(&self, kind: Kind) -> Vec<Entity<'_, H>> {
        self.entities(kind, inventory::load_all(&self.opened.resolver, kind).found)
    }

    /// Like [`list`](Self::list), for a caller that needs every name.
    ///
    /// # Errors
    ///
    /// If a file or directory that may supply a name cannot be read.
    pub fn try_list(&self, kind: Kind) -> Result<Vec<Entity<'_, H>>, Error> {
        let all = inventory::load_all(&self.opened.resolver, kind);
        let failure = all.errors.into_iter().find(Error::is_failed_read);
        failure.map_or_else(|| Ok(self.entities(kind, all.found)), Err)
    }

    fn entities<'env>(&'env self, kind: Kind, answers: Vec<&'env Answer>) -> Vec<Entity<'env, H>> {
        let entity =
            |it: &'env Answer| Entity::new(&self.opened, kind, &it.name, it.file.as_deref());
        answers.into_iter().map(entity).collect()
    }

    /// Loads all that each of `classes` refers to, transitively, on the current rayon pool.
    ///
    /// # Errors
    ///
    /// If one of `classes` is [not found](Error::NoSuchClass) or fails to load. What goes wrong
    /// beyond them is counted in the result.
    pub fn link(
        &self,
        classes: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Link<'_>, Error> {
        let names: Vec<_> = classes.into_iter().map(|class| class.as_ref().to_owned()).collect();
        Link::of_classes(&self.opened.resolver, &names)
    }

    /// The classes that a [pattern](CheckOptions) such as `role::*` matches, sorted. A class whose
    /// file is broken is among them. Runs on the current rayon pool.
    ///
    /// # Errors
    ///
    /// If the pattern is malformed or [matches no class](Error::NoSuchClass), or a directory of
    /// manifests cannot be read.
    pub fn classes_matching(&self, pattern: &str) -> Result<Vec<&str>, Error> {
        check::classes_matching(&self.opened.resolver, pattern)
    }

    /// Like [`link`](Self::link), for every class that has a file.
    #[must_use]
    pub fn link_all(&self) -> Link<'_> {
        Link::of_all_classes(&self.opened.resolver)
    }

    /// Resolves each distinct reference of every manifest, function and type, on the current
    /// rayon pool.
    #[must_use]
    pub fn refs(&self) -> Refs<'_> {
        Refs::new(&self.opened.resolver)
    }

    /// Finds the references that would fail and the files that Puppet would refuse, on the current
    /// rayon pool.
    ///
    /// # Errors
    ///
    /// If `options` has a malformed pattern, starts from no class, or leaves no file to check.
    pub fn check(&self, options: &CheckOptions) -> Result<Report, Error> {
        self.needs(Detail::Whole)?;
        check::check(&self.opened.resolver, &self.opened.others, options)
    }

    /// What has been found amiss so far: an unusable index, reads that have failed and not since
    /// succeeded, ignored settings, metadata that cannot be parsed, a broken main manifest. Files
    /// are read lazily, so ask after the work.
    #[must_use]
    pub fn warnings(&self) -> Vec<Warning> {
        let layout = &self.code().layout;
        let of_modules = layout.modules_seen().filter_map(|module| {
            let is_unexpected = !matches!(module.metadata, Metadata::Incomplete(_));
            Some(Warning::new(
                &module.metadata_path(),
                module.complaint().filter(|_| is_unexpected)?,
            ))
        });
        let mut warnings: Vec<_> = of_modules.collect();
        warnings.sort_by(|a, b| a.path().cmp(b.path()));
        warnings.extend(self.code().main_fault_seen().and_then(|fault| {
            Some(Warning::new(
                fault.path()?,
                format!("going on without the main manifest: {}", fault.detail()),
            ))
        }));
        layout.files.warnings().chain(layout.warnings.iter().cloned()).chain(warnings).collect()
    }

    /// Counts of the work done so far.
    #[must_use]
    pub fn stats(&self) -> Stats {
        self.code().files().counters().read()
    }
}

// A build that panics leaves nothing behind, so the environment is whole afterwards.
impl UnwindSafe for Opened {}
impl RefUnwindSafe for Opened {}
impl RefUnwindSafe for LoaderState {}
impl RefUnwindSafe for CodeFile {}
impl RefUnwindSafe for Resolver {}
impl RefUnwindSafe for Code {}

impl<H> fmt::Debug for Environment<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("path", &self.path()).finish_non_exhaustive()
    }
}

/// A module that Puppet would use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Module<'env> {
    name: &'env str,
    path: &'env Path,
}

impl<'env> Module<'env> {
    /// Its name, which is that of its directory.
    #[must_use]
    pub fn name(&self) -> &'env str {
        self.name
    }

    /// Its directory, as an absolute path.
    #[must_use]
    pub fn path(&self) -> &'env Path {
        self.path
    }
}
