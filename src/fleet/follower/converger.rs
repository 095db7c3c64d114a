//! Brings a target to what is wanted.
//!
//! 1. An environment is *pending* from when its key changes until the target has obeyed it.
//! 2. A key that is absent asks for nothing, since an empty Consul and a narrow token look alike.
//! 3. A key that is older than the last one obeyed comes from a backup. Its environment is *held*.
//! 4. An environment waits for another only if switching would show part of a transaction.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::board::Board;
use super::mailbox::Mailbox;
use super::{Duty, Event, ties};
use crate::fleet::Wanted;
use crate::fleet::backoff::Backoff;
use crate::fleet::consul::{Entry, Listing};
use crate::fleet::report::Line;
use crate::fleet::serving::Target;
use crate::fleet::wanted::Order;

/// How often to look whether something else has changed the target.
const AUDIT: Duration = Duration::from_secs(3);
/// An attempt that failed is followed by a rest this many times as long, to bound its share of time.
const REST: u32 = 5;
const LONGEST_REST: Duration = Duration::from_secs(150);
/// A report must fit one of Consul's values even when every environment fails.
const LONGEST_PROBLEM: usize = 300;
const HELD: &str = "its key is older than the last that this machine obeyed, as when Consul is \
    restored from a backup; it stays as it is until it is deployed or retired afresh";

pub(super) struct Converger<T> {
    target: T,
    board: Arc<Board>,
    listings: Arc<Mailbox<Listing>>,
    /// The last listing, in order of name, and what each entry means. `None` until Consul answers.
    heard: Option<Vec<(Entry, Arc<Wanted>)>>,
    /// The index of that listing.
    index: u64,
    pending: BTreeMap<String, Pending>,
    /// What was served before a restart and has not opened since. Consul's word replaces it.
    remembered: BTreeMap<String, Pending>,
    /// The index of the key that each environment last obeyed, where that is known.
    obeyed: HashMap<String, u64>,
    /// The environments that the listener has been told are unlisted.
    unlisted: BTreeSet<String>,
    audit_at: Instant,
    /// Whether the next audit answers a roll call.
    is_roll_call: bool,
}

struct Pending {
    wanted: Arc<Wanted>,
    due: Instant,
    backoff: Backoff,
    /// Whether its own release failed last time, as opposed to one that it waits for.
    has_failed: bool,
    is_tried: bool,
}

impl Pending {
    fn new(wanted: Arc<Wanted>) -> (String, Self) {
        let (due, backoff) = (Instant::now(), Backoff::default());
        (wanted.name.clone(), Self { wanted, due, backoff, has_failed: false, is_tried: false })
    }
}

impl<T: Target> Converger<T> {
    pub(super) fn new(target: T, board: Arc<Board>, listings: Arc<Mailbox<Listing>>) -> Self {
        Self {
            target,
            board,
            listings,
            heard: None,
            index: 0,
            pending: BTreeMap::new(),
            remembered: BTreeMap::new(),
            obeyed: HashMap::new(),
            unlisted: BTreeSet::new(),
            audit_at: Instant::now(),
            is_roll_call: false,
        }
    }

    pub(super) fn restore(&mut self, remembered: Vec<Wanted>) {
        self.remembered.extend(remembered.into_iter().map(|it| Pending::new(Arc::new(it))));
        self.work(Instant::now());
    }

    pub(super) fn run(mut self) {
        loop {
            let retries = self.pending.values().chain(self.remembered.values());
            let wake_at = retries.map(|it| it.due).fold(self.audit_at, Instant::min);
            let Ok(listing) = self.listings.take(wake_at) else { return };
            if let Some(listing) = listing {
                self.hear(listing);
            }
            self.work(Instant::now());
        }
    }

    pub(super) fn hear(&mut self, listing: Listing) {
        let (mut needs_audit, mut has_new_key) = (self.heard.is_none(), false);
        let mut before = self.heard.take().into_iter().flatten().peekable();
        let (mut heard, mut gone) = (Vec::with_capacity(listing.entries.len()), Vec::new());
        for entry in listing.entries {
            while let Some((old, _)) = before.next_if(|(old, _)| old.name < entry.name) {
                gone.push(old.name);
            }
            let wanted = match before.next_if(|(old, _)| old.name == entry.name) {
                Some((old, wanted)) if old == entry => wanted,
                _ => {
                    let wanted = Arc::new(Wanted::from_entry(&entry));
                    has_new_key = true;
                    if self.target.memory().is_outdated(&wanted) {
                        self.pending.remove(&entry.name);
                        needs_audit = true;
                    } else {
                        self.remembered.remove(&entry.name);
                        self.pending.extend([Pending::new(wanted.clone())]);
                    }
                    wanted
                }
            };
            heard.push((entry, wanted));
        }
        gone.extend(before.map(|(old, _)| old.name));
        for name in &gone {
            self.pending.remove(name);
        }
        let index = if listing.exists { listing.index } else { 0 };
        self.is_roll_call |= !has_new_key && index != self.index;
        if needs_audit || self.is_roll_call || !gone.is_empty() {
            self.audit_at = Instant::now();
        }
        self.index = index;
        self.board.set_wanted(heard.iter().map(|(_, wanted)| wanted.clone()).collect());
        self.heard = Some(heard);
    }

