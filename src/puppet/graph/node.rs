//! One file of the graph, and its edges.

use std::sync::Arc;

use foldhash::HashMap;

use super::references::with_includers;
use crate::puppet::error::{Error, Result, unless_lasting};
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{DefinitionKind, Outline, Reference, ReferenceKind, Symbol};
use crate::puppet::resolve::{LoaderState, Origin, Resolver};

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
}

impl<'e> Node<'e> {
    pub(super) fn new(resolver: &'e Resolver, file: &'e CodeFile, with_indirect: bool) -> Self {
        let outline = resolver.code.outline(file).map_err(Box::new);
        // Plans call functions that only Bolt has, and a generated type is no code of the user's.
        let is_followed = !matches!(file.area, Area::Plans | Area::Generated);
        let (targets, indirect) = match outline {
            Ok(Some(outline)) if is_followed => {
                let mut target = targets(resolver, file);
                let direct = outline.symbols().map(&mut target).collect();
                (
                    direct,
                    if with_indirect {
                        indirect(resolver, file, outline, target)
                    } else {
                        Vec::new()
                    },
                )
            }
            _ => Default::default(),
        };
        Self { file, outline, targets, indirect }
    }

    /// Each symbol, in the order of its first use.
    pub(crate) fn edges(&self) -> impl Iterator<Item = (Symbol<'e>, &Target<'e>)> {
        self.code().into_iter().flat_map(|outline| outline.symbols().zip(&self.targets))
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

fn indirect<'e>(
    resolver: &'e Resolver,
    file: &'e CodeFile,
    outline: &'e Outline,
    mut target: impl FnMut(Symbol<'_>) -> Target<'e>,
) -> Vec<(Reference<'e>, Option<Target<'e>>)> {
    // A class has many variables.
    let mut known = HashMap::default();
    let edge = |reference: Reference<'e>| {
        let target = match (reference.kind, reference.kind.loaded_as().zip(reference.name.exact()))
        {
            (ReferenceKind::Key, _) => return None,
            // The top level of the main manifest is in every catalog, as `Class['main']`.
            (ReferenceKind::ClassReference, Some((_, "main"))) => return None,
            (_, Some((kind, name))) => known
                .entry((kind, reference.name.clone()))
                .or_insert_with(|| target(Symbol { kind, name })),
            (_, None) => return Some((reference, None)),
        };
        let is_wanted =
            matches!(reference.kind, ReferenceKind::Code(_)) || matches!(target, Target::Missing);
        is_wanted.then(|| (reference, Some(target.clone())))
    };
    with_includers(resolver, outline.indirect_references(file.module.as_deref()))
        .filter_map(edge)
        .collect()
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
