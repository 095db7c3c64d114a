//! The classes, nodes, templates and so on that the answers are made of.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::puppet::graph::usage::NameKind;

/// What a [`Part`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Category {
    /// A class.
    Class,
    /// A defined or Ruby resource type.
    Resource,
    /// A function, in Puppet or Ruby.
    Function,
    /// A data type, or a resource type used as one.
    Type,
    /// A template, named as `MODULE/PATH`.
    Template,
    /// Something under a module's `files`, named as `MODULE/PATH`.
    File,
    /// A key of Hiera.
    Key,
    /// One host name or regular expression of a node's definition.
    Node,
}

/// Each category, at its discriminant, with its kind of name and its word.
const ALL: [(Category, NameKind, &str); 8] = [
    (Category::Class, NameKind::Class, "class"),
    (Category::Resource, NameKind::Resource, "resource"),
    (Category::Function, NameKind::Function, "function"),
    (Category::Type, NameKind::Type, "type"),
    (Category::Template, NameKind::Template, "template"),
    (Category::File, NameKind::File, "file"),
    (Category::Key, NameKind::Key, "key"),
    (Category::Node, NameKind::Node, "node"),
];

impl Category {
    /// The word for it in rows and on the command line.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        ALL[self as usize].2
    }

    pub(super) fn kind(self) -> NameKind {
        ALL[self as usize].1
    }

    pub(super) fn of(kind: NameKind) -> Option<Self> {
        ALL.iter().find(|it| it.1 == kind).map(|it| it.0)
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Something in an environment that has a name, or a name that code uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub(super) category: Category,
    pub(super) name: String,
    pub(super) path: Option<PathBuf>,
}

impl Part {
    /// What it is.
    #[must_use]
    pub fn category(&self) -> Category {
        self.category
    }

    /// Its name, with `*` for what is known only at run time.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first file that has it, as an absolute path. `None` for a pattern, or if there is none.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What rows are sorted by.
    pub(super) fn order(&self) -> (&'static str, &str) {
        (self.category.as_str(), &self.name)
    }
}
