//! Puppet's order of search, for each kind of name.
//!
//! Loading and explaining run this same code. A load stops at the first find, and an explanation
//! goes on to see what that one shadows.

use std::iter;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::{LoaderState, Plugin, Resolver, Supplier};
use crate::puppet::builtins;
use crate::puppet::error::{Error, Result, unless_lasting};
use crate::puppet::fs::FileType;
use crate::puppet::layout::ENVIRONMENT;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{Code, CodeFile, CodeRoot};
use crate::puppet::name::{Kind, Name};
use crate::puppet::syntax::{MAX_NAME_BYTES, Position};

/// The steps of a search that are no loader of the environment.
const BUILTIN: &str = "builtin";
const MAIN_MANIFEST: &str = "main manifest";

const FUNCTION_AREAS: [Area; 3] = [Area::RubyFunctions, Area::Functions, Area::LegacyFunctions];

/// Where a name was found.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'e> {
    Builtin,
    File(&'e Arc<CodeFile>),
}

impl<'e> Origin<'e> {
    pub(crate) fn file(self) -> Option<&'e Arc<CodeFile>> {
        match self {
            Self::Builtin => None,
            Self::File(file) => Some(file),
        }
    }
}

/// Is told how a search goes, and says when it ends.
pub(crate) trait Observer<'e> {
    /// `step` is asked, and looks at `paths`, which cost nothing unless they are taken.
    fn tried(&mut self, _step: &str, _paths: impl Iterator<Item = PathBuf>) {}

    fn found(&mut self, step: &str, origin: Origin<'e>) -> ControlFlow<()>;
}

/// Takes the first find.
impl<'e> Observer<'e> for Option<Origin<'e>> {
    fn found(&mut self, _: &str, origin: Origin<'e>) -> ControlFlow<()> {
        *self = Some(origin);
        ControlFlow::Break(())
    }
}

/// Why a search ends early.
pub(super) enum Stop {
    /// The observer has had enough.
    Done,
    Failed(Box<Error>),
}

impl From<Error> for Stop {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

/// The result of a step. `Ok` means that the search goes on.
pub(super) type Flow<T = ()> = Result<T, Stop>;

/// One lookup of one name.
pub(super) struct Search<'e, 'a, O> {
    pub resolver: &'e Resolver,
    pub code: &'e Code,
    pub loader: &'e LoaderState,
    pub name: Name<'a>,
    pub observer: &'a mut O,
}

/// Looks for `name`, which must be normalised, and tells `observer` of each step and each find.
pub(crate) fn search<'e>(
    resolver: &'e Resolver,
    loader: &'e LoaderState,
    kind: Kind,
    name: &str,
    observer: &mut impl Observer<'e>,
) -> Result<()> {
    if name.len() > MAX_NAME_BYTES {
        return Ok(());
    }
    let mut search =
        Search { resolver, code: &resolver.code, loader, name: Name::new(name), observer };
    let flow = match kind {
        Kind::Class => search.class(),
        Kind::Resource => search.resource(),
        Kind::Function => search.function(),
        Kind::Type => search.data_type(),
        Kind::Task => search.task_or_plan(Kind::Task, Area::Tasks),
        Kind::Plan => search.task_or_plan(Kind::Plan, Area::Plans),
    };
    match flow {
        Err(Stop::Failed(error)) => Err(*error),
        Err(Stop::Done) | Ok(()) => Ok(()),
    }
}

impl<'e, O: Observer<'e>> Search<'e, '_, O> {
    fn class(&mut self) -> Flow {
        self.in_builtins(Kind::Class)?;
        self.in_main_manifest(Kind::Class)?;
        self.in_class_table(self.module()?, Kind::Class)
    }

    fn resource(&mut self) -> Flow {
        if !self.name.is_qualified() {
            let generated = self.generated_type()?;
            self.found_generated(generated)?;
            self.in_ruby_types()?;
            self.in_builtins(Kind::Resource)?;
        }
        self.in_main_manifest(Kind::Resource)?;
        self.in_class_table(self.module()?, Kind::Resource)
    }

    fn function(&mut self) -> Flow {
        self.in_main_manifest(Kind::Function)?;
        self.in_builtins(Kind::Function)?;
        if self.environment_may_have_it() {
            self.in_areas(&self.code.environment, Kind::Function, &FUNCTION_AREAS)?;
        }
        if !self.name.is_qualified() {
            let suppliers = self.in_modules(Plugin::Function, None)?;
            // The last resort goes through every directory on the modulepath, module or not.
            let is_legacy = |supplier: &&Supplier| supplier.file.area == Area::LegacyFunctions;
            return match self.loader.is_private {
                true => self.in_any_directory(suppliers.iter().filter(is_legacy)),
                false => Ok(()),
            };
        }
        let Some(module) = self.module()?.filter(|module| self.loader.sees(module.name())) else {
            return Ok(());
        };
        self.in_areas(module, Kind::Function, &FUNCTION_AREAS)?;
        // A module's code runs only after its init.pp, and so can call the functions in that.
        if self.loader.module() == module.module.as_deref()
            && let Some(init) = self.code.table(module, Area::Manifests)?.init()
            && let Some(loaded) = unless_lasting(self.code.read(init))?
            && loaded.fault.is_none()
            && loaded.defines(Kind::Function, self.name).is_some()
            && self.code.main_manifest()?.find(Kind::Class, self.name.first()).is_none()
        {
            self.found(module.name(), init)?;
        }
        Ok(())
    }

