//! One file that a name may lead to, and what is known of it once it has been read.

use std::path::PathBuf;
use std::sync::Arc;

use once_cell::sync::{Lazy, OnceCell};

use super::contents::Content;
use super::definitions::DefinitionTable;
use crate::puppet::error::Error;
use crate::puppet::fs::{FileType, Parsed, path};
use crate::puppet::layout::area::Area;
use crate::puppet::layout::walk::Found;
use crate::puppet::name::{Kind, Name, Named};
use crate::puppet::outline::{Declaration, Definition, Mention, Needed, Outline, Reference};

/// Tells the files of one environment apart. They are numbered from 0 as they are found, which
/// depends on the schedule of threads, so no answer may depend on their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId(pub(super) u32);

impl FileId {
    pub(crate) fn number(self) -> usize {
        self.0 as usize
    }
}

/// A file in one area. A path that lies in two areas, as a plan may lie in the main manifest, is
/// two of these.
pub(crate) struct CodeFile {
    pub id: FileId,
    pub path: PathBuf,
    /// What its path spells, such as `web::init`. Empty if no name leads to it.
    pub name: String,
    pub area: Area,
    /// `None` for the environment's own code, and for a plug-in in a directory that is no module.
    pub module: Option<Arc<str>>,
    pub file_type: FileType,
    /// It lies in a linked subdirectory.
    pub linked: bool,
    pub(super) loaded: OnceCell<Loaded>,
}

impl CodeFile {
    pub(super) fn new(id: FileId, found: Found, area: Area, module: Option<Arc<str>>) -> Self {
        let Found { path, name, file_type, linked } = found;
        Self { id, path, name, area, module, file_type, linked, loaded: OnceCell::new() }
    }

    /// Whether its path spells the module's name and then `stem`.
    pub(super) fn is_called(&self, stem: Option<&str>) -> bool {
        let rest = || self.name.strip_prefix(self.module.as_deref()?)?.strip_prefix("::");
        stem.is_some() && rest() == stem
    }

    /// The name that the file should define: `web` for `web::init`.
    pub(crate) fn own_name(&self) -> &str {
        self.module.as_deref().filter(|_| self.is_called(self.area.init())).unwrap_or(&self.name)
    }

    pub(crate) fn is_epp(&self) -> bool {
        self.area == Area::Templates && path::bytes(&self.path).ends_with(b".epp")
    }

    /// `None` until it has been read.
    pub(crate) fn loaded(&self) -> Option<&Loaded> {
        self.loaded.get()
    }
}

impl Named for Arc<CodeFile> {
    fn name(&self) -> &str {
        &self.name
    }
}

/// A file of code, a template or Ruby, with its outline.
#[derive(Clone, Copy)]
pub(crate) struct Source<'e> {
    pub file: &'e CodeFile,
    /// It is empty unless the file has been parsed.
    pub outline: &'e Outline,
    pub is_parsed: bool,
}

impl<'e> Source<'e> {
    pub(crate) fn of(file: &'e CodeFile) -> Self {
        static EMPTY: Lazy<Outline> = Lazy::new(Outline::default);
        let outline = file.loaded().and_then(Loaded::outline);
        Self { file, outline: outline.unwrap_or(&EMPTY), is_parsed: outline.is_some() }
    }

    pub(crate) fn module(self) -> Option<&'e str> {
        self.file.module.as_deref()
    }

    pub(crate) fn indirect_references(self) -> impl Iterator<Item = Reference<'e>> {
        self.outline.indirect_references(self.module())
    }

    pub(crate) fn mentions(self) -> impl Iterator<Item = Mention<'e>> {
        self.outline.mentions(self.module())
    }

    pub(crate) fn needed(self) -> impl Iterator<Item = Needed<'e>> {
        self.outline.needed(self.module())
    }

    pub(crate) fn declarations(self) -> impl Iterator<Item = Declaration<'e>> {
        self.outline.declarations(self.module())
    }
}

/// A file that has been read. A fault is part of the value, so it is found once and shared.
pub(crate) struct Loaded {
    pub content: Arc<Content>,
    table: DefinitionTable,
    /// It defines something besides its own class or defined type, and so could clash with another.
    pub defines_more: bool,
    /// Why Puppet refuses it.
    pub fault: Option<Box<Error>>,
}

impl Loaded {
    pub(super) fn new(file: &CodeFile, content: Arc<Content>) -> Self {
        let mut loaded =
            Self { content, table: DefinitionTable::default(), defines_more: false, fault: None };
        let is_more =
            |it: Definition<'_>| it.name != file.own_name() || !it.kind.is_in_class_table();
        let defines_more = loaded.definitions().any(is_more);
        loaded.defines_more = defines_more;
        loaded.table = loaded.outline().map(DefinitionTable::new).unwrap_or_default();
        loaded
    }

    pub(super) fn refused(self, fault: Error) -> Self {
        Self { fault: Some(Box::new(fault)), ..self }
    }

    /// `None` unless it is Puppet code that can be parsed.
    pub(crate) fn outline(&self) -> Option<&Outline> {
        match &self.content.parsed {
            Parsed::Puppet(outline) => outline.as_ref().ok(),
            Parsed::Bytes(_) | Parsed::Opaque => None,
        }
    }

    /// In source order.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        self.outline().into_iter().flat_map(Outline::definitions)
    }

    pub(crate) fn definition_count(&self) -> usize {
        self.outline().map_or(0, |outline| outline.definitions().len())
    }

    /// A definition of `name` that is `wanted`. Of several of one kind, only the first is seen.
    pub(crate) fn find(
        &self,
        name: Name<'_>,
        wanted: impl Fn(&Definition<'_>) -> bool,
    ) -> Option<Definition<'_>> {
        self.table.find(self.outline()?, name, wanted)
    }

    pub(crate) fn defines(&self, kind: Kind, name: Name<'_>) -> Option<Definition<'_>> {
        self.find(name, |found| found.kind.supplies() == Some(kind))
    }

    pub(crate) fn alias(&self, name: Name<'_>) -> Option<Definition<'_>> {
        self.find(name, |found| found.kind.is_alias())
    }

    /// The definition that a lookup of `kind` and `name` means. A type may be a defined type.
    pub(crate) fn answer_to(&self, kind: Kind, name: Name<'_>) -> Option<Definition<'_>> {
        let as_define = self.defines(Kind::Resource, name).filter(|_| kind == Kind::Type);
        as_define.or_else(|| self.defines(kind, name))
    }
}
