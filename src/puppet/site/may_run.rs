//! The code that other code may run, under any condition.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{CODE_AND_TEMPLATES, Resolution, Site};
use crate::puppet::graph::usage::{NameKind, READ_AT_EACH_CALL, with_includers};
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, FileId, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::{Reference, ReferenceKind};
use crate::puppet::syntax::Position;

impl<'e> Site<'e> {
    /// Whether the code of `file` may run under defaults that keep a `file` from existing.
    pub(super) fn is_under_file_defaults(&self, file: &CodeFile) -> bool {
        let reach = || self.may_run_within(self.with_file_defaults().collect());
        self.answers
            .under_file_defaults
            .get_or_init(reach)
            .as_ref()
            .is_none_or(|it| it.contains(&file.id))
    }

    /// Whether the definition round `target` may have run by the time that code gets to `at`, as far
    /// as the code before that shows. `None` if a name is not known, or `room` is used up.
    pub(crate) fn may_run_before(
        &self,
        (source, at): (Source<'e>, Position),
        (target, within): (Source<'e>, Position),
        room: &mut usize,
    ) -> Option<bool> {
        let target = (target.file.id, self.enclosing(target, within));
        // Each has a file, the definitions there whose code counts, and where it stops counting.
        let mut pending = vec![(source, self.enclosing(source, at), Some(at))];
        if self.runs_first(source, at) {
            let is_in_node = !pending[0].1.is_empty();
            let main = self.files(&[Area::Main]).iter();
            let others = main.filter(|it| is_in_node || it.file.id != source.file.id);
            pending.extend(others.map(|it| (*it, 0..0, None)));
        }
        let mut seen = HashSet::default();
        let mut is_known = true;
        while let Some((source, definitions, end)) = pending.pop() {
            for reference in
                with_includers(self.resolver, source.outline.references(source.module()))
            {
                *room = room.checked_sub(1)?;
                let position = reference.location.position;
                if end.is_some_and(|end| end <= position)
                    || self.enclosing(source, position) != definitions
                {
                    continue;
                }
                let Some(runs) = self.run_by(source, &reference) else {
                    is_known = false;
                    continue;
                };
                for (next, definitions) in runs {
                    let found = (next.file.id, definitions);
                    if found == target {
                        return Some(true);
                    } else if seen.insert(found.clone()) {
                        pending.push((next, found.1, None));
                    }
                }
            }
        }
        is_known.then_some(false)
    }

    /// The code that a reference in `source` runs, as a file and the definitions there. `None` if that
    /// is not known.
    fn run_by(
        &self,
        source: Source<'e>,
        reference: &Reference<'_>,
    ) -> Option<Vec<(Source<'e>, Range<usize>)>> {
        let whole_file = |source: Source<'e>| (source, 0..0);
        match (reference.kind, reference.name.exact()) {
            (ReferenceKind::Code(Kind::Type), _) => Some(Vec::new()),
            // A defined type runs only after the code that declares it.
            (ReferenceKind::Code(Kind::Resource), _) if source.file.area.is_ruby() => {
                Some(Vec::new())
            }
            (ReferenceKind::Code(kind), Some(name)) => match self.definition(kind, name) {
                Some(it) => Some(vec![(it.source, self.enclosing(it.source, it.position))]),
                None => match self.resolve(kind, name) {
                    Resolution::Missing => None,
                    Resolution::File(_) if kind == Kind::Function => {
                        Some(self.ruby_of_function(name).iter().copied().map(whole_file).collect())
                    }
                    _ => Some(Vec::new()),
                },
            },
            (ReferenceKind::Template | ReferenceKind::Epp, Some(name)) => {
                let file = self.ok(self.resolver.template_file(name))?;
                let template = file.and_then(|it| self.ok(self.resolver.code.source(it))?);
                Some(Vec::from_iter(template.map(whole_file)))
            }
            (
                ReferenceKind::Code(_) | ReferenceKind::ClassListKey | ReferenceKind::UnknownCode,
                _,
            ) => None,
            _ => Some(Vec::new()),
        }
    }

    /// The Ruby files that define a function, unless what it declares is read at each of its calls.
    pub(super) fn ruby_of_function(&self, name: &str) -> &[Source<'e>] {
        let files = self.files(&[Area::Library]);
        let by_name = self.answers.ruby_functions.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for &source in files {
                if let Some((NameKind::Function, name)) = source.own_name()
                    && !READ_AT_EACH_CALL.contains(&name)
                    && !name.ends_with("ensure_packages")
                {
                    by_name.entry(name).or_default().push(source);
                }
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The files in which the resource defaults of `pending` may hold: those whose classes and defined
    /// types are declared from there, or inherit any of those. `None` if they may hold in any.
    fn may_run_within(&self, mut pending: Vec<Source<'e>>) -> Option<HashSet<FileId>> {
        if pending.iter().any(|start| start.file.area != Area::Manifests) {
            return None;
        }
        let mut by_parent = HashMap::<_, Vec<_>>::default();
        let mut by_module = HashMap::<_, Vec<_>>::default();
        for &source in self.files(CODE_AND_TEMPLATES) {
            by_module.entry(source.module().unwrap_or_default()).or_default().push(source);
            for parent in source.outline.signatures().filter_map(|it| it.parent) {
                by_parent.entry(parent).or_default().push(source);
            }
        }
        let mut reached = HashSet::default();
        while let Some(source) = pending.pop() {
            if !reached.insert(source.file.id) {
                continue;
            }
            for definition in source.outline.definitions() {
                pending.extend(by_parent.remove(definition.name).unwrap_or_default());
            }
            let references = source.outline.references(source.module());
            for reference in with_includers(self.resolver, references) {
                let kind = match reference.kind {
                    ReferenceKind::Code(kind @ (Kind::Class | Kind::Resource)) => kind,
                    ReferenceKind::ClassListKey => return None,
                    _ => continue,
                };
                if let Some(name) = reference.name.exact() {
                    pending.extend(self.definition(kind, name).map(|it| it.source));
                } else {
                    let (module, _) = reference.name.prefix().split_once("::")?;
                    pending.extend(
                        [module, ""].iter().filter_map(|it| by_module.remove(*it)).flatten(),
                    );
                }
            }
        }
        Some(reached)
    }
}
