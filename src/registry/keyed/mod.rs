//! The registry that keeps each value for as long as it is shared, and lends it.

mod build;
mod cells;
mod claims;
mod front;
mod index;
mod iter;
mod miss;
mod reload;
#[cfg(feature = "async")]
mod tasks;

use std::fmt;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

pub(super) use self::build::KeyedBuild;
use self::claims::Claims;
use self::front::Front;
pub use self::iter::Iter;
use self::miss::Miss;
use super::build::{BuildName, Label};
use super::error::{Error, Failure};
use super::key::Key;
use super::lookup::{Settings, Sharing};
use super::sync::{ConstCell, NameHasher};
use super::{error, key, lookup, sync};

/// Values by name, each built exactly once however many threads ask for it.
///
/// It is the `str` form of [`KeyedRegistry`], whose page has the promises and the methods.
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
pub type Registry<V> = KeyedRegistry<str, V>;

/// Values by [key](Key), each built exactly once however many threads and tasks ask for it.
///
/// ```
/// use onceload::KeyedRegistry;
/// use std::path::Path;
///
/// let sizes = KeyedRegistry::<Path, u64>::new();
/// assert_eq!(sizes.get_or_init(Path::new("src/lib.rs"), || 54), Ok(&54));
///
/// let versions = KeyedRegistry::<(u32, &str), bool>::new();
/// assert_eq!(versions.get_or_init(&(3, "stable"), || true), Ok(&true));
/// ```
///
/// Below, a *name* is a key of any type. [`Registry`] is the form for `str`.
///
/// # Promises
///
/// 1. A name has one build running at a time, and at most one that succeeds. Everyone gets that
///    value.
/// 2. A built name is returned with no lock, no allocation and no write to shared memory.
/// 3. Builds of different names run in parallel. No lock is held while a builder runs.
/// 4. A builder may look up other names, in this registry or another.
/// 5. A wait that would close a cycle of builds returns [`Error::Cycle`] at once, through any mix
///    of threads, tasks and registries, and no other wait does. A build counts as waiting for each
///    lookup that is made in its [`BuildContext`](super::BuildContext),
///    which includes whatever its builder calls. So a
///    builder whose `block_on` polls unrelated tasks must run it in
///    [`BuildContext::none`](super::BuildContext::none).
/// 6. A builder's error, panic or cancellation touches its own caller alone, and one waiter then
///    runs its own builder. Nothing is poisoned, and a name that failed occupies no memory. Only
///    [`get_or_try_init_shared`](Self::get_or_try_init_shared) passes an error on to waiters.
/// 7. [`define`](Self::define) is a build with a ready value.
/// 8. With a [wait limit](Self::with_wait_limit), a waiter gives up and the build goes on.
/// 9. A build that has looked up a key of a [`LiveRegistry`](super::LiveRegistry) gives
///    [`Error::BuiltFromLive`] in place of its value, since no edit could ever replace that.
///
/// A built name stays for as long as the registry is shared, so one value may borrow another. To
/// reload, take the registry by `&mut` and [`remove`](Self::remove) what has changed, or use a
/// [`LiveRegistry`](super::LiveRegistry). Adding a name beyond the 1,073,741,823rd panics.
///
/// # Threads
///
/// On one thread, any key and any value will do:
///
/// ```
/// let text = String::from("borrowed, and neither Send nor Sync");
/// let registry = onceload::Registry::new();
/// registry.define("text", std::rc::Rc::new(&text))?;
/// # Ok::<_, onceload::Error>(())
/// ```
///
/// A registry is `Send` and `Sync` when its key and its value are both:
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
pub struct KeyedRegistry<K: ?Sized + Key, V> {
    /// Made by the first build, so that an empty registry owns no memory.
    tables: ConstCell<Box<Tables<K, V>>>,
    settings: Settings,
    /// The auto traits promise no more than shared ownership of the values would allow.
    shared: PhantomData<Arc<V>>,
}

struct Tables<K: ?Sized + Key, V> {
    hasher: NameHasher,
    front: Front<K::Stored, V>,
    claims: Claims<K>,
}

