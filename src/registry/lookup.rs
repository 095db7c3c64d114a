//! What a lookup does after a miss: the one state machine of both kinds of registry, blocking or
//! async.
//!
//! 1. A claim is a guard. However it is dropped, the build ends, its slot goes, and then its waiters
//!    are woken, so they never find that slot a second time.
//! 2. A build ends before its value is published. So whoever has seen the value finds the build's
//!    contexts expired.
//! 3. Code of the user's that runs under a claim runs in the build's context, so that the graph
//!    knows what the claim is waiting for.
//! 4. However a build ends, its caller uses all that it used.

use std::future;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::build::Build;
use super::context::BuildContext;
use super::error::Error;
use super::graph::Edge;
use super::key::Key;
use super::naming::{self, Label, Name};
use super::sharing::{Mailbox, Sharing};
use super::slots::Slots;
use super::uses::Node;
use super::waiter::{Patience, Waiter};

/// What the user has chosen for a registry.
#[derive(Clone)]
pub(super) struct Settings {
    pub wait_limit: Duration,
    pub label: Label,
}

impl Settings {
    pub(super) const fn new(wait_limit: Duration) -> Self {
        Self { wait_limit, label: Label { fixed: None, owned: None } }
    }
}

/// Where one lookup finds or puts its value, which it gets as a `T`. This is all that differs
/// between the two kinds of registry.
pub(super) trait Store<K: ?Sized, T> {
    type Value;
    const IS_LIVE: bool;

    fn find(&self, hash: u32, key: &K) -> Option<T>;

    /// Looks again under the claim of `build`, as the previous holder may have published since the
    /// lookup missed. If it finds nothing, the builder runs next.
    fn find_or_reserve(&mut self, key: &K, build: &Arc<Build>) -> Option<T>;

    /// `node` is the build's, if that has used a live registry.
    fn publish(self, hash: u32, value: Self::Value, node: Option<&Arc<Node>>) -> T;
}

/// A lookup that has missed.
pub(super) struct Lookup<'a, K: ?Sized, S> {
    pub settings: &'a Settings,
    pub slots: &'a Slots<K>,
    pub key: &'a K,
    pub hash: u32,
    pub store: S,
}

/// How a lookup that has waited goes on.
pub(super) enum Turn<'a, K: ?Sized + Key, T> {
    Built(T),
    Build(Claim<'a, K>),
}

impl<'a, K: ?Sized + Key, S> Lookup<'a, K, S> {
    /// Nested builds stack up this frame, so all that it can do without is out of line.
    #[inline]
    pub(super) fn run<T, E: From<Error>>(
        mut self,
        sharing: Option<&Sharing<E>>,
        build: impl FnOnce() -> Result<S::Value, E>,
    ) -> Result<T, E>
    where
        S: Store<K, T>,
    {
        let claim = match self.claim(sharing.is_some()) {
            Ok(claim) => claim,
            Err(rival) => match self.wait_blocking(rival, sharing)? {
                Turn::Built(value) => return Ok(value),
                Turn::Build(claim) => claim,
            },
        };
        if let Some(value) = self.store.find_or_reserve(self.key, claim.build()) {
            return Ok(value);
        }
        let built = {
            let _inside = claim.context().enter();
            build()
        };
        claim.finish(self.store, sharing, built)
    }

