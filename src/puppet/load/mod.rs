//! The files of code in an environment: which there are, what each defines, and whether Puppet
//! would load it. Which file a name leads to is for [`resolve`](super::resolve) to say.
//!
//! 1. There is no lock here. Whatever is shared is built once, in a registry or a cell, and never
//!    changes afterwards.
//! 2. A fault of the code is kept. A failed read is not, so the next caller tries again.
//! 3. All that can run a host is done before a cell is claimed, as a cell cannot report a cycle.

mod contents;
mod definitions;
mod file;
mod file_table;
mod main_manifest;
mod relisted;
mod root;
mod validate;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use once_cell::sync::OnceCell;

pub(crate) use contents::Contents;
pub(crate) use file::{CodeFile, FileId, Loaded, Source};
pub(crate) use file_table::FileTable;
pub(crate) use main_manifest::{MainManifest, Placed};
pub(crate) use relisted::{Partial, Relisted};
pub(crate) use root::CodeRoot;

use self::contents::Content;
use super::error::{Error, Result};
use super::fs::{FileType, Files, Format};
use super::layout::Layout;
use super::layout::area::Area;
use super::layout::walk::{self, Found, Walk};
use super::name::{Kind, Name};
use super::outline::Outline;

/// The files of the main manifest, and what they define once all have been read.
struct Main {
    table: FileTable,
    manifest: OnceCell<MainManifest>,
}

impl Partial for Main {
    fn unlisted(&self) -> impl Iterator<Item = &Error> {
        self.table.unlisted()
    }
}

pub(crate) struct Code {
    pub layout: Layout,
    pub contents: Contents,
    /// The environment's own folders.
    pub environment: CodeRoot,
    main: Relisted<Main>,
    /// `Relaxed`, since ids need only differ.
    next_id: AtomicU32,
}

impl Code {
    pub(crate) fn new(layout: Layout, contents: Contents) -> Self {
        let environment = CodeRoot::new(None, layout.environment_directory());
        Self {
            layout,
            contents,
            environment,
            main: Relisted::default(),
            next_id: AtomicU32::new(0),
        }
    }

    pub(crate) fn files(&self) -> &Files {
        &self.layout.files
    }

