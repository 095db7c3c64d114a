//! Blames a miss on a dependency that is absent, or on a module of the wrong version.

use foldhash::HashMap;

use super::{Cause, Question, stdlib};
use crate::Registry;
use crate::puppet::builtins;
use crate::puppet::error::{Error, Result};
use crate::puppet::formats::version::{self, Fit};
use crate::puppet::layout::{Layout, Release};
use crate::puppet::name::{Kind, Name};

/// The modules that are collections of unqualified functions and types.
const LIBRARIES: [&str; 2] = ["stdlib", "extlib"];

/// What modules' metadata says of versions, each read at the first miss that asks for it.
#[derive(Default)]
pub(super) struct Versions {
    releases: Registry<Release>,
    /// By the name of the module that has the dependencies.
    unmet: Registry<Unmet>,
}

/// The dependencies of one module that are not met.
#[derive(Default)]
struct Unmet {
    by_module: HashMap<String, Cause>,
    /// Those that are absent or too old, by their first three letters. One that is too new is left
    /// out, as ranges are often stale, and a later version seldom drops an unqualified name.
    lacking: HashMap<String, String>,
}

impl Versions {
    /// That the name is gone from the stdlib that is installed, or that the `Puppetfile` is to install.
    pub(super) fn removed_from_stdlib(
        &self,
        layout: &Layout,
        kind: Kind,
        name: Name<'_>,
    ) -> Option<Cause> {
        let mut replacement = stdlib::replacement(kind, name.as_str())?;
        let version = self.stdlib_version(layout)?.to_owned();
        if replacement.contains("has_function")
            && version::fit(&version, ">= 9.3.0") == Some(Fit::TooOld)
        {
            replacement = "stdlib 9.3 or later, which has a replacement".to_owned();
        }
        stdlib::is_9_or_later(&version)?
            .then_some(Cause::RemovedFromStdlib { version, replacement })
    }

    /// That the name came with a later stdlib than this environment's.
    pub(super) fn added_to_stdlib(&self, question: Question<'_, '_>) -> Option<Cause> {
        let Question { resolver, loader, kind, name } = question;
        let layout =
            Some(&resolver.code.layout).filter(|_| stdlib::is_new_in_9(kind, name.as_str()))?;
        let version = self.stdlib_version(layout)?.to_owned();
        let exists = |old: &&str| matches!(resolver.resolve(loader, kind, old), Ok(Some(_)));
        let old_name =
            name.tail().filter(|_| kind == Kind::Function).filter(exists).map(str::to_owned);
        (!stdlib::is_9_or_later(&version)?).then_some(Cause::AddedToStdlib { version, old_name })
    }

    fn stdlib_version<'a>(&'a self, layout: &'a Layout) -> Option<&'a str> {
        let installed = self.release(layout, "stdlib").ok()?.and_then(|it| it.version.as_deref());
        installed.or(layout.uninstalled().ok()?.stdlib_version.as_deref())
    }

    /// The unmet dependencies of the module that asks, which might have supplied the name.
    /// With `has_no_clue`, the only dependency that is lacking is blamed whatever its name.
    pub(super) fn of_dependencies(
        &self,
        question: Question<'_, '_>,
        has_no_clue: bool,
    ) -> Vec<Cause> {
        let Question { resolver, loader, kind, name } = question;
        let unmet = loader.module().and_then(|it| self.unmet(&resolver.code.layout, it).ok());
        let Some(unmet) = unmet else { return Vec::new() };
        // A plug-in is often named for its module, as `registry_value` is.
        let namesake = name.as_str().split('_').next().filter(|_| !kind.belongs_to_a_module(name));
        match unmet.by_module.get(name.head()).or_else(|| unmet.by_module.get(namesake?)) {
            Some(cause) => vec![cause.clone()],
            None if kind.belongs_to_a_module(name) => Vec::new(),
            // Or it starts as its module does, as `ini_setting` of `inifile`.
            None => {
                let lacking = |it: &str| unmet.lacking.get(it.get(..3)?);
                let libraries = LIBRARIES
                    .into_iter()
                    .filter(|it| lacking(it).is_some_and(|module| module == it));
                let modules =
                    lacking(name.as_str()).map(String::as_str).into_iter().chain(libraries);
                let only =
                    unmet.lacking.values().filter(|_| has_no_clue && unmet.lacking.len() == 1);
                modules
                    .chain(only.map(String::as_str))
                    .take(1)
                    .filter_map(|module| unmet.by_module.get(module).cloned())
                    .collect()
            }
        }
    }

    /// `None` if there is no such module.
    fn release(&self, layout: &Layout, name: &str) -> Result<Option<&Release>> {
        let Some(module) = layout.module(name)? else { return Ok(None) };
        self.releases.get_or_try_init(name, || module.release(&layout.files)).map(Some)
    }

    fn unmet(&self, layout: &Layout, dependent: &str) -> Result<&Unmet> {
        self.unmet.get_or_try_init(dependent, || {
            let mut unmet = Unmet::default();
            for needed in self.release(layout, dependent)?.iter().flat_map(|it| &it.requirements) {
                let (dependent, module) = (dependent.to_owned(), needed.module.clone());
                let (cause, is_lacking) =
                    match (self.release(layout, &module)?, needed.range.clone()) {
                        (None, _) if builtins::is_bundled_module(&module) => continue,
                        (None, _) => (Cause::AbsentDependency { dependent, module }, true),
                        (Some(Release { version: Some(installed), .. }), Some(required)) => {
                            let fit =
                                version::fit(installed, &required).filter(|it| *it != Fit::Within);
                            let (Some(fit), installed) = (fit, installed.clone()) else { continue };
                            (
                                Cause::DependencyVersion { dependent, module, installed, required },
                                fit == Fit::TooOld,
                            )
                        }
                        _ => continue,
                    };
                if is_lacking {
                    let start = needed.module.get(..3).unwrap_or(&needed.module);
                    unmet.lacking.insert(start.to_owned(), needed.module.clone());
                }
                unmet.by_module.insert(needed.module.clone(), cause);
            }
            Ok::<_, Error>(unmet)
        })
    }
}
