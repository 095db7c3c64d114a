//! How a lookup went, and why a name that was not found is missing.
//!
//! A cause is a hint and never an answer, so an error met on the way only means one hint fewer.
//! Nothing that such an error left incomplete is kept.

mod cause;
mod diagnose;
mod directories;
mod explanation;
mod misplaced;
mod off_modulepath;
mod spelling;
mod stdlib;
mod trace;
mod versions;

pub use cause::Cause;
pub(crate) use directories::OtherDirectories;
pub use explanation::{Explanation, Step};
pub(crate) use spelling::Spelling;
pub(crate) use stdlib::replacement as replacement_in_stdlib_9;

use self::trace::Trace;
use super::layout::area::Area;
use super::load::CodeRoot;
use super::name::{Kind, Name};
use super::resolve::{LoaderState, Plugin, Resolver, search};

/// A name, and who asks for it as what.
#[derive(Clone, Copy)]
pub(crate) struct Question<'e, 'a> {
    pub resolver: &'e Resolver,
    pub loader: &'e LoaderState,
    pub kind: Kind,
    /// It must be normalised.
    pub name: Name<'a>,
}

/// How much work an explanation is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// No steps, and only the causes that take the same time in an environment of any size.
    Quick,
    /// Every cause, and the first few paths of each step.
    Thorough,
    /// Every cause and every path.
    Complete,
}

impl<'e> Question<'e, '_> {
    /// The module of the name's first segment.
    fn module(self) -> Option<&'e CodeRoot> {
        self.resolver.module(self.name.head()).ok().flatten()
    }

    /// About how many names a thorough explanation compares this one with.
    pub(crate) fn cost(self, others: &OtherDirectories) -> usize {
        let Self { resolver, loader, kind, name } = self;
        let code = &resolver.code;
        let roots = [self.module(), loader.root.as_deref(), Some(&code.environment)];
        let areas =
            || Area::of(kind).iter().chain(&[Area::Manifests, Area::Functions, Area::Types]);
        let tables = roots
            .into_iter()
            .flatten()
            .flat_map(|root| areas().flat_map(|&area| code.table(root, area)));
        let plugins = Plugin::of(kind).iter().filter(|_| !name.is_qualified());
        tables.map(|table| table.files().len()).sum::<usize>()
            + plugins
                .flat_map(|&it| resolver.plugins.table(code, it))
                .map(|it| it.names().len())
                .sum::<usize>()
            + code.main_manifest().map_or(0, |main| main.definition_count())
            + loader.dependencies.len()
            + if self.module().is_none() { others.count(code) } else { 0 }
    }
}

/// Looks for a name as a load does, and says how it went and why.
pub(crate) fn explain(
    question: Question<'_, '_>,
    others: &OtherDirectories,
    effort: Effort,
) -> Explanation {
    let Question { resolver, loader, kind, name } = question;
    let mut trace = Trace::new(&resolver.code, effort);
    let searched = search(resolver, loader, kind, name.as_str(), &mut trace);
    let mut explanation = Explanation { steps: trace.steps.into(), ..Explanation::empty() };
    let Some((supplier, origin)) = trace.first else {
        match searched {
            Ok(()) => explanation.causes = diagnose::causes(question, others, effort),
            Err(error) => explanation.error = Some(error),
        }
        return explanation;
    };
    // An error after the find is one that Puppet never gets to.
    let code = &resolver.code;
    if let Some(file) = origin.file() {
        if let Err(refusal) = code.instantiate(file) {
            return Explanation { error: Some(refusal), ..explanation };
        }
        explanation.path = Some(code.relative(&file.path).to_owned());
        explanation.line =
            file.loaded().and_then(|it| it.answer_to(kind, name)).map(|it| it.position.line);
    }
    let hidden = others.in_hidden_copies(question).map(|(_, file)| Some(file));
    let mut seen = foldhash::HashSet::from_iter([explanation.path.clone()]);
    explanation.shadowed =
        trace.later.into_iter().chain(hidden).filter(|it| seen.insert(it.clone())).collect();
    Explanation { supplier: Some(supplier), ..explanation }
}

/// The hint for a missing type that stands alone, where a string could have been meant.
pub(crate) fn bare_word(causes: &[Cause], written: &str) -> Option<Cause> {
    let is_likely = !written.contains(':') && causes.iter().all(Cause::is_a_guess);
    is_likely.then(|| Cause::BareWord { word: Kind::Type.spell(written) })
}

impl Explanation {
    /// With no use to go by, any lone capitalised word that is missing may have been a string.
    pub(crate) fn suspect_bare_word(&mut self, written: &str) {
        if self.supplier.is_none() && self.error.is_none() {
            self.causes.extend(bare_word(&self.causes, written));
        }
    }
}
