//! Blames a miss on a module that lies elsewhere in the tree than on the modulepath.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use once_cell::sync::OnceCell;

use super::{Cause, Question};
use crate::puppet::error::{Error, unless_lasting};
use crate::puppet::layout::area::Area;
use crate::puppet::layout::unseen::{UnseenModule, is_module};
use crate::puppet::load::CodeRoot;
use crate::puppet::name::Kind;

/// For each unqualified function and resource type of the modules beside the modulepath, the
/// directory of the first that has it.
#[derive(Default)]
pub(super) struct OffModulepath(OnceCell<HashMap<(bool, Vec<u8>), PathBuf>>);

impl OffModulepath {
    pub(super) fn cause(&self, question: Question<'_, '_>) -> Option<Cause> {
        let (code, module) = (&question.resolver.code, question.name.head());
        let (layout, shown) = (&code.layout, |path: &Path| code.relative(path).to_owned());
        let (uninstalled, visible) = (layout.uninstalled().ok()?, layout.module(module).ok()?);
        if !question.kind.belongs_to_a_module(question.name) {
            let supplier = self.supplier(question).or_else(|| {
                uninstalled.off_modulepath(module).filter(|_| question.kind != Kind::Function)
            });
            let moduledir = || {
                Some(Cause::ModuledirOffModulepath {
                    path: shown(uninstalled.unfilled_moduledir.as_ref()?),
                })
            };
            return supplier.map(|it| Cause::OffModulepath { path: shown(it) }).or_else(moduledir);
        }
        if let Some(path) = uninstalled.off_modulepath(module).filter(|_| visible.is_none()) {
            return Some(Cause::OffModulepath { path: shown(path) });
        }
        let is_whole = |directory| {
            layout.files.list(directory).is_ok_and(|it| it.is_some_and(|it| is_module(it)))
        };
        if uninstalled.lists(module) || visible.is_some_and(|it| is_whole(&it.directory)) {
            return None;
        }
        let UnseenModule { path, entry, .. } =
            layout.unseen_modules().ok()?.get(module.as_bytes())?;
        if visible.is_some_and(|it| !path.starts_with(&it.directory)) || !may_supply(question, path)
        {
            return None;
        }
        Some(match entry {
            Some(entry) => {
                Cause::NestedModule { path: shown(path), expected: shown(&entry.join(module)) }
            }
            None => Cause::OffModulepath { path: shown(path) },
        })
    }

    fn supplier(&self, Question { resolver, kind, name, .. }: Question<'_, '_>) -> Option<&Path> {
        let layout = &resolver.code.layout;
        let find_all = || {
            let mut all = HashMap::default();
            let beside = layout.unseen_modules()?.values().filter(|it| it.entry.is_none());
            for module in
                beside.map(|it| &it.path).chain(layout.uninstalled()?.off_modulepath.values())
            {
                for area in [Area::RubyFunctions, Area::LegacyFunctions, Area::RubyTypes] {
                    let folder =
                        unless_lasting(layout.files.descend(module, area.folder()))?.flatten();
                    for file in folder.iter().flat_map(|(_, listing)| listing.entries()) {
                        all.entry((area != Area::RubyTypes, file.name.to_vec()))
                            .or_insert_with(|| module.clone());
                    }
                }
            }
            Ok::<_, Error>(all)
        };
        // This builds listings under their names, which is not done inside a cell.
        let all = self.0.get().or_else(|| find_all().ok().map(|all| self.0.get_or_init(|| all)))?;
        all.get(&(kind == Kind::Function, format!("{}.rb", name.as_str()).into_bytes()))
            .map(|it| &**it)
    }
}

/// Another environment has `manifests` too, and may share a missing module's name by chance.
fn may_supply(question: Question<'_, '_>, directory: &Path) -> bool {
    let Question { resolver, kind, name, .. } = question;
    let root = CodeRoot::new(Some(name.head().into()), directory);
    let usual = ["metadata.json", "manifests/init.pp"].map(|file| directory.join(file));
    let own = Area::of(kind).iter().map(|&area| root.path_for(area, name));
    usual.into_iter().chain(own).any(|file| {
        let folder = file.parent().and_then(|it| it.strip_prefix(directory).ok()?.to_str());
        let listed = folder.and_then(|it| resolver.code.files().descend(directory, it).ok()?);
        let name = file.file_name().unwrap_or_default().as_encoded_bytes();
        listed.is_some_and(|(_, listing)| listing.get(name).is_some())
    })
}
