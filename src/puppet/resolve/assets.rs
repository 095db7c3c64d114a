//! Finds a module's templates and files, which code names as `module/path`.

use std::path::PathBuf;

use super::Resolver;
use crate::puppet::error::Result;
use crate::puppet::fs::FileType;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::Name;

/// Where the name of a template or file leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum AssetTarget {
    File(PathBuf),
    Directory(PathBuf),
    /// The module has nothing there.
    Missing,
    NoModule,
    /// The name is absolute, has a `..` or goes round a loop of links, so no listing can tell.
    Elsewhere,
}

/// The parts of a name that lead anywhere.
fn segments(name: &str) -> impl Iterator<Item = &str> {
    name.split('/').filter(|segment| !matches!(*segment, "" | "."))
}

impl Resolver {
    /// `area` is that of templates or of files. A module's name alone stands for that whole folder.
    pub(crate) fn asset(&self, area: Area, name: &str) -> Result<AssetTarget> {
        let has_drive =
            name.get(1..).is_some_and(|rest| rest.starts_with(":/") || rest.starts_with(":\\"));
        if name.starts_with('/') || has_drive || segments(name).any(|segment| segment == "..") {
            return Ok(AssetTarget::Elsewhere);
        }
        let (module, rest) = name.split_once('/').unwrap_or((name, ""));
        let Some(root) = self.module(module)? else { return Ok(AssetTarget::NoModule) };
        let mut path = PathBuf::with_capacity(root.directory.as_os_str().len() + name.len() + 16);
        path.push(&root.directory);
        let mut file_type = FileType::Directory;
        for segment in [area.folder()].into_iter().chain(segments(rest)) {
            let listing = match file_type {
                FileType::Directory => self.code.files().list(&path)?,
                FileType::Loop => return Ok(AssetTarget::Elsewhere),
                _ => None,
            };
            let Some(entry) = listing.and_then(|listing| listing.get(segment.as_bytes())) else {
                return Ok(AssetTarget::Missing);
            };
            path.push(entry.file_name());
            file_type = entry.file_type;
        }
        Ok(match file_type {
            FileType::Directory | FileType::Loop => AssetTarget::Directory(path),
            FileType::File | FileType::Special if !rest.ends_with('/') => AssetTarget::File(path),
            _ => AssetTarget::Missing,
        })
    }

    /// The template that `name` leads to, as a file whose own references can be read.
    pub(crate) fn template_file(&self, name: &str) -> Result<Option<&CodeFile>> {
        let Some(root) = self.module(name.split('/').next().unwrap_or_default())? else {
            return Ok(None);
        };
        let name = segments(name).collect::<Vec<_>>().join("/");
        Ok(self.code.table(root, Area::Templates)?.get(Name::new(&name))?.map(|file| &**file))
    }
}