    #[cold]
    #[inline(never)]
    fn wait_blocking<T, E: From<Error>>(
        &self,
        rival: Arc<Build>,
        sharing: Option<&Sharing<E>>,
    ) -> Result<Turn<'a, K, T>, E>
    where
        S: Store<K, T>,
    {
        let turn = pin!(self.wait(rival, sharing, |waiter| future::ready(waiter.block())));
        match turn.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(turn) => turn,
            Poll::Pending => unreachable!("it awaits only futures that are ready"),
        }
    }

    /// Waits for `rival`, and any build after it, by means of `sleep`. It returns when the key is
    /// built, a build has shared its error, or the caller has the claim.
    pub(super) async fn wait<T, E: From<Error>, W: Future<Output = Result<(), Error>>>(
        &self,
        mut rival: Arc<Build>,
        sharing: Option<&Sharing<E>>,
        sleep: impl Fn(Waiter) -> W,
    ) -> Result<Turn<'a, K, T>, E>
    where
        S: Store<K, T>,
    {
        let patience = Patience::starting_now(self.settings.wait_limit);
        loop {
            let mailbox = rival.mailbox.as_ref().and_then(Weak::upgrade);
            naming::before_waiting(self.slots, self.key, &rival, &BuildContext::current());
            let waited = sleep(Waiter::new(rival, patience)).await;
            if let (Ok(()), Some(sharing), Some(mailbox)) = (&waited, sharing, mailbox)
                && let Some(error) = sharing.receive(&mailbox)
            {
                return Err(error);
            }
            // A value beats a wait that ran out just as it was published.
            if let Some(value) = self.store.find(self.hash, self.key) {
                return Ok(Turn::Built(value));
            }
            waited?;
            match self.claim(sharing.is_some()) {
                Ok(claim) => return Ok(Turn::Build(claim)),
                Err(next) => rival = next,
            }
        }
    }

    /// Claims the key, or else returns the build that holds its claim.
    #[inline(never)]
    pub(super) fn claim(&self, shares_error: bool) -> Result<Claim<'a, K>, Arc<Build>> {
        let Self { slots, key, .. } = *self;
        let caller = BuildContext::current();
        let mailbox = shares_error.then(Arc::<Mailbox>::default);
        let name = Name::new(&self.settings.label, slots, key, &caller);
        let build = Arc::new(Build::new(self.hash, name, mailbox.as_ref().map(Arc::downgrade)));
        slots.claim(key, &build)?;
        let claim = Claim { slots, mailbox, edge: Edge::to_new(caller, build), node: None };
        naming::after_nesting(slots, key, claim.build(), claim.edge.caller());
        Ok(claim)
    }
}

/// The sole right to build a name. Its fields may own keys, and are dropped after its release.
pub(super) struct Claim<'a, K: ?Sized + Key> {
    slots: &'a Slots<K>,
    edge: Edge,
    mailbox: Option<Arc<Mailbox>>,
    /// What the build used, once it has ended.
    node: Option<Arc<Node>>,
}

impl<K: ?Sized + Key> Claim<'_, K> {
    pub(super) fn build(&self) -> &Arc<Build> {
        self.edge.build()
    }

    /// The context in which the builder must run.
    pub(super) fn context(&self) -> BuildContext {
        BuildContext::of(self.build())
    }

    /// Moves the build under the current context, if its future has changed hands.
    #[cfg(feature = "async")]
    pub(super) fn follow_caller(&mut self, key: &K) -> Result<(), Error> {
        if !self.edge.is_current() {
            let caller = BuildContext::current();
            self.context().run(|| naming::before_waiting(self.slots, key, self.build(), &caller));
            self.edge = Edge::to_running(self.build())?;
        }
        Ok(())
    }

    /// Ends the build, publishes its value or shares its error, and releases the claim.
    #[inline(never)]
    pub(super) fn finish<T, E, S: Store<K, T>>(
        mut self,
        store: S,
        sharing: Option<&Sharing<E>>,
        built: Result<S::Value, E>,
    ) -> Result<T, E> {
        self.end(S::IS_LIVE && built.is_ok());
        let error = match built {
            Ok(value) => return Ok(store.publish(self.build().hash, value, self.node.as_ref())),
            Err(error) => error,
        };
        if let (Some(sharing), Some(mailbox)) = (sharing, &self.mailbox) {
            sharing.post(mailbox, &error, self.node.as_ref());
        }
        // The store may own a copy of the key, whose `Drop` may ask for this very name.
        drop(self);
        Err(error)
    }

    /// Ends the build, and makes it a use of its caller.
    #[inline]
    fn end(&mut self, has_live_value: bool) {
        self.build().end();
        self.node = self.build().uses.end();
        match (&self.node, &self.edge.caller().0) {
            (Some(node), Some(caller)) if has_live_value => caller.uses.record(node),
            (Some(node), Some(caller)) => caller.uses.absorb(node),
            _ => {}
        }
    }
}

impl<K: ?Sized + Key> Drop for Claim<'_, K> {
    fn drop(&mut self) {
        if self.build().is_running() {
            self.end(false);
        }
        // Dropped last, as its key's `Drop` may panic or ask for this very name.
        let _slot = self.slots.release(self.build());
        self.build().latch.open();
    }
}
