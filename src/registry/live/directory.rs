//! The tables of all the live registries of the process, by the number that their ids carry.
//!
//! A table stays here after its registry has been dropped, until its last slot has been freed.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::cleanup::Cleanup;
use super::edges::Id;
use super::slot::Slot;
use super::sync::{RwLock, per_process};
use super::table::AnyTable;

per_process! {
    static DIRECTORY: RwLock<Directory> = RwLock::new(Directory { tables: BTreeMap::new(), last: 0 });
}

struct Directory {
    tables: BTreeMap<u32, Arc<dyn AnyTable>>,
    /// The number that was given last. They go round, so that none is used again soon.
    last: u32,
}

pub(super) fn add<T: AnyTable + 'static>(make: impl FnOnce(u32) -> T) -> Arc<T> {
    let mut directory = DIRECTORY.write();
    let mut number = directory.last;
    loop {
        number = (number + 1) % Id::REGISTRIES;
        if !directory.tables.contains_key(&number) {
            break;
        }
    }
    let table = Arc::new(make(number));
    directory.tables.insert(number, table.clone());
    directory.last = number;
    table
}

pub(super) fn get(number: u32) -> Option<Arc<dyn AnyTable>> {
    DIRECTORY.read().tables.get(&number).cloned()
}

pub(super) fn remove(number: u32) {
    let table = DIRECTORY.write().tables.remove(&number);
    drop(table);
}

/// Finds the tables of slots. It remembers the last few, so that a walk seldom takes the lock.
#[derive(Default)]
pub(super) struct Tables<'a> {
    home: Option<(u32, &'a dyn AnyTable)>,
    recent: SmallVec<[(u32, Arc<dyn AnyTable>); 2]>,
}

impl<'a> Tables<'a> {
    const REMEMBERED: usize = 16;

    /// For a walk that starts in `home`.
    #[inline]
    pub(super) fn from(home: &'a dyn AnyTable) -> Self {
        Self { home: Some((home.number(), home)), recent: SmallVec::new() }
    }

    /// `None` if the slot has been freed, and was the last of a registry that has been dropped.
    #[inline]
    pub(super) fn of(&mut self, id: Id) -> Option<&dyn AnyTable> {
        match self.home {
            Some((number, home)) if number == id.registry() => Some(home),
            _ => self.other(id.registry()),
        }
    }

    /// Runs `change` on a slot under its shard's lock, unless the slot has been freed.
    #[inline]
    pub(super) fn change(
        &mut self,
        id: Id,
        cleanup: &mut Cleanup,
        mut change: impl FnMut(&mut Slot, &mut Cleanup),
    ) {
        if let Some(table) = self.of(id) {
            table.change(id, cleanup, &mut change);
        }
    }

    fn other(&mut self, number: u32) -> Option<&dyn AnyTable> {
        if let Some(place) = self.recent.iter().position(|(known, _)| *known == number) {
            return Some(&*self.recent[place].1);
        }
        if self.recent.len() == Self::REMEMBERED {
            self.recent.clear();
        }
        self.recent.push((number, get(number)?));
        self.recent.last().map(|(_, table)| &**table)
    }
}
