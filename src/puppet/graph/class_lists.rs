//! The keys of Hiera whose values are included as classes, and so the names that data uses.

use foldhash::{HashMap, HashSet};

use super::matcher::Matcher;
use super::usage::{ANY, NameKind, UsedName, of_path};
use crate::puppet::hiera::{Hiera, Item, Role, class_of};
use crate::puppet::name::normalize;
use crate::puppet::outline::Pattern;

/// The keys whose values are included as classes.
pub(crate) struct ClassLists<'e>(HashSet<&'e str>);

impl<'e> ClassLists<'e> {
    /// The keys that `included` match, and those that their values take in by `alias`.
    pub(crate) fn new<'a>(hiera: &'e Hiera, included: impl Iterator<Item = &'a str>) -> Self {
        let included: std::collections::BTreeSet<_> = included.collect();
        if included.is_empty() {
            return Self(HashSet::default());
        }
        let mut aliases = HashMap::<_, Vec<_>>::default();
        for (key, item) in hiera.data().flat_map(|(_, file)| file.outline.items_by_key()) {
            match item.role {
                Role::Key => drop(aliases.entry(key).or_default()),
                Role::Alias => aliases.entry(key).or_default().push(item.text),
                _ => {}
            }
        }
        let mut matcher = Matcher::new(aliases.keys().map(|key| (*key, *key)));
        let matches = included.into_iter().map(|key| matcher.matches(&Pattern::new(key)));
        let mut pending = match matches.collect::<Option<Vec<_>>>() {
            Some(keys) => keys.concat(),
            None => matcher.all().collect(),
        };
        let mut keys = HashSet::default();
        while let Some(key) = pending.pop() {
            if keys.insert(key) {
                pending.extend(aliases.get(key).into_iter().flatten());
            }
        }
        Self(keys)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.contains(key)
    }

    /// Gives `found` the names that an item of `key` uses.
    pub(crate) fn of_item(&self, key: &str, item: Item<'e>, mut found: impl FnMut(UsedName<'e>)) {
        let text = item.text;
        match item.role {
            Role::Lookup | Role::Alias => found((NameKind::Key, text.into())),
            Role::Variable => {
                class_of(text).into_iter().for_each(|it| found((NameKind::Observed, normalize(it))))
            }
            Role::Backend => found((NameKind::Function, normalize(text))),
            // It may be the value of a `convert_to`.
            Role::Word if key == "lookup_options" => found((NameKind::Type, normalize(text))),
            Role::Source | Role::Fallback => of_path(NameKind::File, text.into(), found),
            Role::Member | Role::Label | Role::Symbol if self.has(key) => {
                let is_unknown = Pattern::new(text).is_unknown();
                found((NameKind::Class, if is_unknown { ANY.into() } else { normalize(text) }));
            }
            _ => {}
        }
    }
}
