//! What a file defines, by name, and which definitions Puppet will not have side by side.

use std::path::Path;

use hashbrown::HashTable;

use crate::puppet::builtins;
use crate::puppet::error::Error;
use crate::puppet::name::{self, Kind, Name};
use crate::puppet::outline::{Definition, DefinitionKind, Outline};

/// Nearly every file has one definition, and so needs no table.
const FEW: usize = 4;

/// Finds an outline's definitions by name. It holds the number of the first of each name and kind.
#[derive(Default)]
pub(super) struct DefinitionTable(HashTable<u32>);

impl DefinitionTable {
    pub(super) fn new(outline: &Outline) -> Self {
        let count = outline.definitions().len();
        if count <= FEW {
            return Self::default();
        }
        let mut table = HashTable::with_capacity(count);
        let at = |number: &u32| outline.definition(*number as usize);
        for (number, new) in (0..).zip(outline.definitions()) {
            let is_same = |old: &u32| (at(old).name, at(old).kind) == (new.name, new.kind);
            table
                .entry(name::hash(new.name), is_same, |old| name::hash(at(old).name))
                .or_insert(number);
        }
        Self(table)
    }

    /// A definition of `name` that is `wanted`. `outline` is the one that this table was made from.
    pub(super) fn find<'a>(
        &self,
        outline: &'a Outline,
        name: Name<'_>,
        wanted: impl Fn(&Definition<'_>) -> bool,
    ) -> Option<Definition<'a>> {
        let is_it = |found: &Definition<'_>| found.name == name.as_str() && wanted(found);
        if self.0.is_empty() {
            return outline.definitions().find(is_it);
        }
        let at = |number: &u32| outline.definition(*number as usize);
        self.0.find(name.hash(), |number| is_it(&at(number))).map(at)
    }
}

impl DefinitionKind {
    /// The kind that finds such a definition. A define is a resource, and a type only through that.
    pub(crate) fn supplies(self) -> Option<Kind> {
        match self {
            Self::Class => Some(Kind::Class),
            Self::Define => Some(Kind::Resource),
            Self::Function => Some(Kind::Function),
            Self::TypeAlias | Self::TypeSet | Self::TypeSetMember => Some(Kind::Type),
            Self::Plan => Some(Kind::Plan),
            Self::TypeSetReference | Self::Node | Self::TypeMapping => None,
        }
    }

    /// Whether it goes into the class table, and not into a loader.
    pub(crate) fn is_in_class_table(self) -> bool {
        matches!(self, Self::Class | Self::Define | Self::Node)
    }

    /// Whether it is a `type Name = ..`.
    pub(crate) fn is_alias(self) -> bool {
        matches!(self, Self::TypeAlias | Self::TypeSet)
    }

    /// Whether it is an entry of a type set, and so no definition of the file's own.
    pub(crate) fn is_entry(self) -> bool {
        matches!(self, Self::TypeSetMember | Self::TypeSetReference)
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Define => "defined type",
            Self::Function => "function",
            Self::TypeAlias | Self::TypeSetMember | Self::TypeSetReference => "type",
            Self::TypeSet => "type set",
            Self::Node => "node",
            Self::Plan => "plan",
            Self::TypeMapping => "type mapping",
        }
    }
}

impl Definition<'_> {
    /// Whether Puppet refuses this definition once it has one of the same name and of kind `earlier`.
    pub(crate) fn clashes_with(&self, earlier: DefinitionKind) -> bool {
        use DefinitionKind::{Class, Define, Function, Node, Plan, TypeAlias, TypeSet};
        matches!(
            (earlier, self.kind),
            (Class | Define, Class | Define)
                | (Class | Node, Class | Node)
                | (Function, Function)
                | (Plan, Plan)
                | (Define | TypeAlias | TypeSet, TypeAlias | TypeSet)
        )
    }

    /// The error for this definition in `path`, which clashes with `earlier` in the file `shown`.
    pub(crate) fn redefines(&self, path: &Path, earlier: &Definition<'_>, shown: &Path) -> Error {
        let (noun, line) = (earlier.kind.noun(), earlier.position.line);
        let message = format!(
            "'{}' is already defined as a {noun}, at {}:{line}",
            self.name,
            shown.display()
        );
        Error::refused(path, self.position, message)
    }

    /// Like [`redefines`](Self::redefines), for two nodes whose regular expressions look alike.
    pub(crate) fn collides(&self, path: &Path, earlier: &Definition<'_>, shown: &Path) -> Error {
        let message = format!(
            "the node {} is already defined, as {} at {}:{}; Puppet ignores case and most \
             punctuation when it compares them",
            self.name,
            earlier.name,
            shown.display(),
            earlier.position.line
        );
        Error::refused(path, self.position, message)
    }

    /// The error for an alias that takes the name of a builtin type.
    pub(crate) fn redefines_builtin(&self, path: &Path) -> Option<Error> {
        (self.kind.is_alias() && builtins::has(Kind::Type, Name::new(self.name))).then(|| {
            let name = Kind::Type.spell(self.name);
            Error::refused(
                path,
                self.position,
                format!("'{name}' is a builtin type, and cannot be redefined"),
            )
        })
    }
}
