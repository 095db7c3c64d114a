//! Work is bounded, however fast edits come.

use std::cell::{Cell, RefCell};

use super::*;
use crate::support::threads::watchdog;

/// Each module uses the two below it, and the lowest two read a file.
struct Ladder<'a> {
    files: Live<u64>,
    modules: LiveRegistry<usize, u64>,
    builds: RefCell<[u8; 60]>,
    after_each_build: &'a dyn Fn(&Self),
}

impl<'a> Ladder<'a> {
    fn new(after_each_build: &'a dyn Fn(&Self)) -> Self {
        let (files, modules) = Default::default();
        Self { files, modules, builds: RefCell::new([0; 60]), after_each_build }
    }

    fn load(&self, module: usize) -> u64 {
        let build = || {
            let value = match module {
                0 | 1 => self.files.get("file").map_or(1, |file| *file),
                _ => self.load(module - 1) + self.load(module - 2),
            };
            self.builds.borrow_mut()[module] += 1;
            assert!(self.builds.borrow()[module] <= 2, "module {module} was built a third time");
            (self.after_each_build)(self);
            value
        };
        *self.modules.get_or_init(&module, build).unwrap()
    }
}

const FIBONACCI_60: u64 = 1_548_008_755_920;

#[test]
fn a_lookup_builds_no_key_more_than_twice_whenever_the_edits_come() {
    watchdog(|| {
        for period in 1..20 {
            let builds = Cell::new(0);
            let edit = |ladder: &Ladder| {
                if builds.replace(builds.get() + 1) % period == period - 1 {
                    from_outside(|| ladder.files.invalidate("file"));
                }
            };
            let ladder = Ladder::new(&edit);
            assert_eq!(ladder.load(59), FIBONACCI_60);
            assert_eq!(ladder.modules.get(&59), None);
            ladder.modules.clear();
            assert_eq!(remembered(&ladder.files), [""; 0]);
        }
    });
}

#[test]
fn nor_does_one_whose_builds_are_discarded() {
    let ladder = Ladder::new(&|_| BuildContext::current().discard());
    assert_eq!(ladder.load(59), FIBONACCI_60);
    assert_eq!((ladder.modules.len(), remembered(&ladder.files)), (0, vec![]));
}

#[test]
fn what_is_built_from_a_value_that_the_lookup_has_had_before_is_not_kept() {
    let registry = Live::new();
    let part = |version| *registry.get_or_init("part", || version).unwrap();
    let page = || {
        for version in [1, 2] {
            part(version);
            from_outside(|| registry.invalidate("part"));
        }
        assert_eq!(*registry.get_or_init("from the memo", || part(3)).unwrap(), 2);
        *registry.get_or_init("apart", || 4).unwrap()
    };
    registry.get_or_init("page", page).unwrap();
    assert_eq!(remembered(&registry), ["apart"]);
}

#[test]
fn an_edit_from_within_the_lookup_is_seen_at_once() {
    let edits: [fn(&Live<u8>, u8); 3] = [
        |registry, version| registry.set("file", version),
        |registry, version| {
            BuildContext::current().untracked().run(|| registry.set("file", version))
        },
        |registry, version| {
            let edit = || (registry.set("file", version), BuildContext::current().discard(), 0).2;
            BuildContext::current()
                .untracked()
                .run(|| registry.get_or_init("editor", edit))
                .unwrap();
        },
    ];
    for edit in edits {
        let registry = Live::new();
        let part = || *registry.get_or_init("part", || *registry.get("file").unwrap()).unwrap();
        let page = || {
            (1..5).map(|version| (edit(&registry, version), assert_eq!(part(), version))).count()
        };
        registry.get_or_init("page", || page() as u8).unwrap();
    }
}

#[test]
fn confirming_is_bounded_too() {
    struct Edited(Arc<Sheet>);
    watchdog(|| {
        let sheet = Sheet::new(&[("m0", "edited"), ("m1", "edited")]);
        (2..40).for_each(|n| sheet.write(&format!("m{n}"), &format!("m{} m{}", n - 1, n - 2)));
        let state = Arc::new(Edited(Arc::clone(&sheet)));
        let edits_its_file = |state: &Arc<Edited>, _: &str| {
            let sheet = &state.0;
            if sheet.files.get("restless").is_some() {
                sheet.runs.lock().unwrap().push("edit".into());
                from_outside(|| sheet.write("restless", ""));
            }
            Ok::<_, Error>(1)
        };
        sheet.cells.get_or_derive("edited", &state, edits_its_file).unwrap();
        let (sum, _) = sheet.load("m39");
        sheet.write("restless", "");
        assert_eq!(sheet.load("m39"), (sum, "edit".into()));
    });
}

#[test]
fn a_builder_that_edits_other_keys_does_not_undo_the_bound() {
    watchdog(|| {
        let log = Live::new();
        let discard_and_log = |_: &Ladder| {
            BuildContext::current().discard();
            log.set("progress", ());
        };
        assert_eq!(Ladder::new(&discard_and_log).load(59), FIBONACCI_60);
    });
}

#[test]
fn a_builder_that_tries_a_consistent_read_again_is_not_given_the_stale_value_again() {
    let registry = Live::<u8>::new();
    registry.set("file", 0);
    let part = || *registry.get_or_init("part", || *registry.get("file").unwrap()).unwrap();
    let page = || {
        for version in [1, 2] {
            let overtaken = || (part(), from_outside(|| registry.set("file", version)));
            assert_eq!(onceload::consistent(overtaken), None);
        }
        onceload::consistent(part).unwrap()
    };
    assert_eq!(*registry.get_or_init("page", page).unwrap(), 2);
}
