//! What a deployed site may have that this copy of it lacks.

use std::path::Path;

use foldhash::HashSet;

use super::Site;
use crate::puppet::builtins;
use crate::puppet::formats::gitignore;
use crate::puppet::fs::path;
use crate::puppet::hiera::Layer;
use crate::puppet::name::{Kind, Name};

impl<'e> Site<'e> {
    /// Whether a module that is not installed could supply a name.
    pub(crate) fn could_install(&self, kind: Kind, name: &str) -> bool {
        self.uninstalled.could_supply(kind, Name::new(name))
    }

    /// Whether a missing class is of a module that Puppet Enterprise brings.
    pub(crate) fn is_of_enterprise(&self, class: &str) -> bool {
        let name = Name::new(class);
        builtins::is_of_enterprise(Kind::Class, name)
            && matches!(self.ok(self.resolver.module(name.head())), Some(None))
    }

    /// Whether data that is out of sight may give any key a value, though the site seems whole: that
    /// of a global layer which is not known, or of a level whose files git ignores.
    pub(crate) fn may_hide_data(&self) -> bool {
        let is_any_ignored = || {
            let layers = self.hiera.layers.iter().filter(|it| it.module.is_none());
            layers.flat_map(Layer::missing_files).any(|it| self.is_ignored_by_git(&it))
        };
        self.hiera.may_lack_global() || *self.answers.has_ignored_data.get_or_init(is_any_ignored)
    }

    /// Whether git ignores a missing file of a module, and not the whole module, as it does one that
    /// r10k installs. The file is then taken for a secret that only the server has.
    pub(crate) fn may_be_secret(&self, module: &str, file: &Path) -> bool {
        let Some(Some(module)) = self.ok(self.layout.module(module)) else { return false };
        self.is_ignored_by_git(file) && !self.is_ignored_by_git(&module.directory.join("manifests"))
    }

    /// The modules with a level of data that has no file here, and that may be a secret.
    fn with_secret_data(&self) -> &HashSet<&'e str> {
        self.answers.with_secret_data.get_or_init(|| {
            let has_secret =
                |it: &&Layer| it.missing_files().any(|file| self.may_be_secret(it.name(), &file));
            self.hiera.layers.iter().filter(has_secret).map(Layer::name).collect()
        })
    }

    /// Whether a `.gitignore` of the environment names a path, or a folder above it.
    fn is_ignored_by_git(&self, file: &Path) -> bool {
        let files = &self.layout.files;
        let mut folders = file.ancestors().skip(1).take_while(|it| it.starts_with(files.root()));
        folders.any(|folder| {
            let list = folder.join(".gitignore");
            let list = files.present_type(&list).and_then(|_| files.read(&list).ok());
            let below = path::slashed(file.strip_prefix(folder).unwrap_or(file));
            list.is_some_and(|list| gitignore::ignores(&String::from_utf8_lossy(&list), &below))
        })
    }

    /// Whether some of the data for a key, or for the parameters of a class, may be out of sight.
    pub(crate) fn may_lack_data(&self, name: &str) -> bool {
        let may_gain_data = || {
            // The data for a module's checkout is in the sites that use it.
            self.layout.checkout.is_some()
                || self.uninstalled.may_add_files()
                    && self.hiera.layers.iter().any(|layer| self.may_grow(layer))
        };
        let module = Name::new(name).head();
        *self.answers.may_gain_data.get_or_init(may_gain_data)
            || self.hiera.is_open(module)
            || self.with_secret_data().contains(module)
    }

    /// Whether deploying a fresh clone may add to the data of a layer.
    fn may_grow(&self, layer: &Layer) -> bool {
        let layout = self.layout;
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
        layer.places().any(|place| self.uninstalled.may_fill(place))
            || layer.module.is_none()
                && (layer.config.is_none() && layout.server.hiera_config.is_none()
                    || layer.places().any(is_elsewhere))
    }
}
