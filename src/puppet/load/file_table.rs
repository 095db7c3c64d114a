//! The files of one area, by the names that their paths stand for.

use std::sync::Arc;

use super::{CodeFile, Partial};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::path;
use crate::puppet::layout::area::Area;
use crate::puppet::layout::walk::Folder;
use crate::puppet::name::{Name, NameMap};

pub(crate) struct FileTable {
    files: Vec<Arc<CodeFile>>,
    by_name: NameMap<Arc<CodeFile>>,
    init: Option<Arc<CodeFile>>,
    unlisted: Vec<(Folder, Error)>,
}

impl FileTable {
    pub(super) fn new(
        area: Area,
        mut files: Vec<Arc<CodeFile>>,
        unlisted: Vec<(Folder, Error)>,
    ) -> Self {
        files.sort_unstable_by(|a, b| path::bytes(&a.path).cmp(path::bytes(&b.path)));
        let mut named: Vec<_> = files.iter().filter(|file| !file.name.is_empty()).collect();
        if area == Area::Tasks {
            // A task is several files. Its metadata stands for it, or else the first of them.
            named.sort_by_key(|file| (&file.name, !path::bytes(&file.path).ends_with(b".json")));
            named.dedup_by_key(|file| &file.name);
        }
        // Puppet looks for a module's type set among its Ruby data types too.
        let stem = if area == Area::DataTypes { Area::Types.init() } else { area.init() };
        let init = named.iter().find(|file| file.is_called(stem)).copied().cloned();
        let by_name = named.into_iter().cloned().collect();
        Self { files, by_name, init, unlisted }
    }

    /// In bytewise order of path.
    pub(crate) fn files(&self) -> &[Arc<CodeFile>] {
        &self.files
    }

    /// The file that stands for the module's own name.
    pub(crate) fn init(&self) -> Option<&Arc<CodeFile>> {
        self.init.as_ref()
    }

    /// Fails if the file would lie in a directory that could not be listed.
    pub(crate) fn get(&self, name: Name<'_>) -> Result<Option<&Arc<CodeFile>>> {
        let would_hold = |(folder, _): &&(Folder, Error)| {
            folder.prefix.as_ref().is_some_and(|prefix| name.as_str().starts_with(prefix))
        };
        match self.unlisted.iter().find(would_hold) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(self.by_name.get(name)),
        }
    }
}

impl Partial for FileTable {
    fn unlisted(&self) -> impl Iterator<Item = &Error> {
        self.unlisted.iter().map(|(_, error)| error)
    }
}
