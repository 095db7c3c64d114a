//! Which build the running code is working for.

use std::cell::RefCell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::build::Build;
use super::sync::per_thread;

per_thread! {
    // With no destructor this outlives every other thread-local, whose destructors may run
    // builders. Nothing leaks, because every context has been left before the thread ends.
    static CURRENT: ManuallyDrop<RefCell<BuildContext>> =
        const { ManuallyDrop::new(RefCell::new(BuildContext::none())) };
}

/// Carries a build to another thread or task, so that cycles through it are seen, and the keys of
/// a [`LiveRegistry`](super::LiveRegistry) that it looks up count as used by the build.
///
/// A lookup counts as a build's if it is made by the builder itself, or inside [`run`](Self::run)
/// or `wrap` (feature `async`) of the build's context. Use a context for work that the builder
/// waits for:
///
/// ```
/// use onceload::{BuildContext, Error, Registry};
/// use std::thread;
///
/// let registry = Registry::new();
/// registry.get_or_init("a", || {
///     let context = BuildContext::current();
///     // Without the context, this thread and the builder would wait for each other for ever.
///     let ask = || context.run(|| registry.get_or_init("a", || ()).copied());
///     let answer = thread::scope(|scope| scope.spawn(ask).join().unwrap());
///     assert!(matches!(answer, Err(Error::Cycle { .. })));
/// })?;
/// # Ok::<_, Error>(())
/// ```
///
/// A context expires when its builder returns, fails or is cancelled, and then acts as
/// [`none`](Self::none). It borrows nothing, and keeps no key or value alive.
#[derive(Clone)]
pub struct BuildContext(pub(super) Option<Arc<Build>>);

impl BuildContext {
    /// The innermost build that the caller is working for, or else [`none`](Self::none).
    #[must_use]
    pub fn current() -> Self {
        CURRENT.with(|current| current.borrow().clone())
    }

    /// No build.
    ///
    /// Run in it whatever a builder's thread does for others, such as an executor that also polls
    /// unrelated tasks. Their lookups would otherwise count as the builder's.
    #[must_use]
    pub const fn none() -> Self {
        Self(None)
    }

    /// Runs `work`, and counts its lookups as this context's build's.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _inside = self.clone().enter();
        work()
    }

    pub(super) fn of(build: &Arc<Build>) -> Self {
        Self(Some(Arc::clone(build)))
    }

    /// Makes this the current context until the guard is dropped. No guard may cross an `await`.
    pub(super) fn enter(self) -> Entered {
        Entered(CURRENT.with(|current| current.replace(self)).0)
    }

    pub(super) fn is_current(&self) -> bool {
        let address = |context: &Self| context.0.as_ref().map(Arc::as_ptr);
        CURRENT.with(|current| address(&current.borrow()) == address(self))
    }

    /// The build, unless the context has expired.
    #[inline]
    pub(super) fn running(&self) -> Option<&Arc<Build>> {
        self.0.as_ref().filter(|build| build.is_running())
    }

    /// The build that the caller is working for, if any.
    #[inline]
    pub(super) fn current_build() -> Option<Arc<Build>> {
        CURRENT.with(|current| current.borrow().running().cloned())
    }
}

impl fmt::Debug for BuildContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BuildContext").field(&self.running().map(|build| build.name.show())).finish()
    }
}

// No code of the user's runs under a build's locks, so a panic never leaves it half changed.
impl UnwindSafe for BuildContext {}
impl RefUnwindSafe for BuildContext {}

/// Holds the build that was current before, and puts it back.
pub(super) struct Entered(Option<Arc<Build>>);

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.with(|current| current.replace(BuildContext(self.0.take())));
    }
}
