//! Keys of every kind, and keys that misbehave.

use std::cell::Cell;
use std::ffi::OsStr;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::rc::Rc;
use std::sync::Barrier;

use onceload::{BuildContext, Error, Key, KeyedRegistry, LiveRegistry, Registry};

use crate::support::threads::{cycle, on_threads, planned_panic, watchdog};

/// Builds `b` inside `a`, and returns the names of the cycle back to `a`, and its message.
fn ring<K: ?Sized + Key>(a: &K, b: &K) -> (Vec<String>, String) {
    let registry = KeyedRegistry::new();
    let inner = || registry.get_or_try_init(b, || registry.define(a, 0).copied()).copied();
    let error = registry.get_or_try_init(a, inner).unwrap_err();
    assert_eq!((registry.define(a, 1), registry.define(b, 2)), (Ok(&1), Ok(&2)));
    assert!(registry.iter().eq([(a, &1), (b, &2)]) && registry.get(b) == Some(&2));
    let message = error.to_string().split_once(": ").unwrap().1.to_owned();
    let names = cycle::<()>(Err(error));
    assert!(
        matches!(registry.define(a, 3), Err(Error::Redefined { name, .. }) if name == names[0])
    );
    (names, message)
}

#[test]
fn a_str_or_a_path_is_named_as_it_is_and_any_other_key_by_debug() {
    let local = String::from("borrowed");
    for ((names, message), expected, shown) in [
        (ring("a", "b"), ["a", "b"], r#""a" -> "b" -> "a""#),
        (ring(Path::new("x/a"), Path::new("b")), ["x/a", "b"], r#""x/a" -> "b" -> "x/a""#),
        (ring(OsStr::new("a"), OsStr::new("b")), [r#""a""#, r#""b""#], r#""a" -> "b" -> "a""#),
        (ring(&b"a"[..], &b""[..]), ["[97]", "[]"], "[97] -> [] -> [97]"),
        (ring(&1u64, &2), ["1", "2"], "1 -> 2 -> 1"),
        (ring(&Rc::new(1), &Rc::new(2)), ["1", "2"], "1 -> 2 -> 1"),
        (
            ring(&(1, &local[..1]), &(1, "")),
            [r#"(1, "b")"#, r#"(1, "")"#],
            r#"(1, "b") -> (1, "") -> (1, "b")"#,
        ),
    ] {
        assert_eq!((names, &*message), (expected.map(String::from).to_vec(), shown));
    }
}

#[test]
fn paths_are_equal_as_std_has_them() {
    let registry = KeyedRegistry::<Path, u8>::new();
    registry.define(Path::new("a/b"), 1).unwrap();
    assert_eq!(
        ["a//b/", "a/./b", "a/b/.."].map(|it| registry.get(it.as_ref())),
        [Some(&1), Some(&1), None]
    );
}

#[cfg(unix)]
#[test]
fn paths_that_are_not_text_are_kept_apart() {
    use std::os::unix::ffi::OsStrExt;
    let [a, b] = [b"\xfe", b"\xff"].map(|bytes| Path::new(OsStr::from_bytes(bytes)));
    assert_eq!(ring(a, b).0, ["\u{fffd}"; 2]);
}

#[test]
fn a_str_registry_takes_whatever_derefs_to_str() {
    let registry = Registry::default();
    registry.define(&String::from("a"), 1).unwrap();
    let (cow, twice, boxed) = (std::borrow::Cow::from("a"), &"a", Box::<str>::from("a"));
    assert_eq!([registry.get(&cow), registry.get(twice), registry.get(&boxed)], [Some(&1); 3]);
}

/// All have one hash, and each method first calls the hook with its own name.
struct Hooked<'a>(usize, &'a (dyn Fn(&str) + Sync));

impl Hash for Hooked<'_> {
    fn hash<H: Hasher>(&self, _: &mut H) {
        self.1("hash");
    }
}

impl PartialEq for Hooked<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.1("eq");
        self.0 == other.0
    }
}

impl Eq for Hooked<'_> {}

impl Clone for Hooked<'_> {
    fn clone(&self) -> Self {
        self.1("clone");
        Self(self.0, self.1)
    }
}

impl Debug for Hooked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1("debug");
        write!(f, "\u{1b}{}", self.0)
    }
}

impl Drop for Hooked<'_> {
    fn drop(&mut self) {
        self.1("drop");
    }
}

