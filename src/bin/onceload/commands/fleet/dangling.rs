//! Finds a link that leads nowhere, in a place where Puppet looks for code or data.
//!
//! Puppet takes such a link for something that is absent or empty, and mostly says nothing.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use onceload::puppet::{Builder, Environment};
use walkdir::{DirEntry, WalkDir};

use super::settings::Settings;
use crate::Failure;

/// The folders of code in a module or an environment, and the extensions that Puppet loads there.
const CODE: [(&str, &[&str]); 5] = [
    ("functions", &["pp"]),
    ("lib", &["rb"]),
    ("manifests", &["pp"]),
    ("templates", &["epp", "erb"]),
    ("types", &["pp"]),
];
/// A name with any other extension may be that of a folder of data, such as `example.com`.
const FILE_EXTENSIONS: [&str; 12] =
    ["bak", "conf", "eyaml", "hocon", "json", "md", "old", "orig", "swp", "txt", "yaml", "yml"];

/// The first such link, by its path from the environment. `builder` is what opened `env`.
pub fn followed_link(
    env: &Environment,
    builder: &Builder,
    settings: &Settings<'_>,
) -> Result<Option<PathBuf>, Failure> {
    let links = dangling_links(env.path());
    if links.is_empty() {
        return Ok(None);
    }
    let modules = env.modules()?;
    for link in links {
        let in_module = modules.iter().find_map(|it| link.strip_prefix(it.path()).ok());
        let in_environment = env.relative(&link);
        let is_code = match in_module {
            Some(path) => is_code(path) || path == Path::new("metadata.json"),
            None => is_environment_code(&link, in_environment, settings),
        };
        if is_code || may_be_data(&link, in_module, settings) && is_data(&link, env, builder)? {
            return Ok(Some(in_environment.to_owned()));
        }
    }
    Ok(None)
}

/// Only the hierarchies say where the data is, and `affected` follows those.
fn is_data(link: &Path, env: &Environment, builder: &Builder) -> Result<bool, Failure> {
    let mut paths = vec![link.to_owned()];
    if link.extension().is_some_and(|found| !FILE_EXTENSIONS.iter().any(|it| found == *it)) {
        paths.push(link.join("any"));
    }
    if !env.affected(&paths)?.is_empty() {
        return Ok(true);
    }
    // The classes that read the data may all be in global modules, so one stands in for them.
    let stand_in = || {
        let modules = tempfile::tempdir()?;
        let manifests = modules.path().join("any/manifests");
        fs::create_dir_all(&manifests)?;
        fs::write(manifests.join("init.pp"), "class any($key = 1) {}")?;
        io::Result::Ok(modules)
    };
    let modules = stand_in()
        .map_err(|error| Failure::Other(format!("cannot write a temporary file: {error}")))?;
    Ok(!builder.clone().modulepath([&modules]).open()?.affected(&paths)?.is_empty())
}

/// It leaves out an editor's locks, and hidden files. A setting may name a hidden folder.
fn dangling_links(root: &Path) -> Vec<PathBuf> {
    let walker = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
    let is_litter = |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b".#") || is_hidden(name) && path.extension().is_some()
    };
    // These links of a module may lead anywhere on the machine.
    let is_fixture = |entry: &DirEntry| {
        let mut folders = entry.path().iter().skip(root.iter().count() + 2);
        entry.path_is_symlink() && folders.any(|it| it == "files" || it == "spec")
    };
    let entries = walker.into_iter().filter_entry(|it| it.file_name() != ".git" && !is_fixture(it));
    // A link that cannot be followed comes as an error.
    let paths = entries.filter_map(|entry| Some(entry.err()?.path()?.to_owned()));
    paths.filter(|it| it.is_symlink() && fs::metadata(it).is_err() && !is_litter(it)).collect()
}

/// Puppet's globs pass over such a name, and none of its own names gives one.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_environment_code(link: &Path, relative: &Path, settings: &Settings<'_>) -> bool {
    let is_main_manifest = settings.manifest().is_some_and(|manifest| {
        let is_manifest = link.extension().is_some_and(|it| it == "pp");
        let is_globbed = link.strip_prefix(&manifest).is_ok_and(|it| !it.iter().any(is_hidden));
        manifest.starts_with(link) || is_manifest && is_globbed
    });
    let is_module = |entry: &PathBuf| match depth_below(entry, link) {
        Some(0) => true,
        Some(1) => is_named(link),
        _ => false,
    };
    let is_own_code = ["functions", "lib", "types"].iter().any(|it| relative.starts_with(it));
    is_main_manifest
        || settings.modulepath().iter().any(is_module)
        || relative == Path::new("environment.conf")
        || is_own_code && is_code(relative)
}

/// Leaves out what `affected` counts for other reasons than that Hiera reads it.
fn may_be_data(link: &Path, in_module: Option<&Path>, settings: &Settings<'_>) -> bool {
    let has_other_use = match in_module {
        // A link among a module's files may be meant for the agents, on which it leads somewhere.
        Some(path) => path.starts_with("files") || CODE.iter().any(|it| path.starts_with(it.0)),
        None => {
            link.ends_with("Puppetfile")
                || settings.manifest().is_some_and(|manifest| link.starts_with(manifest))
                || settings.modulepath().iter().any(|it| depth_below(it, link) == Some(1))
        }
    };
    !has_other_use && !link.ends_with("README")
}

/// How far `link` is below an `entry` of the modulepath, or 0 if it is that or on the way to it.
/// A glob is taken to match any name.
fn depth_below(entry: &Path, link: &Path) -> Option<usize> {
    let is_glob = |part: &OsStr| part.to_string_lossy().contains(['*', '?', '[']);
    let is_alike = entry.iter().zip(link).all(|(wanted, found)| wanted == found || is_glob(wanted));
    is_alike.then(|| link.iter().count().saturating_sub(entry.iter().count()))
}

/// Whether `path`, from a module's directory, could be code or a folder of it.
fn is_code(path: &Path) -> bool {
    let is_loaded = |(folder, extensions): &(&str, &[&str])| {
        path.starts_with(folder) && may_be(path, extensions)
    };
    CODE.iter().any(is_loaded)
        && !path.iter().any(is_hidden)
        && (path.extension().is_some() || is_named(path))
}

/// Whether `path` has one of `extensions`, or none and so may be a folder.
fn may_be(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_none_or(|found| extensions.iter().any(|it| found == *it))
}

/// Whether the last part of `path` could be a part of one of Puppet's names.
fn is_named(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.first().is_some_and(u8::is_ascii_lowercase)
        && name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}
