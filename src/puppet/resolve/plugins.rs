//! Which directories on the modulepath supply each unqualified name.
//!
//! Puppet asks every module in turn, for every such name and from every module. One table, built
//! when it is first needed, answers for all of them, and a miss stores nothing.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::Registry;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::{self, Entry, Row, Unusable, path};
use crate::puppet::layout::Directory;
use crate::puppet::layout::area::Area;
use crate::puppet::layout::walk::Found;
use crate::puppet::load::{Code, CodeFile, Partial, Relisted};
use crate::puppet::name::{Kind, Name, NameMap, Named};

/// A sort of Ruby file that is found by an unqualified name. The index stores the discriminants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plugin {
    Function,
    DataType,
    ResourceType,
}

impl Plugin {
    pub(crate) const ALL: [Self; 3] = [Self::Function, Self::DataType, Self::ResourceType];

    /// Those that supply the unqualified names of `kind`.
    pub(crate) fn of(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Resource => &[Self::ResourceType],
            Kind::Function => &[Self::Function],
            Kind::Type => &[Self::ResourceType, Self::DataType],
            Kind::Class | Kind::Task | Kind::Plan => &[],
        }
    }

    pub(crate) fn areas(self) -> &'static [Area] {
        match self {
            Self::Function => &[Area::RubyFunctions, Area::LegacyFunctions],
            Self::DataType => &[Area::DataTypes],
            Self::ResourceType => &[Area::RubyTypes],
        }
    }
}

/// A plug-in's file, and the directory on the modulepath that it lies in.
pub(crate) struct Supplier {
    entry: usize,
    directory: Box<[u8]>,
    pub file: Arc<CodeFile>,
}

impl Supplier {
    fn new(
        code: &Code,
        directory: Directory<'_>,
        area: Area,
        folder: &Path,
        entry: Entry<'_>,
    ) -> Option<Self> {
        let name = str::from_utf8(entry.name).ok()?.strip_suffix(area.extension())?;
        if entry.is_dotted() || name.contains(':') {
            return None;
        }
        let path = path::child(folder, entry.name);
        let found =
            Found { path, name: name.to_owned(), file_type: entry.file_type, linked: false };
        let file = code.new_file(found, area, code.layout.visible_name(directory).map(Arc::from));
        Some(Self { entry: directory.entry, directory: directory.name.into(), file })
    }

    pub(crate) fn directory(&self) -> Directory<'_> {
        Directory { entry: self.entry, name: &self.directory }
    }

    /// `None` if its directory is hidden or misnamed.
    pub(crate) fn module(&self) -> Option<&str> {
        self.file.module.as_deref()
    }
}

/// The suppliers of one name, in search order. There is at least one.
struct Suppliers(Vec<Supplier>);

impl Named for Suppliers {
    fn name(&self) -> &str {
        self.0.first().map_or("", |first| &first.file.name)
    }
}

/// Every plug-in of one sort.
pub(crate) struct PluginTable {
    by_name: NameMap<Suppliers>,
    /// The folders of modules that may not be read. Puppet's globs pass over them.
    unlisted: Vec<Error>,
}

impl PluginTable {
    fn scan(code: &Code, plugin: Plugin) -> Result<Self> {
        let mut by_name = BTreeMap::<&[u8], Vec<Supplier>>::new();
        let mut unlisted = Vec::new();
        for directory in code.layout.directories() {
            let path = code.layout.path_of(directory);
            for &area in plugin.areas() {
                let (folder, listing) = match code.files().descend(&path, area.folder()) {
                    Ok(Some(found)) => found,
                    Ok(None) => continue,
                    Err(error) if error.is_lasting() => {
                        unlisted.extend(code.layout.visible_name(directory).map(|_| error));
                        continue;
                    }
                    Err(error) => return Err(error),
                };
                for entry in listing.entries() {
                    if let Some(supplier) = Supplier::new(code, directory, area, &folder, entry) {
                        by_name
                            .entry(entry.stem())
                            .or_insert_with(|| Vec::with_capacity(1))
                            .push(supplier);
                    }
                }
            }
        }
        Ok(Self { by_name: by_name.into_values().map(Suppliers).collect(), unlisted })
    }

    /// In an order that differs from run to run.
    pub(crate) fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.by_name.iter().map(Named::name)
    }
}

impl Partial for PluginTable {
    fn unlisted(&self) -> impl Iterator<Item = &Error> {
        self.unlisted.iter()
    }
}

#[derive(Default)]
pub(crate) struct Plugins {
    scanned: [Relisted<PluginTable>; Plugin::ALL.len()],
    /// The names taken singly from an index that is assumed unchanged, which needs no scan.
    indexed: [Registry<Vec<Supplier>>; Plugin::ALL.len()],
}

impl Plugins {
    pub(crate) fn table(&self, code: &Code, plugin: Plugin) -> Result<&PluginTable> {
        self.scanned[plugin as usize].get(code.files(), || PluginTable::scan(code, plugin))
    }

    /// Every directory with a file for `name`, hidden and misnamed ones too, in search order.
    pub(super) fn suppliers(
        &self,
        code: &Code,
        plugin: Plugin,
        name: Name<'_>,
    ) -> Result<&[Supplier]> {
        if self.scanned[plugin as usize].peek().is_none()
            && let Ok(suppliers) = self.suppliers_in_index(code, plugin, name.as_str())
        {
            return Ok(suppliers);
        }
        Ok(self.table(code, plugin)?.by_name.get(name).map_or(&[], |suppliers| &suppliers.0))
    }

    fn suppliers_in_index(
        &self,
        code: &Code,
        plugin: Plugin,
        name: &str,
    ) -> Result<&[Supplier], Unusable> {
        let known = &self.indexed[plugin as usize];
        if let Some(suppliers) = known.get(name) {
            return Ok(suppliers);
        }
        let mut suppliers = Vec::new();
        let names = code.files().suppliers(plugin as u8, name)?;
        for directory in names.flat_map(|name| code.layout.copies(name)) {
            for &area in plugin.areas() {
                let path = code.layout.path_of(directory);
                if let Some((folder, listing)) =
                    code.files().descend(&path, area.folder()).map_err(|_| Unusable)?
                    && let Some(entry) = listing.get(format!("{name}.rb").as_bytes())
                {
                    suppliers.extend(Supplier::new(code, directory, area, &folder, entry));
                }
            }
        }
        if suppliers.is_empty() {
            return Ok(&[]);
        }
        suppliers.sort_by(|a, b| a.directory().cmp(&b.directory()));
        known.get_or_init(name, || suppliers).map(Vec::as_slice).map_err(|_| Unusable)
    }

    /// The tables, as rows for the index. One that lacks a folder is left out.
    pub(crate) fn rows(&self, code: &Code) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for plugin in Plugin::ALL {
            let table = self.table(code, plugin)?;
            let directories = table.by_name.iter().map(|suppliers| {
                (
                    suppliers.name(),
                    suppliers.0.iter().map(|supplier| &*supplier.directory).collect(),
                )
            });
            if table.unlisted.is_empty() {
                rows.extend(fs::supplier_rows(plugin as u8, directories));
            }
        }
        Ok(rows)
    }
}
