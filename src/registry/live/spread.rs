//! How an edit spreads from its own keys to all that was built from them.
//!
//! A use has *changed* if its key was edited or forgotten. It is *in doubt* if its key has become
//! suspect, or is a derived one that has become outdated.
//!
//! | The user is | The use has changed | The use is in doubt |
//! |---|---|---|
//! | An ordinary value, or a remnant | It is forgotten | It becomes suspect |
//! | A derived value | It becomes outdated | It becomes suspect |
//! | A build under way | It is overtaken | It is overtaken |

use std::collections::VecDeque;

use super::cleanup::Cleanup;
use super::clock::Revision;
use super::directory::Tables;
use super::edges::{Id, Use, Uses};
use super::lookup::Erased;
use super::slot::{Slot, State};
use super::taint::Taint;
use super::tracker::Flag;

pub(super) struct Spread<'a> {
    edit: Revision,
    /// The edges that it has yet to follow, each from a used slot to its user.
    changed: VecDeque<(Id, Id)>,
    in_doubt: VecDeque<(Id, Id)>,
    /// The keys to tell the listeners of.
    notices: &'a mut Vec<(Id, Erased)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Changed,
    InDoubt,
}

impl<'a> Spread<'a> {
    pub(super) fn new(edit: Revision, notices: &'a mut Vec<(Id, Erased)>) -> Self {
        Self { edit, changed: VecDeque::new(), in_doubt: VecDeque::new(), notices }
    }

    /// Marks one of the edit's own keys.
    pub(super) fn start_at(&mut self, id: Id, tables: &mut Tables<'_>, cleanup: &mut Cleanup) {
        let Some(table) = tables.of(id) else { return };
        let has_listeners = table.has_listeners();
        table.change(id, cleanup, &mut |slot, _| {
            if slot.is_being_edited {
                return;
            }
            slot.is_being_edited = true;
            if (self.overtake(slot) || slot.has_value) && has_listeners {
                self.notices.push((id, slot.content.key()));
            }
            self.pass_on(slot, id, Effect::Changed);
        });
    }

    /// Changes go first, so that a value is seldom made suspect only to be forgotten.
    pub(super) fn run(&mut self, tables: &mut Tables<'_>, cleanup: &mut Cleanup) {
        loop {
            let (effect, (used, user)) = match self.changed.pop_front() {
                Some(edge) => (Effect::Changed, edge),
                None => match self.in_doubt.pop_front() {
                    Some(edge) => (Effect::InDoubt, edge),
                    None => return,
                },
            };
            let Some(table) = tables.of(user) else { continue };
            table.change(user, cleanup, &mut |slot, cleanup| {
                if effect == Effect::InDoubt && slot.is_settled_as_stale() {
                    return;
                }
                if self.reach(slot, (used, user), effect, cleanup) && table.has_listeners() {
                    self.notices.push((user, slot.content.key()));
                }
            });
        }
    }

    /// Follows one edge, and returns whether the listeners must be told of the user.
    #[inline]
    fn reach(
        &mut self,
        slot: &mut Slot,
        (used, user): (Id, Id),
        mut effect: Effect,
        cleanup: &mut Cleanup,
    ) -> bool {
        if slot.is_being_edited {
            return false;
        }
        if let Some(tracker) = slot.claim.as_ref().and_then(|build| build.tracker()) {
            let Some(how) = tracker.find_use(used).filter(|_| !slot.is_set) else { return false };
            if how.is(Use::INHERITED) {
                // Confirming passes over it, and so would never find that it has changed.
                effect = Effect::Changed;
            }
        } else {
            let Some(place) = slot.uses.iter().position(|it| it.id() == used) else { return false };
            if slot.uses[place].is(Use::INHERITED) {
                // The value is not affected, but users that hold an earlier failure are.
                cleanup.unlink(user, Uses::from_slice(&[slot.uses.remove(place)]));
                slot.changed_at = self.edit;
                self.pass_on(slot, user, Effect::Changed);
                return false;
            }
        }
        let is_overtaken = self.overtake(slot);
        let (before, had_value) = (slot.state, slot.has_value);
        let was_told = slot.stale_since == self.edit;
        let passed = self.mark(slot, user, effect, cleanup);
        if let Some(effect) = passed.or(is_overtaken.then_some(Effect::InDoubt)) {
            self.pass_on(slot, user, effect);
        }
        let is_hit = had_value && (before == State::Fresh || !slot.has_value);
        (is_overtaken || is_hit) && !was_told
    }

    /// Changes the slot's state, and returns what that means to its users, if it is news to them.
    #[inline]
    fn mark(
        &self,
        slot: &mut Slot,
        id: Id,
        effect: Effect,
        cleanup: &mut Cleanup,
    ) -> Option<Effect> {
        let was_fresh = slot.state == State::Fresh;
        if was_fresh {
            slot.stale_since = self.edit;
        }
        if slot.state == State::Outdated {
            return None;
        }
        // A build that has no old value has nothing to confirm.
        let can_be_confirmed = !slot.holds_cycle && (slot.has_value || slot.claim.is_none());
        if effect == Effect::InDoubt && can_be_confirmed {
            slot.state = State::Suspect;
        } else if slot.deriver.is_some() {
            slot.outdate(id, cleanup);
        } else {
            slot.forget(id, self.edit, cleanup);
            return Some(if slot.claim.is_some() { effect } else { Effect::Changed });
        }
        was_fresh.then_some(Effect::InDoubt)
    }

    /// Returns whether the slot has a build that no edit had overtaken before.
    #[inline]
    fn overtake(&self, slot: &Slot) -> bool {
        let Some(tracker) = slot.claim.as_ref().and_then(|build| build.tracker()) else {
            return false;
        };
        tracker.add(Taint::stale(self.edit));
        !tracker.set(Flag::Overtaken, true)
    }

    #[inline]
    fn pass_on(&mut self, slot: &Slot, id: Id, effect: Effect) {
        let edges = if effect == Effect::Changed { &mut self.changed } else { &mut self.in_doubt };
        slot.users.for_each(|user| edges.push_back((id, user)));
    }
}
