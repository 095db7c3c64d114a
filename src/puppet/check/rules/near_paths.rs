//! Why a template or a file is not found, and which one was likely meant.

use std::path::{Path, PathBuf};

use crate::puppet::explain::Spelling;
use crate::puppet::fs::FileType;
use crate::puppet::layout::area::Area;
use crate::puppet::outline::ReferenceKind;
use crate::puppet::resolve::{AssetTarget, Resolver};

/// How many directories of a module are searched for a file that lies in the wrong one.
const MOST_SEARCHED: usize = 200;

/// Where the template or file would be. `None` if there is no such module.
pub(super) fn expected(resolver: &Resolver, kind: ReferenceKind, name: &str) -> Option<PathBuf> {
    let (module, rest) = name.split_once('/').unwrap_or((name, ""));
    let folder = resolver.module(module).ok()??.directory.join(Area::of_path(kind)?.folder());
    Some(folder.join(rest.trim_start_matches('/')))
}

/// Where Puppet looked.
pub(super) fn cause(resolver: &Resolver, kind: ReferenceKind, name: &str) -> Option<String> {
    let area = Area::of_path(kind)?;
    let (module, rest) = name.split_once('/').unwrap_or((name, ""));
    let Some(path) = expected(resolver, kind, name) else {
        return Some(match rest {
            _ if name.contains("://") => {
                "this takes a path such as 'MODULE/FILE', and no URL".to_owned()
            }
            "" => format!("a path starts with the name of its module, as in 'MODULE/{name}'"),
            _ => format!("the modulepath has no usable module '{module}'"),
        });
    };
    let path = resolver.code.relative(&path).display();
    Some(match resolver.asset(area, name) {
        Ok(AssetTarget::Directory(_)) => format!("{path} is a directory"),
        _ => format!("there is no {path}"),
    })
}

/// Something to try instead. Whatever it names exists.
pub(super) fn hint(resolver: &Resolver, kind: ReferenceKind, name: &str) -> Option<String> {
    let area = Area::of_path(kind)?;
    let file_at = |area, name: &str| match resolver.asset(area, name) {
        Ok(AssetTarget::File(path)) => Some(path),
        Ok(AssetTarget::Directory(path)) if kind == ReferenceKind::Source => Some(path),
        _ => None,
    };
    if let Some(path) = name.strip_prefix("puppet:///modules/") {
        return file_at(area, path).map(|_| format!("did you mean '{path}'?"));
    }
    let other_area = if area == Area::Files { Area::Templates } else { Area::Files };
    if let Some(path) = file_at(other_area, name).filter(|_| name.contains('/')) {
        let path = resolver.code.relative(&path).display();
        return Some(format!("{path} exists, but Puppet looks only in `{}`", area.folder()));
    }
    let (module, rest) = name.split_once('/')?;
    let without_folder = rest.strip_prefix(area.folder()).map(|rest| format!("{module}{rest}"));
    let exists = |other: &String| file_at(area, other).is_some();
    let meant =
        without_folder.filter(exists).or_else(|| match resolver.module(module).ok()? {
            Some(root) => {
                let top = root.directory.join(area.folder());
                let others =
                    respelt(resolver, &top, rest).into_iter().chain(moved(resolver, &top, rest));
                others.map(|rest| format!("{module}/{rest}")).find(exists)
            }
            None => {
                let modules = resolver
                    .code
                    .layout
                    .directories()
                    .filter_map(|it| str::from_utf8(it.name).ok());
                closest(module, modules).map(|module| format!("{module}/{rest}")).filter(exists)
            }
        })?;
    let needs = match kind {
        ReferenceKind::Template if meant.ends_with(".epp") => ", with `epp`",
        ReferenceKind::Epp if !meant.ends_with(".epp") => ", with `template`",
        _ => "",
    };
    Some(format!("did you mean '{meant}'{needs}?"))
}

/// The name among `others` that is most like `name`.
fn closest<'a>(name: &str, others: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let stem = |name| str::rsplit_once(name, '.').map_or(name, |(stem, _)| stem).to_owned();
    let (spelling, own_stem) = (Spelling::new(name), stem(name));
    let distance = |other: &str| match other {
        _ if other.eq_ignore_ascii_case(name) => Some(0),
        _ if other == own_stem
            || other.rsplit_once('.').is_some_and(|(it, _)| it == name || it == own_stem) =>
        {
            Some(1)
        }
        _ => spelling.distance(other).map(|distance| distance + 1),
    };
    others.filter_map(|other| Some((distance(other)?, other))).min().map(|(_, other)| other)
}

/// The path below `top` whose every segment is the closest to that of `path`.
fn respelt(resolver: &Resolver, top: &Path, path: &str) -> Option<String> {
    let mut found: Vec<&str> = Vec::new();
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        let listing =
            resolver.code.files().list(&top.join(found.iter().collect::<PathBuf>())).ok()??;
        let names = listing.entries().filter_map(|entry| str::from_utf8(entry.name).ok());
        let same = listing.get(segment.as_bytes()).map(|_| segment);
        found.push(same.or_else(|| closest(segment, names))?);
    }
    Some(found.join("/"))
}

/// The path below `top` of a file that has the same last segment as `path`.
fn moved(resolver: &Resolver, top: &Path, path: &str) -> Option<String> {
    let name = path.rsplit('/').next()?;
    let mut directories = vec![String::new()];
    for next in 0..MOST_SEARCHED {
        let directory = directories.get(next)?.clone();
        let Ok(Some(listing)) =
            resolver.code.files().list(&top.join(directory.trim_end_matches('/')))
        else {
            continue;
        };
        if listing.get(name.as_bytes()).is_some() {
            return Some(directory + name);
        }
        let below = listing.entries().filter(|entry| entry.file_type == FileType::Directory);
        let below = below.filter_map(|entry| str::from_utf8(entry.name).ok());
        let room = MOST_SEARCHED.saturating_sub(directories.len());
        directories.extend(below.take(room).map(|below| format!("{directory}{below}/")));
    }
    None
}
