//! One key of a live registry: its value, its claim, and its edges to other keys.
//!
//! 1. Each use is stored twice: in the user's `uses`, and in the used slot's `users`. While a slot is
//!    claimed, its uses are in the build's tracker.
//! 2. A slot lives while it has a value, a claim, a pin or a user. So the ids in `uses` are always
//!    good. One in `users` may be out of date, and counts only if that slot has the use too.
//! 3. A slot that is not fresh has no user that is fresh and holds its value. So an edit stops at it.
//! 4. A *remnant* is a slot that has uses and no value, because its build failed or was discarded,
//!    or its value was evicted. It stays so that edits reach its users.

use std::mem;
use std::sync::Arc;
// Not from `sync`: the flag guards no data, and watching it would only multiply the schedules.
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::build::Build;
use super::cleanup::Cleanup;
use super::clock::{Revision, next_serial};
use super::derive::Deriver;
use super::edges::{Id, Use, Users, Uses};
use super::key::Key;
use super::lookup::Erased;
use super::stored_key::StoredKey;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    /// No edit has reached it since it was built, confirmed or forgotten.
    Fresh,
    /// An edit has reached one of its uses, which may still come out equal.
    Suspect,
    /// It must be built again. A derived value is kept, to be compared.
    Outdated,
}

/// What a hit reads comes last, so that it lies beside the key and the value.
#[repr(C)]
pub(super) struct Slot<C: ?Sized = dyn Content> {
    /// Orders the values, and tells one build's result from the next. It is 0 for an absent key.
    pub serial: u64,
    pub deriver: Option<Arc<Deriver>>,
    /// The edit that ended its being fresh.
    pub stale_since: Revision,
    pub uses: Uses,
    pub users: Users,
    pub claim: Option<Arc<Build>>,
    /// When it last got a value that its users must take for different.
    pub changed_at: Revision,
    pub hash: u32,
    /// How many edits and memos hold its id.
    pub pins: u32,
    /// How many uses of a suspect are doubted. At `MANY_DOUBTS` they all count as doubted.
    pub doubts: u8,
    /// The value was set, and not built.
    pub is_set: bool,
    /// Its build met a cycle. That depends on more than the values that it used, so it is never suspect.
    pub holds_cycle: bool,
    /// Some of its users may hold the failure of an earlier attempt.
    pub has_failed: bool,
    pub has_value: bool,
    /// The key is one of those in the edit that is under way.
    pub is_being_edited: bool,
    /// A lookup has asked for it since `evict_unused` last ran.
    pub is_recent: AtomicBool,
    pub state: State,
    pub content: C,
}

/// Each doubt costs an edit a search of the suspect's uses, so it stops telling them apart here.
pub(super) const MANY_DOUBTS: u8 = 8;

/// A slot's key and value, whatever their types. No method runs code of the user's.
pub(super) trait Content {
    /// A copy of the [`StoredKey`].
    fn key(&self) -> Erased;
    fn value(&self) -> Option<Erased>;
    /// Returns the old value, if that must be dropped outside the lock.
    fn replace(&mut self, value: Option<Erased>) -> Option<Erased>;
}

pub(super) struct Pair<K: ?Sized, V> {
    pub key: StoredKey<K>,
    pub value: Option<Arc<V>>,
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Content for Pair<K, V> {
    fn key(&self) -> Erased {
        Arc::new(self.key.clone())
    }

    fn value(&self) -> Option<Erased> {
        Some(self.value.clone()?)
    }

    fn replace(&mut self, value: Option<Erased>) -> Option<Erased> {
        let old = mem::replace(&mut self.value, value.map(restore))?;
        // A value that has no destructor may as well be freed here.
        if mem::needs_drop::<V>() { Some(old) } else { None }
    }
}

/// Gives a value of a slot its type back.
#[inline]
pub(super) fn restore<V: Send + Sync + 'static>(value: Erased) -> Arc<V> {
    value.downcast().expect("a registry has one type of value")
}

impl<K: ?Sized, V> Slot<Pair<K, V>> {
    #[inline]
    pub(super) fn absent(hash: u32, key: StoredKey<K>) -> Self {
        Self {
            state: State::Fresh,
            has_failed: false,
            has_value: false,
            is_set: false,
            is_being_edited: false,
            holds_cycle: false,
            is_recent: AtomicBool::new(false),
            pins: 0,
            doubts: 0,
            hash,
            changed_at: Revision::FIRST,
            stale_since: Revision::FIRST,
            serial: 0,
            uses: Uses::new(),
            users: Users::new(),
            claim: None,
            deriver: None,
            content: Pair { key, value: None },
        }
    }

