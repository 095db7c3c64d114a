//! The registry that forgets keys while it is shared, along with all that was built from them.

use std::fmt;
use std::hash::BuildHasher;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use super::error::{Error, Failure};
use super::key::Key;
use super::lookup::{Lookup, Settings};
use super::naming::Label;
use super::records::{Records, Reservation};
use super::sharing::Sharing;
use super::slots::Slots;
use super::sync::{ConstCell, NameHasher};
use super::uses::Invalidation;

/// Values by [key](Key), each built once until it is invalidated. It suits a program that runs for
/// long and reloads while it is being read, such as a server or a compiler in watch mode.
///
/// ```
/// use onceload::LiveRegistry;
///
/// let (files, pages) = (LiveRegistry::<str, &str>::new(), LiveRegistry::<str, String>::new());
/// let render = |on_disk| {
///     pages.get_or_try_init("home", || Ok(format!("<p>{}</p>", files.get_or_init("motd", || on_disk)?)))
/// };
/// assert_eq!(*render("hello")?, "<p>hello</p>");
/// assert_eq!(*render("goodbye")?, "<p>hello</p>");
///
/// // The page was built from the file, so it is forgotten too.
/// files.invalidate("motd");
/// assert_eq!(*render("goodbye")?, "<p>goodbye</p>");
/// # Ok::<_, onceload::Error>(())
/// ```
///
/// # Promises
///
/// It keeps those of [`KeyedRegistry`](super::KeyedRegistry), except that a hit may lock and write.
/// Cycles through both kinds of registry are seen. It adds four:
///
/// 1. A build *uses* each key of any live registry that is looked up in its
///    [context](super::BuildContext), whether that hits, builds, misses or fails.
/// 2. Invalidating a key forgets its value, and every value whose build used a forgotten key. No
///    lookup that starts after the call has returned gets one of those.
/// 3. A build that is under way when it, or a key that it has used, is invalidated runs to its end,
///    and its value is not kept. Lookups that started before the call may get that value. Later
///    ones wait for it to end, and build again.
/// 4. A forgotten value is freed with its last `Arc`, under no lock. Memory follows what is kept,
///    not what has ever been built.
///
/// A build that gets an error also uses the keys that led to it: those of the build that failed,
/// or of the builds on the cycle. So a value that holds a failure is forgotten when the cause is.
///
/// A `KeyedRegistry` never forgets, so do not build its values from a live registry's.
pub struct LiveRegistry<K: ?Sized + Key, V> {
    /// Made by the first lookup, so that an unused registry owns no memory.
    tables: ConstCell<Box<Tables<K, V>>>,
    settings: Settings,
}

struct Tables<K: ?Sized, V> {
    hasher: NameHasher,
    records: Arc<Records<K, V>>,
    slots: Slots<K>,
}

impl<K: ?Sized + Key, V> LiveRegistry<K, V> {
    /// Makes an empty registry, whose lookups wait for as long as a build takes. It may be a `static`.
    #[must_use]
    pub const fn new() -> Self {
        Self::with_wait_limit(Duration::MAX)
    }

    /// Makes an empty registry, whose lookups each wait at most `limit` for others' builds, as in
    /// [`KeyedRegistry::with_wait_limit`](super::KeyedRegistry::with_wait_limit).
    #[must_use]
    pub const fn with_wait_limit(limit: Duration) -> Self {
        Self { tables: ConstCell::new(), settings: Settings::new(limit) }
    }

    /// Gives the registry a label, which tells its names from others' in errors and in
    /// [`waits`](super::waits()).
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
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> LiveRegistry<K, V> {
    /// Returns the value of `key` if it has one. Never waits for a build under way.
    ///
    /// In a builder this is a use of `key`, even if it has no value.
    #[inline]
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.find(key).ok()
    }

    /// Tells whether [`get`](Self::get) finds a value. It is a use of `key` in the same way.
    pub fn contains_key(&self, key: &K) -> bool {
        self.get(key).is_some()
    }

    /// Returns the value of `key`, running `build` if it has none.
    ///
    /// While another build of the key is running, this waits for it.
    ///
    /// # Errors
    ///
    /// [`Error::Cycle`] if that build is itself waiting for the caller, and [`Error::TimedOut`] if
    /// it outlasts the wait limit.
    ///
    /// # Panics
    ///
    /// A panic in `build` reaches the caller, and leaves the key free to be built again.
    #[inline]
    pub fn get_or_init(&self, key: &K, build: impl FnOnce() -> V) -> Result<Arc<V>, Error> {
        self.get_or_try_init(key, || Ok(build()))
    }

    /// Like [`get_or_init`](Self::get_or_init), for a builder that can fail. A failure is not
    /// remembered. To keep one until its cause is invalidated, make it the value.
    ///
    /// # Errors
    ///
    /// The error of this call's own `build`, or one of [`get_or_init`](Self::get_or_init)'s.
    #[inline]
    pub fn get_or_try_init<E: From<Error>>(
        &self,
        key: &K,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        self.find(key).or_else(|hash| self.build_or_wait(key, hash, None, build))
    }

