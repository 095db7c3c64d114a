//! The uses of a build that is under way.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::edges::{FEW, Id, Use, Uses};

/// It starts with the slot's earlier uses. A build that makes them again in the same order, as most
/// do, needs no search and leaves the used slots alone.
#[derive(Default)]
pub(super) struct Recording {
    /// Those that this build has made, and then the earlier ones that it has not.
    pub uses: Uses,
    pub made: usize,
    /// The place of each in `uses`. It is made by the first search among many.
    #[expect(clippy::box_collection, reason = "few builds need it, and each moves its recording")]
    index: Option<Box<HashMap<Id, usize, FixedState>>>,
}

impl Recording {
    #[inline]
    pub(super) fn new(earlier: Uses) -> Self {
        Self { uses: earlier, made: 0, index: None }
    }

    /// Records a use, and tells whether the used slot has yet to list the user.
    #[inline]
    pub(super) fn record(&mut self, used: Use) -> bool {
        if let Some(next) = self.uses.get_mut(self.made)
            && next.id() == used.id()
        {
            *next = used;
            self.made += 1;
            return false;
        }
        if self.made == self.uses.len() && self.made < FEW {
            let is_new = self.uses.iter().all(|other| other.id() != used.id());
            if is_new {
                self.uses.push(used);
                self.made += 1;
            }
            return is_new;
        }
        self.record_out_of_order(used)
    }

    #[inline(never)]
    fn record_out_of_order(&mut self, used: Use) -> bool {
        let found = self.place_of(used.id());
        match found {
            Some(place) if place < self.made => return false,
            Some(place) => self.uses[place] = used,
            None => self.uses.push(used),
        }
        let place = found.unwrap_or(self.uses.len() - 1);
        self.uses.swap(place, self.made);
        if let Some(index) = &mut self.index {
            index.insert(used.id(), self.made);
            if place != self.made {
                index.insert(self.uses[place].id(), place);
            }
        }
        self.made += 1;
        found.is_none()
    }

    #[inline]
    pub(super) fn place_of(&mut self, id: Id) -> Option<usize> {
        if self.index.is_none() && self.uses.len() <= FEW {
            return self.uses.iter().position(|used| used.id() == id);
        }
        let make_index = || Box::new(self.uses.iter().map(|used| used.id()).zip(0..).collect());
        self.index.get_or_insert_with(make_index).get(&id).copied()
    }

    /// Takes out the earlier uses for which `is_gone` holds.
    pub(super) fn take_earlier(&mut self, is_gone: impl Fn(Use) -> bool) -> Uses {
        let (gone, staying): (Uses, Uses) =
            self.uses.drain(self.made..).partition(|it| is_gone(*it));
        self.uses.extend(staying);
        self.index = None;
        gone
    }
}
