//! What depends on what, and the questions that are asked of that.
//!
//! The vertices of the [`NameGraph`] are names, and not files. So a name that nothing has is there
//! too, and a deleted file is found by what its path stands for. All the definitions of one name
//! are one vertex, whichever Puppet would take.
//!
//! `affected` has three steps: [`finder`] turns paths into changed names, [`causes`] finds the
//! vertices of those, and [`routes`] finds all that depends on them.

mod affected;
mod builder;
mod causes;
mod certnames;
mod change;
mod changes;
mod file_edges;
mod finder;
mod hosts;
mod links;
mod loaded;
mod name_graph;
mod neighbours;
mod node_edits;
mod parameters;
mod part;
mod paths;
mod reach;
mod routes;
mod uses;
mod wildcards;

use once_cell::sync::OnceCell;

pub use affected::{Affected, Impact};
pub use change::Change;
pub use part::{Category, Part};
pub use reach::Unused;
pub use uses::Use;
pub use wildcards::Wildcard;

use self::name_graph::NameGraph;
use crate::puppet::error::Result;
use crate::puppet::layout::area::Area::{
    self, Files, Functions, Library, Main, Manifests, Providers, Templates, Types,
};
use crate::puppet::resolve::Resolver;
use crate::puppet::threads::isolated;

/// All that a compile could run. The modules' `files` are listed too, for the links among them.
const ALL_AREAS: &[Area] =
    &[Main, Manifests, Functions, Types, Templates, Files, Library, Providers];
/// The same without the Ruby of resource types and their providers, which is slow to read.
const USUAL_AREAS: &[Area] = &[Main, Manifests, Functions, Types, Templates, Files, Library];

/// Keeps what one question has worked out for the next.
#[derive(Default)]
pub(crate) struct Questions {
    usual: OnceCell<NameGraph>,
    whole: OnceCell<NameGraph>,
}

impl Questions {
    fn graph(&self, resolver: &Resolver, areas: &[Area]) -> Result<&NameGraph> {
        let cell = if areas == ALL_AREAS { &self.whole } else { &self.usual };
        if let Some(graph) = cell.get() {
            return Ok(graph);
        }
        // This can run a host, and so is done before the cell is claimed.
        let (site, sources) = name_graph::read(resolver, areas)?;
        cell.get_or_try_init(|| isolated(|| NameGraph::new(&site, &sources))?)
    }
}
