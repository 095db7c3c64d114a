//! One attempt to build one name, and waiting for it.
//!
//! A slot is never reused: the next attempt at the same name gets a new one. So a waiter that is
//! slow to wake cannot be taken for a waiter on the next attempt.
//!
//! 1. `GRAPH` has an edge from each build to every build that it is blocked on. A wait is checked
//!    and recorded under one hold of the lock, so the last wait of a cycle sees all the others.
//! 2. A build also waits for the builds nested in it. Those edges are added only when something
//!    inside is about to block, and stay until the nested build ends. Builds that never meet
//!    another thread's never take the lock, and a deep nest is walked once however often it blocks.
//! 3. A build that has ended has no edge out of it, so an edge still into it closes no cycle.

use std::ptr;
use std::sync::Arc;
use std::time::Instant;

use super::error::Error;
use super::graph::{Graph, Node};
use super::name::Name;
use super::sync::{AtomicBool, Condvar, Mutex, Ordering::Relaxed, per_process};

per_process! {
    static GRAPH: Mutex<Graph> = Mutex::new(Graph::new());
}

pub(crate) struct Slot {
    pub(super) hash: u32,
    pub(super) name: Name,
    /// The build that this one is nested in.
    pub(super) parent: Option<Arc<Slot>>,
    /// Whether `GRAPH` has the edge from `parent`, and so the edges from all further out.
    ///
    /// `Relaxed` is enough. It is set under `GRAPH` by a thread that works for this build, and read
    /// without that lock only by the build's own thread, after it has joined any others.
    linked: AtomicBool,
    ended: Mutex<bool>,
    on_end: Condvar,
}

impl Slot {
    pub(super) fn new(hash: u32, name: &str, parent: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            hash,
            name: Name::new(name),
            parent,
            linked: AtomicBool::new(false),
            ended: Mutex::new(false),
            on_end: Condvar::new(),
        })
    }

    /// Blocks the build `waiter` until this one ends or `deadline` passes, and tells whether it
    /// ended.
    pub(super) fn wait(
        &self,
        waiter: Option<&Self>,
        deadline: Option<Instant>,
    ) -> Result<bool, Error> {
        // Nothing can be waiting for a thread that is in no build.
        let Some(waiter) = waiter else { return Ok(self.block(deadline)) };

        let mut graph = GRAPH.lock();
        waiter.link(&mut graph);
        if let Some(path) = graph.path(self.node(), waiter.node()) {
            let names = [&self.name].into_iter().chain(path);
            return Err(Error::Cycle { names: names.map(|name| name.as_str().into()).collect() });
        }
        graph.add(waiter.node(), self.node(), &self.name);
        drop(graph);

        let ended = self.block(deadline);
        GRAPH.lock().remove(waiter.node(), self.node());
        Ok(ended)
    }

    fn block(&self, deadline: Option<Instant>) -> bool {
        let mut ended = self.ended.lock();
        while !*ended {
            match deadline {
                None => self.on_end.wait(&mut ended),
                Some(deadline) => {
                    if self.on_end.wait_until(&mut ended, deadline).timed_out() {
                        break;
                    }
                }
            }
        }
        *ended
    }

    pub(super) fn wake_waiters(&self) {
        *self.ended.lock() = true;
        self.on_end.notify_all();
    }

    /// Adds the edges of rule 2, from the outermost build down to this one.
    fn link(&self, graph: &mut Graph) {
        let mut child = self;
        while let Some(parent) = &child.parent
            && !child.linked.load(Relaxed)
        {
            child.linked.store(true, Relaxed);
            graph.add(parent.node(), child.node(), &child.name);
            child = parent;
        }
    }

    /// Removes this build's edge of rule 2, once its builder has returned.
    pub(super) fn unlink(&self) {
        if let Some(parent) = &self.parent
            && self.linked.load(Relaxed)
        {
            GRAPH.lock().remove(parent.node(), self.node());
        }
    }

    /// Whoever removes an edge still holds both its slots, so neither address has been reused.
    fn node(&self) -> Node {
        ptr::from_ref(self).addr()
    }
}

impl Drop for Slot {
    /// A waiter that wakes late may hold the last handle on a whole nest, which must not recurse.
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut slot) = parent.and_then(Arc::into_inner) {
            parent = slot.parent.take();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_handle_on_a_deep_nest_drops_without_recursing() {
        let outermost = Slot::new(0, "", None);
        let nest =
            (0..200_000).fold(Arc::clone(&outermost), |slot, _| Slot::new(0, "", Some(slot)));
        drop(nest);
        assert_eq!(Arc::strong_count(&outermost), 1);
    }
}
