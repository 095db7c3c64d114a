//! The claim of a live key, and what its end leaves in the slot.
//!
//! An attempt first confirms the old value if that is suspect, and otherwise runs a builder. It then
//! ends in one of three ways:
//!
//! 1. Its value is kept, with its uses.
//! 2. It leaves a remnant, because it failed or was discarded, and others may hold what it gave.
//! 3. It leaves nothing new, because an edit has already reached whoever could hold what it gave.

use std::sync::Arc;
use std::{mem, thread};

use super::build::{BuildContext, Kind, Running};
use super::cleanup::Cleanup;
use super::clock::{Revision, next_serial};
use super::derive::Deriver;
use super::directory;
use super::doubts::Doubts;
use super::edges::{Id, Use, Uses};
use super::lookup::{Erased, Outcome, Rival};
use super::memo::{self, Memo, Scope};
use super::recording::Recording;
use super::slot::{Slot, State};
use super::table::AnyTable;
use super::trace;
use super::tracker::{Flag, Tracker};

pub(crate) struct Attempt {
    pub(super) running: Running,
    /// What is known of the slot's old value. If it is fresh, the users take a new one for the same.
    state: State,
    is_derived: bool,
    old: Option<Erased>,
    /// Until it has been confirmed, the doubts of a suspect.
    pub(super) doubts: Option<Box<Doubts>>,
    /// The values that confirming has replaced, which the old value may hold.
    pub(super) replaced: Cleanup,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// All the uses of the suspect have come out equal.
    Confirmed,
    /// The builder has given a value that equals the old one.
    Equal,
    Built,
    Failed,
    /// It was cancelled, or it has no builder that can run here.
    Abandoned,
}

/// Why a slot that is not served need not be claimed, or cannot be.
pub(super) enum Obstacle {
    Remembered(Outcome),
    Claimed(Rival),
}

impl Attempt {
    /// `will_do` tells whether the caller can use an outcome from its memo.
    #[inline(always)]
    pub(super) fn obstacle(
        slot: &Slot,
        id: Id,
        caller: &BuildContext,
        will_do: fn(&Outcome) -> bool,
    ) -> Option<Obstacle> {
        if slot.pins > 0
            && let Some(outcome) = memo::recall(caller, slot, id).filter(will_do)
        {
            return Some(Obstacle::Remembered(outcome));
        }
        slot.claim.as_ref().map(|build| Obstacle::Claimed(build.rival()))
    }

    /// Claims a slot that has no claim, and makes the build one that `caller` waits for.
    #[inline(always)]
    pub(super) fn claim(slot: &mut Slot, id: Id, caller: &BuildContext) -> Self {
        let mut attempt = Self::new(slot, id, caller, false);
        attempt.running.nest(caller);
        attempt
    }

    #[inline(always)]
    pub(super) fn new(slot: &mut Slot, id: Id, caller: &BuildContext, is_read: bool) -> Self {
        let scope = Scope::new(caller, is_read);
        let enclosing = if is_read && caller.role.records_uses {
            caller.innermost_live().cloned()
        } else {
            None
        };
        let doubts = (slot.state == State::Suspect).then(|| Box::new(Doubts::of(slot)));
        let tracker = || Kind::Live(Tracker::new(id, scope, enclosing, mem::take(&mut slot.uses)));
        let running = Running::new(tracker, caller);
        slot.claim = Some(Arc::clone(running.build()));
        Self {
            running,
            state: slot.state,
            is_derived: slot.deriver.is_some(),
            old: if slot.has_value { slot.content.value() } else { None },
            doubts,
            replaced: Cleanup::default(),
        }
    }

    #[inline]
    pub(super) fn tracker(&self) -> &Tracker {
        self.running.build().tracker().expect("a live build has a tracker")
    }

