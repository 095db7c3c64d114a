//! Exactly-once values by name.
//!
//! A name is absent, being built (it is in `slots`), or built (it is in `front`).
//!
//! 1. Only the holder of a name's claim runs a builder for it, or publishes it.
//! 2. A value is published before its claim is released, and whoever gets a claim looks in
//!    `front` again before building. So no build starts after one has succeeded.
//! 3. No code of the user's runs under a lock: no builder, no `Drop` and no `From`.
//! 4. No thread holds two of the registry's locks at once.

pub(crate) mod current;
mod error;
mod front;
mod graph;
mod index;
#[cfg(feature = "rayon")]
mod isolate;
mod latch;
mod name;
mod slots;

use std::fmt;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

pub use self::error::Error;
use self::front::Front;
#[cfg(feature = "rayon")]
pub use self::isolate::isolate;
use self::slots::{Claim, Patience, Slots};
// Not `crate::sync`: the models include this module once beside each twin of `sync`.
use super::sync::{self, ConstCell, NameHasher};

/// Values by name, each built exactly once however many threads ask for it.
///
/// ```
/// use onceload::Registry;
///
/// let loaders = Registry::new();
/// std::thread::scope(|threads| {
///     for id in 0..8 {
///         let loaders = &loaders;
///         threads.spawn(move || {
///             let loader = loaders.get_or_init("apache", || format!("built by thread {id}"));
///             assert_eq!(loader.ok(), loaders.get("apache"));
///         });
///     }
/// });
/// assert_eq!(loaders.len(), 1);
/// ```
///
/// # Promises
///
/// 1. A name has one build running at a time, and at most one that succeeds. Everyone gets that
///    value.
/// 2. A built name is returned with no lock, no allocation and no write to shared memory.
/// 3. Builds of different names run in parallel. No lock is held while a builder runs.
/// 4. A builder may look up other names, in this registry or another.
/// 5. A wait that would close a cycle of builds returns [`Error::Cycle`] at once, on one thread
///    or across threads and registries. Where there is no cycle, and builders use rayon only
///    through `isolate`, no schedule produces this error.
/// 6. A builder's error or panic goes to its own caller alone, and one waiter then runs its own
///    builder. Nothing is poisoned, and a name that failed occupies no memory.
/// 7. [`define`](Self::define) is a build with a ready value.
/// 8. With a [wait limit](Self::with_wait_limit), a waiter gives up and the build goes on.
///
/// A built name is never removed: to reload, make a new registry and drop the old one.
/// Adding a name beyond the 1,073,741,823rd panics.
///
/// # Threads
///
/// On one thread, any value will do:
///
/// ```
/// let text = String::from("borrowed, and neither Send nor Sync");
/// let registry = onceload::Registry::new();
/// registry.define("text", std::rc::Rc::new(&text))?;
/// # Ok::<_, onceload::Error>(())
/// ```
///
/// A registry is `Send` and `Sync` when its value is both:
///
/// ```
/// fn send<T: Send>() {}
/// fn sync<T: Sync>() {}
/// send::<onceload::Registry<String>>();
/// sync::<onceload::Registry<String>>();
/// ```
///
/// It is neither when the value is only `Send`:
///
/// ```compile_fail,E0277
/// # fn send<T: Send>() {}
/// send::<onceload::Registry<std::cell::Cell<u8>>>();
/// ```
///
/// ```compile_fail,E0277
/// # fn sync<T: Sync>() {}
/// sync::<onceload::Registry<std::cell::Cell<u8>>>();
/// ```
///
/// or only `Sync`:
///
/// ```compile_fail,E0277
/// # fn send<T: Send>() {}
/// send::<onceload::Registry<std::sync::MutexGuard<'static, u8>>>();
/// ```
///
/// ```compile_fail,E0277
/// # fn sync<T: Sync>() {}
/// sync::<onceload::Registry<std::sync::MutexGuard<'static, u8>>>();
/// ```
pub struct Registry<V> {
    /// Made by the first build, so that an empty registry owns no memory.
    tables: ConstCell<Box<Tables<V>>>,
    wait_limit: Duration,
    /// The auto traits promise no more than shared ownership of the values would allow.
    shared: PhantomData<Arc<V>>,
}

struct Tables<V> {
    hasher: NameHasher,
    front: Front<V>,
    slots: Slots,
}

/// How a lookup that missed goes on.
enum Turn<'a, V> {
    Built(&'a V),
    Build(&'a Front<V>, Claim<'a>),
}

impl<V> Registry<V> {
    /// Makes an empty registry, whose lookups wait for as long as a build takes.
    ///
    /// It allocates nothing until the first build.
    ///
    /// ```
    /// static LENGTHS: onceload::Registry<usize> = onceload::Registry::new();
    ///
    /// assert_eq!(LENGTHS.get_or_init("apache", || 6), Ok(&6));
    /// ```
    #[must_use]
    pub const fn new() -> Self {
        Self::with_wait_limit(Duration::MAX)
    }

    /// Makes an empty registry, whose lookups each wait at most `limit` for others' builds.
    ///
    /// This is the backstop for cycles that the registry cannot see. It does not limit a lookup's
    /// own builder. Zero never waits, and a limit beyond the clock's range never expires.
    ///
    /// ```
    /// use onceload::{Error, Registry};
    /// use std::{thread, time::Duration};
    ///
    /// let registry = Registry::with_wait_limit(Duration::from_millis(10));
    /// let built = registry.get_or_init("a", || {
    ///     let inner = thread::scope(|s| s.spawn(|| registry.get_or_init("a", || 2)).join());
    ///     assert!(matches!(inner, Ok(Err(Error::TimedOut { .. }))));
    ///     1
    /// });
    /// assert_eq!(built, Ok(&1));
    /// ```
    #[must_use]
    pub const fn with_wait_limit(limit: Duration) -> Self {
        Self { tables: ConstCell::new(), wait_limit: limit, shared: PhantomData }
    }

