//! What a lookup does after a miss: the one state machine of both kinds of registry, blocking or
//! async.
//!
//! 1. A claim is a guard. However it is dropped, the build ends, the claim leaves its table, and then
//!    the waiters are woken, so they never find that claim a second time.
//! 2. A build ends before its value is published. So whoever has seen the value finds the build's
//!    contexts expired.
//! 3. Code of the user's that runs under a claim runs in the build's context, so that the graph
//!    knows what the claim is waiting for.
//! 4. A waiter takes the outcome of an overtaken build only if it began to wait before the edit.
//!    So no lookup gets what is older than itself, and waiters do not build in turn.

#[cfg(feature = "async")]
mod alarm;
#[cfg(feature = "async")]
mod future;
mod latch;
mod sharing;
mod waiter;

use std::iter;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

#[cfg(feature = "async")]
pub(super) use self::future::run_async;
pub(super) use self::latch::{Erased, Latch, Outcome, Rival};
pub(super) use self::sharing::Sharing;
use self::waiter::{Patience, Waiter};
pub(super) use self::waiter::{Refusal, Sleep};
use super::build::{Build, BuildContext, BuildName, Label, Running, waits_behind};
use super::error::Error;
use super::live::{Confirmation, Revision, Verdict};
use super::{build, error, live, sync, trace};

/// The most waits that a `TimedOut` lists, so that giving up costs little in a graph of any size.
const LISTED: usize = 16;

/// What the user has chosen for a registry.
#[derive(Clone)]
pub(super) struct Settings {
    pub wait_limit: Duration,
    pub label: Label,
}

impl Settings {
    pub(super) const fn new(wait_limit: Duration) -> Self {
        Self { wait_limit, label: Label::NONE }
    }
}

/// What a lookup that does not have to wait does next.
pub(super) enum Turn<T, C> {
    Found(T),
    Build(C),
}

/// One key of one registry, as far as waiting for it goes.
pub(super) trait Target {
    type Output;
    type Claim;

    fn wait_limit(&self) -> Duration;

    /// Finds the value or claims the key, unless another build has the claim.
    fn claim(&self) -> Result<Turn<Self::Output, Self::Claim>, Rival>;

    /// The value that the key has now.
    fn find(&self) -> Option<Self::Output>;

    /// The value that a build has left for its waiters.
    fn receive(&self, _outcome: &Outcome) -> Option<Self::Output> {
        None
    }

    /// Is called before the current context begins to wait for `build`.
    fn prepare_to_wait_for(&self, _build: &Arc<Build>) {}
}

/// A lookup that has missed, and has a builder. This is all that differs between the registries.
pub(super) trait Lookup: Target + Sized {
    type Value;

    fn name(&self) -> BuildName;

    fn running(claim: &mut Self::Claim) -> &mut Running;

    /// Why the builder has to run, for a trace.
    fn reason(_claim: &Self::Claim) -> &'static str {
        "absent"
    }

    /// The check of the key's old value, if that may still be good.
    fn confirmation(&self, _claim: &mut Self::Claim) -> Option<Confirmation<'_>> {
        None
    }

    /// Serves the old value if it has been confirmed, or else readies the claim for the builder.
    fn conclude(&self, _claim: &mut Self::Claim, _verdict: Verdict) -> Option<Self::Output> {
        None
    }

    /// Ends the build, publishes its value, and releases the claim.
    fn publish(self, claim: Self::Claim, value: Self::Value) -> Result<Self::Output, Error>;

    /// Ends the build, and releases the claim. The waiters may take `shared`.
    fn fail(self, claim: Self::Claim, shared: Option<Erased>);
}

/// Nested builds stack up this frame, so all that it can do without is out of line.
#[inline]
pub(super) fn run<L: Lookup, E: From<Error>>(
    lookup: L,
    sharing: Option<&Sharing<E>>,
    build: impl FnOnce() -> Result<L::Value, E>,
) -> Result<L::Output, E> {
    let mut claim = match claim_blocking(&lookup, sharing)? {
        Turn::Found(value) => return Ok(value),
        Turn::Build(claim) => claim,
    };
    let built = {
        let reason = L::reason(&claim);
        let _inside = L::running(&mut claim).enter();
        trace::Span::new(|| lookup.name(), reason).in_scope(build)
    };
    finish(lookup, claim, sharing, built)
}

