//! The claim of a live key, and what its end leaves in the slot.
//!
//! An attempt first confirms the old value if that is suspect, and otherwise runs a builder. It then
//! ends in one of three ways:
//!
//! 1. Its value is kept, with its uses.
//! 2. It leaves a remnant, because it failed or was discarded, and others may hold what it gave.
//! 3. It leaves nothing new, because an edit has already reached whoever could hold what it gave.

use std::mem;
use std::sync::Arc;
use std::thread;

use super::build::{BuildContext, Kind, Running};
use super::cleanup::Cleanup;
use super::clock::{Revision, next_serial};
use super::confirm::Verdict;
use super::derive::Deriver;
use super::directory::{self, Tables};
use super::edges::{Id, Use};
use super::lookup::{Erased, Outcome, Rival, Turn};
use super::recording::Recording;
use super::slot::{Slot, State};
use super::table::AnyTable;
use super::tracker::{Flag, Tracker};

pub(crate) struct Attempt {
    pub(super) running: Running,
    /// What is known of the slot's old value. If it is fresh, the users take a new one for the same.
    pub(super) state: State,
    pub(super) stale_since: Revision,
    changed_at: Revision,
    old: Option<Erased>,
    pub(super) deriver: Option<Arc<Deriver>>,
    /// The values that confirming has replaced, which the old value may hold.
    replaced: Cleanup,
}

pub(super) enum Ending {
    /// All the uses of the suspect have come out equal.
    Confirmed,
    /// The builder has given a value that equals the old one.
    Equal(Arc<Deriver>),
    Built(Erased, Option<Arc<Deriver>>),
    /// With the error, if the waiters may have it.
    Failed(Option<Erased>),
    /// It was cancelled, or it has no builder that can run here.
    Abandoned,
}

impl Attempt {
    /// Claims a slot that is not served, unless the memo will do or another build has the claim.
    #[inline]
    pub(super) fn claim(
        slot: &mut Slot,
        id: Id,
        caller: &BuildContext,
        will_do: fn(&Outcome) -> bool,
    ) -> Result<Turn<Outcome, Self>, Rival> {
        if slot.pins > 0
            && let Some(outcome) = caller.user().and_then(|user| user.recall(slot, id))
            && will_do(&outcome)
        {
            return Ok(Turn::Found(outcome));
        }
        if let Some(build) = &slot.claim {
            return Err(build.rival());
        }
        let mut attempt = Self::start(slot, id, caller, true);
        attempt.running.nest(caller);
        Ok(Turn::Build(attempt))
    }

    /// Claims a slot that has no claim.
    #[inline]
    pub(super) fn start(slot: &mut Slot, id: Id, caller: &BuildContext, is_build: bool) -> Self {
        let tracker = Arc::new(Tracker::new(id, caller, is_build, mem::take(&mut slot.uses)));
        let running = Running::new(Kind::Live(tracker), caller);
        slot.claim = Some(Arc::clone(running.build()));
        Self {
            running,
            state: slot.state,
            stale_since: slot.stale_since,
            changed_at: slot.changed_at,
            old: if slot.has_value { slot.content.value() } else { None },
            deriver: slot.deriver.clone(),
            replaced: Cleanup::default(),
        }
    }

    #[inline]
    pub(super) fn tracker(&self) -> &Arc<Tracker> {
        self.running.build().tracker().expect("a live build has a tracker")
    }

    /// Takes the verdict on a suspect. Returns `true` if its old value can be served, and otherwise
    /// readies the attempt for a builder.
    pub(super) fn conclude(&mut self, verdict: Verdict, tables: &mut Tables<'_>) -> bool {
        self.replaced = verdict.replaced;
        let kept_uses = match verdict.first_difference {
            None if self.old.is_some() => return true,
            None if self.tracker().taint().is_clean() => {
                self.state = State::Fresh;
                return false;
            }
            None => usize::MAX,
            // The builder will make the uses up to that one again.
            Some(place) => place + 1,
        };
        self.state = State::Outdated;
        let (id, gone) =
            (self.tracker().id, self.tracker().with_recording(|it| it.take_from(kept_uses)));
        let _inside = self.running.enter();
        Cleanup::default().unlink_now(id, &gone, tables);
        false
    }

    /// Compares a builder's value with the old one, if both are derived.
    #[inline]
    pub(super) fn compare(&mut self, value: Erased, deriver: Option<Arc<Deriver>>) -> Ending {
        match (deriver, &self.old) {
            (Some(deriver), Some(old)) if self.deriver.is_some() => {
                let _inside = self.running.enter();
                if (deriver.is_equal)(old, &value) {
                    drop(value);
                    Ending::Equal(deriver)
                } else {
                    Ending::Built(value, Some(deriver))
                }
            }
            (deriver, _) => Ending::Built(value, deriver),
        }
    }

    /// Ends the attempt, and releases the claim. The caller must pass the outcome's taint on.
    pub(super) fn finish(&mut self, table: &dyn AnyTable, ending: Ending) -> Outcome {
        self.running.end();
        let mut outcome = self.outcome(&ending);
        let (mut ending, mut has_memo) = (Some(ending), false);
        let mut cleanup = Cleanup::default();
        table.change(self.tracker().id, &mut cleanup, &mut |slot, cleanup| {
            let recording;
            (recording, has_memo) = self.tracker().end();
            if let Some(ending) = ending.take() {
                self.settle(slot, ending, recording, &mut outcome, cleanup);
            }
        });
        self.running.release(|| outcome.clone());
        if has_memo {
            self.tracker().clear_memo(&mut cleanup);
        }
        outcome
    }

