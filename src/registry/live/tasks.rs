//! The async lookups of a `LiveRegistry`.

use std::convert::identity;
use std::sync::Arc;

use super::LiveRegistry;
use super::derive::AsyncRecipe;
use super::error::{Error, Failure};
use super::key::Key;
use super::lookup::{Sharing, Sleep, run_async};

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> LiveRegistry<K, V> {
    /// Like [`get_or_init`](Self::get_or_init), for an async builder. The lookup starts when the
    /// future is first polled.
    /// [`KeyedRegistry::get_or_init_async`](super::super::KeyedRegistry::get_or_init_async) says how the future behaves.
    ///
    /// # Errors
    ///
    /// As for [`get_or_init`](Self::get_or_init).
    pub async fn get_or_init_async<F: Future<Output = V>>(
        &self,
        key: &K,
        build: impl FnOnce() -> F,
    ) -> Result<Arc<V>, Error> {
        match self.hit(key, Sleep::Suspend) {
            Ok(value) => Ok(value),
            Err(hash) => {
                run_async(self.miss(key, hash, Sleep::Suspend, None), None, build, Ok).await
            }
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
        match self.hit(key, Sleep::Suspend) {
            Ok(value) => Ok(value),
            Err(hash) => {
                run_async(self.miss(key, hash, Sleep::Suspend, None), None, build, identity).await
            }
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
        match self.hit(key, Sleep::Suspend) {
            Ok(value) => Ok(value),
            Err(hash) => {
                run_async(
                    self.miss(key, hash, Sleep::Suspend, None),
                    Sharing::ON,
                    build,
                    Failure::wrap,
                )
                .await
            }
        }
    }

    /// Like [`get_or_derive`](Self::get_or_derive), for an async builder.
    ///
    /// Only an async lookup can run this builder again, so a blocking lookup counts the value as
    /// different once it is outdated. The future is `Send` if `E` is.
    ///
    /// # Errors
    ///
    /// As for [`get_or_try_init`](Self::get_or_try_init).
    pub async fn get_or_derive_async<C, E, F>(
        &self,
        key: &K,
        state: &Arc<C>,
        build: fn(Arc<C>, K::Owned) -> F,
    ) -> Result<Arc<V>, E>
    where
        C: Send + Sync + 'static,
        E: From<Error> + 'static,
        F: Future<Output = Result<V, E>> + Send + 'static,
        V: PartialEq,
    {
        let hash = match self.hit(key, Sleep::Suspend) {
            Ok(value) => return Ok(value),
            Err(hash) => hash,
        };
        let recipe = AsyncRecipe::<C, K, F> { state, build };
        let miss = self.miss(key, hash, Sleep::Suspend, Some(&recipe));
        run_async(miss, None, || build(Arc::clone(state), key.to_owned()), identity).await
    }
}