    /// Returns the value of `name` if it is built. Never waits, even for a build under way.
    // Left to itself the compiler makes each lookup a call, which costs a tenth of a hit.
    #[inline(always)]
    #[must_use]
    pub fn get(&self, name: &str) -> Option<&V> {
        let tables = self.tables.get()?;
        tables.front.get(tables.hash(name), name)
    }

    /// Returns the value of `name`, running `build` if nobody has built it.
    ///
    /// While another build of the name is running, this waits for it.
    ///
    /// # Errors
    ///
    /// [`Error::Cycle`] if that build is itself waiting for the caller, and [`Error::TimedOut`] if
    /// it outlasts the wait limit.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the name free to be built again.
    #[inline(always)]
    pub fn get_or_init(&self, name: &str, build: impl FnOnce() -> V) -> Result<&V, Error> {
        self.get_or_try_init(name, || Ok(build()))
    }

    /// Like [`get_or_init`](Self::get_or_init), for a builder that can fail.
    ///
    /// A failure is not remembered. To share one, make it the value: `Registry<Result<T, E>>`.
    ///
    /// ```
    /// use onceload::{Error, Registry};
    /// use std::{fs, io};
    ///
    /// let files = Registry::new();
    /// let missing = files.get_or_try_init("motd", || fs::read_to_string("no/such/file"));
    /// assert_eq!(missing.unwrap_err().kind(), io::ErrorKind::NotFound);
    ///
    /// // Name the error type where `?` leaves it open.
    /// let page = files.get_or_try_init("page", || {
    ///     let motd = files.get_or_init("motd", || "hello".to_owned())?;
    ///     Ok::<_, Error>(format!("<p>{motd}</p>"))
    /// })?;
    /// assert_eq!(page, "<p>hello</p>");
    /// # Ok::<_, Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The error of this call's own `build`, or one of [`get_or_init`](Self::get_or_init)'s.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the name free to be built again.
    #[inline(always)]
    pub fn get_or_try_init<E: From<Error>>(
        &self,
        name: &str,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<&V, E> {
        match self.get(name) {
            Some(value) => Ok(value),
            None => self.build_or_wait(name, build),
        }
    }

    /// Gives `name` a ready value.
    ///
    /// ```
    /// use onceload::{Error, Registry};
    ///
    /// let ports = Registry::new();
    /// assert_eq!(ports.define("http", 80), Ok(&80));
    /// assert!(matches!(ports.define("http", 8080), Err(Error::Redefined { .. })));
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Redefined`] if the name is built, now or after waiting for a build under way, or
    /// one of [`get_or_init`](Self::get_or_init)'s errors. `value` is then dropped.
    pub fn define(&self, name: &str, value: V) -> Result<&V, Error> {
        let mut accepted = false;
        let built = self.get_or_init(name, || {
            accepted = true;
            value
        })?;
        if accepted { Ok(built) } else { Err(Error::Redefined { name: name.to_owned() }) }
    }

    /// Lists the names that were built when it was called, in the order that they were finished.
    ///
    /// It holds no lock, so the loop may build more.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        self.tables.get().map(|tables| tables.front.iter()).into_iter().flatten()
    }

    /// Counts the built names.
    #[must_use]
    pub fn len(&self) -> usize {
        self.tables.get().map_or(0, |tables| tables.front.len() as usize)
    }

    /// Tells whether no name is built.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Nested builds stack up this frame, so all that it can do without is out of line.
    #[cold]
    fn build_or_wait<E: From<Error>>(
        &self,
        name: &str,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<&V, E> {
        match self.take_turn(name)? {
            Turn::Built(value) => Ok(value),
            Turn::Build(front, claim) => {
                let value = Box::new(build()?);
                Ok(front.publish(claim.hash(), claim.name(), value))
            }
        }
    }

    #[inline(never)]
    fn take_turn(&self, name: &str) -> Result<Turn<'_, V>, Error> {
        let tables = self.tables.get_or_init(Tables::new);
        let hash = tables.hash(name);
        let mut patience = Patience::new(self.wait_limit);
        loop {
            let outcome = tables.slots.claim_or_wait(hash, name, &mut patience);
            // Rule 2. A value also beats a wait that ran out just as it was published.
            if let Some(value) = tables.front.get(hash, name) {
                return Ok(Turn::Built(value));
            }
            if let Some(claim) = outcome? {
                return Ok(Turn::Build(&tables.front, claim));
            }
        }
    }
}

impl<V> Tables<V> {
    #[cold]
    fn new() -> Box<Self> {
        let (hasher, slots) = (NameHasher::default(), Slots::new());
        // Allocating first lets the levels be written in place, not copied from the stack.
        Box::write(Box::new_uninit(), Self { hasher, front: Front::new(), slots })
    }

    #[inline]
    fn hash(&self, name: &str) -> u32 {
        // Hashing the bare bytes would save a multiplication, but some seeds then cluster names
        // that differ only in a number.
        self.hasher.hash_one(name) as u32
    }
}

impl<V> Default for Registry<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: fmt::Debug> fmt::Debug for Registry<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

// By rule 3, a panic never leaves the tables half changed.
impl<V: UnwindSafe> UnwindSafe for Registry<V> {}
impl<V: UnwindSafe + RefUnwindSafe> RefUnwindSafe for Registry<V> {}
