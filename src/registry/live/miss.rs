//! A lookup in a `LiveRegistry` that has missed, or that a build makes.

use std::sync::Arc;
use std::time::Duration;

use super::attempt::{Attempt, Ending};
use super::build::{BuildContext, BuildName, Running};
use super::confirm::{Confirmation, Verdict};
use super::derive::Recipe;
use super::directory::Tables;
use super::edges::{Id, Use};
use super::error::Error;
use super::key::Key;
use super::lookup::{Erased, Lookup, Outcome, Rival, Settings, Sleep, Target, Turn};
use super::slot::{Slot, State, restore};
use super::table::Table;

pub(super) struct Miss<'a, K: ?Sized, V> {
    pub settings: &'a Settings,
    pub table: &'a Table<K, V>,
    pub key: &'a K,
    pub hash: u64,
    pub sleep: Sleep,
    /// For a derived value.
    pub recipe: Option<&'a dyn Recipe>,
}

/// Makes `slot`, which the caller has locked, a use of whatever `caller` works for.
#[inline]
pub(super) fn record_use<C: ?Sized>(caller: &BuildContext, slot: &mut Slot<C>, id: Id, flags: u64) {
    caller.note_live_use();
    if let Some(user) = caller.user() {
        user.record(slot, Use::new(id, flags));
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Miss<'_, K, V> {
    #[inline]
    fn flags(&self, caller: &BuildContext) -> u64 {
        let blocks_task = self.sleep == Sleep::Block && caller.role.is_in_task;
        if blocks_task { Use::BLOCKED_TASK } else { 0 }
    }

    #[inline]
    fn take(outcome: Outcome) -> Option<Arc<V>> {
        let value = outcome.value?;
        outcome.taint.pass_to_caller();
        Some(restore(value))
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Target for Miss<'_, K, V> {
    type Output = Arc<V>;
    type Claim = Attempt;

    fn wait_limit(&self) -> Duration {
        self.settings.wait_limit
    }

    #[inline]
    fn claim(&self) -> Result<Turn<Arc<V>, Attempt>, Rival> {
        self.table.with_key(self.hash, self.key, |slot, id, _| {
            BuildContext::with_current(|caller| {
                record_use(caller, slot, id, self.flags(caller));
                if let Some(value) = slot.serve() {
                    return Ok(Turn::Found(value));
                }
                *slot.is_recent.get_mut() = true;
                Ok(match Attempt::claim(slot, id, caller, |memory| memory.value.is_some())? {
                    Turn::Build(attempt) => Turn::Build(attempt),
                    Turn::Found(memory) => {
                        Turn::Found(Self::take(memory).expect("only a value would do"))
                    }
                })
            })
        })
    }

    fn find(&self) -> Option<Arc<V>> {
        self.table.with_key(self.hash, self.key, |slot, id, _| {
            BuildContext::with_current(|caller| record_use(caller, slot, id, self.flags(caller)));
            slot.serve()
        })
    }

    fn receive(&self, outcome: &Outcome) -> Option<Arc<V>> {
        Self::take(outcome.clone())
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Lookup for Miss<'_, K, V> {
    type Value = V;

    fn name(&self) -> BuildName {
        BuildName::of(&self.settings.label, self.key)
    }

    #[inline]
    fn running(attempt: &mut Attempt) -> &mut Running {
        &mut attempt.running
    }

    #[inline]
    fn confirmation(&self, attempt: &mut Attempt) -> Option<Confirmation<'_>> {
        let is_suspect = attempt.state == State::Suspect;
        is_suspect.then(|| Confirmation::new(attempt, self.table, self.sleep))
    }

    fn conclude(&self, attempt: &mut Attempt, verdict: Verdict) -> Option<Arc<V>> {
        if !attempt.conclude(verdict, &mut Tables::from(self.table)) {
            return None;
        }
        Self::take(attempt.finish(self.table, Ending::Confirmed))
    }

    #[inline]
    fn publish(self, mut attempt: Attempt, value: V) -> Result<Arc<V>, Error> {
        let deriver = self.recipe.map(|recipe| self.table.derivers.get(recipe));
        let ending = attempt.compare(Arc::new(value), deriver);
        Ok(Self::take(attempt.finish(self.table, ending))
            .expect("a builder's value is its outcome"))
    }

    fn fail(self, mut attempt: Attempt, shared: Option<Erased>) {
        attempt.finish(self.table, Ending::Failed(shared)).taint.pass_to_caller();
    }
}
