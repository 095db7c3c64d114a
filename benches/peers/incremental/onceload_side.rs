//! The compiler on live registries.

use std::sync::Arc;

use onceload::{Error, LiveRegistry};

use crate::keys::Key;
use crate::project::{Compiler, File, Package, Parse, Project};

pub struct Registries<K: ?Sized + Key> {
    project: &'static Project<K>,
    files: LiveRegistry<K, File>,
    parses: LiveRegistry<K, Parse>,
    links: LiveRegistry<K, u64>,
    packages: LiveRegistry<Package, u64>,
}

pub type Onceload<K> = Arc<Registries<K>>;

fn parse<K: ?Sized + Key>(this: &Onceload<K>, name: &K) -> Parse {
    let build = |this: &Onceload<K>, name: &K| {
        Ok::<_, Error>(this.project.parse(*this.files.get(name).unwrap()))
    };
    *this.parses.get_or_derive(name, this, build).unwrap()
}

fn link<K: ?Sized + Key>(this: &Onceload<K>, name: &K) -> u64 {
    let build = |this: &Onceload<K>, name: &K| {
        Ok::<_, Error>(this.project.link(parse(this, name), |import| link(this, import)))
    };
    *this.links.get_or_derive(name, this, build).unwrap()
}

impl<K: ?Sized + Key> Compiler<K> for Onceload<K> {
    fn new(project: &'static Project<K>) -> Self {
        let (files, parses, links, packages) = Default::default();
        Arc::new(Registries { project, files, parses, links, packages })
    }

    fn write(&mut self, file: File) {
        self.files.set(self.project.name(file.module), file);
    }

    fn link(&self, module: u32) -> u64 {
        link(self, self.project.name(module))
    }

    fn package(&self, package: Package) -> u64 {
        let build = |this: &Self, package: &Package| {
            let link = |name: &K| link(this, name);
            Ok::<_, Error>(this.project.package(*package, link, |part| this.package(part)))
        };
        *self.packages.get_or_derive(&package, self, build).unwrap()
    }
}
