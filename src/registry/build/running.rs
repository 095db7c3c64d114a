//! A build, as the lookup that runs it holds it.

use std::sync::Arc;

use super::super::lookup::Outcome;
use super::context::{BuildContext, Entered};
#[cfg(feature = "async")]
use super::graph::{Edge, Ring};
use super::roster::Place;
use super::sync::Ordering::Relaxed;
use super::{Build, Kind};
use super::{graph, spares};

/// The part of a claim that both kinds of registry share. Its owner calls [`end`](Self::end), takes
/// the claim out of its table, and then calls [`release`](Self::release).
pub(crate) struct Running {
    /// The context in which the builder runs.
    context: BuildContext,
    /// This build's place among the needs of the build that it is nested in.
    nested_at: Option<Place>,
    /// What ties the build to its caller instead, once its future has changed hands.
    #[cfg(feature = "async")]
    edge: Option<Box<Edge>>,
}

impl Running {
    /// Makes a build for `caller`. It joins the wait graph with [`nest`](Self::nest).
    #[inline(always)]
    pub(crate) fn new(kind: impl FnOnce() -> Kind, caller: &BuildContext) -> Self {
        let build = spares::build(kind, caller.build.as_ref());
        Self {
            context: caller.for_nested(build),
            nested_at: None,
            #[cfg(feature = "async")]
            edge: None,
        }
    }

    /// Has the build of `caller` wait for this one, which has got its claim.
    #[inline]
    pub(crate) fn nest(&mut self, caller: &BuildContext) {
        if let Some(outer) = &caller.build {
            self.nested_at = Some(graph::nest(outer, self.build()));
        }
    }

    #[inline]
    pub(crate) fn build(&self) -> &Arc<Build> {
        self.context.build.as_ref().expect("a builder's context has its build")
    }

    pub(crate) fn context(&self) -> &BuildContext {
        &self.context
    }

    /// Makes the build's context the current one, until the guard is dropped.
    #[inline]
    pub(crate) fn enter(&mut self) -> Entered<'_> {
        self.context.enter()
    }

    /// Moves the build under the current context, unless that would close a cycle.
    #[cfg(feature = "async")]
    pub(crate) fn change_hands(&mut self) -> Result<(), Ring> {
        self.leave_caller();
        self.edge = Some(Box::new(Edge::to_running(self.build(), None)?));
        Ok(())
    }

    /// From now on the build waits for nothing, whatever is still done in its context.
    #[inline]
    pub(crate) fn end(&mut self) {
        self.build().ended.store(true, Relaxed);
        self.leave_caller();
    }

    /// Wakes the waiters, and gives them `outcome`.
    #[inline(always)]
    pub(crate) fn release(&self, outcome: impl FnOnce() -> Outcome) {
        if self.build().is_awaited.load(Relaxed) {
            let latch = self.build().latch.lock().take();
            if let Some(latch) = latch {
                latch.open(outcome());
            }
        }
    }

    #[inline]
    fn leave_caller(&mut self) {
        if let Some(place) = self.nested_at.take() {
            graph::unnest(self.build(), place);
        }
        #[cfg(feature = "async")]
        drop(self.edge.take());
    }
}

impl Drop for Running {
    #[inline]
    fn drop(&mut self) {
        if let Some(build) = self.context.build.take() {
            spares::keep(build);
        }
    }
}
