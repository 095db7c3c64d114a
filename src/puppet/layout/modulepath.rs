//! Turns the entries of a modulepath into directories: variables, `~`, `..` and globs.

use std::path::{Path, PathBuf};

use super::PuppetVersion;
use crate::puppet::error::Result;
use crate::puppet::formats::glob::Glob;
use crate::puppet::fs::{Files, path};

/// The names of Puppet's settings. Their values come from `puppet.conf`, which is no part of an
/// environment.
const SERVER_SETTINGS: &str = include_str!("settings.txt");
const NEW_IN_PUPPET_8: [&str; 5] = [
    "allow_pson_serialization",
    "ca_refresh_interval",
    "hostcert_renewal_interval",
    "report_configured_environmentpath",
    "skip_logging_catalog_request_destination",
];

/// Each `$name` in `value` that Puppet would replace.
pub(super) fn variables(value: &str) -> impl Iterator<Item = &str> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let names = value.split('$').skip(1).filter_map(move |rest| rest.split(ends_name).next());
    // Puppet leaves `$environment` as it is.
    names.filter(|name| !name.is_empty() && *name != "environment")
}

/// A variable of `value`, and whether it names one of Puppet's settings. One that does not comes
/// first, since Puppet refuses the whole value for it.
pub(super) fn variable(value: &str, puppet: PuppetVersion) -> Option<(&str, bool)> {
    let is_setting = |name| {
        SERVER_SETTINGS.lines().any(|setting| setting == name)
            || puppet == PuppetVersion::V8 && NEW_IN_PUPPET_8.contains(&name)
    };
    let unknown = variables(value).find(|name| !is_setting(*name));
    unknown.map(|name| (name, false)).or_else(|| Some((variables(value).next()?, true)))
}

pub(super) fn absolute(root: &Path, entry: &Path) -> PathBuf {
    let at_home =
        entry.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    path::clean(&root.join(at_home.as_deref().unwrap_or(entry)))
}

/// The directories that `entry` matches. `None` if it is no pattern, and so stands for itself.
pub(super) fn expand(files: &Files, entry: &Path) -> Result<Option<Vec<PathBuf>>> {
    let has_glob = |path: &Path| path::bytes(path).iter().any(|byte| b"*?[{".contains(byte));
    let whole = absolute(files.root(), entry);
    // The environment's own path is never a pattern, whatever characters it has.
    let is_literal =
        |start: &&Path| files.root().starts_with(start) || !has_glob(files.relative(start));
    let start = whole.ancestors().find(is_literal).unwrap_or(&whole);
    let segments: Vec<_> = path::relative(start, &whole).iter().collect();
    if segments.is_empty() {
        return Ok(None);
    }

    let mut matches = vec![start.to_owned()];
    for (index, segment) in segments.iter().enumerate() {
        let segment = segment.to_string_lossy();
        let recursive = segment == "**" && index + 1 < segments.len();
        let pattern = Glob::new(&segment);
        let mut pending = std::mem::take(&mut matches);
        while let Some(directory) = pending.pop() {
            let listing = match files.list(&directory) {
                Err(error) if error.is_lasting() => None,
                listing => listing?,
            };
            for entry in listing.iter().flat_map(|listing| listing.entries()) {
                if !entry.file_type.is_directory() || entry.is_dotted() && !segment.starts_with('.')
                {
                    continue;
                }
                let name = String::from_utf8_lossy(entry.name);
                if recursive && !entry.is_link {
                    pending.push(path::child(&directory, entry.name));
                } else if !recursive && pattern.as_ref().is_some_and(|p| p.matches(&name)) {
                    matches.push(path::child(&directory, entry.name));
                }
            }
            let is_dot =
                segment.starts_with('.') && pattern.as_ref().is_some_and(|p| p.matches("."));
            if recursive || is_dot {
                matches.push(directory);
            }
        }
        matches.sort();
        matches.dedup();
    }
    Ok(Some(matches))
}

/// Whether `glob` would match `directory`, if that existed. All after a `**` is taken to match.
pub(super) fn matches(root: &Path, glob: &Path, directory: &Path) -> bool {
    let mut names = path::relative(root, directory).iter();
    for segment in path::relative(root, glob).iter().map(|segment| segment.to_string_lossy()) {
        if segment == "**" {
            return true;
        }
        let pair = Glob::new(&segment).zip(names.next());
        if !pair.is_some_and(|(segment, name)| segment.matches(&name.to_string_lossy())) {
            return false;
        }
    }
    names.next().is_none()
}
