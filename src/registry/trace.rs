//! What the registries tell `tracing`. Without that feature, all of this compiles to nothing.
//!
//! A subscriber is the user's code, and so is a key's `Debug`, so the caller holds no lock.

#![cfg_attr(not(feature = "tracing"), expect(unused_variables))]

use super::build::BuildName;

/// Tells whether anyone listens. If so, lookups and edits leave out the shortcuts that say nothing.
#[inline(always)]
pub(super) fn is_on() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::enabled!(target: "onceload", tracing::Level::DEBUG);
    #[cfg(not(feature = "tracing"))]
    false
}

/// One run of a builder.
pub(super) struct Span(#[cfg(feature = "tracing")] tracing::Span);

impl Span {
    /// `reason` says what had become of the key's previous value.
    #[inline(always)]
    pub(super) fn new(key: impl FnOnce() -> BuildName, reason: &'static str) -> Self {
        Self(
            #[cfg(feature = "tracing")]
            tracing::debug_span!(target: "onceload", "build", key = %key(), reason),
        )
    }

    #[inline(always)]
    pub(super) fn in_scope<R>(&self, work: impl FnOnce() -> R) -> R {
        #[cfg(feature = "tracing")]
        let _entered = self.0.enter();
        work()
    }
}

/// Says that `what` has happened to `key`, perhaps because of another key.
pub(super) fn event(what: &'static str, key: BuildName, because: Option<BuildName>) {
    #[cfg(feature = "tracing")]
    tracing::debug!(
        target: "onceload",
        %key,
        because = because.map(tracing::field::display),
        "{what}"
    );
}
