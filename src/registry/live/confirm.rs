//! Finds out whether a suspect's uses have changed, and builds the outdated ones again to see.
//!
//! 1. The uses are taken in the order that they were made, up to the first that differs. So a key is
//!    built here only if the suspect's own builder would still ask for it.
//! 2. Each use that is not fresh is claimed or waited for, as by any lookup of the suspect's builder.
//!    So cycles through it are seen, and edits overtake it.
//! 3. Whatever goes wrong counts as a difference. The builder then meets the same fault itself, in
//!    the place where it can handle it.
//! 4. It keeps its own stack, as a chain of suspects may be very long.

#[cfg(feature = "async")]
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
#[cfg(feature = "async")]
use std::task::Poll;
use std::time::Duration;

use smallvec::SmallVec;

use super::attempt::{Attempt, Ending};
use super::build::BuildContext;
use super::cleanup::Cleanup;
use super::clock::{Revision, wait_for_edit};
use super::derive::Rerun;
use super::directory::Tables;
use super::edges::{Id, Use};
use super::lookup::{Outcome, Rival, Sleep, Target, Turn, blocking, wait};
use super::slot::State;
use super::table::AnyTable;
use super::tracker::Flag;

/// A failure is not kept, so each builder above it builds the whole failing chain again. After this
/// many failures in a row, the rest are left to the lookup's own builder, which builds them once.
const FAILURES: usize = 16;

/// The confirming of the suspect that a lookup has claimed.
pub(crate) struct Confirmation<'a> {
    check: Check,
    tables: Tables<'a>,
}

#[derive(Default)]
pub(crate) struct Verdict {
    /// The place of the use that has changed, or `None` if none has.
    pub(super) first_difference: Option<usize>,
    pub(super) replaced: Cleanup,
}

/// How far the uses of one claimed slot have been found unchanged.
struct Check {
    context: BuildContext,
    uses: SmallVec<[Use; 4]>,
    next: usize,
    differs: bool,
    stale_since: Revision,
    /// Whether blocking builders may run for it.
    may_block: bool,
}

impl<'a> Confirmation<'a> {
    pub(super) fn new(attempt: &Attempt, home: &'a dyn AnyTable, sleep: Sleep) -> Self {
        Self { check: Check::new(attempt, sleep == Sleep::Block), tables: Tables::from(home) }
    }

    pub(crate) fn run_blocking(mut self) -> Verdict {
        match self.check.next_in_doubt(&mut self.tables) {
            None => self.check.verdict(),
            Some(_) => blocking(self.run(Sleep::Block)),
        }
    }

    pub(crate) async fn run(self, sleep: Sleep) -> Verdict {
        let Self { check: mut top, mut tables } = self;
        let mut below: Vec<(Attempt, Check)> = Vec::new();
        let mut replaced = Cleanup::default();
        let mut failures = 0;
        loop {
            let check = below.last_mut().map_or(&mut top, |(_, check)| check);
            let outcome = if let Some(used) = check.next_in_doubt(&mut tables) {
                match check.ask(used, &mut tables, sleep).await {
                    Turn::Found(outcome) => outcome,
                    Turn::Build(attempt) => {
                        let may_block = check.may_block || used.is(Use::BLOCKED_TASK);
                        let check = Check::new(&attempt, may_block);
                        below.push((attempt, check));
                        continue;
                    }
                }
            } else if let Some((mut attempt, check)) = below.pop() {
                let ending = if !check.differs {
                    Ending::Confirmed
                } else {
                    attempt.conclude(check.verdict(), &mut tables);
                    let is_worth_it = failures < FAILURES;
                    let table = tables.of(attempt.tracker().id).filter(|_| is_worth_it);
                    rebuild(&mut attempt, table, check.may_block, sleep).await
                };
                match ending {
                    Ending::Failed(_) => failures += 1,
                    Ending::Abandoned => {}
                    _ => failures = 0,
                }
                let Some(table) = tables.of(attempt.tracker().id) else { continue };
                let is_replaced = matches!(ending, Ending::Built(..));
                let outcome = attempt.finish(table, ending);
                if is_replaced {
                    attempt.retire(&mut replaced);
                }
                outcome
            } else {
                return Verdict { replaced, ..top.verdict() };
            };
            below.last_mut().map_or(&mut top, |(_, check)| check).take(&outcome);
        }
    }
}

impl Check {
    fn new(attempt: &Attempt, may_block: bool) -> Self {
        let uses = attempt.tracker().with_recording(|it| SmallVec::from_slice(&it.uses));
        Self {
            context: attempt.running.context().clone(),
            uses,
            next: 0,
            differs: attempt.state != State::Suspect,
            stale_since: attempt.stale_since,
            may_block,
        }
    }

