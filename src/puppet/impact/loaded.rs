//! The sources that are named in YAML or JSON which code loads itself, as `loadyaml` does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use memchr::memmem;
use rayon::prelude::*;

use super::file_edges::{Edge, FileEdges, Ownership};
use super::paths::{ends_of, own_path};
use crate::puppet::error::Result;
use crate::puppet::fs::path;
use crate::puppet::graph::inventory;
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::usage::{self, ANY, NameKind};
use crate::puppet::layout::area::Area;
use crate::puppet::outline::{HOLE, Pattern};
use crate::puppet::resolve::Resolver;

const SOURCE: &str = "puppet:///modules/";

const FEW_ENDS: usize = 32;

/// Whether a file of this name may be parsed as data. It may also be a template of such a file.
fn is_data(name: &str) -> bool {
    let name = name.strip_suffix(".erb").or(name.strip_suffix(".epp")).unwrap_or(name);
    [".yaml", ".yml", ".json"].iter().any(|extension| name.ends_with(extension))
}

/// The edges of each data file that `code` names, and that names a source in turn.
pub(super) fn edges<'e>(
    resolver: &'e Resolver,
    code: &[FileEdges<'_>],
) -> Result<Vec<FileEdges<'e>>> {
    let mut found = Vec::new();
    for kind in [NameKind::File, NameKind::Template, NameKind::FileName] {
        let used = code.iter().flat_map(|file| &file.edges).map(|edge| &edge.used);
        let wanted: BTreeSet<_> =
            used.filter(|(its_kind, name)| *its_kind == kind && is_data(name)).collect();
        if wanted.is_empty() {
            continue;
        }
        let mut candidates = candidates(resolver, kind)?;
        // Few files end as any of the names does.
        let ends: BTreeSet<_> =
            wanted.iter().filter_map(|(_, name)| name.rsplit(HOLE).next()).collect();
        if ends.len() <= FEW_ENDS {
            candidates.retain(|(name, _)| ends.iter().any(|end| name.ends_with(end)));
        }
        let mut names = Vec::new();
        for (name, path) in &candidates {
            match kind {
                NameKind::FileName => names.extend(ends_of(name).map(|end| (end, path))),
                _ => names.push((name, path)),
            }
        }
        let mut matcher = Matcher::new(names.into_iter().map(|it| (it.0, it)));
        let named =
            wanted.iter().flat_map(|(_, name)| matcher.matches_or_rest(&Pattern::new(name)));
        let named: BTreeSet<_> = named.collect();
        let read = named.into_par_iter().map(|(name, path)| of_file(resolver, kind, name, path));
        found.par_extend(read.filter(|file| !file.edges.is_empty()));
    }
    Ok(found)
}

/// Each data file that could go by a name of `kind`, with that name or its whole path.
fn candidates(resolver: &Resolver, kind: NameKind) -> Result<Vec<(String, PathBuf)>> {
    let (layout, mut all) = (&resolver.code.layout, Vec::new());
    if kind == NameKind::FileName {
        let root = layout.files.root();
        let entries = layout.modulepath.iter().map(|entry| &*entry.path);
        for top in entries.filter(|entry| !entry.starts_with(root)).chain([root]) {
            layout.files.walk(top, |directory, entry| {
                if is_data(&entry.name.to_str_lossy()) {
                    let path = path::child(directory, entry.name);
                    all.push((own_path(&layout.files, &path), path));
                }
            })?;
        }
    } else {
        let area = if kind == NameKind::File { Area::Files } else { Area::Templates };
        let files = inventory::files(resolver, &[area]).found.into_iter();
        all.extend(
            files.filter(|it| is_data(&it.name)).map(|it| (it.name.clone(), it.path.clone())),
        );
    }
    Ok(all)
}

/// The file is searched as text, since we do not know how the code parses it.
fn of_file<'e>(resolver: &Resolver, kind: NameKind, name: &str, path: &Path) -> FileEdges<'e> {
    let mut out = FileEdges::new(path.to_owned().into(), None);
    let holder = out.hold(kind, name.to_owned(), Ownership::Contributes);
    let Ok(bytes) = resolver.code.files().read(path) else {
        out.edges.push(Edge { holder, used: (NameKind::File, ANY.into()), line: 1 });
        return out;
    };
    let (mut line, mut counted) = (1, 0);
    for start in memmem::find_iter(&bytes, SOURCE) {
        line += memchr::memchr_iter(b'\n', &bytes[counted..start]).count() as u32;
        counted = start;
        let rest = &bytes[start + SOURCE.len()..];
        let length = rest.iter().take_while(|it| !b"\"'\r\n]} \t,:%<$\\".contains(it)).count();
        let name = String::from_utf8_lossy(&rest[..length]);
        // The name may go on past a space or an interpolation.
        let is_whole = rest.get(length).is_none_or(|end| b"\"'\r\n]}".contains(end));
        let longer = (!is_whole).then(|| format!("{name}{HOLE}"));
        for name in longer.into_iter().chain([name.into_owned()]) {
            usage::of_path(NameKind::File, name.into(), |used| {
                out.edges.push(Edge { holder, used, line });
            });
        }
    }
    out
}
