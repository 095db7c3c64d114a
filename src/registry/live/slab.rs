//! Items by number, in small pages. An item never changes its number, and an empty page is freed.

use std::collections::BTreeSet;

const PAGE: usize = u8::BITS as usize;

pub(super) struct Slab<T> {
    /// The last page is never empty.
    pages: Vec<Page<T>>,
    /// The pages that have room. The lowest is filled first, so that the last ones can empty.
    roomy: BTreeSet<u32>,
}

struct Page<T> {
    /// `None` while the page is empty.
    items: Option<Box<[Option<T>; PAGE]>>,
    /// A bit for each item.
    taken: u8,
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
        self.pages.get(number / PAGE)?.items.as_ref()?[number % PAGE].as_ref()
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, number: u32) -> Option<&mut T> {
        let number = number as usize;
        self.pages.get_mut(number / PAGE)?.items.as_mut()?[number % PAGE].as_mut()
    }

    #[inline]
    pub(super) fn insert(&mut self, item: T) -> u32 {
        if self.roomy.is_empty() {
            self.roomy.insert(self.pages.len() as u32);
            self.pages.push(Page { items: None, taken: 0 });
        }
        let lowest = self.roomy.first().map_or(0, |page| *page as usize);
        let page = &mut self.pages[lowest];
        let place = page.taken.trailing_ones() as usize;
        page.items.get_or_insert_with(Box::default)[place] = Some(item);
        page.taken |= 1 << place;
        if page.taken == u8::MAX {
            self.roomy.pop_first();
        }
        (lowest * PAGE + place) as u32
    }

    pub(super) fn remove(&mut self, number: u32) -> Option<T> {
        let (page_number, place) = (number as usize / PAGE, number as usize % PAGE);
        let page = self.pages.get_mut(page_number)?;
        let item = page.items.as_mut()?[place].take()?;
        if page.taken == u8::MAX {
            self.roomy.insert(page_number as u32);
        }
        page.taken &= !(1 << place);
        if page.taken == 0 {
            page.items = None;
            self.trim();
        }
        Some(item)
    }

    fn trim(&mut self) {
        while self.pages.pop_if(|page| page.taken == 0).is_some() {
            self.roomy.pop_last();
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
                assert_eq!(slab.insert(item), lowest);
                model.insert(lowest, item);
            } else {
                let number = *model.keys().nth(random.usize(..model.len())).unwrap();
                assert_eq!(
                    (slab.remove(number), slab.remove(number)),
                    (model.remove(&number), None)
                );
            }
            assert!((0..slab.limit() + 9).all(|number| slab.get(number) == model.get(&number)));
            assert!(slab.pages.iter().all(|page| page.items.is_some() == (page.taken != 0)));
            assert_eq!(slab.is_empty(), model.is_empty());
        }
    }
}
