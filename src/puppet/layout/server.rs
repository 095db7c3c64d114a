//! What the caller says of the server's own Hiera, which is no part of an environment.

use std::io;
use std::path::{Path, PathBuf};

use crate::puppet::error::{Error, Result};
use crate::puppet::fs::{Files, path};

#[derive(Clone, Debug, Default)]
pub(crate) struct Server {
    /// The global `hiera.yaml`.
    pub hiera_config: Option<PathBuf>,
    /// Where the environment lies on the server.
    pub directory: Option<PathBuf>,
    /// Functions that read only `PATH.yaml` and the YAML files below `PATH`.
    pub yaml_backends: Vec<String>,
    /// The facts that are the first label of a node's name.
    pub hostname_facts: Vec<String>,
}

impl Server {
    /// The same with an absolute `hiera_config`. Fails if that is not there.
    pub(super) fn checked(&self, files: &Files) -> Result<Self> {
        if let Some(directory) = self.directory.as_ref().filter(|it| !it.starts_with("/")) {
            let message =
                "the environment's directory on the server must start with `/`".to_owned();
            return Err(Error::Pattern { pattern: directory.display().to_string(), message });
        }
        let Some(given) = &self.hiera_config else { return Ok(self.clone()) };
        let mut config = path::clean(&files.root().join(given));
        // It may lead into the environment by a link, and its data must then be spelt as ours is.
        if let Some((parent, name)) = config.parent().zip(config.file_name())
            && !parent.starts_with(files.root())
        {
            config = files.real_path(parent).map_or(config.clone(), |it| it.join(name));
        }
        let found = files.file_type(&config)?.ok_or_else(|| {
            io::Error::new(io::ErrorKind::NotFound, "the global hiera.yaml is not there")
        });
        found.and_then(|it| it.expect_file()).map_err(|error| Error::io(&config, error))?;
        Ok(Self { hiera_config: Some(config), ..self.clone() })
    }

    /// The part of a path of the server that lies below the environment's directory.
    pub(crate) fn below_environment<'a>(
        &self,
        written: &'a str,
        is_global: bool,
    ) -> Option<&'a str> {
        let is_its_name = |segment: &str| {
            let variable = segment.strip_prefix("%{").and_then(|it| it.strip_suffix('}'));
            matches!(
                variable.map(|it| it.trim_start_matches("::")),
                Some("environment" | "server_facts.environment")
            )
        };
        let split = |path: &'a str| {
            path.trim_start_matches('/')
                .split_once('/')
                .unwrap_or((path.trim_start_matches('/'), ""))
        };
        let by_directory = self.directory.as_deref().map(Path::iter).and_then(|segments| {
            segments.skip(1).try_fold(written.strip_prefix('/')?, |rest, expected| {
                let (segment, rest) = split(rest);
                (expected == segment || is_its_name(segment)).then_some(rest)
            })
        });
        let by_name = || {
            let inner = written.split_once("/environments/").map(|(_, rest)| rest);
            if is_global {
                written.strip_prefix("environments/").or(inner).map(split)
            } else {
                None
            }
        };
        let rest =
            by_directory.or_else(|| by_name().filter(|(name, _)| is_its_name(name)).map(|it| it.1));
        rest.map(|it| it.trim_start_matches('/'))
    }
}
