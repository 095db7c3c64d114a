//! Which keys, and so which parameters of classes, Hiera may give a value.

use std::path::Path;

use crate::puppet::hiera::{Hiera, Layer};
use crate::puppet::layout::{Layout, Uninstalled};
use crate::puppet::name::Name;
use crate::puppet::resolve::Resolver;

/// Without all of the data, any parameter may have a value.
#[derive(Default)]
pub(in crate::puppet::check) struct ClassData<'e>(Option<&'e Hiera>);

impl<'e> ClassData<'e> {
    pub(in crate::puppet::check) fn new(resolver: &'e Resolver) -> Self {
        let layout = &resolver.code.layout;
        let is_whole = |hiera: &&Hiera| {
            let is_awaited = |uninstalled: &Uninstalled| {
                uninstalled.may_add_files()
                    && hiera.layers.iter().any(|layer| may_grow(layout, uninstalled, layer))
            };
            // The data for a module's checkout is in the sites that use it.
            layout.checkout.is_none() && layout.uninstalled().is_ok_and(|it| !is_awaited(it))
        };
        Self(resolver.hiera_seen().filter(is_whole))
    }

    pub(super) fn may_give(&self, class: &str, parameter: &str) -> bool {
        self.may_have(&[class, "::", parameter].concat())
    }

    pub(in crate::puppet::check) fn may_have(&self, key: &str) -> bool {
        self.is_partial(key) || self.0.is_some_and(|hiera| hiera.has(key))
    }

    /// Whether some of the data for a class may be out of sight.
    pub(super) fn is_partial(&self, class: &str) -> bool {
        self.0.is_none_or(|hiera| hiera.is_open(Name::new(class).head()))
    }
}

/// Whether deploying a fresh clone may add to the data of a layer.
fn may_grow(layout: &Layout, uninstalled: &Uninstalled, layer: &Layer) -> bool {
    let root = layout.files.root();
    let is_in_a_module = |place: &Path| {
        let overlaps = |entry: &Path| place.starts_with(entry) || entry.starts_with(place);
        layout.modulepath.iter().any(|entry| overlaps(&entry.path))
    };
    // Secrets are often kept out of the repository, in a file or a folder that a deploy puts there.
    let is_absent = |path: &Path| !matches!(layout.files.file_type(path), Ok(Some(_)));
    let is_kept_out = |place: &Path| {
        let top = place.strip_prefix(root).ok().and_then(|below| below.iter().next());
        top.is_some_and(|top| is_absent(&root.join(top)))
            || place.extension().is_some() && is_absent(place)
    };
    let is_elsewhere = |place| is_in_a_module(place) || is_kept_out(place);
    layer.places().any(|place| uninstalled.may_fill(place))
        || layer.module.is_none()
            && (layer.config.is_none() && layout.server.hiera_config.is_none()
                || layer.places().any(is_elsewhere))
}
