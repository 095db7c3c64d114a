//! What a name leads to, and the parameters and variables of each definition.

use std::iter;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use once_cell::sync::OnceCell;

use super::Site;
use crate::KeyedRegistry;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, FileId, Source};
use crate::puppet::name::{Kind, Name, split_key};
use crate::puppet::outline::{
    DefinitionKind, Dispatch, EnclosingDefinitions, Parameter, Reference, Scope, Signature,
};
use crate::puppet::resolve::Origin;
use crate::puppet::syntax::Position;

/// How many of one definition's bad defaults are judged where it is used.
const MAX_BAD_DEFAULTS: usize = 16;
/// A class with more ancestors than this may have any variable, and so may one in a cycle.
const MAX_ANCESTORS: usize = 32;
/// Only this much of a name is tried as a manifest's name, which keeps the work linear.
const MAX_PREFIX: usize = 128;

/// Where the environment's own code finds a name.
#[derive(Clone, Copy)]
pub(crate) enum Resolution<'e> {
    File(&'e CodeFile),
    Builtin,
    Missing,
    /// The lookup fails, which is reported for the file that is at fault.
    Broken,
}

#[derive(Default)]
pub(super) struct Definitions<'e> {
    classes: KeyedRegistry<str, Resolution<'e>>,
    resources: KeyedRegistry<str, Resolution<'e>>,
    functions: KeyedRegistry<str, Resolution<'e>>,
    enclosing: KeyedRegistry<FileId, EnclosingDefinitions>,
    /// Sorted by their [keys](Definition::key).
    by_file: KeyedRegistry<FileId, Vec<Definition<'e>>>,
}

/// A class, a defined type or a function. An EPP template with parameters, or a generated resource
/// type, counts as a function with no name.
pub(crate) struct Definition<'e> {
    pub kind: Kind,
    pub name: &'e str,
    pub source: Source<'e>,
    pub position: Position,
    pub signature: Signature<'e>,
    /// The variables of a class.
    pub scope: Option<Scope<'e>>,
    parameters: OnceCell<Parameters<'e>>,
    unsupplied: OnceCell<Vec<&'e str>>,
    variables: OnceCell<HashSet<&'e str>>,
    dispatch: OnceCell<Dispatch<'e>>,
    bad_defaults: OnceCell<Vec<(&'e str, String)>>,
}

struct Parameters<'e> {
    all: Vec<Parameter<'e>>,
    by_name: HashMap<&'e str, usize>,
    required: Vec<&'e str>,
}

