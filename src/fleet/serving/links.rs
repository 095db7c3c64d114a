//! What a follower of links is to do before and after each switch.

use std::error::Error as StdError;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::fleet::{PuppetServer, Wanted};

type Verdict = Result<(), Box<dyn StdError + Send + Sync>>;
type Check = Box<dyn Fn(&Path) -> Verdict + Send>;
type Hook = Box<dyn Fn(&Switch<'_>) -> Verdict + Send>;

/// A directory in which a follower keeps a link for each environment, for another program to serve.
///
/// Each link is switched atomically. Those of a transaction are switched one straight after the
/// other, and only when all of their releases have passed.
#[must_use]
pub struct Links {
    pub(super) directory: PathBuf,
    pub(super) check: Check,
    pub(super) server: Option<PuppetServer>,
    pub(super) protected: String,
    pub(super) hook: Option<Hook>,
}

/// A link that has just been switched or removed.
#[derive(Clone, Copy, Debug)]
pub struct Switch<'a> {
    pub(super) wanted: &'a Wanted,
    pub(super) path: Option<&'a Path>,
}

impl<'a> Switch<'a> {
    /// What was published, and is now served.
    #[must_use]
    pub fn wanted(&self) -> &'a Wanted {
        self.wanted
    }

    /// Where the link leads, or `None` if the environment was retired.
    #[must_use]
    pub fn path(&self) -> Option<&'a Path> {
        self.path
    }
}

impl Links {
    /// Links in `directory`, to any release that matches its seal.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            check: Box::new(|_| Ok(())),
            server: None,
            protected: "production".to_owned(),
            hook: None,
        }
    }

    /// Links a release only when `check` accepts its directory. It is asked again until it does.
    pub fn check(
        self,
        check: impl Fn(&Path) -> Result<(), Box<dyn StdError + Send + Sync>> + Send + 'static,
    ) -> Self {
        Self { check: Box::new(check), ..self }
    }

    /// Has `server` take up each switch, before the hook. An environment is then current only while
    /// the server is up, and has shown that it reads the release.
    ///
    /// The server restarts JRuby unless a flush of the one environment is sure to be enough. All
    /// environments share that JRuby, so a release is refused if its Ruby clashes with another's.
    pub fn puppet_server(self, server: PuppetServer) -> Self {
        Self { server: Some(server), ..self }
    }

    /// Names the environment whose Ruby wins a clash, in place of `production`.
    ///
    /// No other environment's Ruby keeps it from being deployed. Those that then clash with it
    /// fail every compile, until they are deployed with Ruby that does not.
    pub fn protect(self, environment: impl Into<String>) -> Self {
        Self { protected: environment.into(), ..self }
    }

    /// Calls `hook` after each link is switched or removed, or its release is deployed again.
    ///
    /// The environment is not current until the hook has succeeded. One that fails is called
    /// again, even after a restart, so it must be safe to repeat.
    pub fn after_switch(
        self,
        hook: impl Fn(&Switch<'_>) -> Result<(), Box<dyn StdError + Send + Sync>> + Send + 'static,
    ) -> Self {
        Self { hook: Some(Box::new(hook)), ..self }
    }
}

impl fmt::Debug for Links {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Links").field("directory", &self.directory).finish_non_exhaustive()
    }
}
