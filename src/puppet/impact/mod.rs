//! What depends on what, and the questions that are asked of that.
//!
//! The vertices of the [`NameGraph`] are names, and not files. So a name that nothing has is there
//! too, and a deleted file is found by what its path stands for. All the definitions of one name
//! are one vertex, whichever Puppet would take.
//!
//! `affected` has three steps: [`changes`] turns paths into changed names, [`causes`] finds the
//! vertices of those, and [`routes`] finds all that depends on them.

mod affected;
mod builder;
mod causes;
mod change;
mod changes;
mod file_edges;
mod hosts;
mod links;
mod loaded;
mod name_graph;
mod neighbours;
mod node_edits;
mod parameters;
mod part;
mod reach;
mod regex;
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
use crate::puppet::graph::usage::RubyFiles;
use crate::puppet::resolve::Resolver;

/// Keeps what one question has worked out for the next.
#[derive(Default)]
pub(crate) struct Questions {
    /// One for each value of [`RubyFiles`].
    graphs: [OnceCell<NameGraph>; 2],
}

impl Questions {
    /// The graph is made outside its cell. Making it uses rayon, and a worker that stole another
    /// question meanwhile would wait for itself.
    fn graph(&self, resolver: &Resolver, ruby: RubyFiles) -> Result<&NameGraph> {
        let cell = &self.graphs[ruby as usize];
        match cell.get() {
            Some(graph) => Ok(graph),
            None => NameGraph::new(resolver, ruby).map(|graph| cell.get_or_init(|| graph)),
        }
    }
}
