//! A lookup in a `LiveRegistry` that has found no value to serve.

use std::sync::Arc;
use std::time::Duration;

use super::attempt::{Attempt, Ending, Obstacle, retire_uses};
use super::build::{BuildContext, BuildName, Running};
use super::clock::Revision;
use super::confirm::{Confirmation, Verdict};
use super::derive::Recipe;
use super::doubts::Doubts;
use super::edges::{Id, Use};
use super::error::Error;
use super::key::Key;
use super::lookup::{Erased, Lookup, Outcome, Rival, Settings, Sleep, Target, Turn};
use super::slot::{Slot, State, restore};
use super::table::{AnyTable, Locked};
use super::tracker::record_use;
use super::{Owner, trace};

pub(super) struct Miss<'a, K: ?Sized, V> {
    pub settings: &'a Settings,
    pub owner: &'a Owner<K, V>,
    pub key: &'a K,
    pub hash: u64,
    pub sleep: Sleep,
    /// For a derived value.
    pub recipe: Option<&'a dyn Recipe>,
}

/// The flags of a use that a lookup with a builder makes.
#[inline(always)]
pub(super) fn flags(sleep: Sleep, caller: &BuildContext) -> u64 {
    if sleep == Sleep::Block && caller.role.is_in_task { Use::BLOCKED_TASK } else { 0 }
}

impl<'a, K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Miss<'a, K, V> {
    /// Locks the key's slot. If that is a suspect whose doubted uses are all fresh again, as most
    /// are, it first settles them without a claim.
    #[inline(always)]
    fn lock_and_settle(&self) -> (Locked<'a, K, V>, Id) {
        let table = &self.owner.table;
        let may_hurry = !trace::is_on();
        let (shard, id) = table.lock_key(self.hash, self.key);
        let is_idle_suspect = |slot: &&Slot<_>| {
            slot.state == State::Suspect && slot.claim.is_none() && slot.pins == 0
        };
        let Some(slot) = shard.get(id).filter(is_idle_suspect).filter(|_| may_hurry) else {
            return (shard, id);
        };
        let (mut doubts, serial, started_at) = (Doubts::of(slot), slot.serial, Revision::now());
        drop(shard);
        let is_settled = doubts
            .next_open(
                #[inline(always)]
                |id| self.changed_at(id),
            )
            .is_none();

        let mut shard = table.lock(id);
        let is_undisturbed = Revision::now() == started_at && !started_at.is_during_edit();
        if !is_undisturbed
            || shard.get(id).filter(is_idle_suspect).is_none_or(|it| it.serial != serial)
        {
            drop(shard);
            return self.lock_again();
        }
        if is_settled {
            shard.update(id, |slot| {
                if doubts.has_difference {
                    slot.state = State::Outdated;
                    retire_uses(&mut slot.uses, doubts.current());
                } else {
                    Slot::confirm(slot);
                }
            });
        }
        (shard, id)
    }

    #[inline(always)]
    fn changed_at(&self, id: Id) -> Option<Revision> {
        if id.registry() == self.owner.table.number {
            return self.owner.table.changed_at(id);
        }
        self.owner.tables().of(id)?.changed_at(id)
    }

    #[cold]
    fn lock_again(&self) -> (Locked<'a, K, V>, Id) {
        self.owner.table.lock_key(self.hash, self.key)
    }

    #[inline(always)]
    fn take(outcome: &mut Outcome) -> Option<Arc<V>> {
        let value = outcome.value.take()?;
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

    #[inline(always)]
    fn claim(&self) -> Result<Turn<Arc<V>, Attempt>, Rival> {
        let (mut shard, id) = self.lock_and_settle();
        let slot = shard.get_mut(id).expect("the slot has just been found");
        BuildContext::with_current(|caller| {
            record_use(caller, slot, Use::new(id, flags(self.sleep, caller)));
            if let Some(value) = slot.serve() {
                return Ok(Turn::Found(value));
            }
            *slot.is_recent.get_mut() = true;
            match Attempt::obstacle(slot, id, caller, |outcome| outcome.value.is_some()) {
                None => Ok(Turn::Build(Attempt::claim(slot, id, caller))),
                Some(Obstacle::Claimed(rival)) => Err(rival),
                Some(Obstacle::Remembered(mut outcome)) => {
                    Ok(Turn::Found(Self::take(&mut outcome).expect("only a value would do")))
                }
            }
        })
    }

    fn find(&self) -> Option<Arc<V>> {
        let flags = BuildContext::with_current(|caller| flags(self.sleep, caller));
        self.owner.table.use_key(self.hash, self.key, flags)
    }

    fn receive(&self, outcome: &Outcome) -> Option<Arc<V>> {
        Self::take(&mut outcome.clone())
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
    fn reason(attempt: &Attempt) -> &'static str {
        attempt.reason()
    }

    #[inline]
    fn confirmation(&self, attempt: &mut Attempt) -> Option<Confirmation<'_>> {
        let doubts = attempt.doubts.take()?;
        let context = attempt.running.context().clone();
        Some(Confirmation { context, doubts, tables: self.owner.tables() })
    }

    fn conclude(&self, attempt: &mut Attempt, verdict: Verdict) -> Option<Arc<V>> {
        attempt.replaced = verdict.replaced;
        if !attempt.conclude(&verdict.doubts) {
            return None;
        }
        let mut outcome = Outcome { value: attempt.take_old(), ..Outcome::default() };
        attempt.finish(&*self.owner.table, Ending::Confirmed, &mut outcome, None);
        Self::take(&mut outcome)
    }

    #[inline(always)]
    fn publish(self, mut attempt: Attempt, value: V) -> Result<Arc<V>, Error> {
        let table = &*self.owner.table;
        let deriver = self.recipe.map(|recipe| table.derivers.get(recipe));
        let mut value: Erased = Arc::new(value);
        let ending = attempt.compare(&mut value, deriver.as_ref());
        let mut outcome = Outcome { value: Some(value), ..Outcome::default() };
        attempt.finish(table, ending, &mut outcome, deriver);
        Ok(Self::take(&mut outcome).expect("an outcome keeps its value"))
    }

    fn fail(self, mut attempt: Attempt, error: Option<Erased>) {
        let mut outcome = Outcome { error, ..Outcome::default() };
        attempt.finish(&*self.owner.table, Ending::Failed, &mut outcome, None);
        outcome.taint.pass_to_caller();
    }
}
