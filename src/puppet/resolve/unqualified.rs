//! The search for an unqualified name, which any module may supply.

use super::search::{Flow, Observer, Search};
use super::{Plugin, Supplier};
use crate::puppet::fs::FileType;
use crate::puppet::layout::Directory;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeRoot;

const PLUGINS: &str = "Ruby plug-ins";

/// Puppet asks by preference, then by directory, and within a module by area.
type Turn<'e> = (usize, Directory<'e>, Area);

impl<'e, O: Observer<'e>> Search<'e, '_, O> {
    /// `module` is only for showing, and is `*` for every module.
    fn suppliers(&mut self, step: &str, plugin: Plugin, module: &str) -> Flow<&'e [Supplier]> {
        let name = self.name.as_str();
        let present = self.code.layout.modulepath.iter().filter(|entry| entry.listing.is_some());
        let paths = present.flat_map(|entry| {
            let path =
                move |area: &Area| entry.path.join(format!("{module}/{}/{name}.rb", area.folder()));
            plugin.areas().iter().map(path)
        });
        self.observer.tried(step, paths);
        Ok(self.resolver.suppliers(plugin, self.name)?)
    }

    pub(super) fn in_ruby_types(&mut self) -> Flow {
        let suppliers = self.suppliers(PLUGINS, Plugin::ResourceType, "*")?;
        if suppliers.iter().any(|supplier| supplier.file.file_type != FileType::Dangling) {
            self.refuse_main_define()?;
        }
        self.in_any_directory(suppliers.iter())
    }

    /// Takes `suppliers` whether or not their directories are modules that Puppet uses.
    pub(super) fn in_any_directory(
        &mut self,
        suppliers: impl Iterator<Item = &'e Supplier>,
    ) -> Flow {
        for supplier in suppliers.filter(|supplier| supplier.file.file_type != FileType::Dangling) {
            self.code.load(&supplier.file)?;
            self.found(PLUGINS, &supplier.file)?;
        }
        Ok(())
    }

    /// Offers the name to the loader's own module, its dependencies, and then the rest. `namesake`
    /// is the module of that very name, which answers only with its own type set.
    pub(super) fn in_modules(
        &mut self,
        plugin: Plugin,
        namesake: Option<&'e CodeRoot>,
    ) -> Flow<&'e [Supplier]> {
        let (loader, layout) = (self.loader, &self.code.layout);
        let Some(shown) = loader.is_private.then_some("*").or(loader.module()) else {
            return Ok(&[]);
        };
        let suppliers = self.suppliers(&loader.name, plugin, shown)?;

        let turn = |module: &str, directory, area| -> Turn<'e> {
            (loader.preference(module).unwrap_or(usize::MAX), directory, area)
        };
        let mut waiting = namesake.and_then(|root| {
            let directory = layout.copies(root.name().as_bytes()).next()?;
            Some((turn(root.name(), directory, Area::Types), root))
        });
        let is_other = |supplier: &&Supplier| {
            loader.is_private && supplier.module().is_some_and(|it| loader.preference(it).is_none())
        };
        for supplier in
            self.preferred(suppliers)?.into_iter().chain(suppliers.iter().filter(is_other))
        {
            let name = supplier.module().unwrap_or_default();
            let is_earlier = |(its_turn, _): &mut (Turn<'e>, _)| {
                *its_turn < turn(name, supplier.directory(), supplier.file.area)
            };
            if let Some((_, namesake)) = waiting.take_if(is_earlier) {
                self.in_namesake(namesake)?;
            }
            if namesake.is_none_or(|namesake| namesake.name() != name)
                && let Some(module) = self.resolver.module(name)?
            {
                self.code.load(&supplier.file)?;
                self.found(module.name(), &supplier.file)?;
            }
        }
        waiting.map_or(Ok(()), |(_, namesake)| self.in_namesake(namesake))?;
        Ok(suppliers)
    }

    /// Those of `suppliers` that lie in the loader's own module or in a dependency, in that order.
    /// Dropped modules are left out, so that a miss allocates nothing.
    fn preferred(&self, suppliers: &'e [Supplier]) -> Flow<Vec<&'e Supplier>> {
        let (loader, layout) = (self.loader, &self.code.layout);
        let preference = |supplier: &Supplier| loader.preference(supplier.module()?);
        let mut found = Vec::new();
        let mut add = |supplier: &'e Supplier| -> Flow {
            if let Some(module) = supplier.module().filter(|_| preference(supplier).is_some())
                && layout.module(module)?.is_some_and(|module| module.is_usable())
            {
                found.push(supplier);
            }
            Ok(())
        };
        // Going through the shorter list keeps many suppliers from slowing each of many users.
        if suppliers.len() <= loader.preferred.len() {
            suppliers.iter().try_for_each(add)?;
        } else {
            for directory in
                loader.preferred.keys().filter_map(|it| layout.copies(it.as_bytes()).next())
            {
                let from = &suppliers[suppliers.partition_point(|it| it.directory() < directory)..];
                from.iter().take_while(|it| it.directory() == directory).try_for_each(&mut add)?;
            }
        }
        found.sort_by_key(|supplier| preference(supplier));
        Ok(found)
    }
}
