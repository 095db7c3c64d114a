//! The code that resource defaults reach. They hold in their own scope, in every class and defined
//! type that is declared from there, and in the classes that inherit any of those.

use foldhash::{HashMap, HashSet};

use super::{CODE_AND_TEMPLATES, Site};
use crate::puppet::graph::usage::with_includers;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, FileId, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::ReferenceKind;

impl<'e> Site<'e> {
    /// Whether the code of `file` may run under defaults that keep a `file` from existing.
    pub(super) fn is_under_file_defaults(&self, file: &CodeFile) -> bool {
        let reach = || self.may_run_within(self.with_file_defaults().collect());
        self.under_file_defaults.get_or_init(reach).as_ref().is_none_or(|it| it.contains(&file.id))
    }

    /// The files whose scopes may lie within those of `pending`. `None` if any may.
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
