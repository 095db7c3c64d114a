//! What a value depends on when it holds a `Cycle`, or comes from a build that others started.

use std::sync::Arc;

use super::build::{Build, BuildContext};
use super::cleanup::Cleanup;
use super::directory::Tables;
use super::edges::Use;
use super::taint::Taint;
use super::tracker::Flag;

/// Makes the current context depend on all that led the builds on `ring` to ask for each other.
///
/// It has used the first of them, and each uses the next, so it most often needs no further edge.
/// That keeps memory linear where many builds each meet a long cycle.
pub(crate) fn depend_on_cycle(ring: &[Arc<Build>]) {
    let context = BuildContext::current();
    let Some(user) = context.user() else { return };
    let mut tables = Tables::default();
    let mut cleanup = Cleanup::default();
    let mut previous = Some(user);
    for build in ring {
        let Some(tracker) = build.tracker() else {
            // What a keyed build has used is recorded nowhere, or by some other build.
            if build.keyed().is_some_and(|keyed| keyed.has_used_live()) {
                user.discard();
            }
            previous = None;
            continue;
        };
        user.set(Flag::MetCycle, true);
        // If the build has ended meanwhile, what it used may be gone.
        let mut taint = Taint::DISCARDED;
        tables.change(tracker.id, &mut cleanup, |slot, _| {
            if slot.claim.as_ref() == Some(build) {
                tracker.set(Flag::OnCycle, true);
                if previous.and_then(|previous| previous.find_use(tracker.id)).is_none() {
                    user.record(slot, Use::new(tracker.id, 0));
                }
                taint = Taint::NONE;
            }
        });
        if tracker.has(Flag::Guessing) {
            taint = Taint::MISLED;
        }
        user.add(taint.and(tracker.taint()));
        previous = Some(tracker);
    }
}

/// Makes the current context a user of a build that it has taken over, as its future changed hands.
#[cfg(feature = "async")]
pub(crate) fn depend_on_running(build: &Build) {
    let Some(tracker) = build.tracker() else { return };
    let context = BuildContext::current();
    Tables::default().change(tracker.id, &mut Cleanup::default(), |slot, _| {
        super::tracker::record_use(&context, slot, Use::new(tracker.id, 0));
    });
}
