//! Opens the environment that a command names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use onceload::puppet::{Builder, Environment, IndexMode};

use crate::Failure;
use crate::args::Options;
use crate::print::{self, progress};

/// The library takes a relative path from the environment. One that leads nowhere from there, and
/// somewhere from the working directory, was meant from the working directory.
pub fn from_env_or_here(env: &Path, path: &Path) -> PathBuf {
    if env.join(path).exists() || !path.exists() {
        return path.to_owned();
    }
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

pub fn builder(env: &Path, options: &Options) -> Builder {
    let entries = |list: &OsStr| -> Vec<_> {
        let given = std::env::split_paths(list).filter(|entry| !entry.as_os_str().is_empty());
        given.map(|entry| from_env_or_here(env, &entry)).collect()
    };
    let config = &options.config;
    let mode = match options {
        Options { no_index: true, .. } => IndexMode::Off,
        Options { assume_unchanged: true, .. } => IndexMode::AssumeUnchanged,
        _ if config.no_index => IndexMode::Off,
        _ if config.assume_unchanged => IndexMode::AssumeUnchanged,
        _ => IndexMode::Checked,
    };
    let base =
        options.basemodulepath.as_deref().map_or_else(|| config.basemodulepath.clone(), entries);
    let builder = Environment::builder(env).index(mode).basemodulepath(base);
    let builder = builder.puppet(options.puppet.unwrap_or(config.puppet));
    let builder = (config.includers.iter())
        .fold(builder, |builder, (function, class)| builder.includer(function, &class.0));
    let builder = config.yaml_backends.iter().fold(builder, Builder::yaml_backend);
    let builder = config.hostname_facts.iter().fold(builder, Builder::hostname_fact);
    let global = options.hiera_config.as_ref().map(|file| from_env_or_here(env, file));
    let builder = global
        .as_ref()
        .or(config.hiera_config.as_ref())
        .into_iter()
        .fold(builder, Builder::hiera_config);
    let server_dir = options.server_dir.as_ref().or(config.server_dir.as_ref());
    let builder = server_dir.into_iter().fold(builder, Builder::server_dir);
    match options.modulepath.as_deref().map(entries).or_else(|| config.modulepath.clone()) {
        Some(entries) => builder.modulepath(entries),
        None => builder,
    }
}

/// The environment is never dropped: the process is about to end, and freeing it takes time.
pub fn open(builder: &Builder) -> Result<&'static Environment, Failure> {
    Ok(Box::leak(Box::new(builder.open()?)))
}

pub fn with_progress<T>(env: &Environment, work: impl FnOnce() -> T) -> T {
    let status = || {
        let stats = env.stats();
        format!(
            "{} directories listed, {} files loaded",
            stats.directories_listed(),
            stats.files_loaded()
        )
    };
    progress::during(status, work)
}

pub fn warn(env: &Environment) {
    env.warnings().iter().for_each(|warning| print::report("warning", warning));
}
