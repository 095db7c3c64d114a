//! What each reference of each file resolves to.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::inventory::{self, Gathered};
use super::{Graph, Node, Target};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::FileType;
use crate::puppet::layout::area::Area;
use crate::puppet::name::Kind;
use crate::puppet::outline::Symbol;
use crate::puppet::resolve::Resolver;

/// The references of a whole environment, from [`Environment::refs`](crate::puppet::Environment::refs).
#[derive(Clone, Debug)]
pub struct Refs<'env> {
    files: Vec<FileRefs<'env>>,
    errors: Vec<Error>,
}

impl<'env> Refs<'env> {
    pub(crate) fn new(resolver: &'env Resolver) -> Self {
        let Gathered { found: mut files, errors } = inventory::files(resolver, &Area::CODE);
        // Puppet's own glob for code neither follows links to directories nor takes what is no file.
        files.retain(|file| file.file_type == FileType::File && !file.linked);
        inventory::sort_by_path(&resolver.code, &mut files);
        inventory::preload(resolver, &files);
        let mut graph = Graph::new(resolver);
        graph.add(files);
        Self { files: graph.into_nodes().into_par_iter().map(FileRefs::new).collect(), errors }
    }

    /// Each file of code, in bytewise order of its [relative](crate::puppet::Environment::relative) path.
    #[must_use]
    pub fn files(&self) -> &[FileRefs<'env>] {
        &self.files
    }

    /// Why directories could not be listed. Their files are missing from the result.
    #[must_use]
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }
}

/// The references of one file.
#[derive(Clone, Debug)]
pub struct FileRefs<'env> {
    path: &'env Path,
    references: Result<Vec<Resolved<'env>>, Box<Error>>,
}

impl<'env> FileRefs<'env> {
    fn new(node: Node<'env>) -> Self {
        let path = &node.file.path;
        let resolved = |(Symbol { kind, name }, target): (Symbol<'env>, &Target<'env>)| {
            let outcome = match target {
                Target::Resolved(file) => Outcome::File(&file.path),
                Target::OwnFile => Outcome::File(path),
                Target::Builtin => Outcome::Builtin,
                Target::ModuleInit | Target::Missing => Outcome::Missing,
                Target::Broken(error) => Outcome::Broken(Arc::clone(error)),
            };
            Resolved { kind, name, outcome }
        };
        let mut references = Vec::with_capacity(node.edge_count());
        references.extend(node.edges().map(resolved));
        Self { path, references: node.outline.map(|_| references) }
    }

    /// The file, as an absolute path.
    #[must_use]
    pub fn path(&self) -> &'env Path {
        self.path
    }

    /// One for each distinct kind and name, in the order of their first uses.
    ///
    /// # Errors
    ///
    /// [`Error::Syntax`] if Puppet cannot parse the file, and another if it cannot be read.
    pub fn references(&self) -> Result<&[Resolved<'env>], &Error> {
        self.references.as_deref().map_err(|error| &**error)
    }
}

/// A reference, and what it resolves to.
#[derive(Clone, Debug)]
pub struct Resolved<'env> {
    kind: Kind,
    name: &'env str,
    outcome: Outcome<'env>,
}

impl<'env> Resolved<'env> {
    /// What the name is used as.
    #[must_use]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The name, in lower case and with no leading `::`.
    #[must_use]
    pub fn name(&self) -> &'env str {
        self.name
    }

    /// Whether it resolves, to a file or to a builtin.
    #[must_use]
    pub fn is_found(&self) -> bool {
        matches!(self.outcome, Outcome::File(_) | Outcome::Builtin)
    }

    /// The file that it resolves to, as an absolute path.
    #[must_use]
    pub fn path(&self) -> Option<&'env Path> {
        if let Outcome::File(path) = self.outcome { Some(path) } else { None }
    }

    /// Why the lookup failed, if it met a broken file.
    #[must_use]
    pub fn error(&self) -> Option<&Error> {
        if let Outcome::Broken(error) = &self.outcome { Some(error) } else { None }
    }
}

/// A [`Target`], as far as a row tells it.
#[derive(Clone, Debug)]
enum Outcome<'env> {
    File(&'env Path),
    Builtin,
    Missing,
    Broken(Arc<Error>),
}
