//! How a build is named to people, and when its key is formatted for that.
//!
//! A key may borrow or be bound to its thread, so a build holds it as text. `Debug` costs more than
//! all the rest of a lookup, and few builds ever appear in an error, so it runs as late as it can.
//! Until then the key is in the build's slot, where only lookups in the same registry can reach it.
//!
//! 1. A `str` or a `Path` is copied when its build starts.
//! 2. Any other key is formatted when its build starts, if that is nested in a build which has a
//!    name or belongs to another registry.
//! 3. So the builds that have no name form trees, each within one registry. Before a lookup waits,
//!    it names the tree of the awaited build, and its caller's tree if that is within reach.
//! 4. A cycle can enter such a tree only through a wait. So every build on a cycle has a name, and
//!    so has every build that holds up an awaited one.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::iter;
use std::sync::Arc;

use super::build::Build;
use super::context::BuildContext;
use super::key::Key;
use super::slots::Slots;
use super::sync::{AtomicBool, ConstCell, Ordering::Relaxed, per_thread};
use super::text::Text;

per_thread! {
    /// Set while this thread names a tree. A key's `Debug` may itself wait for a build, and that
    /// wait must not format the same key again.
    static IS_NAMING: Cell<bool> = const { Cell::new(false) };
}

/// A registry's label. It is not an enum, because a `const fn` may not overwrite an `Arc`.
#[derive(Clone)]
pub(super) struct Label {
    /// If both are set, this one was set last.
    pub fixed: Option<&'static str>,
    pub owned: Option<Arc<str>>,
}

/// What a build knows of its own name.
pub(super) struct Name {
    label: Label,
    /// The address of its registry's slots.
    registry: usize,
    /// Filled only after that of each build nested in this one, so a search may stop here.
    key: ConstCell<Text>,
    is_text: bool,
    /// Whether the builds nested in this one need names. `Relaxed`: it is set before the edges are
    /// read, and a nested build reads it after adding its edge, so the edges' lock orders the two.
    is_wanted: AtomicBool,
}

impl Name {
    /// The name of a build of `key` that `caller` is about to start.
    #[inline(always)]
    pub(super) fn new<K: ?Sized + Key>(
        label: &Label,
        slots: &Slots<K>,
        key: &K,
        caller: &BuildContext,
    ) -> Self {
        let is_wanted = K::IS_TEXT || wants_names(caller, slots);
        Self {
            label: label.clone(),
            registry: slots.address(),
            key: if is_wanted { key.name().into() } else { ConstCell::new() },
            is_text: K::IS_TEXT,
            is_wanted: AtomicBool::new(is_wanted),
        }
    }

    pub(super) fn is(&self, name: &Text) -> bool {
        self.key.get().is_some_and(|own| own.is(name.as_str()))
    }

    pub(super) fn show(&self) -> BuildName {
        BuildName::new(&self.label, self.key.get(), self.is_text)
    }

    fn is_missing_in<K: ?Sized + Key>(&self, slots: &Slots<K>) -> bool {
        self.registry == slots.address() && self.key.get().is_none()
    }
}

/// Tells whether a build that is nested in `caller` must be named at once.
fn wants_names<K: ?Sized + Key>(caller: &BuildContext, slots: &Slots<K>) -> bool {
    let wants = |outer: &Name| outer.registry != slots.address() || outer.is_wanted.load(Relaxed);
    caller.0.as_ref().is_some_and(|outer| wants(&outer.name))
}

/// Names a build that has just been nested in `caller`, if that one's tree was named meanwhile.
#[inline]
pub(super) fn after_nesting<K: ?Sized + Key>(
    slots: &Slots<K>,
    key: &K,
    build: &Arc<Build>,
    caller: &BuildContext,
) {
    if !K::IS_TEXT && wants_names(caller, slots) && build.name.is_missing_in(slots) {
        BuildContext::of(build).run(|| before_waiting(slots, key, build, caller));
    }
}

