//! Why a build's value or error must not be kept.

use super::build::BuildContext;
use super::clock::Revision;

/// It passes from a build to every build that takes its value or its error.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Taint {
    /// The first edit that has made it out of date.
    pub(super) stale_at: Revision,
    pub(super) is_discarded: bool,
}

impl Taint {
    pub(super) const NONE: Self = Self { stale_at: Revision::NEVER, is_discarded: false };
    pub(super) const DISCARDED: Self = Self { is_discarded: true, ..Self::NONE };
    /// It holds a cycle that may not be real, so no waiter may take it.
    pub(super) const MISLED: Self = Self::stale(Revision::FIRST);

    pub(super) const fn stale(stale_at: Revision) -> Self {
        Self { stale_at, ..Self::NONE }
    }

    #[inline]
    pub(super) fn is_clean(self) -> bool {
        self == Self::NONE
    }

    #[inline]
    pub(crate) fn is_stale(self) -> bool {
        self.stale_at != Revision::NEVER
    }

    pub(super) fn is_misled(self) -> bool {
        self.stale_at == Revision::FIRST
    }

    /// Tells whether a lookup that started at that moment may take the value.
    pub(crate) fn allows(self, started_at: Revision) -> bool {
        started_at < self.stale_at
    }

    pub(super) fn and(self, other: Self) -> Self {
        let is_discarded = self.is_discarded || other.is_discarded;
        Self { stale_at: self.stale_at.min(other.stale_at), is_discarded }
    }

    /// Taints the build that the current context's lookups are uses of.
    #[inline]
    pub(crate) fn pass_to_caller(self) {
        if !self.is_clean() {
            BuildContext::with_current(|caller| _ = caller.user().inspect(|user| user.add(self)));
        }
    }
}

impl Default for Taint {
    fn default() -> Self {
        Self::NONE
    }
}
