//! Async builders, and contexts for tasks.

use std::convert::identity;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use super::alarm::Alarm;
use super::context::BuildContext;
use super::error::{Error, Failure};
use super::key::Key;
use super::keyed::KeyedRegistry;
use super::live::LiveRegistry;
use super::lookup::{Lookup, Store, Turn};
use super::sharing::Sharing;
use super::waiter::Waiter;

impl<K: ?Sized + Key, V> KeyedRegistry<K, V> {
    /// Like [`get_or_init`](Self::get_or_init), for an async builder. It needs no particular
    /// runtime, and shares each build with blocking callers.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let pages = onceload::Registry::new();
    /// let fetch = || pages.get_or_init_async("/", || async { "home" });
    /// assert_eq!(futures::join!(fetch(), fetch()), (Ok(&"home"), Ok(&"home")));
    /// # });
    /// ```
    ///
    /// The future is `Send` if the key and the value are `Send` and `Sync`, and the builder and its
    /// future are `Send`. It holds the builder's future inline, so box a builder that recurses.
    ///
    /// # Cancellation
    ///
    /// The future may be dropped at any time. If it was building, one waiter then runs its own
    /// builder. If it was waiting, nothing is left of it. One that is building, and is kept but no
    /// longer polled, holds up its waiters until their wait limit.
    ///
    /// # Errors
    ///
    /// [`Error::Cycle`] if the build that it needs is waiting for the caller, and
    /// [`Error::TimedOut`] if that outlasts the wait limit.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the name free to be built again.
    #[inline]
    pub async fn get_or_init_async<F: Future<Output = V>>(
        &self,
        key: &K,
        build: impl FnOnce() -> F,
    ) -> Result<&V, Error> {
        match self.tables().find(key) {
            Ok(value) => Ok(value),
            Err(hash) => self.lookup(key, hash).run_async(None, build, Ok).await,
        }
    }

    /// Like [`get_or_init_async`](Self::get_or_init_async), for a builder that can fail.
    ///
    /// A failure is not remembered. To keep one, make it the value.
    ///
    /// # Errors
    ///
    /// The error of this call's own `build`, or one of `get_or_init_async`'s.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the name free to be built again.
    #[inline]
    pub async fn get_or_try_init_async<E: From<Error>, F: Future<Output = Result<V, E>>>(
        &self,
        key: &K,
        build: impl FnOnce() -> F,
    ) -> Result<&V, E> {
        match self.tables().find(key) {
            Ok(value) => Ok(value),
            Err(hash) => self.lookup(key, hash).run_async(None, build, identity).await,
        }
    }

