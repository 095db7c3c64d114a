//! The parameters of the classes and defined types that a check meets, read once for each file.

use foldhash::{HashMap, HashSet};
use once_cell::race::OnceBox;

use crate::KeyedRegistry;
use crate::puppet::check::compile::Rules;
use crate::puppet::explain::Spelling;
use crate::puppet::load::{CodeFile, FileId};
use crate::puppet::name::Kind;
use crate::puppet::outline::Signature;

/// A class or a defined type.
#[derive(Clone, Copy)]
pub(super) struct Subject<'e> {
    pub kind: Kind,
    pub name: &'e str,
    pub file: &'e CodeFile,
    pub line: u32,
}

pub(super) struct Parameters<'e> {
    pub subject: Subject<'e>,
    signature: Signature<'e>,
    /// Most classes are only included, and never need this.
    names: OnceBox<HashSet<&'e str>>,
    /// The required ones that nothing outside a declaration can supply, in their order.
    pub needed: Vec<&'e str>,
}

impl<'e> Parameters<'e> {
    fn new(rules: &Rules<'_, 'e>, subject: Subject<'e>, signature: Signature<'e>) -> Self {
        let may_be_supplied = |name: &str| match (rules.amendments, subject.kind) {
            (None, _) => false,
            (Some(amendments), Kind::Class) => amendments.data.may_give(subject.name, name),
            (Some(amendments), _) => amendments.may_give(subject.name, name),
        };
        let needed = signature
            .parameters()
            .filter(|it| it.required && !may_be_supplied(it.name))
            .map(|it| it.name)
            .collect();
        Self { subject, signature, names: OnceBox::new(), needed }
    }

    pub(super) fn takes(&self, name: &str) -> bool {
        let names = || {
            let all: Vec<_> = self.signature.parameters().map(|it| it.name).collect();
            Box::new(HashSet::from_iter(all))
        };
        self.names.get_or_init(names).contains(name)
    }

    /// The parameter, or the one of `others`, that is most like `name`.
    pub(super) fn near_miss(&self, name: &str, others: &[&'e str]) -> Option<&'e str> {
        let spelling = Spelling::new(name);
        let names = self.signature.parameters().map(|it| it.name).chain(others.iter().copied());
        let close = names.filter_map(|it| Some((spelling.distance(it)?, it)));
        close.min().map(|(_, name)| name)
    }
}

#[derive(Default)]
pub(in crate::puppet::check::compile) struct Signatures<'e>(
    KeyedRegistry<FileId, HashMap<&'e str, Parameters<'e>>>,
);

impl<'e> Signatures<'e> {
    /// The parameters of a class or a defined type that a lookup has found in `file`.
    pub(super) fn get(
        &self,
        rules: &Rules<'_, 'e>,
        file: &'e CodeFile,
        kind: Kind,
        name: &str,
    ) -> Option<&Parameters<'e>> {
        let outline = file.loaded()?.outline()?;
        let of_signature = |signature: Signature<'e>| {
            let definition = outline.definition(signature.definition);
            let (kind, name) =
                (definition.kind.supplies().filter(|it| *it != Kind::Function)?, definition.name);
            let subject = Subject { kind, name, file, line: definition.position.line };
            Some((name, Parameters::new(rules, subject, signature)))
        };
        let of_file = self
            .0
            .get_or_init(&file.id, || outline.signatures().filter_map(of_signature).collect());
        of_file.ok()?.get(name).filter(|parameters| parameters.subject.kind == kind)
    }
}
