//! Finds out whether a suspect's uses have changed, and builds the outdated ones again to see.
//!
//! 1. The uses are taken in the order that they were made, up to the first that differs. So a key is
//!    built here only if the suspect's own builder would still ask for it.
//! 2. Each use that is not fresh is claimed or waited for, as by any lookup of the suspect's builder.
//!    So cycles through it are seen, and edits overtake it.
//! 3. Whatever goes wrong counts as a difference. The builder then meets the same fault itself, in
//!    the place where it can handle it.
//! 4. It keeps its own stack, as a chain of suspects may be very long.

use std::time::Duration;

use super::attempt::{Attempt, Ending, Obstacle};
use super::build::BuildContext;
use super::cleanup::Cleanup;
use super::clock::{Revision, wait_for_edit};
use super::directory::Tables;
use super::doubts::Doubts;
use super::edges::{Id, Use};
use super::lookup::{Outcome, Refusal, Rival, Sleep, Stop, Target, Turn, wait};
use super::memo;
use super::rerun::rerun;
use super::slot::State;
use super::table::AnyTable;
use super::taint::Taint;
use super::tracker::Flag;

/// Counts failures in a row. A failure is not kept, so each builder above it would build the whole
/// failing chain again. After too many, the rest are left to the lookup's own builder.
struct Failures(usize);

impl Failures {
    const MOST: usize = 16;

    /// One timeout is too many, as each builder would wait for as long again.
    fn note(&mut self, outcome: &Outcome) {
        if outcome.taint.is_discarded && outcome.value.is_none() {
            self.0 = Self::MOST;
        }
    }
}

/// The confirming of the suspect that a lookup has claimed.
pub(crate) struct Confirmation<'a> {
    pub(super) context: BuildContext,
    pub(super) doubts: Box<Doubts>,
    pub(super) tables: Tables<'a>,
}

/// The suspect's doubts, now settled, and the values that were replaced on the way.
pub(crate) struct Verdict {
    pub(super) doubts: Box<Doubts>,
    pub(super) replaced: Cleanup,
}

/// A use that is not fresh, and that has been claimed to find out whether it has changed.
struct Frame {
    attempt: Attempt,
    /// Whether a blocking builder may run for it.
    may_block: bool,
}

impl Confirmation<'_> {
    pub(crate) async fn run(self, sleep: Sleep) -> Verdict {
        let Self { context, mut doubts, mut tables } = self;
        let mut stack: Vec<Frame> = Vec::new();
        let mut replaced = Cleanup::default();
        let mut failures = Failures(0);
        loop {
            let may_block = stack.last().map_or(sleep == Sleep::Block, |frame| frame.may_block);
            if let Some((context, doubts)) = innermost(&mut stack, &context, &mut doubts)
                && let Some(used) = doubts.next_open(|id| tables.of(id)?.changed_at(id))
            {
                match ask(context, used, &mut tables, sleep).await {
                    Turn::Found(outcome) => {
                        failures.note(&outcome);
                        answer(context, doubts, &outcome);
                    }
                    Turn::Build(attempt) => {
                        let may_block = may_block || used.is(Use::BLOCKED_TASK);
                        stack.push(Frame { attempt, may_block });
                    }
                }
                continue;
            }
            let Some(frame) = stack.pop() else { break };
            let outcome = frame.finish(&mut tables, &mut failures, &mut replaced, sleep).await;
            if let Some((context, doubts)) = innermost(&mut stack, &context, &mut doubts) {
                answer(context, doubts, &outcome);
            }
        }
        Verdict { doubts, replaced }
    }
}

/// The context and the doubts of the last frame, or else of the lookup's own suspect. A frame that
/// was outdated when it was claimed has none.
fn innermost<'a>(
    stack: &'a mut [Frame],
    context: &'a BuildContext,
    doubts: &'a mut Doubts,
) -> Option<(&'a BuildContext, &'a mut Doubts)> {
    match stack.last_mut() {
        Some(Frame { attempt, .. }) => Some((attempt.running.context(), attempt.doubts.as_mut()?)),
        None => Some((context, doubts)),
    }
}

