//! Which build the running code is working for.

use std::cell::RefCell;
use std::fmt;
use std::future::poll_fn;
use std::mem::{self, ManuallyDrop};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::{Pin, pin};
use std::ptr;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::sync::per_thread;
use super::{Build, Tracker};

per_thread! {
    // With no destructor this outlives every other thread-local, whose destructors may run
    // builders. Nothing leaks, because every context has been left before the thread ends.
    static CURRENT: ManuallyDrop<RefCell<BuildContext>> =
        const { ManuallyDrop::new(RefCell::new(BuildContext::none())) };
}

/// Carries a build to another thread or task, so that cycles through it are seen, and the keys of
/// a [`LiveRegistry`](super::super::LiveRegistry) that it looks up count as used by the build.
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
pub struct BuildContext {
    /// The build that waits for each lookup.
    pub(crate) build: Option<Arc<Build>>,
    /// The innermost live build or consistent read, unless that is `build` itself.
    pub(crate) reader: Option<Arc<Build>>,
    pub(crate) role: Role,
}

/// What a lookup in a live registry means to a context.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Role {
    /// The lookup is a use of the tracker's.
    pub records_uses: bool,
    /// The build is a `KeyedRegistry`'s, which must not keep what depends on the lookup.
    pub is_keyed: bool,
    /// The lookup is made while an async builder is polled, and not on a thread of the builder's.
    pub is_in_task: bool,
}

impl Role {
    const NONE: Self = Self { records_uses: false, is_keyed: false, is_in_task: false };
}

impl BuildContext {
    /// The innermost build that the caller is working for, or else [`none`](Self::none).
    #[must_use]
    pub fn current() -> Self {
        let mut context = Self::with_current(Self::clone);
        context.role.is_in_task = false;
        context
    }

    /// No build.
    ///
    /// Run in it whatever a builder's thread does for others, such as an executor that also polls
    /// unrelated tasks. Their lookups would otherwise count as the builder's.
    #[must_use]
    pub const fn none() -> Self {
        Self { build: None, reader: None, role: Role::NONE }
    }

    /// The same build, with lookups that count for cycles but do not make it depend on their keys.
    ///
    /// ```
    /// use onceload::{BuildContext, LiveRegistry};
    ///
    /// let values = LiveRegistry::<str, bool>::new();
    /// let is_verbose = || values.contains_key("verbose");
    /// values.get_or_init("page", || BuildContext::current().untracked().run(is_verbose))?;
    /// values.set("verbose", true);
    /// assert!(values.contains_key("page"));
    /// # Ok::<_, onceload::Error>(())
    /// ```
    #[must_use]
    pub fn untracked(&self) -> Self {
        Self { role: Role::NONE, ..self.clone() }
    }

    /// Tells whether an edit has overtaken this live build or [consistent](super::super::consistent)
    /// read. Its value will not be kept, so a slow builder may give up by returning an error.
    ///
    /// In a `KeyedRegistry`'s builder, it answers for the live build around that, if there is one.
    #[must_use]
    pub fn is_stale(&self) -> bool {
        self.running_tracker().is_some_and(|tracker| tracker.taint().is_stale())
    }

    /// Keeps neither the value of this live build, nor any that is built from it. Its caller and its
    /// waiters still get it. Use it for an answer that is good only for now, such as a fallback.
    ///
    /// A `KeyedRegistry` always keeps a value, so in its builder this discards only the live build
    /// around that, if there is one.
    pub fn discard(&self) {
        if let Some(tracker) = self.running_tracker() {
            tracker.discard();
        }
    }

