//! Edits: how keys are set and invalidated, several at a time.
//!
//! 1. An edit takes three steps. It marks its own keys as being edited, spreads to all that was built
//!    from them, and only then gives those keys their new values.
//! 2. Until then no build can use one of its keys, and every build that has used one is overtaken.
//!    So whatever has seen a new value can no longer get, or keep, anything built from an old one.
//! 3. Edits take turns. So one that finds nothing left to do still returns only after the one that
//!    is doing it.

use std::fmt;
use std::marker::PhantomData;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use smallvec::SmallVec;

use super::LiveRegistry;
use super::build::BuildContext;
use super::cleanup::Cleanup;
use super::clock::{Revision, take_turn};
use super::directory::{self, Tables};
use super::edges::Id;
use super::key::Key;
use super::listeners::{self, Notice};
use super::lookup::Erased;
use super::slot::Slot;
use super::spread::Spread;
use super::table::Table;
use super::{Owner, memo, trace};

/// A change of several keys, in any live registries, that is seen whole.
///
/// A value that is kept, and a [`consistent`](super::consistent()) read that gives `Some`, saw all
/// of it or none of it.
///
/// ```
/// use onceload::{Edit, LiveRegistry};
///
/// let (files, settings) = (LiveRegistry::<str, &str>::new(), LiveRegistry::<u32, bool>::new());
/// let mut edit = Edit::new();
/// edit.set(&files, "main", "import list");
/// edit.set(&files, "list", "");
/// edit.invalidate(&settings, &7);
/// assert!(files.is_empty());
///
/// edit.apply();
/// assert_eq!(files.len(), 2);
/// ```
///
/// It copies the keys. If it names a key twice, the later change wins.
#[derive(Default)]
#[must_use = "an edit does nothing unless it is applied"]
pub struct Edit<'a> {
    changes: Changes,
    registries: PhantomData<&'a ()>,
}

impl<'a> Edit<'a> {
    /// Makes an edit that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a [`set`](LiveRegistry::set) of `key`.
    pub fn set<K, V>(&mut self, registry: &'a LiveRegistry<K, V>, key: &K, value: V)
    where
        K: ?Sized + Key + Send + Sync + 'static,
        V: Send + Sync + 'static,
    {
        self.changes.add(registry.table(), key, Some(Arc::new(value)));
    }

    /// Adds an [`invalidate`](LiveRegistry::invalidate) of `key`.
    pub fn invalidate<K, V>(&mut self, registry: &'a LiveRegistry<K, V>, key: &K)
    where
        K: ?Sized + Key + Send + Sync + 'static,
        V: Send + Sync + 'static,
    {
        self.changes.add(registry.table(), key, None);
    }

    /// Makes the changes. It waits for no builder, and a builder may call it.
    pub fn apply(mut self) {
        self.changes.apply(Tables::default());
    }
}

impl fmt::Debug for Edit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edit").field("changes", &self.changes.0.len()).finish()
    }
}

/// Slots, each with the value to set or else `None` to invalidate it. They are pinned, because
/// finding a key's slot runs the user's code, and so cannot be done during the edit's turn.
#[derive(Default)]
struct Changes(SmallVec<[(Id, Option<Erased>); 1]>);

impl Changes {
    #[inline]
    fn add<K, V>(&mut self, table: &Table<K, V>, key: &K, value: Option<Erased>)
    where
        K: ?Sized + Key + Send + Sync + 'static,
        V: Send + Sync + 'static,
    {
        table.with_key(table.hash(key), key, |slot, id, _| self.push(slot, id, value));
    }

    fn push(&mut self, slot: &mut Slot, id: Id, value: Option<Erased>) {
        slot.pins += 1;
        self.0.push((id, value));
    }

    fn apply(&mut self, mut tables: Tables<'_>) {
        let is_traced = trace::is_on();
        if is_traced {
            for (id, value) in &self.0 {
                let what = if value.is_some() { "set" } else { "invalidated" };
                trace::event(what, directory::name(*id), None);
            }
        }
        let mut changes = mem::take(&mut self.0);
        let mut cleanup = Cleanup::default();
        let mut notices = Vec::new();
        take_turn(|edit| {
            let mut spread = Spread::new(edit, is_traced);
            changes.iter().for_each(|(id, _)| spread.start_at(*id, &mut tables, &mut cleanup));
            spread.run(&mut tables, &mut cleanup);
            notices = spread.notices;
            BuildContext::with_current(|context| memo::expire(context, edit));
            // The last change of a key comes first, and the others find that it has been made.
            for (id, value) in changes.iter_mut().rev() {
                tables.change(*id, &mut cleanup, |slot, cleanup| {
                    slot.pins -= 1;
                    if !mem::take(&mut slot.is_being_edited) {
                        return;
                    }
                    slot.forget(*id, edit, cleanup);
                    if let Some(value) = value.take() {
                        slot.set(value, cleanup);
                    }
                });
            }
        });
        if is_traced {
            notices.iter().for_each(Notice::trace);
        }
        cleanup.tidy(&mut tables);
        if !notices.is_empty() {
            listeners::tell(&notices, &mut tables);
        }
    }
}

/// Sets one key, or with `None` invalidates it.
pub(super) fn edit_one<K, V>(owner: &Owner<K, V>, key: &K, mut value: Option<Erased>)
where
    K: ?Sized + Key + Send + Sync + 'static,
    V: Send + Sync + 'static,
{
    let may_hurry = !trace::is_on();
    let changes = owner.table.with_key(owner.table.hash(key), key, |slot, id, cleanup| {
        // A new key reaches nothing, so threads that load files need not take turns.
        let is_new = !slot.is_in_use() && slot.pins == 0 && !Revision::now().is_during_edit();
        if let Some(value) = value.take_if(|_| is_new && may_hurry) {
            Slot::set(slot, value, cleanup);
            return None;
        }
        let mut changes = Changes::default();
        changes.push(slot, id, value);
        Some(changes)
    });
    match changes {
        Some(mut changes) => changes.apply(owner.tables()),
        None => BuildContext::with_current(|context| memo::expire(context, Revision::now())),
    }
}

/// Invalidates the keys of a registry for which `is_stale` holds, even if it then panics.
pub(super) fn invalidate_if<K, V>(owner: &Owner<K, V>, mut is_stale: impl FnMut(&K) -> bool)
where
    K: ?Sized + Key + Send + Sync + 'static,
    V: Send + Sync + 'static,
{
    let mut keys = Vec::new();
    let mut all = Changes::default();
    owner.table.change_each(&mut Cleanup::default(), |slot, id, _| {
        if slot.is_in_use() {
            all.push(slot, id, None);
            keys.push(slot.content.key.clone());
        }
    });
    let mut chosen = Changes::default();
    let choosing = panic::catch_unwind(AssertUnwindSafe(|| {
        for (place, key) in keys.iter().enumerate().rev() {
            if is_stale(key.get()) {
                chosen.0.push(all.0.swap_remove(place));
            }
        }
    }));
    chosen.apply(owner.tables());
    choosing.unwrap_or_else(|panic| panic::resume_unwind(panic));
}

impl Drop for Changes {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_empty() {
            return;
        }
        let (mut tables, mut cleanup) = (Tables::default(), Cleanup::default());
        self.0
            .iter()
            .for_each(|(id, _)| tables.change(*id, &mut cleanup, |slot, _| slot.pins -= 1));
    }
}
