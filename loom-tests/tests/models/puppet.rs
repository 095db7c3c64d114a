//! The bug that the registry cures: Puppet's check-then-insert of a module's private loader.

use std::collections::HashSet;

use loom_tests::sync::Mutex;

use super::*;

const LOADER: &str = "foo private";

/// Even with the table's own operations atomic, the check and the insert are two steps.
fn check_then_insert(loaders: &Mutex<HashSet<&str>>) -> Result<(), String> {
    let known = loaders.lock().contains(LOADER);
    if known || loaders.lock().insert(LOADER) {
        Ok(())
    } else {
        Err(format!("Attempt to redefine loader named '{LOADER}'"))
    }
}

#[test]
#[should_panic(expected = "Attempt to redefine loader named 'foo private'")]
fn loom_finds_the_redefine_error_in_check_then_insert() {
    exhaustively(|| {
        let loaders = Mutex::default();
        assert_eq!(on_threads(move |_| check_then_insert(&loaders)), [Ok(()), Ok(())]);
    });
}

#[test]
fn the_same_steps_inside_a_build_never_redefine() {
    exhaustively(|| {
        let (registry, loaders) = (registry(), Mutex::default());
        let results = on_threads(move |_| {
            registry.get_or_init(LOADER, || check_then_insert(&loaders)).unwrap().clone()
        });
        assert_eq!(results, [Ok(()), Ok(())]);
    });
}
