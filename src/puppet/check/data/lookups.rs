//! The lookups that have no default, and whose keys no data has.

use super::near_keys::near_keys;
use super::{DataCheck, SimpleProblem};
use crate::puppet::check::Severity;
use crate::puppet::check::compile::ClassData;
use crate::puppet::check::problem::{Identity, Place};
use crate::puppet::check::selection::Selection;
use crate::puppet::hiera::{Role, root_of};
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{Guard, Need, ReferenceKind};

impl<'e> DataCheck<'_, 'e> {
    pub(super) fn check_lookups(&mut self, selection: &Selection<'e>) {
        let (hiera, data) = (self.hiera, ClassData::new(self.resolver));
        let Ok(uninstalled) = self.resolver.code.layout.uninstalled() else { return };
        // Code that looks keys up where there is no hierarchy at all has its data elsewhere.
        if hiera.may_lack_global()
            || hiera.layers.iter().all(|it| it.module.is_some() || it.levels.is_empty())
        {
            return;
        }
        let mut missing = Vec::new();
        for node in selection.nodes() {
            let references = node
                .code()
                .into_iter()
                .flat_map(|it| it.indirect_references(node.file.module.as_deref()));
            for lookup in references.filter(|it| {
                (it.kind, it.need, it.guard) == (ReferenceKind::Key, Need::Certain, Guard::None)
            }) {
                let Some(key) = lookup.name.exact().map(root_of).filter(|it| !data.may_have(it))
                else {
                    continue;
                };
                let is_awaited =
                    key.contains("::") && uninstalled.could_supply(Kind::Class, Name::new(key));
                if !is_awaited && !self.ignored.matches(key) {
                    missing.push((key.to_owned(), Place::at(&node.file.path, lookup.location)));
                }
            }
        }
        let items = hiera.data().flat_map(|(_, file)| file.outline.items());
        let keys = items.filter(|item| item.role == Role::Key).map(|item| item.text);
        let near = near_keys(missing.iter().map(|(key, _)| &**key), keys);
        for (key, place) in &missing {
            let identity = Identity { code: "missing-key", subject: format!("key {key}") };
            let message = format!("no data has the key '{key}', and this lookup has no default");
            let notes = Vec::from_iter(near.get(&**key).map(|it| format!("did you mean '{it}'?")));
            self.problems.add(SimpleProblem {
                notes,
                ..SimpleProblem::new(Severity::Warning, *place, identity, message)
            });
        }
    }
}
