//! Those who are told which keys an edit has reached.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use super::build::BuildContext;
use super::directory::{self, Tables};
use super::edges::Id;
use super::lookup::Erased;
use super::slot::{Slot, State};
use super::sync::{AtomicBool, Mutex, Ordering::Relaxed};
use super::trace;

pub(super) type Listener<K> = Arc<dyn Fn(&K) + Send + Sync>;

/// The listeners of one registry.
pub(super) struct Listeners<K: ?Sized> {
    all: Mutex<Arc<Vec<Listener<K>>>>,
    /// Spares an edit the lock. `Relaxed`: only an edit that starts after `add` need see it.
    are_there: AtomicBool,
}

impl<K: ?Sized> Listeners<K> {
    pub(super) fn new() -> Self {
        Self { all: Mutex::new(Arc::default()), are_there: AtomicBool::new(false) }
    }

    pub(super) fn add(&self, listener: Listener<K>) {
        Arc::make_mut(&mut self.all.lock()).push(listener);
        self.are_there.store(true, Relaxed);
    }

    pub(super) fn clear(&self) {
        if self.are_there() {
            let listeners = mem::take(&mut *self.all.lock());
            drop(listeners);
        }
    }

    #[inline]
    pub(super) fn are_there(&self) -> bool {
        self.are_there.load(Relaxed)
    }

    pub(super) fn all(&self) -> Arc<Vec<Listener<K>>> {
        Arc::clone(&self.all.lock())
    }
}

/// A key that an edit has reached. Its slot may have been freed since.
pub(super) struct Notice {
    id: Id,
    key: Erased,
    /// What has become of it, and through which of its uses, unless it is one of the edit's own.
    effect: Option<(&'static str, Id)>,
}

impl Notice {
    pub(super) fn of(slot: &Slot, id: Id, through: Option<Id>) -> Self {
        let what = match slot.state {
            _ if slot.claim.is_some() => "overtaken",
            State::Fresh => "forgotten",
            State::Suspect => "suspect",
            State::Outdated => "outdated",
        };
        Self { id, key: slot.content.key(), effect: through.map(|through| (what, through)) }
    }

    /// The slot that it was reached through must still have its users.
    pub(super) fn trace(&self) {
        if let (Some((what, through)), Some(table)) =
            (self.effect, directory::get(self.id.registry()))
        {
            trace::event(what, table.name(Some(&self.key)), Some(directory::name(through)));
        }
    }
}

/// Tells the listeners of each notice's registry. A listener's panic is passed on once they have all
/// been told.
#[cold]
pub(super) fn tell(notices: &[Notice], tables: &mut Tables<'_>) {
    let mut first_panic: Option<Box<dyn Any + Send>> = None;
    let mut guard = |listen: &dyn Fn()| {
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(listen)) {
            first_panic.get_or_insert(panic);
        }
    };
    // If a builder has made the edit, its value does not depend on what a listener looks up.
    BuildContext::current().untracked().run(|| {
        for Notice { id, key, .. } in notices {
            if let Some(table) = tables.of(*id) {
                table.tell(key, &mut guard);
            }
        }
    });
    if let Some(panic) = first_panic {
        panic::resume_unwind(panic);
    }
}