#[test]
fn keys_with_one_hash_are_built_apart_and_side_by_side() {
    watchdog(|| {
        let (registry, all_building) = (KeyedRegistry::new(), Barrier::new(8));
        let values = on_threads(24, |id| {
            *registry
                .get_or_init(&Hooked(id % 8, &|_| ()), || (all_building.wait(), id % 8).1)
                .unwrap()
        });
        assert!(values.into_iter().eq((0..24).map(|id| id % 8)) && registry.len() == 8);
    });
}

#[test]
fn a_keys_debug_is_escaped_and_is_not_called_for_a_build_on_its_own() {
    let hook = |method: &str| assert_ne!(method, "debug");
    let registry = KeyedRegistry::new();
    (0..9).for_each(|id| assert_eq!(registry.get_or_init(&Hooked(id, &hook), || id), Ok(&id)));
    let error = registry.define(&Hooked(1, &|_| ()), 0).unwrap_err();
    assert_eq!(error.to_string(), r"cannot redefine \u{1b}1: it already has a value");
}

#[test]
fn a_keys_debug_is_not_called_for_builds_that_only_nest_in_one_registry() {
    let hook = |method: &str| assert_ne!(method, "debug");
    let registry = KeyedRegistry::new();
    let inner = || *registry.get_or_init(&Hooked(2, &hook), || 2).unwrap();
    assert_eq!(registry.get_or_init(&Hooked(1, &hook), inner), Ok(&2));
}

#[test]
fn a_cycle_names_the_builds_that_were_nested_before_it_left_their_registry() {
    fn descend(registries: &[KeyedRegistry<usize, ()>; 2], level: usize) -> Result<(), Error> {
        let key = level % 6;
        registries[key / 3].get_or_try_init(&key, || descend(registries, level + 1)).copied()
    }
    assert_eq!(cycle(descend(&Default::default(), 0)), ["0", "1", "2", "3", "4", "5"]);
}

#[test]
fn a_keys_debug_may_itself_meet_a_cycle() {
    static REGISTRY: KeyedRegistry<Hooked, ()> = KeyedRegistry::new();
    fn ask_for_the_outermost(method: &str) {
        if method == "debug" {
            cycle(REGISTRY.define(&Hooked(0, &|_| ()), ()));
        }
    }
    watchdog(|| {
        let [a, b] = [0, 1].map(|id| Hooked(id, &ask_for_the_outermost));
        let inner = || assert_eq!(cycle(REGISTRY.define(&a, ())), ["\u{1b}0", "\u{1b}1"]);
        REGISTRY.get_or_init(&a, || *REGISTRY.get_or_init(&b, inner).unwrap()).unwrap();
    });
}

#[test]
fn a_live_key_may_use_its_registry_from_any_method() {
    static REGISTRY: LiveRegistry<Hooked, ()> = LiveRegistry::new();
    fn build_and_forget_another(_: &str) {
        thread_local!(static IS_BUSY: Cell<bool> = const { Cell::new(false) });
        if !IS_BUSY.replace(true) {
            // With the same hash, it needs the same shard.
            let another = Hooked(9, &|_| ());
            BuildContext::none().run(|| REGISTRY.get_or_init(&another, || ())).unwrap();
            REGISTRY.invalidate(&another);
            IS_BUSY.set(false);
        }
    }
    watchdog(|| {
        let [a, b, absent] = [1, 2, 3].map(|id| Hooked(id, &build_and_forget_another));
        let inner = || assert_eq!(REGISTRY.get(&absent), None);
        REGISTRY.get_or_init(&a, || *REGISTRY.get_or_init(&b, inner).unwrap()).unwrap();
        assert!(REGISTRY.contains_key(&a) && REGISTRY.keys().map(|key| key.0).eq([2, 1]));
        REGISTRY.invalidate(&a);
        assert!(REGISTRY.contains_key(&b));
        REGISTRY.invalidate_if(|key| *key == absent);
        assert!(REGISTRY.is_empty());
    });
}