impl<'e> Site<'e> {
    /// Where a class, a resource type or a function is found. `name` must be in lower case.
    pub(crate) fn resolve(&self, kind: Kind, name: &str) -> Resolution<'e> {
        let known = match kind {
            Kind::Class => &self.answers.definitions.classes,
            Kind::Function => &self.answers.definitions.functions,
            _ => &self.answers.definitions.resources,
        };
        let found = known.get_or_init(name, || self.search(kind, name));
        found.copied().unwrap_or(Resolution::Broken)
    }

    /// Where a name of any kind is found. The answer is not kept.
    pub(crate) fn search(&self, kind: Kind, name: &str) -> Resolution<'e> {
        let loader = self.resolver.private_loader(None);
        match self.ok(loader.and_then(|loader| self.resolver.resolve(loader, kind, name))) {
            Some(Some(Origin::File(file))) => Resolution::File(file),
            Some(Some(Origin::Builtin)) => Resolution::Builtin,
            Some(None) => Resolution::Missing,
            None => Resolution::Broken,
        }
    }

    /// The indexes of the innermost definition round a position, which are none at a file's top level.
    pub(crate) fn enclosing(&self, source: Source<'_>, at: Position) -> Range<usize> {
        let build = || EnclosingDefinitions::new(source.outline);
        let all = self.answers.definitions.enclosing.get_or_init(&source.file.id, build);
        all.map_or(0..0, |it| it.at(at))
    }

    /// The innermost class, defined type or function round a position.
    pub(super) fn owner_at(&self, source: Source<'e>, at: Position) -> Option<&Definition<'e>> {
        let owner = source.outline.definition(self.enclosing(source, at).next()?);
        self.definition_in(source.file, owner.kind.supplies()?, owner.name)
    }

    /// The parameter that is the whole name in a reference, as in `include $helper`, and its owner.
    pub(crate) fn parameter_in(
        &self,
        source: Source<'e>,
        reference: &Reference<'_>,
    ) -> Option<(&Definition<'e>, &Parameter<'e>)> {
        let variable = reference.text.as_ref()?.sole_variable()?;
        if variable.contains("::") {
            return self.parameter(variable.trim_start_matches("::"));
        }
        let owner = self.owner_at(source, reference.location.position)?;
        Some((owner, owner.parameter(variable)?))
    }

    /// The class, defined type or function that Puppet would take for `name`.
    pub(crate) fn definition(&self, kind: Kind, name: &str) -> Option<&Definition<'e>> {
        match self.resolve(kind, name) {
            Resolution::File(file) if !file.area.is_ruby() => self.definition_in(file, kind, name),
            _ => None,
        }
    }

    /// What `file` defines by that name, whether or not Puppet would take it.
    pub(crate) fn definition_in<'a>(
        &'a self,
        file: &'e CodeFile,
        kind: Kind,
        name: &str,
    ) -> Option<&'a Definition<'e>> {
        let by_file = &self.answers.definitions.by_file;
        let read = || {
            let source = self.ok(self.resolver.code.source(file))??;
            by_file.get_or_init(&file.id, || definitions_of(source)).ok()
        };
        let all = by_file.get(&file.id).or_else(read)?;
        all.get(index_of(all, kind, name)?)
    }

    /// The manifest of another name that defines a missing class or type. Puppet asks only that a name
    /// starts with the one that its file's path spells. So `web/conf.pp` may define `web::conf_dir`,
    /// which exists from the moment that the file has been loaded.
    pub(crate) fn manifest_defining(&self, kind: Kind, name: &str) -> Option<&'e CodeFile> {
        let code = &self.resolver.code;
        let defining = |start| {
            let start = Name::new(start);
            let module = self.resolver.module(start.head()).ok()??;
            let file = &**code.file_for(module, Area::Manifests, start).ok()??;
            code.load(file).ok()?.answer_to(kind, Name::new(name)).map(|_| file)
        };
        // Each start that is longer than the module's name is of the same module.
        let head = Name::new(name).head();
        let has_module = matches!(self.resolver.module(head), Ok(Some(_)));
        let longest = if has_module { name.len() } else { head.len() };
        let starts = (1..longest.min(MAX_PREFIX)).filter_map(|end| name.get(..end));
        starts.filter(|start| kind != Kind::Function && !start.ends_with(':')).find_map(defining)
    }

    /// The parameters of an EPP template, or the attributes of a generated resource type.
    pub(crate) fn header(&self, file: &'e CodeFile) -> Option<&Definition<'e>> {
        self.definition_in(file, Kind::Function, "")
    }

    /// The class and the parameter that a key of Hiera gives a value.
    pub(crate) fn parameter(&self, key: &str) -> Option<(&Definition<'e>, &Parameter<'e>)> {
        let (class, name) = split_key(key)?;
        let class = self.definition(Kind::Class, class)?;
        Some((class, class.parameter(name)?))
    }

    /// A class and its ancestors, as far as they are found.
    pub(crate) fn lineage(&self, class: &str) -> impl Iterator<Item = &Definition<'e>> {
        let parent = |it: &&Definition<'e>| self.definition(Kind::Class, it.signature.parent?);
        iter::successors(self.definition(Kind::Class, class), parent).take(MAX_ANCESTORS)
    }

    /// Whether anything but a declaration may give a parameter its value.
    pub(crate) fn may_supply(&self, kind: Kind, owner: &str, parameter: &str) -> bool {
        match kind {
            Kind::Class => self.may_have_key(&[owner, "::", parameter].concat()),
            Kind::Resource => self.declarations().may_give(owner, parameter),
            _ => false,
        }
    }
}

