//! What `isolate` does to its threads, without the rayon pool that no checker can run.

use super::registry::current::Shared;

/// Wraps `work` so that, on another thread, its lookups count as the calling builder's.
///
/// The builder must join that thread before it returns.
pub fn for_current_build<R>(work: impl FnOnce() -> R) -> impl FnOnce() -> R {
    let build = Shared::current();
    move || build.work_for(work)
}
