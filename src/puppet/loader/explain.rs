//! The story of one lookup, as data.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::search::{Observer, Origin};
use super::{Cause, Core, LoaderState};
use crate::puppet::error::Error;
use crate::puppet::name::{Kind, Name};

/// How a lookup went, from [`Loader::explain`](super::Loader::explain).
///
/// Its paths are relative to the environment, or absolute when they lie outside it.
///
/// ```
/// use onceload::puppet::{Cause, Environment, Kind};
///
/// let env = Environment::open("examples/site")?;
/// let explanation = env.loader("ntp private")?.explain(Kind::Function, "warn");
/// assert_eq!(explanation.supplier(), None);
/// assert!(matches!(explanation.causes(), [Cause::NearMiss { name, .. }] if name == "warning"));
/// # Ok::<(), onceload::puppet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Explanation {
    /// Shared with each diagnostic that is made from it.
    pub(crate) steps: Arc<[Step]>,
    supplier: Option<String>,
    path: Option<PathBuf>,
    line: Option<u32>,
    shadowed: Vec<Option<PathBuf>>,
    error: Option<Error>,
    causes: Vec<Cause>,
}

impl Explanation {
    /// Who was asked, in order, up to the find or the error.
    #[must_use]
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The loader or step that supplied the name. `None` if the lookup missed or failed.
    #[must_use]
    pub fn supplier(&self) -> Option<&str> {
        self.supplier.as_deref()
    }

    /// The file that was found. `None` for a builtin too.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The line of the definition, if that is Puppet code.
    #[must_use]
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// What else has the name and loses to the find, hidden modules included. `None` is a builtin.
    pub fn shadowed(&self) -> impl ExactSizeIterator<Item = Option<&Path>> {
        self.shadowed.iter().map(Option::as_deref)
    }

    /// Why the lookup failed, if it met a broken file.
    #[must_use]
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Why the lookup missed, the likeliest first. Empty if it did not, or if no cause is known.
    #[must_use]
    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }
}

/// One loader that was asked, and where it looked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    loader: String,
    paths: Vec<PathBuf>,
}

impl Step {
    /// A loader's name, or one of `builtin`, `main manifest`, `class table` and `Ruby plug-ins`.
    #[must_use]
    pub fn loader(&self) -> &str {
        &self.loader
    }

    /// The paths that it tried. A `*` stands for every module, or for any extension of a task.
    #[must_use]
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }
}

struct Witness<'e> {
    core: &'e Core,
    explanation: Explanation,
    /// `None` if they are not wanted.
    steps: Option<Vec<Step>>,
    first: Option<Origin<'e>>,
}

impl Witness<'_> {
    fn shadows(&mut self, path: Option<PathBuf>) {
        let Explanation { path: found, shadowed, .. } = &mut self.explanation;
        if path != *found && !shadowed.contains(&path) {
            shadowed.push(path);
        }
    }
}

impl<'e> Observer<'e> for Witness<'e> {
    fn tried(&mut self, loader: &str, paths: impl FnOnce() -> Vec<PathBuf>) {
        let Some(steps) = self.steps.as_mut().filter(|_| self.first.is_none()) else { return };
        let paths: Vec<_> =
            paths().iter().map(|path| self.core.relative(path).to_owned()).collect();
        if steps.iter().any(|step| step.loader == loader && step.paths == paths) {
            return;
        }
        match steps.last_mut() {
            Some(last) if last.loader == loader => last.paths.extend(paths),
            _ => steps.push(Step { loader: loader.to_owned(), paths }),
        }
    }

    fn found(&mut self, loader: &str, origin: Origin<'e>) -> ControlFlow<()> {
        let path = origin.source().map(|source| self.core.relative(&source.path).to_owned());
        if self.first.is_some() {
            self.shadows(path);
        } else {
            self.first = Some(origin);
            self.explanation.supplier = Some(loader.to_owned());
            self.explanation.path = path;
        }
        ControlFlow::Continue(())
    }
}

impl Core {
    /// Unless it is `thorough`, it has no steps and only the causes that are cheap to find.
    pub(crate) fn explain(
        &self,
        loader: &LoaderState,
        kind: Kind,
        name: &str,
        thorough: bool,
    ) -> Explanation {
        let explanation = Explanation {
            steps: Arc::default(),
            supplier: None,
            path: None,
            line: None,
            shadowed: Vec::new(),
            error: None,
            causes: Vec::new(),
        };
        let mut witness =
            Witness { core: self, explanation, steps: thorough.then(Vec::new), first: None };
        let searched = self.search(loader, kind, name, &mut witness);
        let name = Name::new(name);
        match (witness.first, searched) {
            // An error after the find is one that Puppet never gets to.
            (Some(origin), _) => {
                let judged = origin.source().and_then(|source| self.judged(source).ok());
                witness.explanation.line = judged.and_then(|judged| judged.line_of(kind, name));
                for (_, hidden) in self.in_hidden_copies(kind, name) {
                    witness.shadows(Some(hidden));
                }
            }
            (None, Err(error)) => witness.explanation.error = Some(error),
            (None, Ok(())) => {
                witness.explanation.causes = self.diagnose(loader, kind, name, thorough)
            }
        }
        Explanation {
            steps: witness.steps.map(Arc::from).unwrap_or_default(),
            ..witness.explanation
        }
    }
}

impl Explanation {
    /// With no use to go by, any lone capitalised word that is missing may have been a string.
    pub(super) fn suspect_bare_word(&mut self, written: &str) {
        let missed = self.supplier.is_none() && self.error.is_none();
        if missed && !written.contains(':') && self.causes.iter().all(Cause::is_a_guess) {
            self.causes.push(Cause::BareWord { word: Kind::Type.spell(written) });
        }
    }
}
