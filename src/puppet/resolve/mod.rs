//! Puppet's loaders, each built once under its own name, and which file each finds for a name.
//!
//! 1. There is no lock here. Whatever is shared is built once, in a registry or a cell, and never
//!    changes afterwards.
//! 2. A loader's builder asks only for its parent, and so builds cannot form a cycle.
//! 3. Nothing is stored under a name that does not exist.

mod assets;
mod clashes;
mod class_table;
mod loader;
mod plugins;
mod search;
mod types;
mod unqualified;

use std::sync::Arc;

use once_cell::sync::OnceCell;

pub(crate) use assets::AssetTarget;
pub(crate) use loader::{Answer, LoaderState};
pub(crate) use plugins::{Plugin, Plugins, Supplier};
pub(crate) use search::{Observer, Origin, search};

use self::clashes::Clashes;
use super::error::{Error, Result};
use super::hiera::Hiera;
use super::layout::{ENVIRONMENT, Module};
use super::load::{Code, CodeRoot};
use super::name::{Kind, Name, is_module_name, normalize};
use super::syntax::MAX_NAME_BYTES;
use super::threads::isolated;
use crate::Registry;

const PRIVATE: &str = " private";
const ENVIRONMENT_PRIVATE: &str = "environment private";

/// Finds the file for a name, as Puppet's loaders would.
pub(crate) struct Resolver {
    pub code: Code,
    pub plugins: Plugins,
    loaders: Registry<LoaderState>,
    /// The answers for classes and for resource types, which are the same from every loader.
    classes: Registry<Answer>,
    resources: Registry<Answer>,
    clashes: Clashes,
    hiera: OnceCell<Hiera>,
}

impl Resolver {
    pub(crate) fn new(code: Code) -> Self {
        Self {
            code,
            plugins: Plugins::default(),
            loaders: Registry::new(),
            classes: Registry::new(),
            resources: Registry::new(),
            clashes: Clashes::default(),
            hiera: OnceCell::new(),
        }
    }

    /// Hiera's data, which is read once however many callers race for it.
    pub(crate) fn hiera(&self) -> Result<&Hiera> {
        self.hiera.get_or_try_init(|| isolated(|| Hiera::read(&self.code.layout))?)
    }

    #[inline]
    pub(crate) fn loader(&self, name: &str) -> Result<&LoaderState> {
        self.loaders.get(name).map_or_else(|| self.build_loader(name), Ok)
    }

    /// The loader that the code of `module` asks, or that of the environment's own code.
    pub(crate) fn private_loader(&self, module: Option<&str>) -> Result<&LoaderState> {
        match module {
            Some(module) => self.loader(&[module, PRIVATE].concat()),
            None => self.loader(ENVIRONMENT_PRIVATE),
        }
    }

    /// The module called `name`, unless there is none or it is dropped.
    pub(crate) fn module(&self, name: &str) -> Result<Option<&CodeRoot>> {
        let loader = match self.loaders.get(name) {
            Some(loader) => loader,
            None if self.code.layout.module(name)?.is_some_and(Module::is_usable) => {
                self.build_loader(name)?
            }
            None => return Ok(None),
        };
        Ok(loader.root.as_deref().filter(|_| !loader.is_private))
    }

    #[cold]
    fn build_loader(&self, name: &str) -> Result<&LoaderState> {
        let public = name.strip_suffix(PRIVATE).unwrap_or(name);
        let is_private = public != name;
        let module =
            (public != ENVIRONMENT).then(|| self.module_of_loader(name, public)).transpose()?;
        let dependencies =
            module.filter(|_| is_private).map_or(Ok(&[][..]), Module::dependencies)?;
        let counters = self.code.files().counters();
        counters.once_by_name(&self.loaders, name, || {
            let root = match module {
                _ if is_private => self.loader(public)?.root.clone(),
                Some(module) => {
                    self.loader(ENVIRONMENT)?;
                    Some(Arc::new(CodeRoot::new(Some(Arc::clone(&module.name)), &module.directory)))
                }
                None => None,
            };
            counters.loaders_built.add_one();
            Ok(LoaderState::new(name, root, is_private, dependencies))
        })
    }

    fn module_of_loader(&self, loader: &str, name: &str) -> Result<&Module> {
        let reason = match self.code.layout.module(name)? {
            Some(module) => match module.metadata.drops() {
                Some(why) => format!("the module '{name}' is dropped, as {why}"),
                None => return Ok(module),
            },
            None if is_module_name(name.as_bytes()) && name.len() <= MAX_NAME_BYTES => {
                format!("no module '{name}' is on the modulepath")
            }
            None => format!(
                "the loaders are `{ENVIRONMENT}` and each module's name, alone or with `{PRIVATE}`"
            ),
        };
        Err(Error::UnknownLoader { name: loader.to_owned(), reason })
    }

    /// Every directory with a file for the unqualified `name`, in search order.
    pub(crate) fn suppliers(&self, plugin: Plugin, name: Name<'_>) -> Result<&[Supplier]> {
        self.plugins.suppliers(&self.code, plugin, name)
    }

    /// Where `loader` finds `name`, which must be normalised. Nothing is stored under the name, and
    /// a host's refusal is no error.
    pub(crate) fn resolve<'e>(
        &'e self,
        loader: &'e LoaderState,
        kind: Kind,
        name: &str,
    ) -> Result<Option<Origin<'e>>> {
        let mut first = None;
        search(self, loader, kind, name, &mut first)?;
        Ok(first)
    }

    /// What a compiler gets for `name`, as it was written. A find is kept for the next load.
    #[inline]
    pub(crate) fn load<'e>(
        &'e self,
        loader: &'e LoaderState,
        kind: Kind,
        name: &str,
    ) -> Result<Option<&'e Answer>> {
        let answers = self.answers(loader, kind);
        match answers.get(name) {
            Some(answer) => Ok(Some(answer)),
            None => self.load_anew(loader, kind, &normalize(name), answers),
        }
    }

    fn load_anew<'e>(
        &'e self,
        loader: &'e LoaderState,
        kind: Kind,
        name: &str,
        answers: &'e Registry<Answer>,
    ) -> Result<Option<&'e Answer>> {
        if let Some(answer) = answers.get(name) {
            return Ok(Some(answer));
        }
        let Some(origin) = self.resolve(loader, kind, name)? else { return Ok(None) };
        origin.file().map_or(Ok(()), |file| self.code.instantiate(file))?;
        Ok(Some(
            answers
                .get_or_init(name, || Answer { name: name.into(), file: origin.file().cloned() })?,
        ))
    }

    #[inline]
    fn answers<'e>(&'e self, loader: &'e LoaderState, kind: Kind) -> &'e Registry<Answer> {
        let own = || loader.answers.get_or_init(Box::default);
        match kind {
            Kind::Class => &self.classes,
            Kind::Resource => &self.resources,
            Kind::Function => &own().functions,
            Kind::Type => &own().types,
            Kind::Task => &own().tasks,
            Kind::Plan => &own().plans,
        }
    }
}
