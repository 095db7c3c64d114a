//! Turns the entries of a modulepath into directories: variables, `~`, `..` and globs.

use std::path::{Path, PathBuf};
use std::str::Chars;

use glob::Pattern;

use crate::puppet::error::Result;
use crate::puppet::files::{Files, path};

/// The names of Puppet's settings. Their values come from `puppet.conf`, which is no part of an
/// environment.
const SERVER_SETTINGS: &str = include_str!("settings.txt");

/// The first `$name` in `entry` that Puppet would replace, and whether Puppet is known to have it.
pub(super) fn variable(entry: &str) -> Option<(&str, bool)> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let mut names = entry.split('$').skip(1).filter_map(|rest| rest.split(ends_name).next());
    // Puppet leaves `$environment` as it is.
    let name = names.find(|name| !name.is_empty() && *name != "environment")?;
    Some((name, SERVER_SETTINGS.lines().any(|setting| setting == name)))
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

/// One segment of a Ruby glob, in the `glob` crate's dialect. `None` matches nothing.
fn segment_pattern(segment: &str) -> Option<Pattern> {
    let mut text = String::new();
    let mut chars = segment.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => text.push_str(&Pattern::escape(&chars.next()?.to_string())),
            '[' => text.push_str(&bracket(&mut chars)?),
            // `environment.conf` admits no other braces.
            '{' => drop(chars.next().filter(|c| *c == '}')?),
            '*' if text.ends_with('*') => {}
            c => text.push(c),
        }
    }
    Pattern::new(&text).ok()
}

/// The rest of a `[..]`. Ruby ends it at the first `]` that is not escaped, and the crate takes a
/// `]` as a member only at the start.
fn bracket(chars: &mut Chars<'_>) -> Option<String> {
    let negated = chars.as_str().starts_with(['!', '^']) && chars.next().is_some();
    let mut members = String::new();
    loop {
        match chars.next()? {
            ']' if members.is_empty() => return negated.then(|| "?".to_owned()),
            ']' => return Some(format!("[{}{members}]", if negated { "!" } else { "" })),
            '\\' => match chars.next()? {
                ']' => members.insert(0, ']'),
                c => members.push(c),
            },
            c => members.push(c),
        }
    }
}
