//! Answers to "why is it stuck?".

use std::fmt;
use std::sync::Arc;

use super::Build;
use super::graph;
use super::name::BuildName;
use super::walk::{Direction, Walk};

/// One lookup that has not returned, because the build that it needs is still running.
///
/// It displays as `"Main" in app waits for "List" in platform`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    waiter: Option<BuildName>,
    awaited: BuildName,
}

impl Wait {
    /// `None` if the wait is over, as a live build that has ended may have lost its name.
    fn new(waiter: Option<&Build>, awaited: &Build) -> Option<Self> {
        let wait = Self { waiter: waiter.map(Build::name), awaited: awaited.name() };
        (awaited.is_running() && waiter.is_none_or(Build::is_running)).then_some(wait)
    }

    /// The build that the lookup works for, or `None` if it is outside any.
    #[must_use]
    pub fn waiter(&self) -> Option<&BuildName> {
        self.waiter.as_ref()
    }

    /// The build that the lookup needs.
    #[must_use]
    pub fn awaited(&self) -> &BuildName {
        &self.awaited
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.waiter {
            Some(waiter) => write!(f, "{waiter} waits for {}", self.awaited),
            None => write!(f, "a lookup outside any build waits for {}", self.awaited),
        }
    }
}

/// Lists who waits for whom, in all the registries of the process.
///
/// It has each lookup that waits for another's build. A build also waits for those nested in it,
/// so it has the nested builds around and inside those as well. It is empty if no lookup waits. To
/// find what is stuck, look for a build that is awaited and waits for nothing.
///
/// Any thread may call it at any time. It waits for no build, and runs no code of yours but the
/// `Debug` of a live registry's keys.
///
/// ```
/// use onceload::{Registry, waits};
/// use std::thread;
///
/// let classes = Registry::new().with_label("app");
/// thread::scope(|scope| {
///     classes.get_or_init("List", || {
///         scope.spawn(|| classes.get_or_init("Main", || *classes.get_or_init("List", || ()).unwrap()));
///         while waits().is_empty() {
///             thread::yield_now();
///         }
///         assert_eq!(waits()[0].to_string(), r#""Main" in app waits for "List" in app"#);
///     })
/// })?;
/// # Ok::<_, onceload::Error>(())
/// ```
#[must_use]
pub fn waits() -> Vec<Wait> {
    let edges: Vec<_> = graph::with_waits(|waits| {
        let awaited = || waits.iter().map(|(_, to)| *to);
        let held_up: Vec<_> = Walk::new(Direction::NeededBy, awaited()).map(|(_, by)| by).collect();
        let outside = waits.iter().filter(|(from, _)| from.running().is_none());
        let inside = Walk::new(Direction::Needs, awaited().chain(&held_up));
        let outside = outside.map(|(_, to)| (None, Arc::clone(to)));
        outside.chain(inside.map(|(from, to)| (Some(from), to))).collect()
    });
    edges.iter().filter_map(|(from, to)| Wait::new(from.as_deref(), to)).collect()
}

/// What `build` waits for, directly or not.
pub(crate) fn waits_behind(build: &Arc<Build>) -> impl Iterator<Item = Wait> {
    Walk::new(Direction::Needs, [build]).filter_map(|(from, to)| Wait::new(Some(&from), &to))
}
