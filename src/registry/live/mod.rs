//! The registry that is edited while it is shared, and knows what each value was built from.
//!
//! | Files | Job |
//! |---|---|
//! | `slot`, `edges`, `stored_key` | One key: its value, its state, what it used and who used it |
//! | `table`, `shard`, `slab`, `directory` | Where the slots are, by key and by id |
//! | `miss`, `attempt`, `tracker`, `recording`, `taint`, `cycle` | A build, and whether its value is kept |
//! | `memo` | The bound on a lookup's work while edits keep coming |
//! | `edit`, `spread`, `clock`, `listeners` | An edit, and all that it reaches |
//! | `confirm`, `doubts`, `derive`, `rerun` | Sparing the users of a value that comes out equal |
//! | `consistent` | A read that sees no edit by halves |
//! | `cleanup`, `rings`, `prune` | Freeing what is no longer kept |

mod attempt;
mod cleanup;
mod clock;
mod confirm;
mod consistent;
mod cycle;
mod derive;
mod directory;
mod doubts;
mod edges;
mod edit;
mod listeners;
mod memo;
mod miss;
mod prune;
mod recording;
mod rerun;
mod rings;
mod shard;
mod slab;
mod slot;
mod spread;
mod stored_key;
mod table;
mod taint;
#[cfg(feature = "async")]
mod tasks;
mod tracker;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
// Not from `sync`, whose twins cannot be made in a `const fn`.
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use self::cleanup::Cleanup;
pub(super) use self::clock::Revision;
pub(super) use self::confirm::{Confirmation, Verdict};
pub use self::consistent::consistent;
#[cfg(feature = "async")]
pub use self::consistent::consistent_async;
pub(super) use self::cycle::depend_on_cycle;
#[cfg(feature = "async")]
pub(super) use self::cycle::depend_on_running;
use self::derive::{BlockingRecipe, Recipe};
use self::directory::{Neighbours, Tables};
use self::edges::Use;
pub use self::edit::Edit;
use self::miss::Miss;
use self::slot::Slot;
use self::stored_key::StoredKey;
use self::table::{AnyTable, Table};
pub(super) use self::taint::Taint;
pub(super) use self::tracker::Tracker;
use super::build::{BuildContext, Label};
use super::error::{Error, Failure};
use super::key::Key;
use super::lookup::{Settings, Sharing, Sleep};
use super::sync::ConstCell;
use super::{build, error, key, lookup, sync, trace};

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
/// It keeps the first eight of [`KeyedRegistry`](super::KeyedRegistry)'s, except that a hit may lock
/// and write. Cycles through both kinds of registry are seen. An *edit* is an invalidation, a
/// [`set`](Self::set) or an [`Edit`]. An *outermost* lookup is one that no build makes.
///
/// 1. A build *uses* each key of any live registry that is looked up in its
///    [context](BuildContext), whether that hits, builds, misses or fails. If it gets an error, it
///    also uses the keys that led to that.
/// 2. Editing a key forgets its value, and every value whose build used a forgotten key. No lookup
///    that starts after the call has returned gets one of those, except as 5 allows.
/// 3. A build that is under way when it, or a key that it has used, is edited is *overtaken*. It runs
///    to its end, and its value is not kept. Later lookups wait for it to end, and build again.
/// 4. A forgotten value is freed with its last `Arc`, under no lock. Memory follows what is kept,
///    not what has ever been built.
/// 5. However fast edits come, an outermost lookup runs at most two successful builds of any key.
///    A waiter gets an overtaken build's value if it started before the edit. Once an outermost
///    lookup has been overtaken or discarded, the builds nested in it may be given values that it has
///    had before, and are then not kept. An edit from within that lookup is still seen at once.
/// 6. A set value stays until the next edit of its key.
/// 7. Forgetting stops at a [derived](Self::get_or_derive) value. Its users become *suspect*: they
///    are kept and not served, until a lookup finds that all they used has come out equal.
/// 8. A value that is kept, and a [`consistent`](consistent()) read that gives `Some`, saw all of an
///    [`Edit`] or none of it.
/// 9. [Eviction](Self::evict_if) changes no answer.
/// 10. [Listeners](Self::on_stale) are told of every key that an edit reaches, before it returns.
/// 11. A build that met [`Error::TimedOut`] is not kept. A lookup that starts after the last edit
///     gets [`Error::Cycle`] only for a cycle that is really there.
pub struct LiveRegistry<K: ?Sized + Key, V> {
    /// Made by the first lookup, so that an unused registry owns no memory.
    owner: ConstCell<Owner<K, V>>,
    settings: Settings,
    /// The table may have an older label, as a `const fn` cannot reach it. The next miss mends that.
    has_new_label: AtomicBool,
}