    /// Like [`get_or_try_init`](Self::get_or_try_init), but those who waited for a build that
    /// fails get its error, as in
    /// [`KeyedRegistry::get_or_try_init_shared`](super::KeyedRegistry::get_or_try_init_shared).
    /// If that build has been invalidated, they build again instead.
    ///
    /// # Errors
    ///
    /// [`Failure::Build`] with the error of `build`, or of the build that this call waited for.
    /// [`Failure::Lookup`] with one of [`get_or_init`](Self::get_or_init)'s.
    #[inline]
    pub fn get_or_try_init_shared<E: Send + Sync + 'static>(
        &self,
        key: &K,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, Failure<E>> {
        let build = || Failure::wrap(build());
        self.find(key).or_else(|hash| self.build_or_wait(key, hash, Sharing::ON, build))
    }

    /// Forgets the value of `key`, and every value in any live registry that was built from it.
    ///
    /// Call it after the change that it reports, and also when `key` has no value, since builds may
    /// have found it missing. It waits for no builder, and a builder may call it. Its cost follows
    /// what it forgets, not the size of the registry.
    pub fn invalidate(&self, key: &K) {
        let tables = self.tables();
        drop(Invalidation(Vec::from_iter(tables.records.node_of(tables.hash(key), key))));
    }

    /// [Invalidates](Self::invalidate) each key for which `is_stale` returns `true`.
    ///
    /// `is_stale` sees the keys that have a value or are being built, and the absent keys that such
    /// builds used, in no particular order. It runs under no lock, so it may use the registry. If it
    /// panics, the keys that it has chosen are still invalidated.
    pub fn invalidate_if(&self, mut is_stale: impl FnMut(&K) -> bool) {
        let mut invalidation = Invalidation(Vec::new());
        for (key, node) in self.tables().records.nodes() {
            if is_stale(&key) {
                invalidation.0.push(node);
            }
        }
    }

    /// [Invalidates](Self::invalidate) every key.
    pub fn clear(&self) {
        self.invalidate_if(|_| true);
    }

    /// Lists copies of the keys that have a value, in the order that they were built. It is no use
    /// of any key.
    pub fn keys(&self) -> impl Iterator<Item = K::Owned> + use<K, V> {
        let keys: Vec<_> = self.kept().iter().map(|(key, _)| K::to_owned(key)).collect();
        keys.into_iter()
    }

    /// Counts the keys that have a value. It is no use of any key.
    #[must_use]
    pub fn len(&self) -> usize {
        self.tables.get().map_or(0, |tables| tables.records.len())
    }

    /// Tells whether no key has a value.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the value of `key`, or else its hash.
    #[inline]
    pub(super) fn find(&self, key: &K) -> Result<Arc<V>, u32> {
        let tables = self.tables();
        let hash = tables.hash(key);
        tables.records.get(hash, key).ok_or(hash)
    }

    /// Continues a lookup that missed.
    pub(super) fn lookup<'a>(
        &'a self,
        key: &'a K,
        hash: u32,
    ) -> Lookup<'a, K, Reservation<'a, K, V>> {
        let Tables { records, slots, .. } = self.tables();
        let store = Reservation { records, node: None };
        Lookup { settings: &self.settings, slots, key, hash, store }
    }

    #[cold]
    fn build_or_wait<E: From<Error>>(
        &self,
        key: &K,
        hash: u32,
        sharing: Option<&Sharing<E>>,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        self.lookup(key, hash).run(sharing, build)
    }

    fn kept(&self) -> Vec<(Arc<K>, Arc<V>)> {
        self.tables.get().map_or_else(Vec::new, |tables| tables.records.kept())
    }

    #[inline]
    fn tables(&self) -> &Tables<K, V> {
        self.tables.get().map_or_else(|| self.make_tables(), Box::as_ref)
    }

    #[cold]
    fn make_tables(&self) -> &Tables<K, V> {
        // Making a spare set is quicker than sleeping until another thread has made its own.
        let (hasher, records, slots) = (NameHasher::default(), Records::new(), Slots::new());
        let tables = Box::new(Tables { hasher, records, slots });
        self.tables.get_or_init(|| tables)
    }
}

impl<K: ?Sized + Key, V> Tables<K, V> {
    #[inline]
    fn hash(&self, key: &K) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

impl<K: ?Sized + Key, V> Default for LiveRegistry<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: fmt::Debug + Send + Sync + 'static> fmt::Debug
    for LiveRegistry<K, V>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.kept()).finish()
    }
}

// No code of the user's runs under a lock, so a panic never leaves the tables half changed.
impl<K: ?Sized + Key + RefUnwindSafe, V: RefUnwindSafe> UnwindSafe for LiveRegistry<K, V> {}
impl<K: ?Sized + Key + RefUnwindSafe, V: RefUnwindSafe> RefUnwindSafe for LiveRegistry<K, V> {}
