//! The errors that an opener may return.

use std::error::Error;
use std::iter;

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

/// An error that an opener may return. This trait is sealed, and its parameter is always inferred.
///
/// Whatever converts into `Box<dyn Error + Send + Sync>` is kept as it is, as the source of
/// [`Error::Open`](super::Error::Open). A `Box<dyn Error>` cannot leave its thread, so only its
/// message and those of its sources are kept.
pub trait OpenError<const SEND: bool>: Sealed<SEND> {}

impl<E: Into<BoxError>> OpenError<true> for E {}
impl OpenError<false> for Box<dyn Error> {}

pub trait Sealed<const SEND: bool> {
    fn boxed(self) -> BoxError;
}

impl<E: Into<BoxError>> Sealed<true> for E {
    fn boxed(self) -> BoxError {
        self.into()
    }
}

impl Sealed<false> for Box<dyn Error> {
    fn boxed(self) -> BoxError {
        let chain = iter::successors(Some(&*self), |&error| error.source());
        chain.map(ToString::to_string).collect::<Vec<_>>().join(": ").into()
    }
}
