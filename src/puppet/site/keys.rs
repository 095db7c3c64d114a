//! Which files of Hiera set each key, and which of them a lookup gets to.

use foldhash::{HashMap, HashSet};

use super::Site;
use crate::puppet::hiera::{Entry, Fit, Item, LOOKUP_OPTIONS, Rank, Role};
use crate::puppet::outline::TypeContext;

/// With more patterns than this in `lookup_options`, any key is taken to match one.
const MAX_PATTERNS: usize = 256;

#[derive(Default)]
pub(super) struct Keys<'e> {
    values: HashMap<&'e str, KeyFacts<'e>>,
    /// The keys within `lookup_options`.
    options: HashMap<&'e str, KeyFacts<'e>>,
    patterns: HashSet<&'e str>,
    /// The layers, by their names, whose `lookup_options` are interpolated.
    with_unknown_options: HashSet<&'e str>,
}

/// The files that set one key, in the layers that may have it.
pub(crate) struct KeyFacts<'e> {
    pub first: Entry<'e>,
    pub files: usize,
    /// The values that are small enough to have been kept.
    pub values: Vec<Item<'e>>,
    highest: Rank,
    /// How many files have that rank.
    ties: usize,
    /// The highest rank of a file that every node reads.
    highest_for_all: Option<Rank>,
}

/// Whether a lookup that takes the first value finds another before it gets to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hidden {
    Never,
    Perhaps,
    Always,
}

impl<'e> Site<'e> {
    /// `None` if no file in sight has the key.
    pub(crate) fn key(&self, key: &str) -> Option<&KeyFacts<'e>> {
        self.keys().values.get(key)
    }

    /// Every key that some file has, in no order.
    pub(crate) fn all_keys(&self) -> impl Iterator<Item = &'e str> {
        self.keys().values.keys().copied()
    }

    /// Whether a lookup may find a value for `key`, in sight or out of it.
    pub(crate) fn may_have_key(&self, key: &str) -> bool {
        self.may_lack_data(key) || self.key(key).is_some()
    }

    /// Whether a higher level hides the value that `entry` lies in.
    pub(crate) fn hides(&self, entry: Entry<'_>) -> Hidden {
        self.key(entry.key).map_or(Hidden::Never, |it| it.hides(entry))
    }

    /// The same for the `lookup_options` of `key`, in the file of `entry`.
    pub(crate) fn hides_options(&self, key: &str, entry: Entry<'_>) -> Hidden {
        self.keys().options.get(key).map_or(Hidden::Never, |it| it.hides(entry))
    }

    /// Whether `lookup_options` may merge or convert the value of a key of `module`.
    pub(crate) fn may_have_options(&self, key: &str, module: Option<&str>) -> bool {
        let Keys { options, patterns, with_unknown_options, .. } = self.keys();
        options.contains_key(key)
            || ["", module.unwrap_or_default()].iter().any(|it| with_unknown_options.contains(it))
            || patterns.len() > MAX_PATTERNS
            || patterns.iter().any(|it| self.may_match(it, key))
    }

    fn keys(&self) -> &Keys<'e> {
        self.answers.keys.get_or_init(|| {
            use Role::{Alias, Key, Lookup, Option, Value, Variable};
            let mut keys = Keys::default();
            keys.values.reserve(4 * self.hiera.data().count());
            for entry in self.hiera.entries(&[Key, Value, Option, Variable, Lookup, Alias]) {
                let Entry { key, item, layer, .. } = entry;
                match item.role {
                    Key if entry.is_served() => count(&mut keys.values, entry),
                    Value if entry.is_served() => {
                        keys.values.entry(key).and_modify(|it| it.values.push(item));
                    }
                    Option => {
                        if item.text.starts_with('^') {
                            keys.patterns.insert(item.text);
                        }
                        count(&mut keys.options, entry);
                    }
                    Variable | Lookup | Alias if key == LOOKUP_OPTIONS => {
                        keys.with_unknown_options.insert(layer.name());
                    }
                    _ => {}
                }
            }
            keys
        })
    }
}

fn count<'e>(table: &mut HashMap<&'e str, KeyFacts<'e>>, entry: Entry<'e>) {
    let rank = entry.rank();
    let facts = table.entry(entry.item.text).or_insert(KeyFacts {
        first: entry,
        files: 0,
        values: Vec::new(),
        highest: rank,
        ties: 0,
        highest_for_all: None,
    });
    facts.files += 1;
    if rank < facts.highest {
        facts.highest = rank;
        facts.ties = 1;
    } else if rank == facts.highest {
        facts.ties += 1;
    }
    if entry.file.fit == Fit::EveryNode && facts.highest_for_all.is_none_or(|it| rank < it) {
        facts.highest_for_all = Some(rank);
    }
}

impl KeyFacts<'_> {
    fn hides(&self, entry: Entry<'_>) -> Hidden {
        let rank = entry.rank();
        if self.highest_for_all.is_some_and(|it| it < rank) {
            Hidden::Always
        } else if self.highest < rank || self.ties > 1 && entry.file.fit == Fit::EveryNode {
            Hidden::Perhaps
        } else {
            Hidden::Never
        }
    }
}
