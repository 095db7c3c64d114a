//! Whether Puppet may be given a release.

use std::path::{Component, Path};

use onceload::puppet::{CheckOptions, Diagnostic, Environment, Error, IndexMode, Severity};

use super::dangling;
use super::settings::Settings;
use crate::args::Options;
use crate::commands::check;
use crate::print::counted;
use crate::{Failure, site};

/// Refuses a release that is empty or would break every compile, and with `check` one that fails it.
pub fn admit(release: &Path, options: &Options, check: bool) -> Result<(), Failure> {
    let refuse = |why: &str| Err(Failure::Other(why.to_owned()));
    if let Some(sign) = special_sign(release) {
        return refuse(&format!(
            "Puppet cannot compile from a path with `{sign}` in it, as {} has",
            release.display()
        ));
    }
    // Puppet does not read `onceload.toml`, so only a check heeds it.
    let options = if check { options.with_config_of(release)? } else { options.clone() };
    // A release is read once, and an index could be that of an earlier copy at its path.
    let builder = site::builder(release, &options).index(IndexMode::Off);
    let env = builder.open()?;
    let settings = Settings::read(env.path());
    if let Some(link) = dangling::followed_link(&env, &builder, &settings)? {
        return refuse(&format!("{} is a link that leads nowhere", link.display()));
    }
    if let Err(why) = settings.check() {
        return refuse(&format!("in its environment.conf, {why}"));
    }
    let (manifests, modules) = (env.main_manifest()?, env.modules()?);
    let is_inside = |path: &Path| path.starts_with(env.path());
    let has_code = !manifests.is_empty() || modules.iter().any(|it| is_inside(it.path()));
    // A release may hold only settings or data, if its modules lie elsewhere.
    let has_settings =
        ["environment.conf", "hiera.yaml"].iter().any(|it| release.join(it).exists());
    if !has_code && (modules.is_empty() || !has_settings) {
        return refuse("it is empty: it has neither a main manifest nor a module");
    }
    let mut problems = fatal_problems(&env)?;
    if check && problems.is_empty() {
        problems = own_problems(&env, options)?;
    }
    let Some(first) = problems.first() else { return Ok(()) };
    let line = first.line().map(|line| format!(":{line}")).unwrap_or_default();
    refuse(&format!(
        "it has {}, the first at {}{line}: {}",
        counted(problems.len(), "problem", "problems"),
        env.relative(first.path()).display(),
        first.message()
    ))
}

/// Puppet puts the path in the modulepath, which it splits at `:`, interpolates and takes as globs.
fn special_sign(release: &Path) -> Option<char> {
    let names = release.components().filter(|part| matches!(part, Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy()).find_map(|name| {
        let starts_variable =
            |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        let has_variable = name.split('$').skip(1).any(starts_variable);
        name.chars().find(|sign| ":*?[{\\".contains(*sign)).or(has_variable.then_some('$'))
    })
}

/// What `check` finds in the release. No deploy could mend a module that lies outside it.
fn own_problems(env: &Environment, mut options: Options) -> Result<Vec<Diagnostic>, Failure> {
    let modules = env.modules()?;
    let global = modules.iter().map(|it| it.path()).filter(|it| !it.starts_with(env.path()));
    options.config.exclude.extend(global.map(Path::to_owned));
    match check::problems(env, &options) {
        Err(Failure::Puppet(Error::NothingToCheck { .. })) => Ok(Vec::new()),
        problems => problems,
    }
}

/// What stops every compile: a broken module, used or not, or the environment's own `hiera.yaml`.
fn fatal_problems(env: &Environment) -> Result<Vec<Diagnostic>, Error> {
    let is_fatal = |it: &&Diagnostic| {
        let is_in_hierarchy = env.relative(it.path()) == Path::new("hiera.yaml");
        it.code() == "broken-environment"
            || it.code() == "hiera" && is_in_hierarchy && it.severity() == Severity::Error
    };
    match env.check(&CheckOptions::new()) {
        Ok(report) => Ok(report.diagnostics().iter().filter(is_fatal).cloned().collect()),
        Err(Error::NothingToCheck { .. }) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}
