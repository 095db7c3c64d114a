//! An invalidation against a build, a hit, a nested use, another invalidation and a cancellation.

use loom_tests::LiveRegistry;

use super::*;

/// A page is built from a part, and the part from a file. Each has the version that was on disk.
struct Site {
    disk: loom::sync::Mutex<usize>,
    files: LiveRegistry<str, usize>,
    pages: LiveRegistry<str, usize>,
}

impl Site {
    fn new() -> Arc<Self> {
        let (files, pages) = (LiveRegistry::new(), LiveRegistry::new());
        // This makes their tables, as `ConstCell` requires under loom.
        assert_eq!((files.get(""), pages.get("")), (None, None));
        Arc::new(Self { disk: loom::sync::Mutex::new(0), files, pages })
    }

    fn read(&self) -> usize {
        *self.disk.lock().unwrap()
    }

    fn file(&self) -> usize {
        *self.files.get_or_init("file", || self.read()).unwrap()
    }

    fn part(&self) -> usize {
        *self.pages.get_or_init("part", || self.file()).unwrap()
    }

    fn page(&self) -> usize {
        *self.pages.get_or_init("page", || self.part()).unwrap()
    }

    fn edit(&self) {
        *self.disk.lock().unwrap() = 1;
        self.files.invalidate("file");
    }

    /// Checks that nothing is remembered once nothing is kept.
    fn assert_no_leak(&self) {
        self.pages.clear();
        self.files.invalidate_if(|key| self.files.contains_key(key));
        self.files.invalidate_if(|key| panic!("{key} is still remembered"));
    }
}

/// After `prepare`, one thread runs `load` while another edits the file and then runs `load` too.
fn race_an_edit(preemptions: usize, prepare: fn(&Site) -> usize, load: fn(&Site) -> usize) {
    let outcomes = Outcomes::default();
    let seen = outcomes.clone();
    bounded(preemptions, move || {
        let site = Site::new();
        prepare(&site);
        let shared = Arc::clone(&site);
        let [racing, later] = on_threads(move |id| {
            if id == 1 {
                shared.edit();
            }
            load(&shared)
        });
        assert_eq!((later, load(&site)), (1, 1), "an old value outlived its invalidation");
        seen.note(["old", "new"][racing]);
        site.assert_no_leak();
    });
    outcomes.are(["old", "new"]);
}

#[test]
fn a_build_that_races_its_own_invalidation_is_not_kept() {
    race_an_edit(3, |_| 0, Site::file);
}

#[test]
fn a_hit_that_races_an_invalidation_leaves_nothing_behind() {
    race_an_edit(3, Site::page, Site::page);
}

#[test]
fn a_nested_build_that_races_an_invalidation_takes_its_caller_along() {
    race_an_edit(3, |_| 0, Site::part);
    race_an_edit(2, Site::file, Site::page);
}

#[test]
fn a_build_that_takes_a_value_while_an_invalidation_spreads_is_reached() {
    race_an_edit(3, Site::part, Site::page);
}

/// The file's key has a record only because `other` missed it, and `other` goes meanwhile.
#[test]
fn a_miss_is_a_use_even_as_the_keys_last_user_goes() {
    bounded(2, || {
        let site = Site::new();
        let miss = |site: &Site, key| {
            let build = || site.files.get("file").map_or_else(|| site.read(), |file| *file);
            *site.pages.get_or_init(key, build).unwrap()
        };
        miss(&site, "other");
        let shared = Arc::clone(&site);
        let _: [_; 2] = on_threads(move |id| match id {
            0 => _ = miss(&shared, "page"),
            _ => {
                shared.pages.invalidate("other");
                shared.edit();
            }
        });
        assert_eq!(miss(&site, "page"), 1);
        site.assert_no_leak();
    });
}

