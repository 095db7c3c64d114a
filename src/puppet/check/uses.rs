//! The uses of names in the checked code. How a name is spelt makes no difference here.

use std::iter;

use super::finding::{Code, Finding, Place, counted};
use super::findings::Findings;
use super::quote::Lines;
use super::selection::Judged;
use super::{Check, Severity};
use crate::puppet::graph::Target;
use crate::puppet::load::FileId;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{
    DefinitionKind, Guard, Need, Outline, Reference, ReferenceKind, Symbol,
};
use crate::puppet::syntax::Location;

pub(super) const UNDEF_ON_7: &str = "Puppet 7 takes the variable for `undef`, and Puppet 8 fails";

/// One use of a name.
#[derive(Clone)]
pub(super) struct NameUse<'a, 'e> {
    pub file: &'a Judged<'a, 'e>,
    pub symbol: Symbol<'a>,
    pub reference: Reference<'e>,
    pub target: &'a Target<'e>,
    /// The name of a type as its author wrote it. An outline keeps `RedHat` in lower case.
    written: Option<String>,
}

/// The uses of the names that are `wanted` and not ignored, by file and in source order. So uses
/// that share a finding are shown at the first.
pub(super) fn find<'a, 'e>(
    check: &'a Check<'a, 'e>,
    wanted: impl Fn(&Judged<'_, 'e>, Symbol<'_>, ReferenceKind, &Target<'e>) -> bool + Copy,
) -> impl Iterator<Item = NameUse<'a, 'e>> {
    let is_wanted = move |file: &Judged<'_, 'e>, symbol: Symbol<'_>, kind, target: &Target<'e>| {
        wanted(file, symbol, kind, target) && !check.ignored.matches(symbol.name)
    };
    let numbers = move |file: &'a Judged<'a, 'e>| {
        let edges = file.node.edges().enumerate();
        let edges = edges
            .filter(move |(_, (it, to))| is_wanted(file, *it, ReferenceKind::Code(it.kind), to));
        edges.map(|(number, _)| number)
    };
    let indirect_uses = move |file: &'a Judged<'a, 'e>| {
        file.node.indirect.iter().filter_map(move |(reference, target)| {
            let target = target.as_ref().filter(|it| !matches!(it, Target::Resolved(_)))?;
            let symbol =
                Symbol { kind: reference.kind.loaded_as()?, name: reference.name.exact()? };
            (reference.need >= Need::Likely && is_wanted(file, symbol, reference.kind, target))
                .then(|| NameUse {
                    file,
                    symbol,
                    reference: reference.clone(),
                    target,
                    written: None,
                })
        })
    };
    let has_any = move |file: &&'a Judged<'a, 'e>| {
        numbers(file).next().is_some() || indirect_uses(file).next().is_some()
    };
    check.files.iter().filter(has_any).flat_map(move |file| {
        let mut direct = direct_uses(file, numbers(file).collect()).peekable();
        let mut indirect = indirect_uses(file).peekable();
        let mut lines = None;
        iter::from_fn(move || {
            let next = indirect.peek().map(|it| it.reference.location.position);
            let is_first = |it: &NameUse<'_, '_>| {
                next.is_none_or(|next| it.reference.location.position <= next)
            };
            let mut used = direct.next_if(is_first).or_else(|| indirect.next())?;
            if used.symbol.kind == Kind::Type {
                let read =
                    || Lines::read(check.resolver.code.files(), &file.node.file.path, u32::MAX);
                used.written = used.written_in(lines.get_or_insert_with(read));
            }
            Some(used)
        })
    })
}

/// The uses of the symbols that have these `numbers`, which are sorted.
fn direct_uses<'a, 'e>(
    file: &'a Judged<'a, 'e>,
    numbers: Vec<usize>,
) -> impl Iterator<Item = NameUse<'a, 'e>> {
    let is_own_entry = type_set_entries(file.source.outline);
    file.source.outline.direct_references().filter_map(move |reference| {
        let number = reference.symbol.filter(|it| numbers.binary_search(it).is_ok())?;
        let (symbol, target) = file.node.edge(number)?;
        let used = NameUse { file, symbol, reference, target, written: None };
        (!is_own_entry(&used.reference)).then_some(used)
    })
}

/// Tells whether a reference in a type set is to one of its entries, which go by short names there.
fn type_set_entries(outline: &Outline) -> impl Fn(&Reference<'_>) -> bool {
    let entries = outline.definitions().filter(|definition| definition.kind.is_entry());
    let mut names: Vec<_> = entries.filter_map(|entry| entry.name.rsplit("::").next()).collect();
    names.sort_unstable();
    let sets: Vec<_> =
        outline.definitions().filter(|it| it.kind == DefinitionKind::TypeSet).collect();
    move |reference| {
        let position = reference.location.position;
        reference.kind == ReferenceKind::Code(Kind::Type)
            && sets[..sets.partition_point(|set| set.position <= position)]
                .last()
                .is_some_and(|set| position < set.end)
            && names.binary_search(&Name::new(reference.name.prefix()).head()).is_ok()
    }
}

