//! What each build used, across all the live registries of the process, and how an invalidation
//! spreads along that.
//!
//! A [`Node`] stands for a key or for a build. A build uses the node of its own key, of each key
//! that it missed, and of each build whose value or error it got.
//!
//! 1. A node owns the nodes that it used, and knows its users only weakly. So a key that has no
//!    value is remembered for exactly as long as a kept value or a running build has used it.
//! 2. Only a build that has not ended adds uses, and only of keys and of builds that have ended. So
//!    owners form no ring, even where the keys do.
//! 3. A node goes stale once, under its lock, and gives up its users then. Whoever comes to use it
//!    later goes stale instead. So an invalidation misses no build that is racing it.
//! 4. A key is a user of the build whose value it has, and loses its record when it goes stale.
//! 5. Invalidations take turns under `SPREADING`. So one that finds nothing left to do still
//!    returns only after the one that is doing it.
//! 6. No node is dropped under a lock, since that may drop a key.
//! 7. The order of locks is `SPREADING` or that of one [`Uses`], then that of one node or one shard.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::mem;
// Not from `sync`: the counter orders nothing, and watching it would only multiply the schedules.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::roster::{Place, Roster};
use super::sync::{Mutex, per_process};

per_process! {
    static SPREADING: Mutex<()> = Mutex::new(());
}

/// Returns a greater number than any that it has returned before.
pub(super) fn next_serial() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

/// A live registry's records, whatever their types.
pub(super) trait Evict: Send + Sync {
    /// Removes the record of the key whose node has the id `id`.
    fn evict(self: Arc<Self>, hash: u32, id: u64) -> Evicted;
}

/// What an eviction leaves to be dropped outside any lock.
pub(super) struct Evicted {
    /// The serial number of the moment at which the value was published, or 0.
    pub published: u64,
    pub _remains: Box<dyn Any>,
}

pub(super) struct Node {
    pub id: u64,
    /// For a key, its registry's records and its hash.
    home: Option<(Weak<dyn Evict>, u32)>,
    links: Mutex<Links>,
}

struct Links {
    /// `None` once the node is stale.
    users: Option<Roster<Weak<Node>>>,
    /// Each with this node's place among its users.
    used: Vec<(Arc<Node>, Place)>,
}

impl Node {
    pub(super) fn new(home: Option<(Weak<dyn Evict>, u32)>) -> Arc<Self> {
        let links = Mutex::new(Links { users: Some(Roster::new()), used: Vec::new() });
        Arc::new(Self { id: next_serial(), home, links })
    }

    pub(super) fn is_stale(&self) -> bool {
        self.links.lock().users.is_none()
    }

    /// Has `user` go stale when this node does. Returns `None` if this node is stale already.
    pub(super) fn add_user(&self, user: &Arc<Self>) -> Option<Place> {
        Some(self.links.lock().users.as_mut()?.add(Arc::downgrade(user)))
    }

    /// For the node of a build that has not ended. It has no users, so it goes stale alone.
    fn add_use(self: &Arc<Self>, used: &Arc<Self>) {
        match used.add_user(self) {
            Some(place) => self.links.lock().used.push((Arc::clone(used), place)),
            None => self.links.lock().users = None,
        }
    }

    fn evict(&self) -> Option<Evicted> {
        let (records, hash) = self.home.as_ref()?;
        Some(records.upgrade()?.evict(*hash, self.id))
    }
}

impl Drop for Node {
    /// Takes apart, in a loop, each node that only this one owned. A chain may be very long.
    fn drop(&mut self) {
        let mut used = mem::take(&mut self.links.get_mut().used);
        while let Some((node, place)) = used.pop() {
            if let Some(users) = &mut node.links.lock().users {
                users.remove(place);
            }
            if let Some(mut last) = Arc::into_inner(node) {
                used.append(&mut last.links.get_mut().used);
            }
        }
        self.evict();
    }
}

/// Collects the uses of one build, of either kind of registry, from any thread.
pub(super) struct Uses(Mutex<State>);

enum State {
    /// The build has looked in no live registry, and so needs no node.
    Empty,
    Open(Box<Open>),
    Ended,
}

struct Open {
    node: Arc<Node>,
    /// The ids of the nodes that it has used, so that a second lookup of a key adds nothing.
    seen: BTreeSet<u64>,
}

impl Uses {
    #[inline]
    pub(super) fn new() -> Self {
        Self(Mutex::new(State::Empty))
    }

    /// Records a use of a key, or of a build that has ended.
    pub(super) fn record(&self, used: &Arc<Node>) {
        self.change(|open| {
            if open.seen.insert(used.id) {
                open.node.add_use(used);
            }
        });
    }

    /// Like [`record`](Self::record), for a build that no live registry keeps. If that used few
    /// nodes, they are recorded in its place, so that trying a key many times costs no more memory.
    pub(super) fn absorb(&self, ended: &Arc<Node>) {
        const FEW: usize = 32;
        let links = ended.links.lock();
        let used = match links.users {
            Some(_) if links.used.len() <= FEW => {
                links.used.iter().map(|it| it.0.clone()).collect()
            }
            _ => vec![Arc::clone(ended)],
        };
        drop(links);
        used.iter().for_each(|node| self.record(node));
    }

    /// Records all that another build, which is on a cycle with this one, has used so far.
    pub(super) fn include(&self, other: &Self) {
        let so_far = match &mut *other.0.lock() {
            State::Empty => return,
            // By rule 2, the other build leaves its node behind, and goes on with one that uses it.
            State::Open(open) => {
                let so_far = mem::replace(&mut open.node, Node::new(None));
                open.node.add_use(&so_far);
                Some(so_far)
            }
            State::Ended => None,
        };
        match so_far {
            Some(so_far) => self.record(&so_far),
            // What led to the cycle is no longer known, so nothing that holds it may be kept.
            None => self.change(|open| open.node.links.lock().users = None),
        }
    }

    /// Stops recording, and returns the build's node if it has one.
    #[inline]
    pub(super) fn end(&self) -> Option<Arc<Node>> {
        match mem::replace(&mut *self.0.lock(), State::Ended) {
            State::Open(open) => Some(open.node),
            State::Empty | State::Ended => None,
        }
    }

    /// Does nothing once the build has ended.
    fn change(&self, change: impl FnOnce(&mut Open)) {
        let mut state = self.0.lock();
        if let State::Empty = *state {
            *state = State::Open(Box::new(Open { node: Node::new(None), seen: BTreeSet::new() }));
        }
        if let State::Open(open) = &mut *state {
            change(open);
        }
    }
}

/// The nodes of keys that are to be forgotten. Dropping it forgets them, and all that used them, so
/// that a panic while it is being filled loses none.
pub(super) struct Invalidation(pub Vec<Arc<Node>>);

impl Drop for Invalidation {
    fn drop(&mut self) {
        let (reached, mut evicted, mut next) = (&mut self.0, Vec::new(), 0);
        let turn = SPREADING.lock();
        while let Some(node) = reached.get(next) {
            let users = node.links.lock().users.take();
            if let Some(users) = users {
                evicted.extend(node.evict());
                reached.extend(users.iter().filter_map(Weak::upgrade));
            }
            next += 1;
        }
        drop(turn);
        // A value may hold older ones. Dropping the newest first keeps a chain from recursing.
        evicted.sort_unstable_by_key(|evicted| Reverse(evicted.published));
    }
}
