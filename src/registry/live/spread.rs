//! How an edit spreads from its own keys to all that was built from them.
//!
//! A use has *changed* if its key was edited or forgotten. It is *doubted* if its key has become
//! suspect, or is a derived one that has become outdated.
//!
//! | The user is | The use has changed | The use is doubted |
//! |---|---|---|
//! | An ordinary value, or a remnant | It is forgotten | It becomes suspect |
//! | A derived value | It becomes outdated | It becomes suspect |
//! | A build under way | It is overtaken | It is overtaken |

use std::mem;

use super::cleanup::Cleanup;
use super::clock::Revision;
use super::directory::Tables;
use super::edges::{Id, Use, Uses};
use super::listeners::Notice;
use super::slot::{MANY_DOUBTS, Slot, State};
use super::taint::Taint;
use super::tracker::{Flag, Tracker};

pub(super) struct Spread {
    edit: Revision,
    /// The edges that it is following, each from a used slot to its user, and all with one effect.
    round: Vec<(Id, Id)>,
    next: usize,
    effect: Effect,
    /// Those for later rounds.
    changed: Vec<(Id, Id)>,
    doubted: Vec<(Id, Id)>,
    /// The keys to tell the listeners of.
    pub notices: Vec<Notice>,
    pub is_traced: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub used: Id,
    pub user: Id,
    effect: Effect,
}

impl Edge {
    /// Follows the edge if its user is a suspect that it leaves suspect, as most edges do.
    #[inline(always)]
    pub(super) fn only_adds_doubt<C>(self, slot: &mut Slot<C>) -> bool {
        let is_idle_suspect = slot.state == State::Suspect && slot.claim.is_none();
        if self.effect != Effect::Doubted || !is_idle_suspect {
            return false;
        }
        if slot.doubts >= MANY_DOUBTS {
            let mut inherited = slot.uses.iter().rev().take_while(|it| it.is(Use::INHERITED));
            return inherited.all(|it| it.id() != self.used);
        }
        match slot.uses.iter_mut().find(|it| it.id() == self.used) {
            Some(used) if used.is(Use::INHERITED) => return false,
            Some(used) if !used.is(Use::DOUBTED) => {
                used.set(Use::DOUBTED, true);
                slot.doubts += 1;
            }
            _ => {}
        }
        true
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Changed,
    Doubted,
}

impl Spread {
    pub(super) fn new(edit: Revision, is_traced: bool) -> Self {
        Self {
            edit,
            round: Vec::new(),
            next: 0,
            effect: Effect::Changed,
            changed: Vec::new(),
            doubted: Vec::new(),
            notices: Vec::new(),
            is_traced,
        }
    }

    /// Marks one of the edit's own keys.
    pub(super) fn start_at(&mut self, id: Id, tables: &mut Tables<'_>, cleanup: &mut Cleanup) {
        let Some(table) = tables.of(id) else { return };
        table.change(id, cleanup, &mut |slot, _| {
            if slot.is_being_edited {
                return;
            }
            slot.is_being_edited = true;
            let is_overtaken = tracker_of(slot).is_some_and(|tracker| self.overtake(tracker));
            if (is_overtaken || slot.has_value) && table.has_listeners() {
                self.notices.push(Notice::of(slot, id, None));
            }
            self.pass_on(slot, id, Effect::Changed);
        });
    }

    pub(super) fn run(&mut self, tables: &mut Tables<'_>, cleanup: &mut Cleanup) {
        while let Some(edge) = self.peek() {
            match tables.of(edge.user) {
                Some(table) => table.spread(self, cleanup),
                None => self.skip(),
            }
        }
    }

    /// The next edge to follow. Changes go first, so that a value is seldom made suspect only to be
    /// forgotten.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<Edge> {
        if self.next == self.round.len() {
            self.start_round();
        }
        let &(used, user) = self.round.get(self.next)?;
        Some(Edge { used, user, effect: self.effect })
    }

    #[inline(always)]
    pub(super) fn skip(&mut self) {
        self.next += 1;
    }

