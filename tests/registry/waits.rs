//! Labels, `waits()`, and what a timeout says.

use std::thread;
use std::time::Duration;

use onceload::{BuildContext, Error, KeyedRegistry, Registry, waits};

use crate::support::threads::watchdog;

/// Other tests wait too, so each of these has a label of its own.
fn waits_in(label: &str) -> Vec<String> {
    let own = waits().into_iter().filter(|wait| wait.awaited().label() == Some(label));
    let mut lines: Vec<_> =
        own.map(|it| it.to_string().replace(&format!(" in {label}"), "")).collect();
    lines.sort();
    lines
}

fn until_there_are(count: usize, label: &str) -> Vec<String> {
    loop {
        match waits_in(label) {
            lines if lines.len() >= count => return lines,
            _ => thread::yield_now(),
        }
    }
}

#[test]
fn labels_tell_delegating_loaders_apart() {
    static APP: Registry<()> = Registry::new().with_label("app");
    let plugin = Registry::new().with_label("unused").with_owned_label(format!("plugin\n{}", 7));
    let boot = Registry::new();
    let in_boot = || boot.get_or_try_init("Foo", || APP.define("Foo", ()).copied()).copied();
    let error = APP.get_or_try_init("Foo", || plugin.get_or_try_init("Foo", in_boot).copied());
    let error = error.unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with(r#": "Foo" in app -> "Foo" in plugin\n7 -> "Foo" -> "Foo" in app"#)
    );
    let Error::Cycle { names, builds, .. } = error else { panic!("{error}") };
    assert_eq!(names, ["Foo"; 3]);
    assert!(builds.iter().map(|it| it.label()).eq([Some("app"), Some("plugin\n7"), None]));

    let plugin = plugin.with_label("last");
    let error = plugin.define("a", ()).and(plugin.define("a", ())).unwrap_err();
    assert_eq!(error.to_string(), r#"cannot redefine "a" in last: it already has a value"#);
}

#[test]
fn waits_lists_each_waiter_and_the_nests_around_both_ends() {
    watchdog(|| {
        let registry = KeyedRegistry::<u8, ()>::new().with_label("nests");
        let nest = |key, inner: &dyn Fn()| *registry.get_or_init(&key, inner).unwrap();
        thread::scope(|scope| {
            let stuck = || {
                assert_eq!(waits_in("nests"), [""; 0]);
                scope.spawn(|| nest(1, &|| nest(2, &|| nest(3, &|| ()))));
                scope.spawn(|| nest(3, &|| ()));
                let outside = "a lookup outside any build waits for 3";
                let expected = ["1 waits for 2", "2 waits for 3", "3 waits for 4", outside];
                assert_eq!(until_there_are(4, "nests"), expected);
            };
            nest(3, &|| nest(4, &stuck));
        });
        assert_eq!(waits_in("nests"), [""; 0]);
    });
}

#[test]
fn an_outermost_build_is_named_unless_its_key_is_out_of_reach() {
    watchdog(|| {
        let [own, other] = [(); 2].map(|()| KeyedRegistry::<u8, ()>::new().with_label("reach"));
        let text = Registry::new();
        let ask = || *own.get_or_init(&0, || ()).unwrap();
        thread::scope(|scope| {
            let stuck = || {
                scope.spawn(|| own.get_or_init(&1, ask));
                scope.spawn(|| other.get_or_init(&2, ask));
                scope.spawn(|| text.get_or_init("3", ask));
                let expected = [r#""3" waits for 0"#, "1 waits for 0", "a build waits for 0"];
                assert_eq!(until_there_are(3, "reach"), expected);
            };
            own.get_or_init(&0, stuck).unwrap();
        });
    });
}

#[test]
fn a_build_that_starts_inside_an_awaited_one_is_named() {
    watchdog(|| {
        let registry = KeyedRegistry::<u8, ()>::new().with_label("later");
        let nest = |key, inner: &dyn Fn()| *registry.get_or_init(&key, inner).unwrap();
        thread::scope(|scope| {
            nest(1, &|| {
                scope.spawn(|| nest(1, &|| ()));
                until_there_are(1, "later");
                let expected = ["1 waits for 2", "2 waits for 3"];
                nest(2, &|| nest(3, &|| assert_eq!(waits_in("later")[..2], expected)));
            });
        });
    });
}

#[test]
fn a_timeout_says_what_the_awaited_build_was_waiting_for() {
    watchdog(|| {
        let hasty = Registry::with_wait_limit(Duration::ZERO).with_label("hasty");
        let slow = Registry::new().with_label("slow");
        let in_slow = |name, inner: &dyn Fn()| *slow.get_or_init(name, inner).unwrap();
        thread::scope(|scope| {
            let stuck = || {
                scope.spawn(|| hasty.get_or_init("a", || in_slow("b", &|| ())));
                until_there_are(2, "slow");
                let error = BuildContext::none().run(|| hasty.define("a", ())).unwrap_err();
                assert_eq!(
                    error.to_string(),
                    "gave up after 0ns waiting for another thread to build \"a\" in hasty; \
                     \"a\" in hasty waits for \"b\" in slow; \"b\" in slow waits for \"c\" in slow"
                );
                let Error::TimedOut { name, waits, .. } = error else { panic!("{error}") };
                assert_eq!(
                    (Some(&*name), Some("c")),
                    (waits[0].waiter().unwrap().key(), waits[1].awaited().key())
                );
            };
            in_slow("b", &|| in_slow("c", &stuck));
        });
    });
}

#[test]
fn a_timeout_lists_only_the_start_of_a_long_chain() {
    fn descend(registry: &KeyedRegistry<u8, ()>, key: u8) -> Result<(), Error> {
        match key {
            40 => BuildContext::none().run(|| registry.define(&0, ())).copied(),
            _ => registry.get_or_try_init(&key, || descend(registry, key + 1)).copied(),
        }
    }
    let error = descend(&KeyedRegistry::with_wait_limit(Duration::ZERO), 0).unwrap_err();
    assert!(error.to_string().ends_with("; 14 waits for 15; 15 waits for 16"), "{error}");
}