/// Returns when the key has a value, or when the caller must run its builder.
#[inline(never)]
fn claim_blocking<L: Lookup, E: From<Error>>(
    lookup: &L,
    sharing: Option<&Sharing<E>>,
) -> Result<Turn<L::Output, L::Claim>, E> {
    let mut turn = match lookup.claim() {
        Ok(turn) => turn,
        Err(rival) => wait_blocking(lookup, rival, sharing)?,
    };
    if let Turn::Build(claim) = &mut turn
        && let Some(confirmation) = lookup.confirmation(claim)
        && let Some(value) = confirm_blocking(lookup, claim, confirmation)
    {
        return Ok(Turn::Found(value));
    }
    Ok(turn)
}

#[inline(never)]
fn confirm_blocking<L: Lookup>(
    lookup: &L,
    claim: &mut L::Claim,
    confirmation: Confirmation<'_>,
) -> Option<L::Output> {
    lookup.conclude(claim, blocking(confirmation.run(Sleep::Block)))
}

#[cold]
#[inline(never)]
fn wait_blocking<L: Lookup, E: From<Error>>(
    lookup: &L,
    rival: Rival,
    sharing: Option<&Sharing<E>>,
) -> Result<Turn<L::Output, L::Claim>, E> {
    blocking(wait(lookup, rival, sharing, Sleep::Block)).map_err(|stop| stop.into_error(lookup))
}

#[inline(never)]
fn finish<L: Lookup, E: From<Error>>(
    lookup: L,
    claim: L::Claim,
    sharing: Option<&Sharing<E>>,
    built: Result<L::Value, E>,
) -> Result<L::Output, E> {
    match built {
        Ok(value) => Ok(lookup.publish(claim, value)?),
        Err(error) => {
            lookup.fail(claim, sharing.and_then(|sharing| (sharing.erase)(&error)));
            Err(error)
        }
    }
}

/// Runs a future that sleeps with [`Sleep::Block`], and so is never pending.
fn blocking<F: Future>(future: F) -> F::Output {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("it awaits only futures that are ready"),
    }
}

/// Waits for `rival`, and for any build after it. It returns when the key has a value, when the
/// caller has the claim, or when the caller must stop.
pub(super) async fn wait<T: Target, E>(
    target: &T,
    mut rival: Rival,
    sharing: Option<&Sharing<E>>,
    sleep: Sleep,
) -> Result<Turn<T::Output, T::Claim>, Stop<E>> {
    let patience = Patience::starting_now(target.wait_limit());
    let started_at = Revision::now();
    loop {
        // Only this context has been recorded as a user of the key.
        let caller = BuildContext::current();
        target.prepare_to_wait_for(&rival.build);
        if trace::is_on() {
            trace::event("waiting", rival.build.name(), None);
        }
        let waited = Waiter::wait(&rival, patience, sleep).await;
        let outcome = rival.latch.outcome().filter(|outcome| {
            let is_user = rival.build.tracker().is_none() || caller.is_current();
            waited.is_ok() && is_user && outcome.taint.allows(started_at)
        });
        if let (Some(outcome), Some(sharing)) = (outcome, sharing)
            && let Some(error) = outcome.error.clone().and_then(sharing.restore)
        {
            outcome.taint.pass_to_caller();
            return Err(Stop::Failed(error));
        }
        // A value beats a wait that ran out just as it was published.
        if let Some(value) = target.find().or_else(|| target.receive(outcome?)) {
            return Ok(Turn::Found(value));
        }
        waited.map_err(Stop::Refused)?;
        match target.claim() {
            Ok(turn) => return Ok(turn),
            Err(next) => rival = next,
        }
    }
}

/// Why a lookup that waited gives no value.
pub(super) enum Stop<E> {
    /// The build that it waited for has shared this error.
    Failed(E),
    Refused(Refusal),
}

impl<E: From<Error>> Stop<E> {
    /// Words the error, and tells the current context what a value that holds it depends on.
    fn into_error(self, lookup: &impl Lookup) -> E {
        let error = match self {
            Self::Failed(error) => return error,
            Self::Refused(Refusal::Cycle(ring)) => {
                live::depend_on_cycle(&ring);
                let others = ring.iter().skip(1).map(|build| build.name());
                Error::cycle(iter::once(lookup.name()).chain(others).collect())
            }
            Self::Refused(Refusal::TimedOut(build)) => {
                BuildContext::current().discard();
                let waits = waits_behind(&build).take(LISTED).collect();
                Error::timed_out(lookup.name(), lookup.wait_limit(), waits)
            }
        };
        error.into()
    }
}
