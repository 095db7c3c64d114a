//! Random graphs of names: acyclic, failing and cyclic.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use loom_tests::shuttled::executor::{block_on, cancel_after, join_all, pause};
use loom_tests::shuttled::{BuildContext, Error, Registry, waits};
use shuttle::thread;

use crate::sample;

const NAMES: usize = 12;
const THREADS: usize = 8;

struct Plan {
    needs: Vec<Vec<usize>>,
    /// Builders that look up their needs all at once on helper threads, as under `isolate`.
    parallel: Vec<bool>,
    /// Names that a thread asks for through a task. All that the task asks for is async too.
    tasks: Vec<bool>,
    /// After how many polls an async lookup of each name is dropped, before it is made again.
    polls: Vec<usize>,
    /// How many of each name's attempts fail before one may succeed.
    failures: Vec<usize>,
    roots: Vec<[usize; 3]>,
}

impl Plan {
    /// A name needs only later ones.
    fn acyclic(random: &mut fastrand::Rng) -> Self {
        Self {
            needs: (0..NAMES)
                .map(|name| (name + 1..NAMES).filter(|_| random.u8(..4) == 0).collect())
                .collect(),
            parallel: (0..NAMES).map(|_| random.u8(..5) == 0).collect(),
            tasks: (0..NAMES).map(|_| random.u8(..3) == 0).collect(),
            polls: (0..NAMES).map(|_| random.usize(1..8)).collect(),
            failures: vec![0; NAMES],
            roots: (0..THREADS).map(|_| [(); 3].map(|()| random.usize(..NAMES))).collect(),
        }
    }

    fn flaky(random: &mut fastrand::Rng) -> Self {
        Self { failures: (0..NAMES).map(|_| random.usize(..3)).collect(), ..Self::acyclic(random) }
    }

    /// Adds a ring of one to five names, on which the first threads start.
    fn cyclic(random: &mut fastrand::Rng) -> Self {
        let mut plan = Self::acyclic(random);
        let length = random.usize(1..=5);
        let mut ring = random.choose_multiple(0..NAMES, length);
        random.shuffle(&mut ring);
        for (place, &name) in ring.iter().enumerate() {
            plan.needs[name].push(ring[(place + 1) % length]);
            plan.roots[place][0] = name;
        }
        plan
    }

    /// Which names lead to no cycle, worked out without the registry.
    fn buildable(&self) -> Vec<bool> {
        (0..NAMES).fold(vec![false; NAMES], |known, _| {
            self.needs.iter().map(|needs| needs.iter().all(|&need| known[need])).collect()
        })
    }
}

enum Failure {
    Planned,
    Registry(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Registry(error)
    }
}

#[derive(Default)]
struct Counts {
    running: AtomicUsize,
    attempts: AtomicUsize,
    successes: AtomicUsize,
    /// Of the build that succeeded.
    context: OnceLock<BuildContext>,
}

/// Counts a builder as running until it returns or is cancelled.
struct Running<'a>(&'a Counts);

impl<'a> Running<'a> {
    fn new(counts: &'a Counts) -> Self {
        assert_eq!(counts.running.fetch_add(1, Relaxed), 0, "two builds of a name overlap");
        Self(counts)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, Relaxed);
    }
}

struct Run {
    plan: Plan,
    registries: [Registry<usize>; 2],
    counts: [Counts; NAMES],
}

impl Run {
    /// Asks until the answer is the value or the registry's error.
    fn load(self: &Arc<Self>, name: usize) -> Result<(), Error> {
        if self.plan.tasks[name] {
            return block_on(self.load_async(name));
        }
        let (registry, key) = (&self.registries[name % 2], name.to_string());
        loop {
            if let Some(answer) =
                self.judge(name, registry.get_or_try_init(&key, || self.build(name)))
            {
                return answer;
            }
        }
    }

    async fn load_async(&self, name: usize) -> Result<(), Error> {
        let (registry, key) = (&self.registries[name % 2], name.to_string());
        let mut polls = self.plan.polls[name];
        loop {
            let lookup = Box::pin(registry.get_or_try_init_async(&key, || self.build_async(name)));
            let result = cancel_after(polls, lookup).await;
            if let Some(answer) = result.and_then(|result| self.judge(name, result)) {
                return answer;
            }
            polls = usize::MAX;
        }
    }

