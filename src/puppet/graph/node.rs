//! One file of the graph, and its edges.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use super::usage::with_includers;
use crate::puppet::error::{Error, Result, unless_lasting};
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, Source};
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{
    DefinitionKind, Guard, Need, Outline, Reference, ReferenceKind, Symbol,
};
use crate::puppet::resolve::{LoaderState, Origin, Resolver};
use crate::puppet::syntax::Location;

/// Where a reference leads.
#[derive(Clone)]
pub(crate) enum Target<'e> {
    /// A loader finds it in this file.
    Resolved(&'e CodeFile),
    Builtin,
    /// No loader finds it, but a file that is running has defined its own functions and aliases.
    OwnFile,
    /// No loader finds it, but a module's manifests and templates run after its `init.pp`, which defines it.
    ModuleInit,
    Missing,
    /// The lookup fails. The edges of one file that meet the same error share it.
    Broken(Arc<Error>),
}

pub(crate) struct Node<'e> {
    pub file: &'e CodeFile,
    /// `None` if the file is not Puppet code.
    pub outline: Result<Option<&'e Outline>, Box<Error>>,
    /// One for each of the outline's symbols, or none if those are not followed.
    targets: Box<[Target<'e>]>,
    /// The references that are no uses of a symbol, with a target for each exact name of code. It
    /// leaves out keys, and the classes that are only looked at and exist.
    pub indirect: Vec<(Reference<'e>, Option<Target<'e>>)>,
    /// The keys that it looks up with no default and no guard, if it has its indirect references.
    pub needed_keys: Vec<(Cow<'e, str>, Location)>,
}

impl<'e> Node<'e> {
    pub(super) fn new(resolver: &'e Resolver, file: &'e CodeFile, with_indirect: bool) -> Self {
        let outline = resolver.code.outline(file).map_err(Box::new);
        let mut node = Self {
            file,
            outline,
            targets: Box::default(),
            indirect: Vec::new(),
            needed_keys: Vec::new(),
        };
        // Plans call functions that only Bolt has, and a generated type is no code of the user's.
        if let Some(outline) = node.code()
            && !matches!(file.area, Area::Plans | Area::Generated)
        {
            let mut target = targets(resolver, file);
            node.targets = outline.symbols().map(&mut target).collect();
            if with_indirect {
                node.add_indirect(resolver, target);
            }
        }
        node
    }

    fn add_indirect(
        &mut self,
        resolver: &'e Resolver,
        mut target: impl FnMut(Symbol<'_>) -> Target<'e>,
    ) {
        // A class has many variables.
        let mut known = HashMap::default();
        for reference in with_includers(resolver, Source::of(self.file).indirect_references()) {
            let Reference { kind: how, need, guard, location, .. } = reference;
            match (how, how.loaded_as(), reference.name.exact()) {
                (ReferenceKind::Key, _, Some(_))
                    if need == Need::Certain && guard == Guard::None =>
                {
                    self.needed_keys.push((reference.name.into_text(), location));
                }
                // The top level of the main manifest is in every catalog, as `Class['main']`.
                (ReferenceKind::Key | ReferenceKind::Word | ReferenceKind::Test, ..)
                | (ReferenceKind::ClassReference, _, Some("main")) => {}
                (_, Some(kind), Some(name)) => {
                    let found = known.entry((kind, reference.name.clone()));
                    let found = found.or_insert_with(|| target(Symbol { kind, name })).clone();
                    if matches!(how, ReferenceKind::Code(_)) || matches!(found, Target::Missing) {
                        self.indirect.push((reference, Some(found)));
                    }
                }
                _ => self.indirect.push((reference, None)),
            }
        }
    }

    /// Each symbol, in the order of its first use.
    pub(crate) fn edges(&self) -> impl Iterator<Item = (Symbol<'e>, &Target<'e>)> {
        Source::of(self.file).outline.symbols().zip(&self.targets)
    }

    pub(crate) fn edge_count(&self) -> usize {
        self.targets.len()
    }

    /// The edge for the outline's symbol of this number.
    pub(crate) fn edge(&self, number: usize) -> Option<(Symbol<'e>, &Target<'e>)> {
        let target = self.targets.get(number)?;
        Some((self.code()?.symbol(number), target))
    }

    /// Its outline, if it is Puppet code that can be read and parsed.
    pub(crate) fn code(&self) -> Option<&'e Outline> {
        *self.outline.as_ref().ok()?
    }
}

/// Tells where the names of `file` lead.
fn targets<'e>(resolver: &'e Resolver, file: &'e CodeFile) -> impl FnMut(Symbol<'_>) -> Target<'e> {
    let loader = resolver.private_loader(file.module.as_deref());
    let mut errors: Vec<Arc<Error>> = Vec::new();
    let mut shared =
        move |error: Error| match errors.binary_search_by(|it| it.key().cmp(&error.key())) {
            Ok(known) => Arc::clone(&errors[known]),
            Err(place) => {
                errors.insert(place, Arc::new(error));
                Arc::clone(&errors[place])
            }
        };
    move |symbol| {
        let found = loader.clone().and_then(|loader| target_of(resolver, loader, file, symbol));
        found.unwrap_or_else(|error| Target::Broken(shared(error)))
    }
}

fn target_of<'e>(
    resolver: &'e Resolver,
    loader: &'e LoaderState,
    file: &CodeFile,
    Symbol { kind, name }: Symbol<'_>,
) -> Result<Target<'e>> {
    match resolver.resolve(loader, kind, name)? {
        Some(Origin::File(found)) => return Ok(Target::Resolved(found)),
        Some(Origin::Builtin) => return Ok(Target::Builtin),
        None if !matches!(kind, Kind::Function | Kind::Type) => return Ok(Target::Missing),
        None => {}
    }
    let (code, name) = (&resolver.code, Name::new(name));
    if code
        .read(file)?
        .defines(kind, name)
        .is_some_and(|it| it.kind != DefinitionKind::TypeSetMember)
    {
        return Ok(Target::OwnFile);
    }
    if let Some(root) =
        loader.root.as_deref().filter(|_| matches!(file.area, Area::Manifests | Area::Templates))
        && let Some(init) = code.table(root, Area::Manifests)?.init()
        && let Some(init) = unless_lasting(code.read(init))?
        && init.fault.is_none()
        && init.defines(kind, name).is_some()
    {
        return Ok(Target::ModuleInit);
    }
    Ok(Target::Missing)
}
