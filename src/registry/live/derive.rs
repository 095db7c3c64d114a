//! The builders that a live registry keeps, so that it can run them again by itself.

#[cfg(feature = "async")]
use std::pin::Pin;
use std::sync::Arc;

use super::key::Key;
use super::lookup::Erased;
use super::stored_key::StoredKey;
use super::sync::ConstCell;

/// A builder, with its state held weakly. Dropping it runs no code of the user's.
pub(super) struct Deriver {
    identity: Identity,
    pub is_equal: fn(&Erased, &Erased) -> bool,
    pub rerun: Rerun,
}

/// The addresses of a state and of a builder. The deriver's weak hold keeps the first from reuse.
type Identity = (usize, usize);

/// Takes a slot's key, and starts its builder unless the state has been dropped.
type Start<R> = Box<dyn Fn(&Erased) -> Option<R> + Send + Sync>;

/// A builder gives `None` if it fails.
pub(super) enum Rerun {
    Blocking(Start<Option<Erased>>),
    #[cfg(feature = "async")]
    Async(Start<Pin<Box<dyn Future<Output = Option<Erased>> + Send>>>),
}

/// The state and the builder of one call of `get_or_derive` or its async form.
pub(super) trait Recipe: Sync {
    fn identity(&self) -> Identity;
    fn to_deriver(&self) -> Deriver;
}

/// The first few derivers of a registry. Most have no more, so their slots share these.
#[derive(Default)]
pub(super) struct Derivers([ConstCell<Arc<Deriver>>; 4]);

impl Derivers {
    #[inline]
    pub(super) fn get(&self, recipe: &dyn Recipe) -> Arc<Deriver> {
        let identity = recipe.identity();
        let make = || Arc::new(recipe.to_deriver());
        let mut shared = self.0.iter().map(|cell| cell.get_or_init(make));
        shared.find(|deriver| deriver.identity == identity).map_or_else(make, Arc::clone)
    }
}

pub(super) struct BlockingRecipe<'a, C, K: ?Sized, V, E> {
    pub state: &'a Arc<C>,
    pub build: fn(&Arc<C>, &K) -> Result<V, E>,
}

impl<C, K, V, E> Recipe for BlockingRecipe<'_, C, K, V, E>
where
    C: Send + Sync + 'static,
    K: ?Sized + Key + 'static,
    V: PartialEq + Send + Sync + 'static,
    E: 'static,
{
    fn identity(&self) -> Identity {
        (Arc::as_ptr(self.state).addr(), self.build as usize)
    }

    fn to_deriver(&self) -> Deriver {
        let (state, build) = (Arc::downgrade(self.state), self.build);
        let rerun = Rerun::Blocking(Box::new(move |key| {
            Some(erase(build(&state.upgrade()?, key.downcast_ref::<StoredKey<K>>()?.get())))
        }));
        Deriver { identity: self.identity(), is_equal: is_equal::<V>, rerun }
    }
}

#[cfg(feature = "async")]
pub(super) struct AsyncRecipe<'a, C, K: ?Sized + Key, F> {
    pub state: &'a Arc<C>,
    pub build: fn(Arc<C>, K::Owned) -> F,
}

#[cfg(feature = "async")]
impl<C, K, V, E, F> Recipe for AsyncRecipe<'_, C, K, F>
where
    C: Send + Sync + 'static,
    K: ?Sized + Key + 'static,
    V: PartialEq + Send + Sync + 'static,
    F: Future<Output = Result<V, E>> + Send + 'static,
{
    fn identity(&self) -> Identity {
        (Arc::as_ptr(self.state).addr(), self.build as usize)
    }

    fn to_deriver(&self) -> Deriver {
        let (state, build) = (Arc::downgrade(self.state), self.build);
        let rerun = Rerun::Async(Box::new(move |key| {
            let key = key.downcast_ref::<StoredKey<K>>()?.get();
            let future = build(state.upgrade()?, key.to_owned());
            Some(Box::pin(async move { erase(future.await) }))
        }));
        Deriver { identity: self.identity(), is_equal: is_equal::<V>, rerun }
    }
}

fn erase<V: Send + Sync + 'static, E>(built: Result<V, E>) -> Option<Erased> {
    Some(Arc::new(built.ok()?))
}

fn is_equal<V: PartialEq + 'static>(old: &Erased, new: &Erased) -> bool {
    old.downcast_ref::<V>() == new.downcast_ref::<V>()
}
