//! A list whose items can be removed, and walked in order while others come and go.

use std::collections::BTreeMap;

/// Where an item is. A later item has a greater place, and a roster uses no place twice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(u64);

impl Place {
    /// Comes before every item.
    pub(super) const START: Self = Self(0);
}

/// Most rosters never hold two items, and those allocate nothing.
pub(super) struct Roster<T> {
    last: Place,
    /// An item that was added to an empty roster, and so comes before all the others.
    first: Option<(Place, T)>,
    /// `None` if there are none.
    #[expect(clippy::box_collection, reason = "every build makes and moves four rosters")]
    others: Option<Box<BTreeMap<Place, T>>>,
}

impl<T> Roster<T> {
    pub(super) const fn new() -> Self {
        Self { last: Place::START, first: None, others: None }
    }

    pub(super) fn of(item: T) -> Self {
        Self { last: Place(1), first: Some((Place(1), item)), others: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.first.is_none() && self.others.is_none()
    }

    pub(super) fn add(&mut self, item: T) -> Place {
        self.last.0 += 1;
        if self.is_empty() {
            self.first = Some((self.last, item));
        } else {
            self.others.get_or_insert_default().insert(self.last, item);
        }
        self.last
    }

    pub(super) fn remove(&mut self, place: Place) -> Option<T> {
        if let Some((_, item)) = self.first.take_if(|(first, _)| *first == place) {
            return Some(item);
        }
        let item = self.others.as_mut()?.remove(&place);
        self.others.take_if(|others| others.is_empty());
        item
    }

    /// The first item that comes after `place`.
    pub(super) fn after(&self, place: Place) -> Option<(Place, &T)> {
        match &self.first {
            Some((first, item)) if *first > place => Some((*first, item)),
            _ => {
                let (next, item) = self.others.as_ref()?.range(Place(place.0 + 1)..).next()?;
                Some((*next, item))
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        let others = self.others.iter().flat_map(|others| others.values());
        self.first.iter().map(|(_, item)| item).chain(others)
    }

    /// Like `iter().find_map(pick)`, but it costs only a branch where there is one item.
    #[inline(always)]
    pub(super) fn find_map<R>(&self, pick: impl Fn(&T) -> Option<R>) -> Option<R> {
        match (&self.first, &self.others) {
            (Some((_, only)), None) => pick(only),
            _ => self.find_map_among_many(pick),
        }
    }

    #[cold]
    #[inline(never)]
    fn find_map_among_many<R>(&self, pick: impl Fn(&T) -> Option<R>) -> Option<R> {
        self.iter().find_map(pick)
    }

    pub(super) fn find_mut(&mut self, is: impl Fn(&T) -> bool) -> Option<&mut T> {
        let others = self.others.iter_mut().flat_map(|others| others.values_mut());
        self.first.iter_mut().map(|(_, item)| item).chain(others).find(|item| is(item))
    }

    /// Removes the first item for which `is` holds.
    #[inline]
    pub(super) fn take(&mut self, is: impl Fn(&T) -> bool) -> Option<T> {
        if let Some((_, item)) = self.first.take_if(|(_, item)| is(item)) {
            return Some(item);
        }
        self.remove(*self.others.as_ref()?.iter().find(|(_, item)| is(item))?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_its_order_as_items_come_and_go() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut roster, mut model) = (Roster::new(), Vec::new());
        for item in 0..2000 {
            if random.usize(..4) >= model.len() {
                model.push((roster.add(item), item));
            } else {
                let (place, item) = model.remove(random.usize(..model.len()));
                assert_eq!((roster.remove(place), roster.remove(place)), (Some(item), None));
            }
            assert!(roster.iter().eq(model.iter().map(|(_, item)| item)));
            assert_eq!(roster.is_empty(), model.is_empty());
        }
    }
}
