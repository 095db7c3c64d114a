//! Which environments may be served from one JRuby.
//!
//! 1. No two environments whose Ruby [clashes](Plugins::clash) are served together.
//! 2. The *protected* environment may always be deployed. Those that clash with it must go.
//! 3. Any other is refused if it clashes with one that is served.
//! 4. An [intrusion](Plugins::intrusion) is a clash only if it is into the protected environment.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::Problem;
use super::plugins::Plugins;

/// The Ruby of each environment that the server can load.
pub(super) struct Tenants {
    pub protected: String,
    served: BTreeMap<String, Arc<Plugins>>,
    /// That of the directories of modules which lie outside the releases.
    global: Vec<Plugins>,
}

impl Tenants {
    pub(super) fn new(protected: String) -> Self {
        Self { protected, served: BTreeMap::new(), global: Vec::new() }
    }

    pub(super) fn set(&mut self, name: &str, plugins: Option<Arc<Plugins>>) {
        match plugins {
            Some(plugins) => self.served.insert(name.to_owned(), plugins),
            None => self.served.remove(name),
        };
    }

    pub(super) fn read_global<'a>(&mut self, directories: impl IntoIterator<Item = &'a Path>) {
        self.global = directories.into_iter().map(Plugins::of).collect();
    }

    /// The environments that must go if `changes` are made together, or else why they cannot be.
    /// A change with no Ruby is a retirement.
    pub(super) fn make_room(
        &self,
        changes: &BTreeMap<&str, Option<&Plugins>>,
    ) -> Result<Vec<String>, Problem> {
        let mut after: BTreeMap<_, _> = self.served.iter().map(|(it, p)| (&**it, &**p)).collect();
        after.retain(|name, _| !changes.contains_key(name));
        let mut displaced = Vec::new();
        if let Some(Some(protected)) = changes.get(&*self.protected) {
            after.retain(|name, plugins| {
                let clashes = self.clash(plugins, &self.protected, protected).is_some();
                if clashes {
                    displaced.push((*name).to_owned());
                }
                !clashes
            });
            after.insert(&self.protected, protected);
        }
        for (name, plugins) in changes.iter().filter(|(name, _)| **name != self.protected) {
            let Some(plugins) = plugins else { continue };
            // The protected environment comes first, since it is the one to catch up with.
            let others = after.get_key_value(&*self.protected).into_iter().chain(&after);
            let mut clashes = others.filter_map(|(it, p)| self.clash(plugins, it, p));
            if let Some(why) = clashes.next() {
                return Err(format!("{name} cannot have its own Ruby in a shared JRuby: {why}"));
            }
            after.insert(name, plugins);
        }
        Ok(displaced)
    }

    /// Why `plugins` cannot be served beside `other`, the Ruby of the environment `name`.
    fn clash(&self, plugins: &Plugins, name: &str, other: &Plugins) -> Option<String> {
        let clash = plugins.clash(other, name, &self.global);
        if clash.is_none() && name == self.protected {
            return plugins.intrusion(other, name, &self.global);
        }
        clash
    }

    /// Whether `name` is served in breach of rule 1, and is not the protected environment.
    pub(super) fn is_clashing(&self, name: &str) -> bool {
        let plugins = self.served.get(name).map(Arc::as_ref);
        name != self.protected && self.make_room(&BTreeMap::from([(name, plugins)])).is_err()
    }
}