    pub(crate) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        self.layout.files.relative(path)
    }

    pub(crate) fn new_file(
        &self,
        found: Found,
        area: Area,
        module: Option<Arc<str>>,
    ) -> Arc<CodeFile> {
        let id = FileId(self.next_id.fetch_add(1, Ordering::Relaxed));
        Arc::new(CodeFile::new(id, found, area, module))
    }

    fn new_table(&self, walk: Walk, area: Area, module: Option<&Arc<str>>) -> FileTable {
        let files = walk.found.into_iter().map(|found| self.new_file(found, area, module.cloned()));
        FileTable::new(area, files.collect(), walk.unlisted)
    }

    /// The files in one area of a module or of the environment.
    pub(crate) fn table<'e>(&self, root: &'e CodeRoot, area: Area) -> Result<&'e FileTable> {
        root.tables[area as usize].get(self.files(), || {
            let walk =
                walk::walk_area(self.files(), &root.directory, root.module.as_deref(), area)?;
            Ok(self.new_table(walk, area, root.module.as_ref()))
        })
    }

    /// The file in `area` whose path stands for `name`. In a module, an unqualified name is taken
    /// for the module's own.
    pub(crate) fn file_for<'e>(
        &self,
        root: &'e CodeRoot,
        area: Area,
        name: Name<'_>,
    ) -> Result<Option<&'e Arc<CodeFile>>> {
        let table = self.table(root, area)?;
        if root.module.is_some() && !name.is_qualified() {
            Ok(table.init())
        } else {
            table.get(name)
        }
    }

    fn main(&self) -> Result<&Main> {
        self.main.get(self.files(), || {
            let table = self.new_table(self.layout.walk_main()?, Area::Main, None);
            Ok(Main { table, manifest: OnceCell::new() })
        })
    }

    /// The files of the main manifest, in the order of evaluation.
    pub(crate) fn main_table(&self) -> Result<&FileTable> {
        Ok(&self.main()?.table)
    }

    pub(crate) fn main_manifest(&self) -> Result<&MainManifest> {
        let Main { table, manifest } = self.main()?;
        if let Some(manifest) = manifest.get() {
            return Ok(manifest);
        }
        let mut first_fault = None;
        for file in table.files() {
            match self.load(file) {
                Ok(_) => {}
                Err(fault) if fault.is_fault() || fault.is_unreadable() => {
                    first_fault.get_or_insert(fault);
                }
                Err(error) => return Err(error),
            }
        }
        let whole = || MainManifest::new(&self.layout, table.files());
        Ok(manifest.get_or_init(|| first_fault.map_or_else(whole, MainManifest::broken)))
    }

    /// The main manifest's fault, if it has been read.
    pub(crate) fn main_fault_seen(&self) -> Option<&Error> {
        self.main.peek()?.manifest.get()?.fault.as_ref()
    }

    /// Reads `file`, once. It fails only if the file cannot be read.
    pub(crate) fn read<'e>(&self, file: &'e CodeFile) -> Result<&'e Loaded> {
        file.loaded().map_or_else(|| self.read_and_validate(file), Ok)
    }

    /// Like [`read`](Self::read), but it also fails if Puppet would refuse the file.
    pub(crate) fn load<'e>(&self, file: &'e CodeFile) -> Result<&'e Loaded> {
        let loaded = self.read(file)?;
        loaded.fault.as_deref().map_or(Ok(loaded), |fault| Err(fault.clone()))
    }

    /// Like [`load`](Self::load), for a file that must define `name` and nothing else.
    pub(crate) fn load_as<'e>(
        &self,
        file: &'e CodeFile,
        kind: Kind,
        name: Name<'_>,
    ) -> Result<&'e Loaded> {
        let loaded = self.load(file)?;
        match loaded.definitions().next() {
            Some(first) if first.name != name.as_str() => {
                let (found, wanted) = (kind.spell(first.name), kind.spell(name.as_str()));
                let message =
                    format!("the file defines '{found}', but its path is that of '{wanted}'");
                Err(Error::refused(&file.path, first.position, message))
            }
            _ => Ok(loaded),
        }
    }

    /// The outline of a file, even if Puppet would refuse it for where it lies. `None` if it is not
    /// Puppet code.
    pub(crate) fn outline<'e>(&self, file: &'e CodeFile) -> Result<Option<&'e Outline>> {
        let loaded = self.read(file)?;
        match (loaded.outline(), &loaded.fault) {
            (None, Some(fault)) => Err(Error::clone(fault)),
            (outline, _) => Ok(outline),
        }
    }

    /// Reads a file, which need not parse. `None` if it is no code, or Puppet could not read it either.
    pub(crate) fn source<'e>(&self, file: &'e CodeFile) -> Result<Option<Source<'e>>> {
        match self.outline(file) {
            Err(error) if error.is_failed_read() => Err(error),
            Err(error) if !error.is_fault() => Ok(None),
            Ok(None) => Ok(None),
            _ => Ok(Some(Source::of(file))),
        }
    }

    /// Fails if the host has refused `file`.
    pub(crate) fn instantiate(&self, file: &CodeFile) -> Result<()> {
        match self.read(file)?.content.value.as_deref() {
            Some(Err(refusal)) => Err(Error::clone(refusal)),
            Some(Ok(_)) | None => Ok(()),
        }
    }

    #[cold]
    fn read_and_validate<'e>(&self, file: &'e CodeFile) -> Result<&'e Loaded> {
        let format = file.area.format(&file.path);
        // Puppet takes a link to nowhere for an empty manifest, or for a task's script.
        let may_dangle = matches!(file.area, Area::Manifests | Area::Main)
            || (file.area, format) == (Area::Tasks, Format::Opaque);
        let content = if may_dangle && file.file_type == FileType::Dangling {
            Arc::new(Content::empty())
        } else {
            file.file_type.expect_file().map_err(|error| Error::io(&file.path, error))?;
            Arc::clone(self.contents.get(self.files(), &file.path, format)?)
        };
        let main = (file.area == Area::Manifests).then(|| self.main_manifest()).transpose()?;
        file.loaded.get_or_try_init(|| {
            let loaded = Loaded::new(file, content);
            match validate::validate(&self.layout, file, &loaded, main) {
                Ok(()) => Ok(loaded),
                Err(fault) if fault.is_fault() => Ok(loaded.refused(fault)),
                Err(error) => Err(error),
            }
        })
    }
}