    /// Runs `work`, and counts its lookups as this context's build's.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let mut context = self.clone();
        let _inside = context.enter();
        work()
    }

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
    #[cfg(feature = "async")]
    pub fn wrap<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        self.clone().around(future)
    }

    pub(crate) async fn around<F: Future>(self, future: F) -> F::Output {
        let mut within = Within { context: self, future: pin!(Some(future)) };
        poll_fn(|task| within.poll(task)).await
    }

    /// Lends the current context to `look`, which must run no code of the user's.
    #[inline(always)]
    pub(crate) fn with_current<R>(look: impl FnOnce(&Self) -> R) -> R {
        CURRENT.with(
            #[inline(always)]
            |current| look(&current.borrow()),
        )
    }

    /// Tells whether the current context takes no notice of lookups in live registries.
    #[inline(always)]
    pub(crate) fn is_outside() -> bool {
        Self::with_current(|current| !(current.role.records_uses | current.role.is_keyed))
    }

    /// Tells whether lookups count now as they did in `self`. A future may be polled in another
    /// context each time.
    pub(crate) fn is_current(&self) -> bool {
        let identity = |it: &Self| {
            let tracker = it.user().map(ptr::from_ref);
            (it.build.as_ref().map(Arc::as_ptr), tracker, it.role.is_keyed)
        };
        Self::with_current(|current| identity(current) == identity(self))
    }

    /// Makes this the current context until the guard is dropped. No guard may cross an `await`.
    #[inline]
    pub(crate) fn enter(&mut self) -> Entered<'_> {
        self.swap_with_current();
        Entered(self)
    }

    /// The context of a build that is started in this one.
    #[inline(always)]
    pub(super) fn for_nested(&self, build: Arc<Build>) -> Self {
        let is_keyed = build.tracker().is_none();
        let records_uses = !is_keyed || self.role.records_uses;
        Self {
            reader: if is_keyed { self.innermost_live().cloned() } else { None },
            build: Some(build),
            role: Role { records_uses, is_keyed, is_in_task: false },
        }
    }

    /// The same, for the polls of an async builder.
    #[cfg(feature = "async")]
    pub(crate) fn in_task(&self) -> Self {
        Self { role: Role { is_in_task: true, ..self.role }, ..self.clone() }
    }

    /// The innermost live build or consistent read.
    #[inline]
    pub(crate) fn innermost_live(&self) -> Option<&Arc<Build>> {
        self.reader.as_ref().or(self.build.as_ref()).filter(|build| build.tracker().is_some())
    }

    /// The tracker that records the context's lookups as its uses.
    #[inline]
    pub(crate) fn user(&self) -> Option<&Tracker> {
        if !self.role.records_uses {
            return None;
        }
        match &self.reader {
            Some(reader) => reader.tracker(),
            None => self.build.as_ref()?.tracker(),
        }
    }

    /// If the context is that of a `KeyedRegistry`'s builder, notes that it has used a live key.
    #[inline]
    pub(crate) fn note_live_use(&self) {
        if self.role.is_keyed
            && let Some(keyed) = self.build.as_deref().and_then(Build::keyed)
        {
            keyed.note_live_use();
        }
    }

    /// The build, unless the context has expired.
    pub(super) fn running(&self) -> Option<&Arc<Build>> {
        self.build.as_ref().filter(|build| build.is_running())
    }

    fn running_tracker(&self) -> Option<&Tracker> {
        let has_expired = self.build.as_ref().is_some_and(|build| !build.is_running());
        if has_expired { None } else { self.innermost_live()?.tracker() }
    }

    #[inline]
    fn swap_with_current(&mut self) {
        CURRENT.with(|current| mem::swap(&mut *current.borrow_mut(), self));
    }
}

impl fmt::Debug for BuildContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BuildContext").field(&self.running().map(|build| build.name())).finish()
    }
}

// No code of the user's runs under a build's locks, so a panic never leaves it half changed.
impl UnwindSafe for BuildContext {}
impl RefUnwindSafe for BuildContext {}

/// Holds the context that was current before, and puts it back.
pub(crate) struct Entered<'a>(&'a mut BuildContext);

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.swap_with_current();
    }
}

/// Polls a future in a context, and drops it there too, since its destructors may make lookups.
pub(crate) struct Within<'a, F> {
    pub context: BuildContext,
    /// `None` only once this has been dropped.
    pub future: Pin<&'a mut Option<F>>,
}

impl<F: Future> Within<'_, F> {
    pub(crate) fn poll(&mut self, task: &mut Context<'_>) -> Poll<F::Output> {
        let _inside = self.context.enter();
        self.future.as_mut().as_pin_mut().map_or(Poll::Pending, |future| future.poll(task))
    }
}

impl<F> Drop for Within<'_, F> {
    fn drop(&mut self) {
        let _inside = self.context.enter();
        self.future.set(None);
    }
}
