//! Bounded work, set values, suspects, whole edits, eviction, listeners and false cycles.

use loom_tests::{Edit, LiveRegistry, consistent};

use super::*;

/// A page is the sum of two parts. Each part is derived from a file, and is a tenth of it.
struct Book {
    files: LiveRegistry<str, usize>,
    parts: LiveRegistry<str, usize>,
    page_builds: AtomicUsize,
}

impl Book {
    fn new() -> Arc<Self> {
        let (files, parts) = Default::default();
        let book = Arc::new(Self { files, parts, page_builds: AtomicUsize::new(0) });
        book.files.set("a", 10);
        book.files.set("b", 20);
        // This makes the other tables, as `ConstCell` requires under loom.
        assert_eq!(consistent(|| book.parts.get("")), Some(None));
        book
    }

    fn part(self: &Arc<Self>, name: &str) -> usize {
        let tenth =
            |this: &Arc<Self>, name: &str| Ok::<_, Error>(*this.files.get(name).unwrap() / 10);
        *self.parts.get_or_derive(name, self, tenth).unwrap()
    }

    fn page(self: &Arc<Self>) -> usize {
        let build = || {
            self.page_builds.fetch_add(1, Ordering::Relaxed);
            self.part("a") + self.part("b")
        };
        *self.parts.get_or_init("page", build).unwrap()
    }

    fn page_builds(&self) -> usize {
        self.page_builds.load(Ordering::Relaxed)
    }

    /// Swaps the files' values, which leaves their sum as it was.
    fn swap(&self) {
        let mut edit = Edit::new();
        edit.set(&self.files, "a", 20);
        edit.set(&self.files, "b", 10);
        edit.apply();
    }

    fn assert_no_leak(&self) {
        self.parts.clear();
        self.parts.invalidate_if(|key| panic!("{key} is still remembered"));
        self.files.invalidate_if(|key| self.files.contains_key(key));
        self.files.invalidate_if(|key| panic!("{key} is still remembered"));
    }
}

type Step<R> = fn(&Arc<Book>) -> R;

/// After `prepare`, runs `first` and `second` on two threads. `judge` names how that has ended.
fn race<A: 'static, B: Send + 'static, const N: usize>(
    preemptions: usize,
    prepare: Step<()>,
    (first, second): (Step<A>, Step<B>),
    judge: fn(&Arc<Book>, A, B) -> &'static str,
    expected: [&str; N],
) {
    let outcomes = Outcomes::default();
    let seen = outcomes.clone();
    bounded(preemptions, move || {
        let book = Book::new();
        prepare(&book);
        let shared = Arc::clone(&book);
        let other = spawn(move || second(&shared));
        let own = first(&book);
        seen.note(judge(&book, own, other.join().unwrap()));
        book.assert_no_leak();
    });
    outcomes.are(expected);
}

/// The waiter is known to wait before the edit is made.
#[test]
fn a_waiter_that_came_before_the_edit_takes_the_overtaken_value() {
    bounded(2, || {
        let book = Book::new();
        let mut waiter = Box::pin(book.parts.get_or_init_async("slow", || async { 2 }));
        let shared = Arc::clone(&book);
        let mut editor = None;
        let build = || {
            book.files.get("a");
            assert!(BuildContext::none().run(|| poll_once(waiter.as_mut())).is_pending());
            editor = Some(spawn(move || shared.files.set("a", 0)));
            1
        };
        book.parts.get_or_init("slow", build).unwrap();
        assert_eq!(block_on(waiter).as_deref(), Ok(&1));
        editor.unwrap().join().unwrap();
        assert_eq!(book.parts.get("slow"), None);
    });
}

#[test]
fn a_lookup_builds_a_key_at_most_twice_while_it_is_edited() {
    let read_thrice = |book: &Arc<Book>| {
        let builds = std::cell::Cell::new(0);
        let part = || _ = book.parts.get_or_init("a", || builds.replace(builds.get() + 1));
        book.parts.get_or_init("page", || (part(), part(), part(), 0).3).unwrap();
        builds.get()
    };
    let edit_twice = |book: &Arc<Book>| (book.parts.invalidate("a"), book.parts.invalidate("a")).1;
    let judge = |_: &_, builds: usize, ()| ["never", "once", "twice", "thrice"][builds];
    race(4, |_| (), (read_thrice, edit_twice), judge, ["once", "twice"]);
}

#[test]
fn a_set_value_wins_over_a_racing_build() {
    let judge = |book: &Arc<Book>, built: usize, ()| {
        assert_eq!(book.part("a"), 7);
        if built == 7 { "set" } else { "built" }
    };
    race(
        3,
        |_| (),
        (|book| book.part("a"), |book| book.parts.set("a", 7)),
        judge,
        ["built", "set"],
    );
}

#[test]
fn a_value_that_comes_to_count_as_set_is_not_reached_by_a_racing_edit() {
    let steps: (Step<_>, Step<_>) =
        (|it| it.parts.set_if_changed("a", 1), |it| it.files.set("a", 50));
    let judge = |book: &Arc<Book>, was_edit, ()| {
        assert_eq!(book.part("a"), 1);
        if was_edit { "edit" } else { "no edit" }
    };
    race(3, |book| _ = book.part("a"), steps, judge, ["edit", "no edit"]);
}

#[test]
fn two_lookups_of_a_suspect_both_spare_it() {
    let prepare = |book: &Arc<Book>| (book.page(), book.files.set("a", 11)).1;
    let judge = |book: &Arc<Book>, one, other| {
        assert_eq!((one, other, book.page_builds()), (3, 3, 1));
        "spared"
    };
    race(2, prepare, (Book::page, Book::page), judge, ["spared"]);
}