    /// `None` for a planned failure.
    fn judge(&self, name: usize, result: Result<&usize, Failure>) -> Option<Result<(), Error>> {
        match result {
            Ok(&value) => {
                assert_eq!((value, self.counts[name].successes.load(Relaxed)), (name, 1));
                Some(Ok(()))
            }
            Err(Failure::Registry(error)) => Some(Err(error)),
            Err(Failure::Planned) => None,
        }
    }

    fn build(self: &Arc<Self>, name: usize) -> Result<usize, Failure> {
        let _running = Running::new(&self.counts[name]);
        let mut needs = self.plan.needs[name].iter().copied();
        if self.plan.parallel[name] {
            let start = |need| {
                let (run, context) = (Arc::clone(self), BuildContext::current());
                thread::spawn(move || context.run(|| run.load(need)))
            };
            let helpers: Vec<_> = needs.map(start).collect();
            let results: Vec<_> =
                helpers.into_iter().map(|helper| helper.join().unwrap()).collect();
            results.into_iter().collect::<Result<(), _>>()?;
        } else {
            needs.try_for_each(|need| self.load(need))?;
        }
        thread::yield_now();
        self.finish(name)
    }

    async fn build_async(&self, name: usize) -> Result<usize, Failure> {
        let _running = Running::new(&self.counts[name]);
        pause().await;
        let needs = self.plan.needs[name].iter().map(|&need| Box::pin(self.load_async(need)));
        join_all(needs).await.into_iter().collect::<Result<(), _>>()?;
        pause().await;
        self.finish(name)
    }

    fn finish(&self, name: usize) -> Result<usize, Failure> {
        if self.counts[name].attempts.fetch_add(1, Relaxed) < self.plan.failures[name] {
            return Err(Failure::Planned);
        }
        self.counts[name].successes.fetch_add(1, Relaxed);
        self.counts[name].context.set(BuildContext::current()).unwrap();
        Ok(name)
    }

    fn assert_real_cycle(&self, error: &Error) {
        let Error::Cycle { names, .. } = error else { panic!("{error}") };
        let ring: Vec<usize> = names.iter().map(|name| name.parse().unwrap()).collect();
        assert!(!ring.is_empty());
        for (place, name) in ring.iter().enumerate() {
            assert!(self.plan.needs[*name].contains(&ring[(place + 1) % ring.len()]), "{error}");
            assert!(!ring[..place].contains(name), "{error}");
        }
    }
}

fn run_once(plan: Plan) {
    let run = Arc::new(Run { plan, registries: Default::default(), counts: Default::default() });
    let start = |id: usize| {
        let run = Arc::clone(&run);
        thread::spawn(move || {
            let buildable = run.plan.buildable();
            // Each root is asked for in the context of the one before, which has expired.
            let mut stale = &BuildContext::none();
            for root in run.plan.roots[id] {
                let result = stale.run(|| run.load(root));
                assert_eq!(result.is_ok(), buildable[root], "name {root}");
                match result {
                    Ok(()) => stale = run.counts[root].context.get().unwrap(),
                    Err(error) => run.assert_real_cycle(&error),
                }
            }
        })
    };
    let threads: Vec<_> = (0..THREADS).map(start).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!(waits(), []);
    let successes: usize = run.counts.iter().map(|counts| counts.successes.load(Relaxed)).sum();
    assert_eq!(run.registries[0].len() + run.registries[1].len(), successes);
}

fn check(make: fn(&mut fastrand::Rng) -> Plan) {
    sample(move |mut random| run_once(make(&mut random)));
}

#[test]
fn an_acyclic_graph_completes_with_one_build_a_name() {
    check(Plan::acyclic);
}

#[test]
fn an_acyclic_graph_with_failures_completes_with_one_success_a_name() {
    check(Plan::flaky);
}

#[test]
fn a_cyclic_graph_ends_with_a_real_cycle_and_builds_the_rest() {
    check(Plan::cyclic);
}
