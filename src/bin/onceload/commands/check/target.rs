//! What `check` is pointed at: an environment, a part of one, a directory of modules or one module.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use onceload::puppet::{Builder, Environment, Kind};

use crate::args::Options;
use crate::{Failure, config, print, site};

/// What to open for the path that was given.
pub struct Subject {
    pub builder: Builder,
    /// The flags, with the `onceload.toml` that applies there.
    pub options: Options,
    /// The directory of that file.
    pub root: PathBuf,
    /// What to limit the report to, if the environment holds more than was asked for.
    pub part: Option<PathBuf>,
    /// It is a module's checkout, and nothing is meant to have installed its dependencies.
    pub lacks_dependencies: bool,
}

impl Subject {
    fn new(builder: Builder, root: &Path, options: &Options, part: Option<PathBuf>) -> Self {
        Self {
            builder,
            options: options.clone(),
            root: root.to_owned(),
            part,
            lacks_dependencies: false,
        }
    }
}

/// A PATH argument, made absolute. A shell completes paths from the working directory, so that is
/// preferred whenever it leads into ENV.
pub fn locate(env: &Path, path: &Path) -> PathBuf {
    let real = env.canonicalize().unwrap_or_else(|_| env.to_owned());
    let from_here =
        std::path::absolute(path).ok().filter(|here| here.exists() && here.starts_with(&real));
    from_here.unwrap_or_else(|| real.join(site::from_env_or_here(env, path)))
}

fn is_module(directory: &Path) -> bool {
    ["metadata.json", "manifests/init.pp"].iter().any(|file| directory.join(file).is_file())
}

/// Roles and profiles often have neither metadata nor an `init.pp`. This avoids
/// [`Environment::list`], which loads each name, since one file may define millions. `refs` gives
/// the paths because `main_manifest` fails if any one file is broken.
fn defines_own_namespace(directory: &Path) -> bool {
    let prefix = format!("{}::", directory.file_name().unwrap_or_default().to_string_lossy());
    Environment::builder(directory).lookups_only(true).open().is_ok_and(|env| {
        let is_named = |path: &Path| defines_name_of(&env, env.relative(path));
        env.classes_matching("*").is_ok_and(|all| all.iter().any(|it| it.starts_with(&prefix)))
            || env.refs().files().iter().any(|file| is_named(file.path()))
    })
}

/// A module may have a `site.pp` too, such as the one that defines `nginx::site`.
fn defines_own_site(directory: &Path) -> bool {
    let env = Environment::builder(directory).lookups_only(true).open();
    env.is_ok_and(|env| defines_name_of(&env, Path::new("manifests/site.pp")))
}

/// Whether `env` defines the name that `manifest` would stand for if `env` were a module.
fn defines_name_of(env: &Environment, manifest: &Path) -> bool {
    let Ok(below) = manifest.strip_prefix("manifests").map(|it| it.with_extension("")) else {
        return false;
    };
    let parts = env.path().file_name().into_iter().chain(&below);
    let name = parts.map(OsStr::to_string_lossy).collect::<Vec<_>>().join("::");
    let load = |kind| env.loader("environment")?.load(kind, &name);
    [Kind::Class, Kind::Resource].into_iter().any(|kind| matches!(load(kind), Ok(Some(_))))
}

fn is_environment(directory: &Path) -> bool {
    let has = |entry| directory.join(entry).exists();
    has("environment.conf")
        || has("modules")
        || has("manifests/site.pp") && !is_module(directory) && !defines_own_site(directory)
}

/// A control repository may have a `metadata.json` too, for its tests.
fn is_checkout(directory: &Path) -> bool {
    let has = |entry| directory.join(entry).exists();
    let is_site = || has("modules") || has("manifests/site.pp") && has("Puppetfile");
    has("metadata.json") && !has("environment.conf") && (has("manifests/init.pp") || !is_site())
}

fn holds_modules(directory: &Path) -> bool {
    let has_code = |child: PathBuf| {
        is_module(&child) || child.join("manifests").is_dir() && !is_environment(&child)
    };
    let mut children = directory.read_dir().into_iter().flatten().flatten();
    !directory.join("manifests").exists() && children.any(|child| has_code(child.path()))
}

fn has_module(builder: &Builder, is_wanted: impl Fn(&Path) -> bool) -> bool {
    builder.open().is_ok_and(|env| {
        env.modules().is_ok_and(|modules| modules.iter().any(|module| is_wanted(module.path())))
    })
}