    /// What had become of the key's previous value, for a trace.
    #[inline]
    pub(super) fn reason(&self) -> &'static str {
        match self.state {
            _ if !trace::is_on() => "",
            State::Fresh if self.tracker().notes.lock().recording.uses.is_empty() => "absent",
            State::Fresh => "evicted or failed",
            State::Suspect | State::Outdated => "outdated",
        }
    }

    /// Takes the doubts of a suspect, once they are settled. Returns `true` if its old value can be
    /// served, and otherwise readies the attempt for a builder.
    pub(super) fn conclude(&mut self, doubts: &Doubts) -> bool {
        if !doubts.has_difference && self.old.is_some() {
            return true;
        }
        if trace::is_on()
            && let Some(changed) = doubts.current()
        {
            trace::event("outdated", self.tracker().name(), Some(directory::name(changed.id())));
        }
        let is_unchanged = !doubts.has_difference && self.tracker().taint().is_clean();
        self.state = if is_unchanged { State::Fresh } else { State::Outdated };
        retire_uses(&mut self.tracker().notes.lock().recording.uses, doubts.current());
        false
    }

    /// Compares a builder's value with the old one, if both are derived, and leaves in `value` the one
    /// to serve.
    #[inline(always)]
    pub(super) fn compare(&mut self, value: &mut Erased, deriver: Option<&Arc<Deriver>>) -> Ending {
        if let (Some(deriver), Some(old), true) = (deriver, &self.old, self.is_derived) {
            let _inside = self.running.enter();
            if (deriver.is_equal)(old, value) {
                *value = Arc::clone(old);
                return Ending::Equal;
            }
        }
        Ending::Built
    }

    /// What a confirmed attempt serves.
    pub(super) fn take_old(&mut self) -> Option<Erased> {
        self.old.take()
    }

    /// Ends the attempt, and releases the claim. `outcome` comes with the value or the error, and
    /// gets the rest. The caller must pass its taint on.
    #[inline(always)]
    pub(super) fn finish(
        &mut self,
        table: &(impl AnyTable + ?Sized),
        ending: Ending,
        outcome: &mut Outcome,
        mut deriver: Option<Arc<Deriver>>,
    ) {
        let has_value = outcome.value.is_some();
        let name = (trace::is_on() && has_value)
            .then(|| self.running.context().run(|| self.tracker().name()));
        self.running.end();
        let mut cleanup = Cleanup::default();
        let mut memo = None;
        table.change(self.tracker().id, &mut cleanup, &mut |slot, cleanup| {
            memo = self.settle(slot, ending, outcome, &mut deriver, cleanup);
        });
        self.running.release(|| outcome.clone());
        if let Some(memo) = memo {
            memo.free(&mut cleanup);
        }
        if let Some(name) = name {
            match ending {
                _ if outcome.taint.is_stale() => trace::event("not kept", name, None),
                _ if outcome.taint.is_discarded => trace::event("discarded", name, None),
                Ending::Confirmed => trace::event("spared", name, None),
                Ending::Equal => trace::event("equal", name, None),
                _ => {}
            }
        }
    }

    /// Runs under the slot's lock, and returns the build's memo, to be freed outside it.
    fn settle(
        &self,
        slot: &mut Slot,
        ending: Ending,
        outcome: &mut Outcome,
        deriver: &mut Option<Arc<Deriver>>,
        cleanup: &mut Cleanup,
    ) -> Option<Box<Memo>> {
        let tracker = self.tracker();
        let mut notes = tracker.notes.lock();
        notes.has_ended = true;
        let own_memo = notes.memo.take();
        let recording = &mut notes.recording;
        slot.claim = None;
        outcome.taint = tracker.taint();
        let is_same = matches!(ending, Ending::Confirmed | Ending::Equal);
        let is_unchanged = is_same || self.state == State::Fresh;
        let changed_at = if is_unchanged { slot.changed_at } else { Revision::now() };
        outcome.changed_at = if ending == Ending::Abandoned { None } else { Some(changed_at) };

        let has_succeeded = is_same || ending == Ending::Built;
        let is_out_of_date = outcome.taint.is_stale() || ending == Ending::Abandoned;
        let has_fresh_users = self.state == State::Fresh || tracker.has(Flag::OnCycle);
        if tracker.has(Flag::Overtaken) || (is_out_of_date && !has_fresh_users) {
            self.leave_nothing(slot, mem::take(&mut recording.uses), cleanup);
        } else if !has_succeeded || !outcome.taint.is_clean() {
            self.leave_remnant(tracker, slot, recording, cleanup);
        } else if ending == Ending::Confirmed {
            mem::swap(&mut slot.uses, &mut recording.uses);
            slot.confirm();
        } else {
            if let (Ending::Built, Some(value)) = (ending, &outcome.value) {
                slot.put_value(Arc::clone(value), cleanup);
            }
            slot.changed_at = changed_at;
            slot.deriver = deriver.take();
            self.keep_uses(tracker, slot, recording, cleanup);
        }
        drop(notes);
        if has_succeeded {
            memo::remember(tracker, slot, outcome, cleanup);
        }
        own_memo
    }

    #[inline]
    fn keep_uses(
        &self,
        tracker: &Tracker,
        slot: &mut Slot,
        recording: &mut Recording,
        cleanup: &mut Cleanup,
    ) {
        if self.state != State::Fresh {
            slot.holds_cycle = false;
            slot.has_failed = false;
            if recording.made < recording.uses.len() {
                cleanup.unlink(tracker.id, recording.take_earlier(|_| true));
            }
        } else if recording.made < recording.uses.len() || slot.holds_cycle || slot.has_failed {
            // Some users may hold the failure of an earlier attempt. They still need its uses, and an
            // equal value would not show that the failure is the same.
            let earlier = recording.uses[recording.made..].iter_mut();
            earlier.for_each(|used| used.set(Use::INHERITED, true));
            slot.deriver = None;
            cleanup.check_heir(tracker.id);
        }
        Self::make_fresh(tracker, slot, recording);
    }

    #[cold]
    fn leave_remnant(
        &self,
        tracker: &Tracker,
        slot: &mut Slot,
        recording: &mut Recording,
        cleanup: &mut Cleanup,
    ) {
        if self.state != State::Fresh {
            slot.changed_at = Revision::now();
        }
        slot.drop_value(cleanup);
        slot.serial = next_serial();
        slot.has_failed = true;
        cleanup.unlink(tracker.id, recording.take_earlier(|used| used.is(Use::DORMANT)));
        if recording.made < recording.uses.len() {
            cleanup.check_heir(tracker.id);
        }
        recording.uses.iter_mut().for_each(|used| used.set(Use::INHERITED | Use::DOUBTED, false));
        Self::make_fresh(tracker, slot, recording);
    }

    #[inline]
    fn make_fresh(tracker: &Tracker, slot: &mut Slot, recording: &mut Recording) {
        slot.state = State::Fresh;
        slot.doubts = 0;
        slot.holds_cycle |= tracker.has(Flag::MetCycle);
        mem::swap(&mut slot.uses, &mut recording.uses);
    }

    #[cold]
    fn leave_nothing(&self, slot: &mut Slot, uses: Uses, cleanup: &mut Cleanup) {
        let id = self.tracker().id;
        if (self.state, slot.state) == (State::Suspect, State::Suspect) {
            slot.uses = uses;
            return;
        }
        cleanup.unlink(id, uses);
        // It is fresh only if an edit has given it a value, or is about to.
        if slot.state != State::Fresh {
            slot.outdate(id, cleanup);
        }
    }

    /// After [`finish`](Self::finish), hands the old value over if something else still holds it.
    pub(super) fn retire(mut self, replaced: &mut Cleanup) {
        replaced.discard(next_serial(), self.old.take_if(|old| Arc::strong_count(old) > 1));
    }

    #[cold]
    fn finish_early(&mut self) {
        // Whoever catches a panic holds a failure, and whoever cancels a lookup holds nothing.
        let ending = if thread::panicking() { Ending::Failed } else { Ending::Abandoned };
        if let Some(table) = directory::get(self.tracker().id.registry()) {
            let mut outcome = Outcome::default();
            self.finish(&*table, ending, &mut outcome, None);
            outcome.taint.pass_to_caller();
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

/// Readies a suspect's uses for its builder, which will make them again up to the one that has
/// changed. Those after that stay linked, to save the work if it makes them too.
#[inline]
pub(super) fn retire_uses(uses: &mut Uses, changed: Option<Use>) {
    let mut is_dormant = false;
    for used in uses {
        used.set(Use::DOUBTED, false);
        used.set(Use::DORMANT, is_dormant);
        is_dormant |= changed.is_some_and(|changed| changed.id() == used.id());
    }
}