#[test]
fn the_second_of_two_invalidations_waits_for_the_first() {
    let seconds: [fn(&Site); 2] = [|site| site.files.invalidate("file"), |site| site.files.clear()];
    for second in seconds {
        bounded(3, move || {
            let site = Site::new();
            site.page();
            let _: [_; 2] = on_threads(move |id| {
                if id == 0 {
                    site.files.invalidate("file")
                } else {
                    second(&site)
                }
                assert_eq!(site.pages.get("page"), None);
            });
        });
    }
}

#[test]
fn a_cancelled_build_that_races_an_invalidation_holds_nobody_up_and_leaves_nothing() {
    bounded(2, || {
        let site = Site::new();
        site.file();
        let shared = Arc::clone(&site);
        let [cancelled, later] = on_threads(move |id| {
            if id == 1 {
                shared.edit();
                return Some(shared.part());
            }
            let build = || async { (shared.file(), shared.files.get("absent"), pause().await).0 };
            let lookup = shared.pages.get_or_init_async("part", build);
            block_on(cancel_after(1, lookup)).map(|part| *part.unwrap())
        });
        assert_eq!((cancelled.unwrap_or(1), later, site.part()), (1, Some(1), 1));
        site.assert_no_leak();
    });
}

/// Until the edit, `a` asks for `b`. It always fails. `b` asks for `a`, and keeps whether that was
/// a cycle. It never reads the file, so only the cycle ties it to the edit.
#[test]
fn a_cycle_that_races_the_edit_which_breaks_it_is_not_kept() {
    fn a(site: &Site) -> Result<Arc<usize>, Failure> {
        let build = || Err(((site.file() == 0).then(|| b(site)), Failure::Builder).1);
        site.pages.get_or_try_init("a", build)
    }
    fn b(site: &Site) -> Result<Arc<usize>, Error> {
        site.pages.get_or_init("b", || matches!(a(site), Err(Failure::Registry(_))).into())
    }
    bounded(2, || {
        let site = Site::new();
        site.file();
        let shared = Arc::clone(&site);
        let _: [_; 2] = on_threads(move |id| if id == 0 { _ = a(&shared) } else { shared.edit() });
        assert_eq!(b(&site).as_deref(), Ok(&0));
        site.assert_no_leak();
    });
}

/// A registry that nothing else uses is freed whole, and one that is used still carries edits.
#[test]
fn a_registry_that_is_dropped_during_an_edit_loses_no_user_and_leaves_nothing() {
    for is_used in [true, false] {
        bounded(2, move || {
            let (site, scratch) = (Site::new(), LiveRegistry::<str, usize>::new());
            let part = || *scratch.get_or_init("part", || site.file()).unwrap();
            if is_used {
                site.pages.get_or_init("page", part).unwrap();
            } else {
                part();
            }
            let dropping = spawn(move || drop(scratch));
            site.edit();
            assert_eq!(site.pages.get("page"), None);
            dropping.join().unwrap();
            site.assert_no_leak();
        });
    }
}

/// The page holds what the first attempt at the part read, and the second attempt reads nothing.
#[test]
fn pruning_during_an_edit_loses_no_user() {
    bounded(2, || {
        let site = Site::new();
        let through_scratch = || {
            let scratch = LiveRegistry::<str, usize>::new();
            *scratch.get_or_init("inner", || site.file()).unwrap()
        };
        let part = || *site.pages.get_or_init("part", through_scratch).unwrap();
        site.pages.get_or_init("page", part).unwrap();
        site.pages.evict_if(|key, _| key == "part");
        let editor = Arc::clone(&site);
        let editing = spawn(move || editor.edit());
        site.pages.get_or_init("part", || 0).unwrap();
        editing.join().unwrap();
        assert_eq!(site.pages.get("page"), None);
    });
}

#[test]
fn an_error_from_before_an_invalidation_is_not_shared_after_it() {
    race_an_edit(3, Site::file, |site| {
        match site.pages.get_or_try_init_shared("part", || Err(site.file())) {
            Err(loom_tests::Failure::Build(version)) => *version,
            other => panic!("{other:?}"),
        }
    });
}
