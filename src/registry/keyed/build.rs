//! What a `KeyedRegistry` keeps in each of its builds, and when it formats the key for that.
//!
//! A key may borrow or be bound to its thread, so a build holds it as text. `Debug` can cost more
//! than all the rest of a lookup, and few builds ever appear in an error, so it runs as late as it
//! can. Until then the key is in the build's claim, where only lookups in the same registry reach it.
//!
//! 1. A `str` or a `Path` is copied when its build starts.
//! 2. Any other key is formatted when its build starts, if that is nested in a build which has a
//!    name or belongs to another registry.
//! 3. So the builds that have no name form trees, each within one registry. Before a lookup waits,
//!    it names the tree of the awaited build, and its caller's tree if that is within reach.
//! 4. A cycle can enter such a tree only through a wait. So every build on a cycle has a name, and
//!    so has every build that holds up an awaited one.

use std::iter;
use std::sync::Arc;

use super::super::build::{Build, BuildContext, BuildName, Label, unless_naming};
use super::super::text::Text;
use super::claims::Claims;
use super::key::Key;
use super::sync::{AtomicBool, ConstCell, Ordering::Relaxed};

pub(crate) struct KeyedBuild {
    pub(super) hash: u32,
    label: Label,
    /// The address of its registry's claims.
    registry: usize,
    /// Filled only after that of each build nested in this one, so a search may stop here.
    key: ConstCell<Text>,
    is_text: bool,
    /// Whether the builds nested in this one need names. `Relaxed`: it is set before the edges are
    /// read, and a nested build reads it after adding its edge, so the edges' lock orders the two.
    wants_names: AtomicBool,
    /// `Relaxed`: the builder waits for whoever sets it.
    has_used_live: AtomicBool,
}

impl KeyedBuild {
    #[inline(always)]
    pub(crate) fn new(
        label: &Label,
        registry: usize,
        hash: u32,
        name: Option<Text>,
        is_text: bool,
    ) -> Self {
        Self {
            hash,
            label: label.clone(),
            registry,
            is_text,
            wants_names: AtomicBool::new(name.is_some()),
            key: name.map_or_else(ConstCell::new, ConstCell::from),
            has_used_live: AtomicBool::new(false),
        }
    }

    pub(crate) fn name(&self) -> BuildName {
        BuildName::new(&self.label, self.key.get(), self.is_text)
    }

    pub(super) fn is_named(&self, name: &Text) -> bool {
        self.key.get().is_some_and(|own| own.is(name.as_str()))
    }

    pub(crate) fn note_live_use(&self) {
        self.has_used_live.store(true, Relaxed);
    }

    /// Whether it has looked up a key of a live registry, or run a builder like itself that has.
    #[inline]
    pub(crate) fn has_used_live(&self) -> bool {
        self.has_used_live.load(Relaxed)
    }
}

/// Tells whether a build of `registry` that is nested in `caller` must be named at once.
#[inline]
pub(super) fn wants_names(caller: &BuildContext, registry: usize) -> bool {
    let wants = |outer: &KeyedBuild| outer.registry != registry || outer.wants_names.load(Relaxed);
    caller.build.as_ref().is_some_and(|outer| outer.keyed().is_none_or(wants))
}

/// Names what a wait of the current context for `awaited` could show.
#[cold]
pub(super) fn name_for_wait<K: ?Sized + Key>(claims: &Claims<K>, awaited: &Arc<Build>) {
    if K::IS_TEXT {
        return;
    }
    let caller = BuildContext::current();
    unless_naming(|| caller.build.iter().chain([awaited]).for_each(|it| name_tree(claims, it)));
}

/// Names `member` and all the builds of its tree, unless it has a name or is another registry's.
fn name_tree<K: ?Sized + Key>(claims: &Claims<K>, member: &Arc<Build>) {
    let lacks_name = |it: &KeyedBuild| it.registry == claims.address() && it.key.get().is_none();
    let is_nameless = |it: &Arc<Build>| it.is_running() && it.keyed().is_some_and(lacks_name);
    let outer = |build: &Arc<Build>| build.needed_by().into_iter().find(is_nameless);
    let root = iter::successors(Some(Arc::clone(member)).filter(is_nameless), outer).last();
    // A build between the two may end meanwhile, so the way down from the root is not enough.
    for top in iter::once(Arc::clone(member)).chain(root).filter(is_nameless) {
        let mut below = vec![top];
        let mut next = 0;
        while let Some(build) = below.get(next) {
            build.keyed().inspect(|it| it.wants_names.store(true, Relaxed));
            let nested = build.needs();
            below.extend(nested.into_iter().filter(is_nameless));
            next += 1;
        }
        for build in below.iter().rev() {
            if let (Some(keyed), Some(key)) = (build.keyed(), claims.key_of(build)) {
                _ = keyed.key.set(K::name(&key));
            }
        }
    }
}
