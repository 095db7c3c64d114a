//! The same promises, for tasks.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::executor::block_on;
use futures::future::{BoxFuture, join_all};
use onceload::consistent_async;

use super::*;
use crate::support::threads::watchdog;

/// The keys and values borrow for `'static`, which is where proving `Send` can go wrong.
#[test]
fn a_spawned_task_uses_keys_for_the_build_whose_context_it_has() {
    static REGISTRY: LiveRegistry<(u8, &str), &str> = LiveRegistry::new();
    let part =
        || REGISTRY.get_or_try_init_shared_async(&(1, "part"), || async { Ok::<_, &str>("") });
    let page = REGISTRY.get_or_try_init_async(&(0, "page"), move || async move {
        tokio::spawn(BuildContext::current().wrap(part())).await.unwrap().unwrap();
        Ok::<_, Error>("")
    });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(runtime.spawn(page)).unwrap().unwrap();
    assert_eq!(REGISTRY.len(), 2);
    REGISTRY.invalidate(&(1, "part"));
    assert!(REGISTRY.is_empty());
}

#[test]
fn a_lookup_that_changes_hands_is_a_use_of_the_build_that_finishes_it() {
    let (registry, (finish, finished)) = (Live::new(), oneshot::channel());
    let slow = || async { (registry.get("file"), finished.await.unwrap()).1 };
    let mut builder = Box::pin(registry.get_or_init_async("part", slow));
    let mut waiter = Box::pin(registry.get_or_init_async("part", pending));
    assert!(builder.as_mut().now_or_never().is_none());
    assert!(waiter.as_mut().now_or_never().is_none());
    finish.send(()).unwrap();
    build(&registry, "a", || builder.now_or_never().unwrap());
    build(&registry, "b", || waiter.now_or_never().unwrap());
    registry.invalidate("file");
    assert_eq!(remembered(&registry), [""; 0]);
}

#[test]
fn a_cancelled_lookup_is_a_use_and_leaves_nothing_else() {
    let registry = Live::new();
    let cancel = || assert!(registry.get_or_init_async("part", pending).now_or_never().is_none());
    cancel();
    assert_eq!(remembered(&registry), [""; 0]);
    build(&registry, "page", cancel);
    registry.invalidate("part");
    assert_eq!(remembered(&registry), [""; 0]);
}

/// Like `Sheet::cell`, with an async builder that parses with a blocking one.
fn cell(sheet: Arc<Sheet>, name: String) -> BoxFuture<'static, Result<u32, Error>> {
    async fn sum(sheet: Arc<Sheet>, name: String) -> Result<u32, Error> {
        sheet.runs.lock().unwrap().push(format!("sum {name}"));
        tokio::task::yield_now().await;
        let mut sum = 0;
        for word in sheet.words(&name)?.iter() {
            sum += match word.parse() {
                Ok(number) => number,
                Err(_) => cell(Arc::clone(&sheet), word.clone()).await?,
            };
        }
        Ok(sum)
    }
    Box::pin(async move { Ok(*sheet.cells.get_or_derive_async(&name, &sheet, sum).await?) })
}

fn load(sheet: &Arc<Sheet>, name: &str) -> (u32, String) {
    sheet.runs();
    (block_on(cell(Arc::clone(sheet), name.to_owned())).unwrap(), sheet.runs().join(", "))
}

#[test]
fn an_async_lookup_spares_users_through_async_builders_and_the_blocking_ones_that_they_call() {
    let sheet = Sheet::new(&[("a", "b 1"), ("b", "2 3")]);
    load(&sheet, "a");
    sheet.write("b", "2 3 # comment");
    assert_eq!(load(&sheet, "a"), (6, "parse b".into()));
    sheet.write("b", "3 2");
    assert_eq!(load(&sheet, "a"), (6, "parse b, sum b".into()));
    sheet.write("b", "4");
    assert_eq!(load(&sheet, "a"), (5, "parse b, sum b, sum a".into()));
}

#[test]
fn a_blocking_lookup_counts_an_outdated_async_value_as_different() {
    let sheet = Sheet::new(&[("a", "b 1"), ("b", "2 3")]);
    load(&sheet, "a");
    sheet.write("b", "3 2");
    assert_eq!(sheet.load("a"), (6, "parse b, sum a, sum b".into()));
}

#[test]
fn an_async_lookup_runs_no_blocking_builder_that_was_kept_off_the_task() {
    let sheet = Sheet::new(&[("b", "2")]);
    let task = thread::current().id();
    let words = |sheet: &Arc<Sheet>| {
        let thread = |sheet: &Arc<Sheet>, name: &str| {
            sheet.files.get(name);
            Ok::<_, Error>(vec![format!("{:?}", thread::current().id())])
        };
        sheet.words.get_or_derive("b", sheet, thread).unwrap()
    };
    let page = || async {
        let context = BuildContext::current();
        thread::scope(|scope| scope.spawn(|| context.run(|| words(&sheet))).join().unwrap());
        1
    };
    for text in ["3", "4"] {
        block_on(sheet.cells.get_or_init_async("page", page)).unwrap();
        assert_ne!(*words(&sheet), [format!("{task:?}")]);
        sheet.write("b", text);
    }
}

#[test]
fn confirming_waits_without_blocking_and_may_be_cancelled() {
    watchdog(|| {
        let sheet = Sheet::new(&[("a", "b"), ("b", "c"), ("c", "2 3")]);
        load(&sheet, "a");
        sheet.write("c", "3 2");
        let start = |name: &str| {
            let mut lookup = cell(Arc::clone(&sheet), name.to_owned());
            assert!(lookup.as_mut().now_or_never().is_none());
            lookup
        };
        let (cancelled, waiter) = (start("b"), start("a"));
        drop(cancelled);
        assert_eq!(block_on(waiter), Ok(5));
        assert_eq!(sheet.runs(), ["parse c", "sum c", "sum c"]);
    });
}

#[test]
fn waiters_take_an_overtaken_value_if_they_came_before_the_edit_and_never_build_in_turn() {
    let (registry, builds) = (Live::<usize>::new(), AtomicUsize::new(0));
    let build = || async {
        tokio::task::yield_now().await;
        from_outside(|| registry.invalidate("a"));
        tokio::task::yield_now().await;
        builds.fetch_add(1, Relaxed)
    };
    let start = |_| {
        let mut lookup = Box::pin(registry.get_or_init_async("a", build));
        assert!(lookup.as_mut().now_or_never().is_none());
        lookup
    };
    let mut lookups: Vec<_> = (0..32).map(start).collect();
    assert!(lookups[0].as_mut().now_or_never().is_none());
    lookups.extend((0..32).map(start));
    let values: Vec<_> = block_on(join_all(lookups)).into_iter().map(|it| *it.unwrap()).collect();
    assert_eq!(values, [[0; 32], [1; 32]].concat());
}

#[test]
fn a_consistent_future_fails_only_if_an_edit_reaches_what_it_has_looked_up() {
    fn is_send<T: Send>(future: T) -> T {
        future
    }
    for (edited, expected) in [("b", Some(8)), ("a", None)] {
        let sheet = Sheet::new(&[("a", "1"), ("b", "2")]);
        let mut read = Box::pin(is_send(consistent_async(async {
            let first = sheet.cell("a").unwrap();
            tokio::task::yield_now().await;
            first + cell(Arc::clone(&sheet), "b".into()).await.unwrap()
        })));
        assert!(read.as_mut().now_or_never().is_none());
        sheet.write(edited, "7");
        assert_eq!(block_on(read), expected);
    }
}
