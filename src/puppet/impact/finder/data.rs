//! What a changed file of Hiera's data stands for.

use memchr::memmem;

use super::{ChangeFinder, Spelling};
use crate::puppet::error::Result;
use crate::puppet::graph::usage::NameKind;
use crate::puppet::hiera::{self, Layer};
use crate::puppet::impact::name_graph::File;
use crate::puppet::name::Name;
use crate::puppet::outline::{Detail, Language, Outline};
use crate::puppet::syntax::Dialect;

impl ChangeFinder<'_> {
    pub(super) fn in_data(
        &mut self,
        change @ Spelling { path, cause, .. }: Spelling<'_>,
    ) -> Result<()> {
        let above = path.ancestors().filter_map(|it| self.layers.get(it)).flatten().copied();
        let mut layers: Vec<_> = above.collect();
        if layers.is_empty() || !self.may_be_directory(path) {
            layers.retain(|layer| layer.would_read(path));
        }
        let below = self.layers.range(path..).take_while(|(it, _)| it.starts_with(path));
        layers.extend(below.flat_map(|(_, layers)| layers));
        layers.dedup_by(|a, b| std::ptr::eq(*a, *b));
        self.is_known_data = !layers.is_empty();
        let uninstalled = self.layout.uninstalled()?;
        for layer in layers {
            self.is_placed = true;
            let changed = self.changed_keys(layer, change);
            let facts = &self.layout.server.hostname_facts;
            let hosts = layer.hosts_reading(path, facts, |name| self.is_assigned(name));
            let changes = if hosts.is_some() { &mut self.of_hosts } else { &mut self.changes };
            hosts.into_iter().flatten().for_each(|host| changes.hosts.add(host, cause));
            let Some(changed) = changed else {
                changes.exact(NameKind::Layer, layer.name(), cause);
                changes.files_of_hosts.insert(path.to_owned());
                continue;
            };
            // The graph has no edge from uninstalled code to a key that is gone.
            let is_for_uninstalled = |key: &String| {
                !self.used_keys.contains(&**key) || uninstalled.has(Name::new(key).head())
            };
            if changed.keys.iter().any(is_for_uninstalled) {
                changes.exact(NameKind::Uninstalled, "", cause);
            }
            changed.keys.iter().for_each(|key| changes.exact(NameKind::Key, key, cause));
            changes.key_regexes.extend(changed.regexes.into_iter().map(|regex| (regex, cause)));
        }
        Ok(())
    }

    /// `None` if any key of `layer` may have changed.
    fn changed_keys(&self, layer: &Layer, change: Spelling<'_>) -> Option<hiera::ChangedKeys> {
        let (old, (tag, is_guess)) = (change.before?, layer.format_of(change.path)?);
        let changed = hiera::changed_keys(tag, old, self.present(change.path)?.as_deref())?;
        // With no `hiera.yaml` in sight, a key that nothing reads suggests a backend of the site's own.
        let is_plain = || changed.keys.iter().all(|key| self.used_keys.contains(&**key));
        (!is_guess || is_plain()).then_some(changed)
    }

    /// Whether any code sets a variable. Hiera then sees it in place of a fact of that name.
    fn is_assigned(&mut self, name: &str) -> bool {
        let written = format!("${name}");
        let sets_it = |file: &File| {
            let Ok(bytes) = self.layout.files.read(&file.path) else { return true };
            let read = || Outline::read(&bytes, Language::Puppet(Dialect::Manifest), Detail::Whole);
            memmem::find(&bytes, written.as_bytes()).is_some()
                && read().is_ok_and(|it| it.scopes().flat_map(|it| it.sets()).any(|it| it == name))
        };
        let mut code =
            self.graph.files.iter().filter(|it| it.path.extension() == Some("pp".as_ref()));
        *self.assigned.entry(name.to_owned()).or_insert_with(|| code.any(sets_it))
    }
}
