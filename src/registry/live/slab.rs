//! Items by number, in small pages. An item never changes its number, and an empty page is freed.

use std::collections::BTreeSet;
use std::mem;

/// A bit for each item of a page.
type Taken = u16;
const PAGE: usize = Taken::BITS as usize;

pub(super) struct Slab<T> {
    /// The last page is never empty.
    pages: Vec<Page<T>>,
    /// The pages that have got room by a removal. The lowest is filled first, so that the last ones can empty.
    roomy: BTreeSet<u32>,
}

struct Page<T> {
    /// It has no room while the page is empty, and the first page's grows as it fills.
    items: Box<[Option<T>]>,
    taken: Taken,
}

impl<T> Page<T> {
    #[inline(never)]
    fn grow(&mut self, room: usize) {
        let mut items = Vec::with_capacity(room);
        items.append(&mut mem::take(&mut self.items).into_vec());
        items.resize_with(room, || None);
        self.items = items.into_boxed_slice();
    }
}

impl<T> Slab<T> {
    pub(super) const fn new() -> Self {
        Self { pages: Vec::new(), roomy: BTreeSet::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// Every item's number is below this.
    pub(super) fn limit(&self) -> u32 {
        (self.pages.len() * PAGE) as u32
    }

    #[inline(always)]
    pub(super) fn get(&self, number: u32) -> Option<&T> {
        let number = number as usize;
        self.pages.get(number / PAGE)?.items.get(number % PAGE)?.as_ref()
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, number: u32) -> Option<&mut T> {
        let number = number as usize;
        self.pages.get_mut(number / PAGE)?.items.get_mut(number % PAGE)?.as_mut()
    }

    /// It takes a function, so that a large item is made in its place.
    #[inline(always)]
    pub(super) fn insert_with(&mut self, make: impl FnOnce() -> T) -> u32 {
        let lowest = match self.roomy.first() {
            Some(lowest) => *lowest as usize,
            None => self.last_page_with_room(),
        };
        let page = &mut self.pages[lowest];
        let place = page.taken.trailing_ones() as usize;
        page.taken |= 1 << place;
        if page.taken == Taken::MAX {
            self.roomy.pop_first();
        }
        if place >= page.items.len() {
            page.grow(if lowest == 0 { (place + 1).next_power_of_two() } else { PAGE });
        }
        page.items[place].get_or_insert_with(make);
        (lowest * PAGE + place) as u32
    }

    #[inline]
    fn last_page_with_room(&mut self) -> usize {
        if self.pages.last().is_none_or(|last| last.taken == Taken::MAX) {
            self.pages.push(Page { items: Box::default(), taken: 0 });
        }
        self.pages.len() - 1
    }

    pub(super) fn remove(&mut self, number: u32) {
        let (page_number, place) = (number as usize / PAGE, number as usize % PAGE);
        let page = &mut self.pages[page_number];
        page.items[place] = None;
        if page.taken == Taken::MAX {
            self.roomy.insert(page_number as u32);
        }
        page.taken &= !(1 << place);
        if page.taken == 0 {
            page.items = Box::default();
            self.trim();
        }
    }

    fn trim(&mut self) {
        while self.pages.pop_if(|page| page.taken == 0).is_some() {
            self.roomy.remove(&(self.pages.len() as u32));
        }
        if self.pages.len() < self.pages.capacity() / 8 {
            self.pages.shrink_to(2 * self.pages.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_gives_the_lowest_free_number_and_keeps_no_empty_page() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut slab, mut model) = (Slab::new(), BTreeMap::new());
        for item in 0..6000 {
            let is_growing = item % 1000 < 400;
            if model.is_empty() || random.u8(..10) < if is_growing { 8 } else { 2 } {
                let lowest = (0..).find(|number| !model.contains_key(number)).unwrap();
                assert_eq!(slab.insert_with(|| item), lowest);
                model.insert(lowest, item);
            } else {
                let number = *model.keys().nth(random.usize(..model.len())).unwrap();
                slab.remove(number);
                model.remove(&number);
            }
            assert!((0..slab.limit() + 9).all(|number| slab.get(number) == model.get(&number)));
            assert!(slab.pages.iter().all(|page| page.items.is_empty() == (page.taken == 0)));
            assert_eq!(slab.is_empty(), model.is_empty());
        }
    }
}