    /// After [`finish`](Self::finish), hands the old value over if something else still holds it.
    pub(super) fn retire(mut self, replaced: &mut Cleanup) {
        replaced.discard(next_serial(), self.old.take_if(|old| Arc::strong_count(old) > 1));
    }

    /// All but the taint, which an edit may add to until the slot is locked.
    #[inline]
    fn outcome(&self, ending: &Ending) -> Outcome {
        let (value, error) = match ending {
            Ending::Confirmed | Ending::Equal(_) => (self.old.clone(), None),
            Ending::Built(value, _) => (Some(Arc::clone(value)), None),
            Ending::Failed(error) => (None, error.clone()),
            Ending::Abandoned => return Outcome::default(),
        };
        let is_same = matches!(ending, Ending::Confirmed | Ending::Equal(_));
        let is_unchanged = is_same || self.state == State::Fresh;
        let changed_at = if is_unchanged { self.changed_at } else { Revision::now() };
        Outcome { value, error, changed_at: Some(changed_at), ..Outcome::default() }
    }

    /// Runs under the slot's lock. `outcome` owns copies of all that `ending` does.
    #[inline]
    fn settle(
        &self,
        slot: &mut Slot,
        ending: Ending,
        recording: Recording,
        outcome: &mut Outcome,
        cleanup: &mut Cleanup,
    ) {
        let tracker = self.tracker();
        slot.claim = None;
        outcome.taint = tracker.taint();
        let has_succeeded = !matches!(ending, Ending::Failed(_) | Ending::Abandoned);
        let is_out_of_date = outcome.taint.is_stale() || matches!(ending, Ending::Abandoned);
        let has_fresh_users = self.state == State::Fresh || tracker.has(Flag::OnCycle);
        if tracker.has(Flag::Overtaken) || (is_out_of_date && !has_fresh_users) {
            self.leave_nothing(slot, recording, cleanup);
        } else if has_succeeded && outcome.taint.is_clean() {
            slot.changed_at = outcome.changed_at.unwrap_or(self.changed_at);
            self.keep(slot, ending, recording, cleanup);
        } else {
            self.leave_remnant(slot, recording, cleanup);
        }
        if has_succeeded {
            tracker.remember(slot, outcome, cleanup);
        }
    }

    #[inline]
    fn keep(
        &self,
        slot: &mut Slot,
        ending: Ending,
        mut recording: Recording,
        cleanup: &mut Cleanup,
    ) {
        slot.state = State::Fresh;
        let mut deriver = match ending {
            Ending::Equal(deriver) => Some(deriver),
            Ending::Built(value, deriver) => {
                slot.put_value(value, cleanup);
                deriver
            }
            _ => {
                slot.uses = recording.uses;
                return;
            }
        };
        let made = recording.made;
        if self.state != State::Fresh {
            slot.holds_cycle = false;
            if made < recording.uses.len() {
                cleanup.unlink(self.tracker().id, recording.take_from(made));
            }
        } else if made < recording.uses.len() || slot.holds_cycle {
            // Some users may hold the failure of an earlier attempt. They still need its uses, and an
            // equal value would not show that the failure is the same.
            recording.uses[made..].iter_mut().for_each(|used| used.set(Use::INHERITED, true));
            deriver = None;
        }
        slot.holds_cycle |= self.tracker().has(Flag::MetCycle);
        slot.deriver = deriver;
        slot.uses = recording.uses;
    }

    fn leave_remnant(&self, slot: &mut Slot, recording: Recording, cleanup: &mut Cleanup) {
        if self.state != State::Fresh {
            slot.changed_at = Revision::now();
        }
        slot.state = State::Fresh;
        slot.drop_value(cleanup);
        slot.serial = next_serial();
        slot.holds_cycle |= self.tracker().has(Flag::MetCycle);
        slot.uses = recording.uses;
        slot.uses.iter_mut().for_each(|used| used.set(Use::INHERITED, false));
    }

    fn leave_nothing(&self, slot: &mut Slot, recording: Recording, cleanup: &mut Cleanup) {
        let id = self.tracker().id;
        match (self.state, slot.state) {
            (State::Suspect, State::Suspect) => slot.uses = recording.uses,
            (_, State::Suspect) => {
                slot.uses = recording.uses;
                slot.outdate(id, cleanup);
            }
            _ => cleanup.unlink(id, recording.uses),
        }
    }

    #[cold]
    fn finish_early(&mut self) {
        // Whoever catches a panic holds a failure, and whoever cancels a lookup holds nothing.
        let ending = if thread::panicking() { Ending::Failed(None) } else { Ending::Abandoned };
        if let Some(table) = directory::get(self.tracker().id.registry()) {
            self.finish(&*table, ending).taint.pass_to_caller();
        }
    }
}

impl Drop for Attempt {
    #[inline]
    fn drop(&mut self) {
        if self.running.build().is_running() {
            self.finish_early();
        }
    }
}
