//! One model of the whole environment, of which `check` and the name graph ask their questions.
//!
//! 1. Each answer is built once, when it is first asked for, and any thread may ask.
//! 2. A builder that uses rayon runs [`isolated`], so no worker steals a job that waits for it.
//! 3. No question fails. A failed read is noted for [`Site::take_failures`], and the answer then
//!    allows for whatever the file might have held.

mod added_attributes;
mod always_runs;
mod declarations;
mod defaults;
mod definitions;
mod keys;
mod lookups;
mod may_run;
mod resources;
mod types;
mod unseen;
mod variables;

use foldhash::HashSet;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

pub(crate) use always_runs::{Blocks, Placed, TOP};
pub(crate) use declarations::Statement;
pub(crate) use definitions::{Definition, Resolution};
pub(crate) use keys::Hidden;
pub(crate) use variables::Setters;

use super::error::{Error, Result};
use super::graph::inventory::{self, Gathered};
use super::hiera::Hiera;
use super::layout::area::Area;
use super::layout::{Layout, PuppetVersion, Uninstalled};
use super::load::{FileId, Source};
use super::outline::Reads;
use super::resolve::Resolver;
use super::threads::isolated;
use crate::KeyedRegistry;

/// Where all the Puppet code that a compile could run lies.
pub(crate) const CODE_AND_TEMPLATES: &[Area] =
    &[Area::Main, Area::Manifests, Area::Functions, Area::Types, Area::Templates];

pub(crate) struct Site<'e> {
    pub resolver: &'e Resolver,
    pub layout: &'e Layout,
    pub uninstalled: &'e Uninstalled,
    pub hiera: &'e Hiera,
    answers: Answers<'e>,
    failures: Mutex<Vec<Error>>,
}

/// What has been worked out so far.
#[derive(Default)]
struct Answers<'e> {
    files: KeyedRegistry<[Area], OnceCell<Files<'e>>>,
    definitions: definitions::Definitions<'e>,
    types: types::Types<'e>,
    declarations: OnceCell<declarations::Declarations<'e>>,
    keys: OnceCell<keys::Keys<'e>>,
    lookups: KeyedRegistry<[Area], lookups::Lookups<'e>>,
    reads: OnceCell<foldhash::HashMap<String, Reads>>,
    setters: OnceCell<Setters<'e>>,
    run_first: OnceCell<always_runs::RunFirst>,
    resources: OnceCell<resources::Resources<'e>>,
    defaults: defaults::Defaults<'e>,
    ruby_functions: OnceCell<foldhash::HashMap<&'e str, Vec<Source<'e>>>>,
    under_file_defaults: OnceCell<Option<HashSet<FileId>>>,
    may_gain_data: OnceCell<bool>,
    has_ignored_data: OnceCell<bool>,
    with_secret_data: OnceCell<HashSet<&'e str>>,
    added_attributes: OnceCell<added_attributes::Added>,
}

/// The files of some areas.
struct Files<'e> {
    sources: Vec<Source<'e>>,
    /// No read failed.
    is_whole: bool,
}

impl<'e> Site<'e> {
    /// Reads Hiera's data, and nothing else yet.
    pub(crate) fn new(resolver: &'e Resolver) -> Result<Self> {
        let hiera = resolver.hiera();
        Ok(Self {
            resolver,
            layout: &resolver.code.layout,
            uninstalled: resolver.code.layout.uninstalled()?,
            hiera: hiera.clone().unwrap_or_else(|_| Hiera::unseen()),
            answers: Answers::default(),
            failures: Mutex::new(Vec::from_iter(hiera.err())),
        })
    }

    /// The [sources](inventory::sources) in `areas`.
    pub(crate) fn files(&self, areas: &[Area]) -> &[Source<'e>] {
        &self.read(areas).sources
    }

    fn read(&self, areas: &[Area]) -> &Files<'e> {
        let build = || {
            let Gathered { found, errors } = isolated(|| inventory::sources(self.resolver, areas))?;
            let is_whole = errors.is_empty();
            self.failures.lock().extend(errors);
            Ok(Files { sources: found, is_whole })
        };
        // Inside a build, the registries would note the name of each file and folder that is read.
        let cell = self.answers.files.get_or_init(areas, OnceCell::new).map_err(Error::from);
        cell.and_then(|it| it.get_or_try_init(build)).unwrap_or_else(|error| {
            self.failures.lock().push(error);
            const { &Files { sources: Vec::new(), is_whole: false } }
        })
    }

    /// The value of `result`. It notes a failed read, and leaves a fault of the code to the check
    /// of the file that has it.
    pub(crate) fn ok<T>(&self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(error) if error.is_failed_read() => self.failures.lock().push(error),
            Err(_) => {}
        }
        None
    }

    /// The reads that have failed so far, sorted.
    pub(crate) fn take_failures(&self) -> Vec<Error> {
        let mut failures = std::mem::take(&mut *self.failures.lock());
        failures.sort_by(|a, b| a.key().cmp(&b.key()));
        failures
    }

    /// Whether the code is held to the rules of Puppet 7, and not of 8.
    pub(crate) fn is_for_puppet_7(&self) -> bool {
        self.layout.puppet == PuppetVersion::V7
    }
}