fn definitions_of(source: Source<'_>) -> Vec<Definition<'_>> {
    let mut all = Vec::with_capacity(source.outline.definitions().len());
    let mut add = |kind, name, position, signature| {
        all.push(Definition {
            kind,
            name,
            source,
            position,
            signature,
            scope: None,
            parameters: OnceCell::new(),
            unsupplied: OnceCell::new(),
            variables: OnceCell::new(),
            dispatch: OnceCell::new(),
            bad_defaults: OnceCell::new(),
        });
    };
    for signature in source.outline.signatures() {
        let definition = source.outline.definition(signature.definition);
        if let Some(kind) = definition.kind.supplies() {
            add(kind, definition.name, definition.position, signature);
        }
    }
    if let Some(header) = source.outline.header() {
        add(Kind::Function, "", Position::START, header);
    }
    all.sort_by_key(Definition::key);
    for scope in source.outline.scopes().filter(|it| it.kind == Some(DefinitionKind::Class)) {
        if let Some(index) = index_of(&all, Kind::Class, scope.name) {
            all[index].scope = Some(scope);
        }
    }
    all
}

/// Of several definitions with one kind and name, it finds the last.
fn index_of(sorted: &[Definition<'_>], kind: Kind, name: &str) -> Option<usize> {
    let index = sorted.partition_point(|it| it.key() <= (kind, name)).checked_sub(1)?;
    (sorted[index].key() == (kind, name)).then_some(index)
}

impl<'e> Definition<'e> {
    fn key(&self) -> (Kind, &'e str) {
        (self.kind, self.name)
    }

    fn decoded(&self) -> &Parameters<'e> {
        self.parameters.get_or_init(|| {
            let all: Vec<_> = self.signature.parameters().collect();
            let by_name = all.iter().map(|it| it.name).zip(0..).collect();
            let required = all.iter().filter(|it| it.required).map(|it| it.name).collect();
            Parameters { all, by_name, required }
        })
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&Parameter<'e>> {
        let Parameters { all, by_name, .. } = self.decoded();
        all.get(*by_name.get(name)?)
    }

    /// The names of its parameters, in their order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'e str> {
        self.decoded().all.iter().map(|it| it.name)
    }

    /// The parameters that have no default.
    pub(crate) fn required(&self) -> &[&'e str] {
        &self.decoded().required
    }

    /// The required parameters that only a declaration can give a value.
    pub(crate) fn unsupplied(&self, site: &Site<'e>) -> &[&'e str] {
        self.unsupplied.get_or_init(|| {
            let required = self.required().iter().copied();
            required.filter(|it| !site.may_supply(self.kind, self.name, it)).collect()
        })
    }

    /// Up to 16 parameters whose default has the wrong type, each with its message. Nothing but a
    /// declaration can give them another value.
    pub(crate) fn bad_defaults(&self, site: &Site<'e>) -> &[(&'e str, String)] {
        self.bad_defaults.get_or_init(|| {
            let all = self.decoded().all.iter();
            let bad = all.filter_map(|it| Some((it.name, it.default_refusal(site)?)));
            let in_force = bad.filter(|(name, _)| !site.may_supply(self.kind, self.name, name));
            in_force.take(MAX_BAD_DEFAULTS).collect()
        })
    }

    /// Whether the class itself sets a variable on some branch.
    pub(crate) fn may_set(&self, variable: &str) -> bool {
        let Some(scope) = self.scope else { return true };
        self.variables.get_or_init(|| scope.sets().collect()).contains(variable)
    }

    /// The way to call it as a function.
    pub(crate) fn dispatch(&self) -> &Dispatch<'e> {
        self.dispatch.get_or_init(|| Dispatch::new(self.signature.parameters()))
    }
}