    /// Readies it to be dropped under a lock.
    #[inline]
    pub(super) fn free(&mut self, id: Id, cleanup: &mut Cleanup)
    where
        K: Key + Send + Sync + 'static,
        V: Send + Sync + 'static,
    {
        Slot::drop_value(self, cleanup);
        self.drop_uses(id, cleanup);
        if !StoredKey::<K>::is_plain() {
            cleanup.discard(0, Some(self.content.key()));
        }
    }

    /// The value for a lookup, if it may have one.
    #[inline(always)]
    pub(super) fn serve(&self) -> Option<Arc<V>> {
        if self.state != State::Fresh {
            return None;
        }
        // Reading first keeps the slot's cache line shared between readers.
        if !self.is_recent.load(Relaxed) {
            self.is_recent.store(true, Relaxed);
        }
        self.content.value.clone()
    }
}

impl<C: ?Sized> Slot<C> {
    #[inline]
    pub(super) fn is_served(&self) -> bool {
        self.has_value & (self.state == State::Fresh)
    }

    /// Whether it has a value, is being built, or has been used.
    #[inline]
    pub(super) fn is_in_use(&self) -> bool {
        self.has_value || self.claim.is_some() || !self.users.is_empty()
    }

    /// Whether it is a remnant that only its users keep.
    pub(super) fn is_remnant(&self) -> bool {
        !self.has_value && self.claim.is_none() && self.pins == 0 && !self.uses.is_empty()
    }

    pub(super) fn can_be_evicted(&self) -> bool {
        self.has_value && !self.is_set && self.claim.is_none()
    }

    #[inline]
    pub(super) fn drop_uses(&mut self, id: Id, cleanup: &mut Cleanup) {
        if !self.uses.is_empty() {
            cleanup.unlink(id, mem::take(&mut self.uses));
        }
        self.holds_cycle = false;
        self.has_failed = false;
        self.doubts = 0;
    }
}

impl Slot {
    /// Makes a suspect fresh again, as all its uses have come out equal.
    #[inline]
    pub(super) fn confirm(&mut self) {
        self.state = State::Fresh;
        self.doubts = 0;
        self.uses.iter_mut().for_each(|used| used.set(Use::DOUBTED, false));
    }

    #[inline(always)]
    pub(super) fn put_value(&mut self, value: Erased, cleanup: &mut Cleanup) {
        cleanup.discard(self.serial, self.content.replace(Some(value)));
        self.has_value = true;
        self.serial = next_serial();
    }

    /// Gives a slot that has no value and no uses one that stays until its key is edited.
    #[inline(always)]
    pub(super) fn set(&mut self, value: Erased, cleanup: &mut Cleanup) {
        self.put_value(value, cleanup);
        self.state = State::Fresh;
        self.is_set = true;
    }

    #[inline]
    pub(super) fn drop_value(&mut self, cleanup: &mut Cleanup) {
        if self.has_value {
            cleanup.discard(self.serial, self.content.replace(None));
        }
        self.has_value = false;
        self.is_set = false;
        self.deriver = None;
    }

    /// Lets its built value count as set, which no edit of another key reaches.
    pub(super) fn count_as_set(&mut self, id: Id, cleanup: &mut Cleanup) {
        let (inherited, own) = self.uses.iter().copied().partition(|used| used.is(Use::INHERITED));
        self.uses = inherited;
        cleanup.unlink(id, own);
        self.is_set = true;
        self.deriver = None;
    }

    /// Makes it outdated. It keeps its value only if a new one can be compared with that.
    pub(super) fn outdate(&mut self, id: Id, cleanup: &mut Cleanup) {
        self.state = State::Outdated;
        self.drop_uses(id, cleanup);
        if self.deriver.is_none() {
            self.drop_value(cleanup);
        }
    }

    /// Makes it absent, as of `edit`. Under a claim it is outdated instead, which no edit undoes.
    pub(super) fn forget(&mut self, id: Id, edit: Revision, cleanup: &mut Cleanup) {
        self.state = if self.claim.is_some() { State::Outdated } else { State::Fresh };
        self.changed_at = edit;
        self.drop_uses(id, cleanup);
        self.drop_value(cleanup);
        self.serial = 0;
    }
}
