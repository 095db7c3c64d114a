//! The code that other code may run, under any condition.

use foldhash::{HashMap, HashSet};

use super::{CODE_AND_TEMPLATES, Resolution, Site};
use crate::puppet::graph::usage::with_includers;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, FileId, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::ReferenceKind;
use crate::puppet::syntax::Position;

impl<'e> Site<'e> {
    /// Whether the code of `file` may run under defaults that keep a `file` from existing.
    pub(super) fn is_under_file_defaults(&self, file: &CodeFile) -> bool {
        let reach = || self.may_run_within(self.with_file_defaults().collect());
        self.under_file_defaults.get_or_init(reach).as_ref().is_none_or(|it| it.contains(&file.id))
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
                let (kind, name) = match (reference.kind, reference.name.exact()) {
                    (ReferenceKind::Code(Kind::Type), _) => continue,
                    (ReferenceKind::Code(kind), Some(name)) => (kind, name),
                    (ReferenceKind::Code(_) | ReferenceKind::ClassListKey, _) => {
                        is_known = false;
                        continue;
                    }
                    _ => continue,
                };
                let Some(next) = self.definition(kind, name) else {
                    is_known &= !matches!(self.resolve(kind, name), Resolution::Missing);
                    continue;
                };
                let found = (next.source.file.id, self.enclosing(next.source, next.position));
                if found == target {
                    return Some(true);
                } else if seen.insert(found.clone()) {
                    pending.push((next.source, found.1, None));
                }
            }
        }
        is_known.then_some(false)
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