    fn start_round(&mut self) {
        self.effect = if self.changed.is_empty() { Effect::Doubted } else { Effect::Changed };
        self.round.clear();
        self.next = 0;
        let waiting = if self.changed.is_empty() { &mut self.doubted } else { &mut self.changed };
        mem::swap(&mut self.round, waiting);
    }

    /// Follows one edge to its user's slot, and returns whether the listeners must be told of that.
    #[inline(always)]
    pub(super) fn reach(&mut self, slot: &mut Slot, edge: Edge, cleanup: &mut Cleanup) -> bool {
        if slot.is_being_edited {
            return false;
        }
        if slot.claim.is_some() {
            return self.reach_build(slot, edge, cleanup);
        }
        let Some(used) = slot.uses.iter_mut().find(|it| it.id() == edge.used) else { return false };
        if used.is(Use::INHERITED) {
            self.pass_by(slot, edge, cleanup);
            return false;
        }
        if edge.effect == Effect::Doubted {
            used.set(Use::DOUBTED, true);
            slot.doubts = slot.doubts.saturating_add(1);
        }
        self.mark(slot, edge, false, cleanup)
    }

    #[cold]
    fn reach_build(&mut self, slot: &mut Slot, mut edge: Edge, cleanup: &mut Cleanup) -> bool {
        let Some(tracker) = tracker_of(slot).filter(|_| !slot.is_set) else { return false };
        let Some(used) = tracker.find_use(edge.used) else { return false };
        if used.is(Use::INHERITED) {
            // Confirming passes over such a use, and so would never find that it has changed.
            edge.effect = Effect::Changed;
        }
        let is_overtaken = self.overtake(tracker);
        slot.doubts = MANY_DOUBTS;
        self.mark(slot, edge, is_overtaken, cleanup)
    }

    /// The slot's value does not depend on the use, but users that hold an earlier failure do.
    #[cold]
    fn pass_by(&mut self, slot: &mut Slot, edge: Edge, cleanup: &mut Cleanup) {
        slot.uses.retain(|used| used.id() != edge.used);
        cleanup.unlink(edge.user, Uses::from_slice(&[Use::new(edge.used, 0)]));
        slot.changed_at = self.edit;
        self.pass_on(slot, edge.user, Effect::Changed);
    }

    /// Changes the slot's state, and passes that on if it is news to its users. Returns whether it is
    /// news to the listeners.
    #[inline(always)]
    fn mark(
        &mut self,
        slot: &mut Slot,
        edge: Edge,
        is_overtaken: bool,
        cleanup: &mut Cleanup,
    ) -> bool {
        let (was_fresh, had_value) = (slot.state == State::Fresh, slot.has_value);
        let was_told = slot.stale_since == self.edit;
        if was_fresh {
            slot.stale_since = self.edit;
        }
        let mut passed = (was_fresh || is_overtaken).then_some(Effect::Doubted);
        // A build that has no old value has nothing to confirm.
        let can_be_confirmed = !slot.holds_cycle && (slot.has_value || slot.claim.is_none());
        if slot.state == State::Outdated {
            // Its users have been reached, unless its build has got new ones.
        } else if edge.effect == Effect::Doubted && can_be_confirmed {
            slot.state = State::Suspect;
        } else if slot.deriver.is_some() {
            slot.outdate(edge.user, cleanup);
        } else {
            slot.forget(edge.user, self.edit, cleanup);
            passed = Some(if slot.claim.is_some() { edge.effect } else { Effect::Changed });
        }
        if let Some(effect) = passed {
            self.pass_on(slot, edge.user, effect);
        }
        let has_lost_value = had_value && (was_fresh || !slot.has_value);
        is_overtaken || (has_lost_value && !was_told)
    }

    /// Returns whether no edit had overtaken the build before.
    fn overtake(&self, tracker: &Tracker) -> bool {
        tracker.add(Taint::stale(self.edit));
        !tracker.set(Flag::Overtaken, true)
    }

    #[inline(always)]
    fn pass_on(&mut self, slot: &Slot, id: Id, effect: Effect) {
        let edges = if effect == Effect::Changed { &mut self.changed } else { &mut self.doubted };
        slot.users.add_edges(id, edges);
    }
}

fn tracker_of(slot: &Slot) -> Option<&Tracker> {
    slot.claim.as_ref()?.tracker()
}