    /// Puppet loads these with no main manifest and no class table.
    fn task_or_plan(&mut self, kind: Kind, area: Area) -> Flow {
        if kind == Kind::Task && self.name.qualified_parent().is_some() {
            return Ok(());
        }
        let environment = &self.code.environment;
        if self.environment_may_have_it()
            && let Some(mut file) = self.file_for(environment, area, self.name)?
        {
            if kind == Kind::Task && !self.name.is_qualified() {
                // Puppet takes any unqualified task for a module's, and so wants files called init.
                let message =
                    "Puppet runs an unqualified task of the environment only as tasks/init.*";
                let missing = || Error::refused(&file.path, Position::START, message);
                file = self.file_for(environment, area, Name::new("init"))?.ok_or_else(missing)?;
            }
            self.code.load_as(file, kind, self.name)?;
            self.found(ENVIRONMENT, file)?;
        }
        match self.module()? {
            Some(module) if self.loader.sees(module.name()) => self.in_areas(module, kind, &[area]),
            _ => Ok(()),
        }
    }

    /// The module of the name's first segment.
    pub(super) fn module(&self) -> Result<Option<&'e CodeRoot>> {
        self.resolver.module(self.name.head())
    }

    pub(super) fn environment_may_have_it(&self) -> bool {
        !self.name.is_qualified() || self.name.head() == ENVIRONMENT
    }

    fn offer(&mut self, step: &str, origin: Origin<'e>) -> Flow {
        self.observer.found(step, origin).continue_value().ok_or(Stop::Done)
    }

    pub(super) fn found(&mut self, step: &str, file: &'e Arc<CodeFile>) -> Flow {
        self.offer(step, Origin::File(file))
    }

    pub(super) fn in_builtins(&mut self, kind: Kind) -> Flow {
        self.observer.tried(BUILTIN, iter::empty());
        if !builtins::has(kind, self.name) {
            return Ok(());
        }
        if kind == Kind::Resource {
            self.refuse_main_define()?;
        }
        self.offer(BUILTIN, Origin::Builtin)
    }

    /// Puppet fails to load a type written in Ruby once a defined type has its name.
    pub(super) fn refuse_main_define(&self) -> Result<()> {
        let Some((define, file)) = self.code.main_manifest()?.find(Kind::Resource, self.name)
        else {
            return Ok(());
        };
        let message = format!("'{}' is already a resource type, written in Ruby", define.name);
        Err(Error::refused(&file.path, define.position, message))
    }

    pub(super) fn in_main_manifest(&mut self, kind: Kind) -> Flow {
        let files = self.code.main_table()?.files();
        self.observer.tried(MAIN_MANIFEST, files.iter().map(|file| file.path.clone()));
        let found = self.code.main_manifest()?.find(kind, self.name);
        found.map_or(Ok(()), |(_, file)| self.found(MAIN_MANIFEST, file))
    }

    /// The file that `name` leads to in one area of `root`.
    pub(super) fn file_for(
        &mut self,
        root: &'e CodeRoot,
        area: Area,
        name: Name<'_>,
    ) -> Flow<Option<&'e Arc<CodeFile>>> {
        self.observer.tried(root.name(), iter::once_with(|| root.path_for(area, name)));
        Ok(self.code.file_for(root, area, name)?)
    }

    pub(super) fn in_areas(&mut self, root: &'e CodeRoot, kind: Kind, areas: &[Area]) -> Flow {
        for &area in areas {
            if let Some(file) = self.file_for(root, area, self.name)? {
                self.code.load_as(file, kind, self.name)?;
                self.found(root.name(), file)?;
            }
        }
        Ok(())
    }

    /// The file that `puppet generate types` wrote for the name.
    pub(super) fn generated_type(&mut self) -> Flow<Option<&'e Arc<CodeFile>>> {
        self.file_for(&self.code.environment, Area::Generated, self.name)
    }

    pub(super) fn found_generated(&mut self, generated: Option<&'e Arc<CodeFile>>) -> Flow {
        let file = generated.filter(|file| file.file_type == FileType::File);
        file.map_or(Ok(()), |file| self.found(ENVIRONMENT, file))
    }
}
