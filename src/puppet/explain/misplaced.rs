//! Looks for a missing name's file in the places where people put it by mistake.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Cause, Question};
use crate::puppet::fs::{Entry, path};
use crate::puppet::layout::area::Area;
use crate::puppet::load::{Code, CodeFile, CodeRoot};
use crate::puppet::name::{Kind, Name};
use crate::puppet::resolve::Plugin;

/// Folders that Puppet does not search for a kind, or not for all of its files.
fn wrong_folders(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Class => &["manifest", "classes", "functions", "types", ""],
        Kind::Resource => &["manifest", "types", "lib/puppet/type", "lib/puppet/types", ""],
        Kind::Function => &[
            "function",
            "manifests",
            "types",
            "lib/puppet/function",
            "lib/functions",
            "lib/puppet/parser/function",
        ],
        Kind::Type => {
            &["type", "functions", "lib/puppet/datatype", "lib/puppet/type", "lib/puppet/types"]
        }
        Kind::Task => &["task"],
        Kind::Plan => &["plan"],
    }
}

/// What was found by following a name's segments loosely.
struct Stray {
    path: PathBuf,
    /// The first linked directory on the way.
    link: Option<PathBuf>,
}

pub(super) fn misplaced(question: Question<'_, '_>) -> Option<Cause> {
    let Question { resolver, loader, kind, name } = question;
    let (code, module) = (&resolver.code, question.module());
    let for_plugins =
        loader.root.as_deref().filter(|_| !name.is_qualified() && !Plugin::of(kind).is_empty());
    let mut roots = module.into_iter().chain(for_plugins).chain([&code.environment]);
    let stray = roots.find_map(|root| stray_file(code, root, kind, name));
    stray.or_else(|| defined_elsewhere(code, module?, kind, name))
}

fn stray_file(code: &Code, root: &CodeRoot, kind: Kind, name: Name<'_>) -> Option<Cause> {
    let is_its_module = root.module.as_deref() == Some(name.head());
    if root.module.is_none() && Plugin::of(kind).is_empty() {
        return None;
    }
    let whole: Vec<_> = name.as_str().split("::").collect();
    let init = [Area::of(kind)[0].init().unwrap_or_default()];
    let short = if whole.len() > 1 { &whole[1..] } else { &init[..] };
    let spellings = [is_its_module.then_some(short), Some(&whole[..])];

    let proper = Area::of(kind).iter().map(|area| area.folder());
    proper.chain(wrong_folders(kind).iter().copied()).find_map(|folder| {
        spellings.into_iter().flatten().find_map(|segments| {
            let stray = follow_loosely(code, &root.directory, folder, segments, kind)?;
            let is_ruby = path::bytes(&stray.path).ends_with(b".rb");
            let expected =
                expected_path(code, root, kind, name, is_ruby && folder.starts_with("lib"))?;
            let shown = |path: &Path| code.relative(path).to_owned();
            if stray.path == expected {
                let link = stray.link.filter(|_| folder != Area::Manifests.folder())?;
                return Some(Cause::LinkedDirectory { path: shown(&link) });
            }
            // A file that rightly defines its own name is no stray, however like this one it is.
            let file = puppet_files(code, root).find(|file| file.path == stray.path);
            let is_in_use = file.is_some_and(|file| {
                code.read(file)
                    .is_ok_and(|it| it.find(Name::new(file.own_name()), |_| true).is_some())
            });
            let is_in_use = is_in_use || is_another_function(code, &stray.path, folder, name);
            (!is_in_use).then(|| Cause::MisplacedFile {
                path: shown(&stray.path),
                expected: shown(&expected),
            })
        })
    })
}

/// Whether a Ruby file that was found for `web::f` is rightly the unqualified function `f`.
fn is_another_function(code: &Code, file: &Path, folder: &str, name: Name<'_>) -> bool {
    let defines_other = || {
        let text = code.files().read(file).unwrap_or_default();
        let has = |part: &str| memchr::memmem::find(&text, part.as_bytes()).is_some();
        has("create_function") && !has(name.as_str())
    };
    // A function of the old API cannot have a qualified name.
    name.is_qualified()
        && file.parent().is_some_and(|parent| parent.ends_with(folder))
        && (folder == Area::LegacyFunctions.folder()
            || folder == Area::RubyFunctions.folder() && defines_other())
}

