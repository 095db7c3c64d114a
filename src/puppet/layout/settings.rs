//! Works out the modulepath and the main manifest, from `environment.conf` and the caller's choices.

use std::path::{Path, PathBuf};

use super::area::Area;
use super::checkout::FIXTURES;
use super::conf::{self, Conf, Setting};
use super::modulepath;
use super::server::Server;
use crate::puppet::error::{Error, Result, Warning};
use crate::puppet::fs::{Files, Tag};

const BASEMODULEPATH: &str = "$basemodulepath";

/// Whose rules an environment follows. `docs/name-resolution.md` lists the differences.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PuppetVersion {
    /// Puppet 7.
    #[default]
    V7,
    /// Puppet 8 and OpenVox 8.
    V8,
}

/// What a caller puts in place of Puppet's own settings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub modulepath: Option<Vec<PathBuf>>,
    pub basemodulepath: Vec<PathBuf>,
    pub puppet: PuppetVersion,
    /// The directory is one module, and has no settings of its own.
    pub is_checkout: bool,
    /// The site's own include functions, each with the pattern of the class that it includes.
    pub includers: Vec<(String, String)>,
    pub server: Server,
}

/// An entry of the modulepath, before it is listed.
pub(super) struct UnlistedEntry {
    pub path: PathBuf,
    /// False for a glob that matches nothing, which stays only to be named as a missing entry.
    pub may_exist: bool,
}

impl From<PathBuf> for UnlistedEntry {
    fn from(path: PathBuf) -> Self {
        Self { path, may_exist: true }
    }
}

pub(super) struct Settings {
    pub modulepath: Vec<UnlistedEntry>,
    /// The entries that are globs, made absolute.
    pub globs: Vec<PathBuf>,
    /// A file or a directory, which may not exist. `None` if it depends on the server's settings.
    pub manifest: Option<PathBuf>,
    pub warnings: Vec<Warning>,
}

pub(super) fn read(files: &Files, overrides: &Overrides) -> Result<Settings> {
    let conf_path = files.root().join("environment.conf");
    let mut reader = Reader {
        files,
        conf_path,
        puppet: overrides.puppet,
        globs: Vec::new(),
        warnings: Vec::new(),
    };
    if overrides.is_checkout {
        let fixtures = Setting { value: format!("{FIXTURES}/modules"), line: 1 };
        let modulepath = reader.expand_modulepath(Some(fixtures), overrides)?;
        return Ok(Settings {
            modulepath,
            globs: reader.globs,
            manifest: None,
            warnings: Vec::new(),
        });
    }
    let conf = match files.parsed_if_present(&reader.conf_path, Tag::Bytes, <[u8]>::to_vec)? {
        Some(bytes) => conf::parse(&bytes, overrides.puppet)
            .map_err(|(line, why)| reader.conf_error(line, why))?,
        None => Conf::default(),
    };
    reader.warnings.extend(conf.warnings.iter().map(|it| Warning::new(&reader.conf_path, it)));
    let manifest = match &conf.manifest {
        Some(Setting { value, line }) if !reader.can_interpolate(value, *line)? => None,
        Some(setting) => Some(modulepath::absolute(files.root(), setting.value.as_ref())),
        None => Some(files.root().join(Area::Main.folder())),
    };
    let modulepath = reader.expand_modulepath(conf.modulepath, overrides)?;
    Ok(Settings { modulepath, globs: reader.globs, manifest, warnings: reader.warnings })
}

struct Reader<'a> {
    files: &'a Files,
    conf_path: PathBuf,
    puppet: PuppetVersion,
    globs: Vec<PathBuf>,
    warnings: Vec<Warning>,
}

impl Reader<'_> {
    fn conf_error(&self, line: u32, message: String) -> Error {
        Error::Config { path: self.conf_path.clone(), line, message }
    }

    /// Warns and returns false if `value` needs a setting that only the server has.
    fn can_interpolate(&mut self, value: &str, line: u32) -> Result<bool> {
        let other_home =
            value.strip_prefix('~').is_some_and(|rest| !rest.is_empty() && !rest.starts_with('/'));
        let why = match modulepath::variable(value, self.puppet) {
            Some((name, true)) => format!("only Puppet's own configuration gives ${name}"),
            Some((name, false)) => return Err(self.conf_error(line, conf::no_such_setting(name))),
            None if value.starts_with('$') => {
                "Puppet looks for it in the server's working directory".to_owned()
            }
            None if other_home => "it is in the home directory of a user of the server".to_owned(),
            None => return Ok(true),
        };
        let message = format!(
            "line {line}: skipping `{value}`, as {why}; `--modulepath` can name the directories"
        );
        self.warnings.push(Warning::new(&self.conf_path, message));
        Ok(false)
    }

    fn expand_modulepath(
        &mut self,
        conf: Option<Setting>,
        overrides: &Overrides,
    ) -> Result<Vec<UnlistedEntry>> {
        let mut paths = Vec::new();
        if let Some(entries) = &overrides.modulepath {
            for entry in entries {
                self.add_given(&mut paths, entry, &overrides.basemodulepath)?;
            }
            return Ok(paths);
        }
        let Some(Setting { value, line }) = conf else {
            paths.push(self.files.root().join("modules").into());
            self.add_given(&mut paths, BASEMODULEPATH.as_ref(), &overrides.basemodulepath)?;
            return Ok(paths);
        };
        let separator = if cfg!(windows) { ';' } else { ':' };
        for entry in value.trim_end_matches(separator).split_terminator(separator) {
            if entry == BASEMODULEPATH {
                self.add_given(&mut paths, entry.as_ref(), &overrides.basemodulepath)?;
            } else if self.can_interpolate(entry, line)? {
                self.add_matches(&mut paths, entry.as_ref())?;
            }
        }
        Ok(paths)
    }

    /// An entry from the caller is a pattern only if no directory has that very name.
    fn add_given(
        &mut self,
        paths: &mut Vec<UnlistedEntry>,
        entry: &Path,
        base: &[PathBuf],
    ) -> Result<()> {
        if entry == Path::new(BASEMODULEPATH) {
            return base.iter().try_for_each(|entry| self.add_given(paths, entry, &[]));
        }
        let literal = modulepath::absolute(self.files.root(), entry);
        match self.files.list(&literal)? {
            Some(_) => paths.push(literal.into()),
            None => self.add_matches(paths, entry)?,
        }
        Ok(())
    }

    fn add_matches(&mut self, paths: &mut Vec<UnlistedEntry>, entry: &Path) -> Result<()> {
        let path = modulepath::absolute(self.files.root(), entry);
        let matches = modulepath::expand(self.files, entry)?;
        self.globs.extend(matches.is_some().then(|| path.clone()));
        match matches {
            None => paths.push(path.into()),
            Some(matches) if matches.is_empty() => {
                paths.push(UnlistedEntry { path, may_exist: false })
            }
            Some(matches) => paths.extend(matches.into_iter().map(UnlistedEntry::from)),
        }
        Ok(())
    }
}
