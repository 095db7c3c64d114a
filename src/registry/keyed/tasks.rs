//! The async lookups of a `KeyedRegistry`.

use std::convert::identity;

use super::KeyedRegistry;
use super::error::{Error, Failure};
use super::key::Key;
use super::lookup::{Sharing, run_async};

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
            Err(hash) => run_async(self.miss(key, hash), None, build, Ok).await,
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
            Err(hash) => run_async(self.miss(key, hash), None, build, identity).await,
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
            Err(hash) => run_async(self.miss(key, hash), Sharing::ON, build, Failure::wrap).await,
        }
    }
}