/// The nearest environment above `path` that loads code from there.
fn around(path: &Path, options: &Options) -> Result<Option<Subject>, Failure> {
    let may_be_root =
        |above: &&Path| is_environment(above) || above.join(config::FILE_NAME).exists();
    for above in path.ancestors().skip(1).filter(may_be_root).filter(|it| !is_checkout(it)) {
        let (Ok(below), Ok(root)) = (path.strip_prefix(above), above.canonicalize()) else {
            continue;
        };
        if below.components().any(|part| part == Component::ParentDir) {
            continue;
        }
        let options = options.with_config_of(&root)?;
        let (builder, part) = (site::builder(&root, &options), root.join(below));
        let overlaps = |module: &Path| module.starts_with(&part) || part.starts_with(module);
        if below.starts_with("manifests") || has_module(&builder, overlaps) {
            return Ok(Some(Subject::new(builder, &root, &options, Some(part))));
        }
    }
    Ok(None)
}

fn has_modulepath(options: &Options) -> bool {
    options.modulepath.is_some() || options.config.modulepath.is_some()
}

/// The module at `root` with its fixtures, or else with the modules beside it if it is in a
/// directory of its own name, as on a modulepath.
fn checkout(root: &Path, part: &Path, options: &Options) -> Result<Subject, Failure> {
    let options = options.with_config_of(root)?;
    let mut builder = site::builder(root, &options).module_checkout(true);
    let env = builder.open()?;
    let modules = env.modules()?;
    let lacks_dependencies =
        !has_modulepath(&options) && modules.iter().all(|it| it.path() == root);
    if lacks_dependencies && modules.iter().any(|it| root.ends_with(it.name())) {
        builder = builder.modulepath(["..", "$basemodulepath"]);
    }
    let part = (part != root).then(|| part.to_owned());
    Ok(Subject { lacks_dependencies, ..Subject::new(builder, root, &options, part) })
}

pub fn choose(given: &Path, options: &Options) -> Result<Subject, Failure> {
    let target = |builder, part| Ok(Subject::new(builder, given, options, part));
    let as_given = target(site::builder(given, options), None);
    let Ok(real) = given.canonicalize() else { return as_given };
    if is_checkout(&real) && has_modulepath(options) {
        return checkout(&real, &real, options);
    }
    if real.is_dir() && !is_checkout(&real) && (has_modulepath(options) || is_environment(&real)) {
        return as_given;
    }
    let shown = given.display();
    let note = |what: &str| print::report("note", format_args!("{shown} is {what}"));
    let is_single = is_module(&real) || defines_own_namespace(&real);
    let is_many = !is_single && holds_modules(&real);

    // A module is often a link to a checkout elsewhere, so the path is first taken as it is given.
    let linked = std::path::absolute(given).ok().filter(|path| *path != real);
    for path in linked.iter().chain([&real]) {
        let Some(target) = around(path, options)? else { continue };
        let what = match (is_single, is_many) {
            (true, _) => "a module",
            (_, true) => "a directory of modules",
            _ => "a path",
        };
        note(&format!("{what} in the environment {}; checking it there", target.root.display()));
        return Ok(target);
    }

    let as_modulepath =
        |directory: &Path| site::builder(directory, options).modulepath([".", "$basemodulepath"]);
    if is_many {
        note("a directory of modules; checking it as the modulepath");
        return target(as_modulepath(&real), None);
    }
    let root =
        real.ancestors().take(if is_single { 1 } else { usize::MAX }).find(|it| is_checkout(it));
    // Metadata that gives no name is no obstacle to a module whose directory does.
    let why_not = match root.map(|root| checkout(root, &real, options)) {
        Some(Ok(target)) => return Ok(target),
        Some(Err(failure)) => Some(failure),
        None => None,
    };
    let beside = real.parent().filter(|_| is_single).map(as_modulepath);
    if let Some(builder) = beside.filter(|builder| has_module(builder, |module| module == real)) {
        note("a module; checking it with the modules beside it");
        return target(builder, Some(real));
    }
    match why_not {
        Some(failure) => Err(failure),
        None if !real.is_dir() => Err(Failure::Other(format!(
            "{shown} is not a directory; name its environment first, as in `onceload check ENV {shown}`"
        ))),
        None if is_single => Err(Failure::Other(format!(
            "{shown} is a single module whose name is unknown, as its directory's is not a module's and it \
             has no metadata.json; add that or rename the directory, and run `onceload check` again"
        ))),
        None => as_given,
    }
}
