//! Turns the entries of a modulepath into directories: variables, `~`, `..` and globs.

use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::puppet::error::Result;
use crate::puppet::files::{Files, path};

/// Settings that Puppet would take from `puppet.conf`, which is no part of an environment.
const SERVER_SETTINGS: [&str; 14] = [
    "basemodulepath",
    "certname",
    "codedir",
    "confdir",
    "default_manifest",
    "environmentpath",
    "libdir",
    "logdir",
    "publicdir",
    "run_mode",
    "rundir",
    "server",
    "vardir",
    "vendormoduledir",
];

/// The first `$name` in `entry` that Puppet would replace, and whether Puppet is known to have it.
pub(super) fn variable(entry: &str) -> Option<(&str, bool)> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let mut names = entry.split('$').skip(1).filter_map(|rest| rest.split(ends_name).next());
    // Puppet leaves `$environment` as it is.
    let name = names.find(|name| !name.is_empty() && *name != "environment")?;
    Some((name, SERVER_SETTINGS.contains(&name)))
}

pub(super) fn absolute(root: &Path, entry: &Path) -> PathBuf {
    let at_home =
        entry.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    path::clean(&root.join(at_home.as_deref().unwrap_or(entry)))
}

/// The paths that `entry` stands for: the directories that it matches, or else itself.
pub(super) fn expand(files: &Files, entry: &Path) -> Result<Vec<PathBuf>> {
    let has_glob = |path: &Path| path::bytes(path).iter().any(|byte| b"*?[".contains(byte));
    let whole = absolute(files.root(), entry);
    // The environment's own path is never a pattern, whatever characters it has.
    let is_literal =
        |start: &&Path| files.root().starts_with(start) || !has_glob(files.relative(start));
    let start = whole.ancestors().find(is_literal).unwrap_or(&whole);
    let segments: Vec<_> = path::relative(start, &whole).iter().collect();

    let mut matches = vec![start.to_owned()];
    for (index, segment) in segments.iter().enumerate() {
        let segment = segment.to_string_lossy();
        let recursive = segment == "**" && index + 1 < segments.len();
        let pattern = segment_pattern(&segment);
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
            if recursive {
                matches.push(directory);
            }
        }
        matches.sort();
        matches.dedup();
    }
    // A glob that matches nothing stays on the path, to be named as a missing entry.
    Ok(if matches.is_empty() { vec![whole.clone()] } else { matches })
}

/// One segment of a Ruby glob, in the `glob` crate's dialect. `None` matches nothing.
fn segment_pattern(segment: &str) -> Option<Pattern> {
    let mut text = String::new();
    let mut chars = segment.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => text.push_str(&Pattern::escape(&chars.next()?.to_string())),
            '^' if text.ends_with('[') => text.push('!'),
            '*' if text.ends_with('*') => {}
            c => text.push(c),
        }
    }
    Pattern::new(&text).ok()
}