    /// Like [`get_or_try_init_shared`](Self::get_or_try_init_shared), for an async builder.
    /// [`get_or_init_async`](Self::get_or_init_async) says how the future behaves.
    ///
    /// # Errors
    ///
    /// [`Failure::Build`] with the error of `build`, or of the build that this call waited for.
    /// [`Failure::Lookup`] with one of `get_or_init_async`'s.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the name free to be built again.
    #[inline]
    pub async fn get_or_try_init_shared_async<
        E: Send + Sync + 'static,
        F: Future<Output = Result<V, E>>,
    >(
        &self,
        key: &K,
        build: impl FnOnce() -> F,
    ) -> Result<&V, Failure<E>> {
        match self.tables().find(key) {
            Ok(value) => Ok(value),
            Err(hash) => self.lookup(key, hash).run_async(Sharing::ON, build, Failure::wrap).await,
        }
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> LiveRegistry<K, V> {
    /// Like [`get_or_init`](Self::get_or_init), for an async builder. The lookup starts when the
    /// future is first polled. [`KeyedRegistry::get_or_init_async`] says how the future behaves.
    ///
    /// # Errors
    ///
    /// As for [`get_or_init`](Self::get_or_init).
    pub async fn get_or_init_async<F: Future<Output = V>>(
        &self,
        key: &K,
        build: impl FnOnce() -> F,
    ) -> Result<Arc<V>, Error> {
        match self.find(key) {
            Ok(value) => Ok(value),
            Err(hash) => self.lookup(key, hash).run_async(None, build, Ok).await,
        }
    }

    /// Like [`get_or_try_init`](Self::get_or_try_init), for an async builder.
    ///
    /// # Errors
    ///
    /// As for [`get_or_try_init`](Self::get_or_try_init).
    pub async fn get_or_try_init_async<E: From<Error>, F: Future<Output = Result<V, E>>>(
        &self,
        key: &K,
        build: impl FnOnce() -> F,
    ) -> Result<Arc<V>, E> {
        match self.find(key) {
            Ok(value) => Ok(value),
            Err(hash) => self.lookup(key, hash).run_async(None, build, identity).await,
        }
    }

    /// Like [`get_or_try_init_shared`](Self::get_or_try_init_shared), for an async builder.
    ///
    /// # Errors
    ///
    /// As for [`get_or_try_init_shared`](Self::get_or_try_init_shared).
    pub async fn get_or_try_init_shared_async<
        E: Send + Sync + 'static,
        F: Future<Output = Result<V, E>>,
    >(
        &self,
        key: &K,
        build: impl FnOnce() -> F,
    ) -> Result<Arc<V>, Failure<E>> {
        match self.find(key) {
            Ok(value) => Ok(value),
            Err(hash) => self.lookup(key, hash).run_async(Sharing::ON, build, Failure::wrap).await,
        }
    }
}

impl<K: ?Sized + Key, S> Lookup<'_, K, S> {
    /// It takes `to_result`, since wrapping the builder in another future would double its size.
    async fn run_async<T, V, E: From<Error>, F: Future>(
        mut self,
        sharing: Option<&Sharing<E>>,
        build: impl FnOnce() -> F,
        to_result: fn(F::Output) -> Result<V, E>,
    ) -> Result<T, E>
    where
        S: Store<K, T, Value = V>,
    {
        let mut claim = match self.claim(sharing.is_some()) {
            Ok(claim) => claim,
            // Boxed, so that the many lookups which never wait have a smaller future.
            Err(rival) => match Box::pin(self.wait(rival, sharing, Waiter::suspend)).await? {
                Turn::Built(value) => return Ok(value),
                Turn::Build(claim) => claim,
            },
        };
        if let Some(value) = self.store.find_or_reserve(self.key, claim.build()) {
            return Ok(value);
        }
        let built = {
            let context = claim.context();
            let future = pin!(Some(context.run(build)));
            let mut builder = Within { context, future };
            poll_fn(|task| {
                claim.follow_caller(self.key)?;
                builder.poll(task).map(Ok::<_, Error>)
            })
            .await
        };
        match built {
            Ok(built) => claim.finish(self.store, sharing, to_result(built)),
            Err(cycle) => {
                // The conversion is the user's code, and may ask for this name.
                drop(claim);
                Err(cycle.into())
            }
        }
    }
}

impl Waiter {
    /// Waits by suspending the task.
    async fn suspend(mut self) -> Result<(), Error> {
        let mut _alarm = None;
        poll_fn(|task| {
            let outcome = self.poll(task.waker());
            let deadline = self.patience.deadline.filter(|_| outcome.is_pending());
            _alarm = deadline.map(|deadline| Alarm::set(deadline, task.waker()));
            outcome
        })
        .await
    }
}

impl BuildContext {
    /// Counts the lookups of `future` as this context's build's, wherever it is polled.
    ///
    /// ```
    /// use onceload::{BuildContext, Error, Registry};
    ///
    /// static REGISTRY: Registry<()> = Registry::new();
    /// # tokio::runtime::Runtime::new().unwrap().block_on(async {
    /// let build = || async {
    ///     let ask = REGISTRY.get_or_init_async("a", || async {});
    ///     let answer = tokio::spawn(BuildContext::current().wrap(ask)).await.unwrap();
    ///     assert!(matches!(answer, Err(Error::Cycle { .. })));
    /// };
    /// REGISTRY.get_or_init_async("a", build).await.unwrap();
    /// # });
    /// ```
    pub fn wrap<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        let context = self.clone();
        async move {
            let future = pin!(Some(future));
            let mut within = Within { context, future };
            poll_fn(|task| within.poll(task)).await
        }
    }
}

/// Polls a future in a context, and drops it there too, since its destructors may make lookups.
struct Within<'a, F> {
    context: BuildContext,
    /// `None` only once this has been dropped.
    future: Pin<&'a mut Option<F>>,
}

impl<F: Future> Within<'_, F> {
    fn poll(&mut self, task: &mut Context<'_>) -> Poll<F::Output> {
        let future = self.future.as_mut().as_pin_mut();
        self.context.run(|| future.map_or(Poll::Pending, |future| future.poll(task)))
    }
}

impl<F> Drop for Within<'_, F> {
    fn drop(&mut self) {
        self.context.run(|| self.future.set(None));
    }
}