/// Where the file should be. `None` if no file in `root` can supply the name.
fn expected_path(
    code: &Code,
    root: &CodeRoot,
    kind: Kind,
    name: Name<'_>,
    is_ruby: bool,
) -> Option<PathBuf> {
    let area = match kind {
        Kind::Function if is_ruby => Area::RubyFunctions,
        Kind::Type if is_ruby && name.is_qualified() => Area::DataTypes,
        Kind::Type | Kind::Resource if is_ruby => Area::RubyTypes,
        _ => Area::of(kind)[0],
    };
    let is_its_own = root.name() == name.head() && (name.is_qualified() || area.init().is_some());
    let is_global = !name.is_qualified()
        && (area.is_ruby() || root.module.is_none() && area != Area::Manifests);
    if root.module.is_none() && area == Area::RubyTypes {
        let modulepath = code.layout.modulepath.first()?;
        return Some(
            CodeRoot::new(Some("*".into()), &modulepath.path.join("*")).path_for(area, name),
        );
    }
    (is_its_own || is_global).then(|| root.path_for(area, name))
}

/// Follows `folder` and then `segments`, in any case and to a file with any likely extension.
fn follow_loosely(
    code: &Code,
    top: &Path,
    folder: &str,
    segments: &[&str],
    kind: Kind,
) -> Option<Stray> {
    let (last, directories) = segments.split_last()?;
    let folder: Vec<_> = folder.split('/').filter(|name| !name.is_empty()).collect();
    let mut stray = Stray { path: top.to_owned(), link: None };
    for (depth, wanted) in folder.iter().chain(directories).enumerate() {
        let listing = code.files().list(&stray.path).ok()??;
        let is_it =
            |entry: &Entry<'_>| entry.file_type.is_directory() && is_like(entry.name, wanted);
        let entry = listing
            .get(wanted.as_bytes())
            .filter(is_it)
            .or_else(|| listing.entries().find(is_it))?;
        stray.path.push(entry.file_name());
        if entry.is_link && depth >= folder.len() {
            stray.link.get_or_insert_with(|| stray.path.clone());
        }
    }
    let is_it = |entry: &Entry<'_>| {
        let stem = entry.name.split(|&byte| byte == b'.').next().unwrap_or_default();
        // Outside the folders for code, only an extension for code suggests that it is code.
        let is_code = !folder.is_empty() || kind != Kind::Task && entry.name.ends_with(b".pp");
        !entry.file_type.is_directory() && is_like(stem, last) && is_code
    };
    let entry = code.files().list(&stray.path).ok()??.entries().find(is_it)?;
    stray.path.push(entry.file_name());
    Some(stray)
}

/// The manifests, functions and types of `root`.
pub(super) fn puppet_files<'e>(
    code: &Code,
    root: &'e CodeRoot,
) -> impl Iterator<Item = &'e Arc<CodeFile>> {
    let tables = [Area::Manifests, Area::Functions, Area::Types].map(|area| code.table(root, area));
    tables.into_iter().flatten().flat_map(|table| table.files())
}

/// Reads every file of the module that could hold the definition.
fn defined_elsewhere(code: &Code, module: &CodeRoot, kind: Kind, name: Name<'_>) -> Option<Cause> {
    let (file, found) = puppet_files(code, module)
        .find_map(|file| Some((file, code.read(file).ok()?.answer_to(kind, name)?)))?;
    let area = Area::of(found.kind.supplies()?)[0];
    let expected = code.relative(&module.path_for(area, name)).to_owned();
    Some(Cause::DefinedElsewhere { path: code.relative(&file.path).to_owned(), expected })
}

/// Equal but for case, and for `-` in place of `_`.
fn is_like(found: &[u8], wanted: &str) -> bool {
    let plain = |byte: &u8| if *byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    found.len() == wanted.len() && found.iter().map(plain).eq(wanted.bytes())
}
