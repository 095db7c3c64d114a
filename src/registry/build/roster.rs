//! A list whose items can be removed, and walked in order while others come and go.

use std::collections::BTreeMap;

/// Where an item is. A later item has a greater place, and a roster uses no place twice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(u64);

impl Place {
    /// Comes before every item.
    pub(crate) const START: Self = Self(0);
    /// That of the item in [`Roster::of`].
    pub(crate) const FIRST: Self = Self(1);
}

/// Most rosters never hold two items, and those allocate nothing.
pub(crate) struct Roster<T> {
    last: Place,
    /// An item that was added to an empty roster, and so comes before all the others.
    first: Option<(Place, T)>,
    /// `None` if there are none.
    #[expect(clippy::box_collection, reason = "every build makes and moves two rosters")]
    others: Option<Box<BTreeMap<Place, T>>>,
}

impl<T> Roster<T> {
    pub(crate) const fn new() -> Self {
        Self { last: Place::START, first: None, others: None }
    }

    pub(crate) fn of(item: T) -> Self {
        Self { last: Place::FIRST, first: Some((Place::FIRST, item)), others: None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none() && self.others.is_none()
    }

    pub(crate) fn add(&mut self, item: T) -> Place {
        self.last.0 += 1;
        if self.is_empty() {
            self.first = Some((self.last, item));
        } else {
            self.others.get_or_insert_default().insert(self.last, item);
        }
        self.last
    }

    pub(crate) fn remove(&mut self, place: Place) -> Option<T> {
        if let Some((_, item)) = self.first.take_if(|(first, _)| *first == place) {
            return Some(item);
        }
        let item = self.others.as_mut()?.remove(&place);
        self.others.take_if(|others| others.is_empty());
        item
    }

    /// Removes every item. Their places are still not used again.
    pub(crate) fn take_all(&mut self) -> Self {
        Self { last: self.last, first: self.first.take(), others: self.others.take() }
    }

    /// The first item that comes after `place`.
    pub(crate) fn after(&self, place: Place) -> Option<(Place, &T)> {
        match &self.first {
            Some((first, item)) if *first > place => Some((*first, item)),
            _ => {
                let (next, item) = self.others.as_ref()?.range(Place(place.0 + 1)..).next()?;
                Some((*next, item))
            }
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        let others = self.others.iter().flat_map(|others| others.values());
        self.first.iter().map(|(_, item)| item).chain(others)
    }

    pub(crate) fn get_mut(&mut self, place: Place) -> Option<&mut T> {
        match &mut self.first {
            Some((first, item)) if *first == place => Some(item),
            _ => self.others.as_mut()?.get_mut(&place),
        }
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        let others = self.others.iter_mut().flat_map(|others| others.values_mut());
        self.first.iter_mut().map(|(_, item)| item).chain(others)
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