/// A registry's hold on its table, which it closes as it is dropped. The directory owns that too.
struct Owner<K: ?Sized, V> {
    table: Arc<Table<K, V>>,
    neighbours: Box<Neighbours>,
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> Owner<K, V> {
    #[inline]
    fn tables(&self) -> Tables<'_> {
        Tables::new(self.table.number, &*self.table, &self.neighbours)
    }
}

impl<K: ?Sized, V> Drop for Owner<K, V> {
    fn drop(&mut self) {
        if let Some(table) = directory::get(self.table.number) {
            table.close();
        }
    }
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
        Self {
            owner: ConstCell::new(),
            settings: Settings::new(limit),
            has_new_label: AtomicBool::new(false),
        }
    }

    /// Gives the registry a label, which tells its names from others' in errors and in
    /// [`waits`](super::waits()).
    #[must_use]
    pub const fn with_label(mut self, label: &'static str) -> Self {
        self.settings.label.fixed = Some(label);
        self.has_new_label = AtomicBool::new(true);
        self
    }

    /// Like [`with_label`](Self::with_label), for a label that is made at run time.
    #[must_use]
    pub fn with_owned_label(mut self, label: impl Into<Arc<str>>) -> Self {
        self.settings.label = Label { fixed: None, owned: Some(label.into()) };
        self.has_new_label = AtomicBool::new(true);
        self
    }
}

