//! What the feature `tracing` reports.

use std::fmt::{Debug, Write};
use std::future::pending;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use onceload::{BuildContext, Error, LiveRegistry, Registry};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Writes a line for each span and event, indented by the spans that are entered.
#[derive(Default)]
struct Log {
    text: Mutex<String>,
    depth: Mutex<usize>,
}

impl Log {
    fn line(&self, start: &str, record: impl FnOnce(&mut dyn tracing::field::Visit)) {
        let mut line = "  ".repeat(*self.depth.lock().unwrap()) + start;
        record(&mut |field: &Field, value: &dyn Debug| match field.name() {
            "message" => write!(line, "{value:?}").unwrap(),
            name => write!(line, " {name}={value:?}").unwrap(),
        });
        writeln!(self.text.lock().unwrap(), "{}", line.replace('"', "")).unwrap();
    }
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "onceload"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.line(span.metadata().name(), |visit| span.record(visit));
        Id::from_u64(1)
    }

    fn event(&self, event: &Event<'_>) {
        self.line("", |visit| event.record(visit));
    }

    fn enter(&self, _: &Id) {
        *self.depth.lock().unwrap() += 1;
    }

    fn exit(&self, _: &Id) {
        *self.depth.lock().unwrap() -= 1;
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}

fn trace(work: impl FnOnce()) -> String {
    let log = Arc::new(Log::default());
    tracing::subscriber::with_default(Arc::clone(&log), work);
    log.text.lock().unwrap().clone()
}

#[test]
fn an_edit_says_what_it_reaches_and_a_lookup_what_it_spares_or_builds_and_why() {
    let values = Arc::new(LiveRegistry::<str, u32>::new());
    let page = || {
        let tens = |values: &Arc<LiveRegistry<str, u32>>, _: &str| {
            Ok::<_, Error>(*values.get("file").unwrap() / 10)
        };
        values
            .get_or_init("page", || *values.get_or_derive("part", &values, tens).unwrap())
            .unwrap()
    };
    let text = trace(|| {
        for file in [10, 11, 20] {
            values.set("file", file);
            page();
        }
        values.evict_if(|key, _| key == "part");
        values.get_or_init("part", || (BuildContext::current().discard(), 2).1).unwrap();
        values.invalidate("part");
    });
    let expected = "\
set key=file
build key=page reason=absent
  build key=part reason=absent
set key=file
outdated key=part because=file
suspect key=page because=part
build key=part reason=outdated
equal key=part
spared key=page
set key=file
outdated key=part because=file
suspect key=page because=part
build key=part reason=outdated
outdated key=page because=part
build key=page reason=outdated
build key=part reason=evicted or failed
discarded key=part
invalidated key=part
forgotten key=page because=part
";
    assert_eq!(text, expected);
}

#[test]
fn a_task_has_its_span_while_it_is_polled_and_a_waiter_says_what_it_waits_for() {
    let registry = Registry::<()>::new().with_label("app");
    let text = trace(|| {
        let mut slow = Box::pin(registry.get_or_init_async("slow", pending));
        assert!(slow.as_mut().now_or_never().is_none());
        let wait = || async { *registry.get_or_init_async("slow", pending).await.unwrap() };
        assert!(registry.get_or_init_async("page", wait).now_or_never().is_none());
    });
    let expected = "\
build key=slow in app reason=absent
build key=page in app reason=absent
  waiting key=slow in app
";
    assert_eq!(text, expected);
}
