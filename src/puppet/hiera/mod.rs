//! Hiera 5: which files hold data, and what each holds. No value is ever looked up.
//!
//! A [`Layer`] is one `hiera.yaml` with the data files that its hierarchy can stand for, whatever a
//! node's facts are. Each file, `hiera.yaml` too, is parsed to an [`Outline`].

mod compare;
mod config;
mod data;
mod interpolation;
mod layer;
mod listing;
mod location;
mod lookup_options;
mod outline;
#[cfg(test)]
mod tests;

use std::path::Path;

use foldhash::HashSet;
use once_cell::sync::Lazy;
use rayon::prelude::*;

pub(crate) use compare::{ChangedKeys, changed_keys};
pub(crate) use interpolation::{class_of, root_of};
pub(crate) use layer::{DataFile, Entry, Layer, Rank};
pub(crate) use location::{Fit, HostName};
pub(crate) use outline::{Item, Outline, Role};

use super::error::Result;
use super::fs::path;
use super::layout::{Directory, Layout};

/// The name of a layer's configuration.
pub(crate) const CONFIG: &str = "hiera.yaml";
/// The key that every lookup reads first.
pub(crate) const LOOKUP_OPTIONS: &str = "lookup_options";

/// Whose layer it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner<'a> {
    Global,
    Environment,
    Module(Directory<'a>),
}

impl<'a> Owner<'a> {
    /// All that may have a layer, in the order in which a lookup asks them.
    pub(crate) fn all(layout: &'a Layout) -> Vec<Self> {
        [Self::Global, Self::Environment]
            .into_iter()
            .chain(layout.directories().map(Self::Module))
            .collect()
    }
}

/// All the layers of an environment, with their data read.
pub(crate) struct Hiera {
    /// The global one if it is known, the environment's, and those of the modules that have one.
    pub layers: Vec<Layer>,
    /// The modules whose layers are open, and `""` if the global or the environment's is.
    open: HashSet<Box<str>>,
}

impl Hiera {
    /// Reads on rayon.
    pub(crate) fn read(layout: &Layout) -> Result<Self> {
        let read = |owner| Layer::find(layout, owner)?.map(|it| it.read(&layout.files)).transpose();
        // Collected whole, so that the error returned does not depend on the schedule.
        let layers: Vec<_> = Owner::all(layout).into_par_iter().map(read).collect();
        let layers = layers.into_iter().filter_map(Result::transpose);
        let layers: Vec<_> = layers.collect::<Result<_>>()?;
        let open = layers.iter().filter(|it| it.is_open).map(|it| it.name().into()).collect();
        Ok(Self { layers, open })
    }

    /// What stands in for data that could not be read, in which any key may have a value.
    pub(crate) fn unseen() -> &'static Self {
        static UNSEEN: Lazy<Hiera> = Lazy::new(|| Hiera {
            layers: vec![Layer::default()],
            open: HashSet::from_iter(["".into()]),
        });
        &UNSEEN
    }

    /// The items of some roles in all the data.
    pub(crate) fn entries(&self, roles: &[Role]) -> impl Iterator<Item = Entry<'_>> {
        self.data().flat_map(|(layer, file)| file.entries(layer, roles))
    }

    /// Each data file with its layer, in the order of the layers.
    pub(crate) fn data(&self) -> impl Iterator<Item = (&Layer, &DataFile)> {
        self.layers.iter().flat_map(|layer| layer.data.iter().map(move |file| (layer, file)))
    }

    /// The files in the environment's usual folders of data that no level of any layer reads.
    pub(crate) fn strays(&self) -> impl Iterator<Item = &Path> {
        let global = self.layers.iter().filter(|layer| layer.is_global).flat_map(|it| &it.data);
        let read: HashSet<_> =
            global.filter(|it| it.level.is_some()).map(|it| path::bytes(&it.path)).collect();
        let strays = self.layers.iter().flat_map(|layer| &layer.strays).map(|it| &**it);
        strays.filter(move |file| !read.contains(path::bytes(file)))
    }

    /// Whether the global layer is not known, and the environment shows signs of having data there.
    pub(crate) fn may_lack_global(&self) -> bool {
        self.layers[0].hints_at_global
    }

    /// Whether a key of `module`, or of none, may have a value that we cannot see.
    pub(crate) fn is_open(&self, module: &str) -> bool {
        self.open.contains("") || self.open.contains(module)
    }
}

/// Whether `file` is named as data files are.
pub(crate) fn has_data_extension(file: &Path) -> bool {
    listing::is_parsed(file) || file.extension().is_some_and(|it| it == "conf" || it == "hocon")
}