impl<K: ?Sized + Key + Send + Sync + 'static, V: Send + Sync + 'static> LiveRegistry<K, V> {
    /// Returns the value of `key` if it has one. Never waits for a build under way.
    ///
    /// It gives `None` for a suspect. In a builder it is a use of `key`, even if that has no value.
    #[inline]
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        let table = self.table();
        let hash = table.hash(key);
        if BuildContext::is_outside()
            && let Ok(value) = table.serve(hash, key)
        {
            return value;
        }
        table
            .use_served(hash, key, |_| Use::PEEKED)
            .or_else(|| table.use_key(hash, key, Use::PEEKED))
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
        self.hit(key, Sleep::Block).or_else(|hash| self.build_or_wait(key, hash, None, None, build))
    }

    /// Like [`get_or_try_init`](Self::get_or_try_init), but those who waited for a build that
    /// fails get its error, as in
    /// [`KeyedRegistry::get_or_try_init_shared`](super::KeyedRegistry::get_or_try_init_shared).
    /// Those who came after an edit had overtaken that build do not, and build again.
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
        self.hit(key, Sleep::Block)
            .or_else(|hash| self.build_or_wait(key, hash, None, Sharing::ON, build))
    }

    /// Like [`get_or_try_init`](Self::get_or_try_init), for a value whose users are spared if it
    /// comes out equal after an edit.
    ///
    /// The registry keeps `build`, and holds `state` weakly. After an edit of something that the
    /// value used, a lookup of any of its users runs `build` again. If the new value equals the old,
    /// the old one stays, and so does all that was built from it.
    ///
    /// ```
    /// use onceload::{Error, LiveRegistry};
    /// use std::sync::Arc;
    ///
    /// #[derive(Default)]
    /// struct Compiler {
    ///     files: LiveRegistry<str, &'static str>,
    ///     code: LiveRegistry<str, String>,
    ///     objects: LiveRegistry<str, String>,
    /// }
    ///
    /// fn strip_comment(this: &Arc<Compiler>, name: &str) -> Result<String, Error> {
    ///     let text = this.files.get(name).map_or("", |text| *text);
    ///     Ok(text.split('#').take(1).collect())
    /// }
    ///
    /// let this = Arc::new(Compiler::default());
    /// let compile = || Ok::<_, Error>(this.code.get_or_derive("a", &this, strip_comment)?.to_uppercase());
    /// this.files.set("a", "nop # old");
    /// let object = this.objects.get_or_try_init("a", compile)?;
    ///
    /// this.files.set("a", "nop # new");
    /// assert!(Arc::ptr_eq(&object, &this.objects.get_or_init("a", || unreachable!())?));
    /// # Ok::<_, Error>(())
    /// ```
    ///
    /// `build` must take all that can change through lookups in live registries. Invalidating the
    /// derived key itself forgets its value and its users, with no comparison.
    ///
    /// # Errors
    ///
    /// As for [`get_or_try_init`](Self::get_or_try_init). If `build` fails or panics when the
    /// registry runs it for a user, the user is built again, and meets the failure itself.
    #[inline]
    pub fn get_or_derive<C, E>(
        &self,
        key: &K,
        state: &Arc<C>,
        build: fn(&Arc<C>, &K) -> Result<V, E>,
    ) -> Result<Arc<V>, E>
    where
        C: Send + Sync + 'static,
        E: From<Error> + 'static,
        V: PartialEq,
    {
        self.hit(key, Sleep::Block).or_else(|hash| {
            let recipe = BlockingRecipe { state, build };
            self.build_or_wait(key, hash, Some(&recipe), None, || build(state, key))
        })
    }

    /// Gives `key` a value, and forgets every value that was built from its old one or its absence.
    ///
    /// The value stays until the next edit of `key`. It wins over a build under way, and is never
    /// evicted. To change several keys at once, use an [`Edit`].
    pub fn set(&self, key: &K, value: V) {
        edit::edit_one(self.owner(), key, Some(Arc::new(value)));
    }

    /// Like [`set`](Self::set), unless `key` is served with an equal value. Then it is no edit and
    /// returns `false`, but the value that is there now counts as set.
    pub fn set_if_changed(&self, key: &K, value: V) -> bool
    where
        V: PartialEq,
    {
        let table = self.table();
        let hash = table.hash(key);
        let served = || table.with_key(hash, key, |slot, _, _| slot.serve());
        while let Some(old) = served().filter(|old| **old == value) {
            let is_still_there = table.with_key(hash, key, |slot, id, cleanup| {
                let is_there = slot.serve().is_some_and(|now| Arc::ptr_eq(&now, &old));
                if is_there {
                    Slot::count_as_set(slot, id, cleanup);
                }
                is_there
            });
            if is_still_there {
                return false;
            }
        }
        self.set(key, value);
        true
    }

    /// Forgets the value of `key`, and every value in any live registry that was built from it.
    ///
    /// Call it after the change that it reports, and also when `key` has no value, since builds may
    /// have found it missing. It waits for no builder, and a builder may call it. Its cost follows
    /// what it reaches, not the size of the registry.
    pub fn invalidate(&self, key: &K) {
        edit::edit_one(self.owner(), key, None);
    }

    /// [Invalidates](Self::invalidate) each key for which `is_stale` returns `true`, in one edit.
    ///
    /// `is_stale` sees the keys that have a value or are being built, and the absent keys that such
    /// builds used, in no particular order. It runs under no lock, so it may use the registry. If it
    /// panics, the keys that it has chosen are still invalidated.
    pub fn invalidate_if(&self, is_stale: impl FnMut(&K) -> bool) {
        edit::invalidate_if(self.owner(), is_stale);
    }

    /// [Invalidates](Self::invalidate) every key.
    pub fn clear(&self) {
        self.invalidate_if(|_| true);
    }

    /// Frees each built value for which `is_spare` returns `true`. Suspects are among those that it
    /// sees, and set values are not.
    ///
    /// This is no edit. The values that were built from a freed one stay, later edits still reach
    /// them, and the next lookup of the key builds it again. `is_spare` runs under no lock.
    pub fn evict_if(&self, mut is_spare: impl FnMut(&K, &V) -> bool) {
        let table = self.table();
        let mut cleanup = Cleanup::default();
        let mut candidates = table.collect(|slot, id| {
            let value = slot.content.value.clone().filter(|_| slot.can_be_evicted())?;
            Some((slot.serial, id, slot.content.key.clone(), value))
        });
        // An edit may leave this list with the last hold on a chain of values.
        candidates.sort_unstable_by_key(|(serial, ..)| std::cmp::Reverse(*serial));
        for (serial, id, key, value) in candidates {
            if is_spare(key.get(), &value) {
                table.change(id, &mut cleanup, &mut |slot, cleanup| {
                    if slot.serial == serial && slot.can_be_evicted() {
                        slot.drop_value(cleanup);
                    }
                });
            }
        }
    }

    /// [Evicts](Self::evict_if) each value that no lookup has returned since the previous call. Call
    /// it now and then to bound the memory of a program that runs for long.
    pub fn evict_unused(&self) {
        self.table().change_each(&mut Cleanup::default(), |slot, _, cleanup| {
            if slot.can_be_evicted() && !std::mem::take(slot.is_recent.get_mut()) {
                Slot::drop_value(slot, cleanup);
            }
        });
    }

    /// Has `listener` told of each key of this registry whose value an edit has replaced, forgotten
    /// or made suspect, or whose build it has overtaken.
    ///
    /// It is called on the editing thread before the edit returns, and under no lock, so it may use
    /// any registry. If it panics, the panic reaches the editor once all have been told. It stays for
    /// as long as the registry does, so it should hold the registry's owner only weakly.
    pub fn on_stale(&self, listener: impl Fn(&K) + Send + Sync + 'static) {
        self.table().listeners.add(Arc::new(listener));
    }

    /// Lists the values that are served, with copies of their keys, in the order that they were
    /// built or set. Calling it does not make a build depend on any key.
    pub fn iter(&self) -> impl Iterator<Item = (K::Owned, Arc<V>)> + use<K, V> {
        self.served(|slot| slot.content.value.clone())
            .map(|(key, value)| (key.get().to_owned(), value))
    }

    /// Lists the keys of [`iter`](Self::iter).
    pub fn keys(&self) -> impl Iterator<Item = K::Owned> + use<K, V> {
        self.served(|_| Some(())).map(|(key, ())| key.get().to_owned())
    }

    /// Counts the values that are served. Calling it does not make a build depend on any key.
    #[must_use]
    pub fn len(&self) -> usize {
        self.owner.get().map_or(0, |Owner { table, .. }| table.len())
    }

    /// Tells whether no value is served.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the value that `key` is served with, if that is quick to find, or else the key's hash.
    // Without optimisation, inlining it would double the stack that a nested build takes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn hit(&self, key: &K, sleep: Sleep) -> Result<Arc<V>, u64> {
        let table = self.table();
        let hash = table.hash(key);
        if BuildContext::is_outside() {
            return table.serve(hash, key).ok().flatten().ok_or(hash);
        }
        table.use_served(hash, key, move |caller| miss::flags(sleep, caller)).ok_or(hash)
    }

    #[inline(always)]
    fn miss<'a>(
        &'a self,
        key: &'a K,
        hash: u64,
        sleep: Sleep,
        recipe: Option<&'a dyn Recipe>,
    ) -> Miss<'a, K, V> {
        if self.has_new_label.load(Relaxed) {
            self.relabel();
        }
        Miss { settings: &self.settings, owner: self.owner(), key, hash, sleep, recipe }
    }

    #[cold]
    fn relabel(&self) {
        *self.table().label.lock() = self.settings.label.clone();
        self.has_new_label.store(false, Relaxed);
    }

    #[inline(never)]
    fn build_or_wait<E: From<Error>>(
        &self,
        key: &K,
        hash: u64,
        recipe: Option<&dyn Recipe>,
        sharing: Option<&Sharing<E>>,
        build: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        lookup::run(self.miss(key, hash, Sleep::Block, recipe), sharing, build)
    }

    /// The keys that are served, oldest first, each with what `pick` takes from its slot.
    fn served<T>(
        &self,
        pick: fn(&Slot<slot::Pair<K, V>>) -> Option<T>,
    ) -> impl Iterator<Item = (StoredKey<K>, T)> + use<K, V, T> {
        let mut served = self.owner.get().map_or_else(Vec::new, |Owner { table, .. }| {
            table.collect(|slot, _| {
                let picked = pick(slot).filter(|_| slot.is_served())?;
                Some((slot.serial, slot.content.key.clone(), picked))
            })
        });
        served.sort_unstable_by_key(|(serial, ..)| std::cmp::Reverse(*serial));
        // What is left of the list is dropped newest first, so a chain of values does not recurse.
        std::iter::from_fn(move || served.pop()).map(|(_, key, picked)| (key, picked))
    }

    #[inline(always)]
    fn table(&self) -> &Table<K, V> {
        &self.owner().table
    }

    #[inline(always)]
    fn owner(&self) -> &Owner<K, V> {
        self.owner.get().unwrap_or_else(|| self.make_table())
    }

    #[cold]
    fn make_table(&self) -> &Owner<K, V> {
        // Making a spare one is quicker than sleeping until another thread has made its own.
        let owner = Owner { table: Table::new(self.settings.clone()), neighbours: Box::default() };
        self.owner.get_or_init(|| owner)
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
        let mut map = f.debug_map();
        for (key, value) in self.served(|slot| slot.content.value.clone()) {
            map.entry(&key.get(), &value);
        }
        map.finish()
    }
}

// No code of the user's runs under a lock, so a panic never leaves the tables half changed.
impl<K: ?Sized + Key + RefUnwindSafe, V: RefUnwindSafe> UnwindSafe for LiveRegistry<K, V> {}
impl<K: ?Sized + Key + RefUnwindSafe, V: RefUnwindSafe> RefUnwindSafe for LiveRegistry<K, V> {}