    /// Attempts all that is due at `now`, unless a listing comes meanwhile.
    pub(super) fn work(&mut self, now: Instant) {
        let mut groups = ties::groups(self.pending.values().map(|it| &it.wanted));
        // These were all served once, so none waits for another.
        groups.extend(self.remembered.values().map(|it| vec![it.wanted.clone()]));
        groups
            .retain(|group| group.iter().any(|it| self.state(it).is_some_and(|it| it.due <= now)));
        // A new deploy goes before what only needs verifying again, and that before any retry.
        groups.sort_by_cached_key(|group| {
            let is_obeyed = group.iter().all(|it| self.target.memory().has(it));
            (group.iter().any(|it| self.has_failed(it)), is_obeyed)
        });
        for group in groups {
            self.attempt(group);
            if self.listings.has_news() {
                break;
            }
        }
        match self.target.settle() {
            Ok(displaced) => {
                self.board.note(Duty::Remember, None);
                displaced.into_iter().for_each(|it| self.board.tell(Event::Displaced(it)));
            }
            Err(error) => self.board.note(Duty::Remember, Some(error)),
        }
        if now >= self.audit_at {
            self.audit();
        }
        // A retirement that has been tried is either done, or has a line that says why not.
        let untried = self.pending.values().filter(|it| !it.is_tried).map(|it| &it.wanted);
        let untried = untried.filter(|it| it.order == Order::Retire);
        self.board
            .set_heard(untried.map(|it| it.index.saturating_sub(1)).fold(self.index, u64::min));
    }

    /// Switches as much of `group` as can be, in one step.
    fn attempt(&mut self, mut group: Vec<Arc<Wanted>>) {
        let started = Instant::now();
        // What failed before goes first, so that those who wait for it are not opened in vain.
        group.sort_by_cached_key(|it| !self.has_failed(it));
        let (served, group): (Vec<_>, Vec<_>) =
            group.into_iter().partition(|it| self.target.serves(it));
        for wanted in &served {
            if wanted.order == Order::Retire {
                self.target.note_retired(wanted);
            }
            self.succeed(wanted);
        }

        let (mut ready, mut failed, mut waiting) = (Vec::new(), Vec::new(), BTreeMap::new());
        for wanted in &group {
            if waiting.contains_key(&wanted.name) {
                continue;
            }
            let fault = wanted.fault().map_or(Ok(()), |fault| Err(fault.to_owned()));
            match fault.and_then(|()| self.target.prepare(wanted)) {
                Ok(prepared) => ready.push((wanted.clone(), prepared)),
                Err(problem) => {
                    failed.push((wanted.clone(), problem));
                    self.hold_back(&group, wanted, &mut waiting);
                }
            }
        }
        ready.retain(|(wanted, _)| !waiting.contains_key(&wanted.name));

        let switching: Vec<_> = ready.iter().map(|(wanted, _)| wanted.clone()).collect();
        for (wanted, outcome) in switching.into_iter().zip(self.target.switch(ready)) {
            match outcome {
                Ok(()) => {
                    if self.succeed(&wanted) {
                        self.tell_switched(&wanted);
                    }
                }
                Err(problem) => failed.push((wanted, problem)),
            }
        }
        let rest = LONGEST_REST.min(started.elapsed() * REST);
        for (wanted, problem) in failed {
            waiting.remove(&wanted.name);
            self.fail(&wanted, &problem, true, rest);
        }
        for wanted in &group {
            if let Some(other) = waiting.get(&wanted.name) {
                let problem = format!("it waits for {other}, to keep their transaction whole");
                self.fail(wanted, &problem, false, rest);
            }
        }
    }

