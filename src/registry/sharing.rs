//! How a builder's error reaches those who waited for it.
//!
//! 1. The build's claim and its waiters own the mailbox, so the error is freed with the last of
//!    them. A lookup that comes after the claim has been released never sees it.
//! 2. The error is posted before the claim is released, and read after the latch has opened.
//! 3. A waiter that takes the error uses what the build used. It refuses the error of a stale build.

use std::any::Any;
use std::sync::Arc;

use super::context::BuildContext;
use super::error::Failure;
use super::sync::ConstCell;
use super::uses::Node;

type AnyError = dyn Any + Send + Sync;

/// Holds the error, and the node of the build that gave it if that has one.
pub(super) type Mailbox = ConstCell<(Arc<AnyError>, Option<Arc<Node>>)>;

/// Converts errors for the mailbox. It lets `lookup` leave out the bounds that only sharing needs.
pub(super) struct Sharing<E> {
    erase: fn(&E) -> Option<Arc<AnyError>>,
    restore: fn(Arc<AnyError>) -> Option<E>,
}

impl<E: Send + Sync + 'static> Sharing<Failure<E>> {
    pub(super) const ON: Option<&Self> = Some(&Self {
        erase: |failure| match failure {
            Failure::Build(error) => Some(error.clone()),
            Failure::Lookup(_) => None,
        },
        restore: |error| error.downcast().ok().map(Failure::Build),
    });
}

impl<E> Sharing<E> {
    pub(super) fn post(&self, mailbox: &Mailbox, error: &E, node: Option<&Arc<Node>>) {
        if let Some(error) = (self.erase)(error) {
            _ = mailbox.set((error, node.cloned()));
        }
    }

    /// The error in `mailbox`, unless there is none, or it is stale or of another type.
    pub(super) fn receive(&self, mailbox: &Mailbox) -> Option<E> {
        let (error, node) = mailbox.get()?;
        if node.as_ref().is_some_and(|node| node.is_stale()) {
            return None;
        }
        let error = (self.restore)(Arc::clone(error))?;
        if let (Some(waiter), Some(node)) = (BuildContext::current_build(), node) {
            waiter.uses.absorb(node);
        }
        Some(error)
    }
}
