//! The ids of slots, and the lists of them that join a slot to what it used and to its users.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use smallvec::SmallVec;

/// Up to this many ids are searched one by one. More get a hash table.
pub(super) const FEW: usize = 32;

/// A slot: the number of its registry, and its number there. A freed slot's id is used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Id(u64);

impl Id {
    /// A [`Use`] needs the bits above these.
    pub(super) const REGISTRIES: u32 = 1 << 27;

    #[inline]
    pub(super) fn new(registry: u32, slot: u32) -> Self {
        Self(u64::from(registry) << 32 | u64::from(slot))
    }

    #[inline]
    pub(super) fn registry(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub(super) fn slot(self) -> u32 {
        self.0 as u32
    }
}

/// The id of a slot that a build used, and flags that say how.
#[derive(Clone, Copy)]
pub(super) struct Use(u64);

/// In the order that they were made, and then the inherited ones. No slot is in it twice.
pub(super) type Uses = SmallVec<[Use; 4]>;

impl Use {
    /// The lookup had no builder, so the build did not wait for the key.
    pub(super) const PEEKED: u64 = 1 << 63;
    /// A task made a blocking lookup, so it blocks for the key's builder in any case.
    pub(super) const BLOCKED_TASK: u64 = 1 << 62;
    /// An earlier attempt made this use, and some of the slot's users may still hold its failure.
    pub(super) const INHERITED: u64 = 1 << 61;
    /// An edit has reached the user through it, so it has to be confirmed.
    pub(super) const DOUBTED: u64 = 1 << 60;
    /// The old value made this use, and the build under way has not. No edit passes through it.
    pub(super) const DORMANT: u64 = 1 << 59;

    #[inline]
    pub(super) fn new(id: Id, flags: u64) -> Self {
        Self(id.0 | flags)
    }

    #[inline]
    pub(super) fn id(self) -> Id {
        Id(self.0 & (Self::DORMANT - 1))
    }

    #[inline]
    pub(super) fn is(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    pub(super) fn set(&mut self, flag: u64, is_on: bool) {
        self.0 = if is_on { self.0 | flag } else { self.0 & !flag };
    }
}

/// The slots that have used one slot. An id is in it twice if a new build has made the use before
/// that of the old one has been removed.
pub(super) enum Users {
    Few(SmallVec<[Id; 2]>),
    Many(Box<HashTable<Id>>),
}

impl Users {
    pub(super) fn new() -> Self {
        Self::Few(SmallVec::new())
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Few(few) if few.is_empty())
    }

    #[inline]
    pub(super) fn add(&mut self, user: Id) {
        match self {
            Self::Few(few) if few.len() < FEW => few.push(user),
            _ => self.add_to_many(user),
        }
    }

    fn add_to_many(&mut self, user: Id) {
        match self {
            Self::Many(many) => _ = many.insert_unique(hash(&user), user, hash),
            Self::Few(few) => {
                let few = std::mem::take(few);
                *self = Self::Many(Box::default());
                few.into_iter().chain([user]).for_each(|user| self.add_to_many(user));
            }
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, user: Id) {
        match self {
            Self::Few(few) => {
                if let Some(place) = few.iter().position(|other| *other == user) {
                    few.swap_remove(place);
                }
            }
            Self::Many(many) => {
                if let Ok(entry) = many.find_entry(hash(&user), |other| *other == user) {
                    entry.remove();
                }
                if many.len() <= FEW / 2 {
                    *self = Self::Few(many.iter().copied().collect());
                } else if many.len() < many.capacity() / 8 {
                    many.shrink_to(2 * many.len(), hash);
                }
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Id> {
        let (few, many) = match self {
            Self::Few(few) => (&few[..], None),
            Self::Many(many) => (&[][..], Some(many.iter())),
        };
        few.iter().chain(many.into_iter().flatten()).copied()
    }

    /// Adds the edges from `used`, whose users these are, to each of them.
    #[inline]
    pub(super) fn add_edges(&self, used: Id, edges: &mut Vec<(Id, Id)>) {
        match self {
            Self::Few(few) => edges.extend(few.iter().map(|user| (used, *user))),
            Self::Many(many) => edges.extend(many.iter().map(|user| (used, *user))),
        }
    }
}

fn hash(id: &Id) -> u64 {
    FixedState::default().hash_one(id)
}