impl<'a, 'e> NameUse<'a, 'e> {
    fn written_in(&self, lines: &Lines) -> Option<String> {
        let Location { position, length } = self.reference.location;
        let line = lines.get(position.line)?;
        let from_column = line.chars().skip((position.column as usize).saturating_sub(1));
        let text: String = from_column.take(length as usize).collect();
        let name = text.trim_start_matches("::");
        name.eq_ignore_ascii_case(self.symbol.name).then(|| name.to_owned())
    }

    pub(super) fn place(&self) -> Place<'e> {
        Place::in_code(self.file.source, self.reference.location)
    }

    pub(super) fn spelling(&self) -> String {
        self.written.clone().unwrap_or_else(|| self.symbol.kind.spell(self.symbol.name))
    }

    /// Such as `class 'web'`.
    pub(super) fn noun(&self) -> String {
        format!("{} '{}'", self.symbol.kind.noun(), self.spelling())
    }

    /// Whether it runs only if the name exists. A test of a module's presence guards all of its
    /// names, but not a misspelt one.
    pub(super) fn is_guarded(&self, check: &Check<'_, '_>) -> bool {
        let module = || check.resolver.module(Name::new(self.symbol.name).head());
        match self.reference.guard {
            Guard::None => false,
            Guard::Module => !matches!(module(), Ok(Some(_))),
            Guard::Name => true,
        }
    }

    /// Why a compile may not fail if nothing has the name.
    pub(super) fn doubt(&self, check: &Check<'_, 'e>) -> Option<&'static str> {
        let Reference { kind, need, setting, location, .. } = &self.reference;
        let file = self.file.source.file;
        Some(match kind {
            ReferenceKind::Variable if check.site.is_for_puppet_7() => UNDEF_ON_7,
            ReferenceKind::Deferred => {
                "the catalog compiles, and the agent fails unless it has the function from elsewhere"
            }
            ReferenceKind::ClassReference if *need < Need::Certain => {
                "the compile fails if this relationship comes to hold for a resource in the catalog"
            }
            _ if *need < Need::Certain => "the compile fails if this name comes to be used",
            _ if setting.as_ref().is_some_and(|it| check.site.may_override(file, it)) => {
                "the compile fails unless an override or a collector replaces this attribute"
            }
            _ => return self.file.doubt(check.site, *location),
        })
    }

    /// Whether its code is disabled, or the baseline holds it.
    pub(super) fn is_excused(
        &self,
        severity: Severity,
        code: Code,
        out: &mut Findings<'_>,
    ) -> bool {
        out.excuses(severity, code, &self.file.source.file.path, self.symbol)
    }

    /// A finding at this use, which has been matched against the baseline.
    pub(super) fn finding<'f>(
        &self,
        severity: Severity,
        code: Code,
        message: String,
    ) -> Finding<'f> {
        let finding = Finding::new(severity, code, self.place(), message).without_subject();
        finding.reference(self.symbol.kind, self.symbol.name, 1)
    }
}

/// Uses that share a cause, and so one finding. They are added file by file.
pub(super) struct Uses<'a, 'e> {
    pub first: NameUse<'a, 'e>,
    pub count: usize,
    files: usize,
    last_file: Option<FileId>,
}

impl<'a, 'e> Uses<'a, 'e> {
    /// It counts no use until the first is added too.
    pub(super) fn starting_at(first: &NameUse<'a, 'e>) -> Self {
        Self { first: first.clone(), count: 0, files: 0, last_file: None }
    }

    pub(super) fn add(&mut self, used: &NameUse<'_, '_>) {
        let file = Some(used.file.source.file.id);
        self.count += 1;
        self.files += usize::from(self.last_file != file);
        self.last_file = file;
    }

    /// Such as `3 uses in 2 files`.
    pub(super) fn extent(&self) -> String {
        format!("{} in {}", counted(self.count, "use"), counted(self.files, "file"))
    }

    /// A finding at the first use, whose message ends with their extent.
    pub(super) fn finding<'f>(
        &self,
        severity: Severity,
        code: Code,
        message: String,
    ) -> Finding<'f> {
        let mut finding =
            self.first.finding(severity, code, format!("{message} ({})", self.extent()));
        finding.diagnostic.uses = self.count;
        finding
    }
}