    /// Notes in `waiting` each of `group` that cannot switch unless `failed` does.
    fn hold_back(
        &self,
        group: &[Arc<Wanted>],
        failed: &Wanted,
        waiting: &mut BTreeMap<String, String>,
    ) {
        let mut stuck = vec![failed];
        while let Some(other) = stuck.pop() {
            let serves_since =
                self.target.release(&other.name).map(|_| self.obeyed.get(&other.name));
            let needs_other = |it: &Wanted| {
                let serves_older = serves_since.is_some_and(|since| since < Some(&it.index));
                it.index == other.index || serves_older && ties::supersedes_part(other, it)
            };
            for wanted in group.iter().filter(|it| it.name != failed.name && needs_other(it)) {
                if !waiting.contains_key(&wanted.name) {
                    waiting.insert(wanted.name.clone(), failed.name.clone());
                    stuck.push(wanted);
                }
            }
        }
    }

    /// Returns whether `wanted` is known to be served.
    fn succeed(&mut self, wanted: &Wanted) -> bool {
        let name = &wanted.name;
        self.pending.remove(name);
        self.remembered.remove(name);
        self.obeyed.insert(name.clone(), wanted.index);
        let doubt = self.target.doubt(wanted);
        match &doubt {
            Some(doubt) => self.report_problem(wanted, doubt),
            None => drop(self.report_served(wanted)),
        }
        doubt.is_none()
    }

    /// Returns whether that is news.
    fn report_served(&self, wanted: &Wanted) -> bool {
        let release = wanted.release().map(str::to_owned);
        let content = self.target.memory().content(wanted).filter(|it| it.is_sealed);
        let seal = content.map(|it| it.digest.clone());
        self.board
            .set_line(&wanted.name, Line { release, seal, index: wanted.index, problem: None })
    }

    fn tell_switched(&self, wanted: &Wanted) {
        let (name, index) = (wanted.name.clone(), wanted.index);
        let release = wanted.release().map(str::to_owned);
        self.board.tell(Event::Switched { name, release, index });
    }

    fn fail(&mut self, wanted: &Wanted, problem: &str, has_failed: bool, rest: Duration) {
        let name = &wanted.name;
        if let Some(it) = self.pending.get_mut(name).or(self.remembered.get_mut(name)) {
            (it.due, it.has_failed) = (Instant::now() + it.backoff.next().max(rest), has_failed);
            it.is_tried = true;
        }
        self.report_problem(wanted, problem);
    }

    fn report_problem(&self, wanted: &Wanted, problem: &str) {
        let name = &wanted.name;
        let short = Some(problem.chars().take(LONGEST_PROBLEM).collect());
        let line = Line { index: wanted.index, problem: short, ..self.line(name) };
        if self.board.set_line(name, line) {
            self.board.tell(Event::Failed { name: name.clone(), reason: problem.to_owned() });
        }
    }

    /// A line that claims to have obeyed no key.
    fn line(&self, name: &str) -> Line {
        Line { release: self.target.release(name), ..Line::default() }
    }

    /// Makes the report true again after any change that the follower did not make.
    fn audit(&mut self) {
        self.audit_at = Instant::now() + AUDIT;
        self.target.look_for_changes(mem::take(&mut self.is_roll_call));
        let mut others: BTreeSet<_> = self.target.names().into_iter().collect();
        others.extend(self.board.names());
        for (_, wanted) in self.heard.iter().flatten() {
            others.remove(&wanted.name);
            if self.target.memory().is_outdated(wanted) {
                self.report_problem(wanted, HELD);
            } else if self.pending.contains_key(&wanted.name) {
                continue;
            } else if !self.target.serves(wanted) {
                self.board.set_line(&wanted.name, self.line(&wanted.name));
                self.pending.extend([Pending::new(wanted.clone())]);
            } else if let Some(doubt) = self.target.doubt(wanted) {
                self.report_problem(wanted, &doubt);
            } else if self.report_served(wanted) {
                self.tell_switched(wanted);
            }
        }
        self.unlisted.retain(|name| others.contains(name));
        for name in others.into_iter().filter(|name| !self.remembered.contains_key(name)) {
            let line = self.line(&name);
            let is_unlisted = line.release.is_some() && self.heard.is_some();
            self.board.set_line(&name, line);
            if is_unlisted && self.unlisted.insert(name.clone()) {
                self.board.tell(Event::Unlisted { name });
            }
        }
    }

    fn state(&self, wanted: &Wanted) -> Option<&Pending> {
        self.pending.get(&wanted.name).or(self.remembered.get(&wanted.name))
    }

    fn has_failed(&self, wanted: &Wanted) -> bool {
        self.state(wanted).is_some_and(|it| it.has_failed)
    }
}
