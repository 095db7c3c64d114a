//! The search for a capitalised name: a resource type, a data type, or a member of a type set.

use std::sync::Arc;

use super::Plugin;
use super::class_table::manifests_loaded_for;
use super::search::{Flow, Observer, Search};
use crate::puppet::error::{Error, Result};
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, CodeRoot, Placed};
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{Definition, DefinitionKind};
use crate::puppet::syntax::Position;

const TYPE_AREAS: [Area; 2] = [Area::DataTypes, Area::Types];

impl<'e, O: Observer<'e>> Search<'e, '_, O> {
    pub(super) fn data_type(&mut self) -> Flow {
        self.in_builtins(Kind::Type)?;
        self.in_main_manifest(Kind::Type)?;

        if !self.name.is_qualified() {
            let generated = self.generated_type()?;
            if let Some(file) = generated
                && self.code.main_manifest()?.find(Kind::Resource, self.name).is_none()
            {
                self.code.load(file)?;
            }
            self.found_generated(generated)?;
            self.in_ruby_types()?;
        }
        self.in_main_manifest(Kind::Resource)?;
        let module = self.module()?;
        self.in_class_table(module, Kind::Resource)?;

        if self.environment_may_have_it() {
            let environment = &self.code.environment;
            self.in_areas(environment, Kind::Type, &TYPE_AREAS)?;
            self.in_parents(environment)?;
        }
        let module = module.filter(|module| self.loader.sees(module.name()));
        if !self.name.is_qualified() {
            return self.in_modules(Plugin::DataType, module).map(drop);
        }
        let Some(module) = module else { return Ok(()) };
        if let Some((_, file)) = self.alias(module, self.name)? {
            self.found(module.name(), file)?;
        }
        self.in_areas(module, Kind::Type, &TYPE_AREAS)?;
        self.in_parents(module)
    }

    /// The type that has the very name of `module`.
    pub(super) fn in_namesake(&mut self, module: &'e CodeRoot) -> Flow {
        let file = self.load_type(module, self.name)?;
        file.map_or(Ok(()), |file| self.found(module.name(), file))
    }

    /// Loads the type at each parent name, the nearest first, and opens those that are type sets.
    fn in_parents(&mut self, root: &'e CodeRoot) -> Flow {
        let (mut name, mut child) = (self.name, None);
        while name.is_qualified() {
            name = name.qualified_parent().unwrap_or_else(|| name.first());
            let file = self.load_type(root, name)?;
            if let Some(file) = file
                && let Some(set) = self.code.read(file)?.alias(name)
                && set.kind == DefinitionKind::TypeSet
            {
                self.in_type_set(root, (set, file), child)?;
            }
            child = file.map(|file| (name, file));
        }
        Ok(())
    }

    /// The file that defines the type `name`: a manifest loaded so far, or else the type's own.
    fn load_type(&mut self, root: &'e CodeRoot, name: Name<'_>) -> Flow<Option<&'e Arc<CodeFile>>> {
        if let Some((_, file)) = self.alias(root, name)? {
            return Ok(Some(file));
        }
        let in_puppet = self.file_for(root, Area::Types, name)?;
        let in_ruby = self.code.file_for(root, Area::DataTypes, name)?;
        let Some(file) = in_ruby.or(in_puppet) else { return Ok(None) };
        let own = self.code.load_as(file, Kind::Type, name)?.alias(name);
        let is_init = root.module.is_some() && !name.is_qualified();
        if is_init && own.is_none_or(|own| own.kind != DefinitionKind::TypeSet) {
            let message =
                format!("the file must define the type set '{}'", Kind::Type.spell(name.as_str()));
            return Err(Error::refused(&file.path, Position::START, message).into());
        }
        let position = own.map_or(Position::START, |own| own.position);
        self.refuse_redefinition(root, name, file, position)?;
        Ok(Some(file))
    }

    /// Defines the members of `set`, of which one may be the answer. `child` is the type that has
    /// just been loaded for a name one segment longer.
    fn in_type_set(
        &mut self,
        root: &'e CodeRoot,
        (set, file): Placed<'e>,
        child: Option<(Name<'_>, &Arc<CodeFile>)>,
    ) -> Flow {
        let manifests = self.manifests_loaded(root)?.map(|manifest| &**manifest);
        self.resolver.clashes.of_members(self.code, (set, file), manifests)?;
        let loaded = self.code.read(file)?;
        let member = |name: Name<'_>| loaded.find(name, |found| found.is_member_of(set.name));
        if let Some((member, other)) = child.and_then(|(name, other)| Some((member(name)?, other)))
        {
            let (name, other) = (Kind::Type.spell(member.name), self.code.relative(&other.path));
            let message = format!("'{name}' is already defined as a type, in {}", other.display());
            return Err(Error::refused(&file.path, member.position, message).into());
        }
        member(self.name).map_or(Ok(()), |_| self.found(root.name(), file))
    }

    /// Fails if `file` may not define the type `name`, because this search has met another.
    fn refuse_redefinition(
        &self,
        root: &'e CodeRoot,
        name: Name<'_>,
        file: &CodeFile,
        position: Position,
    ) -> Result<()> {
        let kind = DefinitionKind::TypeAlias;
        let later =
            Definition { kind, name: name.as_str(), position, end: position, lower_case: true };
        let in_main = self.code.main_manifest()?.type_named(name);
        match in_main.or(self.in_manifests(root, name, |earlier| later.clashes_with(earlier))?) {
            Some((earlier, other)) => {
                Err(later.redefines(&file.path, &earlier, self.code.relative(&other.path)))
            }
            None => later.redefines_builtin(&file.path).map_or(Ok(()), Err),
        }
    }

    /// The alias or type set that the manifests loaded so far have given to the loader of `root`.
    fn alias(&self, root: &'e CodeRoot, name: Name<'_>) -> Result<Option<Placed<'e>>> {
        match root.module {
            Some(_) => self.in_manifests(root, name, DefinitionKind::is_alias),
            None => Ok(self.code.main_manifest()?.find(Kind::Type, name)),
        }
    }

    fn in_manifests(
        &self,
        root: &'e CodeRoot,
        name: Name<'_>,
        wanted: impl Fn(DefinitionKind) -> bool,
    ) -> Result<Option<Placed<'e>>> {
        for file in self.manifests_loaded(root)? {
            if let Some(found) = self.code.read(file)?.find(name, |found| wanted(found.kind)) {
                return Ok(Some((found, file)));
            }
        }
        Ok(None)
    }

    /// The manifests of `root` that this search has loaded in looking for a defined type.
    fn manifests_loaded(
        &self,
        root: &'e CodeRoot,
    ) -> Result<impl Iterator<Item = &'e Arc<CodeFile>>> {
        let table =
            root.module.is_some().then(|| self.code.table(root, Area::Manifests)).transpose()?;
        Ok(table.into_iter().flat_map(|table| manifests_loaded_for(table, self.name, usize::MAX)))
    }
}