impl Frame {
    /// Ends the attempt, whose own doubts are settled. It builds the value again if it must, and can.
    async fn finish(
        mut self,
        tables: &mut Tables<'_>,
        failures: &mut Failures,
        replaced: &mut Cleanup,
        sleep: Sleep,
    ) -> Outcome {
        let attempt = &mut self.attempt;
        let mut outcome = Outcome::default();
        let Some(table) = tables.of(attempt.tracker().id) else { return outcome };
        let mut deriver = None;
        let ending = match attempt.doubts.take() {
            Some(doubts) if !doubts.has_difference => {
                outcome.value = attempt.take_old();
                Ending::Confirmed
            }
            doubts => {
                doubts.inspect(|doubts| _ = attempt.conclude(doubts));
                if failures.0 < Failures::MOST {
                    let ending;
                    (ending, outcome.value, deriver) =
                        rerun(attempt, table, self.may_block, sleep).await;
                    ending
                } else {
                    Ending::Abandoned
                }
            }
        };
        attempt.finish(table, ending, &mut outcome, deriver);
        match ending {
            Ending::Failed => failures.0 += 1,
            Ending::Abandoned => {}
            Ending::Confirmed | Ending::Equal | Ending::Built => failures.0 = 0,
        }
        failures.note(&outcome);
        if ending == Ending::Built {
            self.attempt.retire(replaced);
        }
        outcome
    }
}

/// Claims a use that is not fresh, or finds out how another lookup's attempt at it ends.
async fn ask(
    context: &BuildContext,
    used: Use,
    tables: &mut Tables<'_>,
    sleep: Sleep,
) -> Turn<Outcome, Attempt> {
    let different = || Turn::Found(Outcome::default());
    let Some(table) = tables.of(used.id()) else { return different() };
    if used.is(Use::PEEKED)
        && let Some(tracker) = context.user()
    {
        tracker.set(Flag::Guessing, true);
    }
    let target = OpenUse { table, id: used.id(), context };
    match target.claim() {
        Ok(turn) => turn,
        Err(rival) => {
            let waited = context.clone().around(wait::<_, ()>(&target, rival, None, sleep));
            match Box::pin(waited).await {
                Ok(turn) => turn,
                Err(Stop::Refused(Refusal::TimedOut(_))) => {
                    Turn::Found(Outcome { taint: Taint::DISCARDED, ..Outcome::default() })
                }
                Err(_) => different(),
            }
        }
    }
}

/// Takes the outcome of the use that `context` has asked about.
fn answer(context: &BuildContext, doubts: &mut Doubts, outcome: &Outcome) {
    let Some(tracker) = context.user() else { return };
    let was_guess = doubts.current().is_some_and(|used| used.is(Use::PEEKED));
    if was_guess {
        tracker.set(Flag::Guessing, false);
    }
    let is_misled = outcome.taint.is_misled();
    doubts.answer(if is_misled { None } else { outcome.changed_at });
    if is_misled && was_guess {
        // The false cycle ends here, and nothing that holds it may be given out again.
        memo::expire(context, Revision::FIRST);
    } else if is_misled || !doubts.has_difference {
        tracker.add(outcome.taint);
    }
}

/// A use that is not fresh. What is wanted of it is when it last changed, and not its value.
struct OpenUse<'a> {
    table: &'a dyn AnyTable,
    id: Id,
    context: &'a BuildContext,
}

impl Target for OpenUse<'_> {
    type Output = Outcome;
    type Claim = Attempt;

    fn wait_limit(&self) -> Duration {
        self.table.wait_limit()
    }

    fn claim(&self) -> Result<Turn<Outcome, Attempt>, Rival> {
        let Self { table, id, context } = *self;
        loop {
            let mut turn = None;
            table.change(id, &mut Cleanup::default(), &mut |slot, _| {
                if slot.is_being_edited {
                    return;
                }
                turn = Some(if slot.state == State::Fresh {
                    Ok(Turn::Found(unchanged_since(slot.changed_at)))
                } else {
                    match Attempt::obstacle(slot, id, context, |_| true) {
                        None => Ok(Turn::Build(Attempt::claim(slot, id, context))),
                        Some(Obstacle::Remembered(outcome)) => Ok(Turn::Found(outcome)),
                        Some(Obstacle::Claimed(rival)) => Err(rival),
                    }
                });
            });
            match turn {
                Some(turn) => return turn,
                None => wait_for_edit(),
            }
        }
    }

    fn find(&self) -> Option<Outcome> {
        self.table.changed_at(self.id).map(unchanged_since)
    }

    fn receive(&self, outcome: &Outcome) -> Option<Outcome> {
        outcome.changed_at.is_some().then(|| outcome.clone())
    }
}

fn unchanged_since(changed_at: Revision) -> Outcome {
    Outcome { changed_at: Some(changed_at), ..Outcome::default() }
}