/// With the part looked up first, the page is confirmed without a claim.
#[test]
fn an_edit_that_races_the_confirming_of_a_suspect_is_not_lost() {
    let preparations: [Step<()>; 2] = [
        |book| (book.page(), book.files.set("b", 21)).1,
        |book| _ = (book.page(), book.files.set("b", 21), book.part("b")),
    ];
    let judge = |book: &Arc<Book>, racing, ()| {
        assert_eq!(book.page(), 7, "a value outlived an edit of what it used");
        if racing == 3 { "old" } else { "new" }
    };
    for prepare in preparations {
        race(2, prepare, (Book::page, |book| book.files.set("a", 50)), judge, ["old", "new"]);
    }
}

#[test]
fn a_consistent_read_sees_all_of_an_edit_or_none() {
    let read = |book: &Arc<Book>| consistent(|| (*book.files.get("b").unwrap(), book.part("a")));
    let judge = |_: &_, read, ()| match read {
        None => "overtaken",
        Some((20, 1)) => "old",
        Some((10, 2)) => "new",
        Some(half) => panic!("it saw {half:?}"),
    };
    race(
        2,
        |book| _ = book.part("a"),
        (read, |book| book.swap()),
        judge,
        ["old", "new", "overtaken"],
    );
}

#[test]
fn a_value_that_is_kept_saw_all_of_an_edit_or_none() {
    let read = |book: &Arc<Book>| {
        let file = |name| *book.files.get(name).unwrap();
        book.parts.get_or_init("sum", || file("b") + file("a")).unwrap();
        book.parts.get("sum")
    };
    let judge = |_: &_, kept: Option<Arc<usize>>, ()| match kept.as_deref() {
        None => "not kept",
        Some(30) => "kept",
        Some(half) => panic!("it kept {half}"),
    };
    race(3, |_| (), (read, |book| book.swap()), judge, ["kept", "not kept"]);
}

#[test]
fn a_consistent_read_is_not_disturbed_by_an_edit_of_what_an_earlier_one_read() {
    let read = |book: &Arc<Book>| {
        let first = consistent(|| book.files.get("a"));
        // The second of these takes the slot that the first read had.
        assert!((0..2).all(|_| consistent(|| book.files.get("b")).is_some()));
        first.is_some()
    };
    let judge = |_: &_, is_whole, ()| if is_whole { "whole" } else { "overtaken" };
    race(3, |_| (), (read, |book| book.files.set("a", 0)), judge, ["whole", "overtaken"]);
}

#[test]
fn an_edit_reaches_the_users_of_a_value_that_is_evicted_and_built_again_meanwhile() {
    let evict = |book: &Arc<Book>| (book.parts.evict_if(|key, _| key == "a"), book.part("a")).1;
    let judge = |book: &Arc<Book>, part: usize, ()| {
        assert_eq!(book.page(), 7);
        if part == 1 { "old" } else { "new" }
    };
    race(2, |book| _ = book.page(), (evict, |book| book.files.set("a", 50)), judge, ["old", "new"]);
}

/// A reader that has got the old page, kept or not, has been told of it once the edit has returned.
#[test]
fn a_listener_is_told_of_a_build_that_races_the_edit() {
    let edit = |book: &Arc<Book>| {
        let told = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&told);
        book.parts.on_stale(move |key| log.lock().unwrap().push(key.to_owned()));
        book.files.set("a", 50);
        told.lock().unwrap().contains(&"a".to_owned())
    };
    let judge = |_: &_, part: usize, was_told: bool| {
        assert_eq!(was_told, part == 1);
        if was_told { "told" } else { "new" }
    };
    race(3, |_| (), (|book| book.part("a"), edit), judge, ["told", "new"]);
}

/// Before the edit `x` imports `y`, and after it `y` imports `x`.
#[test]
fn a_lookup_that_starts_after_an_edit_reverses_an_import_meets_no_cycle() {
    fn load(book: &Arc<Book>, name: &str) -> Result<usize, Error> {
        let build = || match (name, *book.files.get("a").unwrap()) {
            ("x", 10) => load(book, "y"),
            ("y", 0) => load(book, "x"),
            _ => Ok(0),
        };
        book.parts.get_or_try_init(name, build).map(|value| *value)
    }
    let fresh = |book: &Arc<Book>| (book.files.set("a", 0), load(book, "y")).1;
    let judge = |_: &_, old: Result<_, _>, fresh| {
        assert_eq!(fresh, Ok(0));
        if old.is_ok() { "no cycle" } else { "the old build's" }
    };
    race(2, |_| (), (|book| load(book, "x"), fresh), judge, ["no cycle", "the old build's"]);
}

#[test]
fn a_value_that_met_a_timeout_is_not_kept() {
    let outcomes = Outcomes::default();
    let seen = outcomes.clone();
    bounded(2, move || {
        let (book, hasty) = (Book::new(), registry_with_limit(Duration::ZERO));
        let shared = Arc::clone(&hasty);
        let other = spawn(move || _ = shared.get_or_init("slow", || ()));
        let build = || usize::from(hasty.get_or_init("slow", || ()).is_err());
        let has_timed_out = *book.parts.get_or_init("page", build).unwrap() == 1;
        assert_eq!(book.parts.contains_key("page"), !has_timed_out);
        seen.note(if has_timed_out { "discarded" } else { "kept" });
        other.join().unwrap();
    });
    outcomes.are(["discarded", "kept"]);
}

#[test]
fn no_waiter_gets_a_keyed_value_that_was_built_from_a_live_one() {
    bounded(2, || {
        let (book, fixed) = (Book::new(), registry());
        let results: [_; 2] =
            on_threads(move |_| fixed.get_or_init("a", || book.files.get("a")).cloned());
        assert!(results.iter().all(|it| matches!(it, Err(Error::BuiltFromLive { .. }))));
    });
}
