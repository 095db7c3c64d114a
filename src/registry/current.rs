//! Which builds this thread is working for, and what they wait for.
//!
//! 1. Each attempt to build a name has a node that no other ever has. So a waiter that is slow to
//!    wake cannot be taken for a waiter on the next attempt.
//! 2. `GRAPH` has an edge from each build to every build that it is blocked on. A wait is checked
//!    and recorded under one hold of the lock, so the last wait of a cycle sees all the others.
//! 3. A build also waits for the builds nested in it. Those edges are added only when something
//!    inside is about to block or to use other threads, and stay until the nested build ends. So
//!    most builds never take the lock, and a deep nest is walked once however often it blocks.
//! 4. A build that has ended has no edge out of it, so an edge still into it closes no cycle.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
// Not from `sync`: it orders nothing, so the models have no need to see it.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::error::Error;
use super::graph::{Graph, Node};
use super::name::Name;
use super::sync::{Mutex, per_process, per_thread};

/// A thread reserves this many nodes at a time, so that builds share no counter.
const BATCH: Node = 1 << 16;
static NEXT_BATCH: AtomicU64 = AtomicU64::new(0);

per_process! {
    static GRAPH: Mutex<Graph> = Mutex::new(Graph::new());
}

per_thread! {
    // With no destructor this outlives every other thread-local, whose destructors may run
    // builders. Nothing leaks, because every build has been left before the thread ends.
    static THREAD: ManuallyDrop<RefCell<Thread>> =
        const { ManuallyDrop::new(RefCell::new(Thread { innermost: None, next_node: 0 })) };
}

struct Thread {
    innermost: Option<Build>,
    next_node: Node,
}

struct Build {
    node: Node,
    /// `None` for the thread's outermost build, which therefore allocates nothing.
    nesting: Option<Box<Nesting>>,
}

struct Nesting {
    outer: Build,
    /// How many of the thread's builds enclose the inner one.
    depth: usize,
    /// Of the inner build.
    name: Name,
    /// Whether `GRAPH` has the edge from `outer`, and so the edges from all further out.
    linked: bool,
}

impl Build {
    fn depth(&self) -> usize {
        self.nesting.as_ref().map_or(0, |nesting| nesting.depth)
    }

    /// Adds the edges of rule 3, from the outermost build down to this one.
    fn link(&mut self, graph: &mut Graph) {
        let mut inner = self;
        while let Some(nesting) = inner.nesting.as_mut().filter(|nesting| !nesting.linked) {
            nesting.linked = true;
            graph.add(nesting.outer.node, inner.node, &nesting.name);
            inner = &mut nesting.outer;
        }
    }
}

fn with_thread<R>(work: impl FnOnce(&mut Thread) -> R) -> R {
    THREAD.with(|thread| work(&mut thread.borrow_mut()))
}

pub(super) fn new_node() -> Node {
    with_thread(|thread| {
        if thread.next_node.is_multiple_of(BATCH) {
            thread.next_node = NEXT_BATCH.fetch_add(BATCH, Relaxed);
        }
        thread.next_node += 1;
        thread.next_node
    })
}

/// Makes `node` the thread's innermost build until the matching [`leave`], and returns how many of
/// the thread's builds enclose it.
pub(super) fn enter(node: Node, name: &Name) -> usize {
    with_thread(|thread| {
        let nesting = thread.innermost.take().map(|outer| {
            let depth = outer.depth() + 1;
            Box::new(Nesting { outer, depth, name: name.clone(), linked: false })
        });
        thread.innermost.insert(Build { node, nesting }).depth()
    })
}

pub(super) fn leave() {
    with_thread(|thread| {
        if let Some(Build { node, nesting: Some(nesting) }) = thread.innermost.take() {
            if nesting.linked {
                GRAPH.lock().remove(nesting.outer.node, node);
            }
            thread.innermost = Some(nesting.outer);
        }
    });
}

/// Runs `block`, which waits for the build `node` of `name`, unless that would close a cycle.
pub(super) fn wait_for<R>(node: Node, name: &Name, block: impl FnOnce() -> R) -> Result<R, Error> {
    let waiter = with_thread(|thread| {
        // Nothing can be waiting for a thread that is in no build.
        let Some(waiter) = &mut thread.innermost else { return Ok(None) };
        let mut graph = GRAPH.lock();
        waiter.link(&mut graph);
        if let Some(path) = graph.path(node, waiter.node) {
            let names = [name].into_iter().chain(path);
            return Err(Error::Cycle { names: names.map(|name| name.as_str().into()).collect() });
        }
        graph.add(waiter.node, node, name);
        Ok(Some(waiter.node))
    })?;
    let outcome = block();
    if let Some(waiter) = waiter {
        GRAPH.lock().remove(waiter, node);
    }
    Ok(outcome)
}

/// A thread's innermost build, if it has one, for other threads to work for.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "rayon"), allow(dead_code, reason = "the models use it too"))]
pub(crate) struct Shared(Option<Node>);

#[cfg_attr(not(feature = "rayon"), allow(dead_code, reason = "the models use it too"))]
impl Shared {
    /// The caller must join those threads before its builder returns.
    pub(crate) fn current() -> Self {
        Self(with_thread(|thread| {
            let build = thread.innermost.as_mut()?;
            build.link(&mut GRAPH.lock());
            Some(build.node)
        }))
    }

    /// Counts the lookups in `work` as the build's. It is for a new thread that ends with `work`.
    pub(crate) fn work_for<R>(self, work: impl FnOnce() -> R) -> R {
        with_thread(|thread| thread.innermost = self.0.map(|node| Build { node, nesting: None }));
        let result = work();
        leave();
        result
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::{iter, thread};

    use super::*;

    #[test]
    fn no_node_is_given_out_twice() {
        let take = |count| iter::repeat_with(new_node).take(count as usize).collect::<Vec<_>>();
        let elsewhere = || thread::spawn(move || take(2)).join().unwrap();
        let nodes = [take(1), elsewhere(), take(BATCH + 1), elsewhere()].concat();
        assert_eq!(nodes.iter().collect::<HashSet<_>>().len(), nodes.len());
    }

    #[test]
    fn a_thread_uses_its_batch_before_it_takes_another() {
        let (first, second) = thread::spawn(|| (new_node(), new_node())).join().unwrap();
        assert_eq!(second, first + 1);
    }
}
