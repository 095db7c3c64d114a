//! What `check` is pointed at: an environment, a directory of modules or one module, and paths in it.

use std::path::{Path, PathBuf};

use onceload::puppet::{Builder, Environment, Kind};

use crate::args::Options;
use crate::{Failure, output, site};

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

/// Roles and profiles often have neither metadata nor an `init.pp`.
fn defines_own_namespace(directory: &Path) -> bool {
    let prefix = format!("{}::", directory.file_name().unwrap_or_default().to_string_lossy());
    Environment::open(directory).is_ok_and(|env| {
        [Kind::Class, Kind::Resource]
            .into_iter()
            .flat_map(|kind| env.list(kind))
            .any(|it| it.name().starts_with(&prefix))
    })
}

/// A module may have a `site.pp` too, such as the one that defines `nginx::site`.
fn is_environment(directory: &Path) -> bool {
    let has = |entry| directory.join(entry).exists();
    has("environment.conf")
        || has("modules")
        || has("manifests/site.pp") && !is_module(directory) && !defines_own_namespace(directory)
}

/// What to open for the directory `given`, and the module to limit the report to if it is one.
pub fn choose(given: &Path, options: &Options) -> Result<(Builder, Option<PathBuf>), Failure> {
    let as_given = Ok((site::builder(given, options), None));
    let Ok(real) = given.canonicalize() else { return as_given };
    if real.is_file() {
        let given = given.display();
        return Err(Failure::Other(format!(
            "{given} is not a directory; name its environment first, as in `onceload check ENV {given}`"
        )));
    }
    if options.modulepath.is_some() || is_environment(&real) {
        return as_given;
    }
    let as_modulepath =
        |directory: &Path| site::builder(directory, options).modulepath([".", "$basemodulepath"]);
    if !is_module(&real) && !defines_own_namespace(&real) {
        let children = real.read_dir().into_iter().flatten().flatten();
        let has_code = |child: &Path| {
            is_module(child) || child.join("manifests").is_dir() && !is_environment(child)
        };
        if real.join("manifests").exists()
            || !children.map(|child| child.path()).any(|child| has_code(&child))
        {
            return as_given;
        }
        output::report(
            "note",
            format_args!(
                "{} is a directory of modules; checking it as the modulepath",
                given.display()
            ),
        );
        return Ok((as_modulepath(&real), None));
    }

    let serves_it = |builder: &Builder| {
        builder.open().is_ok_and(|env| {
            env.modules().is_ok_and(|modules| modules.iter().any(|module| module.path() == real))
        })
    };
    let around = real.ancestors().skip(2).take(2).filter(|directory| is_environment(directory));
    let mut builders = around
        .map(|directory| site::builder(directory, options))
        .chain(real.parent().map(as_modulepath));
    let Some(builder) = builders.find(serves_it) else {
        return Err(Failure::Other(format!(
            "{} is a single module that Puppet would not load from where it is, for its directory's name or its \
             metadata.json; put or link it, under the module's own name, in a directory with its dependencies, \
             and run `onceload check THAT_DIRECTORY NAME`",
            given.display()
        )));
    };
    output::report(
        "note",
        format_args!("{} is a module; checking it with the modules beside it", given.display()),
    );
    Ok((builder, Some(real)))
}
