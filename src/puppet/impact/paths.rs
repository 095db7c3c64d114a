//! What a path says of a file that Puppet itself does not read.

use std::ffi::OsStr;
use std::path::Path;

use crate::puppet::fs::Files;
use crate::puppet::fs::path::{slashed, slashed_below};

/// The names of folders and files that are for tests and tools.
const NOT_FOR_CATALOGS: [&str; 4] = ["spec", "tasks", "examples", "metadata.json"];
/// The starts of the paths, and of the names of files, of documentation and of settings for CI.
const NOT_FOR_SERVERS: [&str; 7] =
    ["/doc/", "/docs/", "/spec/", "/.github/", "/.gitlab/", "/.circleci/", "/.ci/"];
const NAMES_NOT_FOR_SERVERS: &str = "README CHANGELOG LICENSE LICENCE NOTICE CONTRIBUT CODEOWNERS \
    Gemfile Rakefile Makefile Dockerfile Vagrantfile Jenkinsfile tox.ini onceload \
    .git .travis. .rubocop .fixtures. .sync. .pre-commit .yamllint";

/// A path with a `/` before each segment. It starts at the environment if it lies there, since the
/// folders above that have other names on the server.
pub(super) fn own_path(files: &Files, path: &Path) -> String {
    format!("/{}", slashed(files.relative(path)).trim_start_matches('/'))
}

/// Whether an [`own_path`] is that of documentation or of a setting for CI.
pub(super) fn is_for_people(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_asset = path.contains("/files/") || path.contains("/templates/");
    let is_listed = NOT_FOR_SERVERS.iter().any(|it| path.starts_with(it))
        || NAMES_NOT_FOR_SERVERS.split(' ').any(|it| name.starts_with(it))
        || name.ends_with(".md");
    is_listed && !is_asset
}

/// The file's name, then that with its folder's, and so on.
pub(super) fn ends_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[at + 1..])
}

/// Whether the relative path `inner` is `outer`, or lies below it.
pub(super) fn is_within(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn is_dotted(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether it lies where tests and tools keep their files.
pub(super) fn is_for_tools(files: &Files, path: &Path) -> bool {
    let shared = files.root().iter().zip(path).take_while(|(a, b)| a == b).count();
    let is_listed = |segment: &OsStr| NOT_FOR_CATALOGS.iter().any(|it| segment == *it);
    path.iter().skip(shared).any(|it| is_dotted(it.as_ref()) || is_listed(it))
}

/// Whether code could open a file that Puppet itself does not read. Where the first folder of its
/// path is not there, the path is taken to start elsewhere than at the environment.
pub(super) fn may_be_opened(files: &Files, path: &Path) -> bool {
    let Some(rest) = slashed_below(files.root(), path) else { return false };
    let folder = rest.split_once('/').map_or("", |(folder, _)| folder);
    !is_for_tools(files, path)
        && !is_for_people(&own_path(files, path))
        && !rest.ends_with(".pp")
        && (folder.is_empty() || files.present_type(&files.root().join(folder)).is_some())
}
