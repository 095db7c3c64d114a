//! Which directories on the modulepath supply each unqualified name.
//!
//! Puppet asks every module in turn, for every such name and from every module. One table, built
//! when it is first needed, answers for all of them, and a miss stores nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::Core;
use super::shelf::Source;
use crate::Registry;
use crate::puppet::error::Result;
use crate::puppet::files::{Entry, Row, Tag, Unusable, path};
use crate::puppet::layout::Directory;
use crate::puppet::layout::area::{Area, Found};
use crate::puppet::name::{Name, NameMap, Named};

/// The longest file name on any usual file system.
const MAX_FILE_NAME: usize = 255;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Plugin {
    Function,
    DataType,
    ResourceType,
}

impl Plugin {
    pub(crate) const ALL: [Self; 3] = [Self::Function, Self::DataType, Self::ResourceType];

    pub(crate) fn areas(self) -> &'static [Area] {
        match self {
            Self::Function => &[Area::RubyFunctions, Area::LegacyFunctions],
            Self::DataType => &[Area::DataTypes],
            Self::ResourceType => &[Area::RubyTypes],
        }
    }

    /// Its keys in the index start with these bytes. Alone, they mark that table as complete.
    fn key_prefix(self) -> [u8; 2] {
        [Tag::Suppliers as u8, self as u8]
    }
}

pub(crate) struct Supplier {
    entry: usize,
    directory: Box<[u8]>,
    pub source: Arc<Source>,
}

impl Supplier {
    pub(crate) fn directory(&self) -> Directory<'_> {
        Directory { entry: self.entry, name: &self.directory }
    }
}

/// The suppliers of one name, in search order. There is at least one.
struct Suppliers(Vec<Supplier>);

impl Named for Suppliers {
    fn name(&self) -> &str {
        self.0.first().map_or("", |first| &first.source.name)
    }
}

#[derive(Default)]
pub(super) struct PluginTable {
    scanned: OnceCell<NameMap<Suppliers>>,
    /// The names taken singly from an index that is assumed unchanged, which needs no scan.
    indexed: Registry<Vec<Supplier>>,
}

impl Core {
    /// Every directory with a file for `name`, hidden and misnamed ones too, in search order.
    #[inline(always)]
    pub(crate) fn suppliers(&self, plugin: Plugin, name: Name<'_>) -> Result<&[Supplier]> {
        match self.plugins[plugin as usize].scanned.get() {
            Some(table) => Ok(table.get(name).map_or(&[], |suppliers| &suppliers.0)),
            None => self.suppliers_before_scan(plugin, name.as_str()),
        }
    }

    #[inline(never)]
    fn suppliers_before_scan(&self, plugin: Plugin, name: &str) -> Result<&[Supplier]> {
        let name = Name::new(name);
        if let Ok(suppliers) = self.indexed_suppliers(plugin, name) {
            return Ok(suppliers);
        }
        Ok(self.scanned(plugin)?.get(name).map_or(&[], |suppliers| &suppliers.0))
    }

    pub(crate) fn plugin_names(&self, plugin: Plugin) -> Result<impl Iterator<Item = &str>> {
        Ok(self.scanned(plugin)?.iter().map(Named::name))
    }

    /// Lists what the tables need of one directory, so that callers can do it in parallel first.
    /// That gains nothing where listings cost no system call.
    pub(crate) fn prefetch_plugins(&self, directory: Directory<'_>) {
        if self.files().index.assumes_unchanged() {
            return;
        }
        let path = self.layout.path_of(directory);
        for area in Area::PLUGINS {
            // An error is not kept, so whoever needs the listing meets it again.
            self.layout.files.descend(&path, area.folder()).ok();
        }
    }

