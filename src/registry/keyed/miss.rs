//! A lookup in a `KeyedRegistry` that has missed.

use std::sync::Arc;
use std::time::Duration;

use super::super::build::{Build, BuildName, Running};
use super::Tables;
use super::build::name_for_wait;
use super::claims::Claim;
use super::error::Error;
use super::front::Entry;
use super::key::Key;
use super::lookup::{Erased, Lookup, Rival, Settings, Target, Turn};

/// The registry is borrowed for `'a`, and the key for `'k`.
pub(super) struct Miss<'a, 'k, K: ?Sized + Key, V> {
    pub settings: &'a Settings,
    pub tables: &'a Tables<K, V>,
    pub key: &'k K,
    pub hash: u32,
    /// Cloned before the build, so that a panic in its `Clone` cannot lose a value.
    pub stored: K::Stored,
}

impl<'a, K: ?Sized + Key, V> Target for Miss<'a, '_, K, V> {
    type Output = &'a V;
    type Claim = Claim<'a, K>;

    fn wait_limit(&self) -> Duration {
        self.settings.wait_limit
    }

    #[inline(always)]
    fn claim(&self) -> Result<Turn<&'a V, Self::Claim>, Rival> {
        let claim =
            self.tables.claims.claim(&self.settings.label, self.hash, self.key, &self.stored)?;
        // The previous holder of the claim may have published since the lookup missed.
        let is_key = |stored: &K::Stored| claim.running.context().run(|| self.key.is(stored));
        Ok(match self.tables.front.get(self.hash, is_key) {
            Some(value) => Turn::Found(value),
            None => Turn::Build(claim),
        })
    }

    fn find(&self) -> Option<&'a V> {
        self.tables.front.get(self.hash, |stored| self.key.is(stored))
    }

    fn prepare_to_wait_for(&self, build: &Arc<Build>) {
        name_for_wait(&self.tables.claims, build);
    }
}

impl<'a, K: ?Sized + Key, V> Lookup for Miss<'a, '_, K, V> {
    type Value = V;

    fn name(&self) -> BuildName {
        BuildName::of(&self.settings.label, self.key)
    }

    #[inline]
    fn running(claim: &mut Self::Claim) -> &mut Running {
        &mut claim.running
    }

    #[inline(always)]
    fn publish(self, mut claim: Self::Claim, value: V) -> Result<&'a V, Error> {
        claim.running.end();
        if claim.has_used_live() {
            drop(claim);
            return Err(Error::built_from_live(self.name()));
        }
        Ok(self.tables.front.publish(Entry { hash: self.hash, key: self.stored, value }))
    }

    fn fail(self, mut claim: Self::Claim, shared: Option<Erased>) {
        claim.shared_error = shared;
        // This comes first, as the `Drop` of the stored key may ask for that very key.
        drop(claim);
    }
}
