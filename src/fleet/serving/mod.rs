//! What a follower keeps: a table in its own process, or links for another process to follow.

mod directory;
mod link_target;
mod links;
mod memory;
mod plugins;
mod proof;
mod releases;
mod ruby;
mod ruby_file;
mod stamps;
mod table;
mod tenants;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

pub(super) use link_target::LinkTarget;
pub use links::{Links, Switch};
pub(super) use releases::Releases;
pub(super) use table::TableTarget;

use self::memory::Memory;
use super::{Error, Wanted};
use crate::deploy::Displaced;

/// Why an environment cannot be brought to what is wanted, for people to read.
pub(super) type Problem = String;

pub(super) trait Target: Send + 'static {
    /// What `prepare` hands to `switch`.
    type Ready;

    fn memory(&self) -> &Memory;

    /// The environments that it may be serving.
    fn names(&self) -> Vec<String>;

    /// The release that `name` really serves.
    fn release(&self, name: &str) -> Option<String>;

    /// Notices the releases that have changed on disk, which it then no longer `serves`.
    /// A roll call also has it ask its server, however lately it did.
    fn look_for_changes(&mut self, is_roll_call: bool);

    /// Why `wanted` is not known to be served, though the target has done all that it can.
    fn doubt(&self, _wanted: &Wanted) -> Option<Problem> {
        None
    }

    /// Remembers a retirement that left nothing to do.
    fn note_retired(&mut self, wanted: &Wanted);

    /// Whether nothing is left to do for `wanted`.
    fn serves(&self, wanted: &Wanted) -> bool;

    /// Does all that can fail without changing what is served. `wanted` has no fault.
    fn prepare(&mut self, wanted: &Wanted) -> Result<Self::Ready, Problem>;

    /// Serves all of `ready`, as nearly at once as it can, and says how each went.
    fn switch(&mut self, ready: Vec<(Arc<Wanted>, Self::Ready)>) -> Vec<Result<(), Problem>>;

    /// Makes the switches so far outlast a restart, and returns what they displaced.
    fn settle(&mut self) -> Result<Vec<Displaced>, Error>;
}

/// Runs the user's code, whose panic must cost one environment and not the whole follower.
fn contain<T>(what: &str, run: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(format!("{what} panicked")))
}
