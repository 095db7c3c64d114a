//! How a builder's error reaches those who waited for it.

use super::error::Failure;
use super::latch::Erased;

/// Converts errors for the latch. It lets a lookup leave out the bounds that only sharing needs.
pub(crate) struct Sharing<E> {
    pub(super) erase: fn(&E) -> Option<Erased>,
    /// Gives `None` for an error of another type.
    pub(super) restore: fn(Erased) -> Option<E>,
}

impl<E: Send + Sync + 'static> Sharing<Failure<E>> {
    pub(crate) const ON: Option<&Self> = Some(&Self {
        erase: |failure| match failure {
            Failure::Build(error) => Some(error.clone()),
            Failure::Lookup(_) => None,
        },
        restore: |error| error.downcast().ok().map(Failure::Build),
    });
}
