//! One attempt to build one name, as other lookups and other registries see it.

use std::ptr;
use std::sync::Weak;

use super::graph::Edges;
use super::latch::Latch;
use super::naming::Name;
use super::sharing::Mailbox;
use super::sync::{AtomicBool, Mutex, Ordering::Relaxed};
use super::uses::Uses;

/// Each attempt has its own, so a waiter that is slow to wake is never taken for a waiter on the
/// next attempt. Once it has ended it owns nothing of the user's, so it may be dropped under a lock.
pub(super) struct Build {
    pub hash: u32,
    pub name: Name,
    pub edges: Mutex<Edges>,
    /// Opens when the claim has been released.
    pub latch: Latch,
    pub uses: Uses,
    /// `None` unless the build shares its error.
    pub mailbox: Option<Weak<Mailbox>>,
    /// `Relaxed`: it guards no data, and a thread that has seen any effect of the build's end also
    /// sees this, which is stored before them all.
    ended: AtomicBool,
}

impl Build {
    #[inline]
    pub(super) fn new(hash: u32, name: Name, mailbox: Option<Weak<Mailbox>>) -> Self {
        let (edges, latch, uses) = (Mutex::new(Edges::new()), Latch::new(), Uses::new());
        Self { hash, name, edges, latch, uses, mailbox, ended: AtomicBool::new(false) }
    }

    /// From now on the build waits for nothing, whatever is still done in its context.
    pub(super) fn end(&self) {
        self.ended.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        !self.ended.load(Relaxed)
    }
}

/// A build equals only itself.
impl PartialEq for Build {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}
