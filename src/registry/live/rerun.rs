//! Runs the kept builder of an outdated value, for a lookup of one of its users.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
#[cfg(feature = "async")]
use std::{future::poll_fn, task::Poll};

use super::attempt::{Attempt, Ending};
use super::derive::{Deriver, Rerun};
use super::lookup::{Erased, Sleep};
use super::table::AnyTable;
use super::trace::Span;

/// Gives how the attempt ends, with its value and its builder if it succeeds. A panic counts as a
/// failure, as the user's own builder may be ready to catch it.
pub(super) async fn rerun(
    attempt: &mut Attempt,
    table: &dyn AnyTable,
    may_block: bool,
    #[cfg_attr(not(feature = "async"), expect(unused_variables))] sleep: Sleep,
) -> (Ending, Option<Erased>, Option<Arc<Deriver>>) {
    const ABANDONED: (Ending, Option<Erased>, Option<Arc<Deriver>>) =
        (Ending::Abandoned, None, None);
    let mut found = None;
    table.look(attempt.tracker().id, &mut |slot| {
        found = slot.deriver.clone().map(|deriver| (deriver, slot.content.key()));
    });
    let Some((deriver, key)) = found else { return ABANDONED };
    let span = attempt.running.context().run(|| Span::new(|| table.name(Some(&key)), "outdated"));
    let built = match &deriver.rerun {
        Rerun::Blocking(run) if may_block => {
            let _inside = attempt.running.enter();
            unless_it_panics(|| span.in_scope(|| run(&key))).unwrap_or(Some(None))
        }
        #[cfg(feature = "async")]
        Rerun::Async(start) if sleep == Sleep::Suspend => {
            let mut future = None;
            let run = poll_fn(move |task| {
                let poll = || {
                    let future = future.get_or_insert_with(|| start(&key)).as_mut();
                    future.map_or(Poll::Ready(None), |it| it.as_mut().poll(task).map(Some))
                };
                unless_it_panics(|| span.in_scope(poll)).unwrap_or(Poll::Ready(Some(None)))
            });
            attempt.running.context().in_task().around(run).await
        }
        _ => None,
    };
    let Some(built) = built else { return ABANDONED };
    if let Some(mut value) = built
        && let Some(ending) = unless_it_panics(|| attempt.compare(&mut value, Some(&deriver)))
    {
        return (ending, Some(value), Some(deriver));
    }
    (Ending::Failed, None, None)
}

fn unless_it_panics<R>(work: impl FnOnce() -> R) -> Option<R> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}