    /// Passes the uses that are fresh and unchanged. Returns `None` once there is a verdict.
    fn next_in_doubt(&mut self, tables: &mut Tables<'_>) -> Option<Use> {
        while !self.differs {
            let used = *self.uses.get(self.next).filter(|used| !used.is(Use::INHERITED))?;
            match tables.of(used.id()).and_then(|table| table.changed_at(used.id())) {
                Some(changed_at) if changed_at < self.stale_since => self.next += 1,
                Some(_) => self.differs = true,
                None => return Some(used),
            }
        }
        None
    }

    /// Claims a use that is in doubt, or finds out how another lookup's attempt at it ends.
    async fn ask(
        &self,
        used: Use,
        tables: &mut Tables<'_>,
        sleep: Sleep,
    ) -> Turn<Outcome, Attempt> {
        let different = || Turn::Found(Outcome::default());
        let Some(table) = tables.of(used.id()) else { return different() };
        if let Some(tracker) = &self.context.tracker
            && used.is(Use::PEEKED)
        {
            tracker.set(Flag::Guessing, true);
        }
        let target = DoubtfulUse { table, id: used.id(), context: &self.context };
        match target.claim() {
            Ok(turn) => turn,
            Err(rival) => {
                let waited =
                    self.context.clone().around(wait::<_, ()>(&target, rival, None, sleep));
                Box::pin(waited).await.unwrap_or_else(|_| different())
            }
        }
    }

    /// Takes the outcome for the use that it has asked about.
    fn take(&mut self, outcome: &Outcome) {
        let Some(tracker) = &self.context.tracker else { return };
        let was_guess = self.uses[self.next].is(Use::PEEKED) && tracker.set(Flag::Guessing, false);
        if was_guess && outcome.taint.is_misled() {
            tracker.clear_enclosing_memos(&mut Cleanup::default());
            self.differs = true;
        } else if outcome.changed_at.is_some_and(|changed_at| changed_at < self.stale_since) {
            tracker.add(outcome.taint);
            self.next += 1;
        } else {
            self.differs = true;
        }
    }

    fn verdict(&self) -> Verdict {
        Verdict { first_difference: self.differs.then_some(self.next), ..Verdict::default() }
    }
}

/// Runs the kept builder of an outdated value, if it has one that can run here.
async fn rebuild(
    attempt: &mut Attempt,
    table: Option<&dyn AnyTable>,
    may_block: bool,
    #[cfg_attr(not(feature = "async"), expect(unused_variables))] sleep: Sleep,
) -> Ending {
    let (id, mut key) = (attempt.tracker().id, None);
    let (Some(table), Some(deriver)) = (table, attempt.deriver.clone()) else {
        return Ending::Abandoned;
    };
    table.look(id, &mut |slot| key = Some(slot.content.key()));
    let Some(key) = key else { return Ending::Abandoned };
    let built = match &deriver.rerun {
        Rerun::Blocking(run) if may_block => {
            let _inside = attempt.running.enter();
            unless_it_panics(|| run(&key)).unwrap_or(Some(None))
        }
        #[cfg(feature = "async")]
        Rerun::Async(start) if sleep == Sleep::Suspend => {
            let mut future = None;
            let run = poll_fn(move |task| {
                let poll = || {
                    let future = future.get_or_insert_with(|| start(&key)).as_mut();
                    future.map_or(Poll::Ready(None), |it| it.as_mut().poll(task).map(Some))
                };
                unless_it_panics(poll).unwrap_or(Poll::Ready(Some(None)))
            });
            attempt.running.context().in_task().around(run).await
        }
        _ => None,
    };
    let Some(built) = built else { return Ending::Abandoned };
    let ending = built.and_then(|value| unless_it_panics(|| attempt.compare(value, Some(deriver))));
    ending.unwrap_or(Ending::Failed(None))
}

fn unless_it_panics<R>(work: impl FnOnce() -> R) -> Option<R> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

/// A use that is not fresh. What is wanted of it is when it last changed, and not its value.
struct DoubtfulUse<'a> {
    table: &'a dyn AnyTable,
    id: Id,
    context: &'a BuildContext,
}

impl Target for DoubtfulUse<'_> {
    type Output = Outcome;
    type Claim = Attempt;

    fn wait_limit(&self) -> Duration {
        self.table.wait_limit()
    }

    fn claim(&self) -> Result<Turn<Outcome, Attempt>, Rival> {
        loop {
            let mut turn = Some(Ok(Turn::Found(Outcome::default())));
            self.table.change(self.id, &mut Cleanup::default(), &mut |slot, _| {
                turn = match slot.state {
                    _ if slot.is_being_edited => None,
                    State::Fresh => Some(Ok(Turn::Found(unchanged_since(slot.changed_at)))),
                    _ => Some(Attempt::claim(slot, self.id, self.context, |_| true)),
                };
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
