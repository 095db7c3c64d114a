//! Nested builds: every cycle is reported, and nothing else is.

use super::*;

/// Names, and what each one's builder looks up. Capital letters live in a second registry.
#[derive(Clone)]
struct Site {
    needs: &'static [(&'static str, &'static [&'static str])],
    registries: [Arc<Registry<usize>>; 2],
    builds: Vec<Builds>,
}

impl Site {
    fn new(needs: &'static [(&'static str, &'static [&'static str])]) -> Self {
        let builds = needs.iter().map(|_| Builds::default()).collect();
        Self { needs, registries: [registry(), registry()], builds }
    }

    /// Returns which attempt built `name`.
    fn load(&self, name: &str) -> Result<usize, Error> {
        let (place, registry) = self.find(name);
        let build = || {
            let attempt = self.builds[place].record();
            for need in self.needs[place].1 {
                assert_eq!(self.load(need)?, 1);
            }
            Ok(attempt)
        };
        registry.get_or_try_init(name, build).copied()
    }

    /// Like `load`, with builders that pause and then look up all their needs at once.
    async fn load_async(&self, name: &str) -> Result<usize, Error> {
        let (place, registry) = self.find(name);
        let build = || async {
            let attempt = self.builds[place].record();
            pause().await;
            let needs = self.needs[place].1.iter().map(|need| Box::pin(self.load_async(need)));
            for built in join_all(needs).await {
                assert_eq!(built?, 1);
            }
            Ok(attempt)
        };
        registry.get_or_try_init_async(name, build).await.copied()
    }

    /// A root that starts with `~` is loaded by a task.
    fn load_root(&self, root: &'static str) -> Result<usize, Error> {
        let Some(name) = root.strip_prefix('~') else { return self.load(root) };
        block_on(self.load_async(name))
    }

    fn find(&self, name: &str) -> (usize, &Registry<usize>) {
        let place = self.needs.iter().position(|(other, _)| *other == name).unwrap();
        (place, &self.registries[usize::from(name.starts_with(char::is_uppercase))])
    }

    fn completes<const N: usize>(self, roots: [&'static str; N]) {
        assert_eq!(on_threads(move |id| self.load_root(roots[id])), roots.map(|_| Ok(1)));
    }

    /// Every thread must report the cycle that all the site's names form, in order.
    fn reports_the_ring<const N: usize>(self, roots: [&'static str; N]) {
        let ring: Vec<_> = self.needs.iter().map(|(name, _)| *name).collect();
        let results: [_; N] = on_threads(move |id| self.load_root(roots[id]));
        results.into_iter().for_each(|result| assert_ring(result, &ring));
    }
}

fn assert_ring(result: Result<usize, Error>, ring: &[&str]) {
    let Err(Error::Cycle { mut names, .. }) = result else { panic!("no cycle: {result:?}") };
    let start = names.iter().position(|name| name == ring[0]).unwrap();
    names.rotate_left(start);
    assert_eq!(names, ring);
}

#[test]
fn a_nested_build_is_shared_with_a_direct_one() {
    bounded(3, || Site::new(&[("a", &["b"]), ("b", &[])]).completes(["a", "b"]));
}

#[test]
fn a_chain_is_never_a_cycle() {
    bounded(1, || {
        Site::new(&[("a", &["b"]), ("b", &["c"]), ("c", &[])]).completes(["a", "b", "c"])
    });
}

#[test]
fn a_diamond_is_never_a_cycle() {
    let diamond = || Site::new(&[("a", &["b", "c"]), ("b", &["d"]), ("c", &["d"]), ("d", &[])]);
    bounded(1, move || diamond().completes(["a", "c"]));
    bounded(1, move || diamond().completes(["a", "b", "c"]));
}

/// Each thread waits for the other in turn, which a graph of threads with a late edge calls a cycle.
#[test]
fn waiting_for_each_other_in_turn_is_never_a_cycle() {
    bounded(1, || {
        Site::new(&[("a", &["b"]), ("b", &[]), ("c", &["b", "a"])]).completes(["a", "c"])
    });
}

#[test]
fn a_cycle_over_two_threads_is_reported() {
    bounded(3, || Site::new(&[("a", &["b"]), ("b", &["a"])]).reports_the_ring(["a", "b"]));
}

#[test]
fn a_cycle_over_two_registries_is_reported() {
    bounded(3, || Site::new(&[("a", &["B"]), ("B", &["a"])]).reports_the_ring(["a", "B"]));
}

#[test]
fn a_cycle_over_three_threads_is_reported() {
    bounded(2, || {
        Site::new(&[("a", &["b"]), ("b", &["c"]), ("c", &["a"])]).reports_the_ring(["a", "b", "c"]);
    });
}

#[test]
fn a_cycle_through_nested_builds_names_them_all() {
    bounded(2, || {
        Site::new(&[("a", &["b"]), ("b", &["c"]), ("c", &["d"]), ("d", &["a"])])
            .reports_the_ring(["a", "c"]);
    });
}

#[test]
fn a_cycle_over_a_thread_and_a_task_is_reported() {
    bounded(2, || Site::new(&[("a", &["B"]), ("B", &["a"])]).reports_the_ring(["a", "~B"]));
}

#[test]
fn a_cycle_over_two_tasks_is_reported() {
    bounded(2, || Site::new(&[("a", &["b"]), ("b", &["a"])]).reports_the_ring(["~a", "~b"]));
}

/// `b` and `c` are under way side by side in one task, and `c` waits for `b`.
#[test]
fn joined_lookups_are_never_a_cycle() {
    bounded(2, || {
        Site::new(&[("a", &["b", "c"]), ("b", &[]), ("c", &["b"])]).completes(["~a", "c"])
    });
}

#[test]
fn a_cycle_through_a_builders_helper_thread_is_reported() {
    bounded(3, || {
        let site = Site::new(&[("a", &["b"]), ("b", &["a"])]);
        let results: [_; 2] = on_threads(move |id| {
            let copy = site.clone();
            let delegate = || spawn_in_context(move || copy.load("b")).join();
            match id {
                0 => site.registries[0].get_or_try_init("a", || delegate().unwrap()).copied(),
                _ => site.load("b"),
            }
        });
        results.into_iter().for_each(|result| assert_ring(result, &["a", "b"]));
    });
}

/// The helper works for `b`, and the other thread waits for `a`, in which `b` is nested.
#[test]
fn a_cycle_through_a_nested_builders_helper_thread_is_reported() {
    bounded(2, || {
        let site = Site::new(&[("a", &["b"]), ("b", &["c"]), ("c", &["a"])]);
        let results: [_; 2] = on_threads(move |id| {
            let (copy, registry) = (site.clone(), &site.registries[0]);
            let delegate = || spawn_in_context(move || copy.load("c")).join();
            let nested = || registry.get_or_try_init("b", || delegate().unwrap()).copied();
            if id == 0 { registry.get_or_try_init("a", nested).copied() } else { site.load("c") }
        });
        results.into_iter().for_each(|result| assert_ring(result, &["a", "b", "c"]));
    });
}

/// `a` tries `b` and gives up, and only then does `b` ask for `a`.
#[test]
fn a_wait_that_was_given_up_closes_no_cycle() {
    bounded(2, || {
        let (patient, hasty) = (registry(), registry_with_limit(Duration::ZERO));
        let gave_up = Arc::new(loom::sync::atomic::AtomicBool::new(false));
        let outcome = hasty.get_or_try_init("b", || {
            let (registry, hasty, flag) = (patient.clone(), hasty.clone(), gave_up.clone());
            let other = spawn(move || {
                let build = || {
                    let result = hasty.get_or_init("b", || 0);
                    assert!(matches!(result, Err(Error::TimedOut { .. })), "{result:?}");
                    flag.store(true, Ordering::Release);
                    1
                };
                registry.get_or_init("a", build).unwrap();
            });
            while !gave_up.load(Ordering::Acquire) {
                thread::yield_now();
            }
            let result = patient.get_or_init("a", || 0).copied();
            other.join().unwrap();
            result
        });
        assert_eq!(outcome, Ok(&1));
    });
}
