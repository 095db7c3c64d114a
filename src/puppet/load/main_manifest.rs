//! What the main manifest defines, which every lookup sees first.

use std::sync::Arc;

use foldhash::HashMap;
use hashbrown::HashTable;

use super::CodeFile;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::Files;
use crate::puppet::layout::{Layout, PuppetVersion};
use crate::puppet::name::{self, Kind, Name};
use crate::puppet::outline::{Definition, DefinitionKind};

/// A definition, and the file that has it.
pub(crate) type Placed<'e> = (Definition<'e>, &'e Arc<CodeFile>);

/// The number of a file, and of a definition in its outline.
type Slot = (u32, u32);

/// With a fault Puppet compiles nothing. Lookups go on with what it had defined by then, so that
/// one mistake here does not hide every other answer.
pub(crate) struct MainManifest {
    /// Each has been loaded.
    files: Vec<Arc<CodeFile>>,
    defined: HashTable<Slot>,
    pub fault: Option<Error>,
}

impl MainManifest {
    pub(super) fn broken(fault: Error) -> Self {
        Self { files: Vec::new(), defined: HashTable::new(), fault: Some(fault) }
    }

    /// Each of `loaded` must have been read without a fault.
    pub(super) fn new(layout: &Layout, loaded: &[Arc<CodeFile>]) -> Self {
        let mut main = Self { files: loaded.to_vec(), defined: HashTable::new(), fault: None };
        main.fault = main.define_all(layout, loaded).err();
        main
    }

    pub(crate) fn find(&self, kind: Kind, name: Name<'_>) -> Option<Placed<'_>> {
        self.find_in(&self.defined, name, |found| found.supplies() == Some(kind))
    }

    /// The alias or defined type that has taken a type's name.
    pub(crate) fn type_named(&self, name: Name<'_>) -> Option<Placed<'_>> {
        self.find(Kind::Type, name).or_else(|| self.find(Kind::Resource, name))
    }

    /// In an order that differs from run to run.
    pub(crate) fn names(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let all = self.defined.iter().filter_map(|slot| at(&self.files, *slot));
        all.filter(move |(found, _)| found.kind.supplies() == Some(kind))
            .map(|(found, _)| found.name)
    }

    pub(crate) fn definition_count(&self) -> usize {
        self.defined.len()
    }

    /// What a module's definition would redefine. A module's function is merely overridden.
    pub(super) fn redefined_by(
        &self,
        later: &Definition<'_>,
    ) -> Option<(Definition<'_>, &CodeFile)> {
        let found = self.find_in(&self.defined, Name::new(later.name), |it| later.clashes_with(it));
        found.filter(|_| later.kind != DefinitionKind::Function).map(|(it, file)| (it, &**file))
    }

    fn find_in(
        &self,
        table: &HashTable<Slot>,
        name: Name<'_>,
        wanted: impl Fn(DefinitionKind) -> bool,
    ) -> Option<Placed<'_>> {
        let is_it = |(found, _): Placed<'_>| found.name == name.as_str() && wanted(found.kind);
        at(&self.files, *table.find(name.hash(), |slot| at(&self.files, *slot).is_some_and(is_it))?)
    }

    /// Puppet gives functions and aliases to its loader as it meets them, and notes each defined
    /// type there too. Only then does it fill the class table.
    fn define_all(&mut self, layout: &Layout, loaded: &[Arc<CodeFile>]) -> Result<()> {
        let files = &layout.files;
        let mut defined_types = HashTable::new();
        for (slot, placed @ (new, _)) in named_definitions(loaded) {
            if !new.kind.is_in_class_table() {
                self.refuse_clash(files, &defined_types, placed)?;
                self.refuse_clash(files, &self.defined, placed)?;
                insert(&mut self.defined, loaded, slot);
            } else if new.kind == DefinitionKind::Define
                && self.find_in(&defined_types, Name::new(new.name), |_| true).is_none()
            {
                insert(&mut defined_types, loaded, slot);
            }
        }
        let mut regex_nodes = HashMap::default();
        for (slot, placed @ (new, file)) in named_definitions(loaded) {
            if !new.kind.is_in_class_table() {
                continue;
            }
            self.refuse_clash(files, &self.defined, placed)?;
            let node_key = || match layout.puppet {
                PuppetVersion::V7 => new.node_key_in_7(),
                PuppetVersion::V8 => new.node_key_in_8(),
            };
            if new.name.starts_with('/')
                && let Some((earlier, other)) = regex_nodes.insert(node_key(), placed)
            {
                return Err(new.collides(&file.path, &earlier, files.relative(&other.path)));
            }
            insert(&mut self.defined, loaded, slot);
        }
        Ok(())
    }

    fn refuse_clash(
        &self,
        files: &Files,
        table: &HashTable<Slot>,
        (new, file): Placed<'_>,
    ) -> Result<()> {
        let clash = match self.find_in(table, Name::new(new.name), |old| new.clashes_with(old)) {
            Some((old, other)) => {
                Some(new.redefines(&file.path, &old, files.relative(&other.path)))
            }
            None => new.redefines_builtin(&file.path),
        };
        clash.map_or(Ok(()), Err)
    }
}

fn at(files: &[Arc<CodeFile>], (file, definition): Slot) -> Option<Placed<'_>> {
    let file = files.get(file as usize)?;
    Some((file.loaded()?.outline()?.definition(definition as usize), file))
}

fn insert(table: &mut HashTable<Slot>, files: &[Arc<CodeFile>], slot: Slot) {
    let hash = |slot: &Slot| name::hash(at(files, *slot).map_or("", |(found, _)| found.name));
    table.insert_unique(hash(&slot), slot, hash);
}

/// The definitions that take a name of their own, in the order of evaluation.
fn named_definitions(files: &[Arc<CodeFile>]) -> impl Iterator<Item = (Slot, Placed<'_>)> {
    (0..).zip(files).flat_map(|(file_number, file)| {
        let numbered = (0..).zip(file.loaded().into_iter().flat_map(|loaded| loaded.definitions()));
        numbered
            .filter(|(_, found)| !found.kind.is_entry() && !found.name.is_empty())
            .map(move |(number, found)| ((file_number, number), (found, file)))
    })
}