/// Names what a wait of `caller` for `awaited`, the build of `key`, could show.
pub(super) fn before_waiting<K: ?Sized + Key>(
    slots: &Slots<K>,
    key: &K,
    awaited: &Arc<Build>,
    caller: &BuildContext,
) {
    struct Naming;
    impl Drop for Naming {
        fn drop(&mut self) {
            IS_NAMING.with(|is_naming| is_naming.set(false));
        }
    }

    if K::IS_TEXT || IS_NAMING.with(|is_naming| is_naming.replace(true)) {
        return;
    }
    let _naming = Naming;
    caller.0.iter().chain([awaited]).for_each(|build| name_tree(slots, build));
    // A build that has just ended is in no tree, and a timeout may still show it.
    if awaited.name.is_missing_in(slots) {
        _ = awaited.name.key.set(key.name());
    }
}

/// Names `member` and all the builds of its tree, unless it has a name or is another registry's.
fn name_tree<K: ?Sized + Key>(slots: &Slots<K>, member: &Arc<Build>) {
    let is_nameless = |build: &&Arc<Build>| build.is_running() && build.name.is_missing_in(slots);
    let outer = |build: &Arc<Build>| build.edges.lock().needed_by.iter().find(is_nameless).cloned();
    let root = iter::successors(Some(member).filter(is_nameless).cloned(), outer).last();
    // A build between the two may end meanwhile, so the way down from the root is not enough.
    for top in iter::once(member).chain(&root).filter(is_nameless) {
        let (mut below, mut next) = (vec![Arc::clone(top)], 0);
        while let Some(build) = below.get(next).cloned() {
            build.name.is_wanted.store(true, Relaxed);
            below.extend(build.edges.lock().needs.iter().filter(is_nameless).cloned());
            next += 1;
        }
        for build in below.iter().rev() {
            if let Some(key) = slots.key_of(build) {
                _ = build.name.key.set(K::name(&key));
            }
        }
    }
}

/// A build as errors and [`waits`](super::waits()) show it: its key, and its registry's label.
///
/// It displays as `"Foo"`, or with a label as `"Foo" in app`. Control characters are escaped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BuildName(Box<Parts>);

/// Boxed, to keep [`Error`](super::Error) small.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Parts {
    key: Option<String>,
    is_text: bool,
    label: Option<String>,
}

impl BuildName {
    pub(super) fn of<K: ?Sized + Key>(label: &Label, key: &K) -> Self {
        Self::new(label, Some(&key.name()), K::IS_TEXT)
    }

    fn new(label: &Label, key: Option<&Text>, is_text: bool) -> Self {
        let label = label.fixed.or(label.owned.as_deref()).map(str::to_owned);
        Self(Box::new(Parts { key: key.map(|key| key.as_str().to_owned()), is_text, label }))
    }

    /// The bare key: a `str` or a `Path` as it is, and any other by `Debug`.
    ///
    /// It is `None` only in [`waits`](super::waits()), for a build that nobody waits for, that is
    /// held up in another registry, and whose key is neither a `str` nor a `Path`.
    #[must_use]
    pub fn key(&self) -> Option<&str> {
        self.0.key.as_deref()
    }

    /// The registry's [label](super::KeyedRegistry::with_label), if it has one.
    #[must_use]
    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// The key of a build that was asked for, which always has one.
    pub(super) fn bare(&self) -> String {
        self.key().unwrap_or_default().to_owned()
    }
}

impl fmt::Display for BuildName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key() {
            Some(key) if self.0.is_text => write!(f, "{key:?}")?,
            Some(key) => write_escaped(f, key)?,
            None => f.write_str("a build")?,
        }
        if let Some(label) = self.label() {
            f.write_str(" in ")?;
            write_escaped(f, label)?;
        }
        Ok(())
    }
}

impl fmt::Debug for BuildName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Escapes what a terminal would act on. The text is not quoted, so quotes need no escape.
fn write_escaped(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    text.chars().try_for_each(|c| match c {
        '"' | '\'' | '\\' => f.write_char(c),
        _ => write!(f, "{}", c.escape_debug()),
    })
}
