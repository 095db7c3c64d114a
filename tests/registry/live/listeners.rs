//! Listeners miss nothing.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;

use onceload::Edit;

use super::*;
use crate::support::threads::{planned_panic, watchdog};

/// Returns a function that lists, in order, the keys that `registry` has told of since its last call.
fn listen<V: Send + Sync + 'static>(registry: &Live<V>) -> impl Fn() -> String + use<V> {
    let (tell, told) = mpsc::channel();
    registry.on_stale(move |key| tell.send(key.to_owned()).unwrap());
    move || {
        let mut keys: Vec<_> = told.try_iter().collect();
        keys.sort();
        keys.join(" ")
    }
}

#[test]
fn each_registry_tells_once_of_each_value_that_is_replaced_forgotten_or_made_suspect() {
    let sheet = Sheet::new(&[("A", "b c"), ("b", "d"), ("c", "d"), ("d", "1"), ("e", "2")]);
    let (files, words, cells) = (listen(&sheet.files), listen(&sheet.words), listen(&sheet.cells));
    let told = || [files(), words(), cells()];
    sheet.load("A");
    sheet.load("e");
    sheet.write("d", "1 # comment");
    assert_eq!(told(), ["d", "d", "A b c d"]);
    sheet.write("d", "1");
    assert_eq!(told(), ["d", "", ""]);
    sheet.load("A");
    let mut edit = Edit::new();
    edit.invalidate(&sheet.cells, "b");
    edit.set(&sheet.files, "c", String::new());
    edit.set(&sheet.files, "c", String::new());
    edit.set(&sheet.files, "new", String::new());
    edit.apply();
    assert_eq!(told(), ["c", "c", "A b c"]);
    sheet.files.set_if_changed("e", "2".into());
    sheet.cells.evict_if(|_, _| true);
    assert_eq!(told(), ["", "", ""]);
}

#[test]
fn they_are_told_of_a_build_that_is_overtaken() {
    let registry = Live::new();
    let told = listen(&registry);
    let in_part =
        || (registry.get("file"), registry.invalidate("file"), assert_eq!(told(), "page part"));
    build(&registry, "page", || build(&registry, "part", in_part));
}

#[test]
fn a_listener_may_use_the_registry_and_that_is_no_use_of_the_editing_build() {
    static REGISTRY: Live<u8> = Live::new();
    watchdog(|| {
        REGISTRY.on_stale(|key| {
            if key == "file" {
                REGISTRY.set("copy", *REGISTRY.get(key).unwrap());
                REGISTRY.on_stale(|_| ());
            }
        });
        REGISTRY.set("file", 1);
        REGISTRY.get_or_init("editor", || (REGISTRY.set("file", 2), 0).1).unwrap();
        REGISTRY.set("file", 3);
        assert_eq!(format!("{REGISTRY:?}"), r#"{"editor": 0, "file": 3, "copy": 3}"#);
    });
}

#[test]
fn a_listener_that_panics_silences_no_other_and_leaves_the_edit_whole() {
    let registry = Live::new();
    registry.on_stale(|_| planned_panic());
    let told = listen(&registry);
    build(&registry, "page", || build(&registry, "part", || ()));
    panic::catch_unwind(AssertUnwindSafe(|| registry.invalidate("part"))).unwrap_err();
    assert_eq!((told(), remembered(&registry)), ("page part".into(), vec![]));
}