#[test]
fn a_panic_at_any_call_of_a_key_frees_the_name_and_loses_no_value() {
    thread_local!(static CALLS_LEFT: Cell<Option<usize>> = const { Cell::new(None) });
    fn count_down(_: &str) {
        if CALLS_LEFT.replace(CALLS_LEFT.get().and_then(|left| left.checked_sub(1))) == Some(0) {
            planned_panic();
        }
    }
    watchdog(|| {
        for calls in 0.. {
            let (registry, builds) = (KeyedRegistry::new(), [(); 3].map(|()| Cell::new(0)));
            let keys = [0, 1, 2].map(|id| Hooked(id, &count_down));
            let load = |id: usize, inner: &dyn Fn()| {
                let build = || (inner(), builds[id].set(builds[id].get() + 1), id).2;
                assert_eq!(registry.get_or_init(&keys[id], build), Ok(&id));
            };
            let work = || {
                load(0, &|| ());
                load(1, &|| load(2, &|| drop(cycle(registry.define(&keys[1], 9)))));
            };
            CALLS_LEFT.set(Some(calls));
            let outcome = panic::catch_unwind(AssertUnwindSafe(work));
            CALLS_LEFT.set(None);
            (0..3).for_each(|id| load(id, &|| ()));
            assert_eq!((builds.each_ref().map(Cell::get), registry.len()), ([1; 3], 3));
            match outcome {
                Ok(()) => return assert!(calls > 20),
                Err(panic) => assert_eq!(panic.downcast_ref(), Some(&"planned")),
            }
        }
    });
}

#[test]
fn a_key_may_build_in_its_own_registry() {
    static REGISTRY: KeyedRegistry<Hooked, ()> = KeyedRegistry::new();
    fn build_another(method: &str) {
        // With the same hash, it needs the same shard.
        REGISTRY
            .get_or_init(&Hooked(method.bytes().map(usize::from).sum(), &|_| ()), || ())
            .unwrap();
        assert!(
            !REGISTRY.is_empty() && onceload::waits().iter().all(|it| it.awaited().key().is_some())
        );
    }
    watchdog(|| {
        let [a, b] = [1, 2].map(|id| Hooked(id, &build_another));
        let inner = || assert_eq!(cycle(REGISTRY.define(&a, ())).len(), 2);
        REGISTRY.get_or_init(&a, || *REGISTRY.get_or_init(&b, inner).unwrap()).unwrap();
        assert!(REGISTRY.get(&a).is_some() && REGISTRY.get(&b).is_some());
    });
}

#[test]
fn a_key_that_asks_for_its_own_name_meets_a_cycle_and_not_a_deadlock() {
    static REGISTRY: KeyedRegistry<Hooked, ()> = KeyedRegistry::new();
    thread_local!(static CYCLES: Cell<usize> = const { Cell::new(0) });
    fn ask(method: &str) {
        // The lookup fails, so that the name stays free for the outer one to claim.
        let fail = || Err(std::io::ErrorKind::NotFound.into());
        if method == "eq" {
            let error: std::io::Error =
                REGISTRY.get_or_try_init(&Hooked(1, &|_| ()), fail).unwrap_err();
            CYCLES.set(CYCLES.get() + usize::from(error.kind() == std::io::ErrorKind::Deadlock));
        }
    }
    watchdog(|| {
        REGISTRY.define(&Hooked(0, &|_| ()), ()).unwrap();
        REGISTRY.define(&Hooked(1, &ask), ()).unwrap();
        assert!(CYCLES.get() > 0);
    });
}

#[test]
fn a_key_that_is_dropped_after_its_build_failed_may_ask_for_its_own_name() {
    static REGISTRY: KeyedRegistry<Hooked, ()> = KeyedRegistry::new();
    fn fail(hook: &'static (dyn Fn(&str) + Sync)) {
        let fail = || Err(std::io::Error::other("planned"));
        let error = REGISTRY.get_or_try_init(&Hooked(1, hook), fail).unwrap_err();
        assert_eq!(error.to_string(), "planned");
    }
    watchdog(|| fail(&|method| _ = (method == "drop").then(|| fail(&|_| ()))));
}

#[test]
fn a_key_that_equals_nothing_is_built_again_and_harms_no_other() {
    #[derive(Clone, Debug)]
    struct Float(f64);
    impl Hash for Float {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }
    impl PartialEq for Float {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0
        }
    }
    impl Eq for Float {}

    let mut registry = KeyedRegistry::new();
    for round in 0..100 {
        assert_eq!(registry.get_or_init(&Float(f64::NAN), || round), Ok(&round));
        assert_eq!(registry.get_or_init(&Float(1.0), || round), Ok(&0));
    }
    registry.retain(|key, _| !key.0.is_nan());
    assert_eq!((registry.len(), registry.get(&Float(1.0))), (1, Some(&0)));
}
