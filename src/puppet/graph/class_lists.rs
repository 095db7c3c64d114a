//! The keys of Hiera whose values are included as classes, and so the names that data uses.

use foldhash::{HashMap, HashSet};

use super::matcher::Matcher;
use super::reachable;
use super::usage::{ANY, NameKind, UsedName, of_path};
use crate::puppet::hiera::{Entry, Hiera, Item, Role, class_of};
use crate::puppet::name::normalize;
use crate::puppet::outline::Pattern;

/// The roles of the items that set a key or [use a name](ClassLists::of_item).
pub(crate) const ROLES_WITH_NAMES: &[Role] = {
    use Role::*;
    &[Key, Lookup, Alias, Variable, Backend, Word, Source, Fallback, Member, Label, Symbol]
};

/// The keys whose values are included as classes.
pub(crate) struct ClassLists<'e>(HashSet<&'e str>);

impl<'e> ClassLists<'e> {
    /// The keys that `included` match, and those that their values take in by `alias`.
    pub(crate) fn new(hiera: &'e Hiera, included: impl Iterator<Item = &'e str>) -> Self {
        let (patterns, mut starts): (Vec<_>, Vec<_>) = included.partition(|it| it.contains(ANY));
        if !patterns.is_empty() {
            let mut matcher = Matcher::new(hiera.entries(&[Role::Key]).map(|it| (it.key, it.key)));
            starts
                .extend(patterns.iter().flat_map(|it| matcher.matches_or_rest(&Pattern::new(it))));
        }
        if starts.is_empty() {
            return Self(HashSet::default());
        }
        let mut aliases = HashMap::<_, Vec<_>>::default();
        for Entry { key, item, .. } in hiera.entries(&[Role::Alias]) {
            aliases.entry(key).or_default().push(item.text);
        }
        Self(reachable(starts, |key| aliases.get(key).into_iter().flatten().copied()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.contains(key)
    }

    /// Gives `found` the names that an item of `key` uses.
    pub(crate) fn of_item<'i>(
        &self,
        key: &str,
        item: Item<'i>,
        mut found: impl FnMut(UsedName<'i>),
    ) {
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
