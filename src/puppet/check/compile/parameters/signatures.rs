//! The parameters of the definitions and templates that a check meets, read once for each file.

use foldhash::HashMap;
use once_cell::race::OnceBox;

use crate::KeyedRegistry;
use crate::puppet::check::compile::Rules;
use crate::puppet::explain::Spelling;
use crate::puppet::load::{CodeFile, FileId};
use crate::puppet::name::{Kind, normalize};
use crate::puppet::outline::{Dispatch, Parameter, Signature};
use crate::puppet::resolve::Resolver;

/// How many of one definition's bad defaults are judged where it is used.
const MOST_BAD_DEFAULTS: usize = 16;

/// What has parameters. A template or a generated type counts as a function with no name.
#[derive(Clone, Copy)]
pub(in crate::puppet::check::compile) struct Subject<'e> {
    pub kind: Kind,
    pub name: &'e str,
    pub file: &'e CodeFile,
    pub line: u32,
}

impl Subject<'_> {
    pub(in crate::puppet::check::compile) fn whereabouts(self, resolver: &Resolver) -> String {
        let path = resolver.code.relative(&self.file.path).display();
        format!("its parameters are at {path}:{}", self.line)
    }

    /// Whether anything but a declaration may give a parameter its value.
    pub(super) fn may_be_supplied(self, rules: &Rules<'_, '_>, parameter: &str) -> bool {
        match (rules.amendments, self.kind) {
            (Some(amendments), Kind::Class) => amendments.data.may_give(self.name, parameter),
            (Some(amendments), Kind::Resource) => amendments.may_give(self.name, parameter),
            _ => false,
        }
    }
}

pub(in crate::puppet::check::compile) struct Parameters<'e> {
    pub subject: Subject<'e>,
    signature: Signature<'e>,
    /// Most classes are only included, and never need this.
    by_name: OnceBox<HashMap<&'e str, Parameter<'e>>>,
    dispatch: OnceBox<Dispatch<'e>>,
    /// The required ones that nothing outside a declaration can supply, in their order.
    pub needed: Vec<&'e str>,
    /// The same of the first few whose defaults are not of their types, each with why.
    pub bad_defaults: Vec<(&'e str, String)>,
}

impl<'e> Parameters<'e> {
    fn new(rules: &Rules<'_, 'e>, subject: Subject<'e>, signature: Signature<'e>) -> Self {
        let (mut needed, mut bad_defaults) = (Vec::new(), Vec::new());
        for parameter in signature.parameters() {
            let is_unsupplied = || !subject.may_be_supplied(rules, parameter.name);
            if parameter.required {
                needed.extend(is_unsupplied().then_some(parameter.name));
            } else if let Some(why) = parameter.default_refusal(rules.types)
                && bad_defaults.len() < MOST_BAD_DEFAULTS
                && is_unsupplied()
            {
                bad_defaults.push((parameter.name, why));
            }
        }
        let (by_name, dispatch) = Default::default();
        Self { subject, signature, by_name, dispatch, needed, bad_defaults }
    }

    /// Whether it fails unless a declaration gives it some value.
    pub(super) fn lacks_values(&self) -> bool {
        !self.needed.is_empty() || !self.bad_defaults.is_empty()
    }

    pub(in crate::puppet::check::compile) fn get(&self, name: &str) -> Option<&Parameter<'e>> {
        let all = || {
            let all: Vec<_> = self.signature.parameters().map(|it| (it.name, it)).collect();
            Box::new(HashMap::from_iter(all))
        };
        self.by_name.get_or_init(all).get(name)
    }

    pub(in crate::puppet::check::compile) fn names(&self) -> impl Iterator<Item = &'e str> {
        self.signature.parameters().map(|it| it.name)
    }

    pub(in crate::puppet::check::compile) fn dispatch(&self) -> &Dispatch<'e> {
        self.dispatch.get_or_init(|| Box::new(Dispatch::new(self.signature.parameters())))
    }
}

/// The one of `names` that is most like `name`.
pub(in crate::puppet::check::compile) fn closest<'n>(
    name: &str,
    names: impl Iterator<Item = &'n str>,
) -> Option<&'n str> {
    let spelling = Spelling::new(name);
    names.filter_map(|it| Some((spelling.distance(it)?, it))).min().map(|(_, name)| name)
}

#[derive(Default)]
pub(in crate::puppet::check::compile) struct Signatures<'e> {
    by_file: KeyedRegistry<FileId, HashMap<&'e str, Parameters<'e>>>,
    classes: KeyedRegistry<str, Option<&'e CodeFile>>,
}

impl<'e> Signatures<'e> {
    /// The parameters of a definition that a lookup has found in `file`.
    pub(in crate::puppet::check::compile) fn get(
        &self,
        rules: &Rules<'_, 'e>,
        file: &'e CodeFile,
        kind: Kind,
        name: &str,
    ) -> Option<&Parameters<'e>> {
        let outline = file.loaded()?.outline()?;
        let of_definition = |signature: Signature<'e>| {
            let definition = outline.definition(signature.definition);
            Some((
                definition.kind.supplies()?,
                definition.name,
                definition.position.line,
                signature,
            ))
        };
        let read = || {
            let header = outline.header().map(|it| (Kind::Function, "", 1, it));
            let mut all =
                Vec::from_iter(outline.signatures().filter_map(of_definition).chain(header));
            // A function may have the name of a class, which then comes later and replaces it.
            all.sort_by_key(|it| it.0 != Kind::Function);
            let entry = |(kind, name, line, it)| {
                (name, Parameters::new(rules, Subject { kind, name, file, line }, it))
            };
            all.into_iter().map(entry).collect()
        };
        self.by_file
            .get_or_init(&file.id, read)
            .ok()?
            .get(name)
            .filter(|it| it.subject.kind == kind)
    }

    /// Those of a template or a generated type that has been read.
    pub(in crate::puppet::check::compile) fn header(
        &self,
        rules: &Rules<'_, 'e>,
        file: &'e CodeFile,
    ) -> Option<&Parameters<'e>> {
        self.get(rules, file, Kind::Function, "")
    }

    /// A lookup that fails is reported elsewhere.
    pub(in crate::puppet::check::compile) fn of_class(
        &self,
        rules: &Rules<'_, 'e>,
        name: &str,
    ) -> Option<&Parameters<'e>> {
        let resolver = rules.resolver;
        let find = || {
            Some(
                &**resolver
                    .resolve(resolver.private_loader(None).ok()?, Kind::Class, name)
                    .ok()??
                    .file()?,
            )
        };
        let file =
            (*self.classes.get_or_init(name, || (normalize(name) == name).then(find)?).ok()?)?;
        self.get(rules, file, Kind::Class, name)
    }
}