    #[inline]
    fn scanned(&self, plugin: Plugin) -> Result<&NameMap<Suppliers>> {
        self.counters().once(&self.plugins[plugin as usize].scanned, || {
            let mut by_name = BTreeMap::<&[u8], Vec<Supplier>>::new();
            for directory in self.layout.directories() {
                let path = self.layout.path_of(directory);
                for &area in plugin.areas() {
                    // Puppet's globs pass over what they may not read, such as `lost+found`.
                    let found = match self.layout.files.descend(&path, area.folder()) {
                        Err(error) if error.is_lasting() => None,
                        found => found?,
                    };
                    let Some((folder, listing)) = found else { continue };
                    for entry in listing.entries() {
                        if let Some(supplier) = self.supplier(directory, area, &folder, entry) {
                            by_name
                                .entry(entry.stem())
                                .or_insert_with(|| Vec::with_capacity(1))
                                .push(supplier);
                        }
                    }
                }
            }
            Ok(by_name.into_values().map(Suppliers).collect())
        })
    }

    fn supplier(
        &self,
        directory: Directory<'_>,
        area: Area,
        folder: &std::path::Path,
        entry: Entry<'_>,
    ) -> Option<Supplier> {
        let name = str::from_utf8(entry.name).ok()?.strip_suffix(area.extension())?;
        if entry.is_dotted() || name.contains(':') {
            return None;
        }
        let path = path::child(folder, entry.name);
        let found =
            Found { path, name: name.to_owned(), file_type: entry.file_type, linked: false };
        let source = Source::new(found, area, self.layout.visible_name(directory).map(Arc::from));
        Some(Supplier { entry: directory.entry, directory: directory.name.into(), source })
    }

    fn indexed_suppliers(&self, plugin: Plugin, name: Name<'_>) -> Result<&[Supplier], Unusable> {
        let (index, table) = (&self.layout.files.index, &self.plugins[plugin as usize].indexed);
        if let Some(suppliers) = table.get(name.as_str()) {
            return Ok(suppliers);
        }
        let prefix = plugin.key_prefix();
        index.derived(&prefix)?.ok_or(Unusable)?;
        let mut key = [0; 2 + MAX_FILE_NAME];
        let Some(key) = key.get_mut(..2 + name.as_str().len()).filter(|key| key.len() > 2) else {
            return Ok(&[]);
        };
        key[..2].copy_from_slice(&prefix);
        key[2..].copy_from_slice(name.as_str().as_bytes());
        let Some(value) = index.derived(key)? else { return Ok(&[]) };
        let suppliers = self.decode_suppliers(plugin, name, value).ok_or(Unusable)?;
        table.get_or_init(name.as_str(), || suppliers).map(Vec::as_slice).map_err(|_| Unusable)
    }

    /// A value is the names of the supplying directories, with `/` between them.
    fn decode_suppliers(
        &self,
        plugin: Plugin,
        name: Name<'_>,
        value: &[u8],
    ) -> Option<Vec<Supplier>> {
        let file_name = format!("{}.rb", name.as_str());
        let mut suppliers = Vec::new();
        for directory in value.split(|&byte| byte == b'/').flat_map(|name| self.layout.copies(name))
        {
            for &area in plugin.areas() {
                let found = self
                    .layout
                    .files
                    .descend(&self.layout.path_of(directory), area.folder())
                    .ok()?;
                let entry = found.and_then(|(folder, listing)| {
                    Some((folder, listing.get(file_name.as_bytes())?))
                });
                suppliers
                    .extend(entry.and_then(|(folder, entry)| {
                        self.supplier(directory, area, &folder, entry)
                    }));
            }
        }
        suppliers.sort_by(|a, b| a.directory().cmp(&b.directory()));
        Some(suppliers)
    }

    /// The tables, as rows for the index.
    pub(crate) fn plugin_rows(&self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for plugin in Plugin::ALL {
            rows.push((plugin.key_prefix().to_vec(), Vec::new()));
            for suppliers in self.scanned(plugin)?.iter() {
                let mut names: Vec<_> =
                    suppliers.0.iter().map(|supplier| &*supplier.directory).collect();
                names.sort_unstable();
                names.dedup();
                rows.push((
                    [&plugin.key_prefix(), suppliers.name().as_bytes()].concat(),
                    names.join(&b'/'),
                ));
            }
        }
        Ok(rows)
    }
}