impl<K: ?Sized + Key, V> KeyedRegistry<K, V> {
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
        Self { tables: ConstCell::new(), settings: Settings::new(limit), shared: PhantomData }
    }

    /// Gives the registry a label, which tells its names from others' in errors and in
    /// [`waits`](super::waits()).
    ///
    /// ```
    /// use onceload::Registry;
    ///
    /// static APP: Registry<()> = Registry::new().with_label("app");
    ///
    /// let error = APP.get_or_try_init("Foo", || APP.define("Foo", ()).copied()).unwrap_err();
    /// assert!(error.to_string().ends_with(r#""Foo" in app -> "Foo" in app"#));
    /// ```
    #[must_use]
    pub const fn with_label(mut self, label: &'static str) -> Self {
        self.settings.label.fixed = Some(label);
        self
    }

    /// Like [`with_label`](Self::with_label), for a label that is made at run time.
    #[must_use]
    pub fn with_owned_label(mut self, label: impl Into<Arc<str>>) -> Self {
        self.settings.label = Label { fixed: None, owned: Some(label.into()) };
        self
    }

    /// Returns the value of `key` if it is built. Never waits, even for a build under way.
    // Left to itself the compiler makes each lookup a call, which costs a tenth of a hit.
    #[inline(always)]
    #[must_use]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.tables.get()?.find(key).ok()
    }

    /// Tells whether `key` is built. Never waits, even for a build under way.
    #[inline]
    #[must_use]
    pub fn contains_key(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    /// Returns the value of `key`, running `build` if nobody has built it.
    ///
    /// While another build of the name is running, this waits for it.
    ///
    /// # Errors
    ///
    /// [`Error::Cycle`] if that build is itself waiting for the caller, and [`Error::TimedOut`] if
    /// it outlasts the wait limit. [`Error::BuiltFromLive`] if `build` looks up a live key.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the name free to be built again.
    #[inline(always)]
    pub fn get_or_init(&self, key: &K, build: impl FnOnce() -> V) -> Result<&V, Error> {
        self.get_or_try_init(key, || Ok(build()))
    }

    /// Like [`get_or_init`](Self::get_or_init), for a builder that can fail.
    ///
    /// A failure is not remembered. To keep one, make it the value: `Registry<Result<T, E>>`.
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
        key: &K,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<&V, E> {
        self.tables().find(key).or_else(|hash| self.build_or_wait(key, hash, None, build))
    }

    /// Like [`get_or_try_init`](Self::get_or_try_init), but those who waited for a build that
    /// fails get its error, where they would each have built in turn. Any error type will do.
    ///
    /// ```
    /// use onceload::{Failure, Registry};
    ///
    /// let ports = Registry::<u16>::new();
    /// let failed = ports.get_or_try_init_shared("http", || "eighty".parse());
    /// assert!(matches!(failed, Err(Failure::Build(_))));
    /// assert_eq!(ports.get_or_try_init_shared("http", || "80".parse()), Ok(&80));
    /// ```
    ///
    /// The error is not remembered, so the next lookup builds again. It goes only to waiters that
    /// use this method or its async form with the same `E`. Any other waiter runs its own builder,
    /// as it does after a panic or a cancellation.
    ///
    /// # Errors
    ///
    /// [`Failure::Build`] with the error of `build`, or of the build that this call waited for.
    /// [`Failure::Lookup`] with one of [`get_or_init`](Self::get_or_init)'s.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the name free to be built again.
    #[inline(always)]
    pub fn get_or_try_init_shared<E: Send + Sync + 'static>(
        &self,
        key: &K,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<&V, Failure<E>> {
        let build = || Failure::wrap(build());
        self.tables().find(key).or_else(|hash| self.build_or_wait(key, hash, Sharing::ON, build))
    }

    /// Gives `key` a ready value.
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
    pub fn define(&self, key: &K, value: V) -> Result<&V, Error> {
        let mut accepted = false;
        let built = self.get_or_init(key, || {
            accepted = true;
            value
        })?;
        if accepted {
            return Ok(built);
        }
        Err(Error::redefined(BuildName::of(&self.settings.label, key)))
    }

    /// Lists the names that were built when it was called, in the order that they were finished.
    ///
    /// It holds no lock, so the loop may build more.
    pub fn iter(&self) -> Iter<'_, K, V> {
        self.into_iter()
    }

    /// Lists the keys of [`iter`](Self::iter).
    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    /// Counts the built names.
    #[must_use]
    pub fn len(&self) -> usize {
        self.tables.get().map_or(0, |tables| tables.front.len())
    }

    /// Tells whether no name is built.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn tables(&self) -> &Tables<K, V> {
        self.tables.get().map_or_else(|| self.make_tables(), Box::as_ref)
    }

    #[cold]
    fn make_tables(&self) -> &Tables<K, V> {
        // Making a spare set is quicker than sleeping until another thread has made its own.
        let hasher = NameHasher::default();
        let tables = Box::new(Tables { hasher, front: Front::new(), claims: Claims::new() });
        self.tables.get_or_init(|| tables)
    }

    /// Continues a lookup that missed.
    #[inline]
    fn miss<'k>(&self, key: &'k K, hash: u32) -> Miss<'_, 'k, K, V> {
        Miss { settings: &self.settings, tables: self.tables(), key, hash, stored: key.store() }
    }

    #[cold]
    fn build_or_wait<E: From<Error>>(
        &self,
        key: &K,
        hash: u32,
        sharing: Option<&Sharing<E>>,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<&V, E> {
        lookup::run(self.miss(key, hash), sharing, build)
    }
}

impl<K: ?Sized + Key, V> Tables<K, V> {
    #[inline]
    fn hash(&self, key: &K) -> u32 {
        // Hashing a string's bare bytes would save a multiplication, but some seeds then cluster
        // names that differ only in a number.
        self.hasher.hash_one(key) as u32
    }

    /// Returns the value of `key`, or else its hash.
    #[inline(always)]
    fn find(&self, key: &K) -> Result<&V, u32> {
        let hash = self.hash(key);
        self.front
            .get(
                hash,
                #[inline(always)]
                move |stored| key.is(stored),
            )
            .ok_or(hash)
    }
}

/// Copies the names that are built, in their order, with the label and the wait limit.
impl<K: ?Sized + Key, V: Clone> Clone for KeyedRegistry<K, V> {
    fn clone(&self) -> Self {
        let mut copy = Self { settings: self.settings.clone(), ..Self::new() };
        copy.extend(self.iter().map(|(key, value)| (key, value.clone())));
        copy
    }
}

impl<K: ?Sized + Key, V> Default for KeyedRegistry<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: ?Sized + Key, V: fmt::Debug> fmt::Debug for KeyedRegistry<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

// No code of the user's runs under a lock, so a panic never leaves the tables half changed.
impl<K: ?Sized + Key + UnwindSafe, V: UnwindSafe> UnwindSafe for KeyedRegistry<K, V> {}
impl<K: ?Sized + Key + RefUnwindSafe, V: UnwindSafe + RefUnwindSafe> RefUnwindSafe
    for KeyedRegistry<K, V>
{
}
