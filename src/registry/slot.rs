//! One attempt to build one name, and waiting for it.
//!
//! A slot is never reused: the next attempt at the same name gets a new one. So a waiter that is
//! slow to wake cannot be taken for a waiter on the next attempt.
//!
//! 1. `GRAPH` has an edge from each build to every build that it is blocked on. A wait is checked
//!    and recorded under one hold of the lock, so the last wait of a cycle sees all the others.
//! 2. A build also waits for the builds nested in it. Those edges are added only when something
//!    inside is about to block, and stay until the nested build finishes. Builds that never meet
//!    another thread's never take the lock, and a deep nest is walked once however often it blocks.
//! 3. A finished build has no edge out of it, so an edge that is still into it closes no cycle.
//! 4. `state` may be locked under `GRAPH`, never the other way round.

use std::ptr;
use std::sync::Arc;
use std::time::Instant;

use super::error::Error;
use super::graph::{Graph, Node};
use super::sync::{Condvar, Mutex, per_process};

per_process! {
    static GRAPH: Mutex<Graph> = Mutex::new(Graph::new());
}

pub(crate) struct Slot {
    pub(super) hash: u32,
    pub(super) name: Arc<str>,
    state: Mutex<State>,
    on_finish: Condvar,
}

struct State {
    /// The build that this one is nested in. Finishing clears it, so that dropping the last
    /// handle on a slot never drops a chain of them.
    parent: Option<Arc<Slot>>,
    /// Whether `GRAPH` has the edge from `parent`, and so the edges from all further out.
    linked: bool,
    finished: bool,
}

impl Slot {
    pub(super) fn new(hash: u32, name: &str, parent: Option<Arc<Self>>) -> Arc<Self> {
        let state = Mutex::new(State { parent, linked: false, finished: false });
        Arc::new(Self { hash, name: name.into(), state, on_finish: Condvar::new() })
    }

    /// Wakes the waiters, and returns the build that this one was nested in.
    pub(super) fn finish(&self) -> Option<Arc<Self>> {
        let (parent, linked) = {
            let mut state = self.state.lock();
            state.finished = true;
            (state.parent.take(), state.linked)
        };
        self.on_finish.notify_all();
        if linked && let Some(parent) = &parent {
            GRAPH.lock().remove(parent.node(), self.node());
        }
        parent
    }

    /// Blocks the build `waiter` until this one finishes or `deadline` passes, and tells whether
    /// it finished.
    pub(super) fn wait(
        &self,
        waiter: Option<Arc<Self>>,
        deadline: Option<Instant>,
    ) -> Result<bool, Error> {
        // Nothing can be waiting for a thread that is in no build.
        let Some(waiter) = waiter else { return Ok(self.block(deadline)) };

        let mut graph = GRAPH.lock();
        waiter.link(&mut graph);
        if let Some(path) = graph.path(self.node(), waiter.node()) {
            let names = [&*self.name].into_iter().chain(path).map(str::to_owned).collect();
            return Err(Error::Cycle { names });
        }
        graph.add(waiter.node(), self.node(), &self.name);
        drop(graph);

        let finished = self.block(deadline);
        GRAPH.lock().remove(waiter.node(), self.node());
        Ok(finished)
    }

    fn block(&self, deadline: Option<Instant>) -> bool {
        let mut state = self.state.lock();
        while !state.finished {
            match deadline {
                None => self.on_finish.wait(&mut state),
                Some(deadline) => {
                    if self.on_finish.wait_until(&mut state, deadline).timed_out() {
                        break;
                    }
                }
            }
        }
        state.finished
    }

    /// Adds the edges of rule 2, from the outermost build down to this one.
    fn link(self: &Arc<Self>, graph: &mut Graph) {
        let mut child = Arc::clone(self);
        while let Some(parent) = child.parent_to_link() {
            graph.add(parent.node(), child.node(), &child.name);
            child = parent;
        }
    }

    fn parent_to_link(&self) -> Option<Arc<Self>> {
        let mut state = self.state.lock();
        if state.linked {
            return None;
        }
        state.linked = true;
        state.parent.clone()
    }

    /// Whoever adds an edge holds both its slots until it is removed, so no address is reused.
    fn node(&self) -> Node {
        ptr::from_ref(self).addr()
    }
}
