//! The tables of all the live registries of the process, by the number that their ids carry.
//!
//! A table stays here after its registry has been dropped, until its last slot has been freed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::build::{BuildName, Label};
use super::cleanup::Cleanup;
use super::edges::Id;
use super::slot::Slot;
use super::sync::{ConstCell, RwLock, per_process};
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

/// The name of a slot that has not been freed. It runs the key's `Debug`.
pub(super) fn name(id: Id) -> BuildName {
    let Some(table) = get(id.registry()) else { return BuildName::new(&Label::NONE, None, false) };
    let mut key = None;
    table.look(id, &mut |slot| key = Some(slot.content.key()));
    table.name(key.as_ref())
}

pub(super) fn remove(number: u32) {
    let table = DIRECTORY.write().tables.remove(&number);
    drop(table);
}

/// The first few other tables that one registry's slots have led to. It finds them with no lock
/// and no write. The registry owns this, since tables that owned each other would never be freed.
#[derive(Default)]
pub(super) struct Neighbours([ConstCell<Neighbour>; 4]);

type Neighbour = (u32, Arc<dyn AnyTable>);

impl Neighbours {
    #[inline]
    fn get(&self, number: u32) -> Option<&dyn AnyTable> {
        for cell in &self.0 {
            let (known, table) = match cell.get() {
                Some(neighbour) => neighbour,
                None => Self::fill(cell, number)?,
            };
            if *known == number {
                return if table.is_retired() { None } else { Some(&**table) };
            }
        }
        None
    }

    #[cold]
    fn fill(cell: &ConstCell<Neighbour>, number: u32) -> Option<&Neighbour> {
        let table = get(number)?;
        Some(cell.get_or_init(|| (number, table)))
    }
}

/// Finds the tables of slots, for one walk along their edges.
#[derive(Default)]
pub(super) struct Tables<'a> {
    /// The table where the walk starts, and those of its registry's neighbours.
    home: Option<(u32, &'a dyn AnyTable, &'a Neighbours)>,
    /// The last few that it has had to look up in the directory.
    recent: Vec<Neighbour>,
}

impl<'a> Tables<'a> {
    const RECENT: usize = 16;

    #[inline]
    pub(super) fn new(number: u32, home: &'a dyn AnyTable, neighbours: &'a Neighbours) -> Self {
        Self { home: Some((number, home, neighbours)), recent: Vec::new() }
    }

    /// `None` if the slot has been freed, and was the last of a registry that has been dropped.
    #[inline(always)]
    pub(super) fn of(&mut self, id: Id) -> Option<&dyn AnyTable> {
        match self.home {
            Some((number, home, _)) if number == id.registry() => Some(home),
            Some((.., near)) => near.get(id.registry()).or_else(|| self.look_up(id.registry())),
            None => self.look_up(id.registry()),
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

    #[inline]
    fn look_up(&mut self, number: u32) -> Option<&dyn AnyTable> {
        match self.recent.iter().position(|(known, _)| *known == number) {
            Some(place) => Some(&*self.recent[place].1),
            None => self.remember(number),
        }
    }

    #[cold]
    fn remember(&mut self, number: u32) -> Option<&dyn AnyTable> {
        if self.recent.len() == Self::RECENT {
            self.recent.clear();
        }
        self.recent.push((number, get(number)?));
        self.recent.last().map(|(_, table)| &**table)
    }
}
