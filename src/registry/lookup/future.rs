//! The state machine of `lookup`, for an async builder.

use std::future::poll_fn;
use std::pin::{Pin, pin};

use super::build::{BuildContext, Ring, Running, Within};
use super::error::Error;
use super::waiter::{Refusal, Sleep};
use super::{Lookup, Sharing, Stop, Turn, finish, live, trace, wait};

/// It takes `to_result`, since wrapping the builder in another future would double its size.
pub(crate) async fn run_async<L, V, T, C, E, F>(
    lookup: L,
    sharing: Option<&Sharing<E>>,
    build: impl FnOnce() -> F,
    to_result: fn(F::Output) -> Result<V, E>,
) -> Result<T, E>
where
    L: Lookup<Value = V, Output = T, Claim = C>,
    E: From<Error>,
    F: Future,
{
    let turn = match lookup.claim() {
        Ok(turn) => turn,
        Err(rival) => match boxed(|| wait(&lookup, rival, sharing, Sleep::Suspend)).await {
            Ok(turn) => turn,
            Err(stop) => return Err(stop.into_error(&lookup)),
        },
    };
    let mut claim = match turn {
        Turn::Found(value) => return Ok(value),
        Turn::Build(claim) => claim,
    };
    let mut caller = BuildContext::current();
    let ring = 'building: {
        if let Some(confirmation) = lookup.confirmation(&mut claim) {
            let check = pin!(Some(boxed(|| confirmation.run(Sleep::Suspend))));
            match drive(&lookup, L::running(&mut claim), &mut caller, None, check).await {
                Ok(verdict) => {
                    if let Some(value) = lookup.conclude(&mut claim, verdict) {
                        return Ok(value);
                    }
                }
                Err(ring) => break 'building ring,
            }
        }
        let built = {
            let reason = L::reason(&claim);
            let running = L::running(&mut claim);
            let span;
            let future = pin!(Some({
                let mut context = running.context().in_task();
                let _inside = context.enter();
                span = trace::Span::new(|| lookup.name(), reason);
                span.in_scope(build)
            }));
            drive(&lookup, running, &mut caller, Some(&span), future).await
        };
        match built {
            Ok(built) => return finish(lookup, claim, sharing, to_result(built)),
            Err(ring) => ring,
        }
    };
    // The conversion of the error is the user's code, and may ask for this key.
    drop(claim);
    Err(Stop::Refused(Refusal::Cycle(ring)).into_error(&lookup))
}

/// Makes a future that few lookups need, so that it takes no room in theirs or on the stack.
#[inline(never)]
fn boxed<F>(make: impl FnOnce() -> F) -> Pin<Box<F>> {
    Box::pin(make())
}

/// Polls `future` in the context of its build, and has the build follow whoever polls it. That fails
/// if the build is waiting for its new caller.
fn drive<F: Future>(
    lookup: &impl Lookup,
    running: &mut Running,
    caller: &mut BuildContext,
    span: Option<&trace::Span>,
    future: Pin<&mut Option<F>>,
) -> impl Future<Output = Result<F::Output, Ring>> {
    let mut within = Within { context: running.context().in_task(), future };
    poll_fn(move |task| {
        if !caller.is_current() {
            *caller = BuildContext::current();
            lookup.prepare_to_wait_for(running.build());
            live::depend_on_running(running.build());
            running.change_hands()?;
        }
        match span {
            Some(span) => span.in_scope(|| within.poll(task)).map(Ok),
            None => within.poll(task).map(Ok),
        }
    })
}
