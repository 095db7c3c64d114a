//! Reads of several keys that see no edit by halves.
//!
//! A read is recorded like the build of a key that nobody else can ask for, and that has no value.

use std::sync::Arc;
// Not from `sync`: the counter orders nothing, and watching it would only multiply the schedules.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
#[cfg(feature = "async")]
use std::{future::poll_fn, pin::pin};

use super::attempt::{Attempt, Ending};
use super::build::BuildContext;
use super::clock::{Revision, wait_for_edit};
use super::lookup::{Outcome, Settings};
use super::memo;
use super::sync::{ConstCell, per_process};
use super::table::Table;
use super::tracker::Flag;

per_process! {
    static READS: ConstCell<Arc<Table<u64, ()>>> = ConstCell::new();
}
per_process! {
    static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
}

/// Runs `read`, and gives its result unless an edit reached something that it looked up.
///
/// So `Some` shows all the live registries as they were at one moment, between two edits. On `None`,
/// try again. Edits do not wait for it, and an edit of other keys does not disturb it.
///
/// ```
/// use onceload::{LiveRegistry, consistent};
///
/// let accounts = LiveRegistry::<str, u32>::new();
/// let balance = |name| accounts.get(name).map_or(0, |balance| *balance);
/// accounts.set("a", 10);
/// assert_eq!(consistent(|| balance("a") + balance("b")), Some(10));
///
/// let overtaken = consistent(|| {
///     let first = balance("a");
///     accounts.set("a", 0);
///     first + balance("b")
/// });
/// assert_eq!(overtaken, None);
/// ```
///
/// Lookups on other threads are part of the read if they run in its [`BuildContext`]. In a builder,
/// they are also uses of that build.
pub fn consistent<R>(read: impl FnOnce() -> R) -> Option<R> {
    let reading = Reading::start();
    let result = {
        let mut context = reading.context();
        let _inside = context.enter();
        read()
    };
    reading.finish(result)
}

/// Like [`consistent`], for a future. The read starts when this is first polled.
#[cfg(feature = "async")]
pub async fn consistent_async<F: Future>(read: F) -> Option<F::Output> {
    let reading = Reading::start();
    let result = {
        let mut caller = BuildContext::current();
        let future = pin!(Some(read));
        let mut within = super::build::Within { context: reading.context(), future };
        poll_fn(|task| {
            if !caller.is_current() {
                caller = BuildContext::current();
                within.context = reading.context();
                super::cycle::depend_on_running(reading.attempt.running.build());
            }
            within.poll(task)
        })
        .await
    };
    reading.finish(result)
}

struct Reading {
    table: &'static Table<u64, ()>,
    attempt: Attempt,
}

impl Reading {
    fn start() -> Self {
        let table = READS.get().unwrap_or_else(|| {
            let table = Table::new(Settings::new(Duration::MAX));
            READS.get_or_init(|| table)
        });
        let key = NEXT_KEY.fetch_add(1, Relaxed);
        let attempt = table.with_key(table.hash(&key), &key, |slot, id, _| {
            BuildContext::with_current(|caller| Attempt::new(slot, id, caller, true))
        });
        Self { table, attempt }
    }

    /// The current context, with its lookups recorded by the read.
    fn context(&self) -> BuildContext {
        let mut context = BuildContext::with_current(BuildContext::clone);
        context.reader = Some(Arc::clone(self.attempt.running.build()));
        context.role.records_uses = true;
        context
    }

    /// Gives `result` back, unless an edit has reached the read.
    fn finish<R>(mut self, result: R) -> Option<R> {
        // The miss may be the work of an edit that has yet to reach the values that the read got.
        if self.attempt.tracker().has(Flag::Missed) && Revision::now().is_during_edit() {
            wait_for_edit();
        }
        let mut outcome = Outcome::default();
        self.attempt.finish(self.table, Ending::Failed, &mut outcome, None);
        outcome.taint.pass_to_caller();
        BuildContext::with_current(|caller| {
            if let Some(user) = caller.user().filter(|_| self.attempt.tracker().has(Flag::MetCycle))
            {
                user.set(Flag::MetCycle, true);
            }
            if outcome.taint.is_stale() {
                // Another try must not be given the same stale values.
                memo::expire(caller, Revision::now());
            }
        });
        if outcome.taint.is_stale() { None } else { Some(result) }
    }
}
