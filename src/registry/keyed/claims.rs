//! The builds under way in one `KeyedRegistry`, where the first lookups of a key meet.
//!
//! 1. Whoever adds a key's entry holds its claim, and alone removes the entry.
//! 2. A key's `Eq` and `Drop` are the user's code, so keys are compared and dropped outside the lock.
//! 3. An entry is added only under a hold of the lock which finds that every entry with its hash has
//!    been compared already. So no key ever has two.

use std::ptr;
use std::sync::Arc;

use super::super::build::Kind;
use super::super::build::{Build, BuildContext, Label, Running};
use super::build::{KeyedBuild, name_for_wait, wants_names};
use super::key::Key;
use super::lookup::{Erased, Outcome, Rival};
use super::sync::ShardedMap;

/// Fixed, because dashmap's default grows with the machine, and each shard costs every registry
/// 128 bytes. A lock is held so briefly that this many keep dozens of threads apart.
const SHARDS: usize = 16;

pub(super) struct Claims<K: ?Sized>(ShardedMap<Entry<K>>);

struct Entry<K: ?Sized> {
    /// `None` if the build's name is the whole key, which saves an allocation.
    key: Option<Arc<K>>,
    build: Arc<Build>,
}

impl<K: ?Sized + Key> Claims<K> {
    pub(super) fn new() -> Self {
        Self(ShardedMap::new(SHARDS))
    }

    /// Tells this registry from the others that have builds under way.
    pub(super) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// Claims `key` for the current context, or else returns the build that holds its claim.
    #[inline(always)]
    pub(super) fn claim(
        &self,
        label: &Label,
        hash: u32,
        key: &K,
        stored: &K::Stored,
    ) -> Result<Claim<'_, K>, Rival> {
        let needs_name = || BuildContext::with_current(|it| wants_names(it, self.address()));
        let is_named = K::IS_TEXT || needs_name();
        let name = is_named.then(|| key.name_from(stored));
        let keyed = || Kind::Keyed(KeyedBuild::new(label, self.address(), hash, name, K::IS_TEXT));
        let running = BuildContext::with_current(|caller| Running::new(keyed, caller));
        let shared = if K::IS_NAME { None } else { Some(key.share()) };
        let own = Entry { key: shared, build: Arc::clone(running.build()) };
        if let Err((own, ())) = self.0.insert_unless(hash, own, |_| Some(())) {
            self.claim_beside_others(hash, key, own)?;
        }
        let mut claim = Claim { claims: self, hash, running, shared_error: None };
        BuildContext::with_current(|caller| claim.running.nest(caller));
        // The caller's tree may have been named meanwhile.
        if !is_named && needs_name() {
            let build = Arc::clone(claim.running.build());
            let _inside = claim.running.enter();
            name_for_wait(self, &build);
        }
        Ok(claim)
    }

    #[cold]
    fn claim_beside_others(&self, hash: u32, key: &K, mut own: Entry<K>) -> Result<(), Rival> {
        let mut compared: Vec<Arc<Build>> = Vec::new();
        loop {
            let copy_if_new = |other: &Entry<K>| {
                let is_new = !compared.contains(&other.build);
                is_new.then(|| (other.key.clone(), other.build.rival()))
            };
            let Err((back, (other, rival))) = self.0.insert_unless(hash, own, copy_if_new) else {
                return Ok(());
            };
            let is_same_key = match other {
                Some(other) => *key == *other,
                None => rival.build.keyed().is_some_and(|it| it.is_named(&key.name())),
            };
            if is_same_key {
                return Err(rival);
            }
            own = back;
            compared.push(rival.build);
        }
    }

    /// The key of `build`, while that has its claim here.
    pub(super) fn key_of(&self, build: &Arc<Build>) -> Option<Arc<K>> {
        let key = |entry: &Entry<K>| if entry.build == *build { entry.key.clone() } else { None };
        self.0.find_map(build.keyed()?.hash, key)
    }
}

/// The sole right to build a key.
pub(crate) struct Claim<'a, K: ?Sized> {
    claims: &'a Claims<K>,
    hash: u32,
    pub(super) running: Running,
    /// The builder's error, for the waiters.
    pub(super) shared_error: Option<Erased>,
}

impl<K: ?Sized> Claim<'_, K> {
    #[inline]
    pub(super) fn has_used_live(&self) -> bool {
        self.running.build().keyed().is_some_and(KeyedBuild::has_used_live)
    }

    /// The caller gets an error that depends on a live key, and may keep it in its own value.
    #[cold]
    fn warn_caller(&self) {
        let caller = BuildContext::current();
        caller.note_live_use();
        // After the future has changed hands, another build has recorded that key.
        if caller.user().map(ptr::from_ref) != self.running.context().user().map(ptr::from_ref)
            && let Some(user) = caller.user()
        {
            user.discard();
        }
    }
}

impl<K: ?Sized> Drop for Claim<'_, K> {
    #[inline]
    fn drop(&mut self) {
        self.running.end();
        let has_used_live = self.has_used_live();
        if has_used_live {
            self.warn_caller();
        }
        // Dropped last, as its key's `Drop` may panic or ask for this very key.
        let _entry = self.claims.0.remove(self.hash, |it| it.build == *self.running.build());
        self.running.release(|| {
            // No edit would reach a waiter that held such an error.
            let error = if has_used_live { None } else { self.shared_error.take() };
            Outcome { error, ..Outcome::default() }
        });
    }
}
